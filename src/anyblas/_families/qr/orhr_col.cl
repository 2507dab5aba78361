// LAPACK's reflectors and R for a panel, from any Q with orthonormal columns and its R.
//
// The reflectors are the L of Q - S = L U, without pivoting, where S is a diagonal of signs. Each
// is chosen in its step to make the pivot at least 1. LAPACK's R is then S R. Every group factors
// the top square for itself, beside its share of the rows below. See panel.h.

#include "common/divisor.h"
#include "factorisation/panel.h"

KERNEL void orhr_col(LAUNCH_PARAMETERS, Batch batch, Panel panel,
                     GLOBAL value *out, Layout out_layout, GLOBAL const value *a, Layout a_layout,
                     GLOBAL const value *r, Layout r_layout,
                     GLOBAL value *taus, Layout taus_layout) {
    SHARED Slab slab;
    SETTLED_SHARED(Row, pivot_rows, 2);  // Used in turn, so that a step needs one barrier.
    int64 item = enter_group(first_group);
    const int64 group = take_digit(&item, panel.groups);
    const int thread = thread_index(), columns = panel.columns;
    value row[WIDTH];
    load_row(row, a + locate(a_layout, batch, item), a_layout, panel, group, &slab, false);
    out += locate(out_layout, batch, item), r += locate(r_layout, batch, item);
    taus += locate(taus_layout, batch, item);

    real own_sign = 0;
#pragma unroll 1
    for (int first = 0; first < columns; first += SLAB) {
#pragma unroll 1
        for (int k = first; k < min(first + SLAB, columns); k++) {
            LOCAL Row *pivot_row = &pivot_rows[k % 2];
            if (thread == k) offer_row(pivot_row, row, columns - k);
            synchronize_group();
            const real sign = -copysign((real)1, real_part(pivot_row->at[0]));
            const value pivot = add(pivot_row->at[0], make_value(-sign, 0));
            const value share = multiply(row[0], reciprocal_of(pivot));
            if (thread == k) own_sign = sign;
            if (thread == k && group == 0)
                taus[k * taus_layout.strides[0]] = scale_by_real(-sign, pivot);
            const bool holds_r = group == 0 && thread <= k;
            slab.at[thread][k - first] =
                holds_r ? scale_by_real(own_sign, r[offset_in(r_layout, thread, k)]) : share;
            add_and_shift(row, negate(share), pivot_row, columns - k);
        }
        store_slab(&slab, first, out, out_layout, out, out_layout, panel, group, false);
    }
}

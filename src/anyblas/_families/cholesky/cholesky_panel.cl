// The first columns of L, where A = L L^H, for a panel whose top is on the diagonal. See panel.h.
//
// Every group factors the top square for itself, beside its share of the rows below, so groups need
// not communicate. That square goes to `top`, since other groups may not have read it yet. A step
// that fails leaves NaN on the diagonal.

#include "factorisation/panel.h"

KERNEL void cholesky_panel(LAUNCH_PARAMETERS, Batch batch, Panel panel,
                           GLOBAL value *out, Layout out_layout,
                           GLOBAL const value *a, Layout a_layout,
                           GLOBAL value *top, Layout top_layout) {
    SHARED Slab slab;
    SETTLED_SHARED(Row, pivot_rows, 2);  // Used in turn, so that a step needs one barrier.
    int64 item = enter_group(first_group);
    const int64 group = take_digit(&item, panel.groups);
    const int thread = thread_index(), columns = panel.columns;
    value row[WIDTH];
    load_row(row, a + locate(a_layout, batch, item), a_layout, panel, group, &slab, true);
    out += locate(out_layout, batch, item), top += locate(top_layout, batch, item);

#pragma unroll 1
    for (int first = 0; first < columns; first += SLAB) {
#pragma unroll 1
        for (int k = first; k < min(first + SLAB, columns); k++) {
            // The pivot's row is the adjoint of its column.
            LOCAL Row *pivot_row = &pivot_rows[k % 2];
            if (thread < WIDTH)
                pivot_row->at[(thread - k) & (WIDTH - 1)] = conjugate_if(true, row[0]);
            synchronize_group();
            const real reciprocal = rsqrt(real_part(pivot_row->at[0]));
            const value element = scale_by_real(reciprocal, row[0]);
            slab.at[thread][k - first] = thread == k ? make_value(real_part(element), 0) : element;
            add_and_shift(row, scale_by_real(-reciprocal, element), pivot_row, columns - k);
        }
        store_slab(&slab, first, out, out_layout, top, top_layout, panel, group, true);
    }
}

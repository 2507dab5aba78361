// A = Q T Q^H, where T is real and tridiagonal, as in LAPACK. `a` has all of A, down its columns,
// and is left with Q's reflectors below its second diagonal. This makes the steps from `first` to
// `end`.
//
// A step passes over the rest of A once: it applies the last reflector, and multiplies by the next.
// Strips of LANES rows are dealt out to `groups` groups, and a strip's columns to the layers of
// threads. Each group makes every reflector for itself. So if there are several groups, a launch
// makes one step, and they share only the product y.

#include "common/layout.h"
#include "qr/reflector.h"
#include "common/team_sum.h"

#define LAYERS (GROUP_SIZE / LANES)

typedef struct { int64 order, groups, first, end; } Tridiagonalisation;

// A - v w^H - w v^H, in one element.
DEVICE value reflected(value x, value v_i, value w_i, value v_j, value w_j) {
    x = multiply_add(negate(v_i), conjugate_if(true, w_j), x);
    return multiply_add(negate(w_i), conjugate_if(true, v_j), x);
}

// The thread's share of row i: its elements are updated, and summed against the next reflector.
DEVICE value pass_along(GLOBAL value *row, int64 across, int i, int first, int n,
                        GLOBAL const value *v, GLOBAL const value *w, GLOBAL const value *next) {
    const value v_i = v[i], w_i = w[i];
    value sum = zero();
    for (int start = first + thread_index() / LANES; start < n; start += LOADS * LAYERS) {
        value elements[LOADS];
#pragma unroll
        for (int e = 0; e < LOADS; e++) {
            const int j = start + e * LAYERS;
            if (j < n) elements[e] = reflected(row[j * across], v_i, w_i, v[j], w[j]);
        }
#pragma unroll
        for (int e = 0; e < LOADS; e++) {
            const int j = start + e * LAYERS;
            if (j < n) sum = multiply_add(elements[e], next[j], sum), row[j * across] = elements[e];
        }
    }
    return sum;
}

// `vectors` has two y's, and then for each group two reflectors and w. Steps use each two in turn.
// A reflector has its tau in its first element, which no step needs.
KERNEL void sytrd(LAUNCH_PARAMETERS, Batch batch, Tridiagonalisation work,
                  GLOBAL value *vectors, Layout vectors_layout, GLOBAL value *a, Layout a_layout,
                  GLOBAL real *diagonal, Layout diagonal_layout,
                  GLOBAL real *beside, Layout beside_layout,
                  GLOBAL value *taus, Layout taus_layout) {
    SHARED Partial room[GROUP_SIZE];
    int64 item = enter_group(first_group);
    const int group = take_digit(&item, work.groups), thread = thread_index(), n = work.order;
    const int64 across = a_layout.strides[1], length = vectors_layout.strides[0];
    a += locate(a_layout, batch, item), vectors += locate(vectors_layout, batch, item);
    GLOBAL value *own = vectors + (2 + 3 * group) * length, *w = own + 2 * length;

    for (int k = work.first; k < work.end; k++) {
        GLOBAL value *next = own + k % 2 * length, *v = own + (1 - k % 2) * length;
        GLOBAL const value *y = vectors + (1 - k % 2) * length;
        value dot = zero();
        for (int i = k + thread; k && i < n; i += GROUP_SIZE)
            dot = multiply_add(conjugate_if(true, v[i]), y[i], dot);
        const value tau = k ? v[0] : zero();
        const real shift = -squared_modulus(tau) * real_part(merge_group(dot, room)) / 2;
        for (int i = k + thread; i < n; i += GROUP_SIZE) {
            if (k == 0) v[i] = w[i] = zero();
            else w[i] = multiply_add(tau, y[i], scale_by_real(shift, v[i]));
            if (k && group == 0) a[i + (k - 1) * across] = v[i];
        }
        synchronize_group_globally();

        real size = 0;
        for (int i = k + thread; i < n; i += GROUP_SIZE) {
            const value x = reflected(a[i + k * across], v[i], w[i], v[k], w[k]);
            if (i > k) next[i] = x;
            if (i > k + 1) size += magnitude(x);
            if (i == k && group == 0)
                diagonal[locate(diagonal_layout, batch, item) + k] = real_part(x);
        }
        synchronize_group_globally();
        size = real_part(merge_group(make_value(size, 0), room));
        const value top = k + 1 < n ? next[k + 1] : zero();
        const real scale = scale_of_column(top, size);
        real squares = 0;
        for (int i = k + 2 + thread; i < n; i += GROUP_SIZE)
            squares += squared_modulus(scale_by_real(scale, next[i]));
        synchronize_group_globally();
        const Reflector reflector =
            reflector_of(top, size, real_part(merge_group(make_value(squares, 0), room)));
        for (int i = k + 1 + thread; i < n; i += GROUP_SIZE)
            next[i] = i > k + 1 ? multiply(scale_by_real(scale, next[i]), reflector.factor) : one();
        if (thread == 0) next[0] = reflector.tau;
        if (thread == 0 && group == 0) {
            beside[locate(beside_layout, batch, item) + k] = real_part(reflector.beta);
            taus[locate(taus_layout, batch, item) + k] = reflector.tau;
        }
        synchronize_group_globally();

        // Strips keep their places, so that each starts on a cache line.
        for (int strip = (k + 1) / LANES + group; strip * LANES < n; strip += work.groups) {
            const int i = strip * LANES + thread % LANES;
            const bool is_active = i > k && i < n;
            value sum = is_active ? pass_along(a + i, across, i, k + 1, n, v, w, next) : zero();
            sum = merge_team(sum, room, LANES, GROUP_SIZE);
            if (is_active && thread < LANES) vectors[k % 2 * length + i] = sum;
            synchronize_group_globally();
        }
    }
}

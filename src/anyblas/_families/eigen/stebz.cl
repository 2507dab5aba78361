// The `count` largest eigenvalues of a real tridiagonal matrix, by bisection. A thread takes each.
//
// All threads halve the same intervals until they part, so their values come out in order.

#include "common/layout.h"
#include "eigen/sizes.h"

#define HALVINGS (IS_DOUBLE ? 55 : 26)

KERNEL void stebz(LAUNCH_PARAMETERS, Batch batch, int64 order, int64 count,
                  GLOBAL real *values, Layout values_layout,
                  GLOBAL const real *diagonal, Layout diagonal_layout,
                  GLOBAL const real *beside, Layout beside_layout) {
    int64 item = enter_group(first_group) * GROUP_SIZE + thread_index();
    const int n = order, own = n - count + take_digit(&item, count);
    if (item >= batch.count) return;
    diagonal += locate(diagonal_layout, batch, item), beside += locate(beside_layout, batch, item);

    real high = 0;
    for (int i = 0; i < n; i++)
        high = fmax(high, fabs(diagonal[i]) + fabs(beside[i]) + (i ? fabs(beside[i - 1]) : 0));
    real low = -high;
    const real least_pivot = EPSILON * EPSILON * high;
    for (int halving = 0; halving < HALVINGS; halving++) {
        // The negative pivots of T - x count the eigenvalues below x.
        const real x = (low + high) / 2;
        real taken = 0;
        int below = 0;
#pragma unroll 4
        for (int i = 0; i < n; i++) {
            real pivot = diagonal[i] - x - taken;
            if (fabs(pivot) <= least_pivot) pivot = -least_pivot;
            below += pivot < 0;
            taken = beside[i] * beside[i] / pivot;
        }
        if (below > own) high = x;
        else low = x;
    }
    values[locate(values_layout, batch, item) + own] = (low + high) / 2;
}

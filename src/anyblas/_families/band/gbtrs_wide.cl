// Solves in place with the L of gbtrf, or with its transpose, where tbsv_sweep.cl has too few
// registers for its bands. A thread takes each vector. A pivot that names no row of its band gives
// NaN.

#include "common/matrix.h"

KERNEL void gbtrs_wide(LAUNCH_PARAMETERS, Batch batch, int64 order, int64 bands, int64 transposed,
                       GLOBAL value *x, Layout x_layout, GLOBAL const value *a, Matrix a_matrix,
                       GLOBAL const int *pivots, Layout pivots_layout) {
    const int64 item = enter_group(first_group) * GROUP_SIZE + thread_index();
    if (item >= batch.count) return;
    x += locate(x_layout, batch, item), a += locate(a_matrix.layout, batch, item);
    pivots += locate(pivots_layout, batch, item);
    const int64 down = x_layout.strides[0];
    for (int64 step = 0; step < order; step++) {
        const int64 k = transposed ? order - 1 - step : step, last = smaller(k + bands, order - 1);
        const int64 other = pivots[k * pivots_layout.strides[0]];
        if (other < k || other > last) {
            for (int64 i = 0; i < order; i++) x[i * down] = not_a_number();
            return;
        }
        value own = x[(transposed ? k : other) * down];
        if (!transposed) x[other * down] = x[k * down], x[k * down] = own;
        for (int64 i = k + 1; i <= last; i++) {
            const value factor =
                negate(interpret(a_matrix.layout, a[offset_in(a_matrix.layout, i, k)]));
            if (transposed) own = multiply_add(factor, x[i * down], own);
            else x[i * down] = multiply_add(factor, own, x[i * down]);
        }
        if (transposed) x[k * down] = x[other * down], x[other * down] = own;
    }
}

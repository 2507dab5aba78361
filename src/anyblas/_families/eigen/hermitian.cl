// out = a whole Hermitian matrix, scaled so that its largest part is near 1. A group takes each.
//
// It is the one whose lower triangle `a` has, or if it `embeds`, [0 A^H; A 0]. The eigenvalues of
// that are A's singular values and their negatives. A matrix that is not finite gives zeros, and
// NaN for the factor that undoes the scaling.

#include "common/layout.h"
#include "eigen/sizes.h"

typedef real_bits Partial;
DEVICE Partial merge(Partial a, Partial b) { return a > b ? a : b; }
#include "common/team.h"

#define LANES (GROUP_SIZE < 32 ? GROUP_SIZE : 32)

DEVICE value element_of(GLOBAL const value *a, const Layout layout, int i, int j, int first_row) {
    const int row = max(i, j) - first_row, column = min(i, j);
    if (first_row && (row < 0 || column >= first_row)) return zero();
    const value x = interpret(layout, a[offset_in(layout, row, column)]);
    return i == j ? make_value(real_part(x), 0) : conjugate_if(j > i, x);
}

KERNEL void hermitian(LAUNCH_PARAMETERS, Batch batch, int64 order, int64 embeds,
                      GLOBAL value *out, Layout out_layout, GLOBAL const value *a, Layout a_layout,
                      GLOBAL real *factors, Layout factors_layout) {
    SHARED Partial room[GROUP_SIZE];
    const int64 item = enter_group(first_group);
    const int lane = thread_index() % LANES, layer = thread_index() / LANES;
    const int n = order, first_row = embeds ? n / 2 : 0;
    a += locate(a_layout, batch, item), out += locate(out_layout, batch, item);

    Partial largest = 0;
    for (int i = first_row + layer; i < n; i += GROUP_SIZE / LANES)
#pragma unroll 4
        for (int j = lane; j < (embeds ? first_row : i + 1); j += LANES)
            largest = merge(largest, size_bits(element_of(a, a_layout, i, j, first_row)));
    const real size = size_of(merge_group(largest, room)), scale = unit_scale(size);
    if (thread_index() == 0)
        factors[locate(factors_layout, batch, item)] =
            isfinite(size) ? unit_scale(scale) : real_part(not_a_number());

    for (int j = layer; j < n; j += GROUP_SIZE / LANES)
#pragma unroll 4
        for (int i = lane; i < n; i += LANES) {
            const value x = scale_by_real(scale, element_of(a, a_layout, i, j, first_row));
            out[offset_in(out_layout, i, j)] = isfinite(size) ? x : zero();
        }
}

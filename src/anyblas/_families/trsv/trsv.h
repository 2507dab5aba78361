// What the kernels for out = inverse(A) x share. The planner reverses an upper triangle, so A is
// lower.

#include "common/divisor.h"
#include "common/matrix.h"

#define SOLVE_PARAMETERS                             \
    Batch batch, Region region, int64 unit_diagonal, \
    GLOBAL output *out, Layout out_layout,           \
    GLOBAL const input *a, Matrix a_matrix,          \
    GLOBAL const input *x, Layout x_layout

// `a` points to the batch item.
DEVICE value diagonal_of(GLOBAL const input *a, const Matrix matrix, bool unit_diagonal, int64 i) {
    return unit_diagonal ? one() : interpret(matrix.layout, a[offset_of(matrix, i, i)]);
}

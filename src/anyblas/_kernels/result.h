// The last step of every product: out = alpha sum + beta c. A vector is a matrix of one row.
//
// A long sum may be cut into slices. Then `out` is scratch memory with one matrix for each slice,
// the sums are stored unscaled, and sum_slices.cl follows.

#include "layout.h"

typedef struct {
    int64 rows, columns;
    int64 slices, slice_stride;
    int64 packed;  // Whether the rows of out and c are contiguous and aligned.
    int64 unscaled;  // Whether alpha only says if the factors are read.
    int64 side;  // Only elements with side (row - column) >= 0 are summed. It is 1, -1 or 0.
    int64 mirrored;  // Whether each of those sums also serves the element across the diagonal.
    int64 hermitian;
} Extent;

#define RESULT_PARAMETERS                            \
    Batch batch, Extent extent,                      \
    GLOBAL output *out, Layout out_layout,           \
    GLOBAL const value *alphas, Scalar alpha_scalar, \
    GLOBAL const value *betas, Scalar beta_scalar,   \
    GLOBAL const output *c, Layout c_layout

#define RESULT_ARGUMENTS \
    batch, extent, out, out_layout, alphas, alpha_scalar, betas, beta_scalar, c, c_layout

// One batch item's result.
typedef struct {
    GLOBAL output *out;
    GLOBAL const output *c;
    int64 out_strides[2], c_strides[2];
    bool c_conjugated;
    value alpha, beta;
} Result;

DEVICE Result unscaled(Result result) {
    result.alpha = make_value(is_zero(result.alpha) ? 0 : 1, 0);
    return result;
}

DEVICE Result open_result(RESULT_PARAMETERS, int64 item, int64 slice) {
    Result result;
    result.out = out + locate(out_layout, batch, item) + slice * extent.slice_stride;
    result.c = c + locate(c_layout, batch, item);
    result.out_strides[0] = out_layout.strides[0], result.out_strides[1] = out_layout.strides[1];
    result.c_strides[0] = c_layout.strides[0], result.c_strides[1] = c_layout.strides[1];
    result.c_conjugated = c_layout.conjugated;
    result.alpha = read_scalar(alphas, alpha_scalar, batch, item);
    result.beta = read_scalar(betas, beta_scalar, batch, item);
    if (extent.unscaled) result = unscaled(result);
    return result;
}

DEVICE output blend_output(const Result result, value sum, output added) {
    const value c = conjugate_if(result.c_conjugated, from_output(added));
    return to_output(blend(result.alpha, sum, result.beta, c));
}

DEVICE output read_added(const Result result, int64 row, int64 column) {
    if (is_zero(result.beta)) return to_output(zero());
    return result.c[row * result.c_strides[0] + column * result.c_strides[1]];
}

DEVICE void write_element(const Result result, int64 row, int64 column, value sum) {
    result.out[row * result.out_strides[0] + column * result.out_strides[1]] =
        blend_output(result, sum, read_added(result, row, column));
}

// Writes an element, unless it lies outside the triangle that is summed.
DEVICE void write_if_inside(const Result result, const Extent extent, int64 row, int64 column,
                            value sum) {
    if ((row - column) * extent.side < 0) return;
#if IS_COMPLEX
    if (extent.hermitian && row == column) {
        // The product's diagonal is real. So is c's, unless all of c counts or nothing is to do.
        const bool idle = is_zero(result.alpha) && is_zero(add(result.beta, make_value(-1, 0)));
        const output added = read_added(result, row, row);
        const value kept = extent.mirrored || idle ? blend_output(result, zero(), added) : zero();
        result.out[row * (result.out_strides[0] + result.out_strides[1])] =
            make_value(blend_output(result, sum, added).re, kept.im);
        return;
    }
#endif
    write_element(result, row, column, sum);
}

// Writes the element across the diagonal from one that is summed, if the result has both.
DEVICE void write_mirror(const Result result, const Extent extent, int64 row, int64 column,
                         value sum) {
    if (extent.mirrored && (row - column) * extent.side > 0)
        write_element(result, column, row, conjugate_if(extent.hermitian, sum));
}

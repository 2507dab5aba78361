// The epilogue of every product: out = alpha sum + beta c. A vector is a matrix of one row.
//
// Split-K cuts a long sum into slices. Then `out` is workspace with one matrix for each slice, the
// sums are stored unscaled, and split_k.cl follows.
//
// A result of int8 holds the bytes of the sums modulo alpha. See ozaki.h.

#include "common/layout.h"

typedef struct {
    int64 rows, columns;
    int64 slices, slice_stride;
    int64 packed;  // Whether the rows of out and c are contiguous and aligned.
    int64 unscaled;  // Whether sums are stored as they are. A zero alpha still gives zeros.
    int64 uplo;  // Only elements with uplo (row - column) >= 0 are summed. It is 1, -1 or 0.
    int64 mirrored;  // Whether each of those sums also serves the element across the diagonal.
    int64 hermitian;
} Extent;

#define EPILOGUE_PARAMETERS                          \
    Batch batch, Extent extent,                      \
    GLOBAL output *out, Layout out_layout,           \
    GLOBAL const value *alphas, Scalar alpha_scalar, \
    GLOBAL const value *betas, Scalar beta_scalar,   \
    GLOBAL const output *c, Layout c_layout

#define EPILOGUE_ARGUMENTS \
    batch, extent, out, out_layout, alphas, alpha_scalar, betas, beta_scalar, c, c_layout

// What becomes of one batch item's sums.
typedef struct {
    GLOBAL output *out;
    GLOBAL const output *c;
    int64 out_strides[2], c_strides[2];
    bool c_conjugated;
    value alpha, beta;
} Epilogue;

DEVICE Epilogue unscaled(Epilogue epilogue) {
    epilogue.alpha = make_value(is_zero(epilogue.alpha) ? 0 : 1, 0);
    return epilogue;
}

DEVICE Epilogue open_epilogue(EPILOGUE_PARAMETERS, int64 item, int64 slice) {
    Epilogue epilogue;
    epilogue.out = out + locate(out_layout, batch, item) + slice * extent.slice_stride;
    epilogue.c = c + locate(c_layout, batch, item);
    epilogue.out_strides[0] = out_layout.strides[0];
    epilogue.out_strides[1] = out_layout.strides[1];
    epilogue.c_strides[0] = c_layout.strides[0], epilogue.c_strides[1] = c_layout.strides[1];
    epilogue.c_conjugated = c_layout.conjugated;
    epilogue.alpha = read_scalar(alphas, alpha_scalar, batch, item);
    if (is_zero(epilogue.alpha)) epilogue.alpha = zero();  // Minus zero would sign the result.
    epilogue.beta = read_scalar(betas, beta_scalar, batch, item);
    if (extent.unscaled) epilogue = unscaled(epilogue);
    return epilogue;
}

#if OUTPUT == INT8
// A sum of int8 products modulo a number below 257, from zero up.
DEVICE uint residue_of(uint sum, uint modulus) {
    modulus += !modulus;
    const uint positive = sum + (1u << 31) / modulus * modulus;
    const uint rest = positive - (uint)((uint64)positive * (~0u / modulus) >> 32) * modulus;
    return min(rest, rest - modulus);
}
#endif

// Every sum passes through here on its way out. `added` is c's element, as it is stored.
//
// A kernel may compile a shorter path that is not `general`. That serves where beta is zero, as
// long as a zero alpha comes with a zero sum.
DEVICE value apply_epilogue(const Epilogue epilogue, value sum, output added, const bool general) {
#if OUTPUT == INT8
    return residue_of(sum, epilogue.alpha);
#endif
    if (!general) return scale(epilogue.alpha, sum);
    const value c = conjugate_if(epilogue.c_conjugated, from_output(added));
    return blend(epilogue.alpha, sum, epilogue.beta, c);
}

DEVICE output read_added(const Epilogue epilogue, int64 row, int64 column) {
    if (is_zero(epilogue.beta)) return zero_output();
    return epilogue.c[row * epilogue.c_strides[0] + column * epilogue.c_strides[1]];
}

DEVICE void write_element(const Epilogue epilogue, int64 row, int64 column, value sum) {
    epilogue.out[row * epilogue.out_strides[0] + column * epilogue.out_strides[1]] =
        to_output(apply_epilogue(epilogue, sum, read_added(epilogue, row, column), true));
}

// Whether a block of that height and width lies within the triangle, and clear of its diagonal.
DEVICE bool is_within_triangle(const Extent extent, int64 row, int64 column, const int height,
                               const int width) {
    return extent.uplo > 0 ? row >= column + width : column >= row + height;
}

// Writes an element, unless it lies outside the triangle that is summed.
DEVICE void write_if_inside(const Epilogue epilogue, const Extent extent, int64 row, int64 column,
                            value sum) {
    if ((row - column) * extent.uplo < 0) return;
#if IS_COMPLEX
    if (extent.hermitian && row == column) {
        // The product's diagonal is real. So is c's, unless all of c counts or nothing is to do.
        const bool idle = is_zero(epilogue.alpha) && is_zero(add(epilogue.beta, make_value(-1, 0)));
        const output added = read_added(epilogue, row, row);
        const value without_product = apply_epilogue(epilogue, zero(), added, true);
        const real imaginary = extent.mirrored || idle ? imaginary_part(without_product) : 0;
        epilogue.out[row * (epilogue.out_strides[0] + epilogue.out_strides[1])] =
            make_value(real_part(apply_epilogue(epilogue, sum, added, true)), imaginary);
        return;
    }
#endif
    write_element(epilogue, row, column, sum);
}

// Writes the element across the diagonal from one that is summed, if the result has both.
DEVICE void write_mirror(const Epilogue epilogue, const Extent extent, int64 row, int64 column,
                         value sum) {
    if (extent.mirrored && (row - column) * extent.uplo > 0)
        write_element(epilogue, column, row, conjugate_if(extent.hermitian, sum));
}

// What the kernels for out = alpha A x + beta c share, where A has a structure.
//
// A is made of up to three terms: the stored region itself, its mirror image, and a diagonal that
// the region leaves out. So a transposed product has only the mirror, and a Hermitian one all
// three.

#include "common/diagonal.h"
#include "common/matrix.h"
#include "common/epilogue.h"

typedef struct {
    int64 direct, mirror;
    int64 conjugates_mirror;
    int64 diagonal;
} Terms;

#define STRUCTURED_PARAMETERS                        \
    EPILOGUE_PARAMETERS, Region region, Terms terms, \
    GLOBAL const input *a, Matrix a_matrix,          \
    GLOBAL const input *x, Layout x_layout

DEVICE value direct_value(const Matrix matrix, input stored) {
    return interpret(matrix.layout, stored);
}

DEVICE value mirror_value(const Matrix matrix, const Terms terms, input stored) {
    return conjugate_if(matrix.layout.conjugated != terms.conjugates_mirror, from_input(stored));
}

// `a` and `x` point to the diagonal element and to the one that it multiplies.
DEVICE value diagonal_term(const Terms terms, GLOBAL const input *a, const Matrix matrix,
                           GLOBAL const input *x, const Layout x_layout) {
    const int diagonal = terms.diagonal;
    if (diagonal == ZERO_DIAGONAL) return zero();
    const value xi = interpret(x_layout, *x);
    if (diagonal == UNIT_DIAGONAL) return xi;
    const value element = direct_value(matrix, *a);
    return diagonal == REAL_DIAGONAL ? scale_by_real(real_part(element), xi)
                                     : multiply(element, xi);
}

// float64 and complex128 products from int8 ones, by Ozaki's second scheme.
//
// Each line of a factor is scaled by a power of two to a norm below 2^BITS, and rounded to
// integers. Every sum of their products is then within half the product M of the moduli, so its
// residues determine it. A plane holds the residues of one modulus.
//
// Each complex modulus has a square root r of -1, and two planes: re + r im, and re - r im. Those
// multiply as the complex numbers do, so a modulus costs two real products and not three.

#include "common/epilogue.h"

#if IS_COMPLEX
#define BITS 55
#define MODULI {241, 233, 229, 221, 205, 197, 193, 181, 173, 157, 149, 137, 113, 109, 101}
#define ROOTS {64, 89, 107, 21, 32, 14, 81, 19, 80, 28, 44, 37, 15, 33, 10}
// Each is the inverse of twice the other moduli's product. A real one is not doubled.
#define WEIGHTS {65, 148, 219, 168, 24, 24, 93, 143, 161, 56, 20, 5, 99, 90, 21}
#define M_HIGH 0x1.10acea8068b2dp+111
#define M_LOW 0x1.46270f1fb065ep+55
#else
#define BITS 54
#define MODULI {256, 255, 253, 251, 247, 241, 239, 233, 229, 227, 223, 217, 211, 199}
#define ROOTS {0}
#define WEIGHTS {37, 214, 183, 15, 175, 197, 95, 149, 210, 153, 206, 136, 172, 142}
#define M_HIGH 0x1.1e3fc471eb44fp+110
#define M_LOW -0x1.1ff7bc8b72980p+53
#endif
REQUIRE(the_planner_knows_the_moduli, PLANES == (IS_COMPLEX ? 30 : 14));

// In the guard and the join, each thread takes a column of so many elements.
#define ROWS 4

typedef struct { int modulus, root, weight; } Plane;

DEVICE Plane plane_at(const int index) {
    const int moduli[] = MODULI, roots[] = ROOTS, weights[] = WEIGHTS, i = index >> IS_COMPLEX;
    const int root = roots[i * IS_COMPLEX];
    const Plane plane = {moduli[i], IS_COMPLEX && index % 2 ? moduli[i] - root : root, weights[i]};
    return plane;
}

// Beyond this range the scaling itself could overflow. NaN is beyond it too.
DEVICE bool is_moderate(double norm) { return norm == 0 || (norm > 0x1p-900 && norm < 0x1p900); }

// The e for which 2^(e - 1) <= norm < 2^e. The norm is taken a little larger, for its own rounding.
DEVICE int exponent_of(double norm) {
    Real raised;
    raised.number = norm * (1 + 0x1p-30);
    return norm == 0 ? 0 : (int)(raised.bits >> 52) - 1022;
}

#define NORM_PARAMETERS                                     \
    GLOBAL const double *a_norms, Layout a_norms_layout, \
    GLOBAL const double *b_norms, Layout b_norms_layout

DEVICE double norm_at(GLOBAL const double *norms, const Layout layout, const Batch batch,
                      int64 item, int64 line) {
    return norms[locate(layout, batch, item) + line * layout.strides[0]];
}

// The reflector I - tau v v^H that takes a column (top, rest) to (beta, 0), as LAPACK's.
//
// Squares are summed after a scaling by a power of two, so that none overflows, and none that
// counts underflows. That scale comes from the sum of the magnitudes, which may itself overflow.

#include "common/divisor.h"

typedef struct {
    value tau, beta;
    value factor;  // v is 1, and then this times the scaled rest.
} Reflector;

DEVICE real scale_of_column(value top, real rest_magnitude) {
    return unit_scale(magnitude(top) + rest_magnitude);
}

DEVICE Reflector reflector_of(value top, real rest_magnitude, real scaled_squares) {
    const real scale = scale_of_column(top, rest_magnitude);
    const value scaled = scale_by_real(scale, top);
    const real beta = -copysign(sqrt(squared_modulus(scaled) + scaled_squares), real_part(top));
    const value gap = add(scaled, make_value(-beta, 0));
    const bool is_needless = rest_magnitude == 0 && imaginary_part(top) == 0;
    Reflector reflector;
    reflector.tau = is_needless ? zero() : divide_by_real(gap, -beta);
    reflector.factor = is_needless ? zero() : reciprocal_of(gap);
    reflector.beta = is_needless ? top : make_value(beta * unit_scale(scale), 0);
    return reflector;
}

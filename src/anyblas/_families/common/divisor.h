// A division, as two multiplications that are prepared ahead of the chain of substitutions. The
// first is by a power of two, which keeps the reciprocal of a tiny or a huge divisor in range.

#include "common/types.h"

typedef struct {
    real prescale;
    value reciprocal;
} Divisor;

#if IS_DOUBLE
#define PRESCALE 0x1p512
#else
#define PRESCALE 0x1p64f
#endif

// The power of two that takes a size into [1, 2), or as near as one with a normal reciprocal can.
DEVICE real unit_scale(real size) {
    const int fraction_bits = IS_DOUBLE ? 52 : 23, top = IS_DOUBLE ? 2046 : 254;
    Real both = {size};
    both.bits = (real_bits)(top - min(max((int)(both.bits >> fraction_bits), 1), top - 1))
                << fraction_bits;
    return both.number;
}

// 1 / x, where neither is subnormal. Leaving those out spares CUDA a branch.
DEVICE real normal_reciprocal(real x) {
#ifdef __CUDACC__
    real rough;
#if IS_DOUBLE
    asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(rough) : "d"(x));
    const real lack = fma(-x, rough, 1.0), near = fma(rough, fma(lack, lack, lack), rough);
#else
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(rough) : "f"(x));
    const real near = rough;
#endif
    const real nearest = fma(near, fma(-x, near, (real)1), near);
    return nearest == nearest ? nearest : rough;
#else
    return 1 / x;
#endif
}

// The squared modulus of x must be in range.
DEVICE value reciprocal_of(value x) {
    if (!IS_COMPLEX) return make_value(normal_reciprocal(real_part(x)), 0);
    return scale_by_real(normal_reciprocal(squared_modulus(x)), conjugate_if(true, x));
}

DEVICE Divisor divisor_of(value x) {
    const real size = largest_part(x);
    Divisor divisor;
    divisor.prescale = size < 1 / PRESCALE ? PRESCALE : size > PRESCALE ? 1 / PRESCALE : 1;
    x = scale_by_real(divisor.prescale, x);
    const real unit = IS_COMPLEX ? unit_scale(size * divisor.prescale) : 1;
    divisor.reciprocal = scale_by_real(unit, reciprocal_of(scale_by_real(unit, x)));
    return divisor;
}

DEVICE value divide(value x, const Divisor divisor) {
    return multiply(scale_by_real(divisor.prescale, x), divisor.reciprocal);
}

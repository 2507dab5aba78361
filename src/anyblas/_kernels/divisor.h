// A division, as two multiplications that are prepared ahead of the chain of substitutions. The
// first is by a power of two, which keeps the reciprocal of a tiny or a huge divisor in range.

#include "types.h"

typedef struct {
    real prescale;
    value reciprocal;
} Divisor;

#if IS_DOUBLE
#define PRESCALE 0x1p512
#else
#define PRESCALE 0x1p64f
#endif

DEVICE Divisor divisor_of(value x) {
    const real size = largest_part(x);
    Divisor divisor;
    divisor.prescale = size < 1 / PRESCALE ? PRESCALE : size > PRESCALE ? 1 / PRESCALE : 1;
    if (IS_COMPLEX) {
        const value unit = divide_by_real(x, size);
        divisor.reciprocal = divide_by_real(conjugate_if(true, unit),
                                            squared_modulus(unit) * (size * divisor.prescale));
    } else {
        divisor.reciprocal = make_value(1 / (real_part(x) * divisor.prescale), 0);
    }
    return divisor;
}

DEVICE value divide(value x, const Divisor divisor) {
    return multiply(scale_by_real(divisor.prescale, x), divisor.reciprocal);
}

// A product of pivots, whose exponent is kept apart so that it neither overflows nor underflows.

#include "common/layout.h"

#define DETERMINANT_PARAMETERS                              \
    GLOBAL value *determinants, Layout determinants_layout, \
    GLOBAL real *logarithms, Layout logarithms_layout

typedef struct {
    value fraction;
    int exponent;
} Product;

DEVICE value times_power_of_two(value x, int exponent) {
    return make_value(ldexp(real_part(x), exponent), ldexp(imaginary_part(x), exponent));
}

DEVICE Product product_of(value x) {
    int exponent = 0;
    if (isfinite(largest_part(x))) frexp(largest_part(x), &exponent);
    const Product product = {times_power_of_two(x, -exponent), exponent};
    return product;
}

DEVICE Product times(const Product a, const Product b) {
    Product product = product_of(multiply(a.fraction, b.fraction));
    product.exponent += a.exponent + b.exponent;
    return product;
}

// With `logarithms`, which get that of the modulus, `determinants` get only the sign.
DEVICE void store_determinant(const Product product, const Batch batch, int64 item,
                              DETERMINANT_PARAMETERS) {
    const real modulus = sqrt(squared_modulus(product.fraction));
    value result = times_power_of_two(product.fraction, product.exponent);
    if (logarithms) {
        logarithms[locate(logarithms_layout, batch, item)] =
            log(modulus) + product.exponent * log((real)2);
        const real sign = modulus == modulus ? copysign((real)1, real_part(result)) : modulus;
        result = IS_COMPLEX ? divide_by_real(product.fraction, modulus) : make_value(sign, 0);
    }
    determinants[locate(determinants_layout, batch, item)] = modulus == 0 ? zero() : result;
}

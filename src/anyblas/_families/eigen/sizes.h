// The size by which a matrix is scaled, so that no square of an element that counts is out of
// range.

#include "common/divisor.h"

#if IS_DOUBLE
#define EPSILON 0x1p-53
#else
#define EPSILON 0x1p-24f
#endif

// The bits of the larger part, which order sizes as integers. Inf and NaN are above all others.
DEVICE real_bits size_bits(value x) {
    const Real re = {fabs(real_part(x))}, im = {fabs(imaginary_part(x))};
    return re.bits > im.bits ? re.bits : im.bits;
}

DEVICE real size_of(real_bits bits) {
    Real size;
    size.bits = bits;
    return size.number;
}

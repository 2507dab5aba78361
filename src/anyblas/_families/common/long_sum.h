// Compensated summation, for float32 sums whose length nothing else bounds.
//
// A chain of n additions can lose n / 3 roundings. So a long sum is kept in two parts: terms are
// added to `recent`, which is carried over to `total` at least every LONGEST_CHAIN additions. The
// sum is then add(total, recent). The other accumulators have no need, and carry nothing.

#include "common/types.h"

#define COMPENSATES (ACCUMULATOR == FLOAT32 || ACCUMULATOR == COMPLEX64)
#define LONGEST_CHAIN 256

#if COMPENSATES

// What the rounding of `sum` left out of total + recent.
DEVICE real rounding_error(real total, real recent, real sum) {
    return isfinite(sum) ? (total - sum) + recent : 0;
}

// What `total` cannot hold stays in `recent`.
DEVICE void carry(value *total, value *recent) {
    const value sum = add(*total, *recent);
    *recent = make_value(
        rounding_error(real_part(*total), real_part(*recent), real_part(sum)),
        rounding_error(imaginary_part(*total), imaginary_part(*recent), imaginary_part(sum)));
    *total = sum;
}

#else

DEVICE void carry(value *total, value *recent) {}

#endif

// The kinds of reduction. KIND chooses one, which defines:
//
//   Partial   what is known of some of the elements
//   nothing   the Partial of none
//   take      a Partial with one more element, which lies after those that it has seen
//   merge     the Partial of two disjoint sets
//   conclude  the result

#include "common/layout.h"

#define DOT 1
#define SUM 2
#define NORM 3
#define INDEX 4

typedef struct {
    int64 of_magnitudes;
    int64 seeks_smallest;
    int64 first_index, is_narrow;  // An index counts from the one, and with the other has 32 bits.
} Options;

#if KIND == DOT || KIND == SUM

typedef value Partial;

DEVICE Partial nothing() { return zero(); }
DEVICE Partial merge(Partial a, Partial b) { return add(a, b); }

DEVICE Partial take(Partial sum, value x, value y, int64 position, const Options options) {
    if (KIND == DOT) return multiply_add(x, y, sum);
    return add(sum, options.of_magnitudes ? make_value(magnitude(x), 0) : x);
}

DEVICE void conclude(GLOBAL uchar *out, int64 i, Partial sum, const Options options) {
    if (options.of_magnitudes) ((GLOBAL real *)out)[i] = real_part(sum);
    else ((GLOBAL value *)out)[i] = sum;
}

#elif KIND == NORM

// Blue's method: tiny and huge elements are scaled by powers of two and summed apart. The limits
// leave room for 2^47 squares in each sum.
#if IS_DOUBLE
#define TINY_LIMIT 0x1p-500
#define TINY_SCALE 0x1p600
#define HUGE_LIMIT 0x1p480
#define HUGE_SCALE 0x1p-544
#else
#define TINY_LIMIT 0x1p-50f
#define TINY_SCALE 0x1p90f
#define HUGE_LIMIT 0x1p40f
#define HUGE_SCALE 0x1p-88f
#endif

typedef struct { real tiny, medium, huge; } Partial;

DEVICE Partial nothing() {
    const Partial sums = {0, 0, 0};
    return sums;
}

DEVICE Partial merge(Partial a, Partial b) {
    const Partial sums = {a.tiny + b.tiny, a.medium + b.medium, a.huge + b.huge};
    return sums;
}

// Whether a plain sum of a few squares can join the medium ones: it has not overflowed, and those
// that have underflowed are far below its rounding.
DEVICE bool needs_no_scaling(real squares) {
    return squares > 0x1p20f * TINY_LIMIT * TINY_LIMIT && squares < HUGE_LIMIT * HUGE_LIMIT;
}

DEVICE Partial take_part(Partial sums, real x) {
    const bool is_tiny = fabs(x) < TINY_LIMIT, is_huge = fabs(x) > HUGE_LIMIT;
    const real tiny = is_tiny ? x * TINY_SCALE : 0, huge = is_huge ? x * HUGE_SCALE : 0;
    const real medium = is_tiny || is_huge ? 0 : x;  // NaN goes here.
    sums.tiny += tiny * tiny, sums.medium += medium * medium, sums.huge += huge * huge;
    return sums;
}

DEVICE Partial take(Partial sums, value x, value y, int64 position, const Options options) {
    sums = take_part(sums, real_part(x));
    return IS_COMPLEX ? take_part(sums, imaginary_part(x)) : sums;
}

DEVICE void conclude(GLOBAL uchar *out, int64 i, Partial sums, const Options options) {
    real norm;
    if (sums.huge > 0)
        norm = sqrt(sums.huge + sums.medium * HUGE_SCALE * HUGE_SCALE) * (1 / HUGE_SCALE);
    else if (sums.medium != 0)
        norm = sqrt(sums.medium + sums.tiny * (1 / TINY_SCALE) * (1 / TINY_SCALE));
    else
        norm = sqrt(sums.tiny) * (1 / TINY_SCALE);
    ((GLOBAL real *)out)[i] = norm;
}

#elif KIND == INDEX

// The largest key wins, NaN counts as larger than all, and the first of equals wins.
typedef struct { real key; int64 position; } Partial;

DEVICE bool beats(real key, real other) { return !(key <= other) && other == other; }

// If every key is minus infinity, none is taken, and position 0 is the right answer.
DEVICE Partial nothing() {
    const Partial best = {-as_float(0x7F800000u), 0};
    return best;
}

DEVICE Partial merge(Partial a, Partial b) {
    const bool b_wins = b.position < a.position ? !beats(a.key, b.key) : beats(b.key, a.key);
    if (b_wins) a = b;
    return a;
}

DEVICE Partial take(Partial best, value x, value y, int64 position, const Options options) {
    const real size = IS_COMPLEX || options.of_magnitudes ? magnitude(x) : real_part(x);
    const real key = options.seeks_smallest ? -size : size;
    if (beats(key, best.key)) best.key = key, best.position = position;
    return best;
}

DEVICE void conclude(GLOBAL uchar *out, int64 i, Partial best, const Options options) {
    if (options.is_narrow) ((GLOBAL int *)out)[i] = options.first_index + best.position;
    else ((GLOBAL int64 *)out)[i] = options.first_index + best.position;
}

#endif

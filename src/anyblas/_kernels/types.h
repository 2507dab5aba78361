// Element types and their arithmetic.
//
// INPUT and OUTPUT name the types in memory: `input` and `output` here. ACCUMULATOR names the type
// of all arithmetic: `value`, whose parts are `real`.

#include "dialect.h"

#define FLOAT16 1
#define BFLOAT16 2
#define FLOAT32 3
#define FLOAT64 4
#define COMPLEX64 5
#define COMPLEX128 6
#define INT8 7
#define INT16 8
#define INT32 9
#define INT64 10
#define UINT8 11
#define UINT16 12
#define UINT32 13
#define UINT64 14
#define BOOL 15

#define IS_COMPLEX (ACCUMULATOR == COMPLEX64 || ACCUMULATOR == COMPLEX128)
#define IS_DOUBLE (ACCUMULATOR == FLOAT64 || ACCUMULATOR == COMPLEX128)

#if IS_DOUBLE
typedef double real;
#elif ACCUMULATOR == INT32
typedef uint real;  // Unsigned, so that overflow wraps and is not undefined.
#else
typedef float real;
#endif

#if IS_COMPLEX

typedef struct ALIGNED(IS_DOUBLE ? 16 : 8) { real re, im; } value;

DEVICE value make_value(real re, real im) {
    const value x = {re, im};
    return x;
}
DEVICE real real_part(value x) { return x.re; }
DEVICE real imaginary_part(value x) { return x.im; }
DEVICE value add(value a, value b) { return make_value(a.re + b.re, a.im + b.im); }
DEVICE value multiply(value a, value b) {
    return make_value(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
}
DEVICE value multiply_add(value a, value b, value sum) {
    return make_value(sum.re + a.re * b.re - a.im * b.im, sum.im + a.re * b.im + a.im * b.re);
}

#else

typedef real value;

DEVICE value make_value(real re, real im) { return re; }
DEVICE real real_part(value x) { return x; }
DEVICE real imaginary_part(value x) { return 0; }
DEVICE value add(value a, value b) { return a + b; }
DEVICE value multiply(value a, value b) { return a * b; }
DEVICE value multiply_add(value a, value b, value sum) { return sum + a * b; }

#endif

DEVICE value zero() { return make_value(0, 0); }
DEVICE value one() { return make_value(1, 0); }
DEVICE bool is_zero(value x) { return real_part(x) == 0 && imaginary_part(x) == 0; }
DEVICE value negate(value x) { return make_value(-real_part(x), -imaginary_part(x)); }

DEVICE value conjugate_if(bool conjugated, value x) {
    return make_value(real_part(x), conjugated ? -imaginary_part(x) : imaginary_part(x));
}

DEVICE value scale_by_real(real factor, value x) {
    return make_value(factor * real_part(x), factor * imaginary_part(x));
}

DEVICE value divide_by_real(value x, real divisor) {
    return make_value(real_part(x) / divisor, imaginary_part(x) / divisor);
}

DEVICE real squared_modulus(value x) {
    return real_part(x) * real_part(x) + imaginary_part(x) * imaginary_part(x);
}

#if ACCUMULATOR != INT32
DEVICE real largest_part(value x) { return fmax(fabs(real_part(x)), fabs(imaginary_part(x))); }

DEVICE real magnitude(value x) {
    return IS_COMPLEX ? fabs(real_part(x)) + fabs(imaginary_part(x)) : fabs(real_part(x));
}
#endif

#if IS_DOUBLE
typedef uint64 real_bits;
#else
typedef uint real_bits;
#endif
typedef union { real number; real_bits bits; } Real;

DEVICE value not_a_number() {
    Real nan;
    nan.bits = ~(real_bits)0 >> 1;
    return make_value(nan.number, nan.number);
}

// A real factor scales each part alone, so that an infinite part puts no NaN in the other.
DEVICE value scale(value factor, value x) {
    return imaginary_part(factor) == 0 ? scale_by_real(real_part(factor), x) : multiply(factor, x);
}

#if INPUT == FLOAT16
typedef ushort input;
DEVICE value from_input(input x) { return float_from_half(x); }
#elif INPUT == BFLOAT16
typedef ushort input;
DEVICE value from_input(input x) { return float_from_bfloat(x); }
#elif INPUT == INT8
typedef signed char input;
DEVICE value from_input(input x) { return x; }
#else
typedef value input;
DEVICE value from_input(input x) { return x; }
#endif

#if OUTPUT == ACCUMULATOR
typedef value output;
DEVICE value from_output(output x) { return x; }
DEVICE output to_output(value x) { return x; }
#else
typedef input output;
DEVICE value from_output(output x) { return from_input(x); }
DEVICE output to_output(value x) {
#if OUTPUT == FLOAT16
    return half_from_float(x);
#elif OUTPUT == BFLOAT16
    return bfloat_from_float(x);
#else
    return x;
#endif
}
#endif

// A pack is the 16 bytes that one instruction moves.
#define PACK ((int)(16 / sizeof(input)))
typedef union { uint4 bits; input at[PACK]; } Pack;

DEVICE Pack zero_pack() {
    Pack pack;
    pack.bits.x = pack.bits.y = pack.bits.z = pack.bits.w = 0;
    return pack;
}

DEVICE input zero_input() { return zero_pack().at[0]; }

// In these two, `first` must be aligned to 16 bytes.
DEVICE Pack load_pack(GLOBAL const input *first) {
    Pack pack;
    pack.bits = *(GLOBAL const uint4 *)first;
    return pack;
}

DEVICE void store_pack(GLOBAL input *first, const Pack pack) {
    store_16_bytes((GLOBAL uint4 *)first, pack.bits);
}

// Reads at most `count` elements, of any stride and alignment. The rest of the pack is zero.
DEVICE Pack gather_pack(GLOBAL const input *first, int64 stride, int64 count) {
    Pack pack = zero_pack();
#pragma unroll
    for (int i = 0; i < PACK; i++)
        if (i < count) pack.at[i] = first[i * stride];
    return pack;
}

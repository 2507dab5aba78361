// Element types and their arithmetic.
//
// _core/types.py has the table of types, and each one's name is defined as its number there. A
// planner gives a type to each role, and INPUT, OUTPUT and ACCUMULATOR are roles of every kernel. A
// role such as INPUT comes with INPUT_STORED, its C type in memory, and with INPUT_WIDEN and
// INPUT_NARROW, which convert that to and from the type of all arithmetic: `value`, whose parts are
// `real`.

#include "common/dialect.h"

#if !INPUT || !OUTPUT  // The preprocessor takes an unknown name for zero.
#error "the type is not in the table of types"
#endif

#define IS_COMPLEX (ACCUMULATOR == COMPLEX64 || ACCUMULATOR == COMPLEX128)
#define IS_DOUBLE (ACCUMULATOR == FLOAT64 || ACCUMULATOR == COMPLEX128)

#if IS_DOUBLE
typedef double real;
#elif ACCUMULATOR == INT32
typedef uint real;  // Unsigned, so that overflow wraps and is not undefined.
#elif ACCUMULATOR == FLOAT32 || ACCUMULATOR == COMPLEX64
typedef float real;
#else
#error "kernels have no arithmetic in this type"
#endif

#if IS_COMPLEX

// A vector and not a struct, since Mesa 25.0 miscompiles the assignment of a whole struct or union
// to an element of a private array.
#if IS_DOUBLE
typedef double2 value;
#else
typedef float2 value;
#endif

DEVICE value make_value(real re, real im) {
    value z;
    z.x = re, z.y = im;
    return z;
}
DEVICE real real_part(value z) { return z.x; }
DEVICE real imaginary_part(value z) { return z.y; }
DEVICE value add(value a, value b) { return make_value(a.x + b.x, a.y + b.y); }
DEVICE value multiply(value a, value b) {
    return make_value(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}
DEVICE value multiply_add(value a, value b, value sum) {
    return make_value(sum.x + a.x * b.x - a.y * b.y, sum.y + a.x * b.y + a.y * b.x);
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

#define by_assignment(x) (x)  // The conversion of types that C knows.

typedef INPUT_STORED input;
DEVICE value from_input(input x) { return INPUT_WIDEN(x); }

typedef OUTPUT_STORED output;
DEVICE value from_output(output x) { return OUTPUT_WIDEN(x); }
DEVICE output to_output(value x) { return OUTPUT_NARROW(x); }
DEVICE output zero_output() { return to_output(zero()); }

// A pack is the 16 bytes that one instruction moves. Functions give its bits and never a whole
// Pack, for the same reason that a complex value is a vector.
#define PACK ((int)(16 / sizeof(input)))
typedef union { uint4 bits; input at[PACK]; } Pack;

DEVICE uint4 zero_pack() {
    uint4 bits;
    bits.x = bits.y = bits.z = bits.w = 0;
    return bits;
}

DEVICE input zero_input() {
    const Pack zeros = {zero_pack()};
    return zeros.at[0];
}

// In these two, `first` must be aligned to 16 bytes.
DEVICE uint4 load_pack(GLOBAL const input *first) { return *(GLOBAL const uint4 *)first; }

DEVICE void store_pack(GLOBAL input *first, const Pack pack) {
    store_16_bytes((GLOBAL uint4 *)first, pack.bits);
}

// Reads at most `count` elements, of any stride and alignment. The rest of the pack is zero.
DEVICE uint4 gather_pack(GLOBAL const input *first, int64 stride, int64 count) {
    Pack pack = {zero_pack()};
#pragma unroll
    for (int i = 0; i < PACK; i++)
        if (i < count) pack.at[i] = first[i * stride];
    return pack.bits;
}

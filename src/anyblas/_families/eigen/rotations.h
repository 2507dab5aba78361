// The plane rotations that make a 2 by 2 block diagonal.

#include "eigen/sizes.h"

// The matrix [c s; -conj(s) c].
typedef struct {
    value s;
    real c;
} Rotation;

typedef struct { value a, b, c, d; } Block;  // [a b; c d]

DEVICE Rotation no_rotation() {
    const Rotation rotation = {zero(), 1};
    return rotation;
}

// (x y) times the rotation. For two rows, it is the rotation's adjoint times (x; y).
DEVICE void rotate(value *x, value *y, const Rotation by, const bool are_rows) {
    const value s = conjugate_if(are_rows, by.s), first = *x;
    *x = multiply_add(negate(conjugate_if(true, s)), *y, scale_by_real(by.c, first));
    *y = multiply_add(s, first, scale_by_real(by.c, *y));
}

// It takes out the few roundings of rsqrt, which would add up over the rounds.
DEVICE Rotation normalised(real c, value s) {
    const real lack = (fma(-c, c, (real)1) - squared_modulus(s)) / 2;
    const Rotation rotation = {add(s, scale_by_real(lack, s)), fma(lack, c, c)};
    return rotation;
}

// The smaller rotation that makes [top corner; conj(corner) bottom] diagonal.
DEVICE Rotation jacobi_rotation(real top, real bottom, value corner) {
    const real half_gap = (bottom - top) / 2, square = squared_modulus(corner);
    const real ratio = copysign(rsqrt(half_gap * half_gap + square) / 2, half_gap);
    const real cosine_squared = half_gap * ratio + (real)0.5, secant = rsqrt(cosine_squared);
    return normalised(cosine_squared * secant, scale_by_real(ratio * secant, corner));
}

// x over its modulus, or 1 for zero.
DEVICE value phase_of(value x) {
    if (!IS_COMPLEX || is_zero(x)) return make_value(real_part(x) < 0 ? -1 : 1, 0);
    x = scale_by_real(unit_scale(largest_part(x)), x);
    return divide_by_real(x, sqrt(squared_modulus(x)));
}

// `right` makes the columns orthogonal. `left` then turns the longer one onto its axis, which
// leaves no more than a rounding of it in the other.
DEVICE void singular_rotations(Rotation *left, Rotation *right, Block m) {
    const real unit = unit_scale(fmax(fmax(largest_part(m.a), largest_part(m.b)),
                                      fmax(largest_part(m.c), largest_part(m.d))));
    m.a = scale_by_real(unit, m.a), m.b = scale_by_real(unit, m.b);
    m.c = scale_by_real(unit, m.c), m.d = scale_by_real(unit, m.d);
    const real first = squared_modulus(m.a) + squared_modulus(m.c);
    const real second = squared_modulus(m.b) + squared_modulus(m.d);
    const value overlap =
        multiply_add(conjugate_if(true, m.a), m.b, multiply(conjugate_if(true, m.c), m.d));
    *right = no_rotation();
    if (largest_part(overlap) > EPSILON * (first + second))
        *right = jacobi_rotation(first, second, overlap);
    rotate(&m.a, &m.b, *right, false);
    rotate(&m.c, &m.d, *right, false);

    const bool by_first = first > second;  // The smaller rotation keeps their order.
    const value kept = by_first ? m.a : m.d, other = by_first ? m.c : m.b, phase = phase_of(kept);
    const real inverse = rsqrt(squared_modulus(kept) + squared_modulus(other));
    const value turned = scale_by_real(inverse, multiply(other, conjugate_if(true, phase)));
    *left = normalised(inverse * real_part(multiply(kept, conjugate_if(true, phase))),
                       by_first ? negate(conjugate_if(true, turned)) : turned);
}

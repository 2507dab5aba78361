// Sets up plain and modified Givens rotations. One thread takes each batch item.

#include "common/layout.h"

#if IS_COMPLEX
typedef real real_output;
#define to_real_output(x) (x)
#else
typedef output real_output;
#define to_real_output(x) to_output(x)
#endif

// x / |x|, and 1 for zero.
DEVICE value phase_of(value x) {
    if (is_zero(x)) return one();
    const value scaled = divide_by_real(x, largest_part(x));
    return divide_by_real(scaled, sqrt(squared_modulus(scaled)));
}

// [c, s; -conj(s), c] (a, b) = (r, 0). Both are scaled first, so that no square overflows.
KERNEL void rotg(LAUNCH_PARAMETERS, Batch batch,
                 GLOBAL output *out, Layout out_layout,
                 GLOBAL real_output *c, Layout c_layout,
                 GLOBAL output *s, Layout s_layout,
                 GLOBAL output *z, Layout z_layout,
                 GLOBAL const value *a_values, Scalar a_scalar,
                 GLOBAL const value *b_values, Scalar b_scalar, int64 exchanges) {
    const int64 item = enter_group(first_group) * GROUP_SIZE + thread_index();
    if (item >= batch.count) return;
    const value a = read_scalar(a_values, a_scalar, batch, item);
    const value b = read_scalar(b_values, b_scalar, batch, item);

    real cosine = 1;
    value sine = zero(), r = a;
    if (exchanges && is_zero(a)) {
        cosine = 0, sine = one(), r = b;
    } else if (!is_zero(b)) {
        const real size = fmax(largest_part(a), largest_part(b));
        const value a_scaled = divide_by_real(a, size), b_scaled = divide_by_real(b, size);
        const real length = sqrt(squared_modulus(a_scaled) + squared_modulus(b_scaled));
        // A complex r has the phase of a. A real one has the sign of the larger.
        const value phase = phase_of(IS_COMPLEX || largest_part(a) > largest_part(b) ? a : b);
        cosine = real_part(multiply(conjugate_if(true, phase), a_scaled)) / length;
        sine = divide_by_real(multiply(phase, conjugate_if(true, b_scaled)), length);
        r = scale_by_real(size, scale_by_real(length, phase));
    }
    out[locate(out_layout, batch, item)] = to_output(r);
    c[locate(c_layout, batch, item)] = to_real_output(cosine);
    s[locate(s_layout, batch, item)] = to_output(sine);
    const bool keeps_sine = is_zero(b) || largest_part(a) > largest_part(b);
    const value code = keeps_sine ? sine : make_value(cosine == 0 ? 1 : 1 / cosine, 0);
    if (z) z[locate(z_layout, batch, item)] = to_output(code);
}

#if !IS_COMPLEX

#define GAMMA 4096.0f

// The factor by which a row of H must grow so that its weight *d comes within (GAMMA^-2, GAMMA^2).
DEVICE real rescale(real *d) {
    real factor = 1;
    if (*d == 0 || !isfinite(*d)) return factor;
    for (; fabs(*d) <= 1 / (GAMMA * GAMMA); factor /= GAMMA) *d *= GAMMA * GAMMA;
    for (; fabs(*d) >= GAMMA * GAMMA; factor *= GAMMA) *d /= GAMMA * GAMMA;
    return factor;
}

// H (x1, y1) = (x1', 0), where H' diag(d1', d2') H = diag(d1, d2).
KERNEL void rotmg(LAUNCH_PARAMETERS, Batch batch,
                  GLOBAL output *out, Layout out_layout,
                  GLOBAL output *d1_out, Layout d1_out_layout,
                  GLOBAL output *d2_out, Layout d2_out_layout,
                  GLOBAL output *x1_out, Layout x1_out_layout,
                  GLOBAL const value *d1_values, Scalar d1_scalar,
                  GLOBAL const value *d2_values, Scalar d2_scalar,
                  GLOBAL const value *x1_values, Scalar x1_scalar,
                  GLOBAL const value *y1_values, Scalar y1_scalar,
                  int64 clears_implied) {
    const int64 item = enter_group(first_group) * GROUP_SIZE + thread_index();
    if (item >= batch.count) return;
    real d1 = read_scalar(d1_values, d1_scalar, batch, item);
    real d2 = read_scalar(d2_values, d2_scalar, batch, item);
    real x1 = read_scalar(x1_values, x1_scalar, batch, item);
    const real y1 = read_scalar(y1_values, y1_scalar, batch, item);

    const real p1 = d1 * x1, p2 = d2 * y1, q1 = p1 * x1, q2 = p2 * y1;
    real flag = -2, h11 = 1, h21 = -1, h12 = 1, h22 = 1;
    bool failed = d1 < 0;
    if (!failed && p2 != 0) {
        if (fabs(q1) > fabs(q2)) {
            flag = 0, h21 = -y1 / x1, h12 = p2 / p1;
            const real u = 1 - h12 * h21;
            failed = !(u > 0);
            d1 /= u, d2 /= u, x1 *= u;
        } else {
            flag = 1, h11 = p1 / p2, h22 = x1 / y1;
            const real u = 1 + h11 * h22, old_d1 = d1;
            failed = q2 < 0;
            d1 = d2 / u, d2 = old_d1 / u, x1 = y1 * u;
        }
        const real first = rescale(&d1), second = rescale(&d2);
        if (first != 1 || second != 1) flag = -1;
        x1 *= first, h11 *= first, h12 *= first, h21 *= second, h22 *= second;
    }
    if (failed) flag = -1, h11 = h21 = h12 = h22 = d1 = d2 = x1 = 0;

    GLOBAL output *param = out + locate(out_layout, batch, item);
    const real entries[5] = {flag, h11, h21, h12, h22};
#pragma unroll
    for (int i = 0; i < 5; i++) {
        const bool stored = i == 0 || flag == -1 || flag == (i == 1 || i == 4 ? 1 : 0);
        if (stored || clears_implied)
            param[i * out_layout.strides[0]] = to_output(stored ? entries[i] : 0);
    }
    d1_out[locate(d1_out_layout, batch, item)] = to_output(d1);
    d2_out[locate(d2_out_layout, batch, item)] = to_output(d2);
    x1_out[locate(x1_out_layout, batch, item)] = to_output(x1);
}

#endif

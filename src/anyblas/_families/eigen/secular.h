// The roots of 1 / rho + sum of weights[i]^2 / (poles[i] - x), for ascending poles and a positive
// rho.
//
// There is one after each pole. It is found as an offset from the nearer pole, so that its distance
// from every pole has full relative accuracy.

#include "eigen/sizes.h"

// Past these, only bisection is trusted. It ends within a step for each bit.
#define INTERPOLATIONS 24
#define MOST_STEPS (INTERPOLATIONS + 8 * (int)sizeof(real))

typedef struct { real origin, offset; } Root;

// `near` is for the poles on the origin's side of the root, and `far` for the others.
typedef struct { real sum, size, near_slope, far_slope; } Secular;

DEVICE Secular secular_at(const Root x, GLOBAL const real *poles, GLOBAL const real *weights,
                          int count, int first_near, int end_near, real rho) {
    Secular at = {1 / rho, 1 / rho, 0, 0};
    for (int i = 0; i < count; i++) {
        const real ratio = weights[i] / ((poles[i] - x.origin) - x.offset);
        at.sum += weights[i] * ratio, at.size += fabs(weights[i] * ratio);
        if (i >= first_near && i < end_near) at.near_slope += ratio * ratio;
        else at.far_slope += ratio * ratio;
    }
    return at;
}

// Halfway between the bits of two sizes, which is their geometric mean if they are far apart.
DEVICE real between(real low, real high) {
    const Real first = {low}, second = {high};
    return size_of(first.bits + (second.bits - first.bits) / 2);
}

DEVICE Root find_root(int j, GLOBAL const real *poles, GLOBAL const real *weights, int count,
                      real rho) {
    const bool is_last = j == count - 1;
    Root x = {poles[j], rho * weights[j] * weights[j]};
    if (count == 1) return x;
    // The weights' squares add up to at most 1.
    real low = 0, high = is_last ? rho * (1 + 64 * EPSILON) : (poles[j + 1] - poles[j]) / 2;
    x.offset = is_last ? high / 2 : high;
    const bool is_from_above = !is_last && secular_at(x, poles, weights, count, 0, 0, rho).sum < 0;
    const int nearer = j + is_from_above, other = is_last ? j - 1 : j + !is_from_above;
    const int first_near = is_last || is_from_above ? nearer : 0;
    const int end_near = is_from_above ? count : j + 1;
    const real sign = is_from_above ? -1 : 1, gap = poles[other] - poles[nearer];
    x.origin = poles[nearer], x.offset *= sign;

    for (int step = 0; step < MOST_STEPS; step++) {
        const Secular at = secular_at(x, poles, weights, count, first_near, end_near, rho);
        if (fabs(at.sum) <= 4 * EPSILON * at.size) break;
        if (sign * at.sum < 0) low = sign * x.offset;
        else high = sign * x.offset;

        // The root of c + near / (0 - t) + far / (gap - t), which has the same value and slope. In
        // turn the near pole stands for all on its side, and for itself alone.
        const real own = weights[nearer] / x.offset, away = gap - x.offset;
        const real near_slope = step % 2 ? own * own : at.near_slope;
        const real far_slope = fmax(at.near_slope - near_slope, (real)0) + at.far_slope;
        const real near = x.offset * (x.offset * near_slope), far = away * (away * far_slope);
        const real c = at.sum + x.offset * near_slope - away * far_slope, b = c * gap + near + far;
        const real q = (b + copysign(sqrt(fabs(b * b - 4 * c * near * gap)), b)) / 2;
        real next = sign * near * gap / q;
        if (!(next > low && next < high)) next = sign * q / c;
        if (!(next > low && next < high) || step >= INTERPOLATIONS)
            next = step < INTERPOLATIONS && low == 0 ? high / 2 : between(low, high);
        if (next == low || next == high) break;
        x.offset = sign * next;
    }
    return x;
}

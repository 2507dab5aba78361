// A factor's planes of residues, or with MAGNITUDES one plane that bounds its moduli from below.
// See ozaki.h, and ozaki_guard.cl for the bound.
//
// A thread takes a run of 8 along the depth, and 8 threads a line. So a warp reads and writes whole
// sectors, whichever way the factor lies. The planes' lines are padded to whole runs.

#include "gemm/ozaki.h"

#define RUN 8
#define LIMB 19

typedef struct { int64 lines, depth, plane_stride; } Split;

// Of the integer nearest to x, which is within 2^BITS, each limb but the last is positive.
DEVICE void to_limbs(int *limbs, double x) {
    const int64 whole = (int64)rint(x);
    limbs[0] = whole & ((1 << LIMB) - 1), limbs[1] = whole >> LIMB & ((1 << LIMB) - 1);
    limbs[2] = whole >> 2 * LIMB;
}

// A number below 2^29 that is congruent to `factor` times theirs.
DEVICE int folded(const int *limbs, const int factor, const int modulus) {
    const int base = (1 << LIMB) % modulus, second = factor * base % modulus;
    return limbs[0] * factor + limbs[1] * second + limbs[2] * (second * base % modulus);
}

KERNEL void ozaki_split(LAUNCH_PARAMETERS, Batch batch, Split work,
                        GLOBAL signed char *planes, Layout planes_layout,
                        GLOBAL const value *x, Layout x_layout,
                        GLOBAL const double *norms, Layout norms_layout,
                        GLOBAL const int *refused, Layout refused_layout) {
    int64 item = enter_group(first_group) * GROUP_SIZE + thread_index();
    int64 first = take_digit(&item, RUN) * RUN;
    const int64 line = take_digit(&item, work.lines);
    first += take_digit(&item, (work.depth + RUN * RUN - 1) / (RUN * RUN)) * RUN * RUN;
    if (item >= batch.count || first >= work.depth) return;
    const double norm = norm_at(norms, norms_layout, batch, item, line);
    if (refused[locate(refused_layout, batch, item)] || !is_moderate(norm)) return;
    x += locate(x_layout, batch, item) + offset_in(x_layout, line, first);
    planes += locate(planes_layout, batch, item) + offset_in(planes_layout, line, first);
    const double unit = ldexp(MAGNITUDES ? MAGNITUDE_SCALE * sqrt((double)work.depth) : 1,
                              (MAGNITUDES ? 0 : BITS) - exponent_of(norm));
    value scaled[RUN];
#pragma unroll
    for (int e = 0; e < RUN; e++)
        scaled[e] = first + e < work.depth
                        ? scale_by_real(unit, interpret(x_layout, x[e * x_layout.strides[1]]))
                        : zero();

#if MAGNITUDES
    uint64 bytes = 0;
#pragma unroll
    for (int e = 0; e < RUN; e++) {
        const double least = fmax(largest_part(scaled[e]), 0.7 * magnitude(scaled[e]));
        bytes |= (uint64)(int)fmin(least, 127.0) << 8 * e;
    }
    *(GLOBAL uint64 *)planes = bytes;
#else
    int re[RUN][3], im[RUN][3];
#pragma unroll
    for (int e = 0; e < RUN; e++)
        to_limbs(re[e], real_part(scaled[e])), to_limbs(im[e], imaginary_part(scaled[e]));
#pragma unroll
    for (int index = 0; index < PLANES; index++) {
        const Plane plane = plane_at(index);
        // This makes the sum positive, and centres its remainder on zero.
        const int centre = plane.modulus / 2, bias = (plane.modulus << 20) + centre;
        uint64 bytes = 0;
#pragma unroll
        for (int e = 0; e < RUN; e++) {
            const uint sum =
                bias + folded(re[e], 1, plane.modulus) + folded(im[e], plane.root, plane.modulus);
            bytes |= (uint64)(uchar)(sum % plane.modulus - centre) << 8 * e;
        }
        *(GLOBAL uint64 *)(planes + index * work.plane_stride) = bytes;
    }
#endif
}

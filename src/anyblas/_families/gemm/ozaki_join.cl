// A block of out += alpha a b, from the planes' products. See ozaki.h.
//
// By the Chinese remainder theorem, a sum over M is the fractional part of its residues times their
// weights over their moduli. That is summed in fixed point, with 85 bits, where whole parts drop
// out by themselves. So float64 is all but unused.
//
// The IEEE product has left beta c in `out`.

#include "gemm/ozaki.h"

#define LIMB 17
#define LIMBS 5

typedef struct { int64 rows, columns, first_row, first_column, plane_stride; } Join;

DEVICE void add_fraction(uint *limbs, uint residue, const int weight, const int modulus) {
    int remainder = weight;
#pragma unroll
    for (int l = 0; l < LIMBS; l++) {
        limbs[l] += residue * ((remainder << LIMB) / modulus);
        remainder = (remainder << LIMB) % modulus;
    }
}

// M times the fraction, which is taken between -1/2 and 1/2, times 2^exponent.
DEVICE double joined(uint *limbs, int exponent) {
    const uint mask = (1 << LIMB) - 1, midpoint = 1 << (LIMB - 1);
#pragma unroll
    for (int l = LIMBS - 1; l > 0; l--) limbs[l - 1] += limbs[l] >> LIMB, limbs[l] &= mask;
    const int top = ((limbs[0] & mask) ^ midpoint) - midpoint;
    const int64 leading = ((int64)top * (1 << LIMB) + limbs[1]) * (1 << LIMB) + limbs[2];
    const int64 trailing = (int64)limbs[3] << LIMB | limbs[4];
    const double high = leading * 0x1p-51, low = trailing * 0x1p-85;
    return ldexp(fma(high, M_HIGH, fma(low, M_HIGH, high * M_LOW)), exponent);
}

DEVICE value sum_from(GLOBAL const uchar *residue, int64 plane_stride, int exponent) {
    uint re[LIMBS] = {0}, im[LIMBS] = {0};
#pragma unroll
    for (int index = 0; index < PLANES; index++, residue += plane_stride) {
        const Plane plane = plane_at(index);
        const int modulus = plane.modulus;
        add_fraction(re, *residue, plane.weight, modulus);
        // To divide by a root of -1 is to multiply by its negative.
        if (IS_COMPLEX)
            add_fraction(im, *residue, (modulus - plane.root) * plane.weight % modulus, modulus);
    }
    return make_value(joined(re, exponent), joined(im, exponent));
}

KERNEL void ozaki_join(LAUNCH_PARAMETERS, EPILOGUE_PARAMETERS, Join work,
                       GLOBAL const int *refused, Layout refused_layout,
                       GLOBAL const uchar *products, Layout products_layout, NORM_PARAMETERS) {
    int64 item = enter_group(first_group) * GROUP_SIZE + thread_index();
    const int64 j = take_digit(&item, work.columns), column = work.first_column + j;
    const int64 first = take_digit(&item, (work.rows + ROWS - 1) / ROWS) * ROWS;
    if (item >= batch.count || refused[locate(refused_layout, batch, item)]) return;
    products += locate(products_layout, batch, item);
    const int b_exponent = exponent_of(norm_at(b_norms, b_norms_layout, batch, item, j));
    value sums[ROWS];
#pragma unroll
    for (int r = 0; r < ROWS; r++) {
        const int64 i = smaller(first + r, work.rows - 1);
        const int a_exponent = exponent_of(norm_at(a_norms, a_norms_layout, batch, item, i));
        sums[r] = sum_from(products + offset_in(products_layout, i, j), work.plane_stride,
                           a_exponent + b_exponent - 2 * BITS);
    }
    Epilogue epilogue = open_epilogue(EPILOGUE_ARGUMENTS, item, 0);
    if (!is_zero(epilogue.beta)) epilogue.beta = one();
#pragma unroll
    for (int r = 0; r < ROWS; r++) {
        if (first + r >= work.rows) break;
        write_if_inside(epilogue, extent, work.first_row + first + r, column, sums[r]);
        write_mirror(epilogue, extent, work.first_row + first + r, column, sums[r]);
    }
}

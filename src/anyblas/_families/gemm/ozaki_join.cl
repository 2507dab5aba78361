// A block of out += alpha a b, from the planes' products. A thread takes each element. See ozaki.h.
//
// By the Chinese remainder theorem, a sum over M is the fractional part of the products times their
// weights over their moduli. That is summed in fixed point, with 104 bits, where whole parts drop
// out by themselves. So the products need not be reduced, and float64 is all but unused.
//
// The IEEE product has left beta c in `out`.

#include "gemm/ozaki.h"

#define LIMB 26
#define LIMBS 4

typedef struct { int64 rows, columns, first_row, first_column, plane_stride; } Join;

DEVICE void add_fraction(int64 *limbs, int product, const int weight, const int modulus) {
    int64 remainder = weight;
#pragma unroll
    for (int l = 0; l < LIMBS; l++) {
        limbs[l] += (int64)product * (int)((remainder << LIMB) / modulus);
        remainder = (remainder << LIMB) % modulus;
    }
}

// M times the fraction, which is taken between -1/2 and 1/2, times 2^exponent.
DEVICE double joined(int64 *limbs, int exponent) {
    const int64 mask = (1 << LIMB) - 1, midpoint = (int64)1 << (2 * LIMB - 1);
#pragma unroll
    for (int l = LIMBS - 1; l > 0; l--) limbs[l - 1] += limbs[l] >> LIMB, limbs[l] &= mask;
    const int64 top = (((limbs[0] & mask) << LIMB | limbs[1]) ^ midpoint) - midpoint;
    const double high = top * 0x1p-52, low = (limbs[2] << LIMB | limbs[3]) * 0x1p-104;
    return ldexp(fma(high, M_HIGH, fma(low, M_HIGH, high * M_LOW)), exponent);
}

KERNEL void ozaki_join(LAUNCH_PARAMETERS, EPILOGUE_PARAMETERS, Join work,
                       GLOBAL const int *emulates, Layout emulates_layout,
                       GLOBAL const int *products, Layout products_layout, NORM_PARAMETERS) {
    int64 item = enter_group(first_group) * GROUP_SIZE + thread_index();
    const int64 j = take_digit(&item, work.columns), i = take_digit(&item, work.rows);
    const int64 row = work.first_row + i, column = work.first_column + j;
    if (item >= batch.count || (row - column) * extent.uplo < 0) return;
    if (!emulates[locate(emulates_layout, batch, item)]) return;
    products += locate(products_layout, batch, item) + offset_in(products_layout, i, j);
    int64 re[LIMBS] = {0}, im[LIMBS] = {0};
#pragma unroll
    for (int index = 0; index < PLANES; index++) {
        const Plane plane = plane_at(index);
        const int product = products[index * work.plane_stride], modulus = plane.modulus;
        add_fraction(re, product, plane.weight, modulus);
        // To divide by a root of -1 is to multiply by its negative.
        if (IS_COMPLEX)
            add_fraction(im, product, (modulus - plane.root) * plane.weight % modulus, modulus);
    }
    const int exponent = exponent_of(norm_at(a_norms, a_norms_layout, batch, item, i)) +
                         exponent_of(norm_at(b_norms, b_norms_layout, batch, item, j)) - 2 * BITS;
    const value sum = make_value(joined(re, exponent), joined(im, exponent));
    Epilogue epilogue = open_epilogue(EPILOGUE_ARGUMENTS, item, 0);
    if (!is_zero(epilogue.beta)) epilogue.beta = one();
    write_if_inside(epilogue, extent, row, column, sum);
    write_mirror(epilogue, extent, row, column, sum);
}

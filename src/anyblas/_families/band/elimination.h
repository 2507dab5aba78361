// Elimination with partial pivoting, on a few rows in one thread's registers.
//
// The including file defines HEIGHT and LENGTH. BANDS counts the diagonals beside the main one.

#include "common/divisor.h"
#include "common/layout.h"

#define BANDS (BELOW + ABOVE)

// A partition's BANDS equations that are left, in the unknowns at its two ends. Merging two leaves
// a pivot's rows in the second, with the unknowns between them too.
enum { MIDDLE = 0, LEFT = BANDS, RIGHT = 2 * BANDS, SIDE = 3 * BANDS, EQUATION };

// Where a partition's equations start, among those of a level of gbsv_merge.cl. Their elements are
// a row apart, so that neighbouring threads read neighbouring elements.
DEVICE int64 equations_of(int64 partition, const Layout layout, const Batch batch, int64 item) {
    const int64 row = (uint64)partition % FAN_IN * BANDS * EQUATION;
    return locate(layout, batch, item) + offset_in(layout, row, (uint64)partition / FAN_IN);
}

typedef value Rows[HEIGHT][LENGTH];

// Brings the best of the rows from `top` on there, and clears column j in the others. Returns
// whether the pivot is zero.
//
// With the columns out of their order, subtracting the pivot's row can make elements grow without
// bound. A Householder reflector cannot, and here it is one more step: the pivot's row first takes
// in the others.
DEVICE bool eliminate(Rows rows, const int top, const int j, const bool reflects) {
#pragma unroll
    for (int i = top + 1; i < HEIGHT; i++) {
        const bool is_better = magnitude(rows[i][j]) > magnitude(rows[top][j]);
#pragma unroll
        for (int e = j; e < LENGTH; e++) {
            const value first = rows[top][e], second = rows[i][e];
            rows[top][e] = is_better ? second : first, rows[i][e] = is_better ? first : second;
        }
    }
    const bool is_singular = is_zero(rows[top][j]);
    const Divisor divisor = divisor_of(is_singular ? one() : rows[top][j]);
    real squares = 1;
#pragma unroll
    for (int i = top + 1; i < HEIGHT; i++)
        squares += squared_modulus(rows[i][j] = divide(rows[i][j], divisor));
    const real shrinking = rsqrt(squares), norm = squares * shrinking;
    const real share = normal_reciprocal(1 + norm);
    if (reflects) rows[top][j] = scale_by_real(norm, rows[top][j]);
#pragma unroll
    for (int e = j + 1; e < LENGTH; e++) {
        value taken = rows[top][e];
        if (reflects) {
            value sum = taken;
#pragma unroll
            for (int i = top + 1; i < HEIGHT; i++)
                sum = multiply_add(conjugate_if(true, rows[i][j]), rows[i][e], sum);
            rows[top][e] = scale_by_real(shrinking, sum);
            taken = scale_by_real(share, add(taken, rows[top][e]));
        }
#pragma unroll
        for (int i = top + 1; i < HEIGHT; i++)
            rows[i][e] = multiply_add(negate(rows[i][j]), taken, rows[i][e]);
    }
    return is_singular;
}

// The first of two failures, where 0 is none.
DEVICE int first_failure(int a, int b) { return a && (a < b || !b) ? a : b; }

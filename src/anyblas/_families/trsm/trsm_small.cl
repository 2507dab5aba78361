// out = alpha inverse(L U) b, for a large batch of systems of order N with NRHS right-hand sides.
// A thread takes each right-hand side, with BLOCK rows of it in registers at a time. See staging.h.
//
// LOWER and UPPER say what each triangle of `a` is. SWAPS says when the rows change places as
// `pivots` has it. If it INVERTS, b is the identity, and a singular system gets its `info` and NaN.
// Unless it SCALES, alpha only says whether the result is zero.

#include "common/divisor.h"
#include "common/staging.h"

// small.py has the same numbers. A MIRRORED triangle is the lower's adjoint.
enum { ABSENT, STORED, UNIT, MIRRORED };
enum { NEVER, BEFORE, AFTER };

#define HAS_DIAGONAL (LOWER == STORED || UPPER == STORED)

// The rows of the first block. The others are whole.
#define LEADING ((N - 1) % BLOCK + 1)

// One right-hand side, and its matrix.
typedef struct {
    LOCAL input *x;
    LOCAL const input *a;
    LOCAL const Divisor *divisors;
    Staging x_staging, a_staging;
    value alpha;
    bool x_conjugated;
} System;

// One pass through a triangle. Its steps count the rows from where it starts.
typedef struct {
    int kind;
    bool is_lower, is_first;
} Pass;

DEVICE int row_at(const Pass pass, int step) { return pass.is_lower ? step : N - 1 - step; }
DEVICE LOCAL input *x_at(const System system, int i) {
    return system.x + staged_at(system.x_staging, 0, i, 0);
}

// Returns whether all of the pivots name rows.
DEVICE bool swap_rows(const System system, LOCAL const int *pivots, int first_row) {
    bool are_valid = true;
#pragma unroll 4
    for (int step = 0; step < N; step++) {
        const int i = SWAPS == BEFORE ? step : N - 1 - step;
        const uint other = (uint)pivots[i] - first_row;
        are_valid &= other < N;
        LOCAL input *first = x_at(system, i), *second = x_at(system, other < N ? other : i);
        const input kept = *first;
        *first = *second, *second = kept;
    }
    return are_valid;
}

DEVICE value minus_product(value rest, const System system, const Pass pass, int step,
                           int earlier_step, value solved) {
    const bool mirrors = pass.kind == MIRRORED;
    const int i = row_at(pass, mirrors ? earlier_step : step);
    const int k = row_at(pass, mirrors ? step : earlier_step);
    const value element = from_input(system.a[staged_at(system.a_staging, 0, i, k)]);
    return multiply_add(negate(conjugate_if(CONJUGATED != mirrors, element)), solved, rest);
}

DEVICE void subtract_block(value *xs, const System system, const Pass pass, int first, int earlier,
                           const int count) {
#pragma unroll 4  // All of it would take seconds to compile.
    for (int k = 0; k < count; k++) {
        const value solved = from_input(*x_at(system, row_at(pass, earlier + k)));
#pragma unroll
        for (int i = 0; i < BLOCK; i++)
            xs[i] = minus_product(xs[i], system, pass, first + i, earlier + k, solved);
    }
}

DEVICE void solve_block(const System system, const Pass pass, int first, const bool leads) {
    const int count = leads ? LEADING : BLOCK;
    value xs[BLOCK];
#pragma unroll
    for (int i = 0; i < count; i++) {
        xs[i] = from_input(*x_at(system, row_at(pass, first + i)));
        if (pass.is_first) xs[i] = conjugate_if(system.x_conjugated, xs[i]);
        if (pass.is_first && SCALES) xs[i] = scale(system.alpha, xs[i]);
    }
    if (!leads && LEADING < BLOCK) subtract_block(xs, system, pass, first, 0, LEADING);
#pragma unroll 1
    for (int earlier = LEADING % BLOCK; !leads && earlier < first; earlier += BLOCK)
        subtract_block(xs, system, pass, first, earlier, BLOCK);
#pragma unroll
    for (int k = 0; k < count; k++) {
        if (pass.kind != UNIT) {
            Divisor divisor = system.divisors[row_at(pass, first + k)];
            divisor.reciprocal = conjugate_if(pass.kind == MIRRORED, divisor.reciprocal);
            xs[k] = divide(xs[k], divisor);
        }
#pragma unroll
        for (int i = k + 1; i < count; i++)
            xs[i] = minus_product(xs[i], system, pass, first + i, first + k, xs[k]);
    }
#pragma unroll
    for (int i = 0; i < count; i++) *x_at(system, row_at(pass, first + i)) = to_output(xs[i]);
}

DEVICE void substitute(const System system, const Pass pass) {
    if (pass.kind == ABSENT) return;
    solve_block(system, pass, 0, true);
#pragma unroll 1
    for (int first = LEADING; first < N; first += BLOCK) solve_block(system, pass, first, false);
}

KERNEL void trsm_small(LAUNCH_PARAMETERS, Batch batch,
                       GLOBAL input *out, Layout out_layout,
                       GLOBAL const value *alphas, Scalar alpha_scalar,
                       GLOBAL const input *a, Layout a_layout,
                       GLOBAL const input *b, Layout b_layout,
                       GLOBAL const int *pivots, Layout pivots_layout, int64 first_row,
                       GLOBAL int *info, Layout info_layout) {
    SHARED ALIGNED(16) input as[ITEMS * STAGED_SIZE(N, N, A_ALONG_ROWS, A_GRAIN)];
    SHARED ALIGNED(16) input xs[ITEMS * STAGED_SIZE(N, NRHS, X_ALONG_ROWS, X_GRAIN)];
    SHARED Divisor divisors[ITEMS][N | 1];
    SHARED int rows[SWAPS == NEVER ? 1 : ITEMS][N | 1];
    const int uplo = LOWER == ABSENT ? -1 : UPPER == ABSENT || UPPER == MIRRORED;
    const Staging a_staging = {N, N, A_ALONG_ROWS, A_GRAIN, sizeof(input), uplo};
    const Staging x_staging = {N, NRHS, X_ALONG_ROWS, X_GRAIN, sizeof(input), 0};
    const Staging pivots_staging = {N, 1, false, 1, sizeof(int), 0};
    const int64 first_item = enter_group(first_group) * ITEMS;
    stage_in(as, a, a_layout, batch, first_item, a_staging);
    if (!INVERTS) stage_in(xs, b, b_layout, batch, first_item, x_staging);
    if (SWAPS != NEVER) stage_in(rows, pivots, pivots_layout, batch, first_item, pivots_staging);
    await_stages();

    const int items = smaller(ITEMS, batch.count - first_item);
    if (HAS_DIAGONAL) {
        for (uint e = thread_index(); e < items * N; e += GROUP_SIZE)
            divisors[e / N][e % N] =
                divisor_of(interpret(a_layout, as[staged_at(a_staging, e / N, e % N, e % N)]));
        synchronize_group();
    }

    const int item = (uint)thread_index() / NRHS, j = (uint)thread_index() % NRHS;
    if (item < items) {
        const System system = {xs + staged_at(x_staging, item, 0, j),
                               as + staged_at(a_staging, item, 0, 0), divisors[item],
                               x_staging, a_staging,
                               read_scalar(alphas, alpha_scalar, batch, first_item + item),
                               b_layout.conjugated};
        const Pass down = {LOWER, true, true}, up = {UPPER, false, LOWER == ABSENT};
        int failure = 0;
#pragma unroll
        for (int i = N * INVERTS - 1; i >= 0; i--) {
            *x_at(system, i) = to_output(i == j ? one() : zero());
            if (HAS_DIAGONAL && is_zero(from_input(system.a[staged_at(a_staging, 0, i, i)])))
                failure = i + 1;
        }
        if (INVERTS && j == 0) info[locate(info_layout, batch, first_item + item)] = failure;
        if (SWAPS == BEFORE) failure |= !swap_rows(system, rows[item], first_row);
        substitute(system, down);
        substitute(system, up);
        if (SWAPS == AFTER) failure |= !swap_rows(system, rows[item], first_row);
        if (failure || is_zero(system.alpha))
            for (int i = 0; i < N; i++)
                *x_at(system, i) = to_output(failure ? not_a_number() : zero());
    }
    synchronize_group();
    if (INVERTS && UPPER != STORED) {  // The inverse has the same structure, whatever the rounding.
        for (int i = 0; item < items && i <= j; i++) {
            const value x = from_input(xs[staged_at(x_staging, item, j, i)]);
            const value mirror = make_value(real_part(x), i == j ? 0 : -imaginary_part(x));
            if (UPPER == MIRRORED || i < j)
                xs[staged_at(x_staging, item, i, j)] = to_output(UPPER == ABSENT ? zero() : mirror);
        }
        synchronize_group();
    }
    stage_out(xs, out, out_layout, batch, first_item, x_staging);
}

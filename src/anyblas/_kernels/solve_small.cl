// out = alpha inverse(L U) b, for a large batch of systems of order N with SIDES right-hand sides.
// A thread takes each right-hand side, and holds it in registers. See staging.h.
//
// LOWER and UPPER say what each triangle of `a` is. SWAPS says when the rows change places as
// `pivots` has it. If it INVERTS, b is the identity, and a singular system gets its `info` and NaN.

#include "divisor.h"
#include "staging.h"

// _planners/small_solves.py has the same numbers. A MIRRORED triangle is the lower's adjoint.
enum { ABSENT, STORED, UNIT, MIRRORED };
enum { NEVER, BEFORE, AFTER };

#define B_SIZE STAGED_SIZE(N, SIDES, B_ALONG_ROWS, B_GRAIN)
#define OUT_SIZE STAGED_SIZE(N, SIDES, OUT_ALONG_ROWS, OUT_GRAIN)

// Returns whether all of the pivots name rows.
DEVICE bool swap_rows(LOCAL input *xs, const Form form, int item, int j, LOCAL const int *pivots,
                      int first_row) {
    bool are_valid = true;
#pragma unroll 4
    for (int step = 0; step < N; step++) {
        const int i = SWAPS == BEFORE ? step : N - 1 - step;
        const uint other = (uint)pivots[i] - first_row;
        are_valid &= other < N;
        LOCAL input *first = xs + staged_at(form, item, i, j);
        LOCAL input *second = xs + staged_at(form, item, other < N ? other : i, j);
        const input kept = *first;
        *first = *second, *second = kept;
    }
    return are_valid;
}

DEVICE void substitute(value *xs, LOCAL const input *as, const Form form, int item,
                       LOCAL const Divisor *divisors, const int kind, const bool lower) {
#pragma unroll
    for (int step = 0; step < N; step++) {
        const int k = lower ? step : N - 1 - step;
        if (kind != UNIT) {
            Divisor divisor = divisors[k];
            divisor.reciprocal = conjugate_if(kind == MIRRORED, divisor.reciprocal);
            xs[k] = divide(xs[k], divisor);
        }
#pragma unroll
        for (int i = 0; i < N; i++) {
            if (lower ? i <= k : i >= k) continue;
            const int place = kind == MIRRORED ? staged_at(form, item, k, i)
                                               : staged_at(form, item, i, k);
            const value element = from_input(as[place]);
            xs[i] = multiply_add(negate(conjugate_if(CONJUGATED != (kind == MIRRORED), element)),
                                 xs[k], xs[i]);
        }
    }
}

KERNEL void solve_small(int64 first_group, Batch batch,
                        GLOBAL input *out, Layout out_layout,
                        GLOBAL const value *alphas, Scalar alpha_scalar,
                        GLOBAL const input *a, Layout a_layout,
                        GLOBAL const input *b, Layout b_layout,
                        GLOBAL const int *pivots, Layout pivots_layout, int64 first_row,
                        GLOBAL int *info, Layout info_layout) {
    SHARED ALIGNED(16) input as[ITEMS * STAGED_SIZE(N, N, A_ALONG_ROWS, A_GRAIN)];
    SHARED ALIGNED(16) input xs[ITEMS * (B_SIZE > OUT_SIZE ? B_SIZE : OUT_SIZE)];
    SHARED Divisor divisors[ITEMS][N | 1];
    SHARED int rows[SWAPS == NEVER ? 1 : ITEMS][N | 1];
    const int side = LOWER == ABSENT ? -1 : UPPER == ABSENT || UPPER == MIRRORED;
    const Form a_form = {N, N, A_ALONG_ROWS, A_GRAIN, sizeof(input), side};
    const Form b_form = {N, SIDES, B_ALONG_ROWS, B_GRAIN, sizeof(input), 0};
    const Form out_form = {N, SIDES, OUT_ALONG_ROWS, OUT_GRAIN, sizeof(input), 0};
    const Form pivots_form = {N, 1, false, 1, sizeof(int), 0};
    const int64 first_item = enter_group(first_group) * ITEMS;
    stage_in(as, a, a_layout, batch, first_item, a_form);
    if (!INVERTS) stage_in(xs, b, b_layout, batch, first_item, b_form);
    if (SWAPS != NEVER) stage_in(rows, pivots, pivots_layout, batch, first_item, pivots_form);
    await_stages();

    const int items = smaller(ITEMS, batch.count - first_item);
    if (LOWER == STORED || UPPER == STORED)
        for (uint e = thread_index(); e < items * N; e += GROUP_SIZE)
            divisors[e / N][e % N] =
                divisor_of(interpret(a_layout, as[staged_at(a_form, e / N, e % N, e % N)]));

    const int item = (uint)thread_index() / SIDES, j = (uint)thread_index() % SIDES;
    value column[N], alpha = zero();
    bool is_sound = true;
    if (item < items) {
        alpha = read_scalar(alphas, alpha_scalar, batch, first_item + item);
#pragma unroll
        for (int i = 0; i < N * INVERTS; i++)
            xs[staged_at(b_form, item, i, j)] = to_output(i == j ? one() : zero());
        if (SWAPS == BEFORE) is_sound = swap_rows(xs, b_form, item, j, rows[item], first_row);
#pragma unroll
        for (int i = 0; i < N; i++) {
            column[i] = interpret(b_layout, xs[staged_at(b_form, item, i, j)]);
            if (SCALES) column[i] = scale(alpha, column[i]);
        }
    }
    synchronize_group();

    if (item < items) {
        if (LOWER != ABSENT) substitute(column, as, a_form, item, divisors[item], LOWER, true);
        if (UPPER != ABSENT) substitute(column, as, a_form, item, divisors[item], UPPER, false);
        int failure = 0;
#pragma unroll
        for (int k = N * INVERTS; k > 0; k--)
            if (is_zero(from_input(as[staged_at(a_form, item, k - 1, k - 1)]))) failure = k;
        if (INVERTS && j == 0) info[locate(info_layout, batch, first_item + item)] = failure;
#pragma unroll
        for (int i = 0; i < N; i++) xs[staged_at(out_form, item, i, j)] = to_output(column[i]);
        if (SWAPS == AFTER) is_sound = swap_rows(xs, out_form, item, j, rows[item], first_row);
        if (failure || !is_sound || is_zero(alpha))
            for (int i = 0; i < N; i++)
                xs[staged_at(out_form, item, i, j)] =
                    to_output(is_zero(alpha) ? zero() : not_a_number());
    }
    synchronize_group();
    stage_out(xs, out, out_layout, batch, first_item, out_form);
}

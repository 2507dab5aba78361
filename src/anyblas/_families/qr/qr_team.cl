// A = Q R by Householder reflectors, by a team for each matrix. See distributed.h.
//
// With RHS it goes on to the least-squares solution of A x = b. The loop over the steps is rolled
// SPAN at a time, and each such span leaves out the rows that are done.

#include "factorisation/back_substitution.h"
#include "qr/reflector.h"

typedef struct {
    ColumnPart reflectors[2][TEAM_ROWS];  // Used in turn, so that a step needs one barrier.
    value taus[COLUMNS * TEAM_COLUMNS];
#if RHS
    Exchange exchange;
#endif
#if !defined(__CUDACC__) && TEAM_ROWS > 1
    value terms[WIDTH + 1][TEAM_COLUMNS][TEAM_ROWS];
#endif
} Room;

// Sums each of terms [first, end) down the team's column. Every member gets the sums.
DEVICE void sum_down(value *terms, const int first, const int end, const Member me,
                     LOCAL Room *room) {
#ifdef __CUDACC__
#pragma unroll
    for (int distance = TEAM_ROWS / 2; distance > 0; distance /= 2)
#pragma unroll
        for (int e = first; e < end; e++) {
            auto across = [&](real x) { return __shfl_xor_sync(~0u, x, distance); };
            const value mine = terms[e];
            terms[e] = add(mine, make_value(across(real_part(mine)),
                                            IS_COMPLEX ? across(imaginary_part(mine)) : 0));
        }
#elif TEAM_ROWS > 1
#pragma unroll
    for (int e = first; e < end; e++) room->terms[e][me.column][me.row] = terms[e];
    synchronize_team();
#pragma unroll
    for (int e = first; e < end; e++) {
        terms[e] = zero();
        for (int row = 0; row < TEAM_ROWS; row++)
            terms[e] = add(terms[e], room->terms[e][me.column][row]);
    }
    synchronize_team();
#endif
}

// Whether the member's row p is below row k, which is in the span from row `span`.
DEVICE bool is_below(const Member me, const int p, int k, const int span) {
    return p * TEAM_ROWS >= span + SPAN || row_of(me, p) > k;
}

// The owners of column k turn it into a reflector, and offer that to the team.
DEVICE void make_reflector(Part part, int k, const int span, const Member me, LOCAL Room *room) {
    const int q = span / TEAM_COLUMNS, top = span / TEAM_ROWS;
    value sums[2] = {zero(), zero()}, rest[ROWS];  // The rest's magnitude, and the top element.
#pragma unroll
    for (int p = top; p < ROWS; p++) {
        rest[p] = is_below(me, p, k, span) ? part[p][q] : zero();
        sums[0] = make_value(real_part(sums[0]) + magnitude(rest[p]), 0);
        if (p * TEAM_ROWS < span + SPAN && row_of(me, p) == k) sums[1] = part[p][q];
    }
    sum_down(sums, 0, 2, me, room);
    const real scale = scale_of_column(sums[1], real_part(sums[0]));
    value squares = zero();
#pragma unroll
    for (int p = top; p < ROWS; p++) {
        rest[p] = scale_by_real(scale, rest[p]);
        squares = make_value(real_part(squares) + squared_modulus(rest[p]), 0);
    }
    sum_down(&squares, 0, 1, me, room);
    if (me.column != k % TEAM_COLUMNS) return;

    const Reflector reflector = reflector_of(sums[1], real_part(sums[0]), real_part(squares));
    if (me.row == 0) room->taus[k] = reflector.tau;
#if RHS
    if (me.row == 0) keep_diagonal(&room->exchange, k, reflector.beta);
#endif
#pragma unroll
    for (int p = top; p < ROWS; p++) {
        const bool is_top = p * TEAM_ROWS < span + SPAN && row_of(me, p) == k;
        const value v = is_top ? one() : multiply(rest[p], reflector.factor);
        room->reflectors[k % 2][me.row].at[p] = v;
        part[p][q] = is_top ? reflector.beta : is_below(me, p, k, span) ? v : part[p][q];
    }
}

DEVICE void reflect(Part part, int k, const int span, const Member me, LOCAL Room *room) {
    const int q = span / TEAM_COLUMNS, top = span / TEAM_ROWS;
    const int first = TEAM_COLUMNS == 1 ? q + 1 : q;
    value v[ROWS], dots[WIDTH + 1];
#pragma unroll
    for (int p = top; p < ROWS; p++) v[p] = room->reflectors[k % 2][me.row].at[p];
#pragma unroll
    for (int j = first; j < WIDTH; j++) {
        dots[j] = zero();
#pragma unroll
        for (int p = top; p < ROWS; p++)
            dots[j] = multiply_add(conjugate_if(true, v[p]), part[p][j], dots[j]);
    }
    sum_down(dots, first, WIDTH, me, room);
    const value factor = negate(conjugate_if(true, room->taus[k]));
#pragma unroll
    for (int j = first; j < WIDTH; j++) {
        const value share = multiply(factor, dots[j]);
        if (j == q && column_of(me, j) <= k) continue;
#pragma unroll
        for (int p = top; p < ROWS; p++) part[p][j] = multiply_add(v[p], share, part[p][j]);
    }
}

KERNEL void qr_team(LAUNCH_PARAMETERS, TEAM_PARAMETERS, GLOBAL value *taus, Layout taus_layout,
                    GLOBAL value *kept, Layout kept_layout) {
    SHARED Stage stage;
    SHARED PADDED(Room) rooms[ITEMS];
    const int64 group = enter_group(first_group);
    const Member me = join_team(group, batch, sizes);
    LOCAL Room *room = &rooms[me.team].own;
    Part part;
    load_part(part, TEAM_ARGUMENTS, me, &stage, false);

#pragma unroll
    for (int span = 0; span < COLUMNS * TEAM_COLUMNS; span += SPAN) {
        if (span >= ROWS * TEAM_ROWS) break;
#pragma unroll 1
        for (int k = span; k < min(span + SPAN, me.steps); k++) {
            if (is_near(me, k % TEAM_COLUMNS)) make_reflector(part, k, span, me, room);
            synchronize_team();
            reflect(part, k, span, me, room);
        }
    }

    int places[ROWS], failure = 0;
#pragma unroll
    for (int p = 0; p < ROWS; p++) places[p] = row_of(me, p);
    if (KEEPS_FACTORS) store_factors(part, kept, kept_layout, batch, me, &stage);
#if RHS
    failure = back_substitute(part, places, me, &room->exchange);
#endif
    store_part(part, places, 0, failure, TEAM_ARGUMENTS, me, &stage, false);
    for (uint e = thread_index(); !RHS && e < steps_of_group(me, batch); e += GROUP_SIZE) {
        const int team = e / me.steps, k = e % me.steps;
        taus[locate(taus_layout, batch, me.first_item + team) + k * taus_layout.strides[0]] =
            rooms[team].own.taus[k];
    }
}

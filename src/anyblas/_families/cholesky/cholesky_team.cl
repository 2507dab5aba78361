// A = L L^H, by a team for each matrix. See distributed.h.
//
// A matrix that is not positive definite gets its `info` and NaN. Without `info` it only keeps an
// element on the diagonal that is not positive. If it FILLS, it writes the other triangle's zeros.
//
// With RHS it solves A x = b instead. It then keeps the rows of U, as an LU factorisation would.

#include "factorisation/back_substitution.h"

#define HEIGHT (ROWS * TEAM_ROWS)
#define TALLEST (HEIGHT > COLUMNS * TEAM_COLUMNS ? HEIGHT : COLUMNS * TEAM_COLUMNS)

// Steps use the two columns in turn, and so need one barrier each.
typedef struct ALIGNED(16) {
    value columns[2][(TALLEST + PACK - 1) / PACK * PACK];
#if RHS
    Exchange exchange;
#endif
} Room;

// Whether any member's element (p, q) is in the lower triangle.
DEVICE bool may_be_lower(int p, int q) { return (p + 1) * TEAM_ROWS > q * TEAM_COLUMNS; }

// Whether any member's row p is that of a step for its column q.
DEVICE bool may_be_pivot(int p, int q) {
    return may_be_lower(p, q) && p * TEAM_ROWS < (q + 1) * TEAM_COLUMNS;
}

#if RHS

// Takes the pivot's row from the right-hand sides below it.
DEVICE void eliminate_sides(Part part, const value *factors, const int q, int k, const Member me,
                            LOCAL Exchange *exchange) {
    LOCAL value *sides = exchange->row[me.column].at;
#pragma unroll
    for (int e = 0; e < ROWS * RHS; e++)
        if (may_be_pivot(e / RHS, q) && row_of(me, e / RHS) == k)
            sides[e % RHS] = part[e / RHS][COLUMNS + e % RHS];
    synchronize_team();
#pragma unroll
    for (int e = 0; e < ROWS * RHS; e++) {
        const int p = e / RHS, s = COLUMNS + e % RHS;
        if (may_be_lower(p, q) && row_of(me, p) > k)
            part[p][s] = multiply_add(factors[p], sides[e % RHS], part[p][s]);
    }
}

#endif

// Step k, for which the members in column `owner` of the team have column q. Returns the pivot.
DEVICE real eliminate(Part part, const int q, int owner, const Member me, LOCAL Room *room) {
    const int k = q * TEAM_COLUMNS + owner;
    LOCAL value *column = room->columns[k % 2];
#pragma unroll
    for (int p = 0; p < ROWS; p++)
        if (may_be_lower(p, q) && me.column == owner) column[row_of(me, p)] = part[p][q];
    synchronize_team();

    const real pivot = real_part(column[k]), root = sqrt(pivot), reciprocal = 1 / root;
    value factors[ROWS];
#pragma unroll
    for (int p = 0; p < ROWS; p++) {
        if (!may_be_lower(p, q)) continue;
        const value below = TEAM_COLUMNS == 1 ? part[p][q] : column[row_of(me, p)];
        const value element = scale_by_real(reciprocal, below);
        factors[p] = scale_by_real(-reciprocal, element);
        if (RHS && row_of(me, p) <= k) factors[p] = zero();
        if (!RHS && me.column == owner)
            part[p][q] = row_of(me, p) == k ? make_value(root, 0) : element;
    }
#if RHS
    if (me.leads) keep_diagonal(&room->exchange, k, make_value(pivot, 0));
    eliminate_sides(part, factors, q, k, me, &room->exchange);
#endif
#pragma unroll
    for (int j = q; j < COLUMNS; j++) {
        const value x = conjugate_if(true, column[column_of(me, j)]);
#pragma unroll
        for (int p = 0; p < ROWS; p++) {
            if (may_be_lower(p, j) && (j > q || me.column > owner))
                part[p][j] = multiply_add(factors[p], x, part[p][j]);
            if (RHS && may_be_pivot(p, q) && row_of(me, p) == k) part[p][j] = x;
        }
    }
    return pivot;
}

KERNEL void cholesky_team(LAUNCH_PARAMETERS, TEAM_PARAMETERS) {
    SHARED Stage stage;
    SHARED PADDED(Room) rooms[ITEMS];
    const int64 group = enter_group(first_group);
    const Member me = join_team(group, batch, sizes);
    Part part;
    load_part(part, TEAM_ARGUMENTS, me, &stage, true);

    int failure = 0;
#pragma unroll
    for (int q = 0; q < COLUMNS; q++) {
#pragma unroll 1
        for (int owner = 0; owner < TEAM_COLUMNS; owner++) {
            if (q * TEAM_COLUMNS + owner >= me.steps) break;
            const real pivot = eliminate(part, q, owner, me, &rooms[me.team].own);
            if (!(pivot > 0) && !failure) failure = q * TEAM_COLUMNS + owner + 1;
        }
    }

    int places[ROWS];
#pragma unroll
    for (int p = 0; p < ROWS; p++) places[p] = row_of(me, p);
#if RHS
    back_substitute(part, places, me, &rooms[me.team].own.exchange);
#endif
    if (info && failure) spoil(part);
#pragma unroll
    for (int e = 0; e < ROWS * COLUMNS; e++) {
        const int p = e % ROWS, q = e / ROWS;
        if (!may_be_lower(p, q) || column_of(me, q) > places[p]) part[p][q] = zero();
    }
    store_part(part, places, 0, failure, TEAM_ARGUMENTS, me, &stage, !FILLS);
}

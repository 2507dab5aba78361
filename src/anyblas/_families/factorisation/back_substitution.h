// Solves with the upper triangle that a factorisation has left in a team's registers.

#include "factorisation/distributed.h"

#define KEEPS_DIAGONAL (RHS || INVERTS)

typedef struct {
    RowPart row[TEAM_COLUMNS];
    ColumnPart column[TEAM_COLUMNS > 1 ? TEAM_ROWS : 1];
#if KEEPS_DIAGONAL
    // A factorisation leaves its diagonal in `divisors[k].reciprocal`.
    Divisor divisors[COLUMNS * TEAM_COLUMNS];
#endif
} Exchange;

// The first half of handing column q of the members in one column of the team to the others.
DEVICE void offer_column(const Part part, const int q, bool owns, const Member me,
                         LOCAL Exchange *exchange) {
    if (TEAM_COLUMNS == 1 || !owns) return;
#pragma unroll
    for (int p = 0; p < ROWS; p++) exchange->column[me.row].at[p] = part[p][q];
}

DEVICE void obtain_column(value *column, const Part part, const int q, const Member me,
                          LOCAL Exchange *exchange) {
#pragma unroll
    for (int p = 0; p < ROWS; p++)
        column[p] = TEAM_COLUMNS == 1 ? part[p][q] : exchange->column[me.row].at[p];
}

DEVICE void keep_diagonal(LOCAL Exchange *exchange, int k, value x) {
#if KEEPS_DIAGONAL
    exchange->divisors[k].reciprocal = x;
#endif
}

// The members share out the divisions. A zero's divisor gets a `prescale` of zero.
DEVICE void prepare_divisors(LOCAL Exchange *exchange, const Member me) {
#if KEEPS_DIAGONAL
    synchronize_team();
    for (int k = me.column * TEAM_ROWS + me.row; k < me.columns; k += TEAM) {
        const value diagonal = exchange->divisors[k].reciprocal;
        exchange->divisors[k] = divisor_of(diagonal);
        if (is_zero(diagonal)) exchange->divisors[k].prescale = 0;
    }
#endif
}

// The member's row p is row places[p] of the triangle. Returns the number, from 1, of the first
// zero on the diagonal, or 0. With such a zero the solution is NaN.
DEVICE int back_substitute(Part part, const int *places, const Member me,
                           LOCAL Exchange *exchange) {
    int failure = 0;
#if RHS
    prepare_divisors(exchange, me);
#pragma unroll
    for (int q = COLUMNS - 1; q >= 0; q--) {
#pragma unroll 1
        for (int owner = TEAM_COLUMNS - 1; owner >= 0; owner--) {
            const int k = q * TEAM_COLUMNS + owner;
            if (k >= me.columns) continue;
            LOCAL value *row = exchange->row[me.column].at;
            synchronize_team();
            offer_column(part, q, me.column == owner, me, exchange);
#pragma unroll
            for (int e = 0; e < ROWS * RHS; e++)
                if (places[e / RHS] == k) row[e % RHS] = part[e / RHS][COLUMNS + e % RHS];
            synchronize_team();
            value column[ROWS];
            obtain_column(column, part, q, me, exchange);
            const Divisor divisor = exchange->divisors[k];
            if (divisor.prescale == 0) failure = k + 1;
#pragma unroll
            for (int s = COLUMNS; s < WIDTH; s++) {
                const value x = divide(row[s - COLUMNS], divisor);
#pragma unroll
                for (int p = 0; p < ROWS; p++) {
                    if (places[p] < k) part[p][s] = multiply_add(negate(column[p]), x, part[p][s]);
                    if (places[p] == k) part[p][s] = x;
                }
            }
        }
    }
    if (failure) spoil(part);
#endif
    return failure;
}

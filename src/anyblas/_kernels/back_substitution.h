// Solves with the upper triangle that a factorisation has left in a team's registers.

#include "distributed.h"

typedef struct {
    RowPart row[TEAM_COLUMNS];
    ColumnPart column[TEAM_COLUMNS > 1 ? TEAM_ROWS : 1];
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

// The member's row p is row places[p] of the triangle. Returns the number, from 1, of the first
// zero on the diagonal, or 0. With such a zero the solution is NaN.
DEVICE int back_substitute(Part part, const int *places, const Member me,
                           LOCAL Exchange *exchange) {
    int failure = 0;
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
            for (int p = 0; p < ROWS; p++) {
                if (places[p] != k) continue;
                row[0] = part[p][q];
#pragma unroll
                for (int s = COLUMNS; s < WIDTH; s++) row[s] = part[p][s];
            }
            synchronize_team();
            value column[ROWS];
            obtain_column(column, part, q, me, exchange);
            const value diagonal = exchange->row[owner].at[0];
            const Divisor divisor = divisor_of(diagonal);
            if (is_zero(diagonal)) failure = k + 1;
#pragma unroll
            for (int s = COLUMNS; s < WIDTH; s++) {
                const value x = divide(row[s], divisor);
#pragma unroll
                for (int p = 0; p < ROWS; p++) {
                    if (places[p] < k) part[p][s] = multiply_add(negate(column[p]), x, part[p][s]);
                    if (places[p] == k) part[p][s] = x;
                }
            }
        }
    }
    if (failure) spoil(part);
    return failure;
}

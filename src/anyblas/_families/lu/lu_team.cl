// P A = L U, by a team for each matrix. See distributed.h.
//
// With RHS it goes on to the solution of A x = b. If it INVERTS, it eliminates above the diagonal
// too, and so makes the inverse in the matrix's place, with each row still to be divided by its
// pivot. Rows do not move until they are stored: each only knows the place that the swaps so far
// have given it. If it DETERMINES, it stores only the product of the pivots.
//
// The loop over the steps is rolled SPAN at a time, since compilers take seconds over the whole. A
// member's columns in the span rotate, so that each in turn is at its front.

#include "factorisation/back_substitution.h"
#include "lu/determinant.h"
#include "lu/pivots.h"

#define SPAN_COLUMNS (SPAN / TEAM_COLUMNS)

typedef struct {
    Exchange exchange;
    int place;
    // For each step, the pivot's place. For an inverse, its row in the given matrix.
    int pivots[COLUMNS * TEAM_COLUMNS];
#ifndef __CUDACC__
    Candidate candidates[TEAM_COLUMNS][TEAM_ROWS];
#endif
} Room;

// The best of the candidates of those that own the column. Other members may get anything.
DEVICE int winning_place(Candidate best, bool owns, const Member me, LOCAL Room *room) {
#ifdef __CUDACC__
    return best_in_warp(best, owns, TEAM_ROWS, TEAM >= 32).place;
#else
    if (TEAM_ROWS == 1) return best.place;
    room->candidates[me.column][me.row] = best;
    synchronize_team();
    for (int row = 0; owns && row < TEAM_ROWS; row++)
        best = better(best, room->candidates[me.column][row]);
    return best.place;
#endif
}

DEVICE int end_of_span(const int front) { return smaller(front + SPAN_COLUMNS, COLUMNS); }

DEVICE void rotate_span(Part part, const int front) {
#pragma unroll
    for (int p = 0; p < ROWS; p++) {
        const value done = part[p][front];
#pragma unroll
        for (int j = front + 1; j < end_of_span(front); j++) part[p][j - 1] = part[p][j];
        part[p][end_of_span(front) - 1] = done;
    }
}

// Step k, whose column is at `front` for the members in column `owner` of the team. Their span has
// rotated `turns` times. Returns the pivot.
DEVICE value eliminate(Part part, int *places, const int front, int turns, int owner,
                       bool exchanges, const Member me, LOCAL Room *room) {
    const int k = (front + turns) * TEAM_COLUMNS + owner, first = INVERTS ? 0 : front;
    const uint choices = exchanges ? me.rows - k : 1;
    const bool owns = me.column == owner;
    int place = 0;
    if (is_near(me, owner)) {
        Candidate best = no_candidate();
#pragma unroll
        for (int p = 0; p < ROWS; p++)
            if ((uint)(places[p] - k) < choices)
                best = better(best, candidate_of(part[p][front], places[p]));
        place = winning_place(best, owns, me, room);
        if (TEAM_COLUMNS > 1 && owns && me.row == 0) room->place = place;
        offer_column(part, front, owns, me, &room->exchange);
    }
    synchronize_team();

    value column[ROWS];
    obtain_column(column, part, front, me, &room->exchange);
    if (TEAM_COLUMNS > 1) place = room->place;
    if (!INVERTS && !RHS && me.leads) room->pivots[k] = place;
    LOCAL value *row = room->exchange.row[me.column].at;
#pragma unroll
    for (int p = 0; p < ROWS; p++) {
        if (places[p] == place) {
#pragma unroll
            for (int j = first / PACK * PACK; j < WIDTH; j++) row[j] = part[p][j];
            if (INVERTS && owns) room->pivots[k] = row_of(me, p);
        }
        places[p] = places[p] == place ? k : places[p] == k ? place : places[p];
    }
    synchronize_team();

    const value pivot = room->exchange.row[owner].at[front];
    if (me.leads) keep_diagonal(&room->exchange, k, pivot);
    const Divisor divisor = divisor_of(is_zero(pivot) ? one() : pivot);
#pragma unroll
    for (int p = 0; p < ROWS; p++) {
        column[p] = divide(column[p], divisor);
        if (INVERTS ? places[p] == k : places[p] <= k) column[p] = zero();
    }
    const int end = end_of_span(front);  // Columns of L that are done have rotated to there.
#pragma unroll
    for (int j = first; j < WIDTH; j++) {
        const value x = row[j];
        if (!INVERTS && j > front && j < end && j + turns >= end) continue;
#pragma unroll
        for (int p = 0; p < ROWS; p++) {
            if (j != front || (INVERTS ? !owns : me.column > owner))
                part[p][j] = multiply_add(negate(column[p]), x, part[p][j]);
            else if (INVERTS)
                part[p][j] = places[p] == k ? one() : negate(column[p]);
            else if (owns && places[p] > k)
                part[p][j] = column[p];
        }
    }
    return pivot;
}

// Makes all the steps, and returns the number from 1 of the first whose pivot is zero, or else 0.
DEVICE int factor(Part part, int *places, Product *determinant, bool exchanges, const Member me,
                  LOCAL Room *room) {
    int failure = 0;
#pragma unroll
    for (int p = 0; p < ROWS; p++) places[p] = row_of(me, p);
#pragma unroll
    for (int front = 0; front < COLUMNS; front += SPAN_COLUMNS) {
#pragma unroll 1
        for (int turns = 0; turns < end_of_span(front) - front; turns++) {
#pragma unroll 1
            for (int owner = 0; owner < TEAM_COLUMNS; owner++) {
                const int k = (front + turns) * TEAM_COLUMNS + owner;
                if (k >= me.steps) break;
                const value pivot =
                    eliminate(part, places, front, turns, owner, exchanges, me, room);
                if (is_zero(pivot) && !failure) failure = k + 1;
                if (determinant && me.leads) {
                    const value signed_pivot = room->pivots[k] == k ? pivot : negate(pivot);
                    *determinant = times(*determinant, product_of(signed_pivot));
                }
            }
            rotate_span(part, front);
        }
    }
    return failure;
}

#ifdef DETERMINES

KERNEL void lu_determinant(LAUNCH_PARAMETERS, TEAM_PARAMETERS, DETERMINANT_PARAMETERS) {
    SHARED Stage stage;
    SHARED PADDED(Room) rooms[ITEMS];
    const int64 group = enter_group(first_group);
    const Member me = join_team(group, batch, sizes);
    Part part;
    load_part(part, TEAM_ARGUMENTS, me, &stage, false);
    int places[ROWS];
    Product determinant = product_of(one());
    factor(part, places, &determinant, true, me, &rooms[me.team].own);
    if (me.has_item && me.leads)
        store_determinant(determinant, batch, me.item, determinants, determinants_layout,
                          logarithms, logarithms_layout);
}

#else

// `first_row` is the number by which the pivots call the matrix's first row.
KERNEL void lu_team(LAUNCH_PARAMETERS, TEAM_PARAMETERS,
                    GLOBAL int *pivots, Layout pivots_layout, int64 first_row, int64 exchanges) {
    SHARED Stage stage;
    SHARED PADDED(Room) rooms[ITEMS];
    const int64 group = enter_group(first_group);
    const Member me = join_team(group, batch, sizes);
    LOCAL Room *room = &rooms[me.team].own;
    Part part;
    load_part(part, TEAM_ARGUMENTS, me, &stage, false);

    int places[ROWS], columns[COLUMNS];
    int failure = factor(part, places, 0, exchanges, me, room);
    if (RHS) failure = back_substitute(part, places, me, &room->exchange);
#if INVERTS
    prepare_divisors(&room->exchange, me);
    synchronize_team();
#pragma unroll
    for (int e = 0; e < ROWS * COLUMNS; e++) {
        const int p = e / COLUMNS, q = e % COLUMNS;
        part[p][q] = divide(part[p][q], room->exchange.divisors[min(places[p], me.steps - 1)]);
        columns[q] = room->pivots[column_of(me, q)];
    }
    if (failure) spoil(part);
#endif
    store_part(part, places, INVERTS ? columns : 0, failure, TEAM_ARGUMENTS, me, &stage, false);
    if (RHS || INVERTS || !pivots) return;
    for (uint e = thread_index(); e < steps_of_group(me, batch); e += GROUP_SIZE) {
        const int team = e / me.steps, k = e % me.steps;
        pivots[locate(pivots_layout, batch, me.first_item + team) + k * pivots_layout.strides[0]] =
            rooms[team].own.pivots[k] + first_row;
    }
}

#endif

// Solves for the unknowns around the cuts that gbsv_narrow.cl makes. This is one level of a tree.
//
// A thread takes a run of FAN_IN partitions that are `spacing` apart. On the way up it eliminates
// the unknowns between them, with pivoting, and leaves the run's equations to the next level. On
// the way down it substitutes. The top does both, and solves for the system's own two ends between.

#define HEIGHT (2 * (BELOW + ABOVE))
#define LENGTH (3 * (BELOW + ABOVE) + 1)

#include "band/elimination.h"

// Neighbouring threads take neighbouring runs `along` a system, or else neighbouring systems.
typedef struct { int64 order, rows, partitions, spacing, runs, along; } Level;

// Returns the place from 1, among the middle unknowns, of the first zero pivot.
DEVICE int eliminate_middle(Rows rows) {
    int failure = 0;
#pragma unroll
    for (int j = 0; j < BANDS; j++)
        if (eliminate(rows, j, j, true) && !failure) failure = j + 1;
    return failure;
}

// `unknowns` has the middle ones, and then those at the two ends, which are known.
DEVICE void solve_middle(value *unknowns, const Rows rows) {
#pragma unroll
    for (int i = BANDS - 1; i >= 0; i--) {
        value x = rows[i][SIDE];
#pragma unroll
        for (int j = SIDE - 1; j > i; j--) x = multiply_add(negate(rows[i][j]), unknowns[j], x);
        unknowns[i] = divide(x, divisor_of(rows[i][i]));
    }
}

// The number from 1 of the unknown that has that place, from 1, around a cut.
DEVICE int unknown_at(int64 cut, int place, const Level level) {
    return place ? larger(1, smaller(cut * level.rows - BELOW + place, level.order)) : 0;
}

DEVICE void load_equations(Rows rows, const int top, const int first, GLOBAL const value *from,
                           int64 down) {
#pragma unroll
    for (int e = 0; e < BANDS * EQUATION; e++, from += down) {
        SETTLE_POINTER(from);
        if (e % EQUATION >= first) rows[top + e / EQUATION][e % EQUATION] = *from;
    }
}

DEVICE void store_equations(GLOBAL value *to, int64 down, const Rows rows, const int top,
                            const int first) {
#pragma unroll
    for (int e = 0; e < BANDS * EQUATION; e++, to += down) {
        SETTLE_POINTER(to);
        if (e % EQUATION >= first) *to = rows[top + e / EQUATION][e % EQUATION];
    }
}

// Of the unknowns at the system's two ends, those that lie outside it are in no equation. Returns
// the first failure.
DEVICE int solve_ends(value *unknowns, Rows rows, int failure, const Level level) {
#pragma unroll
    for (int e = 0; e < HEIGHT * LENGTH; e++) {
        const int i = e / LENGTH, j = e % LENGTH;
        const int given = j == SIDE ? SIDE : j < ABOVE ? LEFT + BELOW + j : RIGHT + j - ABOVE;
        rows[i][j] = i < BANDS && (j < BANDS || j == SIDE) ? rows[BANDS + i][given] : zero();
        if (e < SIDE) unknowns[e] = zero();
    }
    const int place = eliminate_middle(rows);
    failure = first_failure(failure, place > ABOVE ? level.order : smaller(place, level.order));
    solve_middle(unknowns, rows);
#pragma unroll
    for (int j = 0; j < BANDS; j++) {  // NaN there spreads to every unknown.
        unknowns[LEFT + j] = failure ? not_a_number() : j < BELOW ? zero() : unknowns[j - BELOW];
        unknowns[RIGHT + j] = failure ? not_a_number() : j < BELOW ? unknowns[ABOVE + j] : zero();
    }
    return failure;
}

KERNEL void gbsv_merge(LAUNCH_PARAMETERS, Batch batch, Level level,
                       GLOBAL value *equations, Layout equations_layout,
                       GLOBAL value *merged, Layout merged_layout,
                       GLOBAL value *ends, Layout ends_layout,
                       GLOBAL int *failures, Layout failures_layout,
                       GLOBAL int *info, Layout info_layout) {
    int64 slow = enter_group(first_group) * GROUP_SIZE + thread_index();
    if (slow >= batch.count * level.runs) return;
    const int64 fast = take_digit(&slow, level.along ? level.runs : batch.count);
    const int64 item = level.along ? slow : fast, run = level.along ? fast : slow;
    const int64 first = run * FAN_IN * level.spacing;
    const int64 end = smaller(first + FAN_IN * level.spacing, level.partitions);
    const int64 down = equations_layout.strides[0];
    equations += equations_of(run * FAN_IN, equations_layout, batch, item);
    ends += locate(ends_layout, batch, item), failures += locate(failures_layout, batch, item);
    Rows rows;
    value unknowns[SIDE];

#if GOES_UP
    int failure = failures[first];
    load_equations(rows, BANDS, LEFT, equations, down);
#pragma unroll 1
    for (int e = 1; e < FAN_IN && first + e * level.spacing < end; e++) {
        const int64 cut = first + e * level.spacing;
        GLOBAL value *next = equations + e * BANDS * EQUATION * down;
        failure = first_failure(failure, failures[cut]);
        // The unknowns at this cut are at the right end of the run so far, and at the next's left.
#pragma unroll
        for (int i = 0; i < BANDS; i++) {
#pragma unroll
            for (int j = 0; j < BANDS; j++) {
                rows[i][MIDDLE + j] = rows[BANDS + i][RIGHT + j], rows[i][RIGHT + j] = zero();
                rows[i][LEFT + j] = rows[BANDS + i][LEFT + j];
            }
            rows[i][SIDE] = rows[BANDS + i][SIDE];
        }
        load_equations(rows, BANDS, LEFT, next, down);
#pragma unroll
        for (int i = BANDS; i < HEIGHT; i++)
#pragma unroll
            for (int j = 0; j < BANDS; j++)
                rows[i][MIDDLE + j] = rows[i][LEFT + j], rows[i][LEFT + j] = zero();
        failure = first_failure(failure, unknown_at(cut, eliminate_middle(rows), level));
        store_equations(next, down, rows, 0, MIDDLE);
    }
#endif

#if !GOES_DOWN
    failures[first] = failure;
    merged += equations_of(run, merged_layout, batch, item);
    store_equations(merged, merged_layout.strides[0], rows, BANDS, LEFT);
#else
#if GOES_UP
    failure = solve_ends(unknowns, rows, failure, level);
    if (info) info[locate(info_layout, batch, item)] = failure;
#endif
#pragma unroll
    for (int j = 0; j < BANDS; j++) {
        GLOBAL value *left = ends + first * BANDS + j, *right = ends + end * BANDS + j;
        if (GOES_UP) *left = unknowns[LEFT + j], *right = unknowns[RIGHT + j];
        else unknowns[LEFT + j] = *left, unknowns[RIGHT + j] = *right;
    }
#pragma unroll
    for (int e = FAN_IN - 1; e > 0; e--) {
        const int64 cut = first + e * level.spacing;
        if (cut >= end) continue;
        load_equations(rows, 0, MIDDLE, equations + e * BANDS * EQUATION * down, down);
        solve_middle(unknowns, rows);
#pragma unroll
        for (int j = 0; j < BANDS; j++) ends[cut * BANDS + j] = unknowns[RIGHT + j] = unknowns[j];
    }
#endif
}

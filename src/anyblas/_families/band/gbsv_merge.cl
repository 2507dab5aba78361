// Solves for the unknowns around the cuts that gbsv_narrow.cl makes. This is one level of a tree.
//
// A thread takes a run of FAN_IN partitions that are `spacing` apart. On the way up it eliminates
// the unknowns between them, with pivoting, and leaves the run's equations in the first. On the way
// down it substitutes. The top does both, and solves for the system's own two ends between.

#define HEIGHT (2 * (BELOW + ABOVE))
#define LENGTH (3 * (BELOW + ABOVE) + 1)

#include "band/elimination.h"

typedef struct { int64 order, rows, partitions, spacing, runs, goes_up, goes_down; } Level;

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

KERNEL void gbsv_merge(LAUNCH_PARAMETERS, Batch batch, Level level,
                       GLOBAL value *equations, Layout equations_layout,
                       GLOBAL value *ends, Layout ends_layout,
                       GLOBAL int *failures, Layout failures_layout,
                       GLOBAL int *info, Layout info_layout) {
    int64 item = enter_group(first_group) * GROUP_SIZE + thread_index();
    const int64 first = take_digit(&item, level.runs) * FAN_IN * level.spacing;
    if (item >= batch.count) return;
    const int64 end = smaller(first + FAN_IN * level.spacing, level.partitions);
    equations += locate(equations_layout, batch, item), ends += locate(ends_layout, batch, item);
    failures += locate(failures_layout, batch, item);
    GLOBAL value *own = equations + first * BANDS * EQUATION;
    Rows rows;
    value unknowns[SIDE];

    if (level.goes_up) {
        int failure = failures[first];
#pragma unroll
        for (int e = 0; e < BANDS * EQUATION; e++)
            if (e % EQUATION >= LEFT) rows[BANDS + e / EQUATION][e % EQUATION] = own[e];
#pragma unroll 1
        for (int64 cut = first + level.spacing; cut < end; cut += level.spacing) {
            GLOBAL value *next = equations + cut * BANDS * EQUATION;
#pragma unroll
            for (int i = 0; i < BANDS; i++) {
#pragma unroll
                for (int j = 0; j < BANDS; j++) {
                    rows[i][MIDDLE + j] = rows[BANDS + i][RIGHT + j];
                    rows[i][LEFT + j] = rows[BANDS + i][LEFT + j];
                    rows[i][RIGHT + j] = rows[BANDS + i][LEFT + j] = zero();
                    rows[BANDS + i][MIDDLE + j] = next[i * EQUATION + LEFT + j];
                    rows[BANDS + i][RIGHT + j] = next[i * EQUATION + RIGHT + j];
                }
                rows[i][SIDE] = rows[BANDS + i][SIDE];
                rows[BANDS + i][SIDE] = next[i * EQUATION + SIDE];
            }
            failure = first_failure(failure, failures[cut]);
            failure = first_failure(failure, unknown_at(cut, eliminate_middle(rows), level));
#pragma unroll
            for (int e = 0; e < BANDS * EQUATION; e++) next[e] = rows[e / EQUATION][e % EQUATION];
        }
        failures[first] = failure;
#pragma unroll
        for (int e = 0; e < BANDS * EQUATION; e++)
            if (e % EQUATION >= LEFT) own[e] = rows[BANDS + e / EQUATION][e % EQUATION];
    }

    if (level.goes_up && level.goes_down) {
        // Of the unknowns at the two ends, those that lie outside the system are in no equation.
#pragma unroll
        for (int e = 0; e < HEIGHT * LENGTH; e++) {
            const int i = e / LENGTH, j = e % LENGTH;
            const int given = j == SIDE ? SIDE : j < ABOVE ? LEFT + BELOW + j : RIGHT + j - ABOVE;
            rows[i][j] = i < BANDS && (j < BANDS || j == SIDE) ? own[i * EQUATION + given] : zero();
            if (e < SIDE) unknowns[e] = zero();
        }
        const int place = eliminate_middle(rows);
        const int failure =
            first_failure(failures[0], place > ABOVE ? level.order : smaller(place, level.order));
        solve_middle(unknowns, rows);
        if (info) info[locate(info_layout, batch, item)] = failure;
#pragma unroll
        for (int j = 0; j < BANDS; j++) {  // NaN there spreads to every unknown.
            ends[j] = failure ? not_a_number() : j < BELOW ? zero() : unknowns[j - BELOW];
            ends[end * BANDS + j] = failure     ? not_a_number()
                                    : j < BELOW ? unknowns[ABOVE + j]
                                                : zero();
        }
    }

    if (!level.goes_down) return;
#pragma unroll
    for (int j = 0; j < BANDS; j++)
        unknowns[LEFT + j] = ends[first * BANDS + j], unknowns[RIGHT + j] = ends[end * BANDS + j];
#pragma unroll 1
    for (int64 cut = end - 1 - (end - 1 - first) % level.spacing; cut > first;
         cut -= level.spacing) {
#pragma unroll
        for (int e = 0; e < BANDS * EQUATION; e++)
            rows[e / EQUATION][e % EQUATION] = equations[cut * BANDS * EQUATION + e];
        solve_middle(unknowns, rows);
#pragma unroll
        for (int j = 0; j < BANDS; j++) ends[cut * BANDS + j] = unknowns[RIGHT + j] = unknowns[j];
    }
}

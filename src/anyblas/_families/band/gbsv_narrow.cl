// Solves A x = b, for a matrix of a few bands. A thread takes each system, which it holds in local
// memory.
//
// A longer system is cut into PARTITIONS of `rows`, with a thread for each. The BANDS unknowns
// around each cut are left to gbsv_merge.cl. Those between appear in no other partition's rows, so
// clearing them among these rows is a QR factorisation with the columns reordered, even where a
// partition's own block is singular. The first pass leaves each partition's remaining equations.
// Once the `ends` are known, the second eliminates again, which is cheaper than to store the
// factors, and substitutes.

// The rows that wait for a pivot, beside the one that has just come.
#define WAITING (PARTITIONS ? BELOW + ABOVE : BELOW)
#define HEIGHT (WAITING + 1)
// A row has its band, then its terms in the unknowns at the left end, and then its right-hand side.
#define SPIKES (PARTITIONS ? BELOW + ABOVE : 0)
#define LENGTH (BELOW + ABOVE + 1 + SPIKES + 1)

#include "band/elimination.h"
#include "common/units.h"

#define STAGED (BANDS + 2)
#define LANES (GROUP_SIZE < 32 ? GROUP_SIZE : 32)

// A group takes `items` partitions, each `pitch` elements apart in local memory. The flags say
// which operands are contiguous along their systems, and not across them.
typedef struct {
    int64 order, rows, partitions, items, pitch;
    int64 a_along, b_along, out_along, substitutes;
} Narrow;

typedef struct {
    int64 item, partition, first_row;
    bool exists;
} Task;

DEVICE Task task_of(int64 group, int own, const Narrow work, const Batch batch) {
    Task task = {group * work.items + own, 0, 0, false};
    task.exists = own < work.items && task.item < batch.count * work.partitions;
    if (PARTITIONS && work.b_along) {
        task.partition = take_digit(&task.item, work.partitions);
    } else if (PARTITIONS) {
        task.partition = task.item;
        task.item = take_digit(&task.partition, batch.count);
    }
    task.first_row = task.partition * work.rows;
    return task;
}

// The thread's share of a group's partitions, and of each one's rows.
#define FOR_TASKS(along)                                                                       \
    for (int own = (along) ? thread_index() / LANES : thread_index() % LANES; own < work.items; \
         own += (along) ? GROUP_SIZE / LANES : LANES)
#define FOR_ROWS(along)                                                                   \
    for (int r = (along) ? thread_index() % LANES : thread_index() / LANES; r < work.rows; \
         r += (along) ? LANES : GROUP_SIZE / LANES)

// Stages the diagonal whose columns are `shift` past their rows. Rows past the end are the
// identity's.
DEVICE void stage_diagonal(LOCAL value *staged, GLOBAL const value *diagonal, const Layout layout,
                           const int shift, value padding, bool along, const Task task,
                           const Narrow work, const Batch batch) {
    if (shift > ABOVE) return;
    const int64 start = locate(layout, batch, task.item);
    FOR_ROWS(along) {
        const int64 i = task.first_row + r, j = i + shift;
        if (diagonal && j >= 0 && i < work.order && j < work.order)
            copy_unit_to_local(staged + r, diagonal + start + smaller(i, j) * layout.strides[0]);
        else staged[r] = padding;
    }
}

// Row r comes in at place `at`, with its first `early` elements before the front of the band.
DEVICE void enter(Rows rows, const int at, const int early, LOCAL const value *staged, int r,
                  int count, uint conjugated) {
#pragma unroll
    for (int e = 0; e < LENGTH; e++) rows[at][e] = zero();
#pragma unroll
    for (int e = 0; e < STAGED; e++) {
        if (r >= count || (e < early && !PARTITIONS)) continue;
        const int place = e > BANDS ? LENGTH - 1 : e < early ? BANDS + 1 + at + e : e - early;
        rows[at][place] = conjugate_if(conjugated >> e & 1, staged[e * count + r]);
    }
}

// Leaves U and its right-hand side in the stage, and what is left in `rows`. Returns the first
// step, from 1, whose pivot is zero.
DEVICE int factor(Rows rows, LOCAL value *staged, int count, const value *left, uint conjugated) {
    int failure = 0;
#pragma unroll
    for (int i = 0; i < WAITING; i++) enter(rows, i, WAITING - i, staged, i, count, conjugated);
    for (int step = 0; step < count - SPIKES; step++) {
        enter(rows, WAITING, 0, staged, step + WAITING, count, conjugated);
        if (eliminate(rows, 0, 0, PARTITIONS) && !failure) failure = step + 1;
        value side = rows[0][LENGTH - 1];
#pragma unroll
        for (int e = 0; e < SPIKES; e++)
            side = multiply_add(negate(rows[0][BANDS + 1 + e]), left[e], side);
#pragma unroll
        for (int e = 0; e < STAGED; e++) staged[e * count + step] = e > BANDS ? side : rows[0][e];
#pragma unroll
        for (int e = 0; e < WAITING * LENGTH; e++) {
            const int i = e / LENGTH, j = e % LENGTH;
            rows[i][j] = j == BANDS ? zero() : rows[i + 1][j < BANDS ? j + 1 : j];
        }
    }
    return failure;
}

// Leaves each row's unknown in place of its right-hand side. `later` starts as those at the right
// end.
DEVICE void substitute(LOCAL value *staged, int count, const value *left, value *later) {
    LOCAL value *sides = staged + (BANDS + 1) * count;
    const int ahead = PARTITIONS ? ABOVE : 0;
#pragma unroll
    for (int e = 0; PARTITIONS && e < BELOW; e++) sides[count - BELOW + e] = later[e];
#pragma unroll 2
    for (int step = count - SPIKES - 1; step >= 0; step--) {
        value x = sides[step];
#pragma unroll
        for (int e = BANDS; e > 0; e--) {
            x = multiply_add(negate(staged[e * count + step]), later[e - 1], x);
            if (e < BANDS) later[e] = later[e - 1];
        }
        later[0] = sides[step + ahead] = divide(x, divisor_of(staged[step]));
    }
#pragma unroll
    for (int e = 0; e < ahead; e++) sides[e] = left[BELOW + e];
}

// The diagonals go from the lowest. One that is null is zero.
KERNEL void gbsv_narrow(LAUNCH_PARAMETERS, Batch batch, Narrow work,
                        GLOBAL value *out, Layout out_layout,
                        GLOBAL const value *b, Layout b_layout,
                        GLOBAL const value *a0, Layout a0_layout,
                        GLOBAL const value *a1, Layout a1_layout,
                        GLOBAL const value *a2, Layout a2_layout,
                        GLOBAL const value *a3, Layout a3_layout,
                        GLOBAL const value *a4, Layout a4_layout,
                        GLOBAL int *failures, Layout failures_layout,
                        GLOBAL value *equations, Layout equations_layout,
                        GLOBAL const value *ends, Layout ends_layout) {
    SHARED value stage[STAGE];
    const int64 group = enter_group(first_group);
    const int count = work.rows, pitch = work.pitch;
#define STAGE_DIAGONAL(e)                                                                    \
    stage_diagonal(stage + own * pitch + e * count, a##e, a##e##_layout, e - BELOW,          \
                   e == BELOW ? one() : zero(), work.a_along, task, work, batch)
    FOR_TASKS(work.a_along) {
        const Task task = task_of(group, own, work, batch);
        if (task.exists)
            STAGE_DIAGONAL(0), STAGE_DIAGONAL(1), STAGE_DIAGONAL(2), STAGE_DIAGONAL(3),
                STAGE_DIAGONAL(4);
    }
    FOR_TASKS(work.b_along) {
        const Task task = task_of(group, own, work, batch);
        if (task.exists)
            stage_diagonal(stage + own * pitch + (BANDS + 1) * count, b, b_layout, 0, zero(),
                           work.b_along, task, work, batch);
    }
    await_stages();

    const Task task = task_of(group, thread_index(), work, batch);
    if (task.exists) {
        const uint conjugated = a0_layout.conjugated | a1_layout.conjugated << 1 |
                                a2_layout.conjugated << 2 | a3_layout.conjugated << 3 |
                                a4_layout.conjugated << 4 | b_layout.conjugated << (BANDS + 1);
        LOCAL value *staged = stage + thread_index() * pitch;
        value left[BANDS], later[BANDS];
        ends += locate(ends_layout, batch, task.item) + task.partition * BANDS;
#pragma unroll
        for (int e = 0; e < BANDS; e++) {
            left[e] = later[e] = zero();
            if (PARTITIONS && work.substitutes) left[e] = ends[e], later[e] = ends[BANDS + e];
        }
        Rows rows;
        const int step = factor(rows, staged, count, left, conjugated);
        if (failures)
            failures[locate(failures_layout, batch, task.item) + task.partition] =
                step && PARTITIONS ? smaller(task.first_row + ABOVE + step, work.order) : step;
        if (step) later[0] = not_a_number();
        if (work.substitutes) substitute(staged, count, left, later);
#if PARTITIONS
        equations += locate(equations_layout, batch, task.item) + task.partition * BANDS * EQUATION;
#pragma unroll
        for (int e = 0; e < BANDS * BANDS; e++) {
            const int i = e / BANDS, j = e % BANDS;
            if (work.substitutes) break;
            equations[i * EQUATION + LEFT + j] = rows[i][BANDS + 1 + j];
            equations[i * EQUATION + RIGHT + j] = rows[i][j];
            if (j == 0) equations[i * EQUATION + SIDE] = rows[i][LENGTH - 1];
        }
#endif
    }
    synchronize_group();

    FOR_TASKS(work.out_along) {
        const Task task = task_of(group, own, work, batch);
        if (!task.exists || !work.substitutes) break;
        GLOBAL value *x = out + locate(out_layout, batch, task.item);
        FOR_ROWS(work.out_along)
            if (task.first_row + r < work.order)
                x[(task.first_row + r) * out_layout.strides[0]] =
                    stage[own * pitch + (BANDS + 1) * count + r];
    }
}

// Solves A x = b, for a matrix of a few bands. A thread takes each system, which it holds in local
// memory.
//
// A longer system is cut into PARTITIONS of `rows`, with a thread for each. The BANDS unknowns
// around each cut are left to gbsv_merge.cl. Those between appear in no other partition's rows, so
// clearing them among these rows is a QR factorisation with the columns reordered, even where a
// partition's own block is singular. The first pass leaves each partition's remaining equations.
// Once the `ends` are known, the second eliminates again, which is cheaper than to store the
// factors, and SUBSTITUTES.

// The rows that wait for a pivot, beside the one that has just come.
#define WAITING (PARTITIONS ? BELOW + ABOVE : BELOW)
#define HEIGHT (WAITING + 1)
// A row has its band, then its terms in the left end's unknowns until those are known, and then its
// right-hand side.
#define SPIKES (SUBSTITUTES ? 0 : BELOW + ABOVE)
#define LENGTH (BELOW + ABOVE + 1 + SPIKES + 1)

#include "band/elimination.h"
#include "common/units.h"

// A partition's diagonals and its right-hand side are each a PLANE of local memory.
#define STAGED (BANDS + 2)
#define PITCH (STAGED * PLANE | 1)
#define STEPS(rows) ((rows) - (PARTITIONS ? BANDS : 0))
#define WARP (GROUP_SIZE < 32 ? GROUP_SIZE : 32)
#define LANES (PLANE < WARP ? PLANE : WARP)

// A group takes ITEMS partitions. The flags say which operands are contiguous along their
// systems, and not across them.
typedef struct { int64 order, rows, partitions, a_along, b_along, out_along; } Narrow;

typedef struct {
    int64 item, partition, first_row;
    bool exists;
} Task;

DEVICE Task task_of(int64 group, int own, const Narrow work, const Batch batch) {
    Task task = {group * ITEMS + own, 0, 0, false};
    task.exists = own < ITEMS && task.item < batch.count * work.partitions;
    if (PARTITIONS && work.b_along) {
        task.partition = take_digit(&task.item, work.partitions);
    } else if (PARTITIONS) {
        task.partition = task.item;
        task.item = take_digit(&task.partition, batch.count);
    }
    task.first_row = task.partition * work.rows;
    return task;
}

// What a task's thread works out for those that move its rows. Its system has `before` rows before
// it, or enough, and `rest` from its first on.
typedef struct {
    int64 starts[STAGED + 1];  // In each diagonal, in b and in `out`.
    int before, rest;
} Whereabouts;

DEVICE int64 start_in(const Layout layout, const int shift, const Task task, const Batch batch) {
    return locate(layout, batch, task.item) + (task.first_row + min(shift, 0)) * layout.strides[0];
}

// The thread's share of a group's partitions, and of each one's rows.
#define FOR_TASKS(along)                                                             \
    for (int own = (along) ? thread / LANES : thread % LANES; own < ITEMS; \
         own += (along) ? GROUP_SIZE / LANES : LANES)
#define FOR_ROWS(along)                                                                     \
    _Pragma("unroll 1") for (int r = (along) ? thread % LANES : thread / LANES; r < count; \
                             r += (along) ? LANES : GROUP_SIZE / LANES)

// Stages row r of diagonal e, or of b. Rows past the end are the identity's.
DEVICE void stage_element(LOCAL value *place, GLOBAL const value *diagonal, const Layout layout,
                          const Whereabouts where, const int e, uint r) {
    const int shift = e > BANDS ? 0 : e - BELOW, row = r;
    GLOBAL const value *source = diagonal + where.starts[e] + r * layout.strides[0];
    SETTLE_POINTER(source);
    const bool is_within =
        (shift >= 0 | row + shift >= -where.before) & row + max(shift, 0) < where.rest;
    if (is_within & diagonal != 0) copy_unit_to_local(place, source);
    else *place = e == BELOW ? one() : zero();
}

// A reflector spreads each row's roundings over the others, so all must be of about one size. This
// is the power of two that makes them so.
DEVICE real scale_of_row(LOCAL const value *staged, int r) {
    real size = 0;
#pragma unroll
    for (int e = 0; e <= BANDS; e++) size += magnitude(staged[e * PLANE + r]);
    return unit_scale(size);
}

// Row r comes in at place `at`, with its first `early` elements before the front of the band.
DEVICE void enter(Rows rows, const int at, const int early, LOCAL const value *staged, int r,
                  int count, const value *left, uint conjugated) {
#pragma unroll
    for (int e = 0; e < LENGTH; e++) rows[at][e] = zero();
    const real scale = PARTITIONS ? scale_of_row(staged, r) : 1;
#pragma unroll
    for (int e = STAGED - 1; e >= 0; e--) {
        if (!PARTITIONS && e < early) continue;
        const bool exists = PARTITIONS || r < count;
        value x = exists ? conjugate_if(conjugated >> e & 1, staged[e * PLANE + r]) : zero();
        if (PARTITIONS) x = scale_by_real(scale, x);
        if (e > BANDS) rows[at][LENGTH - 1] = x;
        else if (e >= early) rows[at][e - early] = x;
        else if (SPIKES) rows[at][BANDS + 1 + at + e] = x;
        else rows[at][LENGTH - 1] = multiply_add(negate(x), left[at + e], rows[at][LENGTH - 1]);
    }
}

// Leaves what is left in `rows`, and if it SUBSTITUTES, U and its right-hand side in the stage.
// Returns the first step, from 1, whose pivot is zero.
DEVICE int factor(Rows rows, LOCAL value *staged, int count, const value *left, uint conjugated) {
    int failure = 0;
#pragma unroll
    for (int i = 0; i < WAITING; i++) {
        enter(rows, i, WAITING - i, staged, i, count, left, conjugated);
    }
#pragma unroll UNROLLED
    for (int step = 0; step < STEPS(count); step++) {
        enter(rows, WAITING, 0, staged, step + WAITING, count, left, conjugated);
        if (eliminate(rows, 0, 0, PARTITIONS) && !failure) failure = step + 1;
#pragma unroll
        for (int e = 0; SUBSTITUTES && e < STAGED; e++) staged[e * PLANE + step] = rows[0][e];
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
    LOCAL value *sides = staged + (BANDS + 1) * PLANE;
    const int ahead = PARTITIONS ? ABOVE : 0;
#pragma unroll
    for (int e = 0; PARTITIONS && e < BELOW; e++) sides[count - BELOW + e] = later[e];
#pragma unroll 4
    for (int step = STEPS(count) - 1; step >= 0; step--) {
        value x = sides[step];
#pragma unroll
        for (int e = BANDS; e > 0; e--) {
            x = multiply_add(negate(staged[e * PLANE + step]), later[e - 1], x);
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
    SHARED value stage[ITEMS * PITCH];
    SHARED Whereabouts whereabouts[ITEMS];
    const int64 group = enter_group(first_group);
    // Few warps have tasks. Which ones varies, so that they are spread over a unit's schedulers.
    const uint thread = (thread_index() + ((uint)group * 0x9E3779B1u >> 28) * WARP) % GROUP_SIZE;
    const Task task = task_of(group, thread, work, batch);
    const int count = PARTITIONS ? PLANE : work.rows;
#define EACH_DIAGONAL(visit) visit(0) visit(1) visit(2) visit(3) visit(4)
    if (thread < ITEMS) {
        LOCAL Whereabouts *where = whereabouts + thread;
        where->before = smaller(task.first_row, BELOW);
        where->rest = task.exists ? smaller(work.order - task.first_row, count + ABOVE) : 0;
#define FIND_START(e) \
    if (e <= BANDS) where->starts[min(e, BANDS)] = start_in(a##e##_layout, e - BELOW, task, batch);
        EACH_DIAGONAL(FIND_START)
        where->starts[BANDS + 1] = start_in(b_layout, 0, task, batch);
        where->starts[STAGED] = start_in(out_layout, 0, task, batch);
    }
    synchronize_group();
#define STAGE_FROM(source, e) \
    stage_element(stage + own * PITCH + (e) * PLANE + r, source, source##_layout, where, e, r);
#define STAGE_DIAGONAL(e) if (e <= BANDS) STAGE_FROM(a##e, e)
    FOR_TASKS(work.a_along) {
        const Whereabouts where = whereabouts[own];
        FOR_ROWS(work.a_along) { EACH_DIAGONAL(STAGE_DIAGONAL) }
    }
    FOR_TASKS(work.b_along) {
        const Whereabouts where = whereabouts[own];
        FOR_ROWS(work.b_along) STAGE_FROM(b, BANDS + 1)
    }
    await_stages();

    if (task.exists) {
        const uint conjugated = a0_layout.conjugated | a1_layout.conjugated << 1 |
                                a2_layout.conjugated << 2 | a3_layout.conjugated << 3 |
                                a4_layout.conjugated << 4 | b_layout.conjugated << (BANDS + 1);
        LOCAL value *staged = stage + thread * PITCH;
        value left[BANDS], later[BANDS];
        ends += locate(ends_layout, batch, task.item) + task.partition * BANDS;
#pragma unroll
        for (int e = 0; e < BANDS; e++) {
            left[e] = later[e] = zero();
            if (PARTITIONS && SUBSTITUTES) left[e] = ends[e], later[e] = ends[BANDS + e];
        }
        Rows rows;
        const int step = factor(rows, staged, count, left, conjugated);
        if (failures)
            failures[locate(failures_layout, batch, task.item) + task.partition] =
                step && PARTITIONS ? smaller(task.first_row + ABOVE + step, work.order) : step;
        if (step) later[0] = not_a_number();
#if SUBSTITUTES
        substitute(staged, count, left, later);
#else
        equations += equations_of(task.partition, equations_layout, batch, task.item);
        const int64 down = equations_layout.strides[0];
#pragma unroll
        for (int e = 0; e < BANDS * BANDS; e++) {
            const int i = e / BANDS, j = e % BANDS;
            equations[(i * EQUATION + LEFT + j) * down] = rows[i][BANDS + 1 + j];
            equations[(i * EQUATION + RIGHT + j) * down] = rows[i][j];
            if (j == 0) equations[(i * EQUATION + SIDE) * down] = rows[i][LENGTH - 1];
        }
#endif
    }
#if SUBSTITUTES
    synchronize_group();
    FOR_TASKS(work.out_along) {
        const Whereabouts where = whereabouts[own];
        FOR_ROWS(work.out_along) {
            const value x = stage[own * PITCH + (BANDS + 1) * PLANE + r];
            if (r < where.rest) out[where.starts[STAGED] + r * out_layout.strides[0]] = x;
        }
    }
#endif
}

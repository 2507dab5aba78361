// out = alpha a x + beta c, for a matrix whose columns are contiguous.
//
// A team's 2^lane_bits lanes lie down a column. Each has ROWS rows: a pack if the matrix is PACKED,
// and else some that are dealt out in turn. The team's layers share out the columns, and each
// thread has LOADS of them in flight.

#define OUTPUTS ROWS
#include "gemv/gemv.h"

#if PACKED

DEVICE Partial add_column(Partial sums, const Layout a_layout, const Pack column, value x) {
#pragma unroll
    for (int i = 0; i < OUTPUTS; i++)
        sums.at[i] = multiply_add(interpret(a_layout, column.at[i]), x, sums.at[i]);
    return sums;
}

// `a` points to the thread's first row. `whole` is a constant at each call.
DEVICE Partial sum_columns(GLOBAL const input *a, const Layout a_layout,
                           GLOBAL const input *x, const Layout x_layout,
                           int64 begin, int64 end, int layers, int64 rows, const bool whole) {
    const int64 a_step = layers * a_layout.strides[1], x_step = layers * x_layout.strides[0];
    a += begin * a_layout.strides[1];
    x += begin * x_layout.strides[0];
    Partial sums = no_sums();
    for (int64 left = end - begin; left > 0; left -= LOADS * layers) {
        const int count = smaller(left, LOADS * layers);
        Pack columns[LOADS];
        input xs[LOADS];  // Any work on these inside the branch would wait for each in turn.
#pragma unroll
        for (int j = 0; j < LOADS; j++, a += a_step, x += x_step) {
            columns[j].bits = zero_pack(), xs[j] = zero_input();
            if (j * layers < count) {
                columns[j].bits = whole ? load_pack(a) : gather_pack(a, a_layout.strides[0], rows);
                xs[j] = *x;
            }
        }
#pragma unroll
        for (int j = 0; j < LOADS; j++)
            sums = add_column(sums, a_layout, columns[j], interpret(x_layout, xs[j]));
    }
    return sums;
}

#else

// Adds `count` columns, which are `a_step` apart. `whole` is a constant at each call.
DEVICE Partial add_columns(Partial sums, GLOBAL const input *a, const Layout a_layout,
                           GLOBAL const input *x, const Layout x_layout, const int64 *offsets,
                           int64 a_step, int64 x_step, int count, const bool whole) {
    input elements[LOADS][ROWS], xs[LOADS];
#pragma unroll
    for (int j = 0; j < LOADS; j++, a += a_step, x += x_step) {
        xs[j] = whole || j < count ? *x : zero_input();
#pragma unroll
        for (int i = 0; i < ROWS; i++)
            elements[j][i] = whole || j < count ? a[offsets[i]] : zero_input();
    }
#pragma unroll
    for (int j = 0; j < LOADS; j++)
#pragma unroll
        for (int i = 0; i < ROWS; i++)
            sums.at[i] = multiply_add(interpret(a_layout, elements[j][i]),
                                      interpret(x_layout, xs[j]), sums.at[i]);
    return sums;
}

// `a` points to the thread's first row. Rows past the end repeat it.
DEVICE Partial sum_columns(GLOBAL const input *a, const Layout a_layout,
                           GLOBAL const input *x, const Layout x_layout,
                           int64 begin, int64 end, int layers, int64 rows, int lanes) {
    const int64 a_step = layers * a_layout.strides[1], x_step = layers * x_layout.strides[0];
    a += begin * a_layout.strides[1];
    x += begin * x_layout.strides[0];
    int64 offsets[ROWS], left = end - begin;
#pragma unroll
    for (int i = 0; i < ROWS; i++)
        offsets[i] = i * lanes < rows ? i * lanes * a_layout.strides[0] : 0;
    Partial sums = no_sums();
#pragma unroll 1
    for (; left > (LOADS - 1) * layers; left -= LOADS * layers) {
        sums = add_columns(sums, a, a_layout, x, x_layout, offsets, a_step, x_step, LOADS, true);
        a += LOADS * a_step, x += LOADS * x_step;
    }
    if (left > 0) {
        const int count = ((int)left + layers - 1) / layers;
        sums = add_columns(sums, a, a_layout, x, x_layout, offsets, a_step, x_step, count, false);
    }
    return sums;
}

#endif

KERNEL void gemv_columns(LAUNCH_PARAMETERS, EPILOGUE_PARAMETERS, GemvWork work,
                         GLOBAL const input *a, Layout a_layout,
                         GLOBAL const input *x, Layout x_layout,
                         int64 lane_bits) {
    SHARED Partial room[GROUP_SIZE];
    const Task task = task_of(enter_group(first_group), work, extent);
    const int lanes = 1 << lane_bits, layers = 1 << (work.team_bits - lane_bits);
    const int lane = task.member & (lanes - 1), layer = task.member >> lane_bits;
    const int64 row = task.block * lanes * OUTPUTS + (PACKED ? lane * PACK : lane);
    const int64 rows = extent.columns - row;
    const bool active = task.item < batch.count && rows > 0;

    Partial sums = no_sums();
    if (active && !is_zero(read_scalar(alphas, alpha_scalar, batch, task.item))) {
        a += locate(a_layout, batch, task.item) + row * a_layout.strides[0];
        x += locate(x_layout, batch, task.item);
        const int64 begin = task.begin + layer;
#if PACKED
        if (rows >= PACK)
            sums = sum_columns(a, a_layout, x, x_layout, begin, task.end, layers, rows, true);
        else
            sums = sum_columns(a, a_layout, x, x_layout, begin, task.end, layers, rows, false);
#else
        sums = sum_columns(a, a_layout, x, x_layout, begin, task.end, layers, rows, lanes);
#endif
    }
    sums = merge_team(sums, room, lanes, lanes * layers);
    if (active && layer == 0)
        write_sums(open_epilogue(EPILOGUE_ARGUMENTS, task.item, task.slice), row,
                   PACKED ? 1 : lanes, extent.columns, sums);
}

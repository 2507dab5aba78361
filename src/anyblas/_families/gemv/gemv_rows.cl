// out = alpha a x + beta c, for a matrix whose rows are contiguous.
//
// A team lies along ROWS rows, so that one read of x serves them all. In each round a thread takes
// PACK columns. They adjoin, unless they are read one by one and are more than two.

#define OUTPUTS ROWS
#include "gemv/gemv.h"

// What is read in packs.
enum { NEITHER, MATRIX, BOTH };

// Adds `count` columns, `step` apart from where `a` and `x` point. `packed` is a constant at each
// call.
DEVICE Partial add_columns(Partial sums, GLOBAL const input *a, const Layout a_layout,
                           GLOBAL const input *x, const Layout x_layout,
                           int rows, int step, int count, const int packed) {
    Pack packs[ROWS];
#pragma unroll
    for (int r = 0; r < ROWS; r++) {
        // Rows past the end repeat the first, which costs less than a branch.
        GLOBAL const input *row = a + (r < rows ? r * a_layout.strides[0] : 0);
        packs[r].bits = packed == NEITHER ? gather_pack(row, step * a_layout.strides[1], count)
                                          : load_pack(row);
    }
    const Pack xs = {packed == BOTH ? load_pack(x)
                                    : gather_pack(x, step * x_layout.strides[0], count)};
#pragma unroll
    for (int i = 0; i < PACK; i++) {
        const value xi = interpret(x_layout, xs.at[i]);
#pragma unroll
        for (int r = 0; r < ROWS; r++)
            sums.at[r] = multiply_add(interpret(a_layout, packs[r].at[i]), xi, sums.at[r]);
    }
    return sums;
}

KERNEL void gemv_rows(LAUNCH_PARAMETERS, EPILOGUE_PARAMETERS, GemvWork work,
                      GLOBAL const input *a, Layout a_layout,
                      GLOBAL const input *x, Layout x_layout,
                      int64 packed) {
    SHARED Partial room[GROUP_SIZE];
    const Task task = task_of(enter_group(first_group), work, extent);
    const int team_size = 1 << work.team_bits, round = team_size * PACK;
    const int64 row = task.block * ROWS;
    const int rows = smaller(extent.columns - row, ROWS);
    const bool active = task.item < batch.count;

    Partial sums = no_sums();
    if (active && !is_zero(read_scalar(alphas, alpha_scalar, batch, task.item))) {
        a += locate(a_layout, batch, task.item) + row * a_layout.strides[0];
        x += locate(x_layout, batch, task.item);
        const int step_bits = packed || PACK <= 2 ? 0 : work.team_bits, step = 1 << step_bits;
        int64 j = task.begin + (step_bits ? task.member : task.member * PACK);
#pragma unroll
        for (int way = NEITHER; way <= BOTH; way++) {
            if (way != packed) continue;
#pragma unroll 2
            for (; j + (PACK - 1) * step < task.end; j += round)
                sums = add_columns(sums, a + (way ? j : j * a_layout.strides[1]), a_layout,
                                   x + (way == BOTH ? j : j * x_layout.strides[0]), x_layout, rows,
                                   way ? 1 : step, PACK, way);
        }
        if (j < task.end) {
            const int count = (int)(task.end - j + step - 1) >> step_bits;
            sums = add_columns(sums, a + j * a_layout.strides[1], a_layout,
                               x + j * x_layout.strides[0], x_layout, rows, step, count, NEITHER);
        }
    }
    sums = merge_team(sums, room, 1, team_size);
    if (active && task.member == 0)
        write_sums(open_epilogue(EPILOGUE_ARGUMENTS, task.item, task.slice), row, 1,
                   extent.columns, sums);
}

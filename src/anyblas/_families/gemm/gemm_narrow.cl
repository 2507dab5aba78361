// out = alpha a b + beta c, where the depth is short. b is given transposed. Memory sets the pace of
// such a product, and a tile would be mostly padding.
//
// A thread sums ROWS runs above each other, straight from global memory. Neighbouring threads take
// neighbouring runs, row after row, so the cache serves all but the first read of each element.

#include "gemm/runs.h"

KERNEL void gemm_narrow(LAUNCH_PARAMETERS, EPILOGUE_PARAMETERS, int64 depth, int64 row_step,
                        GLOBAL const input *a, Layout a_layout,
                        GLOBAL const input *b, Layout b_layout) {
    int64 item = enter_group(first_group) * GROUP_SIZE + thread_index();
    const int64 column = RUN * take_digit(&item, (uint64)extent.columns / RUN);
    const int64 row = take_digit(&item, row_step);
    if (item >= batch.count) return;
    const Epilogue epilogue = open_epilogue(EPILOGUE_ARGUMENTS, item, 0);
    a += locate(a_layout, batch, item);
    b += locate(b_layout, batch, item) + column * b_layout.strides[0];

    // Rows past the end repeat the last, which keeps all reads out of branches.
    GLOBAL const input *lines[ROWS];
    Run sums[ROWS];
#pragma unroll
    for (int r = 0; r < ROWS; r++) {
        lines[r] = a + smaller(row + r * row_step, extent.rows - 1) * a_layout.strides[0];
#pragma unroll
        for (int j = 0; j < RUN; j++) sums[r].at[j] = zero();
    }
    const int steps = is_zero(epilogue.alpha) ? 0 : depth;
#pragma unroll 1
    for (int k = 0; k < steps; k++, b += b_layout.strides[1]) {
        Run factors;
#pragma unroll
        for (int j = 0; j < RUN; j++)
            factors.at[j] = interpret(b_layout, b[j * b_layout.strides[0]]);
#pragma unroll
        for (int r = 0; r < ROWS; r++) {
            const value x = interpret(a_layout, *lines[r]);
#pragma unroll
            for (int j = 0; j < RUN; j++)
                sums[r].at[j] = multiply_add(x, factors.at[j], sums[r].at[j]);
            lines[r] += a_layout.strides[1];
        }
    }

#if RUN > 1
#pragma unroll
    for (int r = 0; r < ROWS; r++) {
        const int64 own = row + r * row_step;
        if (own < extent.rows) write_whole_run(epilogue, own, column, sums[r]);
    }
#else
    // c may be out, so a read that followed a write would have to wait for it.
    output added[ROWS];
#pragma unroll
    for (int r = 0; r < ROWS; r++) {
        const int64 own = row + r * row_step;
        added[r] = own < extent.rows ? read_added(epilogue, own, column) : zero_output();
    }
#pragma unroll
    for (int r = 0; r < ROWS; r++) {
        const int64 own = row + r * row_step;
        if (own < extent.rows)
            epilogue.out[own * epilogue.out_strides[0] + column * epilogue.out_strides[1]] =
                to_output(apply_epilogue(epilogue, sums[r].at[0], added[r], true));
    }
#endif
}

// What the matrix product kernels share: which tile a group takes, and how runs of it are written.
//
// A group makes a TILE_M by TILE_N tile of the result from one slice of the sum, TILE_K at a time.
// `b` arrives transposed, so that both operands are panels with an outer axis and a depth axis.
// A_ALONG_DEPTH and B_ALONG_DEPTH say which of the two is contiguous. The including file first
// defines RUN, the number of neighbouring results in a row that a thread writes at once.

#include "result.h"

typedef struct {
    int64 depth, slice_depth;  // The length of the sum, and of each slice.
    int64 row_tiles, column_tiles;
    int64 a_packed, b_packed;
} Work;

#define PRODUCT_PARAMETERS                  \
    RESULT_PARAMETERS, Work work,           \
    GLOBAL const input *a, Layout a_layout, \
    GLOBAL const input *b, Layout b_layout

typedef struct {
    int64 item, slice;
    int64 row, column;
    int64 begin, depth;  // The range of the sum.
} Task;

// Groups go down a band of this many row tiles before they go across, so that those which run
// together share their panels in the cache.
#define BAND 8

DEVICE Task task_of(int64 group, const Work work, const Extent extent) {
    Task task;
    task.item = group;
    int64 band = take_digit(&task.item, work.row_tiles * work.column_tiles);
    task.slice = take_digit(&task.item, extent.slices);
    int64 column_tile = take_digit(&band, BAND * work.column_tiles);
    const int64 row_tile = take_digit(&column_tile, smaller(BAND, work.row_tiles - band * BAND));
    task.row = (band * BAND + row_tile) * TILE_M;
    task.column = column_tile * TILE_N;
    task.begin = task.slice * work.slice_depth;
    task.depth = smaller(work.slice_depth, work.depth - task.begin);
    return task;
}

typedef struct ALIGNED(16) { value at[RUN]; } Run;
typedef struct ALIGNED(RUN * sizeof(output)) { output at[RUN]; } OutputRun;

// The run must lie within a packed result.
DEVICE void write_whole_run(const Result result, int64 row, int64 column, const Run sums) {
    union { OutputRun run; uint4 bits; } both;
    if (is_zero(result.beta)) {
#pragma unroll
        for (int i = 0; i < RUN; i++)
            both.run.at[i] = to_output(blend(result.alpha, sums.at[i], zero(), zero()));
    } else {
        both.run = *(GLOBAL const OutputRun *)(result.c + row * result.c_strides[0] + column);
#pragma unroll
        for (int i = 0; i < RUN; i++)
            both.run.at[i] = blend_output(result, sums.at[i], both.run.at[i]);
    }
    GLOBAL output *first = result.out + row * result.out_strides[0] + column;
    if (sizeof(OutputRun) == 16) store_16_bytes((GLOBAL uint4 *)first, both.bits);
    else *(GLOBAL OutputRun *)first = both.run;
}

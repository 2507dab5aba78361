// What the matrix product kernels share: which tile a group takes.
//
// A group makes a TILE_M by TILE_N tile of the result from one slice of the sum, TILE_K at a time.
// `b` arrives transposed, so that both factors have an outer axis and a depth axis. A panel is the
// part of one that a tile needs for TILE_K of the depth.
//
// A_ALONG_DEPTH and B_ALONG_DEPTH say which of the two is contiguous.

#include "gemm/gemm_triangles.h"
#include "gemm/runs.h"

#ifndef CLUSTER  // The groups that take one task together, in tiles above each other.
#define CLUSTER 1
#define PARTS 1  // The elements of a panel's depth that stand for one of the matrix's.
#endif

typedef struct {
    int64 depth, slice_depth;  // The length of the sum, and of each slice.
    int64 row_tiles, column_tiles;
    // Tasks go down a band of this many tiles before they go across, so that those which run
    // together share their panels in the cache.
    int64 band;
    int64 a_packed, b_packed;
    int64 leaves_partials;  // Whether `out` has the accumulator's type. See partials.cuh.
} GemmWork;

#define PRODUCT_PARAMETERS                                 \
    EPILOGUE_PARAMETERS, GemmWork work, Triangle triangle, \
    GLOBAL const input *a, Layout a_layout,                \
    GLOBAL const input *b, Layout b_layout BIN_PARAMETERS

typedef struct {
    int64 item, slice;
    int64 row, column;
    int64 begin, depth;  // The range of the sum.
} Task;

DEVICE int64 task_count(const GemmWork work, const Extent extent, const Batch batch) {
    return batch.count * extent.slices * work.row_tiles * work.column_tiles;
}

// A kernel that has FEW_TASKS, below 2^31, starts a little sooner by dividing in 32 bits.
DEVICE int64 task_digit(int64 *number, int64 size) {
#ifdef FEW_TASKS
    const uint whole = *number;
    *number = whole / (uint)size;
    return whole - *number * size;
#else
    return take_digit(number, size);
#endif
}

// A triangular result's tiles are numbered as a rectangle, each of whose rows holds a short row of
// the lower triangle and then a long one.
DEVICE void unfold(int64 *row, int64 *column, int uplo, int64 order, int64 columns) {
    const int64 tiles = (order + TILE_N - 1) / TILE_N, short_length = *row + columns - tiles;
    const bool is_short = *column < short_length;
    const int64 i = is_short ? short_length - 1 : tiles - 1 - *row;
    const int64 j = is_short ? *column : columns - 1 - *column;
    *row = uplo > 0 ? i : j, *column = uplo > 0 ? j : i;
}

DEVICE Task task_of(int64 number, const GemmWork work, const Triangle triangle, const Extent extent,
                    const Batch batch) {
    const bool in_b = is_in(triangle, IN_B), in_factor = in_b || is_in(triangle, IN_A);
    // Bands lie so that their tiles meet about as much of a triangular factor.
    const int64 lines = in_b ? work.column_tiles : work.row_tiles;
    const int64 places = in_b ? work.row_tiles : work.column_tiles;
    Task task;
    task.item = in_factor ? snaked(number, triangle, task_count(work, extent, batch)) : number;
    int64 band = task_digit(&task.item, lines * places);
    task.slice = task_digit(&task.item, extent.slices);
    int64 place = task_digit(&band, work.band * places);
    int64 line = band * work.band;
    line += task_digit(&place, smaller(work.band, lines - line));
    const bool is_folded = is_in(triangle, IN_RESULT) && extent.rows == extent.columns;
    if (is_folded) unfold(&line, &place, extent.uplo, extent.rows, places);
    if (in_factor && triangle.uplo > 0) line = lines - 1 - line;  // The deepest come first.
    task.row = (in_b ? place : line) * (TILE_M * CLUSTER);
    task.column = (in_b ? line : place) * TILE_N;

    task.begin = task.slice * work.slice_depth;
    task.depth = smaller(work.slice_depth, work.depth - task.begin);
    const bool is_outside = extent.uplo > 0 ? task.column >= task.row + TILE_M * CLUSTER
                                            : task.row >= task.column + TILE_N;
    if (is_in(triangle, IN_RESULT) && is_outside) task.depth = 0;
    return task;
}

// Whether each of a task's sums goes to its own place, and to no other.
DEVICE bool is_written_plainly(const Task task, const Extent extent) {
    if (!extent.uplo) return true;
    return !extent.mirrored && is_within_triangle(extent, task.row, task.column, TILE_M, TILE_N);
}

#if BINS
#include "gemm/gemm_bins.h"
#else
#define BIN_PARAMETERS
#endif

// The part of a task's sum that meets a triangular factor.
DEVICE Task clipped(Task task, const Triangle triangle) {
    const bool in_b = is_in(triangle, IN_B);
    if (!in_b && !is_in(triangle, IN_A)) return task;
    const int64 first = PARTS * (in_b ? task.column : task.row);
    int64 end = task.begin + task.depth;
    if (triangle.uplo > 0) end = smaller(end, first + PARTS * (in_b ? TILE_N : TILE_M * CLUSTER));
    else task.begin = larger(task.begin, first);
    task.depth = larger(0, end - task.begin);
    return task;
}

// The lead of a triangular factor's first panel. See gemm_triangles.h.
DEVICE int lead_of(const Task task, const Triangle triangle) {
    if (is_in(triangle, IN_A)) return task.row - task.begin / PARTS;
    return is_in(triangle, IN_B) ? task.column - task.begin / PARTS : 0;
}

// out = alpha a b + beta c, where the result is tiny and the sum is long, as in a Gram matrix. Here
// a is given transposed, so that both factors are lists of points. See points.h.
//
// A group takes one slice of the points, and stages `group_sets` of them at a time. A thread sums
// PART by PART results, and the layers of threads share out the points.

#include "common/epilogue.h"
#include "common/long_sum.h"
#include "gemm/points.h"

#define PART_SIZE (PART * PART)
REQUIRE(the_stage_holds_all_sums, GROUP_SIZE * PART_SIZE * sizeof(value) <= STAGE_BYTES);

typedef struct {
    int64 depth, slice_depth;
    int64 group_sets;
    int64 parts;    // Those that meet the triangle which is summed.
    int64 is_gram;  // Whether b has a's memory.
} DeepWork;

typedef struct { int row, column; } Corner;

// A triangle's parts are counted along its lines, of which the first has one.
DEVICE Corner corner_of(int part, const Extent extent) {
    const int across = ((int)extent.columns + PART - 1) / PART;
    const int line = extent.uplo ? (int)(sqrt(2 * part + 0.5f) - 0.5f) : part / across;
    const int place = part - (extent.uplo ? line * (line + 1) / 2 : line * across);
    const Corner corner = {PART * (extent.uplo < 0 ? place : line),
                           PART * (extent.uplo < 0 ? line : place)};
    return corner;
}

KERNEL void gemm_deep(LAUNCH_PARAMETERS, EPILOGUE_PARAMETERS, DeepWork work,
                      GLOBAL const input *a, Layout a_layout,
                      GLOBAL const input *b, Layout b_layout,
                      Points a_points, Points b_points) {
    SHARED ALIGNED(16) uchar stage[STAGE_BYTES];
    int64 item = enter_group(first_group);
    const int64 slice = take_digit(&item, extent.slices), begin = slice * work.slice_depth;
    const bool skips = is_zero(read_scalar(alphas, alpha_scalar, batch, item));
    const int64 end = skips ? 0 : smaller(begin + work.slice_depth, work.depth);
    const int parts = work.parts, layers = GROUP_SIZE / parts, layer = thread_index() / parts;
    const Corner corner = corner_of(thread_index() % parts, extent);
    a += locate(a_layout, batch, item), b += locate(b_layout, batch, item);

    // Rows and columns past the end repeat the last.
    int rows[PART], columns[PART];
    value totals[PART_SIZE], sums[PART_SIZE];
#pragma unroll
    for (int e = 0; e < PART_SIZE; e++) totals[e] = sums[e] = zero();
#pragma unroll
    for (int e = 0; e < PART; e++) {
        rows[e] = min(corner.row + e, (int)extent.rows - 1);
        columns[e] = min(corner.column + e, (int)extent.columns - 1);
    }

    for (int64 first = begin; first < end; first += work.group_sets) {
        const int sets = smaller(work.group_sets, end - first);
        LOCAL const input *xs =
            stage_points(stage, a + first * a_layout.strides[0], a_layout, a_points, sets);
        LOCAL const input *ys = xs;
        if (!work.is_gram)
            ys = stage_points(stage, b + first * b_layout.strides[0], b_layout, b_points, sets);
        await_stages();
#pragma unroll 2
        for (int set = layer < layers ? layer : sets; set < sets; set += layers) {
            LOCAL const input *x = xs + set * (int)a_points.pitch;
            LOCAL const input *y = ys + set * (int)b_points.pitch;
#pragma unroll
            for (int e = 0; e < PART_SIZE; e++)
                sums[e] = multiply_add(interpret(a_layout, x[rows[e / PART]]),
                                       interpret(b_layout, y[columns[e % PART]]), sums[e]);
        }
#pragma unroll
        for (int e = 0; e < PART_SIZE; e++) carry(totals + e, sums + e);
        synchronize_group();
    }

    LOCAL value *room = (LOCAL value *)stage;
#pragma unroll
    for (int e = 0; e < PART_SIZE; e++)
        room[thread_index() * PART_SIZE + e] = add(totals[e], sums[e]);
    synchronize_group();
    const Epilogue epilogue = open_epilogue(EPILOGUE_ARGUMENTS, item, slice);
    for (int at = thread_index(); at < parts * PART_SIZE; at += GROUP_SIZE) {
        const Corner own = corner_of(at / PART_SIZE, extent);
        const int row = own.row + at % PART_SIZE / PART, column = own.column + at % PART;
        if (row >= extent.rows || column >= extent.columns) continue;
        value sum = zero();
#pragma unroll 8
        for (int each = 0; each < layers; each++)
            sum = add(sum, room[each * parts * PART_SIZE + at]);
        write_if_inside(epilogue, extent, row, column, sum);
        write_mirror(epilogue, extent, row, column, sum);
    }
}

// out = alpha a b + beta c, where one tiny matrix b maps the many points of a. b is given
// transposed. See points.h.
//
// A group stages `group_sets` sets, and a thread maps POINTS points at a time. The images leave
// through the stage too.

#include "common/epilogue.h"
#include "gemm/points.h"

// LARGEST bounds both sizes of b. Its columns are taken in blocks.
#define BLOCK 4
#define WIDEST ((LARGEST + BLOCK - 1) / BLOCK * BLOCK)

typedef struct {
    int64 depth;
    int64 interleaved;
    int64 group_sets, item_groups;
} PointsWork;

// What a thread needs for its points: one from each `abreast`-th set.
typedef struct {
    LOCAL const input *points;
    LOCAL output *images;
    int point_pitch, image_pitch, interleaved;
    int first_set, abreast, sets;
    int depth, columns;
} Share;

// `width` and `general` are constants at each call.
DEVICE void map_points(const Share share, const Layout a_layout, LOCAL const value *weights,
                       const Epilogue epilogue, const int width, const bool general) {
#pragma unroll 1
    for (int set = share.first_set; set < share.sets; set += POINTS * share.abreast) {
        value sums[POINTS][WIDEST];
        int at[POINTS];
#pragma unroll
        for (int p = 0; p < POINTS; p++) {
            at[p] = min(set + p * share.abreast, share.sets - 1) * share.point_pitch;
#pragma unroll
            for (int j = 0; j < width; j++) sums[p][j] = zero();
        }
#pragma unroll 1
        for (int k = 0; k < share.depth; k++) {
#pragma unroll
            for (int p = 0; p < POINTS; p++) {
                const value x = interpret(a_layout, share.points[at[p] + k * share.interleaved]);
#pragma unroll
                for (int j = 0; j < width; j++)
                    sums[p][j] = multiply_add(x, weights[k * WIDEST + j], sums[p][j]);
            }
        }
#pragma unroll
        for (int p = 0; p < POINTS; p++) {
            const int own = set + p * share.abreast;
#pragma unroll
            for (int j = 0; j < width; j++) {
                if (own >= share.sets || j >= share.columns) continue;
                const output added = general ? read_added(epilogue, own, j) : zero_output();
                share.images[own * share.image_pitch + j * share.interleaved] =
                    to_output(apply_epilogue(epilogue, sums[p][j], added, general));
            }
        }
    }
}

KERNEL void gemm_points(LAUNCH_PARAMETERS, EPILOGUE_PARAMETERS, PointsWork work,
                        GLOBAL const input *a, Layout a_layout,
                        GLOBAL const input *b, Layout b_layout,
                        Points a_points, Points out_points) {
    SHARED ALIGNED(16) uchar stage[STAGE_BYTES];
    SHARED ALIGNED(16) value weights[LARGEST * WIDEST];
    int64 item = enter_group(first_group);
    const int64 first = take_digit(&item, work.item_groups) * work.group_sets;
    Epilogue epilogue = open_epilogue(EPILOGUE_ARGUMENTS, item, 0);
    const uint interleaved = work.interleaved, place = thread_index() % interleaved;

    Share share;
    share.point_pitch = a_points.pitch, share.image_pitch = out_points.pitch;
    share.interleaved = interleaved, share.abreast = GROUP_SIZE / interleaved;
    share.sets = smaller(work.group_sets, extent.rows - first);
    share.first_set = thread_index() / interleaved;
    if (share.first_set >= share.abreast) share.first_set = share.sets;
    share.depth = is_zero(epilogue.alpha) ? 0 : work.depth, share.columns = extent.columns;

    a += locate(a_layout, batch, item) + first * a_layout.strides[0];
    share.points = stage_points(stage, a, a_layout, a_points, share.depth ? share.sets : 0) + place;
    b += locate(b_layout, batch, item);
    for (int at = thread_index(); at < share.depth * WIDEST; at += GROUP_SIZE) {
        const int j = min(at % WIDEST, share.columns - 1);
        weights[at] = interpret(b_layout, b[offset_in(b_layout, j, at / WIDEST)]);
    }
    await_stages();

    out = epilogue.out + first * out_layout.strides[0];
    LOCAL uchar *images = staged_points(stage, out, out_points);
    share.images = (LOCAL output *)images + place;
    epilogue.c += first * epilogue.c_strides[0] + place;
#pragma unroll
    for (int width = BLOCK; width <= WIDEST; width += BLOCK) {
        if (share.columns <= width - BLOCK || share.columns > width) continue;
        if (is_zero(epilogue.beta)) map_points(share, a_layout, weights, epilogue, width, false);
        else map_points(share, a_layout, weights, epilogue, width, true);
    }
    synchronize_group();
    move_points(images, (GLOBAL uchar *)out, out_layout, out_points, share.sets, sizeof(output),
                false);
}

// out = alpha (the sum of the slices' partial results) + beta c, in a fixed order. With
// `adds_mirror` the mirror image of that scaled sum is added too.
//
// A team takes 2^lane_bits neighbouring elements, and its layers share out the slices. Elements are
// counted along bands of 2^band_bits rows, so that a group can read a patch both ways round.

#include "common/long_sum.h"
#include "common/epilogue.h"
#include "common/team_sum.h"

DEVICE value sum_layer(GLOBAL const value *first, int layer, int layers, int slices, int64 stride) {
    value total = zero(), recent = zero();
#pragma unroll 8
    for (int slice = layer; slice < slices; slice += layers) {
        recent = add(recent, first[slice * stride]);
        carry(&total, &recent);
    }
    return add(total, recent);
}

// Where the slices are few and the results many, a thread sums a column of ROWS by itself.
#define ROWS 4

DEVICE void sum_rows(EPILOGUE_PARAMETERS, GLOBAL const value *partials,
                     const Layout partials_layout, int slices, int64 slice_stride, int64 item) {
    const int64 column = take_digit(&item, extent.columns), pitch = partials_layout.strides[0];
    const int64 row = take_digit(&item, (extent.rows + ROWS - 1) / ROWS) * ROWS;
    if (item >= batch.count) return;
    const int rows = smaller(extent.rows - row, ROWS);
    partials += locate(partials_layout, batch, item) + row * pitch + column;
    value sums[ROWS];
#pragma unroll
    for (int r = 0; r < ROWS; r++) sums[r] = zero();
#pragma unroll 2
    for (int slice = 0; slice < slices; slice++, partials += slice_stride)
#pragma unroll
        for (int r = 0; r < ROWS; r++) sums[r] = add(sums[r], partials[r < rows ? r * pitch : 0]);
    const Epilogue epilogue = open_epilogue(EPILOGUE_ARGUMENTS, item, 0);
#pragma unroll
    for (int r = 0; r < ROWS; r++)
        if (r < rows) write_element(epilogue, row + r, column, sums[r]);
}

KERNEL void sum_slices(LAUNCH_PARAMETERS, EPILOGUE_PARAMETERS,
                       GLOBAL const value *partials, Layout partials_layout,
                       int64 slices, int64 slice_stride, int64 lane_bits, int64 band_bits,
                       int64 adds_mirror, int64 takes_rows) {
    SHARED Partial room[GROUP_SIZE];
    const int lanes = 1 << lane_bits, layers = GROUP_SIZE >> lane_bits;
    const int layer = thread_index() >> lane_bits, last_of_band = (1 << band_bits) - 1;
    const int64 element = enter_group(first_group) * lanes + (thread_index() & (lanes - 1));
    if (takes_rows) {
        sum_rows(EPILOGUE_ARGUMENTS, partials, partials_layout, slices, slice_stride, element);
        return;
    }
    int64 item = element >> band_bits;
    const int64 column = take_digit(&item, extent.columns);
    const int64 row = take_digit(&item, (extent.rows + last_of_band) >> band_bits) << band_bits |
                      (element & last_of_band);
    const bool active =
        item < batch.count && row < extent.rows && (row - column) * extent.uplo >= 0;

    value sum = zero();
    if (active) {
        const int64 pitch = partials_layout.strides[0];
        partials += locate(partials_layout, batch, item);
        sum = sum_layer(partials + row * pitch + column, layer, layers, slices, slice_stride);
        if (adds_mirror) {
            const value alpha = read_scalar(alphas, alpha_scalar, batch, item);
            const value mirror =
                sum_layer(partials + column * pitch + row, layer, layers, slices, slice_stride);
            sum = add(scale(alpha, sum), conjugate_if(extent.hermitian, scale(alpha, mirror)));
        }
    }
    sum = merge_team(sum, room, lanes, GROUP_SIZE);
    if (active && layer == 0) {
        Epilogue epilogue = open_epilogue(EPILOGUE_ARGUMENTS, item, 0);
        if (adds_mirror) epilogue = unscaled(epilogue);
        write_if_inside(epilogue, extent, row, column, sum);
        write_mirror(epilogue, extent, row, column, sum);
    }
}

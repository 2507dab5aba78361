// out = alpha (the sum of the slices' partial results) + beta c, in a fixed order.
//
// A team takes 2^lane_bits neighbouring elements, and its layers share out the slices.

#include "result.h"
#include "team_sum.h"

KERNEL void sum_slices(int64 first_group, RESULT_PARAMETERS,
                       GLOBAL const value *partials, Layout partials_layout,
                       int64 slices, int64 slice_stride, int64 lane_bits) {
    SHARED Partial room[GROUP_SIZE];
    const int lanes = 1 << lane_bits, layers = GROUP_SIZE >> lane_bits;
    const int layer = thread_index() >> lane_bits;
    int64 item = enter_group(first_group) * lanes + (thread_index() & (lanes - 1));
    const int64 column = take_digit(&item, extent.columns);
    const int64 row = take_digit(&item, extent.rows);

    value sum = zero();
    if (item < batch.count) {
        partials +=
            locate(partials_layout, batch, item) + row * partials_layout.strides[0] + column;
#pragma unroll 8
        for (int slice = layer; slice < slices; slice += layers)
            sum = add(sum, partials[slice * slice_stride]);
    }
    sum = merge_team(sum, room, lanes, GROUP_SIZE);
    if (item < batch.count && layer == 0)
        write_element(open_result(RESULT_ARGUMENTS, item, 0), row, column, sum);
}

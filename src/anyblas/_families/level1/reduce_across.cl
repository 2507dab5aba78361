// out = one value from each vector x (and y), where the vectors lie across memory, as the columns
// of a row-major matrix do. reductions.h holds the kinds.
//
// A group takes `lanes` neighbouring vectors, and one of their slices. Its layers of threads share
// out the elements, and a thread has LOADS in flight. With several slices, reduce_partials follows.

#include "level1/rounds.h"

KERNEL void reduce_across(LAUNCH_PARAMETERS, RESULT_PARAMETERS,
                          GLOBAL const input *x, Layout x_layout,
                          GLOBAL const input *y, Layout y_layout,
                          int64 length, int64 blocks, int64 lanes, int64 layers) {
    SHARED Partial room[GROUP_SIZE];
    int64 slice = enter_group(first_group);
    const int thread = thread_index(), layer = thread / (int)lanes, step = layers;
    const int64 item = take_digit(&slice, blocks) * lanes + thread % (int)lanes;
    const bool active = layer < step && item < batch.count;

    Partial partial = nothing();
    if (active) {
        x += locate(x_layout, batch, item), y += locate(y_layout, batch, item);
        int64 first = slice * LOADS * step + layer;
#pragma unroll 1
        for (; first + (LOADS - 1) * step < length; first += slices * LOADS * step)
            partial = take_round(partial, x, x_layout, y, y_layout, first, step, 0, options, true);
        if (first < length) {
            const int count = ((int)(length - first) + step - 1) / step;
            partial =
                take_round(partial, x, x_layout, y, y_layout, first, step, count, options, false);
        }
    }

    // The upper half of the layers that are left drops out in each round.
    for (int left = step; left > 1; left = (left + 1) / 2) {
        const int kept = (left + 1) / 2;
        if (layer >= kept && layer < left) room[thread] = partial;
        synchronize_group();
        if (layer + kept < left) partial = merge(partial, room[thread + kept * (int)lanes]);
    }
    if (active && layer == 0) finish_slice(partial, item, slice, RESULT_ARGUMENTS);
}

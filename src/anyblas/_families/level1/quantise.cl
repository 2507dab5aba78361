// out = (x + bias) factor / 2^shift, rounded half up and clamped to a byte. One thread takes each.

#include "common/layout.h"

KERNEL void quantise(LAUNCH_PARAMETERS, Batch batch,
                     GLOBAL output *out, Layout out_layout,
                     GLOBAL const int *x, Layout x_layout,
                     int64 bias, int64 factor, int64 shift) {
    const int64 item = enter_group(first_group) * GROUP_SIZE + thread_index();
    if (item >= batch.count) return;
    const int64 scaled = (x[locate(x_layout, batch, item)] + bias) * factor;
    const int64 rounded = (scaled + ((int64)1 << shift >> 1)) >> shift;
    out[locate(out_layout, batch, item)] = larger(0, smaller(rounded, 255));
}

// Splits each float32 into a high and a low TF32 part, whose sum is within 2^-22 of it.
//
// Each row of `out` holds 32 high parts, then their 32 low parts, and so on, with zeros past the
// end of the row of x. A thread takes one pack of x.

#include "common/layout.h"

DEVICE float to_tf32(float x) {
    if (x != x) return as_float(0x7FC00000);
    const float rounded = as_float((as_uint(x) + 0x1000) & ~0x1FFFu);
    // The largest numbers are cut off, so that they stay finite.
    return isfinite(rounded) ? rounded : as_float(as_uint(x) & ~0x1FFFu);
}

KERNEL void split_tf32(LAUNCH_PARAMETERS, Batch batch,
                       float *out, Layout out_layout,
                       const float *x, Layout x_layout,
                       int64 rows, int64 columns) {
    int64 item = enter_group(first_group) * GROUP_SIZE + thread_index();
    const int64 j = take_digit(&item, (columns + 31) / 32 * (32 / PACK)) * PACK,
                i = take_digit(&item, rows);
    if (item >= batch.count) return;
    x += locate(x_layout, batch, item) + i * x_layout.strides[0] + j;
    out += locate(out_layout, batch, item) + i * out_layout.strides[0] + j / 32 * 64 + j % 32;

    const Pack whole = {j + PACK <= columns ? load_pack(x) : gather_pack(x, 1, columns - j)};
    Pack high, low;
#pragma unroll
    for (int e = 0; e < PACK; e++)
        high.at[e] = to_tf32(whole.at[e]), low.at[e] = to_tf32(whole.at[e] - high.at[e]);
    store_pack(out, high), store_pack(out + 32, low);
}

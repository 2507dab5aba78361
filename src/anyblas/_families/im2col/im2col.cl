// out[tap, place] = the pixel under that tap of the window at that place, or zero in the padding.
//
// Channels are batch items. A thread takes one place, and so neighbouring threads write
// neighbouring elements for each tap.

#include "common/layout.h"

typedef struct { int64 size, taps, places, padding, stride, dilation; } Sliding;

KERNEL void im2col(LAUNCH_PARAMETERS, Batch batch,
                   GLOBAL input *out, Layout out_layout,
                   GLOBAL const input *image, Layout image_layout,
                   Sliding down, Sliding across) {
    int64 item = enter_group(first_group) * GROUP_SIZE + thread_index();
    const int64 column = take_digit(&item, across.places), row = take_digit(&item, down.places);
    if (item >= batch.count) return;
    image += locate(image_layout, batch, item);
    out += locate(out_layout, batch, item) + (row * across.places + column) * out_layout.strides[1];

    for (int64 u = 0; u < down.taps; u++)
        for (int64 v = 0; v < across.taps; v++, out += out_layout.strides[0]) {
            const int64 i = row * down.stride + u * down.dilation - down.padding;
            const int64 j = column * across.stride + v * across.dilation - across.padding;
            input pixel = zero_input();
            if (i >= 0 && i < down.size && j >= 0 && j < across.size)
                pixel = resolve_element(
                    image_layout, image[i * image_layout.strides[0] + j * image_layout.strides[1]]);
            *out = pixel;
        }
}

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

// The place of the window that has that pixel under that tap, or -1.
DEVICE int64 place_of(int64 pixel, int64 tap, const Sliding axis) {
    const int64 start = pixel + axis.padding - tap * axis.dilation, place = start / axis.stride;
    return start >= 0 && place * axis.stride == start && place < axis.places ? place : -1;
}

// The reverse, which adds to the image. A thread gathers for one pixel, so its sum has an order.
KERNEL void col2im(LAUNCH_PARAMETERS, Batch batch,
                   GLOBAL output *image, Layout image_layout,
                   GLOBAL const input *columns, Layout columns_layout,
                   Sliding down, Sliding across) {
    int64 item = enter_group(first_group) * GROUP_SIZE + thread_index();
    const int64 j = take_digit(&item, across.size), i = take_digit(&item, down.size);
    if (item >= batch.count) return;
    image += locate(image_layout, batch, item) + offset_in(image_layout, i, j);
    columns += locate(columns_layout, batch, item);
    value sum = from_output(*image);
    for (int64 u = 0; u < down.taps; u++) {
        const int64 row = place_of(i, u, down);
        for (int64 v = 0; row >= 0 && v < across.taps; v++) {
            const int64 column = place_of(j, v, across), place = row * across.places + column;
            if (column < 0) continue;
            const int64 at = offset_in(columns_layout, u * across.taps + v, place);
            sum = add(sum, interpret(columns_layout, columns[at]));
        }
    }
    *image = to_output(sum);
}

// out = x, and (out, y_out) = (y, x), bit for bit. elementwise.h maps threads to elements.

#include "level1/elementwise.h"

KERNEL void copy(LAUNCH_PARAMETERS, Batch batch, Runs runs,
                 GLOBAL input *out, Layout out_layout,
                 GLOBAL const input *x, Layout x_layout) {
    Share share = share_of(enter_group(first_group), runs);
    IF_SHARE(share, batch) {
        const Elements xs = load_share(x, x_layout, batch, share);
        store_share(out, out_layout, batch, share, resolve(x_layout, xs));
    }
}

KERNEL void swap(LAUNCH_PARAMETERS, Batch batch, Runs runs,
                 GLOBAL input *out, Layout out_layout,
                 GLOBAL const input *x, Layout x_layout,
                 GLOBAL const input *y, Layout y_layout,
                 GLOBAL input *y_out, Layout y_out_layout) {
    const Share share = share_of(enter_group(first_group), runs);
    if (share.item >= batch.count) return;
    const Elements xs = load_share(x, x_layout, batch, share);
    const Elements ys = load_share(y, y_layout, batch, share);
    store_share(out, out_layout, batch, share, resolve(y_layout, ys));
    store_share(y_out, y_out_layout, batch, share, resolve(x_layout, xs));
}

// (out, y_out) = H (x, y) for a 2 by 2 matrix H. elementwise.h maps threads to elements.

#include "level1/elementwise.h"

// H = [c, s; -conj(s), c]
KERNEL void rot(LAUNCH_PARAMETERS, Batch batch, Runs runs,
                GLOBAL input *out, Layout out_layout,
                GLOBAL const input *x, Layout x_layout,
                GLOBAL const input *y, Layout y_layout,
                GLOBAL input *y_out, Layout y_out_layout,
                GLOBAL const value *cosines, Scalar c_scalar,
                GLOBAL const value *sines, Scalar s_scalar) {
    Share share = share_of(enter_group(first_group), runs);
    IF_SHARE(share, batch) {
        Elements xs = load_share(x, x_layout, batch, share);
        Elements ys = load_share(y, y_layout, batch, share);
        const real c = real_part(read_scalar(cosines, c_scalar, batch, share.item));
        const value s = read_scalar(sines, s_scalar, batch, share.item);
        const value minus_conjugate_s = negate(conjugate_if(true, s));
#pragma unroll
        for (int i = 0; i < SHARE; i++) {
            const value xi = interpret(x_layout, ELEMENT(xs, i));
            const value yi = interpret(y_layout, ELEMENT(ys, i));
            ELEMENT(xs, i) = to_output(add(scale_by_real(c, xi), scale(s, yi)));
            ELEMENT(ys, i) = to_output(add(scale_by_real(c, yi), scale(minus_conjugate_s, xi)));
        }
        store_share(out, out_layout, batch, share, xs);
        store_share(y_out, y_out_layout, batch, share, ys);
    }
}

// H is given as [flag, h11, h21, h12, h22]. Entries that the flag implies are not read.
KERNEL void rotm(LAUNCH_PARAMETERS, Batch batch, Runs runs,
                 GLOBAL input *out, Layout out_layout,
                 GLOBAL const input *x, Layout x_layout,
                 GLOBAL const input *y, Layout y_layout,
                 GLOBAL input *y_out, Layout y_out_layout,
                 GLOBAL const value *params, Layout param_layout) {
    const Share share = share_of(enter_group(first_group), runs);
    if (share.item >= batch.count) return;
    GLOBAL const value *param = params + locate(param_layout, batch, share.item);
    const int64 step = param_layout.strides[1];
    const real flag = real_part(param[0]);

    Elements xs = resolve(x_layout, load_share(x, x_layout, batch, share));
    Elements ys = resolve(y_layout, load_share(y, y_layout, batch, share));
    if (flag != -2) {
        const real h11 = flag == 0 ? 1 : real_part(param[step]);
        const real h21 = flag > 0 ? -1 : real_part(param[2 * step]);
        const real h12 = flag > 0 ? 1 : real_part(param[3 * step]);
        const real h22 = flag == 0 ? 1 : real_part(param[4 * step]);
#pragma unroll
        for (int i = 0; i < SHARE; i++) {
            const value xi = from_input(ELEMENT(xs, i)), yi = from_input(ELEMENT(ys, i));
            ELEMENT(xs, i) = to_output(add(scale_by_real(h11, xi), scale_by_real(h12, yi)));
            ELEMENT(ys, i) = to_output(add(scale_by_real(h21, xi), scale_by_real(h22, yi)));
        }
    }
    store_share(out, out_layout, batch, share, xs);
    store_share(y_out, y_out_layout, batch, share, ys);
}

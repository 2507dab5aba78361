// out = alpha x + beta y. elementwise.h maps threads to elements.

#include "level1/elementwise.h"

KERNEL void axpy(LAUNCH_PARAMETERS, Batch batch, Runs runs,
                 GLOBAL input *out, Layout out_layout,
                 GLOBAL const input *x, Layout x_layout,
                 GLOBAL const value *alphas, Scalar alpha_scalar,
                 GLOBAL const value *betas, Scalar beta_scalar,
                 GLOBAL const input *y, Layout y_layout,
                 int64 always_reads_x) {
    Share share = share_of(enter_group(first_group), runs);
    IF_SHARE(share, batch) {
        const value alpha = read_scalar(alphas, alpha_scalar, batch, share.item);
        const value beta = read_scalar(betas, beta_scalar, batch, share.item);
        Elements xs = no_elements(), ys = no_elements();
        if (always_reads_x || !is_zero(alpha)) xs = load_share(x, x_layout, batch, share);
        if (!is_zero(beta)) ys = load_share(y, y_layout, batch, share);
#pragma unroll
        for (int i = 0; i < SHARE; i++) {
            const value xi = interpret(x_layout, ELEMENT(xs, i));
            const value yi = interpret(y_layout, ELEMENT(ys, i));
            const value scaled = scale(alpha, xi), blended = blend(alpha, xi, beta, yi);
            ELEMENT(xs, i) = to_output(always_reads_x ? scaled : blended);
        }
        store_share(out, out_layout, batch, share, xs);
    }
}

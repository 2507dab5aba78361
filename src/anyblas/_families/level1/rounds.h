// What the kernels for reductions share: rounds of LOADS elements, which a thread reads before it
// takes any, and the workspace in which each slice leaves its Partial.

#include "level1/reductions.h"

// The bytes that the planner sets aside for each.
#define PARTIAL_BYTES 32

#define RESULT_PARAMETERS                           \
    Batch batch,                                    \
    GLOBAL uchar *out, Layout out_layout,           \
    GLOBAL uchar *partials, Layout partials_layout, \
    Options options, int64 slices

#define RESULT_ARGUMENTS batch, out, out_layout, partials, partials_layout, options, slices

DEVICE GLOBAL Partial *partial_at(GLOBAL uchar *partials, const Layout layout, int64 index) {
    return (GLOBAL Partial *)(partials + layout.offset + index * PARTIAL_BYTES);
}

// Takes `count` elements, `step` apart from `first`. `whole` is a constant at each call.
DEVICE Partial take_round(Partial partial, GLOBAL const input *x, const Layout x_layout,
                          GLOBAL const input *y, const Layout y_layout, int64 first, int step,
                          int count, const Options options, const bool whole) {
    const int64 x_step = step * x_layout.strides[0], y_step = step * y_layout.strides[0];
    x += first * x_layout.strides[0], y += first * y_layout.strides[0];
    input xs[LOADS], ys[LOADS];
#pragma unroll
    for (int i = 0; i < LOADS; i++, x += x_step, y += y_step) {
        xs[i] = whole || i < count ? *x : zero_input();
        ys[i] = KIND == DOT && (whole || i < count) ? *y : zero_input();
    }
#if KIND == NORM
    real squares = 0;
#pragma unroll
    for (int i = 0; i < LOADS; i++) squares += squared_modulus(from_input(xs[i]));
    if (needs_no_scaling(squares)) {
        partial.medium += squares;
        return partial;
    }
#endif
    Partial block = nothing();
#pragma unroll
    for (int i = 0; i < LOADS; i++)
        if (whole || i < count)
            block = take(block, interpret(x_layout, xs[i]), interpret(y_layout, ys[i]),
                         first + i * step, options);
    return merge(partial, block);
}

// A vector's only slice concludes. Any other leaves its partial for reduce_partials.
DEVICE void finish_slice(const Partial partial, int64 item, int64 slice, RESULT_PARAMETERS) {
    if (slices == 1) conclude(out, locate(out_layout, batch, item), partial, options);
    else *partial_at(partials, partials_layout, item * slices + slice) = partial;
}

// Work on each element of many runs that are short or not aligned, such as the rows of a list of
// points. WORK says which: a copy, alpha x + beta y, alpha x, or the product of x and y.
//
// Neighbouring threads take neighbouring elements, run after run, whatever the length of one. A
// thread keeps its place in ITEMS runs that are ABREAST apart, and reads all before it writes any.

#include "common/layout.h"

#define COPY 1
#define BLEND 2
#define SCALE 3
#define MULTIPLY 4

#define ABREAST 32

// Where the thread's element of its i-th run lies, given that of its first.
#define AT(layout, start, i) locate_later(layout, batch, item, start, (i) * ABREAST)

KERNEL void geam_short(LAUNCH_PARAMETERS, Batch batch, int64 length,
                       GLOBAL input *out, Layout out_layout,
                       GLOBAL const input *x, Layout x_layout,
                       GLOBAL const input *y, Layout y_layout,
                       GLOBAL const value *alphas, Scalar alpha_scalar,
                       GLOBAL const value *betas, Scalar beta_scalar) {
    int64 row = enter_group(first_group) * GROUP_SIZE + thread_index();
    const int64 place = take_digit(&row, length);
    const int64 item = (row & -ABREAST) * ITEMS + (row & (ABREAST - 1));
    const int available = smaller(batch.count - item, ITEMS * ABREAST);
    if (available <= 0) return;
    out += place * out_layout.strides[0];
    x += place * x_layout.strides[0];
    y += place * y_layout.strides[0];
    const int64 out_start = locate(out_layout, batch, item);
    const int64 x_start = locate(x_layout, batch, item), y_start = locate(y_layout, batch, item);

    value own_alphas[ITEMS], own_betas[ITEMS];
    input xs[ITEMS], ys[ITEMS];
#pragma unroll
    for (int i = 0; i < ITEMS; i++) {
        const int64 own = SCALARS_VARY ? item + min(i * ABREAST, available - 1) : 0;
        const bool is_scaled = WORK == BLEND || WORK == SCALE;
        own_alphas[i] = is_scaled ? read_scalar(alphas, alpha_scalar, batch, own) : one();
        own_betas[i] = WORK == BLEND ? read_scalar(betas, beta_scalar, batch, own) : one();
    }
#pragma unroll
    for (int i = 0; i < ITEMS; i++) {
        const bool is_there = i * ABREAST < available;
        const bool reads_x = WORK == SCALE || !is_zero(own_alphas[i]);
        const bool reads_y = WORK == MULTIPLY || (WORK == BLEND && !is_zero(own_betas[i]));
        xs[i] = is_there && reads_x ? x[AT(x_layout, x_start, i)] : zero_input();
        ys[i] = is_there && reads_y ? y[AT(y_layout, y_start, i)] : zero_input();
    }
#pragma unroll
    for (int i = 0; i < ITEMS; i++) {
        const value xi = interpret(x_layout, xs[i]), yi = interpret(y_layout, ys[i]);
        const value result = WORK == MULTIPLY ? multiply(xi, yi)
                             : WORK == SCALE  ? scale(own_alphas[i], xi)
                                              : blend(own_alphas[i], xi, own_betas[i], yi);
        if (i * ABREAST < available)
            out[AT(out_layout, out_start, i)] =
                WORK == COPY ? resolve_element(x_layout, xs[i]) : to_output(result);
    }
}

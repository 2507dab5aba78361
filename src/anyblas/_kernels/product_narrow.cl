// out = alpha A x + beta c, for narrow bands whose columns are contiguous. See structured_product.h.
//
// Such columns are too short to read one by one. So a group copies all that its results need to
// local memory, in the order in which it is stored, and then each thread sums whole results.

#include "structured_product.h"

typedef struct {
    int64 count, results;  // The groups for each item, and the results of each.
    int64 before, after;   // How many columns a group needs on either side of its own.
    int64 reach;           // The same for x.
} Blocks;

KERNEL void multiply_narrow(int64 first_group, STRUCTURED_PARAMETERS, Blocks blocks) {
    SHARED input band[LOADS * GROUP_SIZE], xs[X_LOADS * GROUP_SIZE];
    int64 item = enter_group(first_group);
    const int64 first = take_digit(&item, blocks.count) * blocks.results;
    const int results = smaller(blocks.results, extent.columns - first);
    const int below = region.below, above = region.above, before = blocks.before, reach = blocks.reach;
    const int width = below + above + 1, pitch = width | 1;  // Odd, for the banks' sake.
    const bool reads = !is_zero(read_scalar(alphas, alpha_scalar, batch, item));
    a += locate(a_matrix.layout, batch, item);
    x += locate(x_layout, batch, item);

    // From here on, rows and columns count from `first`.
    const int start = clamped(-first);
    const int rows = clamped(region.rows - first), columns = clamped(region.columns - first);
    if (reads) {
        const int lowest_column = start > -before ? start : -before;
        const int end = smaller(columns, results + blocks.after);
        const int column_step = GROUP_SIZE / width, place_step = GROUP_SIZE % width;
        const int64 row_stride = a_matrix.layout.strides[0];
        const int64 stride = row_stride + a_matrix.layout.strides[1];  // Along a diagonal.
        const int64 step = column_step * stride + place_step * row_stride;
        const int64 wrapped_step = step + stride - width * row_stride;
        int j = lowest_column + thread_index() / width, place = thread_index() % width;
        GLOBAL const input *next = a + (first + j) * stride + (place - above) * row_stride;

        input stored[LOADS], stored_xs[X_LOADS];
        int homes[LOADS];
#pragma unroll
        for (int l = 0; l < LOADS; l++) {
            const int i = j + place - above;
            homes[l] = j < end && i >= start && i < rows ? (j + before) * pitch + place : -1;
            if (homes[l] >= 0) stored[l] = *next;
            const bool wraps = place + place_step >= width;
            next += wraps ? wrapped_step : step;
            j += column_step + wraps, place += wraps ? place_step - width : place_step;
        }
        const int x_end = smaller(terms.direct ? columns : rows, results + reach);
#pragma unroll
        for (int l = 0; l < X_LOADS; l++) {
            const int i = l * GROUP_SIZE + thread_index() - reach;
            stored_xs[l] = zero_input();
            if (i >= start && i < x_end) stored_xs[l] = x[(first + i) * x_layout.strides[0]];
        }
#pragma unroll
        for (int l = 0; l < LOADS; l++)
            if (homes[l] >= 0) band[homes[l]] = stored[l];
#pragma unroll
        for (int l = 0; l < X_LOADS; l++) xs[l * GROUP_SIZE + thread_index()] = stored_xs[l];
    }
    synchronize_group();

    const Result result = open_result(RESULT_ARGUMENTS, item, 0);
    for (int i = thread_index(); i < results; i += GROUP_SIZE) {
        value diagonal = zero(), sum = zero();
        if (reads) diagonal = diagonal_term(terms, a, a_matrix, x, x_layout, first + i);
        if (reads && terms.direct) {
            const int end = i + above + 1 < columns ? i + above + 1 : columns;
#pragma unroll 4
            for (int j = i - below > start ? i - below : start; j < end; j++)
                sum = multiply_add(direct_value(a_matrix, band[(j + before) * pitch + i - j + above]),
                                   interpret(x_layout, xs[j + reach]), sum);
        }
        if (reads && terms.mirror) {
            const int end = i + below + 1 < rows ? i + below + 1 : rows;
#pragma unroll 4
            for (int k = i - above > start ? i - above : start; k < end; k++)
                sum = multiply_add(mirror_value(a_matrix, terms, band[(i + before) * pitch + k - i + above]),
                                   interpret(x_layout, xs[k + reach]), sum);
        }
        write_element(result, 0, first + i, add(sum, diagonal));
    }
}

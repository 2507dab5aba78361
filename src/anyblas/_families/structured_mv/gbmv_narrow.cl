// out = alpha A x + beta c, for narrow bands whose columns are contiguous. See
// structured_mv.h.
//
// Such columns are too short to read one by one. So a group copies all that its results need to
// local memory, in the order in which it is stored, and then each thread sums whole results.

#include "structured_mv/structured_mv.h"

#define FAR_AWAY (1 << 20)  // Beyond any group's reach.

typedef struct {
    int64 number, results;  // The groups for each item, and the results of each.
    int64 before, after;    // How many columns a group needs on either side of its own.
    int64 reach;            // The same for x.
} Blocks;

KERNEL void gbmv_narrow(LAUNCH_PARAMETERS, STRUCTURED_PARAMETERS, Blocks blocks) {
    SHARED input band[LOADS * GROUP_SIZE], xs[X_LOADS * GROUP_SIZE];
    int64 item = enter_group(first_group);
    const int64 first = take_digit(&item, blocks.number) * blocks.results;
    const int results = smaller(blocks.results, extent.columns - first);
    const int below = region.below, above = region.above, before = blocks.before,
              reach = blocks.reach;
    const int width = below + above + 1, pitch = width | 1;  // Odd, for the banks' sake.
    const bool reads = !is_zero(read_scalar(alphas, alpha_scalar, batch, item));

    // From here on, rows and columns count from `first`.
    const small_int down = a_matrix.layout.strides[0], along = down + a_matrix.layout.strides[1];
    const small_int x_stride = x_layout.strides[0];
    a += locate(a_matrix.layout, batch, item) + first * along;
    x += locate(x_layout, batch, item) + first * x_stride;
    SETTLE_POINTER(a);
    SETTLE_POINTER(x);
    const int start = -least(first, FAR_AWAY);
    const int rows = least(region.rows - first, FAR_AWAY),
              columns = least(region.columns - first, FAR_AWAY);
    if (reads) {
        // A thread keeps to one diagonal. The few that are left over take none.
        const int step = GROUP_SIZE / width, lead = thread_index() / width,
                  place = thread_index() % width;
        const int j = lead - before, i = j + place - above;
        const int end = least(least(columns, results + (int)blocks.after) - j, rows - i);
        uint inside = lead < step ? bits_between(start - least(i, j), end, step, LOADS) : 0;
        uint x_inside = bits_between(start + reach - thread_index(),
                                     least(terms.direct ? columns : rows, results + reach) + reach -
                                         thread_index(),
                                     GROUP_SIZE, X_LOADS);
        GLOBAL const input *mine = a + (j * along + (place - above) * down);
        SETTLE_BITS(inside);
        SETTLE_POINTER(mine);

        input stored[LOADS], stored_xs[X_LOADS];
#pragma unroll
        for (int l = 0; l < LOADS; l++)
            if (has_bit(inside, l)) stored[l] = mine[l * step * along];
#pragma unroll
        for (int l = 0; l < X_LOADS; l++)
            if (has_bit(x_inside, l))
                stored_xs[l] = x[(l * GROUP_SIZE + thread_index() - reach) * x_stride];
#pragma unroll
        for (int l = 0; l < LOADS; l++)
            if (has_bit(inside, l)) band[(lead + l * step) * pitch + place] = stored[l];
#pragma unroll
        for (int l = 0; l < X_LOADS; l++)
            if (has_bit(x_inside, l)) xs[l * GROUP_SIZE + thread_index()] = stored_xs[l];
    }
    synchronize_group();

    const Epilogue epilogue = open_epilogue(EPILOGUE_ARGUMENTS, item, 0);
#pragma unroll 1
    for (int i = thread_index(); i < results; i += GROUP_SIZE) {
        value diagonal = zero(), sum = zero();
        if (reads)
            diagonal = diagonal_term(terms, a + i * along, a_matrix, x + i * x_stride, x_layout);
        if (reads && terms.direct) {
            const int end = i + above + 1 < columns ? i + above + 1 : columns;
#pragma unroll 4
            for (int j = i - below > start ? i - below : start; j < end; j++)
                sum =
                    multiply_add(direct_value(a_matrix, band[(j + before) * pitch + i - j + above]),
                                 interpret(x_layout, xs[j + reach]), sum);
        }
        if (reads && terms.mirror) {
            const int end = i + below + 1 < rows ? i + below + 1 : rows;
#pragma unroll 4
            for (int k = i - above > start ? i - above : start; k < end; k++)
                sum = multiply_add(
                    mirror_value(a_matrix, terms, band[(i + before) * pitch + k - i + above]),
                    interpret(x_layout, xs[k + reach]), sum);
        }
        write_element(epilogue, 0, first + i, add(sum, diagonal));
    }
}

// out = alpha A x + beta c, for triangles and wide bands whose columns are contiguous. See
// structured_mv.h. Each stored element is read once, for both its direct and its mirror term.
//
// A group walks down one segment of a strip of STRIP columns, a tile at a time. A thread takes ROWS
// rows, LANES apart, of COLUMNS columns. The strip leaves a partial sum for each row that it
// crosses, and the segment one for each of its columns. symv_sum_strips adds them.
// It may write over x.

#include "common/long_sum.h"
#include "structured_mv/structured_mv.h"
#include "common/team_sum.h"

#define LAYERS (GROUP_SIZE / LANES)
#define STRIP (LAYERS * COLUMNS)
#define TILE (LANES * ROWS)
#define SUM_LOADS 4
REQUIRE(each_element_has_a_bit, ROWS * COLUMNS <= 32);
REQUIRE(a_group_spans_a_strip, LANES <= GROUP_SIZE && STRIP <= GROUP_SIZE);

typedef struct {
    int64 number;
    int64 segments, segment_rows;
} SymvStrips;

#define STRIP_PARAMETERS                            \
    STRUCTURED_PARAMETERS, SymvStrips strips,       \
    GLOBAL value *row_sums, Layout row_sums_layout, \
    GLOBAL value *column_sums, Layout column_sums_layout

DEVICE small_int top_of(const Region region, small_int strip) {
    return most(0, strip * STRIP - (small_int)region.above) & ~(small_int)(LANES - 1);
}

DEVICE small_int bottom_of(const Region region, small_int strip) {
    return least(region.rows, least(region.columns, (strip + 1) * STRIP) + (small_int)region.below);
}

// Adds up the layers' sums for the tile that starts at `row`.
DEVICE void write_rows(LOCAL const value *sums, GLOBAL value *row_sums, small_int row,
                       small_int end) {
    for (int i = thread_index(); i < TILE && row + i < end; i += GROUP_SIZE) {
        value sum = zero();
#pragma unroll
        for (int layer = 0; layer < LAYERS; layer++) sum = add(sum, sums[layer * TILE + i]);
        row_sums[row + i] = sum;
    }
}

KERNEL void symv_strips(LAUNCH_PARAMETERS, STRIP_PARAMETERS) {
    SHARED value room[2 * LAYERS * TILE], column_room[STRIP * (LANES + 1)];
    const int lane = thread_index() % LANES, layer = thread_index() / LANES;
    int64 item = enter_group(first_group);
    const small_int segment = take_digit(&item, strips.segments),
                    strip = take_digit(&item, strips.number);
    const small_int top = top_of(region, strip),
                    begin = top + segment * (small_int)strips.segment_rows;
    const small_int end = least(begin + strips.segment_rows, bottom_of(region, strip));
    if (begin >= end || is_zero(read_scalar(alphas, alpha_scalar, batch, item))) return;

    const small_int column = strip * STRIP + layer * COLUMNS;
    a += locate(a_matrix.layout, batch, item) + offset_along(a_matrix, 1, column);
    x += locate(x_layout, batch, item);
    row_sums += locate(row_sums_layout, batch, item) + strip * row_sums_layout.strides[0] - top;
    value column_xs[COLUMNS], mirrors[COLUMNS];
    load_elements(column_xs, x, x_layout, column, 1, COLUMNS, terms.direct ? region.columns : 0);
#pragma unroll
    for (int q = 0; q < COLUMNS; q++) mirrors[q] = zero();

    int buffer = 0;
    small_int row = begin;
#pragma unroll 1
    for (; row < end; row += TILE, buffer ^= 1) {
        const uint inside =
            bits_in_block(window_at(region, row + lane, column), LANES, ROWS, COLUMNS);
        input stored[ROWS][COLUMNS];
#pragma unroll
        for (int p = 0; p < ROWS; p++) {
            // The planner has turned the matrix so that any curve is in its columns.
            GLOBAL const input *first = a + (row + lane + p * LANES) * a_matrix.layout.strides[0];
            SETTLE_POINTER(first);
#pragma unroll
            for (int q = 0; q < COLUMNS; q++) {
                stored[p][q] = zero_input();
                if (has_bit(inside, p * COLUMNS + q))
                    stored[p][q] = first[offset_after(line_from(a_matrix, 1, column), q)];
            }
        }
        value row_xs[ROWS];
        load_elements(row_xs, x, x_layout, row + lane, LANES, ROWS, terms.mirror ? end : 0);

        // With the barrier here, all the reads are on their way before the first is needed.
        synchronize_group();
        if (terms.direct && row > begin)
            write_rows(room + (buffer ^ 1) * LAYERS * TILE, row_sums, row - TILE, end);

        // A zero that stands for an absent element must not meet an infinity in x.
#pragma unroll
        for (int p = 0; p < ROWS; p++) {
            value direct = zero();
#pragma unroll
            for (int q = 0; q < COLUMNS; q++)
                if (has_bit(inside, p * COLUMNS + q)) {
                    direct =
                        multiply_add(direct_value(a_matrix, stored[p][q]), column_xs[q], direct);
                    mirrors[q] = multiply_add(mirror_value(a_matrix, terms, stored[p][q]),
                                              row_xs[p], mirrors[q]);
                }
            room[(buffer * LAYERS + layer) * TILE + p * LANES + lane] = direct;
        }
    }

    synchronize_group();
    if (terms.direct) write_rows(room + (buffer ^ 1) * LAYERS * TILE, row_sums, row - TILE, end);
#pragma unroll
    for (int q = 0; q < COLUMNS; q++)
        column_room[(layer * COLUMNS + q) * (LANES + 1) + lane] = mirrors[q];
    synchronize_group();
    const int64 j = strip * STRIP + thread_index();
    if (terms.mirror && thread_index() < STRIP && j < region.columns) {
        value sum = zero();
#pragma unroll
        for (int l = 0; l < LANES; l++)
            sum = add(sum, column_room[thread_index() * (LANES + 1) + l]);
        column_sums[locate(column_sums_layout, batch, item) +
                    segment * column_sums_layout.strides[0] + j] = sum;
    }
}

// A team takes 2^lane_bits neighbouring results, and its layers share out their partial sums.
KERNEL void symv_sum_strips(LAUNCH_PARAMETERS, STRIP_PARAMETERS, int64 lane_bits) {
    SHARED Partial room[GROUP_SIZE];
    const int lanes = 1 << lane_bits, layers = GROUP_SIZE >> lane_bits;
    const int layer = thread_index() >> lane_bits;
    int64 item = enter_group(first_group) * lanes + (thread_index() & (lanes - 1));
    const small_int i = take_digit(&item, extent.columns);

    value sum = zero();
    if (item < batch.count && !is_zero(read_scalar(alphas, alpha_scalar, batch, item))) {
        row_sums += locate(row_sums_layout, batch, item) + i;
        column_sums += locate(column_sums_layout, batch, item) + i;
        const small_int first = most(0, i - (small_int)region.below);
        const small_int end = least(region.columns, i + (small_int)region.above + 1);
        const small_int crossing =
            terms.direct && first < end ? (end - 1) / STRIP - first / STRIP + 1 : 0;
        const small_int rows =
            terms.mirror ? bottom_of(region, i / STRIP) - top_of(region, i / STRIP) : 0;
        const small_int segment_rows = strips.segment_rows;

        // One round is usually all, and its reads go out together.
        small_int done = layer;
        value total = zero();
        do {
            value parts[2 * SUM_LOADS];
#pragma unroll
            for (int l = 0; l < SUM_LOADS; l++) {
                const small_int index = done + l * layers, strip = first / STRIP + index;
                parts[2 * l] = parts[2 * l + 1] = zero();
                if (index < crossing)
                    parts[2 * l] =
                        row_sums[strip * row_sums_layout.strides[0] - top_of(region, strip)];
                if ((int64)index * segment_rows < rows)
                    parts[2 * l + 1] = column_sums[index * column_sums_layout.strides[0]];
            }
            if (done == 0)
                sum = diagonal_term(
                    terms, a + locate(a_matrix.layout, batch, item) + offset_of(a_matrix, i, i),
                    a_matrix, x + locate(x_layout, batch, item) + i * x_layout.strides[0],
                    x_layout);
#pragma unroll
            for (int l = 0; l < 2 * SUM_LOADS; l++) sum = add(sum, parts[l]);
            carry(&total, &sum);
            done += SUM_LOADS * layers;
        } while (done < crossing || (int64)done * segment_rows < rows);
        sum = add(total, sum);
    }
    sum = merge_team(sum, room, lanes, GROUP_SIZE);
    if (item < batch.count && layer == 0)
        write_element(open_epilogue(EPILOGUE_ARGUMENTS, item, 0), 0, i, sum);
}

// out = P x, or with `inverts` the transpose of P times x, where P makes the swaps that `pivots`
// lists, one after the other. Without x it is P itself. If a pivot names no row, all is NaN.
//
// A group takes a tile of 2^row_bits rows. Its threads first follow one row each back through all
// the swaps, and then copy the tile.

#include "common/layout.h"

typedef struct {
    int64 rows, columns, swaps;
    int64 row_bits, tile_columns;
    int64 along_rows, lane_bits;
} SwapTiles;

KERNEL void laswp(LAUNCH_PARAMETERS, Batch batch, SwapTiles tiles,
                  GLOBAL value *out, Layout out_layout,
                  GLOBAL const value *x, Layout x_layout,
                  GLOBAL const int *pivots, Layout pivots_layout,
                  int64 first_row, int64 inverts) {
    SHARED int sources[GROUP_SIZE];
    int64 item = enter_group(first_group);
    const int thread = thread_index(), row_bits = tiles.row_bits, swaps = tiles.swaps;
    const int64 row = take_digit(&item, ((tiles.rows - 1) >> row_bits) + 1) << row_bits;
    const int64 column =
        take_digit(&item, (tiles.columns - 1) / tiles.tile_columns + 1) * tiles.tile_columns;
    const int rows = smaller(1 << row_bits, tiles.rows - row);
    const int columns = smaller(tiles.tile_columns, tiles.columns - column);

    if (thread < rows) {
        pivots += locate(pivots_layout, batch, item);
        uint source = row + thread, largest = 0;
#pragma unroll 8
        for (int step = 0; step < swaps; step++) {
            const uint k = inverts ? step : swaps - 1 - step;
            const uint other = (uint)pivots[k * pivots_layout.strides[0]] - (uint)first_row;
            source = source == k ? other : source == other ? k : source;
            largest = max(largest, other);
        }
        sources[thread] = largest < tiles.rows ? source : -1;
    }
    synchronize_group();

    const bool has_x = x != 0;
    out += locate(out_layout, batch, item) + offset_in(out_layout, row, column);
    x += locate(x_layout, batch, item) + offset_in(x_layout, 0, column);
    // Lanes lie along the lines of `out`.
    const int lanes = 1 << tiles.lane_bits, layers = GROUP_SIZE >> tiles.lane_bits;
    const int lane = thread & (lanes - 1), layer = thread >> tiles.lane_bits;
    const bool along_rows = tiles.along_rows;
    const int i_step = along_rows ? layers : lanes, j_step = along_rows ? lanes : layers;
    for (int i = along_rows ? layer : lane; i < rows; i += i_step) {
        const int source = sources[i];
        for (int j = along_rows ? lane : layer; j < columns; j += LOADS * j_step) {
            value elements[LOADS];
#pragma unroll
            for (int e = 0; e < LOADS; e++) {
                const int at = j + e * j_step;
                elements[e] = source < 0 ? not_a_number() : source == column + at ? one() : zero();
                if (has_x && source >= 0 && at < columns)
                    elements[e] = interpret(x_layout, x[offset_in(x_layout, source, at)]);
            }
#pragma unroll
            for (int e = 0; e < LOADS; e++)
                if (j + e * j_step < columns)
                    out[offset_in(out_layout, i, j + e * j_step)] = elements[e];
        }
    }
}

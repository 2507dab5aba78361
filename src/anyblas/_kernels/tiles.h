// How the kernels that write each element of a matrix once share out their work.
//
// The columns of `out` are contiguous. A team of lanes and layers takes a tile, and a thread ROWS by
// COLUMNS elements of it. A thread reads all of them before it writes any. An input whose rows are
// contiguous is read crosswise and turned in local memory, which needs a team of the full size.

#include "matrix.h"

#define TILE_ROWS (LANES * ROWS)
#define TILE_COLUMNS (GROUP_SIZE / LANES * COLUMNS)
#define TURNING_ROOM (TILE_ROWS * (TILE_COLUMNS + 1))

typedef struct {
    int64 row_tiles, column_tiles;
    int64 lane_bits, layer_bits;
} Tiling;

typedef struct {
    int64 item;
    int64 row, column;  // The tile's corner.
    int lane, lanes, layer, layers;
} Spot;

typedef struct { input at[ROWS * COLUMNS]; } Tile;

DEVICE Spot spot_of(int64 group, const Tiling tiling) {
    Spot spot;
    spot.lanes = 1 << tiling.lane_bits, spot.layers = 1 << tiling.layer_bits;
    spot.lane = thread_index() & (spot.lanes - 1);
    spot.layer = (thread_index() >> tiling.lane_bits) & (spot.layers - 1);
    spot.item = (group * GROUP_SIZE + thread_index()) >> (tiling.lane_bits + tiling.layer_bits);
    spot.row = take_digit(&spot.item, tiling.row_tiles) * spot.lanes * ROWS;
    spot.column = take_digit(&spot.item, tiling.column_tiles) * spot.layers * COLUMNS;
    return spot;
}

// Where a thread's e-th element lies in the tile.
DEVICE int row_of(const Spot spot, int e) { return spot.lane + e % ROWS * spot.lanes; }
DEVICE int column_of(const Spot spot, int e) { return spot.layer * COLUMNS + e / ROWS; }

DEVICE bool meets(const Window window, const Spot spot) {
    return window.lowest < spot.lanes * ROWS && window.highest > -spot.layers * COLUMNS;
}

DEVICE int crosswise_row(int e) { return thread_index() / TILE_COLUMNS + e * (GROUP_SIZE / TILE_COLUMNS); }
DEVICE int crosswise_column() { return thread_index() % TILE_COLUMNS; }

DEVICE Tile empty_tile() {
    Tile tile;
#pragma unroll
    for (int e = 0; e < ROWS * COLUMNS; e++) tile.at[e] = zero_input();
    return tile;
}

// Reads what lies in the window. The rest is zero.
DEVICE Tile load_tile(GLOBAL const input *memory, const Matrix matrix, bool crosswise,
                      const Batch batch, const Spot spot, const Window window) {
    memory += locate(matrix.layout, batch, spot.item);
    Tile tile = empty_tile();
    if (crosswise) {
        memory += offset_along(matrix, 1, spot.column + crosswise_column());
        Line rows = line_from(matrix, 0, spot.row + crosswise_row(0), GROUP_SIZE / TILE_COLUMNS);
#pragma unroll
        for (int e = 0; e < ROWS * COLUMNS; e++) {
            const int64 offset = advance(&rows);
            if (is_inside(window, crosswise_row(e), crosswise_column())) tile.at[e] = memory[offset];
        }
    } else {
        Line columns = line_from(matrix, 1, spot.column + column_of(spot, 0), 1);
#pragma unroll
        for (int q = 0; q < COLUMNS; q++) {
            GLOBAL const input *column = memory + advance(&columns);
#pragma unroll
            for (int e = q * ROWS; e < (q + 1) * ROWS; e++) {
                const int64 offset = offset_along(matrix, 0, spot.row + row_of(spot, e));
                if (is_inside(window, row_of(spot, e), column_of(spot, e))) tile.at[e] = column[offset];
            }
        }
    }
    return tile;
}

// The whole group must call this.
DEVICE Tile turned(Tile tile, const Spot spot, LOCAL input *room) {
    synchronize_group();
#pragma unroll
    for (int e = 0; e < ROWS * COLUMNS; e++)
        room[crosswise_row(e) * (TILE_COLUMNS + 1) + crosswise_column()] = tile.at[e];
    synchronize_group();
#pragma unroll
    for (int e = 0; e < ROWS * COLUMNS; e++)
        tile.at[e] = room[(spot.lane + e % ROWS * LANES) * (TILE_COLUMNS + 1) + column_of(spot, e)];
    return tile;
}

DEVICE void store_tile(GLOBAL input *memory, const Matrix matrix, const Batch batch, const Spot spot,
                       const Window window, const Tile tile) {
    memory += locate(matrix.layout, batch, spot.item);
    Line columns = line_from(matrix, 1, spot.column + column_of(spot, 0), 1);
#pragma unroll
    for (int q = 0; q < COLUMNS; q++) {
        GLOBAL input *column = memory + advance(&columns);
#pragma unroll
        for (int e = q * ROWS; e < (q + 1) * ROWS; e++) {
            const int64 offset = offset_along(matrix, 0, spot.row + row_of(spot, e));
            if (is_inside(window, row_of(spot, e), column_of(spot, e))) column[offset] = tile.at[e];
        }
    }
}

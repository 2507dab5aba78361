// How the kernels that write each element of a matrix once share out their work.
//
// The columns of `out` are contiguous. A team of lanes and layers takes a tile, and a thread ROWS
// by COLUMNS elements of it. A thread reads all of them before it writes any. An input whose rows
// are contiguous is read crosswise and turned in local memory, which needs a team of the full size.

#include "common/matrix.h"

#define TILE_ROWS (LANES * ROWS)
#define TILE_COLUMNS (GROUP_SIZE / LANES * COLUMNS)
#define TURNING_ROOM (TILE_ROWS * (TILE_COLUMNS + 1))

typedef struct {
    int64 row_tiles, column_tiles;
    int64 lane_bits, layer_bits;
} TileGrid;

typedef struct {
    int64 item;
    small_int row, column;  // The tile's corner.
    int lane, lanes, layer;
} Spot;

// Element p COLUMNS + q of a thread is p lanes below its first, and q to the right.
#define ELEMENTS (ROWS * COLUMNS)
typedef struct { input at[ELEMENTS]; } Tile;
REQUIRE(each_element_has_a_bit, ELEMENTS < 32);
REQUIRE(a_group_spans_a_tile, LANES <= GROUP_SIZE && TILE_COLUMNS <= GROUP_SIZE);

DEVICE Spot spot_of(int64 group, const TileGrid grid) {
    const int lane_bits = grid.lane_bits, layer_bits = grid.layer_bits;
    Spot spot;
    spot.lanes = 1 << lane_bits;
    spot.lane = thread_index() & (spot.lanes - 1);
    spot.layer = (thread_index() >> lane_bits) & ((1 << layer_bits) - 1);
    spot.item = (group * GROUP_SIZE + thread_index()) >> (lane_bits + layer_bits);
    spot.row = (small_int)take_digit(&spot.item, grid.row_tiles) * ROWS << lane_bits;
    spot.column = (small_int)take_digit(&spot.item, grid.column_tiles) * COLUMNS << layer_bits;
    return spot;
}

DEVICE small_int row_of(const Spot spot) { return spot.row + spot.lane; }
DEVICE small_int column_of(const Spot spot) { return spot.column + spot.layer * COLUMNS; }

// Which of the thread's elements lie in the region.
DEVICE uint elements_in(const Region region, const Spot spot) {
    return bits_in_block(window_at(region, row_of(spot), column_of(spot)), spot.lanes, ROWS,
                         COLUMNS);
}

// Whether a tile of the full size could hold an element of the region.
DEVICE bool meets(const Region region, const Spot spot) {
    const Window window = window_at(region, spot.row, spot.column);
    return window.rows > 0 && window.lowest < TILE_ROWS && window.highest > -TILE_COLUMNS;
}

// Crosswise, a thread reads every CROSSWISE_STEP-th element of one column.
#define CROSSWISE_STEP (GROUP_SIZE / TILE_COLUMNS)
DEVICE int crosswise_row() { return thread_index() / TILE_COLUMNS; }
DEVICE int crosswise_column() { return thread_index() % TILE_COLUMNS; }

DEVICE Tile empty_tile() {
    Tile tile;
#pragma unroll
    for (int e = 0; e < ELEMENTS; e++) tile.at[e] = zero_input();
    return tile;
}

DEVICE small_int offset_of_element(const Matrix matrix, const Spot spot, int e) {
    return offset_after(line_from(matrix, 0, row_of(spot)), e / COLUMNS * spot.lanes) +
           offset_after(line_from(matrix, 1, column_of(spot)), e % COLUMNS);
}

// Reads what lies in the region. The rest is zero.
DEVICE Tile load_tile(GLOBAL const input *memory, const Matrix matrix, bool crosswise,
                      const Batch batch, const Spot spot, const Region region) {
    const small_int i = crosswise ? spot.row + crosswise_row() : row_of(spot);
    const small_int j = crosswise ? spot.column + crosswise_column() : column_of(spot);
    memory += locate(matrix.layout, batch, spot.item) + offset_of(matrix, i, j);
    SETTLE_POINTER(memory);
    Tile tile = empty_tile();
    if (crosswise) {
        uint inside = bits_in_column(window_at(region, i, j), CROSSWISE_STEP, ELEMENTS);
        SETTLE_BITS(inside);
#pragma unroll
        for (int e = 0; e < ELEMENTS; e++)
            if (has_bit(inside, e))
                tile.at[e] = memory[offset_after(line_from(matrix, 0, i), e * CROSSWISE_STEP)];
    } else {
        const uint inside = elements_in(region, spot);
#pragma unroll
        for (int e = 0; e < ELEMENTS; e++)
            if (has_bit(inside, e)) tile.at[e] = memory[offset_of_element(matrix, spot, e)];
    }
    return tile;
}

// The whole group must call this.
DEVICE Tile turned(Tile tile, const Spot spot, LOCAL input *room) {
    synchronize_group();
#pragma unroll
    for (int e = 0; e < ELEMENTS; e++)
        room[(crosswise_row() + e * CROSSWISE_STEP) * (TILE_COLUMNS + 1) + crosswise_column()] =
            tile.at[e];
    synchronize_group();
#pragma unroll
    for (int e = 0; e < ELEMENTS; e++)
        tile.at[e] = room[(spot.lane + e / COLUMNS * LANES) * (TILE_COLUMNS + 1) +
                          spot.layer * COLUMNS + e % COLUMNS];
    return tile;
}

DEVICE void store_tile(GLOBAL input *memory, const Matrix matrix, const Batch batch,
                       const Spot spot, const Region region, const Tile tile) {
    memory +=
        locate(matrix.layout, batch, spot.item) + offset_of(matrix, row_of(spot), column_of(spot));
    SETTLE_POINTER(memory);
    const uint inside = elements_in(region, spot);
#pragma unroll
    for (int e = 0; e < ELEMENTS; e++)
        if (has_bit(inside, e)) memory[offset_of_element(matrix, spot, e)] = tile.at[e];
}

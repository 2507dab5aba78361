// out = a + alpha x y' + its mirror image, with none, one or both of those TERMS. With none it
// copies bit for bit, between any two kinds of storage. matrix_tiles.h maps threads to elements.
//
// `written` is all that is written, `read` the part that comes from a and not from zero, and
// `updated` the part that gets the terms. A `hermitian` diagonal comes out real, and a `unit` one
// as ones.

#include "common/matrix_tiles.h"

// A triangle's short columns of tiles are folded onto its long ones, so that few groups are idle.
// The spot's row counts from the first tile that its column needs, and runs on into its partner.
DEVICE Spot unfolded(Spot spot, const Region region) {
    const small_int rows = region.rows,
                    last = ((small_int)region.columns - 1) / TILE_COLUMNS * TILE_COLUMNS;
    const small_int top = most(0, spot.column - (small_int)region.above) / TILE_ROWS * TILE_ROWS;
    const small_int bottom = least(rows, spot.column + TILE_COLUMNS + (small_int)region.below);
    spot.row += top;
    if (spot.row < bottom) return spot;

    const small_int partner = last - spot.column;
    const small_int first_tile = most(0, partner - (small_int)region.above) / TILE_ROWS;
    spot.row += (first_tile - (bottom + TILE_ROWS - 1) / TILE_ROWS) * TILE_ROWS;
    if (partner == spot.column) spot.row = rows;
    spot.column = partner;
    return spot;
}

DEVICE bool is_diagonal(const Spot spot, int e) {
    return row_of(spot) + e / COLUMNS * spot.lanes == column_of(spot) + e % COLUMNS;
}

KERNEL void rank_update(LAUNCH_PARAMETERS, Batch batch, TileGrid grid,
                        Region written, Region read, Region updated,
                        GLOBAL input *out, Matrix out_matrix,
                        GLOBAL const input *a, Matrix a_matrix, int64 a_crosswise,
                        GLOBAL const input *x, Layout x_layout,
                        GLOBAL const input *y, Layout y_layout,
                        GLOBAL const value *alphas, Scalar alpha_scalar,
                        int64 hermitian, int64 unit, int64 folded) {
    SHARED input room[TURNING_ROOM];
    Spot spot = spot_of(enter_group(first_group), grid);
    if (folded) spot = unfolded(spot, written);
    const bool active = spot.item < batch.count && meets(written, spot);
#ifdef __CUDACC__
    // A full team returns as one, but a CPU's compiler cannot know that, and mislays the barriers.
    if (!active) return;
#endif

    Tile tile = empty_tile();
    value alpha = zero();
    if (active) {
        if (a) tile = load_tile(a, a_matrix, a_crosswise, batch, spot, read);
        if (TERMS > 0) alpha = read_scalar(alphas, alpha_scalar, batch, spot.item);
    }
    // These reads go out before the tile's have come back.
    value row_xs[ROWS], row_ys[ROWS], column_xs[COLUMNS], column_ys[COLUMNS];
    if (!is_zero(alpha)) {
        x += locate(x_layout, batch, spot.item);
        y += locate(y_layout, batch, spot.item);
        load_elements(row_xs, x, x_layout, row_of(spot), spot.lanes, ROWS, updated.rows);
        load_elements(column_ys, y, y_layout, column_of(spot), 1, COLUMNS, updated.columns);
        if (TERMS > 1) {
            load_elements(row_ys, y, y_layout, row_of(spot), spot.lanes, ROWS, updated.rows);
            load_elements(column_xs, x, x_layout, column_of(spot), 1, COLUMNS, updated.columns);
        }
    }
    if (a_crosswise) tile = turned(tile, spot, room);

#pragma unroll
    for (int e = 0; e < ELEMENTS; e++) {
        tile.at[e] = resolve_element(a_matrix.layout, tile.at[e]);
#if TERMS == 0 && INPUT == ACCUMULATOR
        if ((unit || (IS_COMPLEX && hermitian)) && is_diagonal(spot, e))
            tile.at[e] = make_value(unit ? 1 : real_part(tile.at[e]), 0);
#endif
    }
    if (!is_zero(alpha)) {
        const uint inside = elements_in(updated, spot);
#pragma unroll
        for (int e = 0; e < ELEMENTS; e++) {
            const int p = e / COLUMNS, q = e % COLUMNS;
            value sum = multiply_add(scale(alpha, row_xs[p]), column_ys[q], from_input(tile.at[e]));
            if (TERMS > 1)
                sum = multiply_add(conjugate_if(hermitian, scale(alpha, row_ys[p])),
                                   conjugate_if(hermitian, column_xs[q]), sum);
            if (hermitian && is_diagonal(spot, e)) sum = make_value(real_part(sum), 0);
            if (has_bit(inside, e)) tile.at[e] = to_output(sum);
        }
    }
    if (active) store_tile(out, out_matrix, batch, spot, written, tile);
}

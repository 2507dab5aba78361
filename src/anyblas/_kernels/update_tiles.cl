// out = a + alpha x y' + its mirror image, with none, one or both of those TERMS. With none it
// copies bit for bit, between any two kinds of storage. tiles.h maps threads to elements.
//
// `written` is all that is written, `read` the part that comes from a and not from zero, and
// `updated` the part that gets the terms.

#include "tiles.h"

DEVICE value element_of(GLOBAL const input *vector, const Layout layout, int64 i, int64 length) {
    return i < length ? interpret(layout, vector[i * layout.strides[0]]) : zero();
}

KERNEL void update_tiles(int64 first_group, Batch batch, Tiling tiling,
                         Region written, Region read, Region updated,
                         GLOBAL input *out, Matrix out_matrix,
                         GLOBAL const input *a, Matrix a_matrix, int64 a_crosswise,
                         GLOBAL const input *x, Layout x_layout,
                         GLOBAL const input *y, Layout y_layout,
                         GLOBAL const value *alphas, Scalar alpha_scalar,
                         int64 hermitian) {
    SHARED input room[TURNING_ROOM];
    const Spot spot = spot_of(enter_group(first_group), tiling);
    const Window window = window_at(written, spot.row, spot.column);
    const bool active = spot.item < batch.count && meets(window, spot);

    Tile tile = empty_tile();
    value alpha = zero();
    if (active) {
        if (a) tile = load_tile(a, a_matrix, a_crosswise, batch, spot, window_at(read, spot.row, spot.column));
        if (TERMS > 0) alpha = read_scalar(alphas, alpha_scalar, batch, spot.item);
    }
    // These reads go out before the tile's have come back.
    value row_xs[ROWS], row_ys[ROWS], column_xs[COLUMNS], column_ys[COLUMNS];
    if (!is_zero(alpha)) {
        x += locate(x_layout, batch, spot.item);
        y += locate(y_layout, batch, spot.item);
#pragma unroll
        for (int p = 0; p < ROWS; p++) {
            const int64 i = spot.row + row_of(spot, p);
            row_xs[p] = element_of(x, x_layout, i, updated.rows);
            if (TERMS > 1) row_ys[p] = element_of(y, y_layout, i, updated.rows);
        }
#pragma unroll
        for (int q = 0; q < COLUMNS; q++) {
            const int64 j = spot.column + column_of(spot, q * ROWS);
            column_ys[q] = element_of(y, y_layout, j, updated.columns);
            if (TERMS > 1) column_xs[q] = element_of(x, x_layout, j, updated.columns);
        }
    }
    if (a_crosswise) tile = turned(tile, spot, room);

#pragma unroll
    for (int e = 0; e < ROWS * COLUMNS; e++) tile.at[e] = resolve_element(a_matrix.layout, tile.at[e]);
    if (!is_zero(alpha)) {
        const Window update = window_at(updated, spot.row, spot.column);
        const int diagonal = clamped(spot.column - spot.row);
#pragma unroll
        for (int e = 0; e < ROWS * COLUMNS; e++) {
            const int p = e % ROWS, q = e / ROWS, i = row_of(spot, e), j = column_of(spot, e);
            value sum = multiply_add(scale(alpha, row_xs[p]), column_ys[q], from_input(tile.at[e]));
            if (TERMS > 1)
                sum = multiply_add(conjugate_if(hermitian, scale(alpha, row_ys[p])),
                                   conjugate_if(hermitian, column_xs[q]), sum);
            if (hermitian && i - j == diagonal) sum = make_value(real_part(sum), 0);
            if (is_inside(update, i, j)) tile.at[e] = to_output(sum);
        }
    }
    if (active) store_tile(out, out_matrix, batch, spot, window, tile);
}

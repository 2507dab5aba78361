// out = alpha x + beta y, or the product of x and y element by element, for matrices that may lie
// across each other. matrix_tiles.h maps threads to elements.

#include "common/matrix_tiles.h"

KERNEL void geam(LAUNCH_PARAMETERS, Batch batch, TileGrid grid, Region region,
                 GLOBAL input *out, Matrix out_matrix,
                 GLOBAL const input *x, Matrix x_matrix, int64 x_crosswise,
                 GLOBAL const input *y, Matrix y_matrix, int64 y_crosswise,
                 GLOBAL const value *alphas, Scalar alpha_scalar,
                 GLOBAL const value *betas, Scalar beta_scalar,
                 int64 multiplies) {
    SHARED input room[TURNING_ROOM];
    const Spot spot = spot_of(enter_group(first_group), grid);
    const bool active = spot.item < batch.count;

    value alpha = zero(), beta = zero();
    if (active) {
        alpha = read_scalar(alphas, alpha_scalar, batch, spot.item);
        beta = read_scalar(betas, beta_scalar, batch, spot.item);
    }
    Tile xs = empty_tile(), ys = empty_tile();
    if (!is_zero(alpha)) xs = load_tile(x, x_matrix, x_crosswise, batch, spot, region);
    if (!is_zero(beta)) ys = load_tile(y, y_matrix, y_crosswise, batch, spot, region);
    if (x_crosswise) xs = turned(xs, spot, room);
    if (y_crosswise) ys = turned(ys, spot, room);

    if (active) {
#pragma unroll
        for (int e = 0; e < ELEMENTS; e++) {
            const value xe = interpret(x_matrix.layout, xs.at[e]),
                        ye = interpret(y_matrix.layout, ys.at[e]);
            xs.at[e] = to_output(multiplies ? multiply(xe, ye) : blend(alpha, xe, beta, ye));
        }
        store_tile(out, out_matrix, batch, spot, region, xs);
    }
}

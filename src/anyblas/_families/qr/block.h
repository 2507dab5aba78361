// A block of a matrix in a team's registers, laid out for reflectors to act on.
//
// A team is LAYERS layers of LANES threads. Rows are dealt out in turn to the layers, and columns
// to the lanes, so a thread has ROWS by COLUMNS elements. It sums down its own part of a column,
// and only the layers' sums pass through local memory. A tall matrix is a stack of such blocks.

#include "common/layout.h"

#define TEAM (LAYERS * LANES)
#define HEIGHT (LAYERS * ROWS)
#define WIDTH (LANES * COLUMNS)

REQUIRE(a_layer_is_within_a_warp, IS_POWER_OF_TWO(LANES) && LANES <= 32);

typedef value Part[ROWS][COLUMNS];
// A layer's elements of one column, padded so that the layers of a warp meet in no bank.
typedef struct ALIGNED(16) { value at[(ROWS / PACK | 1) * PACK]; } LayerColumn;

DEVICE int own_layer() { return (uint)thread_index() % TEAM / LANES; }
DEVICE int own_lane() { return (uint)thread_index() % LANES; }
DEVICE int row_of(const int p) { return p * LAYERS + own_layer(); }
DEVICE int column_of(const int q) { return q * LANES + own_lane(); }

// A barrier for the aligned run of that many threads, which the whole group must call.
DEVICE void synchronize_among(const int threads) {
#ifdef __CUDACC__
    if (threads <= 32) return __syncwarp();
#endif
    synchronize_group();
}

// Reads the thread's column q from the first `rows` elements of a column. The rest is zero.
DEVICE void load_column(Part part, const int q, GLOBAL const value *column, const Layout layout,
                        int rows) {
    column += own_layer() * layout.strides[0];
#pragma unroll
    for (int p = 0; p < ROWS; p++, column += LAYERS * layout.strides[0]) {
        SETTLE_POINTER(column);
        part[p][q] = zero();
        if (p * LAYERS < rows - own_layer()) part[p][q] = interpret(layout, *column);
    }
}

DEVICE void store_column(const Part part, const int q, GLOBAL value *column, const Layout layout,
                         int rows) {
    column += own_layer() * layout.strides[0];
#pragma unroll
    for (int p = 0; p < ROWS; p++, column += LAYERS * layout.strides[0]) {
        SETTLE_POINTER(column);
        if (p * LAYERS < rows - own_layer()) *column = part[p][q];
    }
}

// Leaves x^H times the layer's part of each column, from the thread's column `first` on.
DEVICE void offer_dots(LOCAL value *sums, const Part part, LOCAL const LayerColumn *x,
                       const int first) {
#pragma unroll
    for (int q = first; q < COLUMNS; q++) {
        value halves[2] = {zero(), zero()};  // Two chains hide each other's latency.
#pragma unroll
        for (int p = 0; p < ROWS; p++)
            halves[p % 2] = multiply_add(conjugate_if(true, x->at[p]), part[p][q], halves[p % 2]);
        sums[column_of(q)] = add(halves[0], halves[1]);
    }
}

DEVICE void add_multiple(Part part, const int q, LOCAL const LayerColumn *x, value factor) {
#pragma unroll
    for (int p = 0; p < ROWS; p++) part[p][q] = multiply_add(x->at[p], factor, part[p][q]);
}

// Passes once along each of many vectors, a thread to each, with its last BANDS elements in
// registers. They move through local memory a CHUNK at a time, which suits vectors that lie along
// any axis.
//
// It SUBSTITUTES with a lower band matrix, or else does the same with the L of gbtrf, whose columns
// each come with a swap. For that L's TRANSPOSE the planner reverses the vectors. A pivot that
// names no row of its band gives NaN.

#include "common/divisor.h"
#include "common/matrix.h"

#define SUBSTITUTES 0
#define SWAPS 1
#define TRANSPOSE 2

// An element leaves so many steps after it came.
#define LAG (PASS == SUBSTITUTES ? 0 : BANDS)

typedef struct { int64 order, bands, unit_diagonal; } Sweep;

// `window` has the elements before a row, from the nearest. The row has `bands` before its pivot.
DEVICE value substitute(value *window, value x, GLOBAL const value *diagonal, int bands,
                        const Layout layout, const Sweep sweep) {
#pragma unroll
    for (int d = BANDS; d > 0; d--) {
        if (d <= bands)
            x = multiply_add(negate(interpret(layout, diagonal[-d * layout.strides[1]])),
                             window[d - 1], x);
        window[d] = window[d - 1];
    }
    if (!sweep.unit_diagonal) x = divide(x, divisor_of(interpret(layout, *diagonal)));
    return window[0] = x;
}

DEVICE void swap_front(value *window, int distance) {
#pragma unroll
    for (int d = 1; d <= BANDS; d++) {
        const value front = window[0], other = window[d];
        window[0] = d == distance ? other : front, window[d] = d == distance ? front : other;
    }
}

// `window` has the elements from row k on. Returns whether the pivot is valid.
DEVICE bool apply_column(value *window, int64 k, GLOBAL const value *a, const Layout layout,
                         GLOBAL const int *pivots, const Layout pivots_layout, const Sweep sweep) {
    if (k < 0 || k >= sweep.order) return true;
    const int64 distance = pivots[k * pivots_layout.strides[0]] - k;
    const int last = smaller(sweep.bands, sweep.order - 1 - k);
    if (PASS == SWAPS) swap_front(window, distance);
#pragma unroll
    for (int d = 1; d <= BANDS; d++) {
        if (d > last) continue;
        const value factor = negate(interpret(layout, a[offset_in(layout, k + d, k)]));
        if (PASS == SWAPS) window[d] = multiply_add(factor, window[0], window[d]);
        else window[0] = multiply_add(factor, window[d], window[0]);
    }
    if (PASS == TRANSPOSE) swap_front(window, distance);
    return distance >= 0 && distance <= last;
}

// The thread's eth element of a chunk: which vector's it is, and where in that.
typedef struct { int own, at; } Cell;

DEVICE Cell cell_of(int e, const bool along) {
    const uint index = e * GROUP_SIZE + thread_index();
    const Cell cell = {along ? (int)(index / CHUNK) : thread_index(),
                       along ? (int)(index % CHUNK) : e};
    return cell;
}

KERNEL void tbsv_sweep(LAUNCH_PARAMETERS, Batch batch, Sweep sweep,
                       GLOBAL value *out, Layout out_layout, GLOBAL const value *a, Matrix a_matrix,
                       GLOBAL const value *x, Layout x_layout,
                       GLOBAL const int *pivots, Layout pivots_layout) {
    SHARED value tile[GROUP_SIZE][CHUNK + 1];
    SHARED int64 x_starts[GROUP_SIZE], out_starts[GROUP_SIZE];
    const int64 first_item = enter_group(first_group) * GROUP_SIZE, n = sweep.order;
    const int thread = thread_index(), items = smaller(GROUP_SIZE, batch.count - first_item);
    const int64 item = first_item + min(thread, items - 1);
    x_starts[thread] = locate(x_layout, batch, item);
    out_starts[thread] = locate(out_layout, batch, item);
    a += locate(a_matrix.layout, batch, item), pivots += locate(pivots_layout, batch, item);
    value window[BANDS + 1];
#pragma unroll
    for (int d = 0; d <= BANDS; d++) window[d] = zero();

    bool is_valid = true;
    for (int64 first = 0; first < n + LAG; first += CHUNK) {
        const int count = smaller(n - first, CHUNK), earlier = smaller(first, BANDS);
        synchronize_group_globally();
#pragma unroll 8
        for (int e = 0; e < CHUNK; e++) {
            const Cell cell = cell_of(e, X_ALONG);
            GLOBAL const value *source =
                x + x_starts[cell.own] + (first + cell.at) * x_layout.strides[0];
            if (cell.own < items & cell.at < count) {
                copy_unit_to_local(&tile[cell.own][cell.at], source);
            }
        }
        await_local_copies();
        synchronize_group_globally();

        const int steps = thread >= items ? 0 : PASS == SUBSTITUTES ? count : CHUNK;
#pragma unroll UNROLLED
        for (int e = 0; e < steps; e++) {
            const int64 i = first + e;
            const value given = e < count ? interpret(x_layout, tile[thread][e]) : zero();
            if (PASS == SUBSTITUTES) {
                const int bands = min((int)sweep.bands, earlier + e);
                tile[thread][e] = substitute(window, given, a, bands, a_matrix.layout, sweep);
                a += offset_in(a_matrix.layout, 1, 1);
                continue;
            }
#pragma unroll
            for (int d = 0; d < BANDS; d++) {
                if (PASS == SWAPS) window[d] = window[d + 1];
                else window[BANDS - d] = window[BANDS - d - 1];
            }
            window[PASS == SWAPS ? BANDS : 0] = given;
            const int64 k = PASS == SWAPS ? i - LAG : n - 1 - i;
            is_valid &= apply_column(window, k, a, a_matrix.layout, pivots, pivots_layout, sweep);
            tile[thread][e] = window[PASS == SWAPS ? 0 : BANDS];
        }
        synchronize_group_globally();

#pragma unroll 8
        for (int e = 0; e < CHUNK; e++) {
            const Cell cell = cell_of(e, OUT_ALONG);
            const int64 at = out_starts[cell.own] + (first + cell.at - LAG) * out_layout.strides[0];
            const value solved = tile[cell.own][cell.at];
            if (cell.own < items & cell.at + earlier >= LAG & cell.at - LAG < count) {
                out[at] = solved;
            }
        }
    }
    synchronize_group_globally();
    for (int64 i = 0; !is_valid && i < n; i++)
        out[out_starts[thread] + i * out_layout.strides[0]] = not_a_number();
}

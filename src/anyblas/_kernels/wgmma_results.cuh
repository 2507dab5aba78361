// How a warp's 16 rows of a wgmma product leave: through shared memory, a box of 128-byte lines at
// a time. The copy engine takes the boxes of a packed result, while the warp goes on to its next
// tile.

#include "hopper.cuh"
#include "result.h"
#include "wgmma.cuh"

constexpr int BOX_COLUMNS = 128 / sizeof(output), BOX_BYTES = 16 * 128;

struct ALIGNED(2 * sizeof(output)) Pair { output at[2]; };

// Each line's 16-byte pieces are permuted by its number, as the copy engine expects.
DEVICE output *place_in_box(uchar *box, int i, int j) {
    return (output *)(box + i * 128 + (j * sizeof(output) ^ i % 8 * 16));
}

struct ResultWriter {
    const TensorMap &map;
    const Extent &extent;
    bool by_copy_engine;
    uchar *boxes;  // BOXES of them, used in turn.
    int turn = 0;

    // `item` is the matrix's place in the tensor map.
    __device__ __forceinline__ void write(const Result &result, int item, int row, int column,
                                          const Sums &sums) {
        const int lane = threadIdx.x % 32, rows = extent.rows - row;
#pragma unroll
        for (int first = 0; first < TILE_N; first += BOX_COLUMNS) {
            const int columns = extent.columns - column - first;
            if (rows <= 0 || columns <= 0) break;
            uchar *box = boxes + turn * BOX_BYTES;
            turn = turn + 1 == BOXES ? 0 : turn + 1;
            if (lane == 0) await_stores<BOXES - 1>();
            __syncwarp();

            const bool adds = !is_zero(result.beta);
            if (adds) fetch_added(result, row, column + first, rows, columns, box);
            auto fill = [&](bool adds) {
#pragma unroll
                for (int s = 0; s < BOX_COLUMNS / 2; s += 2) {
                    Pair &pair =
                        *(Pair *)place_in_box(box, lane / 4 + s % 4 * 4, s / 4 * 8 + lane % 4 * 2);
                    Pair both = adds ? pair : Pair{};
#pragma unroll
                    for (int i = 0; i < 2; i++) {
                        const value sum = sums[first / 2 + s + i];
                        both.at[i] = adds ? blend_output(result, sum, both.at[i])
                                          : to_output(result.alpha * sum);
                    }
                    pair = both;
                }
            };
            if (adds) fill(true);
            else fill(false);

            publish_to_copy_engine();
            __syncwarp();
            if (!by_copy_engine) store_by_threads(result, row, column + first, rows, columns, box);
            else if (lane == 0) store_box(map, column + first, row, item, shared_address(box));
        }
    }

    __device__ __forceinline__ void fetch_added(const Result &result, int row, int column, int rows,
                                                int columns, uchar *box) {
        const output *corner = result.c + row * result.c_strides[0] + column * result.c_strides[1];
        if (extent.packed && columns >= BOX_COLUMNS) {
#pragma unroll
            for (int i = threadIdx.x % 32 / 8, j = threadIdx.x % 8 * RUN, step = 0; step < 4;
                 step++, i += 4)
                if (i < rows)
                    *(uint4 *)place_in_box(box, i, j) =
                        __ldcg((const uint4 *)(corner + i * result.c_strides[0] + j));
        } else {
            for_each_element(rows, columns, [&](int i, int j) {
                *place_in_box(box, i, j) =
                    corner[i * result.c_strides[0] + j * result.c_strides[1]];
            });
        }
        __syncwarp();
    }

    __device__ __forceinline__ void store_by_threads(const Result &result, int row, int column,
                                                     int rows, int columns, uchar *box) {
        output *corner = result.out + row * result.out_strides[0] + column * result.out_strides[1];
        for_each_element(rows, columns, [&](int i, int j) {
            corner[i * result.out_strides[0] + j * result.out_strides[1]] =
                *place_in_box(box, i, j);
        });
    }

    template <typename Visit>
    static __device__ __forceinline__ void for_each_element(int rows, int columns, Visit visit) {
#pragma unroll 1
        for (int j = threadIdx.x % 32; j < min(columns, BOX_COLUMNS); j += 32)
#pragma unroll 4
            for (int i = 0; i < min(rows, 16); i++) visit(i, j);
    }
};

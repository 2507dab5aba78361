// How a warp's 16 rows of a wgmma product leave: through shared memory, a box at a time. The copy
// engine takes the boxes of a packed result, while the warp goes on to its next tile.

#include "gemm/hopper.cuh"
#include "common/epilogue.h"
#include "gemm/shifting.cuh"
#include "gemm/wgmma.cuh"

constexpr int BOX_COLUMNS = 128 / sizeof(output), BOX_BYTES = 16 * 128, SECTOR_BYTES = 32;

struct ALIGNED(2 * sizeof(output)) Pair { output at[2]; };

// 16 rows by BOX_COLUMNS of the sums, or if TURNED their mirror image. Its lines are rows of `out`.
template <bool TURNED> struct Box {
    static constexpr int LINES = TURNED ? BOX_COLUMNS : 16, LINE = TURNED ? 16 : BOX_COLUMNS;

    uchar *memory;
    const Extent &extent;
    int row, column;  // Its corner in `out`.
    int uplo;  // That of the triangle that is summed, or 0.

    // The 16-byte pieces of each line are permuted, as TMA expects.
    __device__ output *at(int i, int j) const {
        constexpr int LINE_BYTES = LINE * sizeof(output);
        const int swizzle = i * LINE_BYTES / 128 % (LINE_BYTES / 16) * 16;
        return (output *)(memory + i * LINE_BYTES + (j * sizeof(output) ^ swizzle));
    }

    // The elements to be written are those for which this is not negative.
    __device__ int distance(int i, int j) const {
        const int inward = uplo * (row + i - column - j);
        return TURNED ? -inward - 1 : inward;
    }

    __device__ bool is_empty() const {
        return row >= extent.rows || column >= extent.columns ||
               max(distance(LINES - 1, 0), distance(0, LINE - 1)) < 0;
    }

    __device__ bool is_inside() const {
        return min(distance(LINES - 1, 0), distance(0, LINE - 1)) >= 0;
    }

    // Calls `visit` with the places in the box and in `matrix` of each run, or else each element.
    template <typename Element, typename Visit>
    __device__ __forceinline__ void pair_with(Element *matrix, const int64 (&strides)[2],
                                              Visit visit) const {
        const int lane = threadIdx.x % 32, rows = extent.rows - row,
                  columns = extent.columns - column;
        matrix += row * strides[0] + column * strides[1];
        if (extent.packed && (columns >= LINE || columns % RUN == 0) && is_inside()) {
#pragma unroll
            for (int first = 0; first < LINES * LINE; first += 32 * RUN) {
                const int i = first / LINE + lane * RUN / LINE, j = lane * RUN % LINE;
                if (i < rows && j < columns)
                    visit((uint4 *)at(i, j), (uint4 *)(matrix + i * strides[0] + j));
            }
        } else {
#pragma unroll 8
            for (int first = 0; first < LINES * LINE; first += 32) {
                const int i = first / LINE + lane / LINE, j = first % LINE + lane % LINE;
                if (i < rows && j < columns && distance(i, j) >= 0)
                    visit(at(i, j), (output *)(matrix + i * strides[0] + j * strides[1]));
            }
        }
    }

    // L2 is slow to take a part of a sector. So each line goes out from the last boundary of one
    // in the `earlier` box to the last in this. The tile has the columns from `begin` to `end`,
    // counted from this box's first.
    __device__ __forceinline__ void store_sectors(const Epilogue &epilogue, const Box &earlier,
                                                  int begin, int end) const {
        const int place = threadIdx.x % 8, rows = min(extent.rows - row, (int64)LINES);
#pragma unroll 1
        for (int i = threadIdx.x % 32 / 8; i < rows; i += 4) {
            auto held = [&](int j) { return j < 0 ? earlier.at(i, j + LINE) : at(i, j); };
            auto pack_with = [&](int j) { return *(uint4 *)held(j & -RUN); };
            output *line = epilogue.out + (row + i) * epilogue.out_strides[0] + column;
            const int lag = (uint64)line % SECTOR_BYTES / sizeof(output), head = -lag & (RUN - 1);
            const int j = place * RUN - lag;
            const uint4 run = shifted(pack_with(j), pack_with(j + RUN - 1), head * sizeof(output));
            if (j >= begin && j + RUN <= end) store_16_bytes((uint4 *)(line + j), run);
            if (begin == 0 && place < min(head, end)) line[place] = *at(i, place);
            if (end > LINE) continue;
#pragma unroll 1
            for (int e = min(LINE - lag, head + (end - head & -RUN)) + place; e < end; e += 8)
                if (e >= begin) line[e] = *held(e);
        }
    }

    // Puts the results of a thread's sums in place of the elements of c, if it `adds` those.
    __device__ __forceinline__ void fill(const Epilogue &epilogue, const value *sums,
                                         bool adds) const {
        if (sizeof(output) == 2 && !adds) return fill_by_matrices(epilogue, sums);
        auto blended = [&](value sum, output added) {
            return to_output(apply_epilogue(epilogue, sum, added, adds));
        };
#pragma unroll
        for (int s = 0; s < BOX_COLUMNS / 2; s += 2) {
            const int i = threadIdx.x % 32 / 4 + s % 4 * 4, j = s / 4 * 8 + threadIdx.x % 4 * 2;
            if (TURNED) {
                *at(j, i) = blended(sums[s], *at(j, i));
                *at(j + 1, i) = blended(sums[s + 1], *at(j + 1, i));
            } else {
                const Pair old = *(Pair *)at(i, j);
                *(Pair *)at(i, j) = {blended(sums[s], old.at[0]), blended(sums[s + 1], old.at[1])};
            }
        }
    }

    __device__ __forceinline__ void fill_by_matrices(const Epilogue &epilogue,
                                                     const value *sums) const {
        auto result = [&](int s) {
            return apply_epilogue(epilogue, sums[s], zero_output(), false);
        };
        const int lane = threadIdx.x % 32, i = lane / 8 % 2 * 8;
#pragma unroll
        for (int s = 0; s < BOX_COLUMNS / 2; s += 8) {
            uint pairs[4];
#pragma unroll
            for (int m = 0; m < 4; m++)
                pairs[m] = round_pair<OUTPUT == BFLOAT16>(result(s + 2 * m), result(s + 2 * m + 1));
            const int j = 2 * s + lane / 16 * 8;
            const output *line = TURNED ? at(j + lane % 8, i) : at(i + lane % 8, j);
            store_matrices<TURNED>(shared_address(line), pairs);
        }
    }
};

DEVICE void store_by_thread(output *to, output element) { *to = element; }
DEVICE void store_by_thread(uint4 *to, uint4 run) { store_16_bytes(to, run); }

// A number for each of a tile's columns, spread over a warp's lanes. In so few registers they can
// be read ahead of the product, which hides the wait.
template <typename Number> struct Columns {
    Number held[TILE_N / 32];

    template <typename Read> __device__ Columns(const Extent &extent, int first, Read read) {
#pragma unroll
        for (int i = 0; i < TILE_N / 32; i++)
            held[i] = read(min(first + 32 * i + (int)threadIdx.x % 32, (int)extent.columns - 1));
    }

    // That of the s-th of the columns in which a thread has sums.
    __device__ Number at(int s) const {
        return __shfl_sync(~0u, held[s / 8], s % 8 / 2 * 8 + threadIdx.x % 4 * 2 + s % 2);
    }
};

// Puts the results in place of a warp's sums, where all the rows of c are the same. They then leave
// by the short path.
DEVICE void add_bias(Sums &sums, Epilogue &epilogue, const Columns<output> &bias) {
    if (is_zero(epilogue.beta)) return;
#pragma unroll
    for (int s = 0; s < TILE_N / 4; s++) {
        const output added = bias.at(s);
#pragma unroll
        for (int i = s / 2 * 4 + s % 2; i < s / 2 * 4 + 4; i += 2)
            sums[i] = apply_epilogue(epilogue, sums[i], added, true);
    }
    epilogue.alpha = one(), epilogue.beta = zero();
}

struct BoxWriter {
    const TensorMap &map, &turned_map;
    const Extent &extent;
    int columns;  // Those of the matrix. The extent's end with the tile.
    bool has_maps;
    uchar *boxes;  // BOXES of them, used in turn.
    int turn = 0;

    // `item` is the matrix's place in the tensor map.
    __device__ __forceinline__ void write(const Epilogue &epilogue, int item, int row, int column,
                                          int uplo, const Sums &sums) {
#pragma unroll
        for (int first = 0; first < TILE_N; first += BOX_COLUMNS)
            send<false>(epilogue, item, row, column + first, uplo, sums, first);
        if (!uplo || !extent.mirrored) return;
#pragma unroll
        for (int first = 0; first < TILE_N; first += BOX_COLUMNS)
            send<true>(epilogue, item, column + first, row, uplo, sums, first);
    }

    __device__ bool takes_sectors(const Epilogue &epilogue) const {
        return sizeof(output) == 2 && TRIANGLE != IN_RESULT && !has_maps &&
               epilogue.out_strides[1] == 1;
    }

    // One box, which has the sums from the tile's column `first`.
    template <bool TURNED>
    __device__ __forceinline__ void send(const Epilogue &epilogue, int item, int row, int column,
                                         int uplo, const Sums &all, int first) {
        auto box_at = [&](int place) {
            return Box<TURNED>{boxes + place * BOX_BYTES, extent, row, column, uplo};
        };
        const Box<TURNED> box = box_at(turn), earlier = box_at((turn ? turn : BOXES) - 1);
        const value *sums = all + first / 2;
        if (box.is_empty()) return;
        const bool leads = threadIdx.x % 32 == 0;
        turn = turn + 1 == BOXES ? 0 : turn + 1;
        if (leads) await_stores<BOXES - 1>();
        __syncwarp();

        if (is_zero(epilogue.beta)) {
            box.fill(epilogue, sums, false);
        } else {
            box.pair_with(epilogue.c, epilogue.c_strides,
                          [](auto *near, auto *far) { *near = __ldcg(far); });
            __syncwarp();
            box.fill(epilogue, sums, true);
        }

        publish_shared_memory();
        __syncwarp();
        // A map goes on into the next tile, and into the next bin.
        const int end = extent.columns - column;
        bool is_inside = box.is_inside() && (end >= box.LINE || extent.columns == columns);
#if BINS
        is_inside &= row + 16 <= extent.rows;
#endif
        if (has_maps && is_inside) {
            if (leads)
                store_box(TURNED ? turned_map : map, column, row, item, shared_address(box.memory));
        } else if (takes_sectors(epilogue)) {
            box.store_sectors(epilogue, earlier, -first, min(TILE_N - first, end));
        } else {
            box.pair_with(epilogue.out, epilogue.out_strides,
                          [](auto *near, auto *far) { store_by_thread(far, *near); });
        }
        // Even an empty group counts, so that each box's own is the oldest when its turn comes.
        if (leads) commit_stores();
    }
};

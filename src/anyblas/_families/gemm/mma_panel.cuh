// One factor's way into shared memory, for gemm_mma.cu. A line is a row or column that is
// contiguous in memory, and stays so in a panel. Past the factor's edges a panel holds zeros.
//
// Lines that start on multiples of PIECE bytes are copied in such pieces, of which an asynchronous
// copy needs at least 4. Other lines arrive in the packs that hold them, for which each line's
// padding has room, and are then shifted into place.

#include "gemm/gemm_triangles.h"
#include "gemm/mma_atoms.cuh"
#include "gemm/shifting.cuh"

// The low bits of this are zero as far as those of every line's address are.
DEVICE uint line_address_bits(const input *matrix, const Layout &layout, bool along_depth) {
    return (uint64)matrix | layout.strides[along_depth ? 0 : 1] * sizeof(input);
}

template <bool IS_A_, int OUTER, bool ALONG_DEPTH_, int PIECE> struct Panel {
    static constexpr bool IS_A = IS_A_, ALONG_DEPTH = ALONG_DEPTH_;
    static constexpr int LINES = ALONG_DEPTH ? OUTER : TILE_K, LINE = ALONG_DEPTH ? TILE_K : OUTER;
    static constexpr int PITCH = LINE + (ALONG_DEPTH ? PAD_ALONG_DEPTH : PAD_ALONG_OUTER);
    static constexpr int SIZE = LINES * PITCH;
    static constexpr bool SHIFTS = PIECE < 4;
    // A thread moves GRAIN elements at a time. LANES threads share a line: one for each pack, or as
    // many as divide it and cover no more than 128 bytes.
    static constexpr int BYTES = sizeof(input), GRAIN = SHIFTS ? PACK : PIECE / BYTES;
    static constexpr int EVEN_LINE = (LINE | 8 * PACK) & -(LINE | 8 * PACK);
    static constexpr int LANES = (GRAIN == PACK ? LINE : EVEN_LINE) / GRAIN;
    static constexpr int LINE_STEP = GROUP_SIZE / LANES;
    static constexpr bool HAS_IDLE_THREADS = GROUP_SIZE % LANES;
    static_assert(LINE_STEP > 0 && (!SHIFTS || 32 % LANES == 0), "one warp shifts a line");

    static __device__ constexpr int offset(int outer, int depth) {
        return ALONG_DEPTH ? outer * PITCH + depth : depth * PITCH + outer;
    }

    const int line =
        HAS_IDLE_THREADS && threadIdx.x >= LINE_STEP * LANES ? LINES : threadIdx.x / LANES;
    const int place = threadIdx.x % LANES * GRAIN;
    const int64 line_stride;
    const int outer_size;
    const input *next;

    __device__ Panel(const input *matrix, const Layout &layout, int64 outer, int64 size,
                     int64 begin)
        : line_stride(layout.strides[ALONG_DEPTH ? 0 : 1]),
          outer_size(smaller(size - outer, OUTER)) {
        next = matrix + ((ALONG_DEPTH ? outer : begin) + line) * line_stride +
               (ALONG_DEPTH ? begin : outer) + place;
    }

    // Calls `visit` with each line's distance from the thread's first, its source, and whether the
    // panel has it.
    template <typename Visit> __device__ __forceinline__ void for_each_line(Visit visit) const {
        const input *source = next;
#pragma unroll
        for (int l = 0; l < LINES; l += LINE_STEP, source += LINE_STEP * line_stride)
            visit(l, source, (!HAS_IDLE_THREADS && l + LINE_STEP <= LINES) || l + line < LINES);
    }

    // How far a line lies past a pack's boundary. It is the same in every panel.
    __device__ __forceinline__ int shift_of(const input *source) const {
        return (uint64)(LINE_STEP * BYTES % 16 ? source : next) % 16;
    }

    // Starts to copy the next panel, if any depth is left.
    template <bool THROUGH_L1 = false>
    __device__ __forceinline__ void fetch(input *panel, int depth) {
        const int lines = (ALONG_DEPTH ? outer_size : depth) - line;
        const int left = min(ALONG_DEPTH ? depth : outer_size, LINE) - place;
        const uint first = shared_address(panel + line * PITCH + place);
        for_each_line([&](int l, const input *source, bool is_there) {
            const uint to = first + l * PITCH * BYTES;
            const bool wanted = is_there && depth > 0;
            if constexpr (SHIFTS) {
                // What lies before a factor's first element is in its allocation, which is aligned.
                const int shift = shift_of(source), bytes = l < lines ? left * BYTES + shift : 0;
                const uchar *pack = (const uchar *)source - shift;
                copy_async<16, THROUGH_L1>(to, pack, max(0, min(bytes, 16)), wanted);
                copy_async<16, THROUGH_L1>(to + 16, pack + 16, max(0, bytes - 16),
                                           wanted && place == LINE - PACK);
            } else {
#pragma unroll
                for (int at = 0; at < LINE; at += LANES * GRAIN) {
                    const int bytes = l < lines ? max(0, min(left - at, GRAIN)) * BYTES : 0;
                    copy_async<PIECE, THROUGH_L1>(to + at * BYTES, source + at, bytes, wanted);
                }
            }
        });
        next += ALONG_DEPTH ? TILE_K : TILE_K * line_stride;
    }

    // Puts in place a panel whose copies by this thread have arrived.
    __device__ __forceinline__ void shift(input *panel) const {
        if constexpr (SHIFTS) {
            uint4 *first = (uint4 *)(panel + line * PITCH + place);
            uint4 packs[(LINES + LINE_STEP - 1) / LINE_STEP];
            __syncwarp();
            for_each_line([&](int l, const input *source, bool is_there) {
                const uint4 *pair = first + l * PITCH / PACK;
                if (is_there) packs[l / LINE_STEP] = shifted(pair[0], pair[1], shift_of(source));
            });
            __syncwarp();
            for_each_line([&](int l, const input *, bool is_there) {
                if (is_there) first[l * PITCH / PACK] = packs[l / LINE_STEP];
            });
        }
    }

    // A thread sees its own copies before any barrier, and so masks those.
    __device__ __forceinline__ void mask(input *panel, const Triangle &triangle, int lead) const {
        if (!needs_mask(triangle, lead, OUTER, TILE_K)) return;
#pragma unroll 1
        for (int l = line; l < LINES; l += LINE_STEP) {
#pragma unroll 1
            for (int at = place; at < LINE; at += LANES * GRAIN) {
                input *own = panel + l * PITCH + at;
                const int own_lead = lead + (ALONG_DEPTH ? l - at : at - l);
                if constexpr (GRAIN < PACK) {
                    for (int e = 0; e < GRAIN; e++)
                        own[e] =
                            masked_element(own[e], triangle, own_lead + (ALONG_DEPTH ? -e : e));
                } else if ((uint)(ALONG_DEPTH ? own_lead : -own_lead) < PACK) {
                    ((Pack *)own)->bits = masked(*(Pack *)own, triangle, own_lead, ALONG_DEPTH);
                } else if ((int)triangle.uplo * own_lead < 0) {
                    ((Pack *)own)->bits = zero_pack();
                }
            }
        }
    }
};

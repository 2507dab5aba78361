// out = alpha a b + beta c, on the tensor cores of sm_80 and later. See gemm.h.
//
// The operands' lines are contiguous, and start on multiples of A_PIECE and B_PIECE bytes. Their
// panels stream through a ring of STAGES buffers in shared memory, as they lie in global memory.
// Each warp sums a WARP_M by WARP_N part of the tile, and loads its next strips while it multiplies
// the current ones. If the result HAS_RUNS, its rows are contiguous and aligned to OUT_PIECE.
// A table may put an item off those multiples. Its elements then move one by one.

#define RUN ((int)(OUT_PIECE / sizeof(output)))
#include "gemm/gemm.h"
#include "gemm/mma_atoms.cuh"

constexpr int STRIPS_M = WARP_M / 16, STRIPS_N = WARP_N / 16, STEPS = TILE_K / MMA_K;
static_assert(GROUP_SIZE == 32 * (TILE_M / WARP_M) * (TILE_N / WARP_N), "one warp for each part");
static_assert(STEPS % 2 == 0, "the two sets of strips must end each panel as they began it");

template <int PIECE, typename Element> DEVICE bool is_astray(const Element *item) {
    return HAS_TABLES && PIECE > sizeof(Element) && (uint64)item % PIECE;
}

// One operand's way into shared memory. A line is a row or column that is contiguous in memory.
template <bool IS_A_, int OUTER, bool ALONG_DEPTH_> struct Panel {
    static constexpr bool IS_A = IS_A_, ALONG_DEPTH = ALONG_DEPTH_;
    static constexpr int LINES = ALONG_DEPTH ? OUTER : TILE_K, LINE = ALONG_DEPTH ? TILE_K : OUTER;
    static constexpr int PITCH = LINE + (ALONG_DEPTH ? PAD_ALONG_DEPTH : PAD_ALONG_OUTER);
    static constexpr int SIZE = LINES * PITCH;
    static constexpr int LINE_STEP = GROUP_SIZE / (LINE / PACK);
    static_assert(GROUP_SIZE % (LINE / PACK) == 0, "a thread keeps its place in each line");

    static __device__ constexpr int offset(int outer, int depth) {
        return ALONG_DEPTH ? outer * PITCH + depth : depth * PITCH + outer;
    }

    const int line = threadIdx.x / (LINE / PACK), place = threadIdx.x % (LINE / PACK) * PACK;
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

    template <int PIECE>
    static __device__ __forceinline__ void copy_pack(input *to, const input *from, int count) {
        if constexpr (PIECE < 4) {  // No asynchronous copy is so small.
            ((Pack *)to)->bits = gather_pack(from, 1, count);
        } else {
            const int bytes = count * sizeof(input);
#pragma unroll
            for (int at = 0; at < 16; at += PIECE)
                copy_async<PIECE>(shared_address(to) + at, (const uchar *)from + at,
                                  PIECE == 16 ? bytes : max(0, min(bytes - at, PIECE)));
        }
    }

    template <int PIECE, int UNROLLED>
    __device__ __forceinline__ void copy_lines(input *panel, int depth) const {
        const int lines = (ALONG_DEPTH ? outer_size : depth) - line;
        const int count = max(0, min((ALONG_DEPTH ? depth : outer_size) - place, PACK));
        input *first = panel + line * PITCH + place;
        const input *source = next;
#pragma unroll UNROLLED
        for (int l = 0; l < LINES; l += LINE_STEP, source += LINE_STEP * line_stride)
            if (l + LINE_STEP <= LINES || l + line < LINES)
                copy_pack<PIECE>(first + l * PITCH, source, l < lines ? count : 0);
    }

    // Starts to copy the next panel, with zeros past the operand's edges.
    __device__ __forceinline__ void fetch(input *panel, int depth) {
        constexpr int PIECE = IS_A ? A_PIECE : B_PIECE;
        if (is_astray<PIECE>(next)) copy_lines<sizeof(input), 1>(panel, depth);
        else copy_lines<PIECE, LINES>(panel, depth);
        next += ALONG_DEPTH ? TILE_K : TILE_K * line_stride;
    }

    // A thread sees its own copies before any barrier, and so masks those.
    __device__ __forceinline__ void mask(input *panel, const Triangle &triangle, int lead) const {
        if (!needs_mask(triangle, lead, OUTER, TILE_K)) return;
#pragma unroll 1
        for (int l = line; l < LINES; l += LINE_STEP) {
            Pack &pack = *(Pack *)(panel + l * PITCH + place);
            const int own_lead = lead + (ALONG_DEPTH ? l - place : place - l);
            if ((uint)(ALONG_DEPTH ? own_lead : -own_lead) < PACK)
                pack.bits = masked(pack, triangle, own_lead, ALONG_DEPTH);
            else if ((int)triangle.uplo * own_lead < 0)
                pack.bits = zero_pack();
        }
    }
};

template <typename PanelA, typename PanelB> struct Strips {
    Strip a[STRIPS_M], b[STRIPS_N];

    __device__ __forceinline__ void load(const input *stage, int row, int column, int depth) {
#pragma unroll
        for (int i = 0; i < STRIPS_M; i++)
            a[i] = load_strip<PanelA>(stage + PanelA::offset(row + 16 * i, depth));
#pragma unroll
        for (int j = 0; j < STRIPS_N; j++)
            b[j] =
                load_strip<PanelB>(stage + PanelA::SIZE + PanelB::offset(column + 16 * j, depth));
    }
};

DEVICE int warp_row() { return threadIdx.x / 32 / (TILE_N / WARP_N) * WARP_M; }
DEVICE int warp_column() { return threadIdx.x / 32 % (TILE_N / WARP_N) * WARP_N; }

// The main loop. It leaves shared memory free.
template <bool A_BY_DEPTH, bool B_BY_DEPTH>
DEVICE void add_products(Block (&blocks)[STRIPS_M][2 * STRIPS_N], Task task,
                         const Triangle &triangle, const Extent &extent, const input *a,
                         const Layout &a_layout, const input *b, const Layout &b_layout) {
    using PanelA = Panel<true, TILE_M, A_BY_DEPTH>;
    using PanelB = Panel<false, TILE_N, B_BY_DEPTH>;
    constexpr int STAGE_SIZE = PanelA::SIZE + PanelB::SIZE;
    static_assert(STAGES * STAGE_SIZE * sizeof(input) <= LOCAL_BYTES, "the ring must fit");

    task = clipped(task, triangle);
    input *ring = (input *)dynamic_shared_memory();
    PanelA panel_a(a, a_layout, task.row, extent.rows, task.begin);
    PanelB panel_b(b, b_layout, task.column, extent.columns, task.begin);
    const int depth = task.depth;  // The planner keeps a slice's depth within an int.
    const int row = warp_row(), column = warp_column();
    auto fetch = [&](int stage, int depth_left) {
        if (depth_left > 0) {
            panel_a.fetch(ring + stage * STAGE_SIZE, depth_left);
            panel_b.fetch(ring + stage * STAGE_SIZE + PanelA::SIZE, depth_left);
        }
        commit_copies();
    };
    int lead = lead_of(task, triangle);
    auto await = [&](int stage) {
        await_copies<STAGES - 2>();
        input *panels = ring + stage * STAGE_SIZE;
        if (TRIANGLE == IN_A) panel_a.mask(panels, triangle, lead);
        if (TRIANGLE == IN_B) panel_b.mask(panels + PanelA::SIZE, triangle, lead);
        lead -= TILE_K;
        __syncthreads();
    };

#pragma unroll 1
    for (int stage = 0; stage < STAGES - 1; stage++) fetch(stage, depth - stage * TILE_K);
    await(0);

    Strips<PanelA, PanelB> strips[2];
    strips[0].load(ring, row, column, 0);
    for (int left = depth, stage = 0, free_stage = STAGES - 1; left > 0; left -= TILE_K) {
#pragma unroll
        for (int step = 0; step < STEPS; step++) {
            if (step == STEPS - 1) {
                free_stage = stage;
                stage = stage + 1 == STAGES ? 0 : stage + 1;
                await(stage);  // Past this the next panel is whole, and no warp reads the last.
            }
            strips[(step + 1) % 2].load(ring + stage * STAGE_SIZE, row, column,
                                        (step + 1) % STEPS * MMA_K);
#pragma unroll
            for (int i = 0; i < STRIPS_M; i++)
#pragma unroll
                for (int j = 0; j < 2 * STRIPS_N; j++)
                    multiply_strips(blocks[i][j], widen(strips[step % 2].a[i], a_layout.conjugated),
                                    widen(strips[step % 2].b[j / 2], b_layout.conjugated), j % 2);
            if (step == 0) fetch(free_stage, left - (STAGES - 1) * TILE_K);
        }
    }
    __syncthreads();
}

// A warp's results pass through shared memory, 16 rows at a time, and leave as whole rows.
constexpr int SLAB_PITCH = WARP_N + 8;
static_assert(GROUP_SIZE / 32 * 16 * SLAB_PITCH * sizeof(value) <= LOCAL_BYTES, "slabs must fit");

DEVICE bool takes_runs(const Epilogue &epilogue) {
    return HAS_RUNS && !is_astray<OUT_PIECE>(epilogue.out) && !is_astray<OUT_PIECE>(epilogue.c);
}

DEVICE void write_strip(const Epilogue &epilogue, const Extent &extent, int64 row, int64 column,
                        const Block (&blocks)[2 * STRIPS_N], value *slab) {
    value *mine = slab + lane_index() / 4 * SLAB_PITCH + lane_index() % 4 * 2;
    __syncwarp();
#pragma unroll
    for (int j = 0; j < 2 * STRIPS_N; j++)
#pragma unroll
        for (int i = 0; i < 4; i++) mine[i / 2 * 8 * SLAB_PITCH + 8 * j + i % 2] = blocks[j][i];
    __syncwarp();

    const int rows = smaller(extent.rows - row, 16),
              columns = smaller(extent.columns - column, WARP_N);
    const bool is_inside = TRIANGLE != IN_RESULT ||
                           (extent.uplo > 0 ? row >= column + WARP_N : column >= row + 16);
    if (is_inside && takes_runs(epilogue) && columns % RUN == 0) {
#pragma unroll 2
        for (int at = lane_index() * RUN; at < 16 * WARP_N; at += 32 * RUN) {
            const int i = at / WARP_N, j = at % WARP_N;
            if (i < rows && j < columns)
                write_whole_run(epilogue, row + i, column + j, *(Run *)(slab + i * SLAB_PITCH + j));
        }
    } else {
#pragma unroll 1
        for (int at = lane_index(); at < 16 * WARP_N; at += 32) {
            const int i = at / WARP_N, j = at % WARP_N;
            if (i >= rows || j >= columns) continue;
            const value sum = slab[i * SLAB_PITCH + j];
            if (TRIANGLE == IN_RESULT) write_if_inside(epilogue, extent, row + i, column + j, sum);
            else write_element(epilogue, row + i, column + j, sum);
        }
    }
    if (TRIANGLE == IN_RESULT && extent.mirrored) {
        const int i = lane_index() % 16;
#pragma unroll 2
        for (int j = lane_index() / 16; i < rows && j < columns; j += 2)
            write_mirror(epilogue, extent, row + i, column + j, slab[i * SLAB_PITCH + j]);
    }
}

// Where a lane's two neighbouring sums are a run, they need no slab. The part must be whole.
DEVICE void write_pairs(const Epilogue &epilogue, int64 row, int64 column,
                        const Block (&blocks)[STRIPS_M][2 * STRIPS_N]) {
    row += lane_index() / 4, column += lane_index() % 4 * 2;
#pragma unroll
    for (int i = 0; i < 2 * STRIPS_M; i++)
#pragma unroll
        for (int j = 0; j < 2 * STRIPS_N; j++) {
            Run pair;
#pragma unroll
            for (int k = 0; k < RUN; k++) pair.at[k] = blocks[i / 2][j][i % 2 * 2 + k];
            write_whole_run(epilogue, row + 8 * i, column + 8 * j, pair);
        }
}

KERNEL void gemm_mma(LAUNCH_PARAMETERS, PRODUCT_PARAMETERS) {
    Task task = task_of(enter_group(first_group), work, triangle, extent, batch);
    if (is_zero(read_scalar(alphas, alpha_scalar, batch, task.item))) task.depth = 0;
    a += locate(a_layout, batch, task.item), b += locate(b_layout, batch, task.item);

    Block blocks[STRIPS_M][2 * STRIPS_N] = {};
    add_products<A_ALONG_DEPTH, B_ALONG_DEPTH>(blocks, task, triangle, extent, a, a_layout, b,
                                               b_layout);
    if constexpr (MIRRORED) {
        reflect(&triangle, TRIANGLE == IN_A ? &a_layout : &b_layout);
        add_products<A_ALONG_DEPTH != (TRIANGLE == IN_A), B_ALONG_DEPTH != (TRIANGLE == IN_B)>(
            blocks, task, triangle, extent, a, a_layout, b, b_layout);
    }

    const Epilogue epilogue = open_epilogue(EPILOGUE_ARGUMENTS, task.item, task.slice);
    const int64 row = task.row + warp_row(), column = task.column + warp_column();
    if constexpr (HAS_RUNS && RUN == 2 && OUT_PIECE == 16 && TRIANGLE != IN_RESULT)
        if (takes_runs(epilogue) && is_zero(epilogue.beta) && row + WARP_M <= extent.rows &&
            column + WARP_N <= extent.columns)
            return write_pairs(epilogue, row, column, blocks);
    value *slab = (value *)dynamic_shared_memory() + threadIdx.x / 32 * 16 * SLAB_PITCH;
#pragma unroll
    for (int i = 0; i < STRIPS_M; i++)
        write_strip(epilogue, extent, row + 16 * i, column, blocks[i], slab);
}

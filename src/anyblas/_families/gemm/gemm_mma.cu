// out = alpha a b + beta c, on the tensor cores of sm_75 and later. See gemm.h.
//
// The factors' panels stream through a ring of STAGES buffers in shared memory. Each warp sums a
// WARP_M by WARP_N part of the tile, and loads its next strips while it multiplies the current
// ones. One kernel serves every alignment, which it finds from the addresses.

#define RUN ((int)(16 / sizeof(output)))
#include "gemm/gemm.h"
#include "gemm/mma_panel.cuh"
#include "gemm/partials.cuh"

constexpr int STRIPS_M = WARP_M / 16, STRIPS_N = WARP_N / 16, STEPS = TILE_K / MMA_K;
static_assert(GROUP_SIZE == 32 * (TILE_M / WARP_M) * (TILE_N / WARP_N), "one warp for each part");
static_assert(STEPS % 2 == 0, "the two sets of strips must end each panel as they began it");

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

// Panels of b are fetched a step after those of a, which spreads the copies among the products.
constexpr int B_STEP = STEPS > 2;

// The main loop. It leaves shared memory free.
template <bool A_BY_DEPTH, bool B_BY_DEPTH, int PIECE>
DEVICE void add_panels(Block (&blocks)[STRIPS_M][2 * STRIPS_N], Task task,
                       const Triangle &triangle, const Extent &extent, const input *a,
                       const Layout &a_layout, const input *b, const Layout &b_layout) {
    using PanelA = Panel<true, TILE_M, A_BY_DEPTH, PIECE>;
    using PanelB = Panel<false, TILE_N, B_BY_DEPTH, PIECE>;
    constexpr int STAGE_SIZE = PanelA::SIZE + PanelB::SIZE;
    static_assert(STAGES * STAGE_SIZE * sizeof(input) <= LOCAL_BYTES, "the ring must fit");

    task = clipped(task, triangle);
    input *ring = (input *)dynamic_shared_memory();
    PanelA panel_a(a, a_layout, task.row, extent.rows, task.begin);
    PanelB panel_b(b, b_layout, task.column, extent.columns, task.begin);
    const int depth = task.depth;  // The planner keeps a slice's depth within an int.
    const int row = warp_row(), column = warp_column();
    int lead = lead_of(task, triangle);
    auto await = [&](int stage, bool is_needed) {
        await_copies<STAGES - 2>();
        input *panels = ring + stage * STAGE_SIZE;
        if (is_needed) panel_a.shift(panels), panel_b.shift(panels + PanelA::SIZE);
        if (TRIANGLE == IN_A) panel_a.mask(panels, triangle, lead);
        if (TRIANGLE == IN_B) panel_b.mask(panels + PanelA::SIZE, triangle, lead);
        lead -= TILE_K;
        __syncthreads();
    };

    // Where all the groups read one tiny b, L2 could not serve them fast enough from so few lines.
    const bool is_b_tiny = extent.columns <= TILE_N && extent.rows > 256 * TILE_M;
#pragma unroll 1
    for (int stage = 0, left = depth; stage < STAGES - 1; stage++, left -= TILE_K) {
        if (left > 0) {
            panel_a.fetch(ring + stage * STAGE_SIZE, left);
            input *panel = ring + stage * STAGE_SIZE + PanelA::SIZE;
            if ((PIECE == 16 || PIECE < 4) && is_b_tiny) panel_b.template fetch<true>(panel, left);
            else panel_b.fetch(panel, left);
        }
        commit_copies();
    }
    await(0, true);

    Strips<PanelA, PanelB> strips[2];
    strips[0].load(ring, row, column, 0);
    for (int left = depth, stage = 0, free_stage = STAGES - 1; left > 0; left -= TILE_K) {
#pragma unroll
        for (int step = 0; step < STEPS; step++) {
            if (step == STEPS - 1) {
                free_stage = stage;
                stage = stage + 1 == STAGES ? 0 : stage + 1;
                // Past this the next panel is whole, and no warp reads the last.
                await(stage, left > TILE_K);
            }
            strips[(step + 1) % 2].load(ring + stage * STAGE_SIZE, row, column,
                                        (step + 1) % STEPS * MMA_K);
#pragma unroll
            for (int i = 0; i < STRIPS_M; i++)
#pragma unroll
                for (int j = 0; j < 2 * STRIPS_N; j++)
                    multiply_strips(blocks[i][j], widen(strips[step % 2].a[i], a_layout.conjugated),
                                    widen(strips[step % 2].b[j / 2], b_layout.conjugated), j % 2);
            // Small pieces of small elements cost more to prepare in vain than a branch does.
            const int ahead = left - (STAGES - 1) * TILE_K;
            const bool skips = sizeof(input) < 4 && PIECE < 16 && ahead <= 0;
            input *free_panels = ring + free_stage * STAGE_SIZE;
            if (step == 0 && !skips) panel_a.fetch(free_panels, ahead);
            if (step == B_STEP && !skips) panel_b.fetch(free_panels + PanelA::SIZE, ahead);
            if (step == B_STEP) commit_copies();
        }
    }
    __syncthreads();
}

// The loop is compiled for each alignment, since a branch within it would cost an eighth of its
// speed.
template <bool A_BY_DEPTH, bool B_BY_DEPTH>
DEVICE void add_products(Block (&blocks)[STRIPS_M][2 * STRIPS_N], const Task &task,
                         const Triangle &triangle, const Extent &extent, const input *a,
                         const Layout &a_layout, const input *b, const Layout &b_layout) {
    // Small elements are shifted into place as fast as they would come in pieces of 4 bytes.
    constexpr int BYTES = sizeof(input), WORD = BYTES < 4 ? 8 : BYTES;
    const uint bits =
        line_address_bits(a, a_layout, A_BY_DEPTH) | line_address_bits(b, b_layout, B_BY_DEPTH);
#define ADD_IN_PIECES(piece)                                                                  \
    add_panels<A_BY_DEPTH, B_BY_DEPTH, piece>(blocks, task, triangle, extent, a, a_layout, b, \
                                              b_layout)
    if (BYTES == 16 || bits % 16 == 0) ADD_IN_PIECES(16);
    else if (BYTES == WORD || bits % WORD == 0) ADD_IN_PIECES(WORD);
    else ADD_IN_PIECES(BYTES);
#undef ADD_IN_PIECES
}

// A warp's results pass through shared memory, 16 rows at a time, and leave as whole rows.
constexpr int SLAB_PITCH = WARP_N + 8;
static_assert(GROUP_SIZE / 32 * 16 * SLAB_PITCH * sizeof(value) <= LOCAL_BYTES, "slabs must fit");

DEVICE bool has_packed_rows(const output *matrix, const int64 (&strides)[2]) {
    return strides[1] == 1 && ((uint64)matrix | strides[0] * sizeof(output)) % 16 == 0;
}

DEVICE bool takes_runs(const Epilogue &epilogue) {
    return has_packed_rows(epilogue.out, epilogue.out_strides) &&
           (is_zero(epilogue.beta) || has_packed_rows(epilogue.c, epilogue.c_strides));
}

// Writes a slab element by element, with each lane in a column. Any c is read ahead of the writes.
template <bool GENERAL>
DEVICE void write_columns(const Epilogue &epilogue, int64 row, int64 column, int rows, int columns,
                          const value *slab) {
    constexpr int LANES = WARP_N % 32 ? 16 : 32, STEP = 32 / LANES, AHEAD = GENERAL ? 4 : 16 / STEP;
    const int first = lane_index() / LANES;
#pragma unroll 1
    for (int j = lane_index() % LANES; j < columns; j += LANES) {
        output *to = epilogue.out + (row + first) * epilogue.out_strides[0] +
                     (column + j) * epilogue.out_strides[1];
#pragma unroll 1
        for (int i = first; i < (GENERAL ? rows : STEP); i += AHEAD * STEP) {
            output added[AHEAD] = {};
            value sums[AHEAD];
#pragma unroll
            for (int e = 0; e < AHEAD; e++) {
                sums[e] = slab[(i + e * STEP) * SLAB_PITCH + j];
                if (GENERAL && i + e * STEP < rows)
                    added[e] = read_added(epilogue, row + i + e * STEP, column + j);
            }
#pragma unroll
            for (int e = 0; e < AHEAD; e++, to += STEP * epilogue.out_strides[0])
                if (i + e * STEP < rows)
                    *to = to_output(apply_epilogue(epilogue, sums[e], added[e], GENERAL));
        }
    }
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
    const bool is_inside =
        TRIANGLE != IN_RESULT || is_within_triangle(extent, row, column, 16, WARP_N);
    if (is_inside && takes_runs(epilogue) && columns % RUN == 0) {
#pragma unroll 2
        for (int at = lane_index() * RUN; at < 16 * WARP_N; at += 32 * RUN) {
            const int i = at / WARP_N, j = at % WARP_N;
            if (i < rows && j < columns)
                write_whole_run(epilogue, row + i, column + j, *(Run *)(slab + i * SLAB_PITCH + j));
        }
    } else if (is_inside) {
        if (is_zero(epilogue.beta))
            write_columns<false>(epilogue, row, column, rows, columns, slab);
        else
            write_columns<true>(epilogue, row, column, rows, columns, slab);
    } else {
#pragma unroll 1
        for (int at = lane_index(); at < 16 * WARP_N; at += 32) {
            const int i = at / WARP_N, j = at % WARP_N;
            if (i < rows && j < columns)
                write_if_inside(epilogue, extent, row + i, column + j, slab[i * SLAB_PITCH + j]);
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
#if BINS
    const Bin bin = enter_bin(&task, first_bin(), BIN_ARGUMENTS);
    MOVE_TO(bin);
    if (BINS == OF_ROWS) extent.rows = bin.size;
    if (task.row >= extent.rows) return;
#endif

    Block blocks[STRIPS_M][2 * STRIPS_N] = {};
    add_products<A_ALONG_DEPTH, B_ALONG_DEPTH>(blocks, task, triangle, extent, a, a_layout, b,
                                               b_layout);
    if constexpr (MIRRORED) {
        reflect(&triangle, TRIANGLE == IN_A ? &a_layout : &b_layout);
        add_products<A_ALONG_DEPTH != (TRIANGLE == IN_A), B_ALONG_DEPTH != (TRIANGLE == IN_B)>(
            blocks, task, triangle, extent, a, a_layout, b, b_layout);
    }

    const int64 row = task.row + warp_row(), column = task.column + warp_column();
    if constexpr (NARROWS)
        if (work.leaves_partials) {
#pragma unroll
            for (int i = 0; i < STRIPS_M; i++)
                write_partials<WARP_N>(out, out_layout, batch, extent, task, row + 16 * i, column,
                                       [&](int s) { return blocks[i][s / 4][s % 4]; });
            return;
        }
    const Epilogue epilogue = open_epilogue(EPILOGUE_ARGUMENTS, task.item, task.slice);
    if constexpr (RUN == 2 && TRIANGLE != IN_RESULT)
        if (takes_runs(epilogue) && is_zero(epilogue.beta) && row + WARP_M <= extent.rows &&
            column + WARP_N <= extent.columns)
            return write_pairs(epilogue, row, column, blocks);
    value *slab = (value *)dynamic_shared_memory() + threadIdx.x / 32 * 16 * SLAB_PITCH;
#pragma unroll
    for (int i = 0; i < STRIPS_M; i++)
        write_strip(epilogue, extent, row + 16 * i, column, blocks[i], slab);
}

// out = alpha a b + beta c, on Hopper's tensor cores. See gemm.h.
//
// Each group stays on its multiprocessor and takes tile after tile. One thread feeds a ring of
// STAGES buffers through TMA, and runs ahead into the next tile. Each 64 rows of the
// tile belong to a warp group. The CLUSTER groups of a cluster take tiles above each other, and
// each fetches a part of their common panel of b for all. The feeder's three idle warps mask a
// triangular factor's panels while those wait in the ring.
//
// So that the last wave of tiles fills the device, those of a plain product have a `width` of
// their own, which may leave out part of their last 64 columns.
//
// With two PARTS, the operands come from split_tf32.cu, and a stage holds a high and a low panel of
// each. Factors of float8 come with scales, and b's type is B_INPUT.

#define RUN ((int)(16 / sizeof(output)))
#define FEW_TASKS
#include "gemm/gemm.h"
#include "gemm/partials.cuh"
#include "gemm/wgmma_epilogue.cuh"

#ifdef B_INPUT
#include "gemm/scales.h"
constexpr bool IS_FLOAT8 = true;
#else
#define SCALE_PARAMETERS
constexpr bool IS_FLOAT8 = false;
#endif

constexpr int LINE = 128 / sizeof(input);  // A panel's depth.
constexpr int MULTIPLIERS = TILE_M / 64 * 4;  // In warps. The feeding warp group comes after them.
constexpr bool MASKS = TRIANGLE == IN_A || TRIANGLE == IN_B;
constexpr int FIRST_MASKER = 32 * MULTIPLIERS + 32, MASKERS = 96;  // In threads.
constexpr int A_BYTES = TILE_M * 128, B_BYTES = TILE_N * 128;
constexpr int STAGE_BYTES = PARTS * (A_BYTES + B_BYTES);
constexpr int SQUARE_BYTES = 64 * 128;  // A box whose lines lie along the outer axis.
constexpr int BOXES_START = STAGES * STAGE_BYTES;
constexpr int BARRIERS_START = BOXES_START + MULTIPLIERS * BOXES * BOX_BYTES;
static_assert(TILE_K == PARTS * LINE && GROUP_SIZE == 32 * MULTIPLIERS + 128, "as planned");
static_assert(BARRIERS_START + 24 * STAGES <= LOCAL_BYTES, "all must fit");
static_assert(TILE_N % 64 == 0 && CLUSTER <= 2, "each group fetches whole periods of the swizzle");

// A place in the ring. Each stage has barriers for being full, ready to multiply, and empty.
struct Ring {
    uint start;
    int stage = 0;
    uint lap = 0;

    __device__ uint a_panel(int part) const { return start + stage * STAGE_BYTES + part * A_BYTES; }
    __device__ uint b_panel(int part) const { return a_panel(PARTS) + part * B_BYTES; }
    __device__ uint full() const { return start + BARRIERS_START + 24 * stage; }
    __device__ uint empty() const { return full() + 8; }
    __device__ uint ready() const { return full() + (MASKS ? 16 : 0); }
    __device__ void advance() {
        if (++stage == STAGES) stage = 0, lap ^= 1;
    }
};

// The part of a panel of `width` that the group of that rank fetches for all GROUPS.
template <bool ALONG_DEPTH, int OUTER, int GROUPS>
DEVICE void fetch_panel(uint to, const TensorMap &map, int outer, int width, int depth, int item,
                        int rank, uint barrier) {
    const int line = rank * ((ALONG_DEPTH ? width : LINE) / GROUPS);
    if constexpr (ALONG_DEPTH) {
        load_box<GROUPS>(to + 128 * line, map, depth, outer + line, item, barrier);
    } else {
#pragma unroll
        for (int i = 0; i < OUTER / 64; i++)
            load_box<GROUPS>(to + i * SQUARE_BYTES + 128 * line, map, outer + 64 * i, depth + line,
                             item, barrier);
    }
}

template <int WIDTH>
DEVICE void multiply_panels(Sums &sums, uint a_panel, uint b_panel, bool adds) {
    const uint64 a = describe_panel(a_panel, SQUARE_BYTES),
                 b = describe_panel(b_panel, SQUARE_BYTES);
    // A quarter of the depth is 32 bytes along each line, or 16 lines. Descriptors count 16 bytes.
#pragma unroll
    for (int step = 0; step < 4; step++)
        start_product<WIDTH>(sums, a + step * (A_ALONG_DEPTH ? 2 : 128),
                             b + step * (B_ALONG_DEPTH ? 2 : 128), adds || step > 0);
}

// A thread takes whole lines. Line l holds its pack p at place p ^ l % 8.
template <bool ALONG_DEPTH, int OUTER>
DEVICE void mask_panel(const Ring &ring, uint start, Triangle triangle, int lead) {
    if (!needs_mask(triangle, lead, OUTER, LINE)) return;
    Pack *packs = (Pack *)(dynamic_shared_memory() + (start - ring.start));
    const int outward = ALONG_DEPTH ? triangle.uplo : -triangle.uplo;  // Along a line.
#pragma unroll 1
    for (int part = 0; part < PARTS; part++, packs += OUTER * 8) {
#pragma unroll 1
        for (int l = threadIdx.x - FIRST_MASKER; l < OUTER; l += MASKERS) {
            const int diagonal = ALONG_DEPTH ? lead + l : (l & 63) - (l & ~63) - lead;
            const int within = diagonal & (PACK - 1), crossed = (diagonal - within) / PACK;
#pragma unroll
            for (int p = 0; p < 8; p++)
                if (outward * (p - crossed) > 0) packs[8 * l + (p ^ l & 7)].bits = zero_pack();
            if ((uint)crossed >= 8) continue;
            Pack &pack = packs[8 * l + (crossed ^ l & 7)];
            pack.bits = masked(pack, triangle, ALONG_DEPTH ? within : -within, ALONG_DEPTH);
        }
        if (triangle.diagonal == UNIT_DIAGONAL) triangle.diagonal = ZERO_DIAGONAL;  // The low part.
    }
    publish_shared_memory();
}

DEVICE void mask_tile(Ring &ring, int steps, const Triangle &triangle, int lead) {
#pragma unroll 1
    for (; steps > 0; steps--, lead -= LINE, ring.advance()) {
        await_phase(ring.full(), ring.lap);
        if (TRIANGLE == IN_A)
            mask_panel<A_ALONG_DEPTH, TILE_M>(ring, ring.a_panel(0), triangle, lead);
        else
            mask_panel<B_ALONG_DEPTH, TILE_N>(ring, ring.b_panel(0), triangle, lead);
        __syncwarp();
        if (threadIdx.x % 32 == 0) arrive(ring.ready());
    }
}

DEVICE void release(uint empty) {
    const int lane = threadIdx.x % 32;
    if (CLUSTER == 1 && lane == 0) arrive(empty);
    if (CLUSTER > 1 && lane < CLUSTER) arrive_in(lane, empty);
}

template <int WIDTH> DEVICE void multiply_tile(Sums &sums, Ring &ring, int steps, uint a_offset) {
    if constexpr (PARTS == 1 && !IS_FLOAT8) {
        // One stage's products run while the next are issued, so each is released a step late.
        uint previous = 0;
#pragma unroll 1
        for (int step = 0; step < steps; step++, ring.advance()) {
            await_phase(ring.ready(), ring.lap);
            begin_products();
            multiply_panels<WIDTH>(sums, ring.a_panel(0) + a_offset, ring.b_panel(0), true);
            commit_products();
            await_products<1>(sums);
            if (step > 0) release(previous);
            previous = ring.empty();
        }
        await_products<0>(sums);
        if (steps > 0) release(previous);
    } else {
        // Tensor cores truncate their sums, so each stage's is added to the total by ordinary
        // rounding.
        Sums stage_sums = {};
#pragma unroll 1
        for (int step = 0; step < steps; step++, ring.advance()) {
            await_phase(ring.ready(), ring.lap);
            auto multiply = [&](int a_part, int b_part, bool adds) {
                multiply_panels<WIDTH>(stage_sums, ring.a_panel(a_part) + a_offset,
                                       ring.b_panel(b_part), adds);
            };
            begin_products();
            if constexpr (PARTS == 2) multiply(1, 0, false), multiply(0, 1, true);
            multiply(0, 0, PARTS == 2);
            commit_products();
            await_products<0>(stage_sums);
            release(ring.empty());
#pragma unroll
            for (int i = 0; i < WIDTH / 2; i++) sums[i] += stage_sums[i];
        }
    }
}

#ifdef B_INPUT
// The scales of a warp's sums, which start at that row and column.
struct SumScales {
    float upper, lower;
    Columns<float> across;

    __device__ SumScales(const Extent &extent, int row, int column, Scales rows, Scales columns)
        : across(extent, column, [&](int j) { return scale_at(columns, j); }) {
        const int last = extent.rows - 1, own = row + threadIdx.x % 32 / 4;
        upper = scale_at(rows, min(own, last)), lower = scale_at(rows, min(own + 8, last));
    }

    __device__ void apply(Sums &sums) const {
#pragma unroll
        for (int s = 0; s < TILE_N / 4; s++) {
            const float scale = across.at(s);
            value *pair = sums + s / 2 * 4 + s % 2;
            pair[0] = pair[0] * upper * scale, pair[2] = pair[2] * lower * scale;
        }
    }
};
#endif

// Makes the compiler read these parameters here, and not where they are first needed.
DEVICE void settle(Epilogue &epilogue, const Extent &extent, int64 has_out_map,
                   int64 leaves_partials) {
    asm volatile("" : "+l"(epilogue.out), "+l"(epilogue.out_strides[0]),
                      "+r"((uint &)epilogue.alpha), "+r"((uint &)epilogue.beta)
                    : "l"(extent.rows), "l"(extent.packed), "l"(has_out_map), "l"(leaves_partials));
}

#if CLUSTER > 1
#define IN_CLUSTERS __cluster_dims__(CLUSTER, 1, 1)
#else
#define IN_CLUSTERS
#endif

// An operand's `items` is 0 if the whole batch shares it, and else 1. The two panels have
// `fetched_lines` between them, and past those they hold anything.
KERNEL IN_CLUSTERS
void gemm_wgmma(LAUNCH_PARAMETERS, const __grid_constant__ TensorMap a_map,
                const __grid_constant__ TensorMap b_map, const __grid_constant__ TensorMap out_map,
                const __grid_constant__ TensorMap turned_map,
                EPILOGUE_PARAMETERS, GemmWork work, Triangle triangle,
                int64 tile_width, int64 fetched_lines,
                int64 a_items, int64 b_items, int64 has_out_map BIN_PARAMETERS SCALE_PARAMETERS) {
    uchar *memory = dynamic_shared_memory();
    Ring ring = {shared_address(memory)};
    const int warp = __shfl_sync(~0u, threadIdx.x / 32, 0), rank = blockIdx.x % CLUSTER;
    if (threadIdx.x == 32 * MULTIPLIERS) {
        prefetch_map(a_map), prefetch_map(b_map);
        for (Ring each = ring; !each.lap; each.advance()) {
            initialize_barrier(each.full(), 1);
            if (MASKS) initialize_barrier(each.ready(), MASKERS / 32);
            initialize_barrier(each.empty(), MULTIPLIERS * CLUSTER);
        }
        publish_barriers();
    }
    if (CLUSTER > 1) synchronize_cluster();
    else __syncthreads();
    const int64 first_task = enter_group(first_group) / CLUSTER;
    const int64 tasks = task_count(work, extent, batch);
    const int width = TRIANGLE ? TILE_N : tile_width, columns = extent.columns;

#if BINS
    Bin bin = first_bin();
    auto b_item_of = [&](const Task &) { return (int)bin.index; };
#else
    auto b_item_of = [](const Task &task) { return task.item; };
#endif
    auto for_each_task = [&](auto visit) {
        for (int64 number = first_task; number < tasks; number += gridDim.x / CLUSTER) {
            Task task = clipped(task_of(number, work, triangle, extent, batch), triangle);
#if BINS
            bin = enter_bin(&task, bin, BIN_ARGUMENTS);
            if (task.row >= bin.size) continue;
            task.row += bin.start, extent.rows = bin.start + bin.size;
#endif
            task.row += rank * TILE_M, task.column = (uint)task.column / TILE_N * width;
            if (!TRIANGLE) extent.columns = min((int)task.column + width, columns);
            const bool skips = is_zero(read_scalar(alphas, alpha_scalar, batch, task.item));
            visit(task, skips ? 0 : ((int)task.depth + TILE_K - 1) / TILE_K);
        }
    };

    if (warp >= MULTIPLIERS) {
        if (MULTIPLIERS > 4) shrink_registers<56>();
        if (threadIdx.x == 32 * MULTIPLIERS)
            for_each_task([&](const Task &task, int steps) {
                const int a_item = task.item * a_items, b_item = b_item_of(task) * b_items;
#pragma unroll 1
                for (int depth = task.begin; steps > 0; steps--, ring.advance()) {
                    await_phase(ring.empty(), ring.lap ^ 1);
                    arrive_expecting(ring.full(), PARTS * 128 * fetched_lines);
#pragma unroll
                    for (int part = 0; part < PARTS; part++, depth += LINE) {
                        fetch_panel<A_ALONG_DEPTH, TILE_M, 1>(ring.a_panel(part), a_map, task.row,
                                                              TILE_M, depth, a_item, 0, ring.full());
                        fetch_panel<B_ALONG_DEPTH, TILE_N, CLUSTER>(ring.b_panel(part), b_map,
                                                                    task.column, width, depth,
                                                                    b_item, rank, ring.full());
                    }
                }
            });
        if (MASKS && threadIdx.x >= FIRST_MASKER)
            for_each_task([&](const Task &task, int steps) {
                mask_tile(ring, steps, triangle, lead_of(task, triangle));
            });
    } else {
        if (MULTIPLIERS > 4) grow_registers<224>();
        if (threadIdx.x == 0 && has_out_map) prefetch_map(out_map);
        BoxWriter writer = {out_map, turned_map, extent, columns, has_out_map != 0,
                            memory + BOXES_START + warp * BOXES * BOX_BYTES};
        for_each_task([&](const Task &task, int steps) {
            // One warp group has registers to spare, and reads these while its panels arrive.
            auto opened = [&] { return open_epilogue(EPILOGUE_ARGUMENTS, task.item, task.slice); };
            Epilogue early = opened();
            if (MULTIPLIERS == 4) settle(early, extent, has_out_map, work.leaves_partials);
#if HAS_BIAS
            const Columns<output> bias(extent, task.column,
                                       [&](int j) { return read_added(early, 0, j); });
#endif
#ifdef B_INPUT
            const SumScales scales(extent, task.row + 16 * warp, task.column,
                                   SCALES_OF(row, task.item), SCALES_OF(column, task.item));
#endif
            Sums sums = {};
#define MULTIPLY_AT(n) \
    if (width == n) multiply_tile<n>(sums, ring, steps, warp / 4 * SQUARE_BYTES); else
            EACH_WIDTH(MULTIPLY_AT) __builtin_unreachable();
#ifdef B_INPUT
            if (steps > 0) scales.apply(sums);
#endif
            if constexpr (NARROWS)
                if (work.leaves_partials)
                    return write_partials<TILE_N>(out, out_layout, batch, extent, task,
                                                  task.row + 16 * warp, task.column,
                                                  [&](int s) { return sums[s]; });
            // A task on the diagonal has both halves already, and with one part they agree exactly.
            const bool is_whole = PARTS == 1 && extent.mirrored &&
                                  task.row - rank * TILE_M == task.column;
            Epilogue epilogue = MULTIPLIERS == 4 ? early : opened();
#if HAS_BIAS
            add_bias(sums, epilogue, bias);
#endif
            writer.write(epilogue, task.slice * batch.count + task.item, task.row + 16 * warp,
                         task.column, TRIANGLE == IN_RESULT && !is_whole ? extent.uplo : 0, sums);
        });
        if (threadIdx.x % 32 == 0) await_stores<0>();
    }
    // A group's shared memory must outlast the others' arrivals at its barriers.
    if (CLUSTER > 1) synchronize_cluster();
}

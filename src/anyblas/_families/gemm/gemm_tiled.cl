// out = alpha a b + beta c, on any device, for operands of any strides. See gemm.h.
//
// Each thread sums THREAD_M by THREAD_N results, in runs that are spread across the tile so that
// neighbouring threads read neighbouring local memory. While one pair of panels is multiplied from
// local memory, the next is on its way to registers.

#define RUN ((int)(16 / sizeof(value)))
#include "gemm/gemm.h"
#include "common/long_sum.h"

#define THREAD_ROWS (TILE_M / THREAD_M)
#define THREAD_COLUMNS (TILE_N / THREAD_N)
// Threads fill strips of this many columns, so that a warp is nearly square.
#define STRIP (THREAD_COLUMNS < 8 ? THREAD_COLUMNS : 8)

// In runs. The extra one spreads a transposing store over the banks.
#define PITCH(tile) ((tile) / RUN + 1)
#define PACKS_IN(tile) ((tile) * TILE_K / PACK)
#define FETCHES ((PACKS_IN(TILE_M > TILE_N ? TILE_M : TILE_N) + GROUP_SIZE - 1) / GROUP_SIZE)

REQUIRE(a_thread_has_whole_runs, THREAD_M % RUN == 0 && THREAD_N % RUN == 0);
REQUIRE(lines_are_whole_packs, TILE_M % PACK == 0 && TILE_N % PACK == 0 && TILE_K % PACK == 0);
REQUIRE(a_group_spans_any_line, GROUP_SIZE * PACK % TILE_M == 0 &&
        GROUP_SIZE * PACK % TILE_N == 0 && GROUP_SIZE * PACK % TILE_K == 0);

// A thread's part in moving one operand. A line is a row or column that is contiguous in memory.
typedef struct {
    int tile;
    bool along_depth;
    int line, place, line_step;  // The thread's first pack, and the lines between its packs.
    GLOBAL const input *next;
    int64 line_stride, place_stride;
    int outer_size;
    bool whole;  // Whether its packs are aligned and within the outer size.
    Pack packs[FETCHES];
} Mover;

DEVICE Mover start_mover(GLOBAL const input *corner, const Layout layout, int64 outer_size,
                         bool packed, const int tile, const bool along_depth) {
    const int packs_in_line = (along_depth ? TILE_K : tile) / PACK;
    Mover mover;
    mover.tile = tile, mover.along_depth = along_depth;
    mover.line = thread_index() / packs_in_line;
    mover.place = thread_index() % packs_in_line * PACK;
    mover.line_step = GROUP_SIZE / packs_in_line;
    mover.line_stride = layout.strides[along_depth ? 0 : 1];
    mover.place_stride = layout.strides[along_depth ? 1 : 0];
    mover.next = corner + mover.line * mover.line_stride + mover.place * mover.place_stride;
    mover.outer_size = smaller(outer_size, tile);
    mover.whole = packed && mover.outer_size >= (along_depth ? tile : mover.place + PACK);
    return mover;
}

DEVICE bool has_pack(const Mover *mover, int f) {
    return (f + 1) * GROUP_SIZE <= PACKS_IN(mover->tile) ||
           f * GROUP_SIZE + thread_index() < PACKS_IN(mover->tile);
}

// Reads the next panel into registers, with zeros past the operand's edges.
DEVICE void fetch(Mover *mover, int depth_left) {
    const int64 pack_stride = mover->line_step * mover->line_stride;
    if (mover->whole && depth_left >= TILE_K) {
#pragma unroll
        for (int f = 0; f < FETCHES; f++)
            if (has_pack(mover, f)) mover->packs[f].bits = load_pack(mover->next + f * pack_stride);
    } else {
        const int depth = smaller(depth_left, TILE_K);
        const int lines = mover->along_depth ? mover->outer_size : depth;
        const int places = mover->along_depth ? depth : mover->outer_size;
#pragma unroll
        for (int f = 0; f < FETCHES; f++) {
            const int count =
                mover->line + f * mover->line_step < lines ? places - mover->place : 0;
            if (has_pack(mover, f))
                mover->packs[f].bits =
                    gather_pack(mover->next + f * pack_stride, mover->place_stride, count);
        }
    }
    mover->next += TILE_K * (mover->along_depth ? mover->place_stride : mover->line_stride);
}

DEVICE void mask(Mover *mover, const Triangle triangle, int lead) {
    // No routine has a triangular factor of integers, and Mesa 25 crashes on compiling their mask.
    if (ACCUMULATOR == INT32 || !needs_mask(triangle, lead, mover->tile, TILE_K)) return;
#pragma unroll
    for (int f = 0; f < FETCHES; f++) {
        const int ahead = mover->line + f * mover->line_step - mover->place;
        const int own_lead = lead + (mover->along_depth ? ahead : -ahead);
        mover->packs[f].bits = masked(mover->packs[f], triangle, own_lead, mover->along_depth);
    }
}

// Stores the fetched panel, with its outer axis contiguous.
DEVICE void deposit(const Mover *mover, const Layout layout, LOCAL Run *panel) {
#pragma unroll
    for (int f = 0; f < FETCHES; f++) {
        if (!has_pack(mover, f)) continue;
        const int line = mover->line + f * mover->line_step;
#pragma unroll
        for (int r = 0; r < PACK / RUN; r++) {
            const int place = mover->place + r * RUN;
            Run run;
#pragma unroll
            for (int i = 0; i < RUN; i++) {
                run.at[i] = interpret(layout, mover->packs[f].at[r * RUN + i]);
                if (mover->along_depth)
                    ((LOCAL value *)panel)[(place + i) * PITCH(mover->tile) * RUN + line] =
                        run.at[i];
            }
            if (!mover->along_depth) panel[line * PITCH(mover->tile) + place / RUN] = run;
        }
    }
}

// The place in the tile of a thread's i-th row or column.
DEVICE int spread(int thread, int threads, int i) {
    return (i / RUN * threads + thread) * RUN + i % RUN;
}

// The panels start at the thread's first run of each.
DEVICE void multiply_panels(Run sums[THREAD_M][THREAD_N / RUN], LOCAL const Run *a_panel,
                            LOCAL const Run *b_panel) {
#pragma unroll
    for (int k = 0; k < TILE_K; k++) {
        Run as[THREAD_M / RUN], bs[THREAD_N / RUN];
#pragma unroll
        for (int i = 0; i < THREAD_M / RUN; i++)
            as[i] = a_panel[k * PITCH(TILE_M) + i * THREAD_ROWS];
#pragma unroll
        for (int j = 0; j < THREAD_N / RUN; j++)
            bs[j] = b_panel[k * PITCH(TILE_N) + j * THREAD_COLUMNS];
#pragma unroll
        for (int i = 0; i < THREAD_M; i++)
#pragma unroll
            for (int j = 0; j < THREAD_N; j++)
                sums[i][j / RUN].at[j % RUN] = multiply_add(
                    as[i / RUN].at[i % RUN], bs[j / RUN].at[j % RUN], sums[i][j / RUN].at[j % RUN]);
    }
}

#define SUM_AT(sums, i) (sums)[(i) / THREAD_N][(i) % THREAD_N / RUN].at[(i) % RUN]
#define PANELS_IN_CHAIN ((LONGEST_CHAIN / (1 + IS_COMPLEX) + TILE_K - 1) / TILE_K)

// Until the first time, `totals` holds nothing, so that a short sum never touches it.
DEVICE void carry_sums(value *totals, Run sums[THREAD_M][THREAD_N / RUN], bool is_first) {
#pragma unroll
    for (int i = 0; i < THREAD_M * THREAD_N; i++) {
        value total = is_first ? zero() : totals[i];
        carry(&total, &SUM_AT(sums, i));
        totals[i] = total;
    }
}

KERNEL void gemm_tiled(LAUNCH_PARAMETERS, PRODUCT_PARAMETERS) {
    SHARED Run a_panels[2][TILE_K * PITCH(TILE_M)], b_panels[2][TILE_K * PITCH(TILE_N)];
    const int64 group = enter_group(first_group);
    Task task = task_of(group, work, triangle, extent, batch);
    const int thread_row = thread_index() / STRIP % THREAD_ROWS;
    const int thread_column =
        thread_index() / (STRIP * THREAD_ROWS) * STRIP + thread_index() % STRIP;

    Run sums[THREAD_M][THREAD_N / RUN];
#pragma unroll
    for (int i = 0; i < THREAD_M * THREAD_N; i++) SUM_AT(sums, i) = zero();
    // The last loop indexes this at run time, so it lies in memory and takes no registers.
    value totals[THREAD_M * THREAD_N];
    uint panels = 0;

    const bool skips = is_zero(read_scalar(alphas, alpha_scalar, batch, task.item));
    a += locate(a_layout, batch, task.item), b += locate(b_layout, batch, task.item);
    // A bin or a mirror changes these copies. PoCL's threads share a struct parameter.
    int64 rows = extent.rows;
#if BINS
    const Bin bin = enter_bin(&task, first_bin(), BIN_ARGUMENTS);
    MOVE_TO(bin);
    if (BINS == OF_ROWS) rows = bin.size;
    if (task.row >= rows) task.depth = 0;
#endif
    Triangle shape = triangle;
    Layout a_view = a_layout, b_view = b_layout;
    bool a_packed = work.a_packed, b_packed = work.b_packed;
    for (int passes = skips ? 0 : 1 + triangle.mirrored, buffer = 0; passes > 0; passes--) {
        const Task part = clipped(task, shape);
        Mover a_mover = start_mover(a + offset_in(a_view, task.row, part.begin), a_view,
                                    rows - task.row, a_packed, TILE_M, A_ALONG_DEPTH);
        Mover b_mover = start_mover(b + offset_in(b_view, task.column, part.begin), b_view,
                                    extent.columns - task.column, b_packed, TILE_N, B_ALONG_DEPTH);
        int left = part.depth;  // The planner keeps a slice's depth within an int.
        fetch(&a_mover, left), fetch(&b_mover, left);
        for (int lead = lead_of(part, shape); left > 0; buffer ^= 1, lead -= TILE_K) {
            if (COMPENSATES && panels % PANELS_IN_CHAIN == 0 && panels > 0)
                carry_sums(totals, sums, panels == PANELS_IN_CHAIN);
            panels++;
            if (is_in(shape, IN_A)) mask(&a_mover, shape, lead);
            if (is_in(shape, IN_B)) mask(&b_mover, shape, lead);
            // The other buffer may still be in use. This one was left before the last barrier.
            deposit(&a_mover, a_view, a_panels[buffer]);
            deposit(&b_mover, b_view, b_panels[buffer]);
            synchronize_group();
            left -= TILE_K;
            fetch(&a_mover, left), fetch(&b_mover, left);
            multiply_panels(sums, a_panels[buffer] + thread_row, b_panels[buffer] + thread_column);
        }
        // The mirror image lies across the movers' lines, so they gather it.
        if (is_in(shape, IN_A)) reflect(&shape, &a_view), a_packed = false;
        else reflect(&shape, &b_view), b_packed = false;
    }

    if (COMPENSATES && panels > PANELS_IN_CHAIN) {
#pragma unroll
        for (int i = 0; i < THREAD_M * THREAD_N; i++)
            SUM_AT(sums, i) = add(totals[i], SUM_AT(sums, i));
    }

    const Epilogue epilogue = open_epilogue(EPILOGUE_ARGUMENTS, task.item, task.slice);
    const bool is_plain = is_written_plainly(task, extent);
    if (is_plain && extent.packed && task.column + TILE_N <= extent.columns) {
#pragma unroll
        for (int i = 0; i < THREAD_M; i++) {
            const int64 row = task.row + spread(thread_row, THREAD_ROWS, i);
#pragma unroll
            for (int j = 0; j < THREAD_N; j += RUN)
                if (row < rows)
                    write_whole_run(epilogue, row,
                                    task.column + spread(thread_column, THREAD_COLUMNS, j),
                                    sums[i][j / RUN]);
        }
        return;
    }

    // A rolled loop keeps the code small. It indexes a copy, so that the sums stay in registers.
#pragma unroll
    for (int i = 0; i < THREAD_M * THREAD_N; i++) totals[i] = SUM_AT(sums, i);
#pragma unroll 1
    for (int i = 0; i < THREAD_M * THREAD_N; i++) {
        const int64 row = task.row + spread(thread_row, THREAD_ROWS, i / THREAD_N);
        const int64 column = task.column + spread(thread_column, THREAD_COLUMNS, i % THREAD_N);
        if (row >= rows || column >= extent.columns) continue;
        write_if_inside(epilogue, extent, row, column, totals[i]);
        write_mirror(epilogue, extent, row, column, totals[i]);
    }
}

// out = one value from each vector x (and y). reductions.h holds the kinds.
//
// Each vector is dealt out in rounds to `slices` teams of neighbouring threads, and a thread reads
// PACKS packs in each round. With one slice the team concludes. Otherwise it leaves a partial, and
// reduce_partials follows. Both kernels sum in blocks, which keeps each chain of additions short.

#include "level1/reductions.h"
#include "common/team.h"

// The bytes that the planner sets aside for each partial.
#define PARTIAL_BYTES 32
// The partials that a thread merges before it adds them to its others.
#define BLOCK 32

DEVICE GLOBAL Partial *partial_at(GLOBAL uchar *partials, const Layout layout, int64 index) {
    return (GLOBAL Partial *)(partials + layout.offset + index * PARTIAL_BYTES);
}

KERNEL void reduce(LAUNCH_PARAMETERS, Batch batch,
                   GLOBAL uchar *out, Layout out_layout,
                   GLOBAL uchar *partials, Layout partials_layout,
                   Options options, int64 slices, int64 team_bits,
                   GLOBAL const input *x, Layout x_layout,
                   GLOBAL const input *y, Layout y_layout,
                   int64 length, int64 packed) {
    SHARED Partial room[GROUP_SIZE];
    const int64 thread = enter_group(first_group) * GROUP_SIZE + thread_index();
    const int team_size = 1 << team_bits, lane = thread & (team_size - 1);
    // Items vary fastest, so that reads coalesce where the batch is the contiguous axis.
    int64 slice = thread >> team_bits;
    const int64 item = take_digit(&slice, batch.count);

    Partial partial = nothing();
    if (slice < slices) {
        x += locate(x_layout, batch, item);
        y += locate(y_layout, batch, item);
        const int pack_step = team_size * PACK;
        const int64 round_step = slices * PACKS * pack_step;
        int64 first = slice * PACKS * pack_step + lane * PACK;

        for (; packed && first + (PACKS - 1) * pack_step + PACK <= length; first += round_step) {
            Pack xs[PACKS], ys[PACKS];
#pragma unroll
            for (int p = 0; p < PACKS; p++) {
                xs[p].bits = load_pack(x + first + p * pack_step);
                ys[p].bits = KIND == DOT ? load_pack(y + first + p * pack_step) : zero_pack();
            }
            Partial block = nothing();
#pragma unroll
            for (int p = 0; p < PACKS; p++)
#pragma unroll
                for (int i = 0; i < PACK; i++)
                    block = take(block, interpret(x_layout, xs[p].at[i]),
                                 interpret(y_layout, ys[p].at[i]), first + p * pack_step + i,
                                 options);
            partial = merge(partial, block);
        }

        // The ragged end of a packed vector, or all of any other.
        for (; first < length; first += round_step) {
            Partial block = nothing();
            for (int p = 0; p < PACKS; p++) {
                const int64 start = first + p * pack_step, count = length - start;
                const int64 x_step = x_layout.strides[0], y_step = y_layout.strides[0];
                const Pack xs = {gather_pack(x + start * x_step, x_step, count)};
                const Pack ys = {gather_pack(y + start * y_step, y_step, KIND == DOT ? count : 0)};
#pragma unroll
                for (int i = 0; i < PACK; i++)
                    if (i < count)
                        block = take(block, interpret(x_layout, xs.at[i]),
                                     interpret(y_layout, ys.at[i]), start + i, options);
            }
            partial = merge(partial, block);
        }
    }

    partial = merge_team(partial, room, 1, team_size);
    if (lane == 0 && slice < slices) {
        if (slices == 1) conclude(out, locate(out_layout, batch, item), partial, options);
        else *partial_at(partials, partials_layout, item * slices + slice) = partial;
    }
}

// A team merges the partials of each vector.
KERNEL void reduce_partials(LAUNCH_PARAMETERS, Batch batch,
                            GLOBAL uchar *out, Layout out_layout,
                            GLOBAL uchar *partials, Layout partials_layout,
                            Options options, int64 slices, int64 team_bits) {
    SHARED Partial room[GROUP_SIZE];
    const int64 thread = enter_group(first_group) * GROUP_SIZE + thread_index();
    const int team_size = 1 << team_bits, lane = thread & (team_size - 1);
    const int64 item = thread >> team_bits;

    Partial partial = nothing();
    for (int first = lane; item < batch.count && first < slices; first += BLOCK * team_size) {
        const int end = smaller(slices, first + BLOCK * team_size);
        Partial block = nothing();
#pragma unroll 4
        for (int slice = first; slice < end; slice += team_size)
            block = merge(block, *partial_at(partials, partials_layout, item * slices + slice));
        partial = merge(partial, block);
    }
    partial = merge_team(partial, room, 1, team_size);
    if (lane == 0 && item < batch.count)
        conclude(out, locate(out_layout, batch, item), partial, options);
}

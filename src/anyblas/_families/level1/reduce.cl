// out = one value from each vector x (and y). reductions.h holds the kinds.
//
// Each vector is dealt out in rounds to `slices` teams of neighbouring threads, and a thread reads
// PACKS packs in each round, or LOADS elements if it cannot. With one slice the team concludes.
// Otherwise it leaves a partial, and reduce_partials follows. Both kernels sum in blocks, which
// keeps each chain of additions short.

#define LOADS (PACKS * PACK < 16 ? PACKS * PACK : 16)
#include "level1/rounds.h"
#include "common/team.h"

// A vector no longer than this is not worth a round.
#define FEW 8
// The partials that a thread merges before it adds them to its others.
#define BLOCK 32

KERNEL void reduce(LAUNCH_PARAMETERS, RESULT_PARAMETERS,
                   GLOBAL const input *x, Layout x_layout,
                   GLOBAL const input *y, Layout y_layout,
                   int64 length, int64 packed, int64 team_bits) {
    SHARED Partial room[GROUP_SIZE];
    const int64 thread = enter_group(first_group) * GROUP_SIZE + thread_index();
    const int team_size = 1 << team_bits, lane = thread & (team_size - 1);
    int64 slice = thread >> team_bits;
    const int64 item = take_digit(&slice, batch.count);

    Partial partial = nothing();
    if (slice < slices) {
        x += locate(x_layout, batch, item);
        y += locate(y_layout, batch, item);
        const int pack_step = team_size * PACK;
        const int64 round_step = slices * PACKS * pack_step;
        int64 start = slice * PACKS * pack_step;

        for (; packed && start + PACKS * pack_step <= length; start += round_step) {
            const int64 first = start + lane * PACK;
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
        if (!packed) start = slice * LOADS * team_size;
        const int64 step = (packed ? 1 : slices) * LOADS * team_size;
#pragma unroll 1
        for (; start + LOADS * team_size <= length; start += step)
            partial = take_round(partial, x, x_layout, y, y_layout, start + lane, team_size, 0,
                                 options, true);
        const int count = (int)larger(0, length - start - lane + team_size - 1) >> (int)team_bits;
        if (length > FEW && count > 0)
            partial = take_round(partial, x, x_layout, y, y_layout, start + lane, team_size, count,
                                 options, false);
#pragma unroll 4
        for (int i = 0; length <= FEW && i < count; i++) {
            const int64 at = start + lane + i * team_size;
            const input yi = KIND == DOT ? y[at * y_layout.strides[0]] : zero_input();
            partial = take(partial, interpret(x_layout, x[at * x_layout.strides[0]]),
                           interpret(y_layout, yi), at, options);
        }
    }

    partial = merge_team(partial, room, 1, team_size);
    if (lane == 0 && slice < slices) finish_slice(partial, item, slice, RESULT_ARGUMENTS);
}

// A team merges the partials of each vector.
KERNEL void reduce_partials(LAUNCH_PARAMETERS, RESULT_PARAMETERS, int64 team_bits) {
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

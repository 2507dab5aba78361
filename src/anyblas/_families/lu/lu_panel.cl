// P A = L U for a panel that is at least as tall as it is wide. See panel.h.
//
// No row moves: each only knows the place that the swaps so far have given it, and swap_rows.cl
// follows. If the kernel COOPERATES, several groups share the rows, and all of them are resident.
// In each step every group then posts its best row, and takes the best of all.

#include "common/divisor.h"
#include "factorisation/panel.h"
#include "lu/pivots.h"

#ifdef __CUDACC__

#define CANDIDATES (GROUP_SIZE / 32)

// Every thread gets it. A barrier must come before the next call.
DEVICE Candidate best_in_group(Candidate mine, Candidate *room) {
    const int lane = thread_index() % 32;
    mine = best_in_warp(mine, true, 32, true);
    if (lane == 0) room[thread_index() / 32] = mine;
    synchronize_group();
    return best_in_warp(lane < GROUP_SIZE / 32 ? room[lane] : no_candidate(), true, 32, true);
}

#else

typedef Candidate Partial;
#define CANDIDATES GROUP_SIZE
#define merge better
#include "common/team.h"
#define best_in_group merge_group

#endif

#if COOPERATES

#include "common/mailbox.cuh"

// What a group posts in each step: its best row, and that row's size and place.
enum { SIZE = WIDTH, PLACE, POSTED };

DEVICE void post_candidate(const Round round, int group, const Candidate best) {
    Real size, place;
    size.bits = best.size, place.bits = best.place;
    post_in(round, group * POSTED + SIZE, make_value(size.number, 0));
    post_in(round, group * POSTED + PLACE, make_value(place.number, 0));
}

// Replaces the group's best row by the best of all, and returns that row's place.
DEVICE uint agree_on_pivot(Row *pivot_row, const Round round, int group, int groups,
                           Candidate *room) {
    const int thread = thread_index();
    if (thread < WIDTH) post_in(round, group * POSTED + thread, pivot_row->at[thread]);
    Candidate best = no_candidate();
    if (thread < groups) {
        value found[2];
        receive_in<2>(found, round, [&](int e) { return thread * POSTED + SIZE + e; });
        const Real size = {real_part(found[0])}, place = {real_part(found[1])};
        // The group rides along below the place, which still decides a tie.
        if (place.bits != best.place) best = {size.bits, (uint)place.bits * GROUP_SIZE + thread};
    }
    best = best_in_group(best, room);
    if (thread < WIDTH) {
        const int at = best.place % GROUP_SIZE * POSTED + thread;
        receive_in<1>(&pivot_row->at[thread], round, [&](int) { return at; });
    }
    synchronize_group();
    return best.place / GROUP_SIZE;
}

#endif

KERNEL void lu_panel(LAUNCH_PARAMETERS, Batch batch, Panel panel,
                     GLOBAL value *out, Layout out_layout, GLOBAL const value *a, Layout a_layout,
                     GLOBAL int *pivots, Layout pivots_layout, int64 first_row, int64 exchanges,
                     GLOBAL uint64 *mailbox, Layout mailbox_layout) {
    SHARED Slab slab;
    SETTLED_SHARED(Row, pivot_row, 1);
    SETTLED_SHARED(Candidate, room, CANDIDATES);
    int64 item = enter_group(first_group);
    const int group = take_digit(&item, panel.groups), thread = thread_index();
    const int columns = panel.columns;
    value row[WIDTH];
    load_row(row, a + locate(a_layout, batch, item), a_layout, panel, group, &slab, false);
    out += locate(out_layout, batch, item);
    if (pivots) pivots += locate(pivots_layout, batch, item);
    if (COOPERATES) mailbox += locate(mailbox_layout, batch, item);

    uint place = row_held_by(panel, group, thread);
#pragma unroll 1
    for (int first = 0; first < columns; first += SLAB) {
#pragma unroll 1
        for (int k = first; k < min(first + SLAB, columns); k++) {
            const bool competes = place - k < (exchanges ? (uint)panel.rows - k : 1);
            const Candidate best =
                best_in_group(competes ? candidate_of(row[0], place) : no_candidate(), room);
#if COOPERATES
            const Round round = round_of(mailbox, k, panel.groups * POSTED);
            if (thread == 0) post_candidate(round, group, best);
#endif
            if (place == best.place) offer_row(pivot_row, row, columns - k);
            synchronize_group();
#if COOPERATES
            const uint winner = agree_on_pivot(pivot_row, round, group, panel.groups, room);
#else
            const uint winner = best.place;
#endif
            if (pivots && group == 0 && thread == 0)
                pivots[k * pivots_layout.strides[0]] = winner + first_row;
            place = place == winner ? k : place == k ? winner : place;

            const value pivot = pivot_row->at[0];
            const value share = divide(row[0], divisor_of(is_zero(pivot) ? one() : pivot));
            slab.at[thread][k - first] = place > k ? share : row[0];
            add_and_shift(row, place > k ? negate(share) : zero(), pivot_row, columns - k);
        }
        store_slab(&slab, first, out, out_layout, out, out_layout, panel, group, false);
    }
}

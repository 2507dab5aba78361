// Merges one Partial from each thread of a team, in a fixed order.
//
// The including file first defines the type Partial and `Partial merge(Partial, Partial)`.

REQUIRE(teams_halve_evenly, IS_POWER_OF_TWO(GROUP_SIZE));

#ifdef __CUDACC__

#define SHUFFLE_WIDTH 32

DEVICE Partial from_thread_above(Partial mine, int distance) {
    constexpr int WORDS = sizeof(Partial) / 4;
    union { Partial partial; uint words[WORDS]; } both = {mine};
#pragma unroll
    for (int i = 0; i < WORDS; i++) both.words[i] = __shfl_down_sync(~0u, both.words[i], distance);
    return both.partial;
}

#else

#define SHUFFLE_WIDTH 1

#endif

// A team is the threads whose indices differ by multiples of `spacing` within an aligned block of
// `span`. Both are powers of two. Its first thread gets the result. The whole group must call this,
// with `room` for GROUP_SIZE partials.
DEVICE Partial merge_team(Partial mine, LOCAL Partial *room, int spacing, int span) {
    const int thread = thread_index();
    int distance = span / 2;
    for (; distance >= spacing && distance >= SHUFFLE_WIDTH; distance /= 2) {
        // A thread writes once, as it drops out, so one barrier a round is enough.
        const int lane = thread & (span - 1);
        if (lane >= distance && lane < 2 * distance) room[thread] = mine;
        synchronize_group();
        if (lane < distance) mine = merge(mine, room[thread + distance]);
    }
#ifdef __CUDACC__
    for (; distance >= spacing; distance /= 2)
        mine = merge(mine, from_thread_above(mine, distance));
#endif
    return mine;
}

// The same for the whole group, and every thread gets the result. `room` may be in use before.
DEVICE Partial merge_group(Partial mine, LOCAL Partial *room) {
    synchronize_group();
    mine = merge_team(mine, room, 1, GROUP_SIZE);
    if (thread_index() == 0) room[0] = mine;
    synchronize_group();
    return room[0];
}

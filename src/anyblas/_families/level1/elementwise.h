// How the elementwise kernels share out their work.
//
// The operands are a batch of runs, along each of which the scalars are constant. A run is cut into
// chunks, and each chunk goes to a team of neighbouring threads. A thread holds SHARE elements.
// It reads all of them before it writes any, so an output may be the same view as an input.

#include "common/layout.h"

#define SHARE (PACKS * PACK)
REQUIRE(teams_fill_a_group, IS_POWER_OF_TWO(GROUP_SIZE));

typedef struct {
    int64 length;
    int64 chunks;
    int64 team_bits;  // A team has 2^team_bits threads.
    int64 packed;     // Whether every operand's runs are contiguous and aligned.
} Runs;

typedef struct {
    int64 item;
    int64 first;    // The position of the thread's first element in its run.
    int available;  // How many lie from there to the end of the run, as far as matters.
    int step;       // From one of its packs to the next, or else from one element to the next.
    bool can_be_whole, whole;  // Whether the share can move as whole packs, and does.
} Share;

typedef struct { Pack packs[PACKS]; } Elements;

#define ELEMENT(elements, i) (elements).packs[(i) / PACK].at[(i) % PACK]

DEVICE Share share_of(int64 group, const Runs runs) {
    const int64 thread = group * GROUP_SIZE + thread_index();
    const int team_size = 1 << runs.team_bits, lane = thread & (team_size - 1);
    Share share;
    share.item = thread >> runs.team_bits;
    const int64 chunk = take_digit(&share.item, runs.chunks);
    // A team is of one mind, since a warp would take the two paths one after the other.
    share.whole = share.can_be_whole =
        runs.packed && (chunk + 1 < runs.chunks || (runs.length & (PACK - 1)) == 0);
    // Either way, neighbouring threads touch neighbouring memory.
    share.first = chunk * team_size * SHARE + (share.whole ? lane * PACK : lane);
    share.step = share.whole ? team_size * PACK : team_size;
    share.available = smaller(runs.length - share.first, GROUP_SIZE * SHARE);
    return share;
}

// Runs the next block if the thread has a share. The block is compiled twice, so that whole shares
// take a short and straight path, which counts in a kernel of a few microseconds.
#define IF_SHARE(share, batch) \
    _Pragma("unroll") for (int whole = 1; whole >= 0; whole--) if (is_of_kind(&share, batch, whole))

DEVICE bool is_of_kind(Share *share, const Batch batch, bool whole) {
    share->whole = whole;
    return share->item < batch.count && share->can_be_whole == whole;
}

DEVICE Elements no_elements() {
    Elements elements;
#pragma unroll
    for (int p = 0; p < PACKS; p++) elements.packs[p].bits = zero_pack();
    return elements;
}

DEVICE Elements load_share(GLOBAL const input *memory, const Layout layout, const Batch batch,
                           const Share share) {
    GLOBAL const input *run = memory + locate(layout, batch, share.item);
    Elements elements = no_elements();
    if (share.whole) {
#pragma unroll
        for (int p = 0; p < PACKS; p++)
            if (p * share.step < share.available)
                elements.packs[p].bits = load_pack(run + share.first + p * share.step);
    } else {
#pragma unroll
        for (int i = 0; i < SHARE; i++)
            if (i * share.step < share.available)
                ELEMENT(elements, i) = run[(share.first + i * share.step) * layout.strides[0]];
    }
    return elements;
}

DEVICE void store_share(GLOBAL input *memory, const Layout layout, const Batch batch,
                        const Share share, const Elements elements) {
    GLOBAL input *run = memory + locate(layout, batch, share.item);
    if (share.whole) {
#pragma unroll
        for (int p = 0; p < PACKS; p++)
            if (p * share.step < share.available)
                store_pack(run + share.first + p * share.step, elements.packs[p]);
    } else {
#pragma unroll
        for (int i = 0; i < SHARE; i++)
            if (i * share.step < share.available)
                run[(share.first + i * share.step) * layout.strides[0]] = ELEMENT(elements, i);
    }
}

DEVICE Elements resolve(const Layout layout, Elements elements) {
#pragma unroll
    for (int i = 0; i < SHARE; i++)
        ELEMENT(elements, i) = resolve_element(layout, ELEMENT(elements, i));
    return elements;
}

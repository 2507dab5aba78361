// How the elementwise kernels share out their work.
//
// The operands are a batch of runs, along each of which the scalars are constant. A run is cut into
// chunks, and each chunk goes to a team of neighbouring threads. A thread holds SHARE elements.
// It reads all of them before it writes any, so an output may be the same view as an input.

#include "layout.h"

#define SHARE (PACKS * PACK)

typedef struct {
    int64 length;
    int64 chunks;
    int64 team_bits;  // A team has 2^team_bits threads.
    int64 packed;     // Whether every operand's runs are contiguous and aligned.
} Runs;

typedef struct {
    int64 item;
    int64 first;       // The position of the thread's first element in its run.
    int64 available;   // How many elements lie from there to the end of the run.
    int element_step;  // From one of a pack's elements to the next.
    int pack_step;
    bool can_be_whole, whole;  // Whether all of the share can move as packs, and does.
} Share;

typedef struct { Pack packs[PACKS]; } Elements;

#define ELEMENT(elements, i) (elements).packs[(i) / PACK].at[(i) % PACK]

DEVICE Share share_of(int64 group, const Runs runs) {
    const int64 thread = group * GROUP_SIZE + thread_index();
    const int team_size = 1 << runs.team_bits, lane = thread & (team_size - 1);
    Share share;
    share.item = thread >> runs.team_bits;
    const int64 chunk = take_digit(&share.item, runs.chunks);
    // Either way, neighbouring threads touch neighbouring memory.
    share.first = chunk * team_size * SHARE + (runs.packed ? lane * PACK : lane);
    share.element_step = runs.packed ? 1 : team_size;
    share.pack_step = team_size * PACK;
    share.available = runs.length - share.first;
    share.whole = share.can_be_whole =
        runs.packed && (PACKS - 1) * share.pack_step + PACK <= share.available;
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

DEVICE int position_of(const Share share, int i) {
    return i / PACK * share.pack_step + i % PACK * share.element_step;
}

DEVICE Elements no_elements() {
    Elements elements;
#pragma unroll
    for (int p = 0; p < PACKS; p++) elements.packs[p] = zero_pack();
    return elements;
}

DEVICE Elements load_share(GLOBAL const input *memory, const Layout layout, const Batch batch,
                           const Share share) {
    GLOBAL const input *run = memory + locate(layout, batch, share.item);
    Elements elements = no_elements();
    if (share.whole) {
#pragma unroll
        for (int p = 0; p < PACKS; p++)
            elements.packs[p] = load_pack(run + share.first + p * share.pack_step);
    } else {
#pragma unroll
        for (int i = 0; i < SHARE; i++)
            if (position_of(share, i) < share.available)
                ELEMENT(elements, i) =
                    run[(share.first + position_of(share, i)) * layout.strides[0]];
    }
    return elements;
}

DEVICE void store_share(GLOBAL input *memory, const Layout layout, const Batch batch,
                        const Share share, const Elements elements) {
    GLOBAL input *run = memory + locate(layout, batch, share.item);
    if (share.whole) {
#pragma unroll
        for (int p = 0; p < PACKS; p++)
            store_pack(run + share.first + p * share.pack_step, elements.packs[p]);
    } else {
#pragma unroll
        for (int i = 0; i < SHARE; i++)
            if (position_of(share, i) < share.available)
                run[(share.first + position_of(share, i)) * layout.strides[0]] =
                    ELEMENT(elements, i);
    }
}

DEVICE Elements resolve(const Layout layout, Elements elements) {
#pragma unroll
    for (int i = 0; i < SHARE; i++)
        ELEMENT(elements, i) = resolve_element(layout, ELEMENT(elements, i));
    return elements;
}

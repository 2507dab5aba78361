// How the groups of one launch pass values to each other.
//
// Values travel in 64-bit words that each hold 32 of their bits and a mark of arrival. Such a word
// needs no fence. The ticket counter and the mailbox must start as zeros.
//
// In a chain, a group takes its place by ticket, so all that it waits for has already started.
// Groups that cooperate are all resident instead, and exchange values in rounds.

#include "common/layout.h"

#define MAILBOX_PARAMETERS \
    uint64 *tickets, Layout tickets_layout, uint64 *mailbox, Layout mailbox_layout

constexpr int WORDS = sizeof(value) / 4;
constexpr uint ARRIVED = 1;

struct Parcel { uint64 words[WORDS]; };

union ValueParts {
    value whole;
    uint parts[WORDS];
};

// The whole group must call this.
DEVICE int64 take_ticket(uint64 *tickets, const Layout layout) {
    __shared__ int64 ticket;
    if (threadIdx.x == 0) ticket = atomicAdd(tickets + layout.offset, 1ull);
    __syncthreads();
    return ticket;
}

DEVICE void post(volatile uint64 *mailbox, int64 place, value x, uint64 mark = ARRIVED) {
    const ValueParts both = {x};
#pragma unroll
    for (int w = 0; w < WORDS; w++) mailbox[place * WORDS + w] = mark << 32 | both.parts[w];
}

DEVICE Parcel peek(volatile uint64 *mailbox, int64 place) {
    Parcel parcel;
    volatile uint64 *from = mailbox + place * WORDS;
    if (WORDS == 1) parcel.words[0] = *from;
#pragma unroll
    for (int w = 0; w + 1 < WORDS; w += 2)
        asm volatile("ld.volatile.global.v2.u64 {%0, %1}, [%2];"
                     : "=l"(parcel.words[w]), "=l"(parcel.words[w + 1]) : "l"(from + w) : "memory");
    return parcel;
}

// Returns 0 once all of the value has arrived.
DEVICE uint unwrap(value *x, const Parcel parcel, uint mark) {
    ValueParts both;
    uint differences = 0;
#pragma unroll
    for (int w = 0; w < WORDS; w++)
        both.parts[w] = parcel.words[w], differences |= parcel.words[w] >> 32 ^ mark;
    *x = both.whole;
    return differences;
}

#ifdef PATIENCE

// Waits for a value in a chain, starting from an earlier peek at it.
DEVICE value receive(volatile uint64 *mailbox, int64 place, Parcel parcel, bool urgent) {
    while (true) {
        value x;
        if (!unwrap(&x, parcel, ARRIVED)) return x;
        // Groups far behind the front would only be in the way of the one that is next.
        if (!urgent) __nanosleep(PATIENCE);
        parcel = peek(mailbox, place);
    }
}

#endif

// In each round, every group posts, and then waits for something from every other.
// None can be two rounds ahead, so the rounds use two halves of the mailbox in turn.
struct Round {
    volatile uint64 *mailbox;
    uint mark;
};

DEVICE Round round_of(uint64 *mailbox, int number, int values) {
    return {mailbox + number % 2 * values * WORDS, ARRIVED + number / 2};
}

DEVICE void post_in(const Round round, int place, value x) {
    post(round.mailbox, place, x, round.mark);
}

// Waits for COUNT values, whose reads are in flight together. Those that are not `wanted` are zero.
template <int COUNT, typename Places>
DEVICE void receive_in(value *found, const Round round, Places place_of, uint wanted = ~0u) {
    Parcel parcels[COUNT];
#pragma unroll
    for (int e = 0; e < COUNT * WORDS; e++) {
        parcels[e / WORDS].words[e % WORDS] = (uint64)round.mark << 32;
    }
    uint differences;
#pragma unroll 1
    do {
#pragma unroll
        for (int e = 0; e < COUNT; e++)
            if (wanted >> e & 1) parcels[e] = peek(round.mailbox, place_of(e));
        differences = 0;
#pragma unroll
        for (int e = 0; e < COUNT; e++) differences |= unwrap(&found[e], parcels[e], round.mark);
    } while (differences);
}

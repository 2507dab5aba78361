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
constexpr uint64 ARRIVED = 1ull << 32;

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
    for (int w = 0; w < WORDS; w++) mailbox[place * WORDS + w] = mark | both.parts[w];
}

DEVICE Parcel peek(volatile uint64 *mailbox, int64 place) {
    Parcel parcel;
#pragma unroll
    for (int w = 0; w < WORDS; w++) parcel.words[w] = mailbox[place * WORDS + w];
    return parcel;
}

// Returns whether all of the value has arrived.
DEVICE bool unwrap(value *x, const Parcel parcel, uint64 mark) {
    ValueParts both;
#pragma unroll
    for (int w = 0; w < WORDS; w++) both.parts[w] = parcel.words[w], mark &= parcel.words[w];
    *x = both.whole;
    return mark;
}

#ifdef PATIENCE

// Waits for a value in a chain, starting from an earlier peek at it.
DEVICE value receive(volatile uint64 *mailbox, int64 place, Parcel parcel, bool urgent) {
    while (true) {
        value x;
        if (unwrap(&x, parcel, ARRIVED)) return x;
        // Groups far behind the front would only be in the way of the one that is next.
        if (!urgent) __nanosleep(PATIENCE);
        parcel = peek(mailbox, place);
    }
}

#endif

// In each of at most 64 rounds, every group posts, and then waits for something from every other.
// None can be two rounds ahead, so the rounds use two halves of the mailbox in turn.
struct Round {
    volatile uint64 *mailbox;
    uint64 mark;
};

DEVICE Round round_of(uint64 *mailbox, int number, int values) {
    return {mailbox + number % 2 * values * WORDS, ARRIVED << number / 2};
}

DEVICE void post_in(const Round round, int place, value x) {
    post(round.mailbox, place, x, round.mark);
}

// Waits for COUNT values, whose reads are in flight together.
template <int COUNT, typename Places>
DEVICE void receive_in(value *found, const Round round, Places place_of) {
    for (bool have_arrived = false; !have_arrived;) {
        Parcel parcels[COUNT];
#pragma unroll
        for (int e = 0; e < COUNT; e++) parcels[e] = peek(round.mailbox, place_of(e));
        have_arrived = true;
#pragma unroll
        for (int e = 0; e < COUNT; e++) have_arrived &= unwrap(&found[e], parcels[e], round.mark);
    }
}

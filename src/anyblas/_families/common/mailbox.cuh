// How the groups of one launch take their places in a chain, and pass values down it.
//
// A group takes its place by ticket, so all that it waits for has already started. Values travel in
// 64-bit words that each hold 32 of their bits and a mark of arrival. Such a word needs no fence.
// The ticket counter and the mailbox must start as zeros.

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

DEVICE void post(volatile uint64 *mailbox, int64 place, value x) {
    const ValueParts both = {x};
#pragma unroll
    for (int w = 0; w < WORDS; w++) mailbox[place * WORDS + w] = ARRIVED | both.parts[w];
}

DEVICE Parcel peek(volatile uint64 *mailbox, int64 place) {
    Parcel parcel;
#pragma unroll
    for (int w = 0; w < WORDS; w++) parcel.words[w] = mailbox[place * WORDS + w];
    return parcel;
}

// Waits for a value, starting from an earlier peek at it.
DEVICE value receive(volatile uint64 *mailbox, int64 place, Parcel parcel, bool urgent) {
    while (true) {
        ValueParts both;
        uint64 arrived = ARRIVED;
#pragma unroll
        for (int w = 0; w < WORDS; w++) both.parts[w] = parcel.words[w], arrived &= parcel.words[w];
        if (arrived) return both.whole;
        // Groups far behind the front would only be in the way of the one that is next.
        if (!urgent) __nanosleep(PATIENCE);
        parcel = peek(mailbox, place);
    }
}

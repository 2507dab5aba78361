// out = inverse(A) x in one launch, with a group for each block of rows. See solve_block.h.
//
// A group takes its block by ticket, so all that it waits for has already started. Solved elements
// travel through a mailbox, in 64-bit words that each hold 32 bits of a value and a mark of
// arrival. Such a word needs no fence. The ticket counter and the mailbox must start as zeros.

#include "solve.h"

constexpr int WORDS = sizeof(value) / 4;
constexpr uint64 ARRIVED = 1ull << 32;

union Parcel {
    value whole;
    uint parts[WORDS];
};

struct Solved { volatile uint64 *mailbox; };

DEVICE value solved_value(const Solved solved, int64 j, bool urgent) {
    while (true) {
        Parcel parcel;
        uint64 arrived = ARRIVED;
#pragma unroll
        for (int w = 0; w < WORDS; w++) {
            const uint64 word = solved.mailbox[j * WORDS + w];
            parcel.parts[w] = word, arrived &= word;
        }
        if (arrived) return parcel.whole;
        // Groups far behind the front would only be in the way of the one that is next.
        if (!urgent) __nanosleep(PATIENCE);
    }
}

#include "solve_block.h"

KERNEL void solve_chained(int64 first_group, SOLVE_PARAMETERS, int64 along_rows,
                          uint64 *tickets, Layout tickets_layout,
                          uint64 *mailbox, Layout mailbox_layout) {
    __shared__ Room room;
    __shared__ int64 ticket;
    enter_group(first_group);
    if (threadIdx.x == 0) ticket = atomicAdd(tickets + tickets_layout.offset, 1ull);
    __syncthreads();
    int64 number = ticket;
    const int64 item = take_digit(&number, batch.count), row = number * BLOCK,
                i = row + threadIdx.x;
    a += locate(a_matrix.layout, batch, item);
    const Solved solved = {mailbox + locate(mailbox_layout, batch, item)};

    const Block block = block_at(a, a_matrix, region, row, along_rows);
    const bool has_row = threadIdx.x < BLOCK && i < region.rows;
    value rest = zero(), diagonal = make_value(1, 0);
    if (has_row) {
        rest = interpret(x_layout, x[locate(x_layout, batch, item) + i * x_layout.strides[0]]);
        diagonal = diagonal_of(a, a_matrix, unit_diagonal, i);
    }
    load_triangle(block, &room);
    const Divisor divisor = divisor_of(diagonal);
    rest = add(rest, negate(sum_columns(block, 0, row, solved, &room)));
    const Parcel parcel = {substitute(block, rest, divisor, &room)};
    if (has_row) {
#pragma unroll
        for (int w = 0; w < WORDS; w++) solved.mailbox[i * WORDS + w] = ARRIVED | parcel.parts[w];
        out[locate(out_layout, batch, item) + i * out_layout.strides[0]] = to_output(parcel.whole);
    }
}

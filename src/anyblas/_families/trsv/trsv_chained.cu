// out = inverse(A) x in one launch, with a group for each block of rows. See trsv_block.h.

#include "common/mailbox.cuh"
#include "trsv/trsv.h"

struct Solved { uint64 *mailbox; };

DEVICE value solved_value(const Solved solved, int64 j, bool urgent) {
    return receive(solved.mailbox, j, peek(solved.mailbox, j), urgent);
}

#include "trsv/trsv_block.h"

KERNEL void trsv_chained(LAUNCH_PARAMETERS, SOLVE_PARAMETERS, int64 along_rows,
                         MAILBOX_PARAMETERS) {
    __shared__ Room room;
    enter_group(first_group);
    int64 number = take_ticket(tickets, tickets_layout);
    const int64 item = take_digit(&number, batch.count), row = number * BLOCK,
                i = row + threadIdx.x;
    a += locate(a_matrix.layout, batch, item);
    const Solved solved = {mailbox + locate(mailbox_layout, batch, item)};

    const Block block = block_at(a, a_matrix, region, row, along_rows);
    const bool has_row = threadIdx.x < BLOCK && i < region.rows;
    value rest = zero(), diagonal = one();
    if (has_row) {
        rest = interpret(x_layout, x[locate(x_layout, batch, item) + i * x_layout.strides[0]]);
        diagonal = diagonal_of(a, a_matrix, unit_diagonal, i);
    }
    load_triangle(block, &room);
    const Divisor divisor = divisor_of(diagonal);
    rest = add(rest, negate(sum_columns(block, 0, row, solved, &room)));
    rest = substitute(block, rest, divisor, &room);
    if (has_row) {
        post(solved.mailbox, i, rest);
        out[locate(out_layout, batch, item) + i * out_layout.strides[0]] = to_output(rest);
    }
}

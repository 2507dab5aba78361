// trsm.h for few right-hand sides, with a group for each block of each strip. All but the first
// follow the solution as it is made, so each is ready to go on when the one above it ends.

#include "common/mailbox.cuh"
#include "trsm/trsm_strip.h"

struct Exchange { uint64 *mailbox; };
typedef Parcel Preview;

DEVICE Preview preview(const Exchange exchange, int i, int j) {
    return peek(exchange.mailbox, i * WIDTH + j);
}

DEVICE value obtain(const Exchange exchange, int i, int j, Preview seen, bool urgent) {
    return receive(exchange.mailbox, i * WIDTH + j, seen, urgent);
}

DEVICE void offer(const Exchange exchange, int i, int j, value x) {
    post(exchange.mailbox, i * WIDTH + j, x);
}

#include "trsm/trsm.h"

KERNEL void trsm_chained(LAUNCH_PARAMETERS, TRSM_PARAMETERS, MAILBOX_PARAMETERS) {
    __shared__ Room room;
    enter_group(first_group);
    int64 block = take_ticket(tickets, tickets_layout);
    const int64 number = take_digit(&block, batch.count * strips_in(system));
    const Exchange exchange = {mailbox + mailbox_layout.offset +
                               number * system.order * WIDTH * WORDS};
    solve_block(strip_of(TRSM_ARGUMENTS, number), block * HEIGHT, exchange, &room);
}

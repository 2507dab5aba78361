// trsm.h on any device. A group goes down its strip block by block, and reads back what it wrote.

#include "trsm/trsm_strip.h"

typedef struct {
    GLOBAL const output *out;
    Layout layout;
} Exchange;

typedef output Preview;

DEVICE Preview preview(const Exchange exchange, int i, int j) {
    return exchange.out[offset_in(exchange.layout, i, j)];
}

DEVICE value obtain(const Exchange exchange, int i, int j, Preview seen, bool urgent) {
    return from_output(seen);
}

DEVICE void offer(const Exchange exchange, int i, int j, value x) {}

#include "trsm/trsm.h"

KERNEL void trsm_strips(LAUNCH_PARAMETERS, TRSM_PARAMETERS) {
    SHARED Room room;
    const int64 group = enter_group(first_group);
    const Strip strip = strip_of(TRSM_ARGUMENTS, group);
    const Exchange exchange = {strip.out, out_layout};
    for (int row = 0; row < strip.order; row += HEIGHT) {
        solve_block(strip, row, exchange, &room);
        synchronize_group_globally();
    }
}

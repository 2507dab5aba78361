// Keeps a device busy, so that a benchmark can queue its work before the clock starts.

#include "common/layout.h"

KERNEL void spin(LAUNCH_PARAMETERS, GLOBAL uint *out, Layout out_layout, int64 rounds) {
    uint state = enter_group(first_group);
    for (int64 round = 0; round < rounds; round++) state = (state ^ (state >> 7)) * 2654435761u + 1;
    out[out_layout.offset] = state;
}

// Moves what one instruction can between global and local memory, which is `near`.

#include "common/dialect.h"

DEVICE void move_unit(LOCAL uchar *near, GLOBAL uchar *far, const int bytes, const bool inward) {
#define MOVE_AS(Unit)                                                            \
    if (bytes == sizeof(Unit) && inward)                                         \
        copy_unit_to_local((LOCAL Unit *)near, (GLOBAL const Unit *)far);        \
    if (bytes == sizeof(Unit) && !inward) *(GLOBAL Unit *)far = *(LOCAL Unit *)near;
    MOVE_AS(uchar) MOVE_AS(ushort) MOVE_AS(uint) MOVE_AS(uint64) MOVE_AS(uint4)
#undef MOVE_AS
}

DEVICE void await_stages() {
    await_local_copies();
    synchronize_group();
}

// Moves points between global and local memory. A point is a vector so short that threads which
// took one each would waste most of every access.
//
// A set is `interleaved` points whose elements alternate in memory, as a small matrix's columns do.
// An operand's rows are the first points of its sets. If it is dense, some sets are one run of
// memory, which moves in packs. Otherwise each set is one point, and moves element by element.

#include "common/layout.h"
#include "common/units.h"

typedef struct {
    int64 length;    // The elements of a set.
    int64 pitch;     // From one set to the next in local memory.
    int64 is_dense;
    int64 start;     // Where its part of the stage starts, in bytes.
} Points;

DEVICE int past_pack(GLOBAL const void *element) { return (size_t)element % 16; }

// Where sets that start at `far` are staged. If dense, that is as far past a pack's boundary.
DEVICE LOCAL uchar *staged_points(LOCAL uchar *stage, GLOBAL const void *far, const Points points) {
    return stage + (int)points.start + (points.is_dense ? past_pack(far) : 0);
}

DEVICE void move_points(LOCAL uchar *near, GLOBAL uchar *far, const Layout layout,
                        const Points points, int sets, const int size, const bool inward) {
    const int thread = thread_index(), length = points.length;
    if (points.is_dense) {
        const int bytes = sets * length * size;
        const int head = min(bytes, -past_pack(far) & 15);
        const int tail = head + ((bytes - head) & ~15);
#pragma unroll 4
        for (int at = head + 16 * thread; at < tail; at += 16 * GROUP_SIZE)
            move_unit(near + at, far + at, 16, inward);
        for (int at = thread * size; at < head + bytes - tail; at += GROUP_SIZE * size) {
            const int ragged = at < head ? at : at - head + tail;
            move_unit(near + ragged, far + ragged, size, inward);
        }
        return;
    }
    for (int e = 0; e < length; e++) {
#pragma unroll 4
        for (int set = thread; set < sets; set += GROUP_SIZE)
            move_unit(near + (set * (int)points.pitch + e) * size,
                      far + offset_in(layout, set, e) * size, size, inward);
    }
}

// Starts to load some sets, and says where they will be after await_stages().
DEVICE LOCAL const input *stage_points(LOCAL uchar *stage, GLOBAL const input *far,
                                       const Layout layout, const Points points, int sets) {
    LOCAL uchar *near = staged_points(stage, far, points);
    move_points(near, (GLOBAL uchar *)far, layout, points, sets, sizeof(input), true);
    return (LOCAL const input *)near;
}

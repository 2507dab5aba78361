// Moves a group's ITEMS small matrices between global and local memory, where threads can take them
// in any pattern. Neighbouring threads move neighbouring units, whatever the size of a matrix.
//
// A line is a row or column that is contiguous in global memory, and stays so in local memory. A
// unit is the `grain` elements of it that one instruction moves. Lines and matrices are an odd
// number of units apart, so that threads which take one each meet in no bank.

#include "common/layout.h"
#include "common/units.h"

REQUIRE(a_thread_for_each_item, ITEMS <= GROUP_SIZE);

#define ODD_UNITS(elements, grain) (((elements) / (grain) | 1) * (grain))
// The elements of local memory that one matrix takes.
#define STAGED_SIZE(rows, columns, along_rows, grain)                           \
    ODD_UNITS((along_rows) ? (rows) * ODD_UNITS(columns, grain)                 \
                           : (columns) * ODD_UNITS(rows, grain), grain)

// How matrices lie in the stage. All of it is known at compile time.
typedef struct {
    int rows, columns;
    bool along_rows;
    int grain, element_bytes;
    int uplo;  // Only units with an element of uplo (row - column) >= 0 move. It is 1, -1 or 0.
} Staging;

DEVICE int staged_at(const Staging staging, int item, int i, int j) {
    const int pitch = ODD_UNITS(staging.along_rows ? staging.columns : staging.rows, staging.grain);
    return item * STAGED_SIZE(staging.rows, staging.columns, staging.along_rows, staging.grain) +
           (staging.along_rows ? i * pitch + j : j * pitch + i);
}

// Where a matrix's unit of some number lies.
typedef struct { int i, j; bool moves; } Spot;

DEVICE int units_in(const Staging staging) {
    return staging.rows * staging.columns / staging.grain;
}

DEVICE Spot spot_of(const Staging staging, uint unit) {
    const int line_units = (staging.along_rows ? staging.columns : staging.rows) / staging.grain;
    const int line = unit / line_units, place = unit % line_units * staging.grain;
    Spot spot;
    spot.i = staging.along_rows ? line : place, spot.j = staging.along_rows ? place : line;
    const int first = spot.i - spot.j;
    const int last = first + (staging.along_rows ? -1 : 1) * (staging.grain - 1);
    spot.moves = unit < units_in(staging) &&
                 (staging.uplo * first >= 0 || staging.uplo * last >= 0);
    return spot;
}

// A table may put an item anywhere. If that is no unit's boundary, its elements move one by one.
DEVICE void move_elements(LOCAL uchar *stage, GLOBAL uchar *matrix, const Layout layout, int item,
                          uint first_unit, const Staging staging, const bool inward) {
    const int size = staging.element_bytes;
#pragma unroll 1
    for (uint unit = first_unit; unit < units_in(staging); unit += GROUP_SIZE) {
        const Spot spot = spot_of(staging, unit);
#pragma unroll 1
        for (int e = 0; spot.moves && e < staging.grain; e++)
            move_unit(stage + (staged_at(staging, item, spot.i, spot.j) + e) * size,
                      matrix + (offset_in(layout, spot.i, spot.j) + e) * size, size, inward);
    }
}

// Where every `abreast`-th item from the thread's own starts. They are found before any moves, so
// that all reads of a table are under way together. With tables the whole group calls this.
DEVICE void find_starts(int64 *starts, const Layout layout, const Batch batch, int64 first_item,
                        int own_item, const int abreast) {
#if HAS_TABLES && defined(__CUDACC__)
    if (ITEMS / abreast > 2) {  // Then it pays to read each entry once for the group.
        __shared__ int64 all[ITEMS];
        __syncthreads();
        if (threadIdx.x < ITEMS) all[threadIdx.x] = locate(layout, batch, first_item + threadIdx.x);
        __syncthreads();
#pragma unroll
        for (int t = 0; t < ITEMS; t += abreast) starts[t] = all[min(own_item + t, ITEMS - 1)];
        return;
    }
#endif
    starts[0] = locate(layout, batch, first_item + own_item);
#pragma unroll
    for (int t = abreast; t < ITEMS; t += abreast)
        starts[t] = locate_later(layout, batch, first_item + own_item, starts[0], t);
}

DEVICE void move_items(LOCAL uchar *stage, GLOBAL uchar *matrices, const Layout layout,
                       const Batch batch, int64 first_item, const Staging staging,
                       const bool inward) {
    const int units = units_in(staging), size = staging.element_bytes;
    // A thread keeps its place in the matrix while it goes through the items, `abreast` at a time.
    const int abreast = units < GROUP_SIZE ? GROUP_SIZE / units : 1;
    const int own_item = units < GROUP_SIZE ? (uint)thread_index() / units : 0;
    const uint own_unit = thread_index() - own_item * units;
    const int items = own_item < abreast ? smaller(ITEMS, batch.count - first_item) - own_item : 0;
    if (!HAS_TABLES && items <= 0) return;  // With tables these threads have barriers to reach.
    int64 starts[ITEMS];
    find_starts(starts, layout, batch, first_item, own_item, abreast);
    if (items <= 0) return;

    uint all_starts = 0;
#pragma unroll
    for (int t = 0; t < ITEMS; t += abreast) all_starts |= starts[t];
    if (HAS_TABLES && all_starts % staging.grain) {
#pragma unroll 1
        for (int item = own_item; item < own_item + items; item += abreast)
            move_elements(stage, matrices + locate(layout, batch, first_item + item) * size, layout,
                          item, own_unit, staging, inward);
        return;
    }
#pragma unroll 8
    for (int first_unit = 0; first_unit < units; first_unit += GROUP_SIZE) {
        const Spot spot = spot_of(staging, first_unit + own_unit);
        if (!spot.moves) continue;
        GLOBAL uchar *far = matrices + offset_in(layout, spot.i, spot.j) * size;
#pragma unroll
        for (int t = 0; t < ITEMS; t += abreast)
            if (t < items)
                move_unit(stage + staged_at(staging, own_item + t, spot.i, spot.j) * size,
                          far + starts[t] * size, staging.grain * size, inward);
    }
}

// Starts to load the matrices. They are there after await_stages().
DEVICE void stage_in(LOCAL void *stage, GLOBAL const void *matrices, const Layout layout,
                     const Batch batch, int64 first_item, const Staging staging) {
    move_items((LOCAL uchar *)stage, (GLOBAL uchar *)matrices, layout, batch, first_item, staging,
               true);
}

// A barrier must come between the threads' own writes and this.
DEVICE void stage_out(LOCAL void *stage, GLOBAL void *matrices, const Layout layout,
                      const Batch batch, int64 first_item, const Staging staging) {
    move_items((LOCAL uchar *)stage, (GLOBAL uchar *)matrices, layout, batch, first_item, staging,
               false);
}

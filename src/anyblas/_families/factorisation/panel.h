// A panel of at most WIDTH columns, of which each thread holds one row in its registers.
//
// Registers have no addresses, so each step shifts the row by one, and finds its column at the
// front. The loop over the steps then stays rolled. Elements pass between the rows and global
// memory through local memory, SLAB columns at a time, which suits either memory order.

#include "common/layout.h"

REQUIRE(slabs_are_whole, IS_POWER_OF_TWO(SLAB) && WIDTH % SLAB == 0);

// A step updates runs of this many elements, and leaves out those that are past the row's end.
#define RUN (WIDTH < 16 ? WIDTH : 16)

// `groups` share each item's rows. The first `common` rows are held by every one of them.
typedef struct { int64 rows, columns, groups, common, along_rows; } Panel;

typedef struct { value at[GROUP_SIZE][SLAB + 1]; } Slab;
typedef struct ALIGNED(16) { value at[WIDTH]; } Row;

DEVICE int64 row_held_by(const Panel panel, int64 group, int thread) {
    return thread < panel.common ? thread : thread + group * (GROUP_SIZE - panel.common);
}

// Where a thread's eth element of a slab is, if neighbours are to move neighbouring elements.
typedef struct { int thread, column; } Cell;

DEVICE Cell cell_of(const Panel panel, const int e) {
    const uint index = e * GROUP_SIZE + thread_index();
    const Cell cell = {panel.along_rows ? (int)(index / SLAB) : thread_index(),
                       panel.along_rows ? (int)(index % SLAB) : e};
    return cell;
}

// Elements past the edges are zero, and so with `lower` are those above the diagonal.
DEVICE void load_row(value *row, GLOBAL const value *a, const Layout layout, const Panel panel,
                     int64 group, LOCAL Slab *slab, const bool lower) {
#pragma unroll
    for (int e = 0; e < WIDTH; e++) {
        const Cell cell = cell_of(panel, e % SLAB);
        const int64 i = row_held_by(panel, group, cell.thread), j = e / SLAB * SLAB + cell.column;
        row[e] = zero();
        if (i < panel.rows && j < panel.columns && (!lower || j <= i))
            row[e] = interpret(layout, a[offset_in(layout, i, j)]);
    }
#pragma unroll
    for (int first = 0; first < WIDTH; first += SLAB) {
#pragma unroll
        for (int e = 0; e < SLAB; e++)
            slab->at[cell_of(panel, e).thread][cell_of(panel, e).column] = row[first + e];
        synchronize_group();
#pragma unroll
        for (int e = 0; e < SLAB; e++) row[first + e] = slab->at[thread_index()][e];
        synchronize_group();
    }
}

// Adds a multiple of another row to the thread's, which has `length` elements left, and shifts it.
DEVICE void add_and_shift(value *row, value factor, LOCAL const Row *other, int length) {
#pragma unroll
    for (int first = 0; first < WIDTH; first += RUN) {
        if (first >= length) break;
#pragma unroll
        for (int j = first ? first : 1; j < first + RUN; j++)
            row[j - 1] = multiply_add(factor, other->at[j], row[j]);
    }
}

DEVICE void offer_row(LOCAL Row *offered, const value *row, int length) {
#pragma unroll
    for (int first = 0; first < WIDTH; first += RUN) {
        if (first >= length) break;
#pragma unroll
        for (int j = first; j < first + RUN; j++) offered->at[j] = row[j];
    }
}

// Writes the finished columns from `first` on, which the threads have put in the slab. The common
// rows go to `top`, from the first group, and with `lower` only up to their diagonal.
DEVICE void store_slab(LOCAL const Slab *slab, int first, GLOBAL value *out, const Layout layout,
                       GLOBAL value *top, const Layout top_layout, const Panel panel, int64 group,
                       const bool lower) {
    synchronize_group();
#pragma unroll
    for (int e = 0; e < SLAB; e++) {
        const Cell cell = cell_of(panel, e);
        const int64 i = row_held_by(panel, group, cell.thread), j = first + cell.column;
        if (i >= panel.rows || j >= panel.columns) continue;
        const value x = slab->at[cell.thread][cell.column];
        if (i >= panel.common) out[offset_in(layout, i, j)] = x;
        else if (group == 0 && (!lower || j <= i)) top[offset_in(top_layout, i, j)] = x;
    }
}

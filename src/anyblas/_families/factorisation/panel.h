// A panel of at most WIDTH columns, of which each thread holds one row in its registers.
//
// Registers have no addresses, so each step shifts the row by one, and finds its column at the
// front. The loop over the steps then stays rolled. Elements pass between the rows and global
// memory through local memory, SLAB columns at a time, which suits a panel that lies
// ALONG_ROWS too.

#include "common/layout.h"

REQUIRE(slabs_are_whole, IS_POWER_OF_TWO(SLAB) && WIDTH % SLAB == 0);

// A step updates runs of this many elements, and leaves out those that are past the row's end.
#define RUN (WIDTH < 16 ? WIDTH : 16)

// `groups` share each item's rows. The first `common` rows are held by every one of them.
typedef struct { int64 rows, columns, groups, common; } Panel;

typedef struct { value at[GROUP_SIZE][SLAB + 1]; } Slab;
typedef struct ALIGNED(16) { value at[WIDTH]; } Row;

DEVICE int64 row_held_by(const Panel panel, int64 group, int thread) {
    return thread < panel.common ? thread : thread + group * (GROUP_SIZE - panel.common);
}

// Where a thread's eth element of a slab is, if neighbours are to move neighbouring elements. Each
// lies the same way from the one before.
typedef struct { int thread, column; } Cell;

#define CELL_DOWN (ALONG_ROWS ? GROUP_SIZE / SLAB : 0)
#define CELL_ACROSS (ALONG_ROWS ? 0 : 1)

DEVICE Cell cell_of(const int e) {
    const uint thread = thread_index();
    const Cell cell = {(int)(ALONG_ROWS ? thread / SLAB : thread) + e * CELL_DOWN,
                       (int)(ALONG_ROWS ? thread % SLAB : 0) + e * CELL_ACROSS};
    return cell;
}

// A walk through a thread's cells. Those past the common rows lie further on, by `skip`.
typedef struct { int64 at, step, skip; } Walk;

DEVICE Walk walk_from(int first, const Layout layout, const Panel panel, int64 group) {
    const Walk walk = {offset_in(layout, cell_of(0).thread, first + cell_of(0).column),
                       offset_in(layout, CELL_DOWN, CELL_ACROSS),
                       offset_in(layout, group * (GROUP_SIZE - panel.common), 0)};
    return walk;
}

// With `lower`, the panel has nothing above its diagonal.
DEVICE bool has_cell(const Cell cell, int first, const Panel panel, int64 group, const bool lower) {
    const int threads = smaller(GROUP_SIZE, panel.rows - group * (GROUP_SIZE - panel.common));
    const int j = first + cell.column;
    return cell.thread < threads && j < (int)panel.columns && (!lower || j <= cell.thread);
}

// Elements that the panel does not have are zero.
DEVICE void load_row(value *row, GLOBAL const value *a, const Layout layout, const Panel panel,
                     int64 group, LOCAL Slab *slab, const bool lower) {
#pragma unroll
    for (int first = 0; first < WIDTH; first += SLAB) {
        Walk walk = walk_from(first, layout, panel, group);
#pragma unroll
        for (int e = 0; e < SLAB; e++, walk.at += walk.step) {
            GLOBAL const value *source = a + walk.at;
            if (cell_of(e).thread >= (int)panel.common) source += walk.skip;
            SETTLE_POINTER(source);
            row[first + e] = zero();
            if (has_cell(cell_of(e), first, panel, group, lower))
                row[first + e] = interpret(layout, *source);
        }
    }
#pragma unroll
    for (int first = 0; ALONG_ROWS && first < WIDTH; first += SLAB) {
#pragma unroll
        for (int e = 0; e < SLAB; e++) {
            slab->at[cell_of(e).thread][cell_of(e).column] = row[first + e];
        }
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
        if (first && first >= length) break;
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
    Walk walk = walk_from(first, layout, panel, group);
    Walk in_top = walk_from(first, top_layout, panel, 0);
#pragma unroll 8
    for (int e = 0; e < SLAB; e++, walk.at += walk.step, in_top.at += in_top.step) {
        const Cell cell = cell_of(e);
        const bool is_common = cell.thread < (int)panel.common;
        const value x = slab->at[cell.thread][cell.column];
        GLOBAL value *place = is_common ? top + in_top.at : out + walk.skip + walk.at;
        SETTLE_POINTER(place);
        if (has_cell(cell, first, panel, group, lower) && (group == 0 || !is_common)) *place = x;
    }
}

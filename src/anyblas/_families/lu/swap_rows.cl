// Makes up to MOST_SWAPS swaps of rows in place, one after the other, as `pivots` lists them. The
// pivots must name rows, each at or below its own. A range of columns can be left out.
//
// The swaps move at most twice as many rows. A group takes those rows of a few columns: it finds
// where each comes from, reads them all, and then writes them all.

#include "common/layout.h"

REQUIRE(a_group_holds_a_column, GROUP_SIZE * LOADS >= 2 * MOST_SWAPS);

// A tile is 2^move_bits rows by 2^column_bits columns. `columns` counts those that are swapped.
typedef struct {
    int64 swaps, columns, gap_start, gap_length;
    int64 move_bits, column_bits, along_rows;
} RowSwaps;

KERNEL void swap_rows(LAUNCH_PARAMETERS, Batch batch, RowSwaps work,
                      GLOBAL value *out, Layout layout,
                      GLOBAL const int *pivots, Layout pivots_layout, int64 first_row) {
    SHARED int others[MOST_SWAPS], sources[2 * MOST_SWAPS], destinations[2 * MOST_SWAPS];
    int64 item = enter_group(first_group);
    const int thread = thread_index(), swaps = work.swaps;
    const int move_bits = work.move_bits, column_bits = work.column_bits;
    const int64 first = take_digit(&item, ((work.columns - 1) >> column_bits) + 1) << column_bits;
    out += locate(layout, batch, item), pivots += locate(pivots_layout, batch, item);
    for (int k = thread; k < swaps; k += GROUP_SIZE)
        others[k] = pivots[k * pivots_layout.strides[0]] - first_row;
    synchronize_group();

    // The first moves fill the top rows. Each of the others fills the row that one pivot names,
    // unless that is a top row, or a later pivot names it too.
    for (int move = thread; move < 1 << move_bits; move += GROUP_SIZE) {
        const int own = move - swaps, destination = own < 0 || own >= swaps ? move : others[own];
        bool is_needed = own < 0 || (own < swaps && destination >= swaps);
        int source = destination;
#pragma unroll 8
        for (int k = swaps - 1; k >= 0; k--) {
            const int other = others[k];
            source = source == k ? other : source == other ? k : source;
            is_needed &= own < 0 || k <= own || other != destination;
        }
        destinations[move] = destination;
        sources[move] = is_needed && source != destination ? source : -1;
    }
    synchronize_group();

    value elements[LOADS];
#pragma unroll
    for (int is_storing = 0; is_storing < 2; is_storing++) {
#pragma unroll
        for (int e = 0; e < LOADS; e++) {
            const int index = e * GROUP_SIZE + thread;
            const int move = work.along_rows ? index >> column_bits : index % (1u << move_bits);
            int64 j = work.along_rows ? index % (1u << column_bits) : index >> move_bits;
            j += first;
            if (j >= work.columns || sources[move] < 0) continue;
            if (j >= work.gap_start) j += work.gap_length;
            if (is_storing) out[offset_in(layout, destinations[move], j)] = elements[e];
            else elements[e] = out[offset_in(layout, sources[move], j)];
        }
        if (!is_storing) synchronize_group_globally();
    }
}

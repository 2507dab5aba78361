// Moves a group's ITEMS small matrices between global and local memory, where threads can take them
// in any pattern. Neighbouring threads move neighbouring units, whatever the size of a matrix.
//
// A line is a row or column that is contiguous in global memory, and stays so in local memory. A
// unit is the `grain` elements of it that one instruction moves. Lines and matrices are an odd
// number of units apart, so that threads which take one each meet in no bank.

#include "layout.h"

#define ODD_UNITS(elements, grain) (((elements) / (grain) | 1) * (grain))
// The elements of local memory that one matrix takes.
#define STAGED_SIZE(rows, columns, along_rows, grain)                           \
    ODD_UNITS((along_rows) ? (rows) * ODD_UNITS(columns, grain)                 \
                           : (columns) * ODD_UNITS(rows, grain), grain)

// All of it is known at compile time.
typedef struct {
    int rows, columns;
    bool along_rows;
    int grain, element_bytes;
    int side;  // Only units with an element of side (row - column) >= 0 move. It is 1, -1 or 0.
} Form;

DEVICE int staged_at(const Form form, int item, int i, int j) {
    const int pitch = ODD_UNITS(form.along_rows ? form.columns : form.rows, form.grain);
    return item * STAGED_SIZE(form.rows, form.columns, form.along_rows, form.grain) +
           (form.along_rows ? i * pitch + j : j * pitch + i);
}

DEVICE void move_unit(LOCAL uchar *near, GLOBAL uchar *far, const int bytes, const bool inward) {
#define MOVE_AS(Unit)                                                            \
    if (bytes == sizeof(Unit) && inward)                                         \
        copy_unit_to_local((LOCAL Unit *)near, (GLOBAL const Unit *)far);        \
    if (bytes == sizeof(Unit) && !inward) *(GLOBAL Unit *)far = *(LOCAL Unit *)near;
    MOVE_AS(ushort) MOVE_AS(uint) MOVE_AS(uint64) MOVE_AS(uint4)
#undef MOVE_AS
}

// A table may put an item anywhere. If that is no unit's boundary, its elements move one by one.
DEVICE void move_unit_of(LOCAL uchar *near, GLOBAL uchar *far, int64 start, const Form form,
                         const bool inward) {
    far += start * form.element_bytes;
    if (!HAS_TABLES || (uint)start % form.grain == 0)
        return move_unit(near, far, form.grain * form.element_bytes, inward);
#pragma unroll 1
    for (int byte = 0; byte < form.grain * form.element_bytes; byte += form.element_bytes)
        move_unit(near + byte, far + byte, form.element_bytes, inward);
}

DEVICE void move_items(LOCAL uchar *stage, GLOBAL uchar *matrices, const Layout layout,
                       const Batch batch, int64 first_item, const Form form, const bool inward) {
    const int line_units = (form.along_rows ? form.columns : form.rows) / form.grain;
    const int units = form.rows * form.columns / form.grain;
    // A thread keeps its place in the matrix while it goes through the items, `abreast` at a time.
    const int abreast = units < GROUP_SIZE ? GROUP_SIZE / units : 1;
    const int own_item = units < GROUP_SIZE ? (uint)thread_index() / units : 0;
    const int items = own_item < abreast ? smaller(ITEMS, batch.count - first_item) - own_item : 0;
    if (items <= 0) return;
    // Found first, so that all reads of a table are under way together.
    int64 starts[ITEMS];
    starts[0] = locate(layout, batch, first_item + own_item);
#pragma unroll
    for (int t = abreast; t < ITEMS; t += abreast)
        starts[t] = locate_later(layout, batch, first_item + own_item, starts[0], t);
#pragma unroll 8
    for (int first_unit = 0; first_unit < units; first_unit += GROUP_SIZE) {
        const uint unit = first_unit + thread_index() - own_item * units;
        const int line = unit / line_units, place = unit % line_units * form.grain;
        const int i = form.along_rows ? line : place, j = form.along_rows ? place : line;
        const int last = form.along_rows ? i - j - (form.grain - 1) : i - j + (form.grain - 1);
        if (unit >= units || (form.side * (i - j) < 0 && form.side * last < 0)) continue;
        GLOBAL uchar *far = matrices + offset_in(layout, i, j) * form.element_bytes;
#pragma unroll
        for (int t = 0; t < ITEMS; t += abreast)
            if (t < items)
                move_unit_of(stage + staged_at(form, own_item + t, i, j) * form.element_bytes, far,
                             starts[t], form, inward);
    }
}

// Starts to load the matrices. They are there after await_stages().
DEVICE void stage_in(LOCAL void *stage, GLOBAL const void *matrices, const Layout layout,
                     const Batch batch, int64 first_item, const Form form) {
    move_items((LOCAL uchar *)stage, (GLOBAL uchar *)matrices, layout, batch, first_item, form, 1);
}

DEVICE void await_stages() {
    await_local_copies();
    synchronize_group();
}

// A barrier must come between the threads' own writes and this.
DEVICE void stage_out(LOCAL void *stage, GLOBAL void *matrices, const Layout layout,
                      const Batch batch, int64 first_item, const Form form) {
    move_items((LOCAL uchar *)stage, (GLOBAL uchar *)matrices, layout, batch, first_item, form, 0);
}

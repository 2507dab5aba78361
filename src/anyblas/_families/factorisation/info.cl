// info = the number, from 1, of the first element of a diagonal that is zero, or with `positive`
// that is not positive. It is 0 if there is none. Otherwise `spoiled` is filled with NaN, or
// with `is_triangle` its lower triangle is. A group takes each matrix.

#include "common/layout.h"

typedef int Partial;
DEVICE Partial merge(Partial a, Partial b) { return min(a, b); }
#include "common/team.h"

KERNEL void find_info(LAUNCH_PARAMETERS, Batch batch, GLOBAL int *info, Layout info_layout,
                      GLOBAL const value *diagonal, Layout diagonal_layout, int64 order,
                      int64 positive,
                      GLOBAL value *spoiled, Layout spoiled_layout, int64 rows, int64 columns,
                      int64 is_triangle) {
    SHARED Partial room[GROUP_SIZE];
    const int64 item = enter_group(first_group);
    diagonal += locate(diagonal_layout, batch, item);
    int first = order;
#pragma unroll 8
    for (int k = thread_index(); k < order; k += GROUP_SIZE) {
        const value x = diagonal[offset_in(diagonal_layout, k, k)];
        if (positive ? !(real_part(x) > 0) : is_zero(x)) first = min(first, k);
    }
    first = merge_team(first, room, 1, GROUP_SIZE);
    if (thread_index() == 0) {
        room[0] = first;
        info[locate(info_layout, batch, item)] = first < order ? first + 1 : 0;
    }
    synchronize_group_globally();
    if (room[0] == order) return;

    spoiled += locate(spoiled_layout, batch, item);
    for (int64 e = thread_index(); e < rows * columns; e += GROUP_SIZE) {
        int64 i = e;
        const int64 j = take_digit(&i, columns);
        if (!is_triangle || j <= i) spoiled[offset_in(spoiled_layout, i, j)] = not_a_number();
    }
}

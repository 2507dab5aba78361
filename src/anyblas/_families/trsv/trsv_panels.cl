// out = inverse(A) x, a panel of columns at a time, on any device. See trsv_block.h.
//
// To solve, one group for each system goes down the panel's own rows, block by block. To update,
// each group takes a block of later rows, and subtracts the panel's share from their right-hand
// sides. `solved` holds both in the accumulator's type. It may be `out`.

#include "trsv/trsv.h"

typedef struct {
    GLOBAL value *values;
    int64 stride;
} Solved;

DEVICE value solved_value(const Solved solved, int64 j, bool urgent) {
    return solved.values[j * solved.stride];
}

#include "trsv/trsv_block.h"

typedef struct {
    int64 begin, end;
    int64 updated_blocks;  // Zero, to solve.
} Panel;

KERNEL void trsv_panels(LAUNCH_PARAMETERS, SOLVE_PARAMETERS, int64 along_rows,
                        GLOBAL value *solved_values, Layout solved_layout, Panel panel) {
    SHARED Room room;
    const bool solves = panel.updated_blocks == 0;
    int64 item = enter_group(first_group);
    const int64 first =
        solves ? panel.begin : panel.end + take_digit(&item, panel.updated_blocks) * BLOCK;
    const int64 end = solves ? panel.end : first + 1;
    a += locate(a_matrix.layout, batch, item);
    x += locate(x_layout, batch, item);
    out += locate(out_layout, batch, item);
    const Solved solved = {solved_values + locate(solved_layout, batch, item),
                           solved_layout.strides[0]};

    for (int64 row = first; row < end; row += BLOCK) {
        const Block block = block_at(a, a_matrix, region, row, along_rows);
        const int64 i = row + thread_index();
        const bool has_row = thread_index() < BLOCK && i < region.rows;
        value rest = zero(), diagonal = one();
        if (has_row) {
            rest = panel.begin ? solved.values[i * solved.stride]
                               : interpret(x_layout, x[i * x_layout.strides[0]]);
            diagonal = diagonal_of(a, a_matrix, unit_diagonal, i);
        }
        if (solves) load_triangle(block, &room);
        rest = add(rest,
                   negate(sum_columns(block, panel.begin, smaller(row, panel.end), solved, &room)));
        if (solves) rest = substitute(block, rest, divisor_of(diagonal), &room);
        if (has_row) solved.values[i * solved.stride] = rest;
        if (has_row && solves) out[i * out_layout.strides[0]] = to_output(rest);
        synchronize_group_globally();
    }
}

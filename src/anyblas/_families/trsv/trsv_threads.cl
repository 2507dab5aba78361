// out = inverse(A) x, by one thread for each system: for large batches of small or narrow ones.
//
// `solved` holds the solution in the accumulator's type. It may be `out`.

#include "trsv/trsv.h"

KERNEL void trsv_threads(LAUNCH_PARAMETERS, SOLVE_PARAMETERS,
                         GLOBAL value *solved, Layout solved_layout) {
    const int64 item = enter_group(first_group) * GROUP_SIZE + thread_index();
    if (item >= batch.count) return;
    a += locate(a_matrix.layout, batch, item);
    x += locate(x_layout, batch, item);
    out += locate(out_layout, batch, item);
    solved += locate(solved_layout, batch, item);

    for (int64 i = 0; i < region.rows; i++) {
        GLOBAL const input *diagonal = a + offset_of(a_matrix, i, i);
        const Line row = line_from(a_matrix, 1, i);
        value rest = interpret(x_layout, x[i * x_layout.strides[0]]);
        for (int64 j = first_column(region, i); j < i; j++)
            rest =
                multiply_add(negate(interpret(a_matrix.layout, diagonal[offset_after(row, j - i)])),
                             solved[j * solved_layout.strides[0]], rest);
        rest = divide(rest, divisor_of(diagonal_of(a, a_matrix, unit_diagonal, i)));
        solved[i * solved_layout.strides[0]] = rest;
        out[i * out_layout.strides[0]] = to_output(rest);
    }
}

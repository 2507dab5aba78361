// The last steps of the larger problems. A thread takes each element.

#include "common/layout.h"
#include "eigen/sizes.h"

typedef struct { int64 rows, columns; } Extent;

// Undoes the scaling. A singular value that rounding has made negative is zero.
KERNEL void finish_values(LAUNCH_PARAMETERS, Batch batch, int64 count, int64 are_singular,
                          GLOBAL real *out, Layout out_layout,
                          GLOBAL const real *values, Layout values_layout,
                          GLOBAL const real *factors, Layout factors_layout,
                          GLOBAL int *info, Layout info_layout) {
    int64 item = enter_group(first_group) * GROUP_SIZE + thread_index();
    const int64 j = take_digit(&item, count);
    if (item >= batch.count) return;
    const real factor = factors[locate(factors_layout, batch, item)];
    const real x = values[locate(values_layout, batch, item) + j * values_layout.strides[0]];
    out[locate(out_layout, batch, item) + j * out_layout.strides[0]] =
        factor * (are_singular && x <= 0 ? 0 : x);
    if (j == 0) info[locate(info_layout, batch, item)] = factor != factor;
}

// Fills a failed item with NaN. Otherwise it gives each column the sign of r's diagonal, if there
// is r.
KERNEL void finish_vectors(LAUNCH_PARAMETERS, Batch batch, Extent extent, int64 along_rows,
                           GLOBAL value *out, Layout out_layout,
                           GLOBAL const value *r, Layout r_layout,
                           GLOBAL const int *info, Layout info_layout) {
    int64 item = enter_group(first_group) * GROUP_SIZE + thread_index();
    const int64 fast = take_digit(&item, along_rows ? extent.columns : extent.rows);
    const int64 slow = take_digit(&item, along_rows ? extent.rows : extent.columns);
    if (item >= batch.count) return;
    const int64 i = along_rows ? slow : fast, j = along_rows ? fast : slow;
    out += locate(out_layout, batch, item) + offset_in(out_layout, i, j);
    if (info[locate(info_layout, batch, item)]) *out = not_a_number();
    else if (r && real_part(r[locate(r_layout, batch, item) + offset_in(r_layout, j, j)]) < 0)
        *out = negate(*out);
}

// Divides each row by its singular value, or clears it if that does not count, and finds the rank.
// `extent.columns` may be 0.
KERNEL void divide_rows(LAUNCH_PARAMETERS, Batch batch, Extent extent, int64 roundings,
                        GLOBAL value *out, Layout out_layout,
                        GLOBAL const real *values, Layout values_layout,
                        GLOBAL const value *rconds, Scalar rcond_scalar,
                        GLOBAL int *ranks, Layout ranks_layout) {
    int64 item = enter_group(first_group) * GROUP_SIZE + thread_index();
    const int64 j = take_digit(&item, extent.columns + 1), i = take_digit(&item, extent.rows);
    if (item >= batch.count) return;
    values += locate(values_layout, batch, item);
    const real given = real_part(read_scalar(rconds, rcond_scalar, batch, item));
    const real cut = values[0] * (given < 0 ? 2 * EPSILON * roundings : given);
    const real own = values[i * values_layout.strides[0]];
    if (j < extent.columns) {
        out += locate(out_layout, batch, item) + offset_in(out_layout, i, j);
        *out = own <= cut ? zero() : divide_by_real(*out, own);
    } else if (i == 0) {
        int rank = 0;
        while (rank < extent.rows && values[rank * values_layout.strides[0]] > cut) rank++;
        ranks[locate(ranks_layout, batch, item)] = rank;
    }
}

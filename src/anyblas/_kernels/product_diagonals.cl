// out = alpha A x + beta c, for bands whose diagonals are contiguous, and for any small matrix. See
// structured_product.h.
//
// A team takes 2^lane_bits neighbouring results, and its layers share out the diagonals. A thread
// reads the direct and the mirror term of a diagonal together, so that the second is in the cache.

#include "structured_product.h"

typedef value Partial;
DEVICE Partial merge(Partial a, Partial b) { return add(a, b); }

#include "team.h"

// Walks along a row or down a column, and along x with it.
typedef struct {
    GLOBAL const input *a, *x;
    Line line;
    int64 x_step;
    int64 first, end;  // The steps that lie within the matrix.
} Cursor;

// Starts at (i, j), and moves by `sense` along `axis`, which has `size` elements.
DEVICE Cursor cursor_at(GLOBAL const input *a, const Matrix matrix, GLOBAL const input *x,
                        const Layout x_layout, int64 i, int64 j, const int axis, const int sense,
                        int64 size) {
    const int64 at = axis == 0 ? i : j;
    Cursor cursor;
    cursor.a = a + offset_along(matrix, 1 - axis, axis == 0 ? j : i);
    cursor.line = line_from(matrix, axis, at, sense);
    cursor.x = x + at * x_layout.strides[0];
    cursor.x_step = sense * x_layout.strides[0];
    cursor.first = sense > 0 ? -at : at - size + 1;
    cursor.end = cursor.first + size;
    return cursor;
}

// Reads the next LOADS elements, or zeros in place of those past the matrix or past `count` steps.
DEVICE void read_ahead(Cursor *cursor, int64 done, int64 count, input *as, input *xs) {
    const int first = clamped(cursor->first - done), end = clamped(smaller(cursor->end, count) - done);
#pragma unroll
    for (int l = 0; l < LOADS; l++) {
        as[l] = xs[l] = zero_input();
        const int64 offset = advance(&cursor->line);
        if (l >= first && l < end) as[l] = cursor->a[offset], xs[l] = *cursor->x;
        cursor->x += cursor->x_step;
    }
}

KERNEL void multiply_diagonals(int64 first_group, STRUCTURED_PARAMETERS, int64 lane_bits, int64 share) {
    SHARED Partial room[GROUP_SIZE];
    const int lanes = 1 << lane_bits, layer = thread_index() >> lane_bits;
    int64 item = enter_group(first_group) * lanes + (thread_index() & (lanes - 1));
    const int64 i = take_digit(&item, extent.columns);

    value sum = zero();
    if (item < batch.count && !is_zero(read_scalar(alphas, alpha_scalar, batch, item))) {
        a += locate(a_matrix.layout, batch, item);
        x += locate(x_layout, batch, item);
        value diagonal = zero();
        if (layer == 0) diagonal = diagonal_term(terms, a, a_matrix, x, x_layout, i);
        const int64 lowest = layer * share - region.above;
        const int64 count = smaller(share, region.below + 1 - lowest);
        Cursor direct = cursor_at(a, a_matrix, x, x_layout, i, i - lowest, 1, -1, region.columns);
        Cursor mirror = cursor_at(a, a_matrix, x, x_layout, i + lowest, i, 0, 1, region.rows);
        for (int64 done = 0; done < count; done += LOADS) {
            input direct_as[LOADS], direct_xs[LOADS], mirror_as[LOADS], mirror_xs[LOADS];
            if (terms.direct) read_ahead(&direct, done, count, direct_as, direct_xs);
            if (terms.mirror) read_ahead(&mirror, done, count, mirror_as, mirror_xs);
#pragma unroll
            for (int l = 0; l < LOADS; l++) {
                if (terms.direct)
                    sum = multiply_add(direct_value(a_matrix, direct_as[l]),
                                       interpret(x_layout, direct_xs[l]), sum);
                if (terms.mirror)
                    sum = multiply_add(mirror_value(a_matrix, terms, mirror_as[l]),
                                       interpret(x_layout, mirror_xs[l]), sum);
            }
        }
        sum = add(sum, diagonal);
    }
    sum = merge_team(sum, room, lanes, GROUP_SIZE);
    if (item < batch.count && layer == 0) write_element(open_result(RESULT_ARGUMENTS, item, 0), 0, i, sum);
}

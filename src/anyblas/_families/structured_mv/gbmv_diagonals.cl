// out = alpha A x + beta c, for bands whose diagonals are contiguous, and for any small matrix. See
// structured_mv.h.
//
// A team takes 2^lane_bits neighbouring results, and its layers share out the diagonals. A thread
// reads the direct and the mirror term of a diagonal together, so that the second is in the cache.

#include "common/long_sum.h"
#include "structured_mv/structured_mv.h"
#include "common/team_sum.h"

// Walks from a diagonal element along its row or down its column, and along x with it.
typedef struct {
    Line line;
    int sense;             // The steps that it takes for each diagonal.
    small_int first, end;  // The diagonals that lie within the matrix and are the thread's.
} Walk;

// Reads LOADS diagonals from d on, with zeros in place of those that are not in the walk.
DEVICE void read_ahead(const Walk walk, GLOBAL const input *a, GLOBAL const input *x,
                       small_int x_stride, small_int d, input *as, input *xs) {
    uint inside = bits_between(walk.first - d, walk.end - d, 1, LOADS);
    const Line line = {walk.line.slope + walk.line.curve * walk.sense * d, walk.line.curve};
    a += offset_after(walk.line, walk.sense * d), x += walk.sense * d * x_stride;
    SETTLE_BITS(inside);
    SETTLE_POINTER(a);
    SETTLE_POINTER(x);
#pragma unroll
    for (int l = 0; l < LOADS; l++) {
        as[l] = xs[l] = zero_input();
        if (has_bit(inside, l))
            as[l] = a[offset_after(line, walk.sense * l)], xs[l] = x[walk.sense * l * x_stride];
    }
}

KERNEL void gbmv_diagonals(LAUNCH_PARAMETERS, STRUCTURED_PARAMETERS, int64 lane_bits,
                           int64 share) {
    SHARED Partial room[GROUP_SIZE];
    const int lanes = 1 << lane_bits, layer = thread_index() >> lane_bits;
    int64 item = enter_group(first_group) * lanes + (thread_index() & (lanes - 1));
    const small_int i = take_digit(&item, extent.columns);

    value sum = zero();
    if (item < batch.count && !is_zero(read_scalar(alphas, alpha_scalar, batch, item))) {
        a += locate(a_matrix.layout, batch, item) + offset_of(a_matrix, i, i);
        x += locate(x_layout, batch, item) + i * x_layout.strides[0];
        value total = layer == 0 ? diagonal_term(terms, a, a_matrix, x, x_layout) : zero();
        const small_int first = layer * (small_int)share - (small_int)region.above;
        const small_int end = least(first + share, region.below + 1);
        const Walk direct = {line_from(a_matrix, 1, i), -1, i - (small_int)region.columns + 1,
                             least(end, i + 1)};
        const Walk mirror = {line_from(a_matrix, 0, i), 1, -i,
                             least(end, (small_int)region.rows - i)};
#pragma unroll 1
        for (small_int d = first; d < end; d += LOADS) {
            input direct_as[LOADS], direct_xs[LOADS], mirror_as[LOADS], mirror_xs[LOADS];
            if (terms.direct)
                read_ahead(direct, a, x, x_layout.strides[0], d, direct_as, direct_xs);
            if (terms.mirror)
                read_ahead(mirror, a, x, x_layout.strides[0], d, mirror_as, mirror_xs);
#pragma unroll
            for (int l = 0; l < LOADS; l++) {
                if (terms.direct)
                    sum = multiply_add(direct_value(a_matrix, direct_as[l]),
                                       interpret(x_layout, direct_xs[l]), sum);
                if (terms.mirror)
                    sum = multiply_add(mirror_value(a_matrix, terms, mirror_as[l]),
                                       interpret(x_layout, mirror_xs[l]), sum);
            }
            carry(&total, &sum);
        }
        sum = add(total, sum);
    }
    sum = merge_team(sum, room, lanes, GROUP_SIZE);
    if (item < batch.count && layer == 0)
        write_element(open_epilogue(EPILOGUE_ARGUMENTS, item, 0), 0, i, sum);
}

// A = Q R in place, for a panel of at most WIDEST columns that is too tall for a team's registers.
// A group takes each panel, and a thread every GROUP_SIZE-th row, which no other thread writes.

#include "common/layout.h"
#include "common/long_sum.h"
#include "qr/reflector.h"
#include "common/team_sum.h"

#define ROWS_BETWEEN_CARRIES (LONGEST_CHAIN / 4)

// Every thread gets the sum.
DEVICE value sum_over_group(value mine, LOCAL Partial *room) {
    synchronize_group();
    mine = merge_team(mine, room, 1, GROUP_SIZE);
    if (thread_index() == 0) room[0] = mine;
    synchronize_group();
    return room[0];
}

KERNEL void qr_tall(LAUNCH_PARAMETERS, Batch batch, int64 rows, int64 columns,
                    GLOBAL value *out, Layout layout, GLOBAL value *taus, Layout taus_layout) {
    SHARED Partial room[GROUP_SIZE];
    SHARED value shares[WIDEST];
    const int64 item = enter_group(first_group), across = layout.strides[1];
    const int thread = thread_index();
    out += locate(layout, batch, item);

    for (int k = 0; k < columns; k++) {
        GLOBAL value *column = out + k * across;
        const int64 below = thread > k ? thread : thread + GROUP_SIZE, down = layout.strides[0];
        real magnitudes = 0;
#pragma unroll 4
        for (int64 i = below; i < rows; i += GROUP_SIZE) magnitudes += magnitude(column[i * down]);
        magnitudes = real_part(sum_over_group(make_value(magnitudes, 0), room));
        const value top = sum_over_group(thread == k ? column[k * down] : zero(), room);
        const real scale = scale_of_column(top, magnitudes);
        value total = zero(), recent = zero();
#pragma unroll 4
        for (int64 i = below; i < rows; i += GROUP_SIZE) {
            const real square = squared_modulus(scale_by_real(scale, column[i * down]));
            recent = add(recent, make_value(square, 0));
            carry(&total, &recent);
        }
        const real squares = real_part(sum_over_group(add(total, recent), room));
        const Reflector reflector = reflector_of(top, magnitudes, squares);

        // From here on, row k takes part, with 1 as its element of the reflector.
        const int64 first = thread == k ? k : below;
        value totals[WIDEST], dots[WIDEST];
#pragma unroll
        for (int j = 0; j < WIDEST; j++) totals[j] = dots[j] = zero();
        for (int64 i = first; i < rows; i += GROUP_SIZE) {
            GLOBAL value *row = column + i * down;
            const value v = i == k ? one() : multiply(scale_by_real(scale, *row), reflector.factor);
#pragma unroll
            for (int j = 1; j < WIDEST; j++)
                if (k + j < columns)
                    dots[j] = multiply_add(conjugate_if(true, v), row[j * across], dots[j]);
            if (i / GROUP_SIZE % ROWS_BETWEEN_CARRIES == ROWS_BETWEEN_CARRIES - 1) {
#pragma unroll
                for (int j = 1; j < WIDEST; j++) carry(&totals[j], &dots[j]);
            }
            *row = v;
        }
#pragma unroll 1
        for (int j = 1; k + j < columns; j++) {
            value dot = zero();
#pragma unroll
            for (int e = 1; e < WIDEST; e++) dot = e == j ? add(totals[e], dots[e]) : dot;
            dot = sum_over_group(dot, room);
            if (thread == 0) shares[j] = multiply(negate(conjugate_if(true, reflector.tau)), dot);
        }
        synchronize_group();

        for (int64 i = first; i < rows; i += GROUP_SIZE) {
            GLOBAL value *row = column + i * down;
            value elements[WIDEST];
#pragma unroll
            for (int j = 0; j < WIDEST; j++)
                if (k + j < columns) elements[j] = row[j * across];
#pragma unroll
            for (int j = 1; j < WIDEST; j++)
                if (k + j < columns)
                    row[j * across] = multiply_add(elements[0], shares[j], elements[j]);
        }
        if (thread == k) {
            column[k * down] = reflector.beta;
            taus[locate(taus_layout, batch, item) + k * taus_layout.strides[0]] = reflector.tau;
        }
    }
}

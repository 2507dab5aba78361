// P A = L U in place, for a panel of at most WIDEST columns that is too tall for
// registers. A group takes each panel, and a thread every GROUP_SIZE-th row.

#include "common/divisor.h"
#include "common/layout.h"
#include "lu/pivots.h"

typedef Candidate Partial;
#define merge better
#include "common/team.h"

KERNEL void lu_tall(LAUNCH_PARAMETERS, Batch batch, int64 rows, int64 columns,
                    GLOBAL value *out, Layout layout,
                    GLOBAL int *pivots, Layout pivots_layout, int64 first_row, int64 exchanges) {
    SHARED Candidate room[GROUP_SIZE];
    SHARED value pivot_row[WIDEST];
    SHARED uint place;
    const int64 item = enter_group(first_group);
    const int thread = thread_index();
    out += locate(layout, batch, item);

    for (int k = 0; k < columns; k++) {
        Candidate best = no_candidate();
#pragma unroll 4
        for (int64 i = k + thread; i < (exchanges ? rows : k + 1); i += GROUP_SIZE)
            best = better(best, candidate_of(out[offset_in(layout, i, k)], i));
        best = merge_team(best, room, 1, GROUP_SIZE);
        if (thread == 0) place = best.place;
        if (thread == 0 && pivots)
            pivots[locate(pivots_layout, batch, item) + k * pivots_layout.strides[0]] =
                best.place + first_row;
        synchronize_group_globally();

        if (thread < columns) {
            pivot_row[thread] = out[offset_in(layout, place, thread)];
            out[offset_in(layout, place, thread)] = out[offset_in(layout, k, thread)];
            out[offset_in(layout, k, thread)] = pivot_row[thread];
        }
        synchronize_group_globally();

        const Divisor divisor = divisor_of(is_zero(pivot_row[k]) ? one() : pivot_row[k]);
        for (int64 i = k + 1 + thread; i < rows; i += GROUP_SIZE) {
            GLOBAL value *first = out + offset_in(layout, i, k);
            value row[WIDEST];
#pragma unroll
            for (int j = 0; j < WIDEST; j++)
                if (k + j < columns) row[j] = first[j * layout.strides[1]];
            *first = row[0] = divide(row[0], divisor);
#pragma unroll
            for (int j = 1; j < WIDEST; j++)
                if (k + j < columns)
                    first[j * layout.strides[1]] =
                        multiply_add(negate(row[0]), pivot_row[k + j], row[j]);
        }
        synchronize_group_globally();
    }
}

// [A B] = Q R by Householder reflectors, for a panel of at most WIDTH columns. See block.h.
//
// A group takes each block of rows, and factors it alone: that is one level of a tree. It leaves
// the reflectors in `out` and its first `steps` rows of R in `r`, where those are given. If the
// kernel COOPERATES, all the groups are resident, and factor their blocks together as one.
//
// A step takes just one sum over the rows: that of the step's column times each column. So that it
// stays in range, each layer first scales its part of that column, as reflector.h explains.

#include "qr/block.h"
#include "qr/reflector.h"

REQUIRE(a_thread_sums_each_column, GROUP_SIZE == TEAM && WIDTH <= TEAM && WIDTH <= HEIGHT);

// A thread's rows that may hold part of R.
#define TOP_ROWS ((WIDTH + LAYERS - 1) / LAYERS)

// The first `a_columns` columns are a's.
typedef struct { int64 rows, columns, a_columns, steps, blocks; } QrPanel;

typedef struct {
    LayerColumn rests[2][LAYERS];  // The step's column below its top. Used in turn.
    real sizes[LAYERS];            // The sum of the magnitudes behind each layer's sums.
    LayerSums sums;
    value tops[WIDTH];             // The step's row.
    value shares[WIDTH];           // The multiple of the reflector that each column gains.
    value factor;
    real scale;
} Room;

// What takes a column from the scale for its own size to another.
DEVICE real rescaling(real size, real scale) { return scale * unit_scale(unit_scale(size)); }

// The step's own column has been scaled on both sides of its sum.
DEVICE value rescaled(value sum, real ratio, bool is_own) {
    return scale_by_real(is_own ? ratio * ratio : ratio, sum);
}

DEVICE real total_size(LOCAL const Room *room) {
    real size = 0;
#pragma unroll 8
    for (int layer = 0; layer < LAYERS; layer++) size += room->sizes[layer];
    return size;
}

DEVICE value total_sum(LOCAL const Room *room, int j, int k, real scale) {
    value sum = zero();
#pragma unroll 8
    for (int layer = 0; layer < LAYERS; layer++) {
        const real ratio = rescaling(room->sizes[layer], scale);
        sum = add(sum, rescaled(room->sums[layer][j], ratio, j == k));
    }
    return sum;
}

#if COOPERATES

#include "common/mailbox.cuh"

// A group posts a sum for each column, and then its size. The step's row comes after them all.
#define POSTED (WIDTH + 1)

// Replaces the sums and the sizes of the group's layers by those of all the groups.
DEVICE void sum_over_groups(Room *room, uint64 *mailbox, int k, int block, int blocks) {
    const Round round = round_of(mailbox, k, blocks * POSTED + WIDTH);
    const int thread = thread_index(), tops = blocks * POSTED;
    if (thread < WIDTH) {
        const real size = total_size(room);
        post_in(round, block * POSTED + thread, total_sum(room, thread, k, unit_scale(size)));
        if (thread == 0) post_in(round, block * POSTED + WIDTH, make_value(size, 0));
        if (block == 0) post_in(round, tops + thread, room->tops[thread]);
    }
    real size = 0;
    value sums[COLUMNS] = {};
    for (int other = own_layer(); other < blocks; other += LAYERS) {
        value found[COLUMNS + 1];
        receive_in<COLUMNS + 1>(found, round, [&](int q) {
            return other * POSTED + (q < COLUMNS ? column_of(q) : WIDTH);
        });
        const real theirs = real_part(found[COLUMNS]), scale = unit_scale(size + theirs);
#pragma unroll
        for (int q = 0; q < COLUMNS; q++)
            sums[q] = add(rescaled(sums[q], rescaling(size, scale), column_of(q) == k),
                          rescaled(found[q], rescaling(theirs, scale), column_of(q) == k));
        size += theirs;
    }
    if (thread < WIDTH)
        receive_in<1>(&room->tops[thread], round, [&](int) { return tops + thread; });
    synchronize_group();
#pragma unroll
    for (int q = 0; q < COLUMNS; q++) room->sums[own_layer()][column_of(q)] = sums[q];
    if (own_lane() == 0) room->sizes[own_layer()] = size;
    synchronize_group();
}

#endif

DEVICE bool is_below(const int p, int top) { return p >= TOP_ROWS || row_of(p) > top; }

// Scales the thread's part of column q below row `top`, and offers it to the layer.
DEVICE void offer_rest(LOCAL LayerColumn *rest, LOCAL Room *room, Part part, const int q, int top) {
    real sizes[4] = {0, 0, 0, 0};
#pragma unroll
    for (int p = 0; p < ROWS; p++)
        if (is_below(p, top)) sizes[p % 4] += magnitude(part[p][q]);
    const real size = (sizes[0] + sizes[1]) + (sizes[2] + sizes[3]);
    room->sizes[own_layer()] = size;
#pragma unroll
    for (int p = 0; p < ROWS; p++) {
        if (is_below(p, top)) part[p][q] = scale_by_real(unit_scale(size), part[p][q]);
        rest->at[p] = is_below(p, top) ? part[p][q] : zero();
    }
}

// The thread finds column j's share of the reflector. That of the step's own column is beta.
DEVICE value find_share(LOCAL Room *room, int j, int k) {
    const real size = total_size(room), scale = scale_of_column(room->tops[k], size);
    const Reflector reflector =
        reflector_of(room->tops[k], size, real_part(total_sum(room, k, k, scale)));
    const value dot = multiply_add(conjugate_if(true, reflector.factor),
                                   total_sum(room, j, k, scale), room->tops[j]);
    const value share = multiply(negate(conjugate_if(true, reflector.tau)), dot);
    room->shares[j] = j == k ? reflector.beta : share;
    if (j == k) room->factor = reflector.factor, room->scale = scale;
    return reflector.tau;
}

// `size` is that of the layer's own part of the column.
DEVICE void reflect(Part part, LOCAL const Room *room, LOCAL const LayerColumn *rest, real size,
                    const int first, int k, int top) {
    const value factor = scale_by_real(rescaling(size, room->scale), room->factor);
#pragma unroll
    for (int q = first; q < COLUMNS; q++) {
        const value share = room->shares[column_of(q)];
        const bool is_later = q > first || column_of(q) > k;
        const bool is_own = q == first && column_of(q) == k;
        if (is_later) add_multiple(part, q, rest, multiply(factor, share));
#pragma unroll
        for (int p = 0; p < ROWS; p++) {
            if (is_own && is_below(p, top)) part[p][q] = multiply(part[p][q], factor);
            if (p < TOP_ROWS && row_of(p) == top && (is_own || is_later))
                part[p][q] = is_own ? share : add(part[p][q], share);
        }
    }
}

KERNEL void qr_panel(LAUNCH_PARAMETERS, Batch batch, QrPanel panel,
                     GLOBAL value *out, Layout out_layout,
                     GLOBAL const value *a, Layout a_layout, GLOBAL const value *b, Layout b_layout,
                     GLOBAL value *taus, Layout taus_layout, GLOBAL value *r, Layout r_layout,
                     GLOBAL uint64 *mailbox, Layout mailbox_layout) {
    SHARED Room room;
    int64 item = enter_group(first_group);
    const int64 block = take_digit(&item, panel.blocks), first_row = block * HEIGHT;
    const int rows = smaller(HEIGHT, panel.rows - first_row), steps = panel.steps;
    const int thread = thread_index();
    const bool has_top = !COOPERATES || block == 0;
    if (taus) taus += locate(taus_layout, batch, item) + block * steps * taus_layout.strides[0];
    if (COOPERATES) mailbox += locate(mailbox_layout, batch, item);

    Part part;
#pragma unroll
    for (int q = 0; q < COLUMNS; q++) {
        const bool in_a = column_of(q) < panel.a_columns;
        const Layout layout = in_a ? a_layout : b_layout;
        const int64 j = column_of(q) - (in_a ? 0 : panel.a_columns);
        const int64 at = locate(layout, batch, item) + offset_in(layout, first_row, j);
        load_column(part, q, (in_a ? a : b) + at, layout,
                    column_of(q) < panel.columns ? rows : 0);
    }

#pragma unroll
    for (int first = 0; first < COLUMNS; first++) {
#pragma unroll 1
        for (int k = first * LANES; k < min((first + 1) * LANES, steps); k++) {
            const int top = has_top ? k : -1;
            LOCAL LayerColumn *rest = &room.rests[k % 2][own_layer()];
            if (column_of(first) == k) offer_rest(rest, &room, part, first, top);
#pragma unroll
            for (int e = 0; e < TOP_ROWS * COLUMNS; e++)
                if (row_of(e / COLUMNS) == top)
                    room.tops[column_of(e % COLUMNS)] = part[e / COLUMNS][e % COLUMNS];
            synchronize_among(LANES);
            const real size = room.sizes[own_layer()];
            offer_dots(room.sums[own_layer()], part, rest, first);
            synchronize_group();
#if COOPERATES
            sum_over_groups(&room, mailbox, k, block, panel.blocks);
#endif
            if (thread >= k && thread < WIDTH) {
                const value tau = find_share(&room, thread, k);
                if (thread == k && taus && has_top) taus[k * taus_layout.strides[0]] = tau;
            }
            synchronize_group();
            reflect(part, &room, rest, size, first, k, top);
        }
    }

#pragma unroll
    for (int q = 0; q < COLUMNS; q++) {
        const int j = column_of(q);
        if (j >= panel.columns) continue;
        if (out) {
            const int64 at = locate(out_layout, batch, item) + offset_in(out_layout, first_row, j);
            store_column(part, q, out + at, out_layout, rows);
        }
        const int64 top = locate(r_layout, batch, item) + offset_in(r_layout, block * steps, j);
#pragma unroll
        for (int p = 0; p < TOP_ROWS; p++)
            if (r && row_of(p) < steps)
                r[top + row_of(p) * r_layout.strides[0]] = row_of(p) <= j ? part[p][q] : zero();
    }
}

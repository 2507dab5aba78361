// [A B] = Q R by Householder reflectors, for a panel of at most WIDTH columns. See block.h.
//
// A group takes each block of rows, and factors it alone: that is one level of a tree. It leaves
// the reflectors in `out` and its first `steps` rows of R in `r`, where those are given. If the
// kernel COOPERATES, all the groups are resident, and factor their blocks together as one.
//
// A step takes just one sum over the rows: that of the step's column times each column. So that it
// stays in range, that column is scaled, as reflector.h explains. The scale is first guessed from
// the step before, and where that proves a poor guess the step is made again.

#include "qr/block.h"
#include "qr/reflector.h"

REQUIRE(a_thread_sums_each_column, GROUP_SIZE == TEAM && WIDTH + 2 <= TEAM && WIDTH <= HEIGHT);

// A thread's rows that may hold part of R.
#define TOP_ROWS ((WIDTH + LAYERS - 1) / LAYERS)

// The first `a_columns` columns are a's.
typedef struct { int64 rows, columns, a_columns, steps, blocks; } QrPanel;

// A guess leaves the column's size within this factor of its middle, and above 1.
#define LEEWAY 0x1p15f
// Within these, a sum is safe from such a factor.
#define LEAST_MODERATE 0x1p-80f
#define MOST_MODERATE 0x1p80f

// A layer has a sum for each column, and then these two of the step's column below its top.
enum { SIZE = WIDTH, SQUARES, SUMS };

typedef struct {
    LayerColumn rests[2][LAYERS];  // That part of the column, scaled. Used in turn.
    value sums[LAYERS][SUMS];
    value tops[WIDTH];             // The step's row.
    value shares[WIDTH];           // The multiple of the reflector that each column gains.
    value factor;                  // What takes the scaled column to the reflector.
    real size;
    int poor_guess;                // The last attempt that made one.
} Room;

DEVICE value total(LOCAL const Room *room, int j) {
    value halves[2] = {zero(), zero()};
#pragma unroll
    for (int layer = 0; layer < LAYERS; layer++)
        halves[layer % 2] = add(halves[layer % 2], room->sums[layer][j]);
    return add(halves[0], halves[1]);
}

#if COOPERATES

#include "common/mailbox.cuh"

// A layer awaits so many groups' sums at once.
constexpr int AWAITED = sizeof(value) > 8 ? 2 : 4, OWN_SUMS = COLUMNS + 1;

// Replaces the sums of the group's layers by those of all the groups. The step's row is posted
// after them all.
DEVICE void sum_over_groups(Room *room, uint64 *mailbox, int attempt, int block, int blocks) {
    const int thread = thread_index(), tops = blocks * SUMS;
    const Round round = round_of(mailbox, attempt, tops + WIDTH);
    if (thread < SUMS) post_in(round, block * SUMS + thread, total(room, thread));
    if (thread < WIDTH && block == 0) post_in(round, tops + thread, room->tops[thread]);
    value sums[OWN_SUMS] = {}, found[AWAITED * OWN_SUMS + 1];
    const uint own_bits = (1 << (column_of(COLUMNS) < SUMS ? OWN_SUMS : COLUMNS)) - 1;
#pragma unroll 1
    for (int first = 0; first < blocks; first += AWAITED * LAYERS) {
        uint wanted = (thread < WIDTH) << AWAITED * OWN_SUMS;
#pragma unroll
        for (int e = 0; e < AWAITED; e++)
            if (first + e * LAYERS + own_layer() < blocks) wanted |= own_bits << e * OWN_SUMS;
        const int64 start = (first + own_layer()) * SUMS + own_lane();
        auto place_of = [&](int e) {
            if (e == AWAITED * OWN_SUMS) return (int64)(tops + thread);
            return start + (e / OWN_SUMS * LAYERS * SUMS + e % OWN_SUMS * LANES);
        };
        receive_in<AWAITED * OWN_SUMS + 1>(found, round, place_of, wanted);
#pragma unroll
        for (int e = 0; e < AWAITED * OWN_SUMS; e++)
            sums[e % OWN_SUMS] = add(sums[e % OWN_SUMS], found[e]);
    }
    if (thread < WIDTH) room->tops[thread] = found[AWAITED * OWN_SUMS];
    synchronize_group();
#pragma unroll
    for (int q = 0; q < OWN_SUMS; q++)
        if (column_of(q) < SUMS) room->sums[own_layer()][column_of(q)] = sums[q];
    synchronize_group();
}

#endif

DEVICE bool is_below(const int p, int top) { return p >= TOP_ROWS || row_of(p) > top; }

// Offers the layer the thread's part of column q below row `top`.
DEVICE void offer_rest(LOCAL LayerColumn *rest, LOCAL Room *room, const Part part, const int q,
                       int top, real scale) {
    real sizes[2] = {0, 0}, squares[2] = {0, 0};
#pragma unroll
    for (int p = 0; p < ROWS; p++) {
        const value x = is_below(p, top) ? part[p][q] : zero(), scaled = scale_by_real(scale, x);
        sizes[p % 2] += magnitude(x), squares[p % 2] += squared_modulus(scaled);
        rest->at[p] = scaled;
    }
    room->sums[own_layer()][SIZE] = make_value(sizes[0] + sizes[1], 0);
    room->sums[own_layer()][SQUARES] = make_value(squares[0] + squares[1], 0);
}

// The thread finds column j's share of the reflector, and returns tau. The step's own column gets
// beta.
DEVICE value find_share(LOCAL Room *room, int j, int k, real scale, int attempt) {
    const real size = real_part(total(room, SIZE)), squares = real_part(total(room, SQUARES));
    const real ratio = size == 0 ? 0 : scale_of_column(room->tops[k], size) * unit_scale(scale);
    const Reflector reflector = reflector_of(room->tops[k], size, squares * ratio * ratio);
    const value factor = scale_by_real(ratio, reflector.factor);
    const value dot = multiply_add(conjugate_if(true, factor), total(room, j), room->tops[j]);
    const value share = multiply(negate(conjugate_if(true, reflector.tau)), dot);
    room->shares[j] = j == k ? reflector.beta : share;
    if (j == k) room->factor = factor, room->size = size;

    const real tested = j == k ? size * scale : magnitude(dot);
    const bool is_moderate = tested == 0 || (tested >= LEAST_MODERATE && tested <= MOST_MODERATE);
    const bool is_safe = j == k ? tested >= 1 && tested <= LEEWAY * LEEWAY : is_moderate;
    if (size != 0 && !is_safe) room->poor_guess = attempt;
    return reflector.tau;
}

DEVICE void reflect(Part part, LOCAL const Room *room, LOCAL const LayerColumn *rest,
                    const int first, int k, int top) {
    const value factor = room->factor;
#pragma unroll
    for (int q = first; q < COLUMNS; q++) {
        const value share = room->shares[column_of(q)];
        const bool is_later = q > first || column_of(q) > k;
        const bool is_own = q == first && column_of(q) == k;
        if (is_later) add_multiple(part, q, rest, multiply(factor, share));
#pragma unroll
        for (int p = 0; p < ROWS; p++) {
            if (is_own && is_below(p, top)) part[p][q] = multiply(rest->at[p], factor);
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
    SETTLED_SHARED(Room, room, 1);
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

    if (thread == 0) room->poor_guess = -1;
    real scale = LEEWAY;
    bool is_guess = true;
    int attempt = 0;
#pragma unroll
    for (int first = 0; first < COLUMNS; first++) {
#pragma unroll 1
        for (int k = first * LANES; k < min((first + 1) * LANES, steps); attempt++) {
            const int top = has_top ? k : -1;
            LOCAL LayerColumn *rest = &room->rests[attempt & 1][own_layer()];
            if (column_of(first) == k) offer_rest(rest, room, part, first, top, scale);
#pragma unroll
            for (int e = 0; e < TOP_ROWS * COLUMNS; e++)
                if (row_of(e / COLUMNS) == top)
                    room->tops[column_of(e % COLUMNS)] = part[e / COLUMNS][e % COLUMNS];
            synchronize_among(LANES);
            offer_dots(room->sums[own_layer()], part, rest, first);
            synchronize_group();
#if COOPERATES
            sum_over_groups(room, mailbox, attempt, block, panel.blocks);
#endif
            if (thread >= k && thread < WIDTH) {
                const value tau = find_share(room, thread, k, scale, attempt);
                if (thread == k && taus && has_top) taus[k * taus_layout.strides[0]] = tau;
            }
            synchronize_group();
            const bool is_accepted = !is_guess || room->poor_guess != attempt;
            is_guess = is_accepted;  // A step that is made again knows its own column's size.
            if (room->size != 0) scale = unit_scale(room->size * (is_guess ? 1 / LEEWAY : 1));
            if (is_accepted) reflect(part, room, rest, first, k, top);
            k += is_accepted;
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

// out = Q c or Q^H c, where Q is a product of reflectors that a team's rows can hold. See block.h.
//
// A team takes WIDTH columns of one block, and applies the reflectors one by one. Each block has
// its own reflectors and taus, and its own `given_rows` rows of c, below which c is zero. Without c
// it is the identity. `out` may be where the reflectors are, if one team takes all of its columns.

#include "qr/block.h"

#define TEAMS (GROUP_SIZE / TEAM)
// The elements of a reflector that each thread fetches.
#define FETCHED ((HEIGHT + TEAM - 1) / TEAM)

typedef struct {
    int64 rows, columns, steps;
    int64 block_rows, given_rows, blocks, pieces, adjoint;
} Reflections;

typedef struct {
    LayerColumn reflectors[2][LAYERS];  // Used in turn, which saves a barrier.
    value sums[LAYERS][WIDTH];
} Room;

// Reads the thread's share of reflector k, and returns its tau.
DEVICE value fetch(value *fetched, int k, int rows, GLOBAL const value *qr, const Layout layout,
                   GLOBAL const value *taus, const Layout taus_layout) {
#pragma unroll
    for (int e = 0; e < FETCHED; e++) {
        const int i = e * TEAM + (uint)thread_index() % TEAM;
        fetched[e] = i == k ? one() : zero();
        if (i > k && i < rows) fetched[e] = interpret(layout, qr[offset_in(layout, i, k)]);
    }
    return interpret(taus_layout, taus[k * taus_layout.strides[0]]);
}

KERNEL void ormqr(LAUNCH_PARAMETERS, Batch batch, Reflections work,
                  GLOBAL value *out, Layout out_layout, GLOBAL const value *qr, Layout qr_layout,
                  GLOBAL const value *taus, Layout taus_layout,
                  GLOBAL const value *c, Layout c_layout) {
    SHARED Room rooms[TEAMS];
    const int team = (uint)thread_index() / TEAM, steps = work.steps;
    LOCAL Room *room = &rooms[team];
    int64 item = enter_group(first_group) * TEAMS + team;
    const int64 first_column = take_digit(&item, work.pieces) * WIDTH;
    const int64 block = take_digit(&item, work.blocks), first_row = block * work.block_rows;
    // A team past the end has no rows, but keeps the others company at their barriers.
    const int rows = item < batch.count ? smaller(work.block_rows, work.rows - first_row) : 0;
    item = smaller(item, batch.count - 1);
    qr += locate(qr_layout, batch, item) + offset_in(qr_layout, first_row, 0);
    taus += locate(taus_layout, batch, item) + block * steps * taus_layout.strides[0];

    Part part;
#pragma unroll
    for (int q = 0; q < COLUMNS; q++) {
        const int64 j = first_column + column_of(q);
        const int64 at = offset_in(c_layout, block * work.given_rows, j);
        load_column(part, q, c + locate(c_layout, batch, item) + at, c_layout,
                    j < work.columns ? smaller(rows, work.given_rows) : 0);
#pragma unroll
        for (int p = 0; p < ROWS; p++)
            if (!work.given_rows && row_of(p) == j) part[p][q] = one();
    }

    value fetched[FETCHED];
    const int direction = work.adjoint ? 1 : -1;
    int k = work.adjoint ? 0 : steps - 1;
    value next_tau = fetch(fetched, k, rows, qr, qr_layout, taus, taus_layout);
#pragma unroll 1
    for (int step = 0; step < steps; step++) {
        LOCAL LayerColumn *reflector = room->reflectors[step % 2];
#pragma unroll
        for (int e = 0; e < FETCHED; e++) {
            const uint i = e * TEAM + (uint)thread_index() % TEAM;
            if (i < HEIGHT) reflector[i % LAYERS].at[i / LAYERS] = fetched[e];
        }
        const value factor = negate(conjugate_if(work.adjoint, next_tau));
        if (step + 1 < steps) k += direction;
        next_tau = fetch(fetched, k, rows, qr, qr_layout, taus, taus_layout);
        synchronize_among(TEAM);

        offer_dots(room->sums[own_layer()], part, &reflector[own_layer()], 0);
        if (LAYERS > 1) synchronize_among(TEAM);
#pragma unroll
        for (int q = 0; q < COLUMNS; q++) {
            value dot = zero();
#pragma unroll
            for (int layer = 0; layer < LAYERS; layer++)
                dot = add(dot, room->sums[layer][column_of(q)]);
            add_multiple(part, q, &reflector[own_layer()], multiply(factor, dot));
        }
    }

    synchronize_group_globally();
    out += locate(out_layout, batch, item) + offset_in(out_layout, first_row, first_column);
#pragma unroll
    for (int q = 0; q < COLUMNS; q++)
        store_column(part, q, out + offset_in(out_layout, 0, column_of(q)), out_layout,
                     first_column + column_of(q) < work.columns ? rows : 0);
}

// A = U S V^H for a square matrix of at most ORDER rows, by Jacobi's rotations from both sides.
// Unless it IS_SVD, A is Hermitian and U is V. They are products of rotations, and so orthonormal
// whatever A's rank. They are made only with VECTORS.
//
// In each round every row is paired with another, as in a tournament. A team finds each pair's
// rotations, and then shares out the 2 by 2 blocks of A, which lies in local memory, or for a team
// of one in registers. Each member holds some rows of U and V. Columns move up by one place in each
// round, so that the same places are always paired. After a sweep they are back where they began.
// Rows past the matrix's own are zero, and are never rotated.

#include "common/layout.h"
#include "eigen/rotations.h"

#define PAIRS ((ORDER + 1) / 2)
#define ROUNDS (2 * PAIRS - 1)
#define ITEMS (GROUP_SIZE / TEAM)
#define MOST_SWEEPS 40
#define BASES (VECTORS ? 1 + IS_SVD : 0)
#define TURNS(count) (((count) + TEAM - 1) / TEAM)

REQUIRE(a_member_keeps_to_one_pair, TEAM == 1 || (TEAM % PAIRS == 0 && GROUP_SIZE % TEAM == 0));

#if TEAM == 1
#define ROOM
#define EACH_ROUND _Pragma("unroll")
#define synchronize_team()
#else
#define ROOM LOCAL
#define EACH_ROUND _Pragma("unroll 1")
#define synchronize_team() synchronize_group()
#endif

// The member's share of `count` things.
#define SHARE(e, count)                                               \
    _Pragma("unroll") for (int turn = 0; turn < TURNS(count); turn++) \
        for (int e = turn * TEAM + member, once = e < (count); once; once = 0)

typedef value Line[PITCH];
// The member's share of the rows of V, and then of U.
typedef value Bases[BASES ? TURNS(BASES * ORDER) : 1][ORDER];

typedef struct ALIGNED(16) {
    Rotation rotations[1 + IS_SVD][PAIRS];
    real_bits sizes[TEAM];
    real values[ORDER];
    int ranks[ORDER];
    int unfinished;  // The last sweep that the matrix has been found to need, from 1.
} Room;

typedef struct { int p, q; } Pair;

// With an odd ORDER, the first pair's q is past the end.
DEVICE Pair rows_of(int round, int index) {
    const int ahead = round + index, behind = round - index;
    const Pair pair = {ahead < ROUNDS ? ahead : ahead - ROUNDS,
                       index == 0 ? ROUNDS : behind < 0 ? behind + ROUNDS : behind};
    return pair;
}

// The places of a pair's columns, and where those go for the next round.
DEVICE Pair places_of(int index) { return rows_of(0, index); }
DEVICE Pair next_places_of(int index) {
    const Pair pair = {index ? index - 1 : ROUNDS - 1, index ? ROUNDS - index - 1 : ROUNDS};
    return pair;
}

DEVICE bool exists(int i) { return ORDER % 2 == 0 || i < ORDER; }

DEVICE void load_block(Block *block, ROOM const Line *a, const Pair rows, const Pair columns) {
    block->a = a[rows.p][columns.p];
    block->b = exists(columns.q) ? a[rows.p][columns.q] : zero();
    block->c = exists(rows.q) ? a[rows.q][columns.p] : zero();
    block->d = exists(rows.q) && exists(columns.q) ? a[rows.q][columns.q] : zero();
}

DEVICE void find_rotations(ROOM Room *room, ROOM const Line *a, int round, int member,
                           real negligible) {
    SHARE(index, PAIRS) {
        Block m;
        load_block(&m, a, rows_of(round, index), places_of(index));
        Rotation left = no_rotation(), right = no_rotation();
        // Roundings make a Hermitian block's corners differ, and only the one that is used counts.
        if (fmax(largest_part(m.b), IS_SVD ? largest_part(m.c) : 0) > negligible) {
            if (IS_SVD) singular_rotations(&left, &right, m);
            else left = right = jacobi_rotation(real_part(m.a), real_part(m.d), m.b);
        }
        room->rotations[0][index].c = right.c, room->rotations[0][index].s = right.s;
        room->rotations[IS_SVD][index].c = left.c, room->rotations[IS_SVD][index].s = left.s;
    }
}

// The pairs of rows and of columns in a member's block.
DEVICE int own_pair(int member, const int turn) {
    return TEAM == 1 ? turn % PAIRS : member % PAIRS;
}
DEVICE int other_pair(int member, const int turn) {
    return TEAM == 1 ? turn / PAIRS : turn * (TEAM / PAIRS) + member / PAIRS;
}

DEVICE void rotate_blocks(Block *blocks, ROOM const Room *room, ROOM const Line *a, int round,
                          int member) {
    SHARE(e, PAIRS * PAIRS) {
        const int i = own_pair(member, turn), j = other_pair(member, turn);
        const Rotation left = room->rotations[IS_SVD][i], right = room->rotations[0][j];
        Block *m = blocks + turn;
        load_block(m, a, rows_of(round, i), places_of(j));
        rotate(&m->a, &m->b, right, false), rotate(&m->c, &m->d, right, false);
        rotate(&m->a, &m->c, left, true), rotate(&m->b, &m->d, left, true);
    }
}

DEVICE void store_blocks(ROOM Line *a, const Block *blocks, int round, int member) {
    SHARE(e, PAIRS * PAIRS) {
        const int i = own_pair(member, turn), j = other_pair(member, turn);
        const Pair rows = rows_of(round, i), columns = next_places_of(j);
        a[rows.p][columns.p] = blocks[turn].a;
        if (exists(columns.q)) a[rows.p][columns.q] = i == j ? zero() : blocks[turn].b;
        if (exists(rows.q)) a[rows.q][columns.p] = i == j ? zero() : blocks[turn].c;
        if (exists(rows.q) && exists(columns.q)) a[rows.q][columns.q] = blocks[turn].d;
    }
}

DEVICE void rotate_bases(Bases bases, ROOM const Room *room, int member) {
    SHARE(e, BASES * ORDER) {
        value *row = bases[turn], moved[2 * PAIRS];
#pragma unroll
        for (int j = 0; j < PAIRS; j++) {
            const Pair from = places_of(j), to = next_places_of(j);
            moved[to.p] = row[from.p];
            if (!exists(from.q)) continue;
            moved[to.q] = row[from.q];
            rotate(moved + to.p, moved + to.q, room->rotations[IS_SVD && e >= ORDER][j], false);
        }
#pragma unroll
        for (int j = 0; j < ORDER; j++) row[j] = moved[j];
    }
}

// Returns the matrix's size before it is scaled.
DEVICE real load(ROOM Room *room, ROOM Line *a, GLOBAL const value *given, const Layout layout,
                 int n, int member) {
    real_bits largest = 0;
    SHARE(e, ORDER * ORDER) {
        const int i = e / ORDER, j = e % ORDER;
        const bool is_mirrored = !IS_SVD && j > i;
        value x = zero();
        const int64 at = is_mirrored ? offset_in(layout, j, i) : offset_in(layout, i, j);
        if (i < n && j < n) x = interpret(layout, given[at]);
        x = !IS_SVD && i == j ? make_value(real_part(x), 0) : conjugate_if(is_mirrored, x);
        a[i][j] = x;
        largest = max(largest, size_bits(x));
    }
    room->sizes[member] = largest;
    if (member == 0) room->unfinished = 0;
    synchronize_team();
    for (int other = 0; other < TEAM; other++) largest = max(largest, room->sizes[other]);
    const real size = size_of(largest);
    SHARE(e, ORDER * ORDER) {
        const value x = scale_by_real(unit_scale(size), a[e / ORDER][e % ORDER]);
        a[e / ORDER][e % ORDER] = isfinite(size) ? x : zero();
    }
    return size;
}

KERNEL void jacobi(LAUNCH_PARAMETERS, Batch batch, int64 order,
                   GLOBAL real *values, Layout values_layout,
                   GLOBAL const value *given, Layout given_layout,
                   GLOBAL value *v, Layout v_layout, GLOBAL value *u, Layout u_layout,
                   GLOBAL int *info, Layout info_layout) {
    const int team = (uint)thread_index() / TEAM, n = order;
    int64 item = enter_group(first_group) * ITEMS + team;
#if TEAM == 1
    if (item >= batch.count) return;
    const bool has_item = true;
    const int member = 0;
    Room own, *room = &own;
    Line a[ORDER];
#else
    SHARED value matrices[ITEMS][SPACING];
    SHARED Room rooms[ITEMS];
    SHARED int busy;  // The last sweep that any matrix has been found to need.
    // A team past the end repeats the last item, and writes nothing.
    const bool has_item = item < batch.count;
    const int member = (uint)thread_index() % TEAM;
    LOCAL Room *room = &rooms[team];
    LOCAL Line *a = (LOCAL Line *)matrices[team];
    item = smaller(item, batch.count - 1);
    if (thread_index() == 0) busy = 0;
#endif
    given += locate(given_layout, batch, item);
    const real size = load(room, a, given, given_layout, n, member);
    Bases bases;
    SHARE(e, BASES * ORDER) {
#pragma unroll
        for (int j = 0; j < ORDER; j++) bases[turn][j] = j == e % ORDER ? one() : zero();
    }
    const real negligible = isfinite(size) ? EPSILON * (size * unit_scale(size)) : 0;

#pragma unroll 1
    for (int sweep = 1; sweep <= MOST_SWEEPS; sweep++) {
        synchronize_team();
        bool is_unfinished = false;
        SHARE(e, ORDER * ORDER)
            if (e / ORDER != e % ORDER)
                is_unfinished |= !(largest_part(a[e / ORDER][e % ORDER]) <= negligible);
        if (is_unfinished) room->unfinished = sweep;
#if TEAM == 1
        if (!is_unfinished) break;
#else
        if (is_unfinished) busy = sweep;
        synchronize_group();
        if (busy != sweep) break;
#endif
        // A matrix that is done is left as it is, so that its bits do not depend on its neighbours.
        const bool works = room->unfinished == sweep;
        EACH_ROUND
        for (int round = 0; round < ROUNDS; round++) {
            Block blocks[TURNS(PAIRS * PAIRS)];
            if (works) find_rotations(room, a, round, member, negligible);
            synchronize_team();
            if (works) rotate_bases(bases, room, member);
            rotate_blocks(blocks, room, a, round, member);
            synchronize_team();
            if (works) store_blocks(a, blocks, round, member);
            synchronize_team();
        }
    }

    const bool has_failed = !isfinite(size) || room->unfinished == MOST_SWEEPS;
    if (info && has_item && member == 0) info[locate(info_layout, batch, item)] = has_failed;
    SHARE(j, ORDER) {
        const value x = a[j][j], phase = IS_SVD ? phase_of(x) : one();
        const real found = real_part(multiply(conjugate_if(true, phase), x));
        room->values[j] = IS_SVD ? fabs(found) : found;
        a[j][j] = phase;
    }
    synchronize_team();
    SHARE(j, ORDER) {
        const real own = room->values[j];
        int rank = 0;
#pragma unroll
        for (int i = 0; i < ORDER; i++) {
            const real other = room->values[i];
            rank += i < n && (other == own ? i < j : IS_SVD ? other > own : other < own);
        }
        room->ranks[j] = rank;
        if (has_item && j < n)
            values[locate(values_layout, batch, item) + rank * values_layout.strides[0]] =
                has_failed ? real_part(not_a_number()) : own * unit_scale(unit_scale(size));
    }
    synchronize_team();
    // For the SVD, `v` is the transpose of V^H.
    v += locate(v_layout, batch, item), u += locate(u_layout, batch, item);
    SHARE(e, BASES * ORDER) {
        const bool is_u = IS_SVD && e >= ORDER;
        const int i = e % ORDER;
        GLOBAL value *row = is_u ? u + i * u_layout.strides[0] : v + i * v_layout.strides[0];
        const int64 across = is_u ? u_layout.strides[1] : v_layout.strides[1];
#pragma unroll
        for (int j = 0; j < ORDER; j++) {
            const value x = bases[turn][j];
            if (has_item && i < n && j < n)
                row[room->ranks[j] * across] = has_failed ? not_a_number()
                                               : is_u     ? multiply(x, a[j][j])
                                                          : conjugate_if(IS_SVD, x);
        }
    }
}

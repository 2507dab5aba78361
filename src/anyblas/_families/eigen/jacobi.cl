// A = U S V^H for a square matrix of at most ORDER rows, by Jacobi's rotations from both sides.
// Unless it IS_SVD, A is Hermitian and U is V. They are products of rotations, and so orthonormal
// whatever A's rank. They are made only with VECTORS.
//
// In each round every row is paired with another, as in a tournament. A team finds each pair's
// rotations, and then shares out the 2 by 2 blocks. Its matrices lie in local memory, or for a team
// of one in registers. Rows past the matrix's own are zero, and are never rotated.

#include "common/layout.h"
#include "eigen/rotations.h"

#define PAIRS ((ORDER + 1) / 2)
#define ROUNDS (2 * PAIRS - 1)
#define ITEMS (GROUP_SIZE / TEAM)
#define MOST_SWEEPS 40
#define BASES (VECTORS ? 1 + IS_SVD : 0)

REQUIRE(a_member_keeps_to_one_pair, TEAM == 1 || TEAM % PAIRS == 0);

#if TEAM == 1
#define ROOM
#define PITCH ORDER
#define EACH_ROUND _Pragma("unroll")
#define synchronize_team()
#else
#define ROOM LOCAL
#define PITCH (ORDER | 1)
#define EACH_ROUND _Pragma("unroll 1")
#define synchronize_team() synchronize_group()
#endif

// The member's share of `count` things. A thread that is in no team has none.
#define SHARE(e, count)                                                              \
    _Pragma("unroll") for (int turn = 0; turn < ((count) + TEAM - 1) / TEAM; turn++) \
        for (int e = turn * TEAM + member, once = e < (count); once; once = 0)

typedef struct {
    value a[ORDER][PITCH];
    value bases[BASES ? BASES : 1][BASES ? ORDER : 1][PITCH];  // The columns of V, and then of U.
    Rotation rotations[1 + IS_SVD][PAIRS];
    real_bits sizes[TEAM];
    real values[ORDER];
    int ranks[ORDER];
    int unfinished;  // The last sweep that the matrix has been found to need, from 1.
} Room;

typedef struct { int p, q; } Pair;

// With an odd ORDER, the first pair's q is past the end.
DEVICE Pair pair_of(int round, int index) {
    const int ahead = round + index, behind = round - index;
    const Pair pair = {ahead < ROUNDS ? ahead : ahead - ROUNDS,
                       index == 0 ? ROUNDS : behind < 0 ? behind + ROUNDS : behind};
    return pair;
}

DEVICE bool exists(int i) { return ORDER % 2 == 0 || i < ORDER; }

DEVICE Block block_at(ROOM const Room *room, const Pair rows, const Pair columns) {
    Block block = {room->a[rows.p][columns.p], zero(), zero(), zero()};
    if (exists(columns.q)) block.b = room->a[rows.p][columns.q];
    if (exists(rows.q)) block.c = room->a[rows.q][columns.p];
    if (exists(rows.q) && exists(columns.q)) block.d = room->a[rows.q][columns.q];
    return block;
}

DEVICE void find_rotations(ROOM Room *room, int round, int member, real negligible) {
    SHARE(index, PAIRS) {
        const Block m = block_at(room, pair_of(round, index), pair_of(round, index));
        Rotation left = no_rotation(), right = no_rotation();
        if (fmax(largest_part(m.b), largest_part(m.c)) > negligible) {
            if (IS_SVD) singular_rotations(&left, &right, m);
            else left = right = jacobi_rotation(real_part(m.a), real_part(m.d), m.b);
        }
        room->rotations[0][index].c = right.c, room->rotations[0][index].s = right.s;
        room->rotations[IS_SVD][index].c = left.c, room->rotations[IS_SVD][index].s = left.s;
    }
}

DEVICE void apply_rotations(ROOM Room *room, int round, int member) {
    SHARE(e, PAIRS * PAIRS) {
        const int i = e % PAIRS, j = e / PAIRS;
        const Pair rows = pair_of(round, i), columns = pair_of(round, j);
        const Rotation left = room->rotations[IS_SVD][i], right = room->rotations[0][j];
        Block m = block_at(room, rows, columns);
        rotate(&m.a, &m.b, right, false), rotate(&m.c, &m.d, right, false);
        rotate(&m.a, &m.c, left, true), rotate(&m.b, &m.d, left, true);
        room->a[rows.p][columns.p] = m.a;
        if (exists(columns.q)) room->a[rows.p][columns.q] = i == j ? zero() : m.b;
        if (exists(rows.q)) room->a[rows.q][columns.p] = i == j ? zero() : m.c;
        if (exists(rows.q) && exists(columns.q)) room->a[rows.q][columns.q] = m.d;
    }
#pragma unroll
    for (int basis = 0; basis < BASES; basis++)
        SHARE(e, PAIRS * ORDER) {
            const Pair pair = pair_of(round, e % PAIRS);
            if (!exists(pair.q)) continue;
            const int i = e / PAIRS;
            value x = room->bases[basis][pair.p][i], y = room->bases[basis][pair.q][i];
            rotate(&x, &y, room->rotations[basis][e % PAIRS], false);
            room->bases[basis][pair.p][i] = x, room->bases[basis][pair.q][i] = y;
        }
}

// Returns the matrix's size before it is scaled.
DEVICE real load(ROOM Room *room, GLOBAL const value *a, const Layout layout, int n, int member) {
    real_bits largest = 0;
    SHARE(e, ORDER * ORDER) {
        const int i = e / ORDER, j = e % ORDER;
        const bool is_mirrored = !IS_SVD && j > i;
        value x = zero();
        const int64 at = is_mirrored ? offset_in(layout, j, i) : offset_in(layout, i, j);
        if (i < n && j < n) x = interpret(layout, a[at]);
        x = !IS_SVD && i == j ? make_value(real_part(x), 0) : conjugate_if(is_mirrored, x);
        room->a[i][j] = x;
        largest = max(largest, size_bits(x));
#pragma unroll
        for (int basis = 0; basis < BASES; basis++)
            room->bases[basis][i][j] = i == j ? one() : zero();
    }
    if (member < TEAM) room->sizes[member] = largest;
    if (member == 0) room->unfinished = 0;
    synchronize_team();
    for (int other = 0; other < TEAM; other++) largest = max(largest, room->sizes[other]);
    const real size = size_of(largest);
    SHARE(e, ORDER * ORDER) {
        const value x = scale_by_real(unit_scale(size), room->a[e / ORDER][e % ORDER]);
        room->a[e / ORDER][e % ORDER] = isfinite(size) ? x : zero();
    }
    return size;
}

KERNEL void jacobi(LAUNCH_PARAMETERS, Batch batch, int64 order,
                   GLOBAL real *values, Layout values_layout,
                   GLOBAL const value *a, Layout a_layout,
                   GLOBAL value *v, Layout v_layout, GLOBAL value *u, Layout u_layout,
                   GLOBAL int *info, Layout info_layout) {
    const int team = (uint)thread_index() / TEAM, n = order;
    int64 item = enter_group(first_group) * ITEMS + team;
#if TEAM == 1
    if (item >= batch.count) return;
    const int member = 0;
    Room own, *room = &own;
#else
    SHARED Room rooms[ITEMS];
    SHARED int busy;  // The last sweep that any matrix has been found to need.
    const bool has_item = team < ITEMS && item < batch.count;
    const int member = has_item ? (uint)thread_index() % TEAM : ORDER * ORDER;
    LOCAL Room *room = &rooms[has_item ? team : 0];
    item = smaller(item, batch.count - 1);
    if (thread_index() == 0) busy = 0;
#endif
    const real size = load(room, a + locate(a_layout, batch, item), a_layout, n, member);
    const real negligible = isfinite(size) ? EPSILON * (size * unit_scale(size)) : 0;

#pragma unroll 1
    for (int sweep = 1; sweep <= MOST_SWEEPS; sweep++) {
        synchronize_team();
        bool is_unfinished = false;
        SHARE(e, ORDER * ORDER)
            if (e / ORDER != e % ORDER)
                is_unfinished |= largest_part(room->a[e / ORDER][e % ORDER]) > negligible;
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
            if (works) find_rotations(room, round, member, negligible);
            synchronize_team();
            if (works) apply_rotations(room, round, member);
            synchronize_team();
        }
    }

    const bool has_failed = !isfinite(size) || room->unfinished == MOST_SWEEPS;
    if (info && member == 0) info[locate(info_layout, batch, item)] = has_failed;
    SHARE(j, ORDER) {
        const value x = room->a[j][j], phase = IS_SVD ? phase_of(x) : one();
        const real found = real_part(multiply(conjugate_if(true, phase), x));
        room->values[j] = IS_SVD ? fabs(found) : found;
        room->a[j][j] = phase;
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
        if (j < n)
            values[locate(values_layout, batch, item) + rank * values_layout.strides[0]] =
                has_failed ? real_part(not_a_number()) : own * unit_scale(unit_scale(size));
    }
    synchronize_team();
    // For the SVD, `v` is the transpose of V^H.
    v += locate(v_layout, batch, item), u += locate(u_layout, batch, item);
    SHARE(e, VECTORS * ORDER * ORDER) {
        const int i = e / ORDER, j = e % ORDER;
        if (i >= n || j >= n) continue;
        v[offset_in(v_layout, i, room->ranks[j])] =
            has_failed ? not_a_number() : conjugate_if(IS_SVD, room->bases[0][j][i]);
#if BASES > 1
        u[offset_in(u_layout, i, room->ranks[j])] =
            has_failed ? not_a_number() : multiply(room->bases[1][j][i], room->a[j][j]);
#endif
    }
}

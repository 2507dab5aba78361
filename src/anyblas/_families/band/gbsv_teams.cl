// Solves A X = B, for a matrix with at most TEAM bands on each side and at most SIDES right-hand
// sides. If it IS_POSITIVE, it is given by its lower bands, and has no pivots.
//
// A team takes each system, and each member holds one of the rows that wait for a pivot. Each step
// shifts those by one column, as in panel.h. One more row comes in, through local memory, and the
// pivot's row takes the slot before it. So a CHUNK of A's rows becomes a chunk of U's, which waits
// in `kept` for the way back, unless it is one of the last two. The first TEAM steps are on rows of
// the identity, in front of the matrix.

#include "common/divisor.h"
#include "common/matrix.h"
#include "lu/pivots.h"

// A row has this many elements after its first, and then its right-hand sides.
#define REACH (IS_POSITIVE ? TEAM : 2 * TEAM)
#define LENGTH (REACH + 1 + SIDES)
#define PACKS ((LENGTH + PACK - 1) / PACK)
#define TEAMS (GROUP_SIZE / TEAM)

typedef struct ALIGNED(16) { value at[PACKS * PACK]; } Row;

typedef struct {
    Row chunks[2][1 + CHUNK];
    value unknowns[2 * REACH][SIDES];  // The latest, which take these places in turn.
    uint4 padding;                     // It spreads the teams over the banks.
} Room;

typedef struct { value at[SIDES]; } Partial;

DEVICE Partial merge(Partial a, const Partial b) {
#pragma unroll
    for (int s = 0; s < SIDES; s++) a.at[s] = add(a.at[s], b.at[s]);
    return a;
}

#include "common/team.h"

// Starts to bring in the rows from `first` on. Neighbouring members take neighbouring rows.
DEVICE void fetch_rows(LOCAL Row *chunk, int64 first, GLOBAL const value *a, const Layout a_layout,
                       const Region region, GLOBAL const value *b, const Layout b_layout,
                       int sides, int member) {
    const int spacing = TEAM > CHUNK ? TEAM / CHUNK : 1;
#pragma unroll
    for (int r = member % CHUNK; r < CHUNK; r += TEAM) {
        const int64 i = first + r, start = i - TEAM;
        const int lowest = larger(TEAM - region.below, -start);
        const int end = i < region.rows ? smaller(TEAM + region.above + 1, region.rows - start) : 0;
        GLOBAL const value *row = a + offset_in(a_layout, i, start);
#pragma unroll
        for (int turn = 0; turn <= REACH / spacing; turn++) {
            const int e = turn * spacing + member / CHUNK;
            if (e >= lowest && e < end) {
                copy_unit_to_local(&chunk[r].at[e], row + e * a_layout.strides[1]);
            }
            else if (e <= REACH) chunk[r].at[e] = zero();
        }
        for (int s = member / CHUNK; s < SIDES; s += spacing) {
            LOCAL value *side = &chunk[r].at[REACH + 1 + s];
            if (i < region.rows && s < sides) {
                copy_unit_to_local(side, b + offset_in(b_layout, i, s));
            }
            else *side = zero();
        }
    }
}

// Puts the pivot's row in the slot. Returns whether the member still has that row, and so must take
// the entering one in its place.
DEVICE bool choose_pivot(value *row, LOCAL Row *slot, int64 step, int member,
                         LOCAL Candidate *candidates) {
    LOCAL const Row *entering = slot + 1;
#if IS_POSITIVE
    const int rank = (member - step - 1) & (TEAM - 1);
    if (rank == TEAM - 1) {
        slot->at[0] = make_value(real_part(row[0]), 0);
#pragma unroll
        for (int e = REACH + 1; e < LENGTH; e++) slot->at[e] = row[e];
#pragma unroll
        for (int e = 0; e < LENGTH; e++) row[e] = entering->at[e];
    }
    slot->at[rank + 1] = conjugate_if(true, row[0]);
    synchronize_group();
    return false;
#else
#ifdef __CUDACC__
    const Candidate best = best_in_warp(candidate_of(row[0], member), true, TEAM, TEAM == 32);
    __syncwarp();
#else
    candidates[thread_index()] = candidate_of(row[0], member);
    synchronize_group();
    Candidate best = no_candidate();
    for (int e = 0; e < TEAM; e++) best = better(best, candidates[thread_index() - member + e]);
#endif
    const int holder = better(best, candidate_of(entering->at[0], TEAM)).place;
    if (holder == member) {
#pragma unroll
        for (int e = 0; e < LENGTH; e++) slot->at[e] = row[e];
    }
    for (int e = member; holder == TEAM && e < LENGTH; e += TEAM) slot->at[e] = entering->at[e];
    synchronize_group();
    return holder == member;
#endif
}

DEVICE bool is_failure(value pivot) {
    return IS_POSITIVE ? !(real_part(pivot) > 0) : is_zero(pivot);
}

// Local memory sets the pace. So a member that `has_pivot` reads the entering row by the very
// instructions with which the others read the pivot's.
DEVICE void eliminate(value *row, LOCAL const Row *slot, bool has_pivot) {
    LOCAL const Row *other = slot + has_pivot;
    const value pivot = slot->at[0], first = has_pivot ? other->at[0] : row[0];
    const value share = negate(divide(first, divisor_of(is_zero(pivot) ? one() : pivot)));
    const value own_share = has_pivot ? share : one(), other_share = has_pivot ? one() : share;
#pragma unroll
    for (int e = 1; e < LENGTH; e++) {
        const value own = IS_POSITIVE ? row[e] : multiply(own_share, row[e]);
        row[e - (e <= REACH)] = multiply_add(other_share, other->at[e], own);
        if (e == REACH) row[e] = zero();
    }
}

// The member's share of the unknowns' terms in row k of U.
DEVICE Partial known_terms(LOCAL const Room *room, LOCAL const Row *slot, int64 k, int member) {
    Partial sums;
#pragma unroll
    for (int s = 0; s < SIDES; s++) {
        sums.at[s] = zero();
#pragma unroll
        for (int turn = 0; turn < REACH / TEAM; turn++) {
            const int e = turn * TEAM + member + 1;
            const value unknown = room->unknowns[(k + e) & (2 * REACH - 1)][s];
            sums.at[s] = multiply_add(slot->at[e], unknown, sums.at[s]);
        }
    }
    return sums;
}

#define FOR_PACKS(p) _Pragma("unroll") for (int p = member; p < CHUNK * PACKS; p += TEAM)

// `chunks` of rows cover the matrix and the rows in front of it.
KERNEL void gbsv_teams(LAUNCH_PARAMETERS, Batch batch, Region bands, int64 sides, int64 chunks,
                       GLOBAL value *out, Layout out_layout, GLOBAL const value *a, Matrix a_matrix,
                       GLOBAL const value *b, Layout b_layout, GLOBAL int *info, Layout info_layout,
                       GLOBAL value *kept, Layout kept_layout) {
    SHARED Room rooms[TEAMS];
    SHARED union { Candidate candidates[GROUP_SIZE]; Partial partials[GROUP_SIZE]; } spare;
    const int team = (uint)thread_index() / TEAM, member = (uint)thread_index() % TEAM;
    int64 item = enter_group(first_group) * TEAMS + team;
    // A team past the end has a matrix of zeros, and keeps the others company at their barriers.
    const bool works = item < batch.count;
    const Region region = {works ? bands.rows : 0, bands.columns, bands.below, bands.above};
    if (!works) item = 0;
    LOCAL Room *room = &rooms[team];
    const Layout a_layout = a_matrix.layout;
    a += locate(a_layout, batch, item), b += locate(b_layout, batch, item);
    GLOBAL uint4 *packs = (GLOBAL uint4 *)(kept + locate(kept_layout, batch, item));

    value row[LENGTH];
#pragma unroll
    for (int e = 0; e < LENGTH; e++) row[e] = e == member ? one() : zero();
    for (int e = member; e < 2 * REACH * SIDES; e += TEAM) {
        room->unknowns[e / SIDES][e % SIDES] = zero();
    }
    int failure = 0;
    fetch_rows(room->chunks[0] + 1, 0, a, a_layout, region, b, b_layout, sides, member);
    for (int64 c = 0; c < chunks; c++) {
        await_local_copies();
        synchronize_group();
        if (c + 1 < chunks)
            fetch_rows(room->chunks[(c + 1) & 1] + 1, (c + 1) * CHUNK, a, a_layout, region, b,
                       b_layout, sides, member);
        LOCAL Row *chunk = room->chunks[c & 1];
        // The solution for a conjugate matrix is the conjugate of that for conjugate sides.
        for (int e = member; IS_COMPLEX && e < CHUNK * SIDES; e += TEAM) {
            LOCAL value *side = &chunk[1 + e / SIDES].at[REACH + 1 + e % SIDES];
            *side = conjugate_if(a_layout.conjugated != b_layout.conjugated, *side);
        }
        if (IS_COMPLEX) synchronize_group();
#pragma unroll 1
        for (int r = 0; r < CHUNK; r++) {
            const int64 k = c * CHUNK + r - TEAM;
            const bool has_pivot = choose_pivot(row, chunk + r, k, member, spare.candidates);
            if (!failure && k < region.rows && is_failure(chunk[r].at[0])) failure = k + 1;
            eliminate(row, chunk + r, has_pivot);
        }
        FOR_PACKS(p) {
            if (works && c < chunks - 2) packs[c * CHUNK * PACKS + p] = ((LOCAL uint4 *)chunk)[p];
        }
    }

    if (works && member == 0) info[locate(info_layout, batch, item)] = failure;
    out += locate(out_layout, batch, item);
    for (int64 c = chunks - 1; c >= TEAM / CHUNK; c--) {
        await_local_copies();
        synchronize_group();
        LOCAL uint4 *next = (LOCAL uint4 *)room->chunks[(c - 1) & 1];
        const bool fetches = works && c > 0 && c < chunks - 1;
        FOR_PACKS(p) if (fetches) copy_unit_to_local(next + p, packs + (c - 1) * CHUNK * PACKS + p);
#pragma unroll 2
        for (int r = CHUNK - 1; r >= 0; r--) {
            LOCAL const Row *slot = &room->chunks[c & 1][r];
            const int64 k = c * CHUNK + r - TEAM;
            const Divisor divisor = divisor_of(slot->at[0]);
            const Partial sums =
                merge_team(known_terms(room, slot, k, member), spare.partials, 1, TEAM);
#pragma unroll
            for (int s = 0; s < SIDES; s++) {
                if (member || k < 0 || k >= region.rows) break;
                const value x = divide(add(slot->at[REACH + 1 + s], negate(sums.at[s])), divisor);
                room->unknowns[k & (2 * REACH - 1)][s] = x;
                if (s < sides)
                    out[offset_in(out_layout, k, s)] =
                        failure ? not_a_number() : conjugate_if(a_layout.conjugated, x);
            }
            synchronize_group();
        }
    }
    await_local_copies();
}

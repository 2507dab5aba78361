// A matrix that is spread over a team's registers, so that it is read once and written once.
//
// A team is TEAM_ROWS by TEAM_COLUMNS threads. Rows and columns are dealt out in turn, so that all
// stay busy as a factorisation moves on. A member has ROWS by COLUMNS elements of the matrix, and
// then RHS columns of the right-hand sides. Registers have no addresses, so each kernel unrolls
// its loop over the member's columns, and rolls the one over the members.
//
// If STAGED, the sizes are the constants M, N and NRHS, and matrices pass through staging.h.

#define TEAM (TEAM_ROWS * TEAM_COLUMNS)
#define ITEMS (GROUP_SIZE / TEAM)
#define WIDTH (COLUMNS + RHS)

#include "common/divisor.h"
#include "common/staging.h"

// `steps` counts the pivots or the reflectors.
typedef struct { int64 rows, columns, nrhs, steps; } TeamSizes;

#define TEAM_PARAMETERS                     \
    Batch batch, TeamSizes sizes,           \
    GLOBAL value *out, Layout out_layout,   \
    GLOBAL const value *a, Layout a_layout, \
    GLOBAL const value *b, Layout b_layout, \
    GLOBAL int *info, Layout info_layout

#define TEAM_ARGUMENTS batch, sizes, out, out_layout, a, a_layout, b, b_layout, info, info_layout

typedef struct {
    int team, row, column;  // In the group, and in the team.
    int64 first_item, item;
    bool has_item, leads;
    int rows, columns, nrhs, steps;
} Member;

typedef value Part[ROWS][WIDTH];

// What members hand each other: their parts of one row, or of one column.
typedef struct ALIGNED(16) { value at[ODD_UNITS(WIDTH + PACK - 1, PACK)]; } RowPart;
typedef struct ALIGNED(16) { value at[ODD_UNITS(ROWS + PACK - 1, PACK)]; } ColumnPart;

// A team's own local memory, padded so that the teams of a warp meet in no bank.
#define PADDED(Type) union { Type own; uint4 padding[sizeof(Type) / 16 | 1]; }

DEVICE Member join_team(int64 group, const Batch batch, const TeamSizes sizes) {
    const uint thread = thread_index();
    Member me;
    me.team = thread / TEAM, me.row = thread % TEAM_ROWS, me.column = thread % TEAM / TEAM_ROWS;
    me.first_item = group * ITEMS, me.item = me.first_item + me.team;
    me.has_item = me.item < batch.count, me.leads = thread % TEAM == 0;
#if STAGED
    me.rows = M, me.columns = N, me.nrhs = NRHS, me.steps = STEPS;
#else
    me.rows = sizes.rows, me.columns = sizes.columns, me.nrhs = sizes.nrhs;
    me.steps = sizes.steps;
#endif
    return me;
}

DEVICE int row_of(const Member me, int p) { return p * TEAM_ROWS + me.row; }
DEVICE int column_of(const Member me, int q) { return q * TEAM_COLUMNS + me.column; }

DEVICE void synchronize_team() {
#ifdef __CUDACC__
    if (TEAM <= 32) return __syncwarp();
#endif
    if (TEAM > 1) synchronize_group();
}

// Whether the member must join in what concerns one column of the team alone.
DEVICE bool is_near(const Member me, int column) {
#ifdef __CUDACC__
    return TEAM <= 32 || me.column * TEAM_ROWS / 32 == column * TEAM_ROWS / 32;
#else
    return true;
#endif
}

#if STAGED

#define OUT_ROWS (RHS ? N : M)
#define OUT_COLUMNS (RHS ? NRHS : N)
#define A_SIZE STAGED_SIZE(M, N, A_ALONG_ROWS, A_GRAIN)
#define OUT_SIZE STAGED_SIZE(OUT_ROWS, OUT_COLUMNS, OUT_ALONG_ROWS, OUT_GRAIN)

typedef struct {
    value ALIGNED(16) matrices[ITEMS * (A_SIZE > OUT_SIZE ? A_SIZE : OUT_SIZE)];
    value ALIGNED(16) rhs[RHS ? ITEMS * STAGED_SIZE(M, NRHS, B_ALONG_ROWS, B_GRAIN) : 1];
} Stage;

#else

typedef struct { value unused; } Stage;

#endif

// Elements past the edges are zero, and so with `lower` are those above the matrix's diagonal.
DEVICE void load_part(Part part, TEAM_PARAMETERS, const Member me, LOCAL Stage *stage,
                      const bool lower) {
#if STAGED
    const Staging a_staging = {M, N, A_ALONG_ROWS, A_GRAIN, sizeof(value), lower};
    const Staging b_staging = {M, NRHS, B_ALONG_ROWS, B_GRAIN, sizeof(value), 0};
    stage_in(stage->matrices, a, a_layout, batch, me.first_item, a_staging);
    if (RHS) stage_in(stage->rhs, b, b_layout, batch, me.first_item, b_staging);
    await_stages();
#else
    if (me.has_item) a += locate(a_layout, batch, me.item), b += locate(b_layout, batch, me.item);
#endif
#pragma unroll
    for (int e = 0; e < ROWS * WIDTH; e++) {
        const int p = e % ROWS, q = e / ROWS;
        const bool in_a = q < COLUMNS;
        const int i = row_of(me, p), j = column_of(me, in_a ? q : q - COLUMNS);
        value x = zero();
        if (i < me.rows && j < (in_a ? me.columns : me.nrhs) && (!lower || !in_a || j <= i)) {
#if STAGED
            x = in_a ? stage->matrices[staged_at(a_staging, me.team, i, j)]
                     : stage->rhs[staged_at(b_staging, me.team, i, j)];
#else
            if (me.has_item) x = in_a ? a[offset_in(a_layout, i, j)] : b[offset_in(b_layout, i, j)];
#endif
        }
        part[p][q] = conjugate_if(in_a ? a_layout.conjugated : b_layout.conjugated, x);
    }
    // Results will take the matrices' place. CUDA's later barriers order global memory too.
#if STAGED
    synchronize_group();
#elif !defined(__CUDACC__)
    synchronize_group_globally();
#endif
}

// Writes the solution, or without RHS the matrix, and the number of a step that has failed.
// The member's rows and columns go where `rows` and `columns` say. The whole group must call this.
DEVICE void store_part(const Part part, const int *rows, const int *columns, int failure,
                       TEAM_PARAMETERS, const Member me, LOCAL Stage *stage, const bool lower) {
    const int height = RHS ? me.columns : me.rows, width = RHS ? me.nrhs : me.columns;
    if (info && me.has_item && me.leads) info[locate(info_layout, batch, me.item)] = failure;
#if STAGED
    const Staging staging = {OUT_ROWS, OUT_COLUMNS, OUT_ALONG_ROWS, OUT_GRAIN,
                             sizeof(value), lower};
#else
    if (me.has_item) out += locate(out_layout, batch, me.item);
#endif
#pragma unroll
    for (int e = 0; e < ROWS * (RHS ? RHS : COLUMNS); e++) {
        const int p = e % ROWS, q = e / ROWS;
        const int i = rows[p], j = columns ? columns[q] : column_of(me, q);
        const bool is_inside = RHS ? i < height : row_of(me, p) < height;
        if (!is_inside || column_of(me, q) >= width || (lower && j > i)) continue;
#if STAGED
        stage->matrices[staged_at(staging, me.team, i, j)] = part[p][RHS ? COLUMNS + q : q];
#else
        if (me.has_item) out[offset_in(out_layout, i, j)] = part[p][RHS ? COLUMNS + q : q];
#endif
    }
    synchronize_group();
#if STAGED
    stage_out(stage->matrices, out, out_layout, batch, me.first_item, staging);
#endif
}

// Writes the matrix where it lies, in a kernel whose result is a solution.
DEVICE void store_factors(const Part part, GLOBAL value *kept, const Layout layout,
                          const Batch batch, const Member me, LOCAL Stage *stage) {
#if STAGED
    const Staging staging = {M, N, A_ALONG_ROWS, A_GRAIN, sizeof(value), 0};
#else
    kept += locate(layout, batch, me.item);
#endif
#pragma unroll
    for (int e = 0; e < ROWS * COLUMNS; e++) {
        const int p = e % ROWS, q = e / ROWS, i = row_of(me, p), j = column_of(me, q);
        if (i >= me.rows || j >= me.columns) continue;
#if STAGED
        stage->matrices[staged_at(staging, me.team, i, j)] = part[p][q];
#else
        if (me.has_item) kept[offset_in(layout, i, j)] = part[p][q];
#endif
    }
#if STAGED
    synchronize_group();
    stage_out(stage->matrices, kept, layout, batch, me.first_item, staging);
    synchronize_group();
#endif
}

DEVICE void spoil(Part part) {
#pragma unroll
    for (int e = 0; e < ROWS * WIDTH; e++) part[e % ROWS][e / ROWS] = not_a_number();
}

// How many pivots or reflectors the group has to store.
DEVICE uint steps_of_group(const Member me, const Batch batch) {
    return (int)smaller(ITEMS, batch.count - me.first_item) * me.steps;
}

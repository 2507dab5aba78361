// out = alpha a b + beta c, for OpenCL on a CPU, for operands of any strides. See gemm.h.
//
// A group is one thread. It copies each pair of panels to where the caches hold them, and sums
// PART_M rows of results at a time in vector registers. The panel of b is cut into strips of PART_N
// columns, with a complex number's parts in separate planes. That of a keeps its direction.

#define RUN ((int)(16 / sizeof(value)))
#include "gemm/gemm.h"

REQUIRE(a_tile_is_whole_parts, TILE_M % PART_M == 0 && TILE_N % PART_N == 0);
REQUIRE(lines_are_whole_rows, TILE_M % PART_N == 0 && TILE_K % PART_N == 0);

#define PLANES (1 + IS_COMPLEX)
// The strips that are summed together. One fills AVX2's registers, but not AVX-512's.
#ifdef __AVX512F__
#define ABREAST (4 / PLANES)
#else
#define ABREAST 1
#endif
#define JOINED(name, length) name##length
#define FOR_ROWS(name) WITH_LENGTH(name, PART_N)
#define WITH_LENGTH(name, length) JOINED(name, length)
#if IS_DOUBLE
typedef FOR_ROWS(double) Row;
#elif ACCUMULATOR == INT32
typedef FOR_ROWS(uint) Row;
#else
typedef FOR_ROWS(float) Row;
#endif

// One operand's share of a task: `outer` by `depth` elements, from `corner`.
typedef struct {
    GLOBAL const input *corner;
    Layout layout;
    int outer, depth;
    bool masks;  // Whether it meets the triangle's diagonal.
    int lead;
    Triangle triangle;
} Panel;

// Any element, with zeros past the panel's edge.
DEVICE value element_of(const Panel panel, int i, int k) {
    const int distance = panel.masks ? (int)panel.triangle.uplo * (panel.lead + i - k) : 1;
    if (i >= panel.outer || distance < 0) return zero();
    const input stored = panel.corner[offset_in(panel.layout, i, k)];
    return interpret(panel.layout, distance ? stored : diagonal_element(panel.triangle, stored));
}

// PART_N elements that adjoin in memory, as the rows that their values fill.
DEVICE void load_rows(Row *rows, const Panel panel, int i, int k) {
    GLOBAL const input *first = panel.corner + offset_in(panel.layout, i, k);
#if INPUT == ACCUMULATOR
#pragma unroll
    for (int p = 0; p < PLANES; p++) rows[p] = FOR_ROWS(vload)(p, (GLOBAL const real *)first);
#else
#pragma unroll
    for (int e = 0; e < PART_N; e++) ((real *)rows)[e] = from_input(first[e]);
#endif
}

// Deals the elements of `count` rows out in turn to their first half and their second.
DEVICE void deal(Row *rows, const int count) {
    Row given[PART_N];
#pragma unroll
    for (int r = 0; r < count; r++) given[r] = rows[r];
#pragma unroll
    for (int r = 0; r < count / 2; r++) {
        rows[r] = (Row)(given[2 * r].even, given[2 * r + 1].even);
        rows[r + count / 2] = (Row)(given[2 * r].odd, given[2 * r + 1].odd);
    }
}

DEVICE void load_planes(Row *planes, const Panel panel, int i, int k) {
    load_rows(planes, panel, i, k);
    deal(planes, PLANES);
    if (IS_COMPLEX && panel.layout.conjugated) planes[IS_COMPLEX] = -planes[IS_COMPLEX];
}

// Element (i, k) goes to i * steps.x + k * steps.y. Returns the steps.
DEVICE int2 copy_a(LOCAL value *copy, const Panel panel) {
    const bool along_depth = panel.layout.strides[1] == 1;
    const int outer = (panel.outer + PART_M - 1) / PART_M * PART_M;
    const int pitch = along_depth ? TILE_K : TILE_M;
    const bool is_plain = !panel.masks && !(IS_COMPLEX && panel.layout.conjugated) &&
                          panel.layout.strides[along_depth] == 1;
    for (int line = 0; line < (along_depth ? outer : panel.depth); line++, copy += pitch) {
        const int length = along_depth ? (line < panel.outer) * panel.depth : panel.outer;
        int place = 0;
        for (; is_plain && place + PART_N <= length; place += PART_N) {
            Row rows[PLANES];
            load_rows(rows, panel, along_depth ? line : place, along_depth ? place : line);
#pragma unroll
            for (int p = 0; p < PLANES; p++) ((LOCAL Row *)(copy + place))[p] = rows[p];
        }
        for (; place < (along_depth ? panel.depth : outer); place++)
            copy[place] = element_of(panel, along_depth ? line : place, along_depth ? place : line);
    }
    return along_depth ? (int2)(pitch, 1) : (int2)(1, pitch);
}

// A square of PART_N lines along the depth. Dealing it once for each bit of that transposes it.
DEVICE void turn_square(LOCAL Row *strip, const Panel panel, int j, int k) {
    Row square[PLANES][PART_N], planes[PLANES];
#pragma unroll
    for (int e = 0; e < PART_N * PLANES; e++) {
        if (e % PLANES == 0) load_planes(planes, panel, j + e / PLANES, k);
        square[e % PLANES][e / PLANES] = planes[e % PLANES];
    }
#pragma unroll
    for (int p = 0; p < PLANES; p++) {
#pragma unroll
        for (int bit = 1; bit < PART_N; bit *= 2) deal(square[p], PART_N);
#pragma unroll
        for (int e = 0; e < PART_N; e++) strip[(k + e) * PLANES + p] = square[p][e];
    }
}

DEVICE void copy_b(LOCAL Row strips[][TILE_K * PLANES], const Panel panel) {
    const int whole = panel.masks ? 0 : panel.outer / PART_N;
    int done = 0;  // The depth to which the whole strips are filled.
    if (panel.layout.strides[0] == 1) {
        for (; done < panel.depth; done++)
            for (int s = 0; s < whole; s++) {
                Row planes[PLANES];
                load_planes(planes, panel, s * PART_N, done);
#pragma unroll
                for (int p = 0; p < PLANES; p++) strips[s][done * PLANES + p] = planes[p];
            }
    } else if (panel.layout.strides[1] == 1) {
        done = panel.depth / PART_N * PART_N;
        for (int s = 0; s < whole; s++)
            for (int k = 0; k < done; k += PART_N) turn_square(strips[s], panel, s * PART_N, k);
    }
    for (int s = 0; s * PART_N < panel.outer; s++)
        for (int k = s < whole ? done : 0; k < panel.depth; k++)
            for (int e = 0; e < PART_N; e++) {
                const value x = element_of(panel, s * PART_N + e, k);
                LOCAL real *place = (LOCAL real *)&strips[s][k * PLANES] + e;
                place[IS_COMPLEX * PART_N] = imaginary_part(x), place[0] = real_part(x);
            }
}

DEVICE void add_product(Row *sum, LOCAL const value *a, LOCAL const Row *b) {
    LOCAL const real *parts = (LOCAL const real *)a;
    sum[0] += parts[0] * b[0];
#if IS_COMPLEX
    sum[1] += parts[0] * b[1];
    sum[0] -= parts[1] * b[1];
    sum[1] += parts[1] * b[0];
#endif
}

// Adds to the sums of `count` strips. The loops do not end at `count`, since PoCL unrolls them
// before it knows that.
DEVICE void multiply_strips(LOCAL Row sums[][TILE_M * PLANES], LOCAL const value *a, int2 steps,
                            LOCAL const Row b[][TILE_K * PLANES], const int count, int rows,
                            int depth) {
    for (int first = 0; first < rows; first += PART_M) {
        Row own[ABREAST][PART_M * PLANES];  // Each panel starts a new chain of additions.
#pragma unroll
        for (int s = 0; s < ABREAST; s++)
#pragma unroll
            for (int e = 0; e < PART_M * PLANES; e++) own[s][e] = 0;
        LOCAL const value *column = a + first * steps.x;
#pragma unroll 4
        for (int k = 0; k < depth; k++, column += steps.y)
#pragma unroll
            for (int i = 0; i < PART_M; i++)
#pragma unroll
                for (int s = 0; s < ABREAST; s++)
                    if (s < count)
                        add_product(&own[s][i * PLANES], column + i * steps.x, &b[s][k * PLANES]);
#pragma unroll
        for (int s = 0; s < ABREAST; s++)
#pragma unroll
            for (int e = 0; e < PART_M * PLANES; e++)
                if (s < count) sums[s][first * PLANES + e] += own[s][e];
    }
}

DEVICE value sum_at(LOCAL const Row sums[][TILE_M * PLANES], uint i, uint j) {
    LOCAL const real *first = (LOCAL const real *)&sums[j / PART_N][i * PLANES] + j % PART_N;
    return make_value(first[0], first[IS_COMPLEX * PART_N]);
}

KERNEL void gemm_cpu(LAUNCH_PARAMETERS, PRODUCT_PARAMETERS) {
    SHARED Row sums[TILE_N / PART_N][TILE_M * PLANES], b_strips[TILE_N / PART_N][TILE_K * PLANES];
    SHARED ALIGNED(sizeof(Row)) value a_copy[TILE_M * TILE_K];
    const int64 group = enter_group(first_group);
    const Task task = task_of(group, work, triangle, extent, batch);
    const int rows = smaller(TILE_M, extent.rows - task.row);
    const int columns = smaller(TILE_N, extent.columns - task.column);
    for (int j = 0; j * PART_N < columns; j++)
        for (int e = 0; e < (rows + PART_M - 1) / PART_M * PART_M * PLANES; e++) sums[j][e] = 0;

    const bool skips = is_zero(read_scalar(alphas, alpha_scalar, batch, task.item));
    a += locate(a_layout, batch, task.item), b += locate(b_layout, batch, task.item);
    Triangle shape = triangle;
    Layout a_view = a_layout, b_view = b_layout;
    for (int passes = skips ? 0 : 1 + triangle.mirrored; passes > 0; passes--) {
        for (Task part = clipped(task, shape); part.depth > 0; part.depth -= TILE_K) {
            const int depth = smaller(TILE_K, part.depth), lead = lead_of(part, shape);
            const bool masks_a = is_in(shape, IN_A) && needs_mask(shape, lead, rows, depth);
            const bool masks_b = is_in(shape, IN_B) && needs_mask(shape, lead, columns, depth);
            const Panel left = {a + offset_in(a_view, task.row, part.begin),
                                a_view, rows, depth, masks_a, lead, shape};
            const Panel right = {b + offset_in(b_view, task.column, part.begin),
                                 b_view, columns, depth, masks_b, lead, shape};
            const int2 steps = copy_a(a_copy, left);
            copy_b(b_strips, right);
            int s = 0;
            for (; (s + ABREAST - 1) * PART_N < columns; s += ABREAST)
                multiply_strips(sums + s, a_copy, steps, b_strips + s, ABREAST, rows, depth);
            for (; s * PART_N < columns; s++)
                multiply_strips(sums + s, a_copy, steps, b_strips + s, 1, rows, depth);
            part.begin += TILE_K;
        }
        if (is_in(shape, IN_A)) reflect(&shape, &a_view);
        else reflect(&shape, &b_view);
    }

    const Epilogue epilogue = open_epilogue(EPILOGUE_ARGUMENTS, task.item, task.slice);
    const bool is_plain = is_written_plainly(task, extent);
    const int in_runs = is_plain && extent.packed ? columns / RUN * RUN : 0;
    for (int i = 0; i < rows; i++) {
        for (int j = 0; j < in_runs; j += RUN) {
            Run run;
#pragma unroll
            for (int e = 0; e < RUN; e++) run.at[e] = sum_at(sums, i, j + e);
            write_whole_run(epilogue, task.row + i, task.column + j, run);
        }
        for (int j = in_runs; j < columns; j++) {
            write_if_inside(epilogue, extent, task.row + i, task.column + j, sum_at(sums, i, j));
            write_mirror(epilogue, extent, task.row + i, task.column + j, sum_at(sums, i, j));
        }
    }
}

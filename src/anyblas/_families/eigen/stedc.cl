// The eigenvectors of a real tridiagonal matrix, by Cuppen's division, as LAPACK's stedc finds
// them.
//
// `tear` cuts it into leaves, for jacobi.cl. Then two halves, whose vectors are known, differ from
// their whole by rho z z^T. `deflate` sets aside what that hardly changes, `find_roots` finds the
// other values, `mend_weights` finds the z for which those are exact, and `combine` writes the
// matrix that turns the halves' vectors into the whole's. By Gu and Eisenstat, that is then
// orthogonal.
//
// The matrix is padded at its end, to a whole number of blocks of `size`. The padding's vectors
// stay those of the identity. Each item's arrays are contiguous, and each block has its own part of
// them.

#include "common/layout.h"
#include "eigen/secular.h"

typedef struct { int64 order, padded, size; } Division;

// The rows of `reals` and of `integers`.
enum { DIAGONAL, BESIDE, VALUES, POLES, WEIGHTS, MENDED, ORIGINS, OFFSETS, COSINES, SINES };
enum { ROWS, FIRSTS, SECONDS, COUNTS };

#define DIVISION_PARAMETERS                             \
    Batch batch, Division division,                     \
    GLOBAL real *reals, Layout reals_layout,            \
    GLOBAL int *integers, Layout integers_layout,       \
    GLOBAL real *blocks, Layout blocks_layout

typedef struct {
    GLOBAL real *reals, *matrix;
    GLOBAL int *integers;
    int pitch, size, start, own;
    int count;  // The block's rows that are not padding.
    bool exists;
} Place;

// `threads` threads take each block.
DEVICE Place place_of(int64 group, int threads, DIVISION_PARAMETERS) {
    int64 item = group * GROUP_SIZE + thread_index();
    Place at;
    at.pitch = division.padded, at.size = division.size;
    at.own = take_digit(&item, threads);
    at.start = take_digit(&item, at.pitch / at.size) * at.size;
    at.count = larger(0, smaller(at.size, division.order - at.start));
    at.exists = item < batch.count;
    at.reals = reals + locate(reals_layout, batch, item) + at.start;
    at.integers = integers + locate(integers_layout, batch, item) + at.start;
    at.matrix = blocks + locate(blocks_layout, batch, item) + at.start * blocks_layout.strides[0];
    return at;
}

#define ENTER(threads)                                                                          \
    const int64 group = enter_group(first_group);                                               \
    const Place at = place_of(group, threads, batch, division, reals, reals_layout, integers,   \
                              integers_layout, blocks, blocks_layout);                          \
    if (!at.exists) return

#define REAL(row) (at.reals + row * at.pitch)
#define INTEGER(row) (at.integers + row * at.pitch)

// A thread takes each row, and writes it up to the diagonal.
KERNEL void tear(LAUNCH_PARAMETERS, DIVISION_PARAMETERS) {
    ENTER(division.size);
    const int i = at.own;
    GLOBAL const real *diagonal = REAL(DIAGONAL), *beside = REAL(BESIDE);
    real x = 0;
    if (i < at.count) {
        x = diagonal[i];
        if (i == 0 && at.start) x -= fabs(beside[-1]);
        if (i == at.size - 1) x -= fabs(beside[i]);
    } else {  // Padding must come last among its leaf's values, without setting that leaf's scale.
        for (int j = 0; j < at.count; j++)
            x = fmax(x, 2 * fabs(diagonal[j]) + 4 * fabs(beside[j]));
        if (at.count && at.start) x += 2 * fabs(beside[-1]);
    }
    for (int j = 0; j < i; j++)
        at.matrix[offset_in(blocks_layout, i, j)] = j == i - 1 && i < at.count ? beside[j] : 0;
    at.matrix[offset_in(blocks_layout, i, i)] = x;
}

DEVICE real rho_of(const Place at) {
    return at.count > at.size / 2 ? 2 * fabs(REAL(BESIDE)[at.size / 2 - 1]) : 0;
}

// A thread takes each block, and goes through its halves' values in order. Those that stay are
// listed from the front, and the others from the back. `blocks` has the halves' vectors.
KERNEL void deflate(LAUNCH_PARAMETERS, DIVISION_PARAMETERS) {
    ENTER(1);
    const int middle = at.size / 2, first_count = min(middle, at.count);
    GLOBAL const real *values = REAL(VALUES);
    const real rho = rho_of(at), root = sqrt((real)0.5);
    real largest = 1;
    for (int e = 0; e < 4; e++) {
        const int i = e == 0 ? 0 : e == 1 ? first_count - 1 : e == 2 ? middle : at.count - 1;
        if (i >= 0 && i < at.count) largest = fmax(largest, fabs(values[i]));
    }
    const real negligible = 8 * EPSILON * largest;

    int kept = 0, back = at.count, rotations = 0, last = -1;
    real last_value = 0, last_weight = 0;
    for (int first = 0, second = middle, step = 0; step < at.count; step++) {
        const bool is_first =
            second >= at.count || (first < first_count && values[first] <= values[second]);
        const int j = is_first ? first++ : second++;
        real x = values[j], weight = 0;
        if (rho > 0) {  // z has the first half's last row, and the second half's first.
            weight = root * at.matrix[offset_in(blocks_layout, middle - is_first, j % middle)];
            if (!is_first && REAL(BESIDE)[middle - 1] < 0) weight = -weight;
        }
        if (rho * fabs(weight) <= negligible) {
            back--, REAL(POLES)[back] = x, INTEGER(ROWS)[back] = j;
            continue;
        }
        if (last >= 0) {
            const real length = sqrt(last_weight * last_weight + weight * weight);
            const real c = weight / length, s = -last_weight / length, gap = x - last_value;
            if (fabs(gap * c * s) <= negligible) {  // A rotation leaves all the weight with one.
                INTEGER(FIRSTS)[rotations] = last, INTEGER(SECONDS)[rotations] = j;
                REAL(COSINES)[rotations] = c, REAL(SINES)[rotations] = s, rotations++;
                back--, REAL(POLES)[back] = last_value + gap * s * s, INTEGER(ROWS)[back] = last;
                x -= gap * s * s, weight = length;
            } else {
                REAL(POLES)[kept] = last_value, REAL(WEIGHTS)[kept] = last_weight;
                INTEGER(ROWS)[kept++] = last;
            }
        }
        last = j, last_value = x, last_weight = weight;
    }
    if (last >= 0) {
        REAL(POLES)[kept] = last_value, REAL(WEIGHTS)[kept] = last_weight;
        INTEGER(ROWS)[kept++] = last;
    }
    INTEGER(COUNTS)[0] = kept, INTEGER(COUNTS)[1] = rotations;
}

// In each of the next three, a thread takes each value.
KERNEL void find_roots(LAUNCH_PARAMETERS, DIVISION_PARAMETERS) {
    ENTER(division.size);
    if (at.own >= at.count) return;
    const int kept = INTEGER(COUNTS)[0];
    Root root = {REAL(POLES)[at.own], 0};
    if (at.own < kept) root = find_root(at.own, REAL(POLES), REAL(WEIGHTS), kept, rho_of(at));
    REAL(ORIGINS)[at.own] = root.origin, REAL(OFFSETS)[at.own] = root.offset;
}

// How far root j lies past a pole.
DEVICE real past(const Place at, int j, real pole) {
    return (REAL(ORIGINS)[j] - pole) + REAL(OFFSETS)[j];
}

KERNEL void mend_weights(LAUNCH_PARAMETERS, DIVISION_PARAMETERS) {
    ENTER(division.size);
    const int kept = INTEGER(COUNTS)[0], i = at.own;
    if (i >= kept) return;
    const real pole = REAL(POLES)[i];
    real square = past(at, i, pole);
    for (int j = 0; j < kept; j++)
        if (j != i) square *= past(at, j, pole) / (REAL(POLES)[j] - pole);
    REAL(MENDED)[i] = copysign(sqrt(fabs(square)), REAL(WEIGHTS)[i]);
}

KERNEL void combine(LAUNCH_PARAMETERS, DIVISION_PARAMETERS) {
    ENTER(division.size);
    const int kept = INTEGER(COUNTS)[0], j = at.own;
    const int64 down = blocks_layout.strides[0];
    int rank = j;
    if (j < at.count) {
        const real own = past(at, j, 0);
        rank = 0;
        for (int i = 0; i < at.count; i++)
            rank += past(at, i, 0) == own ? i < j : past(at, i, 0) < own;
        REAL(VALUES)[rank] = own;
    }
    real largest = 0, squares = 0;
    for (int i = 0; j < kept && i < kept; i++) {
        const real size = fabs(REAL(MENDED)[i] / past(at, j, REAL(POLES)[i]));
        const real ratio = fmin(size, largest) / fmax(size, largest);
        squares = size > largest ? 1 + squares * ratio * ratio : squares + ratio * ratio;
        largest = fmax(size, largest);
    }
    const real factor = j < kept ? 1 / (largest * sqrt(squares)) : 0;
    GLOBAL real *column = at.matrix + rank;
    for (int i = 0; i < at.size; i++) {
        real x = j >= kept && i == j;
        if (j < kept && i < kept) x = factor * (REAL(MENDED)[i] / past(at, j, REAL(POLES)[i]));
        column[(i < at.count ? INTEGER(ROWS)[i] : i) * down] = x;
    }
    for (int turn = INTEGER(COUNTS)[1] - 1; turn >= 0; turn--) {
        GLOBAL real *first = column + INTEGER(FIRSTS)[turn] * down;
        GLOBAL real *second = column + INTEGER(SECONDS)[turn] * down;
        const real c = REAL(COSINES)[turn], s = REAL(SINES)[turn], x = *first, y = *second;
        *first = c * x - s * y, *second = s * x + c * y;
    }
}

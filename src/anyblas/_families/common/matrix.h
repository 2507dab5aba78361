// Full, band and packed matrices, through one accessor.
//
// Element (i, j) lies at offset_along(0, i) + offset_along(1, j). Band storage is full storage with
// skewed strides. In packed storage each column is one longer or shorter than the last, which is
// the curve. Transposed and reversed matrices fit the same formula, so no kernel tells them apart.

#include "common/layout.h"

typedef struct {
    Layout layout;
    int64 curves[2];
} Matrix;

// The elements that may be touched: those with -above <= i - j <= below.
typedef struct {
    int64 rows, columns;
    int64 below, above;
} Region;

DEVICE int64 offset_along(const Matrix matrix, const int axis, int64 i) {
    return i * matrix.layout.strides[axis] + matrix.curves[axis] * (i * (i + 1) >> 1);
}

DEVICE int64 offset_of(const Matrix matrix, int64 i, int64 j) {
    return offset_along(matrix, 0, i) + offset_along(matrix, 1, j);
}

// Rows, columns, and the offsets between near elements. 32 bits cost far fewer instructions, and
// the planner says when they are too few.
#if IS_HUGE
typedef int64 small_int;
#else
typedef int small_int;
#endif

// The way along one axis from a given row or column.
typedef struct { small_int slope, curve; } Line;

DEVICE Line line_from(const Matrix matrix, const int axis, small_int i) {
    const Line line = {(small_int)matrix.layout.strides[axis] + (small_int)matrix.curves[axis] * i,
                       (small_int)matrix.curves[axis]};
    return line;
}

DEVICE small_int offset_after(const Line line, small_int steps) {
    return steps * line.slope + line.curve * (steps * (steps + 1) >> 1);
}

DEVICE int64 first_column(const Region region, int64 i) { return larger(0, i - region.below); }

// A region as seen from one of a thread's elements.
typedef struct { small_int rows, columns, lowest, highest; } Window;

DEVICE Window window_at(const Region region, small_int row, small_int column) {
    const Window window = {(small_int)region.rows - row, (small_int)region.columns - column,
                           column - row - (small_int)region.above,
                           column - row + (small_int)region.below};
    return window;
}

DEVICE small_int least(small_int a, small_int b) { return a < b ? a : b; }
DEVICE small_int most(small_int a, small_int b) { return a > b ? a : b; }

// Bit e is set if first <= e spacing < end, for e below `count`, which is less than 32.
DEVICE uint bits_between(small_int first, small_int end, const int spacing, const int count) {
    const uint low = most(0, least(first, count * spacing)),
               high = most(0, least(end, count * spacing));
    return ((1u << (high + spacing - 1) / spacing) - 1) & (~0u << (low + spacing - 1) / spacing);
}

// Bit e is set if the window holds element (i, e spacing).
DEVICE uint bits_in_row(const Window window, small_int i, const int spacing, const int count) {
    const small_int end = i < window.rows ? least(window.columns, i - window.lowest + 1) : 0;
    return bits_between(i - window.highest, end, spacing, count);
}

// Bit e is set if the window holds element (e spacing, 0).
DEVICE uint bits_in_column(const Window window, const int spacing, const int count) {
    const small_int end = window.columns > 0 ? least(window.rows, window.highest + 1) : 0;
    return bits_between(window.lowest, end, spacing, count);
}

// Bit p columns + q is set if the window holds element (p spacing, q).
DEVICE uint bits_in_block(const Window window, int spacing, const int rows, const int columns) {
    uint bits = 0;
#pragma unroll
    for (int p = 0; p < rows; p++)
        bits |= bits_in_row(window, p * spacing, 1, columns) << p * columns;
    SETTLE_BITS(bits);
    return bits;
}

DEVICE bool has_bit(uint bits, int e) { return bits & (1u << e); }

// Reads `count` elements from `first` on, `spacing` apart, as far as the vector goes.
DEVICE void load_elements(value *elements, GLOBAL const input *vector, const Layout layout,
                          small_int first, int spacing, const int count, small_int length) {
    vector += first * layout.strides[0];
    SETTLE_POINTER(vector);
#pragma unroll
    for (int e = 0; e < count; e++) {
        input stored = zero_input();
        if (e * spacing < length - first)
            stored = vector[e * spacing * (small_int)layout.strides[0]];
        elements[e] = interpret(layout, stored);
    }
}

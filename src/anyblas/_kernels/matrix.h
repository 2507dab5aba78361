// Full, band and packed matrices, through one accessor.
//
// Element (i, j) lies at offset_along(0, i) + offset_along(1, j). Band storage is full storage with
// skewed strides. In packed storage each column is one longer or shorter than the last, which is the
// curve. Transposed and reversed matrices have the same form, so no kernel asks which it has.

#include "layout.h"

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

// Gives the offsets of every `spacing`-th row or column, by additions alone.
typedef struct { int64 offset, step, bend; } Line;

DEVICE Line line_from(const Matrix matrix, const int axis, int64 i, const int spacing) {
    const int64 curve = matrix.curves[axis];
    const Line line = {offset_along(matrix, axis, i),
                       spacing * (matrix.layout.strides[axis] + curve * i) + curve * (spacing * (spacing + 1) / 2),
                       curve * spacing * spacing};
    return line;
}

DEVICE int64 advance(Line *line) {
    const int64 offset = line->offset;
    line->offset += line->step, line->step += line->bend;
    return offset;
}

// A column's range of rows, and a row's range of columns. Either may be empty.
DEVICE int64 first_row(const Region region, int64 j) { return larger(0, j - region.above); }
DEVICE int64 end_row(const Region region, int64 j) { return smaller(region.rows, j + region.below + 1); }
DEVICE int64 first_column(const Region region, int64 i) { return larger(0, i - region.below); }
DEVICE int64 end_column(const Region region, int64 i) {
    return smaller(region.columns, i + region.above + 1);
}

// A region as seen from the corner of a tile, where 32 bits are enough.
typedef struct { int rows, columns, lowest, highest; } Window;

DEVICE int clamped(int64 x) { return larger(-(1 << 28), smaller(x, 1 << 28)); }

DEVICE Window window_at(const Region region, int64 row, int64 column) {
    const Window window = {clamped(region.rows - row), clamped(region.columns - column),
                           clamped(-region.above - (row - column)),
                           clamped(region.below - (row - column))};
    return window;
}

DEVICE bool is_inside(const Window window, int i, int j) {
    return (i < window.rows) & (j < window.columns) & (i - j >= window.lowest) &
           (i - j <= window.highest);
}

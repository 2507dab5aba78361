// Products in which the result or one factor is a triangle.
//
// A triangular result has square tiles, and only those that meet the triangle are tasks. A trapezoid
// may have oblong tiles. All of them are tasks, and those outside it have no depth.
// With a triangular factor, a tile sums only the panels that meet the triangle. Those that also
// meet its diagonal are loaded whole, and then masked. A mirrored factor is two such triangles.

#include "common/diagonal.h"
#include "common/layout.h"

// factors.py has the same numbers.
enum { NOWHERE, IN_A, IN_B, IN_RESULT };

typedef struct {
    int64 place;
    int64 uplo;  // A factor's elements are those with uplo (outer - depth) >= 0. It is 1 or -1.
    int64 diagonal;
    int64 mirrored;
    int64 round;  // How many tasks the device starts at once, with one on each unit.
} Triangle;

// Kernels that have no register to spare are compiled for one place, TRIANGLE.
DEVICE bool is_in(const Triangle triangle, const int place) {
#ifdef TRIANGLE
    return TRIANGLE == place;
#else
    return triangle.place == place;
#endif
}

// Turns a mirrored factor's stored triangle, and its layout, into the other triangle.
DEVICE void reflect(Triangle *triangle, Layout *layout) {
    const int64 stride = layout->strides[0];
    layout->strides[0] = layout->strides[1], layout->strides[1] = stride;
    layout->conjugated ^= triangle->diagonal == REAL_DIAGONAL;
    triangle->uplo = -triangle->uplo, triangle->diagonal = ZERO_DIAGONAL;
}

// Reverses every other round, so that a unit which had a deep task next gets a shallow one.
DEVICE int64 snaked(int64 number, const Triangle triangle, int64 count) {
    int64 round = number;
    const int64 place = take_digit(&round, triangle.round);
    return round & 1 ? smaller(count, (round + 1) * triangle.round) - 1 - place : number;
}

// The `lead` of an element, or of a pack or a panel that starts with it, is outer - depth.
DEVICE bool needs_mask(const Triangle triangle, int lead, const int outer, const int depth) {
    return triangle.uplo > 0 ? lead < depth : -lead < outer;
}

DEVICE input diagonal_element(const Triangle triangle, input stored) {
#if IS_COMPLEX
    const input real_only = make_value(real_part(stored), 0);
#else
    const input real_only = stored;
#endif
    const input unit = INPUT_NARROW(one());
    const int diagonal = triangle.diagonal;
    const input fixed = diagonal == UNIT_DIAGONAL ? unit : zero_input();
    return diagonal == STORED_DIAGONAL ? stored : diagonal == REAL_DIAGONAL ? real_only : fixed;
}

DEVICE input masked_element(input stored, const Triangle triangle, int lead) {
    const int distance = (int)triangle.uplo * lead;
    if (distance == 0) return diagonal_element(triangle, stored);
    return distance > 0 ? stored : zero_input();
}

DEVICE uint4 masked(Pack pack, const Triangle triangle, int lead, const bool along_depth) {
#pragma unroll
    for (int e = 0; e < PACK; e++)
        pack.at[e] = masked_element(pack.at[e], triangle, along_depth ? lead - e : lead + e);
    return pack.bits;
}

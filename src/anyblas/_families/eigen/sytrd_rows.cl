// The same as sytrd.cl, for a matrix of at most ORDER rows that a group holds in its registers. Its
// largest part must be near 1.
//
// A thread holds every LAYERS-th element of one row, and shifts them as their columns are finished,
// as in panel.h. A step multiplies by its column before it knows the reflector, and so needs only
// one sum over the rows.

#include "common/layout.h"
#include "eigen/sizes.h"
#include "qr/reflector.h"

#define LENGTH (ORDER / LAYERS)
#define RUN 8
#define WARP 32

REQUIRE(runs_are_whole, GROUP_SIZE == ORDER * LAYERS && LENGTH % RUN == 0 && ORDER % WARP == 0);

// x^H A x and x^H x, where x is the step's column below its top.
typedef struct { real form, squares; } Partial;

DEVICE Partial merge(const Partial a, const Partial b) {
    const Partial sum = {a.form + b.form, a.squares + b.squares};
    return sum;
}

#include "common/team.h"

// A vector, in the order in which the threads hold a row.
typedef struct ALIGNED(16) { value at[LAYERS][LENGTH]; } Dealt;

typedef struct {
    Dealt x, v, w;
    value columns[2][ORDER];  // The step's, and the next.
    value sums[LAYERS][ORDER];
    Partial partials[GROUP_SIZE], warps[GROUP_SIZE / WARP];
} Room;

// Finished elements come round to the end.
DEVICE LOCAL value *element(LOCAL Dealt *vector, uint i, uint k) {
    return &vector->at[i % LAYERS][(i / LAYERS - k / LAYERS) % LENGTH];
}

// The places of a thread's elements, but for whole runs past the matrix's end.
#define FOR_ELEMENTS(e, left)                                                            \
    _Pragma("unroll") for (int first = 0; first < LENGTH; first += RUN)                  \
        if (first * LAYERS < (left)) _Pragma("unroll") for (int e = first; e < first + RUN; e++)

DEVICE value product_at(LOCAL const Room *room, int i) {
    value sum = zero();
#pragma unroll
    for (int layer = 0; layer < LAYERS; layer++) sum = add(sum, room->sums[layer][i]);
    return sum;
}

// Leaves row i of v and of w, where the step takes v w^H + w v^H from A.
DEVICE Reflector find_update(LOCAL Room *room, int i, int k) {
    Partial total = {0, 0};
#pragma unroll
    for (int warp = 0; warp < GROUP_SIZE / WARP; warp++) total = merge(total, room->warps[warp]);
    // Where squares could underflow, the column is far below a rounding of the matrix.
    const real size = total.squares > EPSILON * EPSILON * EPSILON * EPSILON;
    const int next = min(k + 1, ORDER - 1);
    const value top = next > k ? room->columns[0][next] : zero();
    const real scale = scale_of_column(top, size);
    const Reflector reflector = reflector_of(top, size, size * total.squares * scale * scale);
    const value factor = scale_by_real(size * scale, reflector.factor);

    const real form = real_part(room->columns[1][next]) + squared_modulus(factor) * total.form +
                      2 * real_part(multiply(factor, product_at(room, next)));
    const value v = i == k + 1 ? one() : multiply(factor, *element(&room->x, i, k));
    const value y = multiply_add(factor, product_at(room, i), room->columns[1][i]);
    const real shift = -squared_modulus(reflector.tau) * form / 2;
    *element(&room->v, i, k) = v;
    *element(&room->w, i, k) =
        i > k ? multiply_add(reflector.tau, y, scale_by_real(shift, v)) : zero();
    return reflector;
}

KERNEL void sytrd_rows(LAUNCH_PARAMETERS, Batch batch, int64 order,
                       GLOBAL value *a, Layout a_layout,
                       GLOBAL real *diagonal, Layout diagonal_layout,
                       GLOBAL real *beside, Layout beside_layout,
                       GLOBAL value *taus, Layout taus_layout) {
    SHARED Room room;
    const int64 item = enter_group(first_group), across = a_layout.strides[1];
    const int thread = thread_index(), i = (uint)thread % ORDER, layer = (uint)thread / ORDER;
    const int n = order;
    a += locate(a_layout, batch, item) + i;
    value row[LENGTH];
#pragma unroll
    for (int e = 0; e < LENGTH; e++)
        row[e] = i < n && e * LAYERS + layer < n ? a[(e * LAYERS + layer) * across] : zero();

#pragma unroll 1
    for (int k = 0; k < n; k++) {
        const int own = (uint)k % LAYERS, left = i > k ? n - k + own : 0;
        const bool shifts = own == LAYERS - 1;
        if (layer == own) {
            room.columns[0][i] = row[0];
            *element(&room.x, i, k) = i > k + 1 ? row[0] : zero();
        }
        if (layer == (shifts ? 0 : own + 1))
            room.columns[1][i] = k + 1 == n ? zero() : shifts ? row[1] : row[0];
        synchronize_group();

        value halves[2] = {zero(), zero()};  // Two chains hide each other's latency.
        FOR_ELEMENTS(e, left) {
            halves[e % 2] = multiply_add(row[e], room.x.at[layer][e], halves[e % 2]);
        }
        const value sum = add(halves[0], halves[1]), x = *element(&room.x, i, k);
        room.sums[layer][i] = sum;
        const Partial mine = {real_part(multiply(conjugate_if(true, x), sum)),
                              layer ? 0 : squared_modulus(x)};
        const Partial merged = merge_team(mine, room.partials, 1, WARP);
        if (thread % WARP == 0) room.warps[thread / WARP] = merged;
        synchronize_group();

        if (layer == 0) {
            const Reflector reflector = find_update(&room, i, k);
            if (i > k && i < n) a[k * across] = *element(&room.v, i, k);
            if (i == k) {
                diagonal[locate(diagonal_layout, batch, item) + k] = real_part(room.columns[0][k]);
                beside[locate(beside_layout, batch, item) + k] = real_part(reflector.beta);
                taus[locate(taus_layout, batch, item) + k] = reflector.tau;
            }
        }
        synchronize_group();

        const value v = negate(*element(&room.v, i, k)), w = negate(*element(&room.w, i, k));
        FOR_ELEMENTS(e, left) {
            row[e] = multiply_add(v, conjugate_if(true, room.w.at[layer][e]), row[e]);
            row[e] = multiply_add(w, conjugate_if(true, room.v.at[layer][e]), row[e]);
        }
        if (shifts) {
#pragma unroll
            for (int e = 0; e < LENGTH; e++) row[e] = e + 1 < LENGTH ? row[e + 1] : zero();
        }
    }
}

// Decides for each item whether residues keep every element within k u (|A| |B|), the bound of the
// IEEE product. Where not, it is `refused`.
//
// Take lines that are scaled to norms below 1. Rounding them to multiples of 2^-BITS moves a sum by
// at most 2^-BITS sqrt(k), or sqrt(2) times that if they are complex. `bounds` is the product of
// their moduli times MAGNITUDE_SCALE sqrt(k), each rounded down, and so bounds |A| |B| from below.
// Of the k roundings that are allowed, 4 are left for the reconstruction.

#include "gemm/ozaki.h"

typedef struct { int64 rows, columns, depth, first_row, first_column, uplo; } Guard;

KERNEL void ozaki_guard(LAUNCH_PARAMETERS, Batch batch, Guard work,
                        GLOBAL int *refused, Layout refused_layout,
                        GLOBAL const int *bounds, Layout bounds_layout, NORM_PARAMETERS) {
    int64 item = enter_group(first_group) * GROUP_SIZE + thread_index();
    const int64 j = take_digit(&item, work.columns);
    const int64 first = take_digit(&item, (work.rows + ROWS - 1) / ROWS) * ROWS;
    if (item >= batch.count) return;
    const double k = work.depth, error = ldexp((IS_COMPLEX ? 1.43 : 1.01) * sqrt(k), 53 - BITS);
    const double least = error * MAGNITUDE_SCALE * MAGNITUDE_SCALE * k / fmax(k - 4, 0.0);
    const double b_norm = norm_at(b_norms, b_norms_layout, batch, item, j);
    bounds += locate(bounds_layout, batch, item);
    bool holds = is_moderate(b_norm);
#pragma unroll
    for (int r = 0; r < ROWS; r++) {
        const int64 i = smaller(first + r, work.rows - 1);
        const double a_norm = norm_at(a_norms, a_norms_layout, batch, item, i);
        const bool is_wanted = (work.first_row + i - work.first_column - j) * work.uplo >= 0;
        const bool is_exact = a_norm == 0 || b_norm == 0 || !is_wanted;
        const int bound = bounds[offset_in(bounds_layout, i, j)];
        holds = holds && is_moderate(a_norm) && (is_exact || bound >= least);
    }
    if (!holds) refused[locate(refused_layout, batch, item)] = 1;
}

// Gives either the planes' products their moduli, or the IEEE product its alpha. The others get 0.
KERNEL void ozaki_choose(LAUNCH_PARAMETERS, Batch batch, GLOBAL int *moduli, Layout moduli_layout,
                         GLOBAL value *ieee_alphas, Layout ieee_alphas_layout,
                         GLOBAL const value *alphas, Scalar alpha_scalar,
                         GLOBAL const int *refused, Layout refused_layout) {
    const int64 item = enter_group(first_group) * GROUP_SIZE + thread_index();
    if (item >= batch.count) return;
    const bool is_refused = refused[locate(refused_layout, batch, item)];
    moduli += locate(moduli_layout, batch, item);
#pragma unroll
    for (int index = 0; index < PLANES; index++)
        moduli[index] = is_refused ? 0 : plane_at(index).modulus;
    ieee_alphas[locate(ieee_alphas_layout, batch, item)] =
        is_refused ? read_scalar(alphas, alpha_scalar, batch, item) : zero();
}

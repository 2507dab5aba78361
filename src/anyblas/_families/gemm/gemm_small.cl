// out = alpha a b + beta c, for a large batch of M by K and K by N matrices. `b` arrives
// transposed. See staging.h.
//
// A team takes each product, and a thread PART_M by PART_N of its elements. A factor that is a
// TRIANGLE is first made whole in its stage. A triangular result leaves element by element.

#include "common/epilogue.h"
#include "common/staging.h"
#include "gemm/gemm_triangles.h"

#define TEAM_ROWS ((M + PART_M - 1) / PART_M)
#define TEAM_COLUMNS ((N + PART_N - 1) / PART_N)
#define TEAM (TEAM_ROWS * TEAM_COLUMNS)

// A thread's e-th row or column. They adjoin where one load can bring several, and are otherwise
// dealt out in turn, so that neighbouring threads read neighbouring lines.
DEVICE int spread(int member, int e, const int part, const int members, const bool along_depth) {
    return along_depth ? member + e * members : member * part + e;
}

DEVICE value factor_at(LOCAL const input *stage, const Staging staging, const Layout layout,
                       int item, const bool is_ragged, int i, int k) {
    if (is_ragged) i = min(i, staging.rows - 1);
    return interpret(layout, stage[staged_at(staging, item, i, k)]);
}

// The whole group must call this.
DEVICE void fill_in(LOCAL input *stage, const Staging staging, const Triangle triangle) {
    for (uint e = thread_index(); e < ITEMS * K * K; e += GROUP_SIZE) {
        const int item = e / (K * K), i = e / K % K, k = e % K;
        if ((int)triangle.uplo * (i - k) > 0) continue;
        const input mirror = stage[staged_at(staging, item, k, i)];
        input x = triangle.mirrored ? mirror : zero_input();
#if IS_COMPLEX
        x = conjugate_if(triangle.diagonal == REAL_DIAGONAL, x);
#endif
        stage[staged_at(staging, item, i, k)] = i == k ? diagonal_element(triangle, mirror) : x;
    }
    synchronize_group();
}

KERNEL void gemm_small(LAUNCH_PARAMETERS, EPILOGUE_PARAMETERS, Triangle triangle,
                       GLOBAL const input *a, Layout a_layout,
                       GLOBAL const input *b, Layout b_layout) {
    SHARED ALIGNED(16) input as[ITEMS * STAGED_SIZE(M, K, A_ALONG_ROWS, A_GRAIN)];
    SHARED ALIGNED(16) input bs[ITEMS * STAGED_SIZE(N, K, B_ALONG_ROWS, B_GRAIN)];
    SHARED ALIGNED(16) output outs[ITEMS * STAGED_SIZE(M, N, OUT_ALONG_ROWS, OUT_GRAIN)];
    const Staging a_staging = {M, K, A_ALONG_ROWS, A_GRAIN, sizeof(input), 0};
    const Staging b_staging = {N, K, B_ALONG_ROWS, B_GRAIN, sizeof(input), 0};
    const Staging out_staging = {M, N, OUT_ALONG_ROWS, OUT_GRAIN, sizeof(output), 0};
    const int64 first_item = enter_group(first_group) * ITEMS;
    if (!is_plain_zero(alphas, alpha_scalar)) {
        stage_in(as, a, a_layout, batch, first_item, a_staging);
        stage_in(bs, b, b_layout, batch, first_item, b_staging);
    }
    if (TRIANGLE != IN_RESULT && !is_plain_zero(betas, beta_scalar))
        stage_in(outs, c, c_layout, batch, first_item, out_staging);
    await_stages();
    if (TRIANGLE == IN_A) fill_in(as, a_staging, triangle);
    if (TRIANGLE == IN_B) fill_in(bs, b_staging, triangle);

    const uint thread = thread_index();
    const int item = thread / TEAM;
    const int row = thread % TEAM / TEAM_COLUMNS, column = thread % TEAM_COLUMNS;
    if (item < ITEMS && first_item + item < batch.count) {
        const Epilogue epilogue = open_epilogue(EPILOGUE_ARGUMENTS, first_item + item, 0);
        value sums[PART_M][PART_N];
#pragma unroll
        for (int e = 0; e < PART_M * PART_N; e++) sums[e / PART_N][e % PART_N] = zero();
#pragma unroll 8
        for (int k = 0; k < K; k++) {
            value ys[PART_N];
#pragma unroll
            for (int q = 0; q < PART_N; q++)
                ys[q] = factor_at(bs, b_staging, b_layout, item, N % PART_N,
                                  spread(column, q, PART_N, TEAM_COLUMNS, B_ALONG_ROWS), k);
#pragma unroll
            for (int p = 0; p < PART_M; p++) {
                const value x = factor_at(as, a_staging, a_layout, item, M % PART_M,
                                          spread(row, p, PART_M, TEAM_ROWS, A_ALONG_ROWS), k);
#pragma unroll
                for (int q = 0; q < PART_N; q++) sums[p][q] = multiply_add(x, ys[q], sums[p][q]);
            }
        }
        // Under a zero alpha the sums may be anything, so the full epilogue must drop them.
        const bool is_plain =
            TRIANGLE != IN_RESULT && is_zero(epilogue.beta) && !is_zero(epilogue.alpha);
#pragma unroll
        for (int plain = 0; plain < 2; plain++) {  // Compiled twice, to keep the usual case short.
            if (plain != is_plain) continue;
#pragma unroll
            for (int e = 0; e < PART_M * PART_N; e++) {
                const int i = spread(row, e / PART_N, PART_M, TEAM_ROWS, A_ALONG_ROWS);
                const int j = spread(column, e % PART_N, PART_N, TEAM_COLUMNS, B_ALONG_ROWS);
                if ((M % PART_M && i >= M) || (N % PART_N && j >= N)) continue;
                LOCAL output *place = outs + staged_at(out_staging, item, i, j);
                const value sum = sums[e / PART_N][e % PART_N];
                if (TRIANGLE == IN_RESULT) {
                    write_if_inside(epilogue, extent, i, j, sum);
                    write_mirror(epilogue, extent, i, j, sum);
                } else {
                    *place = to_output(apply_epilogue(epilogue, sum, *place, !plain));
                }
            }
        }
    }
    synchronize_group();
    if (TRIANGLE != IN_RESULT) stage_out(outs, out, out_layout, batch, first_item, out_staging);
}

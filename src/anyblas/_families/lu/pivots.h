// The choice of a pivot, as in LAPACK: the first of the largest magnitudes.

#include "common/types.h"

// Sizes are compared by their bits, so that NaN is the largest, and some row always wins.
typedef struct {
    real_bits size;
    uint place;
} Candidate;

DEVICE Candidate no_candidate() {
    const Candidate none = {0, ~0u};
    return none;
}

DEVICE Candidate candidate_of(value x, uint place) {
    const Real size = {magnitude(x)};
    const Candidate candidate = {size.bits, place};
    return candidate;
}

DEVICE Candidate better(const Candidate a, const Candidate b) {
    return (b.size > a.size) | (b.size == a.size & b.place < a.place) ? b : a;
}

#ifdef __CUDACC__

// The best in an aligned run of `lanes` threads. Where the warp has one such run that competes,
// `is_alone` is a constant, and its own reductions serve. The whole warp must call this.
DEVICE Candidate best_in_warp(Candidate mine, bool competes, const int lanes, const bool is_alone) {
#if __CUDA_ARCH__ >= 800
    if (is_alone) {
        real_bits size = 0;
#pragma unroll
        for (int shift = 8 * sizeof(real) - 32; shift >= 0; shift -= 32) {
            const uint word = mine.size >> shift;
            const uint largest = __reduce_max_sync(~0u, competes ? word : 0);
            competes &= largest == word;
            size |= (real_bits)largest << shift;
        }
        return {size, __reduce_min_sync(~0u, competes ? mine.place : ~0u)};
    }
#endif
#pragma unroll
    for (int distance = lanes / 2; distance > 0; distance /= 2)
        mine = better(mine, {__shfl_xor_sync(~0u, mine.size, distance),
                             __shfl_xor_sync(~0u, mine.place, distance)});
    return mine;
}

#endif

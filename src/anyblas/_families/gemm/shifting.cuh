// For lines that start anywhere, and are still moved in whole packs.

#include "gemm/ampere.cuh"

// The 16 bytes that start `shift` bytes into a pair of packs.
DEVICE uint4 shifted(uint4 low, uint4 high, uint shift) {
    uint words[8] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
#pragma unroll
    for (int i = 0; i < 6; i++) words[i] = shift & 8 ? words[i + 2] : words[i];
#pragma unroll
    for (int i = 0; i < 5; i++) words[i] = shift & 4 ? words[i + 1] : words[i];
#pragma unroll
    for (int i = 0; i < 4; i++) words[i] = __funnelshift_r(words[i], words[i + 1], 8 * shift);
    return {words[0], words[1], words[2], words[3]};
}

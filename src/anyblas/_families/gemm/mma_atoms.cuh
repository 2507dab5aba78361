// A warp's product of two 16-wide strips of shared memory, MMA_K deep, on the tensor cores.
//
// Each type defines a Strip (a lane's part of one), a Block (its part of a 16 by 8 result), and
// how they are loaded and multiplied. PAD_* are the elements added to each line of a panel so that
// a strip loads without bank conflicts.

#include "gemm/ampere.cuh"
#include "gemm/turing.cuh"
#include "common/layout.h"

DEVICE int lane_index() { return threadIdx.x % 32; }

#if INPUT == FLOAT16 || INPUT == BFLOAT16 || INPUT == INT8 || IS_TF32

constexpr int MMA_K = 2 * PACK, PAD_ALONG_DEPTH = PACK, PAD_ALONG_OUTER = PACK;
static_assert(PACK == 8 || (A_ALONG_DEPTH && B_ALONG_DEPTH), "only 16-bit types transpose");

struct Strip { uint words[4]; };

struct Block {
    value sums[4];
    __device__ value operator[](int i) const { return sums[i]; }
};

template <typename Panel> DEVICE Strip load_strip(const input *corner) {
    // The instruction wants a's four matrices outer axis first, and b's depth first.
    const int matrix = lane_index() / 8, row = lane_index() % 8;
    const int outer = 8 * (Panel::IS_A ? matrix % 2 : matrix / 2);
    const int depth = PACK * (Panel::IS_A ? matrix / 2 : matrix % 2);
    Strip strip;
    load_matrices<!Panel::ALONG_DEPTH>(
        strip.words, shared_address(corner + Panel::offset(outer, depth) + row * Panel::PITCH));
    return strip;
}

#if IS_TF32

// With THREE_PRODUCTS, `low` has what rounding to TF32 left out.
struct SplitStrip { uint high[4], low[4]; };

DEVICE SplitStrip widen(Strip strip, bool conjugated) {
    SplitStrip split;
#pragma unroll
    for (int i = 0; i < 4; i++) {
        split.high[i] = round_to_tf32(as_float(strip.words[i]));
        split.low[i] = round_to_tf32(as_float(strip.words[i]) - as_float(split.high[i]));
    }
    return split;
}

DEVICE void multiply_strips(Block &block, const SplitStrip &a, const SplitStrip &b, int half) {
    const int first = 2 * half, second = first + 1;
    if (!THREE_PRODUCTS) return multiply_16x8x8(block.sums, a.high, b.high[first], b.high[second]);
    // Tensor cores truncate their sums, so these are added to the total by ordinary rounding.
    float sums[4] = {};
    multiply_16x8x8(sums, a.low, b.high[first], b.high[second]);
    multiply_16x8x8(sums, a.high, b.low[first], b.low[second]);
    multiply_16x8x8(sums, a.high, b.high[first], b.high[second]);
#pragma unroll
    for (int i = 0; i < 4; i++) block.sums[i] += sums[i];
}

#else

DEVICE Strip widen(Strip strip, bool conjugated) { return strip; }

// Adds a times one `half` of b.
DEVICE void multiply_strips(Block &block, const Strip &a, const Strip &b, int half) {
    const uint b0 = b.words[2 * half], b1 = b.words[2 * half + 1];
#if IS_FOR_TURING  // Its instructions are half as deep.
    multiply_half_depth(block.sums, a.words[0], a.words[1], b0);
    multiply_half_depth(block.sums, a.words[2], a.words[3], b1);
#elif INPUT == INT8
    multiply_16x8x32(block.sums, a.words, b0, b1);
#else
    multiply_16x8x16<INPUT == BFLOAT16>(block.sums, a.words, b0, b1);
#endif
}

#endif

#else  // The other floating types go through the float64 units.

constexpr int MMA_K = 4, PAD_ALONG_DEPTH = 4, PAD_ALONG_OUTER = 32 / sizeof(input);

struct Strip { input at[2]; };
struct WideStrip { double re[2], im[2]; };

// With THREE_PRODUCTS, these sum the products of the real parts, of the imaginary parts, and of the
// two parts' sums.
struct Block {
    double re[4], im[4], both[4];
    __device__ value operator[](int i) const {
        if (THREE_PRODUCTS) return make_value(re[i] - im[i], both[i] - re[i] - im[i]);
        return make_value(re[i], im[i]);
    }
};

template <typename Panel> DEVICE Strip load_strip(const input *corner) {
    const input *first = corner + Panel::offset(lane_index() / 4, lane_index() % 4);
    return {{first[0], first[Panel::offset(8, 0)]}};
}

DEVICE WideStrip widen(Strip strip, bool conjugated) {
    WideStrip wide;
#pragma unroll
    for (int i = 0; i < 2; i++) {
        wide.re[i] = real_part(strip.at[i]);
        // An integer operation flips the sign, since the float64 units are the bottleneck.
        const double im = imaginary_part(strip.at[i]);
        wide.im[i] =
            __hiloint2double(__double2hiint(im) ^ (uint)conjugated << 31, __double2loint(im));
    }
    return wide;
}

DEVICE void multiply_strips(Block &block, const WideStrip &a, const WideStrip &b, int half) {
    multiply_16x8x4(block.re, a.re[0], a.re[1], b.re[half]);
    if constexpr (THREE_PRODUCTS) {
        multiply_16x8x4(block.im, a.im[0], a.im[1], b.im[half]);
        multiply_16x8x4(block.both, a.re[0] + a.im[0], a.re[1] + a.im[1], b.re[half] + b.im[half]);
    } else if constexpr (IS_COMPLEX) {
        multiply_16x8x4(block.im, a.re[0], a.re[1], b.im[half]);
        multiply_16x8x4(block.re, a.im[0], a.im[1], -b.im[half]);
        multiply_16x8x4(block.im, a.im[0], a.im[1], b.re[half]);
    }
}

#endif

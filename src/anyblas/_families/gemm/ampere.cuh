// The instructions of sm_75 and sm_80 that CUDA C++ has no word for without its headers.

#include "common/dialect.h"

DEVICE uint shared_address(const void *pointer) { return __cvta_generic_to_shared(pointer); }

DEVICE uchar *dynamic_shared_memory() {
    extern __shared__ __align__(1024) uchar memory[];
    return memory;
}

// If `wanted`, starts to fill SIZE bytes of shared memory: `bytes` from the source, and the rest
// with zeros. Behind a branch, copies could not be scheduled among the products.
template <int SIZE, bool THROUGH_L1>
DEVICE void copy_async(uint destination, const void *source, int bytes, bool wanted) {
#define COPY(level)                                                                        \
    asm volatile("{ .reg .pred wanted; setp.ne.b32 wanted, %4, 0; "                        \
                 "@wanted cp.async." level ".shared.global.L2::128B [%0], [%1], %3, %2; }" \
                 :: "r"(destination), "l"(source), "r"(bytes), "n"(SIZE), "r"((int)wanted) \
                 : "memory")
    if constexpr (SIZE == 16 && !THROUGH_L1) COPY("cg");
    else COPY("ca");
#undef COPY
}

DEVICE void commit_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }

// Waits until no more than PENDING of this thread's committed groups are unfinished.
template <int PENDING> DEVICE void await_copies() {
    asm volatile("cp.async.wait_group %0;" :: "n"(PENDING) : "memory");
}

// Loads four 8 by 8 matrices of 16-bit elements. Lane l gives row l % 8 of matrix l / 8.
template <bool TRANSPOSED> DEVICE void load_matrices(uint (&to)[4], uint row) {
    if constexpr (TRANSPOSED)
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3]) : "r"(row) : "memory");
    else
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3]) : "r"(row) : "memory");
}

// In each product below, lane l holds the sums of rows l / 4 and l / 4 + 8 of a 16 by 8 block, at
// columns 2 (l % 4) and the next.

template <bool BFLOAT>
DEVICE void multiply_16x8x16(float (&sums)[4], const uint (&a)[4], uint b0, uint b1) {
#define MULTIPLY(types)                                                                      \
    asm("mma.sync.aligned.m16n8k16.row.col.f32." types ".f32 "                               \
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                    \
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])                         \
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1))
    if constexpr (BFLOAT) MULTIPLY("bf16.bf16");
    else MULTIPLY("f16.f16");
#undef MULTIPLY
}

DEVICE void multiply_16x8x32(uint (&sums)[4], const uint (&a)[4], uint b0, uint b1) {
    asm("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 "
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}

DEVICE uint round_to_tf32(float x) {
    uint bits;
    asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(x));
    return bits;
}

DEVICE void multiply_16x8x8(float (&sums)[4], const uint (&a)[4], uint b0, uint b1) {
    asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 "
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}

// Turing's products, of float16 and of int8. `top` and `bottom` are a lane's two rows of a.
DEVICE void multiply_half_depth(float (&sums)[4], uint top, uint bottom, uint b) {
    asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 "
        "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(top), "r"(bottom), "r"(b));
}

DEVICE void multiply_half_depth(uint (&sums)[4], uint top, uint bottom, uint b) {
#pragma unroll
    for (int half = 0; half < 2; half++)
        asm("mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%0, %1}, {%2}, {%3}, {%0, %1};"
            : "+r"(sums[2 * half]), "+r"(sums[2 * half + 1]) : "r"(half ? bottom : top), "r"(b));
}

// Lane l gives depth l % 4 of its two rows of a, and of column l / 4 of b.
DEVICE void multiply_16x8x4(double (&sums)[4], double a0, double a1, double b) {
#if __CUDA_ARCH__ >= 900
    asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 "
        "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
        : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3]) : "d"(a0), "d"(a1), "d"(b));
#else
#pragma unroll
    for (int half = 0; half < 2; half++)
        asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
            : "+d"(sums[2 * half]), "+d"(sums[2 * half + 1]) : "d"(half ? a1 : a0), "d"(b));
#endif
}

// The warp group's product: 64 rows by up to TILE_N columns, 32 bytes deep, from shared memory.
//
// Thread t holds rows t / 32 * 16 + t % 32 / 4 and that plus 8. Of each block of 8 columns it holds
// 2 (t % 4) and the next: four sums for each block, the first row's first.

#include "common/types.h"

// The instruction names each of its registers, and so each width has its own text.
#define NAMES_16 "%3, %4, %5, %6, %7, %8, %9, %10"
#define NAMES_32 NAMES_16 ", %11, %12, %13, %14, %15, %16, %17, %18"
#define NAMES_48 NAMES_32 ", %19, %20, %21, %22, %23, %24, %25, %26"
#define NAMES_64 NAMES_48 ", %27, %28, %29, %30, %31, %32, %33, %34"
#define NAMES_80 NAMES_64 ", %35, %36, %37, %38, %39, %40, %41, %42"
#define NAMES_96 NAMES_80 ", %43, %44, %45, %46, %47, %48, %49, %50"
#define NAMES_112 NAMES_96 ", %51, %52, %53, %54, %55, %56, %57, %58"
#define NAMES_128 NAMES_112 ", %59, %60, %61, %62, %63, %64, %65, %66"
#define NAMES_144 NAMES_128 ", %67, %68, %69, %70, %71, %72, %73, %74"
#define NAMES_160 NAMES_144 ", %75, %76, %77, %78, %79, %80, %81, %82"
#define NAMES_176 NAMES_160 ", %83, %84, %85, %86, %87, %88, %89, %90"
#define NAMES_192 NAMES_176 ", %91, %92, %93, %94, %95, %96, %97, %98"
#define NAMES_208 NAMES_192 ", %99, %100, %101, %102, %103, %104, %105, %106"
#define NAMES_224 NAMES_208 ", %107, %108, %109, %110, %111, %112, %113, %114"
#define NAMES_240 NAMES_224 ", %115, %116, %117, %118, %119, %120, %121, %122"
#define NAMES_256 NAMES_240 ", %123, %124, %125, %126, %127, %128, %129, %130"

#if INPUT == INT8
#define SUM(i) "+r"(sums[i])
#else
#define SUM(i) "+f"(sums[i])
#endif
#define SUMS_4(i) SUM(i), SUM(i + 1), SUM(i + 2), SUM(i + 3)
#define SUMS_16(i) SUMS_4(i), SUMS_4(i + 4), SUMS_4(i + 8), SUMS_4(i + 12)
#define SUMS_32(i) SUMS_16(i), SUMS_16(i + 16)

#if TILE_N == 64
#define EACH_WIDTH(visit) visit(64) visit(48) visit(32) visit(16)
#define SUMS SUMS_32(0)
#elif TILE_N == 128
#define EACH_WIDTH(visit) visit(128) visit(112) visit(96) visit(80)
#define SUMS SUMS_32(0), SUMS_32(32)
#elif TILE_N == 192
#define EACH_WIDTH(visit) visit(192) visit(176) visit(160) visit(144)
#define SUMS SUMS_32(0), SUMS_32(32), SUMS_32(64)
#elif TILE_N == 256
#define EACH_WIDTH(visit) visit(256) visit(240) visit(224) visit(208)
#define SUMS SUMS_32(0), SUMS_32(32), SUMS_32(64), SUMS_32(96)
#endif

#define QUOTED(text) #text
#define TEXT(macro) QUOTED(macro)
#define TRANSPOSES ", 1, 1, 1 - " TEXT(A_ALONG_DEPTH) ", 1 - " TEXT(B_ALONG_DEPTH)

#if INPUT == FLOAT16
#define DEPTH_AND_TYPES "k16.f32.f16.f16"
#define OPTIONS TRANSPOSES
#elif INPUT == BFLOAT16
#define DEPTH_AND_TYPES "k16.f32.bf16.bf16"
#define OPTIONS TRANSPOSES
#elif INPUT == FLOAT32
#define DEPTH_AND_TYPES "k8.f32.tf32.tf32"
#define OPTIONS ", 1, 1"
#elif INPUT == INT8
#define DEPTH_AND_TYPES "k32.s32.s8.s8"
#define OPTIONS ""
#else
#if INPUT == FLOAT8_E4M3FN
#define A_TYPE ".e4m3"
#else
#define A_TYPE ".e5m2"
#endif
#if B_INPUT == FLOAT8_E4M3FN
#define DEPTH_AND_TYPES "k32.f32" A_TYPE ".e4m3"
#else
#define DEPTH_AND_TYPES "k32.f32" A_TYPE ".e5m2"
#endif
#define OPTIONS ", 1, 1"
#endif

static_assert(sizeof(input) == 2 || (A_ALONG_DEPTH && B_ALONG_DEPTH), "only halves transpose");

typedef value Sums[TILE_N / 2];

// Starts sums = a b in WIDTH columns, plus the old sums if `adds`. `a` and `b` are descriptors.
template <int WIDTH> DEVICE void start_product(Sums &sums, uint64 a, uint64 b, int adds) {
    // Listing the inputs among the outputs gives them the same numbers at every width.
#define START_AT(width)                                                          \
    if constexpr (WIDTH == width)                                                \
        asm volatile("{ .reg .pred adds; setp.ne.b32 adds, %2, 0;"               \
                     "wgmma.mma_async.sync.aligned.m64n" #width DEPTH_AND_TYPES  \
                     " {" NAMES_##width "}, %0, %1, adds" OPTIONS "; }"          \
                     : "+l"(a), "+l"(b), "+r"(adds), SUMS :: "memory");
    EACH_WIDTH(START_AT)
}

DEVICE void begin_products() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
DEVICE void commit_products() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

// Waits until no more than PENDING committed groups are unfinished.
template <int PENDING> DEVICE void await_products(Sums &sums) {
    asm volatile("wgmma.wait_group.sync.aligned %0;" :: "n"(PENDING) : "memory");
    if (PENDING == 0) asm volatile("" : SUMS :: "memory");  // No use of them may move above this.
}

// Describes a panel of 128-byte lines with TMA's 128-byte swizzle. Eight lines take
// 1024 bytes. Where lines lie along the outer axis, its next 64 elements are `box_bytes` on.
DEVICE uint64 describe_panel(uint address, uint box_bytes) {
    const uint64 start = (address & 0x3FFFF) >> 4, leading = box_bytes >> 4, stride = 1024 >> 4;
    return start | leading << 16 | stride << 32 | 1ull << 62;
}

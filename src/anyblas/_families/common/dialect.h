// The few words in which OpenCL C and CUDA differ.
//
// Every kernel is launched as a line of groups of GROUP_SIZE threads, takes LAUNCH_PARAMETERS
// first, and calls enter_group() before it touches memory or uses its `batch`. It states what
// it needs of its parameters with REQUIRE, so that a bad candidate of the tuner cannot compile.

#ifndef HAS_TABLES  // See layout.h.
#define HAS_TABLES 0
#endif

#define IS_POWER_OF_TWO(n) ((n) > 0 && ((n) & ((n) - 1)) == 0)

#ifdef __CUDACC__

typedef long long int64;
typedef unsigned long long uint64;
typedef unsigned int uint;
typedef unsigned short ushort;
typedef unsigned char uchar;

#ifdef RESIDENT_GROUPS  // How many must fit on a multiprocessor, which caps their registers.
#define KERNEL extern "C" __global__ __launch_bounds__(GROUP_SIZE, RESIDENT_GROUPS)
#else
#define KERNEL extern "C" __global__ __launch_bounds__(GROUP_SIZE)
#endif
#define LAUNCH_PARAMETERS int64 first_group
#define DEVICE static __device__ __forceinline__
#define GLOBAL
#define LOCAL
#define SHARED __shared__
#define ALIGNED(bytes) __align__(bytes)
#define HAS_FLOAT64 1
#define REQUIRE(name, condition) static_assert(condition, #name)

// A plain store of 16 bytes may be split, when the compiler merges it with others of single words.
DEVICE void store_16_bytes(uint4 *pointer, uint4 bits) {
    asm volatile("st.global.v4.u32 [%0], {%1, %2, %3, %4};" :: "l"(pointer),
                 "r"(bits.x), "r"(bits.y), "r"(bits.z), "r"(bits.w) : "memory");
}

// Hides how a value was made. Otherwise the compiler makes it again inside each guarded access.
#define SETTLE_BITS(bits) asm volatile("" : "+r"(bits))
#define SETTLE_POINTER(pointer)       \
    asm volatile("" : "+l"(pointer)); \
    __builtin_assume(__isGlobal(pointer))

// The same for a pointer to local memory that is one for the warp, all of which must come here.
// Hopper would otherwise find its group's memory again at each use, from a slow register.
#if __CUDA_ARCH__ >= 900
#define SETTLE_LOCAL(pointer)                        \
    pointer = (decltype(pointer))__cvta_shared_to_generic( \
        __shfl_sync(~0u, (uint)__cvta_generic_to_shared(pointer), 0))
#else
#define SETTLE_LOCAL(pointer)
#endif

DEVICE int thread_index() { return threadIdx.x; }
DEVICE void synchronize_group() { __syncthreads(); }
DEVICE void synchronize_group_globally() { __syncthreads(); }

// Returns the group's index. On Hopper a plan's next kernel starts while this one runs, and waits
// here, which hides most of the gap between the two.
DEVICE int64 enter_group(int64 first_group) {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
    return first_group + blockIdx.x;
}

// Starts to fill shared memory from global. The thread must then call await_local_copies().
template <typename Unit> DEVICE void copy_unit_to_local(Unit *to, const Unit *from) {
#if __CUDA_ARCH__ >= 800
    const uint address = __cvta_generic_to_shared(to);
    if constexpr (sizeof(Unit) == 16)
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" :: "r"(address), "l"(from));
    else if constexpr (sizeof(Unit) >= 4)
        asm volatile("cp.async.ca.shared.global [%0], [%1], %2;"
                     :: "r"(address), "l"(from), "n"(sizeof(Unit)));
    else
#endif
        *to = *from;
}

DEVICE void await_local_copies() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

DEVICE float as_float(uint bits) { return __uint_as_float(bits); }
DEVICE uint as_uint(float x) { return __float_as_uint(x); }

DEVICE float float_from_half(ushort bits) {
    float x;
    asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
    return x;
}

DEVICE ushort half_from_float(float x) {
    ushort bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
    return bits;
}

#else

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define HAS_FLOAT64 1
#else
#define HAS_FLOAT64 0
#endif

typedef long int64;
typedef ulong uint64;

#define KERNEL __kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1)))
#define DEVICE static inline __attribute__((always_inline))
#define GLOBAL __global
#define LOCAL __local
#define SHARED __local
#define ALIGNED(bytes) __attribute__((aligned(bytes)))
#define REQUIRE(name, condition) typedef char name[(condition) ? 1 : -1]

#define store_16_bytes(pointer, bits) (*(pointer) = (bits))
#define copy_unit_to_local(to, from) (*(to) = *(from))
#define await_local_copies()
#define SETTLE_BITS(bits)
#define SETTLE_POINTER(pointer)
#define SETTLE_LOCAL(pointer)
#define thread_index() ((int)get_local_id(0))
#define synchronize_group() barrier(CLK_LOCAL_MEM_FENCE)
#define synchronize_group_globally() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)

#if HAS_TABLES  // A struct among the parameters can hold no buffer, so this one comes apart.
#define LAUNCH_PARAMETERS int64 first_group, GLOBAL const int64 *tables
#define enter_group(first) (batch.tables = (uint64)tables, (first) + (int64)get_group_id(0))
#else
#define LAUNCH_PARAMETERS int64 first_group
#define enter_group(first) ((first) + (int64)get_group_id(0))
#endif

// These two need no half arithmetic, which many drivers lack.
DEVICE float float_from_half(ushort bits) { return vload_half(0, (const __private half *)&bits); }

DEVICE ushort half_from_float(float x) {
    ushort bits;
    vstore_half_rte(x, 0, (__private half *)&bits);
    return bits;
}

#endif

// Declares a pointer to that much local memory, for a kernel whose pace is set by its latency.
#define SETTLED_SHARED(Type, name, count) \
    SHARED Type name##_memory[count];     \
    LOCAL Type *name = name##_memory;     \
    SETTLE_LOCAL(name)

DEVICE float float_from_bfloat(ushort bits) { return as_float((uint)bits << 16); }

DEVICE ushort bfloat_from_float(float x) {
#if defined(__CUDACC__) && __CUDA_ARCH__ >= 800
    ushort rounded;
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(rounded) : "f"(x));
    return rounded;
#else
    const uint bits = as_uint(x);
    return x != x ? 0x7FFF : (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16;  // Ties go to even.
#endif
}

// Each float8 is the top of a float16, or that over 256. None is ever rounded to, but only copied.
DEVICE float float_from_e5m2(uchar bits) { return float_from_half(bits << 8); }
DEVICE uchar e5m2_from_exact(float x) { return half_from_float(x) >> 8; }

DEVICE float float_from_e4m3(uchar bits) {
    const int size = bits & 0x7F;
    return 256 * float_from_half(size == 0x7F ? 0x7FFF : (bits & 0x80) << 8 | size << 7);
}

DEVICE uchar e4m3_from_exact(float x) {
    const ushort bits = half_from_float(x / 256);
    return x != x ? 0x7F : (bits >> 8 & 0x80) | (bits >> 7 & 0x7F);
}

DEVICE int64 smaller(int64 a, int64 b) { return a < b ? a : b; }
DEVICE int64 larger(int64 a, int64 b) { return a > b ? a : b; }

// What stands for ampere.cuh and hopper.cuh in the emulator, by PTX's account of each instruction.
//
// A plain asynchronous copy happens only when it is awaited. TMA and wgmma finish at once, and sums
// are rounded where a GPU truncates them.

#include <atomic>
#include <deque>
#include <mutex>

#define __grid_constant__
#define __cluster_dims__(...)
#define __ldcg(pointer) (*(pointer))

inline uint __funnelshift_r(uint low, uint high, uint shift) {
    return ((uint64)high << 32 | low) >> shift % 32;
}
inline int __double2hiint(double x) { return __builtin_bit_cast(int64, x) >> 32; }
inline int __double2loint(double x) { return __builtin_bit_cast(int64, x); }
inline double __hiloint2double(int high, int low) {
    return __builtin_bit_cast(double, (uint64)high << 32 | (uint)low);
}

#ifndef CLUSTER
#define CLUSTER 1
#define PARTS 1
#endif

alignas(1024) static uchar cluster_memory[CLUSTER][232 << 10];
static uchar *dynamic_shared_memory() { return cluster_memory[blockIdx.x % CLUSTER]; }
static uint shared_address(const void *at) { return (const uchar *)at - dynamic_shared_memory(); }

namespace emulator {

struct Copy { uint to; const void *from; int size, bytes; };
static std::deque<std::vector<Copy>> committed[1024];
static std::vector<Copy> started[1024];

// Element i of some words that hold a type with that number.
inline double element(const void *words, int i, int type) {
    switch (type) {
    case INT8: return ((const signed char *)words)[i];
    case FLOAT8_E4M3FN: return float_from_e4m3(((const uchar *)words)[i]);
    case FLOAT8_E5M2: return float_from_e5m2(((const uchar *)words)[i]);
    case FLOAT16: return float_from_half(((const ushort *)words)[i]);
    case BFLOAT16: return float_from_bfloat(((const ushort *)words)[i]);
    case FLOAT32: return as_float(((const uint *)words)[i] & ~0x1FFFu);
    default: return ((const double *)words)[i];
    }
}

template <typename Sum> void add_to(Sum &sum, double term) {
    if constexpr (std::is_integral_v<Sum>) sum += (int64)term;
    else sum += term;
}

// A 16 by 8 product, whose depth is one word of b from each of four lanes.
template <typename Sum, typename Word>
void multiply(Sum (&sums)[4], Word top, Word bottom, Word b, int type, int count) {
    struct Lane { Word rows[2], column; };
    exchange(Lane{{top, bottom}, b}, [&](auto of, int lane) {
        for (int s = 0; s < 4; s++)
            for (int t = 0; t < 4; t++) {
                const Lane left = of(lane / 4 * 4 + t), right = of((lane % 4 * 2 + s % 2) * 4 + t);
                for (int e = 0; e < count; e++)
                    add_to(sums[s],
                           element(&left.rows[s / 2], e, type) * element(&right.column, e, type));
            }
        return of(lane);
    });
}

}  // namespace emulator

template <int SIZE, bool> void copy_async(uint to, const void *from, int bytes, bool wanted) {
    if (wanted && ((uint64)from % SIZE || to % SIZE)) abort();
    if (wanted) emulator::started[threadIdx.x].push_back({to, from, SIZE, bytes});
}

static void commit_copies() {
    emulator::committed[threadIdx.x].push_back(std::exchange(emulator::started[threadIdx.x], {}));
}

template <int PENDING> void await_copies() {
    for (auto &own = emulator::committed[threadIdx.x]; own.size() > PENDING; own.pop_front())
        for (const auto &copy : own.front()) {
            std::memset(dynamic_shared_memory() + copy.to, 0, copy.size);
            std::memcpy(dynamic_shared_memory() + copy.to, copy.from, copy.bytes);
        }
}

// Calls `visit` with each 16-bit half of a lane's four words, and its place in shared memory.
template <bool TRANSPOSED, typename Visit> void for_each_half(uint row, Visit visit) {
    emulator::exchange(row, [&](auto of, int lane) {
        for (int half = 0; half < 8; half++) {
            const int i = lane / 4, j = lane % 4 * 2 + half % 2;
            const uint line = of(half / 2 * 8 + (TRANSPOSED ? j : i));
            visit(half, ((ushort *)(dynamic_shared_memory() + line))[TRANSPOSED ? i : j]);
        }
        return row;
    });
}

template <bool TRANSPOSED> void load_matrices(uint (&to)[4], uint row) {
    for_each_half<TRANSPOSED>(row, [&](int half, ushort &there) { ((ushort *)to)[half] = there; });
}

template <bool TRANSPOSED> void store_matrices(uint row, const uint (&from)[4]) {
    for_each_half<TRANSPOSED>(row, [&](int half, ushort &to) { to = ((ushort *)from)[half]; });
}

template <typename Sum> void multiply_half_depth(Sum (&sums)[4], uint top, uint bottom, uint b) {
    emulator::multiply(sums, top, bottom, b, INPUT, 4 / sizeof(INPUT_STORED));
}

template <bool = false, typename Sum>
void multiply_16x8x16(Sum (&sums)[4], const uint (&a)[4], uint b0, uint b1) {
    multiply_half_depth(sums, a[0], a[1], b0), multiply_half_depth(sums, a[2], a[3], b1);
}
#define multiply_16x8x32 multiply_16x8x16
#define multiply_16x8x8 multiply_16x8x16

static void multiply_16x8x4(double (&sums)[4], double a0, double a1, double b) {
    emulator::multiply(sums, a0, a1, b, FLOAT64, 1);
}

static uint round_to_tf32(float x) { return x != x ? 0x7FFFE000 : as_uint(x) + 0x1000 & ~0x1FFFu; }

// Hopper. emulator.py fills in a map.

struct TensorMap { int64 address, itemsize, sizes[3], strides[2], box[2], rounds, unused[6]; };

namespace emulator {

struct PhaseBarrier { int arrivals : 15, pending : 16, phase : 1, bytes; };
static std::mutex barriers;
static std::atomic<int> arrived_in_cluster;

inline void arrive_at(int rank, uint address, int arrivals, int bytes) {
    const std::lock_guard lock(barriers);
    auto &barrier = *(PhaseBarrier *)(cluster_memory[rank] + address);
    barrier.pending -= arrivals, barrier.bytes += bytes;
    if (!barrier.pending && !barrier.bytes) barrier.pending = barrier.arrivals, barrier.phase ^= 1;
}

inline uint swizzled(uint address, int line_bytes) {
    return address ^ (address >> 7 & line_bytes / 16 - 1) << 4;
}

// Calls `visit` with each element's offset in shared memory, and its address or null.
template <typename Visit>
void for_each_in_box(const TensorMap &map, int x, int y, int item, uint start, Visit visit) {
    if (x * map.itemsize % 16 || item >= map.sizes[2]) abort();
    for (int64 i = 0; i < map.box[1]; i++)
        for (int64 j = 0; j < map.box[0]; j++) {
            const int64 offset = item * map.strides[1] + (y + i) * map.strides[0];
            const bool is_inside = x + j < map.sizes[0] && y + i < map.sizes[1];
            visit(swizzled(start + (i * map.box[0] + j) * map.itemsize, map.box[0] * map.itemsize),
                  is_inside ? (uchar *)map.address + offset + (x + j) * map.itemsize : nullptr);
        }
}

inline double panel_element(uint64 descriptor, int outer, int depth, bool along_depth, int type) {
    const uint start = (descriptor & 0x3FFF) << 4, leading = (descriptor >> 16 & 0x3FFF) << 4;
    const uint offset = along_depth ? outer * 128 + depth * sizeof(INPUT_STORED)
                                    : outer / 64 * leading + depth * 128 + outer % 64 * 2;
    return element(dynamic_shared_memory() + swizzled(start + offset, 128), 0, type);
}

#ifdef B_INPUT
constexpr int B_TYPE = B_INPUT;
#else
constexpr int B_TYPE = INPUT;
#endif

template <int COUNT, typename Sum> void wgmma(Sum *sums, uint64 a, uint64 b, int adds) {
    const int thread = threadIdx.x % 128;
    for (int s = 0; s < COUNT; s++) {
        const int i = thread / 32 * 16 + thread % 32 / 4 + s % 4 / 2 * 8;
        const int j = s / 4 * 8 + thread % 4 * 2 + s % 2;
        double sum = 0;
        for (int k = 0; k < 32 / sizeof(INPUT_STORED); k++)
            sum += panel_element(a, i, k, A_ALONG_DEPTH, INPUT) *
                   panel_element(b, j, k, B_ALONG_DEPTH, B_TYPE);
        if (!adds) sums[s] = 0;
        add_to(sums[s], sum);
    }
    __syncwarp();
}

}  // namespace emulator

static void initialize_barrier(uint barrier, int arrivals) {
    *(emulator::PhaseBarrier *)(dynamic_shared_memory() + barrier) = {arrivals, arrivals, 0, 0};
}

static void await_phase(uint barrier, uint parity) {
    auto *own = (volatile emulator::PhaseBarrier *)(dynamic_shared_memory() + barrier);
    while ((own->phase & 1) == parity) emulator::poll();
}

static void arrive_in(uint rank, uint barrier) { emulator::arrive_at(rank, barrier, 1, 0); }
static void arrive(uint barrier) { arrive_in(blockIdx.x % CLUSTER, barrier); }

static void arrive_expecting(uint barrier, int bytes) {
    emulator::arrive_at(blockIdx.x % CLUSTER, barrier, 1, bytes);
}

static void synchronize_cluster() {
    __syncthreads();
    if (threadIdx.x == 0) {
        const int all = (emulator::arrived_in_cluster++ / CLUSTER + 1) * CLUSTER;
        while (emulator::arrived_in_cluster < all) emulator::poll();
    }
    __syncthreads();
}

template <int GROUPS>
void load_box(uint to, const TensorMap &map, int x, int y, int item, uint barrier) {
    for (int copy = 0; copy < GROUPS; copy++) {
        const int rank = (blockIdx.x + copy) % CLUSTER;
        emulator::for_each_in_box(map, x, y, item, to, [&](uint near, const uchar *far) {
            uchar *own = cluster_memory[rank] + near;
            far ? std::memcpy(own, far, map.itemsize) : std::memset(own, 0, map.itemsize);
            if (map.rounds) *(uint *)own = round_to_tf32(*(float *)own);
        });
        emulator::arrive_at(rank, barrier, 0, -map.box[0] * map.box[1] * map.itemsize);
    }
}

static void store_box(const TensorMap &map, int x, int y, int item, uint from) {
    emulator::for_each_in_box(map, x, y, item, from, [&](uint near, uchar *far) {
        if (far) std::memcpy(far, dynamic_shared_memory() + near, map.itemsize);
    });
}

template <bool BFLOAT> uint round_pair(float low, float high) {
    const auto rounded = BFLOAT ? bfloat_from_float : half_from_float;
    return rounded(low) | rounded(high) << 16;
}

static void prefetch_map(const TensorMap &) {}
static void publish_barriers() {}
static void publish_shared_memory() {}
static void commit_stores() {}
template <int> void await_stores() {}
template <int> void shrink_registers() {}
template <int> void grow_registers() {}

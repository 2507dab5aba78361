// Hopper's tensor memory accelerator (TMA), its barriers in shared memory, and its clusters.

#include "gemm/ampere.cuh"

// Describes a batch of matrices to TMA. Its coordinates are: along a line, line, item.
struct ALIGNED(64) TensorMap { uint64 opaque[16]; };

DEVICE void prefetch_map(const TensorMap &map) {
    asm volatile("prefetch.tensormap [%0];" :: "l"(&map) : "memory");
}

DEVICE void initialize_barrier(uint barrier, int arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;"
                 :: "r"(barrier), "r"(arrivals) : "memory");
}

DEVICE void publish_barriers() {
    asm volatile("fence.mbarrier_init.release.cluster;"
                 "fence.proxy.async.shared::cta;" ::: "memory");
}

// Waits until the phase of that parity has ended. A new barrier counts as having ended an odd one.
DEVICE void await_phase(uint barrier, uint parity) {
    asm volatile("{ .reg .pred ended;"
                 "AGAIN: mbarrier.try_wait.parity.shared::cta.b64 ended, [%0], %1;"
                 "@!ended bra AGAIN; }" :: "r"(barrier), "r"(parity) : "memory");
}

DEVICE void arrive_expecting(uint barrier, int bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;"
                 :: "r"(barrier), "r"(bytes) : "memory");
}

DEVICE void arrive(uint barrier) {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" :: "r"(barrier) : "memory");
}

// Arrives at the same barrier in the cluster's group of that rank.
DEVICE void arrive_in(uint rank, uint barrier) {
    asm volatile("{ .reg .b32 there; mapa.shared::cluster.u32 there, %0, %1;"
                 "mbarrier.arrive.shared::cluster.b64 _, [there]; }"
                 :: "r"(barrier), "r"(rank) : "memory");
}

DEVICE void synchronize_cluster() {
    asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
}

// Starts to copy one box, with zeros past the edges, to the same place in the first GROUPS groups
// of the cluster. Each one's barrier counts the bytes.
template <int GROUPS>
DEVICE void load_box(uint to, const TensorMap &map, int x, int y, int item, uint barrier) {
    if constexpr (GROUPS == 1)
        asm volatile("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes "
                     "[%0], [%1, {%2, %3, %4}], [%5];"
                     :: "r"(to), "l"(&map), "r"(x), "r"(y), "r"(item), "r"(barrier) : "memory");
    else
        asm volatile("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
                     ".multicast::cluster [%0], [%1, {%2, %3, %4}], [%5], %6;"
                     :: "r"(to), "l"(&map), "r"(x), "r"(y), "r"(item), "r"(barrier),
                        "h"((ushort)((1 << GROUPS) - 1)) : "memory");
}

// Each thread that has written shared memory calls this before TMA or a warp group's
// product reads it.
DEVICE void publish_shared_memory() {
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

// Starts to copy one box out, less what lies past the edges. Lines must end on a 16-byte boundary.
DEVICE void store_box(const TensorMap &map, int x, int y, int item, uint from) {
    asm volatile("cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%0, {%1, %2, %3}], [%4];"
                 :: "l"(&map), "r"(x), "r"(y), "r"(item), "r"(from) : "memory");
}

DEVICE void commit_stores() { asm volatile("cp.async.bulk.commit_group;" ::: "memory"); }

// Waits until no more than PENDING of this thread's committed groups have yet to read their boxes.
template <int PENDING> DEVICE void await_stores() {
    asm volatile("cp.async.bulk.wait_group.read %0;" :: "n"(PENDING) : "memory");
}

// Stores four 8 by 8 matrices of 16-bit elements. Lane l gives row l % 8 of matrix l / 8.
template <bool TRANSPOSED> DEVICE void store_matrices(uint row, const uint (&from)[4]) {
#define STORE(turn)                                                                     \
    asm volatile("stmatrix.sync.aligned.m8n8.x4" turn ".shared.b16 [%0], {%1, %2, %3, %4};" \
                 :: "r"(row), "r"(from[0]), "r"(from[1]), "r"(from[2]), "r"(from[3]) : "memory")
    if constexpr (TRANSPOSED) STORE(".trans");
    else STORE("");
#undef STORE
}

template <bool BFLOAT> DEVICE uint round_pair(float low, float high) {
    uint pair;
    if constexpr (BFLOAT) asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    else asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    return pair;
}

template <int REGISTERS> DEVICE void shrink_registers() {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" :: "n"(REGISTERS));
}

template <int REGISTERS> DEVICE void grow_registers() {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" :: "n"(REGISTERS));
}

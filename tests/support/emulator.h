// Enough of CUDA to run a kernel on the host. See emulator.py, and tensor_cores.h.
//
// A thread is a fiber, which runs until it meets a barrier, a shuffle or a mailbox. Groups that
// cooperate are threads of the host, and others run one after the other.

#include <setjmp.h>
#include <ucontext.h>

#include <cmath>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <memory>
#include <thread>
#include <tuple>
#include <utility>
#include <vector>

#define __CUDACC__
#define __CUDA_ARCH__ 800
#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __shared__ static thread_local
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_assume(condition)
#define __cvta_generic_to_shared(pointer) 0
#define __nanosleep(time)

struct __align__(8) float2 { float x, y; };
struct __align__(16) double2 { double x, y; };
struct __align__(16) uint4 { unsigned x, y, z, w; };

using std::copysign, std::fabs, std::fmax, std::fmin, std::frexp, std::ldexp, std::log,
    std::isfinite, std::sqrt, std::rint, std::fma;
template <typename A, typename B> auto min(A a, B b) { return a < b ? a : b; }
template <typename A, typename B> auto max(A a, B b) { return a > b ? a : b; }
template <typename T> T rsqrt(T x) { return 1 / sqrt(x); }
inline float __uint_as_float(unsigned bits) { return __builtin_bit_cast(float, bits); }
inline unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
template <typename T> T atomicAdd(T *sum, T term) { return __sync_fetch_and_add(sum, term); }

namespace emulator {

constexpr int STACK_BYTES = 1 << 15;

struct Barrier { int members, waiting, passes; };
struct Warp { Barrier barrier; unsigned long long words[32][4]; };
struct Fiber { jmp_buf state; bool has_started, is_done; alignas(16) char stack[STACK_BYTES]; };

static thread_local struct { unsigned x; } threadIdx, blockIdx;
static struct { unsigned x; } gridDim;
static thread_local jmp_buf scheduler;
static thread_local Fiber *fibers;
static thread_local Barrier group;
static thread_local bool is_polling;
static thread_local Warp warps[32];
static std::function<void()> kernel;

inline Warp &own_warp() { return warps[threadIdx.x / 32]; }

inline void open_if_full(Barrier &barrier) {
    if (barrier.waiting == barrier.members) barrier.waiting = 0, barrier.passes++;
}

__attribute__((noinline)) inline void give_way() {
    if (!_setjmp(fibers[threadIdx.x].state)) _longjmp(scheduler, 1);
}

inline void poll() { is_polling = true, give_way(); }

inline void wait_at(Barrier &barrier) {
    const int passes = barrier.passes;
    barrier.waiting++;
    open_if_full(barrier);
    // Even the last to arrive gives way, so that the order of the threads is the scheduler's.
    do give_way();
    while (barrier.passes == passes);
}

inline void run_fiber() {
    kernel();
    fibers[threadIdx.x].is_done = true;
    for (Barrier *barrier : {&group, &own_warp().barrier})
        barrier->members--, open_if_full(*barrier);
    _longjmp(scheduler, 1);
}

__attribute__((noinline)) inline void resume(Fiber &fiber) {
    if (_setjmp(scheduler)) return;
    if (fiber.has_started) _longjmp(fiber.state, 1);
    fiber.has_started = true;
    ucontext_t start;
    getcontext(&start);
    start.uc_stack = {fiber.stack, 0, STACK_BYTES};
    makecontext(&start, run_fiber, 0);
    setcontext(&start);
}

inline void run_groups(int first, int end, int size) {
    const std::unique_ptr<Fiber[]> memory(fibers = new Fiber[size]);
    for (int index = first; index < end; index++) {
        blockIdx.x = index, group = {size};
        for (int thread = 0; thread < size; thread++) {
            fibers[thread].has_started = fibers[thread].is_done = false;
            warps[thread / 32].barrier = {min(32, size - thread / 32 * 32)};
        }
        // Passes go forwards and backwards at random, so that a missing barrier shows.
        for (unsigned order = index + 1; group.members; order = order * 1664525 + 1013904223) {
            for (int step = 0; step < size; step++) {
                threadIdx.x = order >> 31 ? size - 1 - step : step;
                if (!fibers[threadIdx.x].is_done) resume(fibers[threadIdx.x]);
            }
            if (std::exchange(is_polling, false)) std::this_thread::yield();
        }
    }
}

template <typename T, typename Read> T exchange(T mine, Read read) {
    std::memcpy(&own_warp().words[threadIdx.x % 32], &mine, sizeof(T));
    wait_at(own_warp().barrier);
    const T found = read([](int lane) { return *(T *)&own_warp().words[lane]; }, threadIdx.x % 32);
    wait_at(own_warp().barrier);
    return found;
}

template <typename Merge> unsigned reduce(unsigned mine, Merge merge) {
    return exchange(mine, [&](auto of, int) {
        for (int lane = 0; lane < 32; lane++) mine = merge(mine, of(lane));
        return mine;
    });
}

// Each parameter is a whole number of words, so they lie one after the other. So many groups run
// `together`.
template <typename... Parameters>
void launch(void (*entry)(Parameters...), const char *bytes, int groups, int size, int together) {
    std::tuple<Parameters...> given;
    std::apply([&](auto &...x) { ((std::memcpy(&x, bytes, sizeof x), bytes += sizeof x), ...); },
               given);
    kernel = [&] { std::apply(entry, given); };
    gridDim.x = groups;
    if (together == 1) return run_groups(0, groups, size);
    for (int first = 0; first < groups; first += together) {
        std::vector<std::jthread> threads;
        for (int index = first; index < first + together; index++)
            threads.emplace_back(run_groups, index, index + 1, size);
    }
}

}  // namespace emulator

using emulator::blockIdx, emulator::gridDim, emulator::threadIdx;

inline void __syncthreads() { emulator::wait_at(emulator::group); }
inline void __syncwarp() { emulator::wait_at(emulator::own_warp().barrier); }

template <typename T> T __shfl_sync(unsigned, T x, int source) {
    return emulator::exchange(x, [&](auto of, int) { return of(source % 32); });
}
template <typename T> T __shfl_xor_sync(unsigned, T x, int bits) {
    return emulator::exchange(x, [&](auto of, int lane) { return of(lane ^ bits); });
}
template <typename T> T __shfl_down_sync(unsigned, T x, int by) {
    return emulator::exchange(x, [&](auto of, int at) { return at + by < 32 ? of(at + by) : x; });
}
inline unsigned __reduce_max_sync(unsigned, unsigned x) {
    return emulator::reduce(x, max<unsigned, unsigned>);
}
inline unsigned __reduce_min_sync(unsigned, unsigned x) {
    return emulator::reduce(x, min<unsigned, unsigned>);
}

// A plain cuBLAS program, which knows nothing of anyblas. Each line of its output has a call's
// name, the sum of its result's magnitudes, and its time by the wall clock.
//
//     nvcc examples/unchanged.c -lcublas -o unchanged
//     ./unchanged && anyblas run ./unchanged

#include <cublas_v2.h>
#include <cuda_runtime.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define CHECK(call) \
    if (call) fprintf(stderr, "%s failed\n", #call), exit(1)

enum { LENGTH = 1 << 20, BANDS = 4, ORDER = 16, COUNT = 1 << 18, SMALL = 32 };
enum { ELEMENTS = ORDER * ORDER * COUNT };

static const double one = 1, zero = 0;
static cublasHandle_t handle;
static cudaStream_t stream;
static double *given, *result, **matrices;
static int *pivots, *info;

static void band_product(void) {
    CHECK(cublasDgbmv(handle, CUBLAS_OP_N, LENGTH, LENGTH, BANDS, BANDS, &one, given,
                      2 * BANDS + 1, given, 1, &zero, result, 1));
}

static void symmetric_band_product(void) {
    CHECK(cublasDsbmv(handle, CUBLAS_FILL_MODE_LOWER, LENGTH, BANDS, &one, given, BANDS + 1, given,
                      1, &zero, result, 1));
}

static void batched_lu(void) {
    CHECK(cublasDgetrfBatched(handle, ORDER, matrices, ORDER, pivots, info, COUNT));
}

static void long_syrk(void) {
    CHECK(cublasDsyrk(handle, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_N, ORDER, LENGTH, &one, given,
                      ORDER, &zero, result, ORDER));
}

static void small_gemm(void) {
    CHECK(cublasDgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, SMALL, SMALL, SMALL, &one, given, SMALL,
                      given, SMALL, &zero, result, SMALL));
}

static void small_axpy(void) { CHECK(cublasDaxpy(handle, SMALL, &one, given, 1, result, 1)); }

static double microseconds(void) {
    struct timespec now;
    CHECK(cudaStreamSynchronize(stream));
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e6 + now.tv_nsec / 1e3;
}

static void restore(int length) {
    CHECK(cudaMemcpyAsync(result, given, length * sizeof *given, cudaMemcpyDefault, stream));
}

// The time is the least of five runs, each of so many calls. The sum is of a graph's replay.
static void report(const char *name, void (*call)(void), int length, int calls) {
    double least = 1e30, sum;
    for (int run = 0; run < 5; run++) {
        restore(length);
        const double start = microseconds();
        for (int i = 0; i < calls; i++) call();
        const double taken = (microseconds() - start) / calls;
        if (taken < least) least = taken;
    }
    cudaGraph_t graph;
    cudaGraphExec_t replay;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    call();
    CHECK(cudaStreamEndCapture(stream, &graph) || cudaGraphInstantiate(&replay, graph, 0));
    restore(length);
    CHECK(cudaGraphLaunch(replay, stream) || cublasDasum(handle, length, result, 1, &sum));
    printf("%-12s %.12e %10.1f us\n", name, sum, least);
}

static void *on_device(const void *from, size_t size) {
    void *to;
    CHECK(cudaMalloc(&to, size) || (from && cudaMemcpy(to, from, size, cudaMemcpyDefault)));
    return to;
}

int main(void) {
    static double numbers[ELEMENTS], *table[COUNT];
    for (int i = 0; i < ELEMENTS; i++) numbers[i] = drand48() - 0.5;
    given = on_device(numbers, sizeof numbers), result = on_device(NULL, sizeof numbers);
    for (int i = 0; i < COUNT; i++) table[i] = result + i * ORDER * ORDER;
    matrices = on_device(table, sizeof table);
    pivots = on_device(NULL, COUNT * ORDER * sizeof *pivots);
    info = on_device(NULL, COUNT * sizeof *info);
    CHECK(cublasCreate(&handle) || cudaStreamCreate(&stream) || cublasSetStream(handle, stream));

    report("gbmv", band_product, LENGTH, 1);
    report("sbmv", symmetric_band_product, LENGTH, 1);
    report("getrfBatched", batched_lu, ELEMENTS, 1);
    report("syrk", long_syrk, ORDER * ORDER, 1);
    report("gemm", small_gemm, SMALL * SMALL, 200);
    report("axpy", small_axpy, SMALL, 200);
}

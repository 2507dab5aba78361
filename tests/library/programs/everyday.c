// Many threads, both kinds of handle's function, batches, failures and the log.
#include <cublas_v2.h>
#include <cuda_runtime.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition) \
    if (!(condition)) printf("line %d\n", __LINE__), exit(1)

static void *copied(const void *from, size_t size) {
    void *to;
    CHECK(cudaMalloc(&to, size) == cudaSuccess);
    CHECK(cudaMemcpy(to, from, size, cudaMemcpyDefault) == cudaSuccess);
    return to;
}

static void *work(void *number) {
    cublasHandle_t handle;
    cudaStream_t stream, known;
    const double ones[] = {1, 1, 1}, alpha = (size_t)number;
    double *x = (double *)copied(ones, sizeof ones), *y = (double *)copied(ones, sizeof ones), sum;
    CHECK(!cublasCreate(&handle) && !cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    CHECK(!cublasSetStream(handle, stream) && !cublasGetStream(handle, &known) && known == stream);
    for (int i = 0; i < 100; i++) CHECK(!cublasDaxpy_64(handle, 3, &alpha, x, 1, y, -1));
    CHECK(!cublasDasum(handle, 3, y, 1, &sum) && sum == 3 + 300 * alpha);
    CHECK(!cudaStreamDestroy(stream) && !cudaFree(x) && !cudaFree(y) && !cublasDestroy(handle));
    return NULL;
}

static int messages;
static void note(const char *message) { messages += message[0] == 'c'; }

int main(void) {
    pthread_t threads[6];
    for (size_t i = 0; i < 6; i++) pthread_create(&threads[i], NULL, work, (void *)i);
    for (size_t i = 0; i < 6; i++) pthread_join(threads[i], NULL);

    cublasHandle_t handle;
    cublasPointerMode_t mode;
    cublasLogCallback callback;
    float matrices[] = {1, 4, 2, 4, 0, 0, 0, 0}, two = 2, zero = 0;
    float *a = (float *)copied(matrices, sizeof matrices), *items[] = {a, a + 4};
    float **table = (float **)copied(items, sizeof items);
    int steps[6] = {0}, *pivots = (int *)copied(steps, sizeof steps);
    int64_t index;
    CHECK(!cublasCreate(&handle) && !cublasGetPointerMode(handle, &mode) && !mode);
    CHECK(!cublasSgetrfBatched(handle, 2, table, 2, pivots, pivots + 4, 2));
    CHECK(!cublasGetVector(6, sizeof(int), pivots, 1, steps, 1));
    CHECK(steps[0] == 2 && steps[4] == 0 && steps[5] == 1);

    const cublasOperation_t plain = CUBLAS_OP_N;
    const int size = 2, one = 1;
    CHECK(!cublasSgemmGroupedBatched(handle, &plain, &plain, &size, &size, &size, &two,
                                     (const float **)table, &size, (const float **)table, &size,
                                     &zero, table + 1, &size, 1, &one));
    CHECK(!cublasSetLoggerCallback(note) && !cublasGetLoggerCallback(&callback));
    CHECK(!cublasIsamax_64(handle, 8, a, 1, &index) && index == 7 && callback == note && messages);

    CHECK(cublasSscal(handle, 3, &two, NULL, 1) == CUBLAS_STATUS_INVALID_VALUE);
    CHECK(cublasSscal(handle, 3, NULL, a, 1) == CUBLAS_STATUS_INVALID_VALUE);
    CHECK(cublasGetVersion(handle, NULL) == CUBLAS_STATUS_INVALID_VALUE);
    CHECK(cudaFree(&two) == cudaErrorInvalidValue);
    CHECK(!cublasDestroy(handle));
    printf("%s %zu\n", cublasGetStatusName(cublasSscal(handle, 3, &two, a, 1)),
           cublasGetCudartVersion());
}

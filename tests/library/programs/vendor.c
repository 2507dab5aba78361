// Stands for NVIDIA's library, on the host's memory. Its product only marks the result.
#include <stdlib.h>

typedef struct { int pointer_mode; } Handle;

int cublasCreate_v2(Handle **handle) { return !(*handle = calloc(1, sizeof(Handle))); }
int cublasGetStream_v2(Handle *handle, void **stream) { return *stream = NULL, !handle; }
int cublasGetMathMode(Handle *handle, int *mode) { return *mode = 0; }
int cublasGetPointerMode_v2(Handle *handle, int *mode) { return *mode = handle->pointer_mode; }

int cublasStbmv_v2(Handle *handle, int uplo, int trans, int diag, int n, int k, const float *a,
                   int lda, float *x, int incx) {
    return x[0] = -1, !handle;
}

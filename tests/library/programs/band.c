// One band product that is small, one that is large, and one with no handle.
#include <cublas_v2.h>
#include <stdio.h>

static float a[20000], x[20000];

int main(void) {
    cublasHandle_t handle;
    cublasCreate(&handle);
    const int sizes[] = {10, 20000, 20000};
    for (int turn = 0; turn < 3; turn++) {
        a[0] = 2, x[0] = 3;
        const int status = cublasStbmv(turn < 2 ? handle : NULL, CUBLAS_FILL_MODE_LOWER,
                                       CUBLAS_OP_N, CUBLAS_DIAG_NON_UNIT, sizes[turn], 0, a, 1, x, 1);
        printf("%d %g ", status, x[0]);
    }
}

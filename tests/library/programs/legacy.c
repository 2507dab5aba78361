// Letters for flags, scalars by value, and results that are returned.
#include <cublas.h>
#include <stdio.h>

int main(void) {
    const cuDoubleComplex values[] = {{1, 2}, {3, 0}};
    cuDoubleComplex *x;
    if (cublasInit() || cublasAlloc(3, sizeof *x, (void **)&x)) return 1;
    cublasSetVector(2, sizeof *x, values, 1, x, 1);
    cublasZscal(2, make_cuDoubleComplex(0, 1), x, 1);
    cublasZgemv('c', 2, 1, make_cuDoubleComplex(2, 0), x, 2, x, 1, make_cuDoubleComplex(0, 0),
                x + 2, 1);
    const cuDoubleComplex product = cublasZdotu(2, x, 1, x + 1, 1);
    printf("%g %g %d %g ", product.x, product.y, cublasIzamax(3, x, 1), cublasDzasum(2, x, 1));
    cublasZtrsv('?', 'n', 'n', 1, x, 1, x, 1);
    printf("%d\n", cublasGetError());
    return cublasFree(x);
}

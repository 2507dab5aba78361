// Finds the library by dlopen, privately, and goes on after closing it.
#include <dlfcn.h>
#include <stdio.h>

int main(int count, char **arguments) {
    for (int turn = 0; turn < 2; turn++) {
        void *library = dlopen(arguments[1], RTLD_NOW | RTLD_LOCAL), *handle;
        int (*create)(void **) = dlsym(library, "cublasCreate_v2");
        int (*dot)(void *, int, float *, int, float *, int, float *) =
            dlsym(library, "cublasSdot_v2");
        float x[] = {3, 4}, result;
        if (create(&handle) || dot(handle, 2, x, 1, x, 1, &result)) return 1;
        printf("%g ", result);
        dlclose(library);
    }
}

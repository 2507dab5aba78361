// What a preloaded library adds: the vendor's own functions, its handles, and the report.

#define DECLINED (1 << 30)

static _Atomic(Function *) called;

// A program that loads the vendor's library privately has it, but not after this one.
static void *find_vendors(const char *symbol) {
    const char *files[] = {"libcublas.so.13", "libcublas.so.12", "libclblast.so.1", "libcuda.so.1"};
    void *found = dlsym(RTLD_NEXT, symbol);
    for (size_t i = 0; !found && i < sizeof files / sizeof *files; i++) {
        void *library = dlopen(files[i], RTLD_LAZY | RTLD_NOLOAD);
        if (library) found = dlsym(library, symbol);
    }
    return found;
}

static void *vendors(Function *function) {
    if (!function->vendors) function->vendors = find_vendors(function->symbol);
    return function->vendors;
}

static int is_forced(void) {
    static atomic_int known = -1;
    if (known < 0) known = getenv("ANYBLAS_FORCE") != NULL;
    return known;
}

static void count(Function *function, atomic_long *outcome) {
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    if (!function->taken && !function->left) {
        pthread_mutex_lock(&mutex);
        if (!function->taken && !function->left) function->next = called, called = function;
        ++*outcome;
        pthread_mutex_unlock(&mutex);
    } else {
        ++*outcome;
    }
}

// The stream, the pointer mode, the math mode and the thread's device, or -1 for none. Returns
// whether the vendor knows the handle.
static int read_settings(void *handle, int64_t settings[4]) {
    static Function getters[] = {
        {"cublasGetStream_v2"}, {"cublasGetPointerMode_v2"}, {"cublasGetMathMode"}};
    for (int i = 0; i < 3; i++) {
        union { void *stream; int mode; } value = {NULL};
        int (*get)(void *, void *) = vendors(&getters[i]);
        if (!get || get(handle, &value)) return 0;
        settings[i] = i ? value.mode : WORD(value.stream);
    }
    static Function device_getter = {"cuCtxGetDevice"};
    int (*get_device)(int *) = vendors(&device_getter), device = -1;
    if (get_device) get_device(&device);
    settings[3] = device;
    return 1;
}

// Returns the status, or DECLINED. A cuBLAS function's first word is its handle.
static int offer(Function *function, int gains, int has_handle, int64_t *words, int failure) {
    int64_t settings[4];
    int status = DECLINED;
    if ((gains || is_forced()) && (!has_handle || read_settings((void *)words[0], settings))) {
        if (has_handle) words[0] = WORD(settings);
        if (reaches_python(function)) status = call_python(function, words, failure);
    }
    count(function, status == DECLINED ? &function->left : &function->taken);
    return status;
}

static int missing(const Function *function, int status) {
    fprintf(stderr, "anyblas: no library that is loaded has %s\n", function->symbol);
    return status;
}

// The program's children are preloaded too, and say nothing unless they have made a call.
__attribute__((destructor)) static void report(void) {
    const char *first = getenv("ANYBLAS_REPORTING_PROCESS");
    long taken = 0, left = 0;
    for (Function *each = called; each; each = each->next) taken += each->taken, left += each->left;
    if (!called && !(first && atol(first) == getpid())) return;
    fprintf(stderr, "anyblas took %ld of %ld calls that it was offered by cuBLAS or CLBlast.\n",
            taken, taken + left);
    for (Function *each = called; each; each = each->next) {
        if (each->taken) fprintf(stderr, "%8ld  %-28staken\n", (long)each->taken, each->symbol);
        if (each->left)
            fprintf(stderr, "%8ld  %-28sleft to the vendor\n", (long)each->left, each->symbol);
    }
}

// Takes a C function's call to Python, which is started on the first call if the process has none.
//
// The including file defines PYTHON_LIBRARY, PYTHON_EXECUTABLE, PYTHON_SETUP and IS_PRELOADED.
// Python is found by name at run time, so a process that has its own never gets a second.

#include <Python.h>
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

// The status is stored, since a callback that an exception ends returns whatever it likes.
typedef void (*Entry)(const int64_t *words, int *status);

typedef struct Function {
    const char *symbol;
    _Atomic(Entry) entry;
    // The rest is for a preloaded library. `next` links those that have been called.
    _Atomic(void *) vendors;
    atomic_long taken, left;
    struct Function *next;
} Function;

#define WORD(x) ((int64_t)(intptr_t)(x))
#define PYTHON(name) ((__typeof__(&name))dlsym(RTLD_DEFAULT, #name))

// Python's module for signals takes Ctrl-C when it is first imported, which any library may do.
static void leave_interrupts_to_the_program(void) {
    struct sigaction own;
    sigaction(SIGINT, NULL, &own);
    PYTHON(Py_DecRef)(PYTHON(PyImport_ImportModule)("_signal"));
    sigaction(SIGINT, &own, NULL);
}

static void start_python(void) {
    if (!PYTHON(Py_IsInitialized) && !dlopen(PYTHON_LIBRARY, RTLD_NOW | RTLD_GLOBAL)) {
        fprintf(stderr, "anyblas: %s\n", dlerror());
        return;
    }
    if (PYTHON(Py_IsInitialized)()) return;
    // This leaves the program's locale and signals alone, and ignores the variables of any Python.
    PyConfig config;
    PYTHON(PyConfig_InitIsolatedConfig)(&config);
    PYTHON(PyConfig_SetBytesString)(&config, &config.executable, PYTHON_EXECUTABLE);
    const PyStatus status = PYTHON(Py_InitializeFromConfig)(&config);
    PYTHON(PyConfig_Clear)(&config);
    if (PYTHON(PyStatus_Exception)(status)) {
        fprintf(stderr, "anyblas: %s cannot start: %s\n", PYTHON_EXECUTABLE, status.err_msg);
        return;
    }
    leave_interrupts_to_the_program();
    PYTHON(PyEval_SaveThread)();
}

static Entry find_entry(const char *symbol) {
    // No lock is held while the GIL is awaited, since its holder may be calling too.
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_python);
    if (!PYTHON(Py_IsInitialized) || !PYTHON(Py_IsInitialized)()) return NULL;
    const PyGILState_STATE state = PYTHON(PyGILState_Ensure)();
    PYTHON(PyRun_SimpleStringFlags)(PYTHON_SETUP, NULL);
    PyObject *module = PYTHON(PyImport_ImportModule)("anyblas._library.entries"), *address = NULL;
    if (module) address = PYTHON(PyObject_CallMethod)(module, "entry", "si", symbol, IS_PRELOADED);
    const Entry entry = address ? (Entry)PYTHON(PyLong_AsVoidPtr)(address) : NULL;
    if (!entry) PYTHON(PyErr_Print)();
    PYTHON(Py_DecRef)(address), PYTHON(Py_DecRef)(module);
    PYTHON(PyGILState_Release)(state);
    return entry;
}

static int reaches_python(Function *function) {
    if (!function->entry) function->entry = find_entry(function->symbol);
    return function->entry != NULL;
}

// Returns the call's status, or `failure` if Python gives none.
static int call_python(Function *function, const int64_t *words, int failure) {
    int status = failure;
    if (reaches_python(function)) function->entry(words, &status);
    return status;
}

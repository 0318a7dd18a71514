#define _GNU_SOURCE /* dladdr */

#include "driver/load/loader.h"

#include "base/text.h"
#include "gpu/gpu.h"

#include <dlfcn.h>
#include <string.h>

static firth_status fail_loading(firth_error *error) {
    return firth_fail(error, FIRTH_NOWHERE, FIRTH_SYSTEM_ERROR, "cannot load the compiled code: %s",
                      dlerror());
}

/* Keeps the library that holds the symbol loaded for good. */
static bool keep_owner(const void *symbol) {
    Dl_info about;
    if (!symbol || !dladdr(symbol, &about)) return false;
    void *owner = dlopen(about.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
    if (owner) dlclose(owner);
    return true;
}

/* The models that the code calls are bound to the same pointer. Code may be unloaded only when the
 * process ends, and calls the runtime then, so that must stay too. */
static void lend_gpu_runtime(void *handle) {
    const firth_gpu_calls **place = (const firth_gpu_calls **)dlsym(handle, "firth_gpu");
    if (!place || __atomic_load_n(place, __ATOMIC_ACQUIRE)) return;
    keep_owner(firth_gpu_runtime());
    __atomic_store_n(place, firth_gpu_runtime(), __ATOMIC_RELEASE);
}

firth_status firth_open_library(firth_arena *arena, const char *path, firth_library *library,
                                firth_error *error) {
    library->handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library->handle) return fail_loading(error);
    library->uses_openmp = keep_owner(dlsym(library->handle, "omp_get_max_threads"));
    lend_gpu_runtime(library->handle);
    void *starter = dlsym(library->handle, "GOMP_parallel");
    memcpy((void *)&library->start_team, (const void *)&starter, sizeof starter);
    firth_defer(arena, firth_gpu_close_library, library->handle);
    return FIRTH_OK;
}

firth_status firth_find_symbol(const firth_library *library, const char *name, void *function,
                               firth_error *error) {
    void *symbol = dlsym(library->handle, name);
    if (!symbol) return fail_loading(error);
    memcpy(function, (const void *)&symbol, sizeof symbol);
    return FIRTH_OK;
}

const char *firth_export_number(firth_arena *arena, const char *name, int number) {
    return firth_format(arena, "\n__attribute__((visibility(\"default\"))) const int %s = %d;\n",
                        name, number);
}

int firth_find_number(const firth_library *library, const char *name) {
    const int *number = dlsym(library->handle, name);
    return number ? *number : 0;
}

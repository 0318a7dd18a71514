#define _GNU_SOURCE /* dladdr */

#include "driver/loader.h"

#include <dlfcn.h>
#include <string.h>

static firth_status fail_loading(firth_error *error) {
    return firth_fail(error, FIRTH_NOWHERE, FIRTH_SYSTEM_ERROR, "cannot load the compiled code: %s",
                      dlerror());
}

static bool keep_openmp(void *handle) {
    Dl_info about;
    const void *symbol = dlsym(handle, "omp_get_max_threads");
    if (!symbol || !dladdr(symbol, &about)) return false;
    void *openmp = dlopen(about.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
    if (openmp) dlclose(openmp);
    return true;
}

static void close_library(void *handle) {
    dlclose(handle);
}

firth_status firth_open_library(firth_arena *arena, const char *path, firth_library *library,
                                firth_error *error) {
    library->handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library->handle) return fail_loading(error);
    library->uses_openmp = keep_openmp(library->handle);
    void *starter = dlsym(library->handle, "GOMP_parallel");
    memcpy((void *)&library->start_team, (const void *)&starter, sizeof starter);
    firth_defer(arena, close_library, library->handle);
    return FIRTH_OK;
}

firth_status firth_find_symbol(const firth_library *library, const char *name, void *function,
                               firth_error *error) {
    void *symbol = dlsym(library->handle, name);
    if (!symbol) return fail_loading(error);
    memcpy(function, (const void *)&symbol, sizeof symbol);
    return FIRTH_OK;
}

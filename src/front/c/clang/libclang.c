#include "front/c/clang/libclang.h"

#include "base/process.h"
#include "front/c/unit.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { OLDEST = 18, NEWEST = 40 };

struct c_libclang libclang;

static char obstacle[512]; /* why it is not loaded, or "" */

static void *open_named(const char *name) {
    return dlopen(name, RTLD_LAZY | RTLD_LOCAL);
}

/* The one that Firth was built with, or else the newest under Debian's names or LLVM's own. */
static void *open_any(void) {
    static const char *const patterns[] = {"libclang-%1$d.so.%1$d", "libclang-%d.so.1",
                                           "libclang.so.%d.1", "libclang.so.%d"};
    void *library = open_named(FIRTH_BUILT_LIBCLANG);
    for (int version = NEWEST; !library && version >= OLDEST; version--)
        for (int i = 0; !library && i < FIRTH_COUNT(patterns); i++) {
            char name[32];
            snprintf(name, sizeof name, patterns[i], version);
            library = open_named(name);
        }
    return library;
}

static void bind(void *library, const char *name, void *function) {
    void *symbol = dlsym(library, name);
    memcpy(function, (const void *)&symbol, sizeof symbol);
    if (!symbol) snprintf(obstacle, sizeof obstacle, "the one that was found has no %s", name);
}

static void load(void) {
    const char *chosen = getenv("FIRTH_LIBCLANG");
    bool is_chosen = chosen && *chosen;
    void *library = is_chosen ? open_named(chosen) : open_any();
    if (!library) {
        snprintf(obstacle, sizeof obstacle, "%s", is_chosen ? dlerror() : "none was found");
        return;
    }
#define BIND(name) bind(library, "clang_" #name, (void *)&libclang.name);
    LIBCLANG_FUNCTIONS(BIND)
}

firth_status firth_c_load_libclang(const char *source, firth_error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    if (!*obstacle) return FIRTH_OK;
    return firth_fail(error, firth_in_file(source), FIRTH_UNSUPPORTED,
                      "reading C needs libclang %d or later (%s): install libclang, as with `apt "
                      "install libclang-19-dev`, or name its file in FIRTH_LIBCLANG",
                      OLDEST, obstacle);
}

firth_status firth_c_reader_version(firth_arena *arena, const char **version, firth_error *error) {
    FIRTH_TRY(firth_c_load_libclang(NULL, error));
    CXString text = libclang.getClangVersion();
    char copy[256];
    snprintf(copy, sizeof copy, "%s", libclang.getCString(text));
    libclang.disposeString(text);
    *version = firth_copy_string(arena, copy);
    return FIRTH_OK;
}

/* A wheel may have been built beside another compiler. */
const char *firth_c_compiler_headers(firth_arena *arena) {
    if (firth_is_folder(FIRTH_BUILT_HEADERS)) return FIRTH_BUILT_HEADERS;
    const char *words[] = {"cc", "-print-file-name=include"};
    firth_command cc = {"the C compiler", "install one", .words = {words, 2, 2}};
    firth_text folder;
    if (firth_run_command(arena, &cc, &folder, &(firth_error){0}) != FIRTH_OK)
        return FIRTH_BUILT_HEADERS;
    return firth_format(arena, "%.*s", (int)strcspn(firth_string(&folder), "\n"),
                        firth_string(&folder));
}

/* A script called cc may run `firth cc`, and nothing about its file says so. So each `firth cc`
 * counts itself in the environment, and the nth in a chain takes the nth compiler that it finds. */
#include "cli/cc/compiler.h"

#include "base/words.h"
#include "driver/tools/cc.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char depth_variable[] = "FIRTH_CC_DEPTH";

static bool is_program(const char *path) {
    return access(path, X_OK) == 0 && !firth_is_special_file(path);
}

static void add_from_path(firth_arena *arena, const char *name, firth_strings *found) {
    for (const char *rest = getenv("PATH"); rest && *rest; rest += *rest == ':') {
        int length = (int)strcspn(rest, ":");
        const char *path = firth_format(arena, "%.*s/%s", length, rest, name);
        if (length && is_program(path)) FIRTH_PUSH(arena, *found, path);
        rest += length;
    }
}

/* Any input has an extension, and a library may be executable. */
static bool names_compiler(firth_arena *arena, const char *word) {
    const char *name = firth_base_name(word);
    if (firth_matches(word, "[-@]*") || firth_matches(name, "*.[!0-9]*")) return false;
    firth_strings found = {0};
    if (name != word) return is_program(word);
    if (!firth_file_exists(word)) add_from_path(arena, word, &found);
    return found.count;
}

firth_status firth_find_real_compiler(firth_arena *arena, firth_strings *arguments,
                                      firth_real_compiler *compiler, firth_error *error) {
    const char *count = getenv(depth_variable);
    long depth = count ? strtol(count, NULL, 10) : 0;
    *compiler = (firth_real_compiler){.is_nested = depth > 0};
    if (arguments->count && names_compiler(arena, arguments->items[0])) {
        FIRTH_PUSH(arena, compiler->words, arguments->items[0]);
        *arguments = (firth_strings){arguments->items + 1, arguments->count - 1, 0};
    } else if (compiler->is_nested) {
        firth_strings others = {0};
        add_from_path(arena, "cc", &others);
        add_from_path(arena, "gcc", &others);
        if (depth > others.count)
            return firth_fail(error, FIRTH_NOWHERE, FIRTH_SYSTEM_ERROR,
                              "each C compiler leads back to Firth; name a real one in FIRTH_CC");
        FIRTH_PUSH(arena, compiler->words, others.items[depth - 1]);
    } else {
        compiler->words = firth_compiler_in(arena, "FIRTH_CC");
        if (!compiler->words.count) FIRTH_PUSH(arena, compiler->words, "cc");
    }
    if (setenv(depth_variable, firth_format(arena, "%ld", depth + 1), 1) != 0)
        return firth_fail_errno(error, NULL, "change the environment");
    return FIRTH_OK;
}

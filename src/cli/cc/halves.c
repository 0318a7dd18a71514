#include "cli/cc/halves.h"

#include "cli/cc/dialect.h"
#include "cli/cc/openmp.h"
#include "driver/cache/cache.h"

#include <inttypes.h>
#include <string.h>

static const char entry_mark[] = "\nFIRTH_ENTRY ";

/* `head` starts as "int NAME(PARAMETERS) {". */
static void share_entry(firth_text *kernels, firth_text *text, const char *head, uint64_t hash) {
    const char *end = strchr(head, '('), *start = end;
    while (start[-1] != ' ' && start[-1] != '*')
        start--;
    const char *name = firth_format(text->arena, "%.*s", (int)(end - start), start);
    const char *symbol = firth_format(text->arena, "%s_%016" PRIx64, name, hash);
    firth_print(kernels,
                "__typeof__(%s) %s __attribute__((alias(\"%s\"), weak, visibility(\"hidden\")));\n",
                name, symbol, name);
    firth_print(text, "%.*s__asm__(\"%s\") __attribute__((visibility(\"hidden\")));\n",
                (int)strcspn(head, "{"), head, symbol);
}

/* gcc predefines nothing in a preprocessed file, and the calls of kernels name a few of these. */
static void define_used(firth_text *out, const char *macros, const char *code) {
    for (const char *at = macros; (at = strstr(at, "#define __")); at++) {
        const char *name = at + strlen("#define ");
        if (strstr(code, firth_format(out->arena, "%.*s", (int)strcspn(name, " ("), name)))
            firth_print(out, "%.*s\n", (int)strcspn(at, "\n"), at);
    }
}

firth_halves firth_cut_in_halves(firth_arena *arena, const firth_output *output, bool has_threads,
                                 const char *macros, firth_strings flags) {
    const char *own = firth_format(arena, "%.*s", (int)output->sources_at, output->code);
    const char *spliced = output->code + output->sources_at;
    firth_text kernels = {.arena = arena}, text = {.arena = arena};
    if (has_threads) firth_print_openmp_test(&kernels);
    firth_print(&kernels, "%s", own);

    /* The first marker names the file in the object and its debugging information. */
    const char *marker = strstr(spliced, "\n# ");
    if (marker) firth_print(&text, "%.*s\n", (int)strcspn(marker + 1, "\n"), marker + 1);
    if (firth_is_clang(macros))
        firth_print(&text, "#undef linux\n#undef unix\n");
    else
        define_used(&text, macros, spliced);
    firth_print(&text, "typedef long long firth_index;\n");
    uint64_t hash = firth_mix(firth_mix_all((firth_key){0}, flags), own).low;
    for (const char *at = own; (at = strstr(at, entry_mark)); at++)
        share_entry(&kernels, &text, at + strlen(entry_mark), hash);
    firth_print(&text, "%s", spliced);
    return (firth_halves){firth_string(&kernels), firth_string(&text)};
}

#include "driver/cc.h"

#include "base/process.h"

#include <stdlib.h>
#include <string.h>

void firth_add_words(firth_arena *arena, firth_strings *words, const char *text) {
    static const char blanks[] = " \t\n";
    while (text && *(text += strspn(text, blanks))) {
        int length = (int)strcspn(text, blanks);
        FIRTH_PUSH(arena, *words, firth_format(arena, "%.*s", length, text));
        text += length;
    }
}

static const char *cpu_flags(const firth_cpu *cpu) {
    if (strcmp(cpu->name, "avx512") == 0) return "-mavx512f -mavx512dq -mavx512bw -mavx512vl -mfma";
    return strcmp(cpu->name, "avx2") == 0 ? "-mavx2 -mfma" : "";
}

firth_strings firth_tuned_flags(firth_arena *arena, const firth_cpu *cpu, bool is_native,
                                bool is_exact) {
    firth_strings flags = {0};
    firth_add_words(arena, &flags, "-O3 -fopenmp");
    firth_add_words(arena, &flags, is_native ? "-march=native" : cpu_flags(cpu));
    if (is_exact) firth_add_words(arena, &flags, "-ffp-contract=off");
#ifdef __x86_64__
    /* Even without contraction, gcc fuses complex products in the loops left as written. */
    if (is_exact) firth_add_words(arena, &flags, "-mno-fma -mno-avx512f");
#endif
    return flags;
}

static firth_command start_command(firth_arena *arena) {
    firth_command cc = {.role = "the C compiler", .advice = "install one, or name it in FIRTH_CC"};
    const char *choices[] = {getenv("FIRTH_CC"), getenv("CC"), "cc"};
    for (int i = 0; i < FIRTH_COUNT(choices) && !cc.words.count; i++)
        firth_add_words(arena, &cc.words, choices[i]);
    return cc;
}

/* The predefined macros hold the version and the processor's features. */
firth_status firth_mix_compiler(firth_arena *arena, firth_key *key, firth_error *error) {
    firth_command cc = start_command(arena);
    firth_add_words(arena, &cc.words, "-march=native -E -dM -x c -");
    firth_add_words(arena, &cc.words, getenv("FIRTH_CFLAGS"));
    firth_text macros;
    FIRTH_TRY(firth_run_command(arena, &cc, &macros, error));
    *key = firth_mix(firth_mix_all(*key, cc.words), firth_string(&macros));
    return FIRTH_OK;
}

static firth_status compile_file(firth_arena *arena, const char *source, firth_strings flags,
                                 const char *library, firth_error *error) {
    firth_command cc = start_command(arena);
    /* OpenMP's threads outlive a call, so the library must never be unloaded. */
    firth_add_words(arena, &cc.words, "-shared -fPIC -w -Wl,-z,nodelete");
    FIRTH_EACH (flag, flags)
        FIRTH_PUSH(arena, cc.words, *flag);
    const char *files[] = {source, "-o", library, "-lm"};
    for (int i = 0; i < FIRTH_COUNT(files); i++)
        FIRTH_PUSH(arena, cc.words, files[i]);
    firth_add_words(arena, &cc.words, getenv("FIRTH_CFLAGS"));

    firth_text ignored;
    FIRTH_TRY(firth_run_command(arena, &cc, &ignored, error));
    if (firth_file_exists(library)) return FIRTH_OK;
    return firth_fail(error, FIRTH_NOWHERE, FIRTH_SYSTEM_ERROR,
                      "the C compiler '%s' failed: it wrote no library", cc.words.items[0]);
}

firth_status firth_compile_library(firth_arena *arena, const char *folder, const char *code,
                                   firth_strings flags, firth_bytes *library, firth_error *error) {
    firth_arena *scratch = firth_child_arena(arena);
    const char *place;
    FIRTH_TRY(firth_scratch_folder(scratch, folder, &place, error));
    const char *source = firth_scratch_file(scratch, place, "firth-output.c");
    const char *output = firth_scratch_file(scratch, place, "firth-output.so");
    firth_bytes text = firth_bytes_of(code);
    FIRTH_TRY(firth_write_file(scratch, source, 1, &text, error));
    FIRTH_TRY(compile_file(scratch, source, flags, output, error));

    firth_text contents;
    FIRTH_TRY(firth_read_file(arena, output, &contents, error));
    *library = (firth_bytes){contents.bytes, contents.length};
    firth_release(scratch);
    return FIRTH_OK;
}

#include "driver/tools/cc.h"

#include "base/draft.h"
#include "base/scratch_folder.h"
#include "driver/cache/folder.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static const char *cpu_flags(const firth_cpu *cpu) {
    if (strcmp(cpu->name, "avx512") == 0) return "-mavx512f -mavx512dq -mavx512bw -mavx512vl -mfma";
    return strcmp(cpu->name, "avx2") == 0 ? "-mavx2 -mfma" : "";
}

/* Debian's name for the compiler of code that this machine's own cannot build, or NULL. */
static const char *foreign_compiler(const firth_cpu *cpu) {
    if (!cpu->vector_bytes) return NULL;
#ifdef __aarch64__
    return strcmp(cpu->name, "neon") == 0 ? NULL : "x86_64-linux-gnu-gcc";
#else
    return strcmp(cpu->name, "neon") == 0 ? "aarch64-linux-gnu-gcc" : NULL;
#endif
}

firth_strings firth_tuned_flags(firth_arena *arena, const firth_cpu *cpu, bool is_native,
                                bool is_exact) {
    firth_strings flags = {0};
    firth_add_words(arena, &flags, "-O3 -fopenmp");
    firth_add_words(arena, &flags, is_native ? "-march=native" : cpu_flags(cpu));
    if (is_exact) firth_add_words(arena, &flags, "-ffp-contract=off");
#ifdef __x86_64__
    /* Even without contraction, gcc fuses complex products in the loops left as written. */
    if (is_exact && !foreign_compiler(cpu)) firth_add_words(arena, &flags, "-mno-fma -mno-avx512f");
#endif
    return flags;
}

firth_strings firth_compiler_in(firth_arena *arena, const char *variable) {
    firth_strings words = {0};
    firth_add_words(arena, &words, getenv(variable));
    FIRTH_EACH (word, words)
        if (**word != '-' && firth_matches(firth_base_name(*word), "firth firth-cc"))
            return (firth_strings){0};
    return words;
}

firth_command firth_system_compiler(firth_arena *arena) {
    firth_command cc = {.role = "the C compiler", .advice = "install one, or name it in FIRTH_CC"};
    cc.words = firth_compiler_in(arena, "FIRTH_CC");
    if (!cc.words.count) cc.words = firth_compiler_in(arena, "CC");
    if (!cc.words.count) FIRTH_PUSH(arena, cc.words, "cc");
    return cc;
}

firth_command firth_cross_compiler(firth_arena *arena, const firth_cpu *cpu) {
    firth_command cc = {.role = "the C compiler for the processor",
                        .advice = "install it, or name one in FIRTH_CROSS_CC"};
    firth_add_words(arena, &cc.words, getenv("FIRTH_CROSS_CC"));
    if (!cc.words.count) firth_add_words(arena, &cc.words, foreign_compiler(cpu));
    return cc.words.count ? cc : firth_system_compiler(arena);
}

/* The predefined macros hold the version and the processor's features. */
firth_status firth_mix_compiler(firth_arena *arena, firth_key *key, firth_error *error) {
    firth_command cc = firth_system_compiler(arena);
    firth_add_words(arena, &cc.words, "-march=native -E -dM -x c -");
    firth_add_words(arena, &cc.words, getenv("FIRTH_CFLAGS"));
    firth_text macros;
    FIRTH_TRY(firth_run_command(arena, &cc, &macros, error));
    *key = firth_mix(firth_mix_all(*key, cc.words), firth_string(&macros));
    return FIRTH_OK;
}

static bool find_program(firth_arena *arena, const char *name, struct stat *about) {
    if (strchr(name, '/')) return stat(name, about) == 0;
    for (const char *rest = getenv("PATH"); rest && *rest; rest += *rest == ':') {
        int length = (int)strcspn(rest, ":");
        if (stat(firth_format(arena, "%.*s/%s", length, rest, name), about) == 0) return true;
        rest += length;
    }
    return false;
}

firth_key firth_mix_command(firth_arena *arena, firth_key key, firth_strings words) {
    key = firth_mix_all(key, words);
    struct stat about;
    if (!find_program(arena, words.items[0], &about)) return key;
    int64_t identity[] = {about.st_size, about.st_mtim.tv_sec, about.st_mtim.tv_nsec};
    return firth_mix_bytes(key, identity, sizeof identity);
}

firth_key firth_mix_compiler_file(firth_arena *arena, firth_key key) {
    firth_command cc = firth_system_compiler(arena);
    firth_add_words(arena, &cc.words, getenv("FIRTH_CFLAGS"));
    return firth_mix_command(arena, key, cc.words);
}

firth_status firth_compiler_scratch(firth_arena *arena, const char **folder, firth_error *error) {
    const char *parent = firth_temporary_folder(arena);
    if (!firth_takes_code(parent)) FIRTH_TRY(firth_find_cache_folder(arena, &parent, error));
    return firth_scratch_folder(arena, parent, folder, error);
}

static firth_status start(firth_arena *arena, firth_command cc, const char *code,
                          firth_strings flags, firth_cc_run *run, firth_error *error) {
    FIRTH_TRY(firth_compiler_scratch(arena, &cc.scratch, error));
    const char *source = firth_path_from(arena, cc.scratch, "firth-output.c");
    /* Around an `asm`, gcc gives the assembler the file's path without escaping its quotes. */
    firth_bytes parts[] = {firth_bytes_of("#line 1 \"firth-output.c\"\n"), firth_bytes_of(code)};
    FIRTH_TRY(firth_write_file(arena, source, FIRTH_COUNT(parts), parts, error));

    *run = (firth_cc_run){cc.words.items[0], firth_path_from(arena, cc.scratch, "firth-output.so"),
                          NULL};
    firth_add_words(arena, &cc.words, "-shared -fPIC -w");
    FIRTH_PUSH(arena, cc.words, source);
    firth_add_all(arena, &cc.words, flags);
    const char *last[] = {"-o", run->library, "-lm"};
    for (int i = 0; i < FIRTH_COUNT(last); i++)
        FIRTH_PUSH(arena, cc.words, last[i]);
    firth_add_words(arena, &cc.words, getenv("FIRTH_CFLAGS"));
    return firth_start_command(arena, &cc, &run->process, error);
}

firth_status firth_start_cc(firth_arena *arena, const char *code, firth_strings flags,
                            firth_cc_run *run, firth_error *error) {
    return start(arena, firth_system_compiler(arena), code, flags, run, error);
}

firth_status firth_finish_cc(const firth_cc_run *run, firth_error *error) {
    firth_text ignored;
    FIRTH_TRY(firth_finish_command(run->process, &ignored, error));
    if (firth_file_exists(run->library)) return FIRTH_OK;
    return firth_fail(error, FIRTH_NOWHERE, FIRTH_SYSTEM_ERROR,
                      "the C compiler '%s' failed: it wrote no library", run->compiler);
}

void firth_forbid_unloading(firth_arena *arena, firth_strings *flags) {
    FIRTH_PUSH(arena, *flags, "-Wl,-z,nodelete");
}

firth_status firth_compile_library(firth_arena *arena, firth_command cc, const char *code,
                                   firth_strings flags, firth_bytes *library, firth_error *error) {
    firth_arena *scratch = firth_child_arena(arena);
    firth_cc_run run;
    FIRTH_TRY(start(scratch, cc, code, flags, &run, error));
    FIRTH_TRY(firth_finish_cc(&run, error));

    firth_text contents;
    FIRTH_TRY(firth_read_file(arena, run.library, &contents, error));
    *library = (firth_bytes){contents.bytes, contents.length};
    firth_release(scratch);
    return FIRTH_OK;
}

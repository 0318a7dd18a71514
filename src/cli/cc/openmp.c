#define _GNU_SOURCE /* memmem */

#include "cli/cc/openmp.h"

#include "cli/cc/symbols.h"
#include "driver/tools/cc.h"

#include <string.h>

/* Put together here, so that Firth's own program does not hold it. */
static const char *mark(firth_arena *arena) {
    return firth_format(arena, "Kernels of Firth %d that use OpenMP", 1);
}

/* One function from each part of the runtime that is used, since a static link may take some parts
 * and not others. */
static const char test[] =
    "#define FIRTH_WEAK __attribute__((weak))\n"
    "FIRTH_WEAK int omp_in_parallel(void), omp_get_max_threads(void);\n"
    "FIRTH_WEAK int omp_get_thread_num(void), omp_get_num_threads(void);\n"
    "#ifdef __clang__\n"
    "FIRTH_WEAK void __kmpc_fork_call(void *, int, void *, ...);\n"
    "#define FIRTH_HAS_TEAMS __kmpc_fork_call\n"
    "FIRTH_WEAK int __real___kmpc_global_thread_num(void *);\n"
    "FIRTH_WEAK __attribute__((visibility(\"hidden\")))\n"
    "int __wrap___kmpc_global_thread_num(void *place) {\n"
    "    return __real___kmpc_global_thread_num ? __real___kmpc_global_thread_num(place) : 0;\n"
    "}\n"
    "#else\n"
    "FIRTH_WEAK void GOMP_parallel(void (*)(void *), void *, unsigned, unsigned);\n"
    "FIRTH_WEAK void GOMP_loop_end_nowait(void);\n"
    "#define FIRTH_HAS_TEAMS GOMP_parallel && GOMP_loop_end_nowait\n"
    "#endif\n"
    "#define FIRTH_HAS_OPENMP firth_has_openmp()\n"
    "static inline _Bool firth_has_openmp(void) {\n"
    "    __asm__ volatile(\"\" : : \"r\"(firth_mark));\n"
    "    return FIRTH_HAS_TEAMS && omp_in_parallel && omp_get_max_threads && omp_get_thread_num "
    "&&\n"
    "           omp_get_num_threads;\n"
    "}\n";

static const char static_parts[] =
    "-Wl,-u,GOMP_parallel,-u,GOMP_loop_end_nowait,-u,omp_get_max_threads";

void firth_print_openmp_test(firth_text *out) {
    firth_print(out, "static const char firth_mark[] = \"%s\";\n%s", mark(out->arena), test);
}

/* The user may have chosen a runtime. */
static void add_flag(firth_strings *words, const firth_cc_line *line) {
    const char *chosen = firth_last_cc_flag(line, "-fopenmp=*");
    FIRTH_PUSH(line->arena, *words, *chosen ? chosen : "-fopenmp");
}

/* LLVM would move calls of the runtime ahead of the test. */
void firth_add_openmp_to_kernels(firth_strings *words, const firth_cc_line *line, bool is_clang) {
    add_flag(words, line);
    if (is_clang) firth_add_words(line->arena, words, "-mllvm -openmp-opt-disable");
}

/* Even so, clang asks for the thread's number as it enters a function. */
const char firth_clang_wrapping[] = "-Wl,--wrap=__kmpc_global_thread_num";

void firth_weaken_openmp(firth_text *object) {
    firth_weaken_needed_symbols(object, "GOMP_* omp_* __kmpc_*");
}

static bool holds(const firth_text *file, const char *text) {
    return memmem(firth_string(file), file->length, text, strlen(text));
}

bool firth_wants_openmp(const firth_text *program) {
    return holds(program, mark(program->arena)) && !holds(program, "libgomp.so") &&
           !holds(program, "libomp.so");
}

static bool is_static(const firth_cc_line *line) {
    return firth_has_cc_flag(line, "-static -static-pie");
}

/* A weak reference neither keeps a shared library nor takes a member from an archive. */
void firth_add_openmp_to_link(firth_strings *words, const firth_cc_line *line) {
    add_flag(words, line);
    FIRTH_PUSH(line->arena, *words, is_static(line) ? static_parts : "-Wl,--no-as-needed");
}

/* A static link fails instead, since it finds two definitions. */
bool firth_replaces_openmp(const firth_cc_line *line, const firth_text *program) {
    firth_strings needed = firth_list_needed_symbols(program);
    return !is_static(line) && !(firth_has_string(needed, "omp_get_thread_num") &&
                                 firth_has_string(needed, "omp_get_num_threads"));
}

/* Kernels refer to OpenMP weakly, so any link succeeds, and they run on one thread if it is not
 * there. They also hold a mark, by which `firth cc` knows a program that should be linked again
 * with OpenMP, whatever archives they came through. */
#ifndef FIRTH_CLI_CC_OPENMP_H
#define FIRTH_CLI_CC_OPENMP_H

#include "cli/cc/command_line.h"

/* The text that comes before kernels that have threads. */
void firth_print_openmp_test(firth_text *out);

/* The flags that compile them, what is then done to their object, and a flag for joining it. */
void firth_add_openmp_to_kernels(firth_strings *words, const firth_cc_line *line, bool is_clang);
void firth_weaken_openmp(firth_text *object);
extern const char firth_clang_wrapping[];

bool firth_wants_openmp(const firth_text *program);

void firth_add_openmp_to_link(firth_strings *words, const firth_cc_line *line);

/* A program may define OpenMP's functions itself, to stand in for them. Threads would then all take
 * themselves for the first. Asked of one that was linked with OpenMP. */
bool firth_replaces_openmp(const firth_cc_line *line, const firth_text *program);

#endif

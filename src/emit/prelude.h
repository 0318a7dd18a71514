/* The prelude: types and small functions that ship in the output. See docs/prelude.md. */
#ifndef FIRTH_EMIT_PRELUDE_H
#define FIRTH_EMIT_PRELUDE_H

#include "base/cpu.h"
#include "base/text.h"

/* Prints `code`, after the definitions that it uses and no others, in a section that is compiled
 * for `cpu` with contraction off. What follows the section is compiled as if it were not there. */
void firth_print_with_prelude(firth_text *out, const firth_cpu *cpu, const char *code);

#endif

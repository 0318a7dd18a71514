/* The prelude: types and small functions that ship in the output. See docs/prelude.md. */
#ifndef FIRTH_EMIT_PRELUDE_H
#define FIRTH_EMIT_PRELUDE_H

#include "base/cpu.h"
#include "base/text.h"

/* In code, this line ends what is compiled for one processor. */
#define FIRTH_ENTRIES_LINE "/* Entries: these run on any processor. */\n"

/* Prints `code`, after the definitions that it uses and no others, in a section that is compiled
 * for `cpu` with contraction off. What follows the section is compiled as if it were not there. */
void firth_print_with_prelude(firth_text *out, const firth_cpu *cpu, const char *code);

/* Gives each of the prelude's names in the code a second part, so that one file can hold several
 * preludes: firth_index becomes firth_NAME_index. The GPU's runtime, firth_gpu*, keeps its names.
 */
void firth_print_set_apart(firth_text *out, const char *code, const char *name);

/* Both, for code that follows `earlier` in its file. What that defines for any processor is shared.
 */
void firth_print_sequel(firth_text *out, const firth_cpu *cpu, const char *code, const char *name,
                        const char *earlier);

/* Prints sources of Firth's own that the output carries, without their includes. */
void firth_print_carried(firth_text *out, const char *const *lines);

#endif

/* What a C compiler's flags make of C, and whether that is the C which Firth knows. */
#ifndef FIRTH_CLI_CC_DIALECT_H
#define FIRTH_CLI_CC_DIALECT_H

#include "cli/cc/command_line.h"
#include "driver/unit/compile.h"

/* Each of these gives the reason why loops must be left as written, or NULL. */

const char *firth_object_to_flags(const firth_cc_line *line);
const char *firth_object_to_meaning(const firth_cc_line *line); /* only those that change results */

/* `macros` is the output of -E -dM: it tells of the target, whichever flag or default chose it. */
const char *firth_object_to_target(const char *macros);

/* Of a preprocessed source, whose pragmas and attributes can say what flags do. */
const char *firth_object_to_text(firth_arena *arena, const char *text);

bool firth_is_clang(const char *macros);
bool firth_forbids_contraction(const firth_cc_line *line);
bool firth_wants_debugging(const firth_cc_line *line);
const char *firth_named_standard(const firth_cc_line *line); /* as -std takes it, or NULL */

/* Sets the options that follow from the flags, and from the text in `options->sources`. */
void firth_adopt_dialect(const firth_cc_line *line, const char *macros, bool keeps_cpu,
                         firth_options *options);

#endif

/* A plan as C. The text uses the prelude. */
#ifndef FIRTH_EMIT_C_H
#define FIRTH_EMIT_C_H

#include "plan/plan.h"

/* Its tables and functions. With `may_approximate`, groups call the prelude's exp, log and so on.
 */
void firth_print_plan(firth_text *out, const firth_plan *plan, const char *prefix,
                      bool may_approximate);

/* Declares its last function. */
void firth_print_prototype(firth_text *out, const firth_plan *plan);

/* The function `name` that the source calls. It declines on a processor that the plan is not for.
 * `prefix` is that of the file's kernels for a GPU. */
void firth_print_entry(firth_text *out, const firth_plan *plan, const char *name,
                       const char *prefix);

#endif

/* The user's own derivatives: a function G beside which the sources declare G_vjp or G_jvp. */
#ifndef FIRTH_DRIVER_FUNCTION_RULES_H
#define FIRTH_DRIVER_FUNCTION_RULES_H

#include "driver/job.h"
#include "front/c/foreign.h"
#include "front/c/syntax.h"

/* Is it the G_vjp or G_jvp of a G that the sources declare? */
bool firth_is_rule(const firth_c_unit *unit, const char *name);

/* The description of a call of G, whose thunks start with `prefix`. NULL if G has no rule. */
firth_c_foreign *firth_find_rules(const firth_c_job *job, const c_definition *function,
                                  const char *prefix);

/* What the code calls in place of G and its rules, since their types are the sources'. */
void firth_print_thunks(firth_text *declarations, firth_text *definitions, const firth_c_unit *unit,
                        const firth_external *external);

#endif

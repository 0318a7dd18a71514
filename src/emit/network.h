/* A network's actors and plan as C, and its runtime. */
#ifndef FIRTH_EMIT_NETWORK_H
#define FIRTH_EMIT_NETWORK_H

#include "flow/cast.h"
#include "plan/plan.h"

/* All of flow/runtime, with every function static. */
void firth_print_runtime(firth_text *out);

/* Defines PREFIX_plan, after the kernels. `plans` has the plan of each routine. */
void firth_print_cast(firth_text *out, const firth_cast *cast, const firth_map *plans,
                      const char *prefix);

#endif

/* A loaded model, and the variants that it has been built in.
 *
 * Most models have one, which serves every size. More are made as runs call for them: for the
 * values of an input that decide axes, for an optional input that is given, for closer shapes
 * where the general code had to assume something, and for an open seed that is given as an array.
 */
#ifndef FIRTH_RUN_MODEL_SESSION_H
#define FIRTH_RUN_MODEL_SESSION_H

#include "driver/load/open_model.h"
#include "run/program/call.h"

/* How closely a variant is built for the shapes of its inputs. What code assumes of an axis is
 * nearly always that it is neither 0 nor 1, so the pattern of those axes is tried first. */
typedef enum firth_fit { FIRTH_FIT_ANY, FIRTH_FIT_PATTERN, FIRTH_FIT_EXACT } firth_fit;

/* The seed of a result whose shape is not known ahead. Code takes either an array or a number. */
typedef struct firth_open_seed {
    int input;
    bool is_array;
} firth_open_seed;

/* Never changes once it is listed. */
typedef struct firth_variant {
    struct firth_variant *older;
    firth_arena *arena;
    firth_runnable runnable;
    firth_premises premises;
    int *premised; /* for each premise, the module's input */
    firth_links links;
    FIRTH_LIST(firth_open_seed) open_seeds;
    int optional_count; /* of the optional inputs that it takes as given */
    firth_fit fit;
    bool has_assumptions;
} firth_variant;

typedef struct firth_session {
    firth_open_model model;
    firth_variant *_Atomic newest;
} firth_session;

/* For inputs that have been checked against their infos. It has this fit or a closer one. */
firth_status firth_choose_variant(const firth_module_call *call, firth_fit fit,
                                  const firth_variant **variant);

#endif

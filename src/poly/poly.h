/* One isl context for one piece of code, and the budget that bounds its work.
 *
 * isl calls pass NULL along, so a failure is only looked for at the end, with firth_poly_failed.
 * Until then each test must take an error for the cautious answer. */
#ifndef FIRTH_POLY_POLY_H
#define FIRTH_POLY_POLY_H

#include "ir/walk.h"

#include <isl/aff.h>
#include <isl/map.h>
#include <isl/set.h>

typedef struct firth_poly {
    firth_code *code;
    isl_ctx *isl;
    firth_map contexts; /* what poly/bounds.h has worked out */
    firth_rewriter *definitions;
    unsigned long budget;
    bool may_test_strides;        /* a nest's `premises` will be tested */
    bool doubts_declared_lengths; /* footprints take those only for indices that nothing else bounds
                                   */
} firth_poly;

/* Lives as long as the code's arena. */
firth_status firth_open_poly(firth_code *c, firth_poly **poly, firth_error *error);

/* Forgets any failure, and starts on a fresh budget. It shrinks each time that it is overrun. */
void firth_poly_restart(firth_poly *p);
bool firth_poly_failed(const firth_poly *p);

/* If isl has run out of memory, so does the arena: that is no reason for slower code, nor a fault
 * of the user's. For places that hold nothing of isl's, as those that restart do. */
void firth_poly_heed_memory(const firth_poly *p);

/* Hand an object to the arena, and borrow it back. */
__isl_keep isl_set *firth_keep_set(firth_poly *p, __isl_take isl_set *set);
__isl_keep isl_map *firth_keep_map(firth_poly *p, __isl_take isl_map *map);

/* True only if that is certain. */
bool firth_set_is_empty(__isl_take isl_set *set);
bool firth_map_is_empty(__isl_take isl_map *map);

#endif

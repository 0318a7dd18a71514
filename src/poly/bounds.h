/* What can be said on entry about the values that an expression will take. Every answer is an
 * expression of the scalar arguments, and errs on the wide side. */
#ifndef FIRTH_POLY_BOUNDS_H
#define FIRTH_POLY_BOUNDS_H

#include "ir/polynomial.h"
#include "poly/affine.h"

typedef struct firth_range {
    firth_node *is_reached; /* false if the scope never runs; the bounds then mean nothing */
    firth_node *low, *high;
    bool is_exact;   /* no branch on data decides whether the bounds are reached */
    bool has_slack;  /* the parts of the value may not all be at their bounds at once */
    bool is_by_form; /* a part is only bounded as any remainder or masked value is */
} firth_range;

/* False if the value cannot be bounded. */
bool firth_find_range(firth_poly *p, const firth_scope *scope, firth_node *value,
                      firth_range *range);

/* A test that no values met in the scope are in the parameter set. */
firth_node *firth_never(firth_poly *p, const firth_scope *scope, __isl_take isl_set *set);

/* A test that the claim holds throughout the scope, or NULL if there is none. */
firth_node *firth_always(firth_poly *p, const firth_scope *scope, firth_claim claim);

/* How many indices of loops it reads. */
int firth_count_indices(firth_code *c, firth_node *node);

/* Does the test pass for some ordinary sizes? One that does not is no use as a guard. */
bool firth_is_plausible(firth_node *test);

#endif

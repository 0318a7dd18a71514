/* Expressions to isl and back.
 *
 * Every index, and every atom that isl cannot look into, is a parameter whose identifier points to
 * its node. So the places where a statement runs start as a set of parameter values, and its
 * indices become dimensions only when firth_tuple unbinds them. */
#ifndef FIRTH_POLY_AFFINE_H
#define FIRTH_POLY_AFFINE_H

#include "poly/poly.h"

#include <isl/ast.h>
#include <isl/id.h>

/* What an affine expression may be made of. */
typedef struct firth_vocabulary {
    firth_variables indices; /* may appear in sums */
    firth_variables changed; /* may not appear otherwise; nor may elements of arrays */
    bool takes_any;          /* every atom is allowed, with what is known of its range */
} firth_vocabulary;

bool firth_is_affine(firth_poly *p, const firth_vocabulary *v, firth_node *integer_or_condition);

/* Of an affine integer. */
__isl_give isl_pw_aff *firth_affine(firth_poly *p, const firth_vocabulary *v, firth_node *integer);

/* Where the condition may have the value `truth`. That is exact if it is affine. */
__isl_give isl_set *firth_where(firth_poly *p, const firth_vocabulary *v, firth_node *condition,
                                bool truth);

/* Where low <= value < end. A NULL bound is none; the others are affine. */
__isl_give isl_set *firth_between(firth_poly *p, const firth_vocabulary *v, firth_node *low,
                                  firth_node *value, firth_node *end);

__isl_give isl_set *firth_everywhere(firth_poly *p);
firth_variable *firth_variable_of_atom(const firth_node *atom); /* NULL unless it just reads one */
__isl_give isl_id *firth_atom_id(firth_poly *p, firth_node *atom);
__isl_give isl_multi_id *firth_tuple(firth_poly *p, firth_variables indices);

/* Where the parameter set holds for some values of these indices. */
__isl_give isl_set *firth_for_some(firth_poly *p, __isl_take isl_set *set, firth_variables indices);

/* `iterators` maps the identifiers that are not atoms to nodes. After a failure these give 0. */
firth_node *firth_from_expression(firth_poly *p, __isl_take isl_ast_expr *expression,
                                  const firth_map *iterators);

/* The test for a parameter set, and the value of a function of parameters, within `context`. */
firth_node *firth_from_set(firth_poly *p, __isl_take isl_set *set, __isl_keep isl_set *context);
firth_node *firth_from_affine(firth_poly *p, __isl_take isl_pw_aff *function,
                              __isl_keep isl_set *context);

#endif

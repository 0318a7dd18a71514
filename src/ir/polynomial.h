/* Sizes and subscripts as polynomials over atoms. An atom is any i64 expression that is not a sum
 * or a product: a variable, a minimum, a quotient, an element. Equal polynomials give one node. */
#ifndef FIRTH_IR_POLYNOMIAL_H
#define FIRTH_IR_POLYNOMIAL_H

#include "base/text.h"
#include "ir/code.h"

enum { FIRTH_MAX_DEGREE = 8 };

typedef struct firth_term {
    int64_t coefficient;
    int degree;
    firth_node *atoms[FIRTH_MAX_DEGREE]; /* by id */
} firth_term;

/* Highest degree first, so a constant term is last. Zero has no terms. */
typedef FIRTH_LIST(firth_term) firth_polynomial;

firth_polynomial firth_polynomial_of(firth_code *c, firth_node *node);
firth_node *firth_term_node(firth_code *c, const firth_term *term);
firth_node *firth_canonical(firth_code *c, firth_node *node);

int64_t firth_constant_term(firth_code *c, firth_node *node);

/* What `node` gains when `index` gains one, or NULL if that depends on the index. */
firth_node *firth_slope(firth_code *c, firth_node *node, firth_variable *index);

/* The quotient of long division by the divisor's leading term. */
firth_node *firth_quotient(firth_code *c, firth_node *dividend, firth_node *divisor);

typedef struct firth_product {
    firth_node *factor, *part;
} firth_product;

typedef FIRTH_LIST(firth_product) firth_products;

/* Takes a value apart into products of a factor that is known on entry and a part that is not.
 * Returns the terms that are known whole. */
firth_node *firth_take_apart(firth_code *c, firth_node *value, firth_products *sum);

/* For messages. What is not arithmetic on scalars is a question mark. */
void firth_print_size(firth_text *out, const firth_node *size);

/* The claim that low <= value <= high. */
typedef struct firth_claim {
    firth_node *value;
    int64_t low, high;
} firth_claim;

typedef FIRTH_LIST(firth_claim) firth_claims;

/* An integer of any type as a canonical i64, or a condition with its integer comparisons in that
 * form. Arithmetic that may wrap stays inside an atom, unless `claims` is given: then it is taken
 * not to wrap, and the result holds where the added claims do. */
firth_node *firth_widen(firth_code *c, firth_node *node, firth_claims *claims);

#endif

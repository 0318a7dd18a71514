/* Building, reading and rewriting the expressions of code. */
#ifndef FIRTH_IR_EXPRESSION_H
#define FIRTH_IR_EXPRESSION_H

#include "ir/code.h"

firth_node *firth_value_of(firth_code *c, firth_variable *scalar);
firth_node *firth_element(firth_code *c, firth_variable *array, firth_node *const *indices);
firth_node *firth_address(firth_code *c, firth_variable *variable, firth_node *offset);

/* The prelude's firth_NAME. With `type` and `lanes`, the printer adds them to the name of those
 * that are templates. `arguments` ends with NULL. */
firth_node *firth_intrinsic(firth_code *c, const char *name, firth_type type, int lanes,
                            firth_node *const *arguments);
#define FIRTH_ARGUMENTS(...) ((firth_node *const[]){__VA_ARGS__, NULL})

/* `model` with other inputs. */
firth_node *firth_with_inputs(firth_code *c, const firth_node *model, firth_node **inputs);

/* Index arithmetic, in i64. Sums and products come out as canonical polynomials. */
firth_node *firth_index(firth_code *c, int64_t value);
firth_node *firth_plus(firth_code *c, firth_node *a, firth_node *b);
firth_node *firth_minus(firth_code *c, firth_node *a, firth_node *b);
firth_node *firth_times(firth_code *c, firth_node *a, firth_node *b);
firth_node *firth_offset(firth_code *c, firth_node *a, int64_t amount);
firth_node *firth_scale(firth_code *c, firth_node *a, int64_t factor);
firth_node *firth_least(firth_code *c, firth_node *a, firth_node *b);
firth_node *firth_greatest(firth_code *c, firth_node *a, firth_node *b);
firth_node *firth_divide_down(firth_code *c, firth_node *a, firth_node *b);
firth_node *firth_divide_up(firth_code *c, firth_node *a, firth_node *b);
firth_node *firth_modulo(firth_code *c, firth_node *a, firth_node *b); /* a - b * (a / b) */
firth_node *firth_round_up(firth_code *c, firth_node *a, int64_t multiple);

firth_node *firth_truth(firth_code *c, bool value);
firth_node *firth_less(firth_code *c, firth_node *a, firth_node *b);
firth_node *firth_at_most(firth_code *c, firth_node *a, firth_node *b);
firth_node *firth_both(firth_code *c, firth_node *a, firth_node *b);
firth_node *firth_either(firth_code *c, firth_node *a, firth_node *b);
firth_node *firth_not(firth_code *c, firth_node *a);

/* What leaves an accumulator unchanged, and the two merged. */
firth_node *firth_identity(firth_code *c, firth_combiner combiner, firth_type type);
firth_node *firth_combine(firth_code *c, firth_combiner combiner, firth_node *accumulator,
                          firth_node *value);

/* The row-major offset of an element in its array. */
firth_node *firth_flat_index(firth_code *c, const firth_node *element);
firth_node *firth_element_count(firth_code *c, const firth_variable *array);
firth_node *firth_bytes_in(firth_code *c, const firth_variable *array);

/* Each distinct Load and Address in the expression, those in subscripts included. */
firth_nodes firth_loads(firth_code *c, firth_node *node);
/* The same for several expressions together. Any of them may be NULL. */
firth_nodes firth_loads_of_all(firth_code *c, firth_nodes expressions);
bool firth_uses(firth_code *c, firth_node *node, const firth_variable *variable);
bool firth_uses_any(firth_code *c, firth_node *node, firth_variables variables);
bool firth_reads(firth_code *c, firth_node *node, const firth_node *load);
bool firth_reads_memory(firth_code *c, firth_node *node);

/* The widest integer that an expression reads. Sums of wide ones may wrap. */
typedef enum firth_width { FIRTH_MODEST, FIRTH_WIDE_ARGUMENT, FIRTH_WIDE_DATA } firth_width;
firth_width firth_width_of(firth_code *c, firth_node *node);

/* Is its value known, and safe to compute, on entry? */
bool firth_is_known_at_entry(firth_code *c, firth_node *node);

/* The distinct nodes of an expression, inputs first. Subscripts are left out. */
firth_nodes firth_operations(firth_code *c, firth_node *node);

/* A guess at an integer's value, for cost models: sizes are large, and indices halfway. */
int64_t firth_typical(const firth_node *node);

/* Rewrites expressions from the leaves up. A node that is in `done` is replaced whole. Any other
 * gets its inputs rewritten, and is then given to `finish`, if there is one. */
typedef struct firth_rewriter {
    firth_code *code;
    firth_map done;
    firth_map renamed; /* variable to variable, of the same rank */
    firth_node *(*finish)(struct firth_rewriter *r, firth_node *node);
    void *data;
} firth_rewriter;

firth_rewriter firth_new_rewriter(firth_code *c);
firth_node *firth_rewrite(firth_rewriter *r, firth_node *node);

/* Makes the rewriter put `value` in place of a scalar. */
void firth_replace(firth_rewriter *r, firth_variable *scalar, firth_node *value);
firth_node *firth_substitute(firth_code *c, firth_node *node, firth_variable *scalar,
                             firth_node *value);

/* The same value wherever the original has one, but no division in it can trap. */
firth_node *firth_without_traps(firth_code *c, firth_node *node);

#endif

/* Builds graphs, in order of execution.
 *
 * Pure nodes are folded and hash-consed as they are made: asking twice for one visible value gives
 * one node. Folding never changes a floating result, and leaves nodes with lanes alone. A Read is
 * shared with an earlier one while nothing could have changed the element. */
#ifndef FIRTH_IR_BUILD_H
#define FIRTH_IR_BUILD_H

#include "ir/graph.h"

firth_graph *firth_new_graph(firth_arena *arena, const char *name, firth_location location);

/* Holds the expressions of statements. It has no control, so even its divisions are hash-consed. */
firth_graph *firth_new_pool(firth_arena *arena);

/* Outside any branch or loop. `extents` has parameter.rank integers, which become i64. */
firth_node *firth_add_parameter(firth_graph *g, firth_parameter parameter,
                                firth_node *const *extents);

/* The pure node with the op, type, rank, lanes, payload and inputs of `model`, or what it folds to.
 * The inputs are copied. The functions below are shorthands for this one. */
firth_node *firth_pure(firth_graph *g, const firth_node *model);

firth_node *firth_constant(firth_graph *g, firth_type type, firth_scalar value);
firth_node *firth_number(firth_graph *g, firth_type type, int64_t value); /* of any type */
firth_node *firth_floating(firth_graph *g, firth_type type, double value);
firth_node *firth_unary(firth_graph *g, firth_op op, firth_node *operand);
firth_node *firth_binary(firth_graph *g, firth_op op, firth_node *left, firth_node *right);
firth_node *firth_select(firth_graph *g, firth_node *condition, firth_node *if_true,
                         firth_node *if_false);
firth_node *firth_convert(firth_graph *g, firth_type type, firth_node *value);
firth_node *firth_narrow(firth_graph *g, firth_type type, firth_node *value);
firth_node *firth_bitcast(firth_graph *g, firth_type type, firth_node *value);
firth_node *firth_call_math(firth_graph *g, firth_math function, firth_node *const *arguments);

/* `elements` must live as long as the graph. */
firth_node *firth_table(firth_graph *g, firth_type type, int rank, const int64_t *extents,
                        const void *elements);
firth_node *firth_new_array(firth_graph *g, firth_type type, int rank, firth_node *const *extents);
firth_node *firth_read(firth_graph *g, firth_node *array, firth_node *const *indices);
firth_node *firth_write(firth_graph *g, firth_node *array, firth_node *const *indices,
                        firth_node *value);

firth_node *firth_call(firth_graph *g, const firth_graph *callee, firth_node *const *arguments);
firth_node *firth_result(firth_graph *g, firth_node *call, int index);

/* begin, [true side], else, [false side], end, then a firth_phi for each value that differs.
 * Nothing else, not even a constant, may be built between the end and the last firth_phi. */
void firth_begin_if(firth_graph *g, firth_node *condition);
void firth_begin_else(firth_graph *g);
void firth_end_if(firth_graph *g);
firth_node *firth_phi(firth_graph *g, firth_node *if_true, firth_node *if_false);

/* begin, firth_carry..., [header], test, [body], firth_set_next..., end. */
void firth_begin_loop(firth_graph *g);
void firth_test_loop(firth_graph *g, firth_node *keep_going);
void firth_end_loop(firth_graph *g);

/* begin, firth_carry..., [body], firth_set_next..., end. Returns the ThreadID. */
firth_node *firth_begin_fork(firth_graph *g, firth_node *begin, firth_node *end);
void firth_end_fork(firth_graph *g);

/* A Phi of the loop or a Reduce of the fork that has just begun. Its next value starts as itself.
 * The initial value, even a constant, is built before the loop begins. */
firth_node *firth_carry(firth_graph *g, firth_node *initial);
void firth_set_next(firth_node *carried, firth_node *next);

/* Ends the graph. The first `result_count` values are scalars, the others arrays. */
void firth_return(firth_graph *g, int result_count, int count, firth_node *const *values);

#endif

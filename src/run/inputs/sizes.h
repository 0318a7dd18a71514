/* Sizes from shapes, and shapes from sizes. */
#ifndef FIRTH_RUN_INPUTS_SIZES_H
#define FIRTH_RUN_INPUTS_SIZES_H

#include "run/inputs/signature.h"

/* False if the expression is NULL, or needs an unbound value. */
bool firth_evaluate_size(const firth_values *values, const firth_node *size, int64_t *result);

bool firth_mentions(const firth_node *size, int port);

/* Does the shape or the reach of some array depend on this port? */
bool firth_is_size(const firth_signature *signature, int port);

/* Binds the sizes that the given arrays determine. */
firth_status firth_infer_sizes(firth_values *values, firth_error *error);

/* The shape that an array's declaration or reach asks for. False if that leaves its first extent
 * open, which is then 1. */
bool firth_derive_shape(const firth_values *values, const firth_port *port, firth_shape *shape);

/* Can the file's array stand for this port at all, whatever the sizes? */
firth_status firth_check_rank(firth_arena *arena, const firth_value *value, firth_error *error);

/* Once the scalars are bound: does the array fit its declaration and its reach? */
firth_status firth_check_shape(const firth_values *values, const firth_value *value,
                               firth_error *error);

/* For errors about a port: "x (kernel.c:3:20)". */
const char *firth_describe_port(firth_arena *arena, const firth_port *port);

#endif

/* A program's inputs, results and weights by name, and new ones like them. */
#ifndef FIRTH_DIFF_PORTS_H
#define FIRTH_DIFF_PORTS_H

#include "diff/diff.h"

typedef struct firth_quantity {
    firth_tensor_port port;
    firth_variable *array;
} firth_quantity;

typedef FIRTH_LIST(firth_quantity) firth_quantities;

/* Each name once. */
firth_status firth_find_inputs(const firth_diff *d, firth_strings names, firth_quantities *found);

/* The written inputs and then the results: those in `only`, or else all that are floating. */
firth_status firth_find_results(const firth_diff *d, firth_strings only, firth_quantities *found);

firth_variables firth_arrays_of(firth_code *c, firth_quantities quantities);
const firth_quantity *firth_quantity_of(firth_quantities quantities, const firth_variable *array);

/* Adds an input like the model, or of one element if `wanted` says that it is uniform. `checks`
 * gets the steps that must run once the model's extents are known. */
firth_variable *firth_add_seed(const firth_diff *d, const firth_derivative *wanted,
                               const char *prefix, firth_quantity model, bool is_written,
                               firth_block *checks);

/* Makes the array a result like the model. */
void firth_add_derivative(const firth_diff *d, const char *prefix, firth_quantity model,
                          firth_variable *array);

firth_status firth_require_length(const firth_diff *d, const firth_variable *array,
                                  firth_location location);

/* jacobian.c */
firth_status firth_add_jacobians(firth_diff *d, firth_quantities inputs, firth_quantities results);

#endif

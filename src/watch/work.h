/* How much a nest does, at the sizes and bounds that it meets when it runs. */
#ifndef FIRTH_WATCH_WORK_H
#define FIRTH_WATCH_WORK_H

#include "ir/code.h"

/* Both are f64, and NaN if they depend on what the nest computes. */
typedef struct firth_workload {
    firth_node *operations; /* sums, products, quotients and functions of reals */
    firth_node *bytes; /* of the elements that it touches, each once, but for its own arrays' */
} firth_workload;

/* Adds to `block` the steps that count, which are to run just before the nest. Of arrays they read
 * only those that are `at_hand`. */
firth_workload firth_count_work(firth_code *c, firth_block nest, firth_variables at_hand,
                                firth_block *block);

#endif

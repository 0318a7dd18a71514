/* Makes up the inputs that were not given, the same ones each time. */
#ifndef FIRTH_RUN_INPUTS_INVENT_H
#define FIRTH_RUN_INPUTS_INVENT_H

#include "run/inputs/traits.h"

/* Roughly how large a made-up call should be. */
typedef struct firth_effort {
    double trips, elements;
} firth_effort;

void firth_invent_scalars(firth_values *values, const firth_traits *traits, firth_effort effort);

/* A first extent that is likely to be enough for an array whose reach is unknown. */
int64_t firth_generous_extent(const firth_values *values, const firth_shape *row);

/* Fills the arrays whose origin is FIRTH_MADE_UP. */
void firth_invent_elements(firth_values *values, const firth_traits *traits);

/* For a model: reals from -1 to 1, and integers of 0 or 1, which serve as masks and as indices. One
 * that stands alone is 1. */
void firth_invent_tensor(firth_array *array, int seed);

/* For a network. Tokens that may decide an index are positive, or 0 or 1 if they are integers. */
void firth_invent_tokens(firth_values *values, int port, bool may_index);

#endif

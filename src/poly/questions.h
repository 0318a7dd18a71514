/* Questions about one array, for passes that need no model of their own. Doubt, or anything that
 * would have to be tested on entry, gives the cautious answer. */
#ifndef FIRTH_POLY_QUESTIONS_H
#define FIRTH_POLY_QUESTIONS_H

#include "poly/nest.h"

/* The model of just what the block does with the array, or NULL. */
const firth_nest *firth_model_array(firth_poly *p, firth_block block, const firth_variable *array);

/* May anything overwrite the element after the step has read it, or else stored it? */
bool firth_is_overwritten(const firth_nest *nest, const firth_step *step, const firth_node *element,
                          bool is_stored);

#endif

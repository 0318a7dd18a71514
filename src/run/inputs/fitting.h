/* The user has no say in the type of a table's numbers or of an image's pixels, nor in which axes
 * they come with. So these take the input's, where that changes no meaning. */
#ifndef FIRTH_RUN_INPUTS_FITTING_H
#define FIRTH_RUN_INPUTS_FITTING_H

#include "run/inputs/files.h"

/* `wanted` has no elements. FIRTH_VOID and negative ranks and extents mean any. An array from
 * another kind of file is left as it is, and so is a shape that cannot be made to fit. */
firth_status firth_fit_found(firth_arena *arena, const firth_array *wanted, const char *name,
                             firth_found_array *found, firth_error *error);

firth_status firth_fit_to_info(firth_arena *arena, const firth_port_info *info,
                               firth_found_array *found, firth_error *error);

#endif

/* --capture: code that makes a program save the inputs of one call of a function. */
#ifndef FIRTH_DRIVER_UNIT_CAPTURE_H
#define FIRTH_DRIVER_UNIT_CAPTURE_H

#include "driver/options.h"

/* Adds to the two halves of the code that precedes the sources. It must come before any region is
 * sought. `captures` is false unless the options name a function that the unit defines. */
firth_status firth_add_capture(firth_c_unit *unit, const firth_options *options,
                               firth_text *kernels, firth_text *entries, bool *captures,
                               firth_error *error);

#endif

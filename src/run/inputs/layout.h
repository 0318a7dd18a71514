/* What a captured call's arrays do not say: which pointers are NULL, which point into the middle of
 * their arrays, and which share memory. docs/tuning.md gives the format of capture.json. */
#ifndef FIRTH_RUN_INPUTS_LAYOUT_H
#define FIRTH_RUN_INPUTS_LAYOUT_H

#include "run/inputs/signature.h"

/* Marks the values that have come from this folder, if it is a capture, and gives them their
 * places.
 */
firth_status firth_read_layout(firth_values *values, const char *folder, firth_error *error);

/* Fails if a value is more than an array of its own, since `what` knows no other kind. */
firth_status firth_require_unplaced(const firth_values *values, const char *what,
                                    firth_error *error);

typedef firth_status firth_lend(void *data, const firth_port *port, size_t size, void **memory,
                                firth_error *error);

/* Makes an array for each value, without its contents, which overlap as the values' places say. */
firth_status firth_lay_out(const firth_values *values, firth_lend *lend, void *data,
                           firth_array *arrays, firth_error *error);

/* What the function is given for the value, whose elements are now in `array`. */
void *firth_address_in(const firth_value *value, const firth_array *array);

#endif

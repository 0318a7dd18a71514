/* From a subject, whatever its source, to the program that gives its derivatives. */
#ifndef FIRTH_DRIVER_DERIVED_H
#define FIRTH_DRIVER_DERIVED_H

#include "driver/job.h"

/* Everything that some derivative is taken for, each once. */
firth_strings firth_varied_names(firth_arena *arena, const firth_derivative *derivative);

/* A positive number of bytes, with K, M, G or T for a power of 1024, and then "B" or "iB" or not.
 */
bool firth_parse_bytes(const char *text, int64_t *bytes);

/* That the options go together. Their names in the error start with `dashes`. */
firth_status firth_check_derivative(const firth_options *options, const char *dashes,
                                    firth_error *error);

#endif

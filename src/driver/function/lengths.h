/* The lengths of a C function's arrays, and the tests on entry that they rest on. */
#ifndef FIRTH_DRIVER_FUNCTION_LENGTHS_H
#define FIRTH_DRIVER_FUNCTION_LENGTHS_H

#include "driver/function/subject.h"

/* The subject has its sizes and inputs, but the code's arguments are still one for each slot. This
 * gives arrays their extents, and adds to `tests`.
 * An input that has a `length` already is one whose length the code asks for under that name. */
firth_status firth_settle_lengths(const firth_c_job *job, firth_c_subject *subject,
                                  bool knows_lengths, firth_block *tests, firth_error *error);

#endif

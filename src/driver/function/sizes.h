/* The sizes of a C function's program. Until it is complete they are listed apart from its code. */
#ifndef FIRTH_DRIVER_FUNCTION_SIZES_H
#define FIRTH_DRIVER_FUNCTION_SIZES_H

#include "driver/function/subject.h"
#include "ir/walk.h"

firth_variable *firth_add_c_size(firth_c_subject *subject, const char *name,
                                 firth_size_source source);

/* Makes such a rewriter put an i64 size in place of an integer of any type. */
firth_rewriter firth_new_size_rewriter(firth_code *c);
void firth_replace_by_size(firth_rewriter *r, firth_node *integer, firth_variable *size);

/* The size that holds an element of an array of integers, which is not written. Else NULL. The
 * code's arguments are still one for each slot. */
firth_variable *firth_size_in_array(firth_c_subject *subject, int slot, firth_node *position);

/* Makes sizes of the integers that come by address, as in `*n` and `shape[1]`. */
void firth_take_sizes_from_arrays(firth_c_subject *subject);

#endif

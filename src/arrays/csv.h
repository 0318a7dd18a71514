/* Arrays as text, for a spreadsheet or a program's own reading. sources/ reads such tables. */
#ifndef FIRTH_ARRAYS_CSV_H
#define FIRTH_ARRAYS_CSV_H

#include "arrays/array.h"

#include <stdio.h>

bool firth_is_csv_name(const char *path);

/* A line for each index of the first axis, with no header. Each number reads back as the same
 * bits, but for a NaN's. False, with errno, if the stream has failed. */
bool firth_print_csv(firth_arena *arena, FILE *out, const firth_array *array);

#endif

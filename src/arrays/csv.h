/* Arrays as text, for a spreadsheet or a program's own reading. sources/ reads such tables. */
#ifndef FIRTH_ARRAYS_CSV_H
#define FIRTH_ARRAYS_CSV_H

#include "arrays/array.h"

#include <stdio.h>

/* What parts the numbers of a line in a .csv, .tsv or .txt file; or 0 for any other name. */
char firth_separator_for(const char *path);

/* A line for each index of the first axis, with no header. Each number reads back as the same
 * bits, but for a NaN's. False, with errno, if the stream has failed. */
bool firth_print_csv(firth_arena *arena, FILE *out, char separator, const firth_array *array);

#endif

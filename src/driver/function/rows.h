/* A Jacobian is given for each row, so a bare pointer needs rows. */
#ifndef FIRTH_DRIVER_FUNCTION_ROWS_H
#define FIRTH_DRIVER_FUNCTION_ROWS_H

#include "ir/code.h"

/* If the outermost loops all step through a flat array by one width, as in x[3 * i + k], it gets a
 * second axis of that width. Its first extent is then still that of the flat array. */
bool firth_give_rows(firth_code *c, firth_variable *array);

#endif

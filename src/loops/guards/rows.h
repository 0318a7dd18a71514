/* Arrays whose rows the caller reaches through tables of pointers, as in `double **A`.
 *
 * Loops are scheduled as if such rows lay a symbolic pitch apart, which holds as far as dependences
 * go once a test on entry has shown that no row that is written overlaps anything. At the end,
 *
 *   A[pitch * i + j]   becomes   A[(table[i] - address of A) / size + j] */
#ifndef FIRTH_LOOPS_GUARDS_ROWS_H
#define FIRTH_LOOPS_GUARDS_ROWS_H

#include "loops/guards/guards.h"

typedef struct firth_rows firth_rows;

/* Adds that test, before the body is scheduled. */
firth_status firth_require_rows_apart(firth_guards *guards, const firth_goal *goal,
                                      firth_rows **found, firth_error *error);

/* Puts the tables in place of the pitches, in code that is otherwise finished. */
firth_status firth_follow_tables(firth_code *c, firth_rows *rows, firth_error *error);

#endif

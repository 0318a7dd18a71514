/* Sizes for a function that is not understood whole, from the regions that are.
 *
 *   void f(int n, const float *x, float *y) {
 *       for (int i = 0; i < n; i++) y[i] = x[i];     suggests n elements for x and y
 *       puts("done");
 *   }
 *
 * The rest of the function may reach further or skip the region, so no such reach is certain. */
#ifndef FIRTH_RUN_FUNCTION_HINTS_H
#define FIRTH_RUN_FUNCTION_HINTS_H

#include "run/function/program.h"

firth_status firth_hint_reaches(firth_c_program *program, const firth_c_function *function,
                                firth_error *error);

#endif

/* The shapes of a program's results ahead of a run, so that it can write straight into storage that
 * has been checked. */
#ifndef FIRTH_DRIVER_LOAD_FORESIGHT_H
#define FIRTH_DRIVER_LOAD_FORESIGHT_H

#include "ir/program.h"

/* C that uses the prelude and exports
 *
 *   void firth_foresee_model(const long long *sizes, long long (*extents)[8]);
 *
 * which sets each extent of each result, to -1 unless the sizes decide it. Sizes that a
 * run would refuse may give anything. The text is empty if no port leaves an extent open. */
const char *firth_print_foresight(const firth_program *program);

#endif

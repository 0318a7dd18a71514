/* The functions of built code that replace its weights, for a store with an owner. */
#ifndef FIRTH_DRIVER_BUILT_REPLACING_H
#define FIRTH_DRIVER_BUILT_REPLACING_H

#include "driver/built/weight_store.h"

/* Of a block of prepared weights, with its stamp and its scratch. */
int64_t firth_prepared_bytes(const firth_weight_store *store);

/* They use the prelude, and follow the programs' preparations, PREFIX_stamp and PREFIX_in_use,
 * which starts as `embedded`. */
void firth_print_replacing(firth_text *out, const firth_c_job *job, const firth_weight_store *store,
                           const char *embedded);

void firth_declare_replacing(firth_text *out, firth_fortran_module *module, const firth_c_job *job,
                             const firth_weight_store *store);

#endif

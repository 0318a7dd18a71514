/* What a host sees of a program's entries: in the C header, and in the Fortran module. */
#ifndef FIRTH_DRIVER_BUILT_DECLARATIONS_H
#define FIRTH_DRIVER_BUILT_DECLARATIONS_H

#include "driver/built/statuses.h"

/* The statuses, and NAME alone. */
void firth_declare_entry(firth_text *out, firth_fortran_module *module,
                         const firth_options *options, const firth_program *program,
                         const char *name);

/* All of driver/built/entries.h. The context's type is the model's, which its derivatives share. */
void firth_declare_entries(firth_text *out, firth_fortran_module *module,
                           const firth_options *options, const firth_program *program,
                           const char *name, const char *model);

#endif

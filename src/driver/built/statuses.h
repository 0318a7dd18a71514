/* The statuses that built code returns, beside those of ir/program.h. The prelude has the same. */
#ifndef FIRTH_DRIVER_BUILT_STATUSES_H
#define FIRTH_DRIVER_BUILT_STATUSES_H

#include "driver/options.h"
#include "emit/fortran.h"
#include "ir/program.h"

enum {
    FIRTH_BAD_ARGUMENT = -1,
    FIRTH_NULL_POINTER = -2, /* only the derivative of a C function tells this from the first */
    FIRTH_OVERLAP = -3,
    FIRTH_SHORT_WORKSPACE = -4,
    FIRTH_NO_WEIGHTS = -5,
    FIRTH_WRONG_WEIGHTS = -6,
    FIRTH_DAMAGED_WEIGHTS = -7,
    FIRTH_UNREADABLE_WEIGHTS = -8,
};

typedef struct firth_built_status {
    const char *name; /* "OK" */
    int value;
    const char *meaning;
} firth_built_status;

typedef FIRTH_LIST(firth_built_status) firth_built_statuses;

/* What a model's entries return, with the program's faults. */
firth_built_statuses firth_statuses_of_model(firth_arena *arena, const firth_program *program,
                                             const firth_options *options);

/* The same for the derivative of a C function. */
firth_built_statuses firth_statuses_of_function(firth_arena *arena, const firth_program *program,
                                                const firth_options *options);

/* Declares NAME_OK and the others, as an enum and in the module. */
void firth_declare_statuses(firth_text *out, firth_fortran_module *module, const char *name,
                            firth_built_statuses statuses);

/* The case of a `switch` that returns the status's meaning. */
void firth_print_meaning(firth_text *out, const firth_built_status *status);

#endif

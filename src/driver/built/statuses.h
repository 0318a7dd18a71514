/* The statuses that built code returns, beside those of ir/program.h. The prelude has the same.
 * Hosts are compiled with these numbers and names, so none may ever change. */
#ifndef FIRTH_DRIVER_BUILT_STATUSES_H
#define FIRTH_DRIVER_BUILT_STATUSES_H

#include "driver/options.h"
#include "emit/fortran.h"
#include "ir/program.h"

enum {
    FIRTH_BAD_ARGUMENT = -1,
    FIRTH_OVERLAP = -3,
    FIRTH_SHORT_WORKSPACE = -4,
    FIRTH_NO_WEIGHTS = -5,
    FIRTH_WRONG_WEIGHTS = -6,
    FIRTH_DAMAGED_WEIGHTS = -7,
    FIRTH_UNREADABLE_WEIGHTS = -8,
    FIRTH_BUILT_LEFT_OVER = -11,
    FIRTH_BUILT_MID_ROUND = -12,
    FIRTH_BUILT_DEADLOCK = -13,
    FIRTH_NEWER_WEIGHTS = -14,
};

typedef struct firth_built_status {
    const char *name; /* "OK" */
    int value;
    const char *meaning;
} firth_built_status;

typedef FIRTH_LIST(firth_built_status) firth_built_statuses;

/* What the entries of a model return, or those of a C function's derivative, with the program's
 * faults; and those of a network that has a flow. */
firth_built_statuses firth_statuses_of_model(firth_arena *arena, const firth_program *program);
firth_built_statuses firth_statuses_of_function(firth_arena *arena, const firth_program *program);
firth_built_statuses firth_statuses_of_flow(firth_arena *arena);

/* Declares NAME_OK, the others and NAME_message, in the header and in the module. */
void firth_declare_statuses(firth_text *out, firth_fortran_module *module, const char *name,
                            firth_built_statuses statuses);

/* Defines NAME_message, which uses no prelude. Its body starts with `first`. */
void firth_print_messages(firth_text *out, const firth_options *options, const char *name,
                          firth_built_statuses statuses, const char *first);

#endif

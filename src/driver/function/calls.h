/* The calls that the front end leaves in a subject: which they are, and what becomes of them. */
#ifndef FIRTH_DRIVER_FUNCTION_CALLS_H
#define FIRTH_DRIVER_FUNCTION_CALLS_H

#include "driver/function/subject.h"

typedef struct firth_c_calls {
    const firth_c_job *job;
    const firth_c_function *caller;
    bool ignores_rules;
    firth_map found, models;
    firth_status status; /* of the first model that could not be taken */
    firth_error *error;
} firth_c_calls;

/* For firth_c_wishes, with those as its data. */
const firth_c_foreign *firth_find_foreign(void *data, const struct c_node *call);

/* Leaves only the calls that have rules, and gives the subject their thunks. */
firth_status firth_resolve_calls(const firth_c_calls *calls, firth_c_subject *subject);

#endif

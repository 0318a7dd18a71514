/* The C functions that a model's nodes may call. */
#ifndef FIRTH_DRIVER_FUNCTION_CALLEES_H
#define FIRTH_DRIVER_FUNCTION_CALLEES_H

#include "front/c/unit.h"
#include "ir/code.h"

/* Start one as (firth_c_callees){.arena = arena, .unit = unit}. Both must outlive the program. */
typedef struct firth_c_callees {
    firth_arena *arena;
    firth_c_unit *unit;
    FIRTH_LIST(firth_code *) found;
} firth_c_callees;

/* A firth_find_function (front/onnx/import.h), whose `data` is a firth_c_callees. */
firth_status firth_find_c_callee(void *data, const char *name, firth_code **code,
                                 firth_error *error);

#endif

/* Runs a program's code as it stands: the oracle for lowerings and for the passes over them. */
#ifndef FIRTH_IR_EXECUTE_H
#define FIRTH_IR_EXECUTE_H

#include "ir/program.h"

/* One call of a program, in the form that compiled code takes too (driver/program.h). */
typedef struct firth_call_frame {
    long long *sizes;
    const void **inputs;
    void **results;
    long long (*extents)[FIRTH_MAX_RANK];
    const int *stop; /* as in firth_host */
} firth_call_frame;

/* `outcome` is what the program returns. Each result starts as NULL, and may be set to memory that
 * the caller frees. An access out of bounds, or a read of what was never written, is an internal
 * error at the step's location. The program is only read. */
firth_status firth_execute(const firth_program *program, const firth_call_frame *frame,
                           int *outcome, firth_error *error);

/* Runs code whose arguments are all arrays, which it may write. An axis of unknown extent is not
 * checked. A fault is the user's, since the code may hold their C. */
firth_status firth_execute_in_place(const firth_code *code, void *const *arguments,
                                    firth_error *error);

#endif

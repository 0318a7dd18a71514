/* Calls built code or the interpreter on bound values, which are left as they were. */
#ifndef FIRTH_RUN_FUNCTION_INVOKE_H
#define FIRTH_RUN_FUNCTION_INVOKE_H

#include "run/inputs/signature.h"
#include "run/timing.h"

typedef struct firth_callee {
    const char *label;   /* "firth", "cc -O2" */
    const char *library; /* which defines firth_call_entry; NULL for the interpreter */
    int64_t tokens;      /* in the longest stream of a network's call, or 0 */
    bool is_forward;     /* it is timed beside its derivative */
    int launches; /* of a GPU's kernels and products, in it and in the models that it calls */
    bool takes_device_arrays; /* since none of its own statements runs */
} firth_callee;

/* `after` gets what each port holds once the call returns. It does so with FIRTH_UNSUPPORTED too,
 * if a test on entry has kept a region off a GPU. */
firth_status firth_invoke(const firth_values *values, const firth_callee *callee, bool is_quiet,
                          firth_array **after, firth_error *error);

typedef void firth_entry_function(void **slots, const long long *lengths, void *result);

/* NULL for the interpreter. */
firth_status firth_load_callee(firth_arena *arena, const firth_callee *callee,
                               firth_entry_function **entry, firth_error *error);

/* A call in this process, on these arrays, which are one for each port. */
firth_status firth_invoke_here(const firth_values *values, firth_entry_function *entry,
                               firth_array *arrays, firth_error *error);

/* The same where some are on a device, so that the function's own loops must never run. */
firth_status firth_invoke_on_device(const firth_values *values, firth_entry_function *entry,
                                    firth_array *arrays, firth_error *error);

/* Calls the callees in turn, round after round, each time on the same inputs. The arrays behind
 * pointers are in the memory of `device`. */
firth_status firth_time_calls(const firth_values *values, firth_target device, int count,
                              const firth_callee *callees, firth_timing *timings,
                              firth_error *error);

typedef firth_status firth_race_work(firth_arena *arena, const firth_race *race, void *data,
                                     firth_error *error);

/* Hands that race to `work`, in a process of its own. */
firth_status firth_race_calls(const firth_values *values, int count, const firth_callee *callees,
                              firth_race_work *work, void *data, firth_error *error);

/* Makes the arrays, which are one for each port, from the library's firth_get_defaults. Those
 * without a type are left out. */
firth_status firth_fetch_initial(firth_arena *arena, const firth_signature *signature,
                                 const char *library, firth_array *arrays, firth_error *error);

#endif

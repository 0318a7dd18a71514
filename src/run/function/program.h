/* A C function made ready to call. Only this folder knows C. */
#ifndef FIRTH_RUN_FUNCTION_PROGRAM_H
#define FIRTH_RUN_FUNCTION_PROGRAM_H

#include "driver/function/subject.h"
#include "driver/load/library.h"
#include "run/function/invoke.h"

typedef struct firth_c_program {
    firth_c_job job;
    firth_c_entry entry;
    firth_c_subject *subject; /* if the job has a derivative; its slots are the entry's */
    firth_signature signature;
    firth_cache cache;
    firth_key key;
} firth_c_program;

/* The error lists the functions that there are. */
firth_status firth_find_c_function(const firth_c_job *job, const char *name,
                                   const firth_c_function **function, firth_error *error);

/* The function that is clearly the main one, other than the `excluded`. */
firth_status firth_choose_c_function(const firth_c_job *job, const char *excluded,
                                     const firth_c_function **function, firth_error *error);

/* For the job's one entry, or else for that function. */
firth_status firth_open_c_program(const firth_c_job *job, firth_c_program *program,
                                  firth_error *error);

firth_status firth_build_callee(const firth_c_program *program, firth_build build,
                                firth_callee *callee, firth_error *error);

/* Fails unless the function is understood whole. */
firth_status firth_interpreted_callee(const firth_c_program *program, firth_callee *callee,
                                      firth_error *error);

#endif

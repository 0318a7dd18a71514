/* The functions that a C caller calls a program through. driver/built/standalone.h lists them. */
#ifndef FIRTH_DRIVER_BUILT_ENTRIES_H
#define FIRTH_DRIVER_BUILT_ENTRIES_H

#include "driver/built/standalone.h"

/* They use the prelude, and follow the entries of driver/program.h and PREFIX_weights. The program
 * must not have been compiled yet. */
void firth_print_entries(firth_text *out, const firth_c_job *job, const firth_program *program,
                         const firth_standalone_request *request);

/* Up to the brace of `int NAME(parameters)`. In a .cu file only its symbol has that name, which
 * CUDA's headers may have taken. */
void firth_print_entry_head(firth_text *out, const firth_options *options, const char *name,
                            const char *parameters);

enum { FIRTH_WORKSPACE_SLACK = 64 }; /* the bytes that let any workspace be aligned */

/* Statements that set `room` to a workspace of `bytes` or to NULL, and that give it back. It is on
 * the stack or is kept between calls, or under --small is a static one of NAME_WORKSPACE_BYTES. */
void firth_print_taking_room(firth_text *out, const firth_c_job *job, const char *name);
void firth_print_leaving_room(firth_text *out, const firth_c_job *job);

#endif

/* From a subject, whatever its source, to the program that gives its derivatives. */
#ifndef FIRTH_DRIVER_DERIVED_H
#define FIRTH_DRIVER_DERIVED_H

#include "driver/job.h"

/* Everything that some derivative is taken for, each once. */
firth_strings firth_varied_names(firth_arena *arena, const firth_derivative *derivative);

/* A positive number of bytes, with K, M, G or T for a power of 1024, and then "B" or "iB" or not.
 */
bool firth_parse_bytes(const char *text, int64_t *bytes);

/* That the options go together. Their names in the error start with `dashes`. */
firth_status firth_check_derivative(const firth_options *options, const char *dashes,
                                    firth_error *error);

const char *firth_derivative_suffix(const firth_derivative *derivative); /* "_vjp", "_vjp_jvp" */

/* What the program is to compute, which for a probe is less than what was asked for. */
firth_derivative firth_taken_derivative(const firth_options *options);

/* firth_differentiate for the job's request, whose `only` may name derivatives too. */
firth_status firth_derive(const firth_c_job *job, firth_program *program, firth_notes *notes,
                          firth_error *error);

/* The same for a program that runs in this process: its weights become inputs, and of the seeds in
 * `uniform`, only those of a result with an open shape are taken as numbers. */
firth_status firth_derive_to_run(const firth_c_job *job, firth_program *program,
                                 firth_error *error);

/* Has it an axis that is neither fixed nor one of the sizes? */
bool firth_has_open_shape(const firth_tensor_port *port);

#endif

/* A program's C prototype: sizes, inputs and results, and then for each derivative that it takes,
 * the seeds and the derivatives. */
#ifndef FIRTH_DRIVER_PROTOTYPE_H
#define FIRTH_DRIVER_PROTOTYPE_H

#include "driver/job.h"
#include "ir/program.h"

enum { FIRTH_BAD_ARGUMENT = -1 };

/* As a header has it, or as a definition does, which includes no header. */
const char *firth_spell_type(firth_type type, bool is_definition);

/* 0 for a primal port. A derivative of a derivative has the ports of the first, and then its own.
 */
int firth_order_of(const firth_tensor_port *port);

/* PREFIX_extent, which uses the prelude. The program must not have been compiled yet. */
void firth_print_extents(firth_text *out, const firth_program *program, const char *prefix);

/* The public functions, over that one, the entries of driver/program.h and PREFIX_weights. */
void firth_print_functions(firth_text *out, const firth_program *program, const char *name,
                           const char *prefix, int threads, bool is_static);

/* An enum of NAME_OK and the others. */
void firth_print_statuses(firth_text *out, const firth_program *program, const char *name);

/* The parameters of NAME as its definition has them, and their names alone. */
const char *firth_spell_parameters(firth_arena *arena, const firth_program *program);
const char *firth_list_arguments(firth_arena *arena, const firth_program *program);

/* The statuses, and the declaration of NAME alone. */
void firth_declare_entry(firth_text *out, const firth_program *program, const char *name);

/* Their declarations and statuses, with comments. */
void firth_print_declarations(firth_text *out, const firth_program *program, const char *name);

/* That a call of the model, unless it is NULL, declares it as it is. */
firth_status firth_check_call(const firth_c_job *job, const struct c_node *call,
                              const firth_model_file *file, const firth_program *program,
                              firth_error *error);

#endif

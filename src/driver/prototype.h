/* A program's C prototype: sizes, inputs and results, and then for each derivative that it takes,
 * the seeds and the derivatives. */
#ifndef FIRTH_DRIVER_PROTOTYPE_H
#define FIRTH_DRIVER_PROTOTYPE_H

#include "driver/built/statuses.h"
#include "driver/job.h"

typedef struct firth_entry_parameter {
    firth_type type;
    const char *name;
    bool is_const;
    const firth_tensor_port *port; /* NULL for a size */
} firth_entry_parameter;

typedef FIRTH_LIST(firth_entry_parameter) firth_parameters;

/* As a header has it, or as a definition does, which includes no header. */
const char *firth_spell_type(firth_type type, bool is_definition);

/* 0 for a primal port. A derivative of a derivative has the ports of the first, and then its own.
 */
int firth_order_of(const firth_tensor_port *port);

firth_parameters firth_list_parameters(firth_arena *arena, const firth_program *program);
firth_parameters firth_only_sizes(firth_parameters all, const firth_program *program);

/* "int64_t size0, const float *input0", after `first` if that is not NULL. */
const char *firth_spell_parameters(firth_arena *arena, const char *first, firth_parameters all,
                                   bool is_definition);

/* "size0, input0" */
const char *firth_list_arguments(firth_arena *arena, firth_parameters all);

/* That a call of the model, unless it is NULL, declares it as it is. */
firth_status firth_check_call(const firth_c_job *job, const struct c_node *call,
                              const firth_model_file *file, const firth_program *program,
                              firth_error *error);

#endif

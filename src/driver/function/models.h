/* A model that C calls, as steps of the caller's program, so that derivatives cross the call. */
#ifndef FIRTH_DRIVER_FUNCTION_MODELS_H
#define FIRTH_DRIVER_FUNCTION_MODELS_H

#include "driver/job.h"
#include "front/c/foreign.h"
#include "ir/program.h"

/* Describes a call of a model, of its NAME_with or of its NAME_workspace. NULL for any other.
 * `imported` keeps each model for the next call. */
firth_status firth_find_called_model(const firth_c_job *job, const struct c_node *call,
                                     firth_map *imported, firth_c_foreign **foreign,
                                     firth_error *error);

/* Adds the model's steps in place of the call, and to the caller its faults and weights. The
 * steps that depend only on those go to `start`, once. */
void firth_inline_model(firth_program *caller, const firth_step *call, firth_block *start,
                        firth_block *block);

#endif

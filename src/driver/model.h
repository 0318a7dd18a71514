/* A model's way to C text and prepared weights. All of it is made in the job's arena. */
#ifndef FIRTH_DRIVER_MODEL_H
#define FIRTH_DRIVER_MODEL_H

#include "driver/job.h"
#include "driver/program.h"
#include "front/onnx/import.h"

typedef FIRTH_LIST(firth_premise) firth_premises;

/* NULL if there is none of that name. */
const firth_tensor_port *firth_find_tensor_port(firth_tensor_ports ports, const char *name);

firth_status firth_read_model(firth_arena *arena, const firth_model_file *file,
                              const firth_onnx_model **model, firth_error *error);

/* What the job's options ask of the model. Nothing, if it is only called from C. */
firth_onnx_cut firth_cut_of(const firth_c_job *job, const firth_model_file *file);

firth_status firth_read_part(firth_arena *arena, const firth_model_file *file, firth_onnx_cut cut,
                             const firth_onnx_model **part, firth_error *error);

/* Fails if one of the job's sizes is no axis of the model. */
firth_status firth_check_sizes(const firth_c_job *job, const firth_model_file *file,
                               const firth_onnx_ports *ports, firth_error *error);

/* The weights that the job's derivative names. If C calls the model, a name starts with the
 * model's. */
firth_status firth_find_weights(const firth_c_job *job, const firth_model_file *file,
                                const firth_onnx_model *model, firth_onnx_weights *weights,
                                firth_error *error);

/* Those weights are left unfolded. If premises are missing, it succeeds with `needs` in place of a
 * program. */
firth_status firth_import_model(const firth_c_job *job, const firth_model_file *file,
                                firth_premises premises, firth_program *program, firth_needs *needs,
                                firth_error *error);

/* For code that is made before any input is seen, so a need is an error. If the C sources call the
 * model, the job's sizes are theirs and not the model's. */
firth_status firth_import_whole(const firth_c_job *job, const firth_model_file *file,
                                firth_program *program, firth_error *error);

/* The kernels and entries after their prelude, and any code for a GPU before it. `more` follows,
 * and may use the prelude too. */
const char *firth_assemble(const firth_c_job *job, const firth_compiled_program *compiled,
                           const char *more);

/* What the C compiler is given for such text. */
firth_strings firth_model_flags(const firth_c_job *job);

typedef int firth_preparer(void *weights, const void *const *tables);

/* Compiles and loads the preparation. */
firth_status firth_build_preparer(const firth_c_job *job, const firth_compiled_program *compiled,
                                  firth_preparer **preparer, firth_error *error);

/* Fills the zeroed weights. */
firth_status firth_prepare_weights(const firth_program *program,
                                   const firth_compiled_program *compiled, firth_preparer *preparer,
                                   void *weights, firth_error *error);

/* The error for an outcome that is not FIRTH_RAN. `context` follows the reason. */
firth_status firth_fail_outcome(const firth_program *program, int outcome, const char *context,
                                firth_error *error);

#endif

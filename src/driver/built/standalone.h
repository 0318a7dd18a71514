/* A model as C that stands alone. docs/embedding.md is its contract. For net.onnx it defines
 *
 *   int net(int64_t sizes..., const inputs..., outputs...);
 *   int net_with(void *workspace, int64_t sizes..., const inputs..., outputs...);
 *   int net_in(const net_context *context, int64_t sizes..., const inputs..., outputs...);
 *   net_workspace, net_workspace_for, net_extent and net_message
 *
 * Names from the model appear only in comments and messages. */
#ifndef FIRTH_DRIVER_BUILT_STANDALONE_H
#define FIRTH_DRIVER_BUILT_STANDALONE_H

#include "driver/built/weight_store.h"

/* Of the names of a model's functions, after its own. It ends with NULL. */
extern const char *const firth_model_endings[];

/* What the parts of one output share. */
typedef struct firth_built_file {
    firth_weight_store store;
    firth_fortran_module fortran;
    firth_strings remarks; /* for the user */
    bool has_programs;
    int launches; /* of those */
} firth_built_file;

firth_built_file *firth_new_built_file(firth_arena *arena, firth_weights_place place);

typedef struct firth_standalone_request {
    firth_built_file *file;
    const char *name;  /* of the first function */
    const char *model; /* the name of the model whose context it takes */
    bool shares_file;  /* with other code of Firth's, so it has a prelude of its own */
    bool is_static;    /* it has just the first function, for that file alone */
} firth_standalone_request;

typedef struct firth_standalone {
    firth_bytes code; /* the file's store must follow it */
    const char
        *declarations;   /* for a header that includes <stdbool.h>, <stddef.h> and <stdint.h> */
    firth_bytes sources; /* a network's, with what must follow them */
} firth_standalone;

/* If the C sources call the model, their prototype is checked, and the job's sizes are theirs. */
firth_status firth_make_standalone(const firth_c_job *job, const firth_model_file *file,
                                   firth_standalone_request request, firth_standalone *standalone,
                                   firth_error *error);

/* The model's program, if C can call it. */
firth_status firth_import_called(const firth_c_job *job, const firth_model_file *file,
                                 firth_program *program, firth_error *error);

const char *firth_remark_on_idle_gpu(firth_arena *arena, const char *title);

const char *firth_code_prefix(firth_arena *arena, const char *name); /* NAME_code */

/* Prints a program's entries (driver/program.h) and PREFIX_weights (driver/built/weight_store.h),
 * and uses it up. `more` follows those, and may use the prelude. */
firth_status firth_print_program(firth_text *out, const firth_c_job *job, firth_program *program,
                                 const char *title, const char *more,
                                 firth_standalone_request request, firth_error *error);

/* The same functions for any program, which is used up. `title` is like "The model net". */
firth_status firth_make_standalone_program(const firth_c_job *job, firth_program *program,
                                           const char *title, firth_standalone_request request,
                                           firth_standalone *standalone, firth_error *error);

/* Those of the model's derivative, as NAME_vjp and so on, to follow the model's own. */
firth_status firth_make_standalone_derivative(const firth_c_job *job, const firth_model_file *file,
                                              firth_standalone_request request,
                                              firth_standalone *standalone, firth_error *error);

#endif

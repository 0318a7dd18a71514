/* A model as C that stands alone, with its prepared weights inside. For net.onnx it defines
 *
 *   int net(int64_t sizes..., const inputs..., outputs...);
 *   int64_t net_workspace(int64_t sizes...);
 *   int net_with(void *workspace, int64_t sizes..., const inputs..., outputs...);
 *   int64_t net_extent(int result, int axis, int64_t sizes...);
 *
 * Names from the model appear only in comments. */
#ifndef FIRTH_DRIVER_STANDALONE_H
#define FIRTH_DRIVER_STANDALONE_H

#include "driver/job.h"
#include "ir/program.h"

/* What the code is for decides where its weights are. */
typedef enum firth_purpose {
    FIRTH_TO_KEEP,    /* in the code */
    FIRTH_TO_COMPILE, /* in a scratch file that the code names */
    FIRTH_TO_READ,    /* nowhere */
} firth_purpose;

typedef struct firth_standalone_request {
    const char *name;   /* of the first function */
    const char *folder; /* for scratch files, which go with the job's arena */
    firth_purpose purpose;
    bool shares_file; /* with other code of Firth's, so it has a prelude of its own */
    bool is_static;   /* its functions are for that file alone */
} firth_standalone_request;

typedef struct firth_standalone {
    firth_bytes code;
    const char *declarations; /* for a header that includes <stdbool.h> and <stdint.h> */
} firth_standalone;

/* If the C sources call the model, their prototype is checked, and the job's sizes are theirs. */
firth_status firth_make_standalone(const firth_c_job *job, const firth_model_file *file,
                                   firth_standalone_request request, firth_standalone *standalone,
                                   firth_error *error);

/* The model's program, if C can call it. */
firth_status firth_import_called(const firth_c_job *job, const firth_model_file *file,
                                 firth_program *program, firth_error *error);

/* Prints a program's entries (driver/program.h) and weights, whose names start with NAME_code, and
 * uses it up. `more` follows the entries, and may use the prelude. */
firth_status firth_print_program(firth_text *out, const firth_c_job *job, firth_program *program,
                                 const char *title, const char *more,
                                 firth_standalone_request request, firth_error *error);

/* The same four functions for any program, which is used up. `title` is like "The model net". */
firth_status firth_make_standalone_program(const firth_c_job *job, firth_program *program,
                                           const char *title, firth_standalone_request request,
                                           firth_standalone *standalone, firth_error *error);

/* Those of the model's derivative, as NAME_vjp and so on, to follow the model's own. */
firth_status firth_make_standalone_derivative(const firth_c_job *job, const firth_model_file *file,
                                              firth_standalone_request request,
                                              firth_standalone *standalone, firth_error *error);

/* Defines an array of char that holds the bytes. The declaration is like "static char name". */
void firth_embed(firth_text *out, const char *declaration, firth_bytes bytes);

/* Adds what links the C sources with the models that they call, as libraries in the cache. */
firth_status firth_link_models(const firth_c_job *job, firth_strings *flags, firth_error *error);

#endif

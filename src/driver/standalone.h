/* A model as C that stands alone, with its prepared weights inside. For net.onnx it defines
 *
 *   int net(int64_t sizes..., const inputs..., outputs...);
 *   int64_t net_workspace(int64_t sizes...);
 *   int net_with(void *workspace, int64_t sizes..., const inputs..., outputs...);
 *
 * Names from the model appear only in comments. */
#ifndef FIRTH_DRIVER_STANDALONE_H
#define FIRTH_DRIVER_STANDALONE_H

#include "driver/job.h"

typedef struct firth_standalone_request {
    const char *name;   /* of the first function */
    const char *folder; /* for scratch files, which go with the job's arena */
    bool is_for_cc;     /* the code names a scratch file for its weights, and is compiled at once */
    bool shares_file;   /* with other code of Firth's, so it has a prelude of its own */
} firth_standalone_request;

typedef struct firth_standalone {
    firth_bytes code;
    const char *declarations; /* for a header that includes <stdbool.h> and <stdint.h> */
} firth_standalone;

/* If the C sources call the model, their prototype is checked, and the job's sizes are theirs. */
firth_status firth_make_standalone(const firth_c_job *job, const firth_model_file *file,
                                   firth_standalone_request request, firth_standalone *standalone,
                                   firth_error *error);

/* Adds what links the C sources with the models that they call, as libraries in the cache. */
firth_status firth_link_models(const firth_c_job *job, firth_strings *flags, firth_error *error);

#endif

/* A model that is open for running: what it declares, and its programs for any premises.
 *
 * Both come from the cache when they can, under keys made from the contents of the model's files.
 * Finding them then takes no more than hashing those files. */
#ifndef FIRTH_DRIVER_LOAD_OPEN_MODEL_H
#define FIRTH_DRIVER_LOAD_OPEN_MODEL_H

#include "driver/cache/cache.h"
#include "driver/load/runnable.h"
#include "driver/model_words.h"

typedef struct firth_open_model {
    firth_c_job job; /* each use gives it an arena and a unit of its own */
    firth_model_file file;
    bool is_interpreted; /* and never cached */
    firth_cache cache;
    firth_onnx_cut cut;     /* it gives only what is an inner value */
    firth_onnx_ports ports; /* of that part */
    firth_metadata metadata;
    firth_strings data_files; /* relative to the model's folder */
    firth_key contents;       /* of the model and those files */
} firth_open_model;

/* It lives in the job's arena, and borrows the file's bytes until firth_pin_model. */
firth_status firth_begin_model(const firth_c_job *job, const firth_model_file *file,
                               bool is_interpreted, firth_open_model *model, firth_error *error);

/* For programs that are made later: keeps a copy of a small model or of borrowed bytes, and
 * otherwise a path that does not depend on the working folder. */
firth_status firth_pin_model(firth_arena *arena, firth_open_model *model, firth_error *error);

/* The runnable lives in `arena`. It is an error if it must be made from files that have changed.
 * `uniform` lists the seeds of a derivative that are not given as arrays. */
firth_status firth_get_runnable(firth_arena *arena, const firth_open_model *model,
                                firth_premises premises, firth_strings uniform,
                                firth_runnable *runnable, firth_error *error);

/* For the job's options, its C sources, and these premises. */
firth_status firth_program_key(const firth_c_job *job, const firth_open_model *model,
                               firth_premises premises, firth_key *key, firth_error *error);

/* As firth_onnx_advise_on_input. */
const char *firth_advise_on_input(firth_arena *arena, const firth_open_model *model,
                                  const char *name);

firth_status firth_check_unchanged(firth_arena *arena, const firth_open_model *model,
                                   firth_error *error);

#endif

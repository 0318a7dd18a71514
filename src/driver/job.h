/* The sources of one compilation, C, models and a network, which are linked by name. */
#ifndef FIRTH_DRIVER_JOB_H
#define FIRTH_DRIVER_JOB_H

#include "base/file.h"
#include "driver/unit/compile.h"
#include "front/onnx/import.h"

enum { FIRTH_MOST_THREADS = 4096 };

typedef struct firth_model_file {
    const char *path;
    const char *name;  /* the file's without ".onnx", made into a C identifier */
    firth_bytes bytes; /* without a start, they are read from the path */
    const struct firth_onnx_model *parsed; /* or NULL, to read it each time */
} firth_model_file;

typedef struct firth_c_job {
    firth_arena *arena;
    firth_c_unit *unit; /* NULL without C sources */
    firth_options options;
    bool is_native; /* options.cpu is this machine's */
    FIRTH_LIST(firth_model_file) models;
    const char *network; /* the path of the one .mlir source, or NULL */
    bool is_hurried; /* a callable library is built as a whole program, which skips other functions
                      */
    firth_progress progress;
    const firth_output *compiled; /* of the unit under these options, if that is at hand */
    firth_onnx_training training;
    struct firth_inventory *inventory; /* of its models, if their weights are to be replaceable */
} firth_c_job;

/* Takes a C source, a model or a network, by its extension. */
firth_status firth_add_source(firth_c_job *job, const char *path, firth_error *error);

/* Parses the C sources, if there are any. A derivative may then say m->u for m.u. */
firth_status firth_parse_sources(firth_c_job *job, firth_error *error);

/* By its name, or by that of its file without ".onnx". NULL if there is none. */
const firth_model_file *firth_find_model(const firth_c_job *job, const char *name);

/* Where the C sources first call the model, or NULL if they do not. */
const struct c_node *firth_find_call(const firth_c_job *job, const firth_model_file *model);

/* The model that the first entry names, or else the one that no C function calls. `*model` is NULL
 * if the entry is to be a C function. */
firth_status firth_choose_model(const firth_c_job *job, const firth_model_file **model,
                                firth_error *error);

/* For a job without C sources, which has no model of that name. */
firth_status firth_fail_entry(const firth_c_job *job, const char *name, firth_error *error);

firth_status firth_fail_without_top(const firth_c_job *job, firth_error *error);

firth_strings firth_files_read(const firth_c_job *job); /* the sources, and their headers */

/* Fails if writing to the path would overwrite one of those. */
firth_status firth_protect_sources(const firth_c_job *job, const char *path, firth_error *error);

bool firth_wants_verifier(void); /* FIRTH_VERIFY=1 */

firth_status firth_require_cpu(const firth_cpu *cpu, firth_error *error);

/* The same job for the CPU, where oracles run. */
firth_c_job firth_job_on_cpu(firth_c_job job);

void firth_report_stage(const firth_c_job *job, const char *stage);

#endif

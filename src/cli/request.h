/* What the command line asks for. */
#ifndef FIRTH_CLI_REQUEST_H
#define FIRTH_CLI_REQUEST_H

#include "cli/options/training.h"
#include "driver/load/library.h"
#include "ir/network.h"
#include "run/check/results.h"
#include "run/inputs/bind.h"

/* One bit each, so that an option can name the commands that take it. */
typedef enum firth_verb {
    FIRTH_BUILD = 1,
    FIRTH_RUN = 2,
    FIRTH_CHECK = 4,
    FIRTH_BENCH = 8,
    FIRTH_EXPLAIN = 16,
    FIRTH_SHOW = 32,
    FIRTH_TRAIN = 64,
    FIRTH_TUNE = 128,
    FIRTH_CC = 256, /* its options come from FIRTH_FLAGS */
} firth_verb;

enum {
    FIRTH_CALLING = FIRTH_RUN | FIRTH_CHECK | FIRTH_BENCH,
    FIRTH_PRINTING = FIRTH_BUILD | FIRTH_EXPLAIN | FIRTH_SHOW,
};

typedef struct firth_request {
    firth_verb verb;
    firth_strings sources;
    firth_c_job job;
    const firth_model_file *model; /* the entry to call, unless that is a C function */
    const firth_network *network;  /* the top of the job's network, if it has one */
    firth_inputs inputs;
    firth_strings only, outputs;
    int64_t tokens;       /* the most to take of each of a network's results, or 0 */
    double start, budget; /* seconds: when the command began, and how long it may take or else 0 */
    firth_strictness strictness;
    firth_training_options training;
    const char *output, *expect, *view, *after, *trace, *weights, *depfile; /* NULL if not given */
    const char *schedule;         /* the file's path, or NULL */
    const char *compile_commands; /* a file, its folder or "none"; NULL to look for one */
    const char *device;           /* the name of the GPU that the entry is called on, or NULL */
    bool is_interpreted, wants_json, wants_values, wants_fortran, wants_help, names_cpu,
        names_target;
} firth_request;

/* The words after "firth", starting with the command's name. An error is a fault in usage. */
firth_status firth_parse_request(firth_arena *arena, firth_verb verb, int count, char **texts,
                                 firth_request *request, firth_error *error);

bool firth_names_a_source(const char *word); /* by its extension */

enum { FIRTH_EXIT_USAGE = 2 };

#endif

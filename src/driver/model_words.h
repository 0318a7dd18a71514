/* What training has left in a model's metadata about the columns of a port (docs/formats.md). */
#ifndef FIRTH_DRIVER_MODEL_WORDS_H
#define FIRTH_DRIVER_MODEL_WORDS_H

#include "driver/job.h"
#include "sources/source.h"

/* Those entries for all the ports, which outlast the model's file. */
typedef struct firth_metadata {
    const char *path;
    firth_strings keys, values;
} firth_metadata;

/* Each is empty if the model does not say. */
typedef struct firth_model_words {
    firth_strings fields, classes;
    firth_legend legend;
} firth_model_words;

/* It passes over the graph without reading it. */
firth_status firth_read_metadata(firth_arena *arena, const firth_model_file *file,
                                 firth_metadata *metadata, firth_error *error);

firth_status firth_find_model_words(firth_arena *arena, const firth_metadata *metadata,
                                    const char *port, firth_model_words *words, firth_error *error);

#endif

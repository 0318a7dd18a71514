/* The ONNX file on its way through training. Whatever is not changed here stays byte for byte,
 * whether or not Firth's reader knows it. */
#ifndef FIRTH_TRAIN_MODEL_FILE_H
#define FIRTH_TRAIN_MODEL_FILE_H

#include "sources/source.h"
#include "train/step/learner.h"

/* Gives the file the bytes that are to be trained, in the arena. They hold their external data, are
 * in inference mode, and have an initializer for each weight that an exporter merged with another.
 * It reads the path if the file has no bytes yet, and clears `parsed`. It recurses, so it needs the
 * compiler's thread, as firth_save_model does. */
firth_status firth_normalise_model(firth_arena *arena, firth_model_file *file, firth_error *error);

/* The initializers that, by an exporter's notes, are not the model's parameters. */
firth_status firth_list_model_constants(firth_arena *arena, const firth_model_file *file,
                                        firth_strings *names, firth_error *error);

/* One step from the user's data towards what the model was trained on: (x - shift) / scale, and
 * then its logarithm if `takes_log`. */
typedef struct firth_stored_step {
    firth_shape shape;           /* of shift and scale; it broadcasts to a row as in NumPy */
    const double *shift, *scale; /* NULL for 0 and for 1 */
    bool takes_log;
} firth_stored_step;

/* What the result should know of one column. */
typedef struct firth_stored_column {
    const char *port; /* the input that it feeds, or for the target the learner's prediction */
    bool is_target;   /* its steps are undone after the prediction, last first */
    firth_shape row;  /* of the data, which the model may declare with other axes */
    FIRTH_LIST(firth_stored_step) steps;
    firth_strings fields, classes; /* for metadata_props, as "PORT.fields" and "PORT.classes" */
    firth_legend legend;           /* as "PORT.words" */
} firth_stored_column;

typedef FIRTH_LIST(firth_stored_column) firth_stored_columns;

/* Fails if firth_save_model would refuse these columns, so that it is known before training. */
firth_status firth_check_stored_columns(firth_arena *arena, const firth_model_file *file,
                                        firth_stored_columns columns, firth_error *error);

/* Replaces `path` by a normalised file with those of the learner's weights that are its own. The
 * model's inputs and results keep their names, and take and give the user's own units. Like the
 * check, it leaves nothing in the arena. */
firth_status firth_save_model(firth_arena *arena, const firth_model_file *file,
                              const firth_learner *learner, firth_stored_columns columns,
                              const char *path, firth_error *error);

#endif

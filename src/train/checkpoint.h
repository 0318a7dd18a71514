/* A checkpoint is a safetensors file of a learner's weights and moments, by name, with notes.
 *
 * It holds nothing that depends on generated code. Every later release must read each version. */
#ifndef FIRTH_TRAIN_CHECKPOINT_H
#define FIRTH_TRAIN_CHECKPOINT_H

#include "train/step/learner.h"

/* UTF-8 text, or else numbers. Keys that start with "firth." are the format's own. */
typedef struct firth_saved_note {
    const char *key, *text;
    const double *numbers;
    int64_t count;
} firth_saved_note;

typedef FIRTH_LIST(firth_saved_note) firth_saved_notes;

const char *firth_find_note(firth_saved_notes notes, const char *key); /* its text, or NULL */

/* Whenever the process or the machine stops, `path` holds the old checkpoint or the new. A write
 * that is cut short leaves one file beside it, which the next takes over. Nothing stays in the
 * arena. */
firth_status firth_write_checkpoint(firth_arena *arena, const char *path,
                                    const firth_learner *learner, firth_saved_notes notes,
                                    firth_error *error);

typedef struct firth_checkpoint {
    const char *path;
    firth_saved_notes notes;
    FIRTH_LIST(struct firth_saved_tensor) tensors;
} firth_checkpoint;

/* Reads all of it into the arena, and refuses a damaged file or a newer version. It needs no
 * learner, so the notes can be looked at first. */
firth_status firth_read_checkpoint(firth_arena *arena, const char *path,
                                   firth_checkpoint *checkpoint, firth_error *error);

/* Sets the weights and moments. It changes nothing if the checkpoint has other weights or moments.
 */
firth_status firth_restore_checkpoint(firth_arena *arena, const firth_checkpoint *checkpoint,
                                      firth_learner *learner, firth_error *error);

#endif

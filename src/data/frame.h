/* A frame is a handle on a version. A version never changes: each call makes a new one, which keeps
 * the one before it alive, and the last frame or iterator to let go of it frees it. */
#ifndef FIRTH_DATA_FRAME_H
#define FIRTH_DATA_FRAME_H

#include "data/column.h"
#include "data/order.h"

typedef struct firth_frame_version {
    firth_arena *arena;
    struct firth_frame_version *earlier;
    _Atomic int64_t holds;

    firth_columns columns;
    int64_t all_rows; /* that the columns have, or FIRTH_UNKNOWN_ROWS */
    firth_order order;
} firth_frame_version;

struct firth_frame {
    firth_frame_version *version;
};

firth_frame_version *firth_hold_version(firth_frame_version *version);
void firth_drop_version(firth_frame_version *version);

/* Edits a copy of the frame's version. */
typedef firth_status firth_frame_edit(firth_arena *arena, firth_frame_version *version,
                                      const void *data, firth_error *error);

/* The frame and the error may be NULL, as they come from the caller. */
firth_status firth_edit_frame(firth_frame *frame, firth_frame_edit *edit, const void *data,
                              firth_error *error);

/* Adds the column, or puts it in the place of one with its name. */
firth_status firth_set_column(firth_arena *arena, firth_frame_version *version,
                              const firth_column *column, firth_error *error);

const firth_column *firth_look_up_column(const firth_frame_version *version, const char *name);
firth_status firth_need_column(firth_arena *arena, const firth_frame_version *version,
                               const char *name, const firth_column **column, firth_error *error);

/* What the caller gives for a new column. */
typedef struct firth_column_request {
    const char *name;
    int input_count;
    const char *const *inputs;
} firth_column_request;

firth_status firth_check_column_name(const char *name, firth_error *error);

/* Tuples give their members. */
firth_status firth_need_columns(firth_arena *arena, const firth_frame_version *version, int count,
                                const char *const *names, firth_columns *columns,
                                firth_error *error);

/* Checks the name too, and that there is an input. */
firth_status firth_need_inputs(firth_arena *arena, const firth_frame_version *version,
                               const firth_column_request *request, firth_columns *inputs,
                               firth_error *error);

int64_t firth_epoch_rows(const firth_frame_version *version); /* or FIRTH_UNKNOWN_ROWS */
firth_status firth_need_rows(const firth_frame_version *version, int64_t *rows, firth_error *error);

/* Writes `reason` as an error at the place that a column's row comes from: a file and line, an
 * image, or else the row's number. */
void firth_blame_row(const firth_frame *frame, const char *column, int64_t row, const char *reason,
                     firth_error *error);

/* The number of the row that the last next or peek has failed at, or -1. */
int64_t firth_failed_row(const firth_iterator *iterator);

/* For a GPU, each batch is assembled in pinned memory, and uploaded by whoever has computed it. */
firth_status firth_open_iterator_for(firth_target device, const firth_frame *frame,
                                     const firth_batching *batching, firth_iterator **iterator,
                                     firth_error *error);

/* The batch's columns on that device, which last as long as it does. A ragged one is the host's. */
const firth_data *firth_resident_columns(const firth_batch *batch);

/* For the batches that the caller's own thread computes, if it prefetches none. */
void firth_lend_team(firth_iterator *iterator, firth_team team);

#endif

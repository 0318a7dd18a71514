/* Frames: lazy tables. A frame says how to get each named column of a row, and in what order the
 * rows come. Nothing is computed until an iterator asks, and memory does not grow with the rows.
 *
 * A row keeps its number, from 0, however the frame is shuffled or cut, and columns are looked up
 * by that number. A call that changes a frame changes no copy or iterator that was made before, and
 * nothing at all if it fails. A new column replaces one of the same name, which it may read.
 *
 * Threads: any for calls that take a const frame, and otherwise one at a time on a frame. */
#ifndef FIRTH_PUBLIC_FRAME_H
#define FIRTH_PUBLIC_FRAME_H

#include "arrow.h"
#include "module.h"

typedef struct firth_frame firth_frame;

enum { FIRTH_UNKNOWN_ROWS = -1 };

/* With FIRTH_UNKNOWN_ROWS, the first array or file tells. */
firth_status firth_open_frame(int64_t rows, firth_frame **frame, firth_error *error);
firth_status firth_copy_frame(const firth_frame *frame, firth_frame **copy, firth_error *error);

/* Takes NULL too. Its copies and iterators stay usable. */
void firth_close_frame(firth_frame *frame);

/* Stored columns */

/* The first axis counts rows. The elements are not copied, and must last as long as any frame or
 * iterator that has the column. */
firth_status firth_add_array(firth_frame *frame, const char *name, const firth_data *array,
                             firth_error *error);

/* `spec` is a path, and after a colon what to take of it: "x.npy", "all.npz:x", "t.csv:a,b,c",
 * "images", "images:label". A file that gives several columns of one call is read once. */
firth_status firth_add_files(firth_frame *frame, int count, const char *const *names,
                             const char *const *specs, firth_error *error);

/* Adds each column that holds numbers, lists of numbers or words. The stream is read to its end and
 * released, even if this fails. */
firth_status firth_add_arrow(firth_frame *frame, struct ArrowArrayStream *stream,
                             firth_error *error);

/* Derived columns */

/* The row that a callback is asked for. */
typedef struct firth_row {
    int64_t number, epoch;
    bool evaluation; /* the iterator wants no random changes */
    uint64_t key;    /* random bits, from the iterator's seed, the epoch, the row and the column */
} firth_row;

/* The row's draw of that index, uniform in [0, 1). It depends on nothing but the key. */
double firth_draw_uniform(const firth_row *row, uint64_t index);

/* Fills `result` from one row of each input, which it must not write. With prefetch it runs on
 * streams, several at once if there are several. If it fails it may write a message. */
typedef firth_status firth_row_function(void *data, const firth_row *row, const firth_data *inputs,
                                        firth_data *result, firth_error *error);

/* Where a column leaves something open, its callback gets a result without elements. It completes
 * the dtype, rank and shape, and calls this for the elements, with the very `row` that it got. */
firth_status firth_size_row(const firth_row *row, firth_data *result, firth_error *error);

/* One row of a column. */
typedef struct firth_column_info {
    const char *name;
    firth_dtype dtype;             /* FIRTH_NO_DTYPE if only the rows tell */
    int rank;                      /* or FIRTH_UNKNOWN_RANK, likewise */
    int64_t shape[FIRTH_MAX_RANK]; /* FIRTH_UNKNOWN_EXTENT where rows differ, and are padded */

    /* Firth sets the rest. */
    const char *const *classes; /* the words that its numbers stand for, if they do */
    int class_count;
    const char *const *fields; /* the names along its one axis, if a table gave them */
    int field_count;
    const char *const *members; /* of a tuple, which has no dtype or shape */
    int member_count;

    uint64_t reserved[6];
} firth_column_info;

/* In these five, a tuple among the `inputs` stands for its members. A callback may have none. */
firth_status firth_add_callback(firth_frame *frame, const firth_column_info *column,
                                int input_count, const char *const *inputs,
                                firth_row_function *function, void *data, firth_error *error);

/* The columns feed the module's inputs of their names, or else its required inputs in order, and
 * are cast to suit. `result` is NULL for its last result if that is "return", and otherwise its
 * first. A model with one more axis than the rows takes many at once. The frame holds the module,
 * which may be closed. */
firth_status firth_add_compiled(firth_frame *frame, const char *name, int input_count,
                                const char *const *inputs, firth_module *module, const char *result,
                                firth_error *error);

/* Columns of one shape, along a new first axis; and scalars and vectors, end to end. Different
 * dtypes become float64, or float32 where that holds them all. */
firth_status firth_add_stack(firth_frame *frame, const char *name, int input_count,
                             const char *const *inputs, firth_error *error);
firth_status firth_add_join(firth_frame *frame, const char *name, int input_count,
                            const char *const *inputs, firth_error *error);

/* One name for several columns. */
firth_status firth_add_tuple(firth_frame *frame, const char *name, int input_count,
                             const char *const *inputs, firth_error *error);

/* Adds `input` after some maps, as in "resize:64x64,flip,scale:1/255,standardise". They are
 *     cast:DTYPE  labels:N  one-hot[:N]  log[:OFFSET]  scale:X  shift:X  reshape:AxB  chw
 *     standardise[:element|channel|all]  resize:HxW  crop:HxW  random-crop:HxW[+PADDING]
 *     resize-nearest:HxW  flip[:vertical]  jitter:AMOUNT[/CONTRAST/SATURATION/HUE]  seed:N
 * `standardise` reads every row of `sample` now, once, through that frame's own column `input` and
 * the maps before it, without their randomness. NULL is `frame` itself. */
firth_status firth_add_maps(firth_frame *frame, const char *name, const char *input,
                            const char *maps, const firth_frame *sample, firth_error *error);

/* The order of rows */

/* Gives each epoch an order of its own. A seed gives the same orders in every release. */
firth_status firth_shuffle_frame(firth_frame *frame, uint64_t seed, firth_error *error);

/* Moves `count` rows, chosen by the seed, to a new frame. They are the same in every epoch, even if
 * the frame is shuffled, in which case both parts still are. */
firth_status firth_split_frame(firth_frame *frame, int64_t count, uint64_t seed,
                               firth_frame **taken, firth_error *error);

/* Both keep some places of each epoch's order: a run of them, or every `count`th from `index`. */
firth_status firth_slice_frame(firth_frame *frame, int64_t first, int64_t count,
                               firth_error *error);
firth_status firth_shard_frame(firth_frame *frame, int64_t index, int64_t count,
                               firth_error *error);

/* Inspecting */

/* The infos live as long as the frame, and are NULL if there is no such column. */
int64_t firth_row_count(const firth_frame *frame); /* in an epoch, or FIRTH_UNKNOWN_ROWS */
int firth_column_count(const firth_frame *frame);
const firth_column_info *firth_column_at(const firth_frame *frame, int index);
const firth_column_info *firth_column_named(const firth_frame *frame, const char *name);

#endif

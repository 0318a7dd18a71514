/* Iterators: a frame's rows in batches, epoch after epoch. Only the columns that are asked for are
 * computed, with those that they need, each once a row. Buffers are recycled, so that a steady
 * epoch allocates nothing.
 *
 * Threads: one at a time on an iterator. */
#ifndef FIRTH_PUBLIC_ITERATOR_H
#define FIRTH_PUBLIC_ITERATOR_H

#include "frame.h"
#include "stream.h"

typedef struct firth_iterator firth_iterator;

typedef enum firth_last_batch {
    FIRTH_LAST_SHORT = 0,
    FIRTH_LAST_DROP = 1,
    FIRTH_LAST_PAD = 2, /* every batch has the same number of rows, and a mask */
} firth_last_batch;

/* Everything is copied, except that the streams must outlast the iterator. */
typedef struct firth_batching {
    const char *const *columns; /* none means all but tuples; a tuple gives its members in turn */
    int column_count;
    int64_t size; /* of a batch, over all ranks; 0 is 1 */
    firth_last_batch last;
    double padding; /* fills out ragged rows and padded batches */

    /* Each rank gets a run of each batch. The first `size % ranks` have one row more than the rest,
     * which may have none. All ranks get the same number of batches. 0 ranks is 1. */
    int rank, ranks;

    uint64_t seed;   /* of the random draws */
    bool evaluation; /* nothing is flipped or jittered, and crops are central */

    int prefetch;                 /* how many batches to prepare ahead */
    int workers;                  /* the streams that do so; 0 is 1 */
    firth_stream *const *streams; /* those, or NULL for its own; a batch never fails one */
    int64_t epochs;               /* prefetch runs on into the epochs below this, and no others */

    uint64_t reserved[12];
} firth_batching;

/* How many of an epoch's rows have been given, over all ranks. */
typedef struct firth_cursor {
    int64_t epoch, position;
} firth_cursor;

typedef struct firth_batch {
    firth_cursor cursor; /* where the whole batch starts */
    int64_t all_rows;    /* in the whole batch */
    int64_t first_row;   /* where this rank's run starts in it */
    int64_t count;       /* the rows of that run, without padding */
    const int64_t *rows; /* their numbers */

    int column_count;
    const firth_data *columns; /* the first axis counts rows; aligned to 64 bytes */

    /* Booleans, true where there is data. A ragged column's has the first axis and those that vary,
     * and any other column's is all zeros. `mask` has the first axis, under FIRTH_LAST_PAD. */
    const firth_data *masks;
    firth_data mask;
} firth_batch;

firth_status firth_open_iterator(const firth_frame *frame, const firth_batching *batching,
                                 firth_iterator **iterator, firth_error *error);

/* Takes NULL too. It waits for rows that are being computed, so with prefetch it is refused on a
 * stream's thread, like the next three, and the iterator stays open. */
firth_status firth_close_iterator(firth_iterator *iterator, firth_error *error);

/* The batch lasts until the next firth_next_batch or firth_seek_cursor. After an epoch's last batch
 * it gives NULL, once, and moves to the next epoch. A row that fails is named, when its batch is
 * asked for and no sooner. The cursor then stays, so that the batch can be tried again. */
firth_status firth_next_batch(firth_iterator *iterator, const firth_batch **batch,
                              firth_error *error);

/* What firth_next_batch will give, without moving and without computing it twice. */
firth_status firth_peek_batch(firth_iterator *iterator, const firth_batch **batch,
                              firth_error *error);

/* Any position up to the frame's rows will do, and takes the same time. */
firth_status firth_seek_cursor(firth_iterator *iterator, firth_cursor cursor, firth_error *error);
firth_cursor firth_tell_cursor(const firth_iterator *iterator);

int64_t firth_batch_count(const firth_iterator *iterator); /* in a whole epoch */

#endif

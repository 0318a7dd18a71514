/* Computing one batch. A plan lists the columns that are needed, each once and after its inputs. A
 * tray holds a batch and all that is needed to fill it, so trays can be filled side by side. */
#ifndef FIRTH_DATA_ASSEMBLY_H
#define FIRTH_DATA_ASSEMBLY_H

#include "data/column.h"
#include "data/order.h"

typedef struct firth_batch_plan firth_batch_plan;

/* The batching's size and ranks are at least 1, and its columns and streams are not looked at. */
const firth_batch_plan *firth_plan_batches(firth_arena *arena, firth_columns outputs,
                                           firth_order order, int64_t rows,
                                           const firth_batching *batching);

typedef struct firth_tray {
    firth_batch batch;    /* first, so that it leads back here */
    firth_data *resident; /* its columns, on the tray's device if they are fixed */
    int64_t failed_row;   /* or -1 */
    firth_team team;      /* that may help to fill it */
    struct firth_tray_state *state;
} firth_tray;

/* Its buffers go with the arena, which it does not use afterwards. */
firth_status firth_make_tray(firth_arena *arena, const firth_batch_plan *plan, firth_target device,
                             firth_tray *tray, firth_error *error);

/* There must be a row at the cursor. `is_unwanted` may be NULL; once it is set, this ends early
 * with FIRTH_CANCELLED. */
firth_status firth_fill_tray(firth_tray *tray, firth_cursor cursor, const _Atomic bool *is_unwanted,
                             firth_error *error);

#endif

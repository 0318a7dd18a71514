/* A batch is computed in pieces that fit the cache, each through all of the columns. A fixed output
 * is computed in its place in the batch. The rows of any other are put aside, and padded once the
 * largest is known. */
#include "data/assembly.h"

#include "base/map.h"
#include "data/convert.h"
#include "run/data.h"
#include "run/device.h"

#include <fenv.h>
#include <stdlib.h>
#include <string.h>

enum { PIECE_BYTES = 128 << 10 };

typedef struct step {
    const firth_column *column;
    int index;
    FIRTH_LIST(int) inputs; /* earlier steps */
    bool is_output, is_fixed;
} step;

struct firth_batch_plan {
    FIRTH_LIST(step *) steps;
    FIRTH_LIST(int) outputs; /* steps */
    firth_order order;
    int64_t rows;
    firth_batching batching;
    int64_t room;       /* the most rows in this rank's batch */
    int64_t piece_rows; /* at least 1 */
};

static int64_t least(int64_t a, int64_t b) {
    return a < b ? a : b;
}

/* Planning */

static step *plan_column(firth_arena *arena, firth_batch_plan *plan, firth_map *planned,
                         const firth_column *column) {
    step *s = firth_get(planned, column);
    if (s) return s;
    s = FIRTH_NEW(arena, step);
    FIRTH_EACH (input, column->inputs)
        FIRTH_PUSH(arena, s->inputs, plan_column(arena, plan, planned, *input)->index);
    s->column = column;
    s->index = plan->steps.count;
    s->is_fixed = firth_is_fixed(&column->info);
    FIRTH_PUSH(arena, plan->steps, s);
    firth_put(planned, column, s);
    return s;
}

static int64_t choose_piece_rows(const firth_batch_plan *plan) {
    int64_t largest = 1;
    bool wants_many = false;
    FIRTH_EACH (s, plan->steps) {
        if (!(*s)->is_fixed) return 1;
        firth_data form = firth_form_of(&(*s)->column->info);
        if (firth_data_size(&form) > largest) largest = firth_data_size(&form);
        wants_many |= (*s)->column->wants_many_rows;
    }
    int64_t rows = wants_many ? plan->room : least(plan->room, PIECE_BYTES / largest);
    return rows ? rows : 1;
}

const firth_batch_plan *firth_plan_batches(firth_arena *arena, firth_columns outputs,
                                           firth_order order, int64_t rows,
                                           const firth_batching *batching) {
    firth_batch_plan *plan = FIRTH_NEW(arena, firth_batch_plan);
    *plan = (firth_batch_plan){.order = order, .rows = rows, .batching = *batching};
    firth_map planned = {.arena = arena};
    FIRTH_EACH (output, outputs) {
        step *s = plan_column(arena, plan, &planned, *output);
        s->is_output = true;
        FIRTH_PUSH(arena, plan->outputs, s->index);
    }
    int64_t size = batching->last == FIRTH_LAST_PAD ? batching->size : least(batching->size, rows);
    plan->room = size / batching->ranks + (size % batching->ranks != 0);
    plan->piece_rows = choose_piece_rows(plan);
    return plan;
}

/* Trays */

/* What a tray has for one step. */
typedef struct bin {
    firth_piece piece;
    firth_buffer storage; /* of a piece, unless that lies in `whole` */

    /* Of an output. */
    firth_data all, mask;
    firth_buffer whole, mask_storage;
    firth_buffer aside, forms; /* the rows' elements end to end, and a firth_data for each */
    int64_t aside_size;

    /* Of a fixed output for a GPU. */
    firth_gpu_pinned pinned; /* in place of `whole` */
    void *uploaded;
} bin;

typedef struct firth_tray_state {
    const firth_batch_plan *plan;
    firth_target device;
    bin *bins;
    firth_buffer scratch;
    int64_t *rows;
    bool *row_mask;
    firth_data *columns, *masks;
} tray_state;

static void free_buffers(void *data) {
    tray_state *t = data;
    for (bin *s = t->bins; s < t->bins + t->plan->steps.count; s++) {
        free(s->storage.bytes);
        free(s->whole.bytes);
        free(s->mask_storage.bytes);
        free(s->aside.bytes);
        free(s->forms.bytes);
        if (t->device) firth_gpu_unpin(firth_api_of(t->device), s->pinned);
    }
    free(t->scratch.bytes);
}

static firth_data rows_of(const firth_data *form, int64_t count) {
    firth_data rows = {.dtype = form->dtype, .rank = form->rank + 1, .shape = {count}};
    memcpy(rows.shape + 1, form->shape, (size_t)form->rank * sizeof *form->shape);
    return rows;
}

static firth_status give_storage(firth_data *data, firth_buffer *buffer, firth_error *error) {
    FIRTH_TRY(firth_grow_buffer(buffer, firth_data_size(data), 0, error));
    data->elements = buffer->bytes;
    return FIRTH_OK;
}

static firth_status make_bin(firth_arena *arena, tray_state *t, const step *s, firth_error *error) {
    const firth_batch_plan *plan = t->plan;
    bin *b = &t->bins[s->index];
    b->piece = (firth_piece){.column = s->column,
                             .seed = plan->batching.seed,
                             .evaluation = plan->batching.evaluation,
                             .inputs = FIRTH_NEW_ARRAY(arena, firth_data, s->inputs.count),
                             .row_inputs = FIRTH_NEW_ARRAY(arena, firth_data, s->inputs.count),
                             .storage = &b->storage,
                             .scratch = &t->scratch};
    if (!s->is_fixed)
        return firth_grow_buffer(&b->forms, plan->room * (int64_t)sizeof(firth_data), 0, error);
    firth_data form = firth_form_of(&s->column->info);
    b->piece.result = rows_of(&form, plan->piece_rows);
    if (!s->is_output) return give_storage(&b->piece.result, &b->storage, error);
    b->all = rows_of(&form, plan->room);
    if (!t->device) return give_storage(&b->all, &b->whole, error);
    int64_t size = firth_data_size(&b->all);
    FIRTH_TRY(firth_allocate_on(t->device, arena, size, &b->uploaded, error));
    FIRTH_TRY(firth_gpu_pin(firth_api_of(t->device), size, &b->pinned, error));
    b->all.elements = b->pinned.data;
    return FIRTH_OK;
}

firth_status firth_make_tray(firth_arena *arena, const firth_batch_plan *plan, firth_target device,
                             firth_tray *tray, firth_error *error) {
    tray_state *t = FIRTH_NEW(arena, tray_state);
    *t = (tray_state){.plan = plan,
                      .device = device,
                      .bins = FIRTH_NEW_ARRAY(arena, bin, plan->steps.count),
                      .rows = FIRTH_NEW_ARRAY(arena, int64_t, plan->room),
                      .row_mask = FIRTH_NEW_ARRAY(arena, bool, plan->room),
                      .columns = FIRTH_NEW_ARRAY(arena, firth_data, plan->outputs.count),
                      .masks = FIRTH_NEW_ARRAY(arena, firth_data, plan->outputs.count)};
    firth_defer(arena, free_buffers, t);
    *tray = (firth_tray){.resident = FIRTH_NEW_ARRAY(arena, firth_data, plan->outputs.count),
                         .failed_row = -1,
                         .state = t};
    FIRTH_EACH (s, plan->steps)
        FIRTH_TRY(make_bin(arena, t, *s, error));
    return FIRTH_OK;
}

/* Computing */

/* Only the axes that a column says may differ are padded. */
static firth_status check_like_first(firth_piece *piece, const firth_data *first,
                                     const firth_data *row) {
    bool is_alike = row->dtype == first->dtype && row->rank == first->rank;
    if (piece->column->info.rank == FIRTH_UNKNOWN_RANK)
        for (int axis = 0; is_alike && axis < row->rank; axis++)
            is_alike = row->shape[axis] == first->shape[axis];
    if (is_alike) return FIRTH_OK;
    return firth_refuse_row(
        piece, 0,
        "it is %s %s, but an earlier row is %s %s; state the column's dtype, "
        "and its shape with the axes that vary",
        firth_name_dtype(row->dtype), firth_show_shape(row->rank, row->shape, NULL).text,
        firth_name_dtype(first->dtype), firth_show_shape(first->rank, first->shape, NULL).text);
}

static firth_status put_aside(bin *b, int64_t index) {
    firth_data *forms = (firth_data *)b->forms.bytes, row = firth_row_at(&b->piece.result, 0);
    if (index)
        FIRTH_TRY(check_like_first(&b->piece, &forms[0], &row));
    else
        b->aside_size = 0;
    forms[index] = row;
    int64_t size = firth_data_size(&row);
    FIRTH_TRY(firth_grow_buffer(&b->aside, b->aside_size + size, b->aside_size, b->piece.error));
    memcpy(b->aside.bytes + b->aside_size, row.elements, (size_t)size);
    b->aside_size += size;
    return FIRTH_OK;
}

static firth_status compute_piece(firth_tray *tray, const step *s, int64_t first, int64_t count,
                                  firth_error *error) {
    tray_state *t = tray->state;
    bin *b = &t->bins[s->index];
    firth_piece *piece = &b->piece;
    piece->count = piece->result.shape[0] = count;
    piece->rows = t->rows + first;
    piece->epoch = tray->batch.cursor.epoch;
    piece->failed_row = -1;
    piece->error = error;
    piece->team = tray->team;
    for (int i = 0; i < s->inputs.count; i++)
        piece->inputs[i] = t->bins[s->inputs.items[i]].piece.result;
    if (!s->is_fixed)
        piece->result.elements = NULL;
    else if (s->is_output)
        piece->result.elements = firth_row_at(&b->all, first).elements;
    firth_status status = s->column->compute(piece);
    if (status == FIRTH_OK && s->is_output && !s->is_fixed) status = put_aside(b, first);
    if (status != FIRTH_OK) tray->failed_row = piece->failed_row;
    return status;
}

/* Padding */

/* Copies a row into the corner of a larger one. A NULL `from` stands for bytes of 1. */
static void copy_corner(char *to, const int64_t *room, const char *from, const int64_t *shape,
                        int rank, int64_t size) {
    int64_t to_stride = size, from_stride = size;
    for (int axis = 1; axis < rank; axis++) {
        to_stride *= room[axis];
        from_stride *= shape[axis];
    }
    int64_t count = rank ? shape[0] : 1;
    if (to_stride != from_stride)
        for (int64_t i = 0; from_stride && i < count; i++)
            copy_corner(to + i * to_stride, room + 1, from ? from + i * from_stride : NULL,
                        shape + 1, rank - 1, size);
    else if (from)
        memcpy(to, from, (size_t)(count * from_stride));
    else
        memset(to, 1, (size_t)(count * from_stride));
}

static firth_data varying_axes(const firth_column_info *info, const firth_data *row) {
    firth_data mask = {.dtype = FIRTH_BOOLEAN};
    for (int axis = 0; axis < info->rank; axis++)
        if (info->shape[axis] == FIRTH_UNKNOWN_EXTENT) mask.shape[mask.rank++] = row->shape[axis];
    return mask;
}

static firth_data widest_row(const firth_column_info *info, const firth_data *forms,
                             int64_t count) {
    firth_data widest = count ? forms[0] : firth_form_of(info);
    if (!widest.dtype) widest.dtype = FIRTH_FLOAT32;
    if (widest.rank < 0) widest.rank = 0;
    for (int axis = 0; axis < widest.rank; axis++) {
        if (widest.shape[axis] < 0) widest.shape[axis] = 0;
        for (int64_t i = 1; i < count; i++)
            if (forms[i].shape[axis] > widest.shape[axis])
                widest.shape[axis] = forms[i].shape[axis];
    }
    return widest;
}

static firth_status mask_rows(bin *b, const firth_data *widest, int64_t count, int64_t padded,
                              firth_error *error) {
    const firth_column_info *info = &b->piece.column->info;
    const firth_data *forms = (const firth_data *)b->forms.bytes;
    firth_data room = varying_axes(info, widest);
    if (!room.rank) return FIRTH_OK;
    b->mask = rows_of(&room, padded);
    FIRTH_TRY(give_storage(&b->mask, &b->mask_storage, error));
    memset(b->mask.elements, 0, (size_t)firth_data_size(&b->mask));
    for (int64_t i = 0; i < count; i++)
        copy_corner(firth_row_at(&b->mask, i).elements, room.shape, NULL,
                    varying_axes(info, &forms[i]).shape, room.rank, 1);
    return FIRTH_OK;
}

static firth_status fill_padding(bin *b, int64_t first_row, double padding, firth_error *error) {
    int64_t count = (b->all.shape[0] - first_row) * firth_length_from(&b->all, 1);
    if (firth_fill_with(b->all.dtype, firth_row_at(&b->all, first_row).elements, count, padding))
        return FIRTH_OK;
    return FIRTH_REFUSE(error, "'%s' is %s, which cannot hold the padding %g",
                        b->piece.column->info.name, firth_name_dtype(b->all.dtype), padding);
}

static firth_status pad_rows(bin *b, int64_t count, int64_t padded, double padding,
                             firth_error *error) {
    const firth_data *forms = (const firth_data *)b->forms.bytes;
    firth_data widest = widest_row(&b->piece.column->info, forms, count);
    b->all = rows_of(&widest, padded);
    FIRTH_TRY(give_storage(&b->all, &b->whole, error));
    if (!count || firth_data_size(&b->all) != b->aside_size)
        FIRTH_TRY(fill_padding(b, 0, padding, error));
    const char *from = b->aside.bytes;
    for (int64_t i = 0; i < count; i++) {
        copy_corner(firth_row_at(&b->all, i).elements, widest.shape, from, forms[i].shape,
                    widest.rank, firth_dtype_size(widest.dtype));
        from += firth_data_size(&forms[i]);
    }
    return mask_rows(b, &widest, count, padded, error);
}

static firth_status finish_batch(firth_tray *tray, firth_error *error) {
    tray_state *t = tray->state;
    const firth_batch_plan *plan = t->plan;
    bool pads = plan->batching.last == FIRTH_LAST_PAD;
    int64_t count = tray->batch.count, padded = pads ? plan->room : count;
    for (int i = 0; i < plan->outputs.count; i++) {
        const step *s = plan->steps.items[plan->outputs.items[i]];
        bin *b = &t->bins[s->index];
        b->all.shape[0] = padded;
        if (!s->is_fixed)
            FIRTH_TRY(pad_rows(b, count, padded, plan->batching.padding, error));
        else if (count < padded)
            FIRTH_TRY(fill_padding(b, count, plan->batching.padding, error));
        t->columns[i] = b->all;
        t->masks[i] = b->mask;
    }
    if (!pads) return FIRTH_OK;
    for (int64_t i = 0; i < padded; i++)
        t->row_mask[i] = i < count;
    tray->batch.mask = (firth_data){FIRTH_BOOLEAN, 1, {padded}, .elements = t->row_mask};
    return FIRTH_OK;
}

/* Filling */

static void start_batch(firth_tray *tray, firth_cursor cursor) {
    const tray_state *t = tray->state;
    const firth_batching *b = &t->plan->batching;
    int64_t all = least(b->size, t->plan->rows - cursor.position);
    int64_t share = all / b->ranks, longer = all % b->ranks;
    tray->failed_row = -1;
    tray->batch = (firth_batch){.cursor = cursor,
                                .all_rows = all,
                                .first_row = b->rank * share + least(b->rank, longer),
                                .count = share + (b->rank < longer),
                                .rows = t->rows,
                                .column_count = t->plan->outputs.count,
                                .columns = t->columns,
                                .masks = t->masks};
    firth_find_rows(t->plan->order, cursor.epoch, cursor.position + tray->batch.first_row,
                    tray->batch.count, t->rows);
}

static firth_status upload(firth_tray *tray, firth_error *error) {
    const tray_state *t = tray->state;
    for (int i = 0; i < t->plan->outputs.count; i++) {
        firth_data *column = &tray->resident[i];
        void *uploaded = t->bins[t->plan->outputs.items[i]].uploaded;
        *column = t->columns[i];
        if (!uploaded) continue;
        FIRTH_TRY(firth_copy_bytes(t->device, uploaded, column->elements, firth_data_size(column),
                                   error));
        column->elements = uploaded;
        column->device = t->device;
    }
    return FIRTH_OK;
}

static firth_status compute_batch(firth_tray *tray, const _Atomic bool *is_unwanted,
                                  firth_error *error) {
    const firth_batch_plan *plan = tray->state->plan;
    for (int64_t first = 0; first < tray->batch.count; first += plan->piece_rows) {
        int64_t count = least(plan->piece_rows, tray->batch.count - first);
        FIRTH_EACH (s, plan->steps) {
            if (is_unwanted && *is_unwanted)
                return firth_fail(error, FIRTH_NOWHERE, FIRTH_CANCELLED, "the batch is not wanted");
            FIRTH_TRY(compute_piece(tray, *s, first, count, error));
        }
    }
    FIRTH_TRY(finish_batch(tray, error));
    return upload(tray, error);
}

firth_status firth_fill_tray(firth_tray *tray, firth_cursor cursor, const _Atomic bool *is_unwanted,
                             firth_error *error) {
    fenv_t callers;
    feholdexcept(&callers);
    start_batch(tray, cursor);
    firth_status status = compute_batch(tray, is_unwanted, error);
    fesetenv(&callers);
    return status;
}

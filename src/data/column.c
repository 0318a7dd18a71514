#include "data/column.h"

#include "data/order.h"
#include "run/data.h"
#include "run/memory/allocator.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ALIGNMENT = 64 };

firth_column *firth_derive_column(firth_arena *arena, const char *name, firth_columns inputs,
                                  firth_compute *compute, const void *data) {
    firth_column *column = FIRTH_NEW(arena, firth_column);
    *column = (firth_column){.inputs = inputs, .compute = compute, .data = data};
    column->info.name = firth_copy_string(arena, name);
    FIRTH_EACH (input, inputs)
        if (!column->origin) column->origin = (*input)->origin;
    if (!inputs.count) return column;
    const firth_column *first = inputs.items[0];
    column->info.dtype = first->info.dtype;
    column->info.rank = first->info.rank;
    memcpy(column->info.shape, first->info.shape, sizeof column->info.shape);
    return column;
}

firth_columns firth_one_column(firth_arena *arena, const firth_column *column) {
    firth_columns columns = {0};
    FIRTH_PUSH(arena, columns, column);
    return columns;
}

/* Forms */

bool firth_is_open(const firth_column_info *info) {
    return info->dtype == FIRTH_NO_DTYPE || info->rank == FIRTH_UNKNOWN_RANK;
}

bool firth_is_fixed(const firth_column_info *info) {
    for (int axis = 0; axis < info->rank; axis++)
        if (info->shape[axis] == FIRTH_UNKNOWN_EXTENT) return false;
    return !firth_is_open(info);
}

bool firth_has_same_shape(const firth_column_info *a, const firth_column_info *b) {
    for (int axis = 0; axis < a->rank; axis++)
        if (a->shape[axis] != b->shape[axis]) return false;
    return a->rank == b->rank;
}

firth_status firth_check_form(const firth_column_info *info, firth_error *error) {
    if (info->dtype != FIRTH_NO_DTYPE && !firth_stored_type(info->dtype))
        return FIRTH_REFUSE(error, "the column '%s' has an unknown dtype", info->name);
    if (info->rank < FIRTH_UNKNOWN_RANK || info->rank >= FIRTH_MAX_RANK)
        return FIRTH_REFUSE(error, "a row of '%s' has %d axes, and may have at most %d", info->name,
                            info->rank, FIRTH_MAX_RANK - 1);
    firth_data least = {.dtype = FIRTH_FLOAT64};
    for (int axis = 0; axis < info->rank; axis++)
        if (info->shape[axis] != FIRTH_UNKNOWN_EXTENT)
            least.shape[least.rank++] = info->shape[axis];
    if (firth_data_size(&least) >= 0) return FIRTH_OK;
    return FIRTH_REFUSE(error, "the rows of '%s' have an impossible shape", info->name);
}

firth_status firth_check_stated(const firth_column_info *info, firth_error *error) {
    if (info->members) return FIRTH_REFUSE(error, "'%s' is a tuple, not one column", info->name);
    if (!firth_is_open(info)) return FIRTH_OK;
    return FIRTH_REFUSE(error, "the column '%s' must state its dtype and shape for this",
                        info->name);
}

firth_data firth_form_of(const firth_column_info *info) {
    firth_data form = {.dtype = info->dtype, .rank = info->rank};
    memcpy(form.shape, info->shape, sizeof form.shape);
    return form;
}

int64_t firth_dtype_size(firth_dtype dtype) {
    return firth_type_size(firth_stored_type(dtype));
}

int64_t firth_length_from(const firth_data *data, int axis) {
    int64_t length = 1;
    for (; axis < data->rank; axis++)
        length *= data->shape[axis];
    return length;
}

firth_data firth_row_at(const firth_data *rows, int64_t index) {
    firth_data row = {.dtype = rows->dtype, .rank = rows->rank - 1};
    memcpy(row.shape, rows->shape + 1, (FIRTH_MAX_RANK - 1) * sizeof *row.shape);
    row.elements =
        (char *)rows->elements + index * firth_length_from(rows, 1) * firth_dtype_size(rows->dtype);
    return row;
}

/* Pieces */

firth_status firth_grow_buffer(firth_buffer *buffer, int64_t size, int64_t kept,
                               firth_error *error) {
    if (size < 0 || size > INT64_MAX / 2) return firth_fail_memory(error);
    if (buffer->bytes && (size_t)size <= buffer->size) return FIRTH_OK;

    /* What has had to grow once is likely to again. */
    size_t wanted = (size_t)(buffer->bytes ? size + size / 2 : size);
    firth_buffer old = *buffer, grown = {.size = (wanted / ALIGNMENT + 1) * ALIGNMENT};
    grown.bytes = aligned_alloc(ALIGNMENT, grown.size);
    if (!grown.bytes) return firth_fail_memory(error);
    if (old.bytes) memcpy(grown.bytes, old.bytes, (size_t)kept);
    *buffer = grown;
    free(old.bytes);
    return FIRTH_OK;
}

firth_status firth_shape_piece(firth_piece *piece, const firth_data *form) {
    if (firth_is_fixed(&piece->column->info)) return FIRTH_OK;
    firth_data result = {.dtype = form->dtype, .rank = form->rank + 1, .shape = {piece->count}};
    memcpy(result.shape + 1, form->shape, (size_t)form->rank * sizeof *form->shape);
    FIRTH_TRY(firth_grow_buffer(piece->storage, firth_data_size(&result), 0, piece->error));
    result.elements = piece->storage->bytes;
    piece->result = result;
    return FIRTH_OK;
}

firth_status firth_shape_like_input(firth_piece *piece) {
    firth_data form = firth_row_at(&piece->inputs[0], 0);
    form.dtype = piece->column->info.dtype;
    return firth_shape_piece(piece, &form);
}

firth_status firth_check_row(firth_piece *piece, int64_t index, const firth_data *row) {
    const firth_column_info *info = &piece->column->info;
    if (!firth_stored_type(row->dtype) || row->rank < 0 || row->rank >= FIRTH_MAX_RANK ||
        firth_data_size(row) < 0)
        return firth_refuse_row(piece, index, "its dtype or shape is impossible");
    if (info->dtype && row->dtype != info->dtype)
        return firth_refuse_row(piece, index, "it is %s, but the column is %s",
                                firth_name_dtype(row->dtype), firth_name_dtype(info->dtype));
    bool fits = info->rank == FIRTH_UNKNOWN_RANK || info->rank == row->rank;
    for (int axis = 0; fits && axis < info->rank; axis++)
        fits = info->shape[axis] == FIRTH_UNKNOWN_EXTENT || info->shape[axis] == row->shape[axis];
    if (fits) return FIRTH_OK;
    return firth_refuse_row(piece, index, "its shape is %s, but the column's is %s",
                            firth_show_shape(row->rank, row->shape, NULL).text,
                            firth_show_shape(info->rank, info->shape, NULL).text);
}

firth_status firth_put_row(firth_piece *piece, int64_t index, const firth_data *row) {
    FIRTH_TRY(firth_check_row(piece, index, row));
    FIRTH_TRY(firth_shape_piece(piece, row));
    size_t size = (size_t)firth_data_size(row);
    if (size) memcpy(firth_row_at(&piece->result, index).elements, row->elements, size);
    return FIRTH_OK;
}

firth_row firth_row_of(const firth_piece *piece, int64_t index) {
    uint64_t key =
        firth_rekey(firth_rekey(piece->seed, piece->column->salt), (uint64_t)piece->epoch);
    return (firth_row){piece->rows[index], piece->epoch, piece->evaluation,
                       firth_rekey(key, (uint64_t)piece->rows[index])};
}

firth_status firth_with_scratch(firth_piece *piece, firth_arena_work *work, void *data) {
    firth_loan loan = {piece->scratch->bytes, piece->scratch->size, 0};
    FIRTH_TRY(firth_with_loan(&loan, work, data, piece->error));
    return firth_grow_buffer(piece->scratch, (int64_t)loan.asked, 0, piece->error);
}

/* Failures */

void firth_describe_row(const firth_column *column, int64_t row, const char *reason,
                        firth_error *error) {
    const firth_source *source = column->origin;
    bool is_there = source && row >= 0 && row < source->rows;
    firth_location where = is_there ? firth_locate_row(source, row) : FIRTH_NOWHERE;
    if (where.line)
        firth_describe(error, where, "'%s': %s", column->info.name, reason);
    else
        firth_describe(error, where, "row %" PRId64 " of '%s': %s", row, column->info.name, reason);
}

firth_status firth_refuse_row(firth_piece *piece, int64_t index, const char *format, ...) {
    char reason[FIRTH_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    piece->failed_row = piece->rows[index];
    firth_describe_row(piece->column, piece->failed_row, reason, piece->error);
    return FIRTH_BAD_INPUT;
}

firth_status firth_pass_failure(firth_piece *piece, int64_t index, firth_status status) {
    static const char unlocated[] = "error: ";
    char *reason = piece->error->message;
    reason[FIRTH_MESSAGE_SIZE - 1] = '\0';
    if (strncmp(reason, unlocated, sizeof unlocated - 1) == 0) reason += sizeof unlocated - 1;
    firth_refuse_row(piece, index, "%s", *reason ? reason : "the callback failed");
    return status;
}

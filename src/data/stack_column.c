/* Several columns as one: in both ways of stacking, a row is its inputs' rows end to end. */
#include "data/convert.h"
#include "data/maps.h"
#include "run/data.h"

#include <string.h>

typedef struct request {
    firth_column_request column;
    bool joins;
} request;

static firth_status copy_end_to_end(firth_piece *piece) {
    int64_t row_size = firth_data_size(&piece->result) / piece->count, offset = 0;
    for (int k = 0; k < piece->column->inputs.count; k++) {
        int64_t size = firth_data_size(&piece->inputs[k]) / piece->count;
        for (int64_t i = 0; i < piece->count; i++)
            memcpy((char *)piece->result.elements + i * row_size + offset,
                   (const char *)piece->inputs[k].elements + i * size, (size_t)size);
        offset += size;
    }
    return FIRTH_OK;
}

static firth_status join(firth_piece *piece) {
    firth_data form = {.dtype = piece->column->info.dtype, .rank = 1};
    for (int k = 0; k < piece->column->inputs.count; k++)
        form.shape[0] += firth_length_from(&piece->inputs[k], 1);
    FIRTH_TRY(firth_shape_piece(piece, &form));
    return copy_end_to_end(piece);
}

static firth_status stack(firth_piece *piece) {
    firth_data form = piece->inputs[0];
    for (int k = 1; k < piece->column->inputs.count; k++)
        if (memcmp(piece->inputs[k].shape, form.shape, (size_t)form.rank * sizeof *form.shape) != 0)
            return firth_refuse_row(piece, 0, "'%s' and '%s' differ in shape",
                                    piece->column->inputs.items[0]->info.name,
                                    piece->column->inputs.items[k]->info.name);
    form.shape[0] = piece->column->inputs.count;
    FIRTH_TRY(firth_shape_piece(piece, &form));
    return copy_end_to_end(piece);
}

static firth_dtype common_dtype(firth_columns inputs) {
    firth_dtype first = inputs.items[0]->info.dtype;
    bool are_alike = true, fit_float = true;
    FIRTH_EACH (input, inputs) {
        firth_dtype dtype = (*input)->info.dtype;
        are_alike &= dtype == first;
        fit_float &= dtype == FIRTH_FLOAT32 || firth_dtype_size(dtype) <= 2;
    }
    return are_alike ? first : fit_float ? FIRTH_FLOAT32 : FIRTH_FLOAT64;
}

static firth_status shape_join(firth_column *column, firth_error *error) {
    int64_t length = 0;
    FIRTH_EACH (input, column->inputs) {
        const firth_column_info *info = &(*input)->info;
        if (info->rank > 1)
            return FIRTH_REFUSE(error,
                                "only scalars and vectors can be joined, but '%s' has %d axes",
                                info->name, info->rank);
        int64_t own = info->rank ? info->shape[0] : 1;
        length = length < 0 || own < 0 ? FIRTH_UNKNOWN_EXTENT : length + own;
    }
    column->info.rank = 1;
    column->info.shape[0] = length;
    return FIRTH_OK;
}

static firth_status shape_stack(firth_column *column, firth_error *error) {
    const firth_column_info *first = &column->inputs.items[0]->info;
    FIRTH_EACH (input, column->inputs) {
        const firth_column_info *info = &(*input)->info;
        if (firth_has_same_shape(first, info)) continue;
        return FIRTH_REFUSE(error, "cannot stack '%s' of shape %s with '%s' of shape %s",
                            first->name, firth_show_shape(first->rank, first->shape, NULL).text,
                            info->name, firth_show_shape(info->rank, info->shape, NULL).text);
    }
    column->info.rank = first->rank + 1;
    column->info.shape[0] = column->inputs.count;
    memcpy(column->info.shape + 1, first->shape, (size_t)first->rank * sizeof *first->shape);
    return FIRTH_OK;
}

static firth_status add_stack(firth_arena *arena, firth_frame_version *version, const void *data,
                              firth_error *error) {
    const request *r = data;
    firth_columns inputs;
    FIRTH_TRY(firth_need_inputs(arena, version, &r->column, &inputs, error));
    FIRTH_EACH (input, inputs)
        FIRTH_TRY(firth_check_stated(&(*input)->info, error));
    firth_dtype dtype = common_dtype(inputs);
    FIRTH_EACH (input, inputs)
        *input = firth_cast_column(arena, *input, dtype);
    firth_column *column =
        firth_derive_column(arena, r->column.name, inputs, r->joins ? join : stack, NULL);
    column->is_copy = true;
    FIRTH_TRY(r->joins ? shape_join(column, error) : shape_stack(column, error));
    return firth_set_column(arena, version, column, error);
}

firth_status firth_add_stack(firth_frame *frame, const char *name, int input_count,
                             const char *const *inputs, firth_error *error) {
    return firth_edit_frame(frame, add_stack, &(request){{name, input_count, inputs}, false},
                            error);
}

firth_status firth_add_join(firth_frame *frame, const char *name, int input_count,
                            const char *const *inputs, firth_error *error) {
    return firth_edit_frame(frame, add_stack, &(request){{name, input_count, inputs}, true}, error);
}

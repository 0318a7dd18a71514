/* Columns that the caller's functions compute, a row at a time. */
#include "data/frame.h"
#include "run/reserved.h"

typedef struct callback {
    firth_row_function *function;
    void *data;
} callback;

/* The callback sees the first member, from which firth_size_row finds the rest. */
typedef struct asked_row {
    firth_row row;
    firth_piece *piece;
    int64_t index;
    bool *is_described; /* a failure has been located already */
} asked_row;

firth_status firth_size_row(const firth_row *row, firth_data *result, firth_error *error) {
    firth_error ignored;
    if (!error) error = &ignored;
    if (!row || !result) return FIRTH_REFUSE(error, "the row or its result is NULL");
    const asked_row *asked = (const asked_row *)row;
    firth_piece *piece = asked->piece;
    firth_status status = firth_check_row(piece, asked->index, result);
    if (status == FIRTH_OK) status = firth_shape_piece(piece, result);
    *asked->is_described = status != FIRTH_OK;
    if (status == FIRTH_OK)
        *result = firth_row_at(&piece->result, asked->index);
    else if (error != piece->error)
        *error = *piece->error;
    return status;
}

static firth_status call_back(firth_piece *piece) {
    const firth_column *column = piece->column;
    const callback *c = column->data;
    bool is_fixed = firth_is_fixed(&column->info);
    for (int64_t i = 0; i < piece->count; i++) {
        for (int input = 0; input < column->inputs.count; input++)
            piece->row_inputs[input] = firth_row_at(&piece->inputs[input], i);
        firth_data result =
            is_fixed ? firth_row_at(&piece->result, i) : firth_form_of(&column->info);
        bool is_described = false;
        asked_row asked = {firth_row_of(piece, i), piece, i, &is_described};
        piece->error->message[0] = '\0';
        firth_status status =
            c->function(c->data, &asked.row, piece->row_inputs, &result, piece->error);
        if (is_described) return status == FIRTH_OK ? FIRTH_BAD_INPUT : status;
        if (status != FIRTH_OK) return firth_pass_failure(piece, i, status);
        if (!piece->result.elements)
            return firth_refuse_row(piece, i, "the callback did not call firth_size_row");
        if (result.elements != firth_row_at(&piece->result, i).elements)
            return firth_refuse_row(piece, i,
                                    "the callback must fill the elements that it is given");
    }
    return FIRTH_OK;
}

typedef struct request {
    const firth_column_info *info;
    int input_count;
    const char *const *inputs;
    callback callback;
} request;

static firth_status add_callback(firth_arena *arena, firth_frame_version *version, const void *data,
                                 firth_error *error) {
    const request *r = data;
    if (!r->info || !r->callback.function)
        return FIRTH_REFUSE(error, "a column's description or callback is NULL");
    FIRTH_TRY(firth_check_column_name(r->info->name, error));
    FIRTH_TRY(FIRTH_CHECK_RESERVED(r->info, r->info->name, error));
    FIRTH_TRY(firth_check_form(r->info, error));
    firth_columns inputs;
    FIRTH_TRY(firth_need_columns(arena, version, r->input_count, r->inputs, &inputs, error));
    firth_column *column =
        firth_derive_column(arena, r->info->name, inputs, call_back,
                            firth_duplicate(arena, &r->callback, 1, sizeof r->callback));
    column->info.dtype = r->info->dtype;
    column->info.rank = r->info->rank;
    for (int axis = 0; axis < r->info->rank; axis++)
        column->info.shape[axis] = r->info->shape[axis];

    /* It must not repeat the draws of a column that it replaces. */
    column->salt = firth_rekey_by_text(0, r->info->name);
    FIRTH_EACH (input, inputs)
        column->salt = firth_rekey(column->salt, (*input)->salt);
    return firth_set_column(arena, version, column, error);
}

firth_status firth_add_callback(firth_frame *frame, const firth_column_info *column,
                                int input_count, const char *const *inputs,
                                firth_row_function *function, void *data, firth_error *error) {
    return firth_edit_frame(frame, add_callback,
                            &(request){column, input_count, inputs, {function, data}}, error);
}

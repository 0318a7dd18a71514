/* Columns that a module computes: a C function a row at a time, and a model many at once if it has
 * an axis for them. */
#include "data/maps.h"
#include "data/words.h"
#include "run/data.h"
#include "run/model/session.h"

#include <string.h>

typedef struct compiled {
    firth_module *module;
    int *feeds; /* the module's input for each of the column's */
    int result;
    bool has_row_axis; /* its inputs and its result have one more axis than a row */
} compiled;

static bool is_known(const firth_data *data) {
    return data->dtype && data->rank >= 0 && firth_data_size(data) >= 0;
}

/* Computing */

typedef struct run {
    firth_piece *piece;
    int64_t first, count;
    firth_data *inputs, *results;
} run;

/* Other columns read the same rows, so what the function writes is a copy. */
static void feed_rows(firth_arena *arena, const run *r) {
    const compiled *c = r->piece->column->data;
    for (int i = 0; i < r->piece->column->inputs.count; i++) {
        firth_data *fed = &r->inputs[c->feeds[i]],
                   row = firth_row_at(&r->piece->inputs[i], r->first);
        *fed = c->has_row_axis ? r->piece->inputs[i] : row;
        fed->elements = row.elements;
        if (c->has_row_axis) fed->shape[0] = r->count;
        if (firth_input_at(c->module, c->feeds[i])->is_written)
            fed->elements = firth_duplicate(arena, fed->elements, (size_t)firth_data_size(fed), 1);
    }
}

static bool is_fed(const run *r, const char *name) {
    const compiled *c = r->piece->column->data;
    for (int i = 0; i < r->piece->column->inputs.count; i++) {
        const firth_port_info *input = firth_input_at(c->module, c->feeds[i]);
        if (input->is_written && strcmp(input->name, name) == 0) return true;
    }
    return false;
}

static firth_status run_module(firth_arena *arena, const run *r, firth_error *error) {
    const compiled *c = r->piece->column->data;
    FIRTH_TRY(firth_shape_results(c->module, r->inputs, r->results, error));
    for (int i = 0; i < firth_result_count(c->module); i++) {
        firth_data *result = &r->results[i];
        if (is_known(result) && !is_fed(r, firth_result_at(c->module, i)->name))
            result->elements = firth_allocate(arena, (size_t)firth_data_size(result), 1);
        else
            *result = (firth_data){0};
    }
    return firth_run(c->module, r->inputs, r->results, error);
}

static firth_status keep_result(const run *r) {
    const compiled *c = r->piece->column->data;
    const firth_data *result = &r->results[c->result];
    if (!c->has_row_axis || (!result->rank && r->count == 1))
        return firth_put_row(r->piece, r->first, result);
    if (!result->rank || result->shape[0] != r->count)
        return firth_refuse_row(r->piece, r->first,
                                "the first axis of '%s' does not count the rows",
                                firth_result_at(c->module, c->result)->name);
    for (int64_t i = 0; i < r->count; i++) {
        firth_data row = firth_row_at(result, i);
        FIRTH_TRY(firth_put_row(r->piece, r->first + i, &row));
    }
    return FIRTH_OK;
}

static firth_status compute_run(firth_arena *arena, void *data, firth_error *error) {
    run *r = data;
    firth_module *module = ((const compiled *)r->piece->column->data)->module;
    r->inputs = FIRTH_NEW_ARRAY(arena, firth_data, firth_input_count(module));
    r->results = FIRTH_NEW_ARRAY(arena, firth_data, firth_result_count(module));
    feed_rows(arena, r);
    firth_status status = run_module(arena, r, error);
    status = status == FIRTH_OK ? keep_result(r) : firth_pass_failure(r->piece, r->first, status);
    for (int i = 0; i < firth_result_count(module); i++)
        firth_free_data(&r->results[i]);
    return status;
}

/* Rows that fail together are run again one by one, to name the first that is at fault. */
static firth_status compute(firth_piece *piece) {
    firth_status together = FIRTH_OK;
    if (piece->column->wants_many_rows && piece->count > 1) {
        together = firth_with_scratch(piece, compute_run, &(run){piece, .count = piece->count});
        if (together == FIRTH_OK) return FIRTH_OK;
    }
    for (int64_t i = 0; i < piece->count; i++)
        FIRTH_TRY(firth_with_scratch(piece, compute_run, &(run){piece, i, .count = 1}));
    return together;
}

/* Adding */

typedef struct request {
    firth_column_request column;
    firth_module *module;
    const char *result;
} request;

static firth_status match_inputs(firth_arena *arena, compiled *c, const char *name,
                                 firth_columns inputs, firth_error *error) {
    firth_infos infos = c->module->inputs;
    bool *is_taken = FIRTH_NEW_ARRAY(arena, bool, infos.count);
    c->feeds = FIRTH_NEW_ARRAY(arena, int, inputs.count);
    for (int i = 0; i < inputs.count; i++) {
        int named = firth_find_info(infos, inputs.items[i]->info.name);
        c->feeds[i] = named >= 0 && !is_taken[named] ? named : -1;
        if (named >= 0) is_taken[named] = true;
    }
    int next = 0;
    for (int i = 0;; i++) {
        while (next < infos.count && (is_taken[next] || infos.items[next].is_optional))
            next++;
        if (i == inputs.count) break;
        if (c->feeds[i] >= 0) continue;
        if (next == infos.count)
            return FIRTH_REFUSE(error, "the function of '%s' has no input left for the column '%s'",
                                name, inputs.items[i]->info.name);
        c->feeds[i] = next++;
    }
    if (next == infos.count) return FIRTH_OK;
    return FIRTH_REFUSE(error, "no column feeds the input '%s' of the function of '%s'",
                        infos.items[next].name, name);
}

static firth_status choose_result(firth_arena *arena, compiled *c, const request *r,
                                  firth_error *error) {
    firth_infos results = c->module->results;
    c->result = firth_find_info(results, r->result ? r->result : "return");
    if (c->result < 0 && !r->result && results.count) c->result = 0;
    if (c->result >= 0) return FIRTH_OK;
    if (!r->result)
        return FIRTH_REFUSE(error, "the function of '%s' has no result", r->column.name);
    firth_strings names = {0};
    FIRTH_EACH (info, results)
        FIRTH_PUSH(arena, names, info->name);
    return FIRTH_REFUSE(error, "the function of '%s' has no result '%s'; it has %s", r->column.name,
                        r->result, firth_join(arena, names));
}

/* Only a model's free first axis is trusted to keep rows apart. */
static void find_row_axis(compiled *c, firth_column *column) {
    const firth_port_info *result = firth_result_at(c->module, c->result);
    bool is_free = firth_is_model(c->module) && result->rank > 0 && result->shape[0] < 0;
    c->has_row_axis = true;
    for (int i = 0; i < column->inputs.count; i++) {
        const firth_port_info *input = firth_input_at(c->module, c->feeds[i]);
        c->has_row_axis &= input->rank == column->inputs.items[i]->info.rank + 1;
        is_free &= input->shape[0] == FIRTH_UNKNOWN_EXTENT;
    }
    column->wants_many_rows = c->has_row_axis && is_free;
}

/* Rows of zeros tell the result's shape, unless rows differ, or their values may be sizes. */
static firth_status try_zeros(firth_arena *arena, const compiled *c, firth_columns columns,
                              firth_data *form, firth_error *error) {
    firth_data *inputs = FIRTH_NEW_ARRAY(arena, firth_data, firth_input_count(c->module));
    firth_data *results = FIRTH_NEW_ARRAY(arena, firth_data, firth_result_count(c->module));
    for (int i = 0; i < columns.count; i++) {
        const firth_column_info *info = &columns.items[i]->info;
        bool may_be_size =
            !info->rank && !c->has_row_axis && firth_is_integer(firth_working_type(info->dtype));
        if (!firth_is_fixed(info) || may_be_size) return FIRTH_OK;
        firth_data *zeros = &inputs[c->feeds[i]];
        *zeros = (firth_data){info->dtype, info->rank + c->has_row_axis, .shape = {1}};
        memcpy(zeros->shape + c->has_row_axis, info->shape, (size_t)info->rank * sizeof(int64_t));
        zeros->elements = firth_allocate(arena, (size_t)firth_data_size(zeros), 1);
    }
    FIRTH_TRY(firth_shape_results(c->module, inputs, results, error));
    *form = results[c->result];
    return FIRTH_OK;
}

static firth_status shape_column(firth_arena *arena, const compiled *c, firth_column *column,
                                 firth_error *error) {
    const firth_port_info *result = firth_result_at(c->module, c->result);
    firth_data form = {.dtype = result->dtype, .rank = result->rank};
    memcpy(form.shape, result->shape, sizeof form.shape);
    firth_arena *scratch = firth_child_arena(arena);
    FIRTH_TRY(try_zeros(scratch, c, column->inputs, &form, error));
    firth_release(scratch);
    int skipped = c->has_row_axis && form.rank > 0;
    column->info.dtype = form.dtype;
    column->info.rank = form.rank - skipped;
    for (int axis = skipped; axis < form.rank; axis++)
        column->info.shape[axis - skipped] = form.shape[axis];
    return FIRTH_OK;
}

static firth_status number_words(firth_arena *arena, const firth_module *module, const char *input,
                                 const firth_column **column, firth_error *error) {
    if (!module->session || !firth_column_legend(arena, *column).count) return FIRTH_OK;
    firth_model_words trained;
    FIRTH_TRY(
        firth_find_model_words(arena, &module->session->model.metadata, input, &trained, error));
    return firth_renumber_column(arena, trained.legend, column, error);
}

static void unload(void *module) {
    firth_close_module(module);
}

static firth_status add_compiled(firth_arena *arena, firth_frame_version *version, const void *data,
                                 firth_error *error) {
    const request *r = data;
    firth_columns inputs;
    FIRTH_TRY(firth_need_inputs(arena, version, &r->column, &inputs, error));
    if (!r->module) return FIRTH_REFUSE(error, "the module of '%s' is NULL", r->column.name);
    compiled *c = FIRTH_NEW(arena, compiled);
    c->module = r->module;
    firth_hold_module(c->module);
    firth_defer(arena, unload, c->module);
    FIRTH_TRY(match_inputs(arena, c, r->column.name, inputs, error));
    FIRTH_TRY(choose_result(arena, c, r, error));
    for (int i = 0; i < inputs.count; i++) {
        const firth_port_info *fed = firth_input_at(c->module, c->feeds[i]);
        FIRTH_TRY(firth_check_stated(&inputs.items[i]->info, error));
        FIRTH_TRY(number_words(arena, c->module, fed->name, &inputs.items[i], error));
        if (fed->dtype) inputs.items[i] = firth_cast_column(arena, inputs.items[i], fed->dtype);
    }
    firth_column *column = firth_derive_column(arena, r->column.name, inputs, compute, c);
    find_row_axis(c, column);
    FIRTH_TRY(shape_column(arena, c, column, error));
    return firth_set_column(arena, version, column, error);
}

firth_status firth_add_compiled(firth_frame *frame, const char *name, int input_count,
                                const char *const *inputs, firth_module *module, const char *result,
                                firth_error *error) {
    return firth_edit_frame(frame, add_compiled,
                            &(request){{name, input_count, inputs}, module, result}, error);
}

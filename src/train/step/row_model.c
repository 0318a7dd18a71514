/* A model's prediction for each row. It takes the whole batch if its first axis can be opened, even
 * if the file fixes that. Otherwise it is called for the rows that it was exported for, or one, at
 * a time. */
#include "train/step/composer.h"

#include "diff/diff.h"

#include <string.h>

enum { TRIAL_ROWS = 7 };

typedef struct importer {
    firth_composer *k;
    const firth_model_file *file;
    firth_location location;
    firth_onnx_ports ports;
    const char *result;
    int64_t softmax_axis;  /* or 0 */
    int64_t exported_rows; /* the batch size that the file fixes, or 0 */
} importer;

/* Shapes */

/* Sets the extents from `first` on, so that they hold one row. */
static bool fit_row(const firth_tensor_port *port, int first, const firth_shape *row,
                    firth_premise *premise) {
    int rank = port->rank < 0 ? first + row->rank : port->rank;
    if (rank < first || rank > FIRTH_MAX_RANK) return false;
    firth_shape fitted = {rank - first, {0}};
    int spare = fitted.rank - row->rank, next = 0;
    for (int axis = 0; axis < fitted.rank; axis++) {
        int64_t extent = port->rank < 0 ? FIRTH_UNKNOWN_EXTENT : port->axes[first + axis].extent;
        if (extent == 1 && spare > 0)
            spare--;
        else if (extent == FIRTH_UNKNOWN_EXTENT && fitted.rank == 1)
            extent = firth_count_elements(row);
        else if (next++ < row->rank && extent == FIRTH_UNKNOWN_EXTENT)
            extent = row->extents[next - 1];
        if (extent == FIRTH_UNKNOWN_EXTENT) extent = 1;
        premise->extents[first + axis] = fitted.extents[axis] = extent;
    }
    premise->rank = rank;
    return firth_is_same_order(&fitted, row);
}

static firth_premise premise_for_constant(const firth_tensor_port *port, const firth_array *given) {
    firth_premise premise = {port->name, port->rank < 0 ? 0 : port->rank, .dtype = port->dtype};
    for (int axis = 0; axis < premise.rank; axis++)
        premise.extents[axis] = port->axes[axis].extent < 0 ? 1 : port->axes[axis].extent;
    if (given->shape.rank) fit_row(port, 0, &given->shape, &premise);
    return premise;
}

/* With this many rows on each first axis: 0 for a model that has no such axis, or -1 for any
 * number. Gives the port that cannot hold its rows so, or NULL. */
static const firth_tensor_port *make_premises(const importer *im, int64_t rows,
                                              firth_premises *premises) {
    const firth_recipe *recipe = im->k->recipe;
    const firth_tensor_ports lists[] = {im->ports.inputs, im->ports.optional};
    *premises = (firth_premises){0};
    for (int i = 0; i < FIRTH_COUNT(lists); i++)
        FIRTH_EACH (port, lists[i]) {
            const firth_array *constant = firth_find_constant(recipe, port->name);
            int column = firth_find_column(recipe, port->name);
            firth_premise premise = {port->name, .extents = {rows}, .dtype = port->dtype,
                                     .is_batched = rows < 0};
            if (constant)
                premise = premise_for_constant(port, constant);
            else if (column < 0)
                continue;
            else if (!fit_row(port, rows != 0, &recipe->columns.items[column].shape, &premise))
                return port;
            FIRTH_PUSH(im->k->code->arena, *premises, premise);
        }
    return NULL;
}

static firth_status fail_shape(const importer *im, const firth_tensor_port *port) {
    firth_composer *k = im->k;
    firth_text declared = {.arena = k->code->arena};
    for (const firth_axis *a = port->axes; a < port->axes + port->rank; a++) {
        firth_print(&declared, "%s", declared.length ? ", " : "");
        if (a->extent < 0)
            firth_print(&declared, "%s", a->label ? a->label : "?");
        else
            firth_print(&declared, "%lld", (long long)a->extent);
    }
    const firth_row_form *column =
        &k->recipe->columns.items[firth_find_column(k->recipe, port->name)];
    return firth_refuse_recipe(
        k, im->location, "a row of '%s' has the shape %s, but the model takes (%s)", port->name,
        firth_format_shape(k->code->arena, &column->shape), firth_string(&declared));
}

/* Importing */

/* `rows` is what the premises put in place of the file's batch size: -1 for any, or 0 for none. */
static firth_status import(const importer *im, firth_premises premises, int64_t rows,
                           firth_program *program, firth_error *error) {
    firth_c_job job = im->k->job;
    job.training.exported_rows = rows ? im->exported_rows : 0;
    job.training.fixed_rows = rows < 0 ? 0 : rows;
    job.options.only = (firth_strings){(const char **)&im->result, 1, 1};
    job.options.entries = (firth_strings){(const char **)&im->file->name, 1, 1};
    firth_needs needs;
    FIRTH_TRY(firth_import_model(&job, im->file, premises, program, &needs, error));
    if (!needs.count) return FIRTH_OK;
    return firth_fail(error, im->location, FIRTH_UNSUPPORTED,
                      "the code depends on the %s of the input '%s', so it cannot be trained",
                      needs.items[0].needs_elements ? "values" : "shape", needs.items[0].input);
}

static const firth_tensor_port *prediction_of(const firth_program *program) {
    return &program->results.items[program->results.count - 1];
}

static bool predicts_rows(const firth_program *program, int64_t rows) {
    return prediction_of(program)->rank && prediction_of(program)->axes[0].extent == rows;
}

static int64_t find_exported_rows(const importer *im) {
    FIRTH_EACH (port, im->ports.inputs)
        if (firth_find_column(im->k->recipe, port->name) >= 0 && port->rank > 0 &&
            port->axes[0].extent > 0)
            return port->axes[0].extent;
    return 0;
}

/* A model that was exported for one batch size may have that size among its constants. */
static bool takes_any_batch(const importer *im) {
    int64_t rows = TRIAL_ROWS + (im->exported_rows == TRIAL_ROWS);
    firth_premises premises;
    if (make_premises(im, rows, &premises)) return false;
    firth_composer trial = *im->k;
    trial.job.arena = firth_child_arena(im->k->code->arena);
    importer brief = *im;
    brief.k = &trial;
    firth_program program;
    bool does = import(&brief, premises, rows, &program, &(firth_error){0}) == FIRTH_OK &&
                predicts_rows(&program, rows);
    firth_release(trial.job.arena);
    return does;
}

/* `span` gets the rows that one call takes, as firth_new_row_call has them. */
static firth_status import_for_rows(const importer *im, firth_program *program, int64_t *span) {
    firth_error *error = im->k->error;
    firth_premises premises;
    const firth_tensor_port *misfit = make_premises(im, -1, &premises);
    *span = FIRTH_ALL_ROWS;
    if (!misfit && takes_any_batch(im)) {
        FIRTH_TRY(import(im, premises, -1, program, error));
        if (program->sizes.count == 1 && prediction_of(program)->axes[0].size == 0) return FIRTH_OK;
    }
    *span = im->exported_rows;
    if (*span > 1 && !make_premises(im, *span, &premises)) {
        FIRTH_TRY(import(im, premises, *span, program, error));
        if (predicts_rows(program, *span)) return FIRTH_OK;
    }
    *span = 1;
    const firth_tensor_port *last_misfit = make_premises(im, misfit ? 0 : 1, &premises);
    if (last_misfit) return fail_shape(im, misfit ? misfit : last_misfit);
    return import(im, premises, 0, program, error);
}

static firth_status check_inputs(const importer *im) {
    firth_composer *k = im->k;
    const firth_tensor_ports lists[] = {im->ports.inputs, im->ports.optional};
    for (int i = 0; i < FIRTH_COUNT(lists); i++)
        FIRTH_EACH (port, lists[i])
            FIRTH_PUSH(k->code->arena, k->input_names, port->name);
    FIRTH_TRY(firth_check_given_names(k, false, im->location));
    FIRTH_EACH (port, im->ports.inputs)
        if (!port->is_unused && firth_find_column(k->recipe, port->name) < 0 &&
            !firth_find_constant(k->recipe, port->name))
            return firth_refuse_recipe(k, im->location, "no data is given for the input '%s'",
                                       port->name);
    return FIRTH_OK;
}

/* A loss that includes the model's last curve takes what comes before that. */
static firth_status choose_result(importer *im) {
    firth_composer *k = im->k;
    firth_arena *arena = k->code->arena;
    const firth_onnx_model *model;
    FIRTH_TRY(firth_read_model(arena, im->file, &model, k->error));
    FIRTH_TRY(firth_onnx_list_ports(model, &im->ports, k->error));
    if (!k->recipe->prediction && !im->ports.results.count)
        return firth_refuse_recipe(k, im->location, "the model has no result");
    im->result = k->recipe->prediction ? k->recipe->prediction : im->ports.results.items[0].name;
    k->learner->prediction = firth_copy_string(k->job.arena, im->result);
    const char *curve = firth_final_curve_of(k->recipe->loss);
    int64_t axis = 0;
    const char *logits = curve ? firth_onnx_before(model, im->result, curve, &axis) : NULL;
    if (logits) im->result = logits;
    if (logits && strcmp(curve, "Softmax") == 0) im->softmax_axis = axis;
    firth_onnx_cut cut = {.results = {&im->result, 1, 1}};
    FIRTH_TRY(firth_onnx_cut_model(model, cut, &model, k->error));
    return firth_onnx_list_ports(model, &im->ports, k->error);
}

/* Calling */

static void feed_facts(firth_row_call *call, firth_variable *original) {
    firth_code *c = call->in.code;
    firth_variable *own = firth_counterpart(&call->in, original);
    firth_node *at[1];
    firth_block *body = firth_add_map(c, &call->body, own, at, call->in.location);
    firth_node *value = firth_element(c, call->composer->facts, at);
    if (call->row)
        value = firth_select(
            c->pool,
            firth_binary(c->pool, FIRTH_EQ, at[0], firth_index(c, FIRTH_TRAINING_FIRST_ROW)),
            firth_plus(c, value, call->row), value);
    firth_add_assign(c, body, firth_element(c, own, at), value);
}

static firth_status feed(firth_row_call *call, const firth_program *model) {
    firth_composer *k = call->composer;
    for (int i = 0; i < model->inputs.count; i++) {
        const firth_tensor_port *port = &model->inputs.items[i];
        int column = firth_find_column(k->recipe, port->name);
        if (port->role != FIRTH_PRIMAL) {
            feed_facts(call, model->code->arguments.items[model->sizes.count + i]);
        } else if (column >= 0) {
            k->learner->input_dtypes.items[column] = port->dtype;
            FIRTH_TRY(firth_feed_rows(call, i, k->columns.items[column]));
        } else {
            FIRTH_TRY(firth_feed_constant(call, i, firth_find_constant(k->recipe, port->name)));
        }
    }
    return FIRTH_OK;
}

firth_status firth_predict_by_model(firth_composer *k, firth_prediction *y) {
    importer im = {k, k->learner->entry, .location = firth_in_file(k->learner->entry->path)};
    FIRTH_TRY(choose_result(&im));
    FIRTH_TRY(check_inputs(&im));
    im.exported_rows = find_exported_rows(&im);
    firth_program model = {0};
    int64_t span;
    FIRTH_TRY(import_for_rows(&im, &model, &span));
    const firth_tensor_port *result = prediction_of(&model);
    if (result->dtype != FIRTH_FLOAT32 && result->dtype != FIRTH_FLOAT64)
        return firth_refuse_recipe(k, im.location,
                                   "the result '%s' is %s, but a loss needs float32 or float64",
                                   result->name, firth_name_dtype(result->dtype));

    firth_row_call call = firth_new_row_call(k, span, im.location);
    firth_enter_callee(&call, &model, &k->rows);
    FIRTH_TRY(feed(&call, &model));
    int last = model.results.count - 1;
    *y = (firth_prediction){.location = im.location};
    if (im.softmax_axis)
        y->class_axis =
            (int)(im.softmax_axis < 0 ? result->rank + im.softmax_axis : im.softmax_axis) +
            (span == 1);
    FIRTH_TRY(
        firth_finish_row_call(&call, model.code->outputs.items[last], result->rank, &y->array));
    for (int i = last - 1; i >= 0; i--) {
        const char *weight = model.results.items[i].of;
        if (!firth_find_tensor_port(k->program->results, weight))
            firth_add_output(k, firth_counterpart(&call.in, model.code->outputs.items[i]), weight);
    }
    return FIRTH_OK;
}

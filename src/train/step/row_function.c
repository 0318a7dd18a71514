/* A C function for each row: the one that calls the model, or the user's own loss. Its sizes are
 * solved from the shape of a row. It takes the whole batch if it declares an axis for that. */
#include "train/step/composer.h"

#include "diff/diff.h"
#include "driver/function/subject.h"
#include "ir/polynomial.h"
#include "run/function/program.h"

#include <string.h>

/* What one of the function's inputs gets: rows, a constant, or with neither, zeros. */
typedef struct source {
    firth_variable *rows;
    firth_shape shape; /* of a row, or of the constant */
    const firth_array *constant;
    int column; /* or -1 */
} source;

typedef struct function {
    firth_composer *k;
    const firth_c_function *definition;
    firth_c_subject subject;
    firth_program *program;
    firth_signature declared; /* with the initial values of its globals; empty if it has none */
    source *sources;
    firth_node **sizes; /* in its own code, over the batch size alone; NULL until they are known */
    int batch_size;     /* the one that counts rows, or -1 */
    int label_size;     /* the one that is a loss's target, or -1 */
} function;

static firth_variable *input_of(const function *f, int input) {
    return f->program->code->arguments.items[f->program->sizes.count + input];
}

static const firth_c_slot *slot_of(const function *f, int input) {
    return &f->subject.entry.slots.items[f->subject.inputs.items[input].slot];
}

static firth_status fetch_initial_values(function *f, firth_c_job job) {
    bool has_globals = false;
    FIRTH_EACH (slot, f->subject.entry.slots)
        has_globals |= slot->has_default;
    if (!has_globals) return FIRTH_OK;
    job.training = (firth_onnx_training){0};
    job.options.derivative = (firth_derivative){0};
    job.options.entries = (firth_strings){0};
    FIRTH_PUSH(job.arena, job.options.entries, f->definition->name);
    firth_c_program plain;
    FIRTH_TRY(firth_open_c_program(&job, &plain, f->k->error));
    f->declared = plain.signature;
    return FIRTH_OK;
}

/* What is given, or else a global's initial value. Zeros are usually a placeholder. */
static const firth_array *value_of(const function *f, const char *name) {
    const firth_array *given = firth_find_constant(f->k->recipe, name);
    FIRTH_EACH (port, f->declared.ports)
        if (!given && port->initial && strcmp(port->name, name) == 0 &&
            !firth_is_all_zero(port->initial))
            return port->initial;
    return given;
}

static firth_status open_function(firth_composer *k, const firth_c_job *job,
                                  const firth_c_function *definition, function *f) {
    *f = (function){k, definition, .batch_size = -1, .label_size = -1};
    firth_c_job inferring = *job; /* the models that it calls stay in inference mode */
    inferring.training.is_on = false;
    FIRTH_TRY(firth_make_c_subject(&inferring, definition, true, &f->subject, k->error));
    f->program = f->subject.program;
    FIRTH_TRY(fetch_initial_values(f, *job));
    FIRTH_EACH (slot, f->subject.entry.slots)
        FIRTH_PUSH(job->arena, k->input_names, slot->name);
    f->sources = FIRTH_NEW_ARRAY(job->arena, source, f->program->inputs.count);
    f->sizes = FIRTH_NEW_ARRAY(job->arena, firth_node *, f->program->sizes.count);
    for (int i = 0; i < f->program->inputs.count; i++) {
        const firth_array *constant = value_of(f, f->program->inputs.items[i].name);
        f->sources[i] = (source){.constant = constant, .column = -1};
        if (constant) f->sources[i].shape = constant->shape;
    }
    firth_linkage *all = &k->linkage;
    all->declarations =
        firth_format(job->arena, "%s%s", all->declarations, f->subject.declarations);
    all->definitions = firth_format(job->arena, "%s%s", all->definitions, f->subject.definitions);
    return FIRTH_OK;
}

/* Sizes */

static firth_node *with_known_sizes(const function *f, firth_node *extent) {
    firth_code *c = f->program->code;
    firth_rewriter r = firth_new_rewriter(c);
    for (int i = 0; i < f->program->sizes.count; i++)
        if (f->sizes[i]) firth_replace(&r, c->arguments.items[i], f->sizes[i]);
    return firth_canonical(c, firth_rewrite(&r, extent));
}

/* If the extent is linear in its one unknown size. */
static void solve(const function *f, firth_node *extent, int64_t actual) {
    firth_code *c = f->program->code;
    extent = with_known_sizes(f, extent);
    for (int i = 0; i < f->program->sizes.count; i++) {
        firth_variable *size = c->arguments.items[i];
        firth_node *slope = firth_slope(c, extent, size),
                   *rest = firth_substitute(c, extent, size, firth_index(c, 0));
        if (i != f->batch_size && slope && slope->op == FIRTH_CONSTANT &&
            slope->constant.integer > 0 && rest->op == FIRTH_CONSTANT)
            f->sizes[i] =
                firth_index(c, (actual - rest->constant.integer) / slope->constant.integer);
    }
}

static void solve_from(const function *f, const firth_variable *array, int first,
                       const firth_shape *shape) {
    if (array->rank - first != shape->rank)
        solve(f, firth_element_count(f->program->code, array), firth_count_elements(shape));
    for (int axis = 0; array->rank - first == shape->rank && axis < shape->rank; axis++)
        solve(f, array->extents[first + axis], shape->extents[axis]);
}

/* A bare pointer has a length of its own, and its loops may tell a size besides. */
static void solve_from_input(const function *f, int input, int first, const firth_shape *shape) {
    firth_node *likely = f->subject.inputs.items[input].likely_length;
    solve_from(f, input_of(f, input), first, shape);
    if (likely && !first && !slot_of(f, input)->extents[0])
        solve(f, likely, firth_count_elements(shape));
}

static firth_status take_given_sizes(const function *f) {
    firth_code *c = f->program->code;
    for (int i = 0; i < f->program->sizes.count; i++) {
        firth_size_source from = f->subject.sizes.items[i];
        const char *name = f->subject.entry.slots.items[from.slot].name;
        const firth_array *given = value_of(f, name);
        int64_t at = from.position ? from.position->constant.integer : 0;
        if (!given || from.is_length || at >= firth_array_length(given)) continue;
        long double value = firth_get_real(given, at);
        if (!(value > -0x1p62L && value < 0x1p62L) || value != (long double)(int64_t)value)
            return firth_refuse_recipe(f->k, f->definition->location, "%s must be an integer",
                                       name);
        f->sizes[i] = firth_index(c, (int64_t)value);
    }
    return FIRTH_OK;
}

static void solve_from_sources(const function *f) {
    for (int round = 0; round < f->program->sizes.count; round++)
        for (int i = 0; i < f->program->inputs.count; i++) {
            const source *s = &f->sources[i];
            if (s->rows || s->shape.rank)
                solve_from_input(f, i, s->rows && f->batch_size >= 0, &s->shape);
        }
}

static bool follows_batch(const function *f, firth_node *value) {
    firth_code *c = f->program->code;
    if (f->batch_size < 0) return value->op == FIRTH_CONSTANT;
    return firth_substitute(c, value, c->arguments.items[f->batch_size], firth_index(c, 1))->op ==
           FIRTH_CONSTANT;
}

/* Each array is as long as it is declared, or else as its loops suggest. */
static void settle_lengths(const function *f) {
    for (int size = 0; size < f->program->sizes.count; size++) {
        firth_size_source from = f->subject.sizes.items[size];
        for (int i = 0; from.is_length && i < f->program->inputs.count; i++) {
            const firth_input_source *input = &f->subject.inputs.items[i];
            firth_node *guesses[] = {input->length, input->likely_length,
                                     input->likely_length ? NULL
                                                          : firth_index(f->program->code, 0)};
            for (int g = 0; input->slot == from.slot && g < FIRTH_COUNT(guesses); g++) {
                firth_node *length = guesses[g] ? with_known_sizes(f, guesses[g]) : NULL;
                if (!f->sizes[size] && length && follows_batch(f, length)) f->sizes[size] = length;
            }
        }
    }
}

static firth_status settle_sizes(const function *f) {
    settle_lengths(f);
    for (int i = 0; i < f->program->sizes.count; i++) {
        if (f->sizes[i] || i == f->batch_size || i == f->label_size) continue;
        firth_size_source from = f->subject.sizes.items[i];
        const char *name = f->subject.entry.slots.items[from.slot].name;
        return firth_refuse_recipe(f->k, f->definition->location,
                                   from.is_length
                                       ? "the length of `%s` cannot be told; declare it, "
                                         "or give it as --extent '%s=...'"
                                       : "nothing gives `%s`; add %s=VALUE",
                                   name, name);
    }
    return FIRTH_OK;
}

/* Calling */

static firth_status check_source(const function *f, int input) {
    const source *s = &f->sources[input];
    const firth_tensor_port *port = &f->program->inputs.items[input];
    firth_location where = slot_of(f, input)->location;
    if (!s->rows && !s->constant && !port->is_written && f->subject.inputs.items[input].is_read)
        return firth_refuse_recipe(f->k, where, "no data or value is given for `%s`", port->name);
    firth_variable sized = *input_of(f, input);
    for (int axis = 0; axis < sized.rank; axis++)
        sized.extents[axis] = with_known_sizes(f, sized.extents[axis]);
    firth_shape wanted;
    bool is_fixed = firth_fixed_shape(&sized, f->batch_size >= 0, &wanted);
    if (!s->rows || (is_fixed && firth_is_same_order(&wanted, &s->shape))) return FIRTH_OK;
    firth_arena *arena = f->k->code->arena;
    return firth_refuse_recipe(f->k, where, "a row for `%s` has the shape %s, but it takes %s",
                               port->name, firth_format_shape(arena, &s->shape),
                               firth_format_shape(arena, &wanted));
}

static firth_status call_function(const function *f, firth_variable *result, int rank,
                                  firth_variable **rows) {
    firth_composer *k = f->k;
    firth_code *c = k->code;
    FIRTH_TRY(settle_sizes(f));
    firth_row_call call =
        firth_new_row_call(k, f->batch_size >= 0 ? FIRTH_ALL_ROWS : 1, f->definition->location);
    firth_node **sizes = FIRTH_NEW_ARRAY(c->arena, firth_node *, f->program->sizes.count);
    firth_importer over_rows = firth_new_importer(c);
    firth_code *own = f->program->code;
    if (f->batch_size >= 0)
        firth_put(&over_rows.done, firth_value_of(own, own->arguments.items[f->batch_size]),
                  k->rows);
    for (int i = 0; i < f->program->sizes.count; i++)
        sizes[i] = i == f->batch_size   ? k->rows
                   : i == f->label_size ? firth_element(c, k->target, &call.row)
                                        : firth_import_expression(&over_rows, f->sizes[i]);
    firth_enter_callee(&call, f->program, sizes);
    for (int i = 0; i < f->program->inputs.count; i++) {
        const source *s = &f->sources[i];
        FIRTH_TRY(check_source(f, i));
        FIRTH_TRY(s->rows ? firth_feed_rows(&call, i, s->rows)
                          : firth_feed_constant(&call, i, s->constant));
        if (s->column >= 0)
            k->learner->input_dtypes.items[s->column] = f->program->inputs.items[i].dtype;
    }
    return firth_finish_row_call(&call, result, rank, rows);
}

/* The function that calls the model */

typedef struct result {
    const firth_tensor_port *port;
    firth_variable *array;
    int input; /* or -1 */
} result;

/* Of several, the one that is as large as the target. */
static firth_status choose_result(const function *f, result *chosen) {
    firth_composer *k = f->k;
    firth_code *c = f->program->code;
    FIRTH_LIST(result) all = {0};
    for (int i = 0; i < f->program->inputs.count; i++)
        if (f->program->inputs.items[i].is_written)
            FIRTH_PUSH(c->arena, all, (result){&f->program->inputs.items[i], input_of(f, i), i});
    for (int i = 0; i < f->program->results.count; i++)
        FIRTH_PUSH(c->arena, all, (result){&f->program->results.items[i], c->outputs.items[i], -1});
    firth_strings names = {0};
    int fitting = 0;
    FIRTH_EACH (each, all) {
        if (!firth_is_floating(each->array->type)) continue;
        FIRTH_PUSH(c->arena, names, each->port->name);
        firth_node *count = with_known_sizes(f, firth_element_count(c, each->array));
        bool fits = k->recipe->prediction
                        ? strcmp(k->recipe->prediction, each->port->name) == 0
                        : firth_is_constant(count, firth_count_elements(&k->recipe->target.shape));
        if (fits || names.count == 1) *chosen = *each;
        fitting += fits;
    }
    if (chosen->port && (fitting == 1 || (names.count == 1 && !k->recipe->prediction)))
        return FIRTH_OK;
    return firth_refuse_recipe(k, f->definition->location,
                               "choose the result that the loss takes with --only; `%s` has: %s",
                               f->definition->name,
                               names.count ? firth_join(c->arena, names) : "none");
}

/* The size that is the first of one more axis than each column's rows have, or -1. */
static int find_batch_size(const function *f) {
    int size = -1;
    for (int i = 0; i < f->program->inputs.count; i++) {
        const firth_tensor_port *port = &f->program->inputs.items[i];
        if (!f->sources[i].rows) continue;
        int own = port->rank == f->sources[i].shape.rank + 1 ? port->axes[0].size : -1;
        if (own < 0 || (size >= 0 && own != size) || f->sizes[own]) return -1;
        size = own;
    }
    return size;
}

static firth_status choose_function(const firth_composer *k, const firth_c_function **chosen) {
    const firth_c_job *job = &k->job;
    if (job->options.entries.count)
        return firth_find_c_function(job, job->options.entries.items[0], chosen, k->error);
    return firth_choose_c_function(job, k->recipe->loss, chosen, k->error);
}

firth_status firth_predict_by_function(firth_composer *k, firth_prediction *y) {
    const firth_c_function *definition;
    FIRTH_TRY(choose_function(k, &definition));
    function f;
    FIRTH_TRY(open_function(k, &k->job, definition, &f));
    FIRTH_TRY(firth_check_given_names(k, false, definition->location));
    for (int column = 0; column < k->recipe->columns.count; column++) {
        const firth_row_form *form = &k->recipe->columns.items[column];
        const firth_tensor_port *port = firth_find_tensor_port(f.program->inputs, form->name);
        if (!port)
            return firth_refuse_recipe(k, definition->location,
                                       "`%s` is no array or real parameter, so it cannot have rows",
                                       form->name);
        f.sources[port - f.program->inputs.items] =
            (source){k->columns.items[column], form->shape, .column = column};
    }
    FIRTH_TRY(take_given_sizes(&f));
    f.batch_size = find_batch_size(&f);
    solve_from_sources(&f);
    settle_lengths(&f);
    result r = {0};
    FIRTH_TRY(choose_result(&f, &r));
    if (f.batch_size >= 0 && (!r.port->rank || r.port->axes[0].size != f.batch_size)) {
        f.sizes[f.batch_size] = firth_index(f.program->code, 1);
        for (int i = 0; i < f.program->sizes.count; i++)
            if (f.sizes[i]) f.sizes[i] = with_known_sizes(&f, f.sizes[i]);
        f.batch_size = -1;
    }
    if (r.input >= 0 && k->recipe->target.shape.rank)
        solve_from_input(&f, r.input, f.batch_size >= 0, &k->recipe->target.shape);
    k->learner->prediction = firth_copy_string(k->job.arena, r.port->name);
    firth_code *own = f.program->code;
    if (r.array->ring) own->body = firth_with_swaps_undone(own, own->body);
    *y = (firth_prediction){.location = definition->location};
    return call_function(&f, r.array, r.port->rank, &y->array);
}

/* The loss */

/* The prediction is its first real input, and the target the one of that name, or else the next. */
static firth_status bind_loss(function *f, firth_prediction y) {
    firth_composer *k = f->k;
    firth_tensor_ports inputs = f->program->inputs;
    const firth_tensor_port *target = firth_find_tensor_port(inputs, "target"), *prediction = NULL;
    for (int i = 0; !target && i < f->program->sizes.count; i++)
        if (strcmp(f->program->sizes.items[i], "target") == 0 ||
            strcmp(f->program->sizes.items[i], "label") == 0)
            f->label_size = i;
    for (int i = 0; i < inputs.count; i++) {
        const firth_tensor_port *port = &inputs.items[i];
        if (f->sources[i].constant || port == target) continue;
        if (!prediction && firth_is_floating(input_of(f, i)->type))
            prediction = port;
        else if (!target && f->label_size < 0)
            target = port;
    }
    if (!prediction || (!target && f->label_size < 0) || !f->program->results.count ||
        !firth_is_floating(f->program->code->outputs.items[0]->type))
        return firth_refuse_recipe(k, f->definition->location,
                                   "a loss takes one row's prediction and target, and returns a "
                                   "real, as in float %s(int n, const float y[n], const float "
                                   "target[n])",
                                   f->definition->name);
    source *own = &f->sources[prediction - inputs.items];
    own->rows = y.array;
    firth_fixed_shape(y.array, 1, &own->shape);
    k->learner->target_dtype = target ? target->dtype : FIRTH_INT64;
    if (target)
        f->sources[target - inputs.items] =
            (source){k->target, k->recipe->target.shape, .column = -1};
    else if (firth_count_elements(&k->recipe->target.shape) != 1)
        return firth_refuse_recipe(k, f->definition->location,
                                   "the loss takes one label, but a row of the target has more");
    else
        firth_shape_rows(k, k->target, FIRTH_I64, 0, NULL);
    return FIRTH_OK;
}

firth_status firth_call_own_loss(firth_composer *k, firth_prediction y, firth_variable **losses) {
    const firth_c_function *definition =
        k->job.unit ? firth_c_find_function(k->job.unit, k->recipe->loss) : NULL;
    if (!definition)
        return firth_refuse_recipe(k, FIRTH_NOWHERE,
                                   "the loss is %s or a function of the C sources, not '%s'",
                                   firth_loss_names, k->recipe->loss);
    firth_c_job job = k->job;
    job.options.extents.count = 0;
    function f;
    FIRTH_TRY(open_function(k, &job, definition, &f));
    FIRTH_TRY(firth_check_given_names(k, true, definition->location));
    FIRTH_TRY(bind_loss(&f, y));
    FIRTH_TRY(take_given_sizes(&f));
    solve_from_sources(&f);
    return call_function(&f, f.program->code->outputs.items[0], 0, losses);
}

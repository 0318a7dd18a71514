/* The two ends of a program: its sizes and inputs, and its results. */
#include "front/onnx/weights/varied.h"
#include "front/onnx/writer/placeholder.h"

#include <string.h>

enum {
    TYPICAL_BATCH = 1,
    TYPICAL_BATCH_OF_A_GPU = 256,
    TYPICAL_LENGTH = 128,
    /* A loop's body may be lowered several times, and so may the loops in it. */
    MOST_REPEATS = 64,
    SPARE_NODES = 20000,
};

typedef struct binder {
    firth_importer *im;
    firth_writer *w;
    firth_dictionary names;
    firth_map premises, fixed, is_label, size_numbers; /* by interned name */
    firth_variables arrays;
} binder;

static const char *intern(binder *b, const char *name) {
    return firth_intern(&b->names, firth_bytes_of(name));
}

static void note_labels(binder *b, firth_tensor_ports ports) {
    FIRTH_EACH (port, ports)
        for (int axis = 0; axis < port->rank; axis++)
            if (port->axes[axis].label)
                firth_put(&b->is_label, intern(b, port->axes[axis].label), port);
}

static firth_status read_request(binder *b, const firth_onnx_ports *declared) {
    note_labels(b, declared->inputs);
    note_labels(b, declared->optional);
    FIRTH_EACH (premise, b->im->request->premises)
        firth_put(&b->premises, intern(b, premise->input), premise);
    FIRTH_EACH (size, b->im->request->sizes) {
        if (!firth_get(&b->is_label, intern(b, size->name)) || size->value < 0)
            return firth_fail(b->w->error, b->w->location, FIRTH_BAD_INPUT,
                              size->value < 0 ? "the size \"%s\" is negative"
                                              : "no input has an axis named \"%s\"",
                              firth_printable(b->w->arena, size->name));
        firth_put(&b->fixed, intern(b, size->name), size);
    }
    return FIRTH_OK;
}

static const char *fresh_label(binder *b, const char *input, int axis) {
    const char *label = intern(b, firth_format(b->w->arena, "%s_%d", input, axis));
    while (firth_get(&b->is_label, label))
        label = intern(b, firth_format(b->w->arena, "%s_", label));
    firth_put(&b->is_label, label, label);
    return label;
}

static int add_size(binder *b, const char *label, bool is_first_axis) {
    firth_writer *w = b->w;
    firth_variable *size = firth_new_variable(w->code, label, FIRTH_ARGUMENT, FIRTH_I64);
    size->is_size = true;
    int64_t rows = b->im->request->training.typical_rows;
    if (!rows) rows = b->im->request->is_for_gpu ? TYPICAL_BATCH_OF_A_GPU : TYPICAL_BATCH;
    size->typical = is_first_axis ? rows : TYPICAL_LENGTH;
    firth_node *value = firth_value_of(w->code, size);
    firth_learn(w, firth_at_most(w->code, firth_index(w->code, 0), value));
    firth_learn(w, firth_at_most(w->code, value, firth_index(w->code, FIRTH_MOST_ELEMENTS)));
    FIRTH_PUSH(w->arena, w->code->arguments, size);
    FIRTH_PUSH(w->arena, w->program->sizes, label);
    firth_add_tally(&b->size_numbers, label, w->program->sizes.count);
    return w->program->sizes.count - 1;
}

static firth_node *bind_axis(binder *b, firth_tensor_port *port, int number) {
    firth_axis *axis = &port->axes[number];
    const char *label = axis->label ? intern(b, axis->label) : NULL;
    const firth_onnx_size *fixed = label ? firth_get(&b->fixed, label) : NULL;
    if (fixed) *axis = (firth_axis){fixed->value, -1, NULL};
    if (axis->extent != FIRTH_UNKNOWN_EXTENT) return firth_index(b->w->code, axis->extent);
    axis->label = label ? label : fresh_label(b, port->name, number);
    axis->size = firth_tally(&b->size_numbers, axis->label) - 1;
    if (axis->size < 0) axis->size = add_size(b, axis->label, number == 0);
    return firth_value_of(b->w->code, b->w->code->arguments.items[axis->size]);
}

static const firth_tensor *premised_tensor(firth_writer *w, const firth_tensor *t,
                                           const void *elements) {
    int64_t extents[FIRTH_MAX_RANK];
    for (int axis = 0; axis < t->rank; axis++)
        extents[axis] = t->extents[axis]->constant.integer;
    elements = firth_duplicate(w->arena, elements, (size_t)firth_size_of(w, t)->constant.integer,
                               (size_t)firth_type_size(t->array->type));
    return firth_table_tensor(w, t->dtype, t->rank, extents, elements);
}

static firth_status bind_input(binder *b, firth_tensor_port port, const firth_premise *premise,
                               firth_namespace *space) {
    firth_writer *w = b->w;
    firth_tensor *t = FIRTH_NEW(w->arena, firth_tensor);
    *t = (firth_tensor){port.dtype, port.rank, .extents = {firth_index(w->code, 1)}};
    for (int axis = 0; axis < port.rank; axis++)
        t->extents[axis] = bind_axis(b, &port, axis);
    FIRTH_TRY(firth_check_extents(w, t->rank, t->extents));
    w->name = port.name;
    t->array = firth_new_buffer(w->code, port.name, firth_stored_type(port.dtype),
                                port.rank ? port.rank : 1, t->extents);
    t->array->role = FIRTH_ARGUMENT;
    firth_sources *itself = FIRTH_NEW(w->arena, firth_sources);
    itself->input = port.name;
    w->facts->sources = itself;
    firth_put(&w->facts->origins, t->array, itself);
    FIRTH_PUSH(w->arena, b->arrays, t->array);
    FIRTH_PUSH(w->arena, w->program->inputs, port);
    bool is_given = premise && premise->elements && firth_size_of(w, t)->op == FIRTH_CONSTANT;
    if (is_given) w->facts->sources = NULL;
    const firth_tensor *value =
        firth_in_working_type(w, is_given ? premised_tensor(w, t, premise->elements) : t);
    firth_settle(w, value->array);
    w->facts->sources = NULL;
    firth_put(&space->tensors, port.name, value);
    return FIRTH_OK;
}

static void apply_premise(firth_tensor_port *port, const firth_premise *premise) {
    if (!premise || premise->rank < 0) return;
    for (int axis = 0; axis < premise->rank; axis++)
        if (premise->extents[axis] != FIRTH_UNKNOWN_EXTENT || port->rank != premise->rank)
            port->axes[axis] = (firth_axis){premise->extents[axis], -1, NULL};
    if (premise->is_batched) port->axes[0] = (firth_axis){FIRTH_UNKNOWN_EXTENT, -1, "rows"};
    port->rank = premise->rank;
    if (!port->dtype) port->dtype = premise->dtype;
}

static firth_status bind_ports(binder *b, firth_tensor_ports ports, bool are_optional,
                               firth_namespace *space) {
    FIRTH_EACH (declared, ports) {
        const firth_premise *premise = firth_get(&b->premises, intern(b, declared->name));
        firth_tensor_port port = *declared;
        if (port.is_unused || (are_optional && !premise)) continue;
        apply_premise(&port, premise);
        if (port.rank < 0)
            FIRTH_PUSH(b->w->arena, *b->im->needs, (firth_need){port.name, false});
        else
            FIRTH_TRY(bind_input(b, port, premise, space));
    }
    return FIRTH_OK;
}

static firth_status bind_inputs(firth_importer *im, const firth_onnx_ports *declared,
                                firth_namespace *space) {
    firth_writer *w = &im->w;
    firth_map empty = {.arena = w->arena};
    binder b = {im, w, {.arena = w->arena}, empty, empty, empty, empty, {0}};
    FIRTH_TRY(read_request(&b, declared));
    FIRTH_TRY(bind_ports(&b, declared->inputs, false, space));
    FIRTH_TRY(bind_ports(&b, declared->optional, true, space));
    if (im->needs->count)
        return firth_fail(w->error, w->location, FIRTH_UNSUPPORTED,
                          "the rank of the input \"%s\" must be known",
                          firth_printable(w->arena, im->needs->items[0].input));
    FIRTH_EACH (array, b.arrays)
        FIRTH_PUSH(w->arena, w->code->arguments, *array);
    return FIRTH_OK;
}

/* Results. */

static firth_axis result_axis(firth_writer *w, firth_node *extent, const char *label) {
    if (extent->op == FIRTH_CONSTANT) return (firth_axis){extent->constant.integer, -1, NULL};
    for (int size = 0; extent->op == FIRTH_LOAD && size < w->program->sizes.count; size++)
        if (extent->variable == w->code->arguments.items[size])
            return (firth_axis){FIRTH_UNKNOWN_EXTENT, size, w->program->sizes.items[size]};
    return (firth_axis){FIRTH_UNKNOWN_EXTENT, -1, label};
}

const firth_tensor *firth_store_result(firth_writer *w, const firth_tensor *t) {
    firth_dtype stored = firth_dtype_of(firth_stored_type(t->dtype));
    firth_map_writer y = firth_begin_map(w, stored, t->rank, t->extents);
    y.tensor->array->role = FIRTH_OUTPUT;
    FIRTH_PUSH(w->arena, w->code->outputs, y.tensor->array);
    return firth_end_map(w, &y, firth_to_stored(w, t->dtype, firth_at(w, t, y.at)));
}

static firth_status add_result(firth_importer *im, const firth_namespace *space,
                               const firth_tensor_port *declared) {
    firth_writer *w = &im->w;
    const firth_tensor *t = firth_find_tensor(space, declared->name);
    if (!t) return firth_fail(w->error, w->location, FIRTH_BAD_INPUT, "a result has no name");
    if (t->items)
        return firth_fail(w->error, firth_place_of_value(im->model, space->graph, declared->name),
                          FIRTH_UNSUPPORTED, "sequences are not supported as results");
    if (declared->dtype && declared->dtype != t->dtype)
        return firth_fail(w->error, firth_place_of_value(im->model, space->graph, declared->name),
                          FIRTH_BAD_INPUT, "the result \"%s\" is %s, but is declared as %s",
                          firth_printable(w->arena, declared->name), firth_name_dtype(t->dtype),
                          firth_name_dtype(declared->dtype));
    FIRTH_TRY(firth_check_real(w, t));
    w->name = declared->name;
    const firth_tensor *stored = firth_store_result(w, t);
    firth_tensor_port port = {declared->name, t->dtype, .rank = t->rank};
    for (int axis = 0; axis < t->rank; axis++) {
        firth_node *extent = stored->extents[axis];
        port.axes[axis] =
            result_axis(w, extent, declared->rank == t->rank ? declared->axes[axis].label : NULL);
        port.is_sized_by_data |= !firth_follows_sizes(w, extent);
    }
    FIRTH_PUSH(w->arena, w->program->results, port);
    return FIRTH_OK;
}

/* What looks like a fault of the model may only follow from an assumption about its sizes. */
static void doubt_assumptions(firth_importer *im) {
    bool has_assumed = false;
    FIRTH_EACH (fault, im->w.program->faults)
        has_assumed |= fault->is_assumption;
    FIRTH_EACH (input, im->w.program->inputs) {
        bool varies = false;
        for (int axis = 0; axis < input->rank; axis++)
            varies |= input->axes[axis].size >= 0;
        if (has_assumed && varies)
            FIRTH_PUSH(im->w.arena, *im->needs, (firth_need){input->name, false});
    }
}

/* The file's name without its extension. */
static const char *model_name(firth_arena *arena, const char *path) {
    const char *name = firth_base_name(path);
    return firth_format(arena, "%.*s", (int)(strlen(name) - strlen(firth_extension(name))), name);
}

firth_status firth_onnx_import(firth_arena *arena, const firth_onnx_model *model,
                               const firth_onnx_request *request, firth_program *program,
                               firth_needs *needs, firth_error *error) {
    firth_code *code = firth_new_code(arena, model_name(arena, model->path));
    *program = (firth_program){code, .location = firth_in_file(model->path)};
    *needs = (firth_needs){0};
    firth_importer im = {.w = {program, code, code->pool, arena, &code->body, program->location,
                               .facts = firth_new_facts(arena), .loops = {.arena = arena},
                               .error = error, .is_differentiated = request->is_differentiated},
                         .model = model,
                         .request = request,
                         .needs = needs,
                         .decoder = firth_new_decoder(arena, model),
                         .operators = {.arena = arena},
                         .nodes_left = MOST_REPEATS * model->node_count + SPARE_NODES};
    firth_namespace space = {&model->graph, NULL, firth_new_expansion(arena, model->opset),
                             .tensors = {.arena = arena}};
    firth_onnx_ports declared;
    FIRTH_TRY(firth_list_ports_in(arena, model, &declared, error));
    FIRTH_TRY(bind_inputs(&im, &declared, &space));
    firth_bind_weights(&im, &space);
    firth_status status = firth_lower_graph(&im, &space);
    if (status == FIRTH_BAD_INPUT && !needs->count) doubt_assumptions(&im);
    FIRTH_TRY(status);
    im.w.location = program->location;
    FIRTH_EACH (result, declared.results)
        FIRTH_TRY(add_result(&im, &space, result));
    firth_fill_weights(&im);
    *needs = (firth_needs){0};
    return FIRTH_OK;
}

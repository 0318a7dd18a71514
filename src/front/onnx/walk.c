/* Lowers each node in turn. A function is expanded where it is called. */
#include "front/onnx/walk.h"

#include "front/onnx/weights/learned.h"

#include "front/onnx/nodes/call.h"
#include "front/onnx/writer/placeholder.h"

#include <string.h>

firth_expansion *firth_new_expansion(firth_arena *arena, int64_t opset) {
    firth_expansion *expansion = FIRTH_NEW(arena, firth_expansion);
    *expansion = (firth_expansion){opset, .labels = {.arena = arena}, .callees = {.arena = arena}};
    return expansion;
}

const firth_tensor *firth_find_tensor(const firth_namespace *space, const char *name) {
    const firth_tensor *t = NULL;
    for (; space && !t && *name; space = space->outer)
        t = firth_get(&space->tensors, name);
    return t;
}

/* Values. */

/* The tensor in the light of the checks that came after it was made. */
static const firth_tensor *refresh(firth_writer *w, const firth_tensor *t) {
    if (!t) return NULL;
    firth_tensor fresh = *t;
    bool differs = false;
    for (int axis = 0; axis < t->rank; axis++) {
        fresh.extents[axis] = firth_hold_size(w, t->extents[axis]);
        differs |= fresh.extents[axis] != t->extents[axis];
    }
    return differs ? firth_duplicate(w->arena, &fresh, 1, sizeof fresh) : t;
}

/* A value with a name never changes, and neither do its extents. */
static void settle(firth_writer *w, const firth_tensor *t) {
    for (int i = 0; i < t->item_count; i++)
        settle(w, t->items[i]);
    if (t->items) return;
    firth_settle(w, t->array);
    for (int axis = 0; axis < t->rank; axis++) {
        firth_nodes loads = firth_loads(w->code, t->extents[axis]);
        FIRTH_EACH (load, loads)
            firth_settle(w, (*load)->variable);
        firth_node *test = firth_at_most(w->code, firth_index(w->code, 0), t->extents[axis]);
        firth_learn(w, firth_simplified(w, test));
    }
}

static void add_tensor_sources(firth_writer *w, firth_sources *sources, const firth_tensor *t) {
    for (int i = 0; i < t->item_count; i++)
        add_tensor_sources(w, sources, t->items[i]);
    if (t->items) return;
    for (int i = 0; t->known && i < firth_small_count(t); i++)
        firth_add_sources(w, sources, t->known[i]);
    const firth_sources *origin = t->known ? NULL : firth_get(&w->facts->origins, t->array);
    if (origin) FIRTH_PUSH(w->arena, sources->parts, origin);
}

static const firth_sources *sources_of_node(firth_writer *w, const firth_namespace *space,
                                            const firth_onnx_node *node) {
    firth_sources *sources = FIRTH_NEW(w->arena, firth_sources);
    FIRTH_EACH (name, node->reads) {
        const firth_tensor *t = firth_find_tensor(space, *name);
        if (t) add_tensor_sources(w, sources, t);
    }
    return sources;
}

const firth_tensor *firth_in_working_type(firth_writer *w, const firth_tensor *t) {
    if (t->array->type == firth_working_type(t->dtype)) return t;
    firth_map_writer y = firth_begin_map(w, t->dtype, t->rank, t->extents);
    return firth_end_map(w, &y, firth_at(w, t, y.at));
}

firth_status firth_import_constant(firth_importer *im, firth_onnx_constant constant,
                                   const firth_tensor **t, firth_error *error) {
    const firth_decoded *weights = NULL;
    FIRTH_TRY(firth_decode(&im->decoder, constant, &weights, error));
    const firth_tensor *table = firth_table_tensor(&im->w, weights->dtype, weights->rank,
                                                   weights->extents, weights->elements);
    *t = firth_in_working_type(&im->w, firth_keep_table(im, constant, table));
    return FIRTH_OK;
}

static firth_status import_initializers(firth_importer *im, firth_namespace *space) {
    firth_writer *w = &im->w;
    FIRTH_EACH (constant, space->graph->initializers) {
        const char *name = w->name = constant->name;
        if (!firth_get(&space->graph->is_read, name) || firth_get(&space->tensors, name)) continue;
        const firth_tensor *t = NULL;
        firth_status status = firth_import_constant(im, *constant, &t, w->error);
        if (status != FIRTH_OK) {
            const char *reason =
                firth_format(w->arena, "%s", w->error->message + w->error->reason_offset);
            return firth_fail(w->error, firth_place_of_value(im->model, space->graph, name), status,
                              "the initializer \"%s\": %s", firth_printable(w->arena, name),
                              reason);
        }
        firth_put(&space->tensors, name, t);
    }
    return FIRTH_OK;
}

/* Graphs inside nodes. */

static firth_status lower_inner_graph(firth_operation *op, firth_namespace *space, int input_count,
                                      const firth_tensor *const *inputs) {
    firth_importer *im = op->visit->importer;
    firth_writer *w = op->w;
    if (im->depth == FIRTH_MOST_NESTING)
        return firth_refuse(op, "subgraphs and functions are nested more than %d deep",
                            FIRTH_MOST_NESTING);
    space->tensors = (firth_map){.arena = w->arena};
    for (int i = 0; i < input_count; i++) {
        if (inputs[i]) settle(w, inputs[i]);
        firth_put(&space->tensors, space->graph->inputs.items[i], inputs[i]);
    }
    firth_location location = w->location;
    const char *name = w->name;
    const firth_sources *sources = w->facts->sources;
    im->depth++;
    firth_status status = firth_lower_graph(im, space);
    im->depth--;
    w->location = location;
    w->name = name;
    w->facts->sources = sources;
    return status;
}

static firth_expansion *expansion_for_call(firth_operation *op) {
    const firth_onnx_node *node = op->visit->node;
    firth_expansion *outer = op->visit->space->expansion,
                    *expansion = firth_get(&outer->callees, node);
    if (!expansion) {
        expansion = firth_new_expansion(op->w->arena,
                                        node->callee->opset ? node->callee->opset : outer->opset);
        expansion->call = node;
        expansion->outermost_call = outer->outermost_call ? outer->outermost_call : node->label;
        firth_put(&outer->callees, node, expansion);
    }
    expansion->caller = op->visit->space;
    return expansion;
}

static firth_status expand_function(firth_operation *op) {
    const firth_onnx_graph *body = &op->visit->node->callee->body;
    if (op->input_count > body->inputs.count || op->output_count > body->outputs.count)
        return firth_reject(op, "the function has only %d inputs and %d outputs",
                            body->inputs.count, body->outputs.count);
    firth_namespace space = {body, .expansion = expansion_for_call(op)};
    FIRTH_TRY(lower_inner_graph(op, &space, op->input_count, op->inputs));
    for (int i = 0; i < op->output_count; i++)
        op->outputs[i] = firth_find_tensor(&space, body->outputs.items[i]);
    return FIRTH_OK;
}

/* After a trip of a loop, what its known elements read may change. */
static const firth_tensor *without_changing_elements(firth_writer *w, const firth_tensor *t) {
    firth_tensor *copy = firth_duplicate(w->arena, t, 1, sizeof *t);
    for (int i = 0; t->known && i < firth_small_count(t); i++)
        if (!firth_is_known_at_entry(w->code, t->known[i])) copy->known = NULL;
    if (copy->known || !t->known) return t;
    firth_put(&w->facts->tensors, t->array, NULL);
    return copy;
}

firth_status firth_lower_subgraph(firth_operation *op, const firth_subgraph *subgraph,
                                  const firth_tensor *const *inputs, const firth_tensor **outputs) {
    firth_writer *w = op->w;
    firth_namespace space = {subgraph->graph, subgraph->space,
                             .expansion = subgraph->space->expansion};
    int history = w->facts->history.count;
    firth_learn_index(w);
    firth_status status = lower_inner_graph(op, &space, subgraph->input_count, inputs);
    firth_forget(w, history);
    FIRTH_TRY(status);
    for (int i = 0; i < subgraph->output_count; i++) {
        const firth_tensor *t = firth_find_tensor(&space, space.graph->outputs.items[i]);
        if (!t) return firth_reject(op, "output %d of a subgraph has no value", i);
        if (t->items)
            return firth_refuse(op, "sequences are not supported as results of subgraphs");
        outputs[i] = w->opened ? without_changing_elements(w, t) : t;
    }
    return FIRTH_OK;
}

/* Nodes. */

static firth_status call_c_function(firth_operation *op) {
    const firth_onnx_request *request = op->visit->importer->request;
    const firth_onnx_node *node = op->visit->node;
    firth_code *callee = NULL;
    if (request->find_function)
        FIRTH_TRY(request->find_function(request->data, node->op_type, &callee, op->w->error));
    if (!callee)
        return firth_refuse(op, "the domain \"%s\" is not supported, and no C function is named %s",
                            firth_printable(op->w->arena, node->domain),
                            firth_printable(op->w->arena, node->op_type));
    for (int i = 0; i < op->input_count; i++)
        if (op->inputs[i] && op->inputs[i]->items)
            return firth_refuse(op, "sequences cannot be passed to C");
    firth_operator *kind = FIRTH_NEW(op->w->arena, firth_operator);
    kind->name = node->op_type;
    op->kind = kind;
    return firth_lower_c_call(op, callee);
}

static firth_status lower_operator(firth_operation *op) {
    FIRTH_TRY(firth_find_operator(op));
    FIRTH_TRY(firth_check_signature(op));
    if (op->kind->outputs > op->output_count)
        op->outputs = FIRTH_NEW_ARRAY(op->w->arena, const firth_tensor *, op->kind->outputs);
    return op->kind->lower(op);
}

static const char *label_in(firth_importer *im, firth_expansion *expansion,
                            const firth_onnx_node *node) {
    firth_writer *w = &im->w;
    const char *label = firth_get(&expansion->labels, node);
    if (label) return label;
    label = expansion->call
                ? firth_format(w->arena, "%s in %s", node->label, expansion->outermost_call)
                : node->label;
    firth_put(&expansion->labels, node, label);
    if (!node->callee)
        FIRTH_PUSH(w->arena, w->program->nodes,
                   (firth_location){.file = im->model->path, .node = label});
    return label;
}

static firth_status define_outputs(firth_operation *op, firth_namespace *space) {
    for (int i = 0; i < op->output_count; i++) {
        const char *name = op->visit->node->outputs.items[i];
        const firth_tensor *t = op->outputs[i];
        if (!firth_get(&space->graph->is_read, name)) continue;
        if (!t) return firth_reject(op, "the operator gives no output %d here", i);
        FIRTH_TRY(firth_check_extents(op->w, t->rank, t->extents));
        bool is_apart = t->array && (!op->outputs[0] || op->outputs[0]->array != t->array);
        if (is_apart && t->array->name == op->w->name) t->array->name = name;
        settle(op->w, t);
        firth_put(&space->tensors, name, t);
    }
    return FIRTH_OK;
}

static firth_status find_inputs(firth_operation *op) {
    const firth_onnx_node *node = op->visit->node;
    for (int i = 0; i < op->input_count; i++) {
        op->inputs[i] = refresh(op->w, firth_find_tensor(op->visit->space, node->inputs.items[i]));
        if (!firth_node_is(node, " Identity ")) FIRTH_TRY(firth_check_real(op->w, op->inputs[i]));
    }
    return FIRTH_OK;
}

static firth_status lower_node(firth_importer *im, firth_namespace *space,
                               const firth_onnx_node *node) {
    firth_writer *w = &im->w;
    w->location.node = label_in(im, space->expansion, node);
    w->name = *node->outputs.items[0] ? node->outputs.items[0] : "t";
    w->facts->sources = sources_of_node(w, space, node);
    firth_visit visit = {im, space, .node = node};
    firth_operation op = {w, .input_count = node->inputs.count, .output_count = node->outputs.count,
                          .visit = &visit};
    if (--im->nodes_left < 0)
        return firth_refuse(&op, "subgraphs are nested too deeply: they expand to too many nodes");
    op.inputs = FIRTH_NEW_ARRAY(w->arena, const firth_tensor *, op.input_count);
    op.outputs = FIRTH_NEW_ARRAY(w->arena, const firth_tensor *, op.output_count);
    FIRTH_TRY(find_inputs(&op));
    firth_status status = node->callee    ? expand_function(&op)
                          : *node->domain ? call_c_function(&op)
                                          : lower_operator(&op);
    if (visit.misread)
        return firth_reject(&op, "the attribute %s must be %s", visit.misread, visit.wanted_kind);
    FIRTH_TRY(status);
    return define_outputs(&op, space);
}

firth_status firth_lower_graph(firth_importer *im, firth_namespace *space) {
    FIRTH_TRY(import_initializers(im, space));
    FIRTH_EACH (node, space->graph->nodes)
        FIRTH_TRY(lower_node(im, space, *node));
    return FIRTH_OK;
}

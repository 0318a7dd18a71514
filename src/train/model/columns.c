/* What was done to the data before the model saw it becomes part of the model:
 *
 *   x -> Sub, Div, Log -> x.prepared -> the graph -> y.learned -> Exp, Mul, Add -> y
 *
 * These operators mean the same in every opset from 7. */
#include "train/model/edits.h"

#include "front/onnx/file/model.h"
#include "front/onnx/file/names.h"

#include <math.h>
#include <string.h>

enum { FIRST_OPSET = 7, USUAL_OPSET = 13 };

/* New nodes, each of which reads the one before. */
typedef struct chain {
    firth_editor *editor;
    firth_arena *arena;
    const firth_stored_column *column;
    firth_type type; /* of the arithmetic */
    firth_messages nodes;
    const char *value;
    bool overflows;
} chain;

static const char *name_after(chain *c, const char *role) {
    return firth_unused_name(c->editor, firth_format(c->arena, "%s.%s", c->column->port, role));
}

static firth_message *extend(chain *c, const char *op_type, const char *operand) {
    const char *next = name_after(c, op_type);
    firth_message *node = firth_make_node(c->arena, op_type, FIRTH_INPUTS(c->value, operand), next);
    FIRTH_PUSH(c->arena, c->nodes, node);
    c->value = next;
    return node;
}

static const char *add_constant(chain *c, const firth_array *array, const char *role) {
    const char *name = name_after(c, role);
    FIRTH_PUSH(c->arena, c->nodes, firth_make_constant(c->arena, array, name));
    return name;
}

static bool changes_nothing(const firth_shape *shape, const double *values, double neutral) {
    for (int64_t i = 0; values && i < firth_count_elements(shape); i++)
        if (values[i] != neutral) return false;
    return true;
}

static void apply(chain *c, const char *op_type, const firth_stored_step *step, bool scales) {
    const firth_shape *given = &step->shape;
    const double *values = scales ? step->scale : step->shift;
    if (changes_nothing(given, values, scales ? 1 : 0)) return;
    firth_array array = firth_make_array(
        c->arena, c->type, firth_count_elements(given) == 1 ? &(firth_shape){0} : given);
    for (int64_t i = 0; i < firth_array_length(&array); i++) {
        firth_set_real(&array, i, values[i]);
        c->overflows |= !isfinite(firth_get_real(&array, i));
    }
    extend(c, op_type, add_constant(c, &array, scales ? "scale" : "shift"));
}

static void do_steps(chain *c) {
    FIRTH_EACH (step, c->column->steps) {
        apply(c, "Sub", step, false);
        apply(c, "Div", step, true);
        if (step->takes_log) extend(c, "Log", NULL);
    }
}

static void undo_steps(chain *c) {
    for (int i = c->column->steps.count - 1; i >= 0; i--) {
        const firth_stored_step *step = &c->column->steps.items[i];
        if (step->takes_log) extend(c, "Exp", NULL);
        apply(c, "Mul", step, true);
        apply(c, "Add", step, false);
    }
}

/* Is it sure that the step's numbers meet the right elements, as the model declares them? */
static bool lines_up(const firth_tensor_port *port, const firth_shape *row,
                     const firth_shape *step) {
    if (firth_count_elements(step) == 1) return true;
    if (port->rank < row->rank) return false;
    for (int back = 1; back <= row->rank; back++) {
        int64_t declared = port->axes[port->rank - back].extent;
        bool is_stretched = back > step->rank || step->extents[step->rank - back] == 1;
        bool is_free = declared < 0 && is_stretched && back < port->rank;
        if (declared != row->extents[row->rank - back] && !is_free) return false;
    }
    return true;
}

/* Gives the value the shape of the data's rows. Returns the name of the shape that it had. */
static const char *reshape_to_rows(chain *c) {
    const firth_shape *row = &c->column->row;
    const char *declared = name_after(c, "shape");
    FIRTH_PUSH(c->arena, c->nodes,
               firth_make_node(c->arena, "Shape", FIRTH_INPUTS(c->value), declared));
    firth_array rows = firth_make_array(c->arena, FIRTH_I64, &(firth_shape){1, {row->rank + 1}});
    for (int axis = 0; axis <= row->rank; axis++)
        firth_set_real(&rows, axis, axis ? row->extents[axis - 1] : -1);
    extend(c, "Reshape", add_constant(c, &rows, "rows"));
    return declared;
}

static firth_status refuse(const chain *c, const char *reason, firth_error *error) {
    return firth_fail(error, firth_in_file(c->editor->parsed->path), FIRTH_UNSUPPORTED,
                      "the transforms of '%s' cannot be stored in the model: %s",
                      firth_printable(c->arena, c->column->port), reason);
}

static firth_status build_chain(chain *c, const firth_tensor_port *port, firth_error *error) {
    c->type = firth_working_type(port->dtype);
    if (!firth_is_floating(c->type)) return refuse(c, "it is not of a floating type", error);
    bool is_half = c->type != firth_stored_type(port->dtype), is_lined_up = true;
    FIRTH_EACH (step, c->column->steps)
        is_lined_up &= lines_up(port, &c->column->row, &step->shape);

    if (is_half) firth_add_integer_attribute(extend(c, "Cast", NULL), "to", FIRTH_FLOAT32);
    const char *declared = is_lined_up ? NULL : reshape_to_rows(c);
    (c->column->is_target ? undo_steps : do_steps)(c);
    if (declared) extend(c, "Reshape", declared);
    if (is_half) firth_add_integer_attribute(extend(c, "Cast", NULL), "to", port->dtype);
    return c->overflows ? refuse(c, "a shift or a scale is not a finite number", error) : FIRTH_OK;
}

/* Joining the chain to the graph */

/* Only the graph's own ports, and the default of an input, keep the name. */
static void rename_inside(firth_message *graph, const char *from, const char *to) {
    static const int kept[][2] = {
        {GRAPH_INPUT, VALUE_NAME}, {GRAPH_OUTPUT, VALUE_NAME}, {GRAPH_INITIALIZER, TENSOR_NAME}};
    firth_map stays = {.arena = graph->arena};
    for (int i = 0; i < FIRTH_COUNT(kept); i++) {
        firth_message *part = firth_find_by_text(graph, kept[i][0], kept[i][1], from);
        if (part) firth_put(&stays, firth_nth_field(part, kept[i][1], 0), part);
    }
    firth_mentions mentions = firth_list_mentions(graph);
    FIRTH_EACH (name, mentions)
        if (!firth_get(&stays, *name) &&
            strcmp(firth_name_text(graph->arena, (*name)->contents), from) == 0)
            (*name)->contents = firth_bytes_of(to);
}

static firth_status store_steps(chain *c, firth_error *error) {
    firth_message *graph = c->editor->graph;
    const char *name = c->column->port;
    bool is_target = c->column->is_target;
    firth_onnx_ports ports;
    FIRTH_TRY(firth_onnx_list_ports(c->editor->parsed, &ports, error));
    const firth_tensor_port *input = firth_find_tensor_port(ports.inputs, name);
    if (!input) input = firth_find_tensor_port(ports.optional, name);
    const firth_tensor_port *port = is_target ? firth_find_tensor_port(ports.results, name) : input;
    if (!port || (is_target && input))
        return refuse(c, is_target ? "it is no result that the model computes" : "it is no input",
                      error);
    c->value = is_target ? name_after(c, "learned") : name;
    const char *start = c->value;
    FIRTH_TRY(build_chain(c, port, error));
    if (!c->nodes.count) return FIRTH_OK;

    firth_field *end = firth_nth_field(c->nodes.items[c->nodes.count - 1], NODE_OUTPUT, 0);
    const char *inner = is_target ? start : name_after(c, "prepared");
    end->contents = firth_bytes_of(is_target ? name : inner);
    rename_inside(graph, name, inner);
    firth_messages old = firth_messages_in(graph, GRAPH_NODE);
    firth_messages first = is_target ? old : c->nodes, then = is_target ? c->nodes : old;
    FIRTH_EACH (node, then)
        FIRTH_PUSH(c->arena, first, *node);
    firth_replace_messages(graph, GRAPH_NODE, first);
    return FIRTH_OK;
}

/* Properties */

static void print_list(firth_text *out, firth_strings words) {
    firth_print(out, "[");
    for (int i = 0; i < words.count; i++) {
        if (i) firth_print(out, ", ");
        firth_print_json_string(out, words.items[i]);
    }
    firth_print(out, "]");
}

static void store_property(const chain *c, const char *role, const firth_text *json) {
    firth_message *model = c->editor->model;
    const char *key = firth_format(c->arena, "%s.%s", c->column->port, role);
    firth_message *property = firth_find_by_text(model, MODEL_PROPERTY, PROPERTY_KEY, key);
    if (!property) {
        property = firth_add_new_message(model, MODEL_PROPERTY);
        firth_add_text_field(property, PROPERTY_KEY, key);
    }
    firth_keep_fields(property, PROPERTY_VALUE, 0);
    firth_add_text_field(property, PROPERTY_VALUE, firth_string(json));
}

static void store_words(const chain *c, const char *role, firth_strings words) {
    if (!words.count) return;
    firth_text json = {.arena = c->arena};
    print_list(&json, words);
    store_property(c, role, &json);
}

static void store_legend(const chain *c, firth_legend legend) {
    if (!legend.count) return;
    firth_text json = {.arena = c->arena};
    FIRTH_EACH (words, legend) {
        firth_print(&json, json.length ? ", " : "[");
        print_list(&json, *words);
    }
    firth_print(&json, "]");
    store_property(c, "words", &json);
}

/* A model of nothing but other domains' operators has none. */
static int64_t import_opset(firth_editor *editor) {
    if (editor->parsed->opset) return editor->parsed->opset;
    if (!firth_find_by_text(editor->model, MODEL_OPSET, OPSET_DOMAIN, ""))
        firth_add_integer_field(firth_add_new_message(editor->model, MODEL_OPSET), OPSET_VERSION,
                                USUAL_OPSET);
    return USUAL_OPSET;
}

firth_status firth_store_column(firth_editor *editor, const firth_stored_column *column,
                                firth_error *error) {
    chain c = {editor, editor->arena, .column = column};
    store_words(&c, "fields", column->fields);
    store_words(&c, "classes", column->classes);
    store_legend(&c, column->legend);
    if (!column->steps.count) return FIRTH_OK;
    if (import_opset(editor) < FIRST_OPSET) return refuse(&c, "its opset is older than 7", error);
    return store_steps(&c, error);
}

/* A part of a model is the same graph with other outputs and more inputs. Ordering it again drops
 * the nodes that it does not need, so they are never lowered, and need not be supported. */
#include "base/spelling.h"
#include "front/onnx/walk.h"

#include <string.h>

enum { MOST_COMMAS = 32 /* in one name */ };

/* The values of the main graph. */
typedef struct catalogue {
    const firth_onnx_model *model;
    firth_arena *arena;
    firth_strings names;
    firth_dictionary interned;
    firth_map is_inner, is_used; /* a node makes it; a node reads it */
} catalogue;

static void add_name(catalogue *c, const char *name) {
    if (!*name || firth_look_up(&c->interned, name)) return;
    firth_enter_word(&c->interned, name, name);
    FIRTH_PUSH(c->arena, c->names, name);
}

static catalogue list_values(const firth_onnx_model *model) {
    firth_map empty = {.arena = model->arena};
    catalogue c = {model, model->arena, {0}, empty, empty, empty};
    FIRTH_EACH (input, model->graph.inputs)
        add_name(&c, *input);
    FIRTH_EACH (node, model->graph.all_nodes) {
        FIRTH_EACH (name, (*node)->reads)
            firth_put(&c.is_used, *name, *name);
        FIRTH_EACH (name, (*node)->outputs) {
            add_name(&c, *name);
            firth_put(&c.is_inner, *name, *name);
        }
    }
    FIRTH_EACH (constant, model->graph.initializers)
        add_name(&c, constant->name);
    return c;
}

/* Names that are no use */

static bool holds_value(const firth_onnx_node *node, const char *name);

static bool defines(const firth_onnx_graph *graph, const char *name) {
    FIRTH_EACH (node, graph->all_nodes)
        if (firth_has_string((*node)->outputs, name) || holds_value(*node, name)) return true;
    return firth_has_string(graph->inputs, name);
}

static bool holds_value(const firth_onnx_node *node, const char *name) {
    FIRTH_EACH (attribute, node->attributes)
        if (attribute->graph && defines(attribute->graph, name)) return true;
    return false;
}

static const char *advise(const catalogue *c, const char *name) {
    const char *label = firth_format(c->arena, "node \"%s\" (", firth_printable(c->arena, name));
    FIRTH_EACH (each, c->model->graph.all_nodes) {
        const firth_onnx_node *node = *each;
        if (*name &&
            (holds_value(node, name) || (node->callee && defines(&node->callee->body, name))))
            return firth_format(
                c->arena,
                "; that value is inside %s, and only those of the main graph can be "
                "chosen or given",
                node->label);
        if (strncmp(node->label, label, strlen(label)) == 0)
            return firth_format(c->arena, "; that is a node, which makes %s",
                                firth_join(c->arena, node->outputs));
    }
    return firth_suggest_names(c->arena, name, c->names);
}

const char *firth_onnx_advise_on_input(const firth_onnx_model *whole, const char *name) {
    catalogue c = list_values(whole);
    const char *value = firth_look_up(&c.interned, name);
    if (!value) return advise(&c, name);
    if (firth_get(&c.is_inner, value)) return "; no node reads that value";
    return firth_has_string(whole->graph.inputs, name) ? "" : "; that is an initializer";
}

/* Choosing */

/* The value that the words from `*at` on name, or NULL. Steps over them. */
static const char *take_name(const catalogue *c, firth_strings words, int *at) {
    const char *joined = words.items[(*at)++], *value = firth_look_up(&c->interned, joined);
    bool are_all_values = value;
    for (int next = *at, first = next; next < words.count && next < first + MOST_COMMAS; next++) {
        joined = firth_format(c->arena, "%s,%s", joined, words.items[next]);
        are_all_values &= firth_look_up(&c->interned, words.items[next]) != NULL;
        if (are_all_values || !firth_look_up(&c->interned, joined)) continue;
        value = firth_look_up(&c->interned, joined);
        *at = next + 1;
    }
    return value;
}

static firth_status choose_results(const catalogue *c, firth_onnx_cut cut, firth_strings *chosen,
                                   firth_error *error) {
    const firth_strings own = c->model->graph.outputs;
    *chosen = (firth_strings){0};
    for (int i = 0; i < own.count && (cut.keeps_results || !cut.results.count); i++)
        FIRTH_PUSH(c->arena, *chosen, own.items[i]);
    for (int at = 0; at < cut.results.count;) {
        const char *word = cut.results.items[at], *value = take_name(c, cut.results, &at);
        if (!value && !cut.keeps_results)
            return firth_fail(
                error, firth_in_file(c->model->path), FIRTH_BAD_INPUT,
                "there is no result or inner value named '%s' (the results are %.500s)%s",
                firth_printable(c->arena, word), firth_join(c->arena, own), advise(c, word));
        if (value && !firth_has_string(*chosen, value)) FIRTH_PUSH(c->arena, *chosen, value);
    }
    return FIRTH_OK;
}

/* Cutting */

/* A node may be needed for its other outputs, so one that is given goes to a name of its own. */
static firth_onnx_node *without_given(firth_arena *arena, const firth_onnx_node *node,
                                      firth_tensor_ports given) {
    firth_onnx_node *copy = firth_duplicate(arena, node, 1, sizeof *node);
    copy->outputs = (firth_strings){0};
    FIRTH_EACH (name, node->outputs) {
        bool is_given = false;
        FIRTH_EACH (port, given)
            is_given |= port->name == *name;
        FIRTH_PUSH(arena, copy->outputs, is_given ? firth_copy_string(arena, *name) : *name);
    }
    return copy;
}

static firth_status make_part(const firth_onnx_model *whole, firth_strings results,
                              firth_tensor_ports given, const firth_onnx_model **made,
                              firth_error *error) {
    firth_arena *arena = whole->arena;
    firth_onnx_model *part = firth_duplicate(arena, whole, 1, sizeof *whole);
    *made = part;
    part->is_cut = true;
    part->given = given;
    firth_onnx_graph *graph = &part->graph;
    graph->outputs = results;
    graph->inputs = graph->captures = (firth_strings){0};
    graph->nodes = (firth_onnx_nodes){0};
    graph->is_read = (firth_map){.arena = arena};
    FIRTH_EACH (input, whole->graph.inputs)
        FIRTH_PUSH(arena, graph->inputs, *input);
    FIRTH_EACH (port, given)
        FIRTH_PUSH(arena, graph->inputs, port->name);
    FIRTH_EACH (node, whole->graph.all_nodes)
        FIRTH_PUSH(arena, graph->nodes, without_given(arena, *node, given));
    FIRTH_TRY(firth_order_graph(part, graph, error));
    FIRTH_TRY(firth_check_closed(part, graph, error));
    return firth_measure_model(part, error);
}

/* A shape that rests on an assumption about sizes is not the value's only one. */
static firth_tensor_port as_input(firth_arena *arena, const char *name, const firth_program *p) {
    const firth_tensor_port *result = p->results.items;
    firth_tensor_port port = {name, result->dtype, .rank = result->rank};
    FIRTH_EACH (fault, p->faults)
        if (fault->is_assumption) port.rank = -1;
    for (int axis = 0; axis < port.rank; axis++) {
        const firth_axis *a = &result->axes[axis];
        port.axes[axis] =
            (firth_axis){a->extent, -1, a->size < 0 ? NULL : firth_copy_string(arena, a->label)};
    }
    return port;
}

/* Most files declare no types for inner values, and those of others are often out of date. */
static firth_status find_type(const firth_onnx_model *whole, const char *name,
                              firth_tensor_port *port, firth_error *error) {
    firth_arena *arena = whole->arena, *scratch = firth_child_arena(arena);
    const firth_onnx_model *before;
    firth_program program;
    firth_error ignored;
    bool is_lowered = make_part(whole, (firth_strings){&name, 1, 1}, (firth_tensor_ports){0},
                                &before, &ignored) == FIRTH_OK &&
                      firth_onnx_import(scratch, before, &(firth_onnx_request){0}, &program,
                                        &(firth_needs){0}, &ignored) == FIRTH_OK;
    *port = is_lowered ? as_input(arena, name, &program) : (firth_tensor_port){name, .rank = -1};
    firth_release(scratch);
    if (is_lowered || firth_has_no_type(firth_get(&whole->graph.types, name))) return FIRTH_OK;
    return firth_declared_port(arena, whole, &whole->graph, "inner value", name, port, error);
}

firth_status firth_onnx_cut_model(const firth_onnx_model *whole, firth_onnx_cut cut,
                                  const firth_onnx_model **part, firth_error *error) {
    *part = whole;
    if (!cut.results.count && !cut.given.count) return FIRTH_OK;
    catalogue c = list_values(whole);
    firth_strings results, names = {0};
    FIRTH_TRY(choose_results(&c, cut, &results, error));
    firth_tensor_ports given = {0};
    FIRTH_EACH (word, cut.given) {
        const char *name = firth_look_up(&c.interned, *word);
        if (!name || !firth_get(&c.is_inner, name) || !firth_get(&c.is_used, name) ||
            firth_has_string(names, name))
            continue;
        firth_tensor_port port;
        FIRTH_TRY(find_type(whole, name, &port, error));
        FIRTH_PUSH(c.arena, names, name);
        FIRTH_PUSH(c.arena, given, port);
    }
    bool has_own_results =
        !cut.results.count || (cut.keeps_results && results.count == whole->graph.outputs.count);
    return has_own_results && !given.count ? FIRTH_OK
                                           : make_part(whole, results, given, part, error);
}

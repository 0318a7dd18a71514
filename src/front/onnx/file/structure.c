/* The structure of a model: the order of its nodes, and how far its functions expand. */
#include "front/onnx/file/model.h"

#include <string.h>

/* A node on the path of the search, and how many of its reads have been followed. */
typedef struct visit {
    firth_onnx_node *node;
    int followed;
} visit;

enum { UNSEEN, ON_PATH, PLACED };

typedef struct sorter {
    const firth_onnx_model *model;
    firth_arena *arena;
    firth_map is_given, makers, states;
    FIRTH_LIST(visit) path;
    firth_onnx_nodes sorted;
    firth_error *error;
} sorter;

static firth_status reject_twin(sorter *s, firth_location place, const char *name) {
    return firth_fail(s->error, place, FIRTH_BAD_INPUT, "the value \"%s\" is defined twice",
                      firth_printable(s->arena, name));
}

static firth_status find_definitions(sorter *s, const firth_onnx_graph *graph) {
    FIRTH_EACH (name, graph->inputs) {
        if (firth_get(&s->is_given, *name))
            return reject_twin(s, firth_in_file(s->model->path), *name);
        firth_put(&s->is_given, *name, *name);
    }
    FIRTH_EACH (initializer, graph->initializers)
        firth_put(&s->is_given, initializer->name, initializer->name);
    FIRTH_EACH (node, graph->nodes) {
        FIRTH_EACH (name, (*node)->outputs) {
            if (!**name) continue;
            if (firth_get(&s->makers, *name) || firth_get(&s->is_given, *name))
                return reject_twin(s, firth_at_node(s->model, *node), *name);
            firth_put(&s->makers, *name, *node);
        }
    }
    return FIRTH_OK;
}

static void enter(sorter *s, firth_onnx_node *node) {
    if (!node || firth_tally(&s->states, node) != UNSEEN) return;
    firth_add_tally(&s->states, node, 1);
    FIRTH_PUSH(s->arena, s->path, (visit){node, 0});
}

static firth_status place_after_reads(sorter *s, firth_onnx_node *first) {
    enter(s, first);
    while (s->path.count) {
        visit *last = &s->path.items[s->path.count - 1];
        if (last->followed == last->node->reads.count) {
            firth_add_tally(&s->states, last->node, 1);
            FIRTH_PUSH(s->model->arena, s->sorted, last->node);
            s->path.count--;
            continue;
        }
        const char *name = last->node->reads.items[last->followed++];
        firth_onnx_node *maker = firth_get(&s->makers, name);
        if (maker && firth_tally(&s->states, maker) == ON_PATH)
            return firth_fail(s->error, firth_at_node(s->model, maker), FIRTH_BAD_INPUT,
                              "the graph has a cycle: \"%s\" depends on itself",
                              firth_printable(s->arena, name));
        enter(s, maker);
    }
    return FIRTH_OK;
}

static void mark_read(sorter *s, firth_onnx_graph *graph, firth_strings names) {
    FIRTH_EACH (name, names) {
        if (firth_get(&graph->is_read, *name)) continue;
        firth_put(&graph->is_read, *name, *name);
        if (!firth_get(&s->makers, *name) && !firth_get(&s->is_given, *name))
            FIRTH_PUSH(s->model->arena, graph->captures, *name);
    }
}

static bool is_live(const firth_onnx_graph *graph, const firth_onnx_node *node) {
    FIRTH_EACH (name, node->outputs)
        if (firth_get(&graph->is_read, *name)) return true;
    return false;
}

static firth_status sort(sorter *s, firth_onnx_graph *graph) {
    FIRTH_TRY(find_definitions(s, graph));
    FIRTH_EACH (node, graph->nodes)
        FIRTH_TRY(place_after_reads(s, *node));
    mark_read(s, graph, graph->outputs);
    for (int i = s->sorted.count - 1; i >= 0; i--)
        if (is_live(graph, s->sorted.items[i])) mark_read(s, graph, s->sorted.items[i]->reads);
    graph->all_nodes = s->sorted;
    graph->nodes.count = 0;
    FIRTH_EACH (node, s->sorted)
        if (is_live(graph, *node)) FIRTH_PUSH(s->model->arena, graph->nodes, *node);
    return FIRTH_OK;
}

firth_status firth_order_graph(const firth_onnx_model *model, firth_onnx_graph *graph,
                               firth_error *error) {
    firth_arena *scratch = firth_child_arena(model->arena);
    firth_map empty = {.arena = scratch};
    sorter s = {model, scratch, empty, empty, empty, .error = error};
    firth_status status = sort(&s, graph);
    firth_release(scratch);
    return status;
}

firth_status firth_check_closed(const firth_onnx_model *model, const firth_onnx_graph *graph,
                                firth_error *error) {
    if (!graph->captures.count) return FIRTH_OK;
    const char *name = graph->captures.items[0];
    return firth_fail(error, firth_place_of_value(model, graph, name), FIRTH_BAD_INPUT,
                      "nothing defines the value \"%s\"", firth_printable(model->arena, name));
}

/* Expansion. */

enum { BEING_COUNTED = -1 };

typedef struct counter {
    firth_onnx_model *model;
    firth_map counts; /* of each function's nodes, plus one */
    firth_error *error;
} counter;

static firth_status count_graph(counter *c, const firth_onnx_graph *graph, int depth,
                                int64_t *count);

static firth_status count_call(counter *c, const firth_onnx_node *node, int depth, int64_t *count) {
    const firth_onnx_function *callee = node->callee;
    if (firth_tally(&c->counts, callee) == BEING_COUNTED)
        return firth_fail(c->error, firth_at_node(c->model, node), FIRTH_BAD_INPUT,
                          "the function is recursive");
    if (!firth_tally(&c->counts, callee)) {
        int64_t inner = 0;
        firth_add_tally(&c->counts, callee, BEING_COUNTED);
        FIRTH_TRY(count_graph(c, &callee->body, depth + 1, &inner));
        firth_add_tally(&c->counts, callee, (int)inner + 1 - BEING_COUNTED);
    }
    *count += firth_tally(&c->counts, callee) - 1;
    return FIRTH_OK;
}

static firth_status count_graph(counter *c, const firth_onnx_graph *graph, int depth,
                                int64_t *count) {
    FIRTH_EACH (node, graph->nodes) {
        firth_location place = firth_at_node(c->model, *node);
        if (depth > FIRTH_MOST_NESTING)
            return firth_fail(c->error, place, FIRTH_UNSUPPORTED,
                              "subgraphs and functions are nested more than %d deep",
                              FIRTH_MOST_NESTING);
        c->model->has_loop |= strcmp((*node)->op_type, "Loop") == 0;
        if ((*node)->callee) FIRTH_TRY(count_call(c, *node, depth, count));
        FIRTH_EACH (attribute, (*node)->attributes)
            if (attribute->graph) FIRTH_TRY(count_graph(c, attribute->graph, depth + 1, count));
        if (++*count > FIRTH_MOST_NODES)
            return firth_fail(c->error, place, FIRTH_UNSUPPORTED,
                              "the model expands to more than %d nodes", FIRTH_MOST_NODES);
    }
    return FIRTH_OK;
}

firth_status firth_measure_model(firth_onnx_model *model, firth_error *error) {
    counter c = {model, {.arena = model->arena}, error};
    model->node_count = 0;
    model->has_loop = false;
    return count_graph(&c, &model->graph, 0, &model->node_count);
}

/* Looking things up. */

bool firth_node_is(const firth_onnx_node *node, const char *op_types) {
    size_t length = strlen(node->op_type);
    for (const char *at = op_types; length && (at = strstr(at, node->op_type)); at++)
        if (at > op_types && at[-1] == ' ' && at[length] == ' ') return !*node->domain;
    return false;
}

const firth_onnx_attribute *firth_find_attribute(firth_onnx_attributes all, const char *name) {
    FIRTH_EACH (attribute, all)
        if (strcmp(attribute->name, name) == 0) return attribute;
    return NULL;
}

static bool is_listed(firth_strings names, const char *name) {
    FIRTH_EACH (each, names)
        if (*each == name) return true;
    return false;
}

firth_location firth_place_of_value(const firth_onnx_model *model, const firth_onnx_graph *graph,
                                    const char *name) {
    FIRTH_EACH (node, graph->nodes)
        if (is_listed((*node)->reads, name) || is_listed((*node)->outputs, name))
            return firth_at_node(model, *node);
    return firth_in_file(model->path);
}

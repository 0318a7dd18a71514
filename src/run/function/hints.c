#include "run/function/hints.h"

#include "driver/load/reaches.h"
#include "front/c/usage.h"
#include "ir/build.h"

#include <string.h>

typedef struct hints {
    firth_signature *signature;
    const c_definition *function;
    c_usage usage;
    firth_graph *pool;
    const firth_graph *region;
    bool *is_open; /* for each port: some region's reach in it is unknown */
} hints;

static bool is_steady(const hints *h, c_variables variables, const char *name) {
    FIRTH_EACH (variable, variables)
        if (strcmp((*variable)->name, name) == 0)
            return !firth_c_has_use(&h->usage, *variable, C_CHANGED);
    return false;
}

/* The port that a parameter of the region is, or -1 if it may hold something else by then. */
static int port_of(const hints *h, int parameter) {
    const char *name = h->region->parameters.items[parameter].name;
    if (!is_steady(h, h->function->parameters, name) && !is_steady(h, h->usage.globals, name))
        return -1;
    for (int i = 0; i < h->signature->ports.count; i++)
        if (strcmp(h->signature->ports.items[i].name, name) == 0) return i;
    return -1;
}

/* The expression in terms of ports, or NULL. */
static firth_node *translate(const hints *h, const firth_node *node) {
    if (!node) return NULL;
    firth_node model = *node, *inputs[3];
    model.inputs = inputs;
    if (node->op == FIRTH_DYNAMIC_CONSTANT && (model.index = port_of(h, node->index)) < 0)
        return NULL;
    for (int i = 0; i < node->input_count; i++)
        if (!(inputs[i] = translate(h, node->inputs[i]))) return NULL;
    return firth_pure(h->pool, &model);
}

static void add_shape(const hints *h, firth_reach *to, const firth_reach *from) {
    firth_node *shape[FIRTH_MAX_RANK];
    for (int axis = 0; axis < from->rank; axis++)
        if (!(shape[axis] = translate(h, from->shape[axis]))) return;
    to->rank = from->rank;
    memcpy(to->shape, shape, (size_t)from->rank * sizeof *shape);
}

static void add_reach(const hints *h, int port, const firth_reach *from) {
    firth_reach *to = &h->signature->ports.items[port].reach;
    firth_node *first = translate(h, from->first), *end = translate(h, from->end);
    if (h->is_open[port] || !from->is_bounded || !first || !end) {
        h->is_open[port] = true;
        *to = (firth_reach){to->is_read, to->is_written, .needs_input = to->needs_input};
        return;
    }
    to->first = to->is_bounded ? firth_binary(h->pool, FIRTH_MIN, to->first, first) : first;
    to->end = to->is_bounded ? firth_binary(h->pool, FIRTH_MAX, to->end, end) : end;
    to->is_bounded = true;
    if (from->rank > to->rank) add_shape(h, to, from);
}

firth_status firth_hint_reaches(firth_c_program *program, const firth_c_function *function,
                                firth_error *error) {
    firth_arena *arena = program->job.arena;
    hints h = {&program->signature, function->definition,
               firth_c_find_usage(arena, function->definition), firth_new_pool(arena),
               .is_open = FIRTH_NEW_ARRAY(arena, bool, program->signature.ports.count)};
    firth_c_regions regions = firth_c_find_regions(program->job.unit, function);
    firth_key key = program->key;
    FIRTH_EACH (region, regions.taken) {
        h.region = (*region)->graph;
        key = firth_mix(key, "the next region");
        firth_reach *reaches = FIRTH_NEW_ARRAY(arena, firth_reach, h.region->parameters.count);
        FIRTH_TRY(firth_recall_reach(&program->cache, key, h.region, reaches, error));
        for (int i = 0; i < h.region->parameters.count; i++) {
            int port = h.region->parameters.items[i].rank ? port_of(&h, i) : -1;
            if (port >= 0 && h.signature->ports.items[port].rank) add_reach(&h, port, &reaches[i]);
        }
    }
    return FIRTH_OK;
}

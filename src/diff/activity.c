/* A variable is active if an input can move it, and it can move a result. Where in the code that
 * happens is not asked, and arrays that swap count as one. */
#include "diff/diff.h"

#include "ir/external.h"

/* What one step can pass from a variable to another. */
typedef struct edge {
    const firth_variable *from, *to;
    bool is_chosen; /* only if data says so */
} edge;

typedef FIRTH_LIST(const edge *) edges;

typedef struct analysis {
    firth_code *code;
    firth_map leaving, entering; /* edges, by variable */
} analysis;

static void enlist(firth_map *lists, const firth_variable *variable, const edge *added) {
    edges *list = firth_get(lists, variable);
    if (!list) list = FIRTH_NEW(lists->arena, edges);
    firth_put(lists, variable, list);
    FIRTH_PUSH(lists->arena, *list, added);
}

static void add_edge(analysis *a, edge added) {
    if (added.from->is_passive || added.to->is_passive) return;
    const edge *kept = firth_duplicate(a->code->arena, &added, 1, sizeof added);
    enlist(&a->leaving, added.from, kept);
    enlist(&a->entering, added.to, kept);
}

static bool chooses(const firth_node *node) {
    if (node->op != FIRTH_MATH) return node->op == FIRTH_SELECT;
    return node->function == FIRTH_MATH_FMAX || node->function == FIRTH_MATH_FMIN ||
           node->function == FIRTH_MATH_FDIM;
}

static void add_assignment(analysis *a, const firth_step *step, bool is_chosen) {
    firth_nodes operations = firth_operations(a->code, step->value);
    firth_map reached = {.arena = a->code->arena}, chosen = reached;
    firth_put(&reached, step->value, step);
    for (int i = operations.count - 1; i >= 0; i--) {
        const firth_node *node = operations.items[i];
        if (!firth_get(&reached, node)) continue;
        bool is_under_choice = is_chosen || firth_get(&chosen, node);
        if (node->op == FIRTH_LOAD)
            add_edge(a, (edge){node->variable, step->target->variable, is_under_choice});
        for (int input = 0; input < node->input_count; input++) {
            if (!firth_passes_slope(node, input)) continue;
            firth_put(&reached, node->inputs[input], step);
            if (is_under_choice || chooses(node)) firth_put(&chosen, node->inputs[input], step);
        }
    }
}

static void add_call(analysis *a, const firth_step *call) {
    firth_variables written = {0};
    if (call->target) FIRTH_PUSH(a->code->arena, written, call->target->variable);
    for (int i = 0; i < call->arguments.count; i++)
        if (call->external->formals.items[i].is_written)
            FIRTH_PUSH(a->code->arena, written, call->arguments.items[i]->variable);
    firth_nodes reads = firth_step_reads(a->code, call);
    FIRTH_EACH (read, reads)
        FIRTH_EACH (to, written)
            if (firth_is_floating((*read)->variable->type) && firth_is_floating((*to)->type))
                add_edge(a, (edge){(*read)->variable, *to, false});
}

static bool depends_on_data(firth_code *c, firth_node *condition) {
    firth_nodes loads = firth_loads(c, condition);
    FIRTH_EACH (load, loads)
        if ((*load)->variable->role != FIRTH_INDEX && !(*load)->variable->is_size) return true;
    return false;
}

static void add_block(analysis *a, firth_block block, bool is_chosen) {
    FIRTH_EACH (each, block) {
        const firth_step *step = *each;
        if (step->kind == FIRTH_STEP_ASSIGN && firth_is_floating(step->target->type))
            add_assignment(a, step, is_chosen);
        if (step->kind == FIRTH_STEP_CALL) add_call(a, step);
        if (step->kind == FIRTH_STEP_SWAP) {
            add_edge(a, (edge){step->target->variable, step->value->variable, false});
            add_edge(a, (edge){step->value->variable, step->target->variable, false});
        }
        bool is_inside_chosen =
            is_chosen || (step->kind == FIRTH_STEP_IF && depends_on_data(a->code, step->value));
        add_block(a, step->body, is_inside_chosen);
        add_block(a, step->other, is_inside_chosen);
    }
}

typedef enum direction { FORWARDS, BACKWARDS, SURELY_BACKWARDS } direction;

/* The variables that edges lead to from the first ones. */
static firth_variables spread(const analysis *a, firth_variables first, direction way,
                              firth_map *reached) {
    firth_variables all = {0};
    *reached = (firth_map){.arena = a->code->arena};
    FIRTH_EACH (variable, first) {
        if (!firth_get(reached, *variable)) FIRTH_PUSH(a->code->arena, all, *variable);
        firth_put(reached, *variable, *variable);
    }
    for (int i = 0; i < all.count; i++) {
        const edges *next = firth_get(way == FORWARDS ? &a->leaving : &a->entering, all.items[i]);
        for (int e = 0; next && e < next->count; e++) {
            if (way == SURELY_BACKWARDS && next->items[e]->is_chosen) continue;
            const firth_variable *v = way == FORWARDS ? next->items[e]->to : next->items[e]->from;
            if (!firth_get(reached, v)) FIRTH_PUSH(a->code->arena, all, (firth_variable *)v);
            firth_put(reached, v, v);
        }
    }
    return all;
}

/* Arithmetic on the bits of a real has a slope that no rule sees. */

typedef struct bits_search {
    firth_code *code;
    const firth_map *varied;
    firth_map holders; /* integers that hold such bits */
} bits_search;

/* True if a real is made of such bits. `has_bits` is whether the value itself is. */
static bool remakes_real(const bits_search *s, firth_node *value, bool *has_bits) {
    firth_map bits = {.arena = s->code->arena}, varied = bits;
    firth_nodes operations = firth_operations(s->code, value);
    FIRTH_EACH (each, operations) {
        const firth_node *node = *each;
        bool is_load = node->op == FIRTH_LOAD;
        bool is_varied = is_load && firth_get(s->varied, node->variable),
             is_bits = is_load && firth_get(&s->holders, node->variable);
        for (int i = 0; !is_load && i < node->input_count; i++) {
            bool is_moved = firth_get(&varied, node->inputs[i]);
            is_varied |= is_moved && firth_passes_slope(node, i);
            is_bits |= firth_get(&bits, node->inputs[i]) || (is_moved && node->op == FIRTH_BITCAST);
        }
        if (is_bits && firth_is_floating(node->type)) return true;
        if (is_bits && node->type != FIRTH_BOOL) firth_put(&bits, node, node);
        if (is_varied) firth_put(&varied, node, node);
    }
    *has_bits = firth_get(&bits, value);
    return false;
}

static bool has_bitcast(firth_code *c, firth_block assignments) {
    FIRTH_EACH (step, assignments) {
        firth_nodes operations = firth_operations(c, (*step)->value);
        FIRTH_EACH (node, operations)
            if ((*node)->op == FIRTH_BITCAST) return true;
    }
    return false;
}

static firth_status refuse_bit_tricks(const firth_diff *d, const firth_map *varied,
                                      const firth_map *useful) {
    firth_code *c = d->code;
    firth_block all = firth_all_steps(c, c->body), assignments = {0};
    FIRTH_EACH (step, all)
        if ((*step)->kind == FIRTH_STEP_ASSIGN) FIRTH_PUSH(c->arena, assignments, *step);
    bits_search s = {c, varied, {.arena = c->arena}};
    for (bool has_grown = has_bitcast(c, assignments); has_grown;) {
        has_grown = false;
        FIRTH_EACH (step, assignments) {
            const firth_variable *target = (*step)->target->variable;
            bool has_bits = false;
            if (remakes_real(&s, (*step)->value, &has_bits) && firth_get(useful, target))
                return firth_fail(d->error, (*step)->location, FIRTH_UNSUPPORTED,
                                  "a real is made from the bits of another here, which has no "
                                  "derivative; compute in float or double, or supply the "
                                  "derivative");
            if (!has_bits || firth_get(&s.holders, target)) continue;
            firth_put(&s.holders, target, target);
            has_grown = true;
        }
    }
    return FIRTH_OK;
}

firth_status firth_find_activity(firth_diff *d) {
    firth_code *c = d->code;
    analysis a = {c, {.arena = c->arena}, {.arena = c->arena}};
    add_block(&a, c->body, false);
    firth_map varied, useful, sure;
    firth_variables moved = spread(&a, d->inputs, FORWARDS, &varied);
    spread(&a, d->results, BACKWARDS, &useful);
    spread(&a, d->results, SURELY_BACKWARDS, &sure);
    d->active = d->masked = d->varies = (firth_map){.arena = c->arena};
    FIRTH_EACH (variable, moved) {
        if (firth_get(&useful, *variable)) firth_put(&d->active, *variable, *variable);
        if (!firth_get(&sure, *variable)) firth_put(&d->masked, *variable, *variable);
    }
    return refuse_bit_tricks(d, &varied, &useful);
}

bool firth_has_slope(firth_diff *d, firth_node *node) {
    if (node->op == FIRTH_LOAD || node->op == FIRTH_ADDRESS)
        return firth_is_active(d, node->variable);
    if (!firth_tally(&d->varies, node)) {
        bool moves = false;
        for (int i = 0; i < node->input_count && !moves; i++)
            moves = firth_passes_slope(node, i) && firth_has_slope(d, node->inputs[i]);
        firth_add_tally(&d->varies, node, moves ? 1 : -1);
    }
    return firth_tally(&d->varies, node) > 0;
}

bool firth_changes_active(const firth_diff *d, firth_block block) {
    firth_variables changed = firth_changed_in(d->code, block);
    FIRTH_EACH (variable, changed)
        if (firth_is_active(d, *variable)) return true;
    return false;
}

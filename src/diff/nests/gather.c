/* The adjoint of a read is a sum into the element, so a parallel nest's adjoint *scatters*: several
 * trips add to one place. Each such sum is moved to a nest of its own, which can be turned into a
 * gather. It takes along the steps that compute its term, or, if those are costly, reads the term
 * from an array that the first nest fills. */
#include "diff/nests/nests.h"

#include "loops/cost.h"
#include "maps/box.h"

/* In cycles without lanes, to store a term and read it again. */
enum { COST_OF_PASSING = 10, MOST_GROWTH = 4 };

/* Each gets a slice of the whole body, so a nest with more is left as it is. */
enum { MOST_OUTPUTS = 128 };

typedef struct gatherer {
    firth_code *code;
    firth_block path, loops, body;
    firth_variables own, changed;
    firth_block outputs; /* the steps that set anything but the trip's own scalars */
} gatherer;

firth_node *firth_term_of(firth_code *c, const firth_step *step) {
    const firth_node *value = step->value;
    if (step->kind != FIRTH_STEP_ASSIGN || (value->op != FIRTH_ADD && value->op != FIRTH_SUBTRACT))
        return NULL;
    int at = value->op == FIRTH_ADD && value->inputs[1] == step->target ? 0 : 1;
    firth_node *term = value->inputs[at];
    if (value->inputs[1 - at] != step->target || firth_uses(c, term, step->target->variable))
        return NULL;
    return value->op == FIRTH_ADD ? term : firth_unary(c->pool, FIRTH_NEGATE, term);
}

firth_block firth_replace_step(firth_code *c, firth_block block, const firth_step *old,
                               firth_block steps) {
    firth_block result = {0};
    FIRTH_EACH (each, block) {
        if (*each == old) {
            firth_add_steps(c, &result, steps);
        } else if ((*each)->body.count || (*each)->other.count) {
            firth_step *step = firth_add_step(c, &result, **each);
            step->body = firth_replace_step(c, step->body, old, steps);
            step->other = firth_replace_step(c, step->other, old, steps);
        } else {
            FIRTH_PUSH(c->arena, result, *each);
        }
    }
    return result;
}

static bool holds(firth_block steps, const firth_step *step) {
    FIRTH_EACH (each, steps)
        if (*each == step) return true;
    return false;
}

/* Slices */

static firth_block without(firth_code *c, firth_block block, const firth_map *dropped) {
    firth_block result = {0};
    FIRTH_EACH (each, block) {
        if (firth_get(dropped, *each)) continue;
        firth_step *step = *each;
        if (step->body.count || step->other.count) {
            step = firth_copy_step(c, step);
            step->body = without(c, step->body, dropped);
            step->other = without(c, step->other, dropped);
        }
        FIRTH_PUSH(c->arena, result, step);
    }
    return result;
}

static firth_block needed_by(const gatherer *g, firth_block body, firth_block kept) {
    firth_code *c = g->code;
    firth_variables live = {0};
    firth_map dropped = {.arena = c->arena};
    FIRTH_EACH (step, g->outputs)
        if (!holds(kept, *step)) firth_put(&dropped, *step, *step);
    FIRTH_EACH (step, kept)
        FIRTH_PUSH(c->arena, live, (*step)->target->variable);
    return firth_drop_dead(c, without(c, body, &dropped), &live);
}

static firth_scatter slice(const gatherer *g, firth_block body, firth_step *sum) {
    return (firth_scatter){needed_by(g, body, firth_single(g->code, sum)), sum};
}

static bool stands_alone(const gatherer *g, firth_scatter s) {
    firth_variables named = firth_named_in(g->code, s.body);
    FIRTH_EACH (output, g->outputs) {
        const firth_variable *v = (*output)->target->variable;
        if (v != s.sum->target->variable && firth_is_among(named, v)) return false;
    }
    return true;
}

static double cost_of(firth_code *c, firth_block body) {
    double cost = 0;
    FIRTH_EACH (step, body)
        cost += firth_cost(c, NULL, *step);
    return cost;
}

/* Kinds of outputs */

static bool is_sum(const gatherer *g, firth_step *step) {
    return firth_term_of(g->code, step) &&
           firth_only_accumulates(g->code, g->body, step->target->variable);
}

static bool is_irregular(const gatherer *g, firth_node *element) {
    firth_node *position = firth_flat_index(g->code, element);
    return firth_reads_memory(g->code, position) ||
           firth_uses_any(g->code, position, firth_changed_in(g->code, g->body));
}

static bool is_contended(const gatherer *g, const firth_step *step) {
    firth_code *c = g->code;
    const firth_variable *array = step->target->variable;
    for (int i = 0; array->rank && i < g->path.count; i++) {
        firth_step *loop = g->path.items[i];
        if (loop->kind == FIRTH_STEP_FOR &&
            !firth_is_owned(c, loop, firth_touches_of(c, loop->body, array)))
            return true;
    }
    return false;
}

/* A store of zero after the last read of the element can wait until all trips have run. */
static bool only_clears(const gatherer *g, const firth_step *step) {
    firth_code *c = g->code;
    if (!step->target->input_count || step->value != firth_zero_like(c, step->value) ||
        is_irregular(g, step->target) || !holds(g->body, step))
        return false;
    firth_touches touches = firth_touches_of(c, g->body, step->target->variable);
    FIRTH_EACH (touch, touches)
        if (touch->element != step->target ||
            touch->is_store != (touch == touches.items + touches.count - 1))
            return false;
    return true;
}

/* As with pairs of bodies, are there far more trips than elements? */
static bool has_too_many_trips(const gatherer *g) {
    firth_code *c = g->code;
    firth_touches touches = firth_touches_of(c, g->body, NULL);
    double most = 1;
    FIRTH_EACH (touch, touches) {
        firth_block moving = {0};
        FIRTH_EACH (loop, g->loops)
            if (firth_uses(c, touch->element, (*loop)->variable))
                FIRTH_PUSH(c->arena, moving, *loop);
        if (firth_typical_count(moving) > most) most = firth_typical_count(moving);
    }
    return firth_typical_count(g->loops) > MOST_GROWTH * most;
}

/* Moving sums */

/* Leaves the term in an array. False, with nothing changed, if the sum cannot then run apart. */
static bool try_to_pass_term(gatherer *g, firth_step *sum, firth_scatter *moved, firth_block *out) {
    firth_code *c = g->code;
    firth_expansion e;
    if (!sum->target->input_count ||
        !firth_expand(c, g->path, &(firth_variable){.name = "term", .type = sum->target->type},
                      g->changed, &e))
        return false;
    firth_block reader = {0}, writer = {0};
    firth_node *element = firth_element(c, e.array, e.at);
    firth_add_to(c, &reader, sum->target, element, sum->location);
    *moved = slice(g, firth_replace_step(c, g->body, sum, reader), reader.items[0]);
    if (!stands_alone(g, *moved)) return false;
    firth_add_step(c, out, (firth_step){FIRTH_STEP_DECLARE, sum->location, .variable = e.array});
    firth_step *store = firth_add_assign(c, &writer, element, firth_term_of(c, sum));
    store->location = sum->location;
    g->body = firth_replace_step(c, g->body, sum, writer);
    FIRTH_PUSH(c->arena, g->outputs, store);
    return true;
}

static bool slices_are_cheap(const gatherer *g) {
    double excess = -cost_of(g->code, g->body);
    FIRTH_EACH (step, g->outputs)
        excess += cost_of(g->code, slice(g, g->body, *step).body);
    return excess <= COST_OF_PASSING * g->outputs.count;
}

static void add_nest(const gatherer *g, firth_block body, firth_block *out) {
    firth_rewriter r = firth_new_rewriter(g->code);
    firth_add_steps(g->code, out, firth_copy_apart(&r, firth_wrap(g->code, g->path, body), g->own));
}

/* Sums that the same loops move, or that data moves, can share a nest. */
static unsigned movers_of(const gatherer *g, const firth_step *sum) {
    unsigned movers = 0;
    if (sum->target->input_count && is_irregular(g, sum->target)) return ~0U;
    for (int i = 0; i < g->loops.count; i++)
        movers |= (unsigned)firth_uses(g->code, sum->target, g->loops.items[i]->variable) << i % 31;
    return movers;
}

/* `whole` is the body with all of their sums in it. */
static void add_scatters(const gatherer *g, firth_scatters scatters, firth_block whole,
                         bool is_cheap, bool is_outermost, firth_block *out) {
    firth_code *c = g->code;
    firth_gather_stencils(c, g->path, &scatters, g->own, out);
    for (int i = 0; i < scatters.count; i++) {
        const firth_step *first = scatters.items[i].sum;
        if (!first) continue;
        firth_block together = {0};
        for (int j = i; j < scatters.count && (!is_cheap || movers_of(g, first) == ~0U); j++) {
            firth_step *other = scatters.items[j].sum;
            if (!other || movers_of(g, other) != movers_of(g, first)) continue;
            FIRTH_PUSH(c->arena, together, other);
            if (j > i) scatters.items[j].sum = NULL;
        }
        if (together.count > 1)
            add_nest(g, needed_by(g, whole, together), out);
        else
            firth_add_as_maps(c, g->path, scatters.items[i], g->own, is_outermost, out);
    }
}

static void take_apart(gatherer *g, bool is_cheap, bool is_outermost, firth_block *out) {
    firth_code *c = g->code;
    bool repeats = is_cheap || has_too_many_trips(g);
    firth_block whole = g->body, stay = {0}, sums = firth_slice(g->outputs, 0, g->outputs.count);
    firth_scatters scatters = {0};
    FIRTH_EACH (each, sums) {
        firth_step *step = *each;
        firth_scatter s = slice(g, g->body, step);
        bool is_movable = is_sum(g, step);
        if (is_movable && repeats && stands_alone(g, s)) {
            FIRTH_PUSH(c->arena, scatters, s);
        } else if (is_movable && is_contended(g, step) && !has_too_many_trips(g) &&
                   try_to_pass_term(g, step, &s, out)) {
            FIRTH_PUSH(c->arena, stay, g->outputs.items[g->outputs.count - 1]);
            FIRTH_PUSH(c->arena, g->outputs, s.sum);
            whole = firth_replace_step(c, whole, step, firth_single(c, s.sum));
            FIRTH_PUSH(c->arena, scatters, s);
        } else {
            FIRTH_PUSH(c->arena, stay, step);
        }
    }
    add_nest(g, needed_by(g, g->body, stay), out);
    add_scatters(g, scatters, whole, is_cheap || !repeats, is_outermost, out);
}

/* Is it a sum into an element that data names, and that is the same for the whole trip? */
static bool is_steady_scatter(const gatherer *g, firth_step *step, firth_variables changed) {
    if (!step->target || !step->target->input_count) return false;
    firth_node *position = firth_flat_index(g->code, step->target);
    return firth_reads_memory(g->code, position) && !firth_uses_any(g->code, position, changed) &&
           is_sum(g, step);
}

/* Such sums into one element become one, at the end of the trip. */
static void merge_scatters(gatherer *g) {
    firth_code *c = g->code;
    firth_block body = {0};
    firth_nodes targets = {0};
    firth_map totals = {.arena = c->arena};
    firth_variables changed = firth_changed_in(c, g->body);
    FIRTH_EACH (each, g->body) {
        firth_step *step = *each;
        if (!is_steady_scatter(g, step, changed)) {
            FIRTH_PUSH(c->arena, body, step);
            continue;
        }
        firth_node *before = firth_get(&totals, step->target), *term = firth_term_of(c, step);
        if (!before) FIRTH_PUSH(c->arena, targets, step->target);
        firth_variable *total = firth_new_variable(c, "sum", FIRTH_TEMPORARY, term->type);
        FIRTH_PUSH(c->arena, g->own, total);
        firth_add_assign(c, &body, firth_value_of(c, total),
                         before ? firth_binary(c->pool, FIRTH_ADD, before, term) : term);
        firth_put(&totals, step->target, firth_value_of(c, total));
    }
    FIRTH_EACH (target, targets)
        firth_add_to(c, &body, *target, firth_get(&totals, *target), g->path.items[0]->location);
    g->body = body;
}

static gatherer open_nest(firth_code *c, firth_step *nest, const firth_map *mentions) {
    gatherer g = {c, .body = firth_single(c, nest),
                  .own = firth_private_scalars(c, nest, mentions)};
    g.changed = firth_changed_in(c, g.body);
    while (g.body.count == 1 && firth_is_storing_nest(c, g.body.items[0])) {
        firth_step *step = g.body.items[0];
        bool is_guard = step->kind == FIRTH_STEP_IF && !step->other.count &&
                        !firth_uses_any(c, step->value, firth_changed_in(c, step->body));
        if (!is_guard && !firth_trips_commute(c, step, mentions, NULL)) break;
        FIRTH_PUSH(c->arena, g.path, step);
        g.body = step->body;
    }
    g.loops = firth_loops_of(c, g.path);
    if (g.path.count) merge_scatters(&g);
    firth_block all = firth_all_steps(c, g.body);
    firth_map own = firth_set_of(c, g.own);
    FIRTH_EACH (step, all)
        if ((*step)->target && !firth_get(&own, (*step)->target->variable))
            FIRTH_PUSH(c->arena, g.outputs, *step);
    return g;
}

static bool is_flat(firth_code *c, firth_block body) {
    FIRTH_EACH (step, body)
        if (firth_is_storing_nest(c, *step)) return false;
    return !firth_has_step(body, FIRTH_STEP_DECLARE);
}

void firth_gather_scatters(firth_code *c, firth_step *nest, const firth_map *mentions,
                           bool is_outermost, firth_block *out) {
    gatherer g = open_nest(c, nest, mentions);
    if (g.outputs.count > MOST_OUTPUTS) {
        FIRTH_PUSH(c->arena, *out, nest);
        return;
    }
    bool has_contest = false, are_all_sums = true;
    FIRTH_EACH (step, g.outputs) {
        has_contest |= is_contended(&g, *step);
        are_all_sums &= is_sum(&g, *step);
    }
    if (!g.path.count || !is_flat(c, g.body) ||
        !(has_contest || (are_all_sums && is_outermost && slices_are_cheap(&g)))) {
        FIRTH_PUSH(c->arena, *out, nest);
        return;
    }
    firth_block clearings = {0}, others = {0};
    FIRTH_EACH (step, g.outputs) {
        firth_block *kind = only_clears(&g, *step) ? &clearings : &others;
        FIRTH_PUSH(c->arena, *kind, *step);
    }
    FIRTH_EACH (step, clearings)
        g.body = firth_replace_step(c, g.body, *step, (firth_block){0});
    g.outputs = others;
    take_apart(&g, slices_are_cheap(&g), is_outermost, out);
    add_nest(&g, clearings, out);
}

static bool has_sums(firth_code *c, firth_block body) {
    firth_block all = firth_all_steps(c, body);
    FIRTH_EACH (step, all)
        if ((*step)->target && firth_is_floating((*step)->target->type) &&
            firth_combiner_of(c, *step) == FIRTH_SUM &&
            (*step)->value->inputs[1]->op != FIRTH_SELECT)
            return true;
    return false;
}

bool firth_separate_maps(firth_code *c, firth_step *nest, const firth_map *mentions,
                         firth_block *out) {
    gatherer g = open_nest(c, nest, mentions);
    if (g.outputs.count < 2 || g.outputs.count > MOST_OUTPUTS || !is_flat(c, g.body) ||
        !firth_has_loop(g.body) || has_sums(c, g.body))
        return false;
    FIRTH_EACH (step, g.outputs)
        if (!holds(g.body, *step) || firth_mentions_in(c, g.body, (*step)->target->variable) != 1 ||
            !(*step)->target->input_count)
            return false;
    FIRTH_EACH (step, g.outputs)
        add_nest(&g, slice(&g, g.body, *step).body, out);
    return true;
}

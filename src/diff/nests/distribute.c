/* Distribution. Where the trips of a parallel loop share an active array, their adjoints all add to
 * it. So the loop is taken apart into perfect nests, each of which can choose its own order:
 *
 *     for i: { t = f(x[i]); for j: y[i][j] = t * w[j]; }
 *
 * becomes for i: t[i] = f(x[i]); and for i, j: y[i][j] = t[i] * w[j]. What passes between the
 * *stages* gets an axis for each loop around them. */
#include "diff/nests/nests.h"

#include "maps/box.h"

typedef FIRTH_LIST(firth_block) stages;

typedef struct splitter {
    firth_code *code;
    const firth_map *mentions;
    firth_variables own, changed; /* of the outermost loop */
    int most_loops;               /* that its arrays have axes to spare for */
} splitter;

static void split(const splitter *s, firth_block path, firth_block block, firth_block *out);

bool firth_is_tangled(firth_step *step) {
    const firth_step *heart = firth_heart_of(step);
    return heart->kind == FIRTH_STEP_FOR && firth_has_loop(heart->body);
}

bool firth_is_storing_nest(firth_code *c, firth_step *step) {
    firth_block one = firth_single(c, step);
    return firth_has_loop(one) && (firth_stores_elements(one) || firth_is_tangled(step));
}

/* Stages */

/* Does its slope need nothing of the sum? */
static bool is_linear_epilogue(firth_code *c, firth_block rest, const firth_variable *sum) {
    if (rest.count != 1 || rest.items[0]->kind != FIRTH_STEP_ASSIGN) return !rest.count;
    firth_nodes operations = firth_operations(c, rest.items[0]->value);
    FIRTH_EACH (each, operations) {
        firth_node *node = *each;
        bool scales = node->op == FIRTH_MULTIPLY && (node->inputs[0]->op == FIRTH_CONSTANT ||
                                                     node->inputs[1]->op == FIRTH_CONSTANT);
        bool is_linear = scales || node->op == FIRTH_ADD || node->op == FIRTH_SUBTRACT ||
                         node->op == FIRTH_NEGATE || node->op == FIRTH_CONVERT ||
                         node->op == FIRTH_LOAD;
        if (!is_linear && firth_uses(c, node, sum)) return false;
    }
    return true;
}

/* A product whose sum must be kept is better off alone. */
static bool ends_a_product(firth_code *c, firth_block block, int at) {
    firth_step *step = block.items[at], *heart = firth_heart_of(step);
    return step->kind == FIRTH_STEP_FOR && firth_adds_product(c, heart) &&
           !is_linear_epilogue(c, firth_slice(block, at + 1, block.count), heart->target->variable);
}

static stages find_stages(firth_code *c, firth_block block) {
    stages all = {0};
    bool is_open = false;
    for (int at = 0; at < block.count; at++) {
        bool is_alone = firth_is_storing_nest(c, block.items[at]);
        if (is_alone || !is_open) FIRTH_PUSH(c->arena, all, (firth_block){0});
        FIRTH_PUSH(c->arena, all.items[all.count - 1], block.items[at]);
        is_open = !is_alone && !ends_a_product(c, block, at);
    }
    return all;
}

/* What passes between them */

bool firth_expand(firth_code *c, firth_block path, const firth_variable *model,
                  firth_variables changed, firth_expansion *e) {
    *e = (firth_expansion){firth_clone_variable(c, model), {0}, 0, model->rank};
    firth_block loops = firth_loops_of(c, path);
    if (!loops.count || loops.count + model->rank > FIRTH_MAX_RANK) return false;
    bool is_row_last = loops.items[0]->variable->name == firth_row_index;
    e->array->rank += loops.count;
    e->array->is_size = false;
    e->array->is_laid_out = is_row_last;
    e->first = loops.count - is_row_last;
    for (int axis = 0; axis < model->rank; axis++)
        e->array->extents[e->first + axis] = model->extents[axis];
    for (int i = 0; i < loops.count; i++) {
        const firth_step *loop = loops.items[i];
        int axis = !is_row_last ? i : i ? i - 1 : e->array->rank - 1;
        firth_node *most = firth_most_within(c, firth_slice(loops, 0, i),
                                             firth_minus(c, loop->end, loop->begin), changed);
        if (!most) return false;
        e->array->extents[axis] = firth_at_least_0(c, firth_without_traps(c, most));
        e->at[axis] = firth_minus(c, firth_index_of(c, loop), loop->begin);
    }
    return true;
}

static firth_node *to_expansion(firth_rewriter *r, firth_node *node) {
    const firth_expansion *known =
        node->op == FIRTH_LOAD ? firth_get(r->data, node->variable) : NULL;
    if (!known) return node;
    firth_expansion e = *known;
    for (int axis = 0; axis < e.rank; axis++)
        e.at[e.first + axis] = node->inputs[axis];
    return firth_element(r->code, e.array, e.at);
}

static firth_rewriter new_expander(firth_code *c) {
    firth_rewriter r = firth_new_rewriter(c);
    r.finish = to_expansion;
    r.data = firth_duplicate(c->arena, &(firth_map){.arena = c->arena}, 1, sizeof(firth_map));
    return r;
}

static void expand(const splitter *s, firth_block path, const firth_variable *variable,
                   firth_rewriter *r, firth_block *out) {
    firth_expansion *e = FIRTH_NEW(s->code->arena, firth_expansion);
    firth_expand(s->code, path, variable, s->changed, e);
    firth_put(r->data, variable, e);
    firth_add_step(s->code, out,
                   (firth_step){FIRTH_STEP_DECLARE, path.items[0]->location, .variable = e->array});
}

static bool is_worth_repeating(const splitter *s, firth_block block, const firth_step *step,
                               firth_node *value) {
    firth_code *c = s->code;
    if (step->kind != FIRTH_STEP_ASSIGN || !firth_is_among(s->own, step->target->variable) ||
        step->target->variable->is_passive ||
        (firth_is_floating(value->type) && firth_is_arithmetic(value)))
        return false;
    firth_variables changed = firth_changed_in(c, block);
    if (firth_uses_any(c, value, changed)) return false;
    firth_block all = firth_all_steps(c, block);
    FIRTH_EACH (other, all)
        if (*other != step && (*other)->target == step->target) return false;
    return true;
}

/* Arrays are expanded, and scalars that only name an element or an index are written out. */
static firth_block without_declarations(const splitter *s, firth_block path, firth_block block,
                                        firth_block *out) {
    firth_code *c = s->code;
    firth_rewriter r = new_expander(c);
    firth_block kept = {0};
    FIRTH_EACH (each, block) {
        firth_step *step = *each;
        firth_node *value = step->value ? firth_rewrite(&r, step->value) : NULL;
        if (step->kind == FIRTH_STEP_DECLARE)
            expand(s, path, step->variable, &r, out);
        else if (value && !firth_uses_any(c, step->value, firth_declared_in(c, block)) &&
                 is_worth_repeating(s, block, step, value))
            firth_replace(&r, step->target->variable, value);
        else
            firth_add_steps(c, &kept, firth_rewrite_block(&r, firth_single(c, step)));
    }
    return kept;
}

/* The first and the last stage that name each scalar, from 1. */
typedef struct spans {
    firth_map first, last;
} spans;

static firth_block with_transfers(const splitter *s, firth_rewriter *r, const spans *span,
                                  firth_block stage, int number) {
    firth_code *c = s->code;
    firth_variables named = firth_named_in(c, stage);
    firth_block steps = {0}, stores = {0};
    FIRTH_EACH (v, named) {
        if (!firth_get(r->data, *v)) continue;
        firth_node *scalar = firth_value_of(c, *v), *element = firth_rewrite(r, scalar);
        if (firth_tally(&span->first, *v) < number) firth_add_assign(c, &steps, scalar, element);
        if (firth_tally(&span->last, *v) > number && firth_assigns(stage, *v))
            firth_add_assign(c, &stores, element, scalar);
    }
    firth_add_steps(c, &steps, stage);
    firth_add_steps(c, &steps, stores);
    return steps;
}

static void connect(const splitter *s, firth_block path, stages all, firth_block *out) {
    firth_code *c = s->code;
    firth_rewriter r = new_expander(c);
    spans span = {{.arena = c->arena}, {.arena = c->arena}};
    for (int i = 0; i < all.count; i++) {
        firth_variables named = firth_named_in(c, all.items[i]);
        FIRTH_EACH (v, named) {
            if (!firth_is_among(s->own, *v)) continue;
            if (!firth_tally(&span.first, *v))
                firth_add_tally(&span.first, *v, i + 1);
            else if (!firth_get(r.data, *v))
                expand(s, path, *v, &r, out);
            firth_add_tally(&span.last, *v, i + 1 - firth_tally(&span.last, *v));
        }
    }
    for (int i = 0; i < all.count; i++)
        all.items[i] = firth_is_storing_nest(c, all.items[i].items[0])
                           ? firth_rewrite_block(&r, all.items[i])
                           : with_transfers(s, &r, &span, all.items[i], i + 1);
}

/* Nests */

firth_block firth_loops_of(firth_code *c, firth_block path) {
    firth_block loops = {0};
    FIRTH_EACH (step, path)
        if ((*step)->kind == FIRTH_STEP_FOR) FIRTH_PUSH(c->arena, loops, *step);
    return loops;
}

firth_block firth_wrap(firth_code *c, firth_block path, firth_block body) {
    for (int i = path.count - 1; i >= 0 && body.count; i--) {
        firth_step *around = firth_copy_step(c, path.items[i]);
        around->body = body;
        around->other = (firth_block){0};
        body = firth_single(c, around);
    }
    return body;
}

static firth_block longer(firth_code *c, firth_block path, firth_step *step) {
    path = firth_slice(path, 0, path.count);
    FIRTH_PUSH(c->arena, path, step);
    return path;
}

static bool has_room(const splitter *s, firth_block path) {
    firth_expansion e;
    return firth_loops_of(s->code, path).count <= s->most_loops &&
           firth_expand(s->code, path, &(firth_variable){.name = "t"}, s->changed, &e);
}

static bool holds_storing_nest(firth_code *c, firth_block block) {
    FIRTH_EACH (step, block)
        if (firth_is_storing_nest(c, *step)) return true;
    return false;
}

static bool try_to_enter(const splitter *s, firth_block path, firth_step *step, firth_block *out) {
    firth_code *c = s->code;
    if (step->kind == FIRTH_STEP_IF) {
        if (firth_uses_any(c, step->value, firth_changed_in(c, firth_single(c, step))))
            return false;
        firth_step *opposite = firth_copy_step(c, step);
        opposite->value = firth_not(c, step->value);
        split(s, longer(c, path, step), step->body, out);
        split(s, longer(c, path, opposite), step->other, out);
        return true;
    }
    if (firth_trips_commute(c, step, s->mentions, NULL) && has_room(s, longer(c, path, step))) {
        split(s, longer(c, path, step), step->body, out);
        return true;
    }
    /* A recurrence of whole nests goes outside, so that those see all the trips at once. */
    if (step->kind != FIRTH_STEP_FOR || !holds_storing_nest(c, step->body) ||
        firth_uses_any(c, step->begin, s->changed) || firth_uses_any(c, step->end, s->changed))
        return false;
    firth_step *recurrence = firth_add_step(c, out, *step);
    recurrence->body = (firth_block){0};
    split(s, path, step->body, &recurrence->body);
    return true;
}

static void split(const splitter *s, firth_block path, firth_block block, firth_block *out) {
    firth_code *c = s->code;
    stages all = find_stages(c, block);
    if (all.count > 1 || firth_has_step(block, FIRTH_STEP_DECLARE)) {
        all = find_stages(c, without_declarations(s, path, block, out));
        connect(s, path, all, out);
    }
    FIRTH_EACH (stage, all) {
        if (firth_is_storing_nest(c, stage->items[0]) &&
            try_to_enter(s, path, stage->items[0], out))
            continue;
        firth_rewriter r = firth_new_rewriter(c);
        firth_add_steps(c, out, firth_copy_apart(&r, firth_wrap(c, path, *stage), s->own));
    }
}

bool firth_distribute_loop(firth_code *c, firth_step *loop, const firth_map *mentions,
                           firth_block *out) {
    firth_block path = firth_single(c, loop);
    splitter s = {c, mentions, firth_private_scalars(c, loop, mentions), firth_changed_in(c, path),
                  FIRTH_MAX_RANK};
    firth_variables declared = firth_declared_in(c, path);
    FIRTH_EACH (array, declared) {
        if (FIRTH_MAX_RANK - (*array)->rank < s.most_loops)
            s.most_loops = FIRTH_MAX_RANK - (*array)->rank;
        for (int axis = 0; axis < (*array)->rank; axis++)
            if (firth_uses_any(c, (*array)->extents[axis], s.changed)) return false;
    }
    if (!has_room(&s, path)) return false;
    split(&s, path, loop->body, out);
    return true;
}

static bool chain_shares(const firth_diff *d, firth_step *loop, const firth_map *mentions) {
    for (; firth_trips_commute(d->code, loop, mentions, NULL); loop = loop->body.items[0]) {
        if (firth_shares_active(d, loop)) return true;
        if (loop->body.count != 1) break;
    }
    return false;
}

firth_block firth_distribute_sharers(firth_diff *d, firth_block block, const firth_map *mentions) {
    firth_code *c = d->code;
    firth_block out = {0};
    FIRTH_EACH (each, block) {
        firth_step *step = *each;
        bool matters = firth_has_loop(step->body) || firth_has_loop(step->other);
        if (matters && step->kind == FIRTH_STEP_FOR && !firth_is_block_loop(step) &&
            firth_changes_active(d, step->body) && chain_shares(d, step, mentions) &&
            firth_distribute_loop(c, step, mentions, &out))
            continue;
        firth_step *copy = firth_add_step(c, &out, *step);
        if (!matters) continue;
        copy->body = firth_distribute_sharers(d, copy->body, mentions);
        copy->other = firth_distribute_sharers(d, copy->other, mentions);
    }
    return out;
}

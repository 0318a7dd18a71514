/* Fusion: for i: t[i] = f(x[i]); for i: y[i] = g(t[i]); becomes for i: y[i] = g(f(x[i])).
 *
 * Loops fuse if they have the same bounds, share an array, and no dependence between them would
 * cross trips. The scheduler may part them again, unless a temporary has become a scalar. */
#include "loops/prepare/group.h"

#include "ir/polynomial.h"
#include "steer/ask.h"

enum { MAX_FUSED_STEPS = 64 };

static bool share_an_array(firth_code *c, const firth_step *a, const firth_step *b) {
    firth_variables first = firth_named_in(c, a->body), second = firth_named_in(c, b->body);
    FIRTH_EACH (variable, first)
        if ((*variable)->rank && firth_is_among(second, *variable)) return true;
    return false;
}

static bool is_in_first_half(const firth_statement *statement, const firth_step *fused, int half) {
    const firth_step *top = statement->step;
    for (const firth_scope *scope = statement->scope; scope->step != fused; scope = scope->outer)
        top = scope->step;
    for (int i = 0; i < half; i++)
        if (fused->body.items[i] == top) return true;
    return false;
}

static firth_step *try_to_fuse(firth_group *group, const firth_scope *scope, const firth_step *a,
                               const firth_step *b) {
    firth_code *c = group->code;
    if (a->kind != FIRTH_STEP_FOR || b->kind != FIRTH_STEP_FOR || a->begin != b->begin ||
        a->end != b->end)
        return NULL;
    if (!share_an_array(c, a, b)) return NULL;
    firth_step *fused = firth_copy_step(c, a);
    firth_add_steps(
        c, &fused->body,
        firth_substitute_block(c, b->body, b->variable, firth_value_of(c, a->variable)));
    if (firth_all_steps(c, fused->body).count > MAX_FUSED_STEPS) return NULL;
    const firth_nest *nest = firth_model_within(group, scope, firth_single(c, fused));
    if (!nest || !nest->statements.count || nest->statements.items[0]->depth == 0) return NULL;
    firth_dependences dependences = firth_find_dependences(nest);
    FIRTH_EACH (d, dependences)
        if (d->level == 0 && is_in_first_half(d->source, fused, a->body.count) !=
                                 is_in_first_half(d->sink, fused, a->body.count))
            return NULL;
    if (!FIRTH_ASK(c, a->location, "fuse", true, false)) return NULL;
    firth_rely_on(group, nest, scope);
    firth_add_note(c, b->location,
                   firth_format(c->arena, "fused with the loop at line %d", a->location.line));
    return firth_poly_failed(group->poly) ? NULL : fused;
}

/* Can the step, which follows the loop, go before it? */
static bool may_pass(firth_code *c, firth_step *loop, const firth_step *step) {
    firth_block one = firth_single(c, loop);
    if (step->kind == FIRTH_STEP_DECLARE) return true;
    return step->kind == FIRTH_STEP_ASSIGN && !step->target->input_count &&
           step->value->op == FIRTH_CONSTANT && !firth_mentions_in(c, one, step->target->variable);
}

/* Does the step set an element that is all that anything uses of its array? */
static bool is_scalar_in(firth_code *c, firth_block block, int at, const firth_map *mentions) {
    const firth_step *first = block.items[at];
    if (first->kind != FIRTH_STEP_ASSIGN || !first->target->input_count) return false;
    firth_variable *array = first->target->variable;
    if (array->role != FIRTH_TEMPORARY || array->ring || firth_uses(c, first->value, array))
        return false;
    firth_block rest = firth_slice(block, at, block.count), all = firth_all_steps(c, rest);
    if (firth_mentions_in(c, rest, array) != firth_tally(mentions, array)) return false;
    if (firth_uses_any(c, firth_flat_index(c, first->target), firth_changed_in(c, rest)))
        return false;
    FIRTH_EACH (step, all) {
        firth_nodes uses = firth_step_reads(c, *step);
        FIRTH_PUSH(c->arena, uses, (*step)->target);
        FIRTH_EACH (use, uses)
            if (*use && (*use)->variable == array && *use != first->target) return false;
    }
    return true;
}

static firth_block shrink_temporaries(firth_group *group, firth_block block) {
    firth_code *c = group->code;
    for (int at = 0; at < block.count; at++) {
        if (!is_scalar_in(c, block, at, &group->mentions)) continue;
        firth_node *element = block.items[at]->target;
        firth_rewriter r = firth_new_rewriter(c);
        firth_put(&r.done, element,
                  firth_value_of(c, firth_new_variable(c, element->variable->name, FIRTH_TEMPORARY,
                                                       element->type)));
        firth_count_mentions(c, block, &group->mentions, -1);
        block = firth_rewrite_block(&r, block);
        firth_count_mentions(c, block, &group->mentions, 1);
    }
    return block;
}

/* for j in [i * n, i * n + n) is affine once it counts from 0. */
static void rebase(firth_code *c, firth_step *loop) {
    firth_polynomial begin = firth_polynomial_of(c, loop->begin);
    firth_node *trips = firth_minus(c, loop->end, loop->begin);
    if (!begin.count || begin.items[0].degree < 2 || firth_is_known_at_entry(c, loop->begin) ||
        !firth_is_known_at_entry(c, trips))
        return;
    firth_variable *index = firth_clone_variable(c, loop->variable);
    index->typical = firth_typical(trips) / 2;
    loop->body = firth_substitute_block(c, loop->body, loop->variable,
                                        firth_plus(c, loop->begin, firth_value_of(c, index)));
    loop->variable = index;
    loop->begin = firth_index(c, 0);
    loop->end = trips;
}

static firth_block fuse_block(firth_group *group, const firth_scope *scope, firth_block block) {
    firth_code *c = group->code;
    firth_block result = {0};
    FIRTH_EACH (each, block) {
        firth_step *step = firth_copy_step(c, *each),
                   *last = result.count ? result.items[result.count - 1] : NULL;
        if (step->kind == FIRTH_STEP_FOR) rebase(c, step);
        firth_step *fused = last ? try_to_fuse(group, scope, last, step) : NULL;
        if (fused) {
            firth_count_mentions(c, firth_single(c, last), &group->mentions, -1);
            firth_count_mentions(c, firth_single(c, step), &group->mentions, -1);
            firth_count_mentions(c, firth_single(c, fused), &group->mentions, 1);
            result.items[result.count - 1] = fused;
        } else if (last && last->kind == FIRTH_STEP_FOR && may_pass(c, last, step)) {
            result.items[result.count - 1] = step;
            FIRTH_PUSH(c->arena, result, last);
        } else {
            FIRTH_PUSH(c->arena, result, step);
        }
    }
    FIRTH_EACH (each, result) {
        firth_step *step = *each;
        step->body = fuse_block(group, firth_enter(c, scope, step, false), step->body);
        step->other = fuse_block(group, firth_enter(c, scope, step, true), step->other);
    }
    return shrink_temporaries(group, result);
}

void firth_fuse(firth_group *group) {
    group->block = fuse_block(group, group->scope, group->block);
}

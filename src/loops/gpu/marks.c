/* Marking. The scheduler and the passes over maps leave loops that are known to be independent.
 * Here they get scalars and arrays of their own, accumulators come out of memory, and plain
 * reductions are found where nothing has looked for them. */
#include "loops/gpu/mapper.h"

#include "loops/cost.h"
#include "loops/realise/realise.h"
#include "opt/normalise.h"

firth_block firth_ungroup(firth_code *c, firth_block block) {
    firth_block result = {0};
    FIRTH_EACH (each, block) {
        if ((*each)->kind == FIRTH_STEP_GROUP) {
            firth_add_steps(c, &result, firth_ungroup(c, (*each)->body));
            continue;
        }
        firth_step *step = firth_add_step(c, &result, **each);
        step->body = firth_ungroup(c, step->body);
        step->other = firth_ungroup(c, step->other);
    }
    return result;
}

/* The scheduler declares an array in each loop that it is private to. The innermost counts. */
static firth_block drop_outer_declarations(firth_code *c, firth_block body) {
    firth_variables inner = {0};
    FIRTH_EACH (step, body) {
        firth_variables declared = (*step)->body.count
                                       ? firth_declared_in(c, firth_single(c, *step))
                                       : (firth_variables){0};
        FIRTH_EACH (array, declared)
            FIRTH_PUSH(c->arena, inner, *array);
    }
    firth_block result = {0};
    FIRTH_EACH (step, body)
        if ((*step)->kind != FIRTH_STEP_DECLARE || !firth_is_among(inner, (*step)->variable))
            FIRTH_PUSH(c->arena, result, *step);
    return result;
}

/* Copies of a statement share their names, which would seem to pass values between launches. */
static firth_block with_own_names(firth_code *c, const firth_step *loop) {
    firth_variables scalars = firth_scalars_set_in(c, loop->body),
                    own = firth_declared_in(c, loop->body);
    firth_block accumulators =
        loop->style.reduces ? firth_find_accumulators(c, loop->body) : (firth_block){0};
    FIRTH_EACH (each, scalars)
        if (!firth_assigns(accumulators, *each)) FIRTH_PUSH(c->arena, own, *each);
    firth_rewriter r = firth_new_rewriter(c);
    firth_rename_all(&r, own);
    return firth_rewrite_block(&r, loop->body);
}

static bool has_varying_sizes(firth_code *c, firth_step *loop) {
    firth_variables declared = firth_declared_in(c, loop->body),
                    changed = firth_changed_in(c, firth_single(c, loop));
    FIRTH_EACH (array, declared)
        if (firth_uses_any(c, firth_element_count(c, *array), changed)) return true;
    return false;
}

/* Results in registers */

static bool is_only_element(firth_code *c, firth_block body, const firth_node *element) {
    FIRTH_EACH (step, body) {
        firth_nodes elements = firth_elements_of(c, *step);
        FIRTH_EACH (other, elements) {
            const firth_variable *array = (*other)->variable;
            if (*other != element && (array == element->variable ||
                                      (array->may_coincide && element->variable->may_coincide)))
                return false;
        }
    }
    return true;
}

/* A test, for before the body, that it stores the element. NULL if that depends on more. */
static firth_node *when_stored(firth_code *c, firth_block body, const firth_node *element,
                               firth_variables changed) {
    FIRTH_EACH (step, body)
        if ((*step)->target == element) return firth_truth(c, true);
    const firth_step *loop = body.count == 1 ? body.items[0] : NULL;
    if (!loop || loop->kind != FIRTH_STEP_FOR) return NULL;
    firth_node *runs = firth_without_traps(c, firth_less(c, loop->begin, loop->end)),
               *inner = when_stored(c, loop->body, element, changed);
    if (!inner || firth_uses_any(c, runs, changed) || firth_reads_memory(c, runs)) return NULL;
    return firth_both(c, runs, inner);
}

/* c[i][j] += ... in a loop over k sums into a scalar, as a model's products do. */
static firth_block keep_in_register(firth_code *c, firth_block body, firth_node *element) {
    firth_variables changed = firth_changed_in(c, body);
    firth_node *is_stored = when_stored(c, body, element, changed);
    if (!is_stored || firth_uses_any(c, firth_flat_index(c, element), changed) ||
        firth_is_among(firth_declared_in(c, body), element->variable) ||
        !is_only_element(c, body, element))
        return body;
    firth_variable *scalar =
        firth_new_variable(c, element->variable->name, FIRTH_TEMPORARY, element->type);
    firth_rewriter r = firth_new_rewriter(c);
    firth_put(&r.done, element, firth_value_of(c, scalar));
    firth_block steps = {0}, kept = firth_rewrite_block(&r, body), result = {0};
    if (firth_is_among(firth_carried_scalars(c, kept), scalar))
        firth_add_assign(c, &steps, firth_value_of(c, scalar), element);
    firth_add_steps(c, &steps, kept);
    firth_add_assign(c, &steps, element, firth_value_of(c, scalar));
    firth_add_if(c, &result, is_stored, steps, (firth_block){0});
    return result;
}

static firth_block keep_in_registers(firth_code *c, firth_block body) {
    if (body.count == 1 && firth_is_parallel(body.items[0])) return body;
    firth_block original = body;
    FIRTH_EACH (step, original) {
        firth_block inside = firth_has_loop(firth_single(c, *step))
                                 ? firth_all_steps(c, (*step)->body)
                                 : (firth_block){0};
        FIRTH_EACH (store, inside)
            if ((*store)->kind == FIRTH_STEP_ASSIGN && (*store)->target->input_count)
                body = keep_in_register(c, body, (*store)->target);
    }
    return body;
}

/* Independent loops */

/* A branch that goes one way for all trips would hide the loops inside it from those outside. */
static void add_unswitched(firth_code *c, firth_step *loop, firth_block *block) {
    const firth_step *branch = loop->body.count == 1 ? loop->body.items[0] : NULL;
    if (!branch || branch->kind != FIRTH_STEP_IF || branch->other.count ||
        firth_reads_memory(c, branch->value) ||
        firth_uses_any(c, branch->value, firth_changed_in(c, firth_single(c, loop)))) {
        FIRTH_PUSH(c->arena, *block, loop);
        return;
    }
    firth_block inside = {0};
    loop->body = branch->body;
    add_unswitched(c, loop, &inside);
    firth_add_if(c, block, firth_without_traps(c, branch->value), inside, (firth_block){0});
}

static firth_block tidy(firth_code *c, firth_block block) {
    firth_block result = {0};
    FIRTH_EACH (each, block) {
        firth_step *step = firth_copy_step(c, *each);
        firth_block after = {0};
        if (step->kind == FIRTH_STEP_FOR) step->body = drop_outer_declarations(c, step->body);
        if (firth_is_box(step) && has_varying_sizes(c, step)) step->style = (firth_style){0};
        if (firth_is_reducing(step)) step = firth_detach_accumulators(c, step, &result, &after);
        if (firth_is_parallel(step)) step->body = keep_in_registers(c, step->body);
        if (firth_is_box(step)) step->body = with_own_names(c, step);
        step->body = tidy(c, step->body);
        step->other = tidy(c, step->other);
        if (firth_is_box(step))
            add_unswitched(c, step, &result);
        else
            FIRTH_PUSH(c->arena, result, step);
        firth_add_steps(c, &result, after);
    }
    return result;
}

/* Plain reductions */

static bool only_accumulates(firth_code *c, const firth_step *loop, const firth_map *mentions) {
    firth_block accumulators = firth_find_accumulators(c, loop->body);
    if (!accumulators.count) return false;
    firth_variables changed = firth_changed_in(c, loop->body),
                    carried = firth_carried_scalars(c, loop->body);
    if (firth_uses_any(c, loop->begin, changed) || firth_uses_any(c, loop->end, changed))
        return false;
    firth_map inside = {.arena = c->arena};
    firth_count_mentions(c, loop->body, &inside, 1);
    FIRTH_EACH (each, changed) {
        bool is_own = !(*each)->rank && !firth_is_among(carried, *each) &&
                      firth_tally(&inside, *each) == firth_tally(mentions, *each);
        if (!is_own && (*each)->role != FIRTH_INDEX && !firth_assigns(accumulators, *each))
            return false;
    }
    return true;
}

firth_block firth_mark_loops(firth_code *c, firth_block block, bool exact) {
    block = tidy(c, firth_ungroup(c, block));
    block = firth_find_reductions(c, exact ? block : firth_split_searches(c, block), !exact);
    firth_map mentions = {.arena = c->arena};
    firth_count_mentions(c, block, &mentions, 1);
    firth_block all = firth_all_steps(c, block);
    FIRTH_EACH (step, all)
        if ((*step)->kind == FIRTH_STEP_FOR && !firth_is_box(*step) &&
            only_accumulates(c, *step, &mentions))
            (*step)->style = (firth_style){.is_independent = true, .reduces = true};
    return block;
}

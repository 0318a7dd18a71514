/* Moving values between memory, loops and registers. Arrays are known not to overlap here. */
#include "loops/realise/realise.h"

#include "loops/cost.h"
#include "opt/normalise.h"

static firth_node *new_scalar(firth_code *c, const firth_node *element) {
    return firth_value_of(
        c, firth_new_variable(c, element->variable->name, FIRTH_TEMPORARY, element->type));
}

/* Is `total` any different from what it started as? */
static firth_node *has_terms(firth_code *c, firth_combiner combiner, firth_node *total) {
    if (combiner == FIRTH_FMIN || combiner == FIRTH_FMAX)
        return firth_binary(c->pool, FIRTH_EQ, total, total);
    return firth_binary(c->pool, FIRTH_NE, total, firth_identity(c, combiner, total->type));
}

/* An accumulator starts from nothing and is merged afterwards, if it took any term: two of them
 * may be one element, and an element that the source never touches may not exist. */
firth_step *firth_detach_accumulators(firth_code *c, const firth_step *loop, firth_block *before,
                                      firth_block *after) {
    firth_rewriter same = firth_new_rewriter(c);
    firth_block copy = firth_rewrite_block(&same, firth_single(c, (firth_step *)loop));
    firth_variables changed = firth_changed_in(c, copy), declared = firth_declared_in(c, copy);
    firth_block all = firth_all_steps(c, copy);
    firth_map totals[FIRTH_ODD_BITS + 1] = {0};
    FIRTH_EACH (each, all) {
        firth_step *step = *each;
        firth_node *element = step->target;
        if (!step->combiner || !element->input_count ||
            firth_is_among(declared, element->variable) ||
            !firth_is_among(loop->style.accumulated, element->variable))
            continue;
        if (firth_uses_any(c, firth_flat_index(c, element), changed)) continue;
        firth_map *known = &totals[step->combiner];
        firth_node *total = firth_get(known, element);
        if (!total) {
            known->arena = c->arena;
            total = new_scalar(c, element);
            firth_put(known, element, total);
            firth_add_assign(c, before, total, firth_identity(c, step->combiner, total->type));
            firth_block merge = {0};
            firth_add_assign(c, &merge, element, firth_combine(c, step->combiner, element, total))
                ->combiner = step->combiner;
            firth_add_if(c, after, has_terms(c, step->combiner, total), merge, (firth_block){0});
        }
        firth_rewriter r = firth_new_rewriter(c);
        firth_put(&r.done, element, total);
        *step = *firth_rewrite_step(&r, step);
    }
    return copy.items[0];
}

static int count_uses(firth_code *c, firth_block block, const firth_node *element,
                      bool any_of_array) {
    firth_block all = firth_all_steps(c, block);
    int count = 0;
    FIRTH_EACH (step, all) {
        firth_nodes reads = firth_step_reads(c, *step);
        FIRTH_PUSH(c->arena, reads, (*step)->target);
        FIRTH_EACH (use, reads)
            count +=
                *use && (any_of_array ? (*use)->variable == element->variable : *use == element);
    }
    return count;
}

/* A test, made outside the block, that is true just when the block uses the element. Or NULL. */
static firth_node *when_used(firth_code *c, firth_block block, firth_node *element,
                             firth_variables changed) {
    FIRTH_EACH (each, block)
        if ((*each)->target == element) return firth_truth(c, true);
    FIRTH_EACH (each, block) {
        firth_step *step = *each;
        if (step->kind != FIRTH_STEP_FOR ||
            count_uses(c, step->body, element, false) != count_uses(c, block, element, false))
            continue;
        firth_node *inner = when_used(c, step->body, element, changed);
        firth_node *runs = firth_less(c, step->begin, step->end);
        if (inner && !firth_uses_any(c, runs, changed)) return firth_both(c, runs, inner);
    }
    return NULL;
}

static bool is_assigned_in(firth_code *c, firth_block earlier, firth_node *element) {
    if (firth_uses_any(c, firth_flat_index(c, element), firth_changed_in(c, earlier))) return false;
    FIRTH_EACH (step, earlier)
        if ((*step)->target == element) return true;
    return false;
}

/* Hands what one step stores to the steps that read it back: later in the trip, or in the next. */
static void carry_store(firth_code *c, firth_step *loop, int at, firth_block *before) {
    firth_step *store = loop->body.items[at];
    firth_node *element = store->target, *index = firth_value_of(c, loop->variable);
    firth_node *previous = firth_substitute(c, element, loop->variable, firth_offset(c, index, -1));
    bool is_read = false;
    for (int i = 0; i <= at; i++) {
        firth_nodes reads = firth_step_reads(c, loop->body.items[i]);
        FIRTH_EACH (read, reads)
            is_read |= *read == previous;
    }
    if (!is_read) return;
    firth_node *last = new_scalar(c, element), *next = new_scalar(c, element);
    firth_block load = {0}, zero = {0}, body = {0};
    firth_add_assign(c, &load, last, firth_substitute(c, previous, loop->variable, loop->begin));
    firth_add_assign(c, &zero, last, firth_number(c->pool, last->type, 0));
    firth_add_if(c, before, firth_less(c, loop->begin, loop->end), load, zero);

    firth_rewriter earlier = firth_new_rewriter(c), later = firth_new_rewriter(c);
    firth_put(&earlier.done, previous, last);
    firth_put(&later.done, element, next);
    if (firth_stride_along(c, element, loop->variable) == FIRTH_UNIT)
        firth_put(&later.done, previous, last);
    firth_add_steps(c, &body, firth_rewrite_block(&earlier, firth_slice(loop->body, 0, at)));
    firth_add_assign(c, &body, next, firth_rewrite(&earlier, store->value));
    firth_add_assign(c, &body, element, next);
    firth_add_steps(c, &body,
                    firth_rewrite_block(&later, firth_slice(loop->body, at + 1, loop->body.count)));
    firth_add_assign(c, &body, last, next);
    loop->body = body;
}

static int count_stores(firth_code *c, firth_block block, const firth_variable *array) {
    firth_block all = firth_all_steps(c, block);
    int count = 0;
    FIRTH_EACH (step, all)
        count += (*step)->target && (*step)->target->variable == array;
    return count;
}

/* A recurrence such as x[j] = f(x[j - 1]) would otherwise wait for its own stores. */
static void carry_recurrences(firth_code *c, firth_step *loop, firth_block *before) {
    if (firth_has_loop(loop->body) || firth_declared_in(c, loop->body).count) return;
    for (int at = loop->body.count - 1; at >= 0; at--) {
        firth_node *element = loop->body.items[at]->target;
        if (!element || !element->input_count || !firth_uses(c, element, loop->variable)) continue;
        if (count_stores(c, loop->body, element->variable) == 1 &&
            !firth_uses_any(c, firth_flat_index(c, element), firth_changed_in(c, loop->body)))
            carry_store(c, loop, at, before);
    }
}

static void promote_loop(firth_code *c, firth_step *loop, firth_block *block) {
    firth_block one = firth_single(c, loop), all = firth_all_steps(c, one), after = {0};
    firth_variables changed = firth_changed_in(c, one), declared = firth_declared_in(c, one);
    firth_rewriter r = firth_new_rewriter(c);
    FIRTH_EACH (step, all) {
        firth_node *element = (*step)->target;
        if (!element || !element->input_count || firth_get(&r.done, element)) continue;
        if (firth_is_among(declared, element->variable) ||
            firth_uses_any(c, firth_flat_index(c, element), changed) ||
            count_uses(c, one, element, true) != count_uses(c, one, element, false))
            continue;
        firth_node *is_used = is_assigned_in(c, *block, element)
                                  ? firth_truth(c, true)
                                  : when_used(c, one, element, changed);
        if (!is_used) continue;
        firth_node *scalar = new_scalar(c, element);
        firth_put(&r.done, element, scalar);
        firth_block load = {0}, zero = {0}, store = {0};
        firth_add_assign(c, &load, scalar, element);
        firth_add_assign(c, &zero, scalar, firth_number(c->pool, scalar->type, 0));
        firth_add_assign(c, &store, element, scalar);
        firth_add_if(c, block, is_used, load, zero);
        firth_add_if(c, &after, is_used, store, (firth_block){0});
    }
    loop = firth_rewrite_block(&r, one).items[0];
    loop->body = firth_promote(c, loop->body);
    carry_recurrences(c, loop, block);
    FIRTH_PUSH(c->arena, *block, loop);
    firth_add_steps(c, block, after);
}

firth_block firth_promote(firth_code *c, firth_block block) {
    firth_block result = {0};
    FIRTH_EACH (step, block) {
        if ((*step)->kind == FIRTH_STEP_FOR) {
            promote_loop(c, *step, &result);
            continue;
        }
        firth_step *copy = firth_add_step(c, &result, **step);
        copy->body = firth_promote(c, copy->body);
        copy->other = firth_promote(c, copy->other);
    }
    return result;
}

typedef struct hoister {
    firth_rewriter held;
    firth_variables changed;
    firth_block steps;
    firth_map seen;
} hoister;

/* The C compiler moves anything cheaper, but not calls of libm, nor what might trap. */
static bool is_costly(firth_code *c, firth_node *node) {
    firth_nodes operations = firth_operations(c, node);
    FIRTH_EACH (each, operations)
        if ((*each)->op == FIRTH_DIVIDE ||
            ((*each)->op == FIRTH_MATH && (*each)->function != FIRTH_MATH_FMA))
            return true;
    return false;
}

static void hoist_from(hoister *h, firth_node *node) {
    firth_code *c = h->held.code;
    if (!firth_is_arithmetic(node) || firth_get(&h->seen, node)) return;
    firth_put(&h->seen, node, node);
    if (firth_uses_any(c, node, h->changed)) {
        for (int i = 0; i < node->input_count; i++)
            hoist_from(h, node->inputs[i]);
    } else if (firth_is_floating(node->type) && is_costly(c, node)) {
        firth_put(&h->held.done, node, firth_hold(c, &h->steps, "t", node));
    }
}

firth_step *firth_hoist(firth_code *c, const firth_step *loop, firth_block *before) {
    firth_block one = firth_single(c, (firth_step *)loop);
    hoister h = {firth_new_rewriter(c), firth_changed_in(c, one), .seen = {.arena = c->arena}};
    FIRTH_EACH (step, loop->body)
        if ((*step)->value) hoist_from(&h, (*step)->value);
    firth_add_if(c, before, firth_less(c, loop->begin, loop->end), h.steps, (firth_block){0});
    return firth_rewrite_block(&h.held, one).items[0];
}

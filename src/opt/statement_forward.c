/* Forwarding: t = a[i]; y[i] = t + 1; becomes y[i] = a[i] + 1;
 *
 * A value moves to its users if nothing that it reads can change on the way. It is repeated, or
 * moved into a loop, only if it is cheap. */
#include "opt/normalise.h"

#include "ir/walk.h"

enum {
    MAX_DISTANCE = 200,   /* steps from a value to its last user */
    MAX_OPERATIONS = 200, /* in an expression that takes in a value, which bounds its depth */
    MAX_CHEAP_OPERATIONS = 3,
};

typedef struct forwarder {
    firth_code *code;
    firth_map *mentions;
    bool arrays_are_distinct;
} forwarder;

static bool is_cheap(firth_code *c, firth_node *value, int users) {
    /* A product with several users must be rounded the same way for each. */
    if (users > 1 && value->op == FIRTH_MULTIPLY && firth_is_floating(value->type)) return false;
    firth_nodes operations = firth_operations(c, value);
    int count = 0;
    FIRTH_EACH (each, operations) {
        const firth_node *node = *each;
        bool is_floating = firth_is_floating(node->type);
        if (node->op == FIRTH_MATH || (node->op == FIRTH_DIVIDE && is_floating)) return false;
        if (!is_floating && node->input_count && firth_is_floating(node->inputs[0]->type))
            return false;
        count += firth_is_arithmetic(node) && is_floating;
    }
    return count <= MAX_CHEAP_OPERATIONS;
}

static bool may_overlap(const forwarder *f, const firth_variable *a, const firth_variable *b) {
    if (a == b) return true;
    if (!a->rank || !b->rank || f->arrays_are_distinct) return false;
    return (a->role == FIRTH_ARGUMENT || a->ring) && (b->role == FIRTH_ARGUMENT || b->ring);
}

static bool disturbs(const forwarder *f, const firth_step *step, firth_nodes loads) {
    FIRTH_EACH (load, loads) {
        const firth_variable *read = (*load)->variable;
        if (step->kind == FIRTH_STEP_SWAP && read->ring) return true;
        if (step->target && may_overlap(f, step->target->variable, read)) return true;
        FIRTH_EACH (argument, step->arguments)
            if ((*argument)->op == FIRTH_ADDRESS && (*argument)->variable == read) return true;
    }
    FIRTH_EACH (inner, step->body)
        if (disturbs(f, *inner, loads)) return true;
    FIRTH_EACH (inner, step->other)
        if (disturbs(f, *inner, loads)) return true;
    return false;
}

static bool bounds_a_loop(firth_code *c, firth_block block, const firth_variable *variable) {
    FIRTH_EACH (each, block) {
        const firth_step *step = *each;
        if (step->kind == FIRTH_STEP_FOR &&
            (firth_uses(c, step->begin, variable) || firth_uses(c, step->end, variable)))
            return true;
        if (bounds_a_loop(c, step->body, variable) || bounds_a_loop(c, step->other, variable))
            return true;
    }
    return false;
}

/* How many of the steps in `rest` hold all uses of the definition, or -1 if it cannot move. */
static int span_of_uses(const forwarder *f, const firth_step *definition, firth_block rest) {
    firth_code *c = f->code;
    const firth_variable *variable = definition->target->variable;
    int users = firth_tally(f->mentions, variable) - 1, unseen = users, at = 0;
    firth_nodes loads = firth_loads(c, definition->value);
    bool must_be_cheap = users > 1;
    for (; unseen > 0 && at < rest.count && at < MAX_DISTANCE; at++) {
        const firth_step *step = rest.items[at];
        firth_block one = firth_slice(rest, at, at + 1);
        if (firth_assigns(one, variable)) return -1;
        int uses = firth_mentions_in(c, one, variable);
        bool is_used_inside = firth_mentions_in(c, step->body, variable) ||
                              firth_mentions_in(c, step->other, variable) ||
                              (uses && step->begin) || (uses && step->kind == FIRTH_STEP_WHILE);
        must_be_cheap |= is_used_inside;
        unseen -= uses;
        if ((unseen > 0 || is_used_inside) && disturbs(f, step, loads)) return -1;
    }
    if (unseen > 0) return -1;
    if (!must_be_cheap || definition->value->input_count == 0) return at;
    if (!f->arrays_are_distinct || !is_cheap(c, definition->value, users)) return -1;
    bool reads_memory = firth_reads_memory(c, definition->value);
    return reads_memory && bounds_a_loop(c, firth_slice(rest, 0, at), variable) ? -1 : at;
}

static bool is_too_large(firth_code *c, const firth_step *definition, firth_block users) {
    int room = MAX_OPERATIONS - firth_operations(c, definition->value).count;
    FIRTH_EACH (user, users)
        if (definition->value->input_count && (*user)->value &&
            firth_uses(c, (*user)->value, definition->target->variable) &&
            firth_operations(c, (*user)->value).count > room)
            return true;
    return room < 0;
}

static bool try_to_forward(const forwarder *f, firth_block block, int at) {
    firth_code *c = f->code;
    const firth_step *definition = block.items[at];
    if (definition->kind != FIRTH_STEP_ASSIGN) return false;
    firth_variable *variable = definition->target->variable;
    if (variable->rank || variable->role != FIRTH_TEMPORARY || variable->is_passive) return false;
    firth_block rest = firth_slice(block, at + 1, block.count);
    int span = span_of_uses(f, definition, rest);
    if (span < 0 || is_too_large(c, definition, firth_slice(rest, 0, span))) return false;

    firth_count_mentions(c, firth_slice(block, at, at + 1), f->mentions, -1);
    firth_rewriter r = firth_new_rewriter(c);
    firth_replace(&r, variable, definition->value);
    for (int i = 0; i < span; i++) {
        firth_block one = firth_slice(rest, i, i + 1);
        if (!firth_mentions_in(c, one, variable)) continue;
        firth_count_mentions(c, one, f->mentions, -1);
        firth_step *user = rest.items[i] = firth_rewrite_step(&r, rest.items[i]);
        user->body = firth_rewrite_block(&r, user->body);
        user->other = firth_rewrite_block(&r, user->other);
        firth_count_mentions(c, one, f->mentions, 1);
    }
    return true;
}

static const firth_step *last_assignment(firth_block block, const firth_node *target) {
    const firth_step *last = block.count ? block.items[block.count - 1] : NULL;
    return last && last->kind == FIRTH_STEP_ASSIGN && last->target == target ? last : NULL;
}

/* if (i < j) t = a; else t = b; x[i] = t; stores on each side instead, where the indices alone
 * choose the side, so that the sides can be scheduled apart. */
static bool try_to_store_in_branch(const forwarder *f, firth_step *branch, firth_step *store) {
    firth_code *c = f->code;
    if (branch->kind != FIRTH_STEP_IF || store->kind != FIRTH_STEP_ASSIGN ||
        !store->target->input_count)
        return false;
    firth_node *value = store->value;
    if (value->op != FIRTH_LOAD || value->variable->role != FIRTH_TEMPORARY ||
        value->variable->is_passive || firth_tally(f->mentions, value->variable) != 3)
        return false;
    firth_nodes tested = firth_loads(c, branch->value);
    FIRTH_EACH (load, tested)
        if ((*load)->variable->rank || (*load)->variable->role == FIRTH_TEMPORARY) return false;
    if (value->input_count || firth_uses(c, store->target, value->variable) ||
        !last_assignment(branch->body, value) || !last_assignment(branch->other, value))
        return false;
    firth_count_mentions(c, firth_single(c, branch), f->mentions, -1);
    firth_count_mentions(c, firth_single(c, store), f->mentions, -1);
    branch->body.items[branch->body.count - 1]->target = store->target;
    branch->other.items[branch->other.count - 1]->target = store->target;
    firth_count_mentions(c, firth_single(c, branch), f->mentions, 1);
    return true;
}

static firth_block forward_block(const forwarder *f, firth_block block) {
    firth_code *c = f->code;
    firth_block steps = {0};
    FIRTH_EACH (step, block) {
        firth_step *copy = firth_add_step(c, &steps, **step);
        copy->body = forward_block(f, copy->body);
        copy->other = forward_block(f, copy->other);
        if (steps.count > 1 && try_to_store_in_branch(f, steps.items[steps.count - 2], copy))
            steps.count--;
    }
    /* A value with two users has one once both of those have moved into a third. */
    for (int before = steps.count + 1; steps.count < before;) {
        before = steps.count;
        int kept = 0;
        for (int i = 0; i < before; i++)
            if (!try_to_forward(f, steps, i)) steps.items[kept++] = steps.items[i];
        steps.count = kept;
    }
    return steps;
}

firth_block firth_forward(firth_code *c, firth_block block, firth_map *mentions,
                          bool arrays_are_distinct) {
    return forward_block(&(forwarder){c, mentions, arrays_are_distinct}, block);
}

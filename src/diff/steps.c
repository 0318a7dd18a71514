#include "diff/diff.h"

firth_variable *firth_new_twin(firth_code *c, const char *prefix, const firth_variable *model) {
    firth_variable *twin = firth_clone_variable(c, model);
    twin->name = firth_format(c->pool->arena, "%s%s", prefix, model->name ? model->name : "t");
    twin->table = NULL;
    return twin;
}

firth_node *firth_zero_like(firth_code *c, const firth_node *node) {
    return firth_number(c->pool, node->type, 0);
}

void firth_add_to(firth_code *c, firth_block *block, firth_node *target, firth_node *amount,
                  firth_location location) {
    bool is_negated = amount->op == FIRTH_NEGATE;
    firth_node *sum = firth_binary(c->pool, is_negated ? FIRTH_SUBTRACT : FIRTH_ADD, target,
                                   is_negated ? amount->inputs[0] : amount);
    firth_add_step(c, block,
                   (firth_step){FIRTH_STEP_ASSIGN, location, target, sum, .combiner = FIRTH_SUM});
}

firth_block *firth_add_loops(firth_code *c, firth_block *block, int rank,
                             firth_node *const *extents, firth_node **at, firth_location location) {
    for (int axis = 0; axis < rank; axis++) {
        firth_step *loop = firth_add_for(c, block, "i", firth_index(c, 0), extents[axis]);
        loop->location = location;
        at[axis] = firth_value_of(c, loop->variable);
        block = &loop->body;
    }
    return block;
}

firth_block *firth_add_map(firth_code *c, firth_block *block, firth_variable *array,
                           firth_node **at, firth_location location) {
    firth_add_step(c, block, (firth_step){FIRTH_STEP_DECLARE, location, .variable = array});
    return firth_add_loops(c, block, array->rank, array->extents, at, location);
}

firth_node *firth_add_total(firth_code *c, firth_block *block, firth_type type) {
    firth_node *total = firth_value_of(c, firth_new_variable(c, "sum", FIRTH_TEMPORARY, type));
    return firth_add_assign(c, block, total, firth_zero_like(c, total))->target;
}

void firth_add_fill(firth_code *c, firth_block *block, firth_variable *array, firth_node *value,
                    firth_location location) {
    firth_node *at[FIRTH_MAX_RANK];
    firth_block *body = firth_add_loops(c, block, array->rank, array->extents, at, location);
    firth_add_assign(c, body, firth_element(c, array, at), value)->location = location;
}

void firth_add_copy(firth_code *c, firth_block *block, firth_variable *to, firth_variable *from,
                    firth_location location) {
    firth_node *at[FIRTH_MAX_RANK];
    firth_block *body = firth_add_loops(c, block, to->rank, to->extents, at, location);
    firth_add_assign(c, body, firth_element(c, to, at), firth_element(c, from, at))->location =
        location;
}

void firth_add_start(firth_code *c, firth_block *block, firth_variable *array, firth_node *source,
                     firth_location location) {
    firth_add_step(c, block, (firth_step){FIRTH_STEP_DECLARE, location, .variable = array});
    if (source && source->op == FIRTH_ADDRESS)
        firth_add_copy(c, block, array, source->variable, location);
    else
        firth_add_fill(c, block, array, source ? source : firth_number(c->pool, array->type, 0),
                       location);
}

firth_node *firth_new_count(firth_code *c, firth_block *block, const char *name, firth_node *value,
                            int64_t typical) {
    firth_variable *count = firth_new_variable(c, name, FIRTH_TEMPORARY, FIRTH_I64);
    count->is_size = true;
    count->typical = typical;
    if (value) firth_add_assign(c, block, firth_value_of(c, count), value);
    return firth_value_of(c, count);
}

firth_block firth_copy_apart(firth_rewriter *r, firth_block steps, firth_variables own) {
    firth_code *c = r->code;
    firth_variables changed = firth_changed_in(c, steps);
    FIRTH_EACH (each, changed) {
        firth_variable *v = *each;
        if (v->role == FIRTH_INDEX || firth_is_among(own, v))
            firth_put(&r->renamed, v, firth_clone_variable(c, v));
    }
    firth_variables declared = firth_declared_in(c, steps);
    FIRTH_EACH (array, declared) {
        firth_variable *copy = firth_clone_variable(c, *array);
        for (int axis = 0; axis < copy->rank; axis++)
            copy->extents[axis] = firth_rewrite(r, copy->extents[axis]);
        firth_put(&r->renamed, *array, copy);
    }
    return firth_rewrite_block(r, steps);
}

firth_map firth_mentions_of(firth_code *c, firth_block block) {
    firth_map mentions = {.arena = c->arena};
    firth_count_mentions(c, block, &mentions, 1);
    return mentions;
}

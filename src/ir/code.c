#include "ir/code.h"

#include "base/text.h"
#include "ir/expression.h"

#include <string.h>

firth_code *firth_new_code(firth_arena *arena, const char *name) {
    firth_code *c = FIRTH_NEW(arena, firth_code);
    *c = (firth_code){.arena = arena,
                      .pool = firth_new_pool(arena),
                      .name = name,
                      .loads = {.arena = arena},
                      .polynomials = {.arena = arena}};
    return c;
}

firth_variable *firth_clone_variable(firth_code *c, const firth_variable *model) {
    firth_variable *variable = firth_duplicate(c->pool->arena, model, 1, sizeof *model);
    variable->id = c->variable_count++;
    if (variable->role != FIRTH_INDEX) variable->role = FIRTH_TEMPORARY;
    variable->parameter = NULL;
    variable->ring = NULL;
    variable->may_coincide = false;
    return variable;
}

firth_variable *firth_new_variable(firth_code *c, const char *name, firth_role role,
                                   firth_type type) {
    firth_variable *variable =
        firth_clone_variable(c, &(firth_variable){.name = name, .type = type});
    variable->role = role;
    return variable;
}

firth_variable *firth_new_buffer(firth_code *c, const char *name, firth_type type, int rank,
                                 firth_node *const *extents) {
    firth_variable *array = firth_new_variable(c, name, FIRTH_TEMPORARY, type);
    array->rank = rank;
    for (int axis = 0; axis < rank; axis++)
        array->extents[axis] = extents[axis];
    return array;
}

bool firth_is_among(firth_variables variables, const firth_variable *variable) {
    FIRTH_EACH (each, variables)
        if (*each == variable) return true;
    return false;
}

void firth_include(firth_code *c, firth_variables *variables, firth_variable *variable) {
    if (!firth_is_among(*variables, variable)) FIRTH_PUSH(c->arena, *variables, variable);
}

firth_map firth_set_of(firth_code *c, firth_variables variables) {
    firth_map set = {.arena = c->arena};
    FIRTH_EACH (variable, variables)
        firth_put(&set, *variable, *variable);
    return set;
}

bool firth_is_prefetch(const firth_step *step) {
    return step->kind == FIRTH_STEP_EFFECT && strcmp(step->value->intrinsic, "prefetch") == 0;
}

firth_step *firth_copy_step(firth_code *c, const firth_step *model) {
    firth_step *step = firth_duplicate(c->arena, model, 1, sizeof *model);
    /* Full lists move when they grow, so the two steps never push into one. */
    step->body.capacity = step->body.count;
    step->other.capacity = step->other.count;
    return step;
}

firth_step *firth_add_step(firth_code *c, firth_block *block, firth_step model) {
    firth_step *step = firth_copy_step(c, &model);
    FIRTH_PUSH(c->arena, *block, step);
    return step;
}

void firth_add_steps(firth_code *c, firth_block *block, firth_block steps) {
    FIRTH_EACH (step, steps)
        FIRTH_PUSH(c->arena, *block, *step);
}

firth_block firth_single(firth_code *c, firth_step *step) {
    firth_block block = {0};
    FIRTH_PUSH(c->arena, block, step);
    return block;
}

firth_step *firth_add_assign(firth_code *c, firth_block *block, firth_node *target,
                             firth_node *value) {
    return firth_add_step(
        c, block, (firth_step){.kind = FIRTH_STEP_ASSIGN, .target = target, .value = value});
}

void firth_add_declare(firth_code *c, firth_block *block, firth_variable *array) {
    firth_add_step(c, block, (firth_step){.kind = FIRTH_STEP_DECLARE, .variable = array});
}

void firth_add_if(firth_code *c, firth_block *block, firth_node *condition, firth_block body,
                  firth_block other) {
    if (condition->op == FIRTH_CONSTANT)
        firth_add_steps(c, block, condition->constant.integer ? body : other);
    else if (body.count)
        firth_add_step(
            c, block,
            (firth_step){.kind = FIRTH_STEP_IF, .value = condition, .body = body, .other = other});
    else if (other.count)
        firth_add_if(c, block, firth_not(c, condition), other, body);
}

firth_step *firth_add_return(firth_code *c, firth_block *block, int status) {
    firth_node *value = firth_number(c->pool, FIRTH_I32, status);
    return firth_add_step(c, block, (firth_step){.kind = FIRTH_STEP_RETURN, .value = value});
}

void firth_add_return_if(firth_code *c, firth_block *block, firth_node *condition, int status) {
    firth_block leave = {0};
    firth_add_return(c, &leave, status);
    firth_add_if(c, block, condition, leave, (firth_block){0});
}

void firth_add_check(firth_code *c, firth_block *block, firth_node *test) {
    firth_add_return_if(c, block, firth_not(c, test), 1);
}

static void join_rings(firth_variable *a, firth_variable *b) {
    if (!a->ring) a->ring = a;
    if (!b->ring) b->ring = b;
    for (firth_variable *member = a->ring; member != a; member = member->ring)
        if (member == b) return;
    firth_variable *after_a = a->ring;
    a->ring = b->ring;
    b->ring = after_a;
}

void firth_add_swap(firth_code *c, firth_block *block, firth_variable *a, firth_variable *b) {
    join_rings(b, a);
    firth_add_step(c, block,
                   (firth_step){.kind = FIRTH_STEP_SWAP,
                                .target = firth_address(c, a, NULL),
                                .value = firth_address(c, b, NULL)});
}

firth_step *firth_add_for(firth_code *c, firth_block *block, const char *index, firth_node *begin,
                          firth_node *end) {
    firth_variable *variable = firth_new_variable(c, index, FIRTH_INDEX, FIRTH_I64);
    variable->typical = firth_typical(begin) / 2 + firth_typical(end) / 2;
    return firth_add_step(
        c, block,
        (firth_step){
            .kind = FIRTH_STEP_FOR, .variable = variable, .begin = begin, .end = end, .stride = 1});
}

firth_node *firth_add_scalar(firth_code *c, firth_block *block, const char *name,
                             firth_node *value) {
    firth_variable *scalar = firth_new_variable(c, name, FIRTH_TEMPORARY, value->type);
    return firth_add_assign(c, block, firth_value_of(c, scalar), value)->target;
}

firth_node *firth_hold(firth_code *c, firth_block *block, const char *name, firth_node *value) {
    if (value->input_count == 0) return value;
    firth_variable *holder = firth_new_variable(c, name, FIRTH_TEMPORARY, value->type);
    holder->lanes = value->lanes;
    holder->is_size = value->type == FIRTH_I64 && !value->lanes && !firth_reads_memory(c, value);
    if (holder->is_size) holder->typical = firth_typical(value);
    return firth_add_assign(c, block, firth_value_of(c, holder), value)->target;
}

/* A note is repeated only while its own loop is worked on. */
static void add_remark(firth_code *c, firth_note added) {
    enum { RECENT_NOTES = 256 };
    if (!added.location.line && !added.location.node) return;
    for (int i = c->notes.count - 1; i >= 0 && i >= c->notes.count - RECENT_NOTES; i--) {
        const firth_note *note = &c->notes.items[i];
        if (firth_is_same_place(note->location, added.location) &&
            strcmp(note->text, added.text) == 0)
            return;
    }
    added.text = firth_format(c->pool->arena, "%s", added.text);
    FIRTH_PUSH(c->pool->arena, c->notes, added);
}

void firth_add_note(firth_code *c, firth_location location, const char *text) {
    add_remark(c, (firth_note){location, text, false});
}

void firth_add_finding(firth_code *c, firth_location location, const char *text) {
    add_remark(c, (firth_note){location, text, true});
}

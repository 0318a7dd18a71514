#include "ir/walk.h"

#include "ir/polynomial.h"

static void list_steps(firth_code *c, firth_block block, firth_block *all) {
    FIRTH_EACH (step, block) {
        FIRTH_PUSH(c->arena, *all, *step);
        bool header_first = (*step)->kind == FIRTH_STEP_WHILE;
        list_steps(c, header_first ? (*step)->other : (*step)->body, all);
        list_steps(c, header_first ? (*step)->body : (*step)->other, all);
    }
}

firth_block firth_all_steps(firth_code *c, firth_block block) {
    firth_block all = {0};
    list_steps(c, block, &all);
    return all;
}

firth_nodes firth_step_reads(firth_code *c, const firth_step *step) {
    firth_node *own[4 + FIRTH_MAX_RANK] = {step->value, step->begin, step->end};
    firth_nodes expressions = {own, 3, FIRTH_COUNT(own)};
    if (step->kind == FIRTH_STEP_SWAP) FIRTH_PUSH(c->arena, expressions, step->target);
    for (int i = 0; step->kind == FIRTH_STEP_ASSIGN && i < step->target->input_count; i++)
        FIRTH_PUSH(c->arena, expressions, step->target->inputs[i]);
    FIRTH_EACH (argument, step->arguments)
        FIRTH_PUSH(c->arena, expressions, *argument);
    return firth_loads_of_all(c, expressions);
}

firth_nodes firth_extent_reads(firth_code *c, const firth_variable *array) {
    firth_nodes reads = {0};
    for (int axis = 0; axis < array->rank; axis++) {
        firth_nodes loads = firth_loads(c, array->extents[axis]);
        FIRTH_EACH (load, loads)
            FIRTH_PUSH(c->arena, reads, *load);
    }
    return reads;
}

typedef struct variable_set {
    firth_variables list;
    firth_map members;
} variable_set;

static void insert(variable_set *set, firth_variable *variable) {
    if (firth_get(&set->members, variable)) return;
    firth_put(&set->members, variable, variable);
    FIRTH_PUSH(set->members.arena, set->list, variable);
}

/* Whatever has its address passed to an effect or a call may be changed. */
static void insert_changed(variable_set *set, const firth_step *step) {
    if (firth_is_prefetch(step)) return;
    if (step->target) insert(set, step->target->variable);
    if (step->variable) insert(set, step->variable);
    if (step->kind == FIRTH_STEP_SWAP) insert(set, step->value->variable);
    for (int i = 0; step->kind == FIRTH_STEP_EFFECT && i < step->value->input_count; i++)
        if (step->value->inputs[i]->op == FIRTH_ADDRESS)
            insert(set, step->value->inputs[i]->variable);
    FIRTH_EACH (argument, step->arguments)
        if ((*argument)->op == FIRTH_ADDRESS) insert(set, (*argument)->variable);
}

firth_variables firth_changed_in(firth_code *c, firth_block block) {
    variable_set set = {.members = {.arena = c->arena}};
    firth_block all = firth_all_steps(c, block);
    FIRTH_EACH (step, all)
        insert_changed(&set, *step);
    return set.list;
}

firth_variables firth_named_in(firth_code *c, firth_block block) {
    variable_set set = {.members = {.arena = c->arena}};
    firth_block all = firth_all_steps(c, block);
    FIRTH_EACH (step, all) {
        firth_nodes reads = firth_step_reads(c, *step);
        FIRTH_EACH (read, reads)
            insert(&set, (*read)->variable);
        insert_changed(&set, *step);
    }
    return set.list;
}

void firth_count_mentions(firth_code *c, firth_block block, firth_map *tallies, int amount) {
    FIRTH_EACH (step, block) {
        firth_nodes reads = (*step)->kind == FIRTH_STEP_DECLARE
                                ? firth_extent_reads(c, (*step)->variable)
                                : firth_step_reads(c, *step);
        FIRTH_EACH (read, reads)
            firth_add_tally(tallies, (*read)->variable, amount);
        if ((*step)->kind == FIRTH_STEP_ASSIGN ||
            (((*step)->kind == FIRTH_STEP_CALL || (*step)->kind == FIRTH_STEP_STREAMS) &&
             (*step)->target))
            firth_add_tally(tallies, (*step)->target->variable, amount);
        firth_count_mentions(c, (*step)->body, tallies, amount);
        firth_count_mentions(c, (*step)->other, tallies, amount);
    }
}

static bool is_assignment_to(const firth_step *step, const firth_variable *variable) {
    return (step->kind == FIRTH_STEP_ASSIGN || (step->external && step->target)) &&
           step->target->variable == variable;
}

int firth_mentions_in(firth_code *c, firth_block block, const firth_variable *variable) {
    int count = 0;
    FIRTH_EACH (step, block) {
        firth_nodes reads = firth_step_reads(c, *step);
        FIRTH_EACH (read, reads)
            count += (*read)->variable == variable;
        count += is_assignment_to(*step, variable) + firth_mentions_in(c, (*step)->body, variable) +
                 firth_mentions_in(c, (*step)->other, variable);
    }
    return count;
}

bool firth_assigns(firth_block block, const firth_variable *variable) {
    FIRTH_EACH (step, block)
        if (is_assignment_to(*step, variable) || firth_assigns((*step)->body, variable) ||
            firth_assigns((*step)->other, variable))
            return true;
    return false;
}

firth_variables firth_declared_in(firth_code *c, firth_block block) {
    firth_block all = firth_all_steps(c, block);
    variable_set set = {.members = {.arena = c->arena}};
    FIRTH_EACH (step, all)
        if ((*step)->kind == FIRTH_STEP_DECLARE) insert(&set, (*step)->variable);
    return set.list;
}

void firth_join_rings(firth_code *c, firth_block block) {
    firth_block all = firth_all_steps(c, block), unused = {0};
    FIRTH_EACH (step, all)
        if ((*step)->kind == FIRTH_STEP_SWAP)
            firth_add_swap(c, &unused, (*step)->target->variable, (*step)->value->variable);
}

bool firth_has_step(firth_block block, firth_step_kind kind) {
    FIRTH_EACH (step, block)
        if ((*step)->kind == kind || firth_has_step((*step)->body, kind) ||
            firth_has_step((*step)->other, kind))
            return true;
    return false;
}

firth_step *firth_rewrite_step(firth_rewriter *r, const firth_step *step) {
    firth_code *c = r->code;
    firth_step *copy = firth_copy_step(c, step);
    if (step->target) copy->target = firth_rewrite(r, step->target);
    if (step->value) copy->value = firth_rewrite(r, step->value);
    if (step->begin) copy->begin = firth_canonical(c, firth_rewrite(r, step->begin));
    if (step->end) copy->end = firth_canonical(c, firth_rewrite(r, step->end));
    if (step->variable && firth_get(&r->renamed, step->variable))
        copy->variable = firth_get(&r->renamed, step->variable);
    copy->arguments = (firth_nodes){0};
    FIRTH_EACH (argument, step->arguments)
        FIRTH_PUSH(c->arena, copy->arguments, firth_rewrite(r, *argument));
    return copy;
}

firth_block firth_rewrite_block(firth_rewriter *r, firth_block block) {
    firth_block result = {0};
    FIRTH_EACH (step, block) {
        firth_step *copy = firth_rewrite_step(r, *step);
        copy->body = firth_rewrite_block(r, copy->body);
        copy->other = firth_rewrite_block(r, copy->other);
        if (copy->kind == FIRTH_STEP_IF && copy->value->op == FIRTH_CONSTANT)
            firth_add_if(r->code, &result, copy->value, copy->body, copy->other);
        else
            FIRTH_PUSH(r->code->arena, result, copy);
    }
    return result;
}

void firth_rewrite_code(firth_rewriter *r) {
    firth_code *c = r->code;
    c->body = firth_rewrite_block(r, c->body);
    firth_variables arrays = firth_declared_in(c, c->body);
    FIRTH_EACH (argument, c->arguments)
        FIRTH_PUSH(c->arena, arrays, *argument);
    FIRTH_EACH (array, arrays)
        for (int axis = 0; axis < (*array)->rank; axis++)
            (*array)->extents[axis] = firth_canonical(c, firth_rewrite(r, (*array)->extents[axis]));
}

firth_block firth_substitute_block(firth_code *c, firth_block block, firth_variable *scalar,
                                   firth_node *value) {
    firth_rewriter r = firth_new_rewriter(c);
    firth_replace(&r, scalar, value);
    return firth_rewrite_block(&r, block);
}

firth_node *firth_flat_element(firth_code *c, firth_variable *array, firth_node *position) {
    return firth_pure(c->pool,
                      &(firth_node){FIRTH_LOAD, array->type, .lanes = array->lanes,
                                    .variable = array, .input_count = 1, .inputs = &position});
}

static firth_node *flatten(firth_rewriter *r, firth_node *node) {
    const firth_variables *kept = r->data;
    if (node->op != FIRTH_LOAD || node->input_count < 2 ||
        (kept && firth_is_among(*kept, node->variable)))
        return node;
    return firth_flat_element(r->code, node->variable, firth_flat_index(r->code, node));
}

firth_rewriter firth_new_flattener(firth_code *c, const firth_variables *kept) {
    firth_rewriter r = firth_new_rewriter(c);
    r.finish = flatten;
    r.data = (void *)kept;
    return r;
}

firth_node *firth_most_threads(firth_code *c) {
    if (c->threads) return c->threads;
    return firth_convert(c->pool, FIRTH_I64, firth_intrinsic(c, "max_threads", FIRTH_I32, 0, NULL));
}

firth_node *firth_threads_worth(firth_code *c, firth_node *work) {
    return firth_intrinsic(c, c->threads ? "chunks_for" : "threads_for", FIRTH_I64, 0,
                           FIRTH_ARGUMENTS(work, c->threads));
}

void firth_rename_all(firth_rewriter *r, firth_variables variables) {
    FIRTH_EACH (variable, variables)
        firth_put(&r->renamed, *variable, firth_clone_variable(r->code, *variable));
}

const firth_scope *firth_enter(firth_code *c, const firth_scope *outer, const firth_step *step,
                               bool in_other) {
    return firth_duplicate(c->arena, &(firth_scope){outer, step, in_other}, 1, sizeof *outer);
}

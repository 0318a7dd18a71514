#include "front/onnx/nodes/call_copy.h"

#include "ir/polynomial.h"

firth_code_copier firth_new_code_copier(firth_writer *w, firth_code *callee,
                                        firth_stand_in *arguments) {
    return (firth_code_copier){w, callee, arguments, {.arena = w->arena}, {.arena = w->arena}, -1};
}

static int argument_index(const firth_code *callee, const firth_variable *variable) {
    for (int i = 0; variable->parameter && i < callee->arguments.count; i++)
        if (callee->arguments.items[i] == variable) return i;
    return -1;
}

static firth_node *copy_size(firth_code_copier *copier, firth_node *size) {
    return firth_canonical(copier->w->code, firth_copy_callee_node(copier, size));
}

static firth_variable *copy_variable(firth_code_copier *copier, const firth_variable *original) {
    int argument = argument_index(copier->callee, original);
    if (argument >= 0) return copier->arguments[argument].array->array;
    firth_variable *copy = firth_get(&copier->variables, original);
    if (copy) return copy;
    copy = firth_clone_variable(copier->w->code, original);
    if (original->role == FIRTH_DATA) copy->role = FIRTH_DATA;
    for (int axis = 0; axis < copy->rank; axis++)
        copy->extents[axis] = copy_size(copier, original->extents[axis]);
    firth_put(&copier->variables, original, copy);
    return copy;
}

static firth_node *scalar_argument(firth_code_copier *copier, int index, firth_type type) {
    if (copier->arguments[index].value) return copier->arguments[index].value;
    copier->missing = index;
    return firth_number(copier->w->pool, type, 0);
}

static firth_node *copy_afresh(firth_code_copier *copier, const firth_node *node) {
    if (node->op == FIRTH_DYNAMIC_CONSTANT) return scalar_argument(copier, node->index, node->type);
    bool names_variable = node->op == FIRTH_LOAD || node->op == FIRTH_ADDRESS;
    int argument = names_variable ? argument_index(copier->callee, node->variable) : -1;
    if (argument >= 0 && !node->variable->rank)
        return scalar_argument(copier, argument, node->type);
    firth_node model = *node, *inputs[FIRTH_MAX_RANK];
    for (int i = 0; i < node->input_count; i++)
        inputs[i] = (names_variable ? copy_size : firth_copy_callee_node)(copier, node->inputs[i]);
    if (names_variable) model.variable = copy_variable(copier, node->variable);
    return firth_with_inputs(copier->w->code, &model, inputs);
}

firth_node *firth_copy_callee_node(firth_code_copier *copier, firth_node *node) {
    firth_node *copy = firth_get(&copier->nodes, node);
    if (copy) return copy;
    copy = copy_afresh(copier, node);
    firth_put(&copier->nodes, node, copy);
    return copy;
}

static firth_block copy_block(firth_code_copier *copier, firth_block block);

static void copy_range(firth_code_copier *copier, const firth_step *loop, firth_step *copy) {
    copy->begin = copy_size(copier, loop->begin);
    copy->end = copy_size(copier, loop->end);
    copy_variable(copier, loop->variable)->typical =
        firth_typical(copy->begin) / 2 + firth_typical(copy->end) / 2;
}

static void copy_step(firth_code_copier *copier, const firth_step *step, firth_block *block) {
    firth_code *c = copier->w->code;
    if (step->kind == FIRTH_STEP_SWAP) {
        firth_variable *first = copy_variable(copier, step->target->variable);
        firth_add_swap(c, block, first, copy_variable(copier, step->value->variable));
        return;
    }
    firth_step copy = {step->kind, copier->w->location, .stride = step->stride};
    if (step->kind == FIRTH_STEP_FOR) copy_range(copier, step, &copy);
    if (step->variable) copy.variable = copy_variable(copier, step->variable);
    if (step->target) copy.target = firth_copy_callee_node(copier, step->target);
    if (step->value) copy.value = firth_copy_callee_node(copier, step->value);
    copy.body = copy_block(copier, step->body);
    copy.other = copy_block(copier, step->other);
    if (copy.value && copy.value->op == FIRTH_CONSTANT && step->kind == FIRTH_STEP_IF)
        firth_add_if(c, block, copy.value, copy.body, copy.other);
    else
        firth_add_step(c, block, copy);
}

static firth_block copy_block(firth_code_copier *copier, firth_block block) {
    firth_block copy = {0};
    FIRTH_EACH (step, block)
        copy_step(copier, *step, &copy);
    return copy;
}

void firth_copy_callee_steps(firth_code_copier *copier, firth_block steps) {
    firth_add_steps(copier->w->code, copier->w->block, copy_block(copier, steps));
}

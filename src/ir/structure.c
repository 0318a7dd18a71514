#include "ir/structure.h"

#include "ir/polynomial.h"

typedef struct describer {
    firth_code *code;
    firth_text text;
    firth_variables variables;
    firth_map numbers, shaped;
    int nodes;
} describer;

static void describe_node(describer *d, firth_node *node);

/* An array's extents do not matter where its subscripts are flat. */
static void describe_variable(describer *d, firth_variable *v, bool needs_extents) {
    if (!firth_tally(&d->numbers, v)) {
        FIRTH_PUSH(d->code->arena, d->variables, v);
        firth_add_tally(&d->numbers, v, d->variables.count);
    }
    firth_print(&d->text, "v%d:%d%s", firth_tally(&d->numbers, v), v->type, v->is_size ? "s" : "");
    if (!needs_extents || firth_get(&d->shaped, v)) return;
    firth_put(&d->shaped, v, v);
    for (int axis = 0; axis < v->rank; axis++)
        describe_node(d, v->extents[axis]);
}

static void describe_payload(describer *d, firth_node *node) {
    if (node->op == FIRTH_LOAD || node->op == FIRTH_ADDRESS)
        describe_variable(d, node->variable, node->input_count > 1);
    else if (node->op == FIRTH_INTRINSIC)
        firth_print(&d->text, "%s", node->intrinsic);
    else if (node->op == FIRTH_MATH)
        firth_print(&d->text, "%d", node->function);
    else if (node->op == FIRTH_CONSTANT && firth_is_floating(node->type))
        firth_print(
            &d->text, "%La",
            firth_convert_scalar(FIRTH_LONG_DOUBLE, node->type, node->constant).long_double);
    else if (node->op == FIRTH_CONSTANT)
        firth_print(&d->text, "%lld", (long long)node->constant.integer);
}

static void describe_node(describer *d, firth_node *node) {
    if (!node || firth_tally(&d->numbers, node)) {
        firth_print(&d->text, " #%d", node ? firth_tally(&d->numbers, node) : 0);
        return;
    }
    firth_add_tally(&d->numbers, node, ++d->nodes);
    firth_print(&d->text, "(%d %d ", node->op, node->type);
    describe_payload(d, node);
    for (int i = 0; i < node->input_count; i++)
        describe_node(d, node->inputs[i]);
    firth_print(&d->text, ")");
}

static void describe_block(describer *d, firth_block block) {
    firth_print(&d->text, "{");
    FIRTH_EACH (each, block) {
        const firth_step *step = *each;
        const firth_style *s = &step->style;
        firth_print(&d->text, ";%d %d %d%d%d%d %d %d ", step->kind, step->combiner,
                    s->is_independent, s->reduces, s->threads, s->vector, s->copies, s->unroll);
        if (s->strips) firth_print(&d->text, "strips ");
        if (s->spread || step->stride > 1) firth_print(&d->text, "%d %d ", s->spread, step->stride);
        if (step->variable) describe_variable(d, step->variable, true);
        firth_node *nodes[] = {step->target, step->value, step->begin, step->end};
        for (int i = 0; i < FIRTH_COUNT(nodes); i++)
            describe_node(d, nodes[i]);
        describe_block(d, step->body);
        describe_block(d, step->other);
    }
    firth_print(&d->text, "}");
}

firth_structure firth_structure_of(firth_code *c, firth_block block) {
    describer d = {
        c, {.arena = c->arena}, .numbers = {.arena = c->arena}, .shaped = {.arena = c->arena}};
    describe_block(&d, block);
    return (firth_structure){firth_string(&d.text), d.variables};
}

firth_importer firth_new_importer(firth_code *c) {
    return (firth_importer){c, {.arena = c->arena}, {.arena = c->arena}};
}

firth_node *firth_import_expression(firth_importer *im, firth_node *node) {
    firth_node *result = node ? firth_get(&im->done, node) : NULL;
    if (result || !node) return result;
    firth_node model = *node, *inputs[FIRTH_MAX_RANK];
    bool is_access = node->op == FIRTH_LOAD || node->op == FIRTH_ADDRESS;
    if (is_access) model.variable = firth_get(&im->variables, node->variable);
    for (int i = 0; i < node->input_count; i++) {
        inputs[i] = firth_import_expression(im, node->inputs[i]);
        if (is_access) inputs[i] = firth_canonical(im->code, inputs[i]);
    }
    result = firth_with_inputs(im->code, &model, inputs);
    firth_put(&im->done, node, result);
    return result;
}

firth_block firth_import_block(firth_importer *im, firth_block block) {
    firth_code *c = im->code;
    firth_block result = {0};
    FIRTH_EACH (step, block) {
        firth_step *copy = firth_add_step(c, &result, **step);
        if (copy->variable) copy->variable = firth_get(&im->variables, copy->variable);
        copy->target = firth_import_expression(im, copy->target);
        copy->value = firth_import_expression(im, copy->value);
        copy->arguments = (firth_nodes){0};
        FIRTH_EACH (argument, (*step)->arguments)
            FIRTH_PUSH(c->arena, copy->arguments, firth_import_expression(im, *argument));
        if (copy->kind == FIRTH_STEP_FOR) {
            copy->begin = firth_canonical(c, firth_import_expression(im, copy->begin));
            copy->end = firth_canonical(c, firth_import_expression(im, copy->end));
        }
        copy->body = firth_import_block(im, copy->body);
        copy->other = firth_import_block(im, copy->other);
    }
    return result;
}

firth_variable *firth_import_variable(firth_importer *im, const firth_variable *variable) {
    firth_variable *copy = firth_clone_variable(im->code, variable);
    if (variable->role == FIRTH_DATA) copy->role = FIRTH_DATA;
    for (int axis = 0; axis < copy->rank; axis++)
        copy->extents[axis] = firth_import_expression(im, copy->extents[axis]);
    firth_put(&im->variables, variable, copy);
    return copy;
}

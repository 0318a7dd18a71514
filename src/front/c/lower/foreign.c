/* Calls that stay calls: of a graph that only shows what goes in and what comes out. */
#include "front/c/lower/lowering.h"

#include <string.h>

typedef struct passed {
    const firth_c_operand *operand;
    firth_node *value, *count;
    const c_pointer *given, *copy;
    c_cell *view; /* of the copy */
} passed;

/* The call's results are what it returns, and then the arrays that it writes. */
static firth_node *call_opaque(c_lowering *l, const firth_c_foreign *foreign, firth_type result,
                               int count, const passed *arguments) {
    firth_graph *g = firth_new_graph(l->arena, foreign->external.name, foreign->external.location);
    g->external = &foreign->external;
    g->has_effect = foreign->kind == FIRTH_C_FAILURE || foreign->kind == FIRTH_C_SHOWN ||
                    foreign->kind == FIRTH_C_TEXT;
    firth_nodes inputs = {0}, results = {0};
    firth_node *unknown = firth_number(g, FIRTH_I64, FIRTH_UNKNOWN_EXTENT);
    if (result) FIRTH_PUSH(l->arena, results, firth_number(g, result, 0));
    for (const passed *p = arguments; p < arguments + count; p++) {
        if (!p->value && !p->view) continue;
        firth_node *input = p->view ? firth_c_get_node(l, p->view) : p->value;
        firth_parameter formal = {.name = "argument", .type = input->type, .rank = input->rank};
        firth_node *own = firth_add_parameter(g, formal, &unknown);
        FIRTH_PUSH(l->arena, inputs, input);
        if (p->view && p->operand->is_written) FIRTH_PUSH(l->arena, results, own);
    }
    firth_return(g, result != FIRTH_VOID, results.count, results.items);
    return firth_call(l->g, g, inputs.items);
}

static const firth_c_foreign *new_foreign(c_lowering *l, int kind, const char *name,
                                          const c_node *call) {
    firth_c_foreign *foreign = FIRTH_NEW(l->arena, firth_c_foreign);
    foreign->external = (firth_external){.name = name, .location = call->location};
    foreign->kind = kind;
    l->g->here = call->location;
    return foreign;
}

void firth_c_fail_here(c_lowering *l, const c_node *call, const char *text) {
    call_opaque(l, new_foreign(l, FIRTH_C_FAILURE, text, call), FIRTH_VOID, 0, NULL);
}

void firth_c_keep_value(c_lowering *l, const c_node *call, int kind, const char *name,
                        firth_node *value) {
    call_opaque(l, new_foreign(l, kind, name, call), FIRTH_VOID, 1, &(passed){.value = value});
}

firth_node *firth_c_from_outside(c_lowering *l, const c_node *call, firth_type type) {
    const firth_c_foreign *outside = new_foreign(l, FIRTH_C_OUTSIDE, call->callee->name, call);
    return firth_result(l->g, call_opaque(l, outside, type, 0, NULL), 0);
}

bool firth_c_is_stop(const char *name) {
    static const char prefix[] = "firth_stop_gradient";
    return strncmp(name, prefix, strlen(prefix)) == 0;
}

static c_value stop_gradient(c_lowering *l, const c_node *call) {
    if (!firth_c_is_stop(call->callee->name)) return (c_value){0};
    if (call->count != 1 || !firth_is_floating(call->type->scalar) ||
        !firth_c_same_type(call->type, call->children[0]->type))
        firth_c_refuse(l, "`%s` must take one floating number and return it", call->callee->name);
    passed argument = {.value = firth_c_scalar(l, call->children[0])};
    const firth_c_foreign *stop = new_foreign(l, FIRTH_C_STOP, call->callee->name, call);
    return (c_value){
        .node = firth_result(l->g, call_opaque(l, stop, call->type->scalar, 1, &argument), 0)};
}

/* Lengths */

static firth_node *evaluate_length(c_lowering *l, const firth_node *node, const passed *arguments) {
    if (node->op == FIRTH_DYNAMIC_CONSTANT)
        return firth_convert(l->g, node->type, arguments[node->index].value);
    firth_node model = *node, *inputs[3];
    for (int i = 0; i < node->input_count; i++)
        inputs[i] = evaluate_length(l, node->inputs[i], arguments);
    model.inputs = inputs;
    model.control = NULL;
    return firth_pure(l->g, &model);
}

static firth_node *length_of_object(c_lowering *l, c_object *object) {
    if (!firth_c_axes(object)) return firth_number(l->g, FIRTH_I64, 1);
    firth_node *const *shape = firth_c_place_of(l, object)->shape;
    if (!firth_is_constant(shape[0], FIRTH_UNKNOWN_EXTENT))
        return firth_c_product(l, firth_c_rank(object->type), shape);
    return firth_c_ask(l, FIRTH_I64, firth_format(l->arena, "%s" FIRTH_C_LENGTH, object->text));
}

static firth_node *rest_of_array(c_lowering *l, const c_node *call, const passed *p, int index) {
    const c_pointer *given = p->given;
    firth_node *bytes = firth_c_byte_offset(l, given), *length = NULL;
    if (given->unit || (p->operand->is_all_written && !firth_is_constant(bytes, 0)))
        firth_c_refuse(l,
                       "it cannot be told how many elements of its argument %d `%s` uses; declare "
                       "that parameter with its length, as in `double y[n]`",
                       index + 1, call->callee->name);
    for (int i = 0; i < given->objects.count; i++) {
        c_object *object = given->objects.items[i];
        firth_node *own = length_of_object(l, object),
                   *is_it = firth_binary(l->g, FIRTH_EQ, firth_c_which(l, given),
                                         firth_number(l->g, FIRTH_I32, object->id));
        length = length ? firth_select(l->g, is_it, own, length) : own;
    }
    firth_node *size = firth_number(l->g, FIRTH_I64, firth_type_size(p->operand->type));
    return firth_binary(l->g, FIRTH_SUBTRACT, length,
                        firth_binary(l->g, FIRTH_FLOOR_DIVIDE, bytes, size));
}

/* Copies. Each has a node of its own to stand for it, since loops are known by their nodes. */

static const c_node *stand_in(c_lowering *l, const c_node *call, const void *key) {
    void **known = firth_c_map_at_pair(&l->frames, call, key);
    if (!*known) *known = firth_duplicate(l->facts, call, 1, sizeof *call);
    return *known;
}

static void copy(c_lowering *l, const c_node *site, const c_pointer *to, const c_pointer *from,
                 firth_node *count) {
    l->node = site;
    l->g->here = site->location;
    firth_c_fill(l, to, from, NULL, count);
}

static void copy_in(c_lowering *l, const c_node *call, passed *arguments, int index) {
    passed *p = &arguments[index];
    const c_type *element = firth_c_scalar_type(p->operand->type);
    if (firth_c_is_nowhere(p->given))
        firth_c_refuse(l, "`%s` is given a NULL pointer", call->callee->name);
    p->given = firth_c_reshape(l, p->given, element, NULL);
    firth_c_check_pointer(l, p->given);
    p->count = p->operand->length ? evaluate_length(l, p->operand->length, arguments)
                                  : rest_of_array(l, call, p, index);
    const c_node *site = stand_in(l, call, &p->operand->is_read);
    const char *name = firth_format(l->facts, "%s_%d", call->callee->name, index + 1);
    c_object *array = firth_c_local(l, site, firth_c_array_of(l, element, C_VARIABLE_LENGTH), name);
    firth_c_create(l, array, (firth_node *[FIRTH_MAX_RANK]){p->count});
    p->copy = firth_c_first_element(l, firth_c_place_of(l, array));
    p->view = firth_c_view(l, array, element->scalar, 0);
    if (p->operand->is_read) copy(l, site, p->copy, p->given, p->count);
}

static passed *pass_arguments(c_lowering *l, const c_node *call, const firth_c_foreign *foreign) {
    passed *arguments = FIRTH_NEW_ARRAY(l->arena, passed, call->count);
    for (int i = call->count - 1; i >= 0; i--) {
        passed *p = &arguments[i];
        p->operand = &foreign->operands.items[i];
        if (p->operand->is_array)
            p->given = firth_c_pointer(l, call->children[i]);
        else if (p->operand->type)
            p->value = firth_convert(l->g, p->operand->type, firth_c_scalar(l, call->children[i]));
        else
            firth_c_run_for_effects(l, call->children[i]);
    }
    l->g->here = call->location;
    for (int i = 0; i < call->count; i++)
        if (arguments[i].given) copy_in(l, call, arguments, i);
    return arguments;
}

static c_value call_foreign(c_lowering *l, const c_node *call, const firth_c_foreign *foreign) {
    firth_type type = call->type->kind == C_SCALAR ? call->type->scalar : FIRTH_VOID;
    firth_type returned = foreign->kind == FIRTH_C_RULED ? type : FIRTH_VOID;
    passed *arguments = pass_arguments(l, call, foreign);
    c_value value = {.node = type ? firth_number(l->g, type, foreign->constant) : NULL};
    if (foreign->kind == FIRTH_C_NOTHING) return value;
    l->g->here = call->location;
    firth_node *made = call_opaque(l, foreign, returned, call->count, arguments);
    int results = 0;
    if (returned) value.node = firth_result(l->g, made, results++);
    for (passed *p = arguments; p < arguments + call->count; p++)
        if (p->view && p->operand->is_written)
            firth_c_set(l, p->view, (c_value){.node = firth_result(l->g, made, results++)});
    for (passed *p = arguments; p < arguments + call->count; p++)
        if (p->view && p->operand->is_written)
            copy(l, stand_in(l, call, &p->operand->is_written), p->given, p->copy, p->count);
    return value;
}

bool firth_c_try_foreign(c_lowering *l, const c_node *call, c_value *value) {
    if (l->link && l->link->keeps_stops) {
        *value = stop_gradient(l, call);
        return value->node;
    }
    if (!l->wishes) return false;
    if (l->wishes->is_rehearsed) {
        if (!firth_c_is_logging(l, call)) return false;
        *value = firth_c_call_unseen(l, call);
        return true;
    }
    const firth_c_foreign *foreign = l->wishes->find_foreign(l->wishes->data, call);
    if (foreign && foreign->refusal) {
        l->g->here = foreign->external.location;
        firth_c_refuse(l, "%s", foreign->refusal);
    }
    if (foreign && foreign->operands.count != call->count)
        firth_c_refuse(l, "this call does not match the prototype of `%s`", call->callee->name);
    *value = foreign ? call_foreign(l, call, foreign) : stop_gradient(l, call);
    return foreign || value->node || firth_c_try_report(l, call, value);
}

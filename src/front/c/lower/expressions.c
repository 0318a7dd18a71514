/* Expressions. The tree has C's implicit conversions, but for those of compound assignments. */
#include "front/c/lower/lowering.h"

static const c_pointer *place(c_lowering *l, const c_node *node);

firth_node *firth_c_scalar(c_lowering *l, const c_node *node) {
    firth_node *value = firth_c_value(l, node).node;
    if (!value) firth_c_refuse(l, "a pointer is used as a number");
    return value;
}

const c_pointer *firth_c_pointer(c_lowering *l, const c_node *node) {
    const c_pointer *value = firth_c_value(l, node).pointer;
    if (!value) firth_c_refuse(l, "a number is used as a pointer");
    return value;
}

static bool is_lvalue(const c_node *node) {
    return node->op >= C_VARIABLE && node->op <= C_LITERAL;
}

static const c_pointer *element(c_lowering *l, const c_node *node) {
    const c_node *base = node->children[0];
    const c_pointer *p = base->type->kind == C_ARRAY ? firth_c_first_element(l, place(l, base))
                                                     : firth_c_pointer(l, base);
    if (node->count == 1 || firth_c_is_zero(node->children[1])) return p;
    firth_node *index = firth_c_scalar(l, node->children[1]);
    l->g->here = node->location;
    return firth_c_advance(l, p, index);
}

static const c_pointer *literal(c_lowering *l, const c_node *node) {
    c_object *object = firth_c_local(l, node, node->type, "a compound literal");
    firth_c_create(l, object, NULL);
    firth_c_initialise(l, object, node->children[0]);
    return firth_c_place_of(l, object);
}

static const c_pointer *place_by_op(c_lowering *l, const c_node *node) {
    switch (node->op) {
    case C_VARIABLE: return firth_c_place_of(l, firth_c_variable_object(l, node->variable));
    case C_ELEMENT: return element(l, node);
    case C_MEMBER: return firth_c_member(l, place(l, node->children[0]), node->field);
    case C_LITERAL: return literal(l, node);
    default: return firth_c_pointer(l, node); /* a struct that is a value */
    }
}

static const c_pointer *place(c_lowering *l, const c_node *node) {
    firth_c_enter(l, node);
    const c_pointer *result = place_by_op(l, node);
    l->g->here = node->location;
    l->depth--;
    return result;
}

/* A[i] used as a pointer is a row. A[0] and *A are how a whole array is walked. */
static c_value read(c_lowering *l, const c_node *node) {
    c_value value = firth_c_load(l, place(l, node));
    if (node->op != C_ELEMENT || node->type->kind != C_ARRAY) return value;
    c_pointer *row = firth_c_copy(l, value.pointer);
    const c_node *last = node->children[node->count - 1];
    bool is_fixed = node->count == 2 ? last->op == C_CONSTANT : last->op != C_BINARY;
    row->is_row = node->type->target->kind != C_ARRAY;
    row->is_loose = row->is_row && is_fixed;
    return (c_value){.pointer = row};
}

static c_value address(c_lowering *l, const c_node *node) {
    c_pointer *p = firth_c_copy(l, place(l, node->children[0]));
    p->is_loose |= node->children[0]->op == C_ELEMENT;
    return (c_value){.pointer = p};
}

static bool has_hidden_extent(const c_type *type) {
    for (; type->kind == C_ARRAY; type = type->target)
        if (type->length == C_VARIABLE_LENGTH && !type->extent) return true;
    return false;
}

/* An implicit cast does not spell variable extents; the variable that receives it does. */
static c_value cast_to_pointer(c_lowering *l, const c_node *node) {
    const c_node *operand = node->children[0];
    if (operand->type->kind == C_SCALAR && firth_c_is_zero(operand))
        return (c_value){.pointer =
                             firth_c_no_pointer(l, firth_c_scalar_type(FIRTH_VOID), NULL, true)};
    const c_pointer *p = firth_c_pointer(l, operand);
    if (node->is_implicit && has_hidden_extent(node->type->target)) return (c_value){.pointer = p};
    firth_node *shape[FIRTH_MAX_RANK];
    firth_c_measure(l, node->type->target, shape);
    l->node = node;
    return (c_value){.pointer = firth_c_reshape(l, p, node->type->target, shape)};
}

static c_value cast(c_lowering *l, const c_node *node) {
    const c_node *operand = node->children[0];
    const c_type *type = node->type;
    if (type->kind == C_POINTER) return cast_to_pointer(l, node);
    if (type->scalar == FIRTH_BOOL) return (c_value){.node = firth_c_condition(l, operand)};
    if (type->kind == C_VOID && operand->op == C_VARIABLE && operand->type->kind != C_OTHER)
        return (c_value){0};
    if (type->kind != C_SCALAR) return firth_c_value(l, operand);
    firth_node *value = firth_c_scalar(l, operand);
    l->g->here = node->location;
    return (c_value){.node = firth_convert(l->g, type->scalar, value)};
}

static firth_type promoted(firth_type type) {
    return !firth_is_floating(type) && firth_type_size(type) < 4 ? FIRTH_I32 : type;
}

static firth_type common_type(firth_type a, firth_type b) {
    a = promoted(a);
    b = promoted(b);
    if (!firth_is_floating(a) && !firth_is_floating(b) && firth_type_size(a) != firth_type_size(b))
        return firth_type_size(a) > firth_type_size(b) ? a : b;
    return a > b ? a : b;
}

static c_value move_pointer(c_lowering *l, firth_op op, const c_pointer *p, firth_node *count) {
    if (op == FIRTH_SUBTRACT)
        count = firth_unary(l->g, FIRTH_NEGATE, firth_convert(l->g, FIRTH_I64, count));
    return (c_value){.pointer = firth_c_advance(l, p, count)};
}

static c_value combine(c_lowering *l, const c_node *node, c_value a, c_value b) {
    firth_graph *g = l->g;
    firth_op op = node->operation;
    g->here = node->location;
    if (a.node && b.node) {
        bool is_shift = op == FIRTH_SHIFT_LEFT || op == FIRTH_SHIFT_RIGHT;
        firth_type type =
            is_shift ? promoted(a.node->type) : common_type(a.node->type, b.node->type);
        return (c_value){.node = firth_binary(g, op, firth_convert(g, type, a.node),
                                              firth_convert(g, type, b.node))};
    }
    if (op != FIRTH_ADD && op != FIRTH_SUBTRACT) {
        if (!a.pointer || !b.pointer) firth_c_refuse(l, "a pointer is used as a number");
        return (c_value){.node = firth_c_compare(l, op, a.pointer, b.pointer)};
    }
    const c_type *target = node->children[a.pointer ? 0 : 1]->type->target;
    if (!target || target->kind == C_VOID)
        firth_c_refuse(l, "arithmetic on `void *` is not supported");
    if (a.pointer && b.pointer)
        return (c_value){.node = firth_c_difference(l, a.pointer, b.pointer)};
    return a.pointer ? move_pointer(l, op, a.pointer, b.node)
                     : move_pointer(l, op, b.pointer, a.node);
}

/* A comparison gives a bool. */
static c_value binary(c_lowering *l, const c_node *node) {
    c_value left = firth_c_value(l, node->children[0]), right = firth_c_value(l, node->children[1]);
    return node->is_reversed ? combine(l, node, right, left) : combine(l, node, left, right);
}

/* The value is the stored one, after its conversion. */
static c_value store(c_lowering *l, const c_node *node, const c_pointer *target, c_value value) {
    l->node = node;
    l->g->here = node->location;
    if (value.node && target->target->kind == C_SCALAR)
        value.node = firth_convert(l->g, target->target->scalar, value.node);
    firth_c_store(l, target, value);
    return value.node ? value : firth_c_load(l, target);
}

static c_value assign(c_lowering *l, const c_node *node) {
    c_value value = firth_c_value(l, node->children[1]);
    return store(l, node, place(l, node->children[0]), value);
}

static c_value update(c_lowering *l, const c_node *node) {
    c_value operand = firth_c_value(l, node->children[1]);
    const c_pointer *target = place(l, node->children[0]);
    c_value old = firth_c_load(l, target);
    c_value stored = store(l, node, target, combine(l, node, old, operand));
    return node->is_postfix ? old : stored;
}

static firth_node *logical(c_lowering *l, const c_node *node) {
    bool decides = node->op == C_OR;
    firth_node *left = firth_c_condition(l, node->children[0]);
    if (left->op == FIRTH_CONSTANT)
        return firth_is_constant(left, decides) ? left : firth_c_condition(l, node->children[1]);
    c_cell *result = firth_c_temporary(l, FIRTH_BOOL);
    firth_c_set_flag(l, result, decides);
    firth_c_open_if(l, left);
    if (decides) firth_c_open_else(l);
    firth_c_set(l, result, (c_value){.node = firth_c_condition(l, node->children[1])});
    firth_c_close_if(l);
    return result->value.node;
}

static bool is_test(const c_node *node) {
    return node->op == C_NOT || node->op == C_AND || node->op == C_OR ||
           (node->op == C_BINARY && node->operation >= FIRTH_LT && node->operation <= FIRTH_NE);
}

static firth_node *condition_by_op(c_lowering *l, const c_node *node) {
    if (node->op == C_NOT)
        return firth_unary(l->g, FIRTH_NOT, firth_c_condition(l, node->children[0]));
    if (node->op == C_AND || node->op == C_OR) return logical(l, node);
    if (is_test(node)) return binary(l, node).node;
    c_value value = firth_c_value(l, node);
    if (value.pointer) return firth_unary(l->g, FIRTH_NOT, firth_c_is_null(l, value.pointer));
    if (value.node->op == FIRTH_CONVERT && value.node->inputs[0]->type == FIRTH_BOOL)
        return value.node->inputs[0];
    if (value.node->type == FIRTH_BOOL) return value.node;
    return firth_binary(l->g, FIRTH_NE, value.node, firth_number(l->g, value.node->type, 0));
}

/* As in assert(n > 0 && "why"). */
static bool is_string(const c_node *node) {
    while (node->op == C_CAST && node->is_implicit)
        node = node->children[0];
    return node->is_string;
}

firth_node *firth_c_condition(c_lowering *l, const c_node *node) {
    if (is_string(node)) return firth_number(l->g, FIRTH_BOOL, true);
    firth_c_enter(l, node);
    firth_node *result = condition_by_op(l, node);
    l->depth--;
    return result;
}

static void choose(c_lowering *l, const c_node *side, c_cell *cell, c_object *record) {
    c_value value = firth_c_value(l, side);
    if (record)
        firth_c_store(l, firth_c_place_of(l, record), value);
    else if (cell)
        firth_c_set(l, cell,
                    value.pointer ? (c_value){.pointer = firth_c_to_keep(l, value.pointer)}
                                  : value);
}

static c_value choice(c_lowering *l, const c_node *node) {
    firth_node *condition = firth_c_condition(l, node->children[0]);
    if (condition->op == FIRTH_CONSTANT)
        return firth_c_value(l, node->children[condition->constant.integer ? 1 : 2]);
    c_kind kind = node->type->kind;
    c_cell *cell = kind == C_VOID ? NULL : firth_c_temporary(l, node->type->scalar);
    c_object *record = kind == C_STRUCT ? firth_c_local(l, node, node->type, "a choice") : NULL;
    if (record) firth_c_create(l, record, NULL);
    l->g->here = node->location;
    firth_c_open_if(l, condition);
    choose(l, node->children[1], cell, record);
    firth_c_open_else(l);
    choose(l, node->children[2], cell, record);
    firth_c_close_if(l);
    if (record) return (c_value){.pointer = firth_c_place_of(l, record)};
    return cell ? cell->value : (c_value){0};
}

static c_value size(c_lowering *l, const c_node *node) {
    const c_pointer *array = place(l, node->children[0]);
    if (!firth_c_same_type(array->target, node->children[0]->type) ||
        array->target->kind != C_ARRAY)
        firth_c_refuse(l, "the operand of `sizeof` has no known extents");
    firth_node *element_size =
        firth_number(l->g, FIRTH_I64, firth_c_element_type(array->target)->size);
    firth_node *count = firth_c_product(l, firth_c_rank(array->target), array->shape);
    return (c_value){.node = firth_convert(
                         l->g, FIRTH_U64, firth_binary(l->g, FIRTH_MULTIPLY, count, element_size))};
}

static c_value braced(c_lowering *l, const c_node *node) {
    const c_node *block = node->children[0];
    const c_node *last = block->count ? block->children[block->count - 1] : NULL;
    bool has_value = last && last->op == C_EVALUATE;
    c_jumps jumps = l->jumps;
    l->jumps = (c_jumps){.first_flag = l->flags.count};
    firth_c_run(l, block->children, block->count - has_value);
    c_value value = has_value ? firth_c_value(l, last->children[0]) : (c_value){0};
    l->jumps = jumps;
    return value;
}

static c_value value_by_op(c_lowering *l, const c_node *node) {
    firth_graph *g = l->g;
    if (is_lvalue(node)) return read(l, node);
    if (is_test(node))
        return (c_value){.node = firth_convert(g, FIRTH_I32, condition_by_op(l, node))};
    switch (node->op) {
    case C_CONSTANT:
        return (c_value){.node = firth_constant(g, node->type->scalar, node->constant)};
    case C_ADDRESS: return address(l, node);
    case C_CAST: return cast(l, node);
    case C_UNARY:
        return (c_value){.node =
                             firth_unary(g, node->operation, firth_c_scalar(l, node->children[0]))};
    case C_BINARY: return binary(l, node);
    case C_CHOICE: return choice(l, node);
    case C_COMMA: firth_c_value(l, node->children[0]); return firth_c_value(l, node->children[1]);
    case C_ASSIGN: return assign(l, node);
    case C_UPDATE: return update(l, node);
    case C_CALL: return firth_c_call(l, node);
    case C_SIZE: return size(l, node);
    case C_BRACED: return braced(l, node);
    default: firth_c_refuse(l, "this kind of expression is not supported");
    }
}

c_value firth_c_value(c_lowering *l, const c_node *node) {
    firth_c_enter(l, node);
    if (node->type->kind == C_OTHER && !is_lvalue(node) && node->op != C_ASSIGN &&
        node->op != C_UPDATE)
        firth_c_refuse(l, "%s is not supported", node->type->name);
    c_value value = value_by_op(l, node);
    l->depth--;
    return value;
}

#include "ir/fold.h"

#include "ir/build.h"
#include "ir/evaluate.h"

static bool is_constant(const firth_node *node) {
    return node->op == FIRTH_CONSTANT;
}

static int64_t wrapped(firth_type type, int64_t value) {
    return firth_convert_scalar(type, FIRTH_I64, (firth_scalar){.integer = value}).integer;
}

static bool is_all_ones(const firth_node *node) {
    return firth_is_constant(node, wrapped(node->type, -1));
}

static firth_node *truth(firth_graph *g, bool value) {
    return firth_number(g, FIRTH_BOOL, value);
}

static firth_node *invert(firth_graph *g, firth_node *value) {
    return firth_unary(g, FIRTH_NOT, value);
}

static firth_node *fold_constants(firth_graph *g, const firth_node *model) {
    firth_scalar inputs[3] = {{0}}, result = {0};
    if (model->op == FIRTH_MATH && !firth_math_is_exact(model->function)) return NULL;
    for (int i = 0; i < model->input_count; i++) {
        if (!is_constant(model->inputs[i])) return NULL;
        inputs[i] = model->inputs[i]->constant;
    }
    return firth_apply(model, inputs, &result) ? firth_constant(g, model->type, result) : NULL;
}

/* Truth values that C has turned into integers. */

static bool is_converted_bool(const firth_node *node) {
    return node->op == FIRTH_CONVERT && node->inputs[0]->type == FIRTH_BOOL;
}

static bool is_zero_or_one(const firth_node *node) {
    return is_converted_bool(node) || firth_is_constant(node, 0) || firth_is_constant(node, 1);
}

static firth_node *as_bool(firth_graph *g, const firth_node *node) {
    return is_constant(node) ? truth(g, node->constant.integer) : node->inputs[0];
}

/* Conversions. */

static firth_node *fold_convert(firth_graph *g, firth_type to, firth_node *value) {
    firth_type middle = value->type;
    if (to == middle) return value;
    if (value->op == FIRTH_NARROW && firth_is_integer(to))
        return firth_type_holds(to, middle) ? firth_narrow(g, to, value->inputs[0])
                                            : firth_convert(g, to, value->inputs[0]);
    if (value->op == FIRTH_CONVERT) {
        firth_type from = value->inputs[0]->type;
        bool drops_same_bits = firth_is_integer(from) && firth_is_integer(middle) &&
                               firth_is_integer(to) &&
                               firth_type_size(to) <= firth_type_size(middle);
        if (drops_same_bits || firth_type_holds(middle, from))
            return firth_convert(g, to, value->inputs[0]);
    }
    if (to == FIRTH_BOOL && firth_is_integer(middle))
        return firth_binary(g, FIRTH_NE, value, firth_number(g, middle, 0));
    return NULL;
}

static firth_node *fold_narrow(firth_type to, firth_node *value) {
    if (to == value->type) return value;
    return value->op == FIRTH_CONVERT && value->inputs[0]->type == to ? value->inputs[0] : NULL;
}

/* Selects. */

static const firth_node *before_widening(const firth_node *node) {
    bool widens = node->op == FIRTH_CONVERT && firth_type_holds(node->type, node->inputs[0]->type);
    return widens || node->op == FIRTH_NARROW ? node->inputs[0] : node;
}

static bool is_same_number(const firth_node *a, const firth_node *b) {
    if (!is_constant(a) || !is_constant(b)) return before_widening(a) == before_widening(b);
    return a->constant.integer == b->constant.integer &&
           (a->constant.integer >= 0 || firth_is_signed(a->type) == firth_is_signed(b->type));
}

static firth_node *fold_extremum(firth_graph *g, const firth_node *test, firth_node *a,
                                 firth_node *b) {
    if (test->op != FIRTH_LT && test->op != FIRTH_LE) return NULL;
    const firth_node *less = test->inputs[0], *more = test->inputs[1];
    if (!firth_is_integer(less->type)) return NULL;
    if (is_same_number(less, a) && is_same_number(more, b)) return firth_binary(g, FIRTH_MIN, a, b);
    if (is_same_number(less, b) && is_same_number(more, a)) return firth_binary(g, FIRTH_MAX, a, b);
    return NULL;
}

static firth_node *fold_bool_select(firth_graph *g, firth_node *test, firth_node *a,
                                    firth_node *b) {
    if (firth_is_constant(b, 0) || b == test) return firth_binary(g, FIRTH_AND, test, a);
    if (firth_is_constant(a, 1) || a == test) return firth_binary(g, FIRTH_OR, test, b);
    if (firth_is_constant(a, 0)) return firth_binary(g, FIRTH_AND, invert(g, test), b);
    if (firth_is_constant(b, 1)) return firth_binary(g, FIRTH_OR, invert(g, test), a);
    return NULL;
}

static firth_node *fold_select(firth_graph *g, firth_node *test, firth_node *a, firth_node *b) {
    if (is_constant(test)) return test->constant.integer ? a : b;
    if (a == b) return a;
    if (test->op == FIRTH_NOT) return firth_select(g, test->inputs[0], b, a);
    if (a->op == FIRTH_SELECT && a->inputs[0] == test)
        return firth_select(g, test, a->inputs[1], b);
    if (b->op == FIRTH_SELECT && b->inputs[0] == test)
        return firth_select(g, test, a, b->inputs[2]);
    if (a->type == FIRTH_BOOL) return fold_bool_select(g, test, a, b);
    if (!firth_is_integer(a->type)) return NULL;
    if (!is_zero_or_one(a) || !is_zero_or_one(b)) return fold_extremum(g, test, a, b);
    firth_node *if_true = as_bool(g, a), *if_false = as_bool(g, b);
    return firth_convert(g, a->type, firth_select(g, test, if_true, if_false));
}

/* Integers and bools. */

static firth_node *fold_unary(firth_graph *g, firth_op op, const firth_node *a) {
    if (a->op == op) return a->inputs[0];
    if (op != FIRTH_NOT || !firth_is_comparison(a)) return NULL;
    firth_node *left = a->inputs[0], *right = a->inputs[1];
    if (a->op == FIRTH_EQ) return firth_binary(g, FIRTH_NE, left, right);
    if (a->op == FIRTH_NE) return firth_binary(g, FIRTH_EQ, left, right);
    if (firth_is_floating(left->type)) return NULL;
    return firth_binary(g, a->op == FIRTH_LT ? FIRTH_LE : FIRTH_LT, right, left);
}

/* Small enough that sums and negations of offsets fit their type. */
static bool get_offset(firth_op op, const firth_node *amount, int64_t *offset) {
    if ((op != FIRTH_ADD && op != FIRTH_SUBTRACT) || !is_constant(amount)) return false;
    int size = firth_type_size(amount->type);
    int64_t value = wrapped(firth_signed_type(size), amount->constant.integer);
    int64_t limit = INT64_C(1) << (8 * size - 2);
    if (value <= -limit || value >= limit) return false;
    *offset = op == FIRTH_ADD ? value : -value;
    return true;
}

/* (x + 3) - 5 is x - 2, which overflows only if the original does. */
static firth_node *fold_offsets(firth_graph *g, firth_op op, firth_node *a, const firth_node *b) {
    int64_t outer = 0, inner = 0;
    if (!get_offset(op, b, &outer)) return NULL;
    if (a->input_count == 2 && get_offset(a->op, a->inputs[1], &inner))
        a = a->inputs[0];
    else if ((outer > 0) == (op == FIRTH_ADD))
        return NULL;
    int64_t sum = outer + inner;
    firth_node *amount = firth_number(g, a->type, sum < 0 ? -sum : sum);
    return firth_binary(g, sum < 0 ? FIRTH_SUBTRACT : FIRTH_ADD, a, amount);
}

static firth_node *fold_sum(firth_graph *g, firth_op op, firth_node *a, firth_node *b) {
    if (firth_is_constant(b, 0)) return a;
    if (op == FIRTH_ADD) {
        if (a->op == FIRTH_SUBTRACT && a->inputs[1] == b) return a->inputs[0];
        if (b->op == FIRTH_SUBTRACT && b->inputs[1] == a) return b->inputs[0];
    } else {
        if (a == b) return firth_number(g, a->type, 0);
        if (firth_is_constant(a, 0)) return firth_unary(g, FIRTH_NEGATE, b);
        if (a->op == FIRTH_ADD && a->inputs[0] == b) return a->inputs[1];
        if (a->op == FIRTH_ADD && a->inputs[1] == b) return a->inputs[0];
    }
    return fold_offsets(g, op, a, b);
}

static bool is_inverse(const firth_node *a, const firth_node *b) {
    return a->op == FIRTH_NOT && a->inputs[0] == b;
}

static firth_node *fold_bitwise(firth_graph *g, firth_op op, firth_node *a, firth_node *b) {
    if (a == b) return op == FIRTH_XOR ? firth_number(g, a->type, 0) : a;
    if (firth_is_constant(b, 0)) return op == FIRTH_AND ? b : a;
    if (is_all_ones(b) && op == FIRTH_XOR) return invert(g, a);
    if (is_all_ones(b)) return op == FIRTH_AND ? a : b;
    if (is_inverse(a, b) || is_inverse(b, a))
        return firth_number(g, a->type, op == FIRTH_AND ? 0 : -1);
    if (is_converted_bool(a) && is_zero_or_one(b))
        return firth_convert(g, a->type, firth_binary(g, op, a->inputs[0], as_bool(g, b)));
    return NULL;
}

static firth_node *fold_comparison(firth_graph *g, firth_op op, firth_node *a, firth_node *b) {
    if (a == b) return truth(g, op == FIRTH_LE || op == FIRTH_EQ);
    if (op == FIRTH_LT || op == FIRTH_LE) {
        bool is_below_zero = firth_is_constant(op == FIRTH_LT ? b : a, 0);
        return is_below_zero && !firth_is_signed(a->type) ? truth(g, op == FIRTH_LE) : NULL;
    }
    if (a->type == FIRTH_BOOL && is_constant(b))
        return (op == FIRTH_EQ) == (b->constant.integer != 0) ? a : invert(g, a);
    if (is_converted_bool(a) && is_zero_or_one(b))
        return firth_binary(g, op, a->inputs[0], as_bool(g, b));
    return NULL;
}

static bool commutes(firth_op op) {
    return op == FIRTH_ADD || op == FIRTH_MULTIPLY || (op >= FIRTH_MIN && op <= FIRTH_XOR) ||
           op == FIRTH_EQ || op == FIRTH_NE;
}

static firth_node *fold_binary(firth_graph *g, firth_op op, firth_node *a, firth_node *b) {
    if (commutes(op) && is_constant(a)) return firth_binary(g, op, b, a);
    switch (op) {
    case FIRTH_ADD:
    case FIRTH_SUBTRACT: return fold_sum(g, op, a, b);
    case FIRTH_MULTIPLY:
        if (firth_is_constant(b, 0)) return b;
        if (firth_is_constant(b, -1)) return firth_unary(g, FIRTH_NEGATE, a);
        return firth_is_constant(b, 1) ? a : NULL;
    case FIRTH_DIVIDE:
    case FIRTH_FLOOR_DIVIDE: return firth_is_constant(b, 1) ? a : NULL;
    case FIRTH_REMAINDER: return firth_is_constant(b, 1) ? firth_number(g, a->type, 0) : NULL;
    case FIRTH_MIN:
    case FIRTH_MAX: return a == b || (a->op == op && a->inputs[1] == b) ? a : NULL;
    case FIRTH_AND:
    case FIRTH_OR:
    case FIRTH_XOR: return fold_bitwise(g, op, a, b);
    case FIRTH_SHIFT_LEFT:
    case FIRTH_SHIFT_RIGHT: return firth_is_constant(b, 0) ? a : NULL;
    default: return fold_comparison(g, op, a, b);
    }
}

static firth_node *fold_by_op(firth_graph *g, const firth_node *model) {
    firth_node *const *in = model->inputs;
    if (model->op == FIRTH_SELECT) return fold_select(g, in[0], in[1], in[2]);
    if (model->op == FIRTH_CONVERT) return fold_convert(g, model->type, in[0]);
    if (model->op == FIRTH_NARROW) return fold_narrow(model->type, in[0]);
    if (model->op == FIRTH_BITCAST) return NULL;
    if (model->op == FIRTH_NEGATE || model->op == FIRTH_NOT) return fold_unary(g, model->op, in[0]);
    return firth_is_floating(in[0]->type) ? NULL : fold_binary(g, model->op, in[0], in[1]);
}

firth_node *firth_fold(firth_graph *g, const firth_node *model) {
    firth_node *folded = fold_constants(g, model);
    if (!folded) folded = fold_by_op(g, model);
    if (!folded && firth_is_floating(model->inputs[model->input_count - 1]->type))
        folded = firth_fold_floating(g, model);
    return folded;
}

firth_node *firth_fold_read(firth_graph *g, const firth_node *array, firth_node *const *indices) {
    if (array->op != FIRTH_TABLE) return NULL;
    int64_t flat = 0;
    for (int axis = 0; axis < array->rank; axis++) {
        if (!is_constant(indices[axis])) return NULL;
        int64_t index = indices[axis]->constant.integer;
        int64_t extent = array->inputs[axis]->constant.integer;
        if (index < 0 || index >= extent) return NULL;
        flat = flat * extent + index;
    }
    const char *element = (const char *)array->table + flat * firth_type_size(array->type);
    return firth_constant(g, array->type, firth_load_scalar(array->type, element));
}

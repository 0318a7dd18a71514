/* Widening: (long)(i * n + j) becomes (long)i * (long)n + (long)j, which is a polynomial.
 *
 * That is exact for signed arithmetic, which C lets us take not to overflow, and for 64-bit
 * arithmetic, where addresses wrap too. Anything else needs a claim about its range. */
#include "ir/polynomial.h"

#include "ir/expression.h"

typedef struct widener {
    firth_code *code;
    firth_claims *claims;
    firth_map done;
} widener;

static firth_node *widen(widener *w, firth_node *node);

static int64_t highest(firth_type type) {
    int bits = 8 * firth_type_size(type) - firth_is_signed(type);
    return bits >= 63 ? INT64_MAX : ((int64_t)1 << bits) - 1;
}

static int64_t lowest(firth_type type) {
    return firth_is_signed(type) ? -highest(type) - 1 : 0;
}

static firth_node *claim(widener *w, firth_node *value, int64_t low, int64_t high) {
    FIRTH_PUSH(w->code->arena, *w->claims, (firth_claim){value, low, high});
    return value;
}

static bool is_ring_operation(const firth_node *node) {
    if (node->op == FIRTH_SHIFT_LEFT)
        return node->inputs[1]->op == FIRTH_CONSTANT && node->inputs[1]->constant.integer >= 0 &&
               node->inputs[1]->constant.integer < 31;
    return node->op == FIRTH_NEGATE || node->op == FIRTH_ADD || node->op == FIRTH_SUBTRACT ||
           node->op == FIRTH_MULTIPLY;
}

static firth_node *apply_ring_operation(widener *w, const firth_node *node,
                                        firth_node *(*operand)(widener *, firth_node *)) {
    firth_code *c = w->code;
    firth_node *left = operand(w, node->inputs[0]);
    if (node->op == FIRTH_NEGATE) return firth_scale(c, left, -1);
    if (node->op == FIRTH_SHIFT_LEFT)
        return firth_scale(c, left, (int64_t)1 << node->inputs[1]->constant.integer);
    return firth_canonical(c, firth_binary(c->pool, node->op, left, operand(w, node->inputs[1])));
}

/* A polynomial that equals the node modulo the width of its type. */
static firth_node *congruent(widener *w, firth_node *node) {
    if (node->op == FIRTH_CONSTANT) {
        firth_type as_signed = firth_signed_type(firth_type_size(node->type));
        return firth_index(w->code,
                           firth_convert_scalar(as_signed, node->type, node->constant).integer);
    }
    if (is_ring_operation(node)) return apply_ring_operation(w, node, congruent);
    if (node->op == FIRTH_CONVERT && firth_is_integer(node->inputs[0]->type) &&
        firth_type_size(node->inputs[0]->type) >= firth_type_size(node->type))
        return congruent(w, node->inputs[0]);
    if (node->op == FIRTH_CONVERT && firth_is_integer(node->inputs[0]->type))
        return widen(w, node->inputs[0]);
    return widen(w, node);
}

/* Data is left in its own type, where it is cheaper in vectors. */
static bool is_data(widener *w, firth_node *node) {
    firth_nodes loads = firth_loads(w->code, node);
    FIRTH_EACH (load, loads)
        if ((*load)->variable->rank || firth_is_floating((*load)->type)) return true;
    return false;
}

/* An operand of an operation that depends on order: a u64 must also be below 2^63. */
static firth_node *ordered(widener *w, firth_node *node) {
    firth_node *value = widen(w, node);
    return node->type == FIRTH_U64 ? claim(w, value, 0, INT64_MAX / 2) : value;
}

static bool can_order(widener *w, firth_node *node) {
    if (is_data(w, node)) return false;
    if (node->inputs[0]->type != FIRTH_U64) return true;
    /* The bounds of a product could themselves overflow. */
    for (int i = 0; i < node->input_count && w->claims; i++) {
        firth_polynomial sum = firth_polynomial_of(w->code, widen(w, node->inputs[i]));
        if (sum.count && sum.items[0].degree > 1 && !firth_is_comparison(node)) return false;
    }
    return w->claims != NULL;
}

/* Arithmetic with such a factor is meant to wrap. */
static bool is_hash(firth_code *c, firth_node *value) {
    firth_polynomial sum = firth_polynomial_of(c, value);
    FIRTH_EACH (term, sum)
        if (term->coefficient > INT32_MAX || term->coefficient < INT32_MIN) return true;
    return false;
}

static firth_node *widen_wrapping(widener *w, firth_node *node) {
    if (firth_type_size(node->type) == 8) {
        firth_node *wide = congruent(w, node);
        return node->type == FIRTH_U64 && is_hash(w->code, wide) ? NULL : wide;
    }
    if (!w->claims || is_data(w, node)) return NULL;
    return claim(w, congruent(w, node), lowest(node->type), highest(node->type));
}

/* NULL leaves the node inside an atom. */
static firth_node *widen_integer(widener *w, firth_node *node) {
    firth_code *c = w->code;
    if (is_ring_operation(node)) {
        bool cannot_wrap = node->type == FIRTH_I32 && node->op != FIRTH_SHIFT_LEFT;
        return cannot_wrap ? apply_ring_operation(w, node, widen) : widen_wrapping(w, node);
    }
    switch (node->op) {
    case FIRTH_NARROW: return widen(w, node->inputs[0]);
    case FIRTH_CONVERT: {
        firth_type from = node->inputs[0]->type;
        if (!firth_is_integer(from)) return NULL;
        bool keeps_value = from != FIRTH_U64 && lowest(from) >= lowest(node->type) &&
                           highest(from) <= highest(node->type);
        return keeps_value ? widen(w, node->inputs[0]) : widen_wrapping(w, node);
    }
    case FIRTH_AND: {
        /* The low bits of an index, as in a[t & 1], are a remainder. */
        int64_t mask =
            node->inputs[1]->op == FIRTH_CONSTANT ? node->inputs[1]->constant.integer : 0;
        if (mask < 1 || mask > 3 || (mask & (mask + 1)) || is_data(w, node)) return NULL;
        firth_node *value = congruent(w, node->inputs[0]);
        return firth_minus(
            c, value,
            firth_scale(c, firth_divide_down(c, value, firth_index(c, mask + 1)), mask + 1));
    }
    case FIRTH_SHIFT_RIGHT: {
        int64_t count =
            node->inputs[1]->op == FIRTH_CONSTANT ? node->inputs[1]->constant.integer : -1;
        if (count < 0 || count >= 31 || !can_order(w, node)) return NULL;
        return firth_divide_down(c, ordered(w, node->inputs[0]), firth_index(c, 1 << count));
    }
    case FIRTH_DIVIDE:
    case FIRTH_REMAINDER:
    case FIRTH_FLOOR_DIVIDE:
    case FIRTH_MIN:
    case FIRTH_MAX: {
        if (!can_order(w, node)) return NULL;
        firth_node *left = ordered(w, node->inputs[0]);
        return firth_binary(c->pool, node->op, left, ordered(w, node->inputs[1]));
    }
    case FIRTH_SELECT: {
        if (is_data(w, node)) return NULL;
        /* Claims would have to hold for the side that is not chosen too. */
        bool is_exact = !w->claims || firth_type_size(node->type) == 8;
        firth_node *condition = widen(w, node->inputs[0]);
        firth_node *if_true = is_exact ? widen(w, node->inputs[1]) : congruent(w, node->inputs[1]);
        firth_node *if_false = is_exact ? widen(w, node->inputs[2]) : congruent(w, node->inputs[2]);
        firth_node *chosen = firth_select(c->pool, condition, if_true, if_false);
        return is_exact ? chosen : claim(w, chosen, lowest(node->type), highest(node->type));
    }
    default: return NULL;
    }
}

static firth_node *widen_condition(widener *w, firth_node *node) {
    firth_code *c = w->code;
    if (node->op == FIRTH_NOT) return firth_not(c, widen(w, node->inputs[0]));
    bool joins = node->op == FIRTH_AND || node->op == FIRTH_OR;
    bool compares = firth_is_comparison(node) && firth_is_integer(node->inputs[0]->type);
    if (!joins && !(compares && can_order(w, node))) return node;
    firth_node *left = ordered(w, node->inputs[0]);
    return firth_binary(c->pool, node->op, left, ordered(w, node->inputs[1]));
}

static firth_node *widen(widener *w, firth_node *node) {
    firth_node *result = firth_get(&w->done, node);
    if (result) return result;
    result = node->type == FIRTH_BOOL ? widen_condition(w, node) : widen_integer(w, node);
    if (!result) result = firth_convert(w->code->pool, FIRTH_I64, node);
    firth_put(&w->done, node, result);
    return result;
}

firth_node *firth_widen(firth_code *c, firth_node *node, firth_claims *claims) {
    widener w = {c, claims, {.arena = c->arena}};
    return widen(&w, node);
}

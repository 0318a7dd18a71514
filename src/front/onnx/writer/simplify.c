/* Exporters compute shapes defensively: max(n, 0), n == -1 ? 1 : n, min(n, INT64_MAX). With the
 * facts about sizes, most of that is a plain polynomial. */
#include "front/onnx/writer/facts.h"

#include "ir/evaluate.h"
#include "ir/polynomial.h"

/* A chain of equal expressions is followed this far. */
enum { MOST_REPLACEMENTS = 6 };

static firth_node *simplify(firth_writer *w, firth_node *node, int replacements);

static firth_node *simplify_comparison(firth_writer *w, firth_node *node) {
    firth_node *a = node->inputs[0], *b = node->inputs[1];
    if (a->type == FIRTH_I32 && !firth_reads_memory(w->code, node)) {
        firth_node *wide = firth_widen(w->code, node, NULL);
        return wide == node ? node : simplify(w, wide, 0);
    }
    if (a->type != FIRTH_I64) return node;
    if (node->op == FIRTH_LT || node->op == FIRTH_LE) {
        bool is_strict = node->op == FIRTH_LT;
        if (is_strict ? firth_is_surely_less(w, a, b) : firth_is_surely_at_most(w, a, b))
            return firth_truth(w->code, true);
        if (is_strict ? firth_is_surely_at_most(w, b, a) : firth_is_surely_less(w, b, a))
            return firth_truth(w->code, false);
    } else if (firth_is_surely_less(w, a, b) || firth_is_surely_less(w, b, a)) {
        return firth_truth(w->code, node->op == FIRTH_NE);
    } else if (firth_is_surely_at_most(w, a, b) && firth_is_surely_at_most(w, b, a)) {
        return firth_truth(w->code, node->op == FIRTH_EQ);
    }
    return node;
}

static firth_node *simplify_extremum(firth_writer *w, firth_node *node) {
    bool is_min = node->op == FIRTH_MIN;
    firth_node *a = node->inputs[0], *b = node->inputs[1];
    if (firth_is_surely_at_most(w, a, b)) return is_min ? a : b;
    if (firth_is_surely_at_most(w, b, a)) return is_min ? b : a;
    return node;
}

static bool is_small_divisor(const firth_node *node) {
    return node->op == FIRTH_CONSTANT && node->constant.integer > 0 &&
           node->constant.integer < 1 << 20;
}

/* The quotient that is the polynomial's only term beside a constant, or NULL. */
static firth_node *lone_quotient(firth_code *c, firth_node *sum) {
    firth_polynomial p = firth_polynomial_of(c, sum);
    if (!p.count || p.items[0].degree != 1 || p.items[0].coefficient != 1 ||
        (p.count > 1 && p.items[1].degree))
        return NULL;
    firth_node *atom = p.items[0].atoms[0];
    return atom->op == FIRTH_FLOOR_DIVIDE && is_small_divisor(atom->inputs[1]) ? atom : NULL;
}

/* Equal extents should be one node however they were reached. So (a / k + rest) / m becomes
 * (a + k rest) / (k m), and the constant in a dividend is brought below the divisor. */
static firth_node *divide_by_constant(firth_code *c, firth_node *dividend, firth_node *divisor) {
    if (!is_small_divisor(divisor)) return firth_divide_down(c, dividend, divisor);
    firth_node *inner = lone_quotient(c, dividend);
    if (inner) {
        firth_node *rest = firth_minus(c, dividend, inner), *k = inner->inputs[1];
        dividend = firth_plus(c, inner->inputs[0], firth_times(c, rest, k));
        divisor = firth_times(c, k, divisor);
    }
    firth_node *constant = firth_index(c, firth_constant_term(c, dividend));
    firth_node *whole = firth_divide_down(c, constant, divisor);
    dividend = firth_minus(c, dividend, firth_times(c, whole, divisor));
    return firth_plus(c, firth_divide_down(c, dividend, divisor), whole);
}

/* With `is_positive`, the divisor is taken to be. */
static firth_node *divide(firth_writer *w, firth_node *a, firth_node *b, bool is_positive) {
    firth_code *c = w->code;
    if (!is_positive || firth_reads_memory(c, a)) return firth_divide_down(c, a, b);
    firth_node *quotient = firth_quotient(c, a, b);
    firth_node *rest = firth_minus(c, a, firth_times(c, quotient, b));
    if (firth_is_constant(rest, 0)) return quotient;
    if (b->op != FIRTH_CONSTANT) return firth_divide_down(c, a, b);
    return firth_plus(c, quotient, divide_by_constant(c, rest, b));
}

static firth_node *simplify_division(firth_writer *w, firth_node *node) {
    firth_node *a = node->inputs[0], *b = node->inputs[1];
    bool is_positive = firth_range_of(w, b).low > 0;
    if (node->op == FIRTH_FLOOR_DIVIDE) return divide(w, a, b, is_positive);
    if (!is_positive || firth_range_of(w, a).low < 0) return node;
    firth_node *quotient = divide(w, a, b, true);
    if (node->op == FIRTH_DIVIDE) return quotient;
    return firth_minus(w->code, a, firth_times(w->code, quotient, b));
}

/* firth_div guards against a divisor of 0, for which ONNX has no answer. */
static firth_node *simplify_select(firth_writer *w, firth_node *node) {
    firth_node *test = node->inputs[0], *a = node->inputs[1], *b = node->inputs[2];
    if (test->op != FIRTH_EQ) return node;
    firth_node *left = test->inputs[0], *right = test->inputs[1];
    if ((left == a && right == b) || (left == b && right == a)) return b;
    bool guards = firth_is_constant(right, 0) && firth_is_constant(a, 0) && b->op == FIRTH_DIVIDE &&
                  b->inputs[1]->op == FIRTH_SELECT && b->inputs[1]->inputs[0] == test &&
                  b->inputs[1]->inputs[2] == left;
    if (!guards || firth_range_of(w, left).low < 0 || firth_range_of(w, b->inputs[0]).low < 0)
        return node;
    return divide(w, b->inputs[0], left, true);
}

static firth_node *simplify_size(firth_writer *w, firth_node *node) {
    switch (node->op) {
    case FIRTH_NEGATE:
    case FIRTH_ADD:
    case FIRTH_SUBTRACT:
    case FIRTH_MULTIPLY: return firth_canonical(w->code, node);
    case FIRTH_MIN:
    case FIRTH_MAX: return simplify_extremum(w, node);
    case FIRTH_DIVIDE:
    case FIRTH_REMAINDER:
    case FIRTH_FLOOR_DIVIDE: return simplify_division(w, node);
    case FIRTH_SELECT: return simplify_select(w, node);
    case FIRTH_CONVERT: {
        if (node->inputs[0]->type != FIRTH_I32 || firth_reads_memory(w->code, node)) return node;
        firth_node *wide = firth_widen(w->code, node->inputs[0], NULL);
        return wide == node ? node : simplify(w, wide, 0);
    }
    default: return node;
    }
}

/* A model does not ask for the bits of any one libm, so the host's may fold its constants. */
static firth_node *simplify_call(firth_writer *w, firth_node *node) {
    firth_scalar inputs[3] = {{0}}, result = {0};
    for (int i = 0; i < node->input_count; i++) {
        if (node->inputs[i]->op != FIRTH_CONSTANT) return node;
        inputs[i] = node->inputs[i]->constant;
    }
    firth_apply(node, inputs, &result);
    return firth_constant(w->pool, node->type, result);
}

static firth_node *simplify_top(firth_writer *w, firth_node *node, int replacements) {
    if (node->op == FIRTH_MATH)
        node = simplify_call(w, node);
    else if (firth_is_comparison(node))
        node = simplify_comparison(w, node);
    else if (node->type == FIRTH_I64)
        node = simplify_size(w, node);
    firth_node *preferred = replacements ? firth_get(&w->facts->preferred, node) : NULL;
    return preferred ? simplify(w, preferred, replacements - 1) : node;
}

static bool is_too_long(firth_writer *w, firth_node *node) {
    return firth_length_of(w, node) > 16 * FIRTH_LONG_EXPRESSION;
}

static firth_node *simplify(firth_writer *w, firth_node *node, int replacements) {
    if (node->op == FIRTH_CONSTANT || is_too_long(w, node)) return node;
    if (firth_is_arithmetic(node)) {
        firth_node *inputs[3] = {0};
        for (int i = 0; i < node->input_count; i++)
            inputs[i] = simplify(w, node->inputs[i], replacements);
        node = firth_with_inputs(w->code, node, inputs);
    }
    return simplify_top(w, node, replacements);
}

firth_node *firth_simplified_top(firth_writer *w, firth_node *node) {
    return is_too_long(w, node) ? node : simplify_top(w, node, MOST_REPLACEMENTS);
}

firth_node *firth_simplified(firth_writer *w, firth_node *value) {
    return simplify(w, value, MOST_REPLACEMENTS);
}

bool firth_is_surely(firth_writer *w, firth_node *test) {
    return firth_is_constant(firth_simplified(w, test), true);
}

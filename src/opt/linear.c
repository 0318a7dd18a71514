#include "opt/linear.h"

#include "ir/build.h"

/* How many nodes one question may look at. */
enum { BUDGET = 200 };

/* No fork whose index is used lives to make this many trips. */
static const int64_t unreachable_trips = INT64_C(1) << 48;

static const firth_interval anything = {INT64_MIN, INT64_MAX};

typedef struct search {
    firth_graph *graph;
    int budget;
} search;

static int64_t multiply_add(int64_t a, int64_t b, int64_t c) {
    return (int64_t)((uint64_t)a * (uint64_t)b + (uint64_t)c);
}

static firth_linear single(firth_node *node) {
    if (node->op == FIRTH_CONSTANT) return (firth_linear){.constant = node->constant.integer};
    return (firth_linear){.count = 1, .terms = {{node, 1}}};
}

static void add_term(firth_graph *g, firth_linear *sum, firth_node *node, int64_t scale) {
    int at = 0;
    while (at < sum->count && sum->terms[at].node != node)
        at++;
    if (at == FIRTH_MOST_TERMS) {
        *sum = single(firth_linear_node(g, *sum));
        at = sum->count;
    }
    if (at == sum->count) {
        sum->terms[sum->count++].node = node;
        sum->terms[at].scale = 0;
    }
    sum->terms[at].scale = multiply_add(1, scale, sum->terms[at].scale);
    if (sum->terms[at].scale != 0) return;
    for (sum->count--; at < sum->count; at++)
        sum->terms[at] = sum->terms[at + 1];
}

firth_linear firth_linear_add(firth_graph *g, firth_linear a, int64_t scale, firth_linear b) {
    a.constant = multiply_add(scale, b.constant, a.constant);
    for (int i = 0; i < b.count; i++)
        add_term(g, &a, b.terms[i].node, multiply_add(scale, b.terms[i].scale, 0));
    return a;
}

static firth_node *scaled(firth_graph *g, firth_node *node, int64_t scale) {
    if (scale == 1) return node;
    return firth_binary(g, FIRTH_MULTIPLY, node, firth_number(g, FIRTH_I64, scale));
}

firth_node *firth_linear_node(firth_graph *g, firth_linear sum) {
    firth_node *total = NULL;
    for (int i = 0; i < sum.count; i++) {
        if (sum.terms[i].scale < 0) continue;
        firth_node *term = scaled(g, sum.terms[i].node, sum.terms[i].scale);
        total = total ? firth_binary(g, FIRTH_ADD, total, term) : term;
    }
    firth_node *constant = firth_number(g, FIRTH_I64, sum.constant);
    total = total ? firth_binary(g, FIRTH_ADD, total, constant) : constant;
    for (int i = 0; i < sum.count; i++) {
        if (sum.terms[i].scale > 0) continue;
        firth_node *term = scaled(g, sum.terms[i].node, multiply_add(-1, sum.terms[i].scale, 0));
        total = firth_binary(g, FIRTH_SUBTRACT, total, term);
    }
    return total;
}

/* Bounds. */

firth_interval firth_type_bounds(firth_type type) {
    int bits = type == FIRTH_BOOL ? 1 : 8 * firth_type_size(type);
    if (bits == 64) return (firth_interval){type == FIRTH_U64 ? 0 : INT64_MIN, INT64_MAX};
    int64_t values = INT64_C(1) << bits;
    if (firth_is_signed(type)) return (firth_interval){-values / 2, values / 2 - 1};
    return (firth_interval){0, values - 1};
}

static int64_t least(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static int64_t greatest(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static firth_linear expand(search *s, firth_node *node);
static firth_interval bound_sum(search *s, firth_linear sum);

static firth_interval bound_input(search *s, const firth_node *node, int i) {
    return bound_sum(s, expand(s, node->inputs[i]));
}

static firth_interval bound_index(search *s, const firth_node *fork) {
    firth_interval begin = bound_input(s, fork, 0), end = bound_input(s, fork, 1);
    firth_interval index = {begin.low, end.high > INT64_MIN ? end.high - 1 : end.high};
    if (begin.high < unreachable_trips)
        index.high = least(index.high, begin.high + unreachable_trips);
    if (end.low > -unreachable_trips) index.low = greatest(index.low, end.low - unreachable_trips);
    return index;
}

static firth_interval bound_choice(search *s, const firth_node *node) {
    firth_interval a = bound_input(s, node, node->input_count - 2);
    firth_interval b = bound_input(s, node, node->input_count - 1);
    return (firth_interval){(node->op == FIRTH_MAX ? greatest : least)(a.low, b.low),
                            (node->op == FIRTH_MIN ? least : greatest)(a.high, b.high)};
}

static firth_interval bound_quotient(search *s, const firth_node *node) {
    const firth_node *divisor = node->inputs[1];
    if (divisor->op != FIRTH_CONSTANT || divisor->constant.integer < 2) return anything;
    firth_interval dividend = bound_input(s, node, 0);
    int64_t d = divisor->constant.integer;
    return (firth_interval){dividend.low / d - (dividend.low < 0),
                            dividend.high / d - (dividend.high % d < 0)};
}

static firth_interval bound_term(search *s, const firth_node *node) {
    if (node->op == FIRTH_CONVERT) {
        firth_type from = node->inputs[0]->type;
        return firth_is_floating(from) || from == FIRTH_U64 ? anything : firth_type_bounds(from);
    }
    if (--s->budget < 0) return anything;
    switch (node->op) {
    case FIRTH_THREAD_ID: return bound_index(s, node->control);
    case FIRTH_MIN:
    case FIRTH_MAX:
    case FIRTH_SELECT: return bound_choice(s, node);
    case FIRTH_FLOOR_DIVIDE: return bound_quotient(s, node);
    default: return anything;
    }
}

static bool accumulate(int64_t *total, int64_t scale, int64_t value) {
    int64_t product = 0;
    return !__builtin_mul_overflow(scale, value, &product) &&
           !__builtin_add_overflow(*total, product, total);
}

static firth_interval bound_sum(search *s, firth_linear sum) {
    firth_interval total = {sum.constant, sum.constant};
    for (int i = 0; i < sum.count; i++) {
        int64_t scale = sum.terms[i].scale;
        firth_interval term = bound_term(s, sum.terms[i].node);
        if (!accumulate(&total.low, scale, scale > 0 ? term.low : term.high) ||
            !accumulate(&total.high, scale, scale > 0 ? term.high : term.low))
            return anything;
    }
    return total;
}

static bool fits(search *s, firth_linear sum, firth_type type) {
    firth_interval values = bound_sum(s, sum), room = firth_type_bounds(type);
    return values.low >= room.low && values.high <= room.high;
}

firth_interval firth_linear_bounds(firth_graph *g, firth_linear sum) {
    return bound_sum(&(search){g, BUDGET}, sum);
}

bool firth_linear_fits(firth_graph *g, firth_linear sum, firth_type type) {
    return fits(&(search){g, BUDGET}, sum, type);
}

/* Expansion. */

/* What the node's value would be if its type were wide enough. */
static bool expand_unwrapped(search *s, const firth_node *node, firth_linear *sum) {
    firth_node *const *in = node->inputs;
    int64_t scale = node->op == FIRTH_NEGATE || node->op == FIRTH_SUBTRACT ? -1 : 1;
    firth_node *operand = in[0];
    *sum = (firth_linear){0};
    if (node->op == FIRTH_ADD || node->op == FIRTH_SUBTRACT) {
        *sum = expand(s, in[0]);
        operand = in[1];
    } else if (node->op == FIRTH_MULTIPLY && in[1]->op == FIRTH_CONSTANT) {
        scale = in[1]->constant.integer;
    } else if (node->op != FIRTH_NEGATE && node->op != FIRTH_NARROW &&
               (node->op != FIRTH_CONVERT || !firth_is_integer(operand->type))) {
        return false;
    }
    *sum = firth_linear_add(s->graph, *sum, scale, expand(s, operand));
    return true;
}

/* Wrapping at 64 bits changes nothing here, since the sum wraps too. */
static bool is_unwrapped(const firth_node *node) {
    if (firth_type_size(node->type) == 8 || node->op == FIRTH_NARROW) return true;
    if (node->op == FIRTH_CONVERT) return firth_type_holds(node->type, node->inputs[0]->type);
    return node->type == FIRTH_I32;
}

static firth_linear expand(search *s, firth_node *node) {
    firth_linear sum;
    if (firth_is_arithmetic(node) && --s->budget > 0 && expand_unwrapped(s, node, &sum) &&
        (is_unwrapped(node) || fits(s, sum, node->type)))
        return sum;
    return single(firth_convert(s->graph, FIRTH_I64, node));
}

firth_linear firth_linear_of(firth_graph *g, firth_node *node) {
    return expand(&(search){g, BUDGET}, node);
}

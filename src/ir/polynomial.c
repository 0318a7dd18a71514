#include "ir/polynomial.h"

#include "ir/expression.h"

/* A product that would pass this stays an atom. */
enum { MAX_TERMS = 48 };

static int64_t wrapping_product(int64_t a, int64_t b) {
    return (int64_t)((uint64_t)a * (uint64_t)b);
}

static int compare_monomials(const firth_term *a, const firth_term *b) {
    if (a->degree != b->degree) return b->degree - a->degree;
    for (int i = 0; i < a->degree; i++)
        if (a->atoms[i] != b->atoms[i]) return a->atoms[i]->id - b->atoms[i]->id;
    return 0;
}

static void add_term(firth_code *c, firth_polynomial *sum, firth_term term) {
    if (!term.coefficient) return;
    int at = 0;
    while (at < sum->count && compare_monomials(&sum->items[at], &term) < 0)
        at++;
    if (at == sum->count || compare_monomials(&sum->items[at], &term) != 0) {
        FIRTH_PUSH(c->arena, *sum, term);
        for (int i = sum->count - 1; i > at; i--)
            sum->items[i] = sum->items[i - 1];
        sum->items[at] = term;
        return;
    }
    int64_t *coefficient = &sum->items[at].coefficient;
    *coefficient = (int64_t)((uint64_t)*coefficient + (uint64_t)term.coefficient);
    if (*coefficient) return;
    sum->count--;
    for (int i = at; i < sum->count; i++)
        sum->items[i] = sum->items[i + 1];
}

static void add_multiple(firth_code *c, firth_polynomial *sum, firth_polynomial p, firth_term by) {
    FIRTH_EACH (term, p) {
        firth_term product = {wrapping_product(term->coefficient, by.coefficient), 0, {0}};
        for (int i = 0, j = 0; i < term->degree || j < by.degree;) {
            bool from_p =
                j == by.degree || (i < term->degree && term->atoms[i]->id < by.atoms[j]->id);
            product.atoms[product.degree++] = from_p ? term->atoms[i++] : by.atoms[j++];
        }
        add_term(c, sum, product);
    }
}

static bool add_product(firth_code *c, firth_polynomial *sum, const firth_node *node) {
    firth_polynomial a = firth_polynomial_of(c, node->inputs[0]);
    firth_polynomial b = firth_polynomial_of(c, node->inputs[1]);
    if (!a.count || !b.count) return true;
    if (a.count * b.count > MAX_TERMS || a.items[0].degree + b.items[0].degree > FIRTH_MAX_DEGREE)
        return false;
    FIRTH_EACH (term, b)
        add_multiple(c, sum, a, *term);
    return true;
}

static void add_scaled(firth_code *c, firth_polynomial *sum, firth_node *node, int64_t factor) {
    add_multiple(c, sum, firth_polynomial_of(c, node), (firth_term){.coefficient = factor});
}

firth_polynomial firth_polynomial_of(firth_code *c, firth_node *node) {
    firth_polynomial *sum = firth_get(&c->polynomials, node);
    if (sum) return *sum;
    sum = FIRTH_NEW(c->arena, firth_polynomial);
    if (node->op == FIRTH_CONSTANT) {
        add_term(c, sum, (firth_term){.coefficient = node->constant.integer});
    } else if (node->op == FIRTH_NEGATE) {
        add_scaled(c, sum, node->inputs[0], -1);
    } else if (node->op == FIRTH_ADD || node->op == FIRTH_SUBTRACT) {
        add_scaled(c, sum, node->inputs[0], 1);
        add_scaled(c, sum, node->inputs[1], node->op == FIRTH_ADD ? 1 : -1);
    } else if (node->op != FIRTH_MULTIPLY || !add_product(c, sum, node)) {
        add_term(c, sum, (firth_term){1, 1, {node}});
    }
    firth_put(&c->polynomials, node, sum);
    return *sum;
}

firth_node *firth_term_node(firth_code *c, const firth_term *term) {
    if (!term->degree) return firth_index(c, term->coefficient);
    firth_node *product = term->atoms[0];
    for (int i = 1; i < term->degree; i++)
        product = firth_binary(c->pool, FIRTH_MULTIPLY, product, term->atoms[i]);
    if (term->coefficient == 1) return product;
    if (term->coefficient == -1) return firth_unary(c->pool, FIRTH_NEGATE, product);
    return firth_binary(c->pool, FIRTH_MULTIPLY, product, firth_index(c, term->coefficient));
}

static firth_node *polynomial_node(firth_code *c, firth_polynomial p) {
    if (!p.count) return firth_index(c, 0);
    firth_node *sum = firth_term_node(c, &p.items[0]);
    for (int i = 1; i < p.count; i++) {
        firth_term term = p.items[i];
        bool subtracts = term.coefficient < 0 && term.coefficient != INT64_MIN;
        if (subtracts) term.coefficient = -term.coefficient;
        sum = firth_binary(c->pool, subtracts ? FIRTH_SUBTRACT : FIRTH_ADD, sum,
                           firth_term_node(c, &term));
    }
    return sum;
}

firth_node *firth_canonical(firth_code *c, firth_node *node) {
    return polynomial_node(c, firth_polynomial_of(c, node));
}

int64_t firth_constant_term(firth_code *c, firth_node *node) {
    firth_polynomial p = firth_polynomial_of(c, node);
    return p.count && !p.items[p.count - 1].degree ? p.items[p.count - 1].coefficient : 0;
}

static bool divide_term(firth_term *term, const firth_term *by) {
    if (by->coefficient != -1 && term->coefficient % by->coefficient) return false;
    firth_term quotient = {by->coefficient == -1 ? wrapping_product(term->coefficient, -1)
                                                 : term->coefficient / by->coefficient,
                           0,
                           {0}};
    int matched = 0;
    for (int i = 0; i < term->degree; i++) {
        if (matched < by->degree && term->atoms[i] == by->atoms[matched])
            matched++;
        else
            quotient.atoms[quotient.degree++] = term->atoms[i];
    }
    if (matched < by->degree) return false;
    *term = quotient;
    return true;
}

firth_node *firth_slope(firth_code *c, firth_node *node, firth_variable *index) {
    firth_polynomial p = firth_polynomial_of(c, node), slope = {0};
    firth_term by = {1, 1, {firth_value_of(c, index)}};
    FIRTH_EACH (each, p) {
        firth_term term = *each;
        bool has_index = divide_term(&term, &by);
        for (int i = 0; i < term.degree; i++)
            if (firth_uses(c, term.atoms[i], index)) return NULL;
        if (has_index) add_term(c, &slope, term);
    }
    return polynomial_node(c, slope);
}

firth_node *firth_quotient(firth_code *c, firth_node *dividend, firth_node *divisor) {
    firth_polynomial by = firth_polynomial_of(c, divisor), rest = {0}, quotient = {0};
    add_scaled(c, &rest, dividend, 1);
    for (int at = 0, rounds = 0; by.count && at < rest.count && rounds < MAX_TERMS;) {
        firth_term term = rest.items[at];
        if (!divide_term(&term, &by.items[0])) {
            at++;
            continue;
        }
        add_term(c, &quotient, term);
        term.coefficient = wrapping_product(term.coefficient, -1);
        add_multiple(c, &rest, by, term);
        rounds++;
    }
    return polynomial_node(c, quotient);
}

firth_node *firth_take_apart(firth_code *c, firth_node *value, firth_products *sum) {
    firth_polynomial polynomial = firth_polynomial_of(c, value);
    firth_node *known = firth_index(c, 0);
    FIRTH_EACH (term, polynomial) {
        firth_term factor = {.coefficient = 1}, part = {.coefficient = term->coefficient};
        for (int i = 0; i < term->degree; i++) {
            firth_term *side = firth_is_known_at_entry(c, term->atoms[i]) ? &factor : &part;
            side->atoms[side->degree++] = term->atoms[i];
        }
        if (!part.degree) {
            known = firth_plus(c, known, firth_term_node(c, term));
            continue;
        }
        firth_product added = {firth_term_node(c, &factor), firth_term_node(c, &part)},
                      *same = NULL;
        FIRTH_EACH (each, *sum)
            if (each->factor == added.factor) same = each;
        if (same)
            same->part = firth_plus(c, same->part, added.part);
        else
            FIRTH_PUSH(c->arena, *sum, added);
    }
    return known;
}

static void print_size(firth_text *out, const firth_node *size, bool is_factor) {
    static const char *const signs[FIRTH_OP_COUNT] = {
        [FIRTH_ADD] = " + ",          [FIRTH_SUBTRACT] = " - ", [FIRTH_MULTIPLY] = " * ",
        [FIRTH_FLOOR_DIVIDE] = " / ", [FIRTH_MIN] = ", ",       [FIRTH_MAX] = ", "};
    if (size->op == FIRTH_CONSTANT) {
        firth_print(out, "%lld", (long long)size->constant.integer);
    } else if (size->op == FIRTH_LOAD && !size->input_count) {
        firth_print(out, "%s", firth_printable(out->arena, size->variable->name));
    } else if (!signs[size->op]) {
        firth_print(out, "?");
    } else {
        const char *call = size->op == FIRTH_MIN ? "min" : size->op == FIRTH_MAX ? "max" : "";
        bool multiplies = size->op == FIRTH_MULTIPLY || size->op == FIRTH_FLOOR_DIVIDE;
        bool is_bracketed = *call || (is_factor && size->op != FIRTH_MULTIPLY);
        firth_print(out, "%s%s", call, is_bracketed ? "(" : "");
        print_size(out, size->inputs[0], multiplies);
        firth_print(out, "%s", signs[size->op]);
        print_size(out, size->inputs[1], multiplies);
        firth_print(out, "%s", is_bracketed ? ")" : "");
    }
}

void firth_print_size(firth_text *out, const firth_node *size) {
    print_size(out, size, false);
}

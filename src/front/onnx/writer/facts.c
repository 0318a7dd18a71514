/* Learning from checks, and bounding integers with what was learnt. */
#include "front/onnx/writer/facts.h"

#include "ir/polynomial.h"

enum { LONGEST_COUNTED = 1 << 20, MOST_CASES = 3, TYPICAL_HELD = 128, LONGEST_UNHELD = 12 };

static const firth_range any_value = {INT64_MIN, INT64_MAX};

firth_facts *firth_new_facts(firth_arena *arena) {
    firth_facts *f = FIRTH_NEW(arena, firth_facts);
    f->settled = f->preferred = f->ranges = f->holders = f->tensors = f->origins = f->stretched =
        f->lengths = f->follows_sizes = (firth_map){.arena = arena};
    f->scratch = firth_child_arena(arena);
    return f;
}

static void note(firth_writer *w, firth_map *table, const void *key, const void *value) {
    FIRTH_PUSH(w->arena, w->facts->history, (firth_learnt){table, key, firth_get(table, key)});
    firth_put(table, key, value);
}

void firth_forget(firth_writer *w, int length) {
    while (w->facts->history.count > length) {
        firth_learnt last = w->facts->history.items[--w->facts->history.count];
        firth_put(last.table, last.key, last.before);
    }
}

void firth_settle(firth_writer *w, firth_variable *variable) {
    if (!firth_get(&w->facts->settled, variable)) note(w, &w->facts->settled, variable, variable);
    if (!firth_get(&w->facts->origins, variable) && variable->role == FIRTH_TEMPORARY)
        firth_put(&w->facts->origins, variable, w->facts->sources);
}

bool firth_is_settled(firth_writer *w, firth_node *value) {
    firth_nodes loads = firth_loads(w->code, value);
    FIRTH_EACH (load, loads) {
        const firth_variable *variable = (*load)->variable;
        if (variable->role == FIRTH_TEMPORARY && !firth_get(&w->facts->settled, variable))
            return false;
    }
    return true;
}

int firth_length_of(firth_writer *w, firth_node *value) {
    if (!value->input_count) return 1;
    int length = firth_tally(&w->facts->lengths, value);
    if (length) return length;
    for (int i = 0; i < value->input_count; i++)
        length += firth_length_of(w, value->inputs[i]);
    length = length < LONGEST_COUNTED ? length + 1 : LONGEST_COUNTED;
    firth_add_tally(&w->facts->lengths, value, length);
    return length;
}

void firth_add_sources(firth_writer *w, firth_sources *sources, firth_node *value) {
    firth_nodes loads = firth_loads(w->code, value);
    FIRTH_EACH (load, loads) {
        const firth_sources *part = firth_get(&w->facts->origins, (*load)->variable);
        if (!part && (*load)->variable->role == FIRTH_TEMPORARY) part = w->facts->sources;
        if (part) FIRTH_PUSH(w->arena, sources->parts, part);
    }
}

/* Ranges. */

static int64_t least(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static int64_t greatest(int64_t a, int64_t b) {
    return a < b ? b : a;
}

static int64_t bound_sum(int64_t a, int64_t b, int64_t unbounded) {
    int64_t sum = 0;
    return a == unbounded || b == unbounded || __builtin_add_overflow(a, b, &sum) ? unbounded : sum;
}

static int64_t bound_product(int64_t a, int64_t b) {
    int64_t product = 0;
    if (!a || !b) return 0;
    bool is_unbounded = least(a, b) == INT64_MIN || greatest(a, b) == INT64_MAX;
    if (!is_unbounded && !__builtin_mul_overflow(a, b, &product)) return product;
    return (a < 0) == (b < 0) ? INT64_MAX : INT64_MIN;
}

static firth_range range_sum(firth_range a, firth_range b) {
    return (firth_range){bound_sum(a.low, b.low, INT64_MIN), bound_sum(a.high, b.high, INT64_MAX)};
}

static firth_range range_product(firth_range a, firth_range b) {
    int64_t p = bound_product(a.low, b.low), q = bound_product(a.low, b.high);
    int64_t r = bound_product(a.high, b.low), s = bound_product(a.high, b.high);
    return (firth_range){least(least(p, q), least(r, s)), greatest(greatest(p, q), greatest(r, s))};
}

static firth_range exactly(int64_t value) {
    return (firth_range){value, value};
}

static firth_range overlap(firth_range a, firth_range b) {
    return (firth_range){greatest(a.low, b.low), least(a.high, b.high)};
}

static int64_t bound_quotient(int64_t bound, int64_t divisor) {
    if (bound == INT64_MIN || bound == INT64_MAX) return bound;
    return bound / divisor - (bound % divisor < 0);
}

static firth_range range_quotient(firth_range a, firth_range b) {
    if (b.low != b.high || b.low < 1) return (firth_range){least(a.low, 0), greatest(a.high, 0)};
    return (firth_range){bound_quotient(a.low, b.low), bound_quotient(a.high, b.low)};
}

static firth_range range_of_atom(firth_writer *w, firth_node *atom) {
    if (atom->op == FIRTH_CONVERT && atom->inputs[0]->type == FIRTH_BOOL)
        return (firth_range){0, 1};
    if (atom->op != FIRTH_SELECT && (atom->op < FIRTH_FLOOR_DIVIDE || atom->op > FIRTH_MAX))
        return any_value;
    firth_range a = firth_range_of(w, atom->inputs[atom->input_count - 2]);
    firth_range b = firth_range_of(w, atom->inputs[atom->input_count - 1]);
    switch (atom->op) {
    case FIRTH_FLOOR_DIVIDE: return range_quotient(a, b);
    case FIRTH_MIN: return (firth_range){least(a.low, b.low), least(a.high, b.high)};
    case FIRTH_MAX: return (firth_range){greatest(a.low, b.low), greatest(a.high, b.high)};
    default: return (firth_range){least(a.low, b.low), greatest(a.high, b.high)};
    }
}

static firth_range learnt_range(firth_writer *w, firth_node *value) {
    const firth_range *range = firth_get(&w->facts->ranges, value);
    return range ? *range : any_value;
}

/* A value as sign * core + constant, where the core's leading term is positive. */
typedef struct parts {
    firth_node *core;
    int64_t sign, constant;
} parts;

static parts take_apart(firth_writer *w, firth_node *value) {
    firth_polynomial p = firth_polynomial_of(w->code, value);
    int64_t sign = p.count && p.items[0].coefficient < 0 ? -1 : 1;
    int64_t constant = firth_constant_term(w->code, value);
    if (constant) value = firth_minus(w->code, value, firth_index(w->code, constant));
    return (parts){sign < 0 ? firth_scale(w->code, value, sign) : value, sign, constant};
}

firth_range firth_range_of(firth_writer *w, firth_node *value) {
    if (value->op == FIRTH_CONSTANT) return exactly(value->constant.integer);
    if (firth_length_of(w, value) > 8 * FIRTH_LONG_EXPRESSION) return any_value;
    firth_polynomial p = firth_polynomial_of(w->code, value);
    firth_range sum = exactly(0);
    FIRTH_EACH (term, p) {
        firth_range product = exactly(term->coefficient);
        for (int i = 0; i < term->degree; i++) {
            firth_node *atom = term->atoms[i];
            product =
                range_product(product, overlap(range_of_atom(w, atom), learnt_range(w, atom)));
        }
        sum = range_sum(sum, product);
    }
    parts whole = take_apart(w, value);
    firth_range learnt = range_product(learnt_range(w, whole.core), exactly(whole.sign));
    return overlap(sum, range_sum(learnt, exactly(whole.constant)));
}

/* Can a difference be taken without its constant wrapping? */
static bool is_modest(firth_writer *w, firth_node *value) {
    int64_t constant = firth_constant_term(w->code, value);
    return constant > INT64_MIN / 4 && constant < INT64_MAX / 4;
}

/* Tries each side of a minimum or a maximum, which ranges alone relate to nothing. */
static bool is_never_negative(firth_writer *w, firth_node *value, int cases) {
    firth_range range = firth_range_of(w, value);
    if (range.low >= 0 || range.high < 0 || !cases) return range.low >= 0;
    firth_polynomial p = firth_polynomial_of(w->code, value);
    FIRTH_EACH (term, p) {
        firth_node *atom = term->degree == 1 ? term->atoms[0] : NULL;
        if (!atom || (atom->op != FIRTH_MIN && atom->op != FIRTH_MAX)) continue;
        int proved = 0;
        for (int side = 0; side < 2; side++) {
            if (!is_modest(w, atom->inputs[side])) continue;
            firth_node *change = firth_minus(w->code, atom->inputs[side], atom);
            change = firth_scale(w->code, change, term->coefficient);
            proved += is_never_negative(w, firth_plus(w->code, value, change), cases - 1);
        }
        return proved >= ((atom->op == FIRTH_MAX) == (term->coefficient > 0) ? 1 : 2);
    }
    return false;
}

static bool is_surely_ordered(firth_writer *w, firth_node *a, firth_node *b, bool is_strict) {
    firth_range left = firth_range_of(w, a), right = firth_range_of(w, b);
    if (is_strict ? left.high < right.low : left.high <= right.low) return true;
    if (left.low > right.high || !is_modest(w, a) || !is_modest(w, b)) return false;
    firth_node *gap = firth_minus(w->code, b, a);
    return is_never_negative(w, is_strict ? firth_offset(w->code, gap, -1) : gap, MOST_CASES);
}

bool firth_is_surely_at_most(firth_writer *w, firth_node *a, firth_node *b) {
    return is_surely_ordered(w, a, b, false);
}

bool firth_is_surely_less(firth_writer *w, firth_node *a, firth_node *b) {
    return is_surely_ordered(w, a, b, true);
}

/* Learning. */

static void learn_range(firth_writer *w, firth_node *value, firth_range range) {
    if (value->op == FIRTH_CONSTANT || !is_modest(w, value)) return;
    parts whole = take_apart(w, value);
    range = range_product(range_sum(range, exactly(-whole.constant)), exactly(whole.sign));
    firth_range before = learnt_range(w, whole.core);
    range = overlap(range, before);
    if (range.low == before.low && range.high == before.high) return;
    note(w, &w->facts->ranges, whole.core, firth_duplicate(w->arena, &range, 1, sizeof range));
}

static bool is_size_argument(const firth_node *value) {
    return value->op == FIRTH_LOAD && value->variable->role == FIRTH_ARGUMENT &&
           !value->input_count;
}

/* Is `size` best written as `sum`, such as `past + length`, so that polynomials cancel? */
static bool is_sum_for(firth_writer *w, firth_node *sum, firth_node *size) {
    firth_polynomial p = firth_polynomial_of(w->code, sum);
    if (!is_size_argument(size) || p.count < 2) return false;
    FIRTH_EACH (term, p)
        if (term->coefficient < 0 || term->degree > 1 ||
            (term->degree && (!is_size_argument(term->atoms[0]) || term->atoms[0] == size)))
            return false;
    return true;
}

static bool is_simpler(firth_writer *w, firth_node *a, firth_node *b) {
    if (a->op == FIRTH_CONSTANT || b->op == FIRTH_CONSTANT) return a->op == FIRTH_CONSTANT;
    if (is_sum_for(w, a, b) || is_sum_for(w, b, a)) return is_sum_for(w, a, b);
    bool a_is_early = firth_is_known_at_entry(w->code, a);
    if (a_is_early != firth_is_known_at_entry(w->code, b)) return a_is_early;
    int excess = firth_length_of(w, a) - firth_length_of(w, b);
    return excess ? excess < 0 : a->id < b->id;
}

static void learn_equal(firth_writer *w, firth_node *a, firth_node *b) {
    firth_node *simple = is_simpler(w, a, b) ? a : b, *other = simple == a ? b : a;
    learn_range(w, simple, firth_range_of(w, other));
    note(w, &w->facts->preferred, other, simple);
}

void firth_learn(firth_writer *w, firth_node *test) {
    if (test->op == FIRTH_CONSTANT || !firth_is_settled(w, test)) return;
    if (test->op == FIRTH_AND) {
        firth_learn(w, test->inputs[0]);
        firth_learn(w, test->inputs[1]);
        return;
    }
    note(w, &w->facts->preferred, test, firth_truth(w->code, true));
    if (!firth_is_comparison(test) || test->inputs[0]->type != FIRTH_I64) return;
    firth_node *a = test->inputs[0], *b = test->inputs[1];
    if (test->op == FIRTH_EQ) learn_equal(w, a, b);
    if (test->op != FIRTH_NE && is_modest(w, a) && is_modest(w, b))
        learn_range(w, firth_minus(w->code, b, a),
                    (firth_range){test->op == FIRTH_LT, test->op == FIRTH_EQ ? 0 : INT64_MAX});
}

bool firth_follows_sizes(firth_writer *w, firth_node *value) {
    firth_nodes loads = firth_loads(w->code, value);
    FIRTH_EACH (load, loads)
        if (!firth_is_known_at_entry(w->code, *load) && !firth_get(&w->facts->follows_sizes, *load))
            return false;
    return true;
}

static firth_node *new_holder(firth_writer *w, firth_node *value) {
    firth_node *holder = firth_let(w, value);
    firth_variable *variable = holder->variable;
    firth_sources *sources = FIRTH_NEW(w->arena, firth_sources);
    firth_add_sources(w, sources, value);
    firth_put(&w->facts->origins, variable, sources);
    firth_settle(w, variable);
    if (firth_follows_sizes(w, value)) {
        firth_put(&w->facts->follows_sizes, holder, holder);
        firth_add_assign(w->code, &w->program->sizing, holder, value);
    }
    if (value->type != FIRTH_I64) return holder;
    variable->is_size = true;
    variable->typical = firth_reads_memory(w->code, value) ? TYPICAL_HELD : firth_typical(value);
    learn_range(w, holder, firth_range_of(w, value));
    return holder;
}

firth_node *firth_hold_size(firth_writer *w, firth_node *value) {
    value = firth_simplified(w, value);
    bool is_settled = firth_is_settled(w, value);
    int longest = firth_is_known_at_entry(w->code, value) ? FIRTH_LONG_EXPRESSION : LONGEST_UNHELD;
    if (is_settled && !firth_reads_memory(w->code, value) && firth_length_of(w, value) <= longest)
        return value;
    firth_node *holder = firth_get(&w->facts->holders, value);
    if (holder) return firth_simplified(w, holder);
    holder = new_holder(w, value);
    if (is_settled) note(w, &w->facts->holders, value, holder);
    return holder;
}

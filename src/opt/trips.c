/* A test `left < right` holds while the gap right - left is positive, and each trip closes the gap
 * by one amount, the rate. So it holds ceil(gap / rate) times, and a conjunction as often as its
 * shortest part.
 *
 * That needs values that do not wrap. For signed ones C promises it. The others are proved from the
 * bound, or from C's promise that a loop ends: a counter that wraps by steps of a power of two has
 * passed the test with its most extreme value, and so would pass it for ever.
 *
 * All is computed in i64. So a 64-bit loop must make under 2^43 trips, and an i64 parameter in a
 * bound must be within 2^62 of zero. */
#include "opt/trips.h"

enum { MOST_TESTS = 8, MOST_BOUND_NODES = 100, LONGEST_WIDE_STEP = 1 << 20 };

typedef struct test {
    firth_op op;
    const firth_node *nodes[2];
    firth_trend sides[2];
} test;

typedef struct counting {
    firth_motion *motion;
    firth_graph *graph;
    test tests[MOST_TESTS];
    int test_count, part_count;
    firth_node *guard; /* no trip is made unless it holds */
    bool starts_at_zero;
    const firth_node *confined;
} counting;

static firth_linear gap_of(firth_graph *g, const test *t) {
    firth_linear left = firth_linear_of(g, t->sides[0].first);
    firth_linear gap = firth_linear_add(g, firth_linear_of(g, t->sides[1].first), -1, left);
    return firth_linear_plus(gap, t->op == FIRTH_LE);
}

static firth_linear rate_of(firth_graph *g, const test *t) {
    return firth_linear_add(g, t->sides[0].step, -1, t->sides[1].step);
}

static bool wraps(const test *t) {
    return t->sides[0].wraps_as || t->sides[1].wraps_as;
}

static void add_guard(counting *c, firth_node *condition) {
    c->guard = firth_binary(c->graph, FIRTH_AND, c->guard, condition);
}

static void guard_first_trip(counting *c, const test *t) {
    add_guard(c, firth_binary(c->graph, t->op, t->sides[0].first, t->sides[1].first));
}

/* Reading the condition. */

/* `i < n && i < m` is `i < min(n, m)`. */
static bool absorb(firth_graph *g, test *known, const test *t) {
    for (int moving = 0; moving < 2 && t->op == known->op && t->op != FIRTH_NE; moving++) {
        firth_trend *bound = &known->sides[!moving];
        if (known->nodes[moving] != t->nodes[moving] || bound->counter || t->sides[!moving].counter)
            continue;
        bound->first =
            firth_binary(g, moving ? FIRTH_MAX : FIRTH_MIN, bound->first, t->sides[!moving].first);
        return true;
    }
    return false;
}

static bool add_comparison(counting *c, const firth_node *node) {
    test t = {.op = node->op};
    for (int i = 0; i < 2; i++) {
        t.nodes[i] = firth_input(c->motion->rebuild, node, i);
        if (!firth_find_trend(c->motion, t.nodes[i], &t.sides[i])) return false;
    }
    firth_linear rate = rate_of(c->graph, &t);
    if (!wraps(&t) && t.op != FIRTH_NE && rate.count == 0 && rate.constant <= 0) {
        guard_first_trip(c, &t); /* a gap that never closes */
        return true;
    }
    for (int i = 0; i < c->test_count; i++)
        if (absorb(c->graph, &c->tests[i], &t)) return true;
    if (c->test_count == MOST_TESTS) return false;
    c->tests[c->test_count++] = t;
    return true;
}

static bool add_condition(counting *c, const firth_node *node) {
    node = firth_source(c->motion->rebuild, node);
    if (++c->part_count > 2 * MOST_TESTS) return false;
    firth_node *invariant = firth_invariant(c->motion, node);
    if (invariant) {
        add_guard(c, invariant);
        return true;
    }
    if (node->op == FIRTH_AND)
        return add_condition(c, node->inputs[0]) && add_condition(c, node->inputs[1]);
    return firth_is_comparison(node) && node->op != FIRTH_EQ && add_comparison(c, node);
}

/* Counting one test. */

static firth_linear divide_up(firth_graph *g, firth_linear gap, firth_linear rate) {
    firth_linear padded = firth_linear_plus(firth_linear_add(g, gap, 1, rate), -1);
    firth_node *dividend = firth_linear_node(g, padded), *divisor = firth_linear_node(g, rate);
    return firth_linear_of(g, firth_binary(g, FIRTH_FLOOR_DIVIDE, dividend, divisor));
}

static firth_linear negated(firth_graph *g, firth_linear sum) {
    return firth_linear_add(g, (firth_linear){0}, -1, sum);
}

static void swap_sides(test *t) {
    *t = (test){t->op, {t->nodes[1], t->nodes[0]}, {t->sides[1], t->sides[0]}};
}

/* Data, unlike a size, may be LONG_MIN or LONG_MAX, as the minimum of nothing is. */
static bool may_be_extreme(const firth_node *node, int *budget) {
    const int64_t limit = INT64_C(1) << 62;
    if (firth_type_size(node->type) < 8) return false;
    if (node->op == FIRTH_CONSTANT)
        return node->constant.integer < -limit || node->constant.integer > limit;
    if (node->op == FIRTH_DYNAMIC_CONSTANT || node->op == FIRTH_THREAD_ID) return false;
    if (!firth_is_arithmetic(node) || --*budget < 0) return true;
    for (int i = 0; i < node->input_count; i++)
        if (may_be_extreme(node->inputs[i], budget)) return true;
    return false;
}

/* In a lone `i < n` with i++, the range is the source's own values, and nothing is computed. */
static bool gap_may_overflow(const counting *c, const test *t) {
    const firth_trend *left = &t->sides[0], *right = &t->sides[1];
    if (c->test_count == 1 && left->counter == t->nodes[0] && !right->counter &&
        !left->step.count && left->step.constant == 1)
        return false;
    int budget = MOST_BOUND_NODES;
    return may_be_extreme(left->first, &budget) || may_be_extreme(right->first, &budget);
}

/* A test that only the end of the loop proves to be met must be the one that ends it. */
static bool count_exact(counting *c, const test *t, firth_linear *count) {
    firth_graph *g = c->graph;
    firth_linear gap = gap_of(g, t), rate = rate_of(g, t);
    if (c->test_count > 1 && (rate.count || t->op == FIRTH_NE)) return false;
    if (gap_may_overflow(c, t)) {
        if (c->test_count > 1 || rate.constant > LONGEST_WIDE_STEP) return false;
        guard_first_trip(c, t);
        c->starts_at_zero = true;
    }
    *count = divide_up(g, gap, rate);
    if (t->op == FIRTH_NE && rate.count)
        *count = firth_linear_add(g, *count, 1, divide_up(g, negated(g, gap), negated(g, rate)));
    return true;
}

static bool is_power_of_two(int64_t value) {
    return value > 0 && (value & (value - 1)) == 0;
}

static bool is_plain(firth_graph *g, firth_node *value) {
    return firth_linear_fits(g, firth_linear_of(g, value), FIRTH_U64);
}

/* Is there room in the counter's type for a step past the last value that passes the test? */
static bool has_room(firth_graph *g, const test *t, int moving, int64_t rate) {
    firth_type type = t->sides[moving].wraps_as;
    firth_node *bound = t->sides[!moving].first;
    if (bound->type == FIRTH_U64 && !is_plain(g, bound)) return false;
    firth_interval bounds = firth_linear_bounds(g, firth_linear_of(g, bound));
    firth_interval room = firth_type_bounds(type), possible = firth_type_bounds(bound->type);
    int64_t overshoot = rate - (t->op == FIRTH_LT);
    if (moving) return bounds.low >= room.low + overshoot || possible.low >= room.low + overshoot;
    return bounds.high <= room.high - overshoot || possible.high <= room.high - overshoot;
}

/* `for (size_t i = n - 1; i < n; i--)` ends by wrapping. */
static bool count_down_to_wrap(counting *c, const test *t, firth_linear *count) {
    const firth_trend *counter = &t->sides[0];
    if (t->op != FIRTH_LT || !counter->counter || counter->step.constant != -1 ||
        counter->wraps_as != counter->first->type || !firth_is_unsigned(counter->wraps_as) ||
        c->test_count > 1)
        return false;
    guard_first_trip(c, t);
    *count = firth_linear_plus(firth_linear_of(c->graph, counter->first), 1);
    return true;
}

/* `!=` is met after the gap modulo the type's range. */
static bool count_to_meeting(counting *c, const test *t, firth_type type, firth_linear *count) {
    firth_graph *g = c->graph;
    firth_linear gap = gap_of(g, t), rate = rate_of(g, t);
    if (c->test_count > 1 || !is_power_of_two(rate.constant)) return false;
    firth_type modulus = firth_unsigned_type(firth_type_size(type));
    if (modulus == FIRTH_U64)
        c->starts_at_zero = !is_plain(g, t->sides[0].first);
    else
        gap = firth_linear_of(g, firth_convert(g, modulus, firth_linear_node(g, gap)));
    *count = divide_up(g, gap, rate);
    return true;
}

/* `i < j` with i rising and j falling by 1 leaves room for both. */
static bool are_converging(const test *t) {
    const firth_trend *a = &t->sides[0], *b = &t->sides[1];
    return t->op == FIRTH_LT && a->step.constant == 1 && b->step.constant == -1 &&
           a->wraps_as == a->first->type && b->wraps_as == b->first->type;
}

static bool stays_in_range(const counting *c, const test *t, int moving, int64_t rate) {
    firth_graph *g = c->graph;
    bool is_alone = c->test_count == 1;
    if (t->sides[!moving].counter) return is_alone && are_converging(t);
    if (is_alone && is_power_of_two(rate)) return true;
    if (t->sides[moving].wraps_as == FIRTH_U64 && !is_plain(g, t->sides[moving].first))
        return is_alone && moving && has_room(g, t, moving, rate);
    return has_room(g, t, moving, rate) ||
           (is_alone && !moving && t->sides[moving].wraps_as == FIRTH_U64);
}

static bool count_wrapping(counting *c, const test *t, firth_linear *count) {
    firth_graph *g = c->graph;
    int moving = t->sides[0].counter == NULL;
    bool is_pair = t->sides[!moving].counter;
    firth_linear rate = rate_of(g, t);
    if (t->sides[0].step.count || t->sides[1].step.count || rate.constant > LONGEST_WIDE_STEP)
        return false;
    if (rate.constant <= 0) return !is_pair && count_down_to_wrap(c, t, count);
    if (t->op == FIRTH_NE)
        return !is_pair && count_to_meeting(c, t, t->sides[moving].wraps_as, count);
    if (!stays_in_range(c, t, moving, rate.constant)) return false;
    if (firth_type_size(t->nodes[0]->type) == 8 && !is_plain(g, t->sides[0].first)) {
        guard_first_trip(c, t);
        c->starts_at_zero = true;
    } else {
        const firth_node *tested = t->nodes[moving];
        bool is_widened = tested->op == FIRTH_CONVERT && tested->type != t->sides[moving].wraps_as;
        c->confined = is_widened ? tested->inputs[0] : tested;
    }
    *count = divide_up(g, gap_of(g, t), rate);
    return true;
}

static bool count_test(counting *c, test *t, firth_linear *count) {
    firth_linear rate = rate_of(c->graph, t);
    if (t->op == FIRTH_NE && rate.count == 0 && rate.constant == 0) return false;
    if (t->op == FIRTH_NE && rate.count == 0 && rate.constant < 0) swap_sides(t);
    return wraps(t) ? count_wrapping(c, t, count) : count_exact(c, t, count);
}

/* The range. */

static firth_linear choose_begin(const counting *c) {
    const firth_trend *sides = c->tests[0].sides;
    const firth_node *phi = sides[sides[0].counter == NULL].counter;
    firth_trend counter;
    firth_linear zero = {0};
    if (c->starts_at_zero || !phi || !firth_find_trend(c->motion, phi, &counter)) return zero;
    int64_t step = counter.step.constant;
    if (counter.step.count || (step != 1 && step != -1)) return zero;
    return firth_linear_add(c->graph, zero, step, firth_linear_of(c->graph, counter.first));
}

bool firth_count_trips(firth_motion *m, firth_trips *trips) {
    firth_graph *g = m->rebuild->to;
    counting c = {.motion = m, .graph = g, .guard = firth_number(g, FIRTH_BOOL, true)};
    if (!add_condition(&c, m->loop->test->inputs[0]) || c.test_count == 0) return false;
    g->here = m->loop->head->location;
    firth_linear counts[MOST_TESTS] = {{0}};
    for (int i = 0; i < c.test_count; i++)
        if (!count_test(&c, &c.tests[i], &counts[i])) return false;

    firth_linear begin = choose_begin(&c);
    firth_node *end = firth_linear_node(g, firth_linear_add(g, begin, 1, counts[0]));
    for (int i = 1; i < c.test_count; i++) {
        firth_node *other = firth_linear_node(g, firth_linear_add(g, begin, 1, counts[i]));
        end = firth_binary(g, FIRTH_MIN, end, other);
    }
    trips->begin = firth_linear_node(g, begin);
    trips->end = firth_select(g, c.guard, end, trips->begin);
    trips->confined = c.confined;
    return true;
}

/* Every combination of counter type, test, step and loop form, at ordinary and extreme bounds:
 * the Fork must visit the values that the loop visits, and leave the counter where it does. */
#include "graphs.h"

#include "opt/passes.h"

enum { MOST_TRIPS = 40, SYMBOLIC = 99 };

typedef enum form {
    FOR,
    STEP_IN_TEST,
    DO_WHILE,
    OFFSET,
    TWO_BOUNDS,
    TWO_COUNTERS,
    FORM_COUNT
} form;

typedef struct shape {
    firth_type counter, bound;
    firth_op op;
    bool counter_is_right;
    int step;
    form form;
    bool starts_at_one; /* rather than at a parameter */
} shape;

static firth_type promoted(firth_type type) {
    return firth_type_size(type) < 4 ? FIRTH_I32 : type;
}

/* C's usual arithmetic conversions. */
static firth_node *as_in_c(firth_graph *g, firth_op op, firth_node *a, firth_node *b) {
    firth_type x = promoted(a->type), y = promoted(b->type);
    int wider = firth_type_size(x) - firth_type_size(y);
    firth_type type = wider > 0 || (wider == 0 && firth_is_unsigned(x)) ? x : y;
    return firth_binary(g, op, firth_convert(g, type, a), firth_convert(g, type, b));
}

static firth_node *compare(firth_graph *g, shape s, firth_node *i, firth_node *n) {
    return s.counter_is_right ? as_in_c(g, s.op, n, i) : as_in_c(g, s.op, i, n);
}

static firth_node *condition(firth_graph *g, shape s, firth_node *i, firth_node *k, firth_node *n) {
    if (s.form == OFFSET) return compare(g, s, as_in_c(g, FIRTH_ADD, i, i32(g, 2)), n);
    firth_node *test = compare(g, s, i, n);
    if (s.form == TWO_BOUNDS)
        return firth_binary(g, FIRTH_AND, test, compare(g, s, i, firth_number(g, n->type, 9)));
    if (s.form == TWO_COUNTERS)
        return firth_binary(g, FIRTH_AND, test, as_in_c(g, FIRTH_LT, k, i32(g, 12)));
    return test;
}

/* Stores each value of the counter, and returns the last one and the number of trips. */
static const firth_graph *build_loop(firth_arena *arena, shape s) {
    firth_graph *g = new_graph(arena);
    firth_node *i = add_scalar(g, "start", s.counter), *n = add_scalar(g, "n", s.bound);
    firth_node *step = add_scalar(g, "step", FIRTH_I32), *seen = add_array(g, "seen", s.counter);
    firth_node *k = i32(g, 0);
    if (s.starts_at_one) i = firth_number(g, s.counter, 1);
    if (s.step != SYMBOLIC) step = i32(g, s.step);
    firth_begin_loop(g);
    i = firth_carry(g, i), k = firth_carry(g, k), seen = firth_carry(g, seen);
    firth_node *next = firth_convert(g, s.counter, as_in_c(g, FIRTH_ADD, i, step));
    if (s.form != DO_WHILE) firth_test_loop(g, condition(g, s, i, k, n));
    firth_node *written = firth_write(g, seen, &k, s.form == STEP_IN_TEST ? next : i);
    firth_node *trips = plus(g, k, 1);
    if (s.form == DO_WHILE) firth_test_loop(g, condition(g, s, next, k, n));
    firth_set_next(i, next), firth_set_next(k, trips), firth_set_next(seen, written);
    firth_end_loop(g);
    if (s.form == DO_WHILE)
        firth_return(g, 2, 3, NODES(next, trips, written));
    else
        firth_return(g, 2, 3, NODES(s.form == STEP_IN_TEST ? next : i, k, seen));
    return g;
}

typedef struct outcome {
    bool ends;
    firth_scalar results[2];
    int64_t seen[MOST_TRIPS];
} outcome;

static outcome try_loop(const firth_graph *g, shape s, int64_t start, int64_t n, int64_t step) {
    outcome o = {0};
    firth_argument arguments[] = {
        {.scalar = firth_convert_scalar(s.counter, FIRTH_I64, integer(start).scalar)},
        {.scalar = firth_convert_scalar(s.bound, FIRTH_I64, integer(n).scalar)},
        integer(step),
        {.elements = o.seen, .length = MOST_TRIPS}};
    firth_error error;
    o.ends = firth_interpret(g, arguments, o.results, &error) == FIRTH_OK;
    return o;
}

/* A signed counter that comes near its limit might overflow, which C leaves undefined. */
static bool is_defined(shape s, int64_t start, const outcome *o) {
    if (s.counter != FIRTH_I32) return o->ends;
    int64_t first = s.starts_at_one ? 1 : (int32_t)start, last = o->results[0].integer;
    return o->ends && last - first < 1000 && first - last < 1000 && first < INT32_MAX - 2 &&
           last < INT32_MAX - 2;
}

static int64_t sample(firth_type type, unsigned choice) {
    static const int64_t near_zero[] = {0, 1, 2, 7, 12, -1, -2, -9}, near_top[] = {0, -1, -8, 1, 6};
    if (choice < FIRTH_COUNT(near_zero)) return near_zero[choice];
    int bits = type == FIRTH_I64 ? 33 : 8 * firth_type_size(type);
    uint64_t top = (UINT64_C(1) << (bits - 1)) - 1;
    return (int64_t)(top + (uint64_t)near_top[choice - FIRTH_COUNT(near_zero)]);
}

enum { SAMPLE_COUNT = 13 };

static void compare_runs(const firth_graph *loop, const firth_graph *fork, shape s) {
    for (unsigned pair = 0; pair < SAMPLE_COUNT * (s.starts_at_one ? 1 : SAMPLE_COUNT); pair++) {
        int64_t n = sample(s.bound, pair % SAMPLE_COUNT), step = (int64_t)(pair % 7) - 3;
        int64_t start = sample(s.counter, pair / SAMPLE_COUNT);
        outcome expected = try_loop(loop, s, start, n, step);
        if (!is_defined(s, start, &expected)) continue;
        outcome got = try_loop(fork, s, start, n, step);
        if (!got.ends || got.results[0].integer != expected.results[0].integer ||
            got.results[1].integer != expected.results[1].integer ||
            memcmp(got.seen, expected.seen, sizeof got.seen) != 0)
            fail_msg("start %lld, n %lld, step %lld\n%s%s", (long long)start, (long long)n,
                     (long long)step, shown(loop), shown(fork));
    }
}

static bool must_become_fork(shape s) {
    bool closes_gap = s.op == FIRTH_NE || s.step == SYMBOLIC || (s.step < 0) == s.counter_is_right;
    bool has_one_test = s.form != TWO_COUNTERS && (s.form != TWO_BOUNDS || s.op != FIRTH_NE);
    if (!closes_gap || !has_one_test) return false;
    if (promoted(s.counter) != s.counter)
        return s.form != OFFSET && s.bound == FIRTH_I32 && (s.step == 1 || s.step == -1);
    if (firth_is_signed(s.counter) && firth_is_signed(s.bound)) return true;
    return s.step != SYMBOLIC && s.step != 3 && s.step != -3;
}

static int take(int *number, int choices) {
    int digit = *number % choices;
    *number /= choices;
    return digit;
}

static bool decode_shape(int number, shape *s) {
    static const firth_type counters[] = {FIRTH_I32, FIRTH_I64, FIRTH_U32,
                                          FIRTH_U64, FIRTH_I8,  FIRTH_U8};
    static const firth_op ops[] = {FIRTH_LT, FIRTH_LE, FIRTH_NE};
    static const int steps[] = {1, -1, 4, -2, 3, -3, SYMBOLIC};
    s->counter = counters[take(&number, FIRTH_COUNT(counters))];
    s->bound = counters[take(&number, 4)];
    s->op = ops[take(&number, FIRTH_COUNT(ops))];
    s->counter_is_right = take(&number, 2);
    s->step = steps[take(&number, FIRTH_COUNT(steps))];
    s->form = take(&number, FORM_COUNT);
    s->starts_at_one = take(&number, 2);
    return number == 0;
}

GRAPH_TEST(forks_visit_what_loops_visit) {
    firth_arena *arena = firth_child_arena(g->arena);
    shape s;
    for (int number = 0; decode_shape(number, &s); number++) {
        const firth_graph *loop = verified(build_loop(arena, s));
        const firth_graph *fork = verified(firth_forkify(loop));
        if (count_loops(fork) == 0)
            compare_runs(loop, fork, s);
        else if (must_become_fork(s))
            fail_msg("left as a loop:\n%s", shown(loop));
        firth_release(arena);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(forks_visit_what_loops_visit)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Seeded random programs, built as a front end would, with a Phi for every variable. Each pass
 * must leave a graph that verifies and gives the same bits, whether or not the arrays overlap.
 * Signed values stay small, and everything else is unsigned or floating, so nothing is undefined.
 */
#include "graphs.h"

#include "opt/passes.h"

#include <math.h>
#include <stdlib.h>

enum { LENGTH = 8, LOCAL_LENGTH = 4, DEEPEST = 3 };

typedef enum variable {
    X,
    Y,
    BYTE,
    REAL,
    WIDE,
    TALLY, /* assignable scalars; TALLY only counts */
    A,
    B,
    C, /* the caller's arrays */
    T,
    U,       /* local arrays */
    COUNTER, /* of the loop at depth 0; the others follow */
} variable;

enum { VARIABLE_COUNT = COUNTER + DEEPEST };

static const firth_type scalar_types[] = {FIRTH_U32, FIRTH_U32, FIRTH_U8, FIRTH_F32, FIRTH_F64};

typedef struct variables {
    firth_node *of[VARIABLE_COUNT];
} variables;

typedef struct program {
    firth_graph *graph;
    const firth_graph *helper; /* with the same parameters and results, or NULL */
    uint64_t random;
    firth_node *n;
    variables now;
    int loop_depth;
    bool has_tidy_locals; /* indexed only by constants and counters */
} program;

static int pick(program *p, int choices) {
    p->random = p->random * 6364136223846793005U + 1442695040888963407U;
    return (int)((p->random >> 33) % (uint64_t)choices);
}

/* Expressions. */

static firth_node *expression(program *p, firth_type type, int depth);

static firth_node *small_integer(program *p) {
    int choice = pick(p, 2 + p->loop_depth);
    if (choice < 2) return choice ? p->n : i32(p->graph, pick(p, 6) - 1);
    return plus(p->graph, p->now.of[COUNTER + choice - 2], pick(p, 3) - 1);
}

static firth_node *subscript(program *p, variable array) {
    firth_graph *g = p->graph;
    int length = array < T ? LENGTH : LOCAL_LENGTH;
    bool is_tidy = array >= T && p->has_tidy_locals;
    firth_node *index = is_tidy || pick(p, 3) ? small_integer(p) : expression(p, FIRTH_U32, 0);
    if (is_tidy && index == p->n) index = i32(g, 0);
    return firth_binary(g, FIRTH_AND, index, firth_number(g, index->type, length - 1));
}

static firth_node *leaf(program *p, bool is_floating) {
    firth_graph *g = p->graph;
    static const int64_t numbers[] = {0, 1, 2, 3, 8, -1, 255};
    int choice = pick(p, 10);
    if (choice < 2) return firth_number(g, FIRTH_I32, numbers[pick(p, FIRTH_COUNT(numbers))]);
    if (choice < 3) return pick(p, 2) ? small_integer(p) : p->now.of[TALLY];
    if (choice < 7) return p->now.of[is_floating ? REAL + pick(p, 2) : pick(p, REAL)];
    variable array = A + pick(p, COUNTER - A);
    if (array == C && !is_floating) array = A;
    firth_node *index = subscript(p, array);
    return firth_read(g, p->now.of[array], &index);
}

static firth_node *condition(program *p, int depth) {
    firth_graph *g = p->graph;
    if (depth > 0 && pick(p, 6) == 0) return firth_unary(g, FIRTH_NOT, condition(p, depth - 1));
    firth_type type = scalar_types[pick(p, TALLY)];
    firth_node *left = expression(p, type, depth - 1), *right = expression(p, type, depth - 1);
    return firth_binary(g, FIRTH_LT + pick(p, 4), left, right);
}

static firth_node *operation(program *p, firth_node *a, firth_node *b) {
    static const firth_op ops[] = {FIRTH_ADD, FIRTH_SUBTRACT,  FIRTH_MULTIPLY,  FIRTH_DIVIDE,
                                   FIRTH_AND, FIRTH_OR,        FIRTH_XOR,       FIRTH_MIN,
                                   FIRTH_MAX, FIRTH_REMAINDER, FIRTH_SHIFT_LEFT};
    firth_graph *g = p->graph;
    bool is_floating = firth_is_floating(a->type);
    if (is_floating && pick(p, 4) == 0)
        return firth_call_math(g, pick(p, 2) ? FIRTH_MATH_FABS : FIRTH_MATH_SIN, &a);
    firth_op op = ops[pick(p, is_floating ? 4 : FIRTH_COUNT(ops))];
    if (!is_floating && (op == FIRTH_DIVIDE || op == FIRTH_REMAINDER))
        b = firth_binary(g, FIRTH_OR, b, firth_number(g, b->type, 1));
    return firth_binary(g, op, a, b);
}

static firth_node *expression(program *p, firth_type type, int depth) {
    firth_graph *g = p->graph;
    int choice = depth <= 0 ? 0 : pick(p, 8);
    if (choice < 2) return firth_convert(g, type, leaf(p, firth_is_floating(type)));
    if (choice == 2) return firth_convert(g, type, condition(p, depth - 1));
    firth_type inner = scalar_types[firth_is_floating(type) ? REAL + pick(p, 2) : pick(p, REAL)];
    firth_node *a = expression(p, inner, depth - 1), *b = expression(p, inner, depth - 1);
    if (choice == 3) return firth_convert(g, type, firth_select(g, condition(p, depth - 1), a, b));
    return firth_convert(g, type, operation(p, a, b));
}

/* Statements. */

static void block(program *p, int depth);

static void store(program *p, variable array, firth_node *index) {
    firth_node *value = expression(p, p->now.of[array]->type, 2);
    p->now.of[array] = firth_write(p->graph, p->now.of[array], &index, value);
}

/* Sometimes both sides end by computing one subscript and storing there. */
static void side(program *p, int depth, variable array, uint64_t subscript_seed) {
    if (pick(p, 4)) block(p, depth - 1);
    if (!subscript_seed) return;
    uint64_t random = p->random;
    p->random = subscript_seed;
    firth_node *index = subscript(p, array);
    p->random = random;
    store(p, array, index);
}

static void branch(program *p, int depth) {
    variable array = A + pick(p, COUNTER - A);
    uint64_t subscript_seed = pick(p, 3) ? 0 : p->random;
    variables before = p->now;
    firth_begin_if(p->graph, condition(p, 1));
    side(p, depth, array, subscript_seed);
    variables if_true = p->now;
    p->now = before;
    firth_begin_else(p->graph);
    side(p, depth, array, subscript_seed);
    firth_end_if(p->graph);
    for (int v = 0; v < COUNTER + p->loop_depth; v++)
        p->now.of[v] = firth_phi(p->graph, if_true.of[v], p->now.of[v]);
}

static firth_node *loop_test(program *p, firth_node *i, int step, firth_node *bound) {
    firth_graph *g = p->graph;
    if (!bound) {
        firth_node *index = i32(g, pick(p, 2));
        firth_node *element = firth_read(g, p->now.of[A + pick(p, 2)], &index);
        bound = firth_binary(g, FIRTH_AND, firth_convert(g, FIRTH_I32, element), i32(g, 3));
    }
    firth_op op = pick(p, 3) ? FIRTH_LT : FIRTH_LE;
    firth_node *test = step > 0 ? firth_binary(g, op, i, bound) : firth_binary(g, op, bound, i);
    return pick(p, 8) ? test : firth_binary(g, FIRTH_AND, test, condition(p, 1));
}

static void loop(program *p, int depth) {
    static const int steps[] = {1, 1, 1, -1, 2, -3};
    firth_graph *g = p->graph;
    int step = steps[pick(p, FIRTH_COUNT(steps))], own = COUNTER + p->loop_depth;
    firth_node *low = pick(p, 2) ? i32(g, 0) : small_integer(p);
    firth_node *high = pick(p, 2) ? i32(g, 3) : small_integer(p);
    firth_node *bound = pick(p, 6) == 0 ? NULL : step > 0 ? high : low;
    bool has_header = pick(p, 4) == 0, has_body = !has_header || pick(p, 3) == 0;
    p->now.of[own] = step > 0 ? low : high;
    firth_begin_loop(g);
    for (int v = 0; v <= own; v++)
        p->now.of[v] = firth_carry(g, p->now.of[v]);
    variables carried = p->now;
    p->loop_depth++;
    if (has_header) block(p, depth - 1);
    if (has_header) p->now.of[own] = plus(g, p->now.of[own], step);
    variables after = p->now;
    firth_test_loop(g, loop_test(p, p->now.of[own], step, bound));
    if (has_body) block(p, depth - 1);
    if (!has_header) p->now.of[own] = plus(g, p->now.of[own], step);
    for (int v = 0; v <= own; v++)
        firth_set_next(carried.of[v], p->now.of[v]);
    firth_end_loop(g);
    p->loop_depth--;
    p->now = after;
    if (pick(p, 4) == 0) p->now.of[Y] = firth_convert(g, FIRTH_U32, after.of[own]);
}

static void call_helper(program *p) {
    firth_node **of = p->now.of;
    firth_node *call = firth_call(p->graph, p->helper, NODES(p->n, of[X], of[A], of[B], of[C]));
    for (int v = 0; v <= C; v++)
        if (v == X || v >= A) of[v] = firth_result(p->graph, call, v);
}

static void swap(program *p, variable first) {
    firth_node *held = p->now.of[first];
    p->now.of[first] = p->now.of[first + 1];
    p->now.of[first + 1] = held;
}

static void statement(program *p, int depth) {
    firth_node **of = p->now.of;
    int choice = pick(p, depth > 0 ? 16 : 10);
    variable scalar = pick(p, TALLY), array = A + pick(p, COUNTER - A);
    if (choice < 3)
        of[scalar] = expression(p, scalar_types[scalar], 2);
    else if (choice < 7)
        store(p, array, subscript(p, array));
    else if (choice == 7)
        of[TALLY] = firth_binary(p->graph, FIRTH_ADD, of[TALLY], small_integer(p));
    else if (choice == 8)
        of[scalar] = plus(p->graph, of[scalar], pick(p, 200));
    else if (choice == 9 && p->helper && pick(p, 2))
        call_helper(p);
    else if (choice == 9)
        swap(p, pick(p, 2) ? A : T);
    else if (choice < 13)
        branch(p, depth);
    else
        loop(p, depth);
}

static void block(program *p, int depth) {
    for (int count = 1 + pick(p, 3); count > 0; count--)
        statement(p, depth);
}

static const firth_graph *generate(firth_arena *arena, uint64_t seed, const firth_graph *helper,
                                   int depth) {
    firth_graph *g = new_graph(arena);
    program p = {.graph = g, .helper = helper, .random = seed * 0x9e3779b97f4a7c15U};
    firth_node **of = p.now.of;
    p.has_tidy_locals = pick(&p, 2);
    p.n = add_scalar(g, "n", FIRTH_I32);
    of[X] = add_scalar(g, "x", FIRTH_U32);
    of[A] = add_array(g, "a", FIRTH_U32);
    of[B] = add_array(g, "b", FIRTH_U32);
    of[C] = add_array(g, "c", FIRTH_F32);
    for (int v = Y; v < TALLY; v++)
        of[v] = firth_number(g, scalar_types[v], v);
    of[TALLY] = i32(g, 0);
    for (int v = T; v <= U; v++)
        of[v] = firth_new_array(g, FIRTH_U32, 1, NODES(i64(g, LOCAL_LENGTH)));
    block(&p, depth);
    block(&p, depth);
    firth_return(g, TALLY + 1, C + 1, of);
    return g;
}

/* Comparing. */

typedef struct outcome {
    uint32_t integers[2 * LENGTH];
    float reals[LENGTH];
    firth_scalar results[TALLY + 1];
} outcome;

static outcome run_program(const firth_graph *g, int n, int distance) {
    outcome o = {0};
    for (uint32_t i = 0; i < 2 * LENGTH; i++) {
        o.integers[i] = i * i + 2;
        o.reals[i % LENGTH] = 0.3F * (float)i - 3;
    }
    firth_argument arguments[] = {integer(n),
                                  integer(77),
                                  {.elements = o.integers, .length = LENGTH},
                                  {.elements = o.integers + distance, .length = LENGTH},
                                  {.elements = o.reals, .length = LENGTH}};
    firth_error error;
    if (firth_interpret(g, arguments, o.results, &error) != FIRTH_OK)
        fail_msg("%s\n%s", error.message, shown(g));
    return o;
}

static bool is_same_real(double a, double b) {
    return isnan(a) ? isnan(b) : a == b && signbit(a) == signbit(b);
}

static bool is_same_outcome(outcome a, outcome b) {
    bool same = memcmp(a.integers, b.integers, sizeof a.integers) == 0;
    for (int i = 0; i < LENGTH; i++)
        same &= is_same_real(a.reals[i], b.reals[i]);
    for (int v = 0; v <= TALLY; v++)
        same &= v == REAL || v == WIDE || a.results[v].integer == b.results[v].integer;
    return same && is_same_real(a.results[REAL].f32, b.results[REAL].f32) &&
           is_same_real(a.results[WIDE].f64, b.results[WIDE].f64);
}

typedef struct pass {
    const char *name;
    const firth_graph *(*run)(const firth_graph *g);
} pass;

static const pass pipeline[] = {
    {"prune", firth_prune},         {"inline", firth_inline},     {"simplify", firth_simplify},
    {"forkify", firth_forkify},     {"simplify", firth_simplify}, {"unroll", firth_unroll},
    {"scalarise", firth_scalarise}, {"simplify", firth_simplify}, {"forkify", firth_forkify},
};

static const firth_graph *check_pass(const firth_graph *g, const pass *step, int seed) {
    static const int cases[][2] = {{0, LENGTH}, {1, 1}, {5, LENGTH}, {5, 0}};
    const firth_graph *after = step->run(g);
    firth_error error = {.message = "the results differ"};
    bool is_right = firth_verify(after, &error) == FIRTH_OK;
    for (int i = 0; is_right && i < FIRTH_COUNT(cases); i++)
        is_right = is_same_outcome(run_program(g, cases[i][0], cases[i][1]),
                                   run_program(after, cases[i][0], cases[i][1]));
    if (!is_right)
        fail_msg("seed %d, %s: %s\n%s%s", seed, step->name, error.message, shown(g), shown(after));
    return after;
}

static void check_seed(firth_arena *arena, int seed) {
    const firth_graph *helper = seed % 3 ? NULL : generate(arena, ~(uint64_t)seed, NULL, 1);
    const firth_graph *g =
        verified(generate(arena, (uint64_t)seed, helper, 1 + seed / 3 % DEEPEST));
    check_pass(g, &pipeline[seed % FIRTH_COUNT(pipeline)], seed);
    assert_true(is_same_outcome(run_program(g, 4, 1),
                                run_program(verified(firth_specialise(g, 0, 4)), 4, 1)));
    for (int i = 0; i < FIRTH_COUNT(pipeline); i++)
        g = check_pass(g, &pipeline[i], seed);
    assert_int_equal(count_op(g, FIRTH_CALL), 0);
}

/* FIRTH_GRAPH_SEEDS asks for a longer run. */
GRAPH_TEST(passes_keep_results) {
    const char *wanted = getenv("FIRTH_GRAPH_SEEDS");
    long count = wanted ? strtol(wanted, NULL, 10) : 500;
    firth_arena *arena = firth_child_arena(g->arena);
    for (int seed = 0; seed < count; seed++) {
        check_seed(arena, seed);
        firth_release(arena);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(passes_keep_results)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "graphs.h"

#include "ir/evaluate.h"

#include <math.h>

static firth_node *real(firth_graph *g, double value) {
    return firth_constant(g, FIRTH_F64, (firth_scalar){.f64 = value});
}

GRAPH_TEST(values_are_shared_only_where_visible) {
    firth_node *n = add_scalar(g, "n", FIRTH_I32), *flag = add_scalar(g, "flag", FIRTH_BOOL);
    firth_node *before = plus(g, n, 1);
    firth_begin_if(g, flag);
    assert_ptr_equal(plus(g, n, 1), before);
    firth_node *if_true = plus(g, n, 2);
    firth_begin_else(g);
    firth_node *if_false = plus(g, n, 2);
    assert_ptr_not_equal(if_true, if_false);
    firth_end_if(g);
    assert_ptr_not_equal(plus(g, n, 2), if_false);
    firth_begin_loop(g);
    firth_node *in_header = plus(g, n, 3);
    firth_test_loop(g, flag);
    firth_node *in_body = plus(g, n, 4);
    firth_end_loop(g);
    assert_ptr_equal(plus(g, n, 3), in_header);
    assert_ptr_not_equal(plus(g, n, 4), in_body);
}

GRAPH_TEST(constants_are_told_apart_by_their_bits) {
    assert_ptr_not_equal(real(g, 0.0), real(g, -0.0));
    assert_ptr_equal(real(g, NAN), real(g, NAN));
    assert_ptr_equal(firth_number(g, FIRTH_U8, 257), firth_number(g, FIRTH_U8, 1));
    firth_scalar above_one = {.long_double = nextafterl(1, 2)};
    assert_ptr_not_equal(firth_constant(g, FIRTH_LONG_DOUBLE, above_one),
                         firth_number(g, FIRTH_LONG_DOUBLE, 1));
}

GRAPH_TEST(reads_are_shared_until_the_element_could_change) {
    firth_node *a = add_array(g, "a", FIRTH_I32), *b = add_array(g, "b", FIRTH_I32);
    firth_node *zero = i32(g, 0), *local = firth_new_array(g, FIRTH_I32, 1, NODES(i32(g, 1)));
    firth_node *first = firth_read(g, a, &zero);
    firth_write(g, local, &zero, first);
    assert_ptr_equal(firth_read(g, a, &zero), first);
    firth_begin_if(g, firth_convert(g, FIRTH_BOOL, first));
    firth_write(g, b, &zero, zero);
    firth_begin_else(g);
    assert_ptr_equal(firth_read(g, a, &zero), first);
    firth_end_if(g);
    firth_node *second = firth_read(g, a, &zero);
    assert_ptr_not_equal(second, first);
    firth_begin_fork(g, i64(g, 0), i64(g, 2));
    assert_ptr_not_equal(firth_read(g, a, &zero), second);
}

GRAPH_TEST(only_divisions_that_could_trap_have_control) {
    firth_node *n = add_scalar(g, "n", FIRTH_I32);
    assert_null(firth_binary(g, FIRTH_DIVIDE, n, i32(g, 3))->control);
    assert_non_null(firth_binary(g, FIRTH_DIVIDE, n, i32(g, -1))->control);
    assert_non_null(firth_binary(g, FIRTH_REMAINDER, i32(g, 1), i32(g, 0))->control);
    assert_non_null(firth_binary(g, FIRTH_REMAINDER, i32(g, 1), n)->control);
}

GRAPH_TEST(idioms_of_c_fold) {
    firth_node *a = add_scalar(g, "a", FIRTH_I32), *b = add_scalar(g, "b", FIRTH_I32);
    firth_node *wide = add_scalar(g, "wide", FIRTH_I64);
    firth_node *less = firth_binary(g, FIRTH_LT, a, b), *as_int = firth_convert(g, FIRTH_I32, less);
    assert_ptr_equal(firth_binary(g, FIRTH_NE, as_int, i32(g, 0)), less);
    assert_ptr_equal(firth_binary(g, FIRTH_EQ, i32(g, 0), as_int), firth_binary(g, FIRTH_LE, b, a));
    assert_ptr_equal(firth_select(g, less, a, b), firth_binary(g, FIRTH_MIN, a, b));
    assert_int_equal(firth_select(g, firth_unary(g, FIRTH_NOT, less), a, b)->op, FIRTH_MAX);
    assert_ptr_equal(plus(g, plus(g, a, 2), -2), a);
    assert_ptr_equal(firth_convert(g, FIRTH_I64, firth_narrow(g, FIRTH_I32, wide)), wide);
    static const int32_t squares[2][2] = {{0, 1}, {4, 9}};
    firth_node *table = firth_table(g, FIRTH_I32, 2, (int64_t[]){2, 2}, squares);
    assert_true(firth_is_constant(firth_read(g, table, NODES(i32(g, 1), i32(g, 0))), 4));
    assert_int_equal(firth_read(g, table, NODES(i32(g, 2), i32(g, 0)))->op, FIRTH_READ);
}

GRAPH_TEST(floats_are_not_widened_in_vain) {
    firth_node *x = add_scalar(g, "x", FIRTH_F32), *wide = firth_convert(g, FIRTH_F64, x);
    firth_node *positive = firth_binary(g, FIRTH_LT, real(g, 0), wide);
    firth_node *relu = firth_convert(g, FIRTH_F32, firth_select(g, positive, wide, real(g, 0)));
    assert_ptr_equal(positive->inputs[1], x);
    assert_ptr_equal(relu->inputs[1], x);
    assert_ptr_equal(firth_convert(g, FIRTH_F32, firth_call_math(g, FIRTH_MATH_SQRT, &wide)),
                     firth_call_math(g, FIRTH_MATH_SQRT, &x));
    assert_ptr_equal(firth_binary(g, FIRTH_LT, wide, real(g, 0.1))->inputs[0], wide);
    assert_ptr_equal(firth_binary(g, FIRTH_DIVIDE, wide, real(g, 4)),
                     firth_binary(g, FIRTH_MULTIPLY, wide, real(g, 0.25)));
    assert_int_equal(firth_binary(g, FIRTH_DIVIDE, wide, real(g, 3))->op, FIRTH_DIVIDE);
    assert_int_equal(firth_call_math(g, FIRTH_MATH_EXP, NODES(real(g, 1)))->op, FIRTH_MATH);
}

GRAPH_TEST(a_pool_shares_statement_nodes_and_leaves_vectors_alone) {
    firth_graph *pool = firth_new_pool(g->arena);
    char name[] = "reverse";
    firth_node pack = {.op = FIRTH_PACK, .type = FIRTH_I32, .lanes = 2, .input_count = 2};
    pack.inputs = NODES(i32(pool, 1), i32(pool, 2));
    firth_node *vector = firth_pure(pool, &pack), call = pack;
    assert_ptr_equal(firth_pure(pool, &pack), vector);
    call.op = FIRTH_INTRINSIC;
    call.intrinsic = "reverse";
    firth_node *first = firth_pure(pool, &call);
    call.intrinsic = name;
    assert_ptr_equal(firth_pure(pool, &call), first);
    firth_node *difference = firth_binary(pool, FIRTH_SUBTRACT, vector, vector);
    assert_true(difference->op == FIRTH_SUBTRACT && difference->lanes == 2);
    assert_null(firth_binary(pool, FIRTH_DIVIDE, i32(pool, 1), i32(pool, 0))->control);
}

/* Random expressions: what the builder returns must have the value of what it was asked for. */

enum { TRIALS = 12, SIZE = 120 };

typedef struct sampled {
    firth_node *node;
    firth_scalar values[TRIALS];
} sampled;

typedef struct sampler {
    firth_graph *graph;
    uint64_t random;
    sampled made[SIZE];
    int count, trial;
} sampler;

static int pick(sampler *s, int choices) {
    s->random = s->random * 6364136223846793005U + 1442695040888963407U;
    return (int)((s->random >> 33) % (uint64_t)choices);
}

static firth_scalar edge_value(sampler *s, firth_type type) {
    static const int64_t integers[] = {0, 0, 1, 1, -1, 2, 5, 127, 200, INT32_MIN, INT64_MAX};
    static const double reals[] = {0.0, -0.0, 1, -2, 0.1, 0.5, 3, 1e-42, 3e38, INFINITY, NAN};
    if (firth_is_floating(type))
        return firth_convert_scalar(type, FIRTH_F64, (firth_scalar){.f64 = reals[pick(s, 11)]});
    return firth_convert_scalar(type, FIRTH_I64, integer(integers[pick(s, 11)]).scalar);
}

static const sampled *add_leaf(sampler *s, firth_type type) {
    sampled *leaf = &s->made[s->count];
    bool is_constant = pick(s, 2);
    for (int t = 0; t < TRIALS; t++)
        leaf->values[t] = t && is_constant ? leaf->values[0] : edge_value(s, type);
    firth_node model = {.op = FIRTH_PARAMETER, .type = type, .index = s->count++};
    leaf->node = is_constant ? firth_constant(s->graph, type, leaf->values[0])
                             : firth_pure(s->graph, &model);
    return leaf;
}

/* Mostly a recent value, so that patterns of several nodes come up. */
static const sampled *operand(sampler *s, firth_type type) {
    for (int i = s->count - 1; i >= 0 && i >= s->count - 8; i--)
        if (s->made[i].node->type == type && pick(s, 2)) return &s->made[i];
    return add_leaf(s, type);
}

static bool leaf_value(const firth_node *leaf, void *data, firth_scalar *value) {
    const sampler *s = data;
    *value = s->made[leaf->index].values[s->trial];
    return true;
}

static firth_op pick_op(sampler *s, firth_type type) {
    for (;;) {
        firth_op op = FIRTH_NEGATE + pick(s, FIRTH_MATH + 1 - FIRTH_NEGATE);
        if (op >= FIRTH_LT && op <= FIRTH_CONVERT) return op;
        bool is_logical = op == FIRTH_NOT || (op >= FIRTH_AND && op <= FIRTH_XOR);
        if (type == FIRTH_BOOL && is_logical) return op;
        if (firth_is_floating(type) && !is_logical && (op <= FIRTH_DIVIDE || op == FIRTH_MATH))
            return op;
        if (firth_is_integer(type) && op < FIRTH_LT && op != FIRTH_FLOOR_DIVIDE) return op;
    }
}

static bool is_same(firth_type type, firth_scalar a, firth_scalar b) {
    if (!firth_is_floating(type)) return a.integer == b.integer;
    double x = firth_convert_scalar(FIRTH_F64, type, a).f64;
    double y = firth_convert_scalar(FIRTH_F64, type, b).f64;
    return isnan(x) ? isnan(y) : x == y && !signbit(x) == !signbit(y);
}

static void check_model(sampler *s, const firth_node *model, const sampled *const *operands) {
    sampled result = {.node = firth_pure(s->graph, model)};
    assert_int_equal(result.node->type, model->type);
    for (s->trial = 0; s->trial < TRIALS; s->trial++) {
        firth_scalar inputs[3] = {{0}}, folded = {0};
        for (int i = 0; i < model->input_count; i++)
            inputs[i] = operands[i]->values[s->trial];
        if (!firth_apply(model, inputs, &result.values[s->trial])) return;
        assert_true(firth_evaluate(result.node, leaf_value, s, &folded));
        if (!is_same(model->type, folded, result.values[s->trial]))
            fail_msg("%s gave %%%d in\n%s", firth_op_name(model->op), result.node->id,
                     shown(s->graph));
    }
    s->made[s->count++] = result;
}

static void add_operation(sampler *s, firth_type type, firth_type other) {
    firth_node *inputs[3];
    firth_node model = {.op = pick_op(s, type), .type = type, .input_count = 2, .inputs = inputs};
    model.function = pick(s, FIRTH_MATH_FMIN);
    if (model.op <= FIRTH_NOT || model.op >= FIRTH_CONVERT) model.input_count = 1;
    if (model.op == FIRTH_SELECT) model.input_count = 3;
    if (model.op == FIRTH_CONVERT) model.type = other;
    if (firth_is_comparison(&model)) model.type = FIRTH_BOOL;
    const sampled *operands[3];
    for (int i = 0; i < model.input_count; i++) {
        operands[i] = operand(s, model.op == FIRTH_SELECT && i == 0 ? FIRTH_BOOL : type);
        inputs[i] = operands[i]->node;
    }
    check_model(s, &model, operands);
}

GRAPH_TEST(folding_keeps_values) {
    firth_arena *arena = firth_child_arena(g->arena);
    for (uint64_t seed = 0; seed < 3000; seed++) {
        sampler *s = FIRTH_NEW(arena, sampler);
        s->graph = firth_new_pool(arena);
        s->random = seed * 0x9e3779b97f4a7c15U;
        firth_type types[] = {FIRTH_BOOL, FIRTH_I8 + pick(s, 10), FIRTH_I8 + pick(s, 10)};
        if (seed % 8 == 0) types[1] = FIRTH_F32, types[2] = FIRTH_F64;
        while (s->count < SIZE - 4) {
            firth_type type = types[pick(s, 3)];
            add_operation(s, type, types[pick(s, 3)]);
        }
        firth_release(arena);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_are_shared_only_where_visible),
        cmocka_unit_test(constants_are_told_apart_by_their_bits),
        cmocka_unit_test(reads_are_shared_until_the_element_could_change),
        cmocka_unit_test(only_divisions_that_could_trap_have_control),
        cmocka_unit_test(idioms_of_c_fold),
        cmocka_unit_test(floats_are_not_widened_in_vain),
        cmocka_unit_test(a_pool_shares_statement_nodes_and_leaves_vectors_alone),
        cmocka_unit_test(folding_keeps_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

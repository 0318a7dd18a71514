#include "graphs.h"

#include <math.h>
#include <sys/resource.h>

static void assert_fails(const firth_graph *g, const firth_argument *arguments,
                         const char *message) {
    firth_scalar result;
    firth_error error;
    assert_int_equal(firth_interpret(verified(g), arguments, &result, &error), FIRTH_BAD_INPUT);
    assert_string_equal(error.message, message);
}

static firth_scalar apply(firth_arena *arena, firth_op op, firth_type type, firth_argument a,
                          firth_argument b) {
    firth_graph *g = new_graph(arena);
    firth_node *left = add_scalar(g, "a", type), *right = add_scalar(g, "b", type);
    firth_return(g, 1, 1, NODES(firth_binary(g, op, left, right)));
    return run(g, (firth_argument[]){a, b});
}

GRAPH_TEST(integers_behave_as_in_c) {
    static const struct {
        firth_op op;
        firth_type type;
        int64_t a, b, expected;
    } cases[] = {
        {FIRTH_DIVIDE, FIRTH_I32, -7, 2, -7 / 2},
        {FIRTH_REMAINDER, FIRTH_I32, -7, 2, -7 % 2},
        {FIRTH_DIVIDE, FIRTH_U64, -7, 2, (uint64_t)-7 / 2},
        {FIRTH_REMAINDER, FIRTH_U64, -7, 10, (uint64_t)-7 % 10},
        {FIRTH_FLOOR_DIVIDE, FIRTH_I64, -7, 2, -4},
        {FIRTH_FLOOR_DIVIDE, FIRTH_I64, 7, -2, 0},
        {FIRTH_SUBTRACT, FIRTH_U32, 1, 2, 1U - 2U},
        {FIRTH_ADD, FIRTH_I8, 127, 1, -128},
        {FIRTH_LT, FIRTH_U64, -1, 1, false},
        {FIRTH_MAX, FIRTH_U64, -1, 1, -1},
        {FIRTH_SHIFT_RIGHT, FIRTH_I32, -8, 1, -4},
        {FIRTH_SHIFT_RIGHT, FIRTH_U64, -8, 62, 3},
        {FIRTH_SHIFT_LEFT, FIRTH_I32, 1, 63, INT32_MIN},
    };
    for (int i = 0; i < FIRTH_COUNT(cases); i++) {
        firth_argument a = integer(cases[i].a), b = integer(cases[i].b);
        assert_int_equal(apply(g->arena, cases[i].op, cases[i].type, a, b).integer,
                         cases[i].expected);
    }
}

GRAPH_TEST(floats_round_in_their_own_type) {
    firth_node *x = add_scalar(g, "x", FIRTH_F32);
    firth_node *third = firth_binary(g, FIRTH_DIVIDE, x, firth_number(g, FIRTH_F32, 3));
    firth_return(g, 1, 1, NODES(firth_call_math(g, FIRTH_MATH_POW, NODES(x, third))));
    volatile float value = 2.7F;
    assert_true(run(g, &(firth_argument){.scalar.f32 = value}).f32 == powf(value, value / 3));
}

GRAPH_TEST(loops_run_and_accesses_are_checked) {
    float a[] = {1, 2, 4};
    firth_argument array = {.elements = a, .length = 3};
    build_array_sum(g);
    assert_true(run(g, (firth_argument[]){integer(3), array}).f32 == 7);
    assert_true(run(g, (firth_argument[]){integer(-1), array}).f32 == 0);
    assert_fails(g, (firth_argument[]){integer(4), array},
                 "f.c:4:1: error: read of element 3 of a, which has 3 elements");
}

GRAPH_TEST(divisions_trap) {
    firth_node *a = add_scalar(g, "a", FIRTH_I32), *b = add_scalar(g, "b", FIRTH_I32);
    firth_return(g, 1, 1, NODES(firth_binary(g, FIRTH_DIVIDE, a, b)));
    assert_fails(g, (firth_argument[]){integer(1), integer(0)}, "f.c:1:1: error: division by zero");
    assert_fails(g, (firth_argument[]){integer(INT32_MIN), integer(-1)},
                 "f.c:1:1: error: the quotient overflows");
}

static firth_node *add_matrix(firth_graph *g, const char *name, int width) {
    firth_parameter parameter = {.name = name, .type = FIRTH_I32, .rank = 2};
    return firth_add_parameter(g, parameter, NODES(i64(g, 2), i64(g, width)));
}

GRAPH_TEST(swapped_arrays_keep_their_storage_and_extents) {
    firth_node *a = add_matrix(g, "a", 1), *b = add_matrix(g, "b", 2);
    firth_node *trip = firth_begin_fork(g, i64(g, 5), i64(g, 8));
    a = firth_carry(g, a), b = firth_carry(g, b);
    firth_node *value = firth_narrow(g, FIRTH_I32, trip);
    firth_set_next(b, firth_write(g, a, NODES(i32(g, 1), i32(g, 0)), value));
    firth_set_next(a, b);
    firth_end_fork(g);
    firth_return(g, 0, 2, NODES(a, b));
    int32_t narrow[2] = {0}, wide[4] = {0};
    run(g, (firth_argument[]){{.elements = narrow, .length = 2}, {.elements = wide, .length = 4}});
    assert_memory_equal(narrow, ((int32_t[]){0, 7}), sizeof narrow);
    assert_memory_equal(wide, ((int32_t[]){0, 0, 6, 0}), sizeof wide);
}

/* Each trip touches a new page, so keeping them all would take 1.6 GB. */
GRAPH_TEST(arrays_of_past_trips_are_freed) {
    enum { TRIPS = 400000 };
    firth_node *size = i64(g, 512), *zero = i64(g, 0);
    firth_node *last = firth_write(g, firth_new_array(g, FIRTH_I64, 1, &size), &zero, zero);
    firth_begin_fork(g, zero, i64(g, TRIPS));
    last = firth_carry(g, last);
    firth_node *fresh = firth_new_array(g, FIRTH_I64, 1, &size);
    firth_set_next(last, firth_write(g, fresh, &zero, plus(g, firth_read(g, last, &zero), 1)));
    firth_end_fork(g);
    firth_return(g, 1, 1, NODES(firth_read(g, last, &zero)));
    assert_int_equal(run(g, NULL).integer, TRIPS);
    struct rusage usage;
    assert_int_equal(getrusage(RUSAGE_SELF, &usage), 0);
    assert_in_range(usage.ru_maxrss, 0, 800 * 1024);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_behave_as_in_c),
        cmocka_unit_test(floats_round_in_their_own_type),
        cmocka_unit_test(loops_run_and_accesses_are_checked),
        cmocka_unit_test(divisions_trap),
        cmocka_unit_test(swapped_arrays_keep_their_storage_and_extents),
        cmocka_unit_test(arrays_of_past_trips_are_freed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

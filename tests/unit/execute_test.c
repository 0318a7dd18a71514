/* The interpreter of programs must catch what a wrong lowering does. */
#include "graphs.h"

#include "ir/execute.h"
#include "ir/expression.h"

#include <stdlib.h>

/* A program without inputs, whose result y has two i64 elements. */
static firth_program new_program(firth_arena *arena) {
    firth_program p = {.code = firth_new_code(arena, "test"), .location = {.file = "m.onnx"}};
    firth_variable *y =
        firth_new_buffer(p.code, "y", FIRTH_I64, 1, FIRTH_ARGUMENTS(firth_index(p.code, 2)));
    y->role = FIRTH_OUTPUT;
    FIRTH_PUSH(arena, p.code->outputs, y);
    FIRTH_PUSH(arena, p.results, (firth_tensor_port){.name = "y", FIRTH_INT64, 1});
    firth_add_declare(p.code, &p.code->body, y);
    return p;
}

static firth_node *at(firth_code *c, firth_variable *array, int64_t index) {
    return firth_element(c, array, FIRTH_ARGUMENTS(firth_index(c, index)));
}

static void set_y(firth_code *c, int64_t index, firth_node *value) {
    firth_add_assign(c, &c->body, at(c, c->outputs.items[0], index), value)->location =
        (firth_location){.file = "m.onnx", .node = "node 7"};
}

static void assert_caught(const firth_program *p, const char *phrase) {
    void *result = NULL;
    long long extents[1][FIRTH_MAX_RANK];
    int outcome;
    firth_error error;
    firth_call_frame frame = {.results = &result, .extents = extents};
    assert_int_equal(firth_execute(p, &frame, &outcome, &error), FIRTH_INTERNAL_ERROR);
    if (!strstr(error.message, phrase)) fail_msg("no '%s' in: %s", phrase, error.message);
}

GRAPH_TEST(an_index_out_of_bounds_names_its_node) {
    firth_program p = new_program(g->arena);
    set_y(p.code, 2, firth_index(p.code, 1));
    assert_caught(&p, "node 7: error: internal error: index 2 is outside axis 0 of y");
}

GRAPH_TEST(a_declaration_forgets_the_elements) {
    firth_program p = new_program(g->arena);
    firth_variable *y = p.code->outputs.items[0];
    set_y(p.code, 0, firth_index(p.code, 1));
    firth_add_declare(p.code, &p.code->body, y);
    set_y(p.code, 1, at(p.code, y, 0));
    assert_caught(&p, "element 0 of y is read before it is written");
}

GRAPH_TEST(a_result_must_be_whole) {
    firth_program p = new_program(g->arena);
    set_y(p.code, 0, firth_index(p.code, 1));
    assert_caught(&p, "the result y is not written in full");
}

/* As a tree, the expression has 2^60 leaves. */
GRAPH_TEST(a_shared_node_is_computed_once) {
    firth_program p = new_program(g->arena);
    set_y(p.code, 0, firth_index(p.code, 3));
    firth_node *value = at(p.code, p.code->outputs.items[0], 0);
    uint64_t wanted = 3;
    for (int i = 0; i < 60; i++) {
        value = firth_binary(p.code->pool, FIRTH_MULTIPLY, value, value);
        wanted *= wanted;
    }
    set_y(p.code, 1, value);
    void *result = NULL;
    long long extents[1][FIRTH_MAX_RANK];
    int outcome;
    firth_error error;
    firth_call_frame frame = {.results = &result, .extents = extents};
    assert_int_equal(firth_execute(&p, &frame, &outcome, &error), FIRTH_OK);
    assert_true(outcome == FIRTH_RAN && extents[0][0] == 2 && ((uint64_t *)result)[1] == wanted);
    free(result);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_index_out_of_bounds_names_its_node),
        cmocka_unit_test(a_declaration_forgets_the_elements),
        cmocka_unit_test(a_result_must_be_whole),
        cmocka_unit_test(a_shared_node_is_computed_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

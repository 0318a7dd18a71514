#include "graphs.h"

static void assert_rejected(const firth_graph *g, const char *complaint) {
    firth_error error;
    assert_int_equal(firth_verify(g, &error), FIRTH_INTERNAL_ERROR);
    if (!strstr(error.message, complaint)) fail_msg("rejected for: %s", error.message);
}

static void assert_rejected_with(firth_graph *g, firth_node *result, const char *complaint) {
    firth_return(g, result->rank == 0, 1, &result);
    assert_rejected(g, complaint);
}

static firth_node *write_zero(firth_graph *g, firth_node *array) {
    return firth_write(g, array, NODES(i32(g, 0)), i32(g, 0));
}

GRAPH_TEST(a_value_cannot_leave_its_side) {
    firth_begin_if(g, add_scalar(g, "flag", FIRTH_BOOL));
    firth_node *inside = i32(g, 1);
    firth_begin_else(g);
    firth_end_if(g);
    assert_rejected_with(g, inside, "not visible");
}

GRAPH_TEST(a_phi_takes_each_input_from_its_own_side) {
    firth_begin_if(g, add_scalar(g, "flag", FIRTH_BOOL));
    firth_node *if_true = i32(g, 1);
    firth_begin_else(g);
    firth_node *if_false = i32(g, 2);
    firth_end_if(g);
    assert_rejected_with(g, firth_phi(g, if_false, if_true), "not visible");
}

GRAPH_TEST(a_thread_id_cannot_leave_its_fork) {
    firth_node *index = firth_begin_fork(g, i64(g, 0), i64(g, 2));
    firth_end_fork(g);
    assert_rejected_with(g, index, "not visible");
}

GRAPH_TEST(phis_follow_their_region) {
    firth_node *flag = add_scalar(g, "flag", FIRTH_BOOL);
    firth_begin_loop(g);
    firth_node *late = firth_carry(g, i32(g, 0));
    firth_test_loop(g, flag);
    firth_end_loop(g);
    assert_rejected_with(g, late, "cannot follow");
}

GRAPH_TEST(an_old_version_cannot_be_read) {
    firth_node *a = add_array(g, "a", FIRTH_I32);
    firth_begin_if(g, add_scalar(g, "flag", FIRTH_BOOL));
    write_zero(g, a);
    firth_begin_else(g);
    firth_end_if(g);
    assert_rejected_with(g, firth_read(g, a, NODES(i32(g, 0))), "old version");
}

GRAPH_TEST(a_loop_carries_what_it_writes) {
    firth_node *a = add_array(g, "a", FIRTH_I32);
    firth_begin_fork(g, i64(g, 0), i64(g, 2));
    write_zero(g, a);
    firth_end_fork(g);
    assert_rejected_with(g, i32(g, 0), "does not carry");
}

GRAPH_TEST(two_reduces_cannot_share_a_version) {
    firth_node *a = add_array(g, "a", FIRTH_I32);
    firth_begin_fork(g, i64(g, 0), i64(g, 2));
    firth_carry(g, a);
    a = firth_carry(g, a);
    firth_end_fork(g);
    assert_rejected_with(g, a, "old version");
}

GRAPH_TEST(operands_have_one_type) {
    firth_node *n = add_scalar(g, "n", FIRTH_I32);
    assert_rejected_with(g, firth_binary(g, FIRTH_ADD, n, i64(g, 1)), "wrong types");
}

GRAPH_TEST(control_is_closed) {
    firth_begin_fork(g, i64(g, 0), i64(g, 2));
    assert_rejected_with(g, i32(g, 0), "out of place");
}

GRAPH_TEST(callees_are_checked_too) {
    firth_graph *callee = new_graph(g->arena);
    firth_return(callee, 1, 1, NODES(i32(g, 0)));
    assert_rejected_with(g, firth_result(g, firth_call(g, callee, NULL), 0), "outside the graph");
}

GRAPH_TEST(every_control_edge_is_checked) {
    build_array_sum(g);
    for (int id = 1; id < g->nodes.count; id++) {
        firth_node *node = verified(g)->nodes.items[id], *control = node->control;
        node->control = node;
        assert_rejected(g, "is broken");
        node->control = control;
    }
    const firth_node *region = find_op(g, FIRTH_REGION);
    region->inputs[1] = region->inputs[0];
    assert_rejected(g, "out of place");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_value_cannot_leave_its_side),
        cmocka_unit_test(a_phi_takes_each_input_from_its_own_side),
        cmocka_unit_test(a_thread_id_cannot_leave_its_fork),
        cmocka_unit_test(phis_follow_their_region),
        cmocka_unit_test(an_old_version_cannot_be_read),
        cmocka_unit_test(a_loop_carries_what_it_writes),
        cmocka_unit_test(two_reduces_cannot_share_a_version),
        cmocka_unit_test(operands_have_one_type),
        cmocka_unit_test(control_is_closed),
        cmocka_unit_test(callees_are_checked_too),
        cmocka_unit_test(every_control_edge_is_checked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* That each pass does its job. That it keeps results is the business of the random tests. */
#include "graphs.h"

#include "opt/passes.h"

/* for (i = first; i < bound; i++), carrying one more value. */
typedef struct loop {
    firth_node *i, *carried;
} loop;

static loop begin_for(firth_graph *g, firth_node *first, firth_node *bound, firth_node *initial) {
    firth_begin_loop(g);
    loop l = {.i = firth_carry(g, first)};
    l.carried = firth_carry(g, initial);
    firth_test_loop(g, firth_binary(g, FIRTH_LT, l.i, bound));
    return l;
}

static firth_node *end_for(firth_graph *g, loop l, firth_node *next) {
    firth_set_next(l.i, plus(g, l.i, 1));
    firth_set_next(l.carried, next);
    firth_end_loop(g);
    return l.carried;
}

static const firth_graph *finish(firth_graph *g, firth_node *value) {
    firth_return(g, value->rank == 0, 1, &value);
    return verified(g);
}

GRAPH_TEST(prune_sees_through_nested_cycles) {
    firth_node *n = add_scalar(g, "n", FIRTH_I32), *x = add_scalar(g, "x", FIRTH_I32);
    loop outer = begin_for(g, i32(g, 0), n, x);
    loop inner = begin_for(g, i32(g, 0), n, outer.carried);
    firth_begin_if(g, firth_binary(g, FIRTH_LT, inner.i, outer.i));
    firth_begin_else(g);
    firth_end_if(g);
    firth_node *same = end_for(g, outer, end_for(g, inner, firth_phi(g, x, inner.carried)));
    const firth_graph *pruned = verified(firth_prune(finish(g, same)));
    assert_int_equal(count_op(pruned, FIRTH_REGION), 0);
    assert_string_equal(find_op(pruned, FIRTH_RETURN)->inputs[0]->name, "x");
}

GRAPH_TEST(a_sum_becomes_a_fork_with_plain_subscripts) {
    build_array_sum(g);
    assert_int_equal(count_op(firth_prune(g), FIRTH_PHI), 2);
    const firth_graph *forked = verified(firth_forkify(g));
    const firth_node *fork = find_op(forked, FIRTH_FORK), *read = find_op(forked, FIRTH_READ);
    assert_int_equal(fork->location.line, 3);
    assert_int_equal(read->location.line, 4);
    assert_true(firth_is_constant(fork->inputs[0], 0));
    assert_string_equal(fork->inputs[1]->inputs[0]->name, "n");
    assert_int_equal(read->inputs[1]->inputs[0]->op, FIRTH_THREAD_ID);
    assert_int_equal(count_op(forked, FIRTH_REDUCE), 1);
    assert_string_equal(find_op(forked, FIRTH_REDUCE)->name, "sum");
}

GRAPH_TEST(a_counter_of_a_nest_gets_a_closed_form) {
    firth_node *n = add_scalar(g, "n", FIRTH_I32), *m = add_scalar(g, "m", FIRTH_I32);
    firth_node *zero = i32(g, 0);
    loop outer = begin_for(g, zero, n, zero), inner = begin_for(g, zero, m, outer.carried);
    firth_node *count = end_for(g, outer, end_for(g, inner, plus(g, inner.carried, 1)));
    const firth_graph *closed = firth_forkify(finish(g, count));
    assert_int_equal(count_op(closed, FIRTH_FORK) + count_loops(closed), 0);
    assert_int_equal(run(closed, (firth_argument[]){integer(3), integer(5)}).integer, 15);
    assert_int_equal(run(closed, (firth_argument[]){integer(-3), integer(-5)}).integer, 0);
}

/* for (i = 0; i < bounds[0]; i++) out[i] = 0; */
static bool bound_is_hoisted(firth_arena *arena, firth_type type, bool is_restrict) {
    firth_graph *g = new_graph(arena);
    firth_node *bounds = add_array(g, "bounds", FIRTH_I32), *out = add_array(g, "out", type);
    g->parameters.items[1].is_restrict = is_restrict;
    firth_node *zero = i32(g, 0);
    firth_begin_loop(g);
    loop l = {.i = firth_carry(g, zero)};
    l.carried = firth_carry(g, out);
    firth_test_loop(g, firth_binary(g, FIRTH_LT, l.i, firth_read(g, bounds, &zero)));
    out = end_for(g, l, firth_write(g, l.carried, &l.i, firth_number(g, type, 0)));
    return count_loops(verified(firth_forkify(finish(g, out)))) == 0;
}

GRAPH_TEST(a_bound_in_memory_is_hoisted_unless_it_could_be_written) {
    assert_true(bound_is_hoisted(g->arena, FIRTH_F32, false));
    assert_true(bound_is_hoisted(g->arena, FIRTH_I32, true));
    assert_false(bound_is_hoisted(g->arena, FIRTH_U32, false));
    assert_false(bound_is_hoisted(g->arena, FIRTH_U8, false));
}

GRAPH_TEST(nested_size_t_loops_have_plain_bounds) {
    firth_node *n = add_scalar(g, "n", FIRTH_U64), *a = add_array(g, "a", FIRTH_U64);
    loop outer = begin_for(g, firth_number(g, FIRTH_U64, 0), n, a);
    loop inner = begin_for(g, plus(g, outer.i, 1), n, outer.carried);
    a = end_for(g, outer, end_for(g, inner, firth_write(g, inner.carried, &inner.i, outer.i)));
    const firth_graph *forked = verified(firth_forkify(finish(g, a)));
    assert_int_equal(count_op(forked, FIRTH_FORK), 2);
    assert_int_equal(count_op(forked, FIRTH_SELECT), 0);
}

/* for (i = high; i >= low; i -= step) trips++, over the range of no data at all. */
GRAPH_TEST(a_range_between_sentinels_is_empty) {
    for (int step = 1; step <= 2; step++) {
        firth_graph *f = new_graph(g->arena);
        firth_node *range = add_array(f, "range", FIRTH_I64), *zero = i32(f, 0);
        firth_node *low = firth_read(f, range, &zero);
        firth_node *high = firth_read(f, range, NODES(i32(f, 1)));
        firth_begin_loop(f);
        firth_node *i = firth_carry(f, high), *trips = firth_carry(f, zero);
        firth_test_loop(f, firth_binary(f, FIRTH_LE, low, i));
        firth_set_next(i, plus(f, i, -step));
        firth_set_next(trips, plus(f, trips, 1));
        firth_end_loop(f);
        const firth_graph *forked = firth_forkify(finish(f, trips));
        int64_t nothing[] = {INT64_MAX, INT64_MIN}, six[] = {INT64_MAX - 5, INT64_MAX};
        assert_int_equal(count_loops(forked), 0);
        assert_int_equal(run(forked, &(firth_argument){.elements = nothing, .length = 2}).integer,
                         0);
        assert_int_equal(run(forked, &(firth_argument){.elements = six, .length = 2}).integer,
                         6 / step);
    }
}

/* x < y ? op(y, x) : x */
static int branches_left(firth_arena *arena, firth_type type, firth_op op) {
    firth_graph *g = new_graph(arena);
    firth_node *x = add_scalar(g, "x", type), *y = add_scalar(g, "y", type);
    firth_begin_if(g, firth_binary(g, FIRTH_LT, x, y));
    firth_node *changed = firth_binary(g, op, y, x);
    firth_begin_else(g);
    firth_end_if(g);
    return count_op(verified(firth_simplify(finish(g, firth_phi(g, changed, x)))), FIRTH_IF);
}

GRAPH_TEST(only_safe_branches_become_selects) {
    assert_int_equal(branches_left(g->arena, FIRTH_F32, FIRTH_DIVIDE), 0);
    assert_int_equal(branches_left(g->arena, FIRTH_I32, FIRTH_ADD), 0);
    assert_int_equal(branches_left(g->arena, FIRTH_I32, FIRTH_DIVIDE), 1);
}

GRAPH_TEST(writes_to_one_element_become_one) {
    firth_node *i = add_scalar(g, "i", FIRTH_I32), *a = add_array(g, "a", FIRTH_I32);
    firth_begin_if(g, add_scalar(g, "flag", FIRTH_BOOL));
    firth_node *if_true = firth_write(g, a, NODES(plus(g, i, 1)), i);
    firth_begin_else(g);
    firth_node *if_false = firth_write(g, a, NODES(plus(g, i, 1)), i32(g, 7));
    firth_end_if(g);
    const firth_graph *simple = firth_simplify(finish(g, firth_phi(g, if_true, if_false)));
    assert_int_equal(count_op(verified(simple), FIRTH_IF), 0);
    assert_int_equal(find_op(simple, FIRTH_WRITE)->inputs[2]->op, FIRTH_SELECT);
}

GRAPH_TEST(a_fixed_size_unrolls_only_if_small) {
    build_array_sum(g);
    const firth_graph *forked = firth_forkify(g), *three = firth_specialise(forked, 0, 3);
    assert_true(three->parameters.items[0].is_fixed);
    assert_int_equal(count_op(verified(firth_unroll(three)), FIRTH_READ), 3);
    assert_int_equal(count_op(firth_unroll(firth_specialise(forked, 0, 9)), FIRTH_FORK), 1);
    assert_int_equal(count_op(firth_simplify(firth_specialise(forked, 0, 0)), FIRTH_FORK), 0);
}

/* for (k = 0; k < 3; k++) for (i = 0; i < n; i++) t[k] += i; return t[2]; */
static const firth_graph *optimise_nest(firth_arena *arena, bool is_local) {
    firth_graph *g = new_graph(arena);
    firth_node *n = add_scalar(g, "n", FIRTH_I32), *zero = i32(g, 0), *three = i32(g, 3);
    firth_node *t =
        is_local ? firth_new_array(g, FIRTH_I32, 1, &three) : add_array(g, "t", FIRTH_I32);
    loop outer = begin_for(g, zero, three, t), inner = begin_for(g, zero, n, outer.carried);
    firth_node *sum = firth_binary(g, FIRTH_ADD, firth_read(g, inner.carried, &outer.i), inner.i);
    t = end_for(g, outer, end_for(g, inner, firth_write(g, inner.carried, &outer.i, sum)));
    finish(g, firth_read(g, t, NODES(i32(g, 2))));
    return verified(firth_scalarise(firth_unroll(firth_forkify(g))));
}

GRAPH_TEST(an_outer_fork_unrolls_only_to_free_a_local_array) {
    assert_int_equal(count_op(optimise_nest(g->arena, false), FIRTH_FORK), 2);
    const firth_graph *scalar = optimise_nest(g->arena, true);
    assert_int_equal(count_op(scalar, FIRTH_ALLOCATE), 0);
    assert_int_equal(run(scalar, (firth_argument[]){integer(5)}).integer, 10);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(prune_sees_through_nested_cycles),
        cmocka_unit_test(a_sum_becomes_a_fork_with_plain_subscripts),
        cmocka_unit_test(a_counter_of_a_nest_gets_a_closed_form),
        cmocka_unit_test(a_bound_in_memory_is_hoisted_unless_it_could_be_written),
        cmocka_unit_test(nested_size_t_loops_have_plain_bounds),
        cmocka_unit_test(a_range_between_sentinels_is_empty),
        cmocka_unit_test(only_safe_branches_become_selects),
        cmocka_unit_test(writes_to_one_element_become_one),
        cmocka_unit_test(a_fixed_size_unrolls_only_if_small),
        cmocka_unit_test(an_outer_fork_unrolls_only_to_free_a_local_array),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

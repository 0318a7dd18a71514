/* Shorthands for tests that build, run and compare graphs. */
#ifndef FIRTH_TESTS_GRAPHS_H
#define FIRTH_TESTS_GRAPHS_H

#include "ir/build.h"
#include "ir/interpret.h"
#include "ir/show.h"
#include "ir/verify.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

/* Defines a cmocka test whose body is given a fresh graph `g`. */
#define GRAPH_TEST(name)                                                                           \
    static void name##_on(firth_graph *g);                                                         \
    static firth_status name##_in(firth_arena *arena, void *data, firth_error *error) {            \
        (void)data, (void)error;                                                                   \
        name##_on(new_graph(arena));                                                               \
        return FIRTH_OK;                                                                           \
    }                                                                                              \
    static void name(void **state) {                                                               \
        firth_error error;                                                                         \
        assert_int_equal(firth_with_arena(name##_in, state, &error), FIRTH_OK);                    \
    }                                                                                              \
    static void name##_on(firth_graph *g)

#define NODES(...) ((firth_node *[]){__VA_ARGS__})

static inline firth_graph *new_graph(firth_arena *arena) {
    return firth_new_graph(arena, "f", (firth_location){"f.c", 1, 1, NULL});
}

static inline firth_node *i32(firth_graph *g, int64_t value) {
    return firth_number(g, FIRTH_I32, value);
}

static inline firth_node *i64(firth_graph *g, int64_t value) {
    return firth_number(g, FIRTH_I64, value);
}

static inline firth_node *plus(firth_graph *g, firth_node *node, int64_t amount) {
    return firth_binary(g, FIRTH_ADD, node, firth_number(g, node->type, amount));
}

static inline firth_node *add_scalar(firth_graph *g, const char *name, firth_type type) {
    return firth_add_parameter(g, (firth_parameter){.name = name, .type = type}, NULL);
}

static inline firth_node *add_array(firth_graph *g, const char *name, firth_type type) {
    firth_parameter parameter = {.name = name, .type = type, .rank = 1};
    return firth_add_parameter(g, parameter, NODES(i64(g, FIRTH_UNKNOWN_EXTENT)));
}

static inline firth_argument integer(int64_t value) {
    return (firth_argument){.scalar = {.integer = value}};
}

static inline int count_op(const firth_graph *g, firth_op op) {
    int count = 0;
    for (int id = 0; id < g->nodes.count; id++)
        count += g->nodes.items[id]->op == op;
    return count;
}

static inline int count_loops(const firth_graph *g) {
    int count = 0;
    for (int id = 0; id < g->nodes.count; id++)
        count += g->nodes.items[id]->op == FIRTH_REGION && g->nodes.items[id]->is_loop;
    return count;
}

static inline const firth_node *find_op(const firth_graph *g, firth_op op) {
    for (int id = 0; id < g->nodes.count; id++)
        if (g->nodes.items[id]->op == op) return g->nodes.items[id];
    fail_msg("there is no %s", firth_op_name(op));
    return g->nodes.items[0];
}

static inline const char *shown(const firth_graph *g) {
    firth_text text = {.arena = g->arena};
    firth_show_graph(&text, g);
    return firth_string(&text);
}

static inline const firth_graph *verified(const firth_graph *g) {
    firth_error error;
    if (firth_verify(g, &error) != FIRTH_OK) fail_msg("%s\n%s", error.message, shown(g));
    return g;
}

/* The first result of a graph that must run. */
static inline firth_scalar run(const firth_graph *g, const firth_argument *arguments) {
    firth_scalar results[8] = {{0}};
    firth_error error;
    if (firth_interpret(verified(g), arguments, results, &error) != FIRTH_OK)
        fail_msg("%s", error.message);
    return results[0];
}

/* float sum(int n, const float *a), as a front end would build it. */
static inline void build_array_sum(firth_graph *g) {
    firth_node *n = add_scalar(g, "n", FIRTH_I32), *a = add_array(g, "a", FIRTH_F32);
    firth_node *i = i32(g, 0), *sum = firth_number(g, FIRTH_F32, 0);
    g->here.line = 3;
    firth_begin_loop(g);
    n = firth_carry(g, n), a = firth_carry(g, a), i = firth_carry(g, i), sum = firth_carry(g, sum);
    i->name = "i", sum->name = "sum";
    firth_test_loop(g, firth_binary(g, FIRTH_LT, i, n));
    g->here.line = 4;
    firth_set_next(sum, firth_binary(g, FIRTH_ADD, sum, firth_read(g, a, &i)));
    firth_set_next(i, plus(g, i, 1));
    firth_end_loop(g);
    firth_return(g, 1, 1, &sum);
}

#endif

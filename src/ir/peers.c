#include "ir/peers.h"

#include "ir/expression.h"
#include "ir/external.h"

enum { OWN = 3, ALL }; /* the places of a whole sum's arrays among its arguments */

typedef struct call {
    firth_code *code;
    firth_external *function;
    firth_step *step;
} call;

static void add_argument(call k, firth_node *value, firth_formal formal) {
    FIRTH_PUSH(k.code->pool->arena, k.function->formals, formal);
    FIRTH_PUSH(k.code->arena, k.step->arguments, value);
}

static call add_call(firth_code *c, firth_block *block, const char *symbol, firth_node *peers) {
    firth_external *function = FIRTH_NEW(c->pool->arena, firth_external);
    function->name = function->symbol = symbol;
    call k = {c, function,
              firth_add_step(c, block, (firth_step){FIRTH_STEP_CALL, .external = function})};
    add_argument(k, peers, (firth_formal){"peers", .is_read = true});
    return k;
}

static void describe_numbers(call k, const firth_variable *array) {
    firth_code *c = k.code;
    add_argument(k, firth_element_count(c, array), (firth_formal){"count", .is_read = true});
    add_argument(k, firth_number(c->pool, FIRTH_I32, array->type == FIRTH_F64),
                 (firth_formal){"is_double", .is_read = true});
}

static void add_array(call k, firth_variable *array, bool is_read, bool is_written) {
    add_argument(k, firth_address(k.code, array, NULL),
                 (firth_formal){array->name, is_read, is_written, 0});
}

void firth_add_start_of_sum(firth_code *c, firth_block *block, firth_node *peers,
                            firth_variable *array) {
    call k = add_call(c, block, "firth_start_sum", peers);
    describe_numbers(k, array);
    add_array(k, array, true, true);
}

void firth_add_end_of_sums(firth_code *c, firth_block *block, firth_node *peers,
                           firth_variables arrays) {
    call k = add_call(c, block, "firth_finish_sums", peers);
    FIRTH_EACH (array, arrays)
        add_array(k, *array, true, true);
}

void firth_add_sum_over_peers(firth_code *c, firth_block *block, firth_node *peers,
                              firth_variable *own, firth_variable *all, firth_location location) {
    firth_arena *arena = c->pool->arena;
    call k = add_call(c, block, "firth_sum_over_peers", peers);
    k.step->location = k.function->location = location;
    describe_numbers(k, own);
    add_array(k, own, true, false);
    add_array(k, all, false, true);

    firth_external *rule = FIRTH_NEW(arena, firth_external);
    rule->name = rule->symbol = "firth_sum_over_peers_vjp";
    FIRTH_EACH (formal, k.function->formals)
        FIRTH_PUSH(arena, rule->formals, *formal);
    FIRTH_PUSH(arena, rule->formals, (firth_formal){"d_all", .is_read = true, .of = ALL});
    FIRTH_PUSH(arena, rule->formals, (firth_formal){"d_own", .is_written = true, .of = OWN});
    k.function->vjp = rule;
}

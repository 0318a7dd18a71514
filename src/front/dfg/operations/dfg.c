/* The operations of the dfg dialect. Those that join processes mean something only to elaborate.c,
 * and dfg.loop only to behaviour.c. */
#include "front/dfg/lower/lowering.h"
#include "front/dfg/text/parser.h"

#include <inttypes.h>

#define MOST_CAPACITY (INT64_C(1) << 40)

/* Tokens. */

static void parse_pull(dfg_parser *p, dfg_op *op) {
    firth_dfg_parse_end(p, op, DFG_RECEIVER);
    const dfg_type *type = firth_dfg_parse_tail(p, op);
    firth_dfg_check_operand(p, op, 0, type);
    firth_dfg_add_result(p->m, op, type);
}

static void check_pair(dfg_parser *p, dfg_op *op) {
    const dfg_type *type = firth_dfg_parse_tail(p, op);
    firth_dfg_check_operand(p, op, 0, type);
    firth_dfg_check_operand(p, op, 1, type);
}

static void parse_push(dfg_parser *p, dfg_op *op) {
    firth_dfg_expect(p, "(");
    firth_dfg_parse_operand(p, op);
    firth_dfg_expect(p, ")");
    firth_dfg_parse_end(p, op, DFG_SENDER);
    check_pair(p, op);
}

/* Gives the number of the token whose turn it is. */
static firth_node *take_turn(dfg_lowering *l, const dfg_port *port) {
    firth_node *number = port->count->version;
    firth_dfg_put(l, port->turns, number, firth_number(l->g, FIRTH_BOOL, true));
    port->count->version = firth_binary(l->g, FIRTH_ADD, number, firth_dfg_index(l, 1));
    return number;
}

static void lower_pull(dfg_lowering *l, const dfg_op *op) {
    const dfg_port *port = &l->ports[firth_dfg_operand(l, op, 0)->port];
    firth_node *at[] = {take_turn(l, port), firth_dfg_index(l, 0)};
    if (!firth_dfg_is_array(firth_dfg_result_type(op, 0))) {
        *firth_dfg_result(l, op, 0) =
            (dfg_binding){.scalar = firth_read(l->g, port->tokens->version, at)};
        return;
    }
    dfg_store *store = firth_dfg_store_for(l, op->results.items[0]);
    dfg_nest nest = firth_dfg_open_nest(l, 1, &store->length, store);
    at[1] = nest.flat;
    firth_dfg_put(l, store, nest.flat, firth_read(l->g, port->tokens->version, at));
    firth_dfg_close_nest(l, &nest);
    *firth_dfg_result(l, op, 0) = firth_dfg_owner(store);
}

static void lower_push(dfg_lowering *l, const dfg_op *op) {
    const dfg_port *port = &l->ports[firth_dfg_operand(l, op, 1)->port];
    firth_node *number = take_turn(l, port);
    dfg_nest nest = firth_dfg_open_nest(l, 1, &port->tokens->length, port->tokens);
    firth_node *value = firth_dfg_get(l, firth_dfg_operand(l, op, 0), nest.flat);
    port->tokens->version =
        firth_write(l->g, port->tokens->version, (firth_node *[]){number, nest.flat}, value);
    firth_dfg_close_nest(l, &nest);
}

void firth_dfg_lower_nothing(dfg_lowering *l, const dfg_op *op) {
    (void)l;
    (void)op;
}

/* It stands for a push to each output. */
static void parse_output(dfg_parser *p, dfg_op *op) {
    const dfg_op *owner = op->parent->owner;
    firth_dfg_require(p, op,
                      p->is_operator && owner && owner->parent == p->definition->body &&
                          !owner->rule->lower,
                      "belongs directly in the body of an operator");
    FIRTH_EACH (other, op->parent->ops)
        firth_dfg_require(p, op, *other == op || (*other)->rule != op->rule,
                          "may appear only once");
    firth_dfg_parse_typed_operands(p, op);
    firth_dfg_check_given(p, op, 0, p->definition->outputs);
    for (int i = 0; i < op->operands.count; i++)
        firth_dfg_add_push(p->m, op->parent, op->operands.items[i], p->definition->outputs.items[i],
                           op->mentions.items[i]);
}

/* Loops. */

/* The ends that a loop lists change nothing, since any pull that fails ends the process. */
static void parse_watched(dfg_parser *p, const dfg_op *loop, const char *keyword, dfg_role role) {
    dfg_op list = {.name = loop->name};
    if (!firth_dfg_accept(p, keyword)) return;
    firth_dfg_expect(p, "(");
    while (firth_dfg_has_item(p, list.operands.count, ")")) {
        firth_dfg_parse_end(p, &list, role)->uses.count--;
        if (firth_dfg_accept(p, ":"))
            firth_dfg_check_operand(p, &list, list.operands.count - 1, firth_dfg_parse_type(p));
    }
}

/* `%s: T` names both the first value and the carried one. */
static void parse_state(dfg_parser *p, dfg_op *op, dfg_region *body) {
    dfg_parser before = *p;
    dfg_value *carried = firth_dfg_parse_new_value(p);
    if (!firth_dfg_accept(p, "=")) *p = before;
    carried->type = firth_dfg_parse_operand(p, op)->type;
    if (firth_dfg_accept(p, ":"))
        firth_dfg_check_operand(p, op, op->operands.count - 1, firth_dfg_parse_type(p));
    FIRTH_PUSH(p->arena, body->arguments, carried);
}

static void parse_loop(dfg_parser *p, dfg_op *op) {
    firth_dfg_require(p, op,
                      p->definition->sort == DFG_PROCESS && !p->is_operator && !op->parent->owner,
                      "belongs directly in the body of a dfg.process");
    parse_watched(p, op, "inputs", DFG_RECEIVER);
    parse_watched(p, op, "outputs", DFG_SENDER);
    dfg_region *body = firth_dfg_add_region(p->m, op, true);
    if (firth_dfg_accept(p, "iter_args")) {
        firth_dfg_expect(p, "(");
        while (firth_dfg_has_item(p, op->operands.count, ")"))
            parse_state(p, op, body);
    }
    firth_dfg_parse_region(p, body, true);
    firth_dfg_check_last(p, body, "dfg.yield", 0, body->arguments);
    firth_dfg_parse_attributes(p, op);
    firth_dfg_skip_location(p);
    if (*p->at && *p->at != '}')
        firth_dfg_refuse(p->m, firth_dfg_here(p),
                         "this would never run: a process ends when its dfg.loop does");
}

/* Wiring. */

static void check_wiring(dfg_parser *p, const dfg_op *op) {
    firth_dfg_require(p, op, p->definition->sort != DFG_PROCESS && !op->parent->owner,
                      "belongs directly in a dfg.region, or in the func.func that is the top");
    p->definition->is_network = true;
}

static void parse_channel(dfg_parser *p, dfg_op *op) {
    check_wiring(p, op);
    firth_dfg_expect(p, "(");
    if (!firth_dfg_accept(p, ")")) {
        const dfg_attribute *size = firth_dfg_parse_attribute(p);
        int64_t capacity = firth_dfg_integer_of(p->m, size);
        if (capacity < 1 || capacity > MOST_CAPACITY)
            firth_dfg_refuse(p->m, size->location,
                             "a channel's capacity is 1 to 2^40, not %" PRId64
                             "; without one it is unbounded",
                             capacity);
        FIRTH_PUSH(p->arena, op->numbers, capacity);
        firth_dfg_expect(p, ")");
    }
    const dfg_type *type = firth_dfg_parse_tail(p, op);
    firth_dfg_add_result(p->m, op, type)->role = DFG_SENDER;
    firth_dfg_add_result(p->m, op, type)->role = DFG_RECEIVER;
}

static void parse_ends(dfg_parser *p, dfg_op *op, const char *keyword, dfg_role role) {
    if (!firth_dfg_accept(p, keyword)) return;
    firth_dfg_expect(p, "(");
    for (int count = 0; firth_dfg_has_item(p, count, ")"); count++)
        firth_dfg_parse_end(p, op, role);
}

static void parse_instance(dfg_parser *p, dfg_op *op) {
    check_wiring(p, op);
    firth_dfg_accept(p, "offloaded");
    op->text = firth_dfg_symbol(p);
    parse_ends(p, op, "inputs", DFG_RECEIVER);
    op->code = op->operands.count;
    parse_ends(p, op, "outputs", DFG_SENDER);
    firth_dfg_parse_attributes(p, op);
    firth_dfg_expect(p, ":");
    dfg_signature signature = firth_dfg_parse_signature(p);
    firth_dfg_check_operands(p, op, 0, op->code, signature.inputs);
    firth_dfg_check_operands(p, op, op->code, op->operands.count, signature.results);
    FIRTH_PUSH(p->arena, p->definition->references, op);
}

static void parse_connection(dfg_parser *p, dfg_op *op) {
    check_wiring(p, op);
    dfg_role port = (dfg_role)op->rule->code;
    firth_dfg_parse_end(p, op, port);
    firth_dfg_expect(p, ",");
    firth_dfg_parse_end(p, op, port == DFG_SENDER ? DFG_RECEIVER : DFG_SENDER);
    check_pair(p, op);
}

const dfg_rule firth_dfg_dfg_rules[] = {
    {"dfg.pull", parse_pull, lower_pull, .flags = DFG_MOVES},
    {"dfg.push", parse_push, lower_push, .flags = DFG_MOVES},
    {"dfg.output", parse_output, firth_dfg_lower_nothing, .flags = DFG_MOVES},
    {"dfg.yield", firth_dfg_parse_typed_operands, .flags = DFG_ENDS},
    {"dfg.loop", parse_loop, .flags = DFG_MOVES},
    {"dfg.channel", parse_channel, .flags = DFG_WIRES},
    {"dfg.instantiate", parse_instance, .flags = DFG_WIRES, .code = DFG_PROCESS},
    {"dfg.embed", parse_instance, .flags = DFG_WIRES, .code = DFG_REGION},
    {"dfg.connect.input", parse_connection, .flags = DFG_WIRES, .code = DFG_RECEIVER},
    {"dfg.connect.output", parse_connection, .flags = DFG_WIRES, .code = DFG_SENDER},
    {0},
};

/* Calls, returns and assertions. A function with a body is expanded where it is called. */
#include "front/dfg/lower/lowering.h"
#include "front/dfg/text/parser.h"

static void parse_call(dfg_parser *p, dfg_op *op) {
    op->text = firth_dfg_symbol(p);
    firth_dfg_expect(p, "(");
    firth_dfg_parse_operands(p, op);
    firth_dfg_expect(p, ")");
    firth_dfg_parse_function_tail(p, op);
}

static void check_call(dfg_parser *p, dfg_op *op) {
    const dfg_attribute *callee = firth_dfg_find_attribute(op, "callee");
    firth_dfg_require(p, op, op->text || callee, "needs a callee");
    if (!op->text) op->text = callee->text;
    FIRTH_PUSH(p->arena, p->definition->references, op);
}

/* An array is only lent to the callee, unless the caller has no more use for it. */
static void lower_call(dfg_lowering *l, const dfg_op *op) {
    const dfg_region *body = op->target->body;
    if (!body) {
        firth_dfg_call_c(l, op);
        return;
    }
    for (int i = 0; i < op->operands.count; i++) {
        dfg_binding *argument = &l->bindings[body->arguments.items[i]->id];
        *argument = *firth_dfg_operand(l, op, i);
        argument->is_owner = firth_dfg_may_consume(l, op, op->operands.items[i]);
    }
    firth_dfg_lower_ops(l, body);
    for (int i = 0; i < op->results.count; i++)
        *firth_dfg_result(l, op, i) = firth_dfg_pass(l, body->last, i);
}

void firth_dfg_lower_pass(dfg_lowering *l, const dfg_op *op) {
    *firth_dfg_result(l, op, 0) = firth_dfg_pass(l, op, 0);
}

static void parse_assert(dfg_parser *p, dfg_op *op) {
    firth_dfg_parse_operand(p, op);
    firth_dfg_check_operand(p, op, 0, firth_dfg_named_type(p->m, "i1"));
    firth_dfg_expect(p, ",");
    op->text = firth_format(p->arena, "an assertion failed: %.200s", firth_dfg_string(p));
    firth_dfg_parse_attributes(p, op);
}

static void lower_assert(dfg_lowering *l, const dfg_op *op) {
    firth_dfg_raise(l, firth_unary(l->g, FIRTH_NOT, firth_dfg_operand(l, op, 0)->scalar), op->text);
}

const dfg_rule firth_dfg_func_rules[] = {
    {"func.call", parse_call, lower_call, DFG_MOVES, check_call, .code = DFG_FUNCTION},
    {"func.return", firth_dfg_parse_typed_operands, .flags = DFG_ENDS},
    {"cf.assert", parse_assert, lower_assert, .flags = 0},
    {0},
};

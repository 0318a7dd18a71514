/* Operations that apply one formula to scalars, or to each element of vectors and tensors. */
#include "front/dfg/lower/lowering.h"
#include "front/dfg/text/parser.h"

void firth_dfg_parse_elementwise(dfg_parser *p, dfg_op *op) {
    firth_dfg_parse_exactly(p, op, op->rule->arity);
    const dfg_type *type = firth_dfg_parse_tail(p, op);
    firth_dfg_check_operand(p, op, 0, type);
    firth_dfg_add_result(p->m, op, type);
}

void firth_dfg_parse_conversion(dfg_parser *p, dfg_op *op) {
    firth_dfg_parse_operand(p, op);
    firth_dfg_check_operand(p, op, 0, firth_dfg_parse_tail(p, op));
    firth_dfg_add_result(p->m, op, firth_dfg_parse_type_after(p, "to"));
}

void firth_dfg_check_counts(dfg_parser *p, const dfg_op *op, int operands, int results) {
    if (op->operands.count == operands && op->results.count == results) return;
    firth_dfg_complain(p, op, "has %s and %s", firth_dfg_count(p->m, operands, "operand"),
                       firth_dfg_count(p->m, results, "result"));
}

void firth_dfg_check_elements(dfg_parser *p, const dfg_op *op, const dfg_type *type,
                              dfg_kind kinds) {
    firth_dfg_check_kind(p, op, type->kind == DFG_MEMREF ? type : type->element, kinds);
}

void firth_dfg_check_elementwise(dfg_parser *p, dfg_op *op) {
    firth_dfg_check_counts(p, op, op->rule->arity, 1);
    for (int i = 0; i < op->operands.count; i++)
        firth_dfg_check_operand(p, op, i, firth_dfg_result_type(op, 0));
    firth_dfg_check_elements(p, op, firth_dfg_result_type(op, 0), op->rule->from);
}

static firth_node *compute(dfg_lowering *l, const dfg_op *op, int result, firth_node *flat) {
    dfg_terms terms = {
        l, l->g, op, op->rule->code, result, .type = firth_dfg_result_type(op, result)->form.type};
    for (int i = 0; i < op->operands.count; i++)
        terms.x[i] = firth_dfg_get(l, firth_dfg_operand(l, op, i), flat);
    return op->rule->formula(&terms);
}

void firth_dfg_lower_elementwise(dfg_lowering *l, const dfg_op *op) {
    bool is_uniform = true;
    for (int i = 0; i < op->operands.count; i++)
        is_uniform &= !firth_dfg_operand(l, op, i)->store;
    for (int i = 0; i < op->results.count; i++) {
        if (is_uniform) {
            *firth_dfg_result(l, op, i) = (dfg_binding){.scalar = compute(l, op, i, NULL)};
            continue;
        }
        dfg_store *store = firth_dfg_store_for(l, op->results.items[i]);
        dfg_nest nest = firth_dfg_open_nest(l, 1, &store->length, store);
        firth_dfg_put(l, store, nest.flat, compute(l, op, i, nest.flat));
        firth_dfg_close_nest(l, &nest);
        *firth_dfg_result(l, op, i) = firth_dfg_owner(store);
    }
}

firth_node *firth_dfg_apply(dfg_lowering *l, const dfg_op *op, const dfg_rule *rule, firth_node *a,
                            firth_node *b) {
    return rule->formula(&(dfg_terms){l, l->g, op, rule->code, 0, a->type, {a, b}});
}

firth_node *firth_dfg_signed(firth_graph *g, firth_node *x) {
    firth_node *number = firth_convert(g, firth_signed_type(firth_type_size(x->type)), x);
    return x->type == FIRTH_BOOL ? firth_unary(g, FIRTH_NEGATE, number) : number;
}

firth_node *firth_dfg_unsigned(firth_graph *g, firth_node *x) {
    return firth_convert(g, firth_unsigned_type(firth_type_size(x->type)), x);
}

firth_node *firth_dfg_wrap(firth_graph *g, firth_type type, firth_node *x) {
    if (type == FIRTH_BOOL && x->type != FIRTH_BOOL)
        x = firth_binary(g, FIRTH_AND, x, firth_number(g, x->type, 1));
    return firth_convert(g, type, x);
}

/* Conversions between numbers. */
#include "front/dfg/lower/lowering.h"
#include "front/dfg/text/parser.h"

enum { UNSIGNED = 1, WIDENS = 2, NARROWS = 4, KEEPS_WIDTH = 8, OF_INDEX = 16 };

static void check_cast(dfg_parser *p, dfg_op *op) {
    firth_dfg_check_counts(p, op, 1, 1);
    const dfg_type *from = firth_dfg_operand_type(op, 0), *to = firth_dfg_result_type(op, 0);
    firth_dfg_check_elements(p, op, from, op->rule->from);
    firth_dfg_check_elements(p, op, to, op->rule->to);
    int code = op->rule->code, growth = to->element->width - from->element->width;
    const char *complaint = NULL;
    if (code & WIDENS && growth <= 0) complaint = "must give a wider type";
    if (code & NARROWS && growth >= 0) complaint = "must give a narrower type";
    if (code & KEEPS_WIDTH && growth) complaint = "must keep the width";
    if (code & OF_INDEX && from->element->kind == to->element->kind)
        complaint = "goes between index and an integer";
    if (!firth_dfg_same_shape(from, to)) complaint = "must keep the shape";
    if (complaint) firth_dfg_complain(p, op, "%s, not %s to %s", complaint, from->name, to->name);
}

static firth_node *from_integer(const dfg_terms *t) {
    firth_node *x = t->x[0];
    if (!(t->code & UNSIGNED))
        x = firth_dfg_signed(t->g, x);
    else if (firth_dfg_range(x).low < 0)
        x = firth_dfg_unsigned(t->g, x);
    return firth_dfg_wrap(t->g, t->type, x);
}

static firth_node *from_float(const dfg_terms *t) {
    if (firth_is_floating(t->type)) return firth_convert(t->g, t->type, t->x[0]);
    int size = firth_type_size(t->type);
    firth_type whole = t->code & UNSIGNED ? firth_unsigned_type(size) : firth_signed_type(size);
    return firth_dfg_wrap(t->g, t->type, firth_convert(t->g, whole, t->x[0]));
}

static firth_node *same_bits(const dfg_terms *t) {
    bool is_whole = !firth_is_floating(t->type) && !firth_is_floating(t->x[0]->type);
    return (is_whole ? firth_convert : firth_bitcast)(t->g, t->type, t->x[0]);
}

static void parse_unrealized(dfg_parser *p, dfg_op *op) {
    firth_dfg_parse_typed_operands(p, op);
    firth_dfg_expect(p, "to");
    dfg_types types = firth_dfg_parse_types(p);
    FIRTH_EACH (type, types)
        firth_dfg_add_result(p->m, op, *type);
    firth_dfg_parse_attributes(p, op);
}

static void check_nothing(dfg_parser *p, dfg_op *op) {
    (void)p;
    (void)op;
}

/* It has a meaning where only the reading of the same integer bits changes. */
static void lower_unrealized(dfg_lowering *l, const dfg_op *op) {
    if (op->operands.count == 1 && op->results.count == 1) {
        const dfg_type *from = firth_dfg_operand_type(op, 0), *to = firth_dfg_result_type(op, 0);
        bool are_alike = from->element->kind & DFG_WHOLE && to->element->kind & DFG_WHOLE &&
                         from->element->width == to->element->width && from->kind != DFG_MEMREF;
        if (from == to || (are_alike && firth_dfg_same_shape(from, to))) {
            (from == to ? firth_dfg_lower_pass : firth_dfg_lower_elementwise)(l, op);
            return;
        }
    }
    firth_dfg_obstruct(l->m, op->location, FIRTH_UNSUPPORTED,
                       "%s has a meaning only between integers of one width", op->name);
    firth_dfg_give_stand_ins(l, op);
}

#define CAST(name, formula, code, from, to)                                                        \
    {name,                                                                                         \
     firth_dfg_parse_conversion,                                                                   \
     firth_dfg_lower_elementwise,                                                                  \
     0,                                                                                            \
     check_cast,                                                                                   \
     formula,                                                                                      \
     1,                                                                                            \
     code,                                                                                         \
     from,                                                                                         \
     to}

const dfg_rule firth_dfg_cast_rules[] = {
    CAST("arith.extsi", from_integer, WIDENS, DFG_INTEGER, DFG_INTEGER),
    CAST("arith.extui", from_integer, WIDENS | UNSIGNED, DFG_INTEGER, DFG_INTEGER),
    CAST("arith.trunci", from_integer, NARROWS, DFG_INTEGER, DFG_INTEGER),
    CAST("arith.index_cast", from_integer, OF_INDEX, DFG_WHOLE, DFG_WHOLE),
    CAST("arith.index_castui", from_integer, OF_INDEX | UNSIGNED, DFG_WHOLE, DFG_WHOLE),
    CAST("index.casts", from_integer, OF_INDEX, DFG_WHOLE, DFG_WHOLE),
    CAST("index.castu", from_integer, OF_INDEX | UNSIGNED, DFG_WHOLE, DFG_WHOLE),
    CAST("arith.sitofp", from_integer, 0, DFG_INTEGER, DFG_FLOAT),
    CAST("arith.uitofp", from_integer, UNSIGNED, DFG_INTEGER, DFG_FLOAT),
    CAST("arith.fptosi", from_float, 0, DFG_FLOAT, DFG_INTEGER),
    CAST("arith.fptoui", from_float, UNSIGNED, DFG_FLOAT, DFG_INTEGER),
    CAST("arith.extf", from_float, WIDENS, DFG_FLOAT, DFG_FLOAT),
    CAST("arith.truncf", from_float, NARROWS, DFG_FLOAT, DFG_FLOAT),
    CAST("arith.bitcast", same_bits, KEEPS_WIDTH, DFG_INTEGER | DFG_FLOAT, DFG_INTEGER | DFG_FLOAT),
    {"builtin.unrealized_conversion_cast", parse_unrealized, lower_unrealized, 0, check_nothing,
     .formula = same_bits},
    {"unrealized_conversion_cast", parse_unrealized, lower_unrealized, .formula = same_bits},
    {0},
};

/* scf.parallel and scf.forall. Their trips run in order, unless the passes prove that they need
 * not.
 *
 * The operands are the begins, the ends and the steps, and then the first value of each result. */
#include "front/dfg/lower/lowering.h"
#include "front/dfg/text/parser.h"

#include <string.h>

static dfg_region *parse_indices(dfg_parser *p, dfg_op *op) {
    dfg_region *body = firth_dfg_add_region(p->m, op, true);
    firth_dfg_expect(p, "(");
    while (firth_dfg_has_item(p, op->code, ")")) {
        FIRTH_PUSH(p->arena, body->arguments, firth_dfg_parse_new_value(p));
        body->arguments.items[op->code++]->type = firth_dfg_named_type(p->m, "index");
    }
    firth_dfg_require(p, op, op->code && op->code <= FIRTH_MAX_RANK, "takes 1 to %d indices",
                      FIRTH_MAX_RANK);
    return body;
}

static void parse_bounds(dfg_parser *p, dfg_op *op, const char *keyword) {
    firth_dfg_expect(p, keyword);
    firth_dfg_expect(p, "(");
    for (int i = 0; i < op->code; i++) {
        if (i) firth_dfg_expect(p, ",");
        FIRTH_PUSH(p->arena, op->numbers, *p->at == '%' ? DFG_DYNAMIC : firth_dfg_parse_integer(p));
        if (op->numbers.items[op->numbers.count - 1] != DFG_DYNAMIC) continue;
        firth_dfg_parse_operand(p, op);
        firth_dfg_check_operand(p, op, op->operands.count - 1, firth_dfg_named_type(p->m, "index"));
    }
    firth_dfg_expect(p, ")");
}

static void parse_ranges(dfg_parser *p, dfg_op *op) {
    bool has_only_ends = firth_dfg_sees(p, "in");
    if (!has_only_ends) parse_bounds(p, op, "=");
    while (op->numbers.count < op->code)
        FIRTH_PUSH(p->arena, op->numbers, 0);
    parse_bounds(p, op, has_only_ends ? "in" : "to");
    if (!has_only_ends) parse_bounds(p, op, "step");
    while (op->numbers.count < 3 * op->code)
        FIRTH_PUSH(p->arena, op->numbers, 1);
}

static void parse_parallel(dfg_parser *p, dfg_op *op) {
    dfg_region *body = parse_indices(p, op);
    parse_ranges(p, op);
    firth_dfg_require(p, op, !firth_dfg_sees(p, "shared_outs"),
                      "is not supported with shared_outs");
    if (firth_dfg_accept(p, "init")) {
        int first = op->operands.count;
        firth_dfg_expect(p, "(");
        firth_dfg_parse_operands(p, op);
        firth_dfg_expect(p, ")");
        firth_dfg_expect(p, "->");
        dfg_types types = firth_dfg_parse_types(p);
        firth_dfg_check_operands(p, op, first, op->operands.count, types);
        FIRTH_EACH (type, types)
            firth_dfg_check_kind(p, op, firth_dfg_add_result(p->m, op, *type)->type, DFG_NUMBER);
    }
    firth_dfg_parse_region(p, body, false);
    bool yields = body->last && strcmp(body->last->name, "scf.yield") == 0 && !op->results.count;
    firth_dfg_check_last(p, body, yields ? "scf.yield" : "scf.reduce", 0, op->results);
    firth_dfg_parse_attributes(p, op);
}

/* It has a region for each operand, which combines two values. */
static void parse_reduce(dfg_parser *p, dfg_op *op) {
    if (firth_dfg_accept(p, "(")) {
        firth_dfg_parse_typed_operands(p, op);
        firth_dfg_expect(p, ")");
    }
    for (int i = 0; i < op->operands.count; i++) {
        if (i) firth_dfg_expect(p, ",");
        dfg_region *combiner = firth_dfg_add_region(p->m, op, false);
        combiner->names_arguments = true;
        firth_dfg_parse_region(p, combiner, false);
        dfg_values terms = combiner->arguments;
        const dfg_type *type = firth_dfg_operand_type(op, i);
        firth_dfg_require(
            p, op, terms.count == 2 && terms.items[0]->type == type && terms.items[1]->type == type,
            "needs a region that takes two of %s", type->name);
        terms.count = 1;
        firth_dfg_check_last(p, combiner, "scf.reduce.return", 0, terms);
    }
}

static void combine(dfg_lowering *l, const dfg_op *reduce, int index, dfg_store *total) {
    const dfg_region *combiner = reduce->regions.items[index];
    l->bindings[combiner->arguments.items[0]->id] = (dfg_binding){.scalar = total->version};
    l->bindings[combiner->arguments.items[1]->id] = *firth_dfg_operand(l, reduce, index);
    firth_dfg_lower_ops(l, combiner);
    total->version = firth_dfg_operand(l, combiner->last, 0)->scalar;
}

static void lower_parallel(dfg_lowering *l, const dfg_op *op) {
    const dfg_region *body = op->regions.items[0];
    int listed = l->listed.count, operand = 0, rank = op->code;
    firth_node *bounds[3 * FIRTH_MAX_RANK] = {0};
    dfg_versions carried[FIRTH_MAX_RANK];
    for (int i = 0; i < 3 * rank; i++)
        bounds[i] = firth_dfg_start_on(l, op, i, &operand);
    while (operand < op->operands.count)
        firth_dfg_list(l, firth_dfg_hold(l, firth_dfg_operand(l, op, operand++)->scalar, 0));
    for (int axis = 0; axis < rank; axis++) {
        firth_node *index = firth_dfg_open_for(l, bounds[axis], bounds[rank + axis],
                                               bounds[2 * rank + axis], &carried[axis]);
        l->bindings[body->arguments.items[axis]->id] = (dfg_binding){.scalar = index};
    }
    firth_dfg_lower_ops(l, body);
    for (int i = 0; i < op->results.count; i++)
        combine(l, body->last, i, l->listed.items[listed + i]);
    while (rank-- > 0)
        firth_dfg_close_for(l, carried[rank]);
    for (int i = 0; i < op->results.count; i++)
        *firth_dfg_result(l, op, i) = (dfg_binding){.scalar = l->listed.items[listed + i]->version};
    firth_dfg_unlist(l, listed);
}

const dfg_rule firth_dfg_parallel_rules[] = {
    {"scf.parallel", parse_parallel, lower_parallel, .flags = DFG_MOVES},
    {"scf.forall", parse_parallel, lower_parallel, .flags = DFG_MOVES},
    {"scf.reduce", parse_reduce, .flags = DFG_ENDS},
    {"scf.reduce.return", firth_dfg_parse_typed_operands, .flags = DFG_ENDS},
    {0},
};

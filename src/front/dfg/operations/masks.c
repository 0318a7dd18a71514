/* Loads and stores of chosen lanes. A lane's element lies after the one that the subscripts name,
 * by its own number or by what a vector of offsets holds for it. */
#include "front/dfg/lower/lowering.h"
#include "front/dfg/text/parser.h"

enum { STORES = 1, HAS_OFFSETS = 2 };

/* The operands are the array, its subscripts, the offsets if any, the mask and a vector. */
static void parse_masked(dfg_parser *p, dfg_op *op) {
    const dfg_type *array = firth_dfg_parse_operand(p, op)->type;
    firth_dfg_check_kind(p, op, array,
                         op->rule->code & STORES ? DFG_MEMREF : DFG_MEMREF | DFG_TENSOR);
    firth_dfg_expect(p, "[");
    firth_dfg_parse_exactly(p, op, array->form.rank);
    firth_dfg_expect(p, "]");
    int first = op->operands.count;
    for (int i = 1; i < first; i++)
        firth_dfg_check_operand(p, op, i, firth_dfg_named_type(p->m, "index"));
    if (op->rule->code & HAS_OFFSETS) {
        firth_dfg_expect(p, "[");
        firth_dfg_check_elements(p, op, firth_dfg_parse_operand(p, op)->type, DFG_WHOLE);
        firth_dfg_expect(p, "]");
    }
    firth_dfg_expect(p, ",");
    firth_dfg_parse_exactly(p, op, 2);
    firth_dfg_check_operand(p, op, 0, firth_dfg_parse_tail(p, op));
    for (int i = first; i < op->operands.count; i++)
        firth_dfg_check_operand(p, op, i, firth_dfg_parse_type_after(p, ","));
}

static void check_lanes(dfg_parser *p, dfg_op *op) {
    int last = op->operands.count - 1;
    const dfg_type *array = firth_dfg_operand_type(op, 0),
                   *vector = firth_dfg_operand_type(op, last);
    firth_dfg_check_kind(p, op, vector, DFG_VECTOR);
    firth_dfg_check_operand(p, op, last - 1, firth_dfg_with_element(p, vector, "i1"));
    bool fits = op->rule->code & HAS_OFFSETS
                    ? firth_dfg_same_shape(firth_dfg_operand_type(op, last - 2), vector)
                    : vector->form.rank == 1;
    firth_dfg_require(p, op, fits && array->item == vector->element,
                      "cannot find the lanes of %s in %s", vector->name, array->name);
}

static void parse_store(dfg_parser *p, dfg_op *op) {
    parse_masked(p, op);
    check_lanes(p, op);
}

static void parse_load(dfg_parser *p, dfg_op *op) {
    parse_store(p, op);
    const dfg_type *type = firth_dfg_parse_type_after(p, "into");
    firth_dfg_check_operand(p, op, op->operands.count - 1, type);
    firth_dfg_add_result(p->m, op, type);
}

/* A lane that is not chosen takes element 0, and leaves it as it is. */
static firth_node *locate(dfg_lowering *l, const dfg_op *op, firth_node *lane,
                          firth_node *is_chosen) {
    const dfg_type *array = firth_dfg_operand_type(op, 0);
    firth_node *index[FIRTH_MAX_RANK];
    for (int axis = 0; axis < array->form.rank; axis++)
        index[axis] = firth_dfg_operand(l, op, 1 + axis)->scalar;
    if (op->rule->code & HAS_OFFSETS)
        lane = firth_dfg_signed(
            l->g, firth_dfg_get(l, firth_dfg_operand(l, op, 1 + array->form.rank), lane));
    firth_node *flat = firth_dfg_flatten(l, array->form.rank, array->form.extents, index);
    flat = firth_binary(l->g, FIRTH_ADD, flat, firth_convert(l->g, FIRTH_I64, lane));
    return firth_dfg_subscript(l, firth_select(l->g, is_chosen, flat, firth_dfg_index(l, 0)),
                               array->length, array);
}

static void lower_masked(dfg_lowering *l, const dfg_op *op) {
    int last = op->operands.count - 1;
    bool stores = op->rule->code & STORES;
    const dfg_binding *array = firth_dfg_operand(l, op, 0);
    dfg_store *store = stores ? array->store : firth_dfg_store_for(l, op->results.items[0]);
    dfg_nest nest = firth_dfg_open_nest(l, 1, &firth_dfg_operand_type(op, last)->length, store);
    firth_node *is_chosen = firth_dfg_get(l, firth_dfg_operand(l, op, last - 1), nest.flat);
    firth_node *flat = locate(l, op, nest.flat, is_chosen), *held = firth_dfg_get(l, array, flat);
    firth_node *given = firth_dfg_get(l, firth_dfg_operand(l, op, last), nest.flat);
    firth_dfg_put(l, store, stores ? flat : nest.flat,
                  firth_select(l->g, is_chosen, stores ? given : held, stores ? held : given));
    firth_dfg_close_nest(l, &nest);
    if (!stores) *firth_dfg_result(l, op, 0) = firth_dfg_owner(store);
}

const dfg_rule firth_dfg_mask_rules[] = {
    {"vector.maskedload", parse_load, lower_masked, .code = 0},
    {"vector.maskedstore", parse_store, lower_masked, .code = STORES},
    {"vector.gather", parse_load, lower_masked, .code = HAS_OFFSETS},
    {"vector.scatter", parse_store, lower_masked, .code = STORES | HAS_OFFSETS},
    {0},
};

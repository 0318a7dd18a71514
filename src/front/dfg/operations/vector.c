/* Making vectors, and rearranging their elements. */
#include "front/dfg/lower/lowering.h"
#include "front/dfg/text/parser.h"

static dfg_nest begin_result(dfg_lowering *l, const dfg_op *op, int index) {
    const firth_form *form = &firth_dfg_result_type(op, index)->form;
    dfg_store *store = firth_dfg_store_for(l, op->results.items[index]);
    *firth_dfg_result(l, op, index) = firth_dfg_owner(store);
    return firth_dfg_open_nest(l, form->rank, form->extents, store);
}

static void end_result(dfg_lowering *l, const dfg_nest *nest, firth_node *element) {
    firth_dfg_put(l, nest->stores[0], nest->flat, element);
    firth_dfg_close_nest(l, nest);
}

static firth_node *element_at(dfg_lowering *l, const dfg_op *op, int operand,
                              firth_node *const *index) {
    const firth_form *form = &firth_dfg_operand_type(op, operand)->form;
    return firth_dfg_get(l, firth_dfg_operand(l, op, operand),
                         firth_dfg_flatten(l, form->rank, form->extents, index));
}

static const dfg_type *add_shaped_result(dfg_parser *p, dfg_op *op, const dfg_type *type) {
    firth_dfg_check_kind(p, op, type, op->rule->to ? op->rule->to : DFG_VECTOR);
    return firth_dfg_add_result(p->m, op, type)->type;
}

static void check_result(dfg_parser *p, const dfg_op *op, const dfg_type *given,
                         const firth_form *form) {
    const dfg_type *element = firth_dfg_operand_type(op, 0)->element;
    const dfg_type *type =
        firth_dfg_shaped_type(p->m, op->location, DFG_VECTOR, element, form->rank, form->extents);
    firth_dfg_require(p, op, given == type, "gives %s, not %s", type->name, given->name);
}

/* From scalars. */

static void parse_from_elements(dfg_parser *p, dfg_op *op) {
    firth_dfg_parse_operands(p, op);
    const dfg_type *type = add_shaped_result(p, op, firth_dfg_parse_tail(p, op));
    int64_t count = op->rule->arity ? 1 : type->length;
    if (op->operands.count != count && !type->is_opaque)
        firth_dfg_complain(p, op, "needs %s for %s", firth_dfg_count(p->m, count, "operand"),
                           type->name);
    for (int i = 0; i < op->operands.count; i++)
        firth_dfg_check_operand(p, op, i, type->element);
}

static void lower_from_elements(dfg_lowering *l, const dfg_op *op) {
    dfg_store *store = firth_dfg_store_for(l, op->results.items[0]);
    for (int i = 0; i < op->operands.count; i++)
        firth_dfg_put(l, store, firth_dfg_index(l, i), firth_dfg_operand(l, op, i)->scalar);
    *firth_dfg_result(l, op, 0) = firth_dfg_owner(store);
}

static void parse_to_elements(dfg_parser *p, dfg_op *op) {
    enum { MOST_RESULTS = 4096 };
    const dfg_type *type = firth_dfg_parse_operand(p, op)->type;
    firth_dfg_check_operand(p, op, 0, firth_dfg_parse_tail(p, op));
    firth_dfg_check_kind(p, op, type, DFG_VECTOR);
    firth_dfg_require(p, op, type->length <= MOST_RESULTS, "has more than %d results",
                      MOST_RESULTS);
    for (int i = 0; i < type->length; i++)
        firth_dfg_add_result(p->m, op, type->element);
}

static void lower_to_elements(dfg_lowering *l, const dfg_op *op) {
    for (int i = 0; i < op->results.count; i++)
        *firth_dfg_result(l, op, i) = (dfg_binding){
            .scalar = firth_dfg_get(l, firth_dfg_operand(l, op, 0), firth_dfg_index(l, i))};
}

static void parse_step(dfg_parser *p, dfg_op *op) {
    const dfg_type *type = add_shaped_result(p, op, firth_dfg_parse_tail(p, op));
    firth_dfg_require(p, op, type->form.rank == 1 && type->element->kind == DFG_INDEX,
                      "gives a vector of indices with one axis");
}

static void lower_step(dfg_lowering *l, const dfg_op *op) {
    dfg_nest nest = begin_result(l, op, 0);
    end_result(l, &nest, nest.flat);
}

static void parse_mask(dfg_parser *p, dfg_op *op) {
    if (op->rule->code)
        op->numbers = firth_dfg_parse_integers(p);
    else
        firth_dfg_parse_operands(p, op);
    for (int i = 0; i < op->operands.count; i++)
        firth_dfg_check_operand(p, op, i, firth_dfg_named_type(p->m, "index"));
    const dfg_type *type = add_shaped_result(p, op, firth_dfg_parse_tail(p, op));
    firth_dfg_require(p, op,
                      type->element->width == 1 &&
                          type->form.rank == op->numbers.count + op->operands.count,
                      "gives a vector of i1, and needs a size for each axis");
}

static void lower_mask(dfg_lowering *l, const dfg_op *op) {
    dfg_nest nest = begin_result(l, op, 0);
    firth_node *is_set = firth_number(l->g, FIRTH_BOOL, true);
    for (int axis = 0; axis < nest.rank; axis++) {
        firth_node *size = op->rule->code ? firth_dfg_index(l, op->numbers.items[axis])
                                          : firth_dfg_operand(l, op, axis)->scalar;
        is_set = firth_binary(l->g, FIRTH_AND, is_set,
                              firth_binary(l->g, FIRTH_LT, nest.index[axis], size));
    }
    end_result(l, &nest, is_set);
}

/* Other axes. */

static void parse_broadcast(dfg_parser *p, dfg_op *op) {
    firth_dfg_parse_conversion(p, op);
    const dfg_type *from = firth_dfg_operand_type(op, 0), *to = firth_dfg_result_type(op, 0);
    int added = to->form.rank - from->form.rank;
    bool fits = to->kind == DFG_VECTOR && from->kind & (DFG_VECTOR | DFG_NUMBER) &&
                from->element == to->element && added >= 0;
    for (int axis = 0; fits && axis < from->form.rank; axis++)
        fits = from->form.extents[axis] == 1 ||
               from->form.extents[axis] == to->form.extents[added + axis];
    firth_dfg_require(p, op, fits, "cannot make %s of %s", to->name, from->name);
}

static void lower_broadcast(dfg_lowering *l, const dfg_op *op) {
    const firth_form *from = &firth_dfg_operand_type(op, 0)->form;
    if (!firth_dfg_operand(l, op, 0)->store) {
        firth_dfg_lower_pass(l, op);
        return;
    }
    dfg_nest nest = begin_result(l, op, 0);
    firth_node *index[FIRTH_MAX_RANK];
    for (int axis = 0; axis < from->rank; axis++)
        index[axis] = from->extents[axis] == 1 ? firth_dfg_index(l, 0)
                                               : nest.index[nest.rank - from->rank + axis];
    end_result(l, &nest, element_at(l, op, 0, index));
}

static void parse_transpose(dfg_parser *p, dfg_op *op) {
    const dfg_type *from = firth_dfg_parse_operand(p, op)->type;
    firth_dfg_expect(p, ",");
    op->numbers = firth_dfg_parse_integers(p);
    firth_dfg_check_operand(p, op, 0, firth_dfg_parse_tail(p, op));
    firth_dfg_check_kind(p, op, from, DFG_VECTOR);
    firth_form form = from->form;
    bool is_used[FIRTH_MAX_RANK] = {0};
    for (int i = 0; i < op->numbers.count || i < form.rank; i++) {
        int64_t axis = op->numbers.count == form.rank ? op->numbers.items[i] : -1;
        firth_dfg_require(p, op, axis >= 0 && axis < form.rank && !is_used[axis],
                          "must list each axis of %s once", from->name);
        is_used[axis] = true;
        form.extents[i] = from->form.extents[axis];
    }
    check_result(p, op, add_shaped_result(p, op, firth_dfg_parse_type_after(p, "to")), &form);
}

static void lower_transpose(dfg_lowering *l, const dfg_op *op) {
    dfg_nest nest = begin_result(l, op, 0);
    firth_node *index[FIRTH_MAX_RANK];
    for (int axis = 0; axis < nest.rank; axis++)
        index[op->numbers.items[axis]] = nest.index[axis];
    end_result(l, &nest, element_at(l, op, 0, index));
}

/* From two vectors. */

static int64_t row_count(const dfg_type *type) {
    return type->form.rank ? type->form.extents[0] : 1;
}

static void parse_shuffle(dfg_parser *p, dfg_op *op) {
    firth_dfg_parse_exactly(p, op, 2);
    op->numbers = firth_dfg_parse_integers(p);
    const dfg_type *a = firth_dfg_parse_tail(p, op), *b = firth_dfg_parse_type_after(p, ",");
    firth_dfg_check_operand(p, op, 0, a);
    firth_dfg_check_operand(p, op, 1, b);
    firth_dfg_check_kind(p, op, a, DFG_VECTOR);
    firth_form form = a->form;
    if (form.rank) form.extents[0] = row_count(b);
    const dfg_type *like =
        firth_dfg_shaped_type(p->m, op->location, DFG_VECTOR, a->element, form.rank, form.extents);
    firth_dfg_require(p, op, b == like, "needs vectors that differ only in their first extent");
    FIRTH_EACH (row, op->numbers) {
        firth_dfg_require(p, op, *row >= -1 && *row < row_count(a) + row_count(b),
                          "has no row %lld", (long long)*row);
        if (*row < 0) *row = 0;
    }
    form.extents[0] = op->numbers.count;
    firth_dfg_add_result(p->m, op,
                         firth_dfg_shaped_type(p->m, op->location, DFG_VECTOR, a->element,
                                               form.rank + !form.rank, form.extents));
}

/* Rows of one operand that are evenly spaced are copied by one nest. */
static int copy_run(dfg_lowering *l, const dfg_op *op, dfg_store *store, int first) {
    const int64_t *rows = op->numbers.items + first;
    int64_t border = row_count(firth_dfg_operand_type(op, 0)), left = op->numbers.count - first;
    int64_t extents[] = {1, store->length / op->numbers.count},
            step = left > 1 ? rows[1] - rows[0] : 0;
    int side = rows[0] >= border;
    while (extents[0] < left && rows[extents[0]] == rows[0] + extents[0] * step &&
           (rows[extents[0]] >= border) == side)
        extents[0]++;
    dfg_nest nest = firth_dfg_open_nest(l, 2, extents, store);
    firth_node *row = firth_binary(l->g, FIRTH_MULTIPLY, nest.index[0], firth_dfg_index(l, step));
    row = firth_binary(l->g, FIRTH_ADD, row, firth_dfg_index(l, rows[0] - side * border));
    firth_node *from = firth_dfg_flatten(l, 2, extents, (firth_node *[]){row, nest.index[1]});
    nest.flat = firth_binary(l->g, FIRTH_ADD, nest.flat, firth_dfg_index(l, first * extents[1]));
    end_result(l, &nest, firth_dfg_get(l, firth_dfg_operand(l, op, side), from));
    return first + (int)extents[0];
}

static void lower_shuffle(dfg_lowering *l, const dfg_op *op) {
    dfg_store *store = firth_dfg_store_for(l, op->results.items[0]);
    for (int row = 0; row < op->numbers.count;)
        row = copy_run(l, op, store, row);
    *firth_dfg_result(l, op, 0) = firth_dfg_owner(store);
}

static firth_form doubled(const dfg_type *type) {
    firth_form form = type->form;
    if (!form.rank) form.extents[form.rank++] = 1;
    form.extents[form.rank - 1] *= 2;
    return form;
}

static void parse_interleave(dfg_parser *p, dfg_op *op) {
    firth_dfg_parse_exactly(p, op, 2);
    const dfg_type *half = firth_dfg_parse_tail(p, op);
    firth_dfg_check_operand(p, op, 0, half);
    firth_dfg_check_operand(p, op, 1, half);
    firth_dfg_check_kind(p, op, half, DFG_VECTOR);
    firth_form form = doubled(half);
    const dfg_type *whole = firth_dfg_shaped_type(p->m, op->location, DFG_VECTOR, half->element,
                                                  form.rank, form.extents);
    if (firth_dfg_accept(p, "->")) check_result(p, op, firth_dfg_parse_type(p), &form);
    firth_dfg_add_result(p->m, op, whole);
}

static firth_node *alternate(dfg_lowering *l, firth_node *flat, int side) {
    return firth_dfg_flatten(l, 2, (int64_t[]){1, 2},
                             (firth_node *[]){flat, firth_dfg_index(l, side)});
}

static void lower_interleave(dfg_lowering *l, const dfg_op *op) {
    dfg_store *store = firth_dfg_store_for(l, op->results.items[0]);
    dfg_nest nest = firth_dfg_open_nest(l, 1, &firth_dfg_operand_type(op, 0)->length, store);
    for (int side = 0; side < 2; side++)
        firth_dfg_put(l, store, alternate(l, nest.flat, side),
                      firth_dfg_get(l, firth_dfg_operand(l, op, side), nest.flat));
    firth_dfg_close_nest(l, &nest);
    *firth_dfg_result(l, op, 0) = firth_dfg_owner(store);
}

static void parse_deinterleave(dfg_parser *p, dfg_op *op) {
    const dfg_type *whole = firth_dfg_parse_operand(p, op)->type;
    firth_dfg_check_operand(p, op, 0, firth_dfg_parse_tail(p, op));
    const dfg_type *half = add_shaped_result(p, op, firth_dfg_parse_type_after(p, "->"));
    firth_form form = doubled(half);
    firth_dfg_require(p, op,
                      whole == firth_dfg_shaped_type(p->m, op->location, DFG_VECTOR, half->element,
                                                     form.rank, form.extents),
                      "cannot make two of %s from %s", half->name, whole->name);
    firth_dfg_add_result(p->m, op, half);
}

static void lower_deinterleave(dfg_lowering *l, const dfg_op *op) {
    for (int side = 0; side < 2; side++) {
        dfg_nest nest = begin_result(l, op, side);
        end_result(l, &nest,
                   firth_dfg_get(l, firth_dfg_operand(l, op, 0), alternate(l, nest.flat, side)));
    }
}

const dfg_rule firth_dfg_vector_rules[] = {
    {"vector.splat", parse_from_elements, firth_dfg_lower_pass, .arity = 1},
    {"tensor.splat", parse_from_elements, firth_dfg_lower_pass, .arity = 1, .to = DFG_TENSOR},
    {"vector.from_elements", parse_from_elements, lower_from_elements, .to = DFG_VECTOR},
    {"tensor.from_elements", parse_from_elements, lower_from_elements, .to = DFG_TENSOR},
    {"vector.to_elements", parse_to_elements, lower_to_elements, .flags = 0},
    {"vector.step", parse_step, lower_step, .flags = 0},
    {"vector.constant_mask", parse_mask, lower_mask, .code = true},
    {"vector.create_mask", parse_mask, lower_mask, .code = false},
    {"vector.broadcast", parse_broadcast, lower_broadcast, .flags = 0},
    {"vector.transpose", parse_transpose, lower_transpose, .flags = 0},
    {"vector.shuffle", parse_shuffle, lower_shuffle, .flags = 0},
    {"vector.interleave", parse_interleave, lower_interleave, .flags = 0},
    {"vector.deinterleave", parse_deinterleave, lower_deinterleave, .flags = 0},
    {0},
};

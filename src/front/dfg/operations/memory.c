/* Memrefs and tensors as wholes. New ones hold zeros, so that no result depends on chance. */
#include "front/dfg/lower/lowering.h"
#include "front/dfg/text/parser.h"

#include <string.h>

static void parse_new(dfg_parser *p, dfg_op *op) {
    firth_dfg_expect(p, "(");
    firth_dfg_parse_operands(p, op);
    firth_dfg_expect(p, ")");
    const dfg_type *type = firth_dfg_parse_tail(p, op);
    firth_dfg_check_kind(p, op, type, op->rule->from);
    firth_dfg_require(p, op, type->is_opaque || !op->operands.count, "takes no sizes for %s",
                      type->name);
    firth_dfg_add_result(p->m, op, type);
}

static void parse_poison(dfg_parser *p, dfg_op *op) {
    firth_dfg_add_result(p->m, op, firth_dfg_parse_tail(p, op));
}

static void lower_new(dfg_lowering *l, const dfg_op *op) {
    const dfg_value *value = op->results.items[0];
    dfg_binding *result = firth_dfg_result(l, op, 0);
    *result = (dfg_binding){.scalar = firth_number(l->g, value->type->form.type, 0)};
    if (value->type->kind == DFG_MEMREF) *result = firth_dfg_owner(firth_dfg_clone(l, value));
}

/* It is no use of the memref, which may therefore be given away before. */
static void parse_dealloc(dfg_parser *p, dfg_op *op) {
    firth_dfg_parse_operand(p, op)->uses.count--;
    firth_dfg_check_operand(p, op, 0, firth_dfg_parse_tail(p, op));
    firth_dfg_check_kind(p, op, firth_dfg_operand_type(op, 0), DFG_MEMREF);
}

static void check_alike(dfg_parser *p, const dfg_op *op, const dfg_type *from, const dfg_type *to,
                        bool fits) {
    firth_dfg_check_kind(p, op, from, op->rule->from);
    firth_dfg_check_kind(p, op, to, op->rule->from);
    firth_dfg_require(p, op, from->item == to->item && (fits || from->is_opaque || to->is_opaque),
                      "cannot make %s of %s", to->name, from->name);
}

static void parse_copy(dfg_parser *p, dfg_op *op) {
    firth_dfg_parse_exactly(p, op, 2);
    const dfg_type *from = firth_dfg_parse_tail(p, op), *to = firth_dfg_parse_type_after(p, "to");
    firth_dfg_check_operand(p, op, 0, from);
    firth_dfg_check_operand(p, op, 1, to);
    check_alike(p, op, from, to, firth_dfg_same_shape(from, to));
}

static void lower_copy(dfg_lowering *l, const dfg_op *op) {
    firth_dfg_copy(l, firth_dfg_operand(l, op, 1)->store, firth_dfg_operand(l, op, 0));
}

/* The elements keep their order, so which axes are merged does not matter. */
static void parse_reshape(dfg_parser *p, dfg_op *op) {
    firth_dfg_parse_operand(p, op);
    bool regroups = op->rule->code;
    if (regroups && *p->at == '[') firth_dfg_skip_brackets(p);
    if (regroups && firth_dfg_accept(p, "output_shape")) firth_dfg_skip_brackets(p);
    const dfg_type *from = firth_dfg_parse_tail(p, op);
    if (!firth_dfg_accept(p, "into")) firth_dfg_expect(p, "to");
    const dfg_type *to = firth_dfg_parse_type(p);
    firth_dfg_check_operand(p, op, 0, from);
    check_alike(p, op, from, to,
                regroups ? from->length == to->length : firth_dfg_same_shape(from, to));
    firth_dfg_add_result(p->m, op, to);
}

static void parse_dim(dfg_parser *p, dfg_op *op) {
    const dfg_type *index = firth_dfg_named_type(p->m, "index");
    firth_dfg_parse_attributes(p, op);
    firth_dfg_parse_exactly(p, op, 2);
    firth_dfg_check_operand(p, op, 0, firth_dfg_parse_tail(p, op));
    firth_dfg_check_operand(p, op, 1, index);
    const dfg_type *array = firth_dfg_operand_type(op, 0);
    firth_dfg_check_kind(p, op, array, op->rule->from);
    firth_dfg_require(p, op, firth_dfg_own_rank(array), "needs an axis, but %s has none",
                      array->name);
    firth_dfg_add_result(p->m, op, index);
}

static void lower_dim(dfg_lowering *l, const dfg_op *op) {
    const dfg_type *array = firth_dfg_operand_type(op, 0);
    firth_node *axis = firth_dfg_subscript(l, firth_dfg_operand(l, op, 1)->scalar,
                                           firth_dfg_own_rank(array), array);
    dfg_binding extents = {
        .store = firth_dfg_table(l, FIRTH_I64, array->form.rank, array->form.extents)};
    *firth_dfg_result(l, op, 0) = (dfg_binding){.scalar = firth_dfg_get(l, &extents, axis)};
}

static void parse_get_global(dfg_parser *p, dfg_op *op) {
    op->text = firth_dfg_symbol(p);
    firth_dfg_add_result(p->m, op, firth_dfg_parse_tail(p, op));
    firth_dfg_parse_attributes(p, op);
    FIRTH_PUSH(p->arena, p->definition->references, op);
}

static const void *initial_of(dfg_module *m, const dfg_definition *d) {
    bool is_uniform = false;
    const void *elements =
        d->initial ? firth_dfg_elements_of(m, d->initial, d->type, &is_uniform) : NULL;
    if (!is_uniform) return elements;
    size_t size = (size_t)firth_type_size(d->type->form.type);
    char *all = firth_allocate(m->arena, (size_t)d->type->length, size);
    for (int64_t i = 0; i < d->type->length; i++)
        memcpy(all + (size_t)i * size, elements, size);
    return all;
}

static void lower_get_global(dfg_lowering *l, const dfg_op *op) {
    const dfg_definition *d = op->target;
    firth_form flat = {d->type->form.type, 1, {d->type->length}};
    firth_c_input about = {FIRTH_C_GLOBAL,
                           d->name,
                           d->location,
                           .identity = d,
                           .form = d->type->form,
                           .stored = flat,
                           .is_private = d->initial};
    dfg_global *global = firth_dfg_find_global(l, &about);
    if (!global->about.initial) global->about.initial = initial_of(l->m, d);
    dfg_store *store = firth_dfg_global_store(l, global);
    store->is_constant |= d->is_constant;
    *firth_dfg_result(l, op, 0) = (dfg_binding){.store = store};
}

const dfg_rule firth_dfg_memory_rules[] = {
    {"memref.alloc", parse_new, lower_new, .from = DFG_MEMREF},
    {"memref.alloca", parse_new, lower_new, .from = DFG_MEMREF},
    {"memref.dealloc", parse_dealloc, firth_dfg_lower_nothing, .flags = DFG_MOVES},
    {"memref.copy", parse_copy, lower_copy, .from = DFG_MEMREF},
    {"memref.dim", parse_dim, lower_dim, .from = DFG_MEMREF},
    {"memref.get_global", parse_get_global, lower_get_global, .code = DFG_GLOBAL},
    {"memref.cast", parse_reshape, firth_dfg_lower_pass, .from = DFG_MEMREF},
    {"memref.collapse_shape", parse_reshape, firth_dfg_lower_pass, .code = true,
     .from = DFG_MEMREF},
    {"memref.expand_shape", parse_reshape, firth_dfg_lower_pass, .code = true, .from = DFG_MEMREF},
    {"tensor.empty", parse_new, lower_new, .from = DFG_TENSOR},
    {"tensor.dim", parse_dim, lower_dim, .from = DFG_TENSOR},
    {"tensor.cast", parse_reshape, firth_dfg_lower_pass, .from = DFG_TENSOR},
    {"tensor.collapse_shape", parse_reshape, firth_dfg_lower_pass, .code = true,
     .from = DFG_TENSOR},
    {"tensor.expand_shape", parse_reshape, firth_dfg_lower_pass, .code = true, .from = DFG_TENSOR},
    {"vector.shape_cast", parse_reshape, firth_dfg_lower_pass, .code = true, .from = DFG_VECTOR},
    {"ub.poison", parse_poison, lower_new, .flags = 0},
    {0},
};

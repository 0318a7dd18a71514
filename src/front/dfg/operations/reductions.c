/* Operations that combine the elements of vectors. Terms are taken in order. */
#include "front/dfg/lower/lowering.h"
#include "front/dfg/text/parser.h"

#include <string.h>

/* The operation of arith that a kind such as `add` or `maxsi` stands for. */
static const dfg_rule *find_combiner(dfg_parser *p, const dfg_op *op, const char *kind,
                                     const dfg_type *type) {
    static const char *const kinds[] = {"add",   "mul",      "and",      "or",      "xor",
                                        "minsi", "minui",    "maxsi",    "maxui",   "minf",
                                        "maxf",  "minimumf", "maximumf", "minnumf", "maxnumf"};
    enum { SHORT_KINDS = 5 };
    dfg_kind element = type->element->kind;
    for (int i = 0; i < FIRTH_COUNT(kinds); i++) {
        if (strcmp(kind, kinds[i]) != 0) continue;
        const char *suffix = i >= SHORT_KINDS ? "" : element == DFG_FLOAT ? "f" : "i";
        const dfg_rule *rule =
            firth_look_up(&p->m->rules, firth_format(p->arena, "arith.%s%s", kind, suffix));
        if (rule && rule->from & element) return rule;
    }
    firth_dfg_refuse(p->m, op->location, "%s has no kind `%s` for %s", op->name, kind, type->name);
}

static void parse_terms(dfg_parser *p, dfg_op *op) {
    if (*p->at == '#') firth_dfg_name(p, '#');
    firth_dfg_expect(p, "<");
    const char *kind = firth_dfg_word(p, "a kind, such as `add`");
    firth_dfg_expect(p, ">");
    firth_dfg_expect(p, ",");
    const dfg_type *type = firth_dfg_parse_operand(p, op)->type;
    if (firth_dfg_accept(p, ",")) firth_dfg_parse_operand(p, op);
    firth_dfg_check_kind(p, op, type, DFG_VECTOR);
    op->combiner = find_combiner(p, op, kind, type);
}

static bool is_reduced(const dfg_op *op, int axis) {
    FIRTH_EACH (each, op->numbers)
        if (*each == axis) return true;
    return false;
}

/* The axes that are reduced, or those that are left. */
static firth_form axes_of(const dfg_op *op, bool reduced) {
    const firth_form *all = &firth_dfg_operand_type(op, 0)->form;
    firth_form form = {0};
    for (int axis = 0; axis < all->rank; axis++)
        if (is_reduced(op, axis) == reduced) form.extents[form.rank++] = all->extents[axis];
    return form;
}

static void parse_types(dfg_parser *p, dfg_op *op, const char *keyword) {
    const dfg_type *from = firth_dfg_parse_tail(p, op),
                   *to = firth_dfg_parse_type_after(p, keyword);
    firth_dfg_check_operand(p, op, 0, from);
    firth_form left = axes_of(op, false);
    const dfg_type *wanted = !left.rank
                                 ? from->element
                                 : firth_dfg_shaped_type(p->m, op->location, DFG_VECTOR,
                                                         from->element, left.rank, left.extents);
    firth_dfg_require(p, op, to == wanted, "gives %s, not %s", wanted->name, to->name);
    if (op->operands.count > 1) firth_dfg_check_operand(p, op, 1, to);
    firth_dfg_add_result(p->m, op, to);
}

static void parse_reduction(dfg_parser *p, dfg_op *op) {
    parse_terms(p, op);
    firth_dfg_require(p, op, firth_dfg_operand_type(op, 0)->form.rank <= 1,
                      "needs a vector with one axis");
    FIRTH_PUSH(p->arena, op->numbers, 0);
    parse_types(p, op, "into");
}

static void parse_multiple(dfg_parser *p, dfg_op *op) {
    parse_terms(p, op);
    firth_dfg_check_counts(p, op, 2, 0);
    firth_dfg_parse_attributes(p, op);
    op->numbers = firth_dfg_parse_integers(p);
    firth_dfg_require(p, op, axes_of(op, true).rank == op->numbers.count,
                      "lists an axis twice, or one that %s does not have",
                      firth_dfg_operand_type(op, 0)->name);
    parse_types(p, op, "to");
}

static firth_node *term_at(dfg_lowering *l, const dfg_op *op, firth_node *const *kept,
                           firth_node *const *reduced) {
    const firth_form *form = &firth_dfg_operand_type(op, 0)->form;
    firth_node *index[FIRTH_MAX_RANK];
    for (int axis = 0; axis < form->rank; axis++)
        index[axis] = is_reduced(op, axis) ? *reduced++ : *kept++;
    return firth_dfg_get(l, firth_dfg_operand(l, op, 0),
                         firth_dfg_flatten(l, form->rank, form->extents, index));
}

/* What changes no term: -0 for a sum, and the first term itself for the least or the greatest. */
static firth_node *neutral(dfg_lowering *l, const dfg_op *op) {
    firth_type type = firth_dfg_operand_type(op, 0)->form.type;
    const char *kind = strchr(op->combiner->name, '.') + 1;
    firth_node *zero = firth_number(l->g, type, 0);
    if (strcmp(kind, "addf") == 0) return firth_unary(l->g, FIRTH_NEGATE, zero);
    if (strcmp(kind, "addi") == 0 || strcmp(kind, "xori") == 0) return zero;
    if (strncmp(kind, "mul", 3) == 0) return firth_number(l->g, type, 1);
    return firth_dfg_get(l, firth_dfg_operand(l, op, 0), firth_dfg_index(l, 0));
}

static void lower_reduction(dfg_lowering *l, const dfg_op *op) {
    firth_form left = axes_of(op, false), reduced = axes_of(op, true);
    dfg_store *store = left.rank ? firth_dfg_store_for(l, op->results.items[0]) : NULL;
    dfg_nest outer = firth_dfg_open_nest(l, left.rank, left.extents, store);
    dfg_store *total = firth_dfg_hold(
        l,
        op->operands.count > 1 ? firth_dfg_get(l, firth_dfg_operand(l, op, 1), outer.flat)
                               : neutral(l, op),
        0);
    dfg_nest inner = firth_dfg_open_nest(l, reduced.rank, reduced.extents, total);
    total->version = firth_dfg_apply(l, op, op->combiner, total->version,
                                     term_at(l, op, outer.index, inner.index));
    firth_dfg_close_nest(l, &inner);
    if (store) firth_dfg_put(l, store, outer.flat, total->version);
    firth_dfg_close_nest(l, &outer);
    *firth_dfg_result(l, op, 0) =
        store ? firth_dfg_owner(store) : (dfg_binding){.scalar = total->version};
}

/* Products. */

static void read_kind(dfg_parser *p, dfg_op *op, const dfg_type *type) {
    const dfg_attribute *attribute = firth_dfg_find_attribute(op, "kind");
    const char *kind = attribute ? attribute->text : "add", *bracket = strchr(kind, '<');
    if (bracket) kind = firth_format(p->arena, "%.*s", (int)strcspn(bracket + 1, ">"), bracket + 1);
    op->combiner = find_combiner(p, op, kind, type);
}

/* x[0] * x[1], combined with x[2] if there is one. */
static firth_node *accumulate(dfg_lowering *l, const dfg_op *op, firth_node *const *x) {
    if (x[2] && strcmp(op->combiner->name, "arith.addf") == 0)
        return firth_call_math(l->g, FIRTH_MATH_FMA, x);
    const dfg_rule *times =
        firth_look_up(&l->m->rules, firth_is_floating(x[0]->type) ? "arith.mulf" : "arith.muli");
    firth_node *product = firth_dfg_apply(l, op, times, x[0], x[1]);
    return x[2] ? firth_dfg_apply(l, op, op->combiner, x[2], product) : product;
}

static void parse_outer_product(dfg_parser *p, dfg_op *op) {
    firth_dfg_parse_exactly(p, op, 2);
    if (firth_dfg_accept(p, ",")) firth_dfg_parse_operand(p, op);
    const dfg_type *a = firth_dfg_parse_tail(p, op), *b = firth_dfg_parse_type_after(p, ",");
    firth_dfg_check_operand(p, op, 0, a);
    firth_dfg_check_operand(p, op, 1, b);
    firth_dfg_require(p, op,
                      a->kind == DFG_VECTOR && a->form.rank == 1 && a->element == b->element &&
                          (b == a->element || (b->kind == DFG_VECTOR && b->form.rank == 1)),
                      "cannot multiply %s by %s", a->name, b->name);
    const dfg_type *type =
        firth_dfg_shaped_type(p->m, op->location, DFG_VECTOR, a->element, 1 + b->form.rank,
                              (int64_t[]){a->form.extents[0], b->form.extents[0]});
    if (op->operands.count > 2) firth_dfg_check_operand(p, op, 2, type);
    read_kind(p, op, a);
    firth_dfg_add_result(p->m, op, type);
}

static void lower_outer_product(dfg_lowering *l, const dfg_op *op) {
    const dfg_type *type = firth_dfg_result_type(op, 0);
    dfg_store *store = firth_dfg_store_for(l, op->results.items[0]);
    dfg_nest nest = firth_dfg_open_nest(l, type->form.rank, type->form.extents, store);
    firth_node *x[3] = {0};
    for (int i = 0; i < 2; i++)
        x[i] = firth_dfg_get(l, firth_dfg_operand(l, op, i), nest.index[i]);
    if (op->operands.count > 2) x[2] = firth_dfg_get(l, firth_dfg_operand(l, op, 2), nest.flat);
    firth_dfg_put(l, store, nest.flat, accumulate(l, op, x));
    firth_dfg_close_nest(l, &nest);
    *firth_dfg_result(l, op, 0) = firth_dfg_owner(store);
}

/* A contraction's numbers are the loop that runs along each axis of each operand in turn. */

/* Which of the names in `(a,b,c)` the one at `name` is, or -1. */
static int find_loop(const char *loops, const char *name) {
    size_t length = strcspn(name, ",)");
    for (int loop = 0; *loops && *loops != ')'; loop++) {
        size_t own = strcspn(++loops, ",)");
        if (own == length && strncmp(loops, name, length) == 0) return loop;
        loops += own;
    }
    return -1;
}

static void read_map(dfg_parser *p, dfg_op *op, const char *map, const firth_form *form,
                     int64_t *extents) {
    const char *loops = strchr(map, '('), *name = strstr(map, ")->(");
    int axis = 0;
    firth_dfg_require(p, op, loops && name, "needs an affine_map for each operand");
    for (name += 3; axis < form->rank && *name && *name != ')';
         axis++, name += strcspn(name, ",)")) {
        int loop = find_loop(loops, ++name);
        firth_dfg_require(p, op, loop >= 0 && loop < FIRTH_MAX_RANK,
                          "takes maps that only list loops, of at most %d", FIRTH_MAX_RANK);
        firth_dfg_require(p, op, !extents[loop] || extents[loop] == form->extents[axis],
                          "has axes of two extents in loop %d", loop);
        extents[loop] = form->extents[axis];
        FIRTH_PUSH(p->arena, op->numbers, loop);
    }
    firth_dfg_require(p, op, axis == form->rank && strncmp(name + !axis, ")", 1) == 0,
                      "has a map that does not fit its operand");
}

static void parse_contraction(dfg_parser *p, dfg_op *op) {
    if (*p->at == '#')
        op->attributes = firth_dfg_parse_attribute(p)->items;
    else
        firth_dfg_parse_attributes(p, op);
    firth_dfg_parse_exactly(p, op, 3);
    firth_dfg_check_operand(p, op, 0, firth_dfg_parse_tail(p, op));
    firth_dfg_check_operand(p, op, 1, firth_dfg_parse_type_after(p, ","));
    const dfg_type *type =
        firth_dfg_add_result(p->m, op, firth_dfg_parse_type_after(p, "into"))->type;
    firth_dfg_check_operand(p, op, 2, type);
    read_kind(p, op, type);
    const dfg_attribute *maps = firth_dfg_find_attribute(op, "indexing_maps");
    firth_dfg_require(p, op, maps && maps->items.count == 3, "needs three indexing_maps");
    int64_t *extents = FIRTH_NEW_ARRAY(p->arena, int64_t, FIRTH_MAX_RANK);
    for (int i = 0; i < 3; i++) {
        const dfg_type *own = firth_dfg_operand_type(op, i);
        firth_dfg_check_kind(p, op, own, i < 2 ? DFG_VECTOR : DFG_VECTOR | DFG_NUMBER);
        firth_dfg_check_elements(p, op, own, type->element->kind);
        read_map(p, op, maps->items.items[i]->text, &own->form, extents);
    }
    for (int loop = 0; loop < FIRTH_MAX_RANK; loop++)
        if (!extents[loop]) extents[loop] = 1;
    op->elements = extents;
}

/* Narrower factors are widened to the result's type first. */
static void lower_contraction(dfg_lowering *l, const dfg_op *op) {
    dfg_store *store = firth_dfg_take(l, op, 2);
    dfg_nest nest = firth_dfg_open_nest(l, FIRTH_MAX_RANK, op->elements, store);
    const int64_t *loop = op->numbers.items;
    firth_node *x[3], *flat = NULL, *index[FIRTH_MAX_RANK];
    for (int i = 0; i < 3; i++) {
        const firth_form *form = &firth_dfg_operand_type(op, i)->form;
        for (int axis = 0; axis < form->rank; axis++)
            index[axis] = nest.index[*loop++];
        flat = firth_dfg_flatten(l, form->rank, form->extents, index);
        x[i] = firth_dfg_get(
            l, i < 2 ? firth_dfg_operand(l, op, i) : &(dfg_binding){.store = store}, flat);
        x[i] = firth_convert(l->g, store->type, x[i]);
    }
    firth_dfg_put(l, store, flat, accumulate(l, op, x));
    firth_dfg_close_nest(l, &nest);
    dfg_binding *result = firth_dfg_result(l, op, 0);
    *result = firth_dfg_owner(store);
    if (!firth_dfg_is_array(firth_dfg_result_type(op, 0)))
        *result = (dfg_binding){.scalar = firth_dfg_get(l, result, firth_dfg_index(l, 0))};
}

const dfg_rule firth_dfg_reduction_rules[] = {
    {"vector.contract", parse_contraction, lower_contraction, .flags = 0},
    {"vector.reduction", parse_reduction, lower_reduction, .flags = 0},
    {"vector.multi_reduction", parse_multiple, lower_reduction, .flags = 0},
    {"vector.outerproduct", parse_outer_product, lower_outer_product, .flags = 0},
    {0},
};

/* Reading and writing a window of an array: an element, a row, a slice, or a vector in a memref.
 *
 * An operation's numbers say where the window starts on the leading axes, and it starts at 0 on
 * the others. The window's own axes are the array's last ones. */
#include "front/dfg/lower/lowering.h"
#include "front/dfg/text/parser.h"

#include <inttypes.h>
#include <string.h>

/* A rule's code. */
enum { MAY_OVERHANG = 1 };

static int64_t window_extent(const dfg_type *array, const dfg_type *window, int axis) {
    int own = axis - (array->form.rank - window->form.rank);
    return own < 0 ? 1 : window->form.extents[own];
}

/* Syntax. */

void firth_dfg_parse_position(dfg_parser *p, dfg_op *op) {
    op->code = op->operands.count;
    firth_dfg_expect(p, "[");
    while (firth_dfg_has_item(p, op->numbers.count, "]")) {
        if (*p->at != '%') {
            FIRTH_PUSH(p->arena, op->numbers, firth_dfg_parse_integer(p));
            firth_dfg_require(p, op, op->numbers.items[op->numbers.count - 1] >= 0,
                              "has a negative position");
            if (firth_dfg_accept(p, ":")) firth_dfg_parse_type(p);
            continue;
        }
        firth_dfg_parse_operand(p, op);
        const dfg_type *type = firth_dfg_accept(p, ":") ? firth_dfg_parse_type(p)
                                                        : firth_dfg_named_type(p->m, "index");
        firth_dfg_check_kind(p, op, type, DFG_WHOLE);
        firth_dfg_check_operand(p, op, op->operands.count - 1, type);
        FIRTH_PUSH(p->arena, op->numbers, DFG_DYNAMIC);
    }
}

static void check_window(dfg_parser *p, const dfg_op *op, const dfg_type *array,
                         const dfg_type *window) {
    firth_dfg_check_kind(p, op, array, op->rule->from);
    bool fits = window->element == array->element && window->form.rank <= array->form.rank &&
                (window->kind == array->kind || !(window->kind & (DFG_TENSOR | DFG_MEMREF)));
    firth_dfg_require(p, op, fits, "cannot find %s in %s", window->name, array->name);
    for (int axis = 0; axis < array->form.rank && !array->is_opaque; axis++) {
        int64_t start = axis < op->numbers.count ? op->numbers.items[axis] : 0;
        int64_t room = array->form.extents[axis] - window_extent(array, window, axis);
        firth_dfg_require(p, op, op->rule->code == MAY_OVERHANG || (room >= 0 && start <= room),
                          "goes past the end of %s, on axis %d", array->name, axis);
    }
}

static void check_subscripts(dfg_parser *p, const dfg_op *op, const dfg_type *array) {
    firth_dfg_check_kind(p, op, array, op->rule->from);
    if (op->numbers.count != firth_dfg_own_rank(array))
        firth_dfg_complain(p, op, "needs %s for %s",
                           firth_dfg_count(p->m, firth_dfg_own_rank(array), "subscript"),
                           array->name);
}

/* What the position leaves of the array. */
static const dfg_type *remainder_of(dfg_parser *p, const dfg_op *op, const dfg_type *array) {
    int left = array->form.rank - op->numbers.count;
    firth_dfg_require(p, op, left >= 0, "has too many subscripts for %s", array->name);
    if (left == array->item->form.rank) return array->item;
    return firth_dfg_shaped_type(p->m, op->location, DFG_VECTOR, array->element, left,
                                 array->form.extents + op->numbers.count);
}

static void check_part(dfg_parser *p, const dfg_op *op, const dfg_type *array,
                       const dfg_type *part) {
    const dfg_type *wanted = remainder_of(p, op, array);
    check_window(p, op, array, part);
    firth_dfg_require(p, op,
                      part->form.rank == wanted->form.rank &&
                          (part == wanted || part->kind == DFG_VECTOR) &&
                          part->length == wanted->length,
                      "has %s at this position, not %s", wanted->name, part->name);
}

static void add_update(dfg_parser *p, dfg_op *op) {
    const dfg_value *array = op->operands.items[1];
    if (array->type->kind != DFG_MEMREF)
        firth_dfg_add_result(p->m, op, array->type)->source = array;
}

/* `%a[...] : A`, or `%a[...] : T from A` */
static void parse_extract(dfg_parser *p, dfg_op *op) {
    firth_dfg_parse_operand(p, op);
    firth_dfg_parse_position(p, op);
    const dfg_type *array = firth_dfg_parse_tail(p, op), *part = NULL;
    if (firth_dfg_accept(p, "from")) {
        part = array;
        array = firth_dfg_parse_type(p);
    }
    firth_dfg_check_operand(p, op, 0, array);
    if (op->rule->from != DFG_VECTOR) check_subscripts(p, op, array);
    if (!part) part = remainder_of(p, op, array);
    check_part(p, op, array, part);
    firth_dfg_add_result(p->m, op, part);
}

/* `%x, %a[...] : A`, with `into` for the comma, or `: T into A` */
static void parse_insert(dfg_parser *p, dfg_op *op) {
    firth_dfg_parse_operand(p, op);
    firth_dfg_expect(p, op->rule->from == DFG_TENSOR ? "into" : ",");
    firth_dfg_parse_operand(p, op);
    firth_dfg_parse_position(p, op);
    const dfg_type *array = firth_dfg_parse_tail(p, op), *part = array->item;
    if (firth_dfg_accept(p, "into")) {
        part = array;
        array = firth_dfg_parse_type(p);
    }
    firth_dfg_check_operand(p, op, 0, part);
    firth_dfg_check_operand(p, op, 1, array);
    if (op->rule->from != DFG_VECTOR) check_subscripts(p, op, array);
    check_part(p, op, array, part);
    add_update(p, op);
}

static void check_transfer(dfg_parser *p, const dfg_op *op, const dfg_type *array,
                           const dfg_type *vector) {
    firth_dfg_require(p, op, !firth_dfg_find_attribute(op, "permutation_map"),
                      "is not supported with a permutation_map");
    firth_dfg_check_kind(p, op, vector, DFG_VECTOR);
    check_subscripts(p, op, array);
    check_window(p, op, array, vector);
}

static void parse_load(dfg_parser *p, dfg_op *op) {
    firth_dfg_parse_operand(p, op);
    firth_dfg_parse_position(p, op);
    if (op->rule->code == MAY_OVERHANG) {
        firth_dfg_expect(p, ",");
        firth_dfg_parse_operand(p, op);
        firth_dfg_check_operand(p, op, op->operands.count - 1,
                                firth_dfg_operand_type(op, 0)->element);
    }
    firth_dfg_require(p, op, *p->at != ',', "is not supported with a mask");
    const dfg_type *array = firth_dfg_parse_tail(p, op),
                   *vector = firth_dfg_parse_type_after(p, ",");
    firth_dfg_check_operand(p, op, 0, array);
    check_transfer(p, op, array, vector);
    firth_dfg_add_result(p->m, op, vector);
}

static void parse_store(dfg_parser *p, dfg_op *op) {
    firth_dfg_parse_exactly(p, op, 2);
    firth_dfg_parse_position(p, op);
    firth_dfg_require(p, op, *p->at != ',', "is not supported with a mask");
    int first = op->rule->code != MAY_OVERHANG;
    firth_dfg_check_operand(p, op, first, firth_dfg_parse_tail(p, op));
    firth_dfg_check_operand(p, op, 1 - first, firth_dfg_parse_type_after(p, ","));
    check_transfer(p, op, firth_dfg_operand_type(op, 1), firth_dfg_operand_type(op, 0));
    add_update(p, op);
}

static dfg_numbers list_of(dfg_parser *p, const dfg_op *op, const char *key) {
    const dfg_attribute *list = firth_dfg_find_attribute(op, key);
    firth_dfg_require(p, op, list && list->shape == DFG_LIST, "needs a list `%s`", key);
    dfg_numbers numbers = {0};
    FIRTH_EACH (item, list->items) {
        int64_t number = firth_dfg_integer_of(p->m, *item);
        firth_dfg_require(p, op, number >= 0, "has a negative number in `%s`", key);
        firth_dfg_require(p, op, number == 1 || strcmp(key, "strides") != 0,
                          "takes only strides of 1");
        FIRTH_PUSH(p->arena, numbers, number);
    }
    return numbers;
}

static void parse_extract_slice(dfg_parser *p, dfg_op *op) {
    firth_dfg_parse_conversion(p, op);
    const dfg_type *array = firth_dfg_operand_type(op, 0), *slice = firth_dfg_result_type(op, 0);
    op->numbers = list_of(p, op, "offsets");
    dfg_numbers sizes = list_of(p, op, "sizes");
    bool fits = sizes.count == op->numbers.count &&
                sizes.count == list_of(p, op, "strides").count && sizes.count <= array->form.rank &&
                slice->form.rank == array->form.rank;
    for (int axis = 0; fits && axis < array->form.rank; axis++)
        fits = slice->form.extents[axis] ==
               (axis < sizes.count ? sizes.items[axis] : array->form.extents[axis]);
    firth_dfg_require(p, op, fits, "has offsets, sizes and strides that do not give %s",
                      slice->name);
    check_window(p, op, array, slice);
}

static void parse_insert_slice(dfg_parser *p, dfg_op *op) {
    firth_dfg_parse_exactly(p, op, 2);
    const dfg_type *slice = firth_dfg_parse_tail(p, op),
                   *array = firth_dfg_parse_type_after(p, "into");
    firth_dfg_check_operand(p, op, 0, slice);
    firth_dfg_check_operand(p, op, 1, array);
    op->numbers = list_of(p, op, "offsets");
    list_of(p, op, "strides");
    check_subscripts(p, op, array);
    check_window(p, op, array, slice);
    add_update(p, op);
}

/* `[offsets] [sizes] [strides] : T keyword U`. Sizes of 1 may lead that the slice's type lacks. */
static const dfg_type *parse_box(dfg_parser *p, dfg_op *op, const char *keyword) {
    int last = op->operands.count - 1;
    firth_dfg_parse_position(p, op);
    dfg_numbers sizes = firth_dfg_parse_integers(p), strides = firth_dfg_parse_integers(p);
    firth_dfg_check_operand(p, op, 0, firth_dfg_parse_tail(p, op));
    const dfg_type *second = firth_dfg_parse_type_after(p, keyword);
    if (last) firth_dfg_check_operand(p, op, 1, second);
    const dfg_type *array = firth_dfg_operand_type(op, last),
                   *slice = last ? firth_dfg_operand_type(op, 0) : second;
    check_subscripts(p, op, array);
    check_window(p, op, array, slice);
    bool fits = sizes.count == array->form.rank && strides.count == sizes.count;
    for (int axis = 0; fits && axis < sizes.count; axis++)
        fits = sizes.items[axis] == window_extent(array, slice, axis) && strides.items[axis] == 1;
    firth_dfg_require(p, op, fits, "needs strides of 1, and sizes that end in the extents of %s",
                      slice->name);
    return second;
}

static void parse_extract_box(dfg_parser *p, dfg_op *op) {
    firth_dfg_parse_operand(p, op);
    firth_dfg_add_result(p->m, op, parse_box(p, op, "to"));
}

static void parse_insert_box(dfg_parser *p, dfg_op *op) {
    firth_dfg_parse_operand(p, op);
    firth_dfg_expect(p, "into");
    firth_dfg_parse_operand(p, op);
    parse_box(p, op, "into");
    add_update(p, op);
}

/* Meaning. */

firth_node *firth_dfg_start_on(dfg_lowering *l, const dfg_op *op, int axis, int *operand) {
    int64_t number = axis < op->numbers.count ? op->numbers.items[axis] : 0;
    return number == DFG_DYNAMIC ? firth_dfg_operand(l, op, (*operand)++)->scalar
                                 : firth_dfg_index(l, number);
}

typedef struct window {
    const dfg_type *array, *type;
    firth_node *start[FIRTH_MAX_RANK];
    bool overhangs[FIRTH_MAX_RANK];
} window;

/* A transfer may pass the end of an axis of its own, unless it says that it does not. */
static bool may_overhang(const dfg_op *op, int own_axis) {
    const dfg_attribute *claims = firth_dfg_find_attribute(op, "in_bounds");
    if (op->rule->code != MAY_OVERHANG || own_axis < 0) return false;
    return !claims || own_axis >= claims->items.count ||
           *claims->items.items[own_axis]->text != 't';
}

static window find_window(dfg_lowering *l, const dfg_op *op, const dfg_type *array,
                          const dfg_type *type) {
    window w = {.array = array, .type = type};
    int operand = op->code;
    for (int axis = 0; axis < array->form.rank; axis++) {
        int64_t starts = array->form.extents[axis] - window_extent(array, type, axis) + 1;
        firth_node *start = firth_dfg_start_on(l, op, axis, &operand);
        dfg_range range = firth_dfg_range(start);
        w.overhangs[axis] =
            starts < 1 || (may_overhang(op, axis - array->form.rank + type->form.rank) &&
                           (range.low < 0 || range.high >= starts));
        w.start[axis] = w.overhangs[axis] ? start : firth_dfg_subscript(l, start, starts, array);
    }
    return w;
}

/* The place in the array of the nest's element, or of one near it if that is outside. */
static firth_node *locate(dfg_lowering *l, const window *w, const dfg_nest *nest,
                          firth_node **is_inside) {
    firth_graph *g = l->g;
    const firth_form *form = &w->array->form;
    firth_node *index[FIRTH_MAX_RANK];
    *is_inside = firth_number(g, FIRTH_BOOL, true);
    for (int axis = 0; axis < form->rank; axis++) {
        int own = axis - (form->rank - nest->rank);
        firth_node *exact =
            own < 0 ? w->start[axis] : firth_binary(g, FIRTH_ADD, w->start[axis], nest->index[own]);
        index[axis] = exact;
        if (!w->overhangs[axis]) continue;
        index[axis] = firth_binary(g, FIRTH_MAX, exact, firth_dfg_index(l, 0));
        index[axis] =
            firth_binary(g, FIRTH_MIN, index[axis], firth_dfg_index(l, form->extents[axis] - 1));
        *is_inside =
            firth_binary(g, FIRTH_AND, *is_inside, firth_binary(g, FIRTH_EQ, index[axis], exact));
    }
    return firth_dfg_flatten(l, form->rank, form->extents, index);
}

static void lower_extract(dfg_lowering *l, const dfg_op *op) {
    const dfg_type *type = firth_dfg_result_type(op, 0);
    window w = find_window(l, op, firth_dfg_operand_type(op, 0), type);
    dfg_store *store =
        firth_dfg_is_array(type) ? firth_dfg_store_for(l, op->results.items[0]) : NULL;
    dfg_nest nest = firth_dfg_open_nest(l, type->form.rank, type->form.extents, store);
    firth_node *is_inside, *flat = locate(l, &w, &nest, &is_inside);
    firth_node *value = firth_dfg_get(l, firth_dfg_operand(l, op, 0), flat);
    if (op->rule->code == MAY_OVERHANG)
        value = firth_select(l->g, is_inside, value,
                             firth_dfg_operand(l, op, op->operands.count - 1)->scalar);
    if (store) firth_dfg_put(l, store, nest.flat, value);
    firth_dfg_close_nest(l, &nest);
    *firth_dfg_result(l, op, 0) = store ? firth_dfg_owner(store) : (dfg_binding){.scalar = value};
}

static void lower_insert(dfg_lowering *l, const dfg_op *op) {
    const dfg_type *type = firth_dfg_operand_type(op, 0);
    window w = find_window(l, op, firth_dfg_operand_type(op, 1), type);
    dfg_store *store =
        op->results.count ? firth_dfg_take(l, op, 1) : firth_dfg_operand(l, op, 1)->store;
    dfg_nest nest = firth_dfg_open_nest(l, type->form.rank, type->form.extents, store);
    firth_node *is_inside, *flat = locate(l, &w, &nest, &is_inside);
    firth_node *value = firth_dfg_get(l, firth_dfg_operand(l, op, 0), nest.flat);
    if (!firth_is_constant(is_inside, true))
        value = firth_select(l->g, is_inside, value,
                             firth_dfg_get(l, &(dfg_binding){.store = store}, flat));
    firth_dfg_put(l, store, flat, value);
    firth_dfg_close_nest(l, &nest);
    if (op->results.count) *firth_dfg_result(l, op, 0) = firth_dfg_owner(store);
}

const dfg_rule firth_dfg_slice_rules[] = {
    {"vector.extract", parse_extract, lower_extract, .from = DFG_VECTOR},
    {"vector.extractelement", parse_extract, lower_extract, .from = DFG_VECTOR},
    {"vector.extract_strided_slice", parse_extract_slice, lower_extract, .from = DFG_VECTOR},
    {"vector.load", parse_load, lower_extract, .from = DFG_MEMREF},
    {"vector.transfer_read", parse_load, lower_extract, .code = MAY_OVERHANG,
     .from = DFG_MEMREF | DFG_TENSOR},
    {"tensor.extract", parse_extract, lower_extract, .from = DFG_TENSOR},
    {"tensor.extract_slice", parse_extract_box, lower_extract, .from = DFG_TENSOR},
    {"memref.load", parse_extract, lower_extract, .from = DFG_MEMREF},

    {"vector.insert", parse_insert, lower_insert, .from = DFG_VECTOR},
    {"vector.insertelement", parse_insert, lower_insert, .from = DFG_VECTOR},
    {"vector.insert_strided_slice", parse_insert_slice, lower_insert, .from = DFG_VECTOR},
    {"vector.store", parse_store, lower_insert, .from = DFG_MEMREF},
    {"vector.transfer_write", parse_store, lower_insert, .code = MAY_OVERHANG,
     .from = DFG_MEMREF | DFG_TENSOR},
    {"tensor.insert", parse_insert, lower_insert, .from = DFG_TENSOR},
    {"tensor.insert_slice", parse_insert_box, lower_insert, .from = DFG_TENSOR},
    {"memref.store", parse_insert, lower_insert, .from = DFG_MEMREF},
    {0},
};

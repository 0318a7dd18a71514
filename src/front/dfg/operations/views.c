/* A subview is a store with no array of its own, whose elements are some of another store's. */
#include "front/dfg/lower/lowering.h"
#include "front/dfg/text/parser.h"

dfg_store *firth_dfg_base(dfg_store *store) {
    while (store && store->view)
        store = store->view->viewed;
    return store;
}

firth_node *firth_dfg_place_in_base(dfg_lowering *l, const dfg_store *store, firth_node *flat) {
    firth_graph *g = l->g;
    for (const dfg_view *view = store->view; view; view = view->viewed->view) {
        firth_node *place = view->offset;
        for (int axis = view->rank - 1; axis >= 0; axis--) {
            firth_node *size = firth_dfg_index(l, view->sizes[axis]);
            firth_node *rest =
                axis ? firth_binary(g, FIRTH_FLOOR_DIVIDE, flat, size) : firth_dfg_index(l, 0);
            firth_node *index =
                firth_binary(g, FIRTH_SUBTRACT, flat, firth_binary(g, FIRTH_MULTIPLY, rest, size));
            index = firth_binary(g, FIRTH_MULTIPLY, index, firth_dfg_index(l, view->strides[axis]));
            place = firth_binary(g, FIRTH_ADD, place, index);
            flat = rest;
        }
        flat = place;
    }
    return flat;
}

static dfg_store *new_view(dfg_lowering *l, dfg_view view, int64_t length) {
    dfg_store *base = firth_dfg_base(view.viewed), *store = FIRTH_NEW(l->arena, dfg_store);
    *store = (dfg_store){.type = base->type,
                         .length = length,
                         .view = firth_duplicate(l->arena, &view, 1, sizeof view)};
    base->has_aliases = true;
    return store;
}

dfg_store *firth_dfg_view_like(dfg_lowering *l, const dfg_store *model, dfg_store *base) {
    if (!model || !model->view) return base;
    dfg_view view = *model->view;
    bool is_known = view.offset->op == FIRTH_CONSTANT;
    if (!is_known)
        firth_dfg_obstruct(l->m, view.location, FIRTH_UNSUPPORTED,
                           "a subview whose offsets are not constants must be made inside the "
                           "dfg.loop that uses it");
    view.offset = firth_dfg_index(l, is_known ? view.offset->constant.integer : 0);
    view.viewed = firth_dfg_view_like(l, view.viewed, base);
    return new_view(l, view, model->length);
}

/* The operation's elements are the view, with strides that count along each axis. */
static void parse_subview(dfg_parser *p, dfg_op *op) {
    const dfg_type *array = firth_dfg_parse_operand(p, op)->type;
    firth_dfg_parse_position(p, op);
    dfg_numbers sizes = firth_dfg_parse_integers(p), strides = firth_dfg_parse_integers(p);
    firth_dfg_check_operand(p, op, 0, firth_dfg_parse_tail(p, op));
    const dfg_type *type =
        firth_dfg_add_result(p->m, op, firth_dfg_parse_type_after(p, "to"))->type;
    int rank = firth_dfg_own_rank(array);
    firth_dfg_check_kind(p, op, array, DFG_MEMREF);
    firth_dfg_check_kind(p, op, type, DFG_MEMREF);
    firth_dfg_require(p, op,
                      op->numbers.count == rank && sizes.count == rank && strides.count == rank,
                      "needs an offset, a size and a stride for each axis of %s", array->name);
    if (array->is_opaque || type->is_opaque) return;
    dfg_view *view = FIRTH_NEW(p->arena, dfg_view);
    int64_t length = 1;
    for (int axis = 0; axis < array->form.rank; axis++) {
        int64_t extent = array->form.extents[axis],
                start = axis < rank ? op->numbers.items[axis] : 0;
        int64_t size = view->sizes[axis] = axis < rank ? sizes.items[axis] : extent;
        int64_t stride = view->strides[axis] = axis < rank && size > 1 ? strides.items[axis] : 1;
        firth_dfg_require(p, op,
                          size > 0 && size <= extent && stride > 0 && stride <= extent &&
                              (start < 0 ? 0 : start) < extent - (size - 1) * stride,
                          "leaves %s, on axis %d", array->name, axis);
        length *= size;
    }
    firth_dfg_require(p, op, type->item == array->item && type->length == length,
                      "has sizes that do not give %s", type->name);
    op->elements = view;
}

/* Axes of one element are dropped, and those that follow on from each other are merged. */
static void add_axis(dfg_view *view, int64_t size, int64_t stride) {
    int last = view->rank - 1;
    if (size == 1) return;
    if (last < 0 || view->strides[last] != size * stride) view->sizes[last = view->rank++] = 1;
    view->sizes[last] *= size;
    view->strides[last] = stride;
}

static void lower_subview(dfg_lowering *l, const dfg_op *op) {
    const dfg_type *array = firth_dfg_operand_type(op, 0);
    const dfg_view *given = op->elements;
    dfg_view view = {firth_dfg_operand(l, op, 0)->store, .location = op->location};
    if (view.viewed->view && (view.depth = view.viewed->view->depth + 1) > DFG_MOST_DEPTH)
        firth_dfg_refuse(l->m, op->location, "this nests more than %d levels deep", DFG_MOST_DEPTH);
    firth_node *start[FIRTH_MAX_RANK];
    int64_t row = array->length;
    for (int axis = 0, operand = op->code; axis < array->form.rank; axis++) {
        int64_t extent = array->form.extents[axis],
                reach = (given->sizes[axis] - 1) * given->strides[axis];
        start[axis] = firth_dfg_subscript(l, firth_dfg_start_on(l, op, axis, &operand),
                                          extent - reach, array);
        row /= extent;
        add_axis(&view, given->sizes[axis], given->strides[axis] * row);
    }
    view.offset = firth_dfg_flatten(l, array->form.rank, array->form.extents, start);
    *firth_dfg_result(l, op, 0) =
        (dfg_binding){.store = new_view(l, view, firth_dfg_result_type(op, 0)->length)};
}

const dfg_rule firth_dfg_view_rules[] = {
    {"memref.subview", parse_subview, lower_subview, .flags = 0},
    {0},
};

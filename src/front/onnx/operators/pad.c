/* Padding. A negative amount crops, and the other modes then see only what is left. */
#include "front/onnx/operators/slice.h"

typedef enum pad_mode { CONSTANT, REFLECT, EDGE, WRAP } pad_mode;

typedef struct margin {
    firth_node *before, *after; /* NULL if the axis is left alone */
    firth_node *first, *kept;   /* the part of the input that is not cropped */
    bool reflects_once;
} margin;

typedef struct padder {
    firth_writer *w;
    const firth_tensor *x;
    pad_mode mode;
    firth_node *filler;
    margin margins[FIRTH_MAX_RANK];
} padder;

static firth_node *is_inside(const padder *p, int axis, firth_node *at) {
    firth_code *c = p->w->code;
    const margin *m = &p->margins[axis];
    firth_node *zero = firth_index(c, 0), *inside = firth_truth(c, true);
    if (!firth_is_surely(p->w, firth_at_most(c, m->before, zero)))
        inside = firth_at_most(c, zero, at);
    if (firth_is_surely(p->w, firth_at_most(c, m->after, zero))) return inside;
    return firth_both(c, inside, firth_less(c, at, p->x->extents[axis]));
}

static firth_node *read_or_fill(const padder *p, firth_node *const *at) {
    firth_writer *w = p->w;
    firth_node *inside = firth_truth(w->code, true);
    for (int axis = 0; axis < p->x->rank; axis++)
        if (p->margins[axis].before)
            inside = firth_both(w->code, inside, is_inside(p, axis, at[axis]));
    firth_node *value = firth_let(w, p->filler);
    firth_begin_when(w, inside);
    firth_set(w, value, firth_at(w, p->x, at));
    firth_end(w);
    return value;
}

static firth_node *fold_inwards(const padder *p, const margin *m, firth_node *at) {
    firth_code *c = p->w->code;
    firth_node *last = firth_offset(c, m->kept, -1), *period = firth_scale(c, last, 2);
    at = firth_minus(c, at, m->first);
    if (p->mode == WRAP) {
        at = firth_modulo(c, at, m->kept);
    } else if (p->mode == EDGE) {
        at = firth_least(c, firth_greatest(c, at, firth_index(c, 0)), last);
    } else {
        at = m->reflects_once ? firth_greatest(c, at, firth_scale(c, at, -1))
                              : firth_modulo(c, at, firth_greatest(c, period, firth_index(c, 1)));
        at = firth_least(c, at, firth_minus(c, period, at));
    }
    return firth_plus(c, at, m->first);
}

static firth_status find_what_is_kept(padder *p, int axis, firth_node *padded) {
    firth_writer *w = p->w;
    firth_code *c = w->code;
    margin *m = &p->margins[axis];
    firth_node *zero = firth_index(c, 0);
    m->first = firth_hold_size(w, firth_greatest(c, firth_scale(c, m->before, -1), zero));
    firth_node *end = firth_plus(c, p->x->extents[axis], firth_least(c, m->after, zero));
    m->kept = firth_hold_size(w, firth_minus(c, end, m->first));
    firth_node *is_narrow =
        firth_simplified(w, firth_less(c, firth_greatest(c, m->before, m->after), m->kept));
    m->reflects_once = p->mode == REFLECT && firth_is_known_at_entry(c, is_narrow) &&
                       !firth_is_constant(is_narrow, false);
    if (m->reflects_once) FIRTH_TRY(firth_assume(w, is_narrow, "a margin is wider than the axis"));
    firth_node *has_source = firth_less(c, zero, m->kept);
    return firth_check(w, firth_either(c, has_source, firth_equal(w, padded, zero)),
                       "axis %d has no elements to pad with", axis);
}

static firth_status pad(firth_operation *op, padder *p) {
    firth_writer *w = op->w;
    const firth_tensor *x = p->x;
    firth_node *extents[FIRTH_MAX_RANK] = {0}, *at[FIRTH_MAX_RANK] = {0};
    for (int axis = 0; axis < x->rank; axis++) {
        margin *m = &p->margins[axis];
        if (m->before && firth_is_constant(m->before, 0) && firth_is_constant(m->after, 0))
            m->before = NULL;
        extents[axis] = x->extents[axis];
        if (!m->before) continue;
        firth_node *added = firth_plus(w->code, m->before, m->after);
        extents[axis] = firth_hold_size(w, firth_plus(w->code, extents[axis], added));
        if (p->mode != CONSTANT) FIRTH_TRY(find_what_is_kept(p, axis, extents[axis]));
    }
    FIRTH_TRY(firth_check_extents(w, x->rank, extents));
    firth_map_writer y = firth_begin_map(w, x->dtype, x->rank, extents);
    for (int axis = 0; axis < x->rank; axis++) {
        const margin *m = &p->margins[axis];
        at[axis] = m->before ? firth_minus(w->code, y.at[axis], m->before) : y.at[axis];
        if (m->before && p->mode != CONSTANT) at[axis] = fold_inwards(p, m, at[axis]);
    }
    op->outputs[0] =
        firth_end_map(w, &y, p->mode == CONSTANT ? read_or_fill(p, at) : firth_at(w, x, at));
    return FIRTH_OK;
}

/* Without any, they are all the axes. */
static firth_status choose_axes(firth_operation *op, firth_integers *given, int *axes) {
    int rank = op->inputs[0]->rank;
    bool takes_all = !given->count && !firth_operand(op, 3);
    while (takes_all && given->count < rank)
        FIRTH_PUSH(op->w->arena, *given, given->count);
    return firth_resolve_axes(op, given->count, given->items, rank, axes);
}

static firth_status lower_pad(firth_operation *op) {
    firth_writer *w = op->w;
    padder p = {w, .x = op->inputs[0]};
    firth_nodes amounts;
    firth_integers given;
    int mode = 0, axes[FIRTH_MAX_RANK] = {0};
    FIRTH_TRY(firth_choice_attribute(op, "mode", "constant reflect edge wrap", &mode));
    FIRTH_TRY(firth_moved_values(op, "pads", 1, 11, &amounts));
    FIRTH_TRY(firth_operand_integers(op, 3, &given));
    FIRTH_TRY(choose_axes(op, &given, axes));
    if (amounts.count != 2 * given.count)
        return firth_reject(op, "there are %d pads for %d axes", amounts.count, given.count);
    p.mode = (pad_mode)mode;
    p.filler = firth_real(w, p.x, op->opset < 11 ? firth_real_attribute(op, "value", 0) : 0);
    if (p.mode == CONSTANT) FIRTH_TRY(firth_operand_scalar(op, 2, &p.filler));
    p.filler = firth_convert(w->pool, firth_working_type(p.x->dtype), p.filler);
    for (int i = 0; i < given.count; i++) {
        p.margins[axes[i]].before = firth_tamed(w, amounts.items[i]);
        p.margins[axes[i]].after = firth_tamed(w, amounts.items[given.count + i]);
    }
    return pad(op, &p);
}

/* An odd element is added, or cropped, at the end. */
static firth_status lower_center_crop_pad(firth_operation *op) {
    firth_writer *w = op->w;
    firth_code *c = w->code;
    padder p = {w, op->inputs[0], CONSTANT, .filler = firth_real(w, op->inputs[0], 0)};
    firth_extents shape;
    firth_integers given = firth_integers_attribute(op, "axes");
    int axes[FIRTH_MAX_RANK] = {0};
    FIRTH_TRY(firth_operand_extents(op, 1, &shape));
    FIRTH_TRY(choose_axes(op, &given, axes));
    if (shape.rank != given.count)
        return firth_reject(op, "there are %d extents for %d axes", shape.rank, given.count);
    FIRTH_TRY(firth_check_extents(w, shape.rank, shape.of));
    for (int i = 0; i < shape.rank; i++) {
        margin *m = &p.margins[axes[i]];
        firth_node *added = firth_minus(c, shape.of[i], p.x->extents[axes[i]]);
        m->before = firth_hold_size(w, firth_div(w, added, firth_index(c, 2)));
        m->after = firth_minus(c, added, m->before);
    }
    return pad(op, &p);
}

const firth_operator firth_pad_operators[] = {
    {"CenterCropPad", lower_center_crop_pad, 18, FIRTH_ANY_TYPE, "TI", 1, 0},
    {"Pad", lower_pad, 1, FIRTH_ANY_TYPE, "Titi", 1, 0},
    {0},
};

/* Holders and stacks. */
#include "front/onnx/operators/control/control.h"

enum { TYPICAL_GROWN_SIZE = 128 };

firth_node *firth_let_size(firth_writer *w, firth_node *value) {
    firth_node *size = firth_let(w, value);
    size->variable->is_size = true;
    size->variable->typical =
        value->op == FIRTH_CONSTANT ? TYPICAL_GROWN_SIZE : firth_typical(value);
    return size;
}

unsigned firth_differing_axes(const firth_tensor *a, const firth_tensor *b) {
    unsigned axes = 0;
    for (int axis = 0; axis < a->rank; axis++)
        if (a->extents[axis] != b->extents[axis]) axes |= 1U << axis;
    return axes;
}

unsigned firth_local_axes(firth_code *c, const firth_tensor *t, int first_variable) {
    unsigned axes = 0;
    for (int axis = 0; axis < t->rank; axis++) {
        firth_nodes loads = firth_loads(c, t->extents[axis]);
        FIRTH_EACH (load, loads)
            if ((*load)->variable->id >= first_variable || (*load)->variable->rank)
                axes |= 1U << axis;
    }
    return axes;
}

bool firth_is_same_tensor(const firth_tensor *a, const firth_tensor *b) {
    if (a->dtype != b->dtype || a->rank != b->rank || firth_differing_axes(a, b)) return false;
    if (!a->known || !b->known) return a->array == b->array;
    for (int i = 0; i < firth_small_count(a); i++)
        if (a->known[i] != b->known[i]) return false;
    return true;
}

/* With new scalars for the axes that vary. */
static firth_extents hold_extents(firth_writer *w, int rank, firth_node *const *extents,
                                  unsigned varying) {
    firth_extents shape = {.rank = rank};
    for (int axis = 0; axis < rank; axis++)
        shape.of[axis] = varying >> axis & 1 ? firth_let_size(w, extents[axis]) : extents[axis];
    return shape;
}

static const firth_tensor *new_flat(firth_writer *w, firth_dtype dtype, firth_node *length) {
    return firth_new_tensor(w, dtype, 1, (firth_node *[]){firth_let_size(w, length)});
}

static void trade_flat(firth_writer *w, const firth_tensor *kept, const firth_tensor *spare) {
    firth_add_swap(w->code, w->block, kept->array, spare->array);
    firth_set(w, kept->extents[0], spare->extents[0]);
}

firth_holder firth_holder_for(firth_writer *w, const firth_tensor *value, unsigned varying) {
    firth_holder h = {hold_extents(w, value->rank, value->extents, varying), .varying = varying};
    h.storage = varying ? new_flat(w, value->dtype, firth_size_of(w, value))
                        : firth_new_tensor(w, value->dtype, value->rank, value->extents);
    return h;
}

static firth_holder empty_flat_holder(firth_writer *w, const firth_tensor *like, unsigned varying) {
    firth_holder h = {
        {.rank = like->rank}, varying, new_flat(w, like->dtype, firth_index(w->code, 0))};
    for (int axis = 0; axis < like->rank; axis++)
        h.shape.of[axis] =
            varying >> axis & 1 ? firth_let_size(w, firth_index(w->code, 0)) : like->extents[axis];
    return h;
}

firth_holder firth_new_holder(firth_writer *w, const firth_tensor *like, unsigned varying) {
    return varying ? empty_flat_holder(w, like, varying) : firth_holder_for(w, like, 0);
}

static void copy_to_flat(firth_writer *w, const firth_tensor *flat, firth_node *start,
                         const firth_tensor *value) {
    firth_extents shape = hold_extents(w, value->rank, value->extents, 0);
    firth_node *at[FIRTH_MAX_RANK];
    firth_begin_loops(w, value->rank, value->extents, at);
    firth_node *position =
        firth_plus(w->code, start, firth_flat_position(w->code, shape.rank, shape.of, at));
    firth_set(w, FIRTH_AT(w, flat, position), firth_at(w, value, at));
    firth_end_loops(w, value->rank);
}

void firth_fill_holder(firth_writer *w, const firth_holder *h, const firth_tensor *value) {
    if (h->varying) {
        copy_to_flat(w, h->storage, firth_index(w->code, 0), value);
        return;
    }
    firth_node *at[FIRTH_MAX_RANK];
    const firth_variable *array = h->storage->array;
    firth_begin_loops(w, array->rank, array->extents, at);
    firth_set(w, firth_element(w->code, h->storage->array, at), firth_at(w, value, at));
    firth_end_loops(w, array->rank);
}

void firth_trade_holders(firth_writer *w, const firth_holder *h, const firth_holder *spare) {
    if (h->varying)
        trade_flat(w, h->storage, spare->storage);
    else
        firth_add_swap(w->code, w->block, h->storage->array, spare->storage->array);
    for (int axis = 0; axis < h->shape.rank; axis++)
        if (h->varying >> axis & 1) firth_set(w, h->shape.of[axis], spare->shape.of[axis]);
}

/* The tensor gets scalars of its own, which stay as they are when the holder changes. */
const firth_tensor *firth_read_holder(firth_writer *w, const firth_holder *h) {
    if (!h->varying) return h->storage;
    firth_extents shape = hold_extents(w, h->shape.rank, h->shape.of, h->varying);
    firth_map_writer map = firth_begin_map(w, h->storage->dtype, shape.rank, shape.of);
    return firth_end_map(
        w, &map,
        FIRTH_AT(w, h->storage, firth_flat_position(w->code, shape.rank, shape.of, map.at)));
}

/* Stacks. */

static firth_node *place_of(firth_code *c, const firth_stack *s, firth_node *trip,
                            firth_node *trips) {
    return s->is_reversed ? firth_minus(c, firth_offset(c, trips, -1), trip) : trip;
}

/* Extents that only the body knows are those of the first trip, or zero if there is none. */
static firth_status keep_shape(firth_writer *w, const firth_holder *h, firth_node *trip,
                               const firth_tensor *value) {
    firth_node *is_first = firth_equal(w, trip, firth_index(w->code, 0));
    for (int axis = 0; axis < value->rank; axis++) {
        if (!(h->varying >> axis & 1)) continue;
        firth_node *kept = h->shape.of[axis], *extent = value->extents[axis];
        FIRTH_TRY(firth_check(w, firth_either(w->code, is_first, firth_equal(w, kept, extent)),
                              "axis %d of a scan output changes from trip to trip", axis));
        firth_set(w, kept, extent);
    }
    return FIRTH_OK;
}

static void append(firth_writer *w, const firth_tensor *flat, firth_node *trip,
                   const firth_tensor *value) {
    firth_code *c = w->code;
    firth_node *size = firth_size_of(w, value), *used = firth_times(c, trip, size);
    firth_node *needed = firth_plus(c, used, size);
    firth_begin_when(w, firth_less(c, flat->extents[0], needed));
    const firth_tensor *larger = new_flat(w, flat->dtype, firth_scale(c, needed, 2));
    firth_node *i = firth_begin_for(w, used);
    firth_set(w, FIRTH_AT(w, larger, i), FIRTH_AT(w, flat, i));
    firth_end(w);
    trade_flat(w, flat, larger);
    firth_end(w);
    copy_to_flat(w, flat, used, value);
}

static void declare_stack(firth_writer *w, firth_stack *s, firth_trip trip,
                          const firth_tensor *value) {
    unsigned varying = firth_local_axes(w->code, value, trip.first_variable);
    firth_block *body = firth_divert(w, trip.prologue);
    s->grows = varying || !trip.count;
    if (s->grows) {
        s->held = empty_flat_holder(w, value, varying);
    } else {
        firth_extents whole = firth_inserting(value->rank, value->extents, s->axis, trip.count);
        s->held.shape = hold_extents(w, value->rank, value->extents, 0);
        s->held.storage = firth_new_tensor(w, value->dtype, whole.rank, whole.of);
    }
    firth_divert(w, body);
}

firth_status firth_push_trip(firth_writer *w, firth_stack *s, firth_trip trip,
                             const firth_tensor *value) {
    declare_stack(w, s, trip, value);
    if (s->grows) {
        FIRTH_TRY(keep_shape(w, &s->held, trip.index, value));
        append(w, s->held.storage, trip.index, value);
        return FIRTH_OK;
    }
    firth_node *at[FIRTH_MAX_RANK], *place = place_of(w->code, s, trip.index, trip.count);
    firth_begin_loops(w, value->rank, value->extents, at);
    firth_node *target =
        firth_at(w, s->held.storage, firth_inserting(value->rank, at, s->axis, place).of);
    firth_set(w, target, firth_at(w, value, at));
    firth_end_loops(w, value->rank);
    return FIRTH_OK;
}

const firth_tensor *firth_read_stack(firth_writer *w, const firth_stack *s, firth_node *trips) {
    firth_code *c = w->code;
    const firth_holder *h = &s->held;
    if (!s->grows) return h->storage;
    firth_extents shape = hold_extents(w, h->shape.rank, h->shape.of, h->varying);
    firth_extents whole = firth_inserting(shape.rank, shape.of, s->axis, trips);
    firth_map_writer map = firth_begin_map(w, h->storage->dtype, whole.rank, whole.of);
    firth_node *start = firth_times(c, place_of(c, s, map.at[s->axis], trips),
                                    firth_product_of(w, shape.rank, shape.of));
    firth_node *position = firth_flat_position(c, shape.rank, shape.of,
                                               firth_removing(whole.rank, map.at, s->axis).of);
    return firth_end_map(w, &map, FIRTH_AT(w, h->storage, firth_plus(c, start, position)));
}

/* Where a pointer points: arithmetic, members and casts.
 *
 * An array keeps its declared axes while every pointer into it moves along one of them. The first
 * that might not makes it flat for the whole region. */
#include "front/c/lower/lowering.h"

#include <stdlib.h>

c_pointer *firth_c_copy(c_lowering *l, const c_pointer *p) {
    return firth_duplicate(l->arena, p, 1, sizeof *p);
}

static void set_target(c_pointer *p, const c_type *target, firth_node *const *shape) {
    p->target = target;
    int rank = firth_c_rank(target);
    for (int axis = 0; axis < FIRTH_MAX_RANK; axis++)
        p->shape[axis] = axis < rank ? shape[axis] : NULL;
}

const c_pointer *firth_c_no_pointer(c_lowering *l, const c_type *target, firth_node *const *shape,
                                    bool is_null) {
    c_pointer *p = FIRTH_NEW(l->arena, c_pointer);
    set_target(p, target, shape);
    p->may_be_null = is_null;
    return p;
}

bool firth_c_is_nowhere(const c_pointer *p) {
    return !p->objects.count && !p->fault;
}

void firth_c_check_pointer(c_lowering *l, const c_pointer *p) {
    if (p->fault) firth_c_refuse(l, "%s", p->fault);
    if (!p->objects.count) firth_c_refuse(l, "this pointer is NULL or has not been set");
    if (!p->objects.items[0]->type) firth_c_refuse(l, "this memory is never given a type; cast it");
}

void firth_c_flatten(c_lowering *l, c_objects objects) {
    bool has_changed = false;
    FIRTH_EACH (object, objects) {
        c_objects group = (*object)->group ? *(*object)->group : (c_objects){object, 1, 1};
        FIRTH_EACH (member, group) {
            firth_c_check_address(l, *member);
            has_changed |= firth_c_axes(*member) > 1;
            (*member)->is_flat |= firth_c_axes(*member) > 1;
        }
    }
    if (has_changed) firth_c_restart(l);
}

firth_node *firth_c_product(c_lowering *l, int count, firth_node *const *factors) {
    firth_node *product = firth_number(l->g, FIRTH_I64, 1);
    for (int i = 0; i < count; i++)
        product = firth_binary(l->g, FIRTH_MULTIPLY, product, factors[i]);
    return product;
}

static firth_node *scale(c_lowering *l, firth_node *index, firth_node *factor) {
    if (!index || firth_is_constant(factor, 1)) return index;
    return firth_binary(l->g, FIRTH_MULTIPLY, firth_convert(l->g, FIRTH_I64, index), factor);
}

/* A lone index keeps its type, so that a[i] needs no conversion. */
static firth_node *add(c_lowering *l, firth_node *index, firth_node *count) {
    if (index && count)
        index = firth_binary(l->g, FIRTH_ADD, firth_convert(l->g, FIRTH_I64, index),
                             firth_convert(l->g, FIRTH_I64, count));
    if (!index) index = count;
    return index && firth_is_constant(index, 0) ? NULL : index;
}

/* Such as i * n + j, which is not meant to stay in one row. */
static bool looks_flat(const firth_node *index, int depth) {
    if (!firth_is_arithmetic(index) || depth > 4) return false;
    bool is_wide = index->op == FIRTH_MULTIPLY;
    for (int i = 0; i < index->input_count; i++) {
        const firth_node *input = index->inputs[i];
        if (looks_flat(input, depth + 1)) return true;
        is_wide &= input->op != FIRTH_CONSTANT || input->constant.integer > 2;
    }
    return is_wide;
}

/* Such as j + width. */
static bool steps_by_rows(const firth_node *index, const firth_node *extent, int depth) {
    if (extent->op == FIRTH_CONVERT) extent = extent->inputs[0];
    if ((index->op != FIRTH_ADD && index->op != FIRTH_SUBTRACT) || depth > 4) return false;
    for (int i = 0; i < 2; i++) {
        const firth_node *step = index->inputs[i];
        bool is_row =
            step == extent || (step->op == FIRTH_CONSTANT && extent->op == FIRTH_CONSTANT &&
                               llabs(step->constant.integer) >= extent->constant.integer);
        if (is_row && (i == 1 || index->op == FIRTH_ADD) &&
            index->inputs[1 - i]->op != FIRTH_CONSTANT)
            return true;
        if (steps_by_rows(step, extent, depth + 1)) return true;
    }
    return false;
}

static bool may_leave_row(c_lowering *l, const c_pointer *p, const firth_node *count, int axis) {
    if (axis <= firth_c_levels(p->objects.items[0])) return false;
    if (p->is_loose || !p->is_row) return p->is_loose;
    return looks_flat(count, 0) ||
           steps_by_rows(count, firth_c_place_of(l, p->objects.items[0])->shape[axis], 0);
}

/* What was learned of m->x does not hold for m[i].x. */
static _Noreturn void index_structs(c_lowering *l, c_object *holder) {
    holder->is_indexed = true;
    holder->pointee = NULL;
    firth_c_forget_outer(l);
}

static void step_off_single(c_lowering *l, const c_pointer *p) {
    for (int i = 0; i < p->objects.count; i++)
        if (p->objects.items[i]->holder && (!l->is_entry || l->link))
            index_structs(l, p->objects.items[i]->holder);
    firth_c_refuse(l, "a pointer to `%s` is used as an array", p->objects.items[0]->text);
}

const c_pointer *firth_c_advance(c_lowering *l, const c_pointer *p, firth_node *count) {
    if (firth_c_is_nowhere(p)) return p;
    firth_c_check_pointer(l, p);
    c_pointer *moved = firth_c_copy(l, p);
    int rank = firth_c_rank(p->target), axes = firth_c_axes(p->objects.items[0]);
    if (p->unit) {
        firth_node *stride = firth_number(l->g, FIRTH_I64, p->target->size / p->unit);
        moved->index[C_INNER] = add(l, p->index[C_INNER], scale(l, count, stride));
    } else if (axes == 0) {
        if (p->target->kind == C_STRUCT || !firth_is_constant(count, 0)) step_off_single(l, p);
    } else if (axes == 1) {
        if (rank) count = scale(l, count, firth_c_product(l, rank, p->shape));
        moved->index[0] = add(l, p->index[0], count);
    } else {
        int axis = axes - 1 - rank;
        if (axis < 0 || (axis > 0 && may_leave_row(l, p, count, axis)))
            firth_c_flatten(l, p->objects);
        moved->index[axis] = add(l, p->index[axis], count);
    }
    return moved;
}

/* Inside a struct, the unit divides the size of what is pointed at. */
static void refine_unit(c_lowering *l, c_pointer *p) {
    int64_t unit = p->unit, rest = p->target->size > 0 ? p->target->size : unit;
    while (rest) {
        int64_t remainder = unit % rest;
        unit = rest;
        rest = remainder;
    }
    p->index[C_INNER] = scale(l, p->index[C_INNER], firth_number(l->g, FIRTH_I64, p->unit / unit));
    p->unit = unit;
}

const c_pointer *firth_c_first_element(c_lowering *l, const c_pointer *array) {
    c_pointer *p = firth_c_copy(l, array);
    set_target(p, array->target->target, array->shape + 1);
    p->is_row = p->is_loose = false;
    if (p->unit) refine_unit(l, p);
    return p;
}

typedef struct selection {
    int index;
    c_cell *result;
} selection;

static void select_member(c_lowering *l, c_object *owner, void *data) {
    selection *s = data;
    if (owner->holder && firth_c_root(owner->holder)->holder) firth_c_vouch(l, owner);
    const c_pointer *place = firth_c_place_of(l, firth_c_member_object(l, owner, s->index));
    firth_c_set(l, s->result, (c_value){.pointer = place});
}

const c_pointer *firth_c_member(c_lowering *l, const c_pointer *record, const c_field *field) {
    firth_node *shape[FIRTH_MAX_RANK];
    firth_c_measure(l, field->type, shape);
    if (firth_c_is_nowhere(record)) return firth_c_no_pointer(l, field->type, shape, false);
    firth_c_check_pointer(l, record);
    if (field->type->kind == C_OTHER)
        firth_c_refuse(l, "`%s` is %s, which is not supported", field->name, field->type->name);
    if (!firth_c_axes(record->objects.items[0])) {
        selection s = {(int)(field - record->target->record->fields.items),
                       firth_c_temporary(l, FIRTH_VOID)};
        firth_c_dispatch(l, record, select_member, &s);
        return s.result->value.pointer;
    }
    if (field->type->size <= 0) firth_c_refuse(l, "`%s` is a flexible array member", field->name);
    c_pointer *p = firth_c_copy(l, record);
    set_target(p, field->type, shape);
    p->field += field->offset;
    if (!p->unit) p->unit = record->target->size;
    refine_unit(l, p);
    return p;
}

static bool can_view_as(const c_type *object, const c_type *view) {
    return firth_c_same_type(object, view) ||
           (firth_is_integer(object->scalar) && firth_is_integer(view->scalar) &&
            object->size == view->size);
}

/* Does a target of this shape take up whole trailing axes of the array? */
static bool fits_axes(c_lowering *l, const c_pointer *p, c_object *array) {
    int axes = firth_c_axes(array), rank = firth_c_rank(p->target);
    firth_node *const *extents = firth_c_place_of(l, array)->shape;
    for (int i = 1; i <= rank; i++)
        if (i > axes || p->index[axes - i] ||
            !firth_c_same_node(extents[axes - i], p->shape[rank - i]))
            return false;
    return true;
}

static void give_type(c_lowering *l, c_object *object, const c_type *target,
                      firth_node *const *shape) {
    if (object->size && firth_c_is_alive(l, &object->content) && !object->content.value.pointer)
        firth_c_allocate(l, object, target, shape);
    if (object->type) return;
    object->type = firth_c_array_of(l, firth_c_element_type(target), C_UNKNOWN_LENGTH);
    firth_c_restart(l);
}

const c_pointer *firth_c_reshape(c_lowering *l, const c_pointer *p, const c_type *target,
                                 firth_node *const *shape) {
    if (target->kind == C_VOID) return p;
    c_pointer *cast = firth_c_copy(l, p);
    set_target(cast, target, shape);
    cast->is_loose |= firth_c_rank(target) < firth_c_rank(p->target);
    const c_type *element = firth_c_element_type(target);
    if (element->kind == C_OTHER && p->objects.count)
        firth_c_refuse(l, "a pointer to %s is not supported", element->name);
    for (int i = 0; i < p->objects.count && !p->fault; i++) {
        c_object *object = p->objects.items[i];
        give_type(l, object, target, shape);
        if (!can_view_as(firth_c_element_type(p->unit ? p->target : object->type), element) ||
            (p->unit && target->size < 0))
            cast->fault = "a pointer is cast to a type that its object does not have";
        else if (!p->unit && firth_c_axes(object) > 1 && !fits_axes(l, cast, object))
            firth_c_flatten(l, p->objects);
    }
    if (cast->unit && !cast->fault) refine_unit(l, cast);
    return cast;
}

firth_node *firth_c_byte_offset(c_lowering *l, const c_pointer *p) {
    firth_graph *g = l->g;
    firth_node *offset = NULL;
    c_object *object = p->objects.count ? p->objects.items[0] : NULL;
    if (object && object->type) {
        for (int axis = 0; axis < firth_c_axes(object); axis++) {
            if (offset) offset = scale(l, offset, firth_c_place_of(l, object)->shape[axis]);
            offset = add(l, offset, p->index[axis]);
        }
        offset =
            scale(l, offset, firth_number(g, FIRTH_I64, firth_c_element_type(object->type)->size));
    }
    offset = add(l, offset, scale(l, p->index[C_INNER], firth_number(g, FIRTH_I64, p->unit)));
    offset = add(l, offset, firth_number(g, FIRTH_I64, p->field));
    return offset ? firth_convert(g, FIRTH_I64, offset) : firth_number(g, FIRTH_I64, 0);
}

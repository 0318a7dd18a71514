/* Loads, stores, and the copying and filling of whole structs and arrays. */
#include "front/c/lower/lowering.h"

#include <string.h>

enum { MAX_UNROLLED = 8 };

typedef struct access {
    const c_pointer *place;
    c_value value;  /* to store */
    c_cell *result; /* of a load */
} access;

static c_cell *list_indices(c_lowering *l, c_object *array, const c_pointer *place,
                            firth_node **indices) {
    firth_graph *g = l->g;
    firth_type type =
        place->unit ? place->target->scalar : firth_c_element_type(array->type)->scalar;
    c_cell *view = firth_c_view(l, array, type, place->field);
    int axes = firth_c_axes(array);
    for (int axis = 0; axis < axes; axis++) {
        firth_node *index = place->index[axis] ? place->index[axis] : firth_number(g, FIRTH_I64, 0);
        indices[axis] = index->type == FIRTH_BOOL ? firth_convert(g, FIRTH_I32, index) : index;
    }
    if (!place->unit) return view;
    firth_node *inner = place->index[C_INNER];
    indices[axes] = firth_number(g, FIRTH_I64, l->is_entry ? 0 : place->field / place->unit);
    if (inner)
        indices[axes] =
            firth_binary(g, FIRTH_ADD, indices[axes], firth_convert(g, FIRTH_I64, inner));
    if (inner && firth_c_get_node(l, view)->rank == axes)
        firth_c_refuse(l, "a pointer to `%s` is used as an array", view->name);
    return view;
}

static firth_node *read_scalar(c_lowering *l, c_object *object, const c_pointer *place) {
    firth_node *indices[C_INDEX_COUNT];
    if (firth_c_axes(object)) {
        c_cell *view = list_indices(l, object, place, indices);
        return firth_read(l->g, firth_c_get_node(l, view), indices);
    }
    firth_node *content = firth_c_get_node(l, &object->content);
    indices[0] = content->rank ? firth_number(l->g, FIRTH_I64, 0) : NULL;
    return content->rank ? firth_read(l->g, content, indices) : content;
}

static _Noreturn void refuse_pointer_store(c_lowering *l, const c_object *array) {
    firth_c_refuse(l, "`%s` holds pointers, which are assigned here; set them before the loop",
                   array->text);
}

static void note_write(c_lowering *l, c_object *object) {
    if (object->storage == C_TABLE) firth_c_refuse(l, "the constant `%s` is written", object->text);
    if (object->is_element) refuse_pointer_store(l, object->parent);
    firth_c_check_outer_store(l, object);
    if (object->is_written) return;
    object->is_written = true;
    object->culprit = l->statement;
    l->has_learned |= object->storage == C_MEMORY;
}

static void write_scalar(c_lowering *l, c_object *object, const c_pointer *place,
                         firth_node *value) {
    firth_node *indices[C_INDEX_COUNT];
    note_write(l, object);
    c_cell *cell =
        firth_c_axes(object) ? list_indices(l, object, place, indices) : &object->content;
    firth_node *old = firth_c_get(l, cell).node;
    value = firth_convert(l->g, cell->type, value);
    if (old && old->rank) {
        if (cell->role == C_CONTENT) indices[0] = firth_number(l->g, FIRTH_I64, 0);
        value = firth_write(l->g, old, indices, value);
        cell->is_written = true;
    }
    firth_c_set(l, cell, (c_value){.node = value});
}

const c_pointer *firth_c_to_keep(c_lowering *l, const c_pointer *p) {
    c_pointer *kept = firth_c_copy(l, p);
    for (int axis = 0; axis < C_INDEX_COUNT; axis++)
        if (kept->index[axis])
            kept->index[axis] = firth_convert(l->g, FIRTH_I64, kept->index[axis]);
    return kept;
}

static void access_pointer(c_lowering *l, c_object *holder, const access *a) {
    const c_pointer *old = firth_c_get(l, &holder->content).pointer;
    if (a->result) {
        firth_c_set(l, a->result, (c_value){.pointer = old});
        return;
    }
    note_write(l, holder);
    const c_pointer *p = firth_c_reshape(l, a->value.pointer, holder->type->target, old->shape);
    firth_c_set(l, &holder->content, (c_value){.pointer = firth_c_to_keep(l, p)});
}

/* The elements of a short array of pointers are objects, and an index is a choice among them. */
static void access_list(c_lowering *l, c_object *list, const access *a) {
    firth_node *index = a->place->index[0] ? a->place->index[0] : firth_number(l->g, FIRTH_I64, 0);
    int count = firth_c_listed_pointers(list), opened = 0;
    for (int i = 0; i < count; i++) {
        firth_node *is_it = firth_binary(l->g, FIRTH_EQ, index, firth_number(l->g, index->type, i));
        bool is_certain = i == count - 1 || firth_is_constant(is_it, true);
        if (!is_certain && firth_is_constant(is_it, false)) continue;
        if (!is_certain) firth_c_open_if(l, is_it);
        access_pointer(l, firth_c_member_object(l, list, i), a);
        if (is_certain) break;
        firth_c_open_else(l);
        opened++;
    }
    while (opened--)
        firth_c_close_if(l);
}

/* One element of an array of the caller's is a pointer of its own. Many are rows. */
static void access_element(c_lowering *l, c_object *array, const access *a) {
    if (!a->result) refuse_pointer_store(l, array);
    if (!a->place->unit && (array->pointee || array->is_rows)) {
        firth_c_set(l, a->result, (c_value){.pointer = firth_c_row(l, array, a->place)});
        return;
    }
    bool is_named = array->storage == C_MEMORY && !array->group && !array->is_rows &&
                    !l->is_entry && (!array->holder || array->holder->type->target->kind != C_VOID);
    c_object *element = is_named ? firth_c_outer_element(l, array, a->place) : NULL;
    if (!element && is_named && firth_c_may_be_table(l, array)) firth_c_make_table(l, array);
    if (!element)
        firth_c_refuse(l,
                       "`%s` holds pointers, and a different one is used on each trip; use one "
                       "block of memory with computed indices",
                       array->text);
    access_pointer(l, element, a);
}

static void access_object(c_lowering *l, c_object *object, void *data) {
    const access *a = data;
    const c_type *type = a->place->target;
    if (type->kind == C_SCALAR && !a->result) {
        write_scalar(l, object, a->place, a->value.node);
    } else if (type->kind == C_SCALAR) {
        firth_node *value = firth_convert(l->g, type->scalar, read_scalar(l, object, a->place));
        firth_c_set(l, a->result, (c_value){.node = value});
    } else if (!firth_c_axes(object)) {
        access_pointer(l, object, a);
    } else if (firth_c_listed_pointers(object) && !object->holder) {
        access_list(l, object, a);
    } else {
        access_element(l, object, a);
    }
}

static void check_type(c_lowering *l, const c_pointer *place) {
    firth_c_check_pointer(l, place);
    if (place->target->kind == C_OTHER || place->target->kind == C_VOID)
        firth_c_refuse(l, "`%s` is, or holds, %s, which is not supported",
                       place->objects.items[0]->text, place->target->name);
}

static c_value any_value(c_lowering *l, const c_type *type) {
    if (type->kind == C_SCALAR) return (c_value){.node = firth_number(l->g, type->scalar, 0)};
    if (type->kind != C_POINTER) firth_c_refuse(l, "this pointer is NULL or has not been set");
    firth_node *shape[FIRTH_MAX_RANK];
    firth_c_measure(l, type->target, shape);
    return (c_value){.pointer = firth_c_no_pointer(l, type->target, shape, false)};
}

c_value firth_c_load(c_lowering *l, const c_pointer *place) {
    if (place->target->kind == C_ARRAY)
        return (c_value){.pointer = firth_c_first_element(l, place)};
    if (place->target->kind == C_STRUCT) return (c_value){.pointer = place};
    if (firth_c_is_nowhere(place)) return any_value(l, place->target);
    check_type(l, place);
    c_cell result = {.type = place->target->scalar};
    firth_c_declare(l, &result, (c_value){0});
    firth_c_dispatch(l, place, access_object, &(access){.place = place, .result = &result});
    return result.value;
}

static firth_node *repeat_byte(c_lowering *l, firth_type type, firth_node *byte) {
    if (byte && firth_type_size(type) == 1) return firth_convert(l->g, type, byte);
    if (byte && byte->op != FIRTH_CONSTANT)
        firth_c_refuse(l, "`memset` fills wide elements with a byte that is not a constant");
    char bytes[sizeof(firth_scalar)];
    memset(bytes, byte ? (int)(byte->constant.integer & 255) : 0, sizeof bytes);
    return firth_constant(l->g, type, firth_load_scalar(type, bytes));
}

static void fill_one(c_lowering *l, const c_pointer *to, const c_pointer *from, firth_node *byte) {
    const c_type *type = to->target;
    firth_c_spend(l, 1);
    if (type->kind == C_ARRAY) {
        if (type->length == C_UNKNOWN_LENGTH && firth_is_constant(to->shape[0], C_UNKNOWN_LENGTH))
            firth_c_refuse(l, "an array of unknown length is copied or cleared");
        firth_c_fill(l, firth_c_first_element(l, to), from ? firth_c_first_element(l, from) : NULL,
                     byte, to->shape[0]);
    } else if (type->kind == C_STRUCT) {
        for (int i = 0; i < type->record->fields.count; i++) {
            const c_field *field = &type->record->fields.items[i];
            fill_one(l, firth_c_member(l, to, field), from ? firth_c_member(l, from, field) : NULL,
                     byte);
        }
    } else if (from) {
        firth_c_store(l, to, firth_c_load(l, from));
    } else if (type->kind == C_POINTER && (!byte || firth_is_constant(byte, 0))) {
        const c_type *none = firth_c_scalar_type(FIRTH_VOID);
        firth_c_store(l, to, (c_value){.pointer = firth_c_no_pointer(l, none, NULL, true)});
    } else {
        if (type->kind != C_SCALAR) firth_c_refuse(l, "this type cannot be filled with bytes");
        firth_c_store(l, to, (c_value){.node = repeat_byte(l, type->scalar, byte)});
    }
}

static void fill_at(c_lowering *l, const c_pointer *to, const c_pointer *from, firth_node *byte,
                    firth_node *index) {
    if (firth_is_constant(index, 0))
        fill_one(l, to, from, byte);
    else
        fill_one(l, firth_c_advance(l, to, index), from ? firth_c_advance(l, from, index) : NULL,
                 byte);
}

void firth_c_fill(c_lowering *l, const c_pointer *to, const c_pointer *from, firth_node *byte,
                  firth_node *count) {
    firth_graph *g = l->g;
    bool is_short = count->op == FIRTH_CONSTANT && count->constant.integer <= MAX_UNROLLED;
    if (firth_is_constant(count, 1) || (is_short && to->target->kind != C_ARRAY)) {
        for (int i = 0; i < count->constant.integer; i++)
            fill_at(l, to, from, byte, firth_number(g, FIRTH_I64, i));
        return;
    }
    l->fill_depth++;
    c_site *site = firth_c_site(l, l->node);
    firth_node *zero = firth_number(g, FIRTH_I64, 0);
    firth_c_open_loop(l, site, NULL);
    firth_node *index = firth_carry(g, zero);
    firth_c_test_loop(l, firth_binary(g, FIRTH_LT, index, count));
    fill_at(l, to, from, byte, index);
    firth_set_next(index, firth_binary(g, FIRTH_ADD, index, firth_number(g, FIRTH_I64, 1)));
    firth_c_close_loop(l, site);
    l->fill_depth--;
}

void firth_c_store(c_lowering *l, const c_pointer *place, c_value value) {
    if (firth_c_is_nowhere(place)) return;
    check_type(l, place);
    c_kind kind = place->target->kind;
    if (kind == C_SCALAR ? !value.node : !value.pointer)
        firth_c_refuse(l, "a pointer and a number are converted to each other");
    if (kind == C_STRUCT) {
        if (value.pointer->target->record != place->target->record)
            firth_c_refuse(l, "a value does not have the type of the struct that it is stored in");
        fill_one(l, place, value.pointer, NULL);
        return;
    }
    if (kind == C_SCALAR) value.node = firth_convert(l->g, place->target->scalar, value.node);
    firth_c_dispatch(l, place, access_object, &(access){.place = place, .value = value});
}

static const c_pointer *find_part(c_lowering *l, const c_pointer *place, const c_node *item) {
    int64_t offset = item->offset;
    while (!firth_c_same_type(place->target, item->type)) {
        const c_type *type = place->target;
        if (type->kind == C_ARRAY) {
            firth_node *index = firth_number(l->g, FIRTH_I64, offset / type->target->size);
            place = firth_c_advance(l, firth_c_first_element(l, place), index);
            offset %= type->target->size;
            continue;
        }
        const c_field *field = type->record->fields.items;
        while (offset >= field->offset + field->type->size)
            field++;
        place = firth_c_member(l, place, field);
        offset -= field->offset;
    }
    return place;
}

static bool covers_all(const c_node *list, int64_t size) {
    int64_t end = 0;
    for (int i = 0; i < list->count && list->children[i]->offset == end; i++)
        end += list->children[i]->type->size;
    return end == size;
}

void firth_c_initialise(c_lowering *l, c_object *object, const c_node *initialiser) {
    const c_pointer *place = firth_c_place_of(l, object);
    if (initialiser->op != C_LIST) {
        firth_c_store(l, place, firth_c_value(l, initialiser));
        return;
    }
    if (!covers_all(initialiser, object->type->size)) fill_one(l, place, NULL, NULL);
    for (int i = 0; i < initialiser->count; i++) {
        const c_node *item = initialiser->children[i];
        c_value value = firth_c_value(l, item->children[0]);
        firth_c_store(l, find_part(l, place, item), value);
    }
}

/* Objects and their parts, and the making of those that are born in the region. */
#include "front/c/lower/lowering.h"

#include <string.h>

enum { MAX_LISTED_POINTERS = 8 };

c_object *firth_c_new_object(c_lowering *l, c_storage storage, const c_type *type,
                             const char *text) {
    c_object *object = FIRTH_NEW(l->facts, c_object);
    *object = (c_object){.id = ++l->object_count, .storage = storage, .type = type, .text = text};
    object->content = (c_cell){.role = C_CONTENT,
                               .type = type ? type->scalar : FIRTH_VOID,
                               .name = text,
                               .object = object};
    object->tenant = (c_cell){.role = C_TENANT, .type = FIRTH_I32, .object = object};
    if (type && type->kind == C_POINTER) FIRTH_PUSH(l->facts, l->pointer_cells, &object->content);
    firth_c_spend(l, 1);
    return object;
}

c_object *firth_c_local(c_lowering *l, const void *origin, const c_type *type, const char *name) {
    void **known = firth_c_map_at_pair(&l->objects, l->frame, origin);
    if (!*known) *known = firth_c_new_object(l, C_LOCAL, type, name);
    return *known;
}

int firth_c_listed_pointers(const c_object *object) {
    const c_type *type = object->type, *element = firth_c_element_type(type);
    if (type->kind != C_ARRAY || element->kind != C_POINTER || type->size <= 0) return 0;
    int64_t count = type->size / element->size;
    if (object->storage != C_LOCAL && firth_c_rank(type) > 1) return 0;
    return count <= MAX_LISTED_POINTERS ? (int)count : 0;
}

static int member_count(const c_object *object) {
    const c_type *type = object->type;
    return type->kind == C_STRUCT ? type->record->fields.count : firth_c_listed_pointers(object);
}

static c_object *new_member(c_lowering *l, c_object *owner, int index) {
    if (owner->type->kind == C_ARRAY)
        return firth_c_new_object(l, owner->storage, firth_c_element_type(owner->type),
                                  firth_format(l->facts, "%s[%d]", owner->text, index));
    const c_field *field = &owner->type->record->fields.items[index];
    const char *text = owner->holder
                           ? firth_format(l->facts, "%s->%s", owner->holder->text, field->name)
                           : firth_format(l->facts, "%s.%s", owner->text, field->name);
    c_storage storage = owner->storage;
    if (storage == C_REGISTER && field->type->kind == C_ARRAY) storage = C_MEMORY;
    c_object *member = firth_c_new_object(l, storage, field->type, text);
    if (owner->bytes) member->bytes = owner->bytes + field->offset;
    return member;
}

c_object *firth_c_member_object(c_lowering *l, c_object *owner, int index) {
    if (!owner->members)
        owner->members = FIRTH_NEW_ARRAY(l->facts, c_object *, member_count(owner));
    if (!owner->members[index]) {
        c_object *member = owner->members[index] = new_member(l, owner, index);
        member->parent = owner;
        member->variable = owner->variable;
        firth_c_link_object(l, member);
    }
    return owner->members[index];
}

c_object *firth_c_root(c_object *object) {
    while (object->parent)
        object = object->parent;
    return object;
}

int firth_c_axes(const c_object *object) {
    return object->is_flat || !object->type ? 1 : firth_c_rank(object->type);
}

const c_type *firth_c_array_of(c_lowering *l, const c_type *element, int64_t length) {
    c_type array = {.kind = C_ARRAY, .size = -1, .target = element, .length = length};
    if (firth_c_rank(&array) > FIRTH_MAX_RANK) firth_c_refuse(l, "an array has too many axes");
    return firth_duplicate(l->facts, &array, 1, sizeof array);
}

void firth_c_measure(c_lowering *l, const c_type *type, firth_node **shape) {
    for (; type->kind == C_ARRAY; type = type->target, shape++) {
        if (type->length != C_VARIABLE_LENGTH)
            *shape = firth_c_early(l, FIRTH_I64, type->length);
        else if (type->extent)
            *shape = firth_convert(l->g, FIRTH_I64, firth_c_scalar(l, type->extent));
        else
            firth_c_refuse(l, "a typedef or typeof hides a variable length; write the extents out");
    }
}

const c_type *firth_c_find_field(const c_type *record, int64_t offset, firth_text *path) {
    for (int i = 0; i < record->record->fields.count; i++) {
        const c_field *field = &record->record->fields.items[i];
        if (offset < field->offset || offset >= field->offset + field->type->size) continue;
        if (path) firth_print(path, ".%s", field->name);
        if (field->type->kind != C_STRUCT) return field->type;
        return firth_c_find_field(field->type, offset - field->offset, path);
    }
    return NULL;
}

int firth_c_view_shape(c_lowering *l, const c_cell *view, firth_node **shape) {
    c_object *array = view->object;
    firth_node *const *declared = firth_c_place_of(l, array)->shape;
    int rank = firth_c_axes(array);
    memcpy((void *)shape, (const void *)declared, (size_t)rank * sizeof *shape);
    if (array->is_flat && !firth_is_constant(declared[0], FIRTH_UNKNOWN_EXTENT))
        shape[0] = firth_c_product(l, firth_c_rank(array->type), declared);
    const c_type *record = firth_c_element_type(array->type);
    if (record->kind != C_STRUCT) return rank;
    if (l->is_entry) record = firth_c_find_field(record, view->key, NULL);
    if (!record || record->kind == C_SCALAR) return rank;
    if (l->is_entry && firth_c_element_type(record)->kind != C_SCALAR)
        firth_c_refuse(l, "`%s` has arrays of structs in its structs", array->text);
    if (rank == FIRTH_MAX_RANK) firth_c_refuse(l, "`%s` has too many axes", array->text);
    shape[rank] = firth_c_early(l, FIRTH_I64, record->size / firth_type_size(view->type));
    return rank + 1;
}

static void allocate_view(c_lowering *l, c_cell *view) {
    firth_node *shape[FIRTH_MAX_RANK];
    int rank = firth_c_view_shape(l, view, shape);
    firth_node *array = firth_new_array(l->g, view->type, rank, shape);
    array->name = view->name;
    view->allocation = array;
    firth_c_declare(l, view, (c_value){.node = array});
    view->home = view->object->content.home;
}

c_cell *firth_c_view(c_lowering *l, c_object *array, firth_type type, int64_t field) {
    const c_type *element = firth_c_element_type(array->type);
    bool is_dense = l->is_entry && element->kind == C_STRUCT;
    FIRTH_EACH (view, array->views)
        if ((*view)->type == type && (!is_dense || (*view)->key == field)) return *view;

    firth_text name = {.arena = l->facts};
    firth_print(&name, element->kind == C_STRUCT ? "%s[]" : "%s", array->text);
    if (element->kind == C_STRUCT) firth_c_find_field(element, field, &name);
    c_cell *view = FIRTH_NEW(l->facts, c_cell);
    *view = (c_cell){
        .role = C_VIEW, .type = type, .name = firth_string(&name), .object = array, .key = field};
    FIRTH_PUSH(l->facts, array->views, view);
    if (array->storage != C_LOCAL) return view;
    allocate_view(l, view);
    l->has_learned = true;
    return view;
}

static c_pointer *new_place(c_lowering *l, c_object *object, firth_node *const *shape) {
    c_pointer *place = FIRTH_NEW(l->arena, c_pointer);
    place->target = object->type ? object->type : firth_c_scalar_type(FIRTH_VOID);
    FIRTH_PUSH(l->arena, place->objects, object);
    for (int axis = 0; shape && axis < firth_c_rank(place->target); axis++)
        place->shape[axis] = shape[axis];
    return place;
}

static void create_array(c_lowering *l, c_object *array, firth_node *const *shape) {
    bool holds_pointers = firth_c_element_type(array->type)->kind == C_POINTER;
    array->is_flat |= holds_pointers;
    if (holds_pointers && !firth_c_listed_pointers(array))
        firth_c_refuse(l, "`%s` is an array of pointers; use one array with two indices",
                       array->text);
    firth_c_declare(l, &array->content, (c_value){.pointer = new_place(l, array, shape)});
    if (array->group)
        firth_c_declare(l, &array->tenant,
                        (c_value){.node = firth_c_early(l, FIRTH_I32, array->id)});
    FIRTH_EACH (view, array->views)
        allocate_view(l, *view);
    FIRTH_PUSH(l->arena, l->scope->arrays, array);
}

/* Without a shape, the extents in the object's type are evaluated. */
void firth_c_create(c_lowering *l, c_object *object, firth_node *const *shape) {
    const c_type *type = object->type;
    firth_node *measured[FIRTH_MAX_RANK] = {0};
    if (!shape) firth_c_measure(l, type->kind == C_POINTER ? type->target : type, measured);
    firth_c_spend(l, 1);
    if (type->kind == C_ARRAY)
        create_array(l, object, shape ? shape : measured);
    else if (type->kind == C_POINTER)
        firth_c_declare(l, &object->content,
                        (c_value){.pointer = firth_c_no_pointer(l, type->target, measured, false)});
    else
        firth_c_declare(l, &object->content, (c_value){0});
    for (int i = 0; i < member_count(object); i++)
        firth_c_create(l, firth_c_member_object(l, object, i), NULL);
}

const c_pointer *firth_c_place_of(c_lowering *l, c_object *object) {
    if (object->type && object->type->kind == C_ARRAY) {
        const c_pointer *place = firth_c_get(l, &object->content).pointer;
        if (place) return place;
    }
    return new_place(l, object, NULL);
}

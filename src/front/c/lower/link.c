/* A linked function is lowered like an entry, but takes just the parameters that it turns out to
 * need. They are described here, from the objects that they stand for. */
#include "front/c/link.h"

#include "front/c/lower/lowering.h"

#include <string.h>

const char *firth_c_type_name(firth_type type) {
    static const char *const names[FIRTH_TYPE_COUNT] = {
        "void",     "bool",     "int8_t",   "int16_t", "int32_t", "int64_t",    "uint8_t",
        "uint16_t", "uint32_t", "uint64_t", "float",   "double",  "long double"};
    return names[type];
}

static void add_axes(firth_form *form, const c_type *type) {
    for (; type->kind == C_ARRAY && form->rank < FIRTH_MAX_RANK; type = type->target)
        form->extents[form->rank++] = type->length < 0 ? FIRTH_UNKNOWN_EXTENT : type->length;
}

static firth_c_formal describe_formal(const c_variable *parameter) {
    const c_type *type = parameter->type;
    firth_c_formal formal = {parameter->name, parameter->location, .form.type = type->scalar};
    if (type->kind != C_POINTER) return formal;
    const c_type *element = firth_c_element_type(type->target);
    formal.form =
        (firth_form){element->scalar, 1, {type->length > 0 ? type->length : FIRTH_UNKNOWN_EXTENT}};
    formal.is_const = element->is_const;
    add_axes(&formal.form, type->target);
    return formal;
}

/* Objects. */

/* The variable that it is a part of, or that leads to it. */
static c_variable *origin_of(c_object *object) {
    while (firth_c_root(object)->holder)
        object = firth_c_root(object)->holder;
    return firth_c_root(object)->variable;
}

static int64_t offset_of(const c_object *object) {
    const c_object *parent = object->parent;
    if (!parent) return 0;
    int index = 0;
    while (parent->members[index] != object)
        index++;
    return offset_of(parent) + (parent->type->kind == C_ARRAY
                                    ? index * object->type->size
                                    : parent->type->record->fields.items[index].offset);
}

c_object *firth_c_link_object(c_lowering *l, c_object *object) {
    if (!l->link || object->storage != C_MEMORY || !object->type || firth_c_rank(object->type) < 2)
        return object;
    const c_variable *origin = origin_of(object);
    object->is_flat = origin && (origin->is_parameter || origin->is_flat);
    return object;
}

const c_node *firth_c_first_target(c_lowering *l, c_object *holder) {
    const c_variable *variable = firth_c_root(holder)->variable;
    if (!l->link || !variable || !variable->is_static || !variable->initialiser) return NULL;
    const c_node *list = variable->initialiser, *target = list->op == C_LIST ? NULL : list;
    for (int i = 0; list->op == C_LIST && i < list->count; i++)
        if (list->children[i]->offset == offset_of(holder)) target = list->children[i]->children[0];
    return target && !firth_c_is_zero(target) ? target : NULL;
}

/* Globals. */

static const char *user_name(c_lowering *l, const char *text) {
    firth_text name = {.arena = l->arena};
    for (; *text; text++) {
        bool is_arrow = strncmp(text, "->", 2) == 0, is_each = strncmp(text, "[]", 2) == 0;
        if (!is_each) firth_append(&name, is_arrow ? "." : text, 1);
        text += is_arrow || is_each;
    }
    return firth_string(&name);
}

/* `field` is the part of each struct that the cell holds, if it is a view of structs. */
static const void *initial_of(c_lowering *l, const c_cell *cell, const c_type *field) {
    c_object *object = cell->object;
    c_variable *variable = firth_c_root(object)->variable;
    if (!variable || !variable->initialiser) return NULL;
    const char *bytes = firth_c_initial_bytes(l->unit, variable);
    if (!bytes) firth_c_refuse(l, "the initialiser of `%s` cannot be worked out", variable->name);
    bytes += offset_of(object);
    return field ? firth_c_gather_field(l, cell, bytes) : bytes;
}

static void describe_global(c_lowering *l, const c_cell *cell, firth_c_input *input) {
    c_object *object = cell->object;
    c_variable *origin = origin_of(object);
    const c_type *element = firth_c_element_type(object->type);
    const c_type *field =
        element->kind == C_STRUCT ? firth_c_find_field(element, cell->key, NULL) : NULL;
    const firth_node *node = l->g->parameters.items[cell->parameter - 1].node;
    input->kind = FIRTH_C_GLOBAL;
    input->identity = origin;
    input->is_pointer = object->holder;
    input->form.type = cell->type;
    add_axes(&input->form, object->type);
    if (field) add_axes(&input->form, field);
    input->stored = (firth_form){cell->type, node->rank ? node->rank : 1, {1}};
    for (int axis = 0; axis < node->rank; axis++)
        input->stored.extents[axis] = node->inputs[axis]->constant.integer;
    input->initial = initial_of(l, cell, field);
    input->address = field ? NULL : firth_c_address_text(l, object);
    bool is_sized = !firth_c_root(object)->holder && input->form.extents[0] >= 0;
    input->is_private =
        origin->function || (input->initial && firth_c_element_type(origin->type)->is_const);
    if (!is_sized && input->result >= 0)
        firth_c_refuse(
            l, "`%s` is written, but has no storage of a known length; declare it as an array",
            input->name);
    if (!is_sized && origin->function)
        firth_c_refuse(l, "the static pointer `%s` is never set", origin->name);
    if (firth_c_rank(object->type) > 1) origin->is_flat |= object->is_flat || input->result >= 0;
}

static firth_c_input describe_input(c_lowering *l, const c_cell *cell) {
    if (!cell->object)
        firth_c_refuse(l, "the extents of a parameter are not known; write them out");
    const c_variable *origin = origin_of(cell->object);
    firth_c_input input = {FIRTH_C_FORMAL, user_name(l, cell->name), origin->location,
                           .result = cell->result - 1};
    l->g->here = origin->location;
    if (origin == &l->failure)
        input.kind = FIRTH_C_FAULT;
    else if (!origin->is_parameter)
        describe_global(l, cell, &input);
    while (origin->is_parameter && l->root->function->parameters.items[input.formal] != origin)
        input.formal++;
    return input;
}

void firth_c_describe_link(c_lowering *l) {
    firth_c_link *link = l->link;
    link->inputs.count = link->inputs.capacity = l->g->parameters.count;
    link->inputs.items = FIRTH_NEW_ARRAY(l->arena, firth_c_input, link->inputs.count);
    FIRTH_EACH (cell, l->outer_cells) {
        const c_object *object = (*cell)->object;
        if ((*cell)->parameter)
            link->inputs.items[(*cell)->parameter - 1] = describe_input(l, *cell);
        if (!object || object->storage != C_MEMORY || !object->is_written ||
            object->type->kind != C_POINTER)
            continue;
        l->g->here = origin_of((*cell)->object)->location;
        firth_c_refuse(l,
                       "the pointer `%s` is assigned, but only numbers can be kept from call to "
                       "call; keep an index instead",
                       object->text);
    }
}

firth_c_link firth_c_link_function(firth_c_unit *unit, const firth_c_function *function,
                                   bool keeps_stops) {
    c_definition *f = function->definition;
    firth_c_link link = {function, .returns_something = f->result->kind != C_VOID,
                         .result = f->result->scalar, .keeps_stops = keeps_stops};
    FIRTH_EACH (parameter, f->parameters)
        FIRTH_PUSH(unit->arena, link.formals, describe_formal(*parameter));
    const c_lowered *lowered = firth_c_lower_link(unit, f, &link);
    link.graph = lowered->graph;
    link.refusal = lowered->refusal;
    link.refusal_location = lowered->refusal_location;
    return link;
}

void firth_c_update_link(firth_c_unit *unit, firth_c_link *link) {
    bool is_stale = false;
    FIRTH_EACH (input, link->inputs)
        is_stale |= input->kind == FIRTH_C_GLOBAL && input->stored.rank > 1 &&
                    ((const c_variable *)input->identity)->is_flat;
    if (is_stale) *link = firth_c_link_function(unit, link->function, link->keeps_stops);
}

/* What comes from outside the region: each cell of it starts as a parameter, bound by C text.
 *
 *   a variable or a field that is only read     its value
 *   a scalar in memory that is written          an array of one element, at its address
 *   a pointer                                   the start of an object of its own
 *   a constant                                  its value, or a table */
#include "front/c/lower/lowering.h"

#include <string.h>

enum { MOST_LINKS = 3, MOST_POINTERS_ON_THE_WAY = 12 };

static int first_step(const c_lowering *l) {
    return l->span->count ? l->span->statements[0]->first_step
                          : l->root->function->body->first_step;
}

static int last_step(const c_lowering *l) {
    return l->span->count ? l->span->statements[l->span->count - 1]->last_step : first_step(l);
}

/* Does its name mean this variable where the kernel is called? */
static bool is_visible(const c_lowering *l, const c_variable *variable) {
    const c_definition *function = l->root->function;
    const c_variable *local = firth_c_look_up(function, variable->name, first_step(l));
    if (variable->function) return local == variable;
    return !local && variable->order && (l->is_entry || variable->order < function->order);
}

static c_storage outer_storage(const c_lowering *l, const c_variable *variable) {
    c_steps escapes = variable->escapes;
    if (variable->is_static || variable->type->kind == C_ARRAY) return C_MEMORY;
    if (!escapes.first || variable->reached_from >= first_step(l)) return C_REGISTER;
    return escapes.first >= first_step(l) && escapes.last <= last_step(l) ? C_REGISTER : C_MEMORY;
}

static c_object *new_outer(c_lowering *l, c_variable *variable, const c_image *image) {
    if (!image && l->is_closed) firth_c_refuse(l, "`%s` is not a constant", variable->name);
    const char *bytes = image ? image->bytes : firth_c_steady_bytes(l, variable);
    bool needs_name = !image && !l->link && !firth_c_is_hidden_static(l, variable);
    if (needs_name && variable->function && variable->is_static &&
        (l->is_entry || !is_visible(l, variable)))
        firth_c_refuse(l, "`%s` is a static local; make it a global, or const", variable->name);
    if (needs_name && !is_visible(l, variable))
        firth_c_refuse(l,
                       "the global `%s` is hidden or not yet declared in `%s`; declare it earlier, "
                       "under a name of its own",
                       variable->name, l->root->function->name);
    c_object *object = firth_c_new_object(l, bytes ? C_TABLE : outer_storage(l, variable),
                                          variable->type, variable->name);
    object->variable = variable;
    object->bytes = bytes;
    return firth_c_link_object(l, object);
}

static bool is_inner(const c_lowering *l, const c_variable *variable) {
    if (variable->is_static || !l->span) return false;
    return l->frame != l->root || l->is_closed || variable->scope.first > first_step(l);
}

c_object *firth_c_variable_object(c_lowering *l, c_variable *variable) {
    c_object *copy = firth_c_private_copy(l, variable);
    if (copy) return copy;
    const c_image *image = firth_c_image(l->unit, variable, l->depth);
    if (image) firth_c_note_all(l, image->lowered);
    if (!image && is_inner(l, variable)) {
        c_object *object = firth_c_local(l, variable, variable->type, variable->name);
        object->variable = variable;
        return object;
    }
    if (!image) firth_c_check_outer_use(l, variable);
    void **known = firth_c_map_at_pair(&l->objects, NULL, variable);
    if (!*known) *known = new_outer(l, variable, image);
    if (variable->type->target) firth_c_note_text(l, variable->text);
    return *known;
}

const char *firth_c_address_text(c_lowering *l, const c_object *object) {
    if (object->holder || object->type->kind == C_ARRAY)
        return object->holder ? object->holder->text : object->text;
    return firth_format(l->arena, "&%s", object->text);
}

void firth_c_guard(c_lowering *l, c_object *object) {
    if (object->guarded_pass == l->pass || l->is_entry) return;
    object->guarded_pass = l->pass;
    if (object->holder) firth_c_guard(l, object->holder);
    c_object *parent = object->parent;
    if (!parent) return;
    firth_c_guard(l, parent);
    if (parent->holder)
        firth_c_note_test(l, &l->out.tests, "%s != (void *)0", parent->holder->text);
    if (parent->type->kind == C_STRUCT) firth_c_note_text(l, parent->type->record->text);
}

/* Stands in, in a pass that will be thrown away, for a parameter that was not known at its start.
 */
static firth_node *stand_in(c_lowering *l, firth_parameter parameter, firth_node *const *shape) {
    firth_node *zero = firth_c_early(l, FIRTH_I64, 0);
    l->has_learned = true;
    if (parameter.rank) return firth_new_array(l->g, parameter.type, parameter.rank, shape);
    return firth_read(l->g, firth_new_array(l->g, parameter.type, 1, &zero), &zero);
}

static bool claim_slot(c_lowering *l, c_cell *cell) {
    int slot = 0;
    while (slot < l->slot_count && strcmp(l->slots[slot].text, cell->name) != 0)
        slot++;
    if (slot == l->slot_count || l->slots[slot].type != cell->type)
        firth_c_refuse(l, "`%s` cannot be given from outside", cell->name);
    if (l->slot_cells[slot] == cell && l->is_starting && slot != l->g->parameters.count)
        firth_c_refuse(l, "`%s` is needed as an extent before it is given", cell->name);
    bool was_known = l->slot_cells[slot] == cell;
    l->slot_cells[slot] = cell;
    return was_known;
}

static firth_node *bind(c_lowering *l, c_cell *cell, const char *text, int rank,
                        firth_node *const *shape) {
    firth_parameter parameter = {.name = cell->name, .type = cell->type, .rank = rank};
    if (cell->object) firth_c_guard(l, cell->object);
    const c_variable *variable = cell->object ? cell->object->variable : NULL;
    bool needs_slot = l->is_entry && !l->link && !(l->wishes && cell->role == C_QUESTION) &&
                      !firth_c_is_hidden_static(l, variable);
    bool is_ready = (!needs_slot || claim_slot(l, cell)) && l->is_starting;
    if (!is_ready) return stand_in(l, parameter, shape);
    if (variable) l->g->here = variable->location;
    FIRTH_PUSH(l->arena, l->out.arguments, text);
    cell->parameter = l->g->parameters.count + 1;
    return firth_add_parameter(l->g, parameter, shape);
}

firth_node *firth_c_ask_as(c_lowering *l, firth_type type, const char *name,
                           const char *expression) {
    c_cell **known = (c_cell **)firth_c_map_at_name(&l->named, name);
    if (!*known) {
        *known = FIRTH_NEW(l->facts, c_cell);
        **known = (c_cell){.role = C_QUESTION,
                           .type = type,
                           .name = firth_format(l->facts, "%s", name),
                           .question = firth_format(l->facts, "%s", expression)};
    }
    return firth_c_get_node(l, *known);
}

firth_node *firth_c_ask(c_lowering *l, firth_type type, const char *expression) {
    return firth_c_ask_as(l, type, expression, expression);
}

void firth_c_forget_outer(c_lowering *l) {
    FIRTH_EACH (cell, l->outer_cells)
        (*cell)->is_listed = false;
    l->outer_cells.count = 0;
    l->sites = (c_map){.arena = l->facts};
    firth_c_restart(l);
}

static bool is_unchanged(const c_lowering *l, const c_variable *variable) {
    return !variable->is_reassigned || (variable->is_parameter && firth_c_is_at_start(l));
}

/* To pass a variable that holds nothing yet would be undefined. */
static bool holds_a_value(const c_lowering *l, const c_object *object) {
    const c_variable *variable = object->variable;
    if (object->storage != C_REGISTER) return true;
    return variable->first_set && variable->first_set <= first_step(l) &&
           (is_unchanged(l, variable) || firth_c_is_live(variable, first_step(l)));
}

/* Has an extent, at the region's start, the value that it had at its declaration? */
static bool is_stable(c_lowering *l, const c_node *node) {
    if (node->op == C_CONSTANT || (l->is_entry && node->op != C_CALL)) return true;
    if (node->op == C_VARIABLE) {
        c_variable *v = node->variable;
        if (firth_c_image(l->unit, v, l->depth)) return true;
        return v->type->kind == C_SCALAR && !v->is_static && is_visible(l, v) &&
               is_unchanged(l, v) && firth_c_may_add_name(l, v);
    }
    if (node->op != C_BINARY && node->op != C_UNARY && node->op != C_CAST) return false;
    for (int i = 0; i < node->count; i++)
        if (!is_stable(l, node->children[i])) return false;
    return true;
}

static firth_node *outer_extent(c_lowering *l, const c_type *type, const char *text,
                                bool is_promise) {
    if (type->length != C_VARIABLE_LENGTH) return firth_c_early(l, FIRTH_I64, type->length);
    if (type->extent && is_stable(l, type->extent)) {
        c_frame *frame = l->frame;
        l->frame = l->root;
        firth_node *extent = firth_convert(l->g, FIRTH_I64, firth_c_scalar(l, type->extent));
        l->frame = frame;
        return extent;
    }
    if (is_promise) return firth_c_early(l, FIRTH_I64, FIRTH_UNKNOWN_EXTENT);
    if (type->target->size < 0) firth_c_note_test(l, &l->out.tests, "sizeof %s[0] != 0", text);
    return firth_c_ask(l, FIRTH_I64,
                       firth_format(l->arena, "(long long)(sizeof %s / sizeof %s[0])", text, text));
}

static void test_type(c_lowering *l, const char *text, const c_type *type) {
    if (type->kind == C_SCALAR)
        firth_c_note_test(l, &l->out.type_tests, "FIRTH_HAS_TYPE(%s, %s)", text, type->name);
    if (type->kind != C_STRUCT) return;
    firth_c_note_test(l, &l->out.type_tests, "sizeof %s == %lld", text, (long long)type->size);
    firth_c_note_text(l, type->record->text);
}

static const c_pointer *open_array(c_lowering *l, c_object *array) {
    c_pointer *place = FIRTH_NEW(l->arena, c_pointer);
    place->target = array->type;
    FIRTH_PUSH(l->arena, place->objects, array);
    const char *text = array->text;
    bool is_typed = array->storage != C_TABLE &&
                    (!array->holder || array->holder->type->target->kind != C_VOID);
    const c_type *type = array->type;
    for (int axis = 0; type->kind == C_ARRAY; axis++, type = type->target) {
        place->shape[axis] = axis && axis <= firth_c_levels(array)
                                 ? firth_c_pitch(l, axis)
                                 : outer_extent(l, type, text, !axis && array->holder);
        if (!axis && array->parent && firth_c_root(array)->holder && type->length <= 1)
            place->shape[0] =
                firth_c_early(l, FIRTH_I64, FIRTH_UNKNOWN_EXTENT); /* data[1] at the end */
        if (axis && is_typed && type->size >= 0)
            firth_c_note_test(l, &l->out.type_tests, "sizeof %s == %lld", text,
                              (long long)type->size);
        text = firth_format(l->arena, "%s[0]", text);
    }
    if (is_typed) test_type(l, text, type);
    return place;
}

static bool has_dense_fields(const c_lowering *l, const c_object *holder) {
    size_t length = strlen(holder->text);
    for (int i = 0; i < l->slot_count; i++)
        if (strncmp(l->slots[i].text, holder->text, length) == 0 && l->slots[i].text[length] == '[')
            return true;
    return false;
}

/* Each pass over `p = p->next` would find one more struct. */
static bool follows_links(c_object *holder) {
    const c_record *record = holder->type->target->record;
    int links = 0, pointers = 0;
    for (c_object *way = holder; way; way = firth_c_root(way)->holder, pointers++)
        links += record && way->type->kind == C_POINTER && way->type->target->record == record;
    return links > MOST_LINKS || pointers > MOST_POINTERS_ON_THE_WAY;
}

static c_object *new_pointee(c_lowering *l, c_object *holder) {
    if (follows_links(holder))
        firth_c_refuse(l, "it follows a chain of pointers; keep the items in an array");
    const c_type *pointer = holder->type, *type = pointer->target;
    const char *text = holder->text;
    if (type->kind == C_STRUCT && !holder->is_indexed && !has_dense_fields(l, holder)) {
        text = firth_format(l->facts, "(*%s)", text);
    } else if (type->kind == C_VOID) {
        type = NULL;
    } else {
        c_type array = *firth_c_array_of(l, type, C_UNKNOWN_LENGTH);
        if (pointer->length && holder->variable && is_unchanged(l, holder->variable)) {
            array.length = pointer->length;
            array.extent = pointer->extent;
        }
        type = firth_duplicate(l->facts, &array, 1, sizeof array);
    }
    c_object *pointee = firth_c_new_object(l, C_MEMORY, type, text);
    pointee->holder = holder;
    return firth_c_link_object(l, pointee);
}

static const c_pointer *open_pointer(c_lowering *l, c_object *holder) {
    if (holder->storage == C_TABLE) firth_c_refuse(l, "`%s` is always NULL", holder->text);
    const c_node *target = firth_c_first_target(l, holder);
    if (target) return firth_c_to_keep(l, firth_c_pointer(l, target));
    if (!holder->pointee) holder->pointee = new_pointee(l, holder);
    const c_pointer *p = firth_c_place_of(l, holder->pointee);
    if (p->target->kind == C_ARRAY) p = firth_c_first_element(l, p);
    return holds_a_value(l, holder) ? p : firth_c_no_pointer(l, p->target, p->shape, false);
}

static firth_node *open_scalar(c_lowering *l, c_object *object) {
    c_cell *cell = &object->content;
    if (object->storage == C_TABLE)
        return firth_constant(l->g, cell->type, firth_load_scalar(cell->type, object->bytes));
    test_type(l, object->text, object->type);
    if (!holds_a_value(l, object)) return NULL;
    if (object->storage == C_REGISTER || !object->is_written)
        return bind(l, cell, object->text, 0, NULL);
    firth_node *one = firth_c_early(l, FIRTH_I64, 1);
    firth_node *array = bind(l, cell, firth_c_address_text(l, object), 1, &one);
    object->backing = object->is_aliased || firth_is_floating(cell->type) ? NULL : array;
    firth_node *zero = firth_c_early(l, FIRTH_I64, 0);
    return object->first_value = object->backing ? firth_read(l->g, array, &zero) : array;
}

const void *firth_c_gather_field(c_lowering *l, const c_cell *view, const char *bytes) {
    const c_object *array = view->object;
    const c_type *record = firth_c_element_type(array->type);
    if (!l->is_entry || record->kind != C_STRUCT) return bytes;
    int64_t count = array->type->size / record->size;
    int64_t size = firth_c_find_field(record, view->key, NULL)->size;
    char *fields = firth_allocate(l->arena, (size_t)count, (size_t)size);
    for (int64_t i = 0; i < count; i++)
        memcpy(fields + i * size, bytes + i * record->size + view->key, (size_t)size);
    return fields;
}

static firth_node *open_view(c_lowering *l, c_cell *view) {
    firth_node *shape[FIRTH_MAX_RANK];
    int rank = firth_c_view_shape(l, view, shape);
    if (view->object->storage != C_TABLE) return bind(l, view, view->object->text, rank, shape);
    int64_t extents[FIRTH_MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        extents[axis] = shape[axis]->constant.integer;
    firth_node *table = firth_table(l->g, view->type, rank, extents,
                                    firth_c_gather_field(l, view, view->object->bytes));
    table->name = view->name;
    return table;
}

static c_value first_value(c_lowering *l, c_cell *cell) {
    c_object *object = cell->object;
    if (cell->role == C_QUESTION) return (c_value){.node = bind(l, cell, cell->question, 0, NULL)};
    if (cell->role == C_TENANT) return (c_value){.node = firth_c_early(l, FIRTH_I32, object->id)};
    if (cell->role == C_VIEW) return (c_value){.node = open_view(l, cell)};
    if (object->type->kind == C_ARRAY) return (c_value){.pointer = open_array(l, object)};
    if (object->type->kind == C_POINTER) return (c_value){.pointer = open_pointer(l, object)};
    return (c_value){.node = open_scalar(l, object)};
}

void firth_c_open_outer(c_lowering *l, c_cell *cell) {
    firth_location here = l->g->here;
    const c_node *node = l->node;
    cell->parameter = cell->result = 0;
    firth_c_declare(l, cell, first_value(l, cell));
    cell->home = l->top;
    if (!cell->is_listed) FIRTH_PUSH(l->facts, l->outer_cells, cell);
    cell->is_listed = true;
    l->has_learned |= !l->is_starting;
    l->g->here = here;
    l->node = node;
}

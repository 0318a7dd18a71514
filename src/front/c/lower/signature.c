/* Ends a graph: its results, what may be said of its parameters, and the scalars to watch. */
#include "front/c/lower/lowering.h"

static bool is_written(const c_object *object) {
    for (int i = 0; object->group && i < object->group->count; i++)
        if (object->group->items[i]->is_written) return true;
    return object->is_written;
}

static bool is_array_parameter(const c_lowering *l, const c_cell *cell) {
    return cell->parameter && l->g->parameters.items[cell->parameter - 1].rank;
}

static bool is_in_variable(c_object *object) {
    return !firth_c_root(object)->holder;
}

/* The variable that points at it, if the function has not assigned that variable. */
static const c_variable *steady_pointer(c_object *object) {
    const c_object *holder = firth_c_root(object)->holder;
    if (!holder || object->is_rows || holder->parent || holder->variable->is_static) return NULL;
    return holder->variable->is_reassigned ? NULL : holder->variable;
}

/* Can no pointer to it have been computed from another parameter of the function? */
static bool is_independent(c_object *object) {
    const c_variable *pointer = steady_pointer(object);
    return is_in_variable(object) ||
           (pointer && (pointer->is_parameter || pointer->type->is_restrict));
}

static bool trusts_restrict(const c_lowering *l) {
    if (firth_c_is_at_start(l)) return true;
    for (int i = 0; i < l->outer_cells.count; i++) {
        const c_cell *cell = l->outer_cells.items[i];
        if (cell->parameter && cell->object && !is_independent(cell->object)) return false;
    }
    return true;
}

static bool is_restrict(const c_lowering *l, c_object *object) {
    const c_object *holder = object->holder;
    if (!holder || object->is_rows || holder->parent || holder->variable->is_static ||
        !holder->type->is_restrict)
        return false;
    return firth_c_is_at_start(l) || steady_pointer(object);
}

/* Parts of one struct, and the views of one array of structs, never overlap. */
static int family(c_object *object) {
    bool has_parts = object->parent || firth_c_element_type(object->type)->kind == C_STRUCT;
    return has_parts ? firth_c_root(object)->id : 0;
}

static void describe_arrays(c_lowering *l) {
    bool is_trusted = trusts_restrict(l);
    FIRTH_EACH (cell, l->outer_cells) {
        if (!is_array_parameter(l, *cell)) continue;
        c_object *object = (*cell)->object;
        firth_parameter *parameter = &l->g->parameters.items[(*cell)->parameter - 1];
        parameter->object = l->is_entry ? 0 : family(object);
        parameter->is_variable = is_in_variable(object);
        parameter->is_restrict = is_trusted && is_restrict(l, object);
        if (object->is_rows) firth_c_add_table(l, *cell);
    }
}

static bool may_alias(firth_type written, const c_type *read) {
    if (written == FIRTH_I8 || written == FIRTH_U8) return true;
    if (read->kind != C_SCALAR) return false;
    if (read->size == 1 || written == read->scalar) return true;
    return firth_is_integer(written) && firth_is_integer(read->scalar) &&
           firth_type_size(written) == read->size;
}

static bool may_be_overwritten(c_lowering *l, c_cells written, c_object *read) {
    FIRTH_EACH (cell, written) {
        c_object *object = (*cell)->object;
        if (l->g->parameters.items[(*cell)->parameter - 1].is_restrict ||
            (firth_c_root(object) == firth_c_root(read) && !read->is_element) ||
            (is_in_variable(object) && is_in_variable(read)))
            continue;
        if (may_alias((*cell)->type, read->type)) return true;
    }
    return false;
}

/* What was read from memory before the call must not change during it. */
static void watch(c_lowering *l, c_cells written, c_object *read) {
    bool is_pointer = read->type->kind == C_POINTER;
    if (!may_be_overwritten(l, written, read)) return;
    const char *address = firth_c_address_text(l, read);
    firth_parameter parameter = {.name = address,
                                 .type = is_pointer ? FIRTH_U8 : read->type->scalar,
                                 .rank = 1,
                                 .is_variable = is_in_variable(read),
                                 .is_watched = true};
    firth_node *extent = firth_number(l->g, FIRTH_I64, is_pointer ? read->type->size : 1);
    firth_c_guard(l, read);
    firth_add_parameter(l->g, parameter, &extent);
    FIRTH_PUSH(l->arena, l->out.arguments, address);
}

static bool is_read_ahead(const c_lowering *l, const c_cell *cell) {
    const c_object *object = cell->object;
    return cell->role == C_CONTENT && object->storage == C_MEMORY &&
           object->type->kind != C_ARRAY && !is_array_parameter(l, cell);
}

static bool may_overlap(const c_lowering *l, const c_cell *a, const c_cell *b) {
    if (a == b || l->is_entry || firth_c_root(a->object) == firth_c_root(b->object) ||
        l->g->parameters.items[b->parameter - 1].is_restrict)
        return false;
    return !(is_in_variable(a->object) && is_in_variable(b->object)) &&
           may_alias(b->type, a->object->type);
}

/* An unchanged value is not stored: the user's code may not have stored it, and threads may share
 * it. */
static void write_back(c_lowering *l, c_cell *cell) {
    firth_graph *g = l->g;
    firth_node *array = cell->object->backing, *zero = firth_number(g, FIRTH_I64, 0);
    FIRTH_EACH (other, l->outer_cells)
        if (is_array_parameter(l, *other) && may_overlap(l, cell, *other)) {
            cell->object->is_aliased = l->has_learned = true;
            return;
        }
    firth_begin_if(g, firth_binary(g, FIRTH_NE, cell->value.node, cell->object->first_value));
    firth_node *written = firth_write(g, array, &zero, cell->value.node);
    firth_begin_else(g);
    firth_end_if(g);
    cell->value.node = firth_phi(g, written, array);
}

static int add_result(c_lowering *l, firth_nodes *results, firth_node *value) {
    FIRTH_PUSH(l->arena, *results, value);
    return results->count - 1;
}

static _Noreturn void blame(c_lowering *l, const c_object *object, const char *complaint) {
    l->statement = object->culprit;
    l->out.is_late = true;
    l->g->here = l->span->statements[object->culprit]->location;
    firth_c_refuse(l, "the pointer `%s` %s", object->text, complaint);
}

/* A pointer in memory is assigned after the call, so nothing may have read it by another name. */
static void check_pointer_store(c_lowering *l, c_object *stored) {
    FIRTH_EACH (cell, l->outer_cells) {
        c_object *other = (*cell)->object;
        if (!is_read_ahead(l, *cell) || other == stored || other->type->kind != C_POINTER) continue;
        bool is_apart = is_in_variable(other) && is_in_variable(stored);
        if (other->is_element || (!is_apart && firth_c_root(other) != firth_c_root(stored)))
            blame(l, stored, "is assigned in memory; keep it in a local variable in the loop");
    }
    for (c_object *way = firth_c_root(stored)->holder; way; way = firth_c_root(way)->holder)
        if (way->is_written) blame(l, stored, "is assigned through a pointer that changes too");
}

static void return_pointer(c_lowering *l, c_object *object, firth_nodes *results) {
    const c_pointer *p = object->content.value.pointer;
    if (p->fault) blame(l, object, "is used after the loop, where it is not known");
    if (object->storage == C_MEMORY && !l->is_entry) check_pointer_store(l, object);
    firth_c_guard(l, object);
    c_outcome outcome = {.lvalue = object->text, .is_pointer = true};
    firth_node *choice = firth_number(l->g, FIRTH_I32, 0), *which = firth_c_which(l, p);
    for (int i = 0; i < p->objects.count; i++) {
        c_object *base = p->objects.items[i];
        if (base->storage != C_MEMORY)
            blame(l, object, "is used after the loop, and points at memory that the loop creates");
        if (base->is_rows) blame(l, object, "is used after the loop, and points into a row");
        firth_c_guard(l, base);
        FIRTH_PUSH(l->arena, outcome.bases, firth_c_address_text(l, base));
        firth_node *is_it =
            firth_binary(l->g, FIRTH_EQ, which, firth_number(l->g, FIRTH_I32, base->id));
        choice = firth_select(l->g, is_it, firth_number(l->g, FIRTH_I32, i + 1), choice);
    }
    outcome.choice = add_result(l, results, choice);
    outcome.result = add_result(l, results, firth_c_byte_offset(l, p));
    FIRTH_PUSH(l->arena, l->out.outcomes, outcome);
}

static bool is_needed_later(const c_lowering *l, const c_object *object) {
    if (object->storage == C_MEMORY) return object->type->kind == C_POINTER;
    int last = l->span->statements[l->span->count - 1]->last_step;
    return object->storage == C_REGISTER && firth_c_is_live(object->variable, last);
}

static void return_variables(c_lowering *l, firth_nodes *results) {
    for (int i = 0; i < l->outer_cells.count; i++) {
        c_cell *cell = l->outer_cells.items[i];
        c_object *object = cell->object;
        if (cell->role != C_CONTENT || !object->is_written || !is_needed_later(l, object)) continue;
        if (object->type->kind == C_POINTER) {
            if (!l->is_entry || (l->wishes && l->wishes->is_built && object->storage == C_MEMORY))
                return_pointer(l, object, results);
        } else if (!l->is_entry && cell->value.node) {
            int result = add_result(l, results, cell->value.node);
            FIRTH_PUSH(l->arena, l->out.outcomes,
                       (c_outcome){.lvalue = object->text, .result = result});
        }
    }
}

static void return_value(c_lowering *l, firth_nodes *results) {
    const c_definition *function = l->root->function;
    firth_node *returned = firth_c_get_node(l, &l->root->returned);
    bool is_whole = l->is_entry || l->is_closed, has_value = function->result->kind == C_SCALAR;
    bool is_last =
        l->span->statements + l->span->count == function->body->children + function->body->count;
    if (!is_whole && (firth_is_constant(returned, false) || (is_last && !has_value))) return;
    if (has_value)
        l->out.returned = add_result(l, results, firth_c_get_node(l, &l->root->result->content));
    /* To run off the end returns 0 from main, and nothing that may be used from other functions. */
    bool always = is_whole || is_last || firth_is_constant(returned, true);
    l->out.returns = always ? C_ALWAYS : add_result(l, results, returned);
}

/* The cells of a local array may hold the caller's, after a swap. */
static void return_traded(c_lowering *l, firth_nodes *values) {
    FIRTH_EACH (array, l->top->arrays) {
        bool is_mixed = false;
        for (int i = 0; (*array)->group && i < (*array)->group->count; i++)
            is_mixed |= (*array)->group->items[i]->storage != C_LOCAL;
        for (int i = 0; is_mixed && is_written(*array) && i < (*array)->views.count; i++)
            add_result(l, values, firth_c_get_node(l, (*array)->views.items[i]));
    }
}

static void check_entry(c_lowering *l, c_cells written) {
    FIRTH_EACH (cell, written) {
        const c_variable *variable = (*cell)->object->variable;
        if (variable && variable->is_parameter)
            firth_c_refuse(l, "`%s` is changed, but is passed by value", (*cell)->name);
    }
}

void firth_c_finish_graph(c_lowering *l) {
    if (l->has_learned) return;
    firth_nodes values = {0};
    return_value(l, &values);
    if (!l->is_closed && l->span->count) return_variables(l, &values);
    if (l->has_learned) return;
    int result_count = values.count;
    describe_arrays(l);

    c_cells written = {0};
    FIRTH_EACH (cell, l->outer_cells) {
        if (!is_array_parameter(l, *cell) || !is_written((*cell)->object)) continue;
        if (firth_c_is_hidden_static(l, (*cell)->object->variable) && !(*cell)->object->group)
            continue;
        if ((*cell)->role == C_VIEW && !(*cell)->object->group && !(*cell)->is_written) continue;
        if ((*cell)->role == C_CONTENT && (*cell)->object->backing) write_back(l, *cell);
        FIRTH_PUSH(l->arena, written, *cell);
        (*cell)->result = 1 + add_result(l, &values, (*cell)->value.node);
    }
    return_traded(l, &values);
    if (l->is_entry) check_entry(l, written);
    FIRTH_EACH (cell, l->outer_cells)
        if (!l->is_entry && is_read_ahead(l, *cell)) watch(l, written, (*cell)->object);
    firth_return(l->g, result_count, values.count, values.items);
}

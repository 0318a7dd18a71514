/* Passing arrays of rows to a program and back. The copies are maps, which passes inline. */
#include "train/step/composer.h"

#include "diff/diff.h"

#include <string.h>

/* Ports */

static firth_tensor_port port_of(const firth_composer *k, const firth_variable *array) {
    firth_tensor_port port = {array->name, firth_dtype_of(array->type), .rank = array->rank};
    for (int axis = 0; axis < array->rank; axis++)
        port.axes[axis] = array->extents[axis] == k->rows
                              ? (firth_axis){FIRTH_UNKNOWN_EXTENT, 0, NULL}
                              : (firth_axis){array->extents[axis]->constant.integer, -1, NULL};
    return port;
}

firth_variable *firth_add_input(firth_composer *k, firth_variable *array, bool is_written) {
    firth_tensor_port port = port_of(k, array);
    port.is_written = is_written;
    array->role = FIRTH_ARGUMENT;
    array->table = NULL;
    FIRTH_PUSH(k->code->arena, k->code->arguments, array);
    FIRTH_PUSH(k->code->arena, k->program->inputs, port);
    return array;
}

firth_variable *firth_add_vector_input(firth_composer *k, const char *name, firth_type type,
                                       int length) {
    firth_node *extent = firth_index(k->code, length);
    return firth_add_input(k, firth_new_buffer(k->code, name, type, 1, &extent), false);
}

void firth_add_output(firth_composer *k, firth_variable *array, const char *name) {
    firth_tensor_port port = port_of(k, array);
    port.name = name;
    array->role = FIRTH_OUTPUT;
    FIRTH_PUSH(k->code->arena, k->code->outputs, array);
    FIRTH_PUSH(k->code->arena, k->program->results, port);
}

/* Shapes */

bool firth_shape_rows(firth_composer *k, firth_variable *array, firth_type type, int rank,
                      firth_node *const *extents) {
    if (rank >= FIRTH_MAX_RANK) return false;
    array->type = type;
    array->rank = 1 + rank;
    array->extents[0] = k->rows;
    for (int axis = 0; axis < rank; axis++)
        array->extents[1 + axis] = extents[axis];
    return true;
}

bool firth_fixed_shape(const firth_variable *array, int first, firth_shape *shape) {
    shape->rank = 0;
    for (int axis = first; axis < array->rank; axis++) {
        if (array->extents[axis]->op != FIRTH_CONSTANT) return false;
        shape->extents[shape->rank++] = array->extents[axis]->constant.integer;
    }
    return true;
}

static firth_shape squeezed(const firth_shape *shape) {
    firth_shape kept = {0};
    for (int axis = 0; axis < shape->rank; axis++)
        if (shape->extents[axis] != 1) kept.extents[kept.rank++] = shape->extents[axis];
    return kept;
}

bool firth_is_same_order(const firth_shape *a, const firth_shape *b) {
    firth_shape x = squeezed(a), y = squeezed(b);
    return firth_count_elements(a) == firth_count_elements(b) &&
           (x.rank < 2 || y.rank < 2 || firth_is_same_shape(&x, &y));
}

/* Calls */

firth_row_call firth_new_row_call(firth_composer *k, int64_t span, firth_location location) {
    firth_code *c = k->code;
    firth_row_call call = {k, .in.location = location, .span = span};
    if (span == FIRTH_ALL_ROWS) return call;
    firth_node *each = firth_index(c, span),
               *trips = firth_divide_down(c, firth_offset(c, k->rows, span - 1), each);
    call.loop = firth_add_for(c, &(firth_block){0}, "row", firth_index(c, 0), trips);
    call.loop->location = location;
    call.row = firth_times(c, firth_value_of(c, call.loop->variable), each);
    return call;
}

void firth_enter_callee(firth_row_call *call, const firth_program *callee,
                        firth_node *const *sizes) {
    firth_composer *k = call->composer;
    call->in = firth_start_inlining(k->program, firth_new_inlinable(k->code->arena, callee),
                                    call->in.location, sizes, &k->start, &call->body);
}

static firth_variable *input_of(firth_row_call *call, int input) {
    const firth_program *callee = &call->in.callee->program;
    return firth_counterpart(&call->in, callee->code->arguments.items[callee->sizes.count + input]);
}

/* The element of `rows` that stands for the callee's at `at`. Only their counts need agree. */
static firth_node *element_for(const firth_row_call *call, firth_variable *rows,
                               firth_variable *own, firth_node **at, bool is_padded) {
    firth_code *c = call->in.code;
    if (!call->row) return firth_element(c, rows, at);
    firth_node *there[FIRTH_MAX_RANK] = {call->row};
    if (call->span > 1) {
        firth_node *row = firth_plus(c, call->row, at[0]);
        there[0] = is_padded ? firth_least(c, row, firth_offset(c, rows->extents[0], -1)) : row;
        for (int axis = 1; axis < rows->rank; axis++)
            there[axis] = at[axis];
        return firth_element(c, rows, there);
    }
    firth_node *position = firth_flat_index(c, firth_element(c, own, at));
    bool is_alike = rows->rank == 1 + own->rank;
    for (int axis = 0; is_alike && axis < own->rank; axis++)
        is_alike = rows->extents[1 + axis] == own->extents[axis];
    for (int axis = rows->rank - 1; axis > 0; axis--) {
        there[axis] = is_alike   ? at[axis - 1]
                      : axis > 1 ? firth_modulo(c, position, rows->extents[axis])
                                 : position;
        position = firth_divide_down(c, position, rows->extents[axis]);
    }
    return firth_element(c, rows, there);
}

static firth_status shape_like(firth_row_call *call, firth_variable *rows,
                               const firth_variable *own, int rank) {
    firth_composer *k = call->composer;
    int first = call->span != 1;
    firth_shape shape;
    if (!firth_fixed_shape(own, first, &shape))
        return firth_refuse_recipe(k, call->in.location,
                                   "the shape of '%s' differs from row to row", own->name);
    if (!firth_shape_rows(k, rows, own->type, rank - first, own->extents + first))
        return firth_refuse_recipe(k, call->in.location, "with its rows, '%s' has over %d axes",
                                   own->name, FIRTH_MAX_RANK);
    return FIRTH_OK;
}

firth_status firth_feed_rows(firth_row_call *call, int input, firth_variable *rows) {
    firth_code *c = call->in.code;
    firth_variable *own = input_of(call, input);
    if (!rows->rank)
        FIRTH_TRY(shape_like(call, rows, own, call->in.callee->program.inputs.items[input].rank));
    firth_node *at[FIRTH_MAX_RANK];
    firth_block *body = firth_add_map(c, &call->body, own, at, call->in.location);
    firth_add_assign(c, body, firth_element(c, own, at),
                     firth_convert(c->pool, own->type, element_for(call, rows, own, at, true)))
        ->location = call->in.location;
    return FIRTH_OK;
}

firth_status firth_feed_constant(firth_row_call *call, int input, const firth_array *given) {
    firth_code *c = call->in.code;
    firth_variable *own = input_of(call, input);
    firth_array cast = {own->type, {0}, (char *)&(long double){0}, FIRTH_NO_DTYPE};
    if (given && given->shape.rank) {
        firth_shape wanted;
        if (!firth_fixed_shape(own, 0, &wanted) || !firth_is_same_order(&wanted, &given->shape))
            return firth_refuse_recipe(call->composer, call->in.location,
                                       "%s cannot have the shape %s", own->name,
                                       firth_format_shape(c->arena, &given->shape));
        cast = firth_make_array(c->arena, own->type, &wanted);
    }
    for (int64_t i = 0; given && i < firth_array_length(&cast); i++)
        firth_set_real(&cast, i, firth_get_real(given, i));
    firth_node *source = firth_constant(c->pool, own->type, firth_get_element(&cast, 0));
    if (cast.shape.rank) {
        firth_variable *table = firth_new_buffer(c, own->name, own->type, own->rank, own->extents);
        table->role = FIRTH_DATA;
        table->table = cast.elements;
        source = firth_address(c, table, NULL);
    }
    firth_add_start(c, &call->body, own, source, call->in.location);
    return FIRTH_OK;
}

firth_status firth_finish_row_call(firth_row_call *call, firth_variable *result, int rank,
                                   firth_variable **rows) {
    firth_code *c = call->in.code;
    firth_add_callee(&call->in, &call->body);
    firth_variable *own = firth_counterpart(&call->in, result);
    *rows = firth_new_variable(c, own->name, FIRTH_TEMPORARY, own->type);
    FIRTH_TRY(shape_like(call, *rows, own, rank));
    firth_add_declare(c, call->loop ? &c->body : &call->body, *rows);
    firth_node *at[FIRTH_MAX_RANK];
    firth_variable kept = *own;
    if (call->span > 1)
        kept.extents[0] =
            firth_least(c, own->extents[0], firth_minus(c, call->composer->rows, call->row));
    firth_block *body =
        firth_add_loops(c, &call->body, kept.rank, kept.extents, at, call->in.location);
    firth_add_assign(c, body, element_for(call, *rows, own, at, false), firth_element(c, own, at))
        ->location = call->in.location;
    if (call->loop) call->loop->body = call->body;
    firth_add_steps(c, &c->body, call->loop ? firth_single(c, call->loop) : call->body);
    return FIRTH_OK;
}

/* Names */

const firth_array *firth_find_constant(const firth_recipe *recipe, const char *name) {
    FIRTH_EACH (constant, recipe->constants)
        if (strcmp(constant->name, name) == 0) return &constant->array;
    return NULL;
}

int firth_find_column(const firth_recipe *recipe, const char *name) {
    for (int i = 0; i < recipe->columns.count; i++)
        if (strcmp(recipe->columns.items[i].name, name) == 0) return i;
    return -1;
}

firth_status firth_check_given_names(firth_composer *k, bool has_all_names, firth_location where) {
    firth_arena *arena = k->code->arena;
    firth_strings given = {0}, names = k->input_names;
    has_all_names |= !k->job.unit || !firth_c_find_function(k->job.unit, k->recipe->loss);
    FIRTH_EACH (column, k->recipe->columns)
        FIRTH_PUSH(arena, given, column->name);
    FIRTH_EACH (constant, k->recipe->constants)
        if (has_all_names && !firth_has_string(k->recipe->optional_constants, constant->name))
            FIRTH_PUSH(arena, given, constant->name);
    FIRTH_EACH (name, given)
        if (!firth_has_string(names, *name))
            return firth_refuse_recipe(k, where, "there is no input named '%s'; there are: %s",
                                       *name, firth_join(arena, names));
    return FIRTH_OK;
}

/* A Jacobian, a column at a time: the tangent that is 1 at one place of every row gives that column
 * for all rows at once. That is only right if the rows are independent, so two more tangents, each
 * on half of the rows, must leave the other half still. */
#include "diff/nests/nests.h"
#include "diff/ports.h"

#include "maps/box.h"

enum { PROBES = 2 };

/* An array as rows of equal length. */
typedef struct shape {
    firth_nodes axes; /* of a row */
    firth_node *length;
} shape;

typedef struct columns {
    firth_diff *diff;
    firth_code *code;
    firth_node *rows; /* NULL if the whole is one row */
    firth_quantity input;
    firth_quantities results;
    firth_map saved; /* each written input, to a copy of how it started */
    firth_node *column, *width;
} columns;

/* A bare pointer's port may have a shape that its variable has not. */
static firth_nodes axes_of(const firth_diff *d, firth_quantity q) {
    firth_code *c = d->code;
    firth_nodes axes = {0};
    for (int axis = 0; axis < q.port.rank; axis++) {
        firth_axis stated = q.port.axes[axis];
        if (q.port.rank == q.array->rank)
            FIRTH_PUSH(c->arena, axes, q.array->extents[axis]);
        else if (stated.size >= 0)
            FIRTH_PUSH(c->arena, axes, firth_value_of(c, c->arguments.items[stated.size]));
        else if (stated.extent >= 0)
            FIRTH_PUSH(c->arena, axes, firth_index(c, stated.extent));
        else
            return (firth_nodes){q.array->extents, 1, 1};
    }
    return axes;
}

static firth_node *count_rows(const firth_diff *d, firth_quantity input, firth_quantities results) {
    firth_nodes own = axes_of(d, input);
    if (own.count < 2) return NULL;
    FIRTH_EACH (result, results) {
        firth_nodes axes = axes_of(d, *result);
        if (!axes.count || axes.items[0] != own.items[0]) return NULL;
    }
    return own.items[0];
}

static shape shape_of(const columns *j, firth_quantity q) {
    firth_nodes axes = axes_of(j->diff, q);
    shape s = {{0}, firth_index(j->code, 1)};
    for (int axis = j->rows != NULL; axis < axes.count; axis++) {
        FIRTH_PUSH(j->code->arena, s.axes, axes.items[axis]);
        s.length = firth_times(j->code, s.length, axes.items[axis]);
    }
    return s;
}

static firth_node *element_at(firth_code *c, firth_variable *array, firth_node *position) {
    firth_node *at[FIRTH_MAX_RANK];
    for (int axis = array->rank - 1; axis >= 0; axis--) {
        at[axis] = axis ? firth_modulo(c, position, array->extents[axis]) : position;
        position = firth_divide_down(c, position, array->extents[axis]);
    }
    return firth_element(c, array, at);
}

/* Loops over the rows and their elements, whose indices go in `at`. */
static firth_block *add_row_loops(const columns *j, firth_node *length, firth_node **at,
                                  firth_block *block) {
    firth_node *extents[] = {j->rows ? j->rows : firth_index(j->code, 1), length};
    return firth_add_loops(j->code, block, 2, extents, at, j->diff->program->location);
}

/* The halves are uneven enough that rows at any fixed distance fall apart somewhere. */
static firth_node *is_probed(const columns *j, firth_node *row) {
    firth_code *c = j->code;
    firth_node *mixed =
        firth_plus(c, row, firth_divide_down(c, firth_times(c, row, row), firth_index(c, 7)));
    return firth_binary(c->pool, FIRTH_EQ, firth_modulo(c, mixed, firth_index(c, PROBES)),
                        firth_minus(c, j->column, j->width));
}

static firth_variable *add_direction(const columns *j, firth_block *block) {
    firth_code *c = j->code;
    firth_variable *tangent = firth_new_twin(c, "d_", j->input.array);
    firth_add_start(c, block, tangent, NULL, j->diff->program->location);
    firth_node *at[2];
    firth_block *body = add_row_loops(j, j->width, at, block);
    firth_node *uneven = firth_convert(
        c->pool, tangent->type,
        firth_offset(c, firth_modulo(c, firth_times(c, at[1], at[1]), firth_index(c, 61)), 3));
    firth_node *unit =
        firth_convert(c->pool, tangent->type, firth_binary(c->pool, FIRTH_EQ, at[1], j->column));
    firth_add_assign(c, body,
                     element_at(c, tangent, firth_plus(c, firth_times(c, at[0], j->width), at[1])),
                     firth_select(c->pool, is_probed(j, at[0]), uneven, unit));
    return tangent;
}

static firth_status add_port(const columns *j, firth_quantity result, firth_variable **jacobian) {
    firth_code *c = j->code;
    firth_nodes axes = {0}, parts[] = {shape_of(j, result).axes, shape_of(j, j->input).axes};
    if (j->rows) FIRTH_PUSH(c->arena, axes, j->rows);
    for (int i = 0; i < FIRTH_COUNT(parts); i++)
        FIRTH_EACH (axis, parts[i])
            FIRTH_PUSH(c->arena, axes, *axis);
    if (axes.count > FIRTH_MAX_RANK)
        return firth_fail(j->diff->error, j->diff->program->location, FIRTH_UNSUPPORTED,
                          "the Jacobian would have more than %d axes", FIRTH_MAX_RANK);
    firth_tensor_port *port = &result.port;
    port->name = firth_format(c->arena, "%s_d_%s", port->name, j->input.port.name);
    port->rank = axes.count;
    for (int axis = 0; axis < axes.count; axis++) {
        const firth_node *extent = axes.items[axis];
        port->axes[axis] = (firth_axis){extent->op == FIRTH_CONSTANT ? extent->constant.integer
                                                                     : FIRTH_UNKNOWN_EXTENT,
                                        -1, NULL};
        for (int size = 0; size < j->diff->program->sizes.count; size++)
            if (extent == firth_value_of(c, c->arguments.items[size])) port->axes[axis].size = size;
    }
    if (!axes.count) FIRTH_PUSH(c->arena, axes, firth_index(c, 1));
    *jacobian = firth_new_buffer(c, "jacobian", result.array->type, axes.count, axes.items);
    firth_add_derivative(j->diff, "d_", result, *jacobian);
    j->diff->program->results.items[j->diff->program->results.count - 1].of = j->input.port.name;
    return FIRTH_OK;
}

static void add_column(const columns *j, firth_quantity result, firth_variable *tangent,
                       firth_variable *jacobian, firth_block *block) {
    firth_code *c = j->code;
    firth_block store = {0}, test = {0};
    firth_node *at[2], *length = shape_of(j, result).length;
    firth_block *body = add_row_loops(j, length, at, &store);
    firth_node *position = firth_plus(c, firth_times(c, at[0], length), at[1]);
    firth_add_assign(
        c, body,
        element_at(c, jacobian, firth_plus(c, firth_times(c, position, j->width), j->column)),
        tangent ? element_at(c, tangent, position) : firth_number(c->pool, jacobian->type, 0));
    if (j->rows && tangent) {
        firth_node *leaks =
            firth_value_of(c, firth_new_variable(c, "leaks", FIRTH_TEMPORARY, FIRTH_BOOL));
        firth_add_assign(c, &test, leaks, firth_truth(c, false));
        body = add_row_loops(j, length, at, &test);
        firth_node *slope =
            element_at(c, tangent, firth_plus(c, firth_times(c, at[0], length), at[1]));
        firth_node *moves = firth_binary(c->pool, FIRTH_LT, firth_zero_like(c, slope),
                                         firth_call_math(c->pool, FIRTH_MATH_FABS, &slope));
        firth_add_assign(
            c, body, leaks,
            firth_either(c, leaks, firth_both(c, moves, firth_not(c, is_probed(j, at[0])))));
        firth_add_fault(
            j->diff->program, &test, firth_not(c, leaks),
            (firth_fault){j->diff->program->location,
                          firth_format(c->arena,
                                       "a row of '%s' depends on other rows of '%s', so it has no "
                                       "Jacobian of its own; use --jvp or --vjp",
                                       firth_printable(c->arena, result.port.name),
                                       firth_printable(c->arena, j->input.port.name)),
                          false});
    }
    firth_add_if(c, block, firth_less(c, j->column, j->width), store, test);
}

/* The source's steps on variables of their own. `names` gets those for the program's. */
static firth_block copy_source(const columns *j, firth_block source, firth_rewriter *names,
                               firth_block *start) {
    firth_code *c = j->code;
    firth_variables changed = firth_changed_in(c, source), scalars = {0};
    FIRTH_EACH (v, changed)
        if (!(*v)->rank) FIRTH_PUSH(c->arena, scalars, *v);
    FIRTH_EACH (argument, c->arguments) {
        firth_variable *saved = firth_get(&j->saved, *argument);
        if (!saved) continue;
        firth_variable *copy = firth_clone_variable(c, saved);
        firth_add_start(c, start, copy, firth_address(c, saved, NULL), j->diff->program->location);
        firth_put(&names->renamed, *argument, copy);
    }
    firth_block copy = firth_copy_apart(names, source, scalars);
    firth_join_rings(c, copy);
    return copy;
}

static firth_variable *renamed(const firth_rewriter *names, firth_variable *array) {
    firth_variable *copy = firth_get(&names->renamed, array);
    return copy ? copy : array;
}

static firth_status add_trip(const columns *j, firth_block source, firth_variables jacobians,
                             firth_map *is_tangent, firth_block *trip) {
    firth_diff *d = j->diff;
    firth_code *c = j->code;
    firth_rewriter names = firth_new_rewriter(c);
    c->body = copy_source(j, source, &names, trip);
    d->inputs = d->results = (firth_variables){0};
    FIRTH_PUSH(c->arena, d->inputs, renamed(&names, j->input.array));
    FIRTH_EACH (result, j->results)
        FIRTH_PUSH(c->arena, d->results, renamed(&names, result->array));
    FIRTH_TRY(firth_find_activity(d));
    FIRTH_TRY(firth_prepare_for_tangents(d));
    firth_map tangents = {.arena = c->arena};
    firth_put(&tangents, d->inputs.items[0], add_direction(j, trip));
    FIRTH_EACH (argument, c->arguments) {
        firth_variable *copy = renamed(&names, *argument);
        if (copy == *argument || firth_get(&tangents, copy)) continue;
        firth_put(&tangents, copy, firth_new_twin(c, "d_", copy));
        firth_add_start(c, trip, firth_get(&tangents, copy), NULL, d->program->location);
    }
    FIRTH_TRY(firth_add_tangents(d, &tangents, is_tangent));
    firth_add_steps(c, trip, c->body);
    for (int i = 0; i < jacobians.count; i++)
        add_column(j, j->results.items[i], firth_get(&tangents, d->results.items[i]),
                   jacobians.items[i], trip);
    return FIRTH_OK;
}

static firth_status add_columns(columns *j, firth_block source, firth_map *is_tangent,
                                firth_block *body) {
    firth_code *c = j->code;
    j->rows = count_rows(j->diff, j->input, j->results);
    j->width = shape_of(j, j->input).length;
    firth_variables jacobians = {0};
    FIRTH_EACH (result, j->results) {
        firth_variable *jacobian = NULL;
        FIRTH_TRY(add_port(j, *result, &jacobian));
        firth_add_declare(c, body, jacobian);
        FIRTH_PUSH(c->arena, jacobians, jacobian);
    }
    firth_step *loop = firth_add_for(c, body, "column", firth_index(c, 0),
                                     firth_offset(c, j->width, j->rows ? PROBES : 0));
    j->column = firth_index_of(c, loop);
    return add_trip(j, source, jacobians, is_tangent, &loop->body);
}

firth_status firth_add_jacobians(firth_diff *d, firth_quantities inputs, firth_quantities results) {
    firth_code *c = d->code;
    columns j = {d, c, .results = results, .saved.arena = c->arena};
    firth_block source = c->body, body = {0};
    firth_variables changed = firth_changed_in(c, source);
    FIRTH_EACH (argument, c->arguments) {
        if (!firth_is_among(changed, *argument)) continue;
        FIRTH_TRY(firth_require_length(d, *argument, d->program->location));
        firth_put(&j.saved, *argument, firth_new_twin(c, "first_", *argument));
        firth_add_start(c, &body, firth_get(&j.saved, *argument), firth_address(c, *argument, NULL),
                        d->program->location);
    }
    firth_add_steps(c, &body, source);
    source = firth_with_swaps_undone(c, source);
    firth_map is_tangent = {.arena = c->arena};
    FIRTH_EACH (input, inputs) {
        j.input = *input;
        FIRTH_TRY(add_columns(&j, source, &is_tangent, &body));
    }
    c->body = firth_tidy(c, body, &is_tangent);
    return FIRTH_OK;
}

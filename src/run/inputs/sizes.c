#include "run/inputs/sizes.h"

#include "base/file.h"
#include "ir/evaluate.h"

#include <inttypes.h>

static bool leaf_value(const firth_node *leaf, void *data, firth_scalar *scalar) {
    const firth_values *values = data;
    if (leaf->op != FIRTH_DYNAMIC_CONSTANT) return false;
    const firth_value *value = &values->items[leaf->index];
    if (value->origin == FIRTH_UNBOUND) return false;
    *scalar = firth_get_element(&value->array, 0);
    return true;
}

bool firth_evaluate_size(const firth_values *values, const firth_node *size, int64_t *result) {
    firth_scalar scalar;
    if (!size || !firth_evaluate(size, leaf_value, (void *)values, &scalar)) return false;
    *result = scalar.integer;
    return true;
}

bool firth_mentions(const firth_node *size, int port) {
    if (!size) return false;
    if (size->op == FIRTH_DYNAMIC_CONSTANT) return size->index == port;
    for (int i = 0; i < size->input_count; i++)
        if (firth_mentions(size->inputs[i], port)) return true;
    return false;
}

bool firth_is_size(const firth_signature *signature, int port) {
    FIRTH_EACH (array, signature->ports) {
        if (firth_mentions(array->reach.end, port)) return true;
        for (int axis = 0; axis < FIRTH_MAX_RANK; axis++)
            if (firth_mentions(array->extents[axis], port) ||
                firth_mentions(array->reach.shape[axis], port))
                return true;
    }
    return false;
}

static bool evaluate_reach(const firth_values *values, const firth_port *port, int64_t *first,
                           int64_t *end) {
    return port->reach.is_bounded && firth_evaluate_size(values, port->reach.first, first) &&
           firth_evaluate_size(values, port->reach.end, end);
}

static bool suggested_shape(const firth_values *values, const firth_reach *reach,
                            firth_shape *shape) {
    shape->rank = reach->rank;
    for (int axis = 0; axis < reach->rank; axis++)
        if (!firth_evaluate_size(values, reach->shape[axis], &shape->extents[axis])) return false;
    return reach->rank > 0;
}

/* A bare pointer takes the shape of an input that it matches, if need be with the same border
 * behind its reach as before it: a stencil's output is as large as its input. */
static const firth_shape *matching_input(const firth_values *values, const firth_port *port,
                                         int64_t first, int64_t end) {
    if (first <= 0 && port->reach.rank > 1) return NULL;
    FIRTH_EACH (value, *values)
        if (value->origin == FIRTH_GIVEN && value->port->rank && value->array.shape.rank &&
            first >= 0 && firth_array_length(&value->array) - first == end)
            return &value->array.shape;
    return NULL;
}

static firth_shape bare_shape(const firth_values *values, const firth_port *port, int64_t first,
                              int64_t end) {
    const firth_shape *input = matching_input(values, port, first, end);
    if (input) return *input;
    firth_shape shape;
    if (suggested_shape(values, &port->reach, &shape) && firth_count_elements(&shape) >= end)
        return shape;
    return (firth_shape){1, {end > 0 ? end : 0}};
}

bool firth_derive_shape(const firth_values *values, const firth_port *port, firth_shape *shape) {
    *shape = (firth_shape){.rank = port->rank, .extents = {1}};
    for (int axis = 0; axis < port->rank; axis++)
        if (port->extents[axis] &&
            !firth_evaluate_size(values, port->extents[axis], &shape->extents[axis]))
            shape->extents[axis] = -1;
    if (!port->rank || port->extents[0]) return true;

    int64_t first = 0, end = 0, row = firth_count_elements(shape);
    bool is_touched = port->reach.is_read || port->reach.is_written;
    if (is_touched && !evaluate_reach(values, port, &first, &end)) return false;
    if (port->rank == 1)
        *shape = bare_shape(values, port, first, end);
    else
        shape->extents[0] = row > 0 && end > 0 ? (end - 1) / row + 1 : 0;
    return true;
}

const char *firth_describe_port(firth_arena *arena, const firth_port *port) {
    firth_location at = port->location;
    if (!at.file) return port->name;
    return firth_format(arena, "%s (%s:%d:%d)", port->name, at.file, at.line, at.column);
}

static bool is_product(const firth_node *size) {
    while (size->op == FIRTH_CONVERT || size->op == FIRTH_NARROW)
        size = size->inputs[0];
    return size->op == FIRTH_MULTIPLY;
}

firth_status firth_check_rank(firth_arena *arena, const firth_value *value, firth_error *error) {
    const firth_port *port = value->port;
    const firth_shape *shape = &value->array.shape;
    bool is_flat = port->rank == 1 && (!port->extents[0] || is_product(port->extents[0]) ||
                                       port->reach.rank == shape->rank);
    if (shape->rank == port->rank || is_flat) return FIRTH_OK;
    return firth_fail(error, firth_in_file(value->file), FIRTH_BAD_INPUT,
                      "it has the shape %s, but %s has %d dimension%s",
                      firth_format_shape(arena, shape), firth_describe_port(arena, port),
                      port->rank, port->rank == 1 ? "" : "s");
}

/* " when n=3 (from x.npy), m=4": the sizes behind what a port needs. */
static const char *explain_sizes(const firth_values *values, const firth_port *port) {
    firth_signature only = {.ports = {(firth_port *)port, 1}};
    firth_text text = {.arena = values->arena};
    for (int i = 0; i < values->count; i++) {
        const firth_value *size = &values->items[i];
        if (!firth_is_size(&only, i)) continue;
        firth_print(&text, "%s%s=%s", text.length ? ", " : " when ", size->port->name,
                    firth_format_element(values->arena, &size->array, 0));
        if (size->file) firth_print(&text, " (from %s)", size->file);
    }
    return firth_string(&text);
}

static firth_status fail_need(const firth_values *values, const firth_value *value,
                              const char *need, firth_error *error) {
    const firth_port *port = value->port;
    const char *shape = firth_format_shape(values->arena, &value->array.shape);
    const char *sizes = explain_sizes(values, port);
    if (!value->file)
        return firth_fail(error, port->location, FIRTH_BAD_INPUT, "%s has the shape %s, but %s%s",
                          port->name, shape, need, sizes);
    return firth_fail(error, firth_in_file(value->file), FIRTH_BAD_INPUT,
                      "it has the shape %s, but %s %s%s", shape,
                      firth_describe_port(values->arena, port), need, sizes);
}

static firth_status fail_shape(const firth_values *values, const firth_value *value,
                               const char *verb, const firth_shape *shape, firth_error *error) {
    const char *text = firth_format_shape(values->arena, shape);
    return fail_need(values, value, firth_format(values->arena, "%s %s", verb, text), error);
}

static firth_status check_declared(const firth_values *values, const firth_value *value,
                                   firth_error *error) {
    const firth_port *port = value->port;
    const firth_shape *actual = &value->array.shape;
    if (port->rank == 1 && !port->extents[0]) return FIRTH_OK;
    firth_shape declared;
    firth_derive_shape(values, port, &declared);
    if (!port->extents[0]) declared.extents[0] = actual->extents[0];
    bool fits = port->rank == 1 ? declared.extents[0] == firth_count_elements(actual)
                                : firth_is_same_shape(&declared, actual);
    return fits ? FIRTH_OK : fail_shape(values, value, "needs the shape", &declared, error);
}

/* A matrix behind a flat index must have rows of the length that the index steps by. */
static firth_status check_rows(const firth_values *values, const firth_value *value,
                               firth_error *error) {
    const firth_shape *actual = &value->array.shape;
    firth_shape indexed;
    if (value->origin != FIRTH_GIVEN || value->port->rank != 1 ||
        !suggested_shape(values, &value->port->reach, &indexed) || indexed.rank != actual->rank)
        return FIRTH_OK;
    for (int axis = 1; axis < indexed.rank; axis++)
        if (indexed.extents[axis] != actual->extents[axis])
            return fail_shape(values, value, "is indexed as", &indexed, error);
    return FIRTH_OK;
}

firth_status firth_check_shape(const firth_values *values, const firth_value *value,
                               firth_error *error) {
    FIRTH_TRY(check_declared(values, value, error));
    int64_t first, end;
    if (!evaluate_reach(values, value->port, &first, &end) || first >= end) return FIRTH_OK;
    FIRTH_TRY(check_rows(values, value, error));
    if (!value->port->reach.is_certain || (first >= 0 && end <= firth_array_length(&value->array)))
        return FIRTH_OK;
    const char *need =
        firth_format(values->arena, "is used at element %" PRId64, first < 0 ? first : end - 1);
    return fail_need(values, value, need, error);
}

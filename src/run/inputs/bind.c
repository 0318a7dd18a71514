#include "run/inputs/bind.h"

#include "base/file.h"
#include "run/data.h"
#include "run/inputs/fitting.h"
#include "run/inputs/layout.h"
#include "run/inputs/sizes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

firth_status firth_find_port(firth_arena *arena, const firth_signature *signature, const char *name,
                             int *index, firth_error *error) {
    firth_text names = {.arena = arena};
    for (*index = 0; *index < signature->ports.count; ++*index) {
        const char *candidate = signature->ports.items[*index].name;
        if (strcmp(candidate, name) == 0) return FIRTH_OK;
        firth_print(&names, "%s%s", *index ? ", " : "; it has ", candidate);
    }
    return firth_fail(error, signature->location, FIRTH_BAD_INPUT, "%s has nothing named '%s'%s",
                      signature->name, name, firth_string(&names));
}

/* Rounds once, as a C literal of the type would. False unless all of the text is a number. */
static bool parse_number(const char *text, firth_type type, long double *number) {
    if (strcmp(text, "true") == 0 || strcmp(text, "false") == 0) {
        *number = *text == 't';
        return true;
    }
    char *end;
    *number = strtold(text, &end);
    if (end == text || *end) return false;
    long double rounded = type == FIRTH_F32 ? strtof(text, NULL) : strtod(text, NULL);
    if ((type == FIRTH_F32 || type == FIRTH_F64) && isfinite(rounded)) *number = rounded;
    return true;
}

bool firth_is_number(const char *text) {
    long double number;
    return parse_number(text, FIRTH_LONG_DOUBLE, &number);
}

static firth_status set_number(firth_arena *arena, firth_value *value, long double number,
                               const char *text, firth_error *error) {
    const firth_port *port = value->port;
    firth_set_real(&value->array, 0, number);
    long double stored = firth_get_real(&value->array, 0);
    if (firth_is_floating(port->type) ? isfinite(stored) || !isfinite(number) : stored == number)
        return FIRTH_OK;
    firth_location where = value->file ? firth_in_file(value->file) : port->location;
    return firth_fail(error, where, FIRTH_BAD_INPUT, "%s is %s, which cannot hold %s",
                      value->file ? firth_describe_port(arena, port) : port->name,
                      firth_dtype_name(port->type), text);
}

/* NumPy saves a Python number as int64 or float64, so a scalar is converted like a literal. */
static firth_status bind_scalar_file(firth_arena *arena, firth_value *value,
                                     const firth_array *array, firth_error *error) {
    if (firth_array_length(array) == 1)
        return set_number(arena, value, firth_get_real(array, 0),
                          firth_format_element(arena, array, 0), error);
    return firth_fail(error, firth_in_file(value->file), FIRTH_BAD_INPUT,
                      "it has the shape %s, but %s is a scalar",
                      firth_format_shape(arena, &array->shape),
                      firth_describe_port(arena, value->port));
}

static firth_status bind_array(firth_arena *arena, firth_value *value, firth_array array,
                               const char *path, firth_error *error) {
    const firth_port *port = value->port;
    value->origin = FIRTH_GIVEN;
    value->file = path;
    if (!port->rank) return bind_scalar_file(arena, value, &array, error);
    if (array.type != port->type || array.half)
        return firth_fail(error, firth_in_file(path), FIRTH_BAD_INPUT,
                          "its elements are %s, but those of %s are %s",
                          firth_array_type_name(&array), firth_describe_port(arena, port),
                          firth_dtype_name(port->type));
    value->array = array;
    return firth_check_rank(arena, value, error);
}

firth_status firth_bind_found(firth_arena *arena, firth_value *value,
                              const firth_found_array *found, firth_error *error) {
    const firth_port *port = value->port;
    firth_found_array fitted = *found;
    firth_array wanted = {.type = port->type, .shape.rank = port->rank};
    for (int axis = 0; axis < port->rank; axis++)
        wanted.shape.extents[axis] = FIRTH_UNKNOWN_EXTENT;
    FIRTH_TRY(firth_fit_found(arena, &wanted, port->name, &fitted, error));
    return bind_array(arena, value, firth_widen_array(arena, &fitted.array), found->source, error);
}

firth_status firth_bind_text(firth_arena *arena, firth_value *value, const char *text,
                             firth_error *error) {
    const firth_port *port = value->port;
    long double number;
    if (parse_number(text, port->type, &number)) {
        value->origin = port->rank ? FIRTH_FILLED : FIRTH_GIVEN;
        return set_number(arena, value, number, text, error);
    }
    if (!*text || (!port->rank && !firth_names_file(arena, text)))
        return firth_fail(error, port->location, FIRTH_BAD_INPUT,
                          "'%s', given for %s, is neither a number nor a file", text, port->name);
    firth_found_array found;
    FIRTH_TRY(firth_read_named(arena, text, port->name, &found, error));
    return firth_bind_found(arena, value, &found, error);
}

static firth_status bind_named(firth_values *values, const firth_inputs *inputs,
                               firth_error *error) {
    const char **texts = FIRTH_NEW_ARRAY(values->arena, const char *, values->count);
    FIRTH_EACH (binding, inputs->bindings) {
        int i;
        FIRTH_TRY(firth_find_port(values->arena, values->signature, binding->name, &i, error));
        const firth_port *port = values->items[i].port;
        if (port->is_returned)
            return firth_fail(error, port->location, FIRTH_BAD_INPUT, "'%s' is not an input",
                              port->name);
        if (texts[i] && strcmp(texts[i], binding->text) != 0)
            return firth_fail(error, port->location, FIRTH_BAD_INPUT,
                              "%s is given twice, as %s and as %s", port->name, texts[i],
                              binding->text);
        if (binding->array)
            FIRTH_TRY(bind_array(values->arena, &values->items[i], *binding->array, binding->text,
                                 error));
        else if (!texts[i])
            FIRTH_TRY(firth_bind_text(values->arena, &values->items[i], binding->text, error));
        texts[i] = binding->text;
    }
    return FIRTH_OK;
}

static firth_status bind_collection(firth_values *values, const char *path, firth_error *error) {
    firth_collection collection;
    FIRTH_TRY(firth_open_collection(values->arena, path, &collection, error));
    FIRTH_EACH (value, *values) {
        if (value->origin != FIRTH_UNBOUND) continue;
        firth_found_array found;
        FIRTH_TRY(firth_look_in(&collection, value->port->name, &found, error));
        if (found.source) FIRTH_TRY(firth_bind_found(values->arena, value, &found, error));
    }
    return collection.is_folder ? firth_read_layout(values, path, error) : FIRTH_OK;
}

/* An initial value of zeros is usually a placeholder, so it waits until nothing better is found. */
static void bind_initial(firth_values *values, bool even_zeros) {
    FIRTH_EACH (value, *values) {
        const firth_array *initial = value->port->initial;
        if (value->origin != FIRTH_UNBOUND || !initial) continue;
        if (!even_zeros && firth_is_all_zero(initial)) continue;
        value->origin = FIRTH_INITIAL;
        value->array = *initial;
    }
}

static firth_status require_inputs(firth_values *values, firth_error *error) {
    FIRTH_EACH (value, *values) {
        const firth_port *port = value->port;
        if (value->origin == FIRTH_UNBOUND && port->rank && port->reach.needs_input)
            return firth_fail(error, port->location, FIRTH_BAD_INPUT,
                              "the input %s is missing; give %s=FILE", port->name, port->name);
    }
    for (int i = 0; i < values->count; i++) {
        const firth_port *port = values->items[i].port;
        if (values->items[i].origin != FIRTH_UNBOUND || port->rank) continue;
        bool is_size = firth_is_size(values->signature, i);
        if (port->reach.needs_input || is_size)
            return firth_fail(error, port->location, FIRTH_BAD_INPUT,
                              "the input %s is missing%s; give %s=VALUE", port->name,
                              is_size ? ", and no array's shape decides it" : "", port->name);
        values->items[i].origin = FIRTH_ZEROS;
    }
    return FIRTH_OK;
}

static firth_status bind_scalars(firth_values *values, firth_error *error) {
    bind_initial(values, true);
    FIRTH_TRY(firth_infer_sizes(values, error));
    return require_inputs(values, error);
}

/* For what the function may reach outside the regions that are understood. */
static void add_spare_rows(const firth_values *values, firth_shape *shape) {
    firth_shape row = *shape;
    row.extents[0] = 1;
    int64_t generous = firth_generous_extent(values, &row);
    if (generous > shape->extents[0]) shape->extents[0] = generous;
}

static firth_status choose_shape(const firth_values *values, const firth_port *port, bool may_guess,
                                 firth_shape *shape, firth_error *error) {
    if (!firth_derive_shape(values, port, shape)) {
        if (!may_guess)
            return firth_fail(error, port->location, FIRTH_BAD_INPUT,
                              "the length of %s cannot be told from the source; give %s=FILE",
                              port->name, port->name);
        shape->extents[0] = firth_generous_extent(values, shape);
    } else if (may_guess && !values->signature->graph && !port->extents[0] &&
               !port->reach.is_certain) {
        add_spare_rows(values, shape);
    }
    return firth_check_room(values->arena, port, shape, error);
}

firth_status firth_check_room(firth_arena *arena, const firth_port *port, const firth_shape *shape,
                              firth_error *error) {
    int64_t length = firth_count_elements(shape);
    int64_t memory = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    if (length >= 0 && length <= memory / firth_type_size(port->type)) return FIRTH_OK;
    return firth_fail(
        error, port->location, FIRTH_BAD_INPUT, "%s would have the shape %s, which %s", port->name,
        firth_format_shape(arena, shape), length < 0 ? "is impossible" : "does not fit in memory");
}

static firth_status make_array(firth_values *values, firth_value *value, const firth_inputs *inputs,
                               firth_error *error) {
    bool may_invent = inputs->effort;
    firth_shape shape;
    FIRTH_TRY(choose_shape(values, value->port, may_invent, &shape, error));
    if (value->origin == FIRTH_UNBOUND && inputs->leaves_zeros_unmade) {
        value->origin = FIRTH_ZEROS;
        value->array = (firth_array){.type = value->port->type, .shape = shape};
        return FIRTH_OK;
    }
    firth_scalar filling = firth_get_element(&value->array, 0);
    value->array = firth_make_array(values->arena, value->port->type, &shape);
    if (value->origin == FIRTH_UNBOUND) {
        value->origin = may_invent ? FIRTH_MADE_UP : FIRTH_ZEROS;
        return FIRTH_OK;
    }
    for (int64_t i = 0, count = firth_array_length(&value->array); i < count; i++)
        firth_set_element(&value->array, i, filling);
    return FIRTH_OK;
}

/* A capture knows what its call touched better than a signature does, unless a scalar has changed.
 */
static bool is_known_to_fit(const firth_values *values, const firth_value *array) {
    if (array->place.null_depth || array->place.before) return true;
    FIRTH_EACH (value, *values)
        if (!value->port->rank && !value->port->is_returned && !value->is_captured) return false;
    return array->is_captured;
}

static firth_status complete_arrays(firth_values *values, const firth_inputs *inputs,
                                    firth_error *error) {
    FIRTH_EACH (value, *values)
        if (value->port->rank && value->origin == FIRTH_GIVEN && !is_known_to_fit(values, value))
            FIRTH_TRY(firth_check_shape(values, value, error));
    FIRTH_EACH (value, *values) {
        if (!value->port->rank || value->origin == FIRTH_GIVEN) continue;
        if (value->origin != FIRTH_INITIAL) FIRTH_TRY(make_array(values, value, inputs, error));
        FIRTH_TRY(firth_check_shape(values, value, error));
    }
    return FIRTH_OK;
}

static firth_status invent_the_rest(firth_values *values, const firth_inputs *inputs,
                                    firth_error *error) {
    firth_traits traits = firth_find_traits(values->arena, values->signature);
    firth_invent_scalars(values, &traits, *inputs->effort);
    FIRTH_TRY(complete_arrays(values, inputs, error));
    firth_invent_elements(values, &traits);
    return FIRTH_OK;
}

firth_values firth_unbound_values(firth_arena *arena, const firth_signature *signature) {
    int count = signature->ports.count;
    firth_values values = {arena, signature, FIRTH_NEW_ARRAY(arena, firth_value, count), count};
    for (int i = 0; i < count; i++) {
        const firth_port *port = &signature->ports.items[i];
        values.items[i] = (firth_value){
            .port = port,
            .origin = port->is_returned ? FIRTH_ZEROS : FIRTH_UNBOUND,
            .array = firth_make_array(arena, port->type, &(firth_shape){0}),
        };
    }
    return values;
}

firth_status firth_bind(firth_arena *arena, const firth_signature *signature,
                        const firth_inputs *inputs, firth_values *values, firth_error *error) {
    *values = firth_unbound_values(arena, signature);
    FIRTH_TRY(bind_named(values, inputs, error));
    FIRTH_EACH (folder, inputs->folders)
        FIRTH_TRY(bind_collection(values, *folder, error));
    if (!inputs->keeps_places) FIRTH_TRY(firth_require_unplaced(values, "a derivative", error));
    bind_initial(values, false);
    FIRTH_TRY(firth_infer_sizes(values, error));
    if (inputs->effort) return invent_the_rest(values, inputs, error);
    FIRTH_TRY(bind_scalars(values, error));
    return complete_arrays(values, inputs, error);
}

#include "diff/ports.h"

#include <string.h>

static firth_variable *input_at(const firth_program *p, int index) {
    return p->code->arguments.items[p->sizes.count + index];
}

const firth_quantity *firth_quantity_of(firth_quantities quantities, const firth_variable *array) {
    FIRTH_EACH (quantity, quantities)
        if (quantity->array == array) return quantity;
    return NULL;
}

firth_variables firth_arrays_of(firth_code *c, firth_quantities quantities) {
    firth_variables arrays = {0};
    FIRTH_EACH (quantity, quantities)
        FIRTH_PUSH(c->arena, arrays, quantity->array);
    return arrays;
}

static firth_quantities list_inputs(const firth_diff *d) {
    const firth_program *p = d->program;
    firth_quantities all = {0};
    for (int i = 0; i < p->inputs.count; i++)
        FIRTH_PUSH(d->code->arena, all, (firth_quantity){p->inputs.items[i], input_at(p, i)});
    FIRTH_EACH (weight, p->weights)
        FIRTH_PUSH(d->code->arena, all, (firth_quantity){weight->port, weight->table});
    return all;
}

firth_status firth_require_length(const firth_diff *d, const firth_variable *array,
                                  firth_location location) {
    if (!firth_lacks_length(array)) return FIRTH_OK;
    const char *name = firth_printable(d->code->arena, array->name);
    return firth_fail(d->error, location, FIRTH_BAD_INPUT,
                      "the derivative needs the length of `%s`, which cannot be inferred; declare "
                      "it, or give it as --extent '%s=...'",
                      name, name);
}

firth_status firth_find_inputs(const firth_diff *d, firth_strings names, firth_quantities *found) {
    firth_arena *arena = d->code->arena;
    firth_quantities all = list_inputs(d);
    firth_strings floating = {0};
    FIRTH_EACH (input, all)
        if (firth_is_floating(input->array->type))
            FIRTH_PUSH(arena, floating, firth_printable(arena, input->port.name));
    *found = (firth_quantities){0};
    FIRTH_EACH (name, names) {
        const firth_quantity *match = NULL;
        FIRTH_EACH (input, all)
            if (!match && strcmp(input->port.name, *name) == 0) match = input;
        if (!match || !firth_is_floating(match->array->type))
            return firth_fail(d->error, d->program->location, FIRTH_BAD_INPUT,
                              "there is no floating input or weight named '%s'; there are: %s",
                              *name, floating.count ? firth_join(arena, floating) : "none");
        FIRTH_TRY(firth_require_length(d, match->array, d->program->location));
        if (!firth_quantity_of(*found, match->array)) FIRTH_PUSH(arena, *found, *match);
    }
    return FIRTH_OK;
}

firth_status firth_find_results(const firth_diff *d, firth_strings only, firth_quantities *found) {
    const firth_program *p = d->program;
    firth_quantities all = {0}, inputs = list_inputs(d);
    FIRTH_EACH (input, inputs)
        if (input->port.is_written) FIRTH_PUSH(d->code->arena, all, *input);
    for (int i = 0; i < p->results.count; i++)
        FIRTH_PUSH(d->code->arena, all,
                   (firth_quantity){p->results.items[i], d->code->outputs.items[i]});
    *found = (firth_quantities){0};
    firth_strings taken = {0};
    FIRTH_EACH (result, all) {
        bool is_named = !only.count || firth_has_string(only, result->port.name) ||
                        result->port.role != FIRTH_PRIMAL;
        if (!is_named || !firth_is_floating(result->array->type) ||
            firth_has_string(taken, result->port.name))
            continue;
        FIRTH_PUSH(d->code->arena, taken, result->port.name);
        FIRTH_PUSH(d->code->arena, *found, *result);
    }
    if (found->count) return FIRTH_OK;
    return firth_fail(d->error, p->location, FIRTH_BAD_INPUT,
                      "there is no floating result to differentiate");
}

static firth_tensor_port port_like(const firth_diff *d, const char *prefix, firth_quantity model,
                                   firth_port_role role) {
    firth_tensor_port port = model.port;
    port.name = firth_format(d->code->arena, "%s%s", prefix, model.port.name);
    port.of = model.port.name;
    port.role = role;
    port.is_written = false;
    return port;
}

static firth_node *add_size(firth_program *p, const char *name, firth_node *model) {
    firth_code *c = p->code;
    firth_variable *size = firth_new_variable(c, "extent", FIRTH_ARGUMENT, FIRTH_I64);
    size->is_size = true;
    size->typical = firth_typical(model);
    FIRTH_PUSH(c->arena, c->arguments, size);
    for (int i = c->arguments.count - 1; i > p->sizes.count; i--)
        c->arguments.items[i] = c->arguments.items[i - 1];
    c->arguments.items[p->sizes.count] = size;
    FIRTH_PUSH(c->arena, p->sizes, name);
    return firth_value_of(c, size);
}

static void size_apart(const firth_diff *d, firth_tensor_port *port, firth_variable *seed,
                       firth_block *checks) {
    firth_code *c = d->code;
    const char *name = firth_printable(c->arena, port->name);
    for (int axis = 0; axis < port->rank; axis++) {
        if (port->axes[axis].size >= 0 || port->axes[axis].extent >= 0) continue;
        firth_node *expected = seed->extents[axis];
        port->axes[axis] = (firth_axis){FIRTH_UNKNOWN_EXTENT, d->program->sizes.count, NULL};
        seed->extents[axis] =
            add_size(d->program, firth_format(c->arena, "%s.%d", port->name, axis), expected);
        firth_add_fault(
            d->program, checks, firth_binary(c->pool, FIRTH_EQ, seed->extents[axis], expected),
            (firth_fault){d->program->location,
                          firth_format(c->arena,
                                       "axis %d of the seed '%s' differs from its result's", axis,
                                       name),
                          false});
    }
}

firth_variable *firth_add_seed(const firth_diff *d, const firth_derivative *wanted,
                               const char *prefix, firth_quantity model, bool is_written,
                               firth_block *checks) {
    firth_code *c = d->code;
    firth_tensor_port port = port_like(d, prefix, model, FIRTH_SEED);
    firth_variable *seed = firth_new_twin(c, prefix, model.array);
    seed->role = FIRTH_ARGUMENT;
    port.is_written = is_written;
    port.is_sized_by_data = false;
    if (!is_written && firth_has_string(wanted->uniform, port.name)) {
        port.rank = 0;
        seed->rank = 1;
        seed->extents[0] = firth_index(c, 1);
    }
    if (wanted->checks_seeds) size_apart(d, &port, seed, checks);
    FIRTH_PUSH(c->arena, d->program->inputs, port);
    FIRTH_PUSH(c->arena, c->arguments, seed);
    return seed;
}

void firth_add_derivative(const firth_diff *d, const char *prefix, firth_quantity model,
                          firth_variable *array) {
    array->role = FIRTH_OUTPUT;
    FIRTH_PUSH(d->code->arena, d->program->results, port_like(d, prefix, model, FIRTH_DERIVATIVE));
    FIRTH_PUSH(d->code->arena, d->code->outputs, array);
}

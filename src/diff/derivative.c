/* The ports of each kind of derivative, around the rewrite that computes it. */
#include "diff/nests/nests.h"
#include "diff/ports.h"

/* What an array is filled from: the seed's address, or its one element. */
static firth_node *source_of(const firth_diff *d, firth_variable *seed,
                             const firth_tensor_port *model) {
    firth_node *first = firth_index(d->code, 0);
    bool is_uniform = model->rank && !d->program->inputs.items[d->program->inputs.count - 1].rank;
    return is_uniform ? firth_element(d->code, seed, &first) : firth_address(d->code, seed, NULL);
}

static void add_zeros(firth_diff *d, firth_variable *array, firth_block *block) {
    firth_add_start(d->code, block, array, NULL, d->program->location);
}

/* Reverse */

static firth_status add_vjp(firth_diff *d, const firth_derivative *wanted, firth_quantities inputs,
                            firth_quantities results) {
    firth_code *c = d->code;
    firth_map seeds = {.arena = c->arena}, adjoints = seeds, gradients = seeds;
    FIRTH_EACH (result, results) {
        bool is_both = firth_quantity_of(inputs, result->array);
        firth_variable *seed = firth_add_seed(d, wanted, "d_", *result, is_both, &c->body);
        if (is_both)
            firth_put(&adjoints, result->array, seed);
        else
            firth_put(&seeds, result->array, source_of(d, seed, &result->port));
    }
    FIRTH_EACH (input, inputs) {
        if (firth_get(&adjoints, input->array)) continue;
        firth_variable *gradient = firth_new_twin(c, "d_", input->array);
        firth_add_derivative(d, "d_", *input, gradient);
        firth_put(&gradients, input->array, gradient);
    }
    return firth_add_adjoints(d, &seeds, &adjoints, &gradients, wanted->tape_budget);
}

/* Forward */

static void seed_tangents(firth_diff *d, const firth_derivative *wanted, const char *prefix,
                          firth_quantities inputs, firth_quantities results, firth_map *tangents,
                          firth_block *start) {
    FIRTH_EACH (input, inputs) {
        bool is_both = firth_quantity_of(results, input->array);
        firth_variable *seed = firth_add_seed(d, wanted, prefix, *input, is_both, start);
        firth_node *source = source_of(d, seed, &input->port);
        if (!is_both && (input->port.is_written || source->op != FIRTH_ADDRESS)) {
            seed = firth_new_twin(d->code, prefix, input->array);
            firth_add_start(d->code, start, seed, source, d->program->location);
        }
        firth_put(tangents, input->array, seed);
    }
}

static firth_status add_jvp(firth_diff *d, const firth_derivative *wanted, const char *prefix,
                            firth_quantities inputs, firth_quantities results) {
    firth_code *c = d->code;
    firth_map tangents = {.arena = c->arena};
    firth_block start = {0}, end = {0};
    FIRTH_TRY(firth_prepare_for_tangents(d));
    seed_tangents(d, wanted, prefix, inputs, results, &tangents, &start);
    FIRTH_EACH (result, results) {
        if (firth_get(&tangents, result->array)) continue;
        FIRTH_TRY(firth_require_length(d, result->array, d->program->location));
        firth_variable *tangent = firth_new_twin(c, prefix, result->array);
        firth_add_derivative(d, prefix, *result, tangent);
        firth_put(&tangents, result->array, tangent);
        if (result->port.is_written || !firth_is_active(d, result->array))
            add_zeros(d, tangent, result->port.is_written ? &start : &end);
    }
    FIRTH_EACH (argument, c->arguments) {
        if (!firth_is_active(d, *argument) || firth_get(&tangents, *argument)) continue;
        FIRTH_TRY(firth_require_length(d, *argument, d->program->location));
        firth_put(&tangents, *argument, firth_new_twin(c, prefix, *argument));
        add_zeros(d, firth_get(&tangents, *argument), &start);
    }
    firth_map is_tangent = {.arena = c->arena};
    FIRTH_TRY(firth_add_tangents(d, &tangents, &is_tangent));
    firth_add_steps(c, &start, c->body);
    firth_add_steps(c, &start, end);
    c->body = firth_tidy(c, start, &is_tangent);
    return FIRTH_OK;
}

/* Each */

static firth_status choose(firth_diff *d, firth_strings names, firth_strings only,
                           firth_quantities *inputs, firth_quantities *results) {
    FIRTH_TRY(firth_find_inputs(d, names, inputs));
    FIRTH_TRY(firth_find_results(d, only, results));
    d->inputs = firth_arrays_of(d->code, *inputs);
    d->results = firth_arrays_of(d->code, *results);
    return firth_find_activity(d);
}

firth_status firth_differentiate(firth_program *program, const firth_derivative *wanted,
                                 firth_notes *notes, firth_error *error) {
    firth_notes unread = {0};
    firth_diff d = {program, program->code, .notes = notes ? notes : &unread, .error = error};
    firth_quantities inputs, results;
    if (wanted->jacobian.count) {
        if (wanted->vjp.count || wanted->jvp.count)
            return firth_fail(error, program->location, FIRTH_UNSUPPORTED,
                              "a Jacobian cannot be combined with another derivative");
        FIRTH_TRY(choose(&d, wanted->jacobian, wanted->only, &inputs, &results));
        return firth_add_jacobians(&d, inputs, results);
    }
    if (wanted->vjp.count) {
        FIRTH_TRY(choose(&d, wanted->vjp, wanted->only, &inputs, &results));
        FIRTH_TRY(add_vjp(&d, wanted, inputs, results));
    }
    if (!wanted->jvp.count) return FIRTH_OK;
    FIRTH_TRY(choose(&d, wanted->jvp, wanted->only, &inputs, &results));
    return add_jvp(&d, wanted, wanted->vjp.count ? "t_" : "d_", inputs, results);
}

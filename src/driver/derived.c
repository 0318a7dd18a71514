#include "driver/derived.h"

#include "ir/promote.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* The request */

firth_strings firth_varied_names(firth_arena *arena, const firth_derivative *d) {
    firth_strings names = {0};
    const firth_strings lists[] = {d->vjp, d->jvp, d->jacobian};
    for (int i = 0; i < FIRTH_COUNT(lists); i++)
        FIRTH_EACH (name, lists[i])
            if (!firth_has_string(names, *name)) FIRTH_PUSH(arena, names, *name);
    return names;
}

bool firth_parse_bytes(const char *text, int64_t *bytes) {
    static const char units[] = "KMGT";
    char *end;
    long double amount = strtold(text, &end);
    if (!isdigit((unsigned char)*text)) return false;
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    if (unit) {
        amount *= INT64_C(1) << 10 * (unit - units + 1);
        end += strcasecmp(end + 1, "iB") == 0 ? 2 : 1;
    }
    if ((*end && strcasecmp(end, "B") != 0) || amount < 1 || amount > 0x1p62) return false;
    *bytes = (int64_t)amount;
    return true;
}

firth_status firth_check_derivative(const firth_options *options, const char *dashes,
                                    firth_error *error) {
    const firth_derivative *d = &options->derivative;
    if (d->jacobian.count && (d->vjp.count || d->jvp.count))
        return FIRTH_REFUSE(error, "%sjacobian goes with neither %svjp nor %sjvp", dashes, dashes,
                            dashes);
    if (!firth_has_derivative(d) && (d->tape_budget || options->extents.count))
        return FIRTH_REFUSE(error, "%s needs a derivative: %svjp, %sjvp or %sjacobian",
                            d->tape_budget ? "a tape budget" : "an extent", dashes, dashes, dashes);
    FIRTH_EACH (extent, options->extents) {
        const char *equals = strchr(*extent, '=');
        if (!equals || equals == *extent || !equals[1])
            return FIRTH_REFUSE(error, "an extent is NAME=EXPRESSION, not '%s'", *extent);
    }
    return FIRTH_OK;
}

const char *firth_derivative_suffix(const firth_derivative *d) {
    if (d->jacobian.count) return "_jacobian";
    return d->vjp.count && d->jvp.count ? "_vjp_jvp" : d->vjp.count ? "_vjp" : "_jvp";
}

firth_derivative firth_taken_derivative(const firth_options *options) {
    firth_derivative d = options->derivative;
    if (!options->is_probe) return d;
    if (!d.jvp.count) d.vjp.count = 0;
    d.jvp.count = d.jacobian.count = 0;
    return d;
}

/* Deriving */

static firth_tensor_ports list_results(firth_arena *arena, const firth_program *program) {
    firth_tensor_ports all = {0};
    FIRTH_EACH (input, program->inputs)
        if (input->is_written) FIRTH_PUSH(arena, all, *input);
    FIRTH_EACH (result, program->results)
        FIRTH_PUSH(arena, all, *result);
    return all;
}

/* Such a result is made of bits, so it would count for nothing. */
static firth_status check_widths(const firth_program *program, firth_tensor_ports results,
                                 firth_strings counted, firth_error *error) {
    FIRTH_EACH (result, results) {
        bool is_half = firth_stored_type(result->dtype) != firth_working_type(result->dtype);
        if (is_half && (!counted.count || firth_has_string(counted, result->name)))
            return firth_fail(error, program->location, FIRTH_UNSUPPORTED,
                              "the result '%s' is %s, but a derivative needs float32 or float64",
                              result->name, firth_name_dtype(result->dtype));
    }
    return FIRTH_OK;
}

static firth_status check_only(firth_arena *arena, const firth_program *program, firth_strings only,
                               firth_error *error) {
    firth_tensor_ports results = list_results(arena, program);
    firth_strings names = {0};
    FIRTH_EACH (result, results)
        FIRTH_PUSH(arena, names, result->name);
    FIRTH_EACH (name, only)
        if (!firth_has_string(names, *name))
            return firth_fail(error, program->location, FIRTH_BAD_INPUT,
                              "there is no result named '%s'; the results are %s", *name,
                              firth_join(arena, names));
    return FIRTH_OK;
}

static firth_status differentiate(firth_arena *arena, firth_program *program,
                                  firth_derivative wanted, firth_notes *notes, firth_error *error) {
    firth_tensor_ports results = list_results(arena, program);
    firth_strings named = wanted.only;
    wanted.only = (firth_strings){0};
    FIRTH_EACH (result, results)
        if (firth_is_floating(firth_working_type(result->dtype)) &&
            firth_has_string(named, result->name) && !firth_has_string(wanted.only, result->name))
            FIRTH_PUSH(arena, wanted.only, result->name);
    FIRTH_TRY(check_widths(program, results, wanted.only, error));
    return firth_differentiate(program, &wanted, notes, error);
}

firth_status firth_derive(const firth_c_job *job, firth_program *program, firth_notes *notes,
                          firth_error *error) {
    firth_report_stage(job, "differentiating");
    FIRTH_TRY(differentiate(job->arena, program, job->options.derivative, notes, error));
    return check_only(job->arena, program, job->options.derivative.only, error);
}

static void make_input(firth_program *program, const firth_weight *weight) {
    firth_code *c = program->code;
    weight->table->role = FIRTH_ARGUMENT;
    weight->table->table = NULL;
    FIRTH_PUSH(c->arena, c->arguments, weight->table);
    FIRTH_PUSH(c->arena, program->inputs, weight->port);
}

bool firth_has_open_shape(const firth_tensor_port *port) {
    for (int axis = 0; axis < port->rank; axis++)
        if (port->axes[axis].extent < 0 && port->axes[axis].size < 0) return true;
    return false;
}

/* Any other seed can be filled in by the caller, so one program serves for numbers and arrays. */
static firth_strings keep_open_seeds(firth_arena *arena, const firth_program *program,
                                     firth_strings seeds) {
    firth_strings open = {0};
    FIRTH_EACH (result, program->results) {
        const char *seed = firth_format(arena, "d_%s", result->name);
        if (firth_has_open_shape(result) && firth_has_string(seeds, seed))
            FIRTH_PUSH(arena, open, seed);
    }
    return open;
}

firth_status firth_derive_to_run(const firth_c_job *job, firth_program *program,
                                 firth_error *error) {
    firth_arena *arena = job->arena;
    const firth_options *o = &job->options;
    firth_report_stage(job, "differentiating");
    FIRTH_EACH (weight, program->weights)
        make_input(program, weight);
    program->weights.count = 0;
    if (o->is_promoted)
        FIRTH_TRY(
            firth_promote_to_double(program, firth_varied_names(arena, &o->derivative), error));
    firth_derivative taken = firth_taken_derivative(o);
    if (!firth_has_derivative(&taken)) return FIRTH_OK;
    taken.uniform = keep_open_seeds(arena, program, taken.uniform);
    return differentiate(arena, program, taken, &(firth_notes){0}, error);
}

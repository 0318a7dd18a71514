/* Opens a derivative, and binds the entry's own inputs as they are bound without one. */
#include "cli/derivative/derivative.h"

#include "cli/report/progress.h"
#include "cli/report/report.h"
#include "run/data.h"
#include "run/function/program.h"
#include "run/inputs/fitting.h"
#include "run/inputs/network.h"

#include <string.h>

/* A check calls the entry hundreds of times. */
static const struct sizing {
    firth_effort function;
    firth_guesses model;
} checking = {{.trips = 1e5, .elements = 1e4}, {2, 33, 1260}},
  timing = {{.trips = 1e8, .elements = 4e6}, {1, 128, 5040 << 7}};

#define REFUSE(job, ...) firth_fail(error, (job)->module->location, FIRTH_BAD_INPUT, __VA_ARGS__)

/* Modules */

static firth_status open_module(const firth_request *request, const firth_c_job *job,
                                bool is_interpreted, firth_module **module, firth_error *error) {
    if (!is_interpreted) FIRTH_TRY(firth_require_cpu(&job->options.cpu, error));
    *module = FIRTH_NEW(job->arena, firth_module);
    if (request->network)
        return firth_open_network_module(job, request->network, request->tokens, *module, error);
    if (request->model)
        return firth_open_session(job, request->model, is_interpreted, *module, error);
    return firth_open_c_module(job, *module, error);
}

static firth_status build_module(const firth_c_job *job, bool is_interpreted, firth_module *module,
                                 firth_error *error) {
    firth_status status = module->network
                              ? firth_build_network_module(job, is_interpreted, module, error)
                          : module->session ? firth_build_session(job->arena, module, error)
                                            : firth_build_c_module(is_interpreted, module, error);
    firth_clear_progress(job->progress);
    return status;
}

firth_status firth_load_variant(const firth_derivative_job *job, firth_options options,
                                bool is_interpreted, firth_module **module, firth_error *error) {
    firth_c_job other = job->request->job;
    other.options = options;
    if (job->request->verb != FIRTH_BENCH) other.options.watch = FIRTH_UNWATCHED;
    if (job->request->verb != FIRTH_BENCH || is_interpreted) other = firth_job_on_cpu(other);
    FIRTH_TRY(open_module(job->request, &other, is_interpreted, module, error));
    firth_trust_pool((*module)->process);
    return build_module(&other, is_interpreted, *module, error);
}

firth_options firth_plain_options(const firth_derivative_job *job) {
    firth_options options = job->request->job.options;
    options.derivative = (firth_derivative){0};
    options.extents.count = 0;
    bool may_have_inner = job->module->session && job->request->only.count;
    for (int i = 0; may_have_inner && i < job->module->derivative->first_derivative; i++)
        FIRTH_PUSH(job->arena, options.only, job->module->results.items[i].name);
    return options;
}

/* Weights and seeds */

static firth_data whole_weight(const firth_port_info *info) {
    firth_data weight = {info->dtype, info->rank, .elements = (void *)info->initial};
    memcpy(weight.shape, info->shape, sizeof weight.shape);
    return weight;
}

static firth_status take_array(firth_derivative_job *job, int index, const firth_found_array *found,
                               firth_error *error) {
    firth_array array = firth_widen_array(job->arena, &found->array);
    if (!job->module->inputs.items[index].rank && firth_array_length(&array) == 1)
        array.shape.rank = 0;
    if (array.shape.rank > FIRTH_MAX_RANK || !firth_array_dtype(&array))
        return firth_fail(error, firth_in_file(found->source), FIRTH_UNSUPPORTED,
                          "it has more than %d axes, or is long double", FIRTH_MAX_RANK);
    job->inputs[index] = firth_data_of(&array);
    return FIRTH_OK;
}

static firth_status take_text(firth_derivative_job *job, int index, const char *text,
                              firth_error *error) {
    const firth_port_info *info = &job->module->inputs.items[index];
    if (job->inputs[index].dtype) return REFUSE(job, "%s is given twice", info->name);
    if (!firth_is_number(text)) {
        firth_found_array found;
        FIRTH_TRY(firth_read_named(job->arena, text, info->name, &found, error));
        FIRTH_TRY(firth_fit_to_info(job->arena, info, &found, error));
        return take_array(job, index, &found, error);
    }
    firth_port port = {info->name, job->module->location, .type = FIRTH_F64};
    firth_value number = {&port,
                          .array = firth_make_array(job->arena, FIRTH_F64, &(firth_shape){0})};
    FIRTH_TRY(firth_bind_text(job->arena, &number, text, error));
    firth_data shape = info->of ? (firth_data){.dtype = FIRTH_FLOAT64} : whole_weight(info);
    firth_array array = firth_array_of(&shape);
    array = firth_make_array(job->arena, array.type, &array.shape);
    for (int64_t i = 0, count = firth_array_length(&array); i < count; i++)
        firth_set_real(&array, i, firth_get_real(&number.array, 0));
    job->inputs[index] = firth_data_of(&array);
    return FIRTH_OK;
}

static firth_status fail_seed(const firth_derivative_job *job, const char *name,
                              firth_error *error) {
    firth_strings seeds = {0};
    FIRTH_EACH (info, job->module->inputs)
        if (info->of) FIRTH_PUSH(job->arena, seeds, info->name);
    return REFUSE(job, "there is no seed named '%s'; the seeds are: %s", name,
                  seeds.count ? firth_join(job->arena, seeds) : "none");
}

/* `rest` gets the other bindings. */
static firth_status bind_named(firth_derivative_job *job, firth_inputs *rest, firth_error *error) {
    *rest = (firth_inputs){.folders = job->request->inputs.folders};
    FIRTH_EACH (binding, job->request->inputs.bindings) {
        int i = firth_find_info(job->module->inputs, binding->name);
        if (i >= firth_own_input_count(job->module))
            FIRTH_TRY(take_text(job, i, binding->text, error));
        else if (i < 0 && strncmp(binding->name, "d_", 2) == 0 && !job->request->model)
            return fail_seed(job, binding->name, error);
        else
            FIRTH_PUSH(job->arena, rest->bindings, *binding);
    }
    return FIRTH_OK;
}

static firth_status bind_collection(firth_derivative_job *job, const char *path,
                                    firth_error *error) {
    firth_collection collection;
    FIRTH_TRY(firth_open_collection(job->arena, path, &collection, error));
    for (int i = firth_own_input_count(job->module); i < job->module->inputs.count; i++) {
        if (job->inputs[i].dtype) continue;
        firth_found_array found;
        FIRTH_TRY(firth_look_in(&collection, job->module->inputs.items[i].name, &found, error));
        if (found.source) FIRTH_TRY(take_array(job, i, &found, error));
    }
    return FIRTH_OK;
}

static firth_status bind_added(firth_derivative_job *job, firth_inputs *rest, firth_error *error) {
    FIRTH_TRY(bind_named(job, rest, error));
    FIRTH_EACH (folder, rest->folders)
        FIRTH_TRY(bind_collection(job, *folder, error));
    const firth_derivative_ports *ports = job->module->derivative;
    for (int i = ports->first_weight; i < ports->first_seed; i++) {
        job->has_other_weights |= job->inputs[i].dtype != FIRTH_NO_DTYPE;
        if (!job->inputs[i].dtype) job->inputs[i] = whole_weight(&job->module->inputs.items[i]);
    }
    return FIRTH_OK;
}

/* The entry's own inputs */

static firth_status bind_function(firth_derivative_job *job, firth_inputs *inputs,
                                  const struct sizing *sizing, firth_error *error) {
    inputs->effort = sizing ? &sizing->function : NULL;
    FIRTH_TRY(firth_bind(job->arena, &firth_program_of(job->module)->signature, inputs, &job->own,
                         error));
    firth_warn_of_guesses(&job->own);
    for (int i = 0; i < firth_own_input_count(job->module); i++) {
        firth_array array = job->own.items[i].array;
        if (array.shape.rank > FIRTH_MAX_RANK)
            array.shape = (firth_shape){1, {firth_array_length(&array)}};
        job->inputs[i] = firth_data_of(&array);
    }
    return FIRTH_OK;
}

static void take_initial_tables(const firth_network *network, firth_data *tables) {
    FIRTH_EACH (table, network->tables) {
        const firth_form *form = &table->label.form;
        firth_data *data = tables++;
        if (data->dtype) continue;
        *data = (firth_data){firth_dtype_of(form->type), form->rank,
                             .elements = (void *)table->initial};
        memcpy(data->shape, form->extents, sizeof data->shape);
    }
}

static firth_status bind_network(firth_derivative_job *job, const firth_inputs *inputs,
                                 const firth_guesses *guesses, firth_model_values *bound,
                                 firth_error *error) {
    const firth_network *network = job->request->network;
    firth_inlet *inlets;
    FIRTH_TRY(firth_bind_network(job->arena, network, inputs, guesses, bound, &inlets, error));
    firth_warn_of_tables(network, &bound->values);
    take_initial_tables(network, bound->inputs + network->inputs.count);
    return firth_gather_streams(job->module, inlets, guesses, bound, error);
}

static firth_status bind_own(firth_derivative_job *job, firth_inputs *inputs, firth_error *error) {
    const firth_request *r = job->request;
    const struct sizing *sizing = r->verb == FIRTH_RUN || r->expect              ? NULL
                                  : r->verb == FIRTH_BENCH && !r->is_interpreted ? &timing
                                                                                 : &checking;
    if (job->module->function) return bind_function(job, inputs, sizing, error);
    const firth_guesses *guesses = sizing ? &sizing->model : NULL;
    firth_model_values *bound = FIRTH_NEW(job->arena, firth_model_values);
    firth_module own = *job->module;
    own.inputs.count = firth_own_input_count(job->module);
    FIRTH_TRY(r->network ? bind_network(job, inputs, guesses, bound, error)
                         : firth_bind_model(job->arena, &own, r->model->name, inputs, guesses,
                                            bound, error));
    job->own = bound->values;
    for (int i = 0; i < own.inputs.count; i++)
        job->inputs[i] = bound->inputs[i];
    return FIRTH_OK;
}

/* Results */

static void add_placeholders(firth_derivative_job *job) {
    firth_signature *all = firth_duplicate(job->arena, job->own.signature, 1, sizeof *all);
    all->ports.capacity = all->ports.count;
    FIRTH_EACH (info, job->module->results) {
        firth_type type = info->dtype ? firth_working_type(info->dtype) : FIRTH_F64;
        FIRTH_PUSH(job->arena, all->ports,
                   (firth_port){info->name, job->module->location, type,
                                info->rank < 0 ? 1 : info->rank, .is_returned = true});
    }
    job->values = firth_unbound_values(job->arena, all);
    for (int i = 0; i < job->own.count; i++)
        job->values.items[i] = job->own.items[i];
    for (int i = 0; i < job->module->results.count; i++) { /* what it held decides its tolerance */
        int like = job->module->derivative->results.items[i].like;
        if (job->module->results.items[i].is_written)
            job->values.items[job->own.count + i] = job->own.items[like];
    }
}

/* Unless --only names a derivative, they are all wanted. */
static void select_results(firth_derivative_job *job) {
    const firth_module *module = job->module;
    firth_strings only = job->request->job.options.derivative.only;
    bool names_derivative = false;
    FIRTH_EACH (name, only)
        names_derivative |=
            firth_find_info(module->results, *name) >= module->derivative->first_derivative;
    for (int i = 0; i < module->results.count; i++) {
        const firth_port_info *info = &module->results.items[i];
        bool is_wanted =
            !only.count || firth_has_string(only, info->name) || (info->of && !names_derivative);
        if (is_wanted && firth_find_info(module->results, info->name) == i)
            FIRTH_PUSH(job->arena, job->results,
                       (firth_result_array){.port = job->own.count + i, .name = info->name});
    }
}

firth_status firth_prepare_derivative(const firth_request *request, firth_derivative_job *job,
                                      firth_error *error) {
    *job = (firth_derivative_job){request, .arena = request->job.arena};
    FIRTH_TRY(open_module(request, &request->job, request->is_interpreted, &job->module, error));
    firth_clear_progress(request->job.progress);
    job->inputs = FIRTH_NEW_ARRAY(job->arena, firth_data, job->module->inputs.count);
    firth_inputs rest;
    FIRTH_TRY(bind_added(job, &rest, error));
    FIRTH_TRY(bind_own(job, &rest, error));
    FIRTH_TRY(build_module(&request->job, request->is_interpreted, job->module, error));
    add_placeholders(job);
    select_results(job);
    return FIRTH_OK;
}

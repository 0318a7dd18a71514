/* run, when a derivative is asked for, and the first call of check and bench. */
#include "cli/call/device.h"
#include "cli/commands.h"
#include "cli/derivative/derivative.h"
#include "cli/report/progress.h"
#include "cli/report/report.h"
#include "cli/watch/watching.h"
#include "run/check/trial.h"
#include "run/data.h"
#include "run/function/program.h"
#include "run/isolate.h"

#include <string.h>

typedef struct task {
    firth_derivative_job job;
    firth_derivative_work *work;
} task;

/* Only this arena is released in the new process, and scratch files go with it. */
static firth_status work_in_arena(firth_arena *arena, void *data, firth_error *error) {
    task *t = data;
    firth_request request = *t->job.request;
    request.job.arena = t->job.arena = arena;
    t->job.request = &request;
    FIRTH_TRY(t->work(&t->job, error));
    return firth_flush_output(error);
}

firth_status firth_isolate_derivative(const firth_derivative_job *job, firth_derivative_work *work,
                                      firth_error *error) {
    const char *name = firth_format(job->arena, "the derivative of %s", job->own.signature->name);
    firth_isolated isolated = {work_in_arena, &(task){*job, work}, name, job->module->location,
                               .is_quiet = false};
    return firth_isolate(job->arena, &isolated, error);
}

firth_arena *firth_hush(const firth_derivative_job *job) {
    firth_arena *while_quiet = firth_child_arena(job->arena);
    if (job->request->verb != FIRTH_RUN) firth_mute_output(while_quiet);
    return while_quiet;
}

/* C may index past an array, which should then be a crash and not a wrong answer. */
static firth_status guard(firth_arena *arena, firth_data *data, firth_error *error) {
    const void *elements = data->elements;
    size_t size = (size_t)firth_data_size(data);
    FIRTH_TRY(firth_share(arena, size, &data->elements, error));
    if (size) memcpy(data->elements, elements, size);
    return FIRTH_OK;
}

static const firth_array *array_of(firth_arena *arena, const firth_data *data) {
    firth_array array = firth_array_of(data);
    return firth_duplicate(arena, &array, 1, sizeof array);
}

firth_status firth_call_derivative(firth_derivative_job *job, firth_error *error) {
    firth_module *module = job->module;
    firth_data *inputs =
        firth_duplicate(job->arena, job->inputs, (size_t)module->inputs.count, sizeof *inputs);
    for (int i = 0; !module->session && i < firth_own_input_count(module); i++)
        FIRTH_TRY(guard(job->arena, &inputs[i], error));
    firth_trust_pool(module->process);
    firth_start_watching(job->request, &job->own);
    firth_arena *quiet = firth_hush(job);
    firth_status status = firth_run_in_arena(job->arena, module, inputs, &job->outputs, error);
    firth_stop_watching();
    firth_release(quiet);
    firth_clear_progress(job->request->job.progress);
    FIRTH_TRY(status);
    if (firth_stays_on_host(module)) firth_note_host_only(job->request, job->own.signature);
    FIRTH_EACH (result, job->results)
        result->array = array_of(job->arena, &job->outputs[result->port - job->own.count]);
    const char *folder = job->request->output;
    return folder ? firth_save_results(job->arena, &job->results, folder, error) : FIRTH_OK;
}

static firth_status run(firth_derivative_job *job, firth_error *error) {
    FIRTH_TRY(firth_call_derivative(job, error));
    if (job->request->output) return FIRTH_OK;
    firth_print_call(&job->own);
    firth_print_results(job->arena, &job->results);
    return FIRTH_OK;
}

firth_status firth_run_with_derivative(const firth_request *request, firth_error *error) {
    firth_derivative_job job;
    FIRTH_TRY(firth_prepare_derivative(request, &job, error));
    return firth_isolate_derivative(&job, run, error);
}

/* Comparing values */

firth_status firth_call_reference(firth_derivative_job *job, firth_error *error) {
    if (!job->module->function || job->has_other_weights || job->request->expect) return FIRTH_OK;
    firth_c_program program = *firth_program_of(job->module);
    program.job.options.derivative = (firth_derivative){0};
    firth_callee plain;
    FIRTH_TRY(firth_build_callee(&program, FIRTH_REFERENCE, &plain, error));
    firth_clear_progress(program.job.progress);
    job->oracle = plain.label;
    return firth_invoke(&job->own, &plain, true, &job->reference, error);
}

static void expect_reference(firth_derivative_job *job) {
    FIRTH_EACH (result, job->results)
        for (int i = 0; i < job->own.count; i++)
            if (strcmp(job->own.items[i].port->name, result->name) == 0 &&
                result->port - job->own.count < job->module->derivative->first_derivative)
                result->expected = &job->reference[i];
}

/* Only a probe takes weights other than the model's own. */
static firth_status expect_interpreted(firth_derivative_job *job, firth_error *error) {
    firth_options options = job->request->job.options;
    options.is_probe = true;
    if (!job->has_other_weights) options = firth_plain_options(job);
    bool is_interpreted = !job->module->function || job->request->is_interpreted;
    job->oracle = is_interpreted ? "the interpreter" : "its build without a derivative";
    firth_module *plain;
    firth_data *results;
    FIRTH_TRY(firth_load_variant(job, options, is_interpreted, &plain, error));
    FIRTH_TRY(firth_run_on_copies(job->arena, plain,
                                  firth_inputs_for(job->arena, plain, job->module, job->inputs),
                                  &results, error));
    FIRTH_EACH (result, job->results) {
        int i = result->port - job->own.count;
        if (i >= job->module->derivative->first_derivative) continue;
        result->expected = array_of(job->arena, &results[i]);
        if (!firth_is_same_shape(&result->array->shape, &result->expected->shape))
            return firth_fail(error, plain->location, FIRTH_BAD_INPUT,
                              "%s has the shape %s, but in %s %s", result->name,
                              firth_format_shape(job->arena, &result->array->shape), job->oracle,
                              firth_format_shape(job->arena, &result->expected->shape));
    }
    return FIRTH_OK;
}

static firth_status find_expected(firth_derivative_job *job, firth_error *error) {
    if (job->request->expect) {
        job->oracle = job->request->expect;
        return firth_load_expected(&job->values, &job->results, job->oracle, error);
    }
    if (!job->reference) return expect_interpreted(job, error);
    expect_reference(job);
    return FIRTH_OK;
}

firth_status firth_compare_values(firth_derivative_job *job, firth_error *error) {
    const firth_request *request = job->request;
    firth_arena *quiet = firth_hush(job);
    FIRTH_TRY(find_expected(job, error));
    firth_release(quiet);
    firth_results compared = {0};
    FIRTH_EACH (result, job->results)
        if (result->expected || request->expect) FIRTH_PUSH(job->arena, compared, *result);
    firth_status status =
        firth_judge(&job->values, &compared, request->strictness, job->oracle, error);
    if (request->wants_json || !compared.count) return status;
    firth_print_comparisons(job->arena, &compared);
    if (status == FIRTH_OK)
        printf("ok: %s agrees with %s\n", request->is_interpreted ? "the interpreter" : "firth",
               job->oracle);
    return status;
}

/* bench, when a derivative is asked for: value and derivative, beside the ordinary build. */
#include "cli/commands.h"
#include "cli/derivative/derivative.h"
#include "cli/report/bench.h"
#include "cli/report/progress.h"
#include "cli/report/report.h"
#include "cli/watch/profile.h"
#include "driver/derived.h"
#include "run/check/trial.h"
#include "run/data.h"
#include "run/device.h"
#include "run/function/program.h"
#include "run/program/call.h"

#include <stdlib.h>
#include <string.h>

enum { DERIVATIVE, FORWARD, RUNNERS };

/* An array that a call writes, and what it held. */
typedef struct restorable {
    void *elements;
    firth_data before;
} restorable;

typedef struct race {
    firth_derivative_job *job;
    bool is_profiled;                 /* the derivative is a watched build, and runs alone */
    firth_target device;              /* where the arrays are */
    bool lacks_forward;               /* which cannot take them there */
    firth_program_run *runs[RUNNERS]; /* a program is timed without the binding of its inputs */
    FIRTH_LIST(restorable) written;
    firth_timing timings[RUNNERS];
    firth_data *inputs; /* the derivative's */

    firth_entry_function *entry; /* the ordinary build of a C function, */
    firth_array *arrays;
    firth_module_call plain; /* or of a model or a network */
} race;

static void *aligned_copy(firth_arena *arena, const firth_data *data) {
    size_t size = (size_t)firth_data_size(data);
    void *memory = firth_allocate_lines(arena, size);
    if (size) memcpy(memory, data->elements, size);
    return memory;
}

static firth_status restore_later(race *r, const firth_data *data, firth_error *error) {
    firth_data before = data->device ? *data : firth_copy_data(r->job->arena, data);
    FIRTH_TRY(firth_bring_to(FIRTH_TARGET_CPU, r->job->arena, &before, error));
    FIRTH_PUSH(r->job->arena, r->written, (restorable){data->elements, before});
    return FIRTH_OK;
}

static firth_status make_resident(const race *r, firth_data *all, int count, firth_error *error) {
    for (int i = 0; i < count; i++)
        FIRTH_TRY(firth_bring_to(r->device, r->job->arena, &all[i], error));
    return FIRTH_OK;
}

static firth_status prepare_function(race *r, firth_error *error) {
    const firth_derivative_job *job = r->job;
    firth_c_program program = *firth_program_of(job->module);
    program.job.options.derivative = (firth_derivative){0};
    program.job.options.extents.count = 0;
    program.job.arena = job->arena;
    firth_callee callee;
    FIRTH_TRY(job->request->is_interpreted
                  ? firth_interpreted_callee(&program, &callee, error)
                  : firth_build_callee(&program, FIRTH_TUNED, &callee, error));
    r->lacks_forward = r->device && !callee.takes_device_arrays;
    for (int i = 0; i < firth_own_input_count(job->module); i++)
        if (job->own.items[i].port->is_pointer)
            FIRTH_TRY(make_resident(r, &r->inputs[i], 1, error));
    r->arrays = FIRTH_NEW_ARRAY(job->arena, firth_array, job->own.count);
    for (int i = 0; i < job->own.count; i++) {
        r->arrays[i] = job->own.items[i].array;
        if (i < firth_own_input_count(job->module)) r->arrays[i].elements = r->inputs[i].elements;
    }
    for (int i = 0; i < firth_own_input_count(job->module); i++) /* the derivative has copies */
        if (job->module->inputs.items[i].is_written && !r->inputs[i].rank)
            FIRTH_TRY(restore_later(r, &r->inputs[i], error));
    return firth_load_callee(job->arena, &callee, &r->entry, error);
}

/* Like the derivative, it is timed on storage that is already there. */
static firth_status prepare_module(race *r, firth_error *error) {
    const firth_derivative_job *job = r->job;
    firth_module *plain;
    FIRTH_TRY(firth_load_variant(job, firth_plain_options(job), job->request->is_interpreted,
                                 &plain, error));
    FIRTH_TRY(make_resident(r, r->inputs, firth_own_input_count(job->module), error));
    firth_data *inputs = firth_inputs_for(job->arena, plain, job->module, r->inputs);
    for (int i = 0; i < plain->inputs.count; i++) /* its weights stay constants */
        if (firth_find_info(job->module->inputs, plain->inputs.items[i].name) >=
            firth_own_input_count(job->module))
            inputs[i] = (firth_data){0};
    firth_data *results;
    FIRTH_TRY(firth_run_in_arena(job->arena, plain, inputs, &results, error));
    FIRTH_TRY(make_resident(r, results, plain->results.count, error));
    r->plain = (firth_module_call){plain, inputs, results, .error = error};
    return FIRTH_OK;
}

/* A device that fails here fails the run too. */
static void reset(void *data) {
    const race *r = data;
    firth_error ignored;
    FIRTH_EACH (array, r->written)
        firth_copy_bytes(r->device, array->elements, array->before.elements,
                         firth_data_size(&array->before), &ignored);
}

static firth_status run_one(void *data, int index, firth_error *error) {
    const race *r = data;
    firth_program_run *run = r->runs[index];
    if (!run && r->plain.module) return firth_call_module(r->plain);
    if (!run)
        return (r->device ? firth_invoke_on_device : firth_invoke_here)(&r->job->own, r->entry,
                                                                        r->arrays, error);
    for (int i = 0; !run->code->run && i < run->code->program.results.count; i++) {
        free(run->workspace->frame.results[i]); /* the interpreter finds its own */
        run->workspace->frame.results[i] = NULL;
    }
    return firth_execute_run(run);
}

/* Only a call of a C function tells whether the host uses its arrays. */
static firth_status time_both(race *r, firth_error *error) {
    firth_race both = {RUNNERS - r->lacks_forward, reset, run_one, r};
    firth_status status = firth_time_race(r->job->arena, &both, r->timings, error);
    if (status != FIRTH_UNSUPPORTED || !r->device || r->lacks_forward) return status;
    r->lacks_forward = true;
    return time_both(r, error);
}

static firth_status take_forward(firth_program_run *run, void *data) {
    ((race *)data)->runs[FORWARD] = run;
    return time_both(data, run->call->error);
}

/* Takes over once the seeds and the results have their memory. */
static firth_status take_derivative(firth_program_run *run, void *data) {
    race *r = data;
    r->runs[DERIVATIVE] = run;
    for (int i = 0; i < run->code->program.inputs.count; i++) {
        firth_data input = run->inputs[run->links->sources[i]];
        FIRTH_TRY(make_resident(r, &input, 1, run->call->error));
        run->workspace->frame.inputs[i] = input.elements;
        if (run->code->program.inputs.items[i].is_written)
            FIRTH_TRY(restore_later(r, &input, run->call->error));
    }
    if (r->is_profiled)
        return firth_profile(r->job->request, &(firth_race){1, reset, run_one, r},
                             run->call->error);
    if (!firth_is_model(r->plain.module)) return time_both(r, run->call->error);
    r->plain.execute = take_forward;
    r->plain.data = r;
    return firth_call_module(r->plain);
}

static firth_status run_race(race *r, firth_error *error) {
    const firth_derivative_job *job = r->job;
    firth_module *module = job->module;
    firth_data *inputs = r->inputs =
        firth_duplicate(job->arena, job->inputs, (size_t)module->inputs.count, sizeof *inputs);
    for (int i = 0; i < module->inputs.count; i++)
        if (inputs[i].dtype) inputs[i].elements = aligned_copy(job->arena, &inputs[i]);
    if (!r->is_profiled)
        FIRTH_TRY(module->function ? prepare_function(r, error) : prepare_module(r, error));
    firth_clear_progress(job->request->job.progress);
    firth_data *results = FIRTH_NEW_ARRAY(job->arena, firth_data, module->results.count);
    for (int i = module->derivative->first_derivative; i < module->results.count; i++) {
        results[i] = job->outputs[i];
        results[i].elements = aligned_copy(job->arena, &results[i]);
    }
    FIRTH_TRY(make_resident(r, results, module->results.count, error));
    for (int i = 0; !module->function && i < module->derivative->first_derivative; i++)
        results[i].device = r->device;
    firth_status status = firth_call_module((firth_module_call){
        module, inputs, results, .error = error, .execute = take_derivative, .data = r});
    for (int i = 0; status == FIRTH_OK && i < module->results.count; i++)
        firth_free_data(&results[i]);
    return status;
}

static firth_status profile(firth_derivative_job job, firth_error *error) {
    firth_options options = job.request->job.options;
    options.watch = FIRTH_WATCH_TIMES;
    FIRTH_TRY(firth_load_variant(&job, options, false, &job.module, error));
    return run_race(&(race){&job, .is_profiled = true}, error);
}

static firth_status bench(firth_derivative_job *job, firth_error *error) {
    const firth_request *request = job->request;
    if (!request->wants_json) firth_print_call(&job->own);
    FIRTH_TRY(firth_call_derivative(job, error));
    if (request->expect || job->reference) FIRTH_TRY(firth_compare_values(job, error));
    race r = {.job = job}, resident = {job, .device = job->module->device};
    firth_arena *quiet = firth_hush(job);
    FIRTH_TRY(run_race(&r, error));
    if (request->device)
        FIRTH_TRY(run_race(&resident, error));
    else if (!request->is_interpreted)
        FIRTH_TRY(profile(*job, error));
    firth_release(quiet);
    const char *kind = firth_derivative_suffix(&request->job.options.derivative) + 1;
    firth_bench b = {{{.label = firth_format(job->arena, "value and %s", kind)},
                      {.label = "value alone", .is_forward = true}},
                     {r.timings[DERIVATIVE], r.timings[FORWARD]},
                     {resident.timings[DERIVATIVE], resident.timings[FORWARD]}};
    return firth_print_bench(request, &job->own, &b, error);
}

firth_status firth_bench_with_derivative(const firth_request *request, firth_error *error) {
    firth_derivative_job job;
    FIRTH_TRY(firth_prepare_derivative(request, &job, error));
    FIRTH_TRY(firth_call_reference(&job, error));
    return firth_isolate_derivative(&job, bench, error);
}

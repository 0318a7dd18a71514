/* run, check and bench on a model, and check and bench on a network, whose streams are then whole
 * arrays. */
#include "cli/call/columns.h"
#include "cli/call/device.h"
#include "cli/commands.h"
#include "cli/report/bench.h"
#include "cli/report/progress.h"
#include "cli/report/report.h"
#include "cli/watch/profile.h"
#include "cli/watch/watching.h"
#include "run/data.h"
#include "run/device.h"
#include "run/inputs/network.h"
#include "run/model/session.h"

#include <sys/stat.h>

enum { LARGE_MODEL = 8 << 20 };

static const firth_guesses checking = {.first_axis = 2, .other_axes = 33, .elements = 5040};
const firth_guesses firth_timing_guesses = {
    .first_axis = 1, .other_axes = 128, .elements = 5040 << 9};

typedef struct call {
    const firth_request *request;
    const firth_model_file *file;
    firth_arena *arena;
    firth_module *module;
    firth_model_values bound;
    firth_results results;
    int64_t tokens; /* the most to take of each of a network's results, or 0 */
    const struct outputs *first;
} call;

/* The results of one run. */
typedef struct outputs {
    const call *call;
    firth_module *module;
    firth_data *items;
} outputs;

static void clear_outputs(void *data) {
    const outputs *o = data;
    for (int i = 0; i < firth_result_count(o->module); i++)
        firth_free_data(&o->items[i]);
}

static outputs *new_outputs(const call *c, firth_module *module) {
    outputs *o = FIRTH_NEW(c->arena, outputs);
    *o = (outputs){c, module, FIRTH_NEW_ARRAY(c->arena, firth_data, firth_result_count(module))};
    firth_defer(c->arena, clear_outputs, o);
    return o;
}

static firth_status run_again(void *data, int index, firth_error *error) {
    (void)index;
    const outputs *o = data;
    firth_status status = firth_run(o->module, o->call->bound.inputs, o->items, error);
    return status == FIRTH_LEFT_OVER ? FIRTH_OK : status;
}

static firth_status open_module(const call *c, const firth_c_job *job, bool is_interpreted,
                                firth_module **module, firth_error *error) {
    if (!is_interpreted) FIRTH_TRY(firth_require_cpu(&job->options.cpu, error));
    *module = FIRTH_NEW(c->arena, firth_module);
    if (c->file) return firth_open_session(job, c->file, is_interpreted, *module, error);
    FIRTH_TRY(firth_open_network_module(job, c->request->network, c->tokens, *module, error));
    firth_trust_pool((*module)->process);
    return FIRTH_OK;
}

static firth_status select_results(call *c, firth_error *error) {
    firth_strings only =
        c->file ? (firth_strings){0} : c->request->only; /* a model has no others */
    return firth_select_module_results(&c->bound.values, c->module, c->bound.first_result, only,
                                       &c->results, error);
}

static firth_status prepare_model(call *c, const firth_guesses *guesses, firth_error *error) {
    FIRTH_TRY(firth_bind_model(c->arena, c->module, c->file->name, &c->request->inputs, guesses,
                               &c->bound, error));
    FIRTH_TRY(firth_warn_of_columns(&c->module->session->model.metadata, &c->bound.values, error));
    FIRTH_TRY(select_results(c, error));
    return firth_build_session(c->arena, c->module, error);
}

static firth_status prepare_network(call *c, const firth_guesses *guesses, firth_error *error) {
    const firth_request *request = c->request;
    firth_inlet *inlets;
    FIRTH_TRY(firth_bind_network(c->arena, request->network, &request->inputs, guesses, &c->bound,
                                 &inlets, error));
    firth_warn_of_tables(request->network, &c->bound.values);
    FIRTH_TRY(select_results(c, error));
    FIRTH_TRY(firth_build_network_module(&request->job, request->is_interpreted, c->module, error));
    FIRTH_EACH (info, c->module->results)
        if (info->is_endless && guesses) c->tokens = guesses->elements;
    firth_limit_results(c->module, c->tokens);
    return firth_gather_streams(c->module, inlets, guesses, &c->bound, error);
}

/* Whatever the user can have got wrong is found before the compiler starts. */
static firth_status prepare(call *c, const firth_request *request, const firth_guesses *guesses,
                            firth_error *error) {
    *c = (call){request, request->model, request->job.arena, .tokens = request->tokens};
    FIRTH_TRY(open_module(c, &request->job, request->is_interpreted, &c->module, error));
    if (request->expect) guesses = NULL;
    return c->file ? prepare_model(c, guesses, error) : prepare_network(c, guesses, error);
}

static firth_status compute(call *c, firth_module *module, bool is_expected, firth_error *error) {
    outputs *o = new_outputs(c, module);
    fflush(stdout); /* in case it crashes */
    firth_status status = firth_run(module, c->bound.inputs, o->items, error);
    firth_clear_progress(c->request->job.progress);
    if (!firth_gives_results(status)) return status;
    if (!is_expected) c->first = o;
    FIRTH_EACH (result, c->results) {
        firth_array *array = FIRTH_NEW(c->arena, firth_array);
        *array = firth_array_of(&o->items[result->port - c->bound.first_result]);
        *(is_expected ? &result->expected : &result->array) = array;
    }
    return status;
}

static firth_status get_results(call *c, firth_error *error) {
    firth_start_watching(c->request, &c->bound.values);
    firth_status status = compute(c, c->module, false, error);
    firth_stop_watching();
    if (firth_stays_on_host(c->module)) firth_note_host_only(c->request, &c->bound.signature);
    const char *folder = c->request->output;
    if (folder && firth_gives_results(status))
        FIRTH_TRY(firth_save_results(c->arena, &c->results, folder, error));
    return firth_warn_of_tokens(status, c->request->job.options.strict, error);
}

firth_status firth_run_model(const firth_request *request, firth_error *error) {
    call c;
    FIRTH_TRY(prepare(&c, request, NULL, error));
    FIRTH_TRY(get_results(&c, error));
    if (request->output) return FIRTH_OK;
    firth_print_call(&c.bound.values);
    firth_print_results(c.arena, &c.results);
    FIRTH_EACH (result, c.results)
        FIRTH_TRY(
            firth_print_classes(c.arena, &c.module->session->model.metadata, result->name, error));
    return FIRTH_OK;
}

static const char *label_of(const firth_request *request) {
    return request->is_interpreted ? "the interpreter" : "firth";
}

static int64_t size_of_file(const char *path) {
    struct stat about;
    return stat(path, &about) == 0 ? about.st_size : 0;
}

static bool is_large(const call *c) {
    int64_t size = size_of_file(c->file->path);
    const char *folder = firth_folder_of(c->arena, c->file->path);
    FIRTH_EACH (name, c->module->session->model.data_files)
        size += size_of_file(firth_format(c->arena, "%s/%s", folder, *name));
    return size > LARGE_MODEL;
}

static firth_status interpret(call *c, firth_error *error) {
    if (c->file && is_large(c))
        fprintf(stderr,
                "%s: note: the interpreter may take minutes on a large model; --expect does "
                "without it\n",
                c->file->path);
    firth_module *plain;
    firth_c_job job = firth_job_on_cpu(c->request->job);
    FIRTH_TRY(open_module(c, &job, true, &plain, error));
    if (!c->file) FIRTH_TRY(firth_build_network_module(&job, true, plain, error));
    firth_status status = compute(c, plain, true, error);
    if (status != FIRTH_OK && status != FIRTH_LEFT_OVER) return status;
    FIRTH_EACH (result, c->results)
        if (!firth_is_same_shape(&result->array->shape, &result->expected->shape))
            return firth_fail(error, plain->location, FIRTH_BAD_INPUT,
                              "%s has the shape %s, but in the interpreter %s", result->name,
                              firth_format_shape(c->arena, &result->array->shape),
                              firth_format_shape(c->arena, &result->expected->shape));
    return FIRTH_OK;
}

static firth_status compare(call *c, firth_error *error) {
    const firth_request *request = c->request;
    const char *oracle = request->expect ? request->expect : "the interpreter";
    FIRTH_TRY(request->expect ? firth_load_expected(&c->bound.values, &c->results, oracle, error)
                              : interpret(c, error));
    firth_status status =
        firth_judge(&c->bound.values, &c->results, request->strictness, oracle, error);
    if (request->wants_json) return status;
    firth_print_comparisons(c->arena, &c->results);
    if (status == FIRTH_OK) printf("ok: %s agrees with %s\n", label_of(request), oracle);
    return status;
}

firth_status firth_check_module(const firth_request *request, firth_error *error) {
    call c;
    FIRTH_TRY(prepare(&c, request, &checking, error));
    firth_clear_progress(request->job.progress);
    firth_print_call(&c.bound.values);
    FIRTH_TRY(get_results(&c, error));
    return compare(&c, error);
}

static int64_t longest_stream(const call *c) {
    int64_t most = 0;
    for (int i = 0; i < c->request->network->inputs.count; i++)
        if (c->bound.inputs[i].shape[0] > most) most = c->bound.inputs[i].shape[0];
    for (int i = 0; i < c->module->results.count; i++)
        if (c->first->items[i].shape[0] > most) most = c->first->items[i].shape[0];
    return most;
}

/* A network is timed on storage that is already there, as the loops that it stands for would be. */
static outputs *storage_of(const call *c) {
    outputs *o = new_outputs(c, c->module);
    for (int i = 0; i < c->module->results.count; i++) {
        o->items[i] = c->first->items[i];
        o->items[i].is_allocated = false;
    }
    return o;
}

static void keep_outputs(void *data) {
    (void)data;
}

static firth_race race_of(const call *c) {
    if (c->file) return (firth_race){1, clear_outputs, run_again, new_outputs(c, c->module)};
    return (firth_race){1, keep_outputs, run_again, storage_of(c)};
}

static firth_status profile(const call *unwatched, firth_error *error) {
    call *c = firth_duplicate(unwatched->arena, unwatched, 1, sizeof *c);
    firth_request *request = firth_duplicate(c->arena, c->request, 1, sizeof *request);
    request->job.options.watch = FIRTH_WATCH_TIMES;
    c->request = request;
    FIRTH_TRY(open_module(c, &request->job, false, &c->module, error));
    FIRTH_TRY(c->file ? firth_build_session(c->arena, c->module, error)
                      : firth_build_network_module(&request->job, false, c->module, error));
    if (!c->file) firth_limit_results(c->module, c->tokens);
    firth_race race = race_of(c);
    FIRTH_TRY(firth_profile(request, &race, error));
    firth_clear_progress(request->job.progress);
    return FIRTH_OK;
}

static firth_status time_resident(const call *copied, firth_timing *taken, firth_error *error) {
    call *c = firth_duplicate(copied->arena, copied, 1, sizeof *c);
    const firth_module *module = c->module;
    firth_data *inputs = c->bound.inputs =
        firth_duplicate(c->arena, c->bound.inputs, (size_t)module->inputs.count, sizeof *inputs);
    for (int i = 0; i < module->inputs.count; i++)
        if (inputs[i].rank) FIRTH_TRY(firth_bring_to(module->device, c->arena, &inputs[i], error));
    outputs *o = storage_of(c);
    for (int i = 0; i < module->results.count; i++)
        FIRTH_TRY(firth_bring_to(module->device, c->arena, &o->items[i], error));
    return firth_time_race(c->arena, &(firth_race){1, keep_outputs, run_again, o}, taken, error);
}

firth_status firth_bench_module(const firth_request *request, firth_error *error) {
    call c;
    FIRTH_TRY(prepare(&c, request, &firth_timing_guesses, error));
    firth_clear_progress(request->job.progress);
    if (!request->wants_json) firth_print_call(&c.bound.values);
    FIRTH_TRY(get_results(&c, error));
    if (request->expect) FIRTH_TRY(compare(&c, error));
    firth_bench b = {
        .callees = {{.label = label_of(request), .tokens = c.file ? 0 : longest_stream(&c)}}};
    firth_race race = race_of(&c);
    FIRTH_TRY(firth_time_race(c.arena, &race, b.timings, error));
    if (request->device)
        FIRTH_TRY(time_resident(&c, b.resident, error));
    else if (!request->is_interpreted)
        FIRTH_TRY(profile(&c, error));
    return firth_print_bench(request, &c.bound.values, &b, error);
}

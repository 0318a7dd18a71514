/* run, check and bench, when the entry is a network. Its C functions may crash, so it runs in a
 * process of its own. */
#include "run/inputs/network.h"
#include "arrays/npy.h"
#include "cli/call/device.h"
#include "cli/commands.h"
#include "cli/report/progress.h"
#include "cli/report/report.h"
#include "cli/watch/watching.h"
#include "run/check/trial.h"
#include "run/isolate.h"
#include "run/network/tokens.h"
#include "run/pipes/pump.h"

#include <signal.h>
#include <string.h>

static firth_status isolate(const firth_request *request, firth_isolated task, firth_error *error) {
    firth_clear_progress(request->job.progress);
    task.name = request->network->name;
    task.location = request->network->location;
    task.advice =
        "Do the indices fit the tables, and is no divisor 0? --target interp checks each one";
    return firth_isolate(request->job.arena, &task, error);
}

/* run */

typedef struct call {
    const firth_request *request;
    firth_arena *arena;
    firth_module module;
    firth_model_values bound;
    firth_results results;
    firth_inlet *inlets;
    firth_outlet *outlets;
    const char **paths; /* for each result: where it is written, or NULL */
    const char *folder; /* for the results that are not named by an -o of their own; or NULL */
} call;

#define REFUSE(c, error, ...) firth_fail(error, (c)->module.location, FIRTH_BAD_INPUT, __VA_ARGS__)

static int index_of(const call *c, const firth_result_array *result) {
    return result->port - c->bound.first_result;
}

static firth_status send_to(const call *c, int result, const char *path, firth_error *error) {
    if (!*path)
        return REFUSE(c, error, "-o %s= names no file", c->module.results.items[result].name);
    if (strcmp(path, "-") == 0) path = "/dev/stdout";
    for (int i = 0; i < c->module.results.count; i++)
        if (c->paths[i] && i != result &&
            (strcmp(c->paths[i], path) == 0 || firth_is_same_file(c->paths[i], path)) &&
            strcmp(path, "/dev/null") != 0)
            return REFUSE(c, error, "%s and %s cannot both be written to %s",
                          c->module.results.items[i].name, c->module.results.items[result].name,
                          path);
    c->paths[result] = path;
    return firth_protect_sources(&c->request->job, path, error);
}

static firth_status take_output(call *c, const char *text, firth_error *error) {
    size_t length = strcspn(text, "=");
    for (int i = 0; text[length] && i < c->module.results.count; i++) {
        const char *name = c->module.results.items[i].name;
        if (strlen(name) == length && strncmp(name, text, length) == 0)
            return send_to(c, i, text + length + 1, error);
    }
    if (text[length] && strcspn(text, "/") > length && !firth_is_folder(text))
        return REFUSE(c, error, "%s has no result named '%.*s'; a folder of this name is ./%s",
                      c->bound.signature.name, (int)length, text, text);
    if (!firth_is_for_one_result(c->arena, text)) {
        c->folder = text;
        return FIRTH_OK;
    }
    if (c->results.count == 1) return send_to(c, index_of(c, c->results.items), text, error);
    return REFUSE(c, error,
                  "-o %s takes one result, and there are %d; choose with --only NAME, or give "
                  "-o NAME=FILE for each",
                  text, c->results.count);
}

static firth_status choose_outlets(call *c, firth_error *error) {
    const firth_labels *labels = &c->request->network->results;
    c->paths = FIRTH_NEW_ARRAY(c->arena, const char *, labels->count);
    c->outlets = FIRTH_NEW_ARRAY(c->arena, firth_outlet, labels->count);
    for (int i = 0; i < labels->count; i++)
        c->outlets[i].label = &labels->items[i];
    FIRTH_EACH (text, c->request->outputs)
        FIRTH_TRY(take_output(c, *text, error));
    FIRTH_EACH (result, c->results) {
        int i = index_of(c, result);
        if (!c->paths[i] && c->folder)
            FIRTH_TRY(send_to(c, i, firth_npy_path(c->arena, c->folder, result->name), error));
        c->outlets[i].is_summarised = !c->paths[i];
    }
    return FIRTH_OK;
}

static firth_status open_outlets(const call *c, firth_error *error) {
    for (int i = 0; i < c->module.results.count; i++)
        if (c->paths[i] || c->outlets[i].is_summarised)
            FIRTH_TRY(firth_require_end(&c->module, i, error));
    if (c->folder) FIRTH_TRY(firth_make_folder(c->arena, c->folder, error));
    for (int i = 0; i < c->module.results.count; i++)
        if (c->paths[i]) FIRTH_TRY(firth_open_outlet(c->arena, &c->outlets[i], c->paths[i], error));
    return FIRTH_OK;
}

static void print_summaries(const call *c) {
    const firth_outlet *end = c->outlets + c->module.results.count;
    FILE *out = stdout;
    for (const firth_outlet *o = c->outlets; o < end; o++)
        if (o->stream == stdout) out = stderr;
    if (!c->request->output) firth_print_call(&c->bound.values);
    if (!c->request->output && c->outlets == end) puts("There are no results.");
    for (const firth_outlet *o = c->outlets; o < end; o++) {
        firth_array whole = firth_array_of_tokens(&o->label->form, o->count, NULL);
        if (o->is_summarised)
            firth_print_summary(out, c->arena, o->label->name, &whole, &o->summary);
    }
}

static firth_status pump(firth_arena *arena, call *c, firth_error *error) {
    firth_flow *flow = FIRTH_NEW(arena, firth_flow);
    FIRTH_TRY(firth_start_flow(arena, &c->module, c->bound.inputs, flow, error));
    return firth_pump(arena, flow, c->inlets, c->outlets, error);
}

static firth_status pass_whole_streams(firth_arena *arena, call *c, firth_error *error) {
    firth_data *results;
    FIRTH_TRY(firth_gather_streams(&c->module, c->inlets, NULL, &c->bound, error));
    firth_status status = firth_run_in_arena(arena, &c->module, c->bound.inputs, &results, error);
    for (int i = 0; firth_gives_results(status) && i < c->module.results.count; i++)
        FIRTH_TRY(
            firth_put_tokens(&c->outlets[i], results[i].elements, results[i].shape[0], error));
    return status;
}

static firth_status flow_through(firth_arena *arena, void *data, firth_error *error) {
    call *c = data;
    signal(SIGPIPE, SIG_IGN); /* a reader that leaves is an error like any other */
    firth_trust_pool(c->module.process);
    firth_start_watching(c->request, &c->bound.values);
    firth_status status =
        (firth_why_no_flow(&c->module) ? pass_whole_streams : pump)(arena, c, error);
    if (!firth_gives_results(status)) return status;
    FIRTH_TRY(firth_publish_outlets(arena, c->outlets, c->module.results.count, error));
    print_summaries(c);
    FIRTH_TRY(firth_flush_output(error));
    return firth_warn_of_tokens(status, c->request->job.options.strict, error);
}

static void note_waiting(const call *c) {
    const char *reason = firth_why_no_flow(&c->module);
    for (const firth_inlet *in = c->inlets; in < c->inlets + c->request->network->inputs.count;
         in++)
        if (reason && in->is_pipe)
            fprintf(stderr, "%s: note: no result comes before this pipe ends: %s\n", in->source,
                    reason);
}

/* Whatever the user can have got wrong is found before the compiler starts. */
firth_status firth_run_network(const firth_request *request, firth_error *error) {
    const firth_c_job *job = &request->job;
    call c = {.request = request, .arena = job->arena};
    if (!request->is_interpreted) FIRTH_TRY(firth_require_cpu(&job->options.cpu, error));
    FIRTH_TRY(firth_open_network_module(job, request->network, request->tokens, &c.module, error));
    FIRTH_TRY(firth_bind_network(c.arena, request->network, &request->inputs, false, &c.bound,
                                 &c.inlets, error));
    firth_warn_of_tables(request->network, &c.bound.values);
    FIRTH_TRY(firth_select_module_results(&c.bound.values, &c.module, c.bound.first_result,
                                          request->only, &c.results, error));
    FIRTH_TRY(choose_outlets(&c, error));
    FIRTH_TRY(firth_build_network_module(job, request->is_interpreted, &c.module, error));
    firth_clear_progress(job->progress);
    if (firth_stays_on_host(&c.module)) firth_note_host_only(request, &c.bound.signature);
    note_waiting(&c);
    firth_isolated task = {flow_through, &c, .interruptions = firth_defer_interruptions(c.arena)};
    FIRTH_TRY(open_outlets(&c, error));
    return isolate(request, task, error);
}

/* check and bench, which take whole streams as a model takes tensors */

static firth_status call_on_arrays(firth_arena *arena, void *data, firth_error *error) {
    firth_request *request = data;
    request->job.arena = arena;
    FIRTH_TRY(request->verb == FIRTH_CHECK ? firth_check_module(request, error)
                                           : firth_bench_module(request, error));
    return firth_flush_output(error);
}

firth_status firth_check_or_bench_network(const firth_request *request, firth_error *error) {
    firth_request copy = *request;
    return isolate(request, (firth_isolated){.work = call_on_arrays, .data = &copy}, error);
}

/* run, check and bench, when the entry is a C function. */
#include "cli/call/device.h"
#include "cli/commands.h"
#include "cli/report/bench.h"
#include "cli/report/progress.h"
#include "cli/report/report.h"
#include "cli/watch/debugging.h"
#include "cli/watch/profile.h"
#include "cli/watch/watching.h"
#include "run/function/program.h"
#include "run/inputs/layout.h"

/* A check should take a moment, and a benchmark long enough to be worth timing. */
static const firth_effort checking = {.trips = 1e6, .elements = 1e5};
const firth_effort firth_timing_effort = {.trips = 3e8, .elements = 4e6};

typedef struct call {
    const firth_request *request;
    firth_c_program program;
    firth_values values;
    firth_callee callee;
    firth_results results;
} call;

static firth_status build_callee(const call *c, firth_build build, firth_callee *callee,
                                 firth_error *error) {
    FIRTH_TRY(firth_build_callee(&c->program, build, callee, error));
    firth_clear_progress(c->request->job.progress);
    return FIRTH_OK;
}

static firth_status choose_callee(call *c, firth_error *error) {
    if (c->request->is_interpreted) return firth_interpreted_callee(&c->program, &c->callee, error);
    FIRTH_TRY(firth_require_cpu(&c->request->job.options.cpu, error));
    FIRTH_TRY(build_callee(c, FIRTH_TUNED, &c->callee, error));
    if (c->request->device && !c->callee.launches)
        firth_note_host_only(c->request, &c->program.signature);
    return FIRTH_OK;
}

firth_status firth_bind_function(const firth_request *request, const firth_effort *effort,
                                 firth_c_program *program, firth_values *values,
                                 firth_error *error) {
    firth_arena *arena = request->job.arena;
    FIRTH_TRY(firth_open_c_program(&request->job, program, error));
    firth_clear_progress(request->job.progress);
    int index;
    FIRTH_EACH (name, request->only)
        FIRTH_TRY(firth_find_port(arena, &program->signature, *name, &index, error));
    firth_inputs inputs = request->inputs;
    inputs.effort = request->expect ? NULL : effort;
    inputs.keeps_places = true;
    FIRTH_TRY(firth_bind(arena, &program->signature, &inputs, values, error));
    if (request->is_interpreted)
        FIRTH_TRY(firth_require_unplaced(values, "the interpreter", error));
    firth_warn_of_guesses(values);
    return FIRTH_OK;
}

/* Whatever the user can have got wrong is found before the slow steps. */
static firth_status prepare(call *c, const firth_request *request, const firth_effort *effort,
                            firth_error *error) {
    *c = (call){.request = request};
    FIRTH_TRY(firth_bind_function(request, effort, &c->program, &c->values, error));
    return choose_callee(c, error);
}

/* A region that declines the GPU has run as it is written, so the results are right. */
static firth_status invoke(const call *c, firth_array **after, firth_error *error) {
    const firth_request *request = c->request;
    firth_status status =
        firth_invoke(&c->values, &c->callee, request->verb != FIRTH_RUN, after, error);
    if (status != FIRTH_UNSUPPORTED || !request->device || request->verb == FIRTH_BENCH)
        return status;
    fflush(stdout);
    firth_print_softly(stderr, "note", error);
    return FIRTH_OK;
}

static firth_status get_results(call *c, const firth_array *reference, firth_error *error) {
    firth_array *after;
    firth_start_watching(c->request, &c->values);
    FIRTH_TRY(invoke(c, &after, error));
    firth_stop_watching();
    FIRTH_TRY(
        firth_select_results(&c->values, after, reference, c->request->only, &c->results, error));
    return c->request->wants_values ? firth_debug_results(&c->values, &c->results, error)
                                    : FIRTH_OK;
}

static firth_status save_results(const call *c, firth_error *error) {
    if (!c->request->output) return FIRTH_OK;
    return firth_save_results(c->values.arena, &c->results, c->request->output, error);
}

firth_status firth_perform_run(const firth_request *request, firth_error *error) {
    call c;
    FIRTH_TRY(prepare(&c, request, NULL, error));
    FIRTH_TRY(get_results(&c, NULL, error));
    if (request->output) return save_results(&c, error);
    firth_print_call(&c.values);
    firth_print_results(c.values.arena, &c.results);
    return FIRTH_OK;
}

/* The reference runs first, so that a crash in the source is not blamed on Firth. */
static firth_status get_both_results(call *c, const char **oracle, firth_error *error) {
    if (c->request->expect) {
        *oracle = c->request->expect;
        FIRTH_TRY(get_results(c, NULL, error));
        return firth_load_expected(&c->values, &c->results, c->request->expect, error);
    }
    firth_callee plain;
    firth_array *reference;
    FIRTH_TRY(build_callee(c, FIRTH_REFERENCE, &plain, error));
    FIRTH_TRY(firth_invoke(&c->values, &plain, true, &reference, error));
    *oracle = plain.label;
    return get_results(c, reference, error);
}

static firth_status check(call *c, firth_error *error) {
    bool is_printed = !c->request->wants_json;
    if (is_printed) firth_print_call(&c->values);
    const char *oracle;
    FIRTH_TRY(get_both_results(c, &oracle, error));
    FIRTH_TRY(save_results(c, error));
    firth_status status =
        firth_judge(&c->values, &c->results, c->request->strictness, oracle, error);
    if (is_printed) firth_print_comparisons(c->values.arena, &c->results);
    if (is_printed && status == FIRTH_OK && c->results.count)
        printf("ok: %s agrees with %s\n", c->callee.label, oracle);
    return status;
}

firth_status firth_perform_check(const firth_request *request, firth_error *error) {
    call c;
    FIRTH_TRY(prepare(&c, request, &checking, error));
    return check(&c, error);
}

static firth_status profile_race(firth_arena *arena, const firth_race *race, void *data,
                                 firth_error *error) {
    (void)arena;
    return firth_profile(((const call *)data)->request, race, error);
}

static firth_status profile(call c, firth_error *error) {
    c.program.job.options.watch = FIRTH_WATCH_TIMES;
    FIRTH_TRY(build_callee(&c, FIRTH_TUNED, &c.callee, error));
    return firth_race_calls(&c.values, 1, &c.callee, profile_race, &c, error);
}

/* It is not timed if some loop that stays on the host uses an array. */
static firth_status time_resident(const call *c, firth_bench *b, firth_error *error) {
    if (!c->callee.takes_device_arrays) return FIRTH_OK;
    b->resident[1] = b->timings[1];
    firth_status status = firth_time_calls(&c->values, c->request->job.options.target, 1,
                                           b->callees, b->resident, error);
    return status == FIRTH_UNSUPPORTED ? FIRTH_OK : status;
}

firth_status firth_perform_bench(const firth_request *request, firth_error *error) {
    call c;
    FIRTH_TRY(
        prepare(&c, request, request->is_interpreted ? &checking : &firth_timing_effort, error));
    FIRTH_TRY(check(&c, error));
    firth_bench b = {.callees = {c.callee}};
    FIRTH_TRY(build_callee(&c, FIRTH_BASELINE, &b.callees[1], error));
    FIRTH_TRY(firth_time_calls(&c.values, FIRTH_TARGET_CPU, 2, b.callees, b.timings, error));
    if (request->device)
        FIRTH_TRY(time_resident(&c, &b, error));
    else if (!request->is_interpreted)
        FIRTH_TRY(profile(c, error));
    return firth_print_bench(request, &c.values, &b, error);
}

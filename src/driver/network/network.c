/* From a network to C: rates, actors, each routine's loops and plan, and text. */
#include "driver/network/steps.h"

#include "driver/identifier.h"
#include "emit/c.h"
#include "emit/network.h"
#include "emit/prelude.h"
#include "ir/scratch.h"
#include "ir/walk.h"
#include "loops/loops.h"
#include "watch/watch.h"

static firth_pace pace_of_result(const firth_rates *r, const firth_channel *channel,
                                 bool *is_fixed) {
    int sender = channel->sender.process;
    firth_pace pace = {firth_tokens_in_round(r, channel), 0, r->is_endless[sender]};
    if (!*is_fixed || !r->islands.items[r->island[sender]].has_inputs) return pace;
    pace.extra = r->spare[firth_number_of(r, channel)];
    *is_fixed = !pace.is_endless;
    return pace;
}

firth_compiled_network firth_find_paces(const firth_rates *r) {
    const firth_network *n = r->network;
    int count = n->inputs.count + n->results.count;
    firth_pace *paces = FIRTH_NEW_ARRAY(r->arena, firth_pace, count);
    bool is_fixed = true;
    for (int i = 0; i < n->processes.count; i++)
        is_fixed = is_fixed && r->island[i] >= 0 && r->islands.items[r->island[i]].is_closed;
    for (int i = 0; i < n->inputs.count; i++)
        paces[i].round = r->repeats[n->processes.count + i];
    FIRTH_EACH (channel, n->channels)
        if (channel->receiver.process == FIRTH_HOST)
            paces[n->inputs.count + channel->receiver.port] = pace_of_result(r, channel, &is_fixed);
    for (int i = 0; i < count && !is_fixed; i++)
        paces[i].round = paces[i].extra = 0;
    return (firth_compiled_network){.paces = paces, .has_fixed_rates = is_fixed};
}

firth_status firth_fail_obstacle(const firth_network *network, firth_error *error) {
    if (network->obstacle) *error = *network->obstacle;
    return network->obstacle ? network->obstacle_status : FIRTH_OK;
}

firth_status firth_begin_production(const firth_c_job *job, const firth_network *network,
                                    firth_production *p, firth_error *error) {
    const firth_options *options = &job->options;
    *p = (firth_production){.plans = {.arena = job->arena}};
    FIRTH_TRY(firth_find_rates(job->arena, network, options->capacity, &p->rates, error));
    p->compiled = firth_find_paces(&p->rates);
    return firth_cast_network(&p->rates, options->keeps_queues || options->capacity, &p->cast,
                              error);
}

static int64_t in_whole_lines(int64_t bytes) {
    return (bytes + 63) / 64 * 64;
}

static firth_variables ports_of(const firth_routine *routine) {
    firth_variables ports = {0};
    for (int i = 0; i < routine->bindings.count; i++)
        if (routine->bindings.items[i].kind == FIRTH_BIND_PORT)
            FIRTH_PUSH(routine->code->arena, ports, routine->code->arguments.items[i]);
    return ports;
}

static firth_status optimise_routine(const firth_c_job *job, const firth_routine *routine,
                                     firth_error *error) {
    firth_code *c = routine->code;
    firth_location place = {job->network, .node = routine->title};
    if (job->options.watch == FIRTH_WATCH_VALUES) {
        firth_watch_routine_values(c, ports_of(routine), place);
        return FIRTH_OK;
    }
    bool is_timed = job->options.watch == FIRTH_WATCH_TIMES;
    firth_block source = is_timed ? firth_copy_block(c->arena, c->body) : (firth_block){0};
    firth_goal goal = {job->options.cpu, job->options.exact, .is_for_gpu = false};
    FIRTH_TRY(firth_optimise_firings(c, &goal, routine->is_stateless, error));
    if (is_timed) firth_time_routine(c, source, place);
    return FIRTH_OK;
}

static firth_status plan_routine(const firth_c_job *job, firth_production *p,
                                 firth_routine *routine, const char *name, firth_error *error) {
    firth_code *c = routine->code;
    FIRTH_TRY(optimise_routine(job, routine, error));
    const firth_plan *plan = firth_make_kernel_plan(
        c, (firth_function){name, .returns_status = firth_has_step(c->body, FIRTH_STEP_RETURN),
                            .is_optimised = true});
    firth_put(&p->plans, routine, plan);
    if (plan->bytes->op != FIRTH_CONSTANT || !firth_is_constant(plan->is_sane, true))
        return firth_fail(error, p->rates.network->location, FIRTH_UNSUPPORTED,
                          "`%s` uses an array whose size is not a constant, or is too large",
                          routine->title);
    routine->scratch_at = in_whole_lines(routine->scratch_at);
    int64_t end = in_whole_lines(routine->scratch_at + plan->bytes->constant.integer);
    if (end > p->cast.plan.scratch_bytes) p->cast.plan.scratch_bytes = end;
    return FIRTH_OK;
}

firth_status firth_plan_production(const firth_c_job *job, firth_production *p, const char *prefix,
                                   firth_error *error) {
    for (int i = 0; i < p->cast.routines.count; i++) {
        if (job->progress.report)
            job->progress.report(job->progress.data, "kernels", i, p->cast.routines.count);
        FIRTH_TRY(plan_routine(job, p, p->cast.routines.items[i],
                               firth_format(job->arena, "%s_kernel%d", prefix, i + 1), error));
    }
    return FIRTH_OK;
}

firth_status firth_compile_network(const firth_c_job *job, const firth_network *network,
                                   const char *prefix, firth_compiled_network *compiled,
                                   firth_error *error) {
    const firth_options *options = &job->options;
    firth_production p;
    FIRTH_TRY(firth_fail_obstacle(network, error));
    FIRTH_TRY(firth_begin_production(job, network, &p, error));
    FIRTH_TRY(firth_plan_production(job, &p, prefix, error));
    firth_text code = {.arena = job->arena}, file = code;
    FIRTH_EACH (routine, p.cast.routines) {
        const firth_plan *plan = firth_get(&p.plans, *routine);
        firth_print(&code, "/* %s */\n", firth_comment_text(job->arena, (*routine)->title));
        firth_print_plan(&code, plan, firth_main_function(plan)->name,
                         !options->exact && options->cpu.has_fma);
    }
    firth_print(&code, FIRTH_ENTRIES_LINE);
    firth_print_runtime(&code);
    firth_print_cast(&code, &p.cast, &p.plans, prefix);
    firth_print_with_prelude(&file, &options->cpu, firth_string(&code));
    *compiled = p.compiled;
    compiled->code = firth_string(&file);
    return FIRTH_OK;
}

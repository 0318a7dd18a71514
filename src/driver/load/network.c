/* A network that runs in this process: a library from the cache, or interpreted machines. */
#include "driver/network/steps.h"

#include "driver/load/library.h"
#include "driver/load/loader.h"
#include "driver/model.h"
#include "driver/tools/cc.h"
#include "ir/execute.h"

#include <stdio.h>

static const char exports[] =
    "const firth_net_plan *firth_network_plan(void) {\n    return &network_plan;\n}\n\n"
    "firth_net *firth_network_open(const firth_net_plan *plan, const void *const *tables) {\n"
    "    return firth_net_open(plan, tables);\n}\n\n"
    "firth_net_status firth_network_advance(firth_net *net, firth_net_exchange *exchanges,\n"
    "                                       int threads, const firth_net_report **report) {\n"
    "    return firth_net_advance(net, exchanges, threads, report);\n}\n\n"
    "void firth_network_close(firth_net *net) {\n    firth_net_close(net);\n}\n";

/* Printing the code takes little time beside compiling it, so the code itself is the key. */
static firth_status find_library(const firth_c_job *job, const char *code, const char **path,
                                 firth_error *error) {
    firth_arena *arena = job->arena;
    firth_cache cache;
    FIRTH_TRY(firth_open_cache(arena, &cache, error));
    firth_strings flags = firth_model_flags(job);
    firth_forbid_unloading(arena, &flags);
    *path = firth_entry_path(
        &cache, firth_mix_compiler_file(arena, firth_mix(firth_mix_all(cache.build, flags), code)),
        ".so");
    if (firth_hold_entry(arena, *path)) return FIRTH_OK;
    firth_report_stage(job, "running the C compiler");
    return firth_store_library(arena, *path, code, flags, error);
}

static firth_status load_compiled(const firth_c_job *job, const firth_network *network,
                                  firth_loaded_network *loaded, firth_error *error) {
    firth_c_job brief = *job;
    brief.arena = firth_child_arena(job->arena);
    firth_compiled_network compiled;
    const char *path;
    firth_library library;
    FIRTH_TRY(firth_compile_network(&brief, network, "network", &compiled, error));
    FIRTH_TRY(find_library(&brief, firth_format(brief.arena, "%s%s", compiled.code, exports), &path,
                           error));
    FIRTH_TRY(firth_open_library(job->arena, path, &library, error));
    size_t count = (size_t)network->inputs.count + (size_t)network->results.count;
    *loaded = (firth_loaded_network){
        .paces = firth_duplicate(job->arena, compiled.paces, count, sizeof(firth_pace)),
        .has_fixed_rates = compiled.has_fixed_rates,
        .uses_openmp = library.uses_openmp};
    firth_release(brief.arena);
    const firth_net_plan *(*get_plan)(void);
    FIRTH_TRY(firth_find_symbol(&library, "firth_network_plan", (void *)&get_plan, error));
    loaded->plan = get_plan();
    FIRTH_TRY(firth_find_symbol(&library, "firth_network_open", (void *)&loaded->open, error));
    FIRTH_TRY(
        firth_find_symbol(&library, "firth_network_advance", (void *)&loaded->advance, error));
    return firth_find_symbol(&library, "firth_network_close", (void *)&loaded->close, error);
}

/* Interpreting. The scratch holds a machine's arguments, and then any message. */

static void *argument_for(firth_net_call *call, firth_binding b) {
    switch (b.kind) {
    case FIRTH_BIND_PORT: return call->tokens[b.at];
    case FIRTH_BIND_TABLE: return (void *)call->tables[b.at];
    case FIRTH_BIND_MARKS: return call->marks;
    case FIRTH_BIND_FAULT: return &call->fault;
    default: return call->state + b.at;
    }
}

static void interpret(firth_net_call *call) {
    const firth_routine *machine = ((const firth_script *)call->data)->run.items[0];
    void **arguments = (void **)call->scratch;
    for (int i = 0; i < machine->bindings.count; i++)
        arguments[i] = argument_for(call, machine->bindings.items[i]);
    firth_error error;
    firth_status status = firth_execute_in_place(machine->code, arguments, &error);
    if (status == FIRTH_OK) return;
    snprintf(call->scratch, FIRTH_MESSAGE_SIZE + 64, "the interpreter stopped at %s",
             error.message);
    call->fault = status == FIRTH_NO_MEMORY ? FIRTH_NET_STARVED : FIRTH_NET_TOLD_IN_SCRATCH;
}

static firth_status load_interpreted(const firth_c_job *job, const firth_network *network,
                                     firth_loaded_network *loaded, firth_error *error) {
    firth_c_job unfused = *job;
    unfused.options.keeps_queues = true;
    firth_production *p = FIRTH_NEW(job->arena, firth_production);
    FIRTH_TRY(firth_fail_obstacle(network, error));
    FIRTH_TRY(firth_begin_production(&unfused, network, p, error));
    firth_net_plan *plan = &p->cast.plan;
    firth_net_actor *actors =
        firth_duplicate(job->arena, plan->actors, (size_t)plan->actor_count, sizeof *actors);
    for (int i = 0; i < plan->actor_count; i++)
        actors[i].run = interpret;
    plan->actors = actors;
    plan->scratch_bytes = FIRTH_MESSAGE_SIZE + 64;
    FIRTH_EACH (routine, p->cast.routines)
        plan->scratch_bytes += (*routine)->bindings.count * (firth_count)sizeof(void *);
    *loaded =
        (firth_loaded_network){p->compiled.paces, p->compiled.has_fixed_rates, false,          plan,
                               firth_net_open,    firth_net_advance,           firth_net_close};
    return FIRTH_OK;
}

firth_status firth_load_network(const firth_c_job *job, const firth_network *network,
                                bool is_interpreted, firth_loaded_network *loaded,
                                firth_error *error) {
    return (is_interpreted ? load_interpreted : load_compiled)(job, network, loaded, error);
}

/* The functions of <firth.h> that load and inspect a module. */
#include "driver/derived.h"
#include "run/compiler_thread.h"
#include "run/data.h"
#include "run/derivative_call.h"
#include "run/device.h"
#include "run/network_module.h"
#include "run/session.h"

#include <stdatomic.h>
#include <string.h>

#define REFUSE(error, ...) firth_fail(error, FIRTH_NOWHERE, FIRTH_BAD_INPUT, __VA_ARGS__)

/* Loading */

static firth_status copy_strings(firth_arena *arena, const char *what, const char *const *strings,
                                 int count, firth_strings *copies, firth_error *error) {
    if (count < 0) return REFUSE(error, "the count of %s cannot be negative", what);
    for (int i = 0; i < count; i++) {
        if (!strings || !strings[i]) return REFUSE(error, "%s[%d] is NULL", what, i);
        FIRTH_PUSH(arena, *copies, firth_copy_string(arena, strings[i]));
    }
    return FIRTH_OK;
}

static firth_status take_sources(firth_c_job *job, const firth_config *config, firth_error *error) {
    firth_arena *arena = job->arena;
    firth_c_sources *c = &job->options.sources;
    firth_strings paths = {0};
    FIRTH_TRY(copy_strings(arena, "sources", config->sources, config->source_count, &paths, error));
    FIRTH_TRY(copy_strings(arena, "includes", config->includes, config->include_count, &c->includes,
                           error));
    FIRTH_TRY(
        copy_strings(arena, "defines", config->defines, config->define_count, &c->defines, error));
    FIRTH_EACH (definition, c->defines)
        if (strchr(*definition, '\n')) return REFUSE(error, "a definition must be one line");
    FIRTH_EACH (path, paths)
        FIRTH_TRY(firth_add_source(job, *path, error));
    firth_model_file given = {"<model>", "model", .bytes = {config->model, config->model_size}};
    if (config->model) FIRTH_PUSH(arena, job->models, given);
    return FIRTH_OK;
}

/* A caller finds a result or an input by its place in such a list. */
static firth_status copy_names(firth_arena *arena, const char *what, const char *const *names,
                               int count, firth_strings *copies, firth_error *error) {
    FIRTH_TRY(copy_strings(arena, what, names, count, copies, error));
    for (int i = 0; i < count; i++)
        if (firth_has_string((firth_strings){copies->items, i, i}, names[i]))
            return REFUSE(error, "%s names '%s' twice", what, firth_printable(arena, names[i]));
    return FIRTH_OK;
}

static firth_status take_derivative(firth_c_job *job, const firth_config *c, firth_error *error) {
    firth_arena *arena = job->arena;
    firth_options *o = &job->options;
    firth_derivative *d = &o->derivative;
    FIRTH_TRY(copy_names(arena, "vjp", c->vjp, c->vjp_count, &d->vjp, error));
    FIRTH_TRY(copy_names(arena, "jvp", c->jvp, c->jvp_count, &d->jvp, error));
    FIRTH_TRY(copy_names(arena, "jacobian", c->jacobian, c->jacobian_count, &d->jacobian, error));
    FIRTH_TRY(copy_strings(arena, "extents", c->extents, c->extent_count, &o->extents, error));
    if (c->tape_budget < 0) return REFUSE(error, "tape_budget cannot be negative");
    d->tape_budget = c->tape_budget;
    return firth_check_derivative(o, "", error);
}

static firth_status take_part(firth_c_job *job, const firth_config *config, firth_error *error) {
    firth_options *o = &job->options;
    firth_strings *only = firth_has_derivative(&o->derivative) ? &o->derivative.only : &o->only;
    FIRTH_TRY(copy_names(job->arena, "only", config->only, config->only_count, only, error));
    return copy_names(job->arena, "given", config->given, config->given_count, &o->given, error);
}

static firth_status take_options(firth_c_job *job, const firth_config *config, firth_error *error) {
    firth_options *o = &job->options;
    const char *cpu = config->cpu                    ? config->cpu
                      : firth_is_gpu(config->target) ? "scalar"
                                                     : "native";
    if (!firth_find_cpu(cpu, &o->cpu))
        return REFUSE(error, "cpu is native, avx2, avx512, neon or scalar, not '%s'", cpu);
    if (config->threads < 0 || config->threads > FIRTH_MOST_THREADS)
        return REFUSE(error, "threads is from 0 to %d, not %d", FIRTH_MOST_THREADS,
                      config->threads);
    if (config->streams < 0 || config->streams > FIRTH_MOST_STREAMS)
        return REFUSE(error, "a plan has from 0 to %d streams, not %d", FIRTH_MOST_STREAMS,
                      config->streams);
    if (config->capacity < 0 || config->tokens < 0)
        return REFUSE(error, "%s cannot be negative", config->tokens < 0 ? "tokens" : "capacity");
    if (config->size_count < 0) return REFUSE(error, "the count of sizes cannot be negative");
    if (!config->allocator.allocate != !config->allocator.release)
        return REFUSE(error, "an allocator needs both of its functions");
    job->is_native = strcmp(cpu, "native") == 0;
    o->threads = config->threads;
    o->streams = config->streams;
    o->exact = config->exact;
    o->keeps_queues = config->queues || config->capacity;
    o->capacity = config->capacity;
    o->verify = firth_wants_verifier();
    if (config->entry)
        FIRTH_PUSH(job->arena, o->entries, firth_copy_string(job->arena, config->entry));
    for (int i = 0; i < config->size_count; i++) {
        if (!config->sizes || !config->sizes[i].name)
            return REFUSE(error, "sizes[%d] has no name", i);
        firth_size size = {firth_copy_string(job->arena, config->sizes[i].name),
                           config->sizes[i].value};
        FIRTH_PUSH(job->arena, o->sizes, size);
    }
    return FIRTH_OK;
}

static firth_status take_target(firth_options *o, const firth_config *config, firth_error *error) {
    if ((unsigned)config->target > FIRTH_TARGET_OPENCL)
        return REFUSE(error, "there is no target %d", (int)config->target);
    if (config->tf32 && config->target != FIRTH_TARGET_CUDA)
        return REFUSE(error, "tf32 is only for the target cuda");
    if (config->tf32 && config->exact) return REFUSE(error, "give either tf32 or exact, not both");
    if (config->target == FIRTH_TARGET_INTERP) return FIRTH_OK;
    o->target = config->target;
    o->allows_tf32 = config->tf32;
    if (firth_is_for_gpu(o) && config->cpu) return REFUSE(error, "a GPU's code is for no cpu");
    if (firth_is_for_gpu(o) && o->keeps_queues)
        return REFUSE(error, "a network on a GPU has no queues, and so no capacity");
    FIRTH_TRY(firth_require_cpu(&o->cpu, error));
    return firth_find_device(o->target, NULL, error);
}

static firth_status take_schedule(firth_c_job *job, const firth_config *config,
                                  firth_error *error) {
    firth_options *o = &job->options;
    if (config->target != FIRTH_TARGET_CPU || job->network || firth_has_derivative(&o->derivative))
        return REFUSE(error,
                      "a schedule is for a function or a model on the CPU, without derivatives");
    if (config->model)
        return REFUSE(error, "a schedule names its model's file; give that as a source");
    firth_strings sources = {(const char **)config->sources, .count = config->source_count};
    FIRTH_TRY(firth_read_schedule(job->arena, firth_copy_string(job->arena, config->schedule),
                                  &o->schedule, error));
    return firth_check_schedule_sources(job->arena, o->schedule, sources, error);
}

firth_status firth_take_config(firth_c_job *job, const firth_config *config, firth_error *error) {
    FIRTH_TRY(FIRTH_CHECK_RESERVED(config, "config", error));
    FIRTH_TRY(take_options(job, config, error));
    FIRTH_TRY(take_target(&job->options, config, error));
    FIRTH_TRY(take_derivative(job, config, error));
    FIRTH_TRY(take_part(job, config, error));
    FIRTH_TRY(take_sources(job, config, error));
    return config->schedule ? take_schedule(job, config, error) : FIRTH_OK;
}

typedef struct loading {
    const firth_config *config;
    firth_progress progress;
    firth_module *module;
} loading;

firth_status firth_check_wanted(firth_arena *arena, const char *entry, firth_location where,
                                firth_strings results, firth_strings wanted, firth_error *error) {
    FIRTH_EACH (name, wanted)
        if (!firth_has_string(results, *name))
            return firth_fail(error, where, FIRTH_BAD_INPUT,
                              "%s has no result named '%s'; it has %s", entry, *name,
                              results.count ? firth_join(arena, results) : "none");
    return FIRTH_OK;
}

static firth_status pick_results(const firth_c_job *job, firth_module *module, firth_error *error) {
    firth_strings names = {0};
    FIRTH_EACH (info, module->results)
        FIRTH_PUSH(job->arena, names, info->name);
    FIRTH_EACH (name, job->options.only)
        FIRTH_PUSH(job->arena, module->picked, firth_find_info(module->results, *name));
    return firth_check_wanted(job->arena, module->network->source->name, module->location, names,
                              job->options.only, error);
}

static firth_status load_network(const firth_c_job *job, const loading *l, firth_error *error) {
    const firth_network *network;
    FIRTH_TRY(firth_read_network(job, &network, error));
    FIRTH_TRY(firth_open_network_module(job, network, l->config->tokens, l->module, error));
    FIRTH_TRY(pick_results(job, l->module, error));
    return firth_build_network_module(job, l->config->target == FIRTH_TARGET_INTERP, l->module,
                                      error);
}

static firth_status load_function(const firth_c_job *job, const loading *l, firth_error *error) {
    FIRTH_TRY(firth_open_c_module(job, l->module, error));
    return firth_build_c_module(l->config->target == FIRTH_TARGET_INTERP, l->module, error);
}

static firth_status load_model(const firth_c_job *job, const firth_model_file *file,
                               firth_module *module, bool is_interpreted, firth_error *error) {
    FIRTH_TRY(firth_open_session(job, file, is_interpreted, module, error));
    FIRTH_EACH (name, job->options.given)
        if (firth_find_info(module->inputs, *name) < 0)
            return firth_fail(error, module->location, FIRTH_BAD_INPUT,
                              "there is no input or inner value named '%s' to give%s", *name,
                              firth_advise_on_input(job->arena, &module->session->model, *name));
    return firth_build_session(job->arena, module, error);
}

static firth_status load(firth_arena *arena, void *data, firth_error *error) {
    loading *l = data;
    firth_c_job job = {.arena = arena, .progress = l->progress};
    FIRTH_TRY(firth_take_config(&job, l->config, error));
    FIRTH_TRY(firth_parse_sources(&job, error));
    l->module = FIRTH_NEW(arena, firth_module);
    l->module->allocator = l->config->allocator;
    const firth_model_file *model = NULL;
    if (!job.network) FIRTH_TRY(firth_choose_model(&job, &model, error));
    if (!model && job.options.given.count)
        return REFUSE(error, "only a model has inner values to give");
    if (job.network) return load_network(&job, l, error);
    if (!model) return load_function(&job, l, error);
    return load_model(&job, model, l->module, l->config->target == FIRTH_TARGET_INTERP, error);
}

static void number_ports(firth_module *module) {
    for (int i = 0; i < firth_input_count(module); i++)
        module->inputs.items[i].index = i;
    for (int i = 0; i < firth_result_count(module); i++)
        module->results.items[module->picked.count ? module->picked.items[i] : i].index = i;
}

static firth_status load_to_keep(void *data, firth_progress progress, firth_error *error) {
    loading *l = data;
    l->progress = progress;
    firth_arena *arena;
    FIRTH_TRY(firth_keep_arena(load, l, &arena, error));
    l->module->arena = arena;
    number_ports(l->module);
    if (l->module->session) l->module->session->model.job.progress = l->config->progress;
    return FIRTH_OK;
}

firth_status firth_open_module(const firth_config *config, firth_module **module,
                               firth_error *error) {
    firth_error ignored;
    if (!error) error = &ignored;
    if (!config || !module)
        return REFUSE(error, "firth_open_module needs a config and a place for the module");
    *module = NULL;
    loading l = {.config = config};
    FIRTH_TRY(firth_on_compiler_thread(load_to_keep, &l, config->progress, error));
    *module = l.module;
    return FIRTH_OK;
}

void firth_hold_module(firth_module *module) {
    atomic_fetch_add(&module->holds, 1);
}

void firth_close_module(firth_module *module) {
    if (module && atomic_fetch_sub(&module->holds, 1) == 0) firth_drop_arena(module->arena);
}

/* Inspecting */

int firth_find_info(firth_infos infos, const char *name) {
    for (int i = 0; i < infos.count; i++)
        if (strcmp(infos.items[i].name, name) == 0) return i;
    return -1;
}

int firth_input_count(const firth_module *module) {
    return module ? module->inputs.count : 0;
}

int firth_result_count(const firth_module *module) {
    if (!module) return 0;
    return module->picked.count ? module->picked.count : module->results.count;
}

const firth_port_info *firth_input_at(const firth_module *module, int index) {
    return index >= 0 && index < firth_input_count(module) ? &module->inputs.items[index] : NULL;
}

const firth_port_info *firth_result_at(const firth_module *module, int index) {
    if (index < 0 || index >= firth_result_count(module)) return NULL;
    return &module->results.items[module->picked.count ? module->picked.items[index] : index];
}

static const firth_port_info *find_named(const firth_port_info *at(const firth_module *, int),
                                         const firth_module *module, const char *name) {
    for (int i = 0; name && at(module, i); i++)
        if (strcmp(at(module, i)->name, name) == 0) return at(module, i);
    return NULL;
}

const firth_port_info *firth_input_named(const firth_module *module, const char *name) {
    return find_named(firth_input_at, module, name);
}

const firth_port_info *firth_result_named(const firth_module *module, const char *name) {
    return find_named(firth_result_at, module, name);
}

bool firth_is_model(const firth_module *module) {
    return module && module->session;
}

bool firth_is_network(const firth_module *module) {
    return module && module->network;
}

bool firth_may_be_endless(const firth_module *module) {
    return firth_is_model(module) && module->session->model.ports.has_loop;
}

bool firth_stays_on_host(const firth_module *module) {
    if (!module || !module->device) return false;
    if (module->derived) return !module->derived->runnable.launches;
    if (module->function) return !firth_launches_of(module);
    const firth_variant *newest = module->session->newest;
    return newest && !newest->runnable.launches;
}

const char *firth_version(void) {
    return FIRTH_VERSION;
}

/* The functions of <firth.h> that open and inspect a module. */
#include "run/network/module.h"
#include "run/compiler_thread.h"
#include "run/model/session.h"
#include "run/program/derivative_call.h"

#include <stdatomic.h>
#include <string.h>

/* Opening */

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
        return FIRTH_REFUSE(error, "only a model has inner values to give");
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
        return FIRTH_REFUSE(error, "firth_open_module needs a config and a place for the module");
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

#include "cli/tune/subject.h"

#include "cli/commands.h"
#include "cli/report/report.h"
#include "run/check/trial.h"
#include "run/data.h"
#include "run/model/session.h"

#include <stdlib.h>

/* Models that a function calls find the cache by themselves. */
static firth_status job_for(const firth_c_job *model, const firth_recipe *recipe, firth_c_job *job,
                            firth_error *error) {
    *job = *model;
    job->options.schedule = recipe->schedule;
    job->options.survey = recipe->survey;
    job->options.watch = recipe->watch;
    job->is_hurried = true;
    job->compiled = recipe->compiled;
    job->progress = (firth_progress){0};
    if (setenv("FIRTH_CACHE", recipe->cache, true) == 0) return FIRTH_OK;
    return firth_fail_errno(error, NULL, "set FIRTH_CACHE");
}

static firth_status compare(const firth_tuning_subject *s, firth_results *results,
                            const char *expected, const char *oracle, firth_error *error) {
    const firth_request *r = s->request;
    FIRTH_TRY(firth_load_expected(s->values, results, r->expect ? r->expect : expected, error));
    return firth_judge(s->values, results, r->strictness, r->expect ? r->expect : oracle, error);
}

static bool lacks_reference(const firth_tuning_subject *s, const char *expected) {
    return !s->request->expect && !firth_file_exists(expected);
}

/* A function */

static firth_status open_function(firth_tuning_subject *s, firth_error *error) {
    firth_values *values = FIRTH_NEW(s->request->job.arena, firth_values);
    s->values = values;
    return firth_bind_function(s->request, &firth_timing_effort, &s->program, values, error);
}

static firth_status build_function(const firth_tuning_subject *s, const firth_recipe *recipe,
                                   firth_build build, firth_callee *callee, firth_error *error) {
    firth_c_program program = s->program;
    FIRTH_TRY(job_for(&s->program.job, recipe, &program.job, error));
    program.cache.folder = recipe->cache;
    return firth_build_callee(&program, build, callee, error);
}

firth_status firth_prepare_recipe(const firth_tuning_subject *subject, firth_recipe *recipe,
                                  firth_key *key, firth_error *error) {
    firth_c_job job;
    FIRTH_TRY(job_for(&subject->program.job, recipe, &job, error));
    firth_output *output = FIRTH_NEW(job.arena, firth_output);
    FIRTH_TRY(firth_compile(job.arena, job.unit, &job.options, output, error));
    recipe->compiled = output;
    *key = firth_mix((firth_key){0}, output->code);
    return FIRTH_OK;
}

/* Inputs count too, since a wrong build may store anywhere. */
static firth_status call_function(const firth_tuning_subject *s, const firth_recipe *recipe,
                                  firth_build build, firth_results *results, firth_error *error) {
    firth_strings names = s->request->only;
    for (int i = 0; !s->request->only.count && i < s->values->count; i++)
        FIRTH_PUSH(s->values->arena, names, s->values->items[i].port->name);
    firth_callee callee;
    firth_array *after;
    FIRTH_TRY(build_function(s, recipe, build, &callee, error));
    FIRTH_TRY(firth_invoke(s->values, &callee, true, &after, error));
    return firth_select_results(s->values, after, NULL, names, results, error);
}

static firth_status try_function(const firth_tuning_subject *s, const firth_recipe *recipe,
                                 const char *expected, firth_error *error) {
    firth_results results;
    if (lacks_reference(s, expected)) {
        FIRTH_TRY(call_function(s, recipe, FIRTH_REFERENCE, &results, error));
        FIRTH_TRY(firth_save_results(s->values->arena, &results, expected, error));
    }
    FIRTH_TRY(call_function(s, recipe, FIRTH_TUNED, &results, error));
    return results.count ? compare(s, &results, expected, "the C compiler's build", error)
                         : FIRTH_OK;
}

static firth_status race_functions(const firth_tuning_subject *s, const firth_recipe *recipes,
                                   firth_race_work *work, void *data, firth_error *error) {
    firth_callee callees[2];
    for (int i = 0; i < 2; i++)
        FIRTH_TRY(build_function(s, &recipes[i], FIRTH_TUNED, &callees[i], error));
    return firth_race_calls(s->values, 2, callees, work, data, error);
}

/* A model */

static firth_status open_model(firth_tuning_subject *s, firth_error *error) {
    const firth_request *r = s->request;
    firth_module *module = FIRTH_NEW(r->job.arena, firth_module);
    s->values = &s->bound.values;
    FIRTH_TRY(firth_open_session(&r->job, r->model, false, module, error));
    return firth_bind_model(r->job.arena, module, r->model->name, &r->inputs,
                            r->expect ? NULL : &firth_timing_guesses, &s->bound, error);
}

static firth_status build_model(const firth_tuning_subject *s, const firth_recipe *recipe,
                                firth_module **module, firth_error *error) {
    firth_c_job job;
    FIRTH_TRY(job_for(&s->request->job, recipe, &job, error));
    *module = FIRTH_NEW(job.arena, firth_module);
    FIRTH_TRY(firth_open_session(&job, s->request->model, false, *module, error));
    firth_trust_pool((*module)->process); /* the parent runs no code */
    return firth_build_session(job.arena, *module, error);
}

static firth_status try_model(const firth_tuning_subject *s, const firth_recipe *recipe,
                              const char *expected, firth_error *error) {
    firth_arena *arena = s->values->arena;
    firth_module *module;
    firth_data *outputs;
    firth_results results;
    FIRTH_TRY(build_model(s, recipe, &module, error));
    FIRTH_TRY(firth_run_in_arena(arena, module, s->bound.inputs, &outputs, error));
    FIRTH_TRY(firth_select_module_results(s->values, module, s->bound.first_result,
                                          (firth_strings){0}, &results, error));
    FIRTH_EACH (result, results) {
        firth_array array = firth_array_of(&outputs[result->port - s->bound.first_result]);
        result->array = firth_duplicate(arena, &array, 1, sizeof array);
    }
    if (lacks_reference(s, expected)) return firth_save_results(arena, &results, expected, error);
    return compare(s, &results, expected, "the default build", error);
}

typedef struct model_race {
    firth_module *modules[2];
    const firth_data *inputs;
    firth_data *outputs;
} model_race;

static void free_outputs(void *data) {
    const model_race *r = data;
    for (int i = 0; i < firth_result_count(r->modules[0]); i++)
        firth_free_data(&r->outputs[i]);
}

static firth_status run_model(void *data, int index, firth_error *error) {
    const model_race *r = data;
    return firth_run(r->modules[index], r->inputs, r->outputs, error);
}

static firth_status race_models(const firth_tuning_subject *s, const firth_recipe *recipes,
                                firth_race_work *work, void *data, firth_error *error) {
    firth_arena *arena = s->values->arena;
    model_race r = {.inputs = s->bound.inputs};
    for (int i = 0; i < 2; i++)
        FIRTH_TRY(build_model(s, &recipes[i], &r.modules[i], error));
    r.outputs = FIRTH_NEW_ARRAY(arena, firth_data, firth_result_count(r.modules[0]));
    return work(arena, &(firth_race){2, free_outputs, run_model, &r}, data, error);
}

/* Either */

firth_status firth_open_tuning_subject(const firth_request *request, firth_tuning_subject *subject,
                                       firth_error *error) {
    *subject = (firth_tuning_subject){.request = request};
    FIRTH_TRY(firth_require_cpu(&request->job.options.cpu, error));
    return request->model ? open_model(subject, error) : open_function(subject, error);
}

firth_status firth_try_recipe(const firth_tuning_subject *subject, const firth_recipe *recipe,
                              const char *expected, firth_error *error) {
    return (subject->request->model ? try_model : try_function)(subject, recipe, expected, error);
}

firth_status firth_race_recipes(const firth_tuning_subject *subject, const firth_recipe *recipes,
                                firth_race_work *work, void *data, firth_error *error) {
    return (subject->request->model ? race_models : race_functions)(subject, recipes, work, data,
                                                                    error);
}

/* Checks a caller's firth_config, and copies it into a job. */
#include "driver/derived.h"
#include "run/device.h"
#include "run/module.h"
#include "run/reserved.h"

#include <string.h>

static firth_status copy_strings(firth_arena *arena, const char *what, const char *const *strings,
                                 int count, firth_strings *copies, firth_error *error) {
    if (count < 0) return FIRTH_REFUSE(error, "the count of %s cannot be negative", what);
    for (int i = 0; i < count; i++) {
        if (!strings || !strings[i]) return FIRTH_REFUSE(error, "%s[%d] is NULL", what, i);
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
        if (strchr(*definition, '\n')) return FIRTH_REFUSE(error, "a definition must be one line");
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
            return FIRTH_REFUSE(error, "%s names '%s' twice", what,
                                firth_printable(arena, names[i]));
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
    if (c->tape_budget < 0) return FIRTH_REFUSE(error, "tape_budget cannot be negative");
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
        return FIRTH_REFUSE(error, "cpu is native, avx2, avx512, neon or scalar, not '%s'", cpu);
    if (config->threads < 0 || config->threads > FIRTH_MOST_THREADS)
        return FIRTH_REFUSE(error, "threads is from 0 to %d, not %d", FIRTH_MOST_THREADS,
                            config->threads);
    if (config->streams < 0 || config->streams > FIRTH_MOST_STREAMS)
        return FIRTH_REFUSE(error, "a plan has from 0 to %d streams, not %d", FIRTH_MOST_STREAMS,
                            config->streams);
    if (config->capacity < 0 || config->tokens < 0)
        return FIRTH_REFUSE(error, "%s cannot be negative",
                            config->tokens < 0 ? "tokens" : "capacity");
    if (config->size_count < 0) return FIRTH_REFUSE(error, "the count of sizes cannot be negative");
    if (!config->allocator.allocate != !config->allocator.release)
        return FIRTH_REFUSE(error, "an allocator needs both of its functions");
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
            return FIRTH_REFUSE(error, "sizes[%d] has no name", i);
        firth_size size = {firth_copy_string(job->arena, config->sizes[i].name),
                           config->sizes[i].value};
        FIRTH_PUSH(job->arena, o->sizes, size);
    }
    return FIRTH_OK;
}

static firth_status take_target(firth_options *o, const firth_config *config, firth_error *error) {
    if ((unsigned)config->target > FIRTH_TARGET_OPENCL)
        return FIRTH_REFUSE(error, "there is no target %d", (int)config->target);
    if (config->tf32 && config->target != FIRTH_TARGET_CUDA)
        return FIRTH_REFUSE(error, "tf32 is only for the target cuda");
    if (config->tf32 && config->exact)
        return FIRTH_REFUSE(error, "give either tf32 or exact, not both");
    if (config->target == FIRTH_TARGET_INTERP) return FIRTH_OK;
    o->target = config->target;
    o->allows_tf32 = config->tf32;
    if (firth_is_for_gpu(o) && config->cpu)
        return FIRTH_REFUSE(error, "a GPU's code is for no cpu");
    if (firth_is_for_gpu(o) && o->keeps_queues)
        return FIRTH_REFUSE(error, "a network on a GPU has no queues, and so no capacity");
    FIRTH_TRY(firth_require_cpu(&o->cpu, error));
    return firth_find_device(o->target, NULL, error);
}

static firth_status take_schedule(firth_c_job *job, const firth_config *config,
                                  firth_error *error) {
    firth_options *o = &job->options;
    if (config->target != FIRTH_TARGET_CPU || job->network || firth_has_derivative(&o->derivative))
        return FIRTH_REFUSE(
            error, "a schedule is for a function or a model on the CPU, without derivatives");
    if (config->model)
        return FIRTH_REFUSE(error, "a schedule names its model's file; give that as a source");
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

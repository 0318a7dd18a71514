#include "driver/load/derivative.h"

#include "driver/derived.h"
#include "driver/load/called_models.h"
#include "driver/load/library.h"
#include "driver/load/open_model.h"
#include "driver/tools/cc.h"
#include "ir/external.h"
#include "ir/walk.h"

firth_status firth_find_entry_path(const firth_c_job *job, firth_bytes variant,
                                   firth_linkage linkage, const char **path, firth_error *error) {
    firth_cache cache;
    FIRTH_TRY(firth_open_cache(job->arena, &cache, error));
    firth_key key = firth_mix_compiler_file(job->arena, cache.build);
    if (job->unit) FIRTH_TRY(firth_sources_key(job, &cache, &key, error));
    /* The libraries of the models that the sources call are loaded with it, so must be whole too.
     */
    firth_strings links = {0};
    if (firth_calls_sources(linkage)) FIRTH_TRY(firth_link_models(job, &links, error));
    key = firth_mix_bytes(firth_mix_all(key, links), variant.start, variant.length);
    if (job->network) {
        key = firth_mix(key, job->network);
        FIRTH_TRY(firth_mix_file(&key, job->network, error));
    }
    firth_c_job plain = *job;
    plain.options.sizes.count = 0;
    FIRTH_EACH (file, job->models) {
        firth_open_model model;
        FIRTH_TRY(firth_begin_model(&plain, file, false, &model, error));
        key = firth_mix_bytes(firth_mix(key, file->path), &model.contents, sizeof model.contents);
    }
    *path = firth_entry_path(&cache, firth_mix_options(job->arena, key, &job->options), ".model");
    return FIRTH_OK;
}

static firth_status check_interpretable(const firth_program *program, firth_error *error) {
    firth_block steps = firth_all_steps(program->code, program->code->body);
    FIRTH_EACH (step, steps)
        if ((*step)->external)
            return firth_fail(error, (*step)->location, FIRTH_UNSUPPORTED,
                              "the interpreter cannot call %s", (*step)->external->name);
    return FIRTH_OK;
}

firth_status firth_get_derivative(const firth_c_job *job, firth_program *subject,
                                  firth_linkage linkage, bool is_interpreted,
                                  firth_runnable *runnable, firth_error *error) {
    if (is_interpreted) {
        FIRTH_TRY(firth_derive_to_run(job, subject, error));
        *runnable = (firth_runnable){.program = *subject};
        return check_interpretable(subject, error);
    }
    const char *path, *source = subject->location.file;
    firth_error missing;
    FIRTH_TRY(firth_find_entry_path(job, firth_bytes_of(""), linkage, &path, error));
    if (firth_load_runnable(job->arena, source, path, runnable, &missing) == FIRTH_OK)
        return FIRTH_OK;

    firth_c_job brief = *job;
    brief.arena = firth_child_arena(job->arena);
    if (firth_has_derivative(&job->options.derivative))
        FIRTH_TRY(firth_derive_to_run(job, subject, error));
    FIRTH_TRY(
        firth_store_runnable(&brief, source, subject, linkage, (firth_needs){0}, path, error));
    FIRTH_TRY(firth_load_runnable(job->arena, source, path, runnable, error));
    firth_release(brief.arena);
    return FIRTH_OK;
}

#include "driver/load/called_models.h"

#include "driver/built/standalone.h"
#include "driver/load/library.h"
#include "driver/load/loader.h"
#include "driver/load/open_model.h"
#include "driver/tools/cc.h"

static firth_status store_library(firth_arena *holder, const firth_c_job *job,
                                  const firth_open_model *model, const char *name, const char *path,
                                  firth_error *error) {
    firth_built_file *file = firth_new_built_file(job->arena, FIRTH_IN_SCRATCH);
    firth_standalone made;
    FIRTH_TRY(firth_make_standalone(job, &model->file,
                                    (firth_standalone_request){file, .name = name}, &made, error));
    firth_text code = {.arena = job->arena};
    firth_append(&code, made.code.start, made.code.length);
    FIRTH_TRY(firth_print_store(&code, job, &file->store, error));
    const char *count = firth_format(job->arena, "%s_launches", name);
    firth_print(&code, "%s", firth_export_number(job->arena, count, file->launches));
    firth_report_stage(job, "running the C compiler");
    firth_strings flags = firth_model_flags(job);
    if (!firth_is_for_gpu(&job->options)) firth_forbid_unloading(job->arena, &flags);
    FIRTH_TRY(firth_check_unchanged(job->arena, model, error));
    return firth_store_library(holder, path, firth_string(&code), flags, error);
}

/* Under its own name, a model called `step` or `index` would lose to the C library's function. */
static firth_status link_model(firth_c_job job, const firth_model_file *file, firth_strings *flags,
                               firth_error *error) {
    firth_arena *arena = job.arena;
    const char *name = file->name, *wrapped = firth_format(arena, "__wrap_%s", name);
    job.options.sizes.count = 0;
    job.inventory = NULL;
    job.options.derivative = (firth_derivative){0};
    firth_open_model model;
    firth_key key;
    FIRTH_TRY(firth_begin_model(&job, file, false, &model, error));
    FIRTH_TRY(firth_program_key(&job, &model, (firth_premises){0}, &key, error));
    key = firth_mix(key, firth_format(arena, "%s %d", wrapped, job.options.threads));
    const char *path = firth_entry_path(&model.cache, key, ".so");
    FIRTH_PUSH(arena, *flags, path);
    for (int i = 0; firth_model_endings[i]; i++)
        FIRTH_PUSH(arena, *flags,
                   firth_format(arena, "-Wl,--wrap=%s%s", name, firth_model_endings[i]));
    if (firth_hold_entry(arena, path)) return FIRTH_OK;
    job.arena = firth_child_arena(arena);
    FIRTH_TRY(store_library(arena, &job, &model, wrapped, path, error));
    firth_release(job.arena);
    return FIRTH_OK;
}

firth_status firth_link_models(const firth_c_job *job, firth_strings *flags, firth_error *error) {
    FIRTH_EACH (file, job->models)
        if (firth_find_call(job, file)) FIRTH_TRY(link_model(*job, file, flags, error));
    return FIRTH_OK;
}

#include "driver/job.h"

#include "base/words.h"
#include "driver/formula.h"
#include "driver/identifier.h"
#include "driver/struct_names.h"
#include "front/c/syntax.h"

#include <stdlib.h>
#include <string.h>

static int stem_length(const char *path) {
    return (int)(strlen(firth_base_name(path)) - strlen(firth_extension(path)));
}

static firth_status add_model(firth_c_job *job, const char *path, firth_error *error) {
    const char *stem = firth_format(job->arena, "%.*s", stem_length(path), firth_base_name(path));
    firth_model_file model = {.path = path, .name = firth_function_name(job->arena, "model", stem)};
    const firth_model_file *namesake = firth_find_model(job, model.name);
    if (namesake)
        return firth_fail(error, firth_in_file(path), FIRTH_BAD_INPUT,
                          "it would be called %s, like %s", model.name, namesake->path);
    FIRTH_PUSH(job->arena, job->models, model);
    return FIRTH_OK;
}

static const char *why_no_source(const char *extension) {
    if (firth_matches(extension, ".npy .npz .safetensors .csv .tsv"))
        return "an array is given as NAME=FILE";
    if (firth_matches(extension, ".[fF] .[fF][0-9][0-9] .for"))
        return "Firth does not read Fortran, but Fortran can call what build --fortran writes";
    if (firth_matches(extension, ".pt .pth .h5 .keras .pb .tflite"))
        return "export the model to ONNX first, as a file that ends in .onnx";
    return "a source must end in .c, .onnx or .mlir";
}

firth_status firth_add_source(firth_c_job *job, const char *path, firth_error *error) {
    const char *extension = firth_extension(path), *reason = why_no_source(extension);
    if (strcmp(extension, ".onnx") == 0) return add_model(job, path, error);
    if (strcmp(extension, ".c") == 0) {
        FIRTH_PUSH(job->arena, job->options.sources.paths, path);
        return FIRTH_OK;
    }
    if (strcmp(extension, ".mlir") == 0) {
        reason = "only one network can be given";
        if (!job->network) {
            job->network = path;
            return FIRTH_OK;
        }
    }
    return firth_fail(error, firth_in_file(path), FIRTH_UNSUPPORTED, "%s", reason);
}

static void respell(firth_arena *arena, firth_strings *names) {
    firth_strings plain = {0};
    FIRTH_EACH (name, *names)
        FIRTH_PUSH(arena, plain,
                   strstr(*name, "->") || strstr(*name, "[].") ? firth_plain_path(arena, *name)
                                                               : *name);
    *names = plain;
}

static bool has_c_entry(const firth_c_job *job) {
    const firth_model_file *model;
    firth_error ignored;
    return !job->network && firth_choose_model(job, &model, &ignored) == FIRTH_OK && !model;
}

firth_status firth_parse_sources(firth_c_job *job, firth_error *error) {
    job->unit = NULL;
    if (job->network && job->models.count)
        return firth_fail(error, firth_in_file(job->models.items[0].path), FIRTH_UNSUPPORTED,
                          "a model cannot be given together with a network");
    if (!job->options.sources.paths.count) return FIRTH_OK;
    firth_derivative *d = &job->options.derivative;
    firth_strings *lists[] = {&d->vjp, &d->jvp, &d->jacobian, &d->only};
    for (int i = 0; i < FIRTH_COUNT(lists); i++)
        respell(job->arena, lists[i]);
    job->options.sources.are_linked = job->network;
    job->options.sources.exports_statics = firth_has_derivative(d);
    FIRTH_TRY(firth_c_parse(job->arena, &job->options.sources, &job->unit, error));
    if (!firth_has_derivative(d) || !has_c_entry(job)) return FIRTH_OK;
    firth_expand_struct_names(job, &d->vjp);
    firth_expand_struct_names(job, &d->jvp);
    firth_expand_struct_names(job, &d->jacobian);
    return FIRTH_OK;
}

const firth_model_file *firth_find_model(const firth_c_job *job, const char *name) {
    FIRTH_EACH (model, job->models) {
        int length = stem_length(model->path);
        bool is_stem = strncmp(name, firth_base_name(model->path), (size_t)length) == 0;
        if (strcmp(name, model->name) == 0 || (is_stem && !name[length])) return model;
    }
    return NULL;
}

static const c_node *find_call(const c_node *node, const char *name) {
    if (!node) return NULL;
    if (node->op == C_CALL && !node->callee->body && strcmp(node->callee->name, name) == 0)
        return node;
    const c_node *found = NULL;
    for (int i = 0; i < node->count && !found; i++)
        found = find_call(node->children[i], name);
    return found;
}

const c_node *firth_find_call(const firth_c_job *job, const firth_model_file *model) {
    const c_node *found = NULL;
    for (int i = 0; job->unit && i < job->unit->definitions.count && !found; i++) {
        const c_node *body = job->unit->definitions.items[i]->body;
        found = find_call(body, model->name);
        if (!found) found = find_call(body, firth_format(job->arena, "%s_with", model->name));
    }
    return found;
}

static const char *list_models(const firth_c_job *job) {
    firth_strings names = {0};
    FIRTH_EACH (model, job->models)
        FIRTH_PUSH(job->arena, names, model->name);
    return names.count ? firth_join(job->arena, names) : "none";
}

firth_status firth_fail_entry(const firth_c_job *job, const char *name, firth_error *error) {
    return firth_fail(error, FIRTH_NOWHERE, FIRTH_BAD_INPUT,
                      "there is no entry '%s'; the sources define %s", name, list_models(job));
}

firth_status firth_choose_model(const firth_c_job *job, const firth_model_file **model,
                                firth_error *error) {
    *model = NULL;
    if (job->options.entries.count) {
        const char *entry = job->options.entries.items[0];
        *model = firth_find_model(job, entry);
        return *model || job->unit ? FIRTH_OK : firth_fail_entry(job, entry, error);
    }
    FIRTH_EACH (candidate, job->models) {
        if (firth_find_call(job, candidate)) continue;
        if (*model)
            return firth_fail(error, FIRTH_NOWHERE, FIRTH_BAD_INPUT,
                              "there are several models; name one as the entry: %s",
                              list_models(job));
        *model = candidate;
    }
    if (*model || job->unit) return FIRTH_OK;
    return firth_fail(error, FIRTH_NOWHERE, FIRTH_BAD_INPUT, "no source is given");
}

firth_status firth_fail_without_top(const firth_c_job *job, firth_error *error) {
    return firth_fail(error, firth_in_file(job->network), FIRTH_BAD_INPUT,
                      "there is nothing to run: no func.func or dfg.region joins processes into a "
                      "network; --entry NAME runs one process or operator alone");
}

firth_strings firth_files_read(const firth_c_job *job) {
    firth_strings files = {0}, c_files = job->unit ? firth_c_list_files(job->unit) : files;
    FIRTH_EACH (file, c_files)
        FIRTH_PUSH(job->arena, files, *file);
    FIRTH_EACH (model, job->models)
        FIRTH_PUSH(job->arena, files, model->path);
    if (job->network) FIRTH_PUSH(job->arena, files, job->network);
    if (job->options.schedule) FIRTH_PUSH(job->arena, files, job->options.schedule->path);
    return files;
}

firth_status firth_protect_sources(const firth_c_job *job, const char *path, firth_error *error) {
    firth_strings files = firth_files_read(job);
    FIRTH_EACH (file, files)
        if (firth_is_same_file(*file, path))
            return firth_fail(error, firth_in_file(path), FIRTH_BAD_INPUT,
                              "the output would overwrite a source; choose another name");
    return FIRTH_OK;
}

bool firth_wants_verifier(void) {
    const char *verify = getenv("FIRTH_VERIFY");
    return verify && strcmp(verify, "1") == 0;
}

firth_status firth_require_cpu(const firth_cpu *cpu, firth_error *error) {
    if (firth_cpu_runs_here(cpu)) return FIRTH_OK;
    return firth_fail(error, FIRTH_NOWHERE, FIRTH_BAD_INPUT,
                      "this machine cannot run code for --cpu %s", cpu->name);
}

firth_c_job firth_job_on_cpu(firth_c_job job) {
    if (!firth_is_for_gpu(&job.options)) return job;
    job.options.target = FIRTH_TARGET_CPU;
    job.options.allows_tf32 = false;
    job.is_native = firth_find_cpu("native", &job.options.cpu);
    return job;
}

void firth_report_stage(const firth_c_job *job, const char *stage) {
    if (job->progress.report) job->progress.report(job->progress.data, stage, 0, 1);
}

#include "driver/load/open_model.h"

#include "driver/derived.h"
#include "driver/load/library.h"
#include "driver/load/record.h"
#include "driver/tools/cc.h"

#include <limits.h>
#include <malloc.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LARGEST_COPY = 4 << 20 };

/* The model's contents */

static firth_status mix_model(const firth_model_file *file, firth_key *key, firth_error *error) {
    *key = (firth_key){0};
    if (!file->bytes.start) return firth_mix_file(key, file->path, error);
    *key = firth_mix_bytes(*key, file->bytes.start, file->bytes.length);
    return FIRTH_OK;
}

/* The list of files may come from the cache, so their places have not been checked yet. */
static firth_status mix_data(firth_arena *arena, const firth_open_model *m, firth_key *key,
                             firth_error *error) {
    const char *folder = firth_folder_of(arena, m->file.path);
    FIRTH_EACH (name, m->data_files) {
        const char *path = firth_format(arena, "%s/%s", folder, *name);
        if (!firth_is_beside(arena, path, m->file.path))
            return firth_fail(error, firth_in_file(m->file.path), FIRTH_BAD_INPUT,
                              "the external data \"%s\" is %s", *name,
                              firth_file_exists(path) ? "outside the model's folder" : "missing");
        FIRTH_TRY(firth_mix_file(key, path, error));
    }
    return FIRTH_OK;
}

static firth_status fail_changed(const firth_open_model *m, firth_error *error) {
    return firth_fail(error, firth_in_file(m->file.path), FIRTH_BAD_INPUT,
                      "the model's files have changed since it was loaded; load it again");
}

firth_status firth_check_unchanged(firth_arena *arena, const firth_open_model *m,
                                   firth_error *error) {
    firth_key now;
    FIRTH_TRY(mix_model(&m->file, &now, error));
    FIRTH_TRY(mix_data(arena, m, &now, error));
    return firth_is_same_key(now, m->contents) ? FIRTH_OK : fail_changed(m, error);
}

/* What it declares */

static firth_key mix_cut(firth_key key, firth_onnx_cut cut) {
    const int counts[] = {cut.results.count, cut.given.count,
                          cut.results.count && cut.keeps_results};
    key = firth_mix_bytes(key, counts, sizeof counts);
    return firth_mix_all(firth_mix_all(key, cut.results), cut.given);
}

static firth_status record_declared(firth_arena *arena, const firth_open_model *m, firth_text *out,
                                    firth_error *error) {
    const firth_onnx_model *model;
    firth_onnx_ports ports = {0};
    firth_strings files = {0};
    firth_metadata metadata;
    FIRTH_TRY(firth_read_part(arena, &m->file, m->cut, &model, error));
    FIRTH_TRY(firth_onnx_list_ports(model, &ports, error));
    FIRTH_TRY(firth_onnx_list_files(model, &files, error));
    FIRTH_TRY(firth_read_metadata(arena, &m->file, &metadata, error));
    firth_transfer_declared(&(firth_record){.out = out}, &ports, &files, &metadata);
    firth_key now;
    FIRTH_TRY(mix_model(&m->file, &now, error));
    return firth_is_same_key(now, m->contents) ? FIRTH_OK : fail_changed(m, error);
}

static firth_status find_declared(firth_arena *arena, firth_open_model *m, firth_error *error) {
    firth_arena *scratch = firth_child_arena(arena);
    firth_key key = firth_mix_bytes(m->cache.build, &m->contents, sizeof m->contents);
    key = mix_cut(firth_mix(key, m->file.bytes.start ? "bytes" : "file"), m->cut);
    const char *path = m->is_interpreted ? NULL : firth_entry_path(&m->cache, key, ".ports");
    firth_bytes record;
    if (!path || !firth_recall_entry(scratch, path, &record)) {
        firth_text text = {.arena = scratch};
        FIRTH_TRY(record_declared(scratch, m, &text, error));
        record = (firth_bytes){text.bytes, text.length};
        if (path) firth_remember_entry(scratch, path, record);
    }
    firth_transfer_declared(&(firth_record){.arena = arena, .in = record.start}, &m->ports,
                            &m->data_files, &m->metadata);
    firth_release(scratch);
    return FIRTH_OK;
}

static bool names_input_or_axis(firth_tensor_ports ports, const char *name) {
    FIRTH_EACH (port, ports)
        for (int axis = 0; axis < port->rank; axis++)
            if (port->axes[axis].label && strcmp(port->axes[axis].label, name) == 0) return true;
    return firth_find_tensor_port(ports, name);
}

/* The command gives the names of all its bindings. Those that are no inner values are dropped, so
 * that they have no part in a key. The whole model need not be one that Firth can take. */
static firth_status find_part(firth_arena *arena, firth_open_model *m, firth_onnx_cut cut,
                              firth_error *error) {
    if (!cut.results.count && !cut.given.count) return find_declared(arena, m, error);
    firth_error ignored;
    bool has_whole = find_declared(arena, m, &ignored) == FIRTH_OK;
    firth_strings others = {0}, inner = {0};
    FIRTH_EACH (name, cut.given)
        if (!names_input_or_axis(m->ports.inputs, *name) &&
            !names_input_or_axis(m->ports.optional, *name))
            FIRTH_PUSH(arena, others, *name);
    m->cut = (firth_onnx_cut){cut.results, cut.keeps_results, others};
    if (!has_whole || cut.results.count || others.count) FIRTH_TRY(find_declared(arena, m, error));
    FIRTH_EACH (name, others)
        if (firth_find_tensor_port(m->ports.inputs, *name)) FIRTH_PUSH(arena, inner, *name);
    m->job.options.given = m->cut.given = inner;
    return FIRTH_OK;
}

const char *firth_advise_on_input(firth_arena *arena, const firth_open_model *m, const char *name) {
    const firth_onnx_model *whole;
    firth_error ignored;
    if (firth_read_model(arena, &m->file, &whole, &ignored) != FIRTH_OK) return "";
    return firth_onnx_advise_on_input(whole, name);
}

static firth_status make_absolute(firth_arena *arena, const char **path, firth_error *error) {
    char folder[PATH_MAX];
    if (**path == '/') return FIRTH_OK;
    if (!getcwd(folder, sizeof folder)) return firth_fail_errno(error, *path, "find");
    *path = firth_format(arena, "%s/%s", folder, *path);
    return FIRTH_OK;
}

firth_status firth_begin_model(const firth_c_job *job, const firth_model_file *file,
                               bool is_interpreted, firth_open_model *m, firth_error *error) {
    *m = (firth_open_model){.job = *job, .file = *file, .is_interpreted = is_interpreted};
    m->job.unit = NULL;
    m->metadata.path = file->path;
    FIRTH_TRY(mix_model(file, &m->contents, error));
    if (!is_interpreted) FIRTH_TRY(firth_open_cache(job->arena, &m->cache, error));
    FIRTH_TRY(find_part(job->arena, m, firth_cut_of(job, file), error));
    FIRTH_TRY(firth_check_sizes(job, file, &m->ports, error));
    return mix_data(job->arena, m, &m->contents, error);
}

firth_status firth_pin_model(firth_arena *arena, firth_open_model *m, firth_error *error) {
    firth_bytes *bytes = &m->file.bytes;
    if (bytes->start) {
        bytes->start = firth_duplicate(arena, bytes->start, bytes->length, 1);
        return FIRTH_OK;
    }
    struct stat about;
    if (m->data_files.count || stat(m->file.path, &about) != 0 || about.st_size > LARGEST_COPY)
        return make_absolute(arena, &m->file.path, error);
    firth_text copy;
    FIRTH_TRY(firth_read_file(arena, m->file.path, &copy, error));
    *bytes = (firth_bytes){copy.bytes, copy.length};
    return FIRTH_OK;
}

/* Its programs */

static size_t premise_size(const firth_premise *premise) {
    size_t size = (size_t)firth_type_size(firth_stored_type(premise->dtype));
    for (int axis = 0; axis < premise->rank; axis++)
        size *= (size_t)premise->extents[axis];
    return size;
}

static firth_key mix_premise(firth_key key, const firth_premise *p) {
    key = firth_mix_bytes(firth_mix(key, p->input), &p->rank, sizeof p->rank);
    key = firth_mix_bytes(key, &p->dtype, sizeof p->dtype);
    if (p->rank > 0) key = firth_mix_bytes(key, p->extents, (size_t)p->rank * sizeof *p->extents);
    return p->elements ? firth_mix_bytes(firth_mix(key, "="), p->elements, premise_size(p)) : key;
}

firth_status firth_program_key(const firth_c_job *job, const firth_open_model *m,
                               firth_premises premises, firth_key *key, firth_error *error) {
    *key = m->cache.build;
    if (job->unit) FIRTH_TRY(firth_sources_key(job, &m->cache, key, error));
    *key = firth_mix_compiler_file(job->arena, *key);
    *key = mix_cut(firth_mix_bytes(*key, &m->contents, sizeof m->contents), m->cut);
    const firth_options *o = &job->options;
    *key = firth_mix_options(job->arena, *key,
                             &(firth_options){.sizes = o->sizes,
                                              .cpu = o->cpu,
                                              .target = o->target,
                                              .gpu_form = o->gpu_form,
                                              .allows_tf32 = o->allows_tf32,
                                              .exact = o->exact,
                                              .verify = o->verify,
                                              .streams = o->streams,
                                              .watch = o->watch,
                                              .derivative = o->derivative,
                                              .schedule = o->schedule,
                                              .is_probe = o->is_probe,
                                              .is_promoted = o->is_promoted});
    if (o->schedule) *key = firth_mix(*key, m->file.path); /* which entries are for it */
    if (firth_has_derivative(&o->derivative)) *key = firth_mix(*key, m->file.name);
    FIRTH_EACH (premise, premises)
        *key = mix_premise(*key, premise);
    return FIRTH_OK;
}

static firth_status import(const firth_c_job *job, const firth_open_model *m,
                           firth_premises premises, firth_runnable *r, firth_error *error) {
    *r = (firth_runnable){0};
    FIRTH_TRY(firth_import_model(job, &m->file, premises, &r->program, &r->needs, error));
    if (firth_has_derivative(&job->options.derivative) && !r->needs.count)
        FIRTH_TRY(firth_derive_to_run(job, &r->program, error));
    return firth_check_unchanged(job->arena, m, error);
}

static firth_status get_compiled(firth_arena *arena, const firth_c_job *job,
                                 const firth_open_model *m, firth_premises premises,
                                 firth_runnable *r, firth_error *error) {
    firth_key key;
    FIRTH_TRY(firth_program_key(job, m, premises, &key, error));
    firth_cache cache = m->cache;
    cache.arena = arena;
    const char *path = firth_entry_path(&cache, key, ".model");
    firth_error missing;
    if (firth_load_runnable(arena, m->file.path, path, r, &missing) == FIRTH_OK) return FIRTH_OK;

    FIRTH_TRY(import(job, m, premises, r, error));
    FIRTH_TRY(firth_store_runnable(job, m->file.path, &r->program, (firth_linkage){0}, r->needs,
                                   path, error));
    FIRTH_TRY(firth_load_runnable(arena, m->file.path, path, r, error));
    firth_release(job->arena);
    malloc_trim(0); /* the model and the compiler's memory would otherwise stay with the process */
    return FIRTH_OK;
}

firth_status firth_get_runnable(firth_arena *arena, const firth_open_model *m,
                                firth_premises premises, firth_strings uniform,
                                firth_runnable *runnable, firth_error *error) {
    firth_c_job job = m->job;
    job.options.derivative.uniform = uniform;
    job.options.derivative.checks_seeds = true;
    job.arena = firth_child_arena(arena);
    FIRTH_TRY(firth_parse_sources(&job, error));
    if (m->is_interpreted) return import(&job, m, premises, runnable, error);
    FIRTH_TRY(get_compiled(arena, &job, m, premises, runnable, error));
    firth_release(job.arena);
    return FIRTH_OK;
}

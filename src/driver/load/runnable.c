#include "driver/load/runnable.h"

#include "base/pages.h"
#include "driver/load/foresight.h"
#include "driver/load/library.h"
#include "driver/load/loader.h"
#include "driver/load/pieces.h"
#include "driver/load/record.h"
#include "gpu/gpu.h"

#include <sys/mman.h>
#include <unistd.h>

static const char exports[] =
    "__attribute__((visibility(\"default\")))\n"
    "int firth_run_model(const void *host, const void *weights, void *workspace, int threads,\n"
    "                    const long long *sizes, const void *const *inputs, void **results,\n"
    "                    long long (*extents)[8]) {\n"
    "    return firth_model_run(host, weights, workspace, threads, sizes, inputs, results,\n"
    "                           extents);\n"
    "}\n\n"
    "__attribute__((visibility(\"default\")))\n"
    "long long firth_measure_model(int threads, const long long *sizes) {\n"
    "    return firth_model_workspace(threads, sizes);\n"
    "}\n";

/* Ends the entry. The library is at its start, and the record follows the weights. */
typedef struct layout {
    int64_t weights_start, weights_size, record_size;
} layout;

static int64_t record_start(const layout *l) {
    return l->weights_start + l->weights_size;
}

/* Storing */

typedef struct parts {
    firth_linkage linkage;
    const char *exports;
    firth_compiled_program compiled;
    firth_preparer *preparer;
    firth_text library, record;
} parts;

static firth_status start_alone(const firth_c_job *job, const parts *p, firth_cc_run *run,
                                firth_error *error) {
    firth_pieces shares;
    FIRTH_TRY(firth_start_pieces(job, &p->compiled, &shares, error));
    return firth_start_whole(job, &p->compiled, shares, p->exports, run, error);
}

static firth_status start_with_sources(const firth_c_job *job, const parts *p, firth_cc_run *run,
                                       firth_error *error) {
    firth_text code = {.arena = job->arena};
    firth_print_macro_pragmas(&code, &job->options, true);
    firth_print(&code, "%s%s", p->linkage.declarations,
                firth_assemble(job, &p->compiled, p->exports));
    firth_print_macro_pragmas(&code, &job->options, false);
    firth_c_splice(&code, job->unit, 0, NULL);
    firth_print(&code, "\n%s", p->linkage.definitions);
    firth_strings flags;
    FIRTH_TRY(firth_source_flags(job, &flags, error));
    FIRTH_PUSH(job->arena, flags, "-ffp-contract=off");
    return firth_start_cc(job->arena, firth_string(&code), flags, run, error);
}

static firth_status compile(const firth_c_job *job, firth_program *program, parts *p,
                            firth_error *error) {
    p->exports = firth_format(job->arena, "%s\n%s", exports, firth_print_foresight(program));
    FIRTH_TRY(firth_compile_program(program, &job->options, "firth_model", job->progress,
                                    &p->compiled, error));
    p->exports =
        firth_format(job->arena, "%s%s", p->exports,
                     firth_export_number(job->arena, "firth_launches", p->compiled.launches));
    firth_report_stage(job, "running the C compiler");
    firth_cc_run run;
    FIRTH_TRY(
        (firth_calls_sources(p->linkage) ? start_with_sources : start_alone)(job, p, &run, error));
    FIRTH_TRY(firth_build_preparer(job, &p->compiled, &p->preparer, error));
    FIRTH_TRY(firth_finish_cc(&run, error));
    return firth_read_file(job->arena, run.library, &p->library, error);
}

static layout lay_out(const parts *p) {
    int64_t size = p->compiled.weights_size;
    int64_t page = size >= 2 * FIRTH_HUGE_PAGE ? FIRTH_HUGE_PAGE : sysconf(_SC_PAGESIZE);
    return (layout){((int64_t)p->library.length + page - 1) / page * page, size,
                    (int64_t)p->record.length};
}

static void *map_weights(firth_arena *arena, int file, const layout *l, int protection) {
    size_t size = (size_t)l->weights_size;
    void *weights = firth_map_pages(arena, size, protection, MAP_SHARED, file, l->weights_start);
    if (weights) firth_prefer_huge_pages(weights, size);
    return weights;
}

typedef struct filling {
    const firth_program *program;
    const parts *parts;
    void *weights;
    firth_error *error;
} filling;

static firth_status fill(void *data) {
    const filling *f = data;
    return firth_prepare_weights(f->program, &f->parts->compiled, f->parts->preparer, f->weights,
                                 f->error);
}

static firth_status write_weights(const firth_c_job *job, const firth_program *program,
                                  const parts *p, const firth_entry *entry, firth_error *error) {
    layout l = lay_out(p);
    if (!l.weights_size) return FIRTH_OK;
    firth_report_stage(job, "preparing the weights");
    firth_arena *while_mapped = firth_child_arena(job->arena);
    void *weights = map_weights(while_mapped, entry->file, &l, PROT_READ | PROT_WRITE);
    if (!weights) return firth_fail_errno(error, entry->path, "map");
    FIRTH_TRY(firth_fill_file(weights, (size_t)l.weights_size, fill,
                              &(filling){program, p, weights, error}));
    firth_release(while_mapped);
    return FIRTH_OK;
}

firth_status firth_store_runnable(const firth_c_job *job, const char *model, firth_program *program,
                                  firth_linkage linkage, firth_needs needs, const char *path,
                                  firth_error *error) {
    firth_arena *arena = job->arena;
    parts p = {linkage, .record.arena = arena};
    if (!needs.count) FIRTH_TRY(compile(job, program, &p, error));
    firth_transfer_program(&(firth_record){.out = &p.record, .model = model}, program, &needs);
    layout l = lay_out(&p);
    int64_t end = record_start(&l) + l.record_size;

    firth_entry entry;
    FIRTH_TRY(firth_begin_entry(arena, path, end + (int64_t)sizeof l, &entry, error));
    FIRTH_TRY(write_weights(job, program, &p, &entry, error));
    if (!firth_write_at(entry.file, p.library.bytes, p.library.length, 0) ||
        !firth_write_at(entry.file, p.record.bytes, p.record.length, record_start(&l)) ||
        !firth_write_at(entry.file, &l, sizeof l, end))
        return firth_fail_storing(&entry, error);
    return firth_seal_entry(&entry, error);
}

/* Loading */

static firth_status load_code(firth_arena *arena, const char *path, firth_runnable *runnable,
                              firth_error *error) {
    firth_library library;
    FIRTH_TRY(firth_open_library(arena, path, &library, error));
    runnable->uses_openmp = library.uses_openmp;
    runnable->start_team = library.start_team;
    runnable->launches = firth_find_number(&library, "firth_launches");
    firth_error absent;
    firth_find_symbol(&library, "firth_set_globals", (void *)&runnable->set_globals, &absent);
    firth_find_symbol(&library, "firth_foresee_model", (void *)&runnable->foresee, &absent);
    FIRTH_TRY(firth_find_symbol(&library, "firth_run_model", (void *)&runnable->run, error));
    return firth_find_symbol(&library, "firth_measure_model", (void *)&runnable->workspace, error);
}

/* Another module may share the code, and so keep it loaded. */
static void forget_on_gpu(void *weights) {
    firth_gpu_runtime()->forget(weights);
}

static firth_status load_parts(firth_arena *arena, firth_arena *while_open, const char *model,
                               const char *path, firth_runnable *runnable, firth_error *error) {
    firth_entry entry;
    layout l;
    if (!firth_open_entry(while_open, path, &entry) ||
        !firth_read_at(entry.file, &l, sizeof l, entry.length - (int64_t)sizeof l))
        return firth_fail(error, firth_in_file(path), FIRTH_SYSTEM_ERROR,
                          "this entry of the cache is missing or damaged");
    char *record = firth_allocate(while_open, (size_t)l.record_size, 1);
    if (!firth_read_at(entry.file, record, (size_t)l.record_size, record_start(&l)))
        return firth_fail_errno(error, path, "read");
    firth_transfer_program(&(firth_record){.arena = arena, .in = record, .model = model},
                           &runnable->program, &runnable->needs);
    if (runnable->needs.count) return FIRTH_OK;
    if (l.weights_size) runnable->weights = map_weights(arena, entry.file, &l, PROT_READ);
    if (l.weights_size && !runnable->weights) return firth_fail_errno(error, path, "map");
    firth_defer(arena, forget_on_gpu, (void *)runnable->weights);
    return load_code(arena, path, runnable, error);
}

firth_status firth_load_runnable(firth_arena *arena, const char *model, const char *path,
                                 firth_runnable *runnable, firth_error *error) {
    *runnable = (firth_runnable){0};
    firth_arena *while_open = firth_child_arena(arena);
    firth_status status = load_parts(arena, while_open, model, path, runnable, error);
    firth_release(while_open);
    return status;
}

#include "driver/load/library.h"

#include "base/words.h"
#include "driver/load/called_models.h"
#include "driver/load/loader.h"
#include "driver/model.h"
#include "driver/tools/cc.h"
#include "driver/tools/nvcc.h"

#include <inttypes.h>
#include <string.h>

/* With all else hidden, a user's `step` or `y1` cannot be taken for the C library's. What the entry
 * does not need is dropped, so a `main` that calls into other files does no harm. */
static const char entry_only_flags[] =
    "-fvisibility=hidden -ffunction-sections -fdata-sections -Wl,--gc-sections -Wl,-z,defs";

static const char exports[] =
    "\n__attribute__((used, visibility(\"default\")))\n"
    "void firth_call_entry(void **, const long long *, void *), firth_get_defaults(void **);\n";

static bool calls_openmp(const firth_c_job *job) {
    firth_strings files = firth_c_list_files(job->unit);
    FIRTH_EACH (file, files)
        if (strcmp(firth_base_name(*file), "omp.h") == 0) return true;
    return false;
}

const char *firth_plain_flags(const firth_c_job *job, firth_build build) {
    const char *flags = build == FIRTH_REFERENCE ? "-O2 -ffp-contract=off" : "-O3 -march=native";
    return calls_openmp(job) ? firth_format(job->arena, "%s -fopenmp", flags) : flags;
}

static void add_option(firth_arena *arena, firth_strings *flags, const char *option,
                       const char *value) {
    FIRTH_PUSH(arena, *flags, option);
    FIRTH_PUSH(arena, *flags, value);
}

/* Firth's code holds the sources' text, and any other build includes them. */
static void add_sources(const firth_c_job *job, bool holds_text, firth_strings *flags) {
    firth_arena *arena = job->arena;
    const firth_c_sources *sources = &job->options.sources;
    for (int i = 0; i < sources->forced.count && !holds_text; i++)
        add_option(arena, flags, "-include", sources->forced.items[i]);
    FIRTH_EACH (path, sources->paths) {
        if (holds_text)
            add_option(arena, flags, "-iquote", firth_folder_of(arena, *path));
        else
            add_option(arena, flags, "-include", *path);
    }
    FIRTH_EACH (folder, sources->includes)
        add_option(arena, flags, "-I", *folder);
    FIRTH_EACH (definition, sources->defines)
        add_option(arena, flags, "-D", *definition);
    firth_add_all(arena, flags, sources->searches);
    if (sources->standard)
        FIRTH_PUSH(arena, *flags, firth_format(arena, "-std=%s", sources->standard));
}

void firth_add_source_options(const firth_c_job *job, firth_strings *flags) {
    add_sources(job, true, flags);
}

static firth_strings flags_for(const firth_c_job *job, firth_build build) {
    firth_strings flags = {0};
    if (build == FIRTH_TUNED)
        flags =
            firth_tuned_flags(job->arena, &job->options.cpu, job->is_native, job->options.exact);
    else
        firth_add_words(job->arena, &flags, firth_plain_flags(job, build));
    add_sources(job, build == FIRTH_TUNED, &flags);
    return flags;
}

firth_status firth_source_flags(const firth_c_job *job, firth_strings *flags, firth_error *error) {
    *flags = flags_for(job, FIRTH_TUNED);
    firth_add_words(job->arena, flags, entry_only_flags);
    return firth_link_models(job, flags, error);
}

firth_status firth_sources_key(const firth_c_job *job, const firth_cache *cache, firth_key *key,
                               firth_error *error) {
    const firth_c_sources *sources = &job->options.sources;
    *key = firth_mix_all(cache->build, sources->paths);
    *key = firth_mix_all(firth_mix_all(*key, sources->includes), sources->defines);
    *key = firth_mix(*key, sources->standard ? sources->standard : "");
    firth_strings files = firth_c_list_files(job->unit);
    *key = firth_mix_all(*key, files);
    FIRTH_EACH (file, files)
        FIRTH_TRY(firth_mix_file(key, *file, error));
    return firth_mix_compiler(job->arena, key, error);
}

firth_key firth_mix_options(firth_arena *arena, firth_key key, const firth_options *o) {
    firth_text text = {.arena = arena};
    firth_print(&text, "%s %d %d %d %d %d %d %s", o->cpu.name, o->cpu.l1_bytes, o->cpu.l2_bytes,
                o->threads, o->exact, o->strict, o->verify, o->prefix ? o->prefix : "");
    firth_print(&text, " %d %d %d %d %d %d", o->streams, (int)o->watch, (int)o->target,
                (int)o->gpu_form, o->allows_tf32, o->is_eager);
    FIRTH_EACH (size, o->sizes)
        firth_print(&text, " %s=%" PRId64, size->name, size->value);
    const firth_derivative *d = &o->derivative;
    firth_print(&text, " %" PRId64 " %d %d", d->tape_budget, o->is_probe, o->is_promoted);
    const firth_strings lists[] = {o->entries, o->extents, d->vjp,  d->jvp,  d->jacobian,
                                   d->only,    d->uniform, o->only, o->given};
    for (int i = 0; i < FIRTH_COUNT(lists); i++) {
        firth_print(&text, " %d", lists[i].count);
        key = firth_mix_all(key, lists[i]);
    }
    if (o->schedule) key = firth_mix(key, o->schedule->text);
    if (o->target == FIRTH_TARGET_CUDA) key = firth_mix_nvcc(arena, key);
    return firth_mix(key, firth_string(&text));
}

firth_status firth_store_library(firth_arena *arena, const char *path, const char *code,
                                 firth_strings flags, firth_error *error) {
    firth_arena *scratch = firth_child_arena(arena);
    firth_bytes library;
    FIRTH_TRY(firth_compile_library(scratch, firth_system_compiler(scratch), code, flags, &library,
                                    error));
    FIRTH_TRY(firth_store_entry(arena, path, library, error));
    firth_release(scratch);
    return FIRTH_OK;
}

firth_status firth_callable_library(const firth_c_job *job, const firth_cache *cache, firth_key key,
                                    firth_build build, const char *harness, const char **path,
                                    firth_error *error) {
    firth_arena *arena = job->arena;
    firth_strings flags = flags_for(job, build);
    firth_add_words(arena, &flags, entry_only_flags);
    if (job->is_hurried && !job->models.count)
        firth_add_words(arena, &flags, "-fwhole-program -Dmain=firth_main");
    if (!firth_is_for_gpu(&job->options)) firth_forbid_unloading(arena, &flags);
    FIRTH_TRY(firth_link_models(job, &flags, error));
    key = firth_mix(firth_mix_all(key, flags), harness);
    if (build == FIRTH_TUNED) key = firth_mix_options(arena, key, &job->options);
    *path = firth_entry_path(cache, key, ".so");
    if (firth_hold_entry(arena, *path)) return FIRTH_OK;

    firth_report_stage(job, "compiling");
    firth_output output = {.code = ""};
    if (build == FIRTH_TUNED && job->compiled) output = *job->compiled;
    if (build == FIRTH_TUNED && !job->compiled)
        FIRTH_TRY(firth_compile(arena, job->unit, &job->options, &output, error));
    const char *code =
        firth_format(arena, "%s%s%s%s%s", output.code, exports, harness,
                     firth_export_number(arena, "firth_launches", output.launches),
                     firth_export_number(arena, "firth_whole_functions", output.whole_functions));
    return firth_store_library(arena, *path, code, flags, error);
}

firth_status firth_linkable_library(const firth_c_job *job, const char *code, firth_bytes *library,
                                    firth_error *error) {
    firth_strings flags = job->unit ? flags_for(job, FIRTH_TUNED) : firth_model_flags(job);
    /* Functions only: a program that links the library must share its globals. */
    firth_add_words(job->arena, &flags, "-fno-semantic-interposition -Wl,-Bsymbolic-functions");
    if (job->unit || !firth_is_for_gpu(&job->options)) firth_forbid_unloading(job->arena, &flags);
    return firth_compile_library(job->arena, firth_cross_compiler(job->arena, &job->options.cpu),
                                 code, flags, library, error);
}

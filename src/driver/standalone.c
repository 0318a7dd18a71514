#include "driver/standalone.h"

#include "driver/cc.h"
#include "driver/derived.h"
#include "driver/model_cache.h"
#include "driver/prototype.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

enum { ALIGNMENT = 64, LINE_BYTES = 24 };

/* Weights. As numbers in an initialiser they would take the C compiler twenty times as long. */

static void print_literal(firth_text *out, firth_bytes weights) {
    for (size_t i = 0; i < weights.length; i += LINE_BYTES) {
        firth_append(out, "\n\"", 2);
        size_t left = weights.length - i;
        firth_print_escaped(out, weights.start + i, left < LINE_BYTES ? left : LINE_BYTES);
        firth_append(out, "\"", 1);
    }
}

void firth_embed(firth_text *out, const char *declaration, firth_bytes bytes) {
    firth_print(out, "%s[] __attribute__((aligned(%d))) = \"\"", declaration, ALIGNMENT);
    print_literal(out, bytes);
    firth_print(out, ";\n\n");
}

static firth_status include_file(firth_text *out, const char *prefix, firth_bytes weights,
                                 const char *folder, firth_error *error) {
    const char *place;
    FIRTH_TRY(firth_scratch_folder(out->arena, folder, &place, error));
    const char *path = firth_scratch_file(out->arena, place, "weights");
    FIRTH_TRY(firth_write_file(out->arena, path, 1, &weights, error));
    firth_print(out, "__asm__(\".pushsection .rodata\\n.balign %d\\n%s_weights:\\n.incbin \\\"",
                ALIGNMENT, prefix);
    for (const unsigned char *c = (const unsigned char *)path; *c; c++)
        firth_print(out, "\\\\%03o", *c);
    firth_print(out,
                "\\\"\\n.popsection\");\n"
                "extern const char %s_weights[] __attribute__((visibility(\"hidden\")));\n\n",
                prefix);
    return FIRTH_OK;
}

static firth_status make_weights(const firth_c_job *job, const firth_program *program,
                                 const firth_compiled_program *compiled, const char *folder,
                                 firth_bytes *weights, firth_error *error) {
    firth_report_stage(job, "preparing the weights");
    firth_preparer *preparer;
    FIRTH_TRY(firth_build_preparer(job, compiled, folder, &preparer, error));
    char *memory = firth_allocate(job->arena, (size_t)compiled->weights_size + ALIGNMENT, 1);
    memory += -(uintptr_t)memory % ALIGNMENT;
    *weights = (firth_bytes){memory, (size_t)compiled->weights_size};
    return firth_prepare_weights(program, compiled, preparer, memory, error);
}

static firth_status print_weights(firth_text *out, const firth_c_job *job,
                                  const firth_program *program,
                                  const firth_compiled_program *compiled,
                                  firth_standalone_request request, const char *prefix,
                                  firth_error *error) {
    if (request.purpose == FIRTH_TO_READ) {
        firth_print(out,
                    "/* The %" PRId64
                    " bytes of weights are left out here; `firth build` writes them. */\n"
                    "extern const char %s_weights[];\n\n",
                    compiled->weights_size, prefix);
        return FIRTH_OK;
    }
    firth_bytes weights;
    FIRTH_TRY(make_weights(job, program, compiled, request.folder, &weights, error));
    if (request.purpose == FIRTH_TO_COMPILE)
        return include_file(out, prefix, weights, request.folder, error);
    firth_embed(out, firth_format(job->arena, "static const char %s_weights", prefix), weights);
    return FIRTH_OK;
}

/* Code */

/* Gives each name from the prelude a second part: firth_index becomes firth_net_index. */
static void print_set_apart(firth_text *out, const char *code, const char *name) {
    static const char mark[] = "firth_";
    for (const char *start = code, *found; (found = strstr(code, mark));
         code = found + strlen(mark)) {
        bool is_inside = found > start && (isalnum((unsigned char)found[-1]) || found[-1] == '_');
        firth_append(out, code, (size_t)(found - code) + strlen(mark));
        if (!is_inside) firth_print(out, "%s_", name);
    }
    firth_print(out, "%s", code);
}

static firth_status check_shapes(const firth_program *program, firth_error *error) {
    FIRTH_EACH (result, program->results)
        if (result->is_sized_by_data)
            return firth_fail(error, program->location, FIRTH_UNSUPPORTED,
                              "the shape of the result '%s' depends on the inputs' values, so a C "
                              "caller could not give storage for it; use firth_run",
                              result->name);
    return FIRTH_OK;
}

firth_status firth_import_called(const firth_c_job *job, const firth_model_file *file,
                                 firth_program *program, firth_error *error) {
    FIRTH_TRY(firth_import_whole(job, file, program, error));
    FIRTH_TRY(check_shapes(program, error));
    return firth_check_call(job, firth_find_call(job, file), file, program, error);
}

static const char *prefix_of(firth_arena *arena, firth_standalone_request request) {
    return firth_format(arena, "%s_code", request.name);
}

firth_status firth_print_program(firth_text *out, const firth_c_job *job, firth_program *program,
                                 const char *title, const char *more,
                                 firth_standalone_request request, firth_error *error) {
    firth_compiled_program compiled = {0};
    const char *prefix = prefix_of(job->arena, request);
    FIRTH_TRY(
        firth_compile_program(program, &job->options, prefix, job->progress, &compiled, error));
    firth_print(out,
                "/* %s, generated by Firth " FIRTH_VERSION " for %s.\n"
                " * Compile it with -O2 or higher, and with -fopenmp for threads. */\n",
                title, job->options.cpu.name);
    const char *kernels = firth_assemble(job, &compiled, more);
    if (request.shares_file)
        print_set_apart(out, kernels, request.name);
    else
        firth_print(out, "%s", kernels);
    return print_weights(out, job, program, &compiled, request, prefix, error);
}

firth_status firth_make_standalone_program(const firth_c_job *job, firth_program *program,
                                           const char *title, firth_standalone_request request,
                                           firth_standalone *standalone, firth_error *error) {
    firth_text extents = {.arena = job->arena}, code = extents, declarations = extents;
    const char *prefix = prefix_of(job->arena, request);
    FIRTH_TRY(check_shapes(program, error));
    firth_print_extents(&extents, program, prefix);
    FIRTH_TRY(
        firth_print_program(&code, job, program, title, firth_string(&extents), request, error));
    firth_print_functions(&code, program, request.name, prefix, job->options.threads,
                          request.is_static);
    firth_print_declarations(&declarations, program, request.name);
    *standalone = (firth_standalone){{code.bytes, code.length}, firth_string(&declarations)};
    return FIRTH_OK;
}

firth_status firth_make_standalone(const firth_c_job *job, const firth_model_file *file,
                                   firth_standalone_request request, firth_standalone *standalone,
                                   firth_error *error) {
    firth_c_job plain = *job;
    plain.options.derivative = (firth_derivative){0};
    firth_program program;
    FIRTH_TRY(firth_import_called(&plain, file, &program, error));
    const char *title = firth_format(job->arena, "The model %s", request.name);
    return firth_make_standalone_program(job, &program, title, request, standalone, error);
}

firth_status firth_make_standalone_derivative(const firth_c_job *job, const firth_model_file *file,
                                              firth_standalone_request request,
                                              firth_standalone *standalone, firth_error *error) {
    firth_program program;
    FIRTH_TRY(firth_import_whole(job, file, &program, error));
    FIRTH_TRY(firth_derive(job, &program, &(firth_notes){0}, error));
    const char *title = firth_format(job->arena, "The derivative of %s", request.name);
    request.name = firth_format(job->arena, "%s%s", request.name,
                                firth_derivative_suffix(&job->options.derivative));
    request.shares_file = true;
    return firth_make_standalone_program(job, &program, title, request, standalone, error);
}

/* Linking */

static firth_status store_library(const firth_c_job *job, const firth_open_model *model,
                                  const char *name, const char *path, firth_error *error) {
    const char *folder = model->cache.folder;
    firth_standalone made;
    firth_bytes library;
    FIRTH_TRY(firth_make_standalone(
        job, &model->file, (firth_standalone_request){name, folder, .purpose = FIRTH_TO_COMPILE},
        &made, error));
    firth_report_stage(job, "running the C compiler");
    FIRTH_TRY(firth_compile_library(job->arena, folder, made.code.start, firth_model_flags(job),
                                    &library, error));
    FIRTH_TRY(firth_check_unchanged(job->arena, model, error));
    return firth_store_entry(job->arena, path, library, error);
}

/* Under its own name, a model called `step` or `index` would lose to the C library's function. */
static firth_status link_model(firth_c_job job, const firth_model_file *file, firth_strings *flags,
                               firth_error *error) {
    firth_arena *arena = job.arena;
    const char *name = file->name, *wrapped = firth_format(arena, "__wrap_%s", name);
    job.options.sizes.count = 0;
    job.options.derivative = (firth_derivative){0};
    firth_open_model model;
    firth_key key;
    FIRTH_TRY(firth_begin_model(&job, file, false, &model, error));
    FIRTH_TRY(firth_program_key(&job, &model, (firth_premises){0}, &key, error));
    key = firth_mix(key, firth_format(arena, "%s %d", wrapped, job.options.threads));
    const char *path = firth_entry_path(&model.cache, key, ".so");
    FIRTH_PUSH(arena, *flags, path);
    static const char *const endings[] = {"", "_with", "_workspace", "_extent"};
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++)
        FIRTH_PUSH(arena, *flags, firth_format(arena, "-Wl,--wrap=%s%s", name, endings[i]));
    job.arena = firth_child_arena(arena);
    firth_entry entry;
    if (!firth_open_entry(job.arena, path, &entry))
        FIRTH_TRY(store_library(&job, &model, wrapped, path, error));
    firth_release(job.arena);
    return FIRTH_OK;
}

firth_status firth_link_models(const firth_c_job *job, firth_strings *flags, firth_error *error) {
    FIRTH_EACH (file, job->models)
        if (firth_find_call(job, file)) FIRTH_TRY(link_model(*job, file, flags, error));
    return FIRTH_OK;
}

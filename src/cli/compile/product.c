#include "cli/compile/product.h"

#include "driver/built/c_derivative.h"
#include "driver/built/c_fortran.h"
#include "driver/built/network.h"
#include "driver/built/replacing.h"
#include "driver/gpu_file.h"
#include "run/function/program.h"
#include "run/inputs/network.h"

#include <string.h>

/* What is wanted */

bool firth_wants_model(const firth_c_job *job, const firth_model_file *model) {
    FIRTH_EACH (entry, job->options.entries)
        if (firth_find_model(job, *entry) == model) return true;
    return !job->options.entries.count;
}

bool firth_wants_c(const firth_c_job *job, firth_options *options) {
    *options = job->options;
    options->entries = (firth_strings){0};
    FIRTH_EACH (entry, job->options.entries)
        if (!firth_find_model(job, *entry)) FIRTH_PUSH(job->arena, options->entries, *entry);
    return job->unit && (options->entries.count || !job->options.entries.count);
}

/* The parts */

static void add_part(firth_product *p, const firth_standalone *made) {
    FIRTH_PUSH(p->declarations.arena, p->code, made->code);
    firth_print(&p->declarations, "%s\n", made->declarations);
}

static firth_status generate_network(const firth_request *request, firth_product *p,
                                     firth_error *error) {
    const firth_c_job *job = &request->job;
    const firth_network *network = request->network;
    firth_bytes *tables = FIRTH_NEW_ARRAY(job->arena, firth_bytes, network->tables.count);
    FIRTH_TRY(firth_find_tables(job->arena, network, request->inputs.folders, tables, error));
    firth_standalone made;
    FIRTH_TRY(firth_make_standalone_network(job, network, tables, p->file, &made, error));
    add_part(p, &made);
    firth_append(&p->sources, made.sources.start, made.sources.length);
    p->has_c = job->unit;
    return FIRTH_OK;
}

/* A model that C calls has a derivative of its own only if --entry names it. */
static firth_status generate_model(const firth_c_job *job, const firth_model_file *model,
                                   firth_product *p, firth_error *error) {
    firth_standalone_request request = {p->file, .shares_file = p->has_c || job->models.count > 1};
    request.name = !request.shares_file && job->options.prefix ? job->options.prefix : model->name;
    if (strncmp(request.name, "firth", strlen("firth")) == 0 &&
        strchr("_", request.name[strlen("firth")]))
        return firth_fail(error, firth_in_file(model->path), FIRTH_BAD_INPUT,
                          "--name %s would clash with the generated code's own names",
                          request.name);
    firth_standalone made;
    FIRTH_TRY(firth_make_standalone(job, model, request, &made, error));
    add_part(p, &made);
    bool is_entry =
        job->options.entries.count ? firth_wants_model(job, model) : !firth_find_call(job, model);
    if (!is_entry || !firth_has_derivative(&job->options.derivative)) return FIRTH_OK;
    FIRTH_TRY(firth_make_standalone_derivative(job, model, request, &made, error));
    add_part(p, &made);
    return FIRTH_OK;
}

/* Those that --entry names, or else the main one, unless a model is the entry. */
static firth_status list_derived(const firth_c_job *job, firth_strings entries,
                                 firth_c_functions *derived, firth_error *error) {
    const firth_c_function *function;
    if (!firth_has_derivative(&job->options.derivative)) return FIRTH_OK;
    FIRTH_EACH (entry, entries) {
        FIRTH_TRY(firth_find_c_function(job, *entry, &function, error));
        FIRTH_PUSH(job->arena, *derived, *function);
    }
    bool has_entry = entries.count;
    FIRTH_EACH (model, job->models)
        has_entry |= !firth_find_call(job, model);
    if (has_entry) return FIRTH_OK;
    FIRTH_TRY(firth_choose_c_function(job, "", &function, error));
    FIRTH_PUSH(job->arena, *derived, *function);
    return FIRTH_OK;
}

/* `after` gets what must follow the sources. */
static firth_status generate_derivatives(const firth_c_job *job, firth_strings entries,
                                         firth_product *p, firth_text *after, firth_error *error) {
    firth_c_functions derived = {0};
    FIRTH_TRY(list_derived(job, entries, &derived, error));
    FIRTH_EACH (function, derived) {
        firth_c_built built;
        FIRTH_TRY(firth_build_c_derivative(
            job, function, (firth_standalone_request){.file = p->file}, &built, error));
        FIRTH_PUSH(job->arena, p->code, built.before);
        firth_append(after, built.after.start, built.after.length);
        firth_print(&p->derivatives, "%s\n", built.declarations);
    }
    return FIRTH_OK;
}

static firth_status generate_store(const firth_c_job *job, firth_product *p, firth_error *error) {
    firth_text code = {.arena = job->arena};
    FIRTH_TRY(firth_print_store(&code, job, &p->file->store, error));
    FIRTH_PUSH(job->arena, p->code, (firth_bytes){firth_string(&code), code.length});
    if (p->file->store.owner)
        firth_declare_replacing(&p->declarations, &p->file->fortran, job, &p->file->store);
    return FIRTH_OK;
}

static void add_macro_pragmas(const firth_c_job *job, firth_product *p, bool hides) {
    firth_text pragmas = {.arena = job->arena};
    firth_print_macro_pragmas(&pragmas, &job->options, hides);
    FIRTH_PUSH(job->arena, p->code, firth_bytes_of(firth_string(&pragmas)));
}

static firth_status generate_models_and_c(firth_c_job job, firth_product *p, firth_error *error) {
    FIRTH_TRY(firth_keep_weights(&job, &p->file->store, error));
    firth_options options;
    p->has_c = firth_wants_c(&job, &options);
    add_macro_pragmas(&job, p, true);
    FIRTH_EACH (model, job.models)
        if (firth_wants_model(&job, model) || (p->has_c && firth_find_call(&job, model)))
            FIRTH_TRY(generate_model(&job, model, p, error));
    firth_text after = {.arena = job.arena};
    if (p->has_c) FIRTH_TRY(generate_derivatives(&job, options.entries, p, &after, error));
    FIRTH_TRY(generate_store(&job, p, error));
    add_macro_pragmas(&job, p, false);
    if (!p->has_c) return FIRTH_OK;
    firth_output output;
    FIRTH_TRY(firth_compile(job.arena, job.unit, &options, &output, error));
    FIRTH_PUSH(job.arena, p->code, (firth_bytes){output.code, output.sources_at});
    firth_print(&p->sources, "%s%s", output.code + output.sources_at, firth_string(&after));
    if (firth_is_for_gpu(&options) && !output.launches && !p->file->has_programs)
        FIRTH_PUSH(job.arena, p->file->remarks, firth_remark_on_idle_gpu(job.arena, "The C"));
    return FIRTH_OK;
}

/* The whole */

static void add_for_gpu(const firth_c_job *job, firth_product *p,
                        void (*print)(firth_text *, const firth_options *)) {
    firth_text text = {.arena = job->arena};
    if (firth_is_for_gpu(&job->options)) print(&text, &job->options);
    FIRTH_PUSH(job->arena, p->code, firth_bytes_of(firth_string(&text)));
}

static firth_status add_sources(const firth_c_job *job, firth_product *p, firth_error *error) {
    firth_text sources = p->sources;
    if (p->has_c && firth_is_for_nvcc(&job->options)) {
        firth_text earlier = sources = (firth_text){.arena = job->arena};
        firth_print_product(&earlier, p);
        FIRTH_TRY(firth_c_print_as_cxx(&sources, &job->options.sources, firth_string(&earlier),
                                       firth_string(&p->sources), error));
    }
    FIRTH_PUSH(job->arena, p->code, (firth_bytes){firth_string(&sources), sources.length});
    return FIRTH_OK;
}

firth_status firth_make_product(const firth_request *request, firth_weights_place place,
                                firth_product *p, firth_error *error) {
    firth_arena *arena = request->job.arena;
    *p = (firth_product){.declarations.arena = arena,
                         .derivatives.arena = arena,
                         .sources.arena = arena,
                         .file = firth_new_built_file(arena, place)};
    add_for_gpu(&request->job, p, firth_open_gpu_file);
    FIRTH_TRY(request->network ? generate_network(request, p, error)
                               : generate_models_and_c(request->job, p, error));
    add_for_gpu(&request->job, p, firth_close_gpu_file);
    FIRTH_TRY(add_sources(&request->job, p, error));
    if (p->has_c && request->wants_fortran)
        firth_bind_c_sources(&p->file->fortran, request->job.unit);
    return FIRTH_OK;
}

void firth_print_product(firth_text *out, const firth_product *p) {
    FIRTH_EACH (part, p->code)
        firth_append(out, part->start, part->length);
}

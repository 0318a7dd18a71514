/* build, explain and show: the commands that compile without calling anything. */
#include "base/process.h"
#include "cli/commands.h"
#include "cli/progress.h"
#include "cli/report.h"
#include "driver/c_derivative.h"
#include "driver/model.h"
#include "driver/network_standalone.h"
#include "run/c_program.h"
#include "run/network_inputs.h"

#include <ctype.h>
#include <string.h>

/* What is wanted */

static bool wants_model(const firth_c_job *job, const firth_model_file *model) {
    FIRTH_EACH (entry, job->options.entries)
        if (firth_find_model(job, *entry) == model) return true;
    return !job->options.entries.count;
}

/* The options for the C sources. False if the entries are all models. */
static bool wants_c(const firth_c_job *job, firth_options *options) {
    *options = job->options;
    options->entries = (firth_strings){0};
    FIRTH_EACH (entry, job->options.entries)
        if (!firth_find_model(job, *entry)) FIRTH_PUSH(job->arena, options->entries, *entry);
    return job->unit && (options->entries.count || !job->options.entries.count);
}

/* build */

/* Models and networks come first, where the macros of the C sources cannot reach them. */
typedef struct product {
    FIRTH_LIST(firth_bytes) code;
    firth_text declarations; /* of those */
    firth_text derivatives;  /* the declarations that follow those of the C sources */
    bool has_c;
} product;

static firth_status generate_network(const firth_request *request, firth_standalone_request wanted,
                                     product *p, firth_error *error) {
    const firth_c_job *job = &request->job;
    const firth_network *network = request->network;
    firth_bytes *tables = FIRTH_NEW_ARRAY(job->arena, firth_bytes, network->tables.count);
    FIRTH_TRY(firth_find_tables(job->arena, network, request->inputs.folders, tables, error));
    firth_standalone made;
    FIRTH_TRY(firth_make_standalone_network(job, network, tables, wanted, &made, error));
    *p = (product){.declarations.arena = job->arena, .has_c = job->unit};
    FIRTH_PUSH(job->arena, p->code, made.code);
    firth_print(&p->declarations, "%s\n", made.declarations);
    return FIRTH_OK;
}

static void add_part(product *p, const firth_standalone *made) {
    FIRTH_PUSH(p->declarations.arena, p->code, made->code);
    firth_print(&p->declarations, "%s\n", made->declarations);
}

/* A model that C calls has a derivative of its own only if --entry names it. */
static firth_status generate_model(const firth_c_job *job, const firth_model_file *model,
                                   firth_standalone_request request, product *p,
                                   firth_error *error) {
    request.shares_file = p->has_c || job->models.count > 1;
    request.name = !request.shares_file && job->options.prefix ? job->options.prefix : model->name;
    firth_standalone made;
    FIRTH_TRY(firth_make_standalone(job, model, request, &made, error));
    add_part(p, &made);
    bool is_entry =
        job->options.entries.count ? wants_model(job, model) : !firth_find_call(job, model);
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
    FIRTH_TRY(firth_choose_c_function(job, &function, error));
    FIRTH_PUSH(job->arena, *derived, *function);
    return FIRTH_OK;
}

static firth_status generate_c(const firth_c_job *job, const firth_options *options,
                               firth_standalone_request request, product *p, firth_error *error) {
    firth_c_functions derived = {0};
    firth_text after = p->derivatives = (firth_text){.arena = job->arena};
    FIRTH_TRY(list_derived(job, options->entries, &derived, error));
    FIRTH_EACH (function, derived) {
        firth_c_built built;
        FIRTH_TRY(firth_build_c_derivative(job, function, request, &built, error));
        FIRTH_PUSH(job->arena, p->code, built.before);
        firth_append(&after, built.after.start, built.after.length);
        firth_print(&p->derivatives, "%s\n", built.declarations);
    }
    firth_output output;
    FIRTH_TRY(firth_compile(job->arena, job->unit, options, &output, error));
    FIRTH_PUSH(job->arena, p->code, firth_bytes_of(output.code));
    FIRTH_PUSH(job->arena, p->code, firth_bytes_of(firth_string(&after)));
    return FIRTH_OK;
}

static firth_status generate(const firth_request *request, const char *folder,
                             firth_purpose purpose, product *p, firth_error *error) {
    if (request->network)
        return generate_network(request, (firth_standalone_request){.folder = folder, purpose}, p,
                                error);
    const firth_c_job *job = &request->job;
    firth_options options;
    *p = (product){.declarations.arena = job->arena, .has_c = wants_c(job, &options)};
    FIRTH_EACH (model, job->models) {
        if (!wants_model(job, model) && !(p->has_c && firth_find_call(job, model))) continue;
        FIRTH_TRY(generate_model(job, model, (firth_standalone_request){.folder = folder, purpose},
                                 p, error));
    }
    if (!p->has_c) return FIRTH_OK;
    return generate_c(job, &options, (firth_standalone_request){.folder = folder, purpose}, p,
                      error);
}

static void print_code(firth_text *out, const product *p) {
    FIRTH_EACH (part, p->code)
        firth_append(out, part->start, part->length);
}

/* Ours would replace the user's header, or be found before it when the output is compiled. */
static bool would_hide_header(const firth_c_job *job, const char *header) {
    firth_strings files = firth_files_read(job);
    FIRTH_EACH (file, files) {
        if (firth_is_same_file(*file, header)) return true;
        bool is_system = strstr(*file, "/usr/include/") || strstr(*file, "/usr/lib/");
        if (!is_system && strcmp(firth_base_name(*file), firth_base_name(header)) == 0) return true;
    }
    return false;
}

static const char *include_guard(firth_arena *arena, const char *header) {
    firth_text guard = {.arena = arena};
    firth_print(&guard, "FIRTH_BUILT_");
    for (const unsigned char *c = (const unsigned char *)firth_base_name(header); *c; c++)
        firth_print(&guard, "%c", isalnum(*c) ? toupper(*c) : '_');
    return firth_string(&guard);
}

static void print_entries(firth_text *out, const char *declarations, const char *guard) {
    firth_print(
        out,
        "#ifndef %s_ENTRIES\n#define %s_ENTRIES\n\n#include <stdbool.h>\n#include <stdint.h>\n\n"
        "#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n%s#ifdef __cplusplus\n}\n#endif\n\n#endif\n",
        guard, guard, declarations);
}

/* The draft stays empty if there is to be no header. */
static firth_status draft_header(const firth_c_job *job, const product *p, const char *output,
                                 firth_draft *draft, firth_error *error) {
    int stem = (int)(strlen(output) - strlen(firth_extension(output)));
    const char *path = firth_format(job->arena, "%.*s.h", stem, output);
    *draft = (firth_draft){0};
    if (would_hide_header(job, path)) {
        fprintf(stderr, "%s: note: not written, since the sources include a header of this name\n",
                path);
        return FIRTH_OK;
    }
    firth_text text = {.arena = job->arena};
    const char *guard = include_guard(job->arena, path);
    if (p->declarations.length) print_entries(&text, firth_string(&p->declarations), guard);
    if (p->has_c) firth_c_print_header(&text, job->unit, guard);
    if (p->derivatives.length)
        print_entries(&text, firth_string(&p->derivatives),
                      firth_format(job->arena, "%s_DERIVED", guard));
    return firth_draft_file(job->arena, path, 1, &(firth_bytes){text.bytes, text.length}, draft,
                            error);
}

static firth_status compile_library(const firth_c_job *job, const char *folder, product *p,
                                    firth_error *error) {
    firth_text code = {.arena = job->arena};
    print_code(&code, p);
    firth_report_stage(job, "running the C compiler");
    p->code.count = 1;
    return firth_linkable_library(job, firth_string(&code), folder, p->code.items, error);
}

firth_status firth_perform_build(const firth_request *request, firth_error *error) {
    const firth_c_job *job = &request->job;
    const char *path = request->output, *folder = firth_folder_of(job->arena, path);
    bool is_library = strcmp(firth_extension(path), ".so") == 0;
    FIRTH_TRY(firth_protect_sources(job, path, error));
    product p;
    FIRTH_TRY(generate(request, folder, is_library ? FIRTH_TO_COMPILE : FIRTH_TO_KEEP, &p, error));
    if (is_library) FIRTH_TRY(compile_library(job, folder, &p, error));
    firth_clear_progress(job->progress);
    firth_draft code, header;
    FIRTH_TRY(firth_draft_file(job->arena, path, p.code.count, p.code.items, &code, error));
    FIRTH_TRY(draft_header(job, &p, path, &header, error));
    FIRTH_TRY(firth_publish(&header, error));
    return firth_publish(&code, error);
}

/* explain */

static firth_status explain_model(const firth_c_job *job, const firth_model_file *model,
                                  firth_error *error) {
    firth_program program;
    firth_compiled_program compiled = {0};
    FIRTH_TRY(firth_import_whole(job, model, &program, error));
    FIRTH_TRY(firth_compile_program(&program, &job->options, model->name, job->progress, &compiled,
                                    error));
    firth_clear_progress(job->progress);
    firth_print_notes(compiled.notes, model->path);
    if (!compiled.notes.count) printf("%s: there are no nodes\n", model->path);
    return FIRTH_OK;
}

static firth_status explain_network(const firth_request *request, firth_error *error) {
    firth_text text = {.arena = request->job.arena};
    firth_status status = firth_explain_network(&text, &request->job, request->network, error);
    firth_clear_progress(request->job.progress);
    fputs(firth_string(&text), stdout);
    const firth_error *obstacle = request->network->obstacle;
    if (obstacle && status == FIRTH_OK) firth_print_softly(stdout, "note: it cannot run", obstacle);
    return status;
}

firth_status firth_perform_explain(const firth_request *request, firth_error *error) {
    const firth_c_job *job = &request->job;
    if (firth_has_derivative(&job->options.derivative))
        return firth_explain_derivative(request, error);
    if (request->network) return explain_network(request, error);
    FIRTH_EACH (model, job->models)
        if (wants_model(job, model)) FIRTH_TRY(explain_model(job, model, error));
    firth_options options;
    if (!wants_c(job, &options)) return FIRTH_OK;
    firth_output output;
    FIRTH_TRY(firth_compile(job->arena, job->unit, &options, &output, error));
    FIRTH_EACH (loop, output.loops)
        printf("%s:%d:%d: %s: %s\n", loop->location.file, loop->location.line,
               loop->location.column, loop->function, loop->text);
    if (!output.loops.count && !job->models.count) puts("There are no loops.");
    return FIRTH_OK;
}

/* show */

static firth_status draw(firth_text *text, firth_error *error) {
    firth_command dot = {.role = "Graphviz's program",
                         .advice = "install Graphviz, or use --as dot",
                         .input = {text->bytes, text->length}};
    FIRTH_PUSH(text->arena, dot.words, "dot");
    FIRTH_PUSH(text->arena, dot.words, "-Tsvg");
    return firth_run_command(text->arena, &dot, text, error);
}

static firth_status render_code(const firth_request *request, firth_text *text,
                                firth_error *error) {
    product p;
    FIRTH_TRY(generate(request, NULL, FIRTH_TO_READ, &p, error));
    print_code(text, &p);
    return FIRTH_OK;
}

/* A pass is a model's if there is a model, so the C sources are then left out. */
static firth_status render_view(const firth_request *request, firth_view view, firth_text *text,
                                firth_error *error) {
    const firth_c_job *job = &request->job;
    if (firth_has_derivative(&job->options.derivative))
        return firth_show_derivative(request, view, text, error);
    if (request->network) return firth_show_network(text, job, request->network, view, error);
    FIRTH_EACH (model, job->models) {
        if (!wants_model(job, model)) continue;
        firth_program program;
        FIRTH_TRY(firth_import_whole(job, model, &program, error));
        FIRTH_TRY(firth_show_program(text, &program, &job->options, view, request->after, error));
    }
    firth_options options;
    if (!wants_c(job, &options) || (request->after && text->length)) return FIRTH_OK;
    return firth_show(text, job->unit, &options, view, request->after, error);
}

static firth_status render(const firth_request *request, firth_text *text, firth_error *error) {
    const char *name = request->view;
    if (strcmp(name, "c") == 0) return render_code(request, text, error);
    firth_view view = strcmp(name, "ir") == 0         ? FIRTH_VIEW_IR
                      : strcmp(name, "schedule") == 0 ? FIRTH_VIEW_SCHEDULE
                      : strcmp(name, "plan") == 0     ? FIRTH_VIEW_PLAN
                                                      : FIRTH_VIEW_DOT;
    FIRTH_TRY(render_view(request, view, text, error));
    return strcmp(name, "svg") == 0 ? draw(text, error) : FIRTH_OK;
}

firth_status firth_perform_show(const firth_request *request, firth_error *error) {
    if (request->output) FIRTH_TRY(firth_protect_sources(&request->job, request->output, error));
    firth_text text = {.arena = request->job.arena};
    FIRTH_TRY(render(request, &text, error));
    firth_clear_progress(request->job.progress);
    if (request->output)
        return firth_write_file(text.arena, request->output, 1,
                                &(firth_bytes){text.bytes, text.length}, error);
    fputs(firth_string(&text), stdout);
    return FIRTH_OK;
}

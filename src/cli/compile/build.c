/* build: the code, and the files that go with it. None appears before all are ready. */
#include "base/draft.h"
#include "cli/commands.h"
#include "cli/compile/product.h"
#include "cli/paths.h"
#include "cli/report/progress.h"
#include "driver/built/replacing.h"
#include "driver/tools/footprint.h"
#include "run/function/program.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

typedef struct builder {
    const firth_request *request;
    const firth_c_job *job;
    firth_product product;
    FIRTH_LIST(firth_draft) drafts;
    firth_error *error;
} builder;

static firth_status add_draft(builder *b, const char *path, int count, const firth_bytes *parts) {
    FIRTH_TRY(firth_protect_sources(b->job, path, b->error));
    FIRTH_EACH (other, b->drafts)
        if (firth_would_be_same_file(b->job->arena, other->path, path))
            return firth_fail(b->error, firth_in_file(path), FIRTH_BAD_INPUT,
                              "two outputs would have this name");
    firth_draft draft;
    FIRTH_TRY(firth_draft_file(b->job->arena, path, count, parts, &draft, b->error));
    FIRTH_PUSH(b->job->arena, b->drafts, draft);
    return FIRTH_OK;
}

static firth_status add_text(builder *b, const char *path, const firth_text *text) {
    return add_draft(b, path, 1, &(firth_bytes){text->bytes, text->length});
}

static const char *beside_output(const builder *b, const char *ending) {
    return firth_with_ending(b->job->arena, b->request->output, ending);
}

/* The header */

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
        "#ifndef %s_ENTRIES\n#define %s_ENTRIES\n\n#include <stdbool.h>\n#include "
        "<stddef.h>\n#include <stdint.h>\n\n"
        "#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n%s#ifdef __cplusplus\n}\n#endif\n\n#endif\n",
        guard, guard, declarations);
}

static firth_status draft_header(builder *b) {
    const firth_c_job *job = b->job;
    const firth_product *p = &b->product;
    const char *path = beside_output(b, ".h");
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
    return add_text(b, path, &text);
}

/* The other files */

static void print_notes(const char *path, firth_strings notes) {
    FIRTH_EACH (note, notes)
        fprintf(stderr, "%s: note: %s\n", path, *note);
}

/* A module cannot have the name of its own function, and net.c usually defines `net`. */
static firth_status draft_fortran(builder *b) {
    const firth_fortran_module *module = &b->product.file->fortran;
    const char *path = beside_output(b, ".f90");
    firth_text text = {.arena = b->job->arena};
    firth_print_fortran(&text, module, firth_base_name(beside_output(b, "_mod")));
    print_notes(path, module->omissions);
    return add_text(b, path, &text);
}

static firth_status draft_weights(builder *b, const firth_weight_store *store) {
    firth_byte_parts parts;
    FIRTH_TRY(firth_make_weights_file(store->inventory, b->request->weights, &parts, b->error));
    return add_draft(b, b->request->weights, parts.count, parts.items);
}

/* The file depends on the models alone, so nothing is compiled. */
static firth_status draft_weights_alone(builder *b) {
    firth_c_job job = *b->job;
    firth_weight_store store = {0};
    FIRTH_TRY(firth_keep_weights(&job, &store, b->error));
    return draft_weights(b, &store);
}

static void print_for_make(firth_text *out, const char *path) {
    for (; *path; path++)
        firth_print(out, *path == '$' ? "$%c" : strchr(" \t#", *path) ? "\\%c" : "%c", *path);
}

static firth_status add_external_data(const builder *b, firth_strings *files) {
    firth_arena *arena = b->job->arena;
    FIRTH_EACH (file, b->job->models) {
        const firth_onnx_model *model;
        firth_strings names;
        FIRTH_TRY(firth_read_model(arena, file, &model, b->error));
        FIRTH_TRY(firth_onnx_list_files(model, &names, b->error));
        FIRTH_EACH (name, names)
            FIRTH_PUSH(arena, *files,
                       firth_format(arena, "%s/%s", firth_folder_of(arena, file->path), *name));
    }
    return FIRTH_OK;
}

/* A rule for make: the output depends on every file that the sources brought in. */
static firth_status draft_dependencies(builder *b) {
    const firth_request *r = b->request;
    firth_strings files = firth_files_read(b->job);
    FIRTH_TRY(add_external_data(b, &files));
    firth_text rule = {.arena = b->job->arena};
    print_for_make(&rule, r->output ? r->output : r->weights);
    firth_print(&rule, ":");
    FIRTH_EACH (file, files) {
        if (strchr(*file, '\n'))
            return firth_fail(b->error, firth_in_file(r->depfile), FIRTH_UNSUPPORTED,
                              "a rule cannot name the file %s", firth_printable(rule.arena, *file));
        firth_print(&rule, " \\\n  ");
        print_for_make(&rule, *file);
    }
    firth_print(&rule, "\n");
    return add_text(b, r->depfile, &rule);
}

/* The code */

static const char *whole_code(const builder *b) {
    firth_text code = {.arena = b->job->arena};
    firth_print_product(&code, &b->product);
    return firth_string(&code);
}

static firth_status draft_code(builder *b, bool is_library) {
    const char *path = b->request->output;
    if (!is_library) return add_draft(b, path, b->product.code.count, b->product.code.items);
    firth_bytes library;
    firth_report_stage(b->job, "running the C compiler");
    FIRTH_TRY(firth_linkable_library(b->job, whole_code(b), &library, b->error));
    return add_draft(b, path, 1, &library);
}

/* Weights that are apart are in flash as a file, and in RAM once they are prepared. */
static firth_status describe_footprint(const builder *b, firth_text *out) {
    const firth_weight_store *store = &b->product.file->store;
    firth_footprint f;
    firth_report_stage(b->job, "measuring the code");
    FIRTH_TRY(firth_measure_footprint(b->job, whole_code(b), &f, b->error));
    bool is_apart = store->place == FIRTH_APART;
    int64_t statics = f.initialised + f.zeroed,
            prepared = is_apart ? firth_prepared_bytes(store) : 0;
    int64_t weights = is_apart ? store->inventory->size : store->size;
    int64_t code = f.constant + f.initialised - (is_apart ? 0 : weights);
    firth_print(out, "RAM:   %" PRId64 " bytes (", prepared + statics + f.stack);
    if (is_apart) firth_print(out, "%" PRId64 " of prepared weights, ", prepared);
    firth_print(out, "%" PRId64 " static, and at most %" PRId64 " of stack)\n", statics, f.stack);
    firth_print(out,
                "flash: %" PRId64 " bytes (%" PRId64 " of weights, and %" PRId64
                " of code and constants)\n",
                weights + code, weights, code);
    firth_print(out, "as %s -O2 compiles it, without the C library\n", f.compiler);
    return FIRTH_OK;
}

static firth_status draft_output(builder *b, firth_text *summary) {
    const firth_request *r = b->request;
    bool is_library = strcmp(firth_extension(r->output), ".so") == 0;
    firth_weights_place place = r->weights   ? FIRTH_APART
                                : is_library ? FIRTH_IN_SCRATCH
                                             : FIRTH_IN_TEXT;
    FIRTH_TRY(firth_protect_sources(b->job, r->output, b->error));
    FIRTH_TRY(firth_make_product(r, place, &b->product, b->error));
    const firth_built_file *file = b->product.file;
    if (r->weights && !file->store.owner)
        return firth_fail(b->error, firth_in_file(r->weights), FIRTH_BAD_INPUT,
                          "the output has no model, so it has no weights to write");
    FIRTH_TRY(draft_code(b, is_library));
    if (b->job->options.is_small) FIRTH_TRY(describe_footprint(b, summary));
    firth_clear_progress(b->job->progress);
    print_notes(r->output, file->remarks);
    FIRTH_TRY(draft_header(b));
    if (r->wants_fortran) FIRTH_TRY(draft_fortran(b));
    return r->weights ? draft_weights(b, &file->store) : FIRTH_OK;
}

static firth_status check_captured(const firth_c_job *job, firth_error *error) {
    const char *name = job->options.capture.function;
    const firth_c_function *function;
    if (!name) return FIRTH_OK;
    firth_options own;
    if (firth_wants_c(job, &own)) return firth_find_c_function(job, name, &function, error);
    return firth_fail(error, FIRTH_NOWHERE, FIRTH_BAD_INPUT,
                      "--capture is for a C function, and the output has none");
}

firth_status firth_perform_build(const firth_request *request, firth_error *error) {
    builder b = {request, &request->job, .error = error};
    firth_text summary = {.arena = b.job->arena};
    FIRTH_TRY(check_captured(b.job, error));
    FIRTH_TRY(request->output ? draft_output(&b, &summary) : draft_weights_alone(&b));
    if (request->depfile) FIRTH_TRY(draft_dependencies(&b));
    FIRTH_TRY(firth_publish_all(b.job->arena, b.drafts.count, b.drafts.items, error));
    fputs(firth_string(&summary), stdout);
    return FIRTH_OK;
}

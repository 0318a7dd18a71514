/* build, explain and show: the commands that compile without calling anything. */
#include "base/process.h"
#include "cli/commands.h"

#include <ctype.h>
#include <string.h>

static firth_status protect_sources(const firth_c_job *job, const char *path, firth_error *error) {
    firth_strings files = firth_c_list_files(job->unit);
    FIRTH_EACH (file, files)
        if (firth_is_same_file(*file, path))
            return firth_fail(error, firth_in_file(path), FIRTH_BAD_INPUT,
                              "the output would overwrite a source; choose another name");
    return FIRTH_OK;
}

/* Ours would replace the user's header, or be found before it when the output is compiled. */
static bool would_hide_header(const firth_c_job *job, const char *header) {
    firth_strings files = firth_c_list_files(job->unit);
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

/* The draft stays empty if there is to be no header. */
static firth_status draft_header(const firth_c_job *job, const char *output, firth_draft *draft,
                                 firth_error *error) {
    int stem = (int)(strlen(output) - strlen(firth_extension(output)));
    const char *path = firth_format(job->arena, "%.*s.h", stem, output);
    *draft = (firth_draft){0};
    if (would_hide_header(job, path)) {
        fprintf(stderr, "%s: note: not written, since the sources include a header of this name\n",
                path);
        return FIRTH_OK;
    }
    firth_text text = {.arena = job->arena};
    firth_c_print_header(&text, job->unit, include_guard(job->arena, path));
    return firth_draft_file(job->arena, path, 1, &(firth_bytes){text.bytes, text.length}, draft,
                            error);
}

firth_status firth_perform_build(const firth_request *request, firth_error *error) {
    const firth_c_job *job = &request->job;
    const char *path = request->output;
    FIRTH_TRY(protect_sources(job, path, error));
    firth_output output;
    FIRTH_TRY(firth_compile(job->arena, job->unit, &job->options, &output, error));
    firth_bytes contents = firth_bytes_of(output.code);
    if (strcmp(firth_extension(path), ".so") == 0)
        FIRTH_TRY(firth_linkable_library(job, output.code, firth_folder_of(job->arena, path),
                                         &contents, error));
    firth_draft code, header;
    FIRTH_TRY(firth_draft_file(job->arena, path, 1, &contents, &code, error));
    FIRTH_TRY(draft_header(job, path, &header, error));
    FIRTH_TRY(firth_publish(&header, error));
    return firth_publish(&code, error);
}

firth_status firth_perform_explain(const firth_request *request, firth_error *error) {
    const firth_c_job *job = &request->job;
    firth_output output;
    FIRTH_TRY(firth_compile(job->arena, job->unit, &job->options, &output, error));
    FIRTH_EACH (loop, output.loops)
        printf("%s:%d:%d: %s: %s\n", loop->location.file, loop->location.line,
               loop->location.column, loop->function, loop->text);
    if (!output.loops.count) puts("There are no loops.");
    return FIRTH_OK;
}

static firth_status draw(firth_text *text, firth_error *error) {
    firth_command dot = {.role = "Graphviz's program",
                         .advice = "install Graphviz, or use --as dot",
                         .input = {text->bytes, text->length}};
    FIRTH_PUSH(text->arena, dot.words, "dot");
    FIRTH_PUSH(text->arena, dot.words, "-Tsvg");
    return firth_run_command(text->arena, &dot, text, error);
}

static firth_status render(const firth_request *request, firth_text *text, firth_error *error) {
    const firth_c_job *job = &request->job;
    const char *name = request->view;
    if (strcmp(name, "c") == 0) {
        firth_output output;
        FIRTH_TRY(firth_compile(job->arena, job->unit, &job->options, &output, error));
        firth_append(text, output.code, strlen(output.code));
        return FIRTH_OK;
    }
    firth_view view = strcmp(name, "ir") == 0         ? FIRTH_VIEW_IR
                      : strcmp(name, "schedule") == 0 ? FIRTH_VIEW_SCHEDULE
                      : strcmp(name, "plan") == 0     ? FIRTH_VIEW_PLAN
                                                      : FIRTH_VIEW_DOT;
    FIRTH_TRY(firth_show(text, job->unit, &job->options, view, request->after, error));
    return strcmp(name, "svg") == 0 ? draw(text, error) : FIRTH_OK;
}

firth_status firth_perform_show(const firth_request *request, firth_error *error) {
    if (request->output) FIRTH_TRY(protect_sources(&request->job, request->output, error));
    firth_text text = {.arena = request->job.arena};
    FIRTH_TRY(render(request, &text, error));
    if (request->output)
        return firth_write_file(text.arena, request->output, 1,
                                &(firth_bytes){text.bytes, text.length}, error);
    fputs(firth_string(&text), stdout);
    return FIRTH_OK;
}

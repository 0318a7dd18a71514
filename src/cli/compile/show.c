/* show: views of what would be compiled. */
#include "base/draft.h"
#include "base/process.h"
#include "cli/commands.h"
#include "cli/compile/product.h"
#include "cli/report/progress.h"
#include "driver/network/subject.h"
#include "run/function/program.h"

#include <string.h>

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
    firth_product p;
    FIRTH_TRY(firth_make_product(request, FIRTH_LEFT_OUT, &p, error));
    firth_print_product(text, &p);
    return FIRTH_OK;
}

/* On a GPU it is a program, but its drawing is still of its processes. */
static firth_status render_network(const firth_request *request, firth_view view, firth_text *text,
                                   firth_error *error) {
    const firth_c_job *job = &request->job;
    if (!firth_is_for_gpu(&job->options) || (view == FIRTH_VIEW_DOT && !request->after))
        return firth_show_network(text, job, request->network, view, error);
    firth_network_subject subject;
    FIRTH_TRY(firth_make_network_subject(job, request->network, &subject, error));
    return firth_show_program(text, subject.program, &job->options, view, request->after, error);
}

/* A pass is a model's if there is a model, so the C sources are then left out. */
static firth_status render_view(const firth_request *request, firth_view view, firth_text *text,
                                firth_error *error) {
    const firth_c_job *job = &request->job;
    if (firth_has_derivative(&job->options.derivative))
        return firth_show_derivative(request, view, text, error);
    if (request->network) return render_network(request, view, text, error);
    if (view == FIRTH_VIEW_SCHEDULE) firth_print(text, "%s", firth_schedule_heading);
    FIRTH_EACH (model, job->models) {
        if (!firth_wants_model(job, model)) continue;
        firth_program program;
        FIRTH_TRY(firth_import_whole(job, model, &program, error));
        FIRTH_TRY(firth_show_program(text, &program, &job->options, view, request->after, error));
    }
    firth_options options;
    if (!firth_wants_c(job, &options) || (request->after && text->length)) return FIRTH_OK;
    return firth_show(text, job->unit, &options, view, request->after, error);
}

/* In a comment. XML allows none before its declaration, so a picture's comes last. */
static void mark_as_unstable(firth_text *text, bool is_picture) {
    static const char mark[] = "Unstable: this view may change in any release of Firth.";
    const char *view = firth_string(text);
    *text = (firth_text){.arena = text->arena};
    if (is_picture)
        firth_print(text, "%s<!-- %s -->\n", view, mark);
    else
        firth_print(text, "// %s\n%s", mark, view);
}

static firth_status render(const firth_request *request, firth_text *text, firth_error *error) {
    const char *name = request->view;
    if (strcmp(name, "c") == 0) return render_code(request, text, error);
    firth_view view = strcmp(name, "ir") == 0         ? FIRTH_VIEW_IR
                      : strcmp(name, "schedule") == 0 ? FIRTH_VIEW_SCHEDULE
                      : strcmp(name, "plan") == 0     ? FIRTH_VIEW_PLAN
                                                      : FIRTH_VIEW_DOT;
    FIRTH_TRY(render_view(request, view, text, error));
    if (view == FIRTH_VIEW_SCHEDULE) return FIRTH_OK;
    bool is_picture = strcmp(name, "svg") == 0;
    if (is_picture) FIRTH_TRY(draw(text, error));
    mark_as_unstable(text, is_picture);
    return FIRTH_OK;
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

/* explain and show: the commands that say what would be compiled. */
#include "base/draft.h"
#include "base/process.h"
#include "cli/commands.h"
#include "cli/compile/product.h"
#include "cli/report/progress.h"
#include "cli/report/report.h"
#include "driver/network/subject.h"
#include "run/c_program.h"

#include <string.h>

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

static firth_status explain_network_on_gpu(const firth_request *request, firth_error *error) {
    const firth_c_job *job = &request->job;
    firth_network_subject subject;
    firth_compiled_program compiled = {0};
    FIRTH_TRY(firth_make_network_subject(job, request->network, &subject, error));
    FIRTH_TRY(firth_compile_program(subject.program, &job->options, "firth", job->progress,
                                    &compiled, error));
    firth_clear_progress(job->progress);
    firth_print_notes(subject.program->code->notes, job->network);
    firth_print_notes(compiled.notes, job->network);
    return FIRTH_OK;
}

static firth_status explain_network(const firth_request *request, firth_error *error) {
    firth_text text = {.arena = request->job.arena};
    firth_status status = firth_explain_network(&text, &request->job, request->network, error);
    firth_clear_progress(request->job.progress);
    fputs(firth_string(&text), stdout);
    const firth_error *obstacle = request->network->obstacle;
    if (obstacle && status == FIRTH_OK) firth_print_softly(stdout, "note: it cannot run", obstacle);
    if (obstacle || status != FIRTH_OK || !firth_is_for_gpu(&request->job.options)) return status;
    return explain_network_on_gpu(request, error);
}

firth_status firth_perform_explain(const firth_request *request, firth_error *error) {
    const firth_c_job *job = &request->job;
    if (firth_has_derivative(&job->options.derivative))
        return firth_explain_derivative(request, error);
    if (request->network) return explain_network(request, error);
    FIRTH_EACH (model, job->models)
        if (firth_wants_model(job, model)) FIRTH_TRY(explain_model(job, model, error));
    firth_options options;
    if (!firth_wants_c(job, &options)) return FIRTH_OK;
    firth_output output;
    FIRTH_TRY(firth_compile(job->arena, job->unit, &options, &output, error));
    firth_text report = {.arena = job->arena};
    firth_print_loops(&report, &output);
    fputs(firth_string(&report), stdout);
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

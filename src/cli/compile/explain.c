/* explain: what would become of each loop, node or process. */
#include "cli/commands.h"
#include "cli/compile/product.h"
#include "cli/report/progress.h"
#include "cli/report/report.h"
#include "driver/network/subject.h"
#include "run/function/program.h"

static firth_status explain_model(const firth_c_job *job, const firth_model_file *model,
                                  firth_error *error) {
    firth_program program;
    firth_compiled_program compiled = {0};
    FIRTH_TRY(firth_import_whole(job, model, &program, error));
    FIRTH_TRY(firth_compile_program(&program, &job->options, model->name, job->progress, &compiled,
                                    error));
    firth_clear_progress(job->progress);
    firth_print_notes(job->arena, compiled.notes, model->path);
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
    firth_print_notes(job->arena, subject.program->code->notes, job->network);
    firth_print_notes(job->arena, compiled.notes, job->network);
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

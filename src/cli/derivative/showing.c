/* explain and show, when a derivative is asked for. */
#include "cli/commands.h"
#include "cli/derivative/derivative.h"
#include "cli/report/progress.h"
#include "cli/report/report.h"
#include "driver/derived.h"
#include "driver/function/subject.h"
#include "driver/model.h"
#include "driver/network/subject.h"
#include "run/function/program.h"

#include <stdlib.h>

firth_status firth_make_subject(const firth_request *request, const char *function,
                                bool knows_lengths, firth_program *subject, firth_error *error) {
    const firth_c_job *job = &request->job;
    if (request->model) return firth_import_whole(job, request->model, subject, error);
    if (request->network) {
        firth_network_subject made;
        FIRTH_TRY(firth_make_network_subject(job, request->network, &made, error));
        *subject = *made.program;
        return FIRTH_OK;
    }
    const firth_c_function *found;
    firth_c_subject made;
    FIRTH_TRY(function ? firth_find_c_function(job, function, &found, error)
                       : firth_choose_c_function(job, "", &found, error));
    FIRTH_TRY(firth_make_c_subject(job, found, knows_lengths, &made, error));
    *subject = *made.program;
    return FIRTH_OK;
}

typedef struct derived {
    firth_program program;
    firth_notes notes;
} derived;

static firth_status derive(const firth_request *request, bool knows_lengths, derived *d,
                           firth_error *error) {
    firth_strings entries = request->job.options.entries;
    *d = (derived){0};
    FIRTH_TRY(firth_make_subject(request, entries.count ? entries.items[0] : NULL, knows_lengths,
                                 &d->program, error));
    return firth_derive(&request->job, &d->program, &d->notes, error);
}

/* As `build` would, or failing that as `run` would, which knows how long each array is. */
static firth_status derive_entry(firth_request *request, int entry, derived *d,
                                 firth_error *error) {
    firth_strings *entries = &request->job.options.entries;
    if (entries->count) *entries = (firth_strings){entries->items + entry, 1, 1};
    if (!request->network) FIRTH_TRY(firth_choose_model(&request->job, &request->model, error));
    firth_error ignored;
    firth_status status = derive(request, false, d, error);
    if (status == FIRTH_OK || request->model || request->network ||
        derive(request, true, d, &ignored) != FIRTH_OK)
        return status;
    firth_clear_progress(request->job.progress);
    firth_print_softly(stderr, "note: it can be run, but not built", error);
    return FIRTH_OK;
}

static int count_entries(const firth_request *request) {
    return request->job.options.entries.count ? request->job.options.entries.count : 1;
}

/* Notes of one place keep their order. */
static int compare_places(const void *first, const void *second) {
    const firth_note *a = *(const firth_note *const *)first,
                     *b = *(const firth_note *const *)second;
    if (a->location.line != b->location.line) return a->location.line - b->location.line;
    if (a->location.column != b->location.column) return a->location.column - b->location.column;
    return (a > b) - (a < b);
}

static firth_notes in_source_order(firth_arena *arena, firth_notes notes) {
    FIRTH_LIST(const firth_note *) order = {0};
    FIRTH_EACH (note, notes)
        FIRTH_PUSH(arena, order, note);
    if (order.count) qsort(order.items, (size_t)order.count, sizeof *order.items, compare_places);
    firth_notes sorted = {0};
    FIRTH_EACH (note, order)
        FIRTH_PUSH(arena, sorted, **note);
    return sorted;
}

firth_status firth_explain_derivative(const firth_request *request, firth_error *error) {
    const firth_c_job *job = &request->job;
    for (int i = 0; i < count_entries(request); i++) {
        firth_request one = *request;
        derived d;
        firth_compiled_program compiled = {0};
        FIRTH_TRY(derive_entry(&one, i, &d, error));
        FIRTH_TRY(firth_compile_program(&d.program, &job->options, "firth", job->progress,
                                        &compiled, error));
        firth_clear_progress(job->progress);
        firth_print_notes(job->arena, d.notes, d.program.location.file);
        firth_print_notes(job->arena, in_source_order(job->arena, d.program.code->notes),
                          d.program.location.file);
        firth_print_notes(job->arena, compiled.notes, d.program.location.file);
    }
    return FIRTH_OK;
}

firth_status firth_show_derivative(const firth_request *request, firth_view view, firth_text *text,
                                   firth_error *error) {
    for (int i = 0; i < count_entries(request); i++) {
        firth_request one = *request;
        derived d;
        FIRTH_TRY(derive_entry(&one, i, &d, error));
        FIRTH_TRY(firth_show_program(text, &d.program, &request->job.options, view, request->after,
                                     error));
    }
    return FIRTH_OK;
}

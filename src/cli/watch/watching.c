#include "cli/watch/watching.h"

#include "base/draft.h"
#include "cli/watch/debugging.h"
#include "cli/watch/recording.h"
#include "cli/watch/timeline.h"

#include <inttypes.h>
#include <string.h>

void firth_start_watching(const firth_request *request, const firth_values *inputs) {
    if (request->job.options.watch == FIRTH_UNWATCHED) return;
    if (request->wants_values) firth_debug_inputs(inputs);
    firth_the_recording()->keeps =
        (firth_listening){.slices = request->trace, .values = request->wants_values};
}

void firth_stop_watching(void) {
    if (firth_the_recording()) firth_the_recording()->keeps = (firth_listening){0};
}

/* One thing at a time, so that the first NaN is the same one in every run. */
static void ask_for_values(firth_request *request) {
    firth_options *options = &request->job.options;
    options->watch = FIRTH_WATCH_VALUES;
    options->streams = 1;
    if (!request->network || firth_has_derivative(&options->derivative)) return;
    options->keeps_queues = true;
    options->threads = 1;
}

static firth_status write_trace(const firth_request *request, const firth_draft *draft,
                                FILE *stream, firth_error *error) {
    const firth_recording *r = firth_the_recording();
    firth_write_timeline(request->job.arena, firth_join(request->job.arena, request->sources),
                         stream);
    FIRTH_TRY(firth_finish_draft(draft, stream, error));
    fflush(stdout);
    if (r->lost_slices)
        fprintf(stderr,
                "%s: note: the trace is truncated after %d slices; %" PRId64 " more are left out\n",
                request->trace, r->slice_count, r->lost_slices);
    if (!r->slice_count)
        fprintf(stderr,
                "%s: note: the trace is empty, since no kernel ran: there is none (see 'firth "
                "explain'), or its tests on entry failed\n",
                request->trace);
    return firth_publish(draft, error);
}

/* A folder that is searched by name holds its arrays as .npy files. */
static bool is_array_in(firth_arena *arena, const char *path, const char *collection) {
    return firth_is_same_file(path, collection) ||
           (firth_file_exists(path) && strcmp(firth_extension(path), ".npy") == 0 &&
            firth_is_same_file(firth_folder_of(arena, path), collection));
}

static firth_status protect_inputs(const firth_request *request, firth_error *error) {
    firth_arena *arena = request->job.arena;
    const char *path = request->trace;
    bool is_input = request->expect && is_array_in(arena, path, request->expect);
    FIRTH_EACH (binding, request->inputs.bindings)
        is_input |= firth_is_read_for(arena, path, binding->text);
    FIRTH_EACH (folder, request->inputs.folders)
        is_input |= is_array_in(arena, path, *folder);
    if (!is_input) return firth_protect_sources(&request->job, path, error);
    return firth_fail(error, firth_in_file(path), FIRTH_BAD_INPUT,
                      "the trace would overwrite an input; choose another name");
}

static firth_status perform_traced(firth_perform *perform, firth_request *request,
                                   firth_error *error) {
    firth_draft draft;
    FILE *stream;
    FIRTH_TRY(protect_inputs(request, error));
    FIRTH_TRY(firth_open_draft(request->job.arena, request->trace, &draft, &stream, error));
    if (request->verb != FIRTH_BENCH) request->job.options.watch = FIRTH_WATCH_TIMES;
    firth_status status = perform(request, error);
    if (status == FIRTH_OK) return write_trace(request, &draft, stream, error);
    if (firth_the_recording()->slice_count) write_trace(request, &draft, stream, &(firth_error){0});
    return status;
}

static firth_status perform_debugged(firth_perform *perform, firth_request *request,
                                     firth_error *error) {
    ask_for_values(request);
    FIRTH_TRY(firth_open_debugging(request, error));
    firth_status status = perform(request, error);
    if (!firth_the_recording()->has_nan) return status;
    *error = firth_the_recording()->nan;
    return FIRTH_BAD_INPUT;
}

firth_status firth_perform_watched(firth_perform *perform, firth_request *request,
                                   firth_error *error) {
    if (!request->trace && !request->wants_values && request->verb != FIRTH_BENCH)
        return perform(request, error);
    FIRTH_TRY(firth_open_recording(request->job.arena, request->model ? request->model->path : NULL,
                                   error));
    if (request->trace) return perform_traced(perform, request, error);
    return request->wants_values ? perform_debugged(perform, request, error)
                                 : perform(request, error);
}

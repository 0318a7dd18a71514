#include "cli/call/device.h"

#include "cli/report/report.h"
#include "run/device.h"
#include "run/isolate.h"

enum { NAME_SIZE = 256 };

typedef struct search {
    firth_target target;
    char *name;
} search;

firth_status firth_open_device(firth_target target, const char **name, firth_error *error) {
    firth_gpu_facts facts;
    FIRTH_TRY(firth_find_device(target, &facts, error));
    *name = facts.name;
    if (facts.is_makeshift)
        fprintf(stderr,
                "note: OpenCL has no GPU here, so this runs on %s; FIRTH_OPENCL_DEVICE=0 chooses "
                "that without a note\n",
                facts.name);
    return FIRTH_OK;
}

static firth_status look(firth_arena *arena, void *data, firth_error *error) {
    (void)arena;
    const search *s = data;
    const char *name;
    FIRTH_TRY(firth_open_device(s->target, &name, error));
    snprintf(s->name, NAME_SIZE, "%s", name);
    return FIRTH_OK;
}

firth_status firth_name_device(firth_request *request, firth_error *error) {
    const firth_options *options = &request->job.options;
    if (!firth_is_for_gpu(options)) return FIRTH_OK;
    if (request->model && !firth_has_derivative(&options->derivative))
        return firth_open_device(options->target, &request->device, error);
    void *name;
    FIRTH_TRY(firth_share(request->job.arena, NAME_SIZE, &name, error));
    request->device = name;
    firth_isolated task = {look, &(search){options->target, name}, "the search for a device",
                           .advice = "Is its driver sound?"};
    return firth_isolate(request->job.arena, &task, error);
}

void firth_note_host_only(const firth_request *request, const firth_signature *entry) {
    firth_error note;
    firth_describe(&note, entry->location,
                   "all of %s runs on the host, and none on the GPU; 'firth explain --target %s' "
                   "says why",
                   entry->name,
                   request->job.options.target == FIRTH_TARGET_CUDA ? "cuda" : "opencl");
    fflush(stdout);
    firth_print_softly(stderr, "note", &note);
}

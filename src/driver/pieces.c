#include "driver/pieces.h"

#include "emit/prelude.h"

#include <string.h>
#include <unistd.h>

enum { SHORTEST_SHARE = 40000, MOST_SHARES = 8 };

static const char linkage[] =
    "#define FIRTH_KERNEL __attribute__((noinline, visibility(\"hidden\")))\n";

firth_status firth_start_pieces(const firth_c_job *job, const firth_compiled_program *compiled,
                                const char *folder, firth_cc_runs *shares, firth_error *error) {
    long count = (long)strlen(compiled->kernels) / SHORTEST_SHARE,
         processors = sysconf(_SC_NPROCESSORS_ONLN);
    if (count > processors) count = processors;
    if (count > MOST_SHARES) count = MOST_SHARES;
    *shares = (firth_cc_runs){0};
    if (count < 2) return FIRTH_OK;

    firth_text texts[MOST_SHARES];
    for (int i = 0; i < count; i++)
        texts[i] = (firth_text){.arena = job->arena};
    FIRTH_EACH (piece, compiled->pieces) {
        firth_text *shortest = texts;
        for (int i = 1; i < count; i++)
            if (texts[i].length < shortest->length) shortest = &texts[i];
        firth_print(shortest, "%s", *piece);
    }
    firth_strings flags = firth_model_flags(job);
    FIRTH_PUSH(job->arena, flags, "-c");
    for (int i = 0; i < count; i++) {
        firth_text file = {.arena = job->arena};
        firth_print(&file, "%s", linkage);
        firth_print_with_prelude(&file, &job->options.cpu, firth_string(&texts[i]));
        firth_cc_run run;
        FIRTH_TRY(firth_start_cc(job->arena, folder, firth_string(&file), flags, &run, error));
        FIRTH_PUSH(job->arena, *shares, run);
    }
    return FIRTH_OK;
}

firth_status firth_start_whole(const firth_c_job *job, const firth_compiled_program *compiled,
                               firth_cc_runs shares, const char *more, const char *folder,
                               firth_cc_run *run, firth_error *error) {
    firth_strings flags = firth_model_flags(job);
    FIRTH_EACH (share, shares) {
        FIRTH_TRY(firth_finish_cc(share, error));
        FIRTH_PUSH(job->arena, flags, share->library);
    }
    firth_compiled_program rest = *compiled;
    if (shares.count) rest.kernels = compiled->steps;
    const char *code = firth_format(job->arena, "%s%s", shares.count ? linkage : "",
                                    firth_assemble(job, &rest, more));
    return firth_start_cc(job->arena, folder, code, flags, run, error);
}

#include "driver/load/pieces.h"

#include "driver/cache/cache.h"
#include "emit/prelude.h"

#include <string.h>
#include <unistd.h>

enum { SHORTEST_SHARE = 40000, MOST_SHARES = 8 };

static const char linkage[] =
    "#define FIRTH_KERNEL __attribute__((noinline, visibility(\"hidden\")))\n";

static firth_status start_share(const firth_c_job *job, const char *code, firth_piece *share,
                                firth_error *error) {
    firth_arena *arena = job->arena;
    firth_strings flags = firth_model_flags(job);
    FIRTH_PUSH(arena, flags, "-c");
    firth_cache cache;
    FIRTH_TRY(firth_open_cache(arena, &cache, error));
    firth_key key = firth_mix(firth_mix_all(cache.build, flags), code);
    *share =
        (firth_piece){.path = firth_entry_path(&cache, firth_mix_compiler_file(arena, key), ".o")};
    if (firth_hold_entry(arena, share->path)) return FIRTH_OK;
    return firth_start_cc(arena, code, flags, &share->run, error);
}

static firth_status store_share(firth_arena *arena, const firth_piece *share, firth_error *error) {
    FIRTH_TRY(firth_finish_cc(&share->run, error));
    firth_text object;
    FIRTH_TRY(firth_read_file(arena, share->run.library, &object, error));
    firth_remember_entry(arena, share->path, (firth_bytes){object.bytes, object.length});
    return FIRTH_OK;
}

firth_status firth_start_pieces(const firth_c_job *job, const firth_compiled_program *compiled,
                                firth_pieces *shares, firth_error *error) {
    long count = (long)strlen(compiled->kernels) / SHORTEST_SHARE,
         processors = sysconf(_SC_NPROCESSORS_ONLN);
    if (count > processors) count = processors;
    if (count > MOST_SHARES) count = MOST_SHARES;
    *shares = (firth_pieces){0};
    if (count < 2 || !compiled->pieces.count) return FIRTH_OK;

    firth_text texts[MOST_SHARES];
    for (int i = 0; i < count; i++)
        texts[i] = (firth_text){.arena = job->arena};
    FIRTH_EACH (piece, compiled->pieces) {
        firth_text *shortest = texts;
        for (int i = 1; i < count; i++)
            if (texts[i].length < shortest->length) shortest = &texts[i];
        firth_print(shortest, "%s", *piece);
    }
    for (int i = 0; i < count; i++) {
        firth_text file = {.arena = job->arena};
        firth_print(&file, "%s", linkage);
        firth_print_with_prelude(&file, &job->options.cpu, firth_string(&texts[i]));
        firth_piece share;
        FIRTH_TRY(start_share(job, firth_string(&file), &share, error));
        FIRTH_PUSH(job->arena, *shares, share);
    }
    return FIRTH_OK;
}

firth_status firth_start_whole(const firth_c_job *job, const firth_compiled_program *compiled,
                               firth_pieces shares, const char *more, firth_cc_run *run,
                               firth_error *error) {
    firth_strings flags = firth_model_flags(job);
    FIRTH_EACH (share, shares) {
        if (share->run.process) FIRTH_TRY(store_share(job->arena, share, error));
        FIRTH_PUSH(job->arena, flags, share->run.process ? share->run.library : share->path);
    }
    firth_compiled_program rest = *compiled;
    if (shares.count) rest.kernels = compiled->steps;
    const char *code = firth_format(job->arena, "%s%s", shares.count ? linkage : "",
                                    firth_assemble(job, &rest, more));
    return firth_start_cc(job->arena, code, flags, run, error);
}

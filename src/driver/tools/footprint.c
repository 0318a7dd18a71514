#include "driver/tools/footprint.h"

#include "driver/load/library.h"
#include "driver/tools/cc.h"

#include <stdlib.h>
#include <string.h>

/* Each line is a function's place and name, its bytes and their kind, between tabs. */
static firth_status add_frames(firth_arena *arena, const char *path, firth_footprint *footprint,
                               firth_error *error) {
    firth_text frames;
    if (!firth_file_exists(path)) return FIRTH_OK; /* clang writes none without a function */
    FIRTH_TRY(firth_read_file(arena, path, &frames, error));
    for (const char *at = firth_string(&frames); (at = strchr(at, '\t')); at++)
        footprint->stack += strtoll(at + 1, NULL, 10);
    return FIRTH_OK;
}

/* Binutils' `size` reads the objects of any processor. Its figures follow a line of headings. */
static firth_status add_sections(firth_arena *arena, const char *object, firth_footprint *footprint,
                                 firth_error *error) {
    firth_command size = {.role = "the program that measures objects",
                          .advice = "install binutils"};
    firth_add_words(arena, &size.words, "size -B --common --");
    FIRTH_PUSH(arena, size.words, object);
    firth_text table;
    FIRTH_TRY(firth_run_command(arena, &size, &table, error));
    char *at = table.bytes + strcspn(firth_string(&table), "\n");
    footprint->constant = strtoll(at, &at, 10);
    footprint->initialised = strtoll(at, &at, 10);
    footprint->zeroed = strtoll(at, &at, 10);
    return FIRTH_OK;
}

firth_status firth_measure_footprint(const firth_c_job *job, const char *code,
                                     firth_footprint *footprint, firth_error *error) {
    firth_arena *arena = job->arena;
    firth_command cc = firth_cross_compiler(arena, &job->options.cpu);
    FIRTH_TRY(firth_compiler_scratch(arena, &cc.scratch, error));
    const char *object = firth_path_from(arena, cc.scratch, "board.o"),
               *frames = firth_path_from(arena, cc.scratch, "board.su");
    *footprint = (firth_footprint){.compiler = cc.words.items[0]};
    firth_add_words(arena, &cc.words, "-O2 -w -fstack-usage -fno-asynchronous-unwind-tables");
    firth_add_source_options(job, &cc.words);
    firth_add_words(arena, &cc.words, "-x c -c - -o");
    FIRTH_PUSH(arena, cc.words, object);
    cc.input = firth_bytes_of(code);
    firth_text ignored;
    FIRTH_TRY(firth_run_command(arena, &cc, &ignored, error));
    FIRTH_TRY(add_frames(arena, frames, footprint, error));
    return add_sections(arena, object, footprint, error);
}

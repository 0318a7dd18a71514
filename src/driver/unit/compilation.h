/* What the files that compile a C unit share: compile.c goes through its functions, regions.c
 * judges each region, and attempts.c optimises one. */
#ifndef FIRTH_DRIVER_UNIT_COMPILATION_H
#define FIRTH_DRIVER_UNIT_COMPILATION_H

#include "base/dictionary.h"
#include "driver/gpu_code.h"
#include "driver/unit/compile.h"
#include "loops/loops.h"
#include "plan/gpu/gpu.h"
#include "steer/helpers.h"

typedef struct compilation {
    firth_arena *arena;
    firth_c_unit *unit;
    const firth_options *options;
    const firth_c_function *function; /* that is being compiled */
    firth_output *output;
    firth_dictionary reported; /* its lines */
    firth_dictionary takers;   /* for a loop's place, the first function that took it */
    firth_text kernels, entries;
    firth_gpu_text gpu;
    FIRTH_LIST(firth_c_region *) regions;
    const firth_c_region *region; /* that is being compiled */
    firth_text *plans;            /* or NULL */
    firth_steering *steering;     /* or NULL */
    firth_bookmark bookmark;      /* from before the region that is being tried */
    firth_error *error;
} compilation;

typedef struct attempt {
    firth_code *code;
    firth_block source; /* its steps, before they were optimised */
    firth_outcome outcome;
    firth_stretches stretches;
    firth_gpu_layout *gpu; /* or NULL */
} attempt;

static inline const char *prefix_of(const firth_options *options) {
    return options->prefix ? options->prefix : "firth";
}

static inline const char *name_next_kernel(const compilation *job) {
    return firth_format(job->arena, "%s_%s_%d", prefix_of(job->options), job->function->name,
                        job->regions.count + 1);
}

static inline bool has_parallel_loop(const firth_c_region *region) {
    FIRTH_EACH (loop, region->loops)
        if (loop->is_parallel) return !region->is_in_team;
    return false;
}

static inline bool takes_all(const firth_options *options) {
    return options->strict || options->is_eager || options->watch != FIRTH_UNWATCHED;
}

static inline bool weighs_regions(const firth_options *options) {
    return options->rival.is_known && !takes_all(options) && !firth_is_for_gpu(options);
}

/* Fixes the options' sizes, and runs the passes up to `last`, or all of them if it is NULL. */
firth_status firth_prepare_graph(const firth_graph **g, const firth_options *options,
                                 const char *last, firth_error *error);

/* The first gives the region's code as it is after a pass, and the second optimises it in the way
 * that suits it. */
firth_status firth_begin_attempt(compilation *job, firth_arena *arena, const firth_graph *g,
                                 const char *last_pass, attempt *made);
firth_status firth_optimise_region(compilation *job, firth_arena *arena, const firth_graph *g,
                                   const firth_goal *goal, attempt *made);

/* Gives a kernel to each region that gains, and a line of the report to each loop. */
firth_status firth_compile_regions(compilation *job, firth_c_regions regions);

#endif

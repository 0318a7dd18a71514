/* The ways of optimising a region, in the order in which they are tried. */
#include "driver/unit/compilation.h"

#include "ir/outline.h"
#include "ir/walk.h"
#include "opt/normalise.h"
#include "opt/passes.h"

#include <string.h>

const firth_graph *firth_fix_sizes(const firth_graph *g, const firth_options *options) {
    for (int i = 0; i < g->parameters.count; i++)
        FIRTH_EACH (size, options->sizes) {
            const firth_parameter *parameter = &g->parameters.items[i];
            if (parameter->rank || !firth_is_integer(parameter->type) || parameter->is_fixed)
                continue;
            firth_scalar value = {.integer = size->value};
            if (strcmp(parameter->name, size->name) == 0 &&
                firth_convert_scalar(parameter->type, FIRTH_I64, value).integer == size->value)
                g = firth_specialise(g, i, size->value);
        }
    return g;
}

firth_status firth_prepare_graph(const firth_graph **g, const firth_options *options,
                                 const char *last, firth_error *error) {
    *g = firth_fix_sizes(*g, options);
    return firth_run_passes(g, last, options->verify, error);
}

typedef firth_status optimiser(firth_code *, const firth_goal *, firth_outcome *, firth_error *);

static bool has_rows(const firth_graph *g) {
    FIRTH_EACH (parameter, g->parameters)
        if (parameter->levels) return true;
    return false;
}

firth_status firth_begin_attempt(compilation *job, firth_arena *arena, const firth_graph *g,
                                 const char *last_pass, attempt *made) {
    *made = (attempt){0};
    FIRTH_TRY(firth_prepare_graph(&g, job->options, last_pass, job->error));
    FIRTH_TRY(firth_normalise(arena, g, &made->code, job->error));
    firth_go_back(job->steering, job->bookmark);
    made->code->steering = job->steering;
    made->code->wants_threads = has_parallel_loop(job->region);
    made->source = firth_all_steps(made->code, made->code->body);
    return FIRTH_OK;
}

/* Small loops stay rolled, so that a convolution is seen as a product. */
static firth_status try_gpu(compilation *job, firth_arena *arena, const firth_graph *g,
                            const firth_goal *goal, attempt *made) {
    FIRTH_TRY(firth_begin_attempt(job, arena, g, "fold", made));
    firth_maps m = firth_start_maps(made->code, &goal->cpu, goal->exact);
    m.is_for_gpu = true;
    FIRTH_TRY(firth_map_region_to_gpu(&m, goal, firth_gpu_goal_of(job->options), &made->stretches,
                                      &made->outcome, job->error));
    return firth_place_on_gpu(&m, name_next_kernel(job), &made->gpu, job->error);
}

static firth_status try_region(compilation *job, firth_arena *arena, const firth_graph *g,
                               const char *last_pass, optimiser *optimise, const firth_goal *goal,
                               attempt *made) {
    FIRTH_TRY(firth_begin_attempt(job, arena, g, last_pass, made));
    return optimise(made->code, goal, &made->outcome, job->error);
}

/* Passes look again at all that each branch holds, and lanes would take every side of each. */
static firth_status check_depth(compilation *job, firth_arena *arena, const firth_graph *g) {
    enum { DEEPEST = 200 };
    firth_outline outline = firth_outline_graph(arena, g);
    FIRTH_EACH (node, g->nodes) {
        int depth = 0;
        for (const firth_construct *c = outline.owner[(*node)->id]; c && firth_is_head(*node);
             c = c->parent)
            depth++;
        if (depth > DEEPEST)
            return firth_fail(job->error, (*node)->location, FIRTH_UNSUPPORTED,
                              "its branches are nested over %d deep, counting each `else if`; a "
                              "table would serve better",
                              DEEPEST);
    }
    return FIRTH_OK;
}

firth_status firth_optimise_region(compilation *job, firth_arena *arena, const firth_graph *g,
                                   const firth_goal *goal, attempt *made) {
    *made = (attempt){0};
    FIRTH_TRY(check_depth(job, arena, g));
    if (goal->is_for_gpu) return try_gpu(job, arena, g, goal, made);
    if (job->options->watch == FIRTH_WATCH_VALUES)
        return try_region(job, arena, g, "fold", firth_keep_loops, goal, made);
    optimiser *const before_unrolling[] = {firth_optimise_layers, firth_optimise_blocks};
    /* Layers know no rows of pointers. */
    for (int i = has_rows(g); i < FIRTH_COUNT(before_unrolling); i++) {
        firth_status status = try_region(job, arena, g, "fold", before_unrolling[i], goal, made);
        if (status == FIRTH_OK ? made->outcome.gains : status != FIRTH_UNSUPPORTED) return status;
    }
    return try_region(job, arena, g, NULL, firth_optimise_loops, goal, made);
}

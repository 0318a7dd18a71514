/* Which regions get a kernel. One that the back end cannot take whole is split, and its parts are
 * tried in turn. */
#include "driver/unit/compilation.h"

#include "driver/unit/worth.h"
#include "emit/c.h"
#include "emit/show.h"
#include "ir/walk.h"
#include "plan/streams.h"
#include "watch/watch.h"

#include <string.h>

static const char *spell_place(const compilation *job, firth_location at) {
    return firth_format(job->arena, "%s:%d:%d", at.file, at.line, at.column);
}

static void report(compilation *job, firth_location location, bool is_taken, const char *text) {
    text = firth_format(job->arena, "%s%s", is_taken ? "" : "left as written: ", text);
    const char *place = spell_place(job, location),
               *line = firth_format(job->arena, "%s %s %s", place, job->function->name, text);
    if (firth_look_up(&job->reported, line)) return;
    firth_enter_word(&job->reported, line, line);
    if (is_taken && !firth_look_up(&job->takers, place))
        firth_enter_word(&job->takers, place, job->function->name);
    FIRTH_PUSH(job->arena, job->output->loops,
               (firth_loop_report){job->function->name, location, is_taken, text});
}

static bool has_loop_at(firth_block steps, firth_location location) {
    FIRTH_EACH (step, steps)
        if (((*step)->kind == FIRTH_STEP_FOR || (*step)->kind == FIRTH_STEP_WHILE) &&
            firth_is_same_place((*step)->location, location))
            return true;
    return false;
}

static const char *describe(firth_code *c, firth_block source, firth_location loop,
                            bool findings_only) {
    firth_text text = {.arena = c->arena};
    FIRTH_EACH (note, c->notes)
        if (firth_is_same_place(note->location, loop) && (note->is_finding || !findings_only))
            firth_print(&text, "%s%s", text.length ? "; " : "", note->text);
    if (text.length) return firth_string(&text);
    if (!has_loop_at(source, loop))
        return findings_only ? "the C compiler can unroll or remove it" : "unrolled or removed";
    FIRTH_EACH (step, source)
        if ((*step)->kind == FIRTH_STEP_WHILE && firth_is_same_place((*step)->location, loop))
            return "in order, since its number of trips is not known when it starts";
    return findings_only ? "nothing to gain" : "in order";
}

static bool is_compiled_elsewhere(const compilation *job, const firth_c_loop *loop) {
    const char *taker = firth_look_up(&job->takers, spell_place(job, loop->location));
    return taker && taker != job->function->name;
}

/* Inlining them would only compile the same loops again, unless it keeps their data on a GPU. */
static bool only_calls_compiled_helpers(const compilation *job, const firth_c_region *region) {
    FIRTH_EACH (loop, region->loops)
        if (!is_compiled_elsewhere(job, loop)) return false;
    return !job->options->sizes.count && !firth_is_for_gpu(job->options);
}

static void accept(compilation *job, firth_c_region *region, const attempt *made) {
    const firth_options *options = job->options;
    firth_code *code = made->code;
    const char *name = region->kernel = name_next_kernel(job);
    if (options->watch == FIRTH_WATCH_TIMES) firth_time_kernels(code, NULL);
    if (options->watch == FIRTH_WATCH_VALUES) firth_watch_region_values(code);
    firth_plan *plan = made->gpu ? firth_plan_gpu_region(code, made->gpu, made->stretches, name)
                                 : firth_make_plan(code, name);
    if (options->names_lines && region->loops.count) plan->origin = region->loops.items[0].location;
    if (made->gpu) {
        firth_print_kernels(&job->kernels, &job->gpu, plan);
        job->output->launches += made->gpu->launches;
        region->is_on_gpu = true;
    }
    firth_print_plan(&job->kernels, plan, name,
                     !options->exact && options->cpu.has_fma && !made->gpu);
    firth_print_entry(&job->entries, plan, name, job->gpu.prefix);
    if (job->plans) firth_show_plan(job->plans, plan, name);
    FIRTH_PUSH(job->arena, job->regions, region);
    job->output->whole_functions += firth_c_is_whole_body(region);
}

/* A region that gains nothing else leaves small work to the user's loops. That must not depend on
 * the threads, or the bits would. */
static void schedule_streams(const firth_options *options, firth_code *c, firth_outcome *outcome) {
    if (!outcome->overlaps) return;
    int earlier = c->checks.count;
    firth_node *may_pay = firth_schedule_streams(
        c, (firth_stream_goal){firth_most_streams(options), .overlaps = outcome->overlaps});
    if (outcome->gains || firth_is_constant(may_pay, false)) return;
    outcome->gains = true;
    if (takes_all(options)) return;
    firth_block checks = c->checks;
    c->checks = firth_slice(checks, 0, earlier);
    firth_add_check(c, &c->checks, may_pay);
    firth_add_steps(c, &c->checks, firth_slice(checks, earlier, checks.count));
}

static const char *find_pinned_helper(const compilation *job, const firth_c_region *region) {
    FIRTH_EACH (loop, region->loops) {
        const char *helper = firth_find_pinned(job->steering, job->bookmark, loop->location);
        if (helper)
            return firth_format(job->arena, "it calls `%s`, which has a schedule of its own",
                                helper);
    }
    return NULL;
}

static firth_worth weigh(compilation *job, firth_arena *arena, const firth_c_region *region) {
    attempt made;
    if (!weighs_regions(job->options) ||
        firth_begin_attempt(job, arena, region->graph, NULL, &made) != FIRTH_OK)
        return (firth_worth){0};
    return firth_weigh_region(job->arena, made.code, region, job->options->rival);
}

static firth_status leave_region(compilation *job, const char *objection) {
    FIRTH_EACH (loop, job->region->loops)
        report(job, loop->location, false, objection);
    firth_go_back(job->steering, job->bookmark);
    return FIRTH_OK;
}

/* Such nests are large enough by themselves, and each copy would take as long to compile again. */
static bool repeats_compiled_nests(const compilation *job, const firth_c_region *region) {
    enum { MOST_COPIES = 3 };
    if (!weighs_regions(job->options) || job->options->sizes.count || job->options->schedule)
        return false;
    int copies = 0;
    FIRTH_EACH (loop, region->loops) {
        if (!loop->is_nested || !is_compiled_elsewhere(job, loop)) continue;
        FIRTH_EACH (node, region->graph->nodes)
            copies += (*node)->op == FIRTH_REGION && (*node)->is_loop &&
                      firth_is_same_place((*node)->location, loop->location);
    }
    return copies > MOST_COPIES;
}

/* The test runs on one thread, and the faster the user's loops are, the less it may take. */
static double share_for_tests(const compilation *job) {
    if (!weighs_regions(job->options)) return 0;
    return has_parallel_loop(job->region) ? 0.01 : job->options->rival.vectorises ? 0.06 : 0.15;
}

static const char *find_lost_threads(const compilation *job, const attempt *made) {
    const firth_options *options = job->options;
    if (!has_parallel_loop(job->region) || takes_all(options) || made->gpu ||
        options->cpu.is_bare || (made->outcome.gains && !made->outcome.overlaps))
        return NULL;
    FIRTH_EACH (loop, job->region->loops)
        if (loop->is_parallel && !firth_keeps_threads(made->code, loop->location))
            return "OpenMP shares it among threads, and Firth would not";
    return NULL;
}

/* What a file of schedules asks for is done, whatever Firth expects of it. */
static bool is_steered(const compilation *job) {
    return firth_has_changes(job->steering, job->bookmark);
}

static firth_status take_if_it_gains(compilation *job, firth_c_region *region, attempt *made,
                                     firth_worth worth) {
    const firth_options *options = job->options;
    firth_notes steered = firth_steering_notes(job->steering, job->bookmark);
    FIRTH_EACH (note, steered)
        firth_add_finding(made->code, note->location, note->text);
    if (!region->is_in_team) schedule_streams(options, made->code, &made->outcome);
    bool is_taken = made->outcome.gains || (!made->gpu && takes_all(options));
    const char *objection = is_taken && weighs_regions(options)
                                ? firth_add_worth_test(job->arena, worth, made->code, region)
                                : NULL;
    if (objection && !is_steered(job)) return leave_region(job, objection);
    FIRTH_EACH (loop, region->loops) {
        const char *text =
            describe(made->code, made->source, loop->location, !is_taken && !made->gpu);
        if (!is_taken && options->strict)
            return firth_fail(job->error, loop->location, FIRTH_BAD_INPUT,
                              "this loop is left as written: %s", text);
        report(job, loop->location, is_taken, text);
    }
    if (is_taken) accept(job, region, made);
    return FIRTH_OK;
}

/* Leaves in `obstacle` why smaller regions should be tried instead, or NULL. */
static firth_status compile_region(compilation *job, firth_arena *arena, firth_c_region *region,
                                   const char **obstacle) {
    const firth_options *options = job->options;
    job->bookmark = firth_bookmark_of(job->steering);
    job->region = region;
    if (repeats_compiled_nests(job, region)) {
        *obstacle = "its helpers have kernels of their own";
        return FIRTH_OK;
    }
    firth_worth worth = weigh(job, arena, region);
    if (worth.objection && !firth_has_entries(job->steering, job->function->name))
        return leave_region(job, worth.objection);
    firth_goal goal = {options->cpu, options->exact, firth_is_for_gpu(options),
                       .is_in_team = region->is_in_team, .test_share = share_for_tests(job)};
    attempt made;
    firth_status status = firth_optimise_region(job, arena, region->graph, &goal, &made);
    firth_outcome outcome = made.outcome;
    if (status == FIRTH_UNSUPPORTED)
        outcome.obstacle = job->error->message + job->error->reason_offset;
    if (status != FIRTH_OK && status != FIRTH_UNSUPPORTED) return status;
    if (worth.objection && !is_steered(job)) return leave_region(job, worth.objection);
    if (!outcome.obstacle && !is_steered(job)) outcome.obstacle = find_lost_threads(job, &made);
    bool is_needless = only_calls_compiled_helpers(job, region) && !is_steered(job);
    if (!is_needless) *obstacle = find_pinned_helper(job, region);
    if (!is_needless && outcome.obstacle &&
        (status != FIRTH_OK || !(options->strict || options->is_eager)))
        *obstacle = firth_format(job->arena, "%s", outcome.obstacle);
    if (is_needless || *obstacle) {
        firth_go_back(job->steering, job->bookmark);
        return FIRTH_OK;
    }
    return take_if_it_gains(job, region, &made, worth);
}

firth_status firth_compile_regions(compilation *job, firth_c_regions regions) {
    FIRTH_EACH (loop, regions.refused) {
        if (job->options->strict)
            return firth_fail(job->error, loop->location, FIRTH_BAD_INPUT,
                              "this loop is left as written: %s", loop->refusal);
        report(job, loop->location, false, loop->refusal);
    }
    FIRTH_EACH (region, regions.taken) {
        if (only_calls_compiled_helpers(job, *region) &&
            !firth_has_entries(job->steering, job->function->name))
            continue;
        firth_arena *scratch = firth_child_arena(job->arena);
        const char *obstacle = NULL;
        FIRTH_TRY(compile_region(job, scratch, *region, &obstacle));
        firth_release(scratch);
        if (obstacle)
            FIRTH_TRY(
                firth_compile_regions(job, firth_c_split_region(job->unit, *region, obstacle)));
    }
    return FIRTH_OK;
}

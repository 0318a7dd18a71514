/* The way through: regions from the front end, passes over each graph, loops, a plan, and text. A
 * region that the back end cannot take whole is split, and its parts are tried in turn. */
#include "driver/compile.h"

#include "driver/capture.h"
#include "driver/gpu_code.h"
#include "driver/worth.h"
#include "emit/c.h"
#include "emit/prelude.h"
#include "emit/program.h"
#include "front/c/syntax.h"
#include "ir/show.h"
#include "ir/walk.h"
#include "loops/loops.h"
#include "opt/normalise.h"
#include "opt/passes.h"
#include "plan/gpu/gpu.h"
#include "plan/streams.h"
#include "steer/helpers.h"
#include "watch/watch.h"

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

/* Runs the passes up to `last`, or all of them if it is NULL. */
static firth_status run_passes(const firth_graph **g, const firth_options *options,
                               const char *last, firth_error *error) {
    *g = firth_fix_sizes(*g, options);
    return firth_run_passes(g, last, options->verify, error);
}

firth_status firth_measure_reach(const firth_graph *g, firth_reach *reaches, firth_error *error) {
    FIRTH_TRY(firth_run_passes(&g, NULL, false, error));
    firth_code *code;
    if (firth_normalise(g->arena, g, &code, error) == FIRTH_OK)
        return firth_find_reaches(code, reaches, error);
    for (int i = 0; i < g->parameters.count; i++)
        reaches[i] = (firth_reach){.is_read = true, .is_written = true, .needs_input = true};
    return FIRTH_OK;
}

typedef struct compilation {
    firth_arena *arena;
    firth_c_unit *unit;
    const firth_options *options;
    const firth_c_function *function; /* that is being compiled */
    firth_output *output;
    firth_text kernels, entries;
    firth_gpu_text gpu;
    FIRTH_LIST(firth_c_region *) regions;
    const firth_c_region *region; /* that is being compiled */
    firth_text *plans;            /* or NULL */
    firth_steering *steering;     /* or NULL */
    firth_bookmark bookmark;      /* from before the region that is being tried */
    firth_error *error;
} compilation;

static void report(compilation *job, firth_location location, bool is_taken, const char *text) {
    text = firth_format(job->arena, "%s%s", is_taken ? "" : "left as written: ", text);
    FIRTH_EACH (known, job->output->loops)
        if (firth_is_same_place(known->location, location) &&
            known->function == job->function->name && strcmp(known->text, text) == 0)
            return;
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
    FIRTH_EACH (known, job->output->loops)
        if (known->is_taken && known->function != job->function->name &&
            firth_is_same_place(known->location, loop->location))
            return true;
    return false;
}

/* Inlining them would only compile the same loops again, unless it keeps their data on a GPU. */
static bool only_calls_compiled_helpers(const compilation *job, const firth_c_region *region) {
    FIRTH_EACH (loop, region->loops)
        if (!is_compiled_elsewhere(job, loop)) return false;
    return !job->options->sizes.count && !firth_is_for_gpu(job->options);
}

typedef struct attempt {
    firth_code *code;
    firth_block source; /* its steps, before they were optimised */
    firth_outcome outcome;
    firth_stretches stretches;
    firth_gpu_layout *gpu; /* or NULL */
} attempt;

static const char *prefix_of(const firth_options *options) {
    return options->prefix ? options->prefix : "firth";
}

static const char *name_next_kernel(const compilation *job) {
    return firth_format(job->arena, "%s_%s_%d", prefix_of(job->options), job->function->name,
                        job->regions.count + 1);
}

static void accept(compilation *job, firth_c_region *region, const attempt *made) {
    const firth_options *options = job->options;
    firth_code *code = made->code;
    const char *name = region->kernel = name_next_kernel(job);
    if (options->watch == FIRTH_WATCH_TIMES) firth_time_kernels(code, NULL);
    if (options->watch == FIRTH_WATCH_VALUES) firth_watch_region_values(code);
    const firth_plan *plan = made->gpu
                                 ? firth_plan_gpu_region(code, made->gpu, made->stretches, name)
                                 : firth_make_plan(code, name);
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

typedef firth_status optimiser(firth_code *, const firth_goal *, firth_outcome *, firth_error *);

static bool has_parallel_loop(const firth_c_region *region) {
    FIRTH_EACH (loop, region->loops)
        if (loop->is_parallel) return !region->is_in_team;
    return false;
}

static bool has_rows(const firth_graph *g) {
    FIRTH_EACH (parameter, g->parameters)
        if (parameter->levels) return true;
    return false;
}

static firth_status begin_attempt(compilation *job, firth_arena *arena, const firth_graph *g,
                                  const char *last_pass, attempt *made) {
    *made = (attempt){0};
    FIRTH_TRY(run_passes(&g, job->options, last_pass, job->error));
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
    FIRTH_TRY(begin_attempt(job, arena, g, "fold", made));
    firth_maps m = firth_start_maps(made->code, &goal->cpu, goal->exact);
    m.is_for_gpu = true;
    FIRTH_TRY(firth_map_region_to_gpu(&m, goal, firth_gpu_goal_of(job->options), &made->stretches,
                                      &made->outcome, job->error));
    return firth_place_on_gpu(&m, name_next_kernel(job), &made->gpu, job->error);
}

static firth_status try_region(compilation *job, firth_arena *arena, const firth_graph *g,
                               const char *last_pass, optimiser *optimise, const firth_goal *goal,
                               attempt *made) {
    FIRTH_TRY(begin_attempt(job, arena, g, last_pass, made));
    return optimise(made->code, goal, &made->outcome, job->error);
}

static firth_status try_ways(compilation *job, firth_arena *arena, const firth_graph *g,
                             const firth_goal *goal, attempt *made) {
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

static bool takes_all(const firth_options *options) {
    return options->strict || options->is_eager || options->watch != FIRTH_UNWATCHED;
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

static bool weighs_regions(const firth_options *options) {
    return options->rival.is_known && !takes_all(options) && !firth_is_for_gpu(options);
}

static firth_worth weigh(compilation *job, firth_arena *arena, const firth_c_region *region) {
    attempt made;
    if (!weighs_regions(job->options) ||
        begin_attempt(job, arena, region->graph, NULL, &made) != FIRTH_OK)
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
    firth_status status = try_ways(job, arena, region->graph, &goal, &made);
    firth_outcome outcome = made.outcome;
    if (status == FIRTH_UNSUPPORTED)
        outcome.obstacle = job->error->message + job->error->reason_offset;
    if (status != FIRTH_OK && status != FIRTH_UNSUPPORTED) return status;
    /* What a file of schedules asks for is done, whatever Firth expects of it. */
    bool is_steered = firth_has_changes(job->steering, job->bookmark);
    if (worth.objection && !is_steered) return leave_region(job, worth.objection);
    if (!outcome.obstacle && !is_steered) outcome.obstacle = find_lost_threads(job, &made);
    bool is_needless = only_calls_compiled_helpers(job, region) && !is_steered;
    if (!is_needless) *obstacle = find_pinned_helper(job, region);
    if (!is_needless && outcome.obstacle &&
        (status != FIRTH_OK || !(options->strict || options->is_eager)))
        *obstacle = firth_format(job->arena, "%s", outcome.obstacle);
    if (is_needless || *obstacle) {
        firth_go_back(job->steering, job->bookmark);
        return FIRTH_OK;
    }
    firth_notes steered = firth_steering_notes(job->steering, job->bookmark);
    FIRTH_EACH (note, steered)
        firth_add_finding(made.code, note->location, note->text);
    if (!region->is_in_team) schedule_streams(options, made.code, &outcome);
    bool is_taken = outcome.gains || (!made.gpu && takes_all(options));
    const char *objection = is_taken && weighs_regions(options)
                                ? firth_add_worth_test(job->arena, worth, made.code, region)
                                : NULL;
    if (objection && !is_steered) return leave_region(job, objection);
    FIRTH_EACH (loop, region->loops) {
        const char *text = describe(made.code, made.source, loop->location, !is_taken && !made.gpu);
        if (!is_taken && options->strict)
            return firth_fail(job->error, loop->location, FIRTH_BAD_INPUT,
                              "this loop is left as written: %s", text);
        report(job, loop->location, is_taken, text);
    }
    if (is_taken) accept(job, region, &made);
    return FIRTH_OK;
}

static firth_status compile_regions(compilation *job, firth_c_regions regions) {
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
            FIRTH_TRY(compile_regions(job, firth_c_split_region(job->unit, *region, obstacle)));
    }
    return FIRTH_OK;
}

static bool is_wanted(const firth_options *options, const firth_c_function *function) {
    FIRTH_EACH (entry, options->entries)
        if (strcmp(*entry, function->name) == 0) return true;
    return options->entries.count == 0;
}

static firth_status check_entries(const firth_options *options, firth_c_functions functions,
                                  firth_error *error) {
    FIRTH_EACH (entry, options->entries) {
        bool is_found = false;
        FIRTH_EACH (function, functions)
            is_found |= strcmp(*entry, function->name) == 0;
        if (!is_found)
            return firth_fail(error, (firth_location){.file = options->sources.paths.items[0]},
                              FIRTH_BAD_INPUT, "no function `%s` is defined", *entry);
    }
    return FIRTH_OK;
}

static compilation new_compilation(firth_arena *arena, firth_c_unit *unit,
                                   const firth_options *options, firth_output *output,
                                   firth_error *error) {
    *output = (firth_output){0};
    return (compilation){arena,
                         unit,
                         options,
                         .output = output,
                         .kernels = {.arena = arena},
                         .entries = {.arena = arena},
                         .gpu = {options->target,
                                 firth_format(arena, "%s_regions", prefix_of(options)),
                                 .definitions = {.arena = arena}},
                         .error = error};
}

static firth_status compile_wanted(compilation *job, firth_c_functions functions) {
    const firth_options *options = job->options;
    bool is_for_cpu = !firth_is_for_gpu(options);
    firth_c_set_policy(
        job->unit,
        (firth_c_policy){.takes_rows = is_for_cpu && options->watch == FIRTH_UNWATCHED,
                         .keeps_teams = is_for_cpu && !options->strict,
                         .isolates_teams = weighs_regions(options),
                         .has_fast_math = options->rival.reorders_sums && !options->exact});
    FIRTH_EACH (function, functions) {
        bool is_compiled =
            is_wanted(job->options, function) || firth_is_pinned(job->steering, function->name);
        firth_steer_function(job->steering, function->location.file, function->name, is_compiled);
        if (!function->has_loops || !is_compiled) continue;
        job->function = function;
        FIRTH_TRY(compile_regions(job, firth_c_find_regions(job->unit, function)));
    }
    return firth_finish_steering(job->steering, job->options->sources.paths, job->error);
}

/* Compiles a helper alone, only to see what its entries change. */
static firth_status try_helper(compilation *job, firth_c_functions functions,
                               const firth_c_function *helper) {
    const char *name = helper->name;
    firth_options alone = *job->options;
    alone.entries = (firth_strings){&name, 1, 1};
    alone.strict = false;
    firth_output output;
    compilation trial = new_compilation(job->arena, job->unit, &alone, &output, job->error);
    trial.steering = firth_start_steering(job->arena, alone.schedule, NULL, firth_show_steps);
    firth_status status = compile_wanted(&trial, functions);
    firth_pin_changes(job->steering, trial.steering);
    /* A helper that is compiled anyway has its faults found then. */
    return is_wanted(job->options, helper) && status == FIRTH_BAD_INPUT ? FIRTH_OK : status;
}

static firth_status compile_functions(compilation *job) {
    const firth_options *options = job->options;
    firth_c_functions functions = firth_c_list_functions(job->unit);
    FIRTH_TRY(check_entries(options, functions, job->error));
    if (!firth_is_for_gpu(options))
        job->steering =
            firth_start_steering(job->arena, options->schedule, options->survey, firth_show_steps);
    FIRTH_EACH (function, functions)
        if (function->definition->callers.count && firth_has_entries(job->steering, function->name))
            FIRTH_TRY(try_helper(job, functions, function));
    return compile_wanted(job, functions);
}

void firth_print_macro_pragmas(firth_text *out, const firth_options *options, bool hides) {
    FIRTH_EACH (define, options->sources.defines) {
        int length = (int)strcspn(*define, "=(");
        if ((*define)[0] < 'a' || (*define)[0] > 'z') continue;
        firth_print(out, "#pragma %s_macro(\"%.*s\")\n", hides ? "push" : "pop", length, *define);
        if (hides) firth_print(out, "#undef %.*s\n", length, *define);
    }
}

static firth_status print_kernels(compilation *job, firth_text *out) {
    const firth_options *options = job->options;
    firth_cpu cpu = options->cpu;
    if (options->threads)
        firth_print(out, "#ifndef FIRTH_THREADS\n#define FIRTH_THREADS %d\n#endif\n",
                    options->threads);
    firth_print(&job->kernels, "/* Entries: these run on any processor. */\n%s",
                firth_string(&job->entries));
    firth_print_macro_pragmas(out, options, true);
    if (firth_is_for_gpu(options)) {
        firth_find_cpu("scalar", &cpu);
        FIRTH_TRY(firth_print_gpu_code(out, &job->gpu, options, job->error));
    }
    firth_print_with_prelude(out, &cpu, firth_string(&job->kernels));
    firth_print_macro_pragmas(out, options, false);
    return FIRTH_OK;
}

static firth_status assemble(compilation *job) {
    const firth_options *options = job->options;
    firth_text out = {.arena = job->arena};
    if (firth_is_for_gpu(options))
        firth_print(&out, "/* This replaces its source, which follows the kernels. */\n");
    else
        firth_print(&out,
                    "/* Generated by Firth " FIRTH_VERSION
                    " for %s. It replaces its source, which follows the kernels.\n"
                    " * Compile it with -O2 or higher, and with -fopenmp for threads. */\n",
                    options->cpu.name);
    if (options->exact)
        firth_print(&out, "#ifdef __clang__\n#pragma STDC FP_CONTRACT OFF\n#else\n#pragma GCC "
                          "optimize(\"fp-contract=off\")\n#endif\n");
    if (job->regions.count || job->output->captures) FIRTH_TRY(print_kernels(job, &out));
    job->output->sources_at = out.length;
    firth_c_splice(&out, job->unit, job->regions.count, job->regions.items);
    job->output->code = firth_string(&out);
    return FIRTH_OK;
}

static bool comes_before(const firth_loop_report *a, const firth_loop_report *b) {
    if (a->function != b->function || strcmp(a->location.file, b->location.file) != 0) return false;
    return a->location.line != b->location.line ? a->location.line < b->location.line
                                                : a->location.column < b->location.column;
}

static void sort_reports(firth_output *output) {
    firth_loop_report *reports = output->loops.items;
    for (int i = 1; i < output->loops.count; i++)
        for (int at = i; at > 0 && comes_before(&reports[at], &reports[at - 1]); at--) {
            firth_loop_report later = reports[at - 1];
            reports[at - 1] = reports[at];
            reports[at] = later;
        }
}

firth_status firth_compile(firth_arena *arena, firth_c_unit *unit, const firth_options *options,
                           firth_output *output, firth_error *error) {
    compilation job = new_compilation(arena, unit, options, output, error);
    FIRTH_TRY(
        firth_add_capture(unit, options, &job.kernels, &job.entries, &output->captures, error));
    if (!options->keeps_loops) FIRTH_TRY(compile_functions(&job));
    sort_reports(output);
    return assemble(&job);
}

static firth_status show_graphs(firth_text *out, firth_c_unit *unit, const firth_options *options,
                                firth_view view, const char *after, firth_error *error) {
    firth_c_functions functions = firth_c_list_functions(unit);
    FIRTH_TRY(check_entries(options, functions, error));
    FIRTH_LIST(const firth_graph *) graphs = {0};
    FIRTH_EACH (function, functions) {
        if (!function->has_loops || !is_wanted(options, function)) continue;
        firth_c_regions regions = firth_c_find_regions(unit, function);
        FIRTH_EACH (region, regions.taken) {
            const firth_graph *g = (*region)->graph;
            FIRTH_TRY(run_passes(&g, options, after, error));
            FIRTH_PUSH(out->arena, graphs, g);
            if (view == FIRTH_VIEW_IR) firth_show_graph(out, g);
        }
    }
    if (view == FIRTH_VIEW_DOT) firth_show_dot(out, graphs.count, graphs.items);
    return FIRTH_OK;
}

firth_status firth_show(firth_text *out, firth_c_unit *unit, const firth_options *options,
                        firth_view view, const char *after, firth_error *error) {
    if (view == FIRTH_VIEW_IR || view == FIRTH_VIEW_DOT)
        return show_graphs(out, unit, options, view, after, error);
    firth_output output;
    firth_survey survey = {out->arena, .wants_trees = true};
    firth_options surveyed = *options;
    if (view == FIRTH_VIEW_SCHEDULE) surveyed.survey = &survey;
    compilation job = new_compilation(out->arena, unit, &surveyed, &output, error);
    if (view == FIRTH_VIEW_PLAN) job.plans = out;
    FIRTH_TRY(compile_functions(&job));
    firth_print_survey(out, &survey);
    return FIRTH_OK;
}

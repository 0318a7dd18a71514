/* The way through: regions from the front end, passes over each graph, loops, a plan, and text. */
#include "driver/unit/compile.h"

#include "driver/unit/capture.h"
#include "driver/unit/compilation.h"
#include "emit/prelude.h"
#include "emit/show.h"
#include "front/c/loop_names.h"
#include "front/c/syntax.h"
#include "ir/show.h"
#include "opt/normalise.h"

#include <string.h>

firth_status firth_measure_reach(const firth_graph *g, firth_reach *reaches, firth_error *error) {
    FIRTH_TRY(firth_run_passes(&g, NULL, false, error));
    firth_code *code;
    if (firth_normalise(g->arena, g, &code, error) == FIRTH_OK)
        return firth_find_reaches(code, reaches, error);
    for (int i = 0; i < g->parameters.count; i++)
        reaches[i] = (firth_reach){.is_read = true, .is_written = true, .needs_input = true};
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
                         .reported = {.arena = arena},
                         .takers = {.arena = arena},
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
        FIRTH_TRY(firth_compile_regions(job, firth_c_find_regions(job->unit, function)));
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
    trial.steering->loops = job->steering->loops;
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
    if (!job->steering) return compile_wanted(job, functions);
    firth_c_name_loops(job->unit, job->steering);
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
    firth_print(&job->kernels, FIRTH_ENTRIES_LINE "%s", firth_string(&job->entries));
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
            FIRTH_TRY(firth_prepare_graph(&g, options, after, error));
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

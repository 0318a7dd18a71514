#include "driver/program.h"

#include "driver/gpu_code.h"
#include "driver/kernels.h"
#include "emit/c.h"
#include "emit/prelude.h"
#include "emit/program.h"
#include "emit/show.h"
#include "ir/scratch.h"
#include "loops/boxes/boxes.h"
#include "maps/readers.h"
#include "plan/gpu/gpu.h"
#include "plan/streams.h"
#include "steer/steering.h"
#include "watch/watch.h"

#include <assert.h>
#include <string.h>

static void keep(firth_maps *m) {
    (void)m;
}

/* A pass that keeps nodes apart, and their results as they are, runs under --debug too. */
typedef enum occasion { ALWAYS, UNWATCHED, UNWATCHED_ON_CPU, ON_CPU } occasion;

static const struct {
    const char *name;
    void (*run)(firth_maps *);
    occasion occasion;
} passes[] = {
    {"front", keep, ALWAYS},
    {"recognise", firth_recognise_maps, ALWAYS},
    {"results", firth_adopt_results, ALWAYS},
    {"prune", firth_prune_maps, ALWAYS},
    {"weights", firth_hoist_weights, UNWATCHED}, /* before inlining can mix them with data */
    {"inline", firth_inline_maps, UNWATCHED},
    {"split", firth_split_maps, UNWATCHED},
    {"pieces", firth_inline_maps, UNWATCHED},
    {"layout", firth_lay_out_maps, UNWATCHED},
    {"digits", firth_split_reductions, UNWATCHED}, /* layout has seen which axes they merge */
    {"winograd", firth_apply_winograd, UNWATCHED_ON_CPU},
    {"slices", firth_slice_sums, UNWATCHED},
    {"pairs", firth_pair_terms, UNWATCHED_ON_CPU},
    {"pad", firth_inline_maps, UNWATCHED}, /* a transform, unlike a product, can test for borders */
    {"sink", firth_sink_maps, UNWATCHED},
    {"schedule", firth_schedule_boxes, ON_CPU},
};

static bool is_for(occasion when, const firth_options *options) {
    if (firth_is_for_gpu(options)) return when == ALWAYS || when == UNWATCHED;
    return when == ALWAYS || when == ON_CPU || options->watch != FIRTH_WATCH_VALUES;
}

const char *firth_program_pass_name(int index) {
    return index < FIRTH_COUNT(passes) ? passes[index].name : NULL;
}

/* Runs the passes up to `last`, or all of them if it is NULL. */
static firth_maps run_passes(firth_program *program, const firth_options *options, const char *last,
                             firth_progress progress) {
    firth_code *c = program->code;
    firth_variable *threads = firth_new_variable(c, "threads", FIRTH_ARGUMENT, FIRTH_I64);
    threads->is_size = true;
    threads->typical = 1;
    c->threads = firth_value_of(c, threads);
    if (!firth_is_for_gpu(options))
        c->steering =
            firth_start_steering(c->arena, options->schedule, options->survey, firth_show_steps);
    if (c->steering) c->steering->path = program->location.file;
    firth_maps m = firth_start_maps(program->code, &options->cpu, options->exact);
    m.is_loaded = true;
    bool shows_values = options->watch == FIRTH_WATCH_VALUES;
    m.is_small = options->is_small;
    m.is_for_gpu = firth_is_for_gpu(options);
    firth_arena *bodies[] = {firth_child_arena(c->arena), firth_child_arena(c->arena)};
    for (int i = 0; i < FIRTH_COUNT(passes); i++) {
        if (progress.report) progress.report(progress.data, "passes", i, FIRTH_COUNT(passes));
        firth_scratch scratch = firth_begin_scratch(c);
        if (shows_values && passes[i].run == firth_schedule_boxes)
            firth_watch_program_values(program);
        if (is_for(passes[i].occasion, options)) passes[i].run(&m);
        c->body = firth_end_scratch_in(&scratch, c->body, bodies[i % 2]);
        firth_release(bodies[1 - i % 2]);
        if (last && strcmp(last, passes[i].name) == 0) break;
    }
    return m;
}

static firth_notes gather_notes(const firth_program *program, const firth_maps *m) {
    firth_arena *arena = m->code->arena;
    firth_notes notes = {0};
    FIRTH_EACH (node, program->nodes) {
        const firth_strings *remarks = firth_get(&m->remarks, node->node);
        firth_text text = {.arena = arena};
        for (int i = 0; remarks && i < remarks->count; i++)
            firth_print(&text, "%s%s", i ? "; " : "", remarks->items[i]);
        FIRTH_PUSH(arena, notes,
                   (firth_note){*node, remarks ? firth_string(&text) : "needs no kernel", false});
    }
    return notes;
}

static firth_text join(firth_arena *arena, firth_strings texts) {
    firth_text all = {.arena = arena};
    FIRTH_EACH (text, texts)
        firth_append(&all, *text, strlen(*text));
    return all;
}

typedef struct planned {
    firth_kernel_texts kernels;
    firth_weights weights;
    firth_plan *plan;
} planned;

/* CUDA overlaps whatever is independent, at no cost once it replays a graph. OpenCL promises
 * nothing if two queues write to one buffer at once, as streams do to the arena. */
static void schedule_streams(const firth_program *program, firth_maps *m,
                             const firth_options *options) {
    enum { STREAMS_OF_CUDA = 4 };
    firth_code *c = m->code;
    firth_stream_goal goal = {.most = firth_most_streams(options)};
    if (m->is_for_gpu && !goal.most)
        goal.most = options->target == FIRTH_TARGET_CUDA ? STREAMS_OF_CUDA : 1;
    FIRTH_EACH (port, program->inputs)
        goal.repeats_loops |= port->role != FIRTH_PRIMAL;
    FIRTH_EACH (port, program->results)
        goal.repeats_loops |= port->role != FIRTH_PRIMAL;
    firth_scratch scratch = firth_begin_scratch(c);
    firth_notes earlier = c->notes;
    c->notes = (firth_notes){0};
    firth_schedule_streams(c, goal);
    FIRTH_EACH (note, c->notes)
        if (note->location.node) firth_remark(m, note->location, "%s", note->text);
    c->notes = earlier;
    c->body = firth_end_scratch(&scratch, c->body);
}

static firth_status map_to_gpu(firth_maps *m, const firth_options *options, firth_error *error) {
    firth_code *c = m->code;
    firth_notes earlier = c->notes;
    c->notes = (firth_notes){0};
    FIRTH_TRY(firth_map_program_to_gpu(m, firth_gpu_goal_of(options), error));
    FIRTH_EACH (note, c->notes) {
        if (!note->location.node)
            FIRTH_PUSH(c->pool->arena, earlier, *note);
        else if (note->is_finding)
            firth_remark(m, note->location, "%s", note->text);
    }
    c->notes = earlier;
    return FIRTH_OK;
}

static firth_status finish_steering(firth_maps *m, firth_error *error) {
    firth_steering *s = m->code->steering;
    m->code->steering = NULL;
    if (!s) return FIRTH_OK;
    firth_notes notes = firth_steering_notes(s, (firth_bookmark){0});
    FIRTH_EACH (note, notes)
        firth_remark(m, note->location, "%s", note->text);
    return firth_finish_steering(s, (firth_strings){&s->path, 1, 1}, error);
}

static firth_status plan_run(firth_program *program, firth_maps *m, const firth_options *options,
                             const char *prefix, firth_progress progress, planned *run,
                             firth_error *error) {
    firth_code *c = m->code;
    if (m->is_for_gpu) FIRTH_TRY(map_to_gpu(m, options, error));
    firth_scratch scratch = firth_begin_scratch(c);
    firth_inline_preparation(m);
    m->preparation = firth_end_scratch(&scratch, m->preparation);
    *run = (planned){.kernels.prototypes.arena = c->arena};
    firth_gpu_layout *gpu = NULL;
    if (m->is_for_gpu) {
        run->weights = firth_lay_out_weights(m);
        FIRTH_TRY(firth_place_on_gpu(m, prefix, &gpu, error));
    } else {
        FIRTH_TRY(firth_call_kernels(
            &(firth_kernels){m, &run->kernels, prefix, false, progress, error}, &c->body));
    }
    FIRTH_TRY(finish_steering(m, error));
    schedule_streams(program, m, options);
    if (!gpu) run->weights = firth_lay_out_weights(m);
    if (options->watch == FIRTH_WATCH_TIMES) firth_time_kernels(c, &m->guests);
    run->plan = firth_plan_program(program, &run->weights, gpu, prefix);
    return FIRTH_OK;
}

static firth_status print_preparation(firth_maps *m, const firth_weights *weights,
                                      const char *prefix, firth_compiled_program *compiled,
                                      firth_error *error) {
    firth_arena *arena = m->code->arena;
    prefix = firth_format(arena, "%s_preparation", prefix);
    firth_kernel_texts kernels = {.prototypes.arena = arena};
    FIRTH_TRY(firth_call_kernels(&(firth_kernels){m, &kernels, prefix, true, {0}, error},
                                 &m->preparation));
    firth_text code = join(arena, kernels.definitions), file = {.arena = arena};
    const firth_plan *plan =
        firth_plan_preparation(m->code, m->preparation, weights, prefix, &compiled->tables);
    assert(plan->bytes->op == FIRTH_CONSTANT);
    firth_print_plan(&code, plan, prefix, false);
    compiled->preparation_steps = firth_copy_string(arena, firth_string(&code));
    compiled->preparation_bytes = plan->bytes->constant.integer;
    firth_print(
        &code,
        "__attribute__((visibility(\"default\")))\n"
        "int firth_prepare(void *weights, const void *const *tables) {\n"
        "    void *scratch = firth_allocate_scratch(%lld);\n"
        "    int status = scratch ? %s_steps(weights, scratch, (const void *)tables) : %d;\n"
        "    firth_free_scratch(scratch);\n"
        "    return status;\n}\n",
        (long long)compiled->preparation_bytes, prefix, FIRTH_OUT_OF_MEMORY);
    firth_cpu any;
    firth_find_cpu("scalar", &any);
    firth_print_with_prelude(&file, &any, firth_string(&code));
    compiled->preparation = firth_string(&file);
    compiled->weights_size = weights->size;
    FIRTH_EACH (table, compiled->tables)
        FIRTH_PUSH(arena, compiled->elements, (*table)->table);
    return FIRTH_OK;
}

firth_status firth_compile_program(firth_program *program, const firth_options *options,
                                   const char *prefix, firth_progress progress,
                                   firth_compiled_program *compiled, firth_error *error) {
    firth_variables sizes = program->code->arguments;
    sizes.count = program->sizes.count;
    firth_maps m = run_passes(program, options, NULL, progress);
    planned run;
    FIRTH_TRY(plan_run(program, &m, options, prefix, progress, &run, error));
    firth_arena *arena = m.code->arena;
    firth_text entries = {.arena = arena}, steps = entries,
               kernels = join(arena, run.kernels.definitions);
    firth_gpu_text gpu = {options->target, prefix, .definitions.arena = arena};
    if (m.is_for_gpu) firth_print_kernels(&steps, &gpu, run.plan);
    firth_print_plan(&steps, run.plan, prefix, false);
    firth_append(&kernels, steps.bytes, steps.length);
    firth_print_program_entries(&entries, run.plan, sizes, prefix);
    *compiled = (firth_compiled_program){
        firth_string(&kernels),
        firth_string(&entries),
        run.kernels.definitions,
        firth_format(arena, "%s\n%s", firth_string(&run.kernels.prototypes), firth_string(&steps)),
        .uses_heap = run.plan->uses_heap,
        .heap_location = run.plan->heap_location,
        .workspace_bytes = run.plan->bytes,
        .notes = gather_notes(program, &m)};
    if (m.is_for_gpu) {
        firth_text code = {.arena = arena};
        FIRTH_TRY(firth_print_gpu_code(&code, &gpu, options, error));
        compiled->gpu_code = firth_string(&code);
        compiled->launches = run.plan->gpu->launches;
    }
    return run.weights.size ? print_preparation(&m, &run.weights, prefix, compiled, error)
                            : FIRTH_OK;
}

firth_status firth_show_program(firth_text *out, firth_program *program,
                                const firth_options *options, firth_view view, const char *after,
                                firth_error *error) {
    firth_survey survey = {out->arena, .wants_trees = true};
    firth_options surveyed = *options;
    bool has_trees = view == FIRTH_VIEW_SCHEDULE && !firth_has_derivative(&options->derivative);
    if (has_trees) surveyed.survey = &survey;
    options = &surveyed;
    bool is_early = view == FIRTH_VIEW_IR || view == FIRTH_VIEW_DOT;
    firth_maps m = run_passes(program, options,
                              !is_early ? NULL
                              : after   ? after
                                        : "sink",
                              (firth_progress){0});
    if (view != FIRTH_VIEW_PLAN && !has_trees) {
        (view == FIRTH_VIEW_DOT ? firth_draw_steps : firth_show_steps)(out, m.code, m.code->body);
        return FIRTH_OK;
    }
    planned run;
    FIRTH_TRY(plan_run(program, &m, options, "firth", (firth_progress){0}, &run, error));
    if (view == FIRTH_VIEW_PLAN) firth_show_plan(out, run.plan, "firth");
    firth_print_survey(out, &survey);
    return FIRTH_OK;
}

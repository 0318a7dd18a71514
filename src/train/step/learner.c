/* Making a learner, and running its programs. */
#include "train/step/programs.h"

#include "driver/load/derivative.h"
#include "run/device.h"

#include <math.h>
#include <string.h>

/* Making */

static void free_heap(void *heap) {
    firth_free_heap(heap);
}

static firth_status choose_entry(const firth_c_job *job, firth_learner *learner,
                                 firth_error *error) {
    if (job->network || !job->models.count)
        return firth_fail(error, FIRTH_NOWHERE, FIRTH_BAD_INPUT,
                          job->network ? "a network cannot be trained"
                                       : "there is no model to train");
    return firth_choose_model(job, &learner->entry, error);
}

static firth_status place_block(firth_arena *arena, const firth_learner *learner, char **block,
                                firth_error *error) {
    if (!*block || !learner->device) return FIRTH_OK;
    const char *on_host = *block;
    FIRTH_TRY(
        firth_allocate_on(learner->device, arena, learner->block_bytes, (void **)block, error));
    return firth_copy_bytes(learner->device, *block, on_host, learner->block_bytes, error);
}

static firth_status place_blocks(firth_arena *arena, firth_learner *learner, firth_error *error) {
    firth_blocks *b = &learner->resident;
    *b = (firth_blocks){
        learner->weights, learner->gradients, {learner->moments[0], learner->moments[1]}};
    char **all[] = {&b->weights, &b->gradients, &b->moments[0], &b->moments[1]};
    for (int i = 0; i < FIRTH_COUNT(all); i++)
        FIRTH_TRY(place_block(arena, learner, all[i], error));
    return FIRTH_OK;
}

firth_status firth_make_learner(const firth_c_job *job, const firth_recipe *recipe,
                                firth_learner *learner, firth_error *error) {
    firth_c_job own = *job;
    *learner = (firth_learner){.code = FIRTH_NEW(job->arena, firth_learner_code)};
    learner->device = job->options.target;
    learner->code->threads = job->options.threads;
    learner->code->heap.allocator = FIRTH_NEW(job->arena, firth_allocator);
    firth_defer(job->arena, free_heap, &learner->code->heap);
    FIRTH_TRY(firth_watch_process(job->arena, &learner->code->process, error));
    FIRTH_EACH (column, recipe->columns)
        FIRTH_PUSH(job->arena, learner->input_dtypes, column->dtype);
    if (!recipe->columns.count)
        return firth_fail(error, FIRTH_NOWHERE, FIRTH_BAD_INPUT, "no input is given any data");
    FIRTH_TRY(choose_entry(job, learner, error));
    own.options.only = own.options.derivative.only = (firth_strings){0};
    FIRTH_TRY(firth_choose_trained(&own, recipe, learner, error));
    FIRTH_TRY(place_blocks(job->arena, learner, error));
    FIRTH_TRY(firth_make_program(&own, recipe, learner, true, error));
    return recipe->scores ? firth_make_program(&own, recipe, learner, false, error) : FIRTH_OK;
}

/* Running */

static firth_status copy_state(const firth_learner *learner, bool is_fetched, firth_error *error) {
    const firth_blocks *b = &learner->resident;
    char *const pairs[][2] = {{learner->weights, b->weights},
                              {learner->moments[0], b->moments[0]},
                              {learner->moments[1], b->moments[1]}};
    for (int i = 0; i < FIRTH_COUNT(pairs); i++)
        FIRTH_TRY(firth_copy_bytes(learner->device, pairs[i][!is_fetched], pairs[i][is_fetched],
                                   learner->block_bytes, error));
    return FIRTH_OK;
}

firth_status firth_fetch_state(const firth_learner *learner, firth_error *error) {
    return copy_state(learner, true, error);
}

firth_status firth_send_state(const firth_learner *learner, firth_error *error) {
    return copy_state(learner, false, error);
}

static int count_threads(const firth_learner_code *code) {
    return firth_may_have_stale_pool(code->process) ? 1 : code->threads;
}

firth_team firth_team_of(const firth_learner *learner) {
    return (firth_team){learner->code->step.runnable.start_team, count_threads(learner->code)};
}

/* A GPU hands over no result after a fault. */
static double loss_after(const firth_program *program, int outcome, double loss) {
    int fault = outcome - FIRTH_FIRST_FAULT;
    if (fault < 0 || fault >= program->faults.count) return loss;
    const char *text = program->faults.items[fault].text;
    return strcmp(text, firth_nan_loss) == 0        ? NAN
           : strcmp(text, firth_infinite_loss) == 0 ? INFINITY
                                                    : loss;
}

static firth_status run(firth_learner_code *code, firth_bound_program *program, int column_count,
                        firth_rows rows, firth_score *score, firth_error *error) {
    const firth_host host = firth_host_of(&code->heap, NULL);
    const firth_runnable *r = &program->runnable;
    int threads = count_threads(code);
    long long count = rows.count, bytes = r->workspace(threads, &count);
    void *workspace = bytes < 0 ? NULL : firth_take_from_heap(&code->heap, bytes);
    if (!workspace) return firth_fail_outcome(&r->program, FIRTH_OUT_OF_MEMORY, "", error);
    memcpy((void *)program->inputs.items, (const void *)rows.columns,
           (size_t)column_count * sizeof *rows.columns);
    program->inputs.items[column_count] = rows.target;
    code->score = (firth_score){0};
    firth_gpu_watch();
    int outcome = r->run(&host, r->weights, workspace, threads, &count, program->inputs.items,
                         program->results.items, program->extents);
    firth_return_to_heap(&code->heap, workspace);
    FIRTH_TRY(firth_get_verdict(r->program.location, error));
    *score = (firth_score){loss_after(&r->program, outcome, code->score.loss), code->score.hits};
    if (outcome == FIRTH_RAN || !isfinite(score->loss)) return FIRTH_OK;
    return firth_fail_outcome(&r->program, outcome, "", error);
}

firth_status firth_take_step(firth_learner *learner, firth_rows rows, const firth_step_settings *s,
                             firth_score *score, firth_error *error) {
    firth_learner_code *code = learner->code;
    const double settings[FIRTH_SETTINGS] = {
        [FIRTH_RATE] = s->rate,
        [FIRTH_DECAY] = s->decay,
        [FIRTH_CLIP] = s->clip,
        [FIRTH_MOMENTUM] = s->momentum,
        [FIRTH_BETA2] = s->beta2,
        [FIRTH_EPSILON] = s->epsilon,
        [FIRTH_FIRST_BIAS] = 1 - pow(s->momentum, (double)s->number),
        [FIRTH_SECOND_BIAS] = 1 - pow(s->beta2, (double)s->number),
    };
    memcpy(code->settings, settings, sizeof settings);
    code->facts[FIRTH_TRAINING_KEY] = (int64_t)(s->seed * 0x9e3779b97f4a7c15 + (uint64_t)s->number);
    code->facts[FIRTH_TRAINING_FIRST_ROW] = s->first_row;
    code->facts[FIRTH_TRAINING_ALL_ROWS] = s->all_rows;
    code->facts[FIRTH_TRAINING_PEERS] = (int64_t)(intptr_t)s->peers;
    code->seed = 1 / (double)s->all_rows;
    return run(code, &code->step, learner->input_dtypes.count, rows, score, error);
}

firth_status firth_score_rows(firth_learner *learner, firth_rows rows, firth_score *score,
                              firth_error *error) {
    return run(learner->code, &learner->code->scoring, learner->input_dtypes.count, rows, score,
               error);
}

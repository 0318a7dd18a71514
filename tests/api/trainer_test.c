/* Training from C, on a linear model whose gradient is known. Ranks are threads here. */
#include "mallocs.h"
#include "support.h"

#include <math.h>
#include <pthread.h>

enum { ROWS = 5, WIDTH = 2, SMALL_STACK = 128 << 10 };

static const float xs[ROWS][WIDTH] = {{1, 2}, {-1, 0}, {3, 1}, {0, -2}, {2, 2}};
static const float ys[ROWS] = {0, -1, 5, 3, 2}; /* 2 a - b + 1, nearly */
static const firth_column_info x_column = {.name = "x", FIRTH_FLOAT32, 1, {WIDTH}};
static const firth_config config = {.threads = 1};

static firth_data x_rows(int first, int count) {
    return (firth_data){FIRTH_FLOAT32, 2, {count, WIDTH}, .elements = (void *)(xs + first)};
}

static firth_training linear(void) {
    firth_training training = firth_default_training(FIRTH_SGD);
    training.mlp = "2,1";
    training.loss = "mse";
    training.lr = 0.05;
    training.batch = ROWS;
    training.inputs = &x_column;
    training.input_count = 1;
    training.scores = true;
    return training;
}

static firth_trainer *open_trainer(firth_training training) {
    firth_trainer *trainer;
    firth_error error;
    if (firth_open_trainer(&config, &training, &trainer, &error)) fail_msg("%s", error.message);
    return trainer;
}

static firth_status step_on(firth_trainer *trainer, int first, int count, firth_figures *figures) {
    firth_data x = x_rows(first, count), y = row(ys + first, count);
    return firth_train_batch(trainer, &x, &y, figures, NULL);
}

static float *learned(const firth_trainer *trainer, const char *name) {
    for (int i = 0; i < firth_learned_count(trainer); i++)
        if (strcmp(firth_learned_at(trainer, i)->name, name) == 0)
            return firth_learned_at(trainer, i)->value.elements;
    abort();
}

static void zero_weights(const firth_trainer *trainer) {
    memset(learned(trainer, "fc1.weight"), 0, sizeof xs[0]);
    *learned(trainer, "fc1.bias") = 0;
}

/* From zeros, the loss is the mean of y y, and the step is twice the rate times the mean of x y. */
static void assert_first_step(const firth_trainer *trainer, firth_figures figures) {
    assert_float_equal(figures.loss, 39.0 / ROWS, 1e-6);
    assert_true(isnan(figures.accuracy));
    assert_float_equal(learned(trainer, "fc1.weight")[0], 0.1 * 20 / ROWS, 1e-6);
    assert_float_equal(learned(trainer, "fc1.weight")[1], 0.1 * 3 / ROWS, 1e-6);
    assert_float_equal(*learned(trainer, "fc1.bias"), 0.1 * 9 / ROWS, 1e-6);
}

static void steps_allocate_nothing_and_the_saved_model_agrees(void **state) {
    (void)state;
    firth_trainer *trainer = open_trainer(linear());
    zero_weights(trainer);
    firth_figures figures;
    assert_ok(step_on(trainer, 0, ROWS, &figures));
    assert_first_step(trainer, figures);
    long before = mallocs;
    for (int count = ROWS; count; count--)
        assert_ok(step_on(trainer, 0, count, NULL));
    assert_int_equal(mallocs, before);

    firth_data x = x_rows(0, ROWS), y = row(ys, ROWS), result = {0};
    assert_ok(firth_score_batch(trainer, &x, &y, &figures, NULL));
    assert_ok(firth_save_trained(trainer, NULL, "line.onnx", NULL));
    firth_close_trainer(trainer);
    firth_module *module = load("line.onnx", (firth_config){.target = FIRTH_TARGET_INTERP});
    assert_ok(firth_run(module, &x, &result, NULL));
    double loss = 0;
    for (int i = 0; i < ROWS; i++)
        loss += pow(((float *)result.elements)[i] - (double)ys[i], 2) / ROWS;
    assert_float_equal(figures.loss, loss, 1e-5);
    firth_free_data(&result);
    firth_close_module(module);
}

static void a_refused_batch_changes_nothing(void **state) {
    (void)state;
    firth_trainer *trainer = open_trainer(linear());
    zero_weights(trainer);
    firth_error error;
    firth_data x = x_rows(0, 2), y = row(ys, 3);
    assert_refused(firth_train_batch(trainer, &x, &y, NULL, &error));
    assert_mentions(&error, "'x' has the shape (2, 2), but should have (3, 2)");
    y = row(ys, 2);
    x.elements = (float[]){1, 2, NAN, 4};
    assert_refused(firth_train_batch(trainer, &x, &y, NULL, &error));
    assert_mentions(&error, "row 1 of the batch: 'x' holds NaN");
    x.dtype = FIRTH_INT32;
    assert_refused(firth_train_batch(trainer, &x, &y, NULL, &error));
    assert_mentions(&error, "the step takes float32");
    assert_refused(step_on(trainer, 0, 0, NULL));
    assert_refused(step_on(NULL, 0, 1, NULL));
    assert_refused(firth_fit_frame(trainer, &(firth_fitting){0}, NULL));
    assert_refused(firth_set_lr(trainer, -1, NULL));
    assert_int_equal(firth_trainer_history(trainer).steps_taken, 0);
    firth_figures figures;
    assert_ok(step_on(trainer, 0, ROWS, &figures));
    assert_first_step(trainer, figures);

    *learned(trainer, "fc1.bias") = INFINITY;
    assert_refused(firth_save_trained(trainer, NULL, "bad.onnx", NULL));
    assert_refused(firth_save_checkpoint(trainer, "bad.safetensors", NULL));
    firth_close_trainer(trainer);
    firth_training training = linear();
    training.momentum = 1;
    assert_refused(firth_open_trainer(&config, &training, &trainer, NULL));
    assert_null(trainer);
}

/* Fitting */

typedef struct watcher {
    int64_t last_step;
    int stop;
    long mallocs_by_epoch[4];
    firth_frame *frame;
    float weights[WIDTH];
    firth_status status;
} watcher;

static void watch(void *data, const firth_history *history) {
    watcher *w = data;
    w->stop = history->steps_taken == w->last_step;
    w->mallocs_by_epoch[history->epoch_count] = mallocs;
}

static void *fit(void *data) {
    watcher *w = data;
    firth_training training = linear();
    training.frame = training.validation = w->frame;
    training.epochs = 3;
    training.batch = 2;
    firth_trainer *trainer;
    w->status = firth_open_trainer(&config, &training, &trainer, NULL);
    if (w->status) return NULL;
    firth_fitting fitting = {.report = watch, .data = w, .stop = &w->stop};
    if (w->last_step > 0) fitting.checkpoint = "run.safetensors";
    if (w->last_step < 0) w->status = firth_resume_trainer(trainer, "run.safetensors", NULL);
    if (!w->status) w->status = firth_fit_frame(trainer, &fitting, NULL);
    memcpy(w->weights, learned(trainer, "fc1.weight"), sizeof w->weights);
    firth_close_trainer(trainer);
    return NULL;
}

/* It stops after the step that follows the last one, and resumes if that is negative. */
static watcher fit_on_small_stack(firth_frame *frame, int64_t last_step) {
    watcher w = {last_step, .frame = frame};
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, SMALL_STACK);
    assert_int_equal(pthread_create(&thread, &attributes, fit, &w), 0);
    pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
    return w;
}

static void a_fit_stops_and_resumes_and_its_epochs_allocate_nothing(void **state) {
    (void)state;
    firth_frame *frame;
    firth_data x = x_rows(0, ROWS), y = row(ys, ROWS);
    assert_ok(firth_open_frame(ROWS, &frame, NULL));
    assert_ok(firth_add_array(frame, "x", &x, NULL));
    assert_ok(firth_add_array(frame, "target", &y, NULL));
    assert_ok(firth_shuffle_frame(frame, 1, NULL));
    watcher whole = fit_on_small_stack(frame, 0), stopped = fit_on_small_stack(frame, 4),
            resumed = fit_on_small_stack(frame, -1);
    firth_close_frame(frame);
    assert_ok(whole.status);
    assert_int_equal(whole.mallocs_by_epoch[1], whole.mallocs_by_epoch[3]);
    assert_int_equal(stopped.status, FIRTH_CANCELLED);
    assert_memory_not_equal(stopped.weights, whole.weights, sizeof whole.weights);
    assert_ok(resumed.status);
    assert_memory_equal(resumed.weights, whole.weights, sizeof whole.weights);
}

/* Ranks */

typedef struct rank {
    int number, first, count;
    firth_trainer *trainer;
    firth_figures figures;
    firth_status status;
    const void *offered;
    bool is_broken;
} rank;

static rank ranks[] = {{0, .count = 3}, {1, .first = 3}, {2, .first = 3, .count = 2}};
enum { RANKS = sizeof ranks / sizeof *ranks, MOST_SUMMED = 16 };
static pthread_barrier_t meeting;

static bool sum(void *data, firth_dtype dtype, void *numbers, int64_t count) {
    rank *own = data;
    if (own->is_broken || count > MOST_SUMMED) return false;
    double sums[MOST_SUMMED] = {0};
    own->offered = numbers;
    pthread_barrier_wait(&meeting);
    for (const rank *r = ranks; r < ranks + RANKS; r++)
        for (int i = 0; i < count; i++)
            sums[i] += dtype == FIRTH_FLOAT64 ? ((const double *)r->offered)[i]
                                              : ((const float *)r->offered)[i];
    pthread_barrier_wait(&meeting);
    for (int i = 0; i < count; i++)
        if (dtype == FIRTH_FLOAT64)
            ((double *)numbers)[i] = sums[i];
        else
            ((float *)numbers)[i] = (float)sums[i];
    return true;
}

static void *take_part(void *data) {
    rank *own = data;
    firth_training training = linear();
    training.ranks = (firth_ranks){own->number, RANKS, sum, own, .overlaps = true};
    own->status = firth_open_trainer(&config, &training, &own->trainer, NULL);
    if (own->status) return NULL;
    zero_weights(own->trainer);
    own->status = step_on(own->trainer, own->first, own->count, &own->figures);
    return NULL;
}

static void ranks_with_a_lent_sum_take_the_whole_batchs_step(void **state) {
    (void)state;
    pthread_t threads[RANKS];
    pthread_barrier_init(&meeting, NULL, RANKS);
    for (int i = 0; i < RANKS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, take_part, &ranks[i]), 0);
    for (int i = 0; i < RANKS; i++)
        pthread_join(threads[i], NULL);
    for (rank *r = ranks; r < ranks + RANKS; r++) {
        assert_ok(r->status);
        r->is_broken = true;
        assert_int_equal(step_on(r->trainer, 0, 1, NULL), FIRTH_SYSTEM_ERROR);
        assert_first_step(r->trainer, r->figures);
        firth_close_trainer(r->trainer);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(steps_allocate_nothing_and_the_saved_model_agrees),
        cmocka_unit_test(a_refused_batch_changes_nothing),
        cmocka_unit_test(a_fit_stops_and_resumes_and_its_epochs_allocate_nothing),
        cmocka_unit_test(ranks_with_a_lent_sum_take_the_whole_batchs_step),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Training, on the caller's batches and on a frame. The model misses each target by 1 at first. */
#include "check.h"

static const float x[] = {1, 0, 0, 1}, target[] = {2, 3};

static firth_frame *open_rows(void) {
    firth_data inputs = floats(x, 2, 2), targets = floats(target, 2, 1);
    firth_frame *frame;
    OK(firth_open_frame(2, &frame, &error));
    OK(firth_add_array(frame, "x", &inputs, &error));
    OK(firth_add_array(frame, "target", &targets, &error));
    return frame;
}

static firth_trainer *open_trainer(void) {
    const char *learned = "b";
    firth_config config = config_for(&line);
    firth_training training = firth_default_training(FIRTH_SGD);
    CHECK(training.batch == 32 && training.lr == 1e-3 && training.momentum == 0);
    firth_frame *frame = open_rows();
    training.frame = training.validation = frame;
    training.loss = "mse";
    training.learn = &learned;
    training.learn_count = 1;
    training.epochs = 2;
    training.lr = 0.25;
    training.lr_schedule = FIRTH_LR_CONSTANT;
    firth_trainer *trainer;
    OK(firth_open_trainer(&config, &training, &trainer, &error));
    firth_close_frame(frame);
    return trainer;
}

static float bias_of(const firth_trainer *trainer) {
    CHECK(firth_learned_count(trainer) == 1 && !firth_learned_at(trainer, 1));
    const firth_learned *learned = firth_learned_at(trainer, 0);
    CHECK(strcmp(learned->model, "line") == 0 && strcmp(learned->name, "b") == 0);
    return float_at(&learned->value, 0);
}

/* The loss is b b, so its gradient is 2 b. */
static void take_steps(void) {
    firth_trainer *trainer = open_trainer();
    firth_data inputs = floats(x, 2, 2), targets = floats(target, 2, 1);
    firth_figures figures;
    CHECK(firth_trainer_dtype(trainer, "x") == FIRTH_FLOAT32);
    OK(firth_set_lr(trainer, 0.125, &error));
    OK(firth_train_batch(trainer, &inputs, &targets, &figures, &error));
    CHECK(is_near(figures.loss, 1) && is_near(bias_of(trainer), 0.75));
    CHECK(is_near(float_at(&firth_learned_at(trainer, 0)->gradient, 0), 2));
    OK(firth_score_batch(trainer, &inputs, &targets, &figures, &error));
    CHECK(is_near(figures.loss, 0.75 * 0.75));
    firth_close_trainer(trainer);
}

static void note_steps(void *steps, const firth_history *history) {
    *(int64_t *)steps = history->steps_taken;
}

static void fit_and_resume(void) {
    firth_trainer *trainer = open_trainer();
    int64_t steps = 0;
    firth_fitting fitting;
    CLEAR(fitting);
    fitting.report = note_steps;
    fitting.data = &steps;
    OK(firth_fit_frame(trainer, &fitting, &error));
    OK(firth_save_checkpoint(trainer, "run.safetensors", &error));
    firth_close_trainer(trainer);

    trainer = open_trainer();
    OK(firth_resume_trainer(trainer, "run.safetensors", &error));
    firth_history history = firth_trainer_history(trainer);
    CHECK(steps == 2 && history.step_count == 2 && history.epoch_count == 2);
    CHECK(history.steps[1].lr == 0.25 && is_near(history.steps[1].loss, 0.25));
    CHECK(is_near(history.epochs[0].loss, 1) && is_near(history.epochs[0].validation_loss, 0.25));
    firth_figures figures;
    OK(firth_validate_trainer(trainer, &figures, &error));
    CHECK(is_near(figures.loss, 0.0625) && is_near(bias_of(trainer), 0.25));
    OK(firth_save_trained(trainer, NULL, "trained.onnx", &error));
    firth_close_trainer(trainer);
}

static void run_the_trained_model(void) {
    const char *source = "trained.onnx";
    firth_config config = config_for(&source);
    config.target = FIRTH_TARGET_INTERP;
    firth_module *module;
    float y[2];
    firth_data input = floats(x, 2, 2), result = floats(y, 2, 1);
    OK(firth_open_module(&config, &module, &error));
    OK(firth_run(module, &input, &result, &error));
    CHECK(is_near(y[0], 2.25) && is_near(y[1], 3.25));
    firth_close_module(module);
}

int main(void) {
    take_steps();
    fit_and_resume();
    run_the_trained_model();
    return 0;
}

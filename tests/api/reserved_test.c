/* A program that sets a field of a later release is refused, whichever struct has it. */
#include "support.h"

#define SPOIL(given) ((given).reserved[sizeof(given).reserved / sizeof(uint64_t) - 1] = 1)

static firth_error error;

static void assert_too_new(firth_status status) {
    assert_refused(status);
    assert_mentions(&error, "reserved room");
    error.message[0] = '\0';
}

static void in_modules(void **state) {
    (void)state;
    firth_module *module;
    firth_config config = {.sources = &(const char *){"negate.onnx"}, .source_count = 1};
    SPOIL(config);
    assert_too_new(firth_open_module(&config, &module, &error));

    module = load("negate.onnx", (firth_config){.target = FIRTH_TARGET_INTERP});
    firth_data x = row(some, 4), y = {0}, later_x = x, later_y = y;
    SPOIL(later_x), SPOIL(later_y);
    assert_too_new(firth_run(module, &later_x, &y, &error));
    assert_too_new(firth_run(module, &x, &later_y, &error));
    assert_too_new(firth_transfer_data(&later_x, &y, &error));
    assert_too_new(firth_transfer_data(&x, &later_y, &error));
    firth_close_module(module);
}

static firth_status leave_alone(void *data, const firth_row *asked, const firth_data *inputs,
                                firth_data *result, firth_error *failure) {
    (void)data, (void)asked, (void)inputs, (void)result, (void)failure;
    return FIRTH_OK;
}

static firth_frame *open_rows(void) {
    firth_frame *frame;
    firth_data column = row(some, 4);
    assert_ok(firth_open_frame(4, &frame, NULL));
    assert_ok(firth_add_array(frame, "x", &column, NULL));
    assert_ok(firth_add_array(frame, "target", &column, NULL));
    return frame;
}

static void in_frames(void **state) {
    (void)state;
    firth_frame *frame = open_rows();
    firth_data array = row(some, 4);
    firth_column_info column = {.name = "z"};
    firth_batching batching = {0};
    firth_iterator *iterator;
    SPOIL(array), SPOIL(column), SPOIL(batching);
    assert_too_new(firth_add_array(frame, "z", &array, &error));
    assert_too_new(firth_add_callback(frame, &column, 0, NULL, leave_alone, NULL, &error));
    assert_too_new(firth_open_iterator(frame, &batching, &iterator, &error));
    firth_close_frame(frame);
}

static void in_training(void **state) {
    (void)state;
    const firth_config config = {.threads = 1};
    firth_frame *frame = open_rows();
    firth_training good = firth_default_training(FIRTH_SGD);
    good.frame = frame;
    good.mlp = "1,1";
    good.loss = "mse";
    firth_training later[] = {good, good, good};
    firth_constant_input constant = {"c", .data = row(some, 1)};
    later[2].constants = &constant;
    later[2].constant_count = 1;
    firth_fitting fitting = {0};
    SPOIL(later[0]), SPOIL(later[1].target), SPOIL(constant), SPOIL(fitting);

    firth_trainer *trainer;
    for (size_t i = 0; i < sizeof later / sizeof *later; i++)
        assert_too_new(firth_open_trainer(&config, &later[i], &trainer, &error));
    assert_ok(firth_open_trainer(&config, &good, &trainer, NULL));
    assert_too_new(firth_fit_frame(trainer, &fitting, &error));
    firth_close_trainer(trainer);
    firth_close_frame(frame);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(in_modules),
        cmocka_unit_test(in_frames),
        cmocka_unit_test(in_training),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

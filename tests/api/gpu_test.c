/* The C API on the GPU that OpenCL finds, or on CUDA's if an argument says so. */
#define _GNU_SOURCE /* feenableexcept */

#include "support.h"

#include <fenv.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>

static firth_target gpu;

static firth_module *load_on_gpu(const char *source) {
    return load(source, (firth_config){.target = gpu});
}

static firth_data sent(firth_data data) {
    firth_data copy = {.device = gpu};
    assert_ok(firth_transfer_data(&data, &copy, NULL));
    return copy;
}

/* Of a row of floats, which it frees. */
static void assert_resident(firth_data *data, const float *expected, int64_t length) {
    float seen[8] = {0};
    firth_data storage = row(seen, length);
    assert_int_equal(data->device, gpu);
    assert_ok(firth_transfer_data(data, &storage, NULL));
    assert_memory_equal(seen, expected, (size_t)length * sizeof *seen);
    firth_free_data(data);
}

static void *run_with_traps(void *is_right) {
    const int traps = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW;
    const char *source = "total.onnx";
    int64_t axis = 0;
    float x[] = {3e38F, 3e38F}, sum;
    firth_data inputs[] = {row(x, 2), {FIRTH_INT64, 1, {1}, .elements = &axis}},
               result = row(&sum, 1);
    firth_module *total;
    feenableexcept(traps);
    *(bool *)is_right =
        !firth_open_module(&(firth_config){.sources = &source, .source_count = 1, .target = gpu},
                           &total, NULL) &&
        !firth_run(total, inputs, &result, NULL) && fegetexcept() == traps && isinf(sum);
    firth_close_module(total);
    return NULL;
}

/* This comes first, so that it is what starts the driver. */
static void a_demanding_host_keeps_its_settings(void **state) {
    (void)state;
    struct sigaction before[NSIG] = {0}, after = {0};
    for (int number = 1; number < SIGSYS; number++)
        sigaction(number, NULL, &before[number]);
    pthread_attr_t attributes;
    pthread_t thread;
    bool is_right = false;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 128 << 10);
    assert_int_equal(pthread_create(&thread, &attributes, run_with_traps, &is_right), 0);
    pthread_join(thread, NULL);
    assert_true(is_right);
    for (int number = 1; number < SIGSYS; number++) {
        sigaction(number, NULL, &after);
        if (after.sa_handler != before[number].sa_handler)
            fail_msg("the handler of signal %d has changed", number);
    }
}

static void each_tensor_has_its_own_place(void **state) {
    (void)state;
    firth_module *negate = load_on_gpu("negate.onnx");
    assert_false(firth_stays_on_host(negate));
    float y[4];
    firth_data x = sent(row(some, 4)), on_host = row(y, 4), made = {.device = gpu};
    assert_ok(firth_run(negate, &x, &on_host, NULL));
    assert_floats(y, -1, 2, -3, 4);
    assert_ok(firth_run(negate, &on_host, &made, NULL));
    assert_true(made.is_allocated);
    assert_resident(&made, some, 4);
    assert_null(made.elements);

    firth_data front = x, back = x;
    front.shape[0] = back.shape[0] = 2;
    back.elements = (float *)x.elements + 2;
    assert_ok(firth_run(negate, &front, &back, NULL));
    assert_refused(firth_run(negate, &x, &x, NULL));
    firth_close_module(negate);
    assert_resident(&x, (float[]){1, -2, -1, 2}, 4);
}

static void sizes_that_depend_on_data(void **state) {
    (void)state;
    firth_module *sieve = load_on_gpu("sieve.onnx");
    firth_data x = sent(row(some, 4)), results[2] = {{.device = gpu}, {.device = gpu}};
    assert_ok(firth_run(sieve, &x, results, NULL));
    assert_resident(&results[1], (float[]){1, 3}, 2);

    firth_data storage[] = {results[0], sent(row(some, 2))}, owner = storage[1];
    assert_ok(firth_run(sieve, &x, storage, NULL));
    assert_resident(&owner, (float[]){1, 3}, 2);
    assert_resident(&results[0], (float[]){-1, 2, -3, 4}, 4);
    firth_free_data(&x);
    firth_close_module(sieve);
}

static void a_function_returns_to_the_device(void **state) {
    (void)state;
    firth_module *scale = load_on_gpu("scale.c");
    firth_data inputs[3] = {[1] = sent(row(some, 4))},
               results[2] = {{.device = gpu}, {.device = gpu}}, sum = {0};
    assert_ok(firth_run(scale, inputs, results, NULL));
    assert_resident(&results[0], (float[]){16, 9, 4, 1}, 4);
    assert_ok(firth_transfer_data(&results[1], &sum, NULL));
    assert_floats(sum.elements, 30);
    firth_free_data(&sum);
    firth_free_data(&results[1]);
    firth_free_data(&inputs[1]);
    firth_close_module(scale);
}

static void misplaced_data_is_refused(void **state) {
    (void)state;
    firth_module *on_cpu = load("negate.onnx", (firth_config){.target = FIRTH_TARGET_INTERP}),
                 *on_gpu = load_on_gpu("negate.onnx");
    firth_error error;
    firth_data x = sent(row(some, 4)), y = {0}, plain = row(some, 4), mislabelled = plain;
    assert_refused(firth_run(on_cpu, &x, &y, &error));
    assert_mentions(&error, "must be in the host's memory");
    assert_refused(firth_run(on_cpu, &plain, &(firth_data){.device = gpu}, NULL));
    mislabelled.device = gpu;
    assert_refused(firth_run(on_gpu, &mislabelled, &y, &error));
    assert_mentions(&error, "the elements of 'x' are not on the");
    assert_refused(firth_transfer_data(&mislabelled, &y, NULL));
    assert_refused(
        firth_transfer_data(&x, &(firth_data){FIRTH_FLOAT32, 1, {3}, .elements = &y}, NULL));
    assert_null(y.elements);

    firth_frame *frame;
    assert_ok(firth_open_frame(FIRTH_UNKNOWN_ROWS, &frame, NULL));
    assert_refused(firth_add_array(frame, "x", &x, NULL));
    firth_close_frame(frame);
    firth_free_data(&x);
    firth_close_module(on_cpu);
    firth_close_module(on_gpu);
}

static bool fails_to_run(void *negate) {
    firth_data x = row(some, 4), y = {0};
    firth_error error;
    bool fails = firth_run(negate, &x, &y, &error) != FIRTH_OK && strstr(error.message, "fork");
    firth_close_module(negate);
    return fails;
}

static void a_forked_child_is_told(void **state) {
    (void)state;
    firth_module *negate = load_on_gpu("negate.onnx");
    assert_holds_in_child(fails_to_run, negate);
    firth_close_module(negate);
}

int main(int count, char **words) {
    gpu = count > 1 && strcmp(words[1], "cuda") == 0 ? FIRTH_TARGET_CUDA : FIRTH_TARGET_OPENCL;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_demanding_host_keeps_its_settings),
        cmocka_unit_test(each_tensor_has_its_own_place),
        cmocka_unit_test(sizes_that_depend_on_data),
        cmocka_unit_test(a_function_returns_to_the_device),
        cmocka_unit_test(misplaced_data_is_refused),
        cmocka_unit_test(a_forked_child_is_told),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

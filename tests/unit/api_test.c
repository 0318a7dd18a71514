/* The public API, as a C host uses it. */
#include <firth.h>

#include <ftw.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

/* y = Neg(x), where both are float32 (n, 2). */
#define VALUE(name)                                                                                \
    "\x14\x0a\x01" name "\x12\x0f\x0a\x0d\x08\x01\x12\x09\x0a\x03\x12\x01n\x0a\x02\x08\x02"
static const char negation[] = "\x08\x08"         /* the version of the format */
                               "\x42\x02\x10\x11" /* opset 17 */
                               "\x3a\x39"         /* the graph */
                               "\x0a\x0b\x0a\x01x\x12\x01y\x22\x03Neg"
                               "\x5a" VALUE("x") "\x62" VALUE("y");

static const char source[] = "float gain = 2;\n"
                             "float scale(int n, const float x[n], float y[n]) {\n"
                             "    for (int i = 0; i < n; i++) y[i] = gain * x[i];\n"
                             "    return gain++;\n"
                             "}\n";

static const float x[] = {1, 2, 3, 4};

static firth_module *load(firth_config config) {
    firth_module *module;
    firth_error error;
    firth_status status = firth_open_module(&config, &module, &error);
    if (status == FIRTH_UNSUPPORTED && config.source_count) skip(); /* built without libclang */
    if (status != FIRTH_OK) fail_msg("%s", error.message);
    return module;
}

static firth_module *load_negation(firth_target target) {
    return load(
        (firth_config){.model = negation, .model_size = sizeof negation - 1, .target = target});
}

static void assert_refused(firth_module *module, firth_data input, firth_data result,
                           const char *phrase) {
    firth_error error;
    assert_int_equal(firth_run(module, &input, &result, &error), FIRTH_BAD_INPUT);
    assert_false(result.is_allocated);
    if (!strstr(error.message, phrase)) fail_msg("no '%s' in: %s", phrase, error.message);
}

static void a_model_describes_itself(void **state) {
    (void)state;
    firth_module *module = load_negation(FIRTH_TARGET_INTERP);
    const firth_port_info *info = firth_input_at(module, 0);
    assert_true(firth_is_model(module));
    assert_string_equal(info->name, "x");
    assert_string_equal(info->labels[0], "n");
    assert_true(info->dtype == FIRTH_FLOAT32 && info->rank == 2 && info->shape[1] == 2);
    assert_int_equal(info->shape[0], FIRTH_UNKNOWN_EXTENT);
    assert_null(firth_input_at(module, 1));
    assert_null(firth_result_at(module, -1));

    firth_data input = {FIRTH_FLOAT32, 2, {2, 2}, .elements = (void *)x}, result;
    assert_int_equal(firth_shape_results(module, &input, &result, NULL), FIRTH_OK);
    assert_true(result.rank == 2 && result.shape[0] == 2 && !result.elements);
    firth_close_module(module);
}

static void results_are_allocated_or_given(void **state) {
    (void)state;
    const float negated[] = {-1, -2, -3, -4};
    for (firth_target target = FIRTH_TARGET_CPU; target <= FIRTH_TARGET_INTERP; target++) {
        firth_module *module = load_negation(target);
        float y[4] = {0};
        firth_data input = {FIRTH_FLOAT32, 2, {2, 2}, .elements = (void *)x}, made = {0};
        firth_data given = {FIRTH_FLOAT32, 2, {2, 2}, .elements = y};
        firth_data empty = {FIRTH_FLOAT32, 2, {0, 2}, .elements = NULL}, nothing = {0};
        assert_int_equal(firth_run(module, &input, &made, NULL), FIRTH_OK);
        assert_int_equal(firth_run(module, &input, &given, NULL), FIRTH_OK);
        assert_int_equal(firth_run(module, &empty, &nothing, NULL), FIRTH_OK);
        firth_close_module(module);
        assert_true(made.is_allocated && !given.is_allocated && nothing.elements);
        assert_memory_equal(made.elements, negated, sizeof negated);
        assert_memory_equal(y, negated, sizeof negated);
        firth_free_data(&made);
        firth_free_data(&nothing);
    }
}

static void bad_arguments_write_nothing(void **state) {
    (void)state;
    firth_module *module = load_negation(FIRTH_TARGET_CPU);
    float y[2] = {7, 7};
    void *elements = (void *)x;
    firth_data good = {FIRTH_FLOAT32, 2, {2, 2}, .elements = elements}, none = {0};
    assert_refused(module, good, (firth_data){FIRTH_FLOAT32, 2, {1, 2}, .elements = y},
                   "its storage");
    assert_true(y[0] == 7);
    assert_refused(module, none, none, "missing");
    assert_refused(module, (firth_data){FIRTH_FLOAT32, 2, {2, 2}, .elements = NULL}, none,
                   "no elements");
    assert_refused(module, (firth_data){FIRTH_FLOAT32, 2, {-2, 2}, .elements = elements}, none,
                   "impossible");
    assert_refused(module, (firth_data){FIRTH_FLOAT32, 2, {INT64_MAX, 2}, .elements = elements},
                   none, "impossible");
    assert_refused(module, (firth_data){FIRTH_FLOAT32, 9, .elements = elements}, none, "axes");
    assert_refused(module, (firth_data){FIRTH_FLOAT32, 2, {1, 2}, .elements = (char *)elements + 1},
                   none, "aligned");
    assert_refused(NULL, good, none, "NULL");
    assert_int_equal(firth_run(module, NULL, NULL, NULL), FIRTH_BAD_INPUT);
    firth_close_module(module);
}

static void a_failed_load_leaves_no_module(void **state) {
    (void)state;
    const char *missing = "no-such-file.onnx";
    const firth_config configs[] = {
        {0},
        {.sources = &missing, .source_count = 1},
        {.model = negation, .model_size = sizeof negation / 2},
        {.model = negation, .model_size = sizeof negation - 1, .entry = "other"},
        {.model = negation, .model_size = sizeof negation - 1, .cpu = "z80"},
        {.model = negation, .model_size = sizeof negation - 1, .threads = -1},
    };
    for (size_t i = 0; i < sizeof configs / sizeof *configs; i++) {
        firth_module *module;
        assert_int_not_equal(firth_open_module(&configs[i], &module, NULL), FIRTH_OK);
        assert_null(module);
    }
    firth_close_module(NULL);
}

static void count_report(void *data, const char *stage, int done, int total) {
    assert_true(*stage && done <= total);
    ++*(int *)data;
}

static void only_a_compilation_reports_progress(void **state) {
    (void)state;
    for (int is_cached = 0; is_cached < 2; is_cached++) {
        int reports = 0;
        firth_close_module(load((firth_config){.model = negation,
                                               .model_size = sizeof negation - 1,
                                               .exact = true,
                                               .progress = {count_report, &reports}}));
        assert_int_equal(reports == 0, is_cached);
    }
}

static firth_module *load_scale(const char *folder, firth_config config) {
    char path[256];
    snprintf(path, sizeof path, "%s/scale.c", folder);
    FILE *file = fopen(path, "w");
    assert_true(file && fputs(source, file) >= 0 && fclose(file) == 0);
    config.sources = &(const char *){path};
    config.source_count = 1;
    return load(config);
}

/* The inputs are n, x, y, gain and d_y; the results are y, gain, return and d_x. */
static void a_gradient_goes_to_the_callers_storage(void **state) {
    for (firth_target target = FIRTH_TARGET_CPU; target <= FIRTH_TARGET_INTERP; target++) {
        firth_module *module = load_scale(*state, (firth_config){.target = target,
                                                                 .vjp = &(const char *){"x"},
                                                                 .vjp_count = 1,
                                                                 .only = &(const char *){"y"},
                                                                 .only_count = 1});
        assert_true(firth_input_count(module) == 5 && firth_result_count(module) == 4);
        assert_true(firth_input_at(module, 4)->is_optional);
        assert_string_equal(firth_input_at(module, 4)->of, "y");
        assert_string_equal(firth_result_at(module, 3)->of, "x");

        firth_data inputs[5] = {[1] = {FIRTH_FLOAT32, 1, {4}, .elements = (void *)x}}, results[4];
        assert_int_equal(firth_shape_results(module, inputs, results, NULL), FIRTH_OK);
        assert_true(results[3].rank == 1 && results[3].shape[0] == 4 && !results[3].elements);
        float d_x[4] = {0};
        results[3].elements = d_x;
        inputs[4] = (firth_data){FIRTH_FLOAT32, 1, {3}, .elements = (void *)x};
        assert_int_equal(firth_run(module, inputs, results, NULL), FIRTH_BAD_INPUT);
        inputs[4].shape[0] = 4;
        assert_int_equal(firth_run(module, inputs, results, NULL), FIRTH_OK);
        firth_close_module(module);
        assert_memory_equal(d_x, ((float[]){2, 4, 6, 8}), sizeof d_x);
        assert_false(results[3].is_allocated);
        for (int i = 0; i < 3; i++)
            firth_free_data(&results[i]);
    }
}

static void a_c_function_runs_in_place(void **state) {
    firth_module *module = load_scale(*state, (firth_config){0});
    assert_true(!firth_is_model(module) && firth_input_count(module) == 4);
    assert_true(firth_input_at(module, 0)->is_optional && firth_input_at(module, 2)->is_written);

    float y[4] = {0};
    int y_at = firth_result_named(module, "y")->index,
        return_at = firth_result_named(module, "return")->index;
    for (int is_given = 0; is_given < 2; is_given++) {
        firth_data inputs[4] = {[1] = {FIRTH_FLOAT32, 1, {4}, .elements = (void *)x}},
                   results[3] = {0};
        if (is_given) inputs[2] = (firth_data){FIRTH_FLOAT32, 1, {4}, .elements = y};
        assert_int_equal(firth_run(module, inputs, results, NULL), FIRTH_OK);
        assert_int_equal(results[y_at].elements == y, is_given);
        assert_true(((float *)results[y_at].elements)[3] == 8);
        assert_true(*(float *)results[return_at].elements == 2); /* a global starts afresh */
        for (int i = 0; i < 3; i++)
            firth_free_data(&results[i]);
    }
    firth_close_module(module);
}

/* `sums` gives the running sum after every second token, and `positives` is a filter. */
static const char network[] = "dfg.process @sum inputs(%x: i32) outputs(%y: i32) {\n"
                              "  %sum = arith.constant 0 : i32\n"
                              "  dfg.loop inputs(%x: i32) outputs(%y: i32) iter_args(%sum: i32) {\n"
                              "    %a = dfg.pull %x : i32\n"
                              "    %b = dfg.pull %x : i32\n"
                              "    %both = arith.addi %a, %b : i32\n"
                              "    %next = arith.addi %sum, %both : i32\n"
                              "    dfg.push(%next) %y : i32\n"
                              "    dfg.yield %next : i32\n"
                              "  }\n"
                              "}\n"
                              "dfg.process @keep inputs(%x: i32) outputs(%y: i32) {\n"
                              "  %zero = arith.constant 0 : i32\n"
                              "  dfg.loop inputs(%x: i32) outputs(%y: i32) {\n"
                              "    %a = dfg.pull %x : i32\n"
                              "    %is_kept = arith.cmpi sgt, %a, %zero : i32\n"
                              "    scf.if %is_kept { dfg.push(%a) %y : i32 }\n"
                              "  }\n"
                              "}\n"
#define TOP(name, process)                                                                         \
    "dfg.region @" name " inputs(%x: i32) outputs(%y: i32) {\n"                                    \
    "  %x_tx, %x_rx = dfg.channel() : i32\n"                                                       \
    "  %y_tx, %y_rx = dfg.channel() : i32\n"                                                       \
    "  dfg.connect.input %x, %x_tx : i32\n"                                                        \
    "  dfg.instantiate @" process " inputs(%x_rx) outputs(%y_tx) : (i32) -> (i32)\n"               \
    "  dfg.connect.output %y, %y_rx : i32\n"                                                       \
    "}\n"
    TOP("sums", "sum") TOP("positives", "keep");

static const int32_t tokens[] = {1, 2, -3, 4, 5};

static firth_module *load_network(void **state, const char *top, firth_target target) {
    char path[256];
    snprintf(path, sizeof path, "%s/net.mlir", (const char *)*state);
    FILE *file = fopen(path, "w");
    assert_true(file && fputs(network, file) >= 0 && fclose(file) == 0);
    const char *paths[] = {path};
    return load(
        (firth_config){.sources = paths, .source_count = 1, .entry = top, .target = target});
}

static firth_data some_tokens(int first, int64_t count) {
    return (firth_data){FIRTH_INT32, 1, {count}, .elements = (void *)(tokens + first)};
}

static void fixed_rates_tell_the_shapes(void **state) {
    firth_module *module = load_network(state, "sums", FIRTH_TARGET_CPU);
    assert_true(firth_is_network(module) && !firth_is_model(module));
    assert_true(firth_input_at(module, 0)->round == 2 && firth_result_at(module, 0)->round == 1);
    firth_data input = some_tokens(0, 4), result;
    assert_int_equal(firth_shape_results(module, &input, &result, NULL), FIRTH_OK);
    assert_true(result.dtype == FIRTH_INT32 && result.rank == 1 && result.shape[0] == 2);
    int32_t y[2];
    result.elements = y;
    assert_int_equal(firth_run(module, &input, &result, NULL), FIRTH_OK);
    assert_true(y[0] == 3 && y[1] == 4 && !result.is_allocated);
    assert_refused(module, some_tokens(0, 2), result, "its storage");

    input = some_tokens(0, 3), result = (firth_data){0};
    assert_int_equal(firth_run(module, &input, &result, NULL), FIRTH_MID_ROUND);
    assert_true(result.shape[0] == 1 && *(int32_t *)result.elements == 3);
    firth_free_data(&result);
    firth_close_module(module);
}

static void other_rates_must_fit_the_storage(void **state) {
    firth_module *module = load_network(state, "positives", FIRTH_TARGET_INTERP);
    int32_t y[5];
    firth_data input = some_tokens(0, 5), result;
    assert_int_equal(firth_shape_results(module, &input, &result, NULL), FIRTH_OK);
    assert_int_equal(result.shape[0], FIRTH_UNKNOWN_EXTENT);
    result = (firth_data){FIRTH_INT32, 1, {4}, .elements = y};
    assert_int_equal(firth_run(module, &input, &result, NULL), FIRTH_OK);
    assert_int_equal(y[2], 4);
    assert_refused(module, input, (firth_data){FIRTH_INT32, 1, {3}, .elements = y}, "its storage");
    assert_refused(module, input, (firth_data){FIRTH_INT32, 1, {5}, .elements = y}, "its storage");
    firth_close_module(module);
}

static void a_flow_keeps_its_state(void **state) {
    firth_module *module = load_network(state, "sums", FIRTH_TARGET_INTERP);
    firth_flow *flow;
    assert_int_equal(firth_open_flow(module, NULL, &flow, NULL), FIRTH_OK);
    int32_t y[2];
    int64_t count;
    for (int i = 0; i < 5; i++) {
        firth_data one = some_tokens(i, 1);
        assert_int_equal(firth_awaited_input(flow), 0);
        assert_int_equal(firth_push_tokens(flow, 0, &one, NULL), FIRTH_OK);
        assert_int_equal(firth_pull_tokens(flow, 0, y, 2, &count, NULL), FIRTH_OK);
        assert_int_equal(count, i % 2);
        assert_true(!count || *y == (i == 1 ? 3 : 4));
    }
    assert_int_equal(firth_push_tokens(flow, 1, NULL, NULL), FIRTH_BAD_INPUT);
    assert_int_equal(firth_pull_tokens(flow, 0, NULL, 1, &count, NULL), FIRTH_BAD_INPUT);
    assert_false(firth_is_result_over(flow, 0));
    firth_error error;
    assert_int_equal(firth_end_input(flow, 0, &error), FIRTH_MID_ROUND);
    assert_non_null(strstr(error.message, "net.mlir:"));
    assert_true(firth_is_result_over(flow, 0) && firth_awaited_input(flow) == -1);
    firth_close_flow(flow);
    firth_close_module(module);
}

static int make_cache(void **state) {
    static char folder[] = P_tmpdir "/firth-api-XXXXXX";
    *state = folder;
    return !mkdtemp(folder) || setenv("FIRTH_CACHE", folder, 1) != 0;
}

static int remove_one(const char *path, const struct stat *about, int kind, struct FTW *place) {
    (void)about, (void)kind, (void)place;
    return remove(path);
}

static int remove_cache(void **state) {
    return nftw(*state, remove_one, 4, FTW_DEPTH | FTW_PHYS);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_model_describes_itself),
        cmocka_unit_test(results_are_allocated_or_given),
        cmocka_unit_test(bad_arguments_write_nothing),
        cmocka_unit_test(a_failed_load_leaves_no_module),
        cmocka_unit_test(only_a_compilation_reports_progress),
        cmocka_unit_test(a_c_function_runs_in_place),
        cmocka_unit_test(a_gradient_goes_to_the_callers_storage),
        cmocka_unit_test(fixed_rates_tell_the_shapes),
        cmocka_unit_test(other_rates_must_fit_the_storage),
        cmocka_unit_test(a_flow_keeps_its_state),
    };
    return cmocka_run_group_tests(tests, make_cache, remove_cache);
}

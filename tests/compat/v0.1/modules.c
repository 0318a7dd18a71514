/* Opening, inspecting and running models and C functions. */
#include "check.h"

static const float x[] = {1, 2, 3, 4};

static void describe_a_model(void) {
    firth_module *module = open_line();
    CHECK(firth_is_model(module) && !firth_is_network(module) && !firth_stays_on_host(module));
    CHECK(firth_input_count(module) == 1 && firth_result_count(module) == 1);
    const firth_port_info *input = firth_input_at(module, 0);
    CHECK(strcmp(input->name, "x") == 0 && input->dtype == FIRTH_FLOAT32 && input->rank == 2);
    CHECK(input->shape[0] == FIRTH_UNKNOWN_EXTENT && strcmp(input->labels[0], "n") == 0);
    CHECK(input->shape[1] == 2 && !input->is_optional);
    CHECK(firth_input_named(module, "x") == input && !firth_input_named(module, "y"));
    CHECK(firth_result_named(module, "y") == firth_result_at(module, 0));
    CHECK(!firth_input_at(module, 1) && !firth_result_at(module, -1));
    firth_close_module(module);
}

static void run_a_model(void) {
    firth_module *module = open_line();
    firth_data input = floats(x, 2, 2), result;
    OK(firth_shape_results(module, &input, &result, &error));
    CHECK(result.rank == 2 && result.shape[0] == 2 && result.shape[1] == 1 && !result.elements);
    OK(firth_run(module, &input, &result, &error));
    CHECK(result.is_allocated && float_at(&result, 0) == 9 && float_at(&result, 1) == 19);

    const void *first = result.elements;
    int stop = 0;
    OK(firth_run_until(module, &input, &result, &stop, &error));
    CHECK(result.elements == first && result.is_allocated);
    stop = 1;
    CHECK(firth_run_until(module, &input, &result, &stop, &error) == FIRTH_CANCELLED);

    firth_data wide = floats(x, 1, 4);
    CHECK(firth_run(module, &wide, &result, &error) == FIRTH_BAD_INPUT);
    CHECK(strstr(error.message + error.reason_offset, "'x'"));
    firth_close_module(module);

    firth_data copy;
    CLEAR(copy);
    OK(firth_transfer_data(&result, &copy, &error));
    firth_free_data(&result);
    CHECK(!result.elements && float_at(&copy, 1) == 19);
    firth_free_data(&copy);
    firth_free_data(&input);
    CHECK(input.elements == x);
}

static void run_a_part(void) {
    const char *inner = "h";
    firth_config config = config_for(&line);
    config.target = FIRTH_TARGET_INTERP;
    config.only = &inner;
    config.only_count = 1;
    firth_module *head, *tail;
    OK(firth_open_module(&config, &head, &error));
    config.only_count = 0;
    config.given = &inner;
    config.given_count = 1;
    OK(firth_open_module(&config, &tail, &error));
    CHECK(firth_input_at(tail, 0)->is_unused && firth_input_named(tail, inner)->index == 1);

    float y = 0;
    firth_data input = floats(x, 1, 2), between[2], result = floats(&y, 1, 1);
    CLEAR(between);
    OK(firth_run(head, &input, &between[1], &error));
    OK(firth_run(tail, between, &result, &error));
    CHECK(float_at(&between[1], 0) == 8 && y == 9);
    firth_free_data(&between[1]);
    firth_close_module(head);
    firth_close_module(tail);
}

static void *allocate(void *live, size_t size, size_t alignment) {
    void *memory = NULL;
    if (posix_memalign(&memory, alignment, size) == 0) ++*(int *)live;
    return memory;
}

static void release(void *live, void *memory) {
    --*(int *)live;
    free(memory);
}

static void take_a_gradient_of_c(void) {
    const char *source = "energy.c", *varied = "x", *definition = "HALF=0.5f";
    int live = 0;
    firth_config config = config_for(&source);
    config.entry = "energy";
    config.defines = &definition;
    config.define_count = 1;
    config.vjp = &varied;
    config.vjp_count = 1;
    config.allocator.allocate = allocate;
    config.allocator.release = release;
    config.allocator.data = &live;
    firth_module *module;
    OK(firth_open_module(&config, &module, &error));
    CHECK(firth_input_count(module) == 3 && firth_result_count(module) == 2);
    CHECK(strcmp(firth_input_named(module, "d_return")->of, "return") == 0);

    firth_data inputs[3], results[2];
    CLEAR(inputs);
    CLEAR(results);
    inputs[firth_input_named(module, "x")->index] = floats(x, 4, 0);
    OK(firth_run(module, inputs, results, &error));
    CHECK(float_at(&results[firth_result_named(module, "return")->index], 0) == 15);
    CHECK(float_at(&results[firth_result_named(module, "d_x")->index], 3) == 4);
    firth_close_module(module);
    CHECK(live == 2);
    firth_free_data(&results[0]);
    firth_free_data(&results[1]);
    CHECK(live == 0);
}

int main(void) {
    CHECK(strcmp(firth_version(), FIRTH_VERSION) == 0);
    CHECK(FIRTH_VERSION_MAJOR * 10000 + FIRTH_VERSION_MINOR * 100 + FIRTH_VERSION_PATCH >= 100);
    describe_a_model();
    run_a_model();
    run_a_part();
    take_a_gradient_of_c();
    return 0;
}

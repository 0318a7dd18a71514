/* Streams, signals and flows. */
#include "check.h"

#include <sched.h>

static void note_status(void *data, firth_status status, const firth_error *failure) {
    CHECK((status == FIRTH_OK) == (failure == NULL));
    *(firth_status *)data = status;
}

static firth_status double_it(void *data, const volatile int *stop, firth_error *failure) {
    (void)stop, (void)failure;
    *(float *)data *= 2;
    return FIRTH_OK;
}

static firth_status wait_to_be_stopped(void *data, const volatile int *stop, firth_error *failure) {
    (void)data, (void)failure;
    while (!*stop)
        sched_yield();
    return FIRTH_CANCELLED;
}

static void hand_work_on(firth_stream *first, firth_stream *second) {
    firth_module *module = open_line();
    firth_signal *signal;
    OK(firth_open_signal(&signal, &error));
    float x[] = {1, 2}, y = 0;
    firth_data input = floats(x, 1, 2), result = floats(&y, 1, 1);
    firth_status status = FIRTH_TIMED_OUT;
    OK(firth_queue_run(first, module, &input, &result, note_status, &status, &error));
    firth_close_module(module);
    OK(firth_queue_signal(first, signal, &error));
    OK(firth_queue_wait(second, signal, &error));
    OK(firth_queue_work(second, double_it, NULL, &y, &error));
    OK(firth_wait_for_signal(signal, FIRTH_FOREVER, &error));
    CHECK(status == FIRTH_OK);
    OK(firth_wait_for_stream(second, FIRTH_FOREVER, &error));
    CHECK(y == 18);
    firth_close_signal(signal);
}

static void cancel_work(firth_stream *stream) {
    firth_status status = FIRTH_OK;
    OK(firth_queue_work(stream, wait_to_be_stopped, note_status, &status, &error));
    CHECK(firth_wait_for_stream(stream, 0, &error) == FIRTH_TIMED_OUT);
    OK(firth_cancel_stream(stream, &error));
    CHECK(firth_wait_for_stream(stream, FIRTH_FOREVER, &error) == FIRTH_CANCELLED);
    CHECK(status == FIRTH_CANCELLED);
    OK(firth_reset_stream(stream, &error));
}

/* The network gives the sum of each two tokens. */
static void push_and_pull(void) {
    const char *source = "pairs.mlir";
    firth_config config = config_for(&source);
    config.target = FIRTH_TARGET_INTERP;
    firth_module *module;
    OK(firth_open_module(&config, &module, &error));
    CHECK(firth_is_network(module) && firth_input_at(module, 0)->round == 2);

    firth_flow *flow;
    OK(firth_open_flow(module, NULL, &flow, &error));
    float x[] = {1, 2, 3, 4}, y[4];
    firth_data start = floats(x, 3, 0), rest = floats(x + 3, 1, 0);
    int64_t count;
    CHECK(firth_awaited_input(flow) == 0);
    OK(firth_push_tokens(flow, 0, &start, &error));
    OK(firth_pull_tokens(flow, 0, y, 4, &count, &error));
    CHECK(count == 1 && y[0] == 3 && !firth_is_result_over(flow, 0));
    OK(firth_push_tokens(flow, 0, &rest, &error));
    OK(firth_end_input(flow, 0, &error));
    OK(firth_pull_tokens(flow, 0, y, 4, &count, &error));
    CHECK(count == 1 && y[0] == 7 && firth_is_result_over(flow, 0));
    firth_close_flow(flow);

    firth_data result;
    CLEAR(result);
    CHECK(firth_run(module, &start, &result, &error) == FIRTH_MID_ROUND);
    CHECK(result.shape[0] == 1 && float_at(&result, 0) == 3);
    firth_free_data(&result);
    firth_close_module(module);
}

int main(void) {
    firth_stream *first, *second;
    OK(firth_open_stream(&first, &error));
    OK(firth_open_stream(&second, &error));
    hand_work_on(first, second);
    cancel_work(first);
    OK(firth_close_stream(first, &error));
    OK(firth_close_stream(second, &error));
    push_and_pull();
    return 0;
}

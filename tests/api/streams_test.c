/* Streams and signals. Gates, not clocks, decide the order of events. */
#include "support.h"

#include "run/bindings.h"

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>

/* Work that says when it has begun, and goes on until it is let through. */
typedef struct gate {
    sem_t entered, opened;
} gate;

static firth_status pass_gate(void *data, const volatile int *stop, firth_error *error) {
    (void)stop, (void)error;
    gate *g = data;
    sem_post(&g->entered);
    sem_wait(&g->opened);
    return FIRTH_OK;
}

static void hold_up(firth_stream *stream, gate *g) {
    sem_init(&g->entered, 0, 0);
    sem_init(&g->opened, 0, 0);
    assert_ok(firth_queue_work(stream, pass_gate, NULL, g, NULL));
    sem_wait(&g->entered);
}

typedef struct outcome {
    int calls;
    firth_status status;
    firth_error error;
} outcome;

static void note(void *data, firth_status status, const firth_error *error) {
    outcome *o = data;
    o->calls++;
    o->status = status;
    if (error) o->error = *error;
}

static firth_status fail_silently(void *data, const volatile int *stop, firth_error *error) {
    (void)data, (void)stop, (void)error;
    return FIRTH_SYSTEM_ERROR;
}

static firth_status count(void *data, const volatile int *stop, firth_error *error) {
    (void)stop, (void)error;
    ++*(int *)data;
    return FIRTH_OK;
}

enum { MANY = 1000 }; /* more than a stream or a signal starts with room for */

static void runs_keep_their_order_and_outlive_their_module(void **state) {
    (void)state;
    static firth_data chain[MANY + 1];
    firth_module *negate = load("negate.onnx", (firth_config){0});
    firth_stream *stream = open_stream();
    gate g;
    hold_up(stream, &g);
    chain[0] = row(some, 4);
    outcome o = {0};
    for (int i = 0; i < MANY; i++)
        assert_ok(firth_queue_run(stream, negate, &chain[i], &chain[i + 1], note, &o, NULL));
    firth_close_module(negate);
    assert_int_equal(firth_wait_for_stream(stream, 0, NULL), FIRTH_TIMED_OUT);
    assert_int_equal(firth_wait_for_stream(stream, 1, NULL), FIRTH_TIMED_OUT);
    sem_post(&g.opened);
    assert_ok(firth_close_stream(stream, NULL));
    assert_int_equal(o.calls, MANY);
    assert_floats(chain[MANY - 1].elements, -1, 2, -3, 4);
    for (int i = 1; i <= MANY; i++)
        firth_free_data(&chain[i]);
}

/* A network's result, whose length only running tells, feeds a C function and then a derivative. */
static void a_signal_orders_two_streams_of_any_modules(void **state) {
    (void)state;
    firth_module *scale = load("scale.c", (firth_config){0}),
                 *keep = load("keep.mlir", (firth_config){0}),
                 *slope = load("negate.onnx",
                               (firth_config){.vjp = &(const char *){"x"}, .vjp_count = 1});
    firth_stream *first = open_stream(), *second = open_stream();
    firth_signal *ready = open_signal();
    firth_data x = row(some, 4), scale_inputs[3] = {0}, scaled[2] = {0}, slopes[2] = {0};
    gate g;
    hold_up(first, &g);
    assert_ok(firth_queue_run(first, keep, &x, &scale_inputs[1], NULL, NULL, NULL));
    assert_ok(firth_queue_signal(first, ready, NULL));

    int overlapped = 0;
    assert_ok(firth_queue_work(second, count, NULL, &overlapped, NULL));
    assert_ok(firth_wait_for_stream(second, FIRTH_FOREVER, NULL));
    assert_int_equal(overlapped, 1);

    assert_ok(firth_queue_wait(second, ready, NULL));
    assert_ok(firth_queue_run(second, scale, scale_inputs, scaled, NULL, NULL, NULL));
    assert_ok(firth_queue_run(second, slope, scaled, slopes, NULL, NULL, NULL));
    assert_int_equal(firth_wait_for_signal(ready, 1, NULL), FIRTH_TIMED_OUT);
    assert_int_equal(firth_wait_for_stream(second, 1, NULL), FIRTH_TIMED_OUT);
    firth_close_signal(ready);
    sem_post(&g.opened);
    assert_ok(firth_close_stream(second, NULL));
    assert_ok(firth_close_stream(first, NULL));
    assert_floats(slopes[0].elements, -9, -1);
    assert_floats(slopes[1].elements, -10, -10); /* the seed is the returned sum */
    for (int i = 0; i < 2; i++) {
        firth_free_data(&scaled[i]);
        firth_free_data(&slopes[i]);
    }
    firth_free_data(&scale_inputs[1]);
    firth_close_module(scale);
    firth_close_module(keep);
    firth_close_module(slope);
}

/* Each stream waits for the other in turn, so the counter needs no lock. */
static void one_signal_serves_again_and_again(void **state) {
    (void)state;
    firth_stream *streams[] = {open_stream(), open_stream()};
    firth_signal *turn = open_signal();
    firth_error error;
    assert_refused(firth_queue_wait(streams[0], turn, &error));
    assert_mentions(&error, "never end");
    assert_refused(firth_wait_for_signal(turn, FIRTH_FOREVER, NULL));
    gate g;
    hold_up(streams[0], &g);
    int total = 0;
    for (int i = 0; i < MANY; i++) {
        assert_ok(firth_queue_work(streams[i % 2], count, NULL, &total, NULL));
        assert_ok(firth_queue_signal(streams[i % 2], turn, NULL));
        assert_ok(firth_queue_wait(streams[1 - i % 2], turn, NULL));
    }
    sem_post(&g.opened);
    assert_ok(firth_wait_for_signal(turn, FIRTH_FOREVER, NULL));
    assert_int_equal(total, MANY);
    firth_close_signal(turn);
    for (int i = 0; i < 2; i++)
        assert_ok(firth_close_stream(streams[i], NULL));
}

static void a_failure_skips_what_follows_on_any_stream(void **state) {
    (void)state;
    firth_module *negate = load("negate.onnx", (firth_config){0});
    firth_stream *first = open_stream(), *second = open_stream();
    firth_signal *ready = open_signal();
    float y[3] = {7, 7, 7};
    firth_data x = row(some, 4), too_short = row(y, 3);
    outcome failed = {0}, skipped = {0};
    int done = 0;
    gate g;
    hold_up(second, &g);
    assert_ok(firth_queue_run(first, negate, &x, &too_short, note, &failed, NULL));
    assert_ok(firth_queue_work(first, fail_silently, note, &skipped, NULL));
    assert_ok(firth_queue_signal(first, ready, NULL));
    assert_ok(firth_queue_wait(second, ready, NULL));
    assert_ok(firth_queue_work(second, count, NULL, &done, NULL));
    for (int twice = 0; twice < 2; twice++)
        assert_refused(firth_wait_for_stream(first, FIRTH_FOREVER, NULL));
    assert_true(failed.status == FIRTH_BAD_INPUT && skipped.status == FIRTH_CANCELLED);
    assert_mentions(&skipped.error, "its storage");
    assert_floats(y, 7, 7, 7);

    /* The second stream learns of the failure, though it is forgotten by the time that it looks. */
    assert_ok(firth_reset_stream(first, NULL));
    assert_ok(firth_queue_work(first, count, NULL, &done, NULL));
    assert_ok(firth_queue_signal(first, ready, NULL));
    assert_ok(firth_wait_for_signal(ready, FIRTH_FOREVER, NULL));
    sem_post(&g.opened);
    firth_error error;
    assert_refused(firth_close_stream(second, &error));
    assert_string_equal(error.message, failed.error.message);
    assert_int_equal(done, 1);

    assert_ok(firth_queue_work(first, fail_silently, NULL, NULL, NULL));
    assert_int_equal(firth_close_stream(first, &error), FIRTH_SYSTEM_ERROR);
    assert_mentions(&error, "work failed");
    firth_close_signal(ready);
    firth_close_module(negate);
}

typedef struct inside {
    firth_stream *own, *other;
    firth_signal *signal;
    firth_status waits[4], poll;
    int more;
} inside;

static void try_everything(void *data, firth_status status, const firth_error *error) {
    (void)status, (void)error;
    inside *in = data;
    in->waits[0] = firth_wait_for_stream(in->own, FIRTH_FOREVER, NULL);
    in->waits[1] = firth_wait_for_stream(in->other, 1, NULL);
    in->waits[2] = firth_wait_for_signal(in->signal, FIRTH_FOREVER, NULL);
    in->waits[3] = firth_close_stream(in->own, NULL);
    in->poll = firth_wait_for_signal(in->signal, 0, NULL);
    firth_reset_stream(in->own, NULL);
    firth_queue_work(in->own, count, NULL, &in->more, NULL);
}

static void a_callback_may_queue_and_reset_but_not_wait(void **state) {
    (void)state;
    inside in = {open_stream(), open_stream(), .signal = open_signal()};
    assert_ok(firth_queue_signal(in.own, in.signal, NULL));
    assert_ok(firth_queue_work(in.own, fail_silently, try_everything, &in, NULL));
    assert_ok(firth_close_stream(in.own, NULL));
    for (int i = 0; i < 4; i++)
        assert_refused(in.waits[i]);
    assert_ok(in.poll);
    assert_int_equal(in.more, 1);
    assert_ok(firth_close_stream(in.other, NULL));
    firth_close_signal(in.signal);
}

static void cancelling_stops_an_endless_run_and_what_is_queued(void **state) {
    (void)state;
    for (firth_target target = FIRTH_TARGET_CPU; target <= FIRTH_TARGET_INTERP; target++) {
        firth_module *counter = load("counter.onnx", (firth_config){.target = target});
        assert_true(firth_may_be_endless(counter));
        firth_stream *stream = open_stream();
        firth_data inputs[] = {row(some, 2), integer(&endless_trips)}, y = {0};
        outcome running = {0}, queued = {0};
        assert_ok(firth_queue_run(stream, counter, inputs, &y, note, &running, NULL));
        assert_ok(firth_queue_work(stream, NULL, note, &queued, NULL));
        assert_int_equal(firth_wait_for_stream(stream, 20, NULL), FIRTH_TIMED_OUT);
        assert_ok(firth_cancel_stream(stream, NULL));
        assert_int_equal(firth_wait_for_stream(stream, FIRTH_FOREVER, NULL), FIRTH_CANCELLED);
        assert_true(running.status == FIRTH_CANCELLED && queued.status == FIRTH_CANCELLED);
        assert_null(y.elements);

        inputs[1] = integer(&three_trips);
        assert_ok(firth_reset_stream(stream, NULL));
        assert_ok(firth_cancel_stream(stream, NULL)); /* there is nothing to cancel */
        assert_ok(firth_queue_run(stream, counter, inputs, &y, NULL, NULL, NULL));
        assert_ok(firth_close_stream(stream, NULL));
        assert_floats(y.elements, 13, 10, 13, 10);
        firth_free_data(&y);
        firth_close_module(counter);
    }
}

static firth_status spin(void *entered, const volatile int *stop, firth_error *error) {
    (void)error;
    sem_post(entered);
    while (!__atomic_load_n(stop, __ATOMIC_RELAXED))
        sched_yield();
    return FIRTH_CANCELLED;
}

static void cancelling_ends_a_wait_and_the_callers_work(void **state) {
    (void)state;
    firth_stream *first = open_stream(), *second = open_stream();
    firth_signal *never = open_signal();
    sem_t entered;
    sem_init(&entered, 0, 0);
    assert_ok(firth_queue_work(first, spin, NULL, &entered, NULL));
    assert_ok(firth_queue_signal(first, never, NULL));
    assert_ok(firth_queue_wait(second, never, NULL));
    sem_wait(&entered);
    assert_int_equal(firth_wait_for_stream(second, 5, NULL), FIRTH_TIMED_OUT);
    assert_ok(firth_cancel_stream(second, NULL));
    assert_int_equal(firth_close_stream(second, NULL), FIRTH_CANCELLED);
    assert_ok(firth_cancel_stream(first, NULL));
    assert_int_equal(firth_wait_for_signal(never, FIRTH_FOREVER, NULL), FIRTH_CANCELLED);
    assert_int_equal(firth_close_stream(first, NULL), FIRTH_CANCELLED);
    firth_close_signal(never);
}

enum { CALLERS = 8, STREAMS = 3, TURNS = 200 };

typedef struct crowd {
    firth_module *negate;
    firth_stream *streams[STREAMS];
    firth_signal *signal;
    _Atomic unsigned seeds;
    _Atomic int queued, called, wrong;
} crowd;

typedef struct errand {
    crowd *crowd;
    float x, y;
    firth_data input, result;
} errand;

static void judge(void *data, firth_status status, const firth_error *error) {
    (void)error;
    errand *e = data;
    e->crowd->called++;
    e->crowd->wrong += status == FIRTH_OK ? e->y != -e->x : status != FIRTH_CANCELLED;
    free(e);
}

static void send_errand(crowd *c, firth_stream *stream, float x) {
    errand *e = calloc(1, sizeof *e);
    if (!e) return;
    *e = (errand){c, x, 0, row(&e->x, 1), row(&e->y, 1)};
    c->queued++;
    if (stream)
        firth_queue_run(stream, c->negate, &e->input, &e->result, judge, e, NULL);
    else
        judge(e, firth_run(c->negate, &e->input, &e->result, NULL), NULL);
}

static void *act_at_random(void *data) {
    crowd *c = data;
    unsigned seed = c->seeds++;
    for (int turn = 1; turn <= TURNS; turn++) {
        firth_stream *stream = c->streams[rand_r(&seed) % STREAMS];
        switch (rand_r(&seed) % 12) {
        case 0: firth_queue_signal(stream, c->signal, NULL); break;
        case 1: firth_queue_wait(stream, c->signal, NULL); break;
        case 2: firth_wait_for_signal(c->signal, FIRTH_FOREVER, NULL); break;
        case 3: firth_wait_for_stream(stream, FIRTH_FOREVER, NULL); break;
        case 4: firth_cancel_stream(stream, NULL); break;
        case 5:
        case 6: firth_reset_stream(stream, NULL); break;
        case 7: send_errand(c, NULL, (float)turn); break;
        default: send_errand(c, stream, (float)turn);
        }
    }
    return NULL;
}

static void any_mixture_of_calls_ends_and_calls_back_once(void **state) {
    (void)state;
    crowd c = {load("negate.onnx", (firth_config){0}),
               {open_stream(), open_stream(), open_stream()},
               .signal = open_signal()};
    pthread_t callers[CALLERS];
    for (int i = 0; i < CALLERS; i++)
        assert_int_equal(pthread_create(&callers[i], NULL, act_at_random, &c), 0);
    for (int i = 0; i < CALLERS; i++)
        pthread_join(callers[i], NULL);
    firth_close_module(c.negate);
    firth_close_signal(c.signal);
    for (int i = 0; i < STREAMS; i++)
        firth_close_stream(c.streams[i], NULL);
    assert_true(c.queued > TURNS && c.called == c.queued && !c.wrong);
}

static void null_handles_are_refused(void **state) {
    (void)state;
    firth_module *negate = load("negate.onnx", (firth_config){0});
    firth_stream *stream = open_stream();
    firth_signal *signal = open_signal();
    firth_data x = row(some, 4), y = {0};
    outcome o = {0};
    assert_refused(firth_open_stream(NULL, NULL));
    assert_refused(firth_open_signal(NULL, NULL));
    assert_refused(firth_queue_run(NULL, negate, &x, &y, note, &o, NULL));
    assert_refused(firth_queue_run(stream, NULL, &x, &y, note, &o, NULL));
    assert_refused(firth_queue_run(stream, negate, NULL, &y, note, &o, NULL));
    assert_refused(firth_queue_run(stream, negate, &x, NULL, note, &o, NULL));
    assert_refused(firth_queue_work(NULL, NULL, note, &o, NULL));
    assert_refused(firth_queue_signal(NULL, signal, NULL));
    assert_refused(firth_queue_signal(stream, NULL, NULL));
    assert_refused(firth_queue_wait(NULL, signal, NULL));
    assert_refused(firth_queue_wait(stream, NULL, NULL));
    assert_refused(firth_wait_for_stream(NULL, 0, NULL));
    assert_refused(firth_wait_for_signal(NULL, 0, NULL));
    assert_refused(firth_cancel_stream(NULL, NULL));
    assert_refused(firth_reset_stream(NULL, NULL));
    assert_ok(firth_close_stream(NULL, NULL));
    firth_close_signal(NULL);
    assert_ok(firth_close_stream(stream, NULL));
    assert_true(!o.calls && !y.elements && !firth_may_be_endless(NULL));
    firth_close_signal(signal);
    firth_close_module(negate);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(runs_keep_their_order_and_outlive_their_module),
        cmocka_unit_test(a_signal_orders_two_streams_of_any_modules),
        cmocka_unit_test(one_signal_serves_again_and_again),
        cmocka_unit_test(a_failure_skips_what_follows_on_any_stream),
        cmocka_unit_test(a_callback_may_queue_and_reset_but_not_wait),
        cmocka_unit_test(cancelling_stops_an_endless_run_and_what_is_queued),
        cmocka_unit_test(cancelling_ends_a_wait_and_the_callers_work),
        cmocka_unit_test(any_mixture_of_calls_ends_and_calls_back_once),
        cmocka_unit_test(null_handles_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The library in a demanding host: small stacks, floating-point traps, forks, and dlclose. */
#define _GNU_SOURCE /* feenableexcept */

#include "support.h"

#include <dlfcn.h>
#include <fenv.h>
#include <math.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>

enum { CALLERS = 8, SMALL_STACK = 128 << 10, TRAPS = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW };

typedef bool check(firth_module *module);

/* It is loaded by one caller and checked by all. Each check computes a NaN or an infinity. */
typedef struct subject {
    const char *source, *vjp;
    check *holds;
    firth_module *module;
    firth_target target;
    _Atomic int wrong;
} subject;

static bool takes_roots(firth_module *deep) {
    static const bool yes = true;
    float x[] = {4, -1}, y[2];
    firth_data inputs[] = {row(x, 2), {FIRTH_BOOLEAN, .elements = (void *)&yes}},
               result = row(y, 2);
    return firth_run(deep, inputs, &result, NULL) == FIRTH_OK && y[0] == 2 && isnan(y[1]);
}

/* The axes are a value that the code is built for, so it is compiled in the run. */
static bool sums(firth_module *total) {
    static const int64_t axis = 0;
    float x[] = {3e38F, 3e38F}, y;
    firth_data inputs[] = {row(x, 2), {FIRTH_INT64, 1, {1}, .elements = (void *)&axis}},
               result = row(&y, 1);
    return firth_run(total, inputs, &result, NULL) == FIRTH_OK && isinf(y);
}

static bool narrows_its_seed(firth_module *slope) {
    double seed = 1e300;
    float y, d_x;
    firth_data inputs[] = {row(some, 1), {FIRTH_FLOAT64, .elements = &seed}},
               results[] = {row(&y, 1), row(&d_x, 1)};
    return firth_run(slope, inputs, results, NULL) == FIRTH_OK && y == -1 && isinf(d_x);
}

static bool squares(firth_module *scale) {
    float x[] = {1e30F, 3}, y[2], sum;
    firth_data inputs[3] = {[1] = row(x, 2)},
               results[] = {row(y, 2), {FIRTH_FLOAT32, .elements = &sum}};
    return firth_run(scale, inputs, results, NULL) == FIRTH_OK && y[0] == 9 && isinf(sum);
}

static bool filters(firth_module *keep) {
    float x[] = {NAN, 5}, y = 0;
    firth_flow *flow;
    firth_data tokens = row(x, 2);
    int64_t count = 0;
    bool flows = firth_open_flow(keep, NULL, &flow, NULL) == FIRTH_OK &&
                 firth_push_tokens(flow, 0, &tokens, NULL) == FIRTH_OK &&
                 firth_pull_tokens(flow, 0, &y, 1, &count, NULL) == FIRTH_OK;
    firth_close_flow(flow);
    return flows && count == 1 && y == 5;
}

static _Thread_local bool is_caller;

static void report(void *data, const char *stage, int done, int total) {
    (void)stage, (void)done, (void)total;
    subject *s = data;
    s->wrong += !is_caller;
}

static void *load_with_traps(void *data) {
    subject *s = data;
    is_caller = true;
    feenableexcept(TRAPS);
    firth_config config = {.sources = &s->source,
                           .source_count = 1,
                           .target = s->target,
                           .threads = 2,
                           .progress = {report, s},
                           .vjp = &s->vjp,
                           .vjp_count = s->vjp != NULL};
    s->wrong += firth_open_module(&config, &s->module, NULL) != FIRTH_OK || fegetexcept() != TRAPS;
    return NULL;
}

static void *run_with_traps(void *data) {
    subject *s = data;
    is_caller = true;
    feenableexcept(TRAPS);
    for (int i = 0; i < 20; i++)
        s->wrong += !s->holds(s->module) || fegetexcept() != TRAPS;
    return NULL;
}

static void on_small_stacks(int count, void *(*work)(void *), subject *s) {
    pthread_attr_t small;
    pthread_attr_init(&small);
    assert_int_equal(pthread_attr_setstacksize(&small, SMALL_STACK), 0);
    pthread_t threads[CALLERS];
    for (int i = 0; i < count; i++)
        assert_int_equal(pthread_create(&threads[i], &small, work, s), 0);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    pthread_attr_destroy(&small);
    if (s->wrong) fail_msg("%s is wrong on target %d", s->source, (int)s->target);
}

static void eight_callers_with_traps_and_small_stacks(void **state) {
    (void)state;
    firth_close_module(
        load("scale.c", (firth_config){.target = FIRTH_TARGET_INTERP})); /* may skip */
    for (firth_target target = FIRTH_TARGET_CPU; target <= FIRTH_TARGET_INTERP; target++) {
        subject subjects[] = {{"deep.onnx", .holds = takes_roots},
                              {"total.onnx", .holds = sums},
                              {"negate.onnx", "x", .holds = narrows_its_seed},
                              {"keep.mlir", .holds = filters},
                              {"scale.c", .holds = squares}};
        for (subject *s = subjects; s < subjects + sizeof subjects / sizeof *s; s++) {
            s->target = target;
            on_small_stacks(1, load_with_traps, s);
            on_small_stacks(CALLERS, run_with_traps, s);
            firth_close_module(s->module);
        }
    }
}

enum { LONG = 1 << 16 };

static float x[LONG], y[LONG], z[LONG];

typedef struct family {
    firth_module *negate;
    firth_stream *idle, *busy;
    firth_signal *signal;
} family;

static bool negates(const family *f, firth_stream *stream) {
    firth_data input = row(x, LONG), result = row(y, LONG);
    x[LONG - 1]++;
    return firth_queue_run(stream, f->negate, &input, &result, NULL, NULL, NULL) == FIRTH_OK &&
           firth_queue_signal(stream, f->signal, NULL) == FIRTH_OK &&
           firth_wait_for_signal(f->signal, FIRTH_FOREVER, NULL) == FIRTH_OK &&
           y[LONG - 1] == -x[LONG - 1] && firth_run(f->negate, &input, &result, NULL) == FIRTH_OK;
}

static bool carries_on(void *data) {
    const family *f = data;
    bool holds = firth_wait_for_signal(f->signal, FIRTH_FOREVER, NULL) == FIRTH_BAD_INPUT &&
                 firth_wait_for_stream(f->busy, FIRTH_FOREVER, NULL) == FIRTH_CANCELLED &&
                 firth_reset_stream(f->busy, NULL) == FIRTH_OK && negates(f, f->busy) &&
                 negates(f, f->idle);
    firth_close_signal(f->signal);
    firth_close_module(f->negate);
    return holds && firth_close_stream(f->idle, NULL) == FIRTH_OK &&
           firth_close_stream(f->busy, NULL) == FIRTH_OK;
}

static firth_status await_turn(void *turn, const volatile int *stop, firth_error *error) {
    (void)stop, (void)error;
    return sem_wait(turn) ? FIRTH_SYSTEM_ERROR : FIRTH_OK;
}

static void streams_work_in_the_child_of_a_fork(void **state) {
    (void)state;
    family f = {load("negate.onnx", (firth_config){.threads = 2}), open_stream(), open_stream(),
                open_signal()};
    assert_true(negates(&f, f.idle));
    sem_t turn;
    sem_init(&turn, 0, 0);
    assert_ok(firth_queue_work(f.busy, await_turn, NULL, &turn, NULL));
    assert_ok(firth_queue_signal(f.busy, f.signal, NULL));
    assert_holds_in_child(carries_on, &f);
    sem_post(&turn);
    assert_true(negates(&f, f.busy));
    firth_close_signal(f.signal);
    firth_close_module(f.negate);
    assert_ok(firth_close_stream(f.idle, NULL));
    assert_ok(firth_close_stream(f.busy, NULL));
}

static void the_library_can_be_closed_and_opened_again(void **state) {
    (void)state;
    for (int round = 1; round <= 2; round++) {
        void *plugin = dlopen(PLUGIN, RTLD_NOW | RTLD_LOCAL);
        assert_non_null(plugin);
        firth_status (*negate_twice)(const firth_data *, firth_data *, firth_data *);
        *(void **)&negate_twice = dlsym(plugin, "negate_twice");
        firth_data rows[] = {row(x, LONG), row(y, LONG), row(z, LONG)};
        x[0] = (float)round;
        assert_ok(negate_twice(&rows[0], &rows[1], &rows[2]));
        assert_true(y[0] == -x[0] && z[0] == x[0]);
        assert_int_equal(dlclose(plugin), 0);
        assert_null(dlopen(PLUGIN, RTLD_NOW | RTLD_NOLOAD));
    }
}

static void the_handlers_of_signals_stay(void **state) {
    (void)state;
    static const int fatal[] = {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP};
    enum { COUNT = sizeof fatal / sizeof *fatal };
    struct sigaction before[COUNT], after;
    for (int i = 0; i < COUNT; i++)
        sigaction(fatal[i], NULL, &before[i]);
    firth_close_module(load("scale.c", (firth_config){.target = FIRTH_TARGET_INTERP}));
    for (int i = 0; i < COUNT; i++) {
        sigaction(fatal[i], NULL, &after);
        assert_true(after.sa_handler == before[i].sa_handler);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_library_can_be_closed_and_opened_again),
        cmocka_unit_test(the_handlers_of_signals_stay),
        cmocka_unit_test(eight_callers_with_traps_and_small_stacks),
        cmocka_unit_test(streams_work_in_the_child_of_a_fork),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

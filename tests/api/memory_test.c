/* What runs allocate, and from where, and what a refused run leaves alone. */
#include "mallocs.h"
#include "support.h"

#include "run/bindings.h"

/* Its blocks start in the middle of the C library's, so one that went to free would crash. */
typedef struct ledger {
    int calls, live;
    int failing; /* the call that gives nothing, or 0 */
} ledger;

enum { MARGIN = 64 };

static void *allocate(void *data, size_t size, size_t alignment) {
    ledger *l = data;
    if (++l->calls == l->failing || !size || size % alignment || MARGIN % alignment) return NULL;
    char *block = aligned_alloc(MARGIN, MARGIN + size);
    if (!block) return NULL;
    l->live++;
    return (char *)memset(block, 0xff, MARGIN + size) + MARGIN;
}

static void release(void *data, void *memory) {
    ((ledger *)data)->live--;
    free((char *)memory - MARGIN);
}

enum { MOST_PORTS = 6 };

/* A module, inputs for it, and the first elements of its last result. */
typedef struct subject {
    const char *source, *vjp;
    int x_at;
    bool has_trips;
    float last[2];
} subject;

static const subject subjects[] = {
    {"negate.onnx", .last = {-1, 2}},
    {"counter.onnx", .has_trips = true, .last = {13, 10}},
    {"sieve.onnx", .last = {1, 3}},
    {"negate.onnx", "x", .last = {-1, -1}},
    {"counter.onnx", "x", .has_trips = true, .last = {2, 2}},
    {"scale.c", "x", 1, .last = {4, -8}},
    {"scale.c", .x_at = 1, .last = {30}},
    {"keep.mlir", .last = {1, 3}},
};

enum { SUBJECTS = sizeof subjects / sizeof *subjects };

typedef struct trial {
    const subject *subject;
    ledger ledger;
    firth_module *module;
    firth_data inputs[MOST_PORTS], results[MOST_PORTS];
    int count;
} trial;

static void begin(trial *t, const subject *s, firth_target target) {
    *t = (trial){.subject = s};
    t->module = load(s->source, (firth_config){.target = target,
                                               .vjp = &s->vjp,
                                               .vjp_count = s->vjp != NULL,
                                               .allocator = {allocate, release, &t->ledger}});
    t->inputs[s->x_at] = row(some, 4);
    if (s->has_trips) t->inputs[1] = integer(&three_trips);
    t->count = firth_result_count(t->module);
}

static void check_last(const trial *t) {
    const firth_data *last = &t->results[t->count - 1];
    assert_memory_equal(last->elements, t->subject->last, (last->rank ? 2 : 1) * sizeof(float));
}

static void end(trial *t) {
    firth_close_module(t->module);
    for (int i = 0; i < t->count; i++)
        firth_free_data(&t->results[i]);
    assert_int_equal(t->ledger.live, 0);
}

static void run_both_ways(trial *t, firth_stream *stream, firth_signal *signal) {
    assert_ok(firth_run(t->module, t->inputs, t->results, NULL));
    for (int i = 0; i < 10; i++) {
        assert_ok(firth_queue_run(stream, t->module, t->inputs, t->results, NULL, NULL, NULL));
        assert_ok(firth_queue_signal(stream, signal, NULL));
        assert_ok(firth_queue_wait(stream, signal, NULL));
    }
    assert_ok(firth_wait_for_stream(stream, FIRTH_FOREVER, NULL));
}

/* The results of the first run are the storage of the others. A network's state is not kept. */
static void a_warmed_up_run_allocates_nothing(void **state) {
    (void)state;
    firth_stream *stream = open_stream();
    firth_signal *signal = open_signal();
    for (const subject *s = subjects; s < subjects + SUBJECTS; s++) {
        trial t;
        long cold = mallocs;
        begin(&t, s, FIRTH_TARGET_CPU);
        run_both_ways(&t, stream, signal);
        long warm = mallocs;
        int calls = t.ledger.calls;
        assert_true(warm > cold && calls > 0);
        run_both_ways(&t, stream, signal);
        if (t.ledger.calls != calls || (mallocs != warm && !firth_is_network(t.module)))
            fail_msg("%s (vjp %s) allocates", s->source, s->vjp ? s->vjp : "none");
        check_last(&t);
        end(&t);
    }
    firth_close_signal(signal);
    assert_ok(firth_close_stream(stream, NULL));
}

/* OpenMP allocates, and makes threads, whenever a team has another size than the last. */
static void kernels_that_need_unequal_threads_allocate_nothing(void **state) {
    (void)state;
    enum { MANY = 4096, FEW = 96 };
    static float x[MANY], y[MANY], z[FEW];
    firth_module *module = load("unequal.onnx", (firth_config){.threads = 16, .streams = 1});
    firth_data inputs[] = {row(x, MANY), row(x, FEW)}, results[] = {row(y, MANY), row(z, FEW)};
    assert_ok(firth_run(module, inputs, results, NULL));
    long warm = mallocs;
    assert_ok(firth_run(module, inputs, results, NULL));
    assert_int_equal(mallocs, warm);
    assert_floats(z, 1, 1);
    firth_close_module(module);
}

static void each_allocation_may_fail(void **state) {
    (void)state;
    for (firth_target target = FIRTH_TARGET_CPU; target <= FIRTH_TARGET_INTERP; target++)
        for (const subject *s = subjects; s < subjects + SUBJECTS; s++)
            for (int failing = 1, calls = 1; failing <= calls; failing++) {
                trial t;
                begin(&t, s, target);
                t.ledger.failing = failing;
                firth_status status = firth_run(t.module, t.inputs, t.results, NULL);
                for (int i = 0; status != FIRTH_OK && i < t.count; i++)
                    assert_true(status == FIRTH_NO_MEMORY && !t.results[i].elements);
                if (status != FIRTH_OK) assert_ok(firth_run(t.module, t.inputs, t.results, NULL));
                calls = status == FIRTH_OK ? t.ledger.calls : failing + 1;
                check_last(&t);
                end(&t);
            }
}

enum { ROOM = 16, FLAWS = 8 };

static void spoil(firth_data *storage, int flaw, const firth_data *input, const firth_data *other) {
    switch (flaw) {
    case 0: storage->shape[storage->rank++] = 1; break;
    case 1: *storage = row(storage->elements, storage->shape[0] + 1); break;
    case 2: storage->rank = FIRTH_MAX_RANK + 1; break;
    case 3: storage->rank = -1; break;
    case 4: storage->dtype = (firth_dtype)99; break;
    case 5: storage->elements = (char *)storage->elements + 1; break;
    case 6: storage->elements = (float *)input->elements + 1; break;
    default: storage->elements = other == storage ? input->elements : other->elements;
    }
}

/* Whichever result has the flaw, even one that is sized by data, none of them is written. */
static void flawed_storage_is_refused_and_nothing_is_written(void **state) {
    (void)state;
    for (const subject *s = subjects; !strstr(s->source, ".mlir"); s++) {
        trial t;
        begin(&t, s, FIRTH_TARGET_CPU);
        assert_ok(firth_run(t.module, t.inputs, t.results, NULL));
        for (int k = 0; k < t.count * FLAWS; k++) {
            float room[MOST_PORTS][ROOM], before[MOST_PORTS][ROOM];
            memcpy(before, memset(room, 0x55, sizeof room), sizeof room);
            firth_data results[MOST_PORTS] = {0};
            for (int i = 0; i < t.count; i++) {
                results[i] = t.results[i];
                results[i].elements = room[i];
            }
            spoil(&results[k / FLAWS], k % FLAWS, &t.inputs[s->x_at], results);
            assert_refused(firth_run(t.module, t.inputs, results, NULL));
            assert_memory_equal(room, before, sizeof room);
        }
        end(&t);
    }
}

static void shapes_that_follow_from_sizes_are_foreseen(void **state) {
    (void)state;
    firth_module *counter = load("counter.onnx", (firth_config){0}),
                 *sieve = load("sieve.onnx", (firth_config){0});
    firth_data inputs[] = {row(some, 3), integer(&three_trips)}, results[2];
    assert_ok(firth_shape_results(counter, inputs, results, NULL));
    assert_int_equal(results[0].shape[0], 6);
    assert_ok(firth_shape_results(sieve, inputs, results, NULL));
    assert_true(results[0].shape[0] == 3 && results[1].shape[0] == FIRTH_UNKNOWN_EXTENT);
    firth_close_module(counter);
    firth_close_module(sieve);
}

static void a_part_has_the_models_inputs_and_those_that_are_given(void **state) {
    (void)state;
    const char *sum = "sum", *twice[] = {sum, sum}, *source = "counter.onnx";
    firth_module *tail = load(source, (firth_config){.given = &sum, .given_count = 1});
    assert_true(firth_input_count(tail) == 3 && !firth_may_be_endless(tail));
    assert_true(firth_input_at(tail, 0)->is_unused && firth_input_at(tail, 1)->is_optional);
    firth_data inputs[3] = {[2] = row(some, 1)}, y = row((float[2]){0}, 2);
    assert_ok(firth_run(tail, inputs, &y, NULL));
    assert_floats(y.elements, 1, 1);
    firth_close_module(tail);

    firth_module *start = load(source, (firth_config){.only = &sum, .only_count = 1});
    assert_ok(firth_run(start, (firth_data[]){row(some, 2), integer(&three_trips)}, &y, NULL));
    assert_floats(y.elements, 13, 10);
    firth_close_module(start);

    const firth_config wrong[] = {{.only_count = 1},
                                  {.only = twice, .only_count = 2},
                                  {.given = twice, .given_count = 2},
                                  {.given = &sum, .given_count = -1},
                                  {.given = &source, .given_count = 1},
                                  {.allocator.allocate = allocate}};
    for (size_t i = 0; i < sizeof wrong / sizeof *wrong; i++) {
        firth_config config = wrong[i];
        config.sources = &source;
        config.source_count = 1;
        assert_refused(firth_open_module(&config, &start, NULL));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_warmed_up_run_allocates_nothing),
        cmocka_unit_test(kernels_that_need_unequal_threads_allocate_nothing),
        cmocka_unit_test(each_allocation_may_fail),
        cmocka_unit_test(flawed_storage_is_refused_and_nothing_is_written),
        cmocka_unit_test(shapes_that_follow_from_sizes_are_foreseen),
        cmocka_unit_test(a_part_has_the_models_inputs_and_those_that_are_given),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

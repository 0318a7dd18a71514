/* Each errand is run with its first allocation refused, then its second, and so on. A call must
 * give the right result, or else FIRTH_NO_MEMORY and then the right result when it is made again.
 *
 * Where there are more allocations than tries, the tries are spread evenly over them. FIRTH_TRIES=N
 * gives each errand N tries, so a large number refuses every allocation. Under AddressSanitizer
 * each piece of an arena is an allocation, and leaks are reported at the end. */
#define _GNU_SOURCE /* dl_iterate_phdr */

#include "starving.h"
#include "support.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>

#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))
#define LIST(...)                                                                                  \
    (const char *const[]) {                                                                        \
        __VA_ARGS__                                                                                \
    }

/* Trials */

static firth_error error;
static jmp_buf abandoned;

static int faults;

static void show_refused_allocation(void) {
    famine.is_counting = false;
    fputs("the refused allocation:\n", stderr);
    backtrace_symbols_fd(famine.frames, famine.frame_count, STDERR_FILENO);
}

static void complain(int line) {
    fprintf(stderr, "line %d: not so; the last error was %s\n", line, error.message);
    show_refused_allocation();
    longjmp(abandoned, 1);
}

/* cmocka's own handler cannot leave from one of Firth's threads. */
static void crash(int number) {
    show_refused_allocation();
    raise(number);
}

#define EXPECT(truth) ((truth) ? (void)0 : complain(__LINE__))

static bool is_starved(firth_status status) {
    return status == FIRTH_NO_MEMORY && famine.frame_count;
}

static firth_status last_status;

#define PERSIST(call) EXPECT((is_starved(last_status = (call)) ? (call) : last_status) == FIRTH_OK)

/* Those whose names start with the prefix, which may be removed. */
static int count_files(const char *path, const char *prefix, bool removes) {
    bool was_counting = atomic_exchange(&famine.is_counting, false);
    DIR *folder = opendir(path);
    int count = 0;
    for (const struct dirent *file; folder && (file = readdir(folder));) {
        if (file->d_name[0] == '.' && !*prefix) continue;
        if (strncmp(file->d_name, prefix, strlen(prefix)) != 0) continue;
        int parent = dirfd(folder);
        if (removes && parent >= 0) unlinkat(parent, file->d_name, 0);
        count++;
    }
    if (folder) closedir(folder);
    famine.is_counting = was_counting;
    return count;
}

typedef void errand(const void *subject);

static bool survives(errand *work, const void *subject, asker who, long doomed) {
    int open_files = count_files("/proc/self/fd", "", false);
    if (setjmp(abandoned)) return false;
    start_famine(who, doomed);
    work(subject);
    famine.is_counting = false;
    EXPECT(count_files("/proc/self/fd", "", false) == open_files);
    EXPECT(!count_files(".", ".firth-", false) && !count_files("cache", ".firth-", false));
    EXPECT(waitpid(-1, NULL, WNOHANG) < 0);
    return true;
}

static void starve(const char *name, errand *work, const void *subject, long tries) {
    const char *asked = getenv("FIRTH_TRIES");
    if (asked) tries = strtol(asked, NULL, 10);
    if (tries < 1) tries = 1;
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = crash, .sa_flags = SA_RESETHAND}, NULL);
    assert_true(survives(work, subject, FIRTH, 0) && survives(work, subject, FIRTH, 0));
    const long counts[] = {famine.counts[FIRTH], famine.counts[ISL]};
    long refused[COUNTED_ASKERS] = {0};
    for (asker who = FIRTH; who < COUNTED_ASKERS; who++)
        for (long stride = (counts[who] + tries - 1) / tries, at = 1 + stride / 2;
             at <= counts[who]; at += stride) {
            faults += !survives(work, subject, who, at);
            refused[who] += famine.frame_count > 0;
        }
    printf("%s: refused %ld of %ld allocations, and %ld of isl's %ld\n", name, refused[FIRTH],
           counts[FIRTH], refused[ISL], counts[ISL]);
    assert_true(refused[FIRTH] > 0);
}

static bool holds(const firth_data *data, float first, float second) {
    const float *elements = data->elements;
    return data->dtype == FIRTH_FLOAT32 && elements[0] == first &&
           (!data->rank || elements[1] == second);
}

/* Modules */

enum { MOST_PORTS = 6 };

typedef struct module_subject {
    const char *name, *source, *vjp, *schedule;
    firth_target target;
    int x_at;
    bool has_trips, is_cold;
    float last[2]; /* the first elements of its last result */
} module_subject;

static const module_subject modules[] = {
    {"a model with a loop", "counter.onnx", .has_trips = true, .last = {13, 10}},
    {"a model that data sizes", "sieve.onnx", .last = {1, 3}},
    {"a model's derivative", "counter.onnx", "x", .has_trips = true, .last = {2, 2}},
    {"a network", "keep.mlir", .last = {1, 3}},
    {"a C function", "scale.c", .x_at = 1, .last = {30}},
    {"a scheduled function", "scale.c", .schedule = "scale.schedule", .x_at = 1, .last = {30}},
    {"a function's derivative", "scale.c", "x", .x_at = 1, .last = {4, -8}},
};

static firth_config config_of(const module_subject *s) {
    return (firth_config){.sources = &s->source,
                          .source_count = 1,
                          .vjp = &s->vjp,
                          .vjp_count = s->vjp != NULL,
                          .schedule = s->schedule,
                          .target = s->target,
                          .threads = 1};
}

static void open_and_run(const void *subject) {
    const module_subject *s = subject;
    const firth_config config = config_of(s);
    firth_module *module;
    if (s->is_cold) count_files("cache", "", true);
    firth_status status = firth_open_module(&config, &module, &error);
    /* Compiling again is slow, and tells only whether what it has left in the cache is sound. */
    if (is_starved(status) && s->is_cold && !count_files("cache", "", false)) return;
    if (is_starved(status)) status = firth_open_module(&config, &module, &error);
    EXPECT(status == FIRTH_OK);
    firth_data inputs[MOST_PORTS] = {0}, results[MOST_PORTS] = {0};
    inputs[s->x_at] = row(some, 4);
    if (s->has_trips) inputs[1] = integer(&three_trips);
    PERSIST(firth_run(module, inputs, results, &error));
    int count = firth_result_count(module);
    EXPECT(holds(&results[count - 1], s->last[0], s->last[1]));
    for (int i = 0; i < count; i++)
        firth_free_data(&results[i]);
    firth_close_module(module);
}

static void starve_modules(firth_target target, bool is_cold, long tries) {
    for (int i = 0; i < COUNT(modules); i++) {
        module_subject s = modules[i];
        s.target = target;
        s.is_cold = is_cold;
        if (s.schedule && target == FIRTH_TARGET_INTERP) continue;
        firth_close_module(load(s.source, config_of(&s)));
        starve(s.name, open_and_run, &s, tries);
    }
}

static void modules_that_are_compiled(void **state) {
    (void)state;
    starve_modules(FIRTH_TARGET_CPU, true, 2);
}

static void modules_from_the_cache(void **state) {
    (void)state;
    starve_modules(FIRTH_TARGET_CPU, false, 12);
}

static void modules_that_are_interpreted(void **state) {
    (void)state;
    starve_modules(FIRTH_TARGET_INTERP, false, 12);
}

/* Streams and flows */

/* A run that is starved fails its own stream, and the other through the signal. */
static void run_on_two_streams(const void *subject) {
    firth_module *negate = (firth_module *)subject;
    firth_stream *first, *second;
    firth_signal *signal;
    PERSIST(firth_open_stream(&first, &error));
    PERSIST(firth_open_stream(&second, &error));
    PERSIST(firth_open_signal(&signal, &error));
    firth_data x = row(some, 4), y = {0}, z = {0};
    firth_status status;
    do {
        firth_free_data(&y);
        PERSIST(firth_reset_stream(first, &error));
        PERSIST(firth_reset_stream(second, &error));
        PERSIST(firth_queue_run(first, negate, &x, &y, NULL, NULL, &error));
        for (int i = 0; i < 300; i++) { /* more than either has room for at first */
            PERSIST(firth_queue_signal(first, signal, &error));
            PERSIST(firth_queue_wait(second, signal, &error));
        }
        PERSIST(firth_queue_run(second, negate, &y, &z, NULL, NULL, &error));
        status = firth_wait_for_stream(second, FIRTH_FOREVER, &error);
        firth_wait_for_stream(first, FIRTH_FOREVER, NULL);
    } while (is_starved(status));
    EXPECT(status == FIRTH_OK && holds(&y, -1, 2) && holds(&z, 1, -2));
    firth_free_data(&y);
    firth_free_data(&z);
    firth_close_signal(signal);
    PERSIST(firth_close_stream(first, &error));
    PERSIST(firth_close_stream(second, &error));
}

enum { TOKENS = 5000 };

/* A flow that has failed stays so. */
static void push_and_pull(const void *subject) {
    static float x[TOKENS], y[TOKENS];
    for (int i = 0; i < TOKENS; i++)
        x[i] = (float)(i % 2 ? i : -i);
    firth_flow *flow;
    PERSIST(firth_open_flow((firth_module *)subject, NULL, &flow, &error));
    firth_data tokens = row(x, TOKENS);
    int64_t count = 0;
    firth_status status = firth_push_tokens(flow, 0, &tokens, &error);
    if (status == FIRTH_OK) status = firth_end_input(flow, 0, &error);
    if (status == FIRTH_OK) status = firth_pull_tokens(flow, 0, y, TOKENS, &count, &error);
    EXPECT(is_starved(status) || (status == FIRTH_OK && count == TOKENS / 2));
    for (int i = 0; i < count; i++)
        EXPECT(y[i] == (float)(2 * i + 1));
    firth_close_flow(flow);
}

static void streams_signals_and_flows(void **state) {
    (void)state;
    firth_module *negate = load("negate.onnx", (firth_config){0}),
                 *keep = load("keep.mlir", (firth_config){0});
    starve("streams", run_on_two_streams, negate, 30);
    starve("a flow", push_and_pull, keep, 100);
    firth_close_module(negate);
    firth_close_module(keep);
}

/* Frames */

enum { ROWS = 4 };

/* Each element of the row numbered i is `gain` times i. The rows that it has taken are closed. */
static void check_rows(firth_frame *frame, const char *column, int prefetch, float gain) {
    firth_batching batching = {&column, 1, .size = 3, .prefetch = prefetch};
    firth_iterator *rows;
    const firth_batch *batch;
    int64_t seen = 0;
    PERSIST(firth_open_iterator(frame, &batching, &rows, &error));
    do {
        PERSIST(firth_next_batch(rows, &batch, &error));
        for (int64_t i = 0; batch && i < batch->count; i++, seen++) {
            const firth_data *all = batch->columns;
            int64_t length = 1;
            for (int axis = 1; axis < all->rank; axis++)
                length *= all->shape[axis];
            EXPECT(((float *)all->elements)[i * length] == gain * (float)batch->rows[i]);
        }
    } while (batch);
    EXPECT(seen == firth_row_count(frame));
    PERSIST(firth_close_iterator(rows, &error));
    firth_close_frame(frame);
}

/* rows.py writes them. */
static const char *const specs[] = {
    "rows.npy",
    "rows.npz:x",
    "rows.safetensors:x",
    "rows.csv:a,b",
    "rows.csv.gz:word",
    "rows-idx2-ubyte.gz",
    "png",
    "jpeg",
};

static void read_file(const void *spec) {
    firth_frame *frame;
    PERSIST(firth_open_frame(FIRTH_UNKNOWN_ROWS, &frame, &error));
    PERSIST(firth_add_files(frame, 1, LIST("x"), LIST(spec), &error));
    PERSIST(firth_add_maps(frame, "x", "x", "cast:float32", NULL, &error));
    EXPECT(firth_row_count(frame) == ROWS);
    check_rows(frame, "x", 0, 1);
}

static firth_status repeat_number(void *data, const firth_row *asked, const firth_data *inputs,
                                  firth_data *result, firth_error *failure) {
    (void)data;
    result->shape[0] = 1 + 100 * asked->number;
    firth_status status = firth_size_row(asked, result, failure);
    for (int64_t i = 0; status == FIRTH_OK && i < result->shape[0]; i++)
        ((float *)result->elements)[i] = *(float *)inputs->elements;
    return status;
}

static void compute_columns(const void *negate) {
    static const float x[ROWS][2][2] = {
        {{0}}, {{1, 1}, {1, 1}}, {{2, 2}, {2, 2}}, {{3, 3}, {3, 3}}};
    const firth_data array = {FIRTH_FLOAT32, 3, {ROWS, 2, 2}, .elements = (void *)x};
    const firth_column_info ragged = {"ragged", FIRTH_FLOAT32, 1, .shape = {FIRTH_UNKNOWN_EXTENT}};
    firth_frame *frame, *taken;
    PERSIST(firth_open_frame(ROWS, &frame, &error));
    PERSIST(firth_add_array(frame, "x", &array, &error));
    PERSIST(firth_add_maps(frame, "standard", "x", "standardise", NULL, &error));
    PERSIST(firth_add_maps(frame, "x", "x", "resize:4x4,flip,reshape:16,scale:2", NULL, &error));
    PERSIST(firth_add_compiled(frame, "y", 1, LIST("x"), (firth_module *)negate, NULL, &error));
    PERSIST(firth_add_tuple(frame, "pair", 2, LIST("y", "x"), &error));
    PERSIST(firth_add_stack(frame, "both", 1, LIST("pair"), &error));
    PERSIST(firth_add_callback(frame, &ragged, 1, LIST("both"), repeat_number, NULL, &error));
    PERSIST(firth_shuffle_frame(frame, 1, &error));
    PERSIST(firth_split_frame(frame, 1, 2, &taken, &error));
    EXPECT(firth_row_count(frame) == ROWS - 1 && firth_row_count(taken) == 1);
    check_rows(frame, "ragged", 2, -2);
    check_rows(taken, "both", 0, -2);
}

static void frames_files_and_iterators(void **state) {
    (void)state;
    for (int i = 0; i < COUNT(specs); i++)
        starve(specs[i], read_file, specs[i], 200);
    firth_module *negate = load("negate.onnx", (firth_config){0});
    starve("computed columns", compute_columns, negate, 300);
    firth_close_module(negate);
}

/* Training */

typedef struct contents {
    char bytes[8192];
    ssize_t length;
} contents;

static void read_contents(const char *path, contents *c) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    c->length = read(file, c->bytes, sizeof c->bytes);
    close(file);
}

/* The first time, when nothing has been refused, tells what it should hold. */
static void expect_contents(const char *path, contents *expected) {
    contents found;
    read_contents(path, &found);
    if (!expected->length) *expected = found;
    EXPECT(found.length > 0 && found.length == expected->length);
    EXPECT(memcmp(found.bytes, expected->bytes, (size_t)found.length) == 0);
}

static firth_trainer *open_trainer(void) {
    firth_frame *frame;
    PERSIST(firth_open_frame(ROWS, &frame, &error));
    PERSIST(firth_add_files(frame, 2, LIST("x", "target"), LIST("rows.csv:a,b", "rows.csv:word"),
                            &error));
    PERSIST(firth_add_maps(frame, "x", "x", "standardise", NULL, &error));
    firth_training training = firth_default_training(FIRTH_ADAM);
    training.frame = training.validation = frame;
    training.loss = "cross-entropy";
    training.batch = 3;
    training.epochs = 2;
    firth_config config = {LIST("linear.onnx"), 1, .threads = 1};
    firth_trainer *trainer;
    PERSIST(firth_open_trainer(&config, &training, &trainer, &error));
    firth_close_frame(frame);
    return trainer;
}

/* From its first checkpoint to the saved files, which a failure must leave as they were. */
static void train_and_save(const void *subject) {
    static contents model, checkpoint;
    firth_trainer *trainer = (firth_trainer *)subject;
    PERSIST(firth_resume_trainer(trainer, "start.safetensors", &error));
    PERSIST(firth_fit_frame(trainer, &(firth_fitting){.workers = 1}, &error));
    if (is_starved(firth_save_trained(trainer, NULL, "out.onnx", &error)))
        expect_contents("out.onnx", &model);
    PERSIST(firth_save_trained(trainer, NULL, "out.onnx", &error));
    if (is_starved(firth_save_checkpoint(trainer, "out.safetensors", &error)))
        expect_contents("out.safetensors", &checkpoint);
    PERSIST(firth_save_checkpoint(trainer, "out.safetensors", &error));
    expect_contents("out.onnx", &model);
    expect_contents("out.safetensors", &checkpoint);
    EXPECT(count_files(".", "out.", false) == 2);
}

/* The weights are zeros, so each of the four classes is as likely. */
static void open_and_step(const void *subject) {
    (void)subject;
    static const int64_t label = 2;
    const firth_data x = {FIRTH_FLOAT32, 2, {1, 2}, .elements = (void *)some},
                     target = {FIRTH_INT64, 1, {1}, .elements = (void *)&label};
    firth_trainer *trainer = open_trainer();
    firth_figures before, after;
    PERSIST(firth_train_batch(trainer, &x, &target, &before, &error));
    PERSIST(firth_score_batch(trainer, &x, &target, &after, &error));
    EXPECT(before.loss > 1.38629 && before.loss < 1.38630 && after.loss < 1.385);
    EXPECT(firth_trainer_history(trainer).steps_taken == 1);
    firth_close_trainer(trainer);
}

static void trainers_checkpoints_and_models(void **state) {
    (void)state;
    starve("a new trainer", open_and_step, NULL, 40);
    if (setjmp(abandoned)) fail();
    firth_trainer *trainer = open_trainer();
    assert_ok(firth_save_checkpoint(trainer, "start.safetensors", NULL));
    starve("a run of training", train_and_save, trainer, 100);
    firth_close_trainer(trainer);
}

int main(int count, char **words) {
    if (count > 1) cmocka_set_test_filter(words[1]);
    setenv("FIRTH_CFLAGS", "-O0", true);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(streams_signals_and_flows),
        cmocka_unit_test(frames_files_and_iterators),
        cmocka_unit_test(trainers_checkpoints_and_models),
        cmocka_unit_test(modules_from_the_cache),
        cmocka_unit_test(modules_that_are_interpreted),
        cmocka_unit_test(modules_that_are_compiled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) || faults;
}

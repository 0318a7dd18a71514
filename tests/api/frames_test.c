/* What only C can see of frames: lifetimes, streams, allocations and refusals. */
#include "support.h"

#include "data/frame.h"

#ifdef __SANITIZE_THREAD__
static const long mallocs = 0;
#else
#include "mallocs.h"
#endif

#include <pthread.h>
#include <stdio.h>

#define NAMES(...) ((const char *const[]){__VA_ARGS__})

enum { ROWS = 103, SIDE = 6, BATCH = 8, BAD_ROW = 42 };

static _Atomic int calls;

static firth_status count_up(void *data, const firth_row *asked, const firth_data *inputs,
                             firth_data *result, firth_error *error) {
    (void)inputs;
    calls++;
    if (data && asked->number == BAD_ROW) {
        snprintf(error->message, sizeof error->message, "%s", (const char *)data);
        return FIRTH_SYSTEM_ERROR;
    }
    float *pair = result->elements;
    pair[0] = (float)asked->number;
    pair[1] = (float)firth_draw_uniform(asked, 0);
    return FIRTH_OK;
}

static firth_status repeat(void *data, const firth_row *asked, const firth_data *inputs,
                           firth_data *result, firth_error *error) {
    (void)data, (void)inputs;
    result->shape[0] = asked->number % 3;
    firth_status status = firth_size_row(asked, result, error);
    if (status == FIRTH_OK) memset(result->elements, 7, (size_t)result->shape[0]);
    return status;
}

static firth_frame *open_pairs(int64_t rows, const char *complaint) {
    firth_frame *frame;
    assert_ok(firth_open_frame(rows, &frame, NULL));
    const firth_column_info pair = {"pair", FIRTH_FLOAT32, 1, .shape = {2}};
    assert_ok(firth_add_callback(frame, &pair, 0, NULL, count_up, (void *)complaint, NULL));
    calls = 0;
    return frame;
}

/* The iterator is all that is left of the frame. */
static firth_iterator *iterate(firth_frame *frame, firth_batching batching) {
    firth_iterator *iterator;
    assert_ok(firth_open_iterator(frame, &batching, &iterator, NULL));
    firth_close_frame(frame);
    return iterator;
}

static const firth_batch *next(firth_iterator *iterator) {
    const firth_batch *batch;
    firth_error error;
    if (firth_next_batch(iterator, &batch, &error) != FIRTH_OK) fail_msg("%s", error.message);
    return batch;
}

static bool has_its_rows(const firth_batch *batch) {
    const float *pairs = batch->columns[0].elements;
    for (int64_t i = 0; i < batch->count; i++)
        if (pairs[2 * i] != (float)batch->rows[i]) return false;
    return true;
}

static bool gives_whole_epoch(void *iterator) {
    int64_t rows = firth_tell_cursor(iterator).position;
    const firth_batch *batch;
    while (firth_next_batch(iterator, &batch, NULL) == FIRTH_OK && batch && has_its_rows(batch))
        rows += batch->count;
    return rows == ROWS;
}

static void a_batch_outlasts_peeking_and_prefetch(void **state) {
    (void)state;
    for (int prefetch = 0; prefetch < 4; prefetch++) {
        firth_iterator *it = iterate(
            open_pairs(ROWS, NULL),
            (firth_batching){.size = BATCH, .prefetch = prefetch, .workers = 3, .epochs = 2});
        for (int epoch = 0; epoch < 2; epoch++)
            for (const firth_batch *batch = next(it), *coming; batch; batch = coming) {
                assert_ok(firth_peek_batch(it, &coming, NULL));
                assert_true(has_its_rows(batch));
                assert_int_equal(batch->cursor.epoch, epoch);
                assert_int_equal((uintptr_t)batch->columns[0].elements % 64, 0);
                assert_ptr_equal(next(it), coming);
            }
        assert_ok(firth_close_iterator(it, NULL));
        assert_int_equal(calls, 2 * ROWS);
    }
}

static void seeking_discards_what_was_prefetched(void **state) {
    (void)state;
    firth_iterator *it =
        iterate(open_pairs(ROWS, NULL),
                (firth_batching){.size = BATCH, .prefetch = 4, .workers = 2, .epochs = 1000});
    for (int64_t i = 0; i < 300; i++) {
        firth_cursor cursor = {i % 5, i * 37 % ROWS};
        assert_ok(firth_seek_cursor(it, cursor, NULL));
        const firth_batch *batch = next(it);
        assert_true(batch->cursor.epoch == cursor.epoch && batch->rows[0] == cursor.position);
        assert_true(has_its_rows(batch));
    }
    assert_refused(firth_seek_cursor(it, (firth_cursor){0, ROWS + 1}, NULL));
    assert_ok(firth_close_iterator(it, NULL));
}

static void a_failure_waits_for_its_batch_and_spares_the_stream(void **state) {
    (void)state;
    firth_stream *stream = open_stream();
    firth_iterator *it =
        iterate(open_pairs(ROWS, "no luck"),
                (firth_batching){.size = BATCH, .prefetch = 8, .streams = &stream});
    for (int i = 0; i < BAD_ROW / BATCH; i++)
        assert_true(has_its_rows(next(it)));
    for (int attempt = 0; attempt < 2; attempt++) {
        const firth_batch *batch;
        firth_error error;
        assert_int_equal(firth_next_batch(it, &batch, &error), FIRTH_SYSTEM_ERROR);
        assert_string_equal(error.message, "error: row 42 of 'pair': no luck");
        assert_int_equal(firth_failed_row(it), BAD_ROW);
    }
    assert_ok(firth_seek_cursor(it, (firth_cursor){0, BAD_ROW + 1}, NULL));
    assert_true(gives_whole_epoch(it));
    assert_ok(firth_close_iterator(it, NULL));
    assert_ok(firth_close_stream(stream, NULL));
}

static firth_status give_up(void *data, const volatile int *stop, firth_error *error) {
    (void)stop;
    const firth_batch *batch;
    return firth_next_batch(data, &batch, error);
}

static void a_failed_stream_loses_no_batch(void **state) {
    (void)state;
    firth_stream *stream = open_stream();
    firth_iterator *it = iterate(
        open_pairs(ROWS, NULL), (firth_batching){.size = BATCH, .prefetch = 2, .streams = &stream});
    assert_ok(firth_queue_work(stream, give_up, NULL, it, NULL));
    firth_error error;
    assert_refused(firth_wait_for_stream(stream, FIRTH_FOREVER, &error));
    assert_mentions(&error, "may neither wait");
    assert_true(gives_whole_epoch(it));
    assert_int_equal(calls, ROWS);
    assert_ok(firth_close_iterator(it, NULL));
    assert_refused(firth_close_stream(stream, NULL));
}

static void *read_own_copy(void *shared) {
    firth_frame *frame;
    firth_iterator *it;
    if (firth_copy_frame(shared, &frame, NULL) || firth_shuffle_frame(frame, 1, NULL) ||
        firth_open_iterator(frame, &(firth_batching){.size = 5, .prefetch = 2}, &it, NULL))
        return NULL;
    firth_close_frame(frame);
    bool is_whole = gives_whole_epoch(it);
    return firth_close_iterator(it, NULL) == FIRTH_OK && is_whole ? shared : NULL;
}

static void threads_share_a_frame(void **state) {
    (void)state;
    firth_frame *frame = open_pairs(ROWS, NULL);
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, read_own_copy, frame), 0);
    for (int i = 0; i < 4; i++) {
        void *outcome;
        pthread_join(threads[i], &outcome);
        assert_non_null(outcome);
    }
    firth_close_frame(frame);
}

static void what_is_refused_changes_nothing(void **state) {
    (void)state;
    firth_frame *frame = open_pairs(ROWS, NULL), *other;
    firth_iterator *it;
    firth_error error;
    firth_data few = row(some, 4);
    assert_refused(firth_add_array(frame, "few", &few, &error));
    assert_mentions(&error, "'few' has 4 rows, but 'pair' has 103");
    assert_refused(firth_add_array(frame, NULL, &few, NULL));
    assert_refused(firth_add_array(frame, "few", NULL, NULL));
    assert_refused(firth_add_files(frame, 1, NAMES("x"), NULL, NULL));
    assert_refused(firth_add_arrow(frame, NULL, NULL));
    assert_refused(firth_add_callback(frame, NULL, 0, NULL, count_up, NULL, NULL));
    assert_refused(firth_add_compiled(frame, "y", 1, NAMES("pair"), NULL, NULL, NULL));
    assert_refused(firth_add_tuple(frame, "t", 1, NULL, NULL));
    assert_refused(firth_add_maps(frame, "pair", "pair", "scale:2,sale:3", NULL, NULL));
    assert_refused(firth_split_frame(frame, ROWS + 1, 0, &other, NULL));
    assert_null(other);
    assert_refused(firth_slice_frame(frame, 1, ROWS, NULL));
    assert_refused(firth_shuffle_frame(NULL, 0, NULL));
    assert_refused(firth_open_frame(-2, &other, NULL));
    assert_refused(firth_open_iterator(frame, &(firth_batching){.rank = 1}, &it, NULL));
    assert_refused(firth_next_batch(NULL, &(const firth_batch *){0}, NULL));
    assert_int_equal(firth_column_count(frame), 1);
    assert_null(firth_column_named(frame, "few"));
    firth_blame_row(frame, "pair", 3, "too sweet", &error);
    assert_string_equal(error.message, "error: row 3 of 'pair': too sweet");
    it = iterate(frame, (firth_batching){0});
    assert_true(gives_whole_epoch(it));
    assert_ok(firth_close_iterator(it, NULL));
}

static void an_iterator_carries_on_after_a_fork(void **state) {
    (void)state;
#ifdef __SANITIZE_THREAD__
    skip(); /* which allows no new thread after a fork */
#endif
    firth_iterator *it =
        iterate(open_pairs(ROWS, NULL), (firth_batching){.size = BATCH, .prefetch = 3});
    next(it);
    assert_holds_in_child(gives_whole_epoch, it);
    assert_true(gives_whole_epoch(it));
    assert_ok(firth_close_iterator(it, NULL));
}

static void a_steady_epoch_allocates_nothing(void **state) {
    (void)state;
#ifdef __SANITIZE_THREAD__
    skip(); /* which has its own malloc */
#endif
    static uint8_t pixels[ROWS][3][SIDE][SIDE];
    firth_frame *frame = open_pairs(ROWS, NULL);
    firth_data images = {FIRTH_UINT8, 4, {ROWS, 3, SIDE, SIDE}, .elements = pixels};
    assert_ok(firth_add_array(frame, "image", &images, NULL));
    assert_ok(firth_add_maps(frame, "image", "image",
                             "resize:8x8,random-crop:6+1,flip,jitter:0.2,standardise", NULL, NULL));
    const firth_column_info ragged = {"ragged", FIRTH_UINT8, 1, .shape = {FIRTH_UNKNOWN_EXTENT}};
    assert_ok(firth_add_callback(frame, &ragged, 0, NULL, repeat, NULL, NULL));
    assert_ok(firth_add_join(frame, "joined", 2, NAMES("pair", "ragged"), NULL));
    firth_module *module = load("negate.onnx", (firth_config){0});
    assert_ok(firth_add_compiled(frame, "negated", 1, NAMES("pair"), module, NULL, NULL));
    firth_close_module(module);
    assert_ok(firth_shuffle_frame(frame, 3, NULL));
    long at_first = mallocs;
    firth_iterator *it =
        iterate(frame, (firth_batching){.size = BATCH, .last = FIRTH_LAST_PAD, .prefetch = 2});
    for (int epoch = 0; epoch < 3; epoch++)
        assert_true(gives_whole_epoch(it));
    long when_steady = mallocs;
    assert_true(when_steady > at_first);
    assert_true(gives_whole_epoch(it));
    assert_int_equal(mallocs, when_steady);
    assert_ok(firth_close_iterator(it, NULL));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_batch_outlasts_peeking_and_prefetch),
        cmocka_unit_test(seeking_discards_what_was_prefetched),
        cmocka_unit_test(a_failure_waits_for_its_batch_and_spares_the_stream),
        cmocka_unit_test(a_failed_stream_loses_no_batch),
        cmocka_unit_test(threads_share_a_frame),
        cmocka_unit_test(what_is_refused_changes_nothing),
        cmocka_unit_test(an_iterator_carries_on_after_a_fork),
        cmocka_unit_test(a_steady_epoch_allocates_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

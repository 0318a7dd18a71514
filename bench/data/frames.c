/* Frames from C. "gather ROWS WIDTH" prints the seconds of a shuffled epoch of float rows with a
 * label. "overlap" prints those of an epoch of steps alone, of steps with a source that is as slow,
 * and of both with prefetch. */
#include <firth.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { BATCH = 128, STEPS = 200, TRIPS_A_ROW = 4000 };

static firth_error error;

static void check(firth_status status) {
    if (status == FIRTH_OK) return;
    fprintf(stderr, "%s\n", error.message);
    exit(1);
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static float work(int64_t trips) {
    volatile float sum = 0;
    for (int64_t i = 0; i < trips; i++)
        sum += 1;
    return sum;
}

/* The first epoch is not timed. */
static double time_epoch(const firth_frame *frame, int prefetch, int64_t step_trips) {
    firth_iterator *iterator;
    const firth_batching batching = {.size = BATCH, .prefetch = prefetch};
    check(firth_open_iterator(frame, &batching, &iterator, &error));
    double start = 0;
    for (int epoch = 0; epoch < 2; epoch++) {
        start = now();
        for (const firth_batch *batch; check(firth_next_batch(iterator, &batch, &error)), batch;)
            work(step_trips);
    }
    double seconds = now() - start;
    check(firth_close_iterator(iterator, &error));
    return seconds;
}

static void gather(int64_t rows, int64_t width) {
    firth_data x = {FIRTH_FLOAT32, 2, .shape = {rows, width}},
               y = {FIRTH_INT64, 1, .shape = {rows}};
    size_t x_size = (size_t)(rows * width) * sizeof(float), y_size = (size_t)rows * sizeof(int64_t);
    char *memory = malloc(y_size + x_size);
    if (!memory) exit(1);
    y.elements = memset(memory, 1, y_size + x_size);
    x.elements = memory + y_size;
    firth_frame *frame;
    check(firth_open_frame(rows, &frame, &error));
    check(firth_add_array(frame, "x", &x, &error));
    check(firth_add_array(frame, "y", &y, &error));
    check(firth_shuffle_frame(frame, 1, &error));
    printf("%g\n", time_epoch(frame, 0, 0));
    firth_close_frame(frame);
    free(memory);
}

static firth_status make_slowly(void *data, const firth_row *row, const firth_data *inputs,
                                firth_data *result, firth_error *failure) {
    (void)data, (void)row, (void)inputs, (void)failure;
    *(float *)result->elements = work(TRIPS_A_ROW);
    return FIRTH_OK;
}

static void overlap(void) {
    const int64_t step_trips = (int64_t)BATCH * TRIPS_A_ROW;
    const firth_column_info x = {.name = "x", .dtype = FIRTH_FLOAT32};
    firth_frame *frame;
    check(firth_open_frame((int64_t)STEPS * BATCH, &frame, &error));
    printf("%g\n", time_epoch(frame, 0, step_trips));
    check(firth_add_callback(frame, &x, 0, NULL, make_slowly, NULL, &error));
    printf("%g\n", time_epoch(frame, 0, step_trips));
    printf("%g\n", time_epoch(frame, 2, step_trips));
    firth_close_frame(frame);
}

int main(int count, char **words) {
    if (count == 4 && strcmp(words[1], "gather") == 0)
        gather(strtoll(words[2], NULL, 10), strtoll(words[3], NULL, 10));
    else if (count == 2 && strcmp(words[1], "overlap") == 0)
        overlap();
    else
        return 2;
    return 0;
}

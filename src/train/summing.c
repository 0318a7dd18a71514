#include "train/summing.h"

#include <math.h>
#include <pthread.h>
#include <string.h>

enum { BUCKET_BYTES = 256 << 10, SMALL_BYTES = BUCKET_BYTES / 4, MOST_ARRAYS = 256 };

typedef struct array {
    void *numbers;
    size_t bytes;
    bool is_double;
} array;

typedef struct bucket {
    _Alignas(double) char numbers[BUCKET_BYTES];
    size_t bytes;
    array members[MOST_ARRAYS];
    int count;
} bucket;

typedef struct summer {
    firth_peers peers;
    firth_ranks ranks;

    /* These belong to the thread that has set `is_busy`. */
    bucket buckets[2]; /* of floats and of doubles */
    bool has_failed;

    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t has_work, is_idle;
    array queue[MOST_ARRAYS];
    int first, waiting;
    size_t waiting_bytes;
    bool is_busy, is_closing;
} summer;

static void sum(summer *s, array a) {
    size_t count = a.bytes / (a.is_double ? sizeof(double) : sizeof(float));
    firth_dtype dtype = a.is_double ? FIRTH_FLOAT64 : FIRTH_FLOAT32;
    if (!s->has_failed)
        s->has_failed = !s->ranks.sum(s->ranks.data, dtype, a.numbers, (int64_t)count);
    for (size_t i = 0; s->has_failed && i < count; i++)
        if (a.is_double)
            ((double *)a.numbers)[i] = NAN;
        else
            ((float *)a.numbers)[i] = NAN;
}

static void empty_bucket(summer *s, bool is_double) {
    bucket *b = &s->buckets[is_double];
    if (b->bytes) sum(s, (array){b->numbers, b->bytes, is_double});
    const char *next = b->numbers;
    for (const array *a = b->members; a < b->members + b->count; next += a->bytes, a++)
        memcpy(a->numbers, next, a->bytes);
    b->bytes = 0;
    b->count = 0;
}

static void add_to_bucket(summer *s, array a) {
    bucket *b = &s->buckets[a.is_double];
    if (b->count == MOST_ARRAYS || b->bytes + a.bytes > BUCKET_BYTES) empty_bucket(s, a.is_double);
    memcpy(b->numbers + b->bytes, a.numbers, a.bytes);
    b->bytes += a.bytes;
    b->members[b->count++] = a;
}

/* With the lock held. Either thread may do the work, but only one at a time. */
static void drain(summer *s) {
    while (s->is_busy)
        pthread_cond_wait(&s->is_idle, &s->lock);
    s->is_busy = true;
    while (s->waiting) {
        array a = s->queue[s->first];
        s->first = (s->first + 1) % MOST_ARRAYS;
        s->waiting--;
        s->waiting_bytes -= a.bytes;
        pthread_mutex_unlock(&s->lock);
        (a.bytes < SMALL_BYTES ? add_to_bucket : sum)(s, a);
        pthread_mutex_lock(&s->lock);
    }
    s->is_busy = false;
    pthread_cond_broadcast(&s->is_idle);
}

static void *serve(void *data) {
    summer *s = data;
    pthread_mutex_lock(&s->lock);
    while (!s->is_closing)
        if (s->waiting_bytes >= SMALL_BYTES)
            drain(s);
        else
            pthread_cond_wait(&s->has_work, &s->lock);
    pthread_mutex_unlock(&s->lock);
    return NULL;
}

static void start_sum(void *data, void *numbers, long long count, int is_double) {
    summer *s = data;
    array a = {numbers, (size_t)count * (is_double ? sizeof(double) : sizeof(float)), is_double};
    if (!count) return;
    pthread_mutex_lock(&s->lock);
    if (s->waiting == MOST_ARRAYS) drain(s);
    s->queue[(s->first + s->waiting++) % MOST_ARRAYS] = a;
    s->waiting_bytes += a.bytes;
    if (s->waiting_bytes >= SMALL_BYTES) pthread_cond_signal(&s->has_work);
    pthread_mutex_unlock(&s->lock);
}

static void finish_sums(void *data) {
    summer *s = data;
    pthread_mutex_lock(&s->lock);
    drain(s);
    empty_bucket(s, false);
    empty_bucket(s, true);
    pthread_mutex_unlock(&s->lock);
}

static void end_thread(void *data) {
    summer *s = data;
    pthread_mutex_lock(&s->lock);
    s->is_closing = true;
    pthread_cond_signal(&s->has_work);
    pthread_mutex_unlock(&s->lock);
    pthread_join(s->thread, NULL);
}

firth_status firth_open_sums(firth_arena *arena, const firth_ranks *ranks,
                             const firth_peers **peers, firth_error *error) {
    summer *s = FIRTH_NEW(arena, summer);
    s->peers = (firth_peers){start_sum, finish_sums, s};
    s->ranks = *ranks;
    pthread_mutex_init(&s->lock, NULL);
    pthread_cond_init(&s->has_work, NULL);
    pthread_cond_init(&s->is_idle, NULL);
    *peers = &s->peers;
    if (!ranks->overlaps) return FIRTH_OK;
    if (pthread_create(&s->thread, NULL, serve, s) != 0) return firth_fail_thread(error);
    firth_defer(arena, end_thread, s);
    return FIRTH_OK;
}

firth_status firth_check_sums(const firth_peers *peers, firth_error *error) {
    if (!peers || !((const summer *)peers->data)->has_failed) return FIRTH_OK;
    return firth_fail(error, FIRTH_NOWHERE, FIRTH_SYSTEM_ERROR, "a sum over the ranks failed");
}

firth_status firth_sum_now(const firth_peers *peers, double *numbers, int count,
                           firth_error *error) {
    if (!peers) return FIRTH_OK;
    start_sum(peers->data, numbers, count, true);
    finish_sums(peers->data);
    return firth_check_sums(peers, error);
}

/* A stream is a ring of items and a thread that takes them in order. Items are numbered from 1, so
 * to wait for work or to cancel it is to name a number. */
#include "run/module.h"
#include "run/streams/signal.h"
#include "run/streams/waiting.h"

#include <stdlib.h>

enum { FIRST_ROOM = 256 };

typedef enum item_kind { RUN, WORK, SIGNAL, WAIT } item_kind;

typedef struct item {
    item_kind kind;
    firth_module *module; /* held */
    const firth_data *inputs;
    firth_data *results;
    firth_work *work;
    firth_point point; /* held */
    firth_callback *done;
    void *data;
} item;

/* A fork clears all of this, which leaves an empty stream without a thread. */
typedef struct queue {
    firth_monitor monitor; /* the news is that an item is over */
    pthread_cond_t arrival;
    pthread_t thread;
    bool has_thread, is_closing;

    item *ring;
    int64_t room;
    int64_t queued, finished, cancelled; /* the last item of each sort */
    int stop;                            /* the running item is cancelled */
    firth_point awaited;                 /* by the running item, or zeros */

    firth_status failure;
    int64_t failed; /* the item that brought it */
    firth_error error;
} queue;

struct firth_stream {
    queue *queue;
    _Atomic bool is_sound; /* it has neither work nor a failure, which a fork would lose */
};

static item *item_at(const queue *q, int64_t number) {
    return &q->ring[number % q->room];
}

static void note_soundness(firth_stream *stream) {
    const queue *q = stream->queue;
    stream->is_sound = q->finished == q->queued && q->failure == FIRTH_OK;
}

/* The stream's thread */

static firth_status do_work(const item *it, const int *stop, firth_error *error) {
    if (!it->work) return FIRTH_OK;
    error->message[0] = '\0';
    error->reason_offset = 0;
    firth_status status = it->work(it->data, stop, error);
    if (status != FIRTH_OK && !error->message[0])
        firth_describe(error, FIRTH_NOWHERE, "the caller's work %s",
                       status == FIRTH_CANCELLED ? "was cancelled" : "failed");
    return status;
}

/* The lock is held before and after. */
static firth_status perform(queue *q, const item *it, firth_error *error) {
    if (q->failure != FIRTH_OK)
        return firth_fail(error, FIRTH_NOWHERE, FIRTH_CANCELLED,
                          "skipped, since the stream has not been reset after this: %s",
                          q->error.message);
    if (q->finished < q->cancelled)
        return firth_fail(error, FIRTH_NOWHERE, FIRTH_CANCELLED, "the work was cancelled");
    if (it->kind == SIGNAL) return FIRTH_OK;
    __atomic_store_n(&q->stop, 0, __ATOMIC_RELAXED);
    q->awaited = it->point;
    pthread_mutex_unlock(&q->monitor.lock);
    firth_status status =
        it->kind == RUN    ? firth_run_until(it->module, it->inputs, it->results, &q->stop, error)
        : it->kind == WORK ? do_work(it, &q->stop, error)
                           : firth_await_point(it->point, &q->stop, error);
    pthread_mutex_lock(&q->monitor.lock);
    q->awaited = (firth_point){0};
    return status;
}

/* The lock is held before and after. */
static void take_item(queue *q) {
    const item it = *item_at(q, q->finished + 1);
    firth_error error;
    firth_status status = perform(q, &it, &error);
    if (q->failure == FIRTH_OK && status != FIRTH_OK && status != FIRTH_LEFT_OVER) {
        q->failure = status;
        q->failed = q->finished + 1;
        q->error = error;
    }
    if (it.kind == SIGNAL) firth_reach_point(it.point, q->failure, &q->error);
    if (it.point.signal) {
        firth_drop_point(it.point);
    } else {
        pthread_mutex_unlock(&q->monitor.lock);
        if (it.done) it.done(it.data, status, status == FIRTH_OK ? NULL : &error);
        firth_close_module(it.module);
        pthread_mutex_lock(&q->monitor.lock);
    }
    q->finished++;
}

static void *serve(void *data) {
    firth_stream *stream = data;
    queue *q = stream->queue;
    firth_become_stream_thread();
    pthread_mutex_lock(&q->monitor.lock);
    while (q->finished < q->queued || !q->is_closing) {
        if (q->finished == q->queued) {
            pthread_cond_wait(&q->arrival, &q->monitor.lock);
            continue;
        }
        take_item(q);
        note_soundness(stream);
        pthread_cond_broadcast(&q->monitor.change);
    }
    pthread_mutex_unlock(&q->monitor.lock);
    return NULL;
}

/* Queueing */

static firth_status lock(firth_stream *stream, firth_error *error) {
    if (!stream) return FIRTH_REFUSE(error, "the stream is NULL");
    queue *q = stream->queue;
    pthread_mutex_lock(&q->monitor.lock);
    bool has_lost_work = !q->has_thread && !stream->is_sound && q->failure == FIRTH_OK;
    if (has_lost_work)
        q->failure = firth_fail(&q->error, FIRTH_NOWHERE, FIRTH_CANCELLED,
                                "the stream's work was not done when this process was forked");
    return FIRTH_OK;
}

static void unlock(firth_stream *stream) {
    note_soundness(stream);
    pthread_mutex_unlock(&stream->queue->monitor.lock);
}

/* It is full. */
static firth_status grow_ring(queue *q, firth_error *error) {
    int64_t room = q->room ? 2 * q->room : FIRST_ROOM;
    item *ring = malloc((size_t)room * sizeof *ring);
    if (!ring) return firth_fail_memory(error);
    for (int64_t i = 1; i <= q->room; i++)
        ring[(q->finished + i) % room] = *item_at(q, q->finished + i);
    free(q->ring);
    q->ring = ring;
    q->room = room;
    return FIRTH_OK;
}

static firth_status make_ready(firth_stream *stream, firth_error *error) {
    queue *q = stream->queue;
    if (q->queued - q->finished == q->room) FIRTH_TRY(grow_ring(q, error));
    if (q->has_thread) return FIRTH_OK;
    q->has_thread = pthread_create(&q->thread, NULL, serve, stream) == 0;
    return q->has_thread ? FIRTH_OK : firth_fail_thread(error);
}

/* A point is made or found under the stream's lock, so that it comes before each wait for it. */
static firth_status add_item(firth_stream *stream, item it, firth_error *error) {
    queue *q = stream->queue;
    FIRTH_TRY(make_ready(stream, error));
    if (it.kind == SIGNAL) FIRTH_TRY(firth_add_point(it.point.signal, &it.point, error));
    if (it.kind == WAIT) FIRTH_TRY(firth_find_last_point(it.point.signal, &it.point, error));
    if (it.kind == RUN) firth_hold_module(it.module);
    *item_at(q, ++q->queued) = it;
    pthread_cond_signal(&q->arrival);
    return FIRTH_OK;
}

static firth_status check_item(const item *it, firth_error *error) {
    if (it->kind == RUN)
        return firth_check_handles(
            &(firth_module_call){it->module, it->inputs, it->results, .error = error});
    return it->kind == WORK || it->point.signal ? FIRTH_OK
                                                : FIRTH_REFUSE(error, "the signal is NULL");
}

static firth_status enqueue(firth_stream *stream, item it, firth_error *error) {
    firth_error ignored;
    if (!error) error = &ignored;
    FIRTH_TRY(check_item(&it, error));
    FIRTH_TRY(lock(stream, error));
    firth_status status = add_item(stream, it, error);
    unlock(stream);
    return status;
}

firth_status firth_queue_run(firth_stream *stream, firth_module *module, const firth_data *inputs,
                             firth_data *results, firth_callback *done, void *data,
                             firth_error *error) {
    return enqueue(stream, (item){RUN, module, inputs, results, .done = done, .data = data}, error);
}

firth_status firth_queue_work(firth_stream *stream, firth_work *work, firth_callback *done,
                              void *data, firth_error *error) {
    return enqueue(stream, (item){WORK, .work = work, .done = done, .data = data}, error);
}

firth_status firth_queue_signal(firth_stream *stream, firth_signal *signal, firth_error *error) {
    return enqueue(stream, (item){SIGNAL, .point.signal = signal}, error);
}

firth_status firth_queue_wait(firth_stream *stream, firth_signal *signal, firth_error *error) {
    return enqueue(stream, (item){WAIT, .point.signal = signal}, error);
}

/* Waiting and cancelling */

static firth_status await(queue *q, const firth_deadline *deadline, firth_error *error) {
    int64_t last = q->queued;
    while (q->finished < last)
        FIRTH_TRY(firth_await_change(&q->monitor, deadline, error));
    if (q->failure == FIRTH_OK || q->failed > last) return FIRTH_OK;
    *error = q->error;
    return q->failure;
}

firth_status firth_wait_for_stream(firth_stream *stream, int milliseconds, firth_error *error) {
    firth_error ignored;
    if (!error) error = &ignored;
    firth_deadline deadline;
    FIRTH_TRY(firth_set_deadline(milliseconds, &deadline, error));
    FIRTH_TRY(lock(stream, error));
    firth_status status = await(stream->queue, &deadline, error);
    unlock(stream);
    return status;
}

firth_status firth_cancel_stream(firth_stream *stream, firth_error *error) {
    firth_error ignored;
    FIRTH_TRY(lock(stream, error ? error : &ignored));
    queue *q = stream->queue;
    q->cancelled = q->queued;
    __atomic_store_n(&q->stop, 1, __ATOMIC_RELAXED);
    if (q->awaited.signal) firth_rouse_point(q->awaited);
    unlock(stream);
    return FIRTH_OK;
}

firth_status firth_reset_stream(firth_stream *stream, firth_error *error) {
    firth_error ignored;
    FIRTH_TRY(lock(stream, error ? error : &ignored));
    stream->queue->failure = FIRTH_OK;
    unlock(stream);
    return FIRTH_OK;
}

/* Opening and closing */

static void free_stream(firth_stream *stream) {
    free(stream->queue->ring);
    firth_unmap_unforked(stream->queue, sizeof *stream->queue);
    free(stream);
}

firth_status firth_open_stream(firth_stream **stream, firth_error *error) {
    firth_error ignored;
    if (!error) error = &ignored;
    if (!stream) return FIRTH_REFUSE(error, "firth_open_stream needs a place for the stream");
    *stream = NULL;
    void *zeros;
    FIRTH_TRY(firth_map_unforked(sizeof(queue), &zeros, error));
    firth_stream *opened = malloc(sizeof *opened);
    if (!opened) {
        firth_unmap_unforked(zeros, sizeof(queue));
        return firth_fail_memory(error);
    }
    *opened = (firth_stream){zeros, true};
    firth_status status = make_ready(opened, error);
    if (status == FIRTH_OK)
        *stream = opened;
    else
        free_stream(opened);
    return status;
}

firth_status firth_close_stream(firth_stream *stream, firth_error *error) {
    firth_error ignored;
    if (!error) error = &ignored;
    if (!stream) return FIRTH_OK;
    firth_deadline never;
    FIRTH_TRY(firth_set_deadline(FIRTH_FOREVER, &never, error));
    FIRTH_TRY(lock(stream, error));
    queue *q = stream->queue;
    q->is_closing = true;
    pthread_cond_signal(&q->arrival);
    unlock(stream);
    if (q->has_thread) pthread_join(q->thread, NULL);
    firth_status status = await(q, &never, error);
    free_stream(stream);
    return status;
}

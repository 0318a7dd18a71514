/* An iterator is a ring of slots. The caller holds the batch of one, and those after it are being
 * filled on streams, or wait for the caller to fill them. So a batch that a stream has skipped, or
 * that a fork has lost, is simply computed when it is asked for. */
#include "data/assembly.h"
#include "data/frame.h"
#include "run/fork.h"
#include "run/reserved.h"
#include "run/streams/waiting.h"

#include <inttypes.h>

enum { MOST_PREFETCH = 1 << 16, MOST_STREAMS = 1 << 10 };

typedef enum slot_state { EMPTY, QUEUED, FILLED } slot_state;

/* A fork clears all of this. */
typedef struct shared {
    firth_monitor monitor;
    slot_state states[];
} shared;

typedef struct slot {
    firth_iterator *iterator;
    slot_state *state;
    firth_cursor cursor;
    firth_tray tray;
    bool was_computed;
    firth_status status;
    firth_error error;
} slot;

struct firth_iterator {
    firth_arena *arena;
    firth_batching batching;
    firth_target device;
    int64_t rows;

    shared *shared;
    size_t shared_size;
    slot *slots;
    int slot_count;
    firth_stream **streams;
    bool owns_streams;
    _Atomic bool is_discarding;

    /* Batches are numbered as they are given slots. */
    int64_t given, planned;
    firth_cursor cursor, planned_cursor; /* where those two stand */
    int64_t failed_row;
};

static slot *slot_of(const firth_iterator *it, int64_t number) {
    return &it->slots[number % it->slot_count];
}

static bool has_batch_at(const firth_iterator *it, firth_cursor cursor) {
    int64_t needed = it->batching.last == FIRTH_LAST_DROP ? it->batching.size : 1;
    return it->rows - cursor.position >= needed;
}

static firth_cursor after_batch(const firth_iterator *it, firth_cursor cursor) {
    int64_t left = it->rows - cursor.position;
    cursor.position += left < it->batching.size ? left : it->batching.size;
    return cursor;
}

/* Slots */

static void set_state(slot *s, slot_state state) {
    firth_monitor *monitor = &s->iterator->shared->monitor;
    pthread_mutex_lock(&monitor->lock);
    *s->state = state;
    pthread_cond_broadcast(&monitor->change);
    pthread_mutex_unlock(&monitor->lock);
}

static slot_state await_slot(slot *s) {
    firth_monitor *monitor = &s->iterator->shared->monitor;
    pthread_mutex_lock(&monitor->lock);
    while (*s->state == QUEUED)
        pthread_cond_wait(&monitor->change, &monitor->lock);
    slot_state state = *s->state;
    pthread_mutex_unlock(&monitor->lock);
    return state;
}

/* A failure is kept for the caller, since the stream may have other work. */
static firth_status fill_slot(void *data, const volatile int *stop, firth_error *error) {
    (void)stop, (void)error;
    slot *s = data;
    s->status = firth_fill_tray(&s->tray, s->cursor, &s->iterator->is_discarding, &s->error);
    s->was_computed = true;
    return FIRTH_OK;
}

static void finish_slot(void *data, firth_status status, const firth_error *error) {
    (void)status, (void)error;
    slot *s = data;
    set_state(s, s->was_computed ? FILLED : EMPTY);
}

static void plan_slot(firth_iterator *it) {
    int64_t number = it->planned++;
    slot *s = slot_of(it, number);
    s->cursor = it->planned_cursor;
    s->was_computed = false;
    it->planned_cursor = after_batch(it, s->cursor);
    set_state(s, it->streams ? QUEUED : EMPTY);
    if (!it->streams) return;
    firth_stream *stream = it->streams[number % it->batching.workers];
    if (it->owns_streams) firth_reset_stream(stream, NULL); /* after a fork */
    if (firth_queue_work(stream, fill_slot, finish_slot, s, NULL) != FIRTH_OK) set_state(s, EMPTY);
}

/* Gives slots to the next `count` batches, or to those of them that are sure to be asked for. */
static void plan_ahead(firth_iterator *it, int count) {
    while (it->planned < it->given + count) {
        if (!has_batch_at(it, it->planned_cursor)) {
            firth_cursor next = {it->planned_cursor.epoch + 1, 0};
            if (next.epoch >= it->batching.epochs || !has_batch_at(it, next)) return;
            it->planned_cursor = next;
        }
        plan_slot(it);
    }
}

static void discard_slots(firth_iterator *it) {
    it->is_discarding = true;
    for (; it->planned > it->given; it->planned--)
        await_slot(slot_of(it, it->planned - 1));
    it->is_discarding = false;
}

/* Moving */

static firth_status check_iterator(const firth_iterator *it, firth_error *error) {
    if (!it) return FIRTH_REFUSE(error, "the iterator is NULL");
    firth_deadline never;
    return it->streams ? firth_set_deadline(FIRTH_FOREVER, &never, error) : FIRTH_OK;
}

firth_status firth_peek_batch(firth_iterator *iterator, const firth_batch **batch,
                              firth_error *error) {
    firth_error ignored;
    if (!error) error = &ignored;
    if (!batch) return FIRTH_REFUSE(error, "there is no place for the batch");
    *batch = NULL;
    FIRTH_TRY(check_iterator(iterator, error));
    iterator->failed_row = -1;
    if (!has_batch_at(iterator, iterator->cursor)) return FIRTH_OK;
    plan_ahead(iterator, iterator->slot_count - 1);
    slot *s = slot_of(iterator, iterator->given);
    if (await_slot(s) == EMPTY) fill_slot(s, NULL, NULL);
    set_state(s, s->status == FIRTH_OK ? FILLED : EMPTY);
    if (s->status == FIRTH_OK) {
        *batch = &s->tray.batch;
    } else {
        *error = s->error;
        iterator->failed_row = s->tray.failed_row;
    }
    return s->status;
}

firth_status firth_next_batch(firth_iterator *iterator, const firth_batch **batch,
                              firth_error *error) {
    FIRTH_TRY(firth_peek_batch(iterator, batch, error));
    if (*batch) {
        iterator->given++;
        iterator->cursor = after_batch(iterator, iterator->cursor);
        plan_ahead(iterator, iterator->batching.prefetch);
    } else {
        iterator->cursor = (firth_cursor){iterator->cursor.epoch + 1, 0};
        if (iterator->planned == iterator->given) iterator->planned_cursor = iterator->cursor;
    }
    return FIRTH_OK;
}

const firth_data *firth_resident_columns(const firth_batch *batch) {
    return ((const firth_tray *)batch)->resident;
}

void firth_lend_team(firth_iterator *iterator, firth_team team) {
    for (int i = 0; !iterator->streams && i < iterator->slot_count; i++)
        iterator->slots[i].tray.team = team;
}

firth_status firth_seek_cursor(firth_iterator *iterator, firth_cursor cursor, firth_error *error) {
    firth_error ignored;
    if (!error) error = &ignored;
    FIRTH_TRY(check_iterator(iterator, error));
    if (cursor.epoch < 0 || cursor.epoch > INT64_MAX / 2 || cursor.position < 0 ||
        cursor.position > iterator->rows)
        return FIRTH_REFUSE(error,
                            "there is no position %" PRId64 " in epoch %" PRId64
                            " of a frame with %" PRId64 " rows",
                            cursor.position, cursor.epoch, iterator->rows);
    if (cursor.epoch == iterator->cursor.epoch && cursor.position == iterator->cursor.position)
        return FIRTH_OK;
    discard_slots(iterator);
    iterator->cursor = iterator->planned_cursor = cursor;
    return FIRTH_OK;
}

firth_cursor firth_tell_cursor(const firth_iterator *iterator) {
    return iterator ? iterator->cursor : (firth_cursor){0};
}

int64_t firth_batch_count(const firth_iterator *iterator) {
    if (!iterator) return 0;
    int64_t rows = iterator->rows, size = iterator->batching.size;
    return rows / size + (rows % size && iterator->batching.last != FIRTH_LAST_DROP);
}

int64_t firth_failed_row(const firth_iterator *iterator) {
    return iterator ? iterator->failed_row : -1;
}

/* Opening and closing */

static firth_status settle_batching(firth_batching *b, firth_error *error) {
    FIRTH_TRY(FIRTH_CHECK_RESERVED(b, "batching", error));
    if (!b->size) b->size = 1;
    if (!b->ranks) b->ranks = 1;
    if (!b->workers) b->workers = 1;
    if (b->size < 0) return FIRTH_REFUSE(error, "a batch cannot have %" PRId64 " rows", b->size);
    if (b->rank < 0 || b->rank >= b->ranks)
        return FIRTH_REFUSE(error, "there is no rank %d of %d; the first is 0", b->rank, b->ranks);
    if ((unsigned)b->last > FIRTH_LAST_PAD)
        return FIRTH_REFUSE(error, "the last batch must be short, dropped or padded");
    if (b->prefetch < 0 || b->prefetch > MOST_PREFETCH)
        return FIRTH_REFUSE(error, "prefetch must be from 0 to %d batches", MOST_PREFETCH);
    if (b->workers < 0 || b->workers > MOST_STREAMS)
        return FIRTH_REFUSE(error, "there must be from 1 to %d workers", MOST_STREAMS);
    for (int i = 0; b->streams && i < b->workers; i++)
        if (!b->streams[i]) return FIRTH_REFUSE(error, "stream %d is NULL", i);
    return FIRTH_OK;
}

static void close_stream(void *stream) {
    firth_close_stream(stream, NULL);
}

static firth_status open_streams(firth_iterator *it, firth_error *error) {
    const firth_batching *b = &it->batching;
    it->streams = FIRTH_NEW_ARRAY(it->arena, firth_stream *, b->workers);
    it->owns_streams = !b->streams;
    FIRTH_TRY(check_iterator(it, error));
    for (int i = 0; i < b->workers; i++) {
        if (b->streams) {
            it->streams[i] = b->streams[i];
        } else {
            FIRTH_TRY(firth_open_stream(&it->streams[i], error));
            firth_defer(it->arena, close_stream, it->streams[i]);
        }
    }
    return FIRTH_OK;
}

static void unmap_shared(void *data) {
    const firth_iterator *it = data;
    firth_unmap_unforked(it->shared, it->shared_size);
}

static firth_status make_slots(firth_iterator *it, const firth_batch_plan *plan,
                               firth_error *error) {
    it->slot_count = 1 + (it->batching.prefetch ? it->batching.prefetch : 1);
    it->slots = FIRTH_NEW_ARRAY(it->arena, slot, it->slot_count);
    it->shared_size = sizeof(shared) + (size_t)it->slot_count * sizeof(slot_state);
    FIRTH_TRY(firth_map_unforked(it->shared_size, (void **)&it->shared, error));
    firth_defer(it->arena, unmap_shared, it);
    for (int i = 0; i < it->slot_count; i++) {
        it->slots[i].iterator = it;
        it->slots[i].state = &it->shared->states[i];
        FIRTH_TRY(firth_make_tray(it->arena, plan, it->device, &it->slots[i].tray, error));
    }
    return FIRTH_OK;
}

typedef struct opening {
    firth_frame_version *version;
    const firth_batching *batching;
    firth_target device;
    firth_iterator *iterator;
} opening;

static void drop_version(void *version) {
    firth_drop_version(version);
}

static firth_status open_iterator(firth_arena *arena, void *data, firth_error *error) {
    opening *o = data;
    firth_defer(arena, drop_version, firth_hold_version(o->version));
    firth_iterator *it = o->iterator = FIRTH_NEW(arena, firth_iterator);
    *it = (firth_iterator){
        .arena = arena, .batching = *o->batching, .device = o->device, .failed_row = -1};
    firth_batching *b = &it->batching;
    FIRTH_TRY(settle_batching(b, error));
    FIRTH_TRY(firth_need_rows(o->version, &it->rows, error));
    firth_columns outputs;
    FIRTH_TRY(firth_need_columns(arena, o->version, b->column_count, b->columns, &outputs, error));
    if (!b->column_count)
        FIRTH_EACH (column, o->version->columns)
            if ((*column)->compute) FIRTH_PUSH(arena, outputs, *column);
    FIRTH_TRY(
        make_slots(it, firth_plan_batches(arena, outputs, o->version->order, it->rows, b), error));
    return b->prefetch ? open_streams(it, error) : FIRTH_OK;
}

firth_status firth_open_iterator(const firth_frame *frame, const firth_batching *batching,
                                 firth_iterator **iterator, firth_error *error) {
    return firth_open_iterator_for(FIRTH_TARGET_CPU, frame, batching, iterator, error);
}

firth_status firth_open_iterator_for(firth_target device, const firth_frame *frame,
                                     const firth_batching *batching, firth_iterator **iterator,
                                     firth_error *error) {
    firth_error ignored;
    if (!error) error = &ignored;
    if (!iterator) return FIRTH_REFUSE(error, "there is no place for the iterator");
    *iterator = NULL;
    if (!frame || !batching) return FIRTH_REFUSE(error, "the frame or the batching is NULL");
    opening o = {.version = frame->version, .batching = batching, .device = device};
    firth_arena *kept;
    FIRTH_TRY(firth_keep_arena(open_iterator, &o, &kept, error));
    *iterator = o.iterator;
    return FIRTH_OK;
}

firth_status firth_close_iterator(firth_iterator *iterator, firth_error *error) {
    firth_error ignored;
    if (!iterator) return FIRTH_OK;
    FIRTH_TRY(check_iterator(iterator, error ? error : &ignored));
    discard_slots(iterator);
    firth_drop_arena(iterator->arena);
    return FIRTH_OK;
}

#include "run/streams/signal.h"

#include "run/fork.h"
#include "run/memory/allocator.h"
#include "run/streams/waiting.h"

#include <limits.h>
#include <stdlib.h>

enum { FIRST_ROOM = 256, NO_POINT = 0 };

typedef struct slot {
    int holds;
    int next_free;
    bool is_reached;
    firth_status status;
    firth_error *error; /* of a failure, if there was memory for it */
} slot;

/* A fork clears all of this. */
struct firth_signal {
    firth_monitor monitor;
    slot *slots; /* by the numbers of points */
    int room, first_free;
    int last;  /* the signal itself holds this point */
    int holds; /* on all of its points */
};

/* With the lock held */

static bool add_slots(firth_signal *s) {
    if (s->room > INT_MAX / 2) return false;
    int room = s->room ? 2 * s->room : FIRST_ROOM;
    slot *slots = realloc(s->slots, (size_t)room * sizeof *slots);
    if (!slots) return false;
    for (int i = room - 1; i >= s->room && i != NO_POINT; i--) {
        slots[i] = (slot){.next_free = s->first_free};
        s->first_free = i;
    }
    s->slots = slots;
    s->room = room;
    return true;
}

static firth_point hold(firth_signal *s, int number) {
    s->slots[number].holds++;
    s->holds++;
    return (firth_point){s, number};
}

static void let_go(firth_signal *s, int number) {
    if (number == NO_POINT) return;
    slot *point = &s->slots[number];
    s->holds--;
    if (--point->holds) return;
    free(point->error);
    *point = (slot){.next_free = s->first_free};
    s->first_free = number;
}

static firth_status await(firth_point point, const firth_deadline *deadline, const int *stop,
                          firth_error *error) {
    firth_signal *s = point.signal;
    while (!s->slots[point.number].is_reached) {
        if (stop && __atomic_load_n(stop, __ATOMIC_RELAXED))
            return firth_fail(error, FIRTH_NOWHERE, FIRTH_CANCELLED, "the wait was cancelled");
        FIRTH_TRY(firth_await_change(&s->monitor, deadline, error));
    }
    const slot *reached = &s->slots[point.number];
    if (reached->error)
        *error = *reached->error;
    else if (reached->status != FIRTH_OK)
        firth_describe(error, FIRTH_NOWHERE, "the work before the signal failed");
    return reached->status;
}

/* Points */

firth_status firth_add_point(firth_signal *s, firth_point *point, firth_error *error) {
    pthread_mutex_lock(&s->monitor.lock);
    bool has_room = s->first_free != NO_POINT || add_slots(s);
    if (has_room) {
        int number = s->first_free;
        s->first_free = s->slots[number].next_free;
        let_go(s, s->last);
        s->last = hold(s, number).number;
        *point = hold(s, number);
    }
    pthread_mutex_unlock(&s->monitor.lock);
    return has_room ? FIRTH_OK : firth_fail_memory(error);
}

firth_status firth_find_last_point(firth_signal *s, firth_point *point, firth_error *error) {
    pthread_mutex_lock(&s->monitor.lock);
    bool has_point = s->last != NO_POINT;
    if (has_point) *point = hold(s, s->last);
    pthread_mutex_unlock(&s->monitor.lock);
    if (has_point) return FIRTH_OK;
    return FIRTH_REFUSE(error,
                        "the signal has not been queued on a stream, so a wait would never end");
}

/* An open signal holds its last point, so one without holds has been closed. */
void firth_drop_point(firth_point point) {
    firth_signal *s = point.signal;
    pthread_mutex_lock(&s->monitor.lock);
    let_go(s, point.number);
    bool is_held = s->holds;
    pthread_mutex_unlock(&s->monitor.lock);
    if (is_held) return;
    free(s->slots);
    firth_unmap_unforked(s, sizeof *s);
}

void firth_reach_point(firth_point point, firth_status status, const firth_error *error) {
    firth_error *copy = status == FIRTH_OK ? NULL : malloc(sizeof *copy);
    if (copy) *copy = *error;
    firth_signal *s = point.signal;
    pthread_mutex_lock(&s->monitor.lock);
    slot *reached = &s->slots[point.number];
    *reached = (slot){reached->holds, NO_POINT, true, status, copy};
    pthread_cond_broadcast(&s->monitor.change);
    pthread_mutex_unlock(&s->monitor.lock);
}

static firth_status lock_and_await(firth_point point, const firth_deadline *deadline,
                                   const int *stop, firth_error *error) {
    pthread_mutex_lock(&point.signal->monitor.lock);
    firth_status status = await(point, deadline, stop, error);
    pthread_mutex_unlock(&point.signal->monitor.lock);
    return status;
}

firth_status firth_await_point(firth_point point, const int *stop, firth_error *error) {
    return lock_and_await(point, &(firth_deadline){.milliseconds = FIRTH_FOREVER}, stop, error);
}

void firth_rouse_point(firth_point point) {
    pthread_mutex_lock(&point.signal->monitor.lock);
    pthread_cond_broadcast(&point.signal->monitor.change);
    pthread_mutex_unlock(&point.signal->monitor.lock);
}

/* The public functions */

firth_status firth_open_signal(firth_signal **signal, firth_error *error) {
    firth_error ignored;
    if (!error) error = &ignored;
    if (!signal) return FIRTH_REFUSE(error, "firth_open_signal needs a place for the signal");
    *signal = NULL;
    void *zeros;
    FIRTH_TRY(firth_map_unforked(sizeof **signal, &zeros, error));
    *signal = zeros;
    return FIRTH_OK;
}

void firth_close_signal(firth_signal *signal) {
    if (signal) firth_drop_point((firth_point){signal, signal->last});
}

firth_status firth_wait_for_signal(firth_signal *signal, int milliseconds, firth_error *error) {
    firth_error ignored;
    if (!error) error = &ignored;
    if (!signal) return FIRTH_REFUSE(error, "the signal is NULL");
    firth_deadline deadline;
    firth_point point;
    FIRTH_TRY(firth_set_deadline(milliseconds, &deadline, error));
    FIRTH_TRY(firth_find_last_point(signal, &point, error));
    firth_status status = lock_and_await(point, &deadline, NULL, error);
    firth_drop_point(point);
    return status;
}

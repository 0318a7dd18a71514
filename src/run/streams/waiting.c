#define _GNU_SOURCE /* pthread_cond_clockwait */

#include "run/streams/waiting.h"

enum { THOUSAND = 1000, MILLION = 1000000, BILLION = 1000000000 };

static _Thread_local bool is_stream_thread;

void firth_become_stream_thread(void) {
    is_stream_thread = true;
}

firth_status firth_set_deadline(int milliseconds, firth_deadline *deadline, firth_error *error) {
    if (milliseconds && is_stream_thread)
        return FIRTH_REFUSE(
            error, "work on a stream and its callbacks may neither wait nor close a stream; "
                   "queue a wait for a signal instead");
    *deadline = (firth_deadline){.milliseconds = milliseconds};
    if (milliseconds <= 0) return FIRTH_OK;
    struct timespec *time = &deadline->time;
    clock_gettime(CLOCK_MONOTONIC, time);
    long nanoseconds = time->tv_nsec + (long)(milliseconds % THOUSAND) * MILLION;
    time->tv_sec += milliseconds / THOUSAND + nanoseconds / BILLION;
    time->tv_nsec = nanoseconds % BILLION;
    return FIRTH_OK;
}

firth_status firth_await_change(firth_monitor *monitor, const firth_deadline *deadline,
                                firth_error *error) {
    if (deadline->milliseconds < 0)
        pthread_cond_wait(&monitor->change, &monitor->lock);
    else if (!deadline->milliseconds || pthread_cond_clockwait(&monitor->change, &monitor->lock,
                                                               CLOCK_MONOTONIC, &deadline->time))
        return firth_fail(error, FIRTH_NOWHERE, FIRTH_TIMED_OUT, "the work is not over yet");
    return FIRTH_OK;
}

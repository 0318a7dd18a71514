/* What the waits for a stream and for a signal share. */
#ifndef FIRTH_RUN_STREAMS_WAITING_H
#define FIRTH_RUN_STREAMS_WAITING_H

#include "base/status.h"

#include <pthread.h>
#include <time.h>

/* A lock, and the news that what it guards has changed. Zeros are a free one. */
typedef struct firth_monitor {
    pthread_mutex_t lock;
    pthread_cond_t change;
} firth_monitor;

typedef struct firth_deadline {
    int milliseconds; /* negative for none */
    struct timespec time;
} firth_deadline;

/* From now on, this thread may not wait. What it waited for could be waiting for its own stream. */
void firth_become_stream_thread(void);

/* Fails if this thread may not wait that long. */
firth_status firth_set_deadline(int milliseconds, firth_deadline *deadline, firth_error *error);

/* With the lock held, waits for news. Fails once the deadline has passed. */
firth_status firth_await_change(firth_monitor *monitor, const firth_deadline *deadline,
                                firth_error *error);

#endif

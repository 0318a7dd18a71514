/* Streams: queues of work. Each has a thread, which does its work in order, while other streams and
 * the caller carry on.
 *
 * Once some work fails or is cancelled, the stream has failed. It skips all later work, which may
 * need what is missing, and reports that first failure until it is reset. FIRTH_LEFT_OVER is no
 * failure.
 *
 * In the child of a fork a stream is empty. If it had work then, it has failed there. */
#ifndef FIRTH_PUBLIC_STREAM_H
#define FIRTH_PUBLIC_STREAM_H

#include "module.h"

typedef struct firth_stream firth_stream;

/* Called once for each piece of work that was queued with it, on the stream's thread, before the
 * next starts. The status is FIRTH_CANCELLED if the work was stopped or skipped. `error` is NULL
 * after FIRTH_OK, and otherwise lasts until this returns. It may make any call but one that would
 * wait for a stream or a signal, which is refused. */
typedef void firth_callback(void *data, firth_status status, const firth_error *error);

/* The caller's own work, which may make the same calls. If it is long it should end once `*stop` is
 * nonzero, with FIRTH_CANCELLED. If it fails it may write a message. */
typedef firth_status firth_work(void *data, const volatile int *stop, firth_error *error);

enum { FIRTH_FOREVER = -1 };

/* Threads: any. */
firth_status firth_open_stream(firth_stream **stream, firth_error *error);

/* Waits for all of its work, frees it, and returns its failure if it has one. Takes NULL too. On a
 * stream's thread it is refused, and the stream stays open.
 * Threads: one, after every other call that takes the stream has returned, but for its own work. */
firth_status firth_close_stream(firth_stream *stream, firth_error *error);

/* Queues firth_run, and then `done`, which may be NULL. The two arrays of firth_data are not
 * copied: they are read when the run starts, so the results of an earlier run can be its inputs
 * before their shapes are known. They and their elements must be left alone until it is over. Only
 * NULL arguments are refused at once; any other fault is the run's failure.
 * Threads: any. */
firth_status firth_queue_run(firth_stream *stream, firth_module *module, const firth_data *inputs,
                             firth_data *results, firth_callback *done, void *data,
                             firth_error *error);

/* Queues `work`, and then `done`. Both get `data`, and either may be NULL.
 * Threads: any. */
firth_status firth_queue_work(firth_stream *stream, firth_work *work, firth_callback *done,
                              void *data, firth_error *error);

/* Waits for the work that has been queued so far, with its callbacks, and returns the failure that
 * the stream had by then. 0 milliseconds only asks, and is allowed on a stream's thread.
 * Threads: any. */
firth_status firth_wait_for_stream(firth_stream *stream, int milliseconds, firth_error *error);

/* Cancels the work that has been queued so far, and does not wait. What is running stops as in
 * firth_run_until, or else ends as it would have.
 * Threads: any. */
firth_status firth_cancel_stream(firth_stream *stream, firth_error *error);

/* Forgets the stream's failure, so that it skips no more. Call it once the stream is idle, or from
 * the callback of the work that failed, to carry on as if that had not.
 * Threads: any. */
firth_status firth_reset_stream(firth_stream *stream, firth_error *error);

/* Signals: points in a stream, which other streams and the caller can wait for.
 *
 * A wait is for the last point that was queued before it, and one with no such point is refused. So
 * work only ever waits for older work, and no circle of waits can form. If the stream had failed by
 * that point, so does the wait, in the same words. In the child of a fork a signal has no point. */

typedef struct firth_signal firth_signal;

/* Threads: any. */
firth_status firth_open_signal(firth_signal **signal, firth_error *error);

/* Takes NULL too. It does not wait, and what is queued with it still happens.
 * Threads: one, after every other call that takes the signal has returned. */
void firth_close_signal(firth_signal *signal);

/* Makes the signal's point the end of the work that the stream has now.
 * Threads: any. */
firth_status firth_queue_signal(firth_stream *stream, firth_signal *signal, firth_error *error);

/* Holds up the stream's later work until the signal's point is reached, but not the caller.
 * Threads: any. */
firth_status firth_queue_wait(firth_stream *stream, firth_signal *signal, firth_error *error);

/* Holds up the caller, as firth_wait_for_stream does.
 * Threads: any. */
firth_status firth_wait_for_signal(firth_signal *signal, int milliseconds, firth_error *error);

#endif

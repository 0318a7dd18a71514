/* A running network, as the runtime's files share it. Tokens are numbered from a stream's start. */
#ifndef FIRTH_FLOW_RUNTIME_STATE_H
#define FIRTH_FLOW_RUNTIME_STATE_H

#include "flow/runtime/net.h"

typedef struct firth_net_task firth_net_task;

/* An actor's port, or the host's end of a result. */
typedef struct firth_net_end {
    struct firth_net_queue *queue;
    firth_net_task *task; /* 0 for the host */
    firth_count rate, taken;
    firth_count *marks; /* its own, of the task's */
    struct firth_net_end *next_reader;
    _Bool is_closed;
} firth_net_end;

typedef struct firth_net_storage {
    char *tokens;
    firth_count size;
} firth_net_storage;

/* A ring that is unwound: its tokens slide back to the start in place of wrapping, so that they are
 * always in one piece. */
typedef struct firth_net_queue {
    const firth_net_stream *stream;
    firth_net_storage storage, own; /* they differ while the host lends its memory */
    firth_count first;              /* the token at the start of the storage */
    firth_count sent, capacity, limit;
    firth_count oldest; /* that a reader has yet to take; past all, if there is no reader */
    firth_net_end *writer, *readers; /* an input has no writer */
    _Bool is_closed;
} firth_net_queue;

struct firth_net_task {
    const firth_net_actor *actor;
    firth_net_end *ends;
    firth_net_call call;
    int awaited; /* the port that stopped it, or -1 before it has run */
    int visit;   /* these two are scratch, for walks over the tasks */
    _Bool is_counted;
    _Bool has_ended, is_dismissed; /* the second, if that was because nothing needed it */
};

struct firth_net {
    const firth_net_plan *plan;
    firth_net_task *tasks;
    firth_net_queue *queues;
    firth_net_end *ends;   /* the ports, and then the host's ends of the results */
    firth_net_task **list; /* scratch, with room for all tasks */
    char *scratch;
    int scratch_threads, threads;
    _Bool has_started;
    _Bool is_pipelined; /* the plan is, and has the threads */
    _Bool has_closings; /* since the tasks that nothing needs were last ended */
    _Bool is_cut_short; /* by the host, which so knows that tokens are left */
    firth_net_status status;
    firth_net_report report;
};

static inline firth_count firth_net_least(firth_count a, firth_count b) {
    return a < b ? a : b;
}

static inline firth_net_end *firth_net_result(const firth_net *net, int result) {
    return &net->ends[net->plan->port_count + result];
}

static inline _Bool firth_net_is_reading(const firth_net_task *task, int port) {
    return port < task->actor->input_count;
}

static inline char *firth_net_token(const firth_net_queue *q, firth_count number) {
    return q->storage.tokens + (number - q->first) * q->stream->token_bytes;
}

static inline firth_count firth_net_backlog(const firth_net_queue *q) {
    return q->sent - firth_net_least(q->oldest, q->sent);
}

/* Also called, with no tokens, when the reader has closed. */
static inline void firth_net_consume(firth_net_end *reader, firth_count count) {
    firth_count oldest = __LONG_LONG_MAX__;
    reader->taken += count;
    for (const firth_net_end *end = reader->queue->readers; end; end = end->next_reader)
        if (!end->is_closed && end->taken < oldest) oldest = end->taken;
    reader->queue->oldest = oldest;
}

/* queue.c. Those that give a truth give 0 if memory runs out. */
FIRTH_NET _Bool firth_net_rehouse(firth_net_queue *q, firth_count more);
FIRTH_NET void firth_net_lend(firth_net_queue *q, void *tokens, firth_count count);
FIRTH_NET _Bool firth_net_reclaim(firth_net_queue *q);

/* Makes room for more tokens after those that were sent. */
static inline _Bool firth_net_reserve(firth_net_queue *q, firth_count more) {
    if (q->oldest >= q->sent) q->first = q->sent;
    return q->sent - q->first + more <= q->storage.size || firth_net_rehouse(q, more);
}

/* ending.c. The second sets `visit` on the needed tasks, as if only the counted ones were there. */
FIRTH_NET void firth_net_end_task(firth_net *net, firth_net_task *task);
FIRTH_NET void firth_net_visit_needed(firth_net *net);
FIRTH_NET void firth_net_end_unneeded(firth_net *net);

/* sweep.c: runs the tasks until none can go on, or the status is a failure. */
FIRTH_NET void firth_net_sweep(firth_net *net);

/* stall.c: the same, but channels grow as they must, and a deadlock is a failure. */
FIRTH_NET void firth_net_settle(firth_net *net);
FIRTH_NET _Bool firth_net_grow_for(firth_net *net, const firth_net_queue *result);
FIRTH_NET int firth_net_choose_input(const firth_net *net);

/* report.c */
FIRTH_NET void firth_net_fail(firth_net *net, firth_net_status status, firth_net_name place);
FIRTH_NET void firth_net_say(firth_net *net, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
FIRTH_NET void firth_net_run_out(firth_net *net, const firth_net_queue *q);
FIRTH_NET void firth_net_report_fault(firth_net *net, const firth_net_task *task);
FIRTH_NET void firth_net_conclude(firth_net *net); /* once every task has ended */

#endif

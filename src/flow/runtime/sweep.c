/* A sweep gives each task that can move a view of its ports, runs it, and then counts what it
 * moved. Tasks that run side by side all get their views first, so threads share nothing that
 * changes, and the only waiting is at the end of the sweep. */
#include "flow/runtime/state.h"

#ifdef _OPENMP
int omp_get_thread_num(void);
#endif

/* The least work, in cycles, that is worth a thread. */
#ifndef FIRTH_GRAIN
#define FIRTH_GRAIN 10000
#endif

enum { FIRTH_NET_SHARES_OF_A_THREAD = 16, FIRTH_NET_COST_OF_WAKING = 4 };

/* Threads */

typedef struct firth_net_job {
    firth_net *net;
    void (*run)(const struct firth_net_job *job, firth_count share, char *scratch);
    firth_net_task *task;
    firth_count shares, next;
} firth_net_job;

static char *firth_net_scratch(const firth_net *net, int thread) {
    return net->scratch + -(__UINTPTR_TYPE__)net->scratch % 64 + thread * net->plan->scratch_bytes;
}

static void firth_net_share(firth_net_job *job, int threads) {
    (void)threads;
#ifdef _OPENMP
#pragma omp parallel num_threads(threads)
#endif
    {
        int thread = 0;
#ifdef _OPENMP
        thread = omp_get_thread_num();
#endif
        firth_count share;
        while ((share = __atomic_fetch_add(&job->next, 1, __ATOMIC_RELAXED)) < job->shares)
            job->run(job, share, firth_net_scratch(job->net, thread));
    }
}

static int firth_net_threads_worth(const firth_net *net, double work, firth_count most) {
    double threads = work / (FIRTH_NET_COST_OF_WAKING * (double)(FIRTH_GRAIN));
    most = firth_net_least(most, net->threads);
    return threads < (double)most ? (int)threads : (int)most;
}

/* One task's turn */

static firth_count firth_net_movable(const firth_net_task *task, int port) {
    const firth_net_end *end = &task->ends[port];
    return firth_net_is_reading(task, port) ? end->queue->sent - end->taken
                                            : end->queue->capacity - firth_net_backlog(end->queue);
}

/* In a pipeline, half a channel is filled while the other half is read. */
static firth_count firth_net_allowed(const firth_net *net, const firth_net_task *task, int port) {
    firth_count movable = firth_net_movable(task, port);
    if (!net->plan->is_pipelined || net->threads < 2 || firth_net_is_reading(task, port))
        return movable;
    firth_count half = task->ends[port].queue->capacity / 2;
    return half < task->ends[port].rate ? movable : firth_net_least(movable, half);
}

static _Bool firth_net_is_spent(const firth_net_task *task, int port) {
    return firth_net_is_reading(task, port) && task->ends[port].queue->is_closed &&
           firth_net_movable(task, port) < task->ends[port].rate;
}

/* The rounds that a fused part can run, or the tokens that a machine can move where it waits. If
 * that is none, the task is left waiting on a port, or ended. */
static firth_count firth_net_measure(firth_net *net, firth_net_task *task) {
    if (task->has_ended) return 0;
    _Bool is_machine = !task->actor->block;
    if (is_machine && task->awaited < 0) return 1;
    int first = is_machine ? task->awaited : 0;
    firth_count most = __LONG_LONG_MAX__;
    for (int p = first; p < (is_machine ? first + 1 : task->actor->port_count); p++) {
        firth_count count = firth_net_allowed(net, task, p);
        if (!is_machine) count /= task->ends[p].rate;
        if (count < most) task->awaited = p;
        most = firth_net_least(most, count);
        if (!count && firth_net_is_spent(task, p)) firth_net_end_task(net, task);
    }
    return most;
}

/* This may move tokens, so it comes before any view of them is taken. */
static _Bool firth_net_make_room(firth_net *net, firth_net_task *task, firth_count rounds) {
    task->call.rounds = rounds;
    for (int p = task->actor->input_count; p < task->actor->port_count; p++) {
        firth_net_queue *q = task->ends[p].queue;
        firth_count room =
            task->actor->block ? rounds * task->ends[p].rate : firth_net_allowed(net, task, p);
        firth_net_marks(task, p)[FIRTH_MARK_LIMIT] = room;
        if (firth_net_reserve(q, firth_net_backlog(q), room)) continue;
        firth_net_run_out(net, q);
        return 0;
    }
    return 1;
}

static void firth_net_view(firth_net_task *task) {
    for (int p = 0; p < task->actor->port_count; p++) {
        const firth_net_end *end = &task->ends[p];
        firth_count *marks = firth_net_marks(task, p);
        _Bool reads = firth_net_is_reading(task, p);
        if (reads) marks[FIRTH_MARK_LIMIT] = end->queue->sent - end->taken;
        marks[FIRTH_MARK_MOVED] = task->actor->block ? task->call.rounds * end->rate : 0;
        if (marks[FIRTH_MARK_LIMIT])
            task->call.tokens[p] =
                firth_net_token(end->queue, reads ? end->taken : end->queue->sent);
    }
}

/* Runs the rounds [first, end) a block at a time, and keeps the greatest fault. */
static void firth_net_run_rounds(firth_net_task *task, firth_count first, firth_count end,
                                 char *scratch) {
    const firth_net_call *whole = &task->call;
    firth_net_call call = {.data = whole->data,
                           .tokens = whole->tokens,
                           .state = whole->state,
                           .scratch = scratch,
                           .tables = whole->tables};
    for (call.first_round = first; call.first_round < end; call.first_round += call.rounds) {
        call.rounds = firth_net_least(task->actor->block, end - call.first_round);
        task->actor->run(&call);
    }
    for (int known = 0; known < call.fault;)
        if (__atomic_compare_exchange_n(&task->call.fault, &known, call.fault, 0, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED))
            break;
}

static void firth_net_run(firth_net_task *task, char *scratch) {
    task->call.scratch = scratch;
    if (task->actor->block)
        firth_net_run_rounds(task, 0, task->call.rounds, scratch);
    else
        task->actor->run(&task->call);
}

static _Bool firth_net_is_faulty(firth_net *net, const firth_net_task *task) {
    if (!task->call.fault || net->status != FIRTH_NET_WAITS) return net->status != FIRTH_NET_WAITS;
    firth_net_name fault = task->actor->name;
    fault.text = task->call.scratch;
    if (task->call.fault > 0) fault = net->plan->faults[task->call.fault - 1];
    firth_net_fail(net, FIRTH_NET_FAULT, fault);
    firth_net_say(net, "%s", fault.text);
    return 1;
}

static void firth_net_commit(firth_net *net, firth_net_task *task) {
    if (firth_net_is_faulty(net, task)) return;
    for (int p = 0; p < task->actor->port_count; p++) {
        firth_net_end *end = &task->ends[p];
        *(firth_net_is_reading(task, p) ? &end->taken : &end->queue->sent) +=
            firth_net_marks(task, p)[FIRTH_MARK_MOVED];
    }
    if (task->actor->block) return;
    task->awaited = (int)task->call.marks[FIRTH_MARK_AWAITED];
    if (task->awaited < 0) firth_net_end_task(net, task);
}

/* Sweeps */

static void firth_net_run_share(const firth_net_job *job, firth_count share, char *scratch) {
    firth_count rounds = job->task->call.rounds, size = (rounds - 1) / job->shares + 1;
    firth_net_run_rounds(job->task, share * size, firth_net_least(rounds, (share + 1) * size),
                         scratch);
}

static void firth_net_run_alone(firth_net *net, firth_net_task *task) {
    firth_count rounds = task->call.rounds;
    int threads = task->actor->is_stateless && net->threads > 1
                      ? firth_net_threads_worth(net, task->actor->cost * (double)rounds, rounds)
                      : 1;
    if (threads < 2) {
        firth_net_run(task, firth_net_scratch(net, 0));
        return;
    }
    /* Whole blocks if there are enough, and equally many for each thread. */
    firth_count each = firth_net_least((rounds - 1) / task->actor->block / threads + 1,
                                       FIRTH_NET_SHARES_OF_A_THREAD);
    firth_count shares = firth_net_least(rounds, each * threads);
    firth_net_share(&(firth_net_job){net, firth_net_run_share, task, shares, 0}, threads);
}

/* Backwards, tokens advance by one task in a sweep, which fills a pipeline. */
static _Bool firth_net_sweep_in_turn(firth_net *net, _Bool is_backwards) {
    _Bool has_run = 0;
    for (int i = 0, count = net->plan->actor_count; i < count && net->status == FIRTH_NET_WAITS;
         i++) {
        firth_net_task *task = &net->tasks[is_backwards ? count - 1 - i : i];
        firth_count rounds = firth_net_measure(net, task);
        if (!rounds || !firth_net_make_room(net, task, rounds)) continue;
        firth_net_view(task);
        firth_net_run_alone(net, task);
        firth_net_commit(net, task);
        has_run = 1;
    }
    return has_run;
}

static void firth_net_run_listed(const firth_net_job *job, firth_count share, char *scratch) {
    firth_net_run(job->net->list[share], scratch);
}

static _Bool firth_net_sweep_pipeline(firth_net *net) {
    int count = 0;
    double total = 0, most = 0;
    for (firth_net_task *task = net->tasks; task < net->tasks + net->plan->actor_count; task++) {
        task->call.rounds = firth_net_measure(net, task);
        if (!task->call.rounds) continue;
        double work = task->actor->cost * (double)task->call.rounds;
        net->list[count++] = task;
        total += work;
        if (work <= most) continue;
        most = work;
        net->list[count - 1] = net->list[0]; /* the longest starts first */
        net->list[0] = task;
    }
    int threads = firth_net_threads_worth(net, 2 * (total - most), count);
    if (threads < 2 || (net->list[0]->actor->is_stateless && most * net->threads > 1.5 * total))
        return firth_net_sweep_in_turn(net, 1);
    for (int i = 0; i < count; i++)
        if (!firth_net_make_room(net, net->list[i], net->list[i]->call.rounds)) return 0;
    for (int i = 0; i < count; i++)
        firth_net_view(net->list[i]);
    firth_net_share(&(firth_net_job){net, firth_net_run_listed, 0, count, 0}, threads);
    for (int i = 0; i < count; i++)
        firth_net_commit(net, net->list[i]);
    return 1;
}

static void firth_net_prepare(firth_net *net) {
    _Bool is_first = !net->scratch;
    __builtin_free(net->scratch);
    net->scratch = __builtin_malloc((__SIZE_TYPE__)(net->threads * net->plan->scratch_bytes + 64));
    net->scratch_threads = net->threads;
    if (!net->scratch) firth_net_run_out(net, 0);
    for (int i = 0; is_first && net->scratch && i < net->plan->actor_count; i++) {
        firth_net_task *task = &net->tasks[i];
        task->call.scratch = firth_net_scratch(net, 0);
        if (task->actor->start) task->actor->start(&task->call);
        if (firth_net_is_faulty(net, task)) return;
    }
}

FIRTH_NET void firth_net_sweep(firth_net *net) {
    if (net->scratch_threads < net->threads) firth_net_prepare(net);
    _Bool is_pipelined = net->plan->is_pipelined && net->threads > 1;
    for (_Bool has_run = 1; (has_run || net->has_closings) && net->status == FIRTH_NET_WAITS;) {
        if (net->has_closings) firth_net_end_unneeded(net);
        has_run = is_pipelined ? firth_net_sweep_pipeline(net) : firth_net_sweep_in_turn(net, 0);
    }
}

/* A sweep gives each task that can move a view of its ports, runs it, and then counts what it
 * moved. Tasks that run side by side all get their views first, so threads share nothing that
 * changes, and the only waiting is at the end of the sweep. */
#include "flow/runtime/state.h"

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

static void firth_net_take_shares(firth_net_job *job, int thread) {
    firth_count share;
    while ((share = __atomic_fetch_add(&job->next, 1, __ATOMIC_RELAXED)) < job->shares)
        job->run(job, share, firth_net_scratch(job->net, thread));
}

/* Every team has all threads, since libgomp would end those that one leaves out. */
static void firth_net_share(firth_net_job *job) {
#if defined FIRTH_NET_IS_BUILT && defined _OPENMP
    const firth_fp_mode mode = firth_read_fp_mode();
#pragma omp parallel num_threads(job->net->threads)
    {
        const firth_fp_mode own = firth_set_fp_mode(mode);
        firth_net_take_shares(job, firth_thread_number());
        firth_set_fp_mode(own);
    }
#else
    firth_net_take_shares(job, 0);
#endif
}

static int firth_net_threads_worth(const firth_net *net, double work, firth_count most) {
    double threads = work / (FIRTH_NET_COST_OF_WAKING * (double)(FIRTH_GRAIN));
    most = firth_net_least(most, net->threads);
    return threads < (double)most ? (int)threads : (int)most;
}

/* One task's turn. With small channels, this is most of the time that a network takes. */

static inline firth_count firth_net_space(const firth_net *net, const firth_net_end *writer) {
    const firth_net_queue *q = writer->queue;
    firth_count space = q->capacity - firth_net_backlog(q), half = q->capacity >> 1;
    /* In a pipeline, half a channel is filled while the other half is read. */
    return net->is_pipelined && half >= writer->rate ? firth_net_least(space, half) : space;
}

/* Ends the task if it is to pull from a channel that will never have enough. */
static inline firth_count firth_net_movable(firth_net *net, firth_net_task *task, int port) {
    const firth_net_end *end = &task->ends[port];
    if (!firth_net_is_reading(task, port)) return firth_net_space(net, end);
    firth_count count = end->queue->sent - end->taken;
    if (count < end->rate && end->queue->is_closed) firth_net_end_task(net, task);
    return count;
}

static firth_count firth_net_count_rounds(firth_net *net, firth_net_task *task) {
    firth_count most = __LONG_LONG_MAX__;
    for (int p = 0; p < task->actor->port_count; p++) {
        firth_count count = firth_net_movable(net, task, p) / task->ends[p].rate;
        if (count < most) task->awaited = p;
        most = firth_net_least(most, count);
    }
    return most;
}

/* The rounds that a fused part can run, or the tokens that a machine can move where it waits. If
 * that is none, the task is left waiting on a port, or ended. */
static inline firth_count firth_net_measure(firth_net *net, firth_net_task *task) {
    if (task->has_ended || task->call.fault) return 0;
    if (task->actor->block) return firth_net_count_rounds(net, task);
    return task->awaited < 0 ? 1 : firth_net_movable(net, task, task->awaited);
}

/* This may move tokens, so it comes before any view of them as inputs. */
static inline _Bool firth_net_view_outputs(firth_net *net, firth_net_task *task) {
    const firth_net_actor *actor = task->actor;
    for (int p = actor->input_count; p < actor->port_count; p++) {
        const firth_net_end *end = &task->ends[p];
        firth_net_queue *q = end->queue;
        firth_count moved = actor->block ? task->call.rounds * end->rate : 0,
                    room = moved ? moved : firth_net_space(net, end);
        if (!firth_net_reserve(q, room)) {
            firth_net_run_out(net, q);
            return 0;
        }
        task->call.tokens[p] = firth_net_token(q, q->sent);
        end->marks[FIRTH_MARK_LIMIT] = room;
        end->marks[FIRTH_MARK_MOVED] = moved;
    }
    return 1;
}

static inline void firth_net_view_inputs(firth_net_task *task) {
    const firth_net_actor *actor = task->actor;
    for (int p = 0; p < actor->input_count; p++) {
        const firth_net_end *end = &task->ends[p];
        firth_count count = end->queue->sent - end->taken;
        if (count) task->call.tokens[p] = firth_net_token(end->queue, end->taken);
        end->marks[FIRTH_MARK_LIMIT] = count;
        end->marks[FIRTH_MARK_MOVED] = actor->block ? task->call.rounds * end->rate : 0;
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

static inline void firth_net_run(firth_net_task *task, char *scratch) {
    task->call.scratch = scratch;
    if (task->actor->block)
        firth_net_run_rounds(task, 0, task->call.rounds, scratch);
    else
        task->actor->run(&task->call);
}

/* An endless machine runs ahead of what is asked of it, so its fault waits to be needed. */
static inline _Bool firth_net_holds_fault_back(const firth_net_task *task) {
    return task->call.fault > 0 && task->actor->is_endless && !task->actor->block;
}

static inline void firth_net_commit(firth_net *net, firth_net_task *task) {
    const firth_net_actor *actor = task->actor;
    if (task->call.fault && !firth_net_holds_fault_back(task)) {
        firth_net_report_fault(net, task);
        return;
    }
    firth_net_end *end = task->ends;
    for (; end < task->ends + actor->input_count; end++)
        firth_net_consume(end, end->marks[FIRTH_MARK_MOVED]);
    for (; end < task->ends + actor->port_count; end++)
        end->queue->sent += end->marks[FIRTH_MARK_MOVED];
    if (actor->block) return;
    task->awaited = (int)task->call.marks[FIRTH_MARK_AWAITED];
    if (task->awaited < 0) firth_net_end_task(net, task);
}

/* Sweeps */

static void firth_net_run_share(const firth_net_job *job, firth_count share, char *scratch) {
    firth_count rounds = job->task->call.rounds, size = (rounds - 1) / job->shares + 1;
    firth_net_run_rounds(job->task, share * size, firth_net_least(rounds, (share + 1) * size),
                         scratch);
}

static inline void firth_net_run_alone(firth_net *net, firth_net_task *task) {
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
    firth_net_share(&(firth_net_job){net, firth_net_run_share, task, shares, 0});
}

/* Backwards, tokens advance by one task in a sweep, which fills a pipeline. */
static _Bool firth_net_sweep_in_turn(firth_net *net, _Bool is_backwards) {
    _Bool has_run = 0;
    for (int i = 0, count = net->plan->actor_count; i < count && net->status == FIRTH_NET_WAITS;
         i++) {
        firth_net_task *task = &net->tasks[is_backwards ? count - 1 - i : i];
        task->call.rounds = firth_net_measure(net, task);
        if (!task->call.rounds || !firth_net_view_outputs(net, task)) continue;
        firth_net_view_inputs(task);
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
        if (!firth_net_view_outputs(net, net->list[i])) return 0;
    for (int i = 0; i < count; i++)
        firth_net_view_inputs(net->list[i]);
    firth_net_share(&(firth_net_job){net, firth_net_run_listed, 0, count, 0});
    for (int i = 0; i < count; i++)
        firth_net_commit(net, net->list[i]);
    return 1;
}

static void firth_net_grow_scratch(firth_net *net) {
    __builtin_free(net->scratch);
    net->scratch = __builtin_malloc((__SIZE_TYPE__)(net->threads * net->plan->scratch_bytes + 64));
    net->scratch_threads = net->threads;
    if (!net->scratch) firth_net_run_out(net, 0);
}

static void firth_net_start(firth_net *net) {
    net->has_started = 1;
    for (int i = 0; i < net->plan->actor_count; i++) {
        firth_net_task *task = &net->tasks[i];
        task->call.scratch = firth_net_scratch(net, 0);
        if (task->actor->start) task->actor->start(&task->call);
        if (task->call.fault) firth_net_report_fault(net, task);
    }
}

FIRTH_NET void firth_net_sweep(firth_net *net) {
    if (net->scratch_threads < net->threads) firth_net_grow_scratch(net);
    if (net->scratch && !net->has_started) firth_net_start(net);
    net->is_pipelined = net->plan->is_pipelined && net->threads > 1;
    for (_Bool has_run = 1; (has_run || net->has_closings) && net->status == FIRTH_NET_WAITS;) {
        if (net->has_closings) firth_net_end_unneeded(net);
        has_run =
            net->is_pipelined ? firth_net_sweep_pipeline(net) : firth_net_sweep_in_turn(net, 0);
    }
}

/* When nothing can run, each task waits for one other, or for the host. A circle of such waits is a
 * deadlock, unless one of them is for room in a channel that may grow. Growing only then keeps
 * memory bounded wherever it can be (Parks's rule). A task that has faulted waits for itself. */
#include "flow/runtime/state.h"

/* How far a deadlock is followed, to find the capacities that would free it. */
enum { FIRTH_NET_MOST_TRIALS = 1 << 20, FIRTH_NET_MOST_DRAININGS = 16 };

static firth_net_queue *firth_net_awaited(const firth_net_task *task) {
    return task->ends[task->awaited].queue;
}

static _Bool firth_net_wants_room(const firth_net_task *task) {
    return !task->call.fault && !firth_net_is_reading(task, task->awaited);
}

/* 0 for the host. */
static firth_net_task *firth_net_blocker(const firth_net_task *task) {
    const firth_net_queue *q = firth_net_awaited(task);
    if (task->call.fault) return task->ends->task;
    if (!firth_net_wants_room(task)) return q->writer ? q->writer->task : 0;
    const firth_net_end *slowest = 0;
    for (const firth_net_end *reader = q->readers; reader; reader = reader->next_reader)
        if (!reader->is_closed && (!slowest || reader->taken < slowest->taken)) slowest = reader;
    return slowest ? slowest->task : 0;
}

/* Lists a task of each such circle, and gives their number. */
static int firth_net_list_circles(const firth_net *net) {
    int count = net->plan->actor_count, found = 0;
    for (int i = 0; i < count; i++)
        net->tasks[i].visit = 0;
    for (int i = 0; i < count; i++) {
        firth_net_task *task = net->tasks[i].has_ended ? 0 : &net->tasks[i];
        for (; task && !task->visit; task = firth_net_blocker(task))
            task->visit = i + 1;
        if (task && task->visit == i + 1) net->list[found++] = task;
    }
    return found;
}

/* A fused part ends if any input that lacks a round closes, so it waits on one that still may. */
static void firth_net_await_free_input(firth_net_task *task) {
    for (int p = 0; task->actor->block && p < task->actor->input_count; p++) {
        const firth_net_queue *q = task->ends[p].queue;
        if (q->sent - task->ends[p].taken < task->ends[p].rate &&
            !(q->writer && q->writer->task->is_counted))
            task->awaited = p;
    }
}

/* More input may yet end what needs a circle, and so the circle too. It is a deadlock once the
 * tasks that need it are all stuck themselves. Gives a task on one that is, or 0. */
static firth_net_task *firth_net_find_deadlock(firth_net *net) {
    firth_net_task *past = net->tasks + net->plan->actor_count;
    for (firth_net_task *task = net->tasks; task < past; task++)
        task->is_counted = !task->has_ended;
    for (_Bool has_changed = 1; has_changed;) {
        has_changed = 0;
        firth_net_visit_needed(net);
        for (firth_net_task *task = net->tasks; task < past; task++) {
            if (!task->is_counted) continue;
            firth_net_await_free_input(task);
            const firth_net_task *blocker = firth_net_blocker(task);
            if (task->visit && blocker && blocker->is_counted) continue;
            task->is_counted = 0;
            has_changed = 1;
        }
    }
    for (int i = 0, count = firth_net_list_circles(net); i < count; i++)
        if (net->list[i]->is_counted) return net->list[i];
    return 0;
}

static _Bool firth_net_is_raised(const firth_net_queue *q) {
    return q->stream->is_bounded && q->limit > q->stream->limit;
}

/* Of the full channels that the waits from `first` lead through, the best one to enlarge, or 0. */
static firth_net_queue *firth_net_tightest(const firth_net *net, const firth_net_task *first,
                                           _Bool within_limit) {
    firth_net_queue *best = 0;
    const firth_net_task *task = first;
    for (int steps = 0; task && steps < net->plan->actor_count; steps++) {
        firth_net_queue *q = firth_net_awaited(task);
        if (firth_net_wants_room(task) && (q->capacity < q->limit || !within_limit) &&
            (!best || firth_net_is_raised(q) ||
             (!firth_net_is_raised(best) && q->capacity < best->capacity)))
            best = q;
        task = firth_net_blocker(task);
        if (task == first) break;
    }
    return best;
}

static _Bool firth_net_grow(firth_net_queue *q) {
    if (q) q->capacity = q->capacity > q->limit / 2 ? q->limit : 2 * q->capacity;
    return q != 0;
}

/* Gives a task in a deadlock that growing cannot break, or 0. */
static firth_net_task *firth_net_run_to_a_halt(firth_net *net) {
    for (;;) {
        firth_net_sweep(net);
        int count = net->status == FIRTH_NET_WAITS ? firth_net_list_circles(net) : 0;
        _Bool has_grown = 0;
        for (int i = 0; i < count; i++)
            has_grown |= firth_net_grow(firth_net_tightest(net, net->list[i], 1));
        if (!has_grown) return count ? firth_net_find_deadlock(net) : 0;
    }
}

static void firth_net_name_waits(firth_net *net, const firth_net_task *first) {
    const firth_net_task *task = first;
    do {
        firth_net_name channel = net->plan->ports[task->actor->first_port + task->awaited].channel;
        firth_net_say(net, "%s`%s` waits to ", task == first ? "deadlock: " : ", ",
                      task->actor->name.text);
        if (firth_net_wants_room(task))
            firth_net_say(net, "push to `%s` (full at %lld)", channel.text,
                          firth_net_awaited(task)->capacity);
        else
            firth_net_say(net, "pull from `%s` (empty)", channel.text);
        task = firth_net_blocker(task);
    } while (task && task != first);
}

static _Bool firth_net_drop_results(const firth_net *net) {
    _Bool had_any = 0;
    for (int i = 0; i < net->plan->result_count; i++) {
        firth_net_end *end = firth_net_result(net, i);
        had_any |= end->taken < end->queue->sent;
        firth_net_consume(end, end->queue->sent - end->taken);
    }
    return had_any;
}

/* Runs on through the tokens at hand, with one more place wherever one is lacking. */
static _Bool firth_net_try_capacities(firth_net *net, firth_net_task *stuck) {
    for (int trials = 0, drainings = 0; trials < FIRTH_NET_MOST_TRIALS; trials++) {
        firth_net_queue *q = stuck ? firth_net_tightest(net, stuck, 0) : 0;
        if (q) q->capacity = ++q->limit;
        if (stuck && !q) return 0;
        if (!stuck && (!firth_net_drop_results(net) || ++drainings > FIRTH_NET_MOST_DRAININGS))
            return 1;
        stuck = firth_net_run_to_a_halt(net);
        if (net->status != FIRTH_NET_WAITS || (stuck && stuck->call.fault)) return 1;
    }
    return 0;
}

static void firth_net_name_capacities(firth_net *net) {
    const char *joint = "; a capacity of";
    for (const firth_net_queue *q = net->queues; q < net->queues + net->plan->stream_count; q++) {
        if (!firth_net_is_raised(q)) continue;
        firth_net_say(net, "%s %lld for `%s`", joint, q->limit, q->stream->name.text);
        joint = " and";
    }
    firth_net_say(net, " would free them, for the tokens so far");
}

/* The trial must not touch what the host has been promised, so the results are set aside. */
static _Bool firth_net_has_cure(firth_net *net, firth_net_task *stuck) {
    firth_net_queue *results = net->queues + net->plan->input_count;
    int count = net->plan->result_count;
    struct {
        firth_net_queue queue;
        firth_net_end end;
    } *kept = __builtin_malloc((__SIZE_TYPE__)count * sizeof *kept + 1);
    if (!kept) return 0;
    for (int i = 0; i < count; i++) {
        kept[i].queue = results[i];
        kept[i].end = *firth_net_result(net, i);
        results[i].storage = results[i].own = (firth_net_storage){0, 0};
        results[i].capacity = results[i].stream->capacity;
        results[i].limit = results[i].stream->limit;
    }
    firth_net_drop_results(net);
    _Bool has_cure = firth_net_try_capacities(net, stuck);
    for (int i = 0; i < count; i++) {
        __builtin_free(results[i].own.tokens);
        results[i] = kept[i].queue;
        *firth_net_result(net, i) = kept[i].end;
    }
    __builtin_free(kept);
    return has_cure;
}

static void firth_net_report_deadlock(firth_net *net, firth_net_task *stuck) {
    const firth_net_queue *full = firth_net_tightest(net, stuck, 0);
    if (full && !full->stream->is_bounded) {
        firth_net_run_out(net, full);
        return;
    }
    firth_net_fail(net, FIRTH_NET_WAITS, full ? full->stream->name : stuck->actor->name);
    firth_net_name_waits(net, stuck);
    firth_net_report waits = net->report;
    _Bool has_cure = full && firth_net_has_cure(net, stuck);
    net->report = waits;
    net->status = FIRTH_NET_DEADLOCK;
    if (has_cure)
        firth_net_name_capacities(net);
    else
        firth_net_say(net, "; no capacity would free them%s", full ? " for long" : "");
}

FIRTH_NET void firth_net_settle(firth_net *net) {
    firth_net_task *stuck = firth_net_run_to_a_halt(net);
    if (stuck && stuck->call.fault)
        firth_net_report_fault(net, stuck);
    else if (stuck)
        firth_net_report_deadlock(net, stuck);
}

FIRTH_NET _Bool firth_net_grow_for(firth_net *net, const firth_net_queue *result) {
    return net->status == FIRTH_NET_WAITS && !result->is_closed &&
           firth_net_grow(firth_net_tightest(net, result->writer->task, 1));
}

/* Feeding an input that has a backlog, for the sake of its fastest reader, comes last. */
FIRTH_NET int firth_net_choose_input(const firth_net *net) {
    const firth_net_queue *best = 0;
    firth_count least = 0;
    for (int i = 0; i < net->plan->actor_count; i++) {
        const firth_net_task *task = &net->tasks[i];
        const firth_net_queue *q =
            task->has_ended || task->call.fault ? 0 : firth_net_awaited(task);
        if (!q || q->writer) continue;
        firth_count bytes = firth_net_backlog(q) * q->stream->token_bytes;
        if (best && least <= bytes) continue;
        best = q;
        least = bytes;
    }
    return best ? (int)(best - net->queues) : -1;
}

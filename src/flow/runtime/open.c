/* A net is one allocation, apart from its tokens and its threads' scratch. */
#include "flow/runtime/state.h"

enum { FIRTH_NET_LINE = 64 };

/* Without a start it only measures. No two pieces share a line of the cache. */
typedef struct firth_net_carver {
    char *start;
    firth_count used;
} firth_net_carver;

static void *firth_net_carve(firth_net_carver *c, firth_count count, __SIZE_TYPE__ size) {
    firth_count at = c->used;
    at += (firth_count)(-((__UINTPTR_TYPE__)c->start + (__UINTPTR_TYPE__)at) % FIRTH_NET_LINE);
    c->used = at + count * (firth_count)size;
    return c->start ? c->start + at : 0;
}

static firth_net firth_net_lay_out(firth_net_carver *c, const firth_net_plan *plan) {
    firth_net net = {.plan = plan, .has_closings = 1, .status = FIRTH_NET_WAITS};
    net.tasks = firth_net_carve(c, plan->actor_count, sizeof(firth_net_task));
    net.queues = firth_net_carve(c, plan->stream_count, sizeof(firth_net_queue));
    net.ends = firth_net_carve(c, plan->port_count + plan->result_count, sizeof(firth_net_end));
    net.list = firth_net_carve(c, plan->actor_count, sizeof(void *));
    for (int i = 0; i < plan->actor_count; i++) {
        const firth_net_actor *actor = &plan->actors[i];
        firth_net_call call = {.data = actor->data};
        call.tokens = firth_net_carve(c, actor->port_count, sizeof(char *));
        call.marks = firth_net_carve(
            c, FIRTH_MARK_PORTS + actor->port_count * FIRTH_MARKS_OF_A_PORT, sizeof(firth_count));
        call.state = firth_net_carve(c, actor->state_bytes, 1);
        if (c->start)
            net.tasks[i] = (firth_net_task){
                .actor = actor, .ends = net.ends + actor->first_port, .call = call, .awaited = -1};
    }
    return net;
}

static void firth_net_attach(firth_net_end *end, _Bool reads) {
    if (reads) end->next_reader = end->queue->readers;
    *(reads ? &end->queue->readers : &end->queue->writer) = end;
}

static void firth_net_connect(firth_net *net, const void *const *tables) {
    const firth_net_plan *plan = net->plan;
    for (int i = 0; i < plan->stream_count; i++) {
        const firth_net_stream *stream = &plan->streams[i];
        firth_net_storage own = net->queues[i].own;
        net->queues[i] = (firth_net_queue){.stream = stream,
                                           .storage = own,
                                           .own = own,
                                           .capacity = stream->capacity,
                                           .limit = stream->limit};
    }
    for (firth_net_task *task = net->tasks; task < net->tasks + plan->actor_count; task++) {
        task->call.tables = tables;
        for (int p = 0; p < task->actor->port_count; p++) {
            const firth_net_port *port = &plan->ports[task->actor->first_port + p];
            task->ends[p] = (firth_net_end){.queue = &net->queues[port->stream],
                                            .task = task,
                                            .rate = port->rate,
                                            .marks = task->call.marks + FIRTH_MARK_PORTS +
                                                     (firth_count)p * FIRTH_MARKS_OF_A_PORT};
            firth_net_attach(&task->ends[p], firth_net_is_reading(task, p));
        }
    }
    for (int i = 0; i < plan->result_count; i++) {
        firth_net_result(net, i)->queue = &net->queues[plan->input_count + i];
        firth_net_attach(firth_net_result(net, i), 1);
    }
}

FIRTH_NET firth_net *firth_net_open(const firth_net_plan *plan, const void *const *tables) {
    firth_net_carver c = {0, sizeof(firth_net)};
    firth_net_lay_out(&c, plan);
    firth_net *net = __builtin_calloc(1, (__SIZE_TYPE__)(c.used + FIRTH_NET_LINE));
    if (!net) return 0;
    *net = firth_net_lay_out(&(firth_net_carver){(char *)net, sizeof(firth_net)}, plan);
    firth_net_connect(net, tables);
    return net;
}

FIRTH_NET void firth_net_close(firth_net *net) {
    if (!net) return;
    for (int i = 0; i < net->plan->stream_count; i++)
        __builtin_free(net->queues[i].own.tokens);
    __builtin_free(net->scratch);
    __builtin_free(net);
}

#ifdef FIRTH_NET_IS_BUILT
/* A built file has one plan. Its nets are kept between calls, so a warmed-up one never allocates.
 */

enum { FIRTH_NET_SPARES = 64, FIRTH_NET_LARGEST_SPARE = 64 << 20 };

static firth_net *firth_net_spares[FIRTH_NET_SPARES];

static __attribute__((destructor)) void firth_net_close_spares(void) {
    for (int i = 0; i < FIRTH_NET_SPARES; i++)
        firth_net_close(__atomic_exchange_n(&firth_net_spares[i], 0, __ATOMIC_ACQUIRE));
}

/* Only its memory stays. The queues, which own some, come before the ends. */
static void firth_net_restart(firth_net *net, const void *const *tables) {
    firth_net_carver c = {(char *)net, sizeof(firth_net)};
    firth_net fresh = firth_net_lay_out(&c, net->plan);
    fresh.scratch = net->scratch;
    fresh.scratch_threads = net->scratch_threads;
    *net = fresh;
    __builtin_memset(net->ends, 0, (__SIZE_TYPE__)(c.start + c.used - (char *)net->ends));
    firth_net_connect(net, tables);
}

FIRTH_NET firth_net *firth_net_borrow(const firth_net_plan *plan, const void *const *tables) {
    firth_net *net = 0;
    for (int i = 0; !net && i < FIRTH_NET_SPARES; i++)
        if (__atomic_load_n(&firth_net_spares[i], __ATOMIC_RELAXED))
            net = __atomic_exchange_n(&firth_net_spares[i], 0, __ATOMIC_ACQUIRE);
    if (!net) return firth_net_open(plan, tables);
    firth_net_restart(net, tables);
    return net;
}

FIRTH_NET void firth_net_return(firth_net *net) {
    firth_count bytes = 0;
    for (const firth_net_queue *q = net->queues; q < net->queues + net->plan->stream_count; q++)
        bytes += q->own.size * q->stream->token_bytes;
    _Bool is_kept = net->status != FIRTH_NET_NO_MEMORY && bytes <= FIRTH_NET_LARGEST_SPARE;
    for (int i = 0; net && is_kept && i < FIRTH_NET_SPARES; i++)
        if (!__atomic_load_n(&firth_net_spares[i], __ATOMIC_RELAXED))
            net = __atomic_exchange_n(&firth_net_spares[i], net, __ATOMIC_ACQ_REL);
    firth_net_close(net);
}
#endif

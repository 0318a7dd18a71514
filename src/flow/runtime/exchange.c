/* Tokens to and from the host. Where a queue is empty, actors work in the host's own memory. */
#include "flow/runtime/state.h"

static void firth_net_take(firth_net *net, firth_net_queue *q, const firth_net_exchange *x) {
    firth_count backlog = firth_net_backlog(q);
    if (q->is_closed) return;
    q->is_closed = x->is_last;
    if (!x->count) return;
    if (!backlog) {
        firth_net_lend(q, x->tokens, x->count);
    } else if (firth_net_reserve(q, x->count)) {
        __builtin_memcpy(firth_net_token(q, q->sent), x->tokens,
                         (__SIZE_TYPE__)(x->count * q->stream->token_bytes));
    } else {
        firth_net_run_out(net, q);
        return;
    }
    q->sent += x->count;
}

static char *firth_net_room(const firth_net_queue *q, const firth_net_exchange *x) {
    return (char *)x->tokens + x->given * q->stream->token_bytes;
}

static void firth_net_offer_room(firth_net_end *end, const firth_net_exchange *x) {
    firth_net_queue *q = end->queue;
    firth_count room = x->count - x->given;
    if (end->is_closed || end->taken < q->sent || room < q->writer->rate) return;
    firth_net_lend(q, firth_net_room(q, x), room);
    q->capacity = q->limit = room;
}

/* True if the result got any tokens. */
static _Bool firth_net_give(firth_net_end *end, firth_net_exchange *x) {
    firth_net_queue *q = end->queue;
    firth_count count =
        end->is_closed ? 0 : firth_net_least(q->sent - end->taken, x->count - x->given);
    if (q->storage.tokens != q->own.tokens) {
        q->storage = q->own;
        q->first = q->sent;
        q->capacity = q->stream->capacity;
        q->limit = q->stream->limit;
    } else if (count) {
        __builtin_memcpy(firth_net_room(q, x), firth_net_token(q, end->taken),
                         (__SIZE_TYPE__)(count * q->stream->token_bytes));
    }
    firth_net_consume(end, count);
    x->given += count;
    return count > 0;
}

/* True if another pass may give more. */
static _Bool firth_net_fill(firth_net *net, firth_net_exchange *results) {
    int count = net->plan->result_count;
    for (int i = 0; i < count; i++) {
        firth_net_give(firth_net_result(net, i), &results[i]);
        firth_net_offer_room(firth_net_result(net, i), &results[i]);
    }
    firth_net_settle(net);
    _Bool has_grown = 0, has_given = 0, has_room = 0;
    for (int i = 0; i < count; i++) {
        firth_net_end *end = firth_net_result(net, i);
        firth_net_exchange *x = &results[i];
        if (x->insists && !end->is_closed && x->given < x->count && end->taken == end->queue->sent)
            has_grown |= firth_net_grow_for(net, end->queue);
    }
    for (int i = 0; i < count; i++) {
        has_given |= firth_net_give(firth_net_result(net, i), &results[i]);
        has_room |=
            results[i].given < results[i].count && !firth_net_result(net, i)->queue->is_closed;
    }
    return net->status == FIRTH_NET_WAITS && (has_grown || (has_given && has_room));
}

static _Bool firth_net_is_drained(const firth_net_end *result) {
    return result->is_closed || result->taken == result->queue->sent;
}

static void firth_net_cut(firth_net *net, firth_net_end *result) {
    if (result->is_closed || (result->queue->is_closed && firth_net_is_drained(result))) return;
    result->is_closed = net->has_closings = net->is_cut_short = 1;
    firth_net_consume(result, 0);
    firth_net_settle(net);
}

static _Bool firth_net_is_finished(const firth_net *net) {
    for (int i = 0; i < net->plan->actor_count; i++)
        if (!net->tasks[i].has_ended) return 0;
    for (int i = 0; i < net->plan->result_count; i++)
        if (!firth_net_is_drained(firth_net_result(net, i))) return 0;
    return 1;
}

static void firth_net_exchange_all(firth_net *net, firth_net_exchange *inputs) {
    const firth_net_plan *plan = net->plan;
    firth_net_exchange *results = inputs + plan->input_count;
    for (int i = 0; i < plan->input_count; i++)
        firth_net_take(net, &net->queues[i], &inputs[i]);
    while (firth_net_fill(net, results))
        continue;
    for (int i = 0; i < plan->result_count; i++)
        if (results[i].is_last) firth_net_cut(net, firth_net_result(net, i));
    for (int i = 0; i < plan->input_count && net->status == FIRTH_NET_WAITS; i++)
        if (!firth_net_reclaim(&net->queues[i])) firth_net_run_out(net, &net->queues[i]);
    if (net->status != FIRTH_NET_WAITS) return;
    net->report.awaited = firth_net_choose_input(net);
    if (firth_net_is_finished(net)) firth_net_conclude(net);
}

/* Built code has the prelude. The interpreter has neither lanes nor threads. */
static void firth_net_work(firth_net *net, firth_net_exchange *exchanges, int threads) {
#ifdef FIRTH_NET_IS_BUILT
    const firth_fp_mode mode = firth_hold_traps();
    net->threads = firth_usable_threads(threads);
    firth_net_exchange_all(net, exchanges);
    firth_set_fp_mode(mode);
#else
    (void)threads;
    net->threads = 1;
    firth_net_exchange_all(net, exchanges);
#endif
}

FIRTH_NET firth_net_status firth_net_advance(firth_net *net, firth_net_exchange *exchanges,
                                             int threads, const firth_net_report **report) {
    const firth_net_plan *plan = net->plan;
    firth_net_exchange *results = exchanges + plan->input_count;
    for (int i = 0; i < plan->result_count; i++)
        results[i].given = 0;
    if (net->status == FIRTH_NET_WAITS) firth_net_work(net, exchanges, threads);
    for (int i = 0; i < plan->input_count; i++) {
        exchanges[i].is_over = 1;
        for (const firth_net_end *end = net->queues[i].readers; end; end = end->next_reader)
            exchanges[i].is_over &= end->is_closed;
    }
    for (int i = 0; i < plan->result_count; i++) {
        firth_net_end *end = firth_net_result(net, i);
        if (net->status != FIRTH_NET_WAITS) firth_net_give(end, &results[i]);
        results[i].is_over =
            firth_net_is_drained(end) &&
            (end->is_closed || end->queue->is_closed || net->status != FIRTH_NET_WAITS);
    }
    *report = &net->report;
    return net->status;
}

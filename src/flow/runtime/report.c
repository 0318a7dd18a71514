/* Messages, and what there is to say of the tokens that a finished network has not used. */
#include "flow/runtime/state.h"

FIRTH_NET void firth_net_fail(firth_net *net, firth_net_status status, firth_net_name place) {
    net->status = status;
    net->report = (firth_net_report){.awaited = -1, .line = place.line, .column = place.column};
}

FIRTH_NET void firth_net_say(firth_net *net, const char *format, ...) {
    __SIZE_TYPE__ length = __builtin_strlen(net->report.message);
    __builtin_va_list arguments;
    __builtin_va_start(arguments, format);
    __builtin_vsnprintf(net->report.message + length, sizeof net->report.message - length, format,
                        arguments);
    __builtin_va_end(arguments);
}

FIRTH_NET void firth_net_run_out(firth_net *net, const firth_net_queue *q) {
    if (net->status != FIRTH_NET_WAITS) return;
    firth_net_fail(net, FIRTH_NET_NO_MEMORY, q ? q->stream->name : (firth_net_name){0, 0, 0});
    firth_net_say(net, "out of memory");
    if (q)
        firth_net_say(net, ": `%s` holds %lld tokens, and needs room for more",
                      q->stream->name.text, firth_net_backlog(q));
}

FIRTH_NET void firth_net_report_fault(firth_net *net, const firth_net_task *task) {
    if (task->call.fault == FIRTH_NET_STARVED) firth_net_run_out(net, 0);
    if (net->status != FIRTH_NET_WAITS) return;
    firth_net_name fault = task->actor->name;
    fault.text = task->call.scratch;
    if (task->call.fault > 0) fault = net->plan->faults[task->call.fault - 1];
    firth_net_fail(net, FIRTH_NET_FAULT, fault);
    firth_net_say(net, "%s", fault.text);
}

static const char *firth_net_plural(firth_count count) {
    return count == 1 ? "" : "s";
}

/* Of an input that has ended, beside the others of its group. */
static void firth_net_check_rounds(firth_net *net, const firth_net_queue *q) {
    const firth_net_stream *stream = q->stream;
    firth_count rounds = q->sent / stream->round, rest = q->sent % stream->round;
    const firth_net_queue *longer = 0;
    for (const firth_net_queue *other = net->queues; other < net->queues + net->plan->input_count;
         other++)
        if (other->stream->round && other->stream->group == stream->group &&
            other->sent > rounds * other->stream->round)
            longer = other;
    if (!longer) return;
    firth_net_fail(net, FIRTH_NET_MID_ROUND, stream->name);
    firth_net_say(net, "`%s` ends %safter %lld token%s: %lld round%s of %lld", stream->name.text,
                  rest ? "in mid-round, " : "", q->sent, firth_net_plural(q->sent), rounds,
                  firth_net_plural(rounds), stream->round);
    if (rest)
        firth_net_say(net, ", and %lld more", rest);
    else
        firth_net_say(net, "; but `%s` goes on, so the streams end in mid-round",
                      longer->stream->name.text);
}

static void firth_net_say_why(firth_net *net, const firth_net_task *task) {
    const firth_net_actor *actor = task->actor;
    for (int p = 0; p < actor->input_count; p++) {
        const firth_net_end *end = &task->ends[p];
        if ((actor->block || p == task->awaited) && end->queue->is_closed &&
            end->queue->sent - end->taken < end->rate) {
            firth_net_say(net, "`%s` had no more",
                          net->plan->ports[actor->first_port + p].channel.text);
            return;
        }
    }
    firth_net_say(net, "%s",
                  task->is_dismissed ? "nothing took its tokens any more"
                                     : "it has no dfg.loop, and runs once");
}

/* Was its writer dismissed while it waited to push? More room would have let that token through. */
static _Bool firth_net_has_token_in_hand(const firth_net_queue *q) {
    const firth_net_task *task = q->writer ? q->writer->task : 0;
    return task && !task->actor->block && task->awaited == q->writer - task->ends;
}

static void firth_net_check_port(firth_net *net, const firth_net_task *task, int p) {
    const firth_net_port *port = &net->plan->ports[task->actor->first_port + p];
    const firth_net_queue *q = task->ends[p].queue;
    firth_count left = q->sent - task->ends[p].taken + task->ends[p].marks[FIRTH_MARK_HELD] +
                       firth_net_has_token_in_hand(q);
    _Bool is_whole = q->is_closed && !(q->writer && q->writer->task->is_dismissed);
    if (port->spare < 0 || left <= port->spare) return;
    if (net->status == FIRTH_NET_LEFT_OVER)
        firth_net_say(net, "; ");
    else
        firth_net_fail(net, FIRTH_NET_LEFT_OVER, port->channel);
    firth_net_say(net, "`%s` ended with %s%lld token%s of `%s` unused, since ",
                  task->actor->name.text, is_whole ? "" : "at least ", left, firth_net_plural(left),
                  port->channel.text);
    firth_net_say_why(net, task);
}

FIRTH_NET void firth_net_conclude(firth_net *net) {
    const firth_net_plan *plan = net->plan;
    if (net->is_cut_short) net->status = FIRTH_NET_DONE;
    for (int i = 0; i < plan->input_count && net->status == FIRTH_NET_WAITS; i++)
        if (!net->queues[i].is_closed)
            net->report.awaited = i;
        else if (plan->streams[i].round)
            firth_net_check_rounds(net, &net->queues[i]);
    if (net->status != FIRTH_NET_WAITS) return;
    for (int i = 0; i < plan->actor_count; i++)
        for (int p = 0; p < plan->actors[i].input_count; p++)
            firth_net_check_port(net, &net->tasks[i], p);
    if (net->status == FIRTH_NET_WAITS && net->report.awaited < 0) net->status = FIRTH_NET_DONE;
}

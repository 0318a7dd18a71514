/* A task is needed if its tokens can reach a result, or a sink that some input can end. Pushes to
 * one that has ended are dropped, so no result depends on when it did. */
#include "flow/runtime/state.h"

FIRTH_NET void firth_net_end_task(firth_net *net, firth_net_task *task) {
    task->has_ended = net->has_closings = 1;
    for (int p = 0; p < task->actor->input_count; p++) {
        task->ends[p].is_closed = 1;
        firth_net_consume(&task->ends[p], 0);
    }
    for (int p = task->actor->input_count; p < task->actor->port_count; p++)
        task->ends[p].queue->is_closed = 1;
}

static void firth_net_need(firth_net *net, firth_net_task *task, int *count) {
    if (!task->is_counted || task->visit) return;
    task->visit = 1;
    net->list[(*count)++] = task;
}

FIRTH_NET void firth_net_visit_needed(firth_net *net) {
    int count = 0;
    for (firth_net_task *task = net->tasks; task < net->tasks + net->plan->actor_count; task++) {
        const firth_net_actor *actor = task->actor;
        task->visit = 0;
        if (actor->input_count == actor->port_count && !actor->is_endless)
            firth_net_need(net, task, &count);
    }
    for (int i = 0; i < net->plan->result_count; i++)
        if (!firth_net_result(net, i)->is_closed)
            firth_net_need(net, firth_net_result(net, i)->queue->writer->task, &count);
    for (int i = 0; i < count; i++)
        for (int p = 0; p < net->list[i]->actor->input_count; p++) {
            const firth_net_end *writer = net->list[i]->ends[p].queue->writer;
            if (writer) firth_net_need(net, writer->task, &count);
        }
}

FIRTH_NET void firth_net_end_unneeded(firth_net *net) {
    firth_net_task *past = net->tasks + net->plan->actor_count;
    for (firth_net_task *task = net->tasks; task < past; task++)
        task->is_counted = !task->has_ended;
    firth_net_visit_needed(net);
    for (firth_net_task *task = net->tasks; task < past; task++) {
        if (!task->is_counted || task->visit) continue;
        task->is_dismissed = 1;
        firth_net_end_task(net, task);
    }
    net->has_closings = 0;
}

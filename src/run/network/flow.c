/* Flows: the runtime's one call in the terms of the library, and the public functions over it. */
#include "run/data.h"
#include "run/network/module.h"
#include "run/network/program_actor.h"
#include "run/network/tokens.h"

#include <fenv.h>
#include <string.h>

static const firth_network *network_of(const firth_flow *flow) {
    return flow->module->network->source;
}

static int stream_count(const firth_flow *flow) {
    return network_of(flow)->inputs.count + network_of(flow)->results.count;
}

/* Starting */

const char *firth_why_no_flow(const firth_module *module) {
    const firth_network_module *n = module->network;
    if (module->derivative) return "a derivative takes whole streams";
    if (!module->device) return NULL;
    if (!n->subject.is_stateless)
        return "on a GPU, a network that has state or is not fused takes whole streams";
    bool is_one = n->source->inputs.count > 0;
    for (int i = 0; i < n->source->inputs.count + n->source->results.count; i++)
        is_one &= n->subject.islands[i] == n->subject.islands[0];
    return is_one ? NULL
                  : "on a GPU, a network that has no input, or parts that share no channel, takes "
                    "whole streams";
}

static firth_status find_table(const firth_lookup *table, const firth_data *given,
                               const void **elements, firth_error *error) {
    const firth_label *label = &table->label;
    if (!given || !given->dtype) {
        *elements = table->initial;
        return *elements ? FIRTH_OK : firth_fail_without_table(table, error);
    }
    FIRTH_TRY(firth_check_host_data(given, label->name, label->location, error));
    firth_array array = firth_array_of(given);
    *elements = given->elements;
    return firth_check_table(table, &array, NULL, error);
}

static void close_net(void *data) {
    const firth_flow *flow = data;
    flow->module->network->code.close(flow->net);
}

firth_status firth_start_flow(firth_arena *arena, const firth_module *module,
                              const firth_data *inputs, firth_flow *flow, firth_error *error) {
    const firth_network *network = module->network->source;
    const void **tables = FIRTH_NEW_ARRAY(arena, const void *, network->tables.count);
    for (int i = 0; i < network->tables.count; i++)
        FIRTH_TRY(find_table(&network->tables.items[i],
                             inputs ? &inputs[network->inputs.count + i] : NULL, &tables[i],
                             error));
    *flow = (firth_flow){.module = module, .status = FIRTH_NET_WAITS};
    flow->exchanges = FIRTH_NEW_ARRAY(arena, firth_net_exchange, stream_count(flow));
    flow->passages = FIRTH_NEW_ARRAY(arena, firth_passage, stream_count(flow));
    const firth_net_plan *plan = module->network->code.plan;
    if (module->device) {
        flow->actor = firth_new_program_actor(arena, module, inputs);
        plan = &flow->actor->plan;
    }
    flow->net = module->network->code.open(plan, tables);
    if (!flow->net) return firth_fail_memory(error);
    firth_defer(arena, close_net, flow);
    return FIRTH_OK;
}

/* Advancing */

static firth_status outcome(const firth_flow *flow, firth_error *error) {
    if (flow->status == FIRTH_NET_WAITS || flow->status == FIRTH_NET_DONE) return FIRTH_OK;
    if (flow->actor && flow->actor->status != FIRTH_OK) {
        *error = flow->actor->error;
        return flow->actor->status;
    }
    firth_status status = flow->status == FIRTH_NET_LEFT_OVER   ? FIRTH_LEFT_OVER
                          : flow->status == FIRTH_NET_MID_ROUND ? FIRTH_MID_ROUND
                          : flow->status == FIRTH_NET_NO_MEMORY ? FIRTH_NO_MEMORY
                                                                : FIRTH_BAD_INPUT;
    const firth_net_report *report = flow->report;
    firth_location where = {flow->module->location.file, report->line, report->column, NULL};
    return firth_fail(error, where, status, "%s", report->message);
}

static firth_status call_runtime(void *data) {
    firth_flow *flow = data;
    const firth_network_module *n = flow->module->network;
    fenv_t callers;
    feholdexcept(&callers);
    flow->status = n->code.advance(flow->net, flow->exchanges, n->threads, &flow->report);
    fesetenv(&callers);
    return FIRTH_OK;
}

/* Returns whether a result has just reached its limit, which the runtime has yet to be told. */
static bool settle_exchanges(firth_flow *flow) {
    bool must_close = false;
    for (int i = 0; i < stream_count(flow); i++) {
        firth_net_exchange done = flow->exchanges[i];
        firth_passage *passage = &flow->passages[i];
        bool is_input = i < network_of(flow)->inputs.count;
        passage->count += is_input ? done.count : done.given;
        passage->given += is_input ? 0 : done.given;
        passage->is_over |= done.is_last || (!is_input && done.is_over);
        bool is_full =
            !is_input && !passage->is_over && passage->count == flow->module->network->most_tokens;
        flow->exchanges[i] = (firth_net_exchange){.is_last = is_full};
        must_close |= is_full;
    }
    return must_close;
}

static firth_status exchange(firth_flow *flow, firth_error *error) {
    const firth_network_module *n = flow->module->network;
    bool needs_thread =
        n->threads != 1 && n->code.uses_openmp && firth_may_have_stale_pool(flow->module->process);
    firth_status status =
        needs_thread ? firth_on_new_thread(call_runtime, flow, error) : call_runtime(flow);
    if (status != FIRTH_OK)
        memset(flow->exchanges, 0, (size_t)stream_count(flow) * sizeof *flow->exchanges);
    return status;
}

firth_status firth_advance_flow(firth_flow *flow, firth_error *error) {
    for (int i = network_of(flow)->inputs.count; i < stream_count(flow); i++) {
        int64_t allowed = flow->module->network->most_tokens - flow->passages[i].count;
        if (flow->exchanges[i].count > allowed) flow->exchanges[i].count = allowed;
        flow->passages[i].given = 0;
    }
    do
        FIRTH_TRY(exchange(flow, error));
    while (settle_exchanges(flow));
    return outcome(flow, error);
}

/* The public functions */

typedef struct opening {
    const firth_module *module;
    const firth_data *inputs;
    firth_flow *flow;
} opening;

/* The first advance tells which input is awaited. If it fails, the next call says so. */
static firth_status open_flow(firth_arena *arena, void *data, firth_error *error) {
    opening *o = data;
    o->flow = FIRTH_NEW(arena, firth_flow);
    FIRTH_TRY(firth_start_flow(arena, o->module, o->inputs, o->flow, error));
    firth_error later;
    firth_advance_flow(o->flow, &later);
    return FIRTH_OK;
}

firth_status firth_open_flow(firth_module *module, const firth_data *inputs, firth_flow **flow,
                             firth_error *error) {
    firth_error ignored;
    if (!error) error = &ignored;
    if (!flow) return FIRTH_REFUSE(error, "firth_open_flow needs a place for the flow");
    *flow = NULL;
    if (!firth_is_network(module)) return FIRTH_REFUSE(error, "only a network has flows");
    if (firth_why_no_flow(module))
        return FIRTH_REFUSE(error, "%s, and has no flows", firth_why_no_flow(module));
    if (module->picked.count)
        return FIRTH_REFUSE(error, "a network that is opened for some of its results has no flows");
    opening o = {module, inputs, NULL};
    firth_arena *arena;
    FIRTH_TRY(firth_keep_arena(open_flow, &o, &arena, error));
    o.flow->arena = arena;
    *flow = o.flow;
    return FIRTH_OK;
}

void firth_close_flow(firth_flow *flow) {
    if (flow) firth_drop_arena(flow->arena);
}

static firth_status check_index(const firth_flow *flow, bool is_input, int index,
                                firth_error *error) {
    if (!flow) return FIRTH_REFUSE(error, "the flow is NULL");
    const firth_network *network = network_of(flow);
    if (index >= 0 && index < (is_input ? network->inputs : network->results).count)
        return FIRTH_OK;
    const firth_port_info *table = is_input ? firth_input_at(flow->module, index) : NULL;
    if (table)
        return FIRTH_REFUSE(error, "'%s' is a table, which is given when the flow is opened",
                            table->name);
    return FIRTH_REFUSE(error, "%s has no %s %d", network->name, is_input ? "input" : "result",
                        index);
}

static firth_status count_pushed(const firth_flow *flow, int input, const firth_data *tokens,
                                 int64_t *count, firth_error *error) {
    FIRTH_TRY(check_index(flow, true, input, error));
    FIRTH_TRY(firth_count_given(flow->module, input, tokens, count, error));
    const firth_label *label = &network_of(flow)->inputs.items[input];
    FIRTH_TRY(firth_check_host_data(tokens, label->name, label->location, error));
    if (!flow->passages[input].is_over) return FIRTH_OK;
    return FIRTH_REFUSE(error, "the input '%s' has been ended", label->name);
}

firth_status firth_check_push(const firth_flow *flow, int input, const firth_data *tokens,
                              firth_error *error) {
    firth_error ignored;
    int64_t count;
    return count_pushed(flow, input, tokens, &count, error ? error : &ignored);
}

firth_status firth_push_tokens(firth_flow *flow, int input, const firth_data *tokens,
                               firth_error *error) {
    firth_error ignored;
    if (!error) error = &ignored;
    int64_t count;
    FIRTH_TRY(count_pushed(flow, input, tokens, &count, error));
    flow->exchanges[input] = (firth_net_exchange){.tokens = tokens->elements, .count = count};
    return firth_advance_flow(flow, error);
}

firth_status firth_end_input(firth_flow *flow, int input, firth_error *error) {
    firth_error ignored;
    if (!error) error = &ignored;
    FIRTH_TRY(check_index(flow, true, input, error));
    flow->exchanges[input] = (firth_net_exchange){.is_last = true};
    return firth_advance_flow(flow, error);
}

firth_status firth_pull_tokens(firth_flow *flow, int result, void *tokens, int64_t room,
                               int64_t *count, firth_error *error) {
    firth_error ignored;
    if (!error) error = &ignored;
    if (!count) return FIRTH_REFUSE(error, "firth_pull_tokens needs a place for the count");
    *count = 0;
    FIRTH_TRY(check_index(flow, false, result, error));
    const firth_label *label = &network_of(flow)->results.items[result];
    firth_array array = firth_array_of_tokens(&label->form, room, tokens);
    firth_data storage = firth_data_of(&array);
    FIRTH_TRY(firth_check_data(&storage, label->name, label->location, error));

    int stream = network_of(flow)->inputs.count + result;
    flow->exchanges[stream] = (firth_net_exchange){tokens, room, .insists = true};
    firth_status status = firth_advance_flow(flow, error);
    *count = flow->passages[stream].given;
    return status;
}

int firth_awaited_input(const firth_flow *flow) {
    return flow && flow->report && firth_is_flowing(flow) ? flow->report->awaited : -1;
}

bool firth_is_result_over(const firth_flow *flow, int result) {
    return !flow || !firth_result_at(flow->module, result) ||
           flow->passages[network_of(flow)->inputs.count + result].is_over;
}

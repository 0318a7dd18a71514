/* Opening a network, and running it over whole streams. */
#include "run/network/module.h"

#include "run/data.h"
#include "run/network/program.h"
#include "run/network/tokens.h"
#include "run/program/derivative_call.h"

#include <inttypes.h>
#include <string.h>

enum { FIRST_ROOM = 1 << 16 /* bytes */ };

/* Opening */

static firth_port_info describe(const firth_label *label, bool is_table) {
    const firth_form *form = &label->form;
    int first = !is_table;
    firth_port_info info = {label->name, firth_dtype_of(form->type), first + form->rank,
                            .shape = {FIRTH_UNKNOWN_EXTENT}, .is_table = is_table};
    memcpy(info.shape + first, form->extents, (size_t)form->rank * sizeof *form->extents);
    return info;
}

firth_status firth_open_network_module(const firth_c_job *job, const firth_network *network,
                                       int64_t tokens, firth_module *module, firth_error *error) {
    if (!network) return firth_fail_without_top(job, error);
    FIRTH_TRY(firth_fail_obstacle(network, error));
    module->network = FIRTH_NEW(job->arena, firth_network_module);
    *module->network = (firth_network_module){network, .threads = job->options.threads};
    module->location = network->location;
    module->device = job->options.target;
    module->workspaces = firth_new_workspace_pool(job->arena, &module->allocator, 0, 0);
    FIRTH_EACH (input, network->inputs)
        FIRTH_PUSH(job->arena, module->inputs, describe(input, false));
    FIRTH_EACH (table, network->tables) {
        firth_port_info info = describe(&table->label, true);
        info.is_optional = table->initial;
        FIRTH_PUSH(job->arena, module->inputs, info);
    }
    FIRTH_EACH (result, network->results)
        FIRTH_PUSH(job->arena, module->results, describe(result, false));
    firth_limit_results(module, tokens);
    if (module->device || firth_has_derivative(&job->options.derivative))
        FIRTH_TRY(firth_open_network_program(job, module, error));
    return firth_watch_process(job->arena, &module->process, error);
}

firth_status firth_build_network_module(const firth_c_job *job, bool is_interpreted,
                                        firth_module *module, firth_error *error) {
    if (module->derived) return firth_build_derived(job, is_interpreted, module, error);
    firth_network_module *n = module->network;
    FIRTH_TRY(firth_load_network(job, n->source, is_interpreted, &n->code, error));
    const firth_pace *pace = n->code.paces;
    for (int i = 0; i < n->source->inputs.count; i++)
        module->inputs.items[i].round = pace++->round;
    FIRTH_EACH (info, module->results) {
        info->round = pace->round;
        info->is_endless = pace++->is_endless && n->most_tokens == INT64_MAX;
    }
    return FIRTH_OK;
}

void firth_limit_results(firth_module *module, int64_t tokens) {
    module->network->most_tokens = tokens ? tokens : INT64_MAX;
    FIRTH_EACH (info, module->results)
        info->is_endless &= !tokens;
}

firth_status firth_require_end(const firth_module *module, int result, firth_error *error) {
    if (!module->results.items[result].is_endless) return FIRTH_OK;
    const firth_label *label = &module->network->source->results.items[result];
    return firth_fail(error, label->location, FIRTH_BAD_INPUT,
                      "the result %s never ends; say how many tokens to take, with --tokens N or "
                      "the option `tokens`",
                      label->name);
}

firth_status firth_count_given(const firth_module *module, int input, const firth_data *tokens,
                               int64_t *count, firth_error *error) {
    const firth_label *label = &module->network->source->inputs.items[input];
    if (!tokens || !tokens->dtype)
        return firth_fail(error, label->location, FIRTH_BAD_INPUT, "the input '%s' is missing",
                          label->name);
    FIRTH_TRY(firth_check_data(tokens, label->name, label->location, error));
    firth_array array = firth_array_of(tokens);
    return firth_count_tokens(label, &array, NULL, count, error);
}

/* Running */

/* Where a result is gathered. */
typedef struct store {
    char *tokens;
    int64_t room;
    bool is_ours;
} store;

typedef struct run {
    const firth_module_call *call;
    const firth_network *network;
    int64_t *lengths; /* of the inputs */
    store *stores;
    firth_flow flow;
} run;

/* FIRTH_UNKNOWN_EXTENT if only running tells. */
static int64_t predict(const run *r, int result) {
    const firth_network_module *n = r->call->module->network;
    const firth_pace *paces = n->code.paces, *pace = &paces[r->network->inputs.count + result];
    if (!n->code.has_fixed_rates) return FIRTH_UNKNOWN_EXTENT;
    if (pace->is_endless) return n->most_tokens;
    int64_t rounds = -1, count;
    for (int i = 0; i < r->network->inputs.count; i++) {
        if (!paces[i].round || (rounds >= 0 && r->lengths[i] / paces[i].round != rounds))
            return FIRTH_UNKNOWN_EXTENT;
        rounds = r->lengths[i] / paces[i].round;
    }
    if (rounds < 0 || __builtin_mul_overflow(rounds, pace->round, &count) ||
        __builtin_add_overflow(count, pace->extra, &count))
        return FIRTH_UNKNOWN_EXTENT;
    return count < n->most_tokens ? count : n->most_tokens;
}

static firth_data shape_result(const run *r, int result, int64_t count) {
    firth_array array = firth_array_of_tokens(&r->network->results.items[result].form, count, NULL);
    return firth_data_of(&array);
}

static firth_status check_storage(const run *r, int result, int64_t count, firth_error *error) {
    const firth_label *label = &r->network->results.items[result];
    firth_data wanted = shape_result(r, result, count);
    return firth_check_storage(&r->call->results[result], &wanted, label->name, label->location,
                               error);
}

static firth_status resize(const run *r, int result, int64_t room, firth_error *error) {
    store *s = &r->stores[result];
    firth_data held = shape_result(r, result, s->room), wanted = shape_result(r, result, room);
    char *moved = firth_resize_memory(&r->call->module->allocator, s->tokens,
                                      firth_data_size(&held), firth_data_size(&wanted));
    if (!moved) return firth_fail_memory(error);
    *s = (store){moved, room, true};
    return FIRTH_OK;
}

/* Most results are no longer than the longest input, and pages that are never written cost little.
 */
static int64_t guess_length(const run *r, int result) {
    int64_t bytes = FIRST_ROOM;
    for (int i = 0; i < r->network->inputs.count; i++)
        bytes += firth_data_size(&r->call->inputs[i]);
    return bytes / firth_token_size(&r->network->results.items[result].form) + 1;
}

static firth_status open_store(const run *r, int result, firth_error *error) {
    const firth_data *storage = &r->call->results[result];
    int64_t count = predict(r, result);
    if (!storage->elements)
        return resize(r, result, count < 0 ? guess_length(r, result) : count, error);
    FIRTH_TRY(check_storage(r, result, count, error));
    r->stores[result] = (store){storage->elements, storage->shape[0], false};
    return FIRTH_OK;
}

static void free_stores(void *data) {
    const run *r = data;
    for (int i = 0; i < r->network->results.count; i++)
        if (r->stores[i].is_ours)
            firth_give_back_memory(&r->call->module->allocator, r->stores[i].tokens);
}

static const firth_passage *passage_of(const run *r, int result) {
    return &r->flow.passages[r->network->inputs.count + result];
}

/* The network has stopped for want of room. */
static firth_status make_room(const run *r, firth_error *error) {
    int cramped = -1;
    bool has_grown = false;
    for (int i = 0; i < r->network->results.count; i++) {
        const store *s = &r->stores[i];
        if (passage_of(r, i)->is_over || passage_of(r, i)->count < s->room) continue;
        if (s->is_ours) FIRTH_TRY(resize(r, i, 2 * s->room + 1, error));
        has_grown |= s->is_ours;
        cramped = i;
    }
    if (has_grown) return FIRTH_OK;
    if (cramped < 0)
        return firth_fail(error, r->network->location, FIRTH_INTERNAL_ERROR,
                          "internal error: the network waits, with all its inputs and with room");
    const firth_label *label = &r->network->results.items[cramped];
    return firth_fail(error, label->location, FIRTH_BAD_INPUT,
                      "the result '%s' has more than the %" PRId64 " tokens of its storage",
                      label->name, r->stores[cramped].room);
}

static firth_status advance(run *r, firth_error *error) {
    for (int i = 0; i < r->network->results.count; i++) {
        int64_t count = passage_of(r, i)->count;
        int64_t size = firth_token_size(&r->network->results.items[i].form);
        r->flow.exchanges[r->network->inputs.count + i] = (firth_net_exchange){
            .tokens = r->stores[i].tokens + count * size, .count = r->stores[i].room - count};
    }
    return firth_advance_flow(&r->flow, error);
}

static firth_status run_to_end(run *r, firth_error *error) {
    for (int i = 0; i < r->network->inputs.count; i++)
        r->flow.exchanges[i] =
            (firth_net_exchange){r->call->inputs[i].elements, r->lengths[i], .is_last = true};
    for (;;) {
        FIRTH_TRY(advance(r, error));
        if (!firth_is_flowing(&r->flow)) return FIRTH_OK;
        FIRTH_TRY(make_room(r, error));
    }
}

static firth_status deliver(const run *r, firth_error *error) {
    for (int i = 0; i < r->network->results.count; i++) {
        int64_t count = passage_of(r, i)->count;
        if (count == r->stores[i].room) continue;
        FIRTH_TRY(r->stores[i].is_ours ? resize(r, i, count, error)
                                       : check_storage(r, i, count, error));
    }
    for (int i = 0; i < r->network->results.count; i++) {
        firth_data value = shape_result(r, i, r->stores[i].room);
        value.elements = r->stores[i].tokens;
        firth_hand_over(&r->call->results[i], value, &r->call->module->allocator);
        r->stores[i].is_ours = false;
    }
    return FIRTH_OK;
}

static firth_status compute(firth_arena *arena, run *r, firth_error *error) {
    FIRTH_TRY(firth_start_flow(arena, r->call->module, r->call->inputs, &r->flow, error));
    r->stores = FIRTH_NEW_ARRAY(arena, store, r->network->results.count);
    firth_defer(arena, free_stores, r);
    for (int i = 0; i < r->network->results.count; i++)
        FIRTH_TRY(open_store(r, i, error));
    firth_status status = run_to_end(r, error);
    if (firth_gives_results(status)) FIRTH_TRY(deliver(r, error));
    return status;
}

static firth_status call_in_arena(firth_arena *arena, void *data, firth_error *error) {
    run *r = data;
    const firth_module_call *call = r->call;
    r->lengths = FIRTH_NEW_ARRAY(arena, int64_t, r->network->inputs.count);
    for (int i = 0; i < r->network->inputs.count; i++)
        FIRTH_TRY(firth_count_given(call->module, i, &call->inputs[i], &r->lengths[i], error));
    for (int i = 0; i < r->network->results.count; i++)
        FIRTH_TRY(firth_require_end(call->module, i, error));
    if (!call->wants_only_shapes) return compute(arena, r, error);
    for (int i = 0; i < r->network->results.count; i++)
        call->results[i] = shape_result(r, i, predict(r, i));
    return FIRTH_OK;
}

firth_status firth_call_network(const firth_module_call *call) {
    run r = {.call = call, .network = call->module->network->source};
    return firth_with_workspace(call->module->workspaces, call_in_arena, &r, call->error);
}

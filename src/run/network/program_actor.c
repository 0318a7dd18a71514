#include "run/network/program_actor.h"

#include "run/data.h"
#include "run/network/program.h"
#include "run/network/tokens.h"

enum { ROOMY_BYTES = 1 << 20, MOST_BYTES = 1 << 30 };

static int stream_count(const firth_network *network) {
    return network->inputs.count + network->results.count;
}

static const firth_label *label_of(const firth_network *network, int stream) {
    int inputs = network->inputs.count;
    return stream < inputs ? &network->inputs.items[stream]
                           : &network->results.items[stream - inputs];
}

static void run_rounds(firth_net_call *call) {
    firth_program_actor *a = (firth_program_actor *)call->data;
    const firth_network *network = a->module->network->source;
    int inputs = network->inputs.count;
    for (int i = 0; i < stream_count(network); i++) {
        firth_array tokens = firth_array_of_tokens(
            &label_of(network, i)->form, call->rounds * a->plan.ports[i].rate, call->tokens[i]);
        *(i < inputs ? &a->inputs[i] : &a->results[i - inputs]) = firth_data_of(&tokens);
    }
    a->status = firth_call_all_rounds(
        &(firth_module_call){a->module, a->inputs, a->results, .error = &a->error});
    call->fault = a->status != FIRTH_OK;
}

static firth_net_stream describe_stream(const firth_label *label, int64_t round, bool is_input) {
    int64_t size = firth_token_size(&label->form), room = ROOMY_BYTES / size + 2 * round;
    return (firth_net_stream){{label->name, label->location.line, label->location.column},
                              size,
                              .capacity = room,
                              .limit = room + MOST_BYTES / size,
                              .round = is_input ? round : 0};
}

firth_program_actor *firth_new_program_actor(firth_arena *arena, const firth_module *module,
                                             const firth_data *inputs) {
    static const firth_net_name fault = {"", 0, 0};
    const firth_network *network = module->network->source;
    int count = stream_count(network);
    firth_net_stream *streams = FIRTH_NEW_ARRAY(arena, firth_net_stream, count);
    firth_net_port *ports = FIRTH_NEW_ARRAY(arena, firth_net_port, count);
    for (int i = 0; i < count; i++) {
        int64_t round = module->network->code.paces[i].round;
        streams[i] = describe_stream(label_of(network, i), round, i < network->inputs.count);
        ports[i] = (firth_net_port){streams[i].name, i, round, .spare = -1};
    }
    firth_program_actor *a = FIRTH_NEW(arena, firth_program_actor);
    firth_net_actor *actor = FIRTH_NEW(arena, firth_net_actor);
    *actor = (firth_net_actor){{network->name, network->location.line, network->location.column},
                               .run = run_rounds,
                               .data = a,
                               .input_count = network->inputs.count,
                               .port_count = count,
                               .block = INT64_MAX};
    a->plan = (firth_net_plan){actor,
                               ports,
                               streams,
                               &fault,
                               .actor_count = 1,
                               .port_count = count,
                               .stream_count = count,
                               .input_count = network->inputs.count,
                               .result_count = network->results.count};
    a->module = (firth_module *)module;
    a->inputs = FIRTH_NEW_ARRAY(arena, firth_data, module->inputs.count);
    a->results = FIRTH_NEW_ARRAY(arena, firth_data, module->results.count);
    for (int i = network->inputs.count; inputs && i < module->inputs.count; i++)
        a->inputs[i] = inputs[i];
    return a;
}

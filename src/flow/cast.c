#include "flow/cast.h"

#include <math.h>

enum {
    /* What a channel holds if nothing limits it: enough to make each turn of an actor worth its
     * cost, and little enough for the second cache. */
    ROOMY_BYTES = 128 << 10,
    ALL_ROOMY_BYTES = 16 << 20,
    ROUNDS_FOR_THREADS = 32,
    COST_OF_A_TURN = 3,
    PIPELINED_TOKEN = 12, /* the least cycles of a token that pay for moving it between cores */
};

/* An unbounded channel that needs more is taken to grow without end. */
static const int64_t most_bytes = INT64_C(1) << 30;

typedef struct director {
    const firth_rates *rates;
    const firth_network *network;
    firth_arena *arena;
    firth_cast *cast;
    FIRTH_LIST(firth_net_actor) actors;
    FIRTH_LIST(firth_net_port) ports;
    FIRTH_LIST(firth_net_stream) streams;
    firth_map stream_numbers, machines; /* from 1, by channel; a model actor, by habit */
    firth_error *error;
} director;

static firth_net_name name_of(const char *text, firth_location location) {
    return (firth_net_name){text, location.line, location.column};
}

static void add_routine(director *d, firth_routines *calls, firth_routine *routine) {
    FIRTH_PUSH(d->arena, *calls, routine);
    FIRTH_PUSH(d->arena, d->cast->routines, routine);
}

/* Streams */

/* A free stream may hold more than its limit, and has no capacity until all are sized. */
static int add_stream(director *d, const firth_label *label, int64_t limit, bool is_free) {
    FIRTH_PUSH(d->arena, d->streams,
               (firth_net_stream){name_of(label->name, label->location), firth_token_bytes(label),
                                  is_free ? 0 : limit, limit, limit > 0, 0, 0});
    return d->streams.count - 1;
}

static bool is_closed(const firth_rates *r, int vertex) {
    return r->island[vertex] >= 0 && r->islands.items[r->island[vertex]].is_closed;
}

static void add_host_streams(director *d) {
    const firth_network *n = d->network;
    for (int i = 0; i < n->inputs.count; i++) {
        int vertex = n->processes.count + i;
        add_stream(d, &n->inputs.items[i], 0, true);
        if (!is_closed(d->rates, vertex)) continue;
        d->streams.items[i].round = d->rates->repeats[vertex];
        d->streams.items[i].group = d->rates->island[vertex];
    }
    FIRTH_EACH (result, n->results)
        add_stream(d, result, 0, true);
}

static int stream_of(director *d, const firth_channel *channel) {
    const firth_rates *r = d->rates;
    if (channel->sender.process == FIRTH_HOST) return channel->sender.port;
    if (channel->receiver.process == FIRTH_HOST)
        return d->network->inputs.count + channel->receiver.port;
    if (!firth_tally(&d->stream_numbers, channel))
        firth_add_tally(&d->stream_numbers, channel,
                        1 + add_stream(d, &channel->label, firth_capacity_of(r, channel),
                                       r->is_free[firth_number_of(r, channel)]));
    return firth_tally(&d->stream_numbers, channel) - 1;
}

static void add_port(director *d, const firth_channel *channel, int64_t rate, bool reports) {
    const firth_rates *r = d->rates;
    int receiver = channel->receiver.process;
    bool is_checked = reports && receiver != FIRTH_HOST && !is_closed(r, receiver);
    const firth_label *label = channel->sender.process == FIRTH_HOST
                                   ? &d->network->inputs.items[channel->sender.port]
                                   : &channel->label;
    FIRTH_PUSH(d->arena, d->ports,
               (firth_net_port){name_of(label->name, label->location), stream_of(d, channel), rate,
                                is_checked ? r->spare[firth_number_of(r, channel)] : -1});
}

/* A stream must hold a round of each of its ends at once, or they could wait for each other. */
static void size_streams(director *d) {
    int64_t *needs = FIRTH_NEW_ARRAY(d->arena, int64_t, d->streams.count);
    FIRTH_EACH (actor, d->actors)
        for (int p = 0; p < actor->port_count; p++) {
            const firth_net_port *port = &d->ports.items[actor->first_port + p];
            bool is_small = port->rate * d->streams.items[port->stream].token_bytes <
                            ALL_ROOMY_BYTES / ROUNDS_FOR_THREADS;
            needs[port->stream] +=
                port->rate * (actor->is_stateless && is_small ? ROUNDS_FOR_THREADS : 2);
        }
    int64_t share = ALL_ROOMY_BYTES / (d->streams.count + 1),
            bytes = share < ROOMY_BYTES ? share : ROOMY_BYTES;
    for (int i = 0; i < d->streams.count; i++) {
        firth_net_stream *s = &d->streams.items[i];
        int64_t token = s->token_bytes ? s->token_bytes : 1,
                roomy = bytes / token > needs[i] ? bytes / token : needs[i];
        if (!s->limit) s->limit = most_bytes / token;
        if (!s->capacity && s->limit < roomy) s->limit = roomy;
        s->capacity = s->limit < roomy ? s->limit : roomy;
    }
}

/* Machines */

static void add_machine(director *d, int process) {
    const firth_habit *h = d->rates->habits[process];
    const firth_behaviour *b = h->behaviour;
    firth_net_actor *model = firth_get(&d->machines, h);
    if (!model) {
        int64_t state_bytes, tokens = 1;
        firth_script *script = FIRTH_NEW(d->arena, firth_script);
        add_routine(d, &script->run, firth_make_machine(d->arena, h, &state_bytes));
        for (int port = 0; h->is_fixed && port < b->ports.count; port++)
            if (h->ports[port].rate > tokens) tokens = h->ports[port].rate;
        model = FIRTH_NEW(d->arena, firth_net_actor);
        *model = (firth_net_actor){.data = script,
                                   .input_count = b->input_count,
                                   .port_count = b->ports.count,
                                   .state_bytes = state_bytes,
                                   .cost = fmin(h->cost, 1e9) / (double)tokens + COST_OF_A_TURN};
        firth_put(&d->machines, h, model);
    }
    const firth_instance *instance = &d->network->processes.items[process];
    firth_net_actor actor = *model;
    actor.name = name_of(instance->name, instance->location);
    actor.first_port = d->ports.count;
    actor.is_endless = d->rates->is_endless[process];
    FIRTH_PUSH(d->arena, d->actors, actor);
    for (int port = 0; port < b->ports.count; port++)
        add_port(d, firth_channel_at(d->rates, process, port), 1, true);
}

/* Fused parts */

static bool is_made_in(const firth_phase *phase, const firth_supply *supply) {
    return supply->maker && supply->maker->stage >= phase->first &&
           supply->maker->stage < phase->end;
}

static firth_map supplies_read_in(firth_arena *arena, const firth_phase *phase) {
    firth_map read = {.arena = arena};
    for (int i = phase->first; i < phase->end; i++)
        FIRTH_EACH (m, phase->stages[i].members)
            for (int port = 0; port < firth_input_ports(*m); port++)
                firth_put(&read, (*m)->feeds[port].supply, *m);
    return read;
}

static void add_passage(director *d, firth_phase *phase, firth_supply *supply) {
    if (supply->stream < 0) supply->stream = add_stream(d, supply->label, 0, true);
    firth_net_name name = name_of(supply->label->name, supply->label->location);
    FIRTH_PUSH(d->arena, d->ports, (firth_net_port){name, supply->stream, supply->count, -1});
    FIRTH_PUSH(d->arena, phase->ports, supply);
}

/* Every phase takes all the part's inputs, so that all end after the same round. */
static void add_inputs(director *d, firth_phase *phase, firth_supplies supplies) {
    firth_map read = supplies_read_in(d->arena, phase);
    FIRTH_EACH (each, supplies) {
        firth_supply *supply = *each;
        if (!supply->maker) {
            add_port(d, &d->network->channels.items[supply->channel], supply->count, !phase->first);
            FIRTH_PUSH(d->arena, phase->ports, supply);
        } else if (supply->maker->stage < phase->first && firth_get(&read, supply)) {
            add_passage(d, phase, supply);
        }
    }
}

static void add_outputs(director *d, firth_phase *phase, firth_supplies supplies) {
    FIRTH_EACH (each, supplies) {
        firth_supply *supply = *each;
        if (!is_made_in(phase, supply)) continue;
        FIRTH_EACH (channel, supply->exits) {
            add_port(d, &d->network->channels.items[*channel], supply->count, false);
            FIRTH_PUSH(d->arena, phase->ports, supply);
        }
        if (supply->last_stage >= phase->end) add_passage(d, phase, supply);
    }
}

static firth_status write_script(director *d, const firth_phase *phase, firth_net_actor *actor) {
    firth_script *script = FIRTH_NEW(d->arena, firth_script);
    actor->data = script;
    for (int i = phase->first; i < phase->end; i++) {
        firth_stage *stage = &phase->stages[i];
        firth_routine *start, *run;
        FIRTH_TRY(firth_compose_start(d->arena, phase, stage, &start, d->error));
        FIRTH_TRY(firth_compose_stage(d->arena, phase, stage, &run, d->error));
        if (start) add_routine(d, &script->start, start);
        add_routine(d, &script->run, run);
        stage->routine = run;
        actor->is_stateless &= run->is_stateless;
        actor->cost += fmin(stage->cost, 1e12) / 2; /* the costs are those of scalar code */
    }
    for (int i = phase->first; i < phase->end; i++)
        phase->stages[i].is_shared = actor->is_stateless;
    return FIRTH_OK;
}

static firth_net_name name_of_part(const director *d, const firth_fusion *part) {
    enum { MOST_NAMES = 4 };
    firth_text text = {.arena = d->arena};
    for (int i = 0; i < part->processes.count && i <= MOST_NAMES; i++)
        firth_print(&text, "%s%s", i ? "+" : "",
                    i < MOST_NAMES ? firth_process_name(d->rates, part->processes.items[i])
                                   : "...");
    return name_of(firth_string(&text),
                   d->network->processes.items[part->processes.items[0]].location);
}

static firth_status add_part(director *d, const firth_fusion *part) {
    firth_staging staging = firth_stage_part(d->rates, &d->cast->fusions, part);
    FIRTH_PUSH(d->arena, d->cast->stagings, staging);
    bool is_endless = true;
    FIRTH_EACH (process, part->processes)
        is_endless &= d->rates->is_endless[*process];
    int end = 0;
    do {
        firth_phase phase = {d->network, staging.stages.items, .first = end};
        while (end < staging.stages.count &&
               phase.stages[end].phase == phase.stages[phase.first].phase)
            end++;
        phase.end = end;
        firth_net_actor actor = {name_of_part(d, part), .first_port = d->ports.count,
                                 .is_stateless = true, .is_endless = is_endless};
        add_inputs(d, &phase, staging.supplies);
        actor.input_count = phase.ports.count;
        add_outputs(d, &phase, staging.supplies);
        firth_lay_out_phase(d->arena, &phase);
        FIRTH_TRY(write_script(d, &phase, &actor));
        actor.port_count = phase.ports.count;
        actor.state_bytes = phase.state_bytes;
        actor.block = phase.block;
        FIRTH_PUSH(d->arena, d->actors, actor);
    } while (end < staging.stages.count);
    return FIRTH_OK;
}

/* The whole */

/* Two actors must have work enough for each token, on channels that are long enough to share. */
static bool is_worth_a_pipeline(const director *d) {
    int busy = 0;
    FIRTH_EACH (actor, d->actors) {
        int64_t most = 1, room = INT64_MAX;
        for (int p = 0; p < actor->port_count; p++) {
            const firth_net_port *port = &d->ports.items[actor->first_port + p];
            int64_t rounds = d->streams.items[port->stream].capacity / port->rate;
            if (port->rate > most) most = port->rate;
            if (rounds < room) room = rounds;
        }
        busy += room > 1 && actor->cost >= PIPELINED_TOKEN * (double)most;
    }
    return busy > 1;
}

firth_status firth_cast_network(const firth_rates *r, bool keeps_queues, firth_cast *cast,
                                firth_error *error) {
    const firth_network *n = r->network;
    *cast = (firth_cast){.fault_count = n->faults.count,
                         .fusions = firth_find_fusions(r, keeps_queues)};
    director d = {r,
                  n,
                  r->arena,
                  cast,
                  .stream_numbers = {.arena = r->arena},
                  .machines = {.arena = r->arena},
                  .error = error};
    add_host_streams(&d);
    FIRTH_EACH (process, r->order) {
        const firth_fusion *part = cast->fusions.of[*process];
        if (!part) add_machine(&d, *process);
        if (part && part->processes.items[0] == *process) FIRTH_TRY(add_part(&d, part));
    }
    size_streams(&d);
    firth_net_name *faults = FIRTH_NEW_ARRAY(r->arena, firth_net_name, n->faults.count);
    for (int i = 0; i < n->faults.count; i++)
        faults[i] = name_of(n->faults.items[i].text, n->faults.items[i].location);
    cast->plan = (firth_net_plan){d.actors.items,   d.ports.items,
                                  d.streams.items,  faults,
                                  d.actors.count,   d.ports.count,
                                  d.streams.count,  n->inputs.count,
                                  n->results.count, .is_pipelined = is_worth_a_pipeline(&d)};
    return FIRTH_OK;
}

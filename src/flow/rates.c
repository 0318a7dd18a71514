/* The balance equations: in a round, each channel gets as many tokens as it gives. */
#include "flow/rates.h"

#include <inttypes.h>

enum { MOST_PLAYED_TOKENS = 1 << 26 };
static const int64_t most_repeats = INT64_C(1) << 36;

int64_t firth_common_divisor(int64_t a, int64_t b) {
    while (b) {
        int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

int64_t firth_capacity_of(const firth_rates *r, const firth_channel *channel) {
    return !firth_is_inner(channel) ? 0 : r->capacity ? r->capacity : channel->capacity;
}

int64_t firth_rate_at(const firth_rates *r, firth_end end) {
    if (end.process == FIRTH_HOST) return 1;
    const firth_habit *h = r->habits[end.process];
    return h->is_fixed ? h->ports[end.port].rate : 0;
}

int64_t firth_tokens_in_round(const firth_rates *r, const firth_channel *channel) {
    firth_end end = channel->sender;
    if (end.process == FIRTH_HOST || !firth_rate_at(r, end)) end = channel->receiver;
    return end.process == FIRTH_HOST ? 0 : r->repeats[end.process] * firth_rate_at(r, end);
}

bool firth_is_regular(const firth_habit *h) {
    for (int port = 0; h->is_fixed && port < h->behaviour->ports.count; port++)
        if (!h->ports[port].rate || (port < h->behaviour->input_count && h->ports[port].at_start))
            return false;
    return h->is_fixed && h->trip;
}

static firth_status study_all(firth_rates *r, firth_error *error) {
    firth_map known = {.arena = r->arena};
    for (int i = 0; i < r->network->processes.count; i++) {
        const firth_behaviour *b = r->network->processes.items[i].behaviour;
        r->habits[i] = firth_get(&known, b);
        if (!r->habits[i]) FIRTH_TRY(firth_study(r->arena, b, &r->habits[i], error));
        firth_put(&known, b, r->habits[i]);
    }
    return FIRTH_OK;
}

/* Shape */

static void find_shape(firth_rates *r) {
    const firth_network *n = r->network;
    firth_digraph g = {.arena = r->arena, .count = n->processes.count};
    FIRTH_EACH (channel, n->channels)
        if (firth_is_inner(channel))
            FIRTH_PUSH(r->arena, g.arcs,
                       (firth_arc){channel->sender.process, channel->receiver.process});
    firth_clusters circles = firth_find_circles(&g);
    FIRTH_EACH (circle, circles.sets)
        FIRTH_EACH (process, *circle)
            FIRTH_PUSH(r->arena, r->order, *process);
    const bool *is_bridge = firth_find_bridges(&g);
    FIRTH_EACH (channel, n->channels) {
        int i = firth_number_of(r, channel);
        r->is_bridge[i] = firth_is_inner(channel) && *is_bridge++;
        r->is_free[i] =
            !firth_is_inner(channel) || ((r->is_bridge[i] || !channel->capacity) && !r->capacity);
        if (firth_is_inner(channel) &&
            circles.of[channel->sender.process] == circles.of[channel->receiver.process])
            r->spare[i] = -1;
    }
}

static bool can_be_ended(const firth_rates *r, int process) {
    const firth_habit *h = r->habits[process];
    for (int port = 0; port < h->behaviour->input_count; port++) {
        int sender = firth_channel_at(r, process, port)->sender.process;
        if ((!h->is_fixed || h->ports[port].rate) &&
            (sender == FIRTH_HOST || !r->is_endless[sender]))
            return true;
    }
    return !h->repeats;
}

static void find_endless(firth_rates *r) {
    FIRTH_EACH (process, r->order)
        r->is_endless[*process] = true;
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        FIRTH_EACH (process, r->order) {
            if (!r->is_endless[*process] || !can_be_ended(r, *process)) continue;
            r->is_endless[*process] = false;
            has_changed = true;
        }
    }
    FIRTH_EACH (channel, r->network->channels)
        if (firth_is_inner(channel) && r->is_endless[channel->sender.process])
            r->spare[firth_number_of(r, channel)] = -1;
}

/* Balance */

/* Inputs are vertices too, after the processes. */
static int sender_of(const firth_rates *r, const firth_channel *channel) {
    firth_end end = channel->sender;
    return end.process == FIRTH_HOST ? r->network->processes.count + end.port : end.process;
}

static bool ties(const firth_rates *r, const firth_channel *channel) {
    return channel->receiver.process != FIRTH_HOST && firth_rate_at(r, channel->sender) &&
           firth_rate_at(r, channel->receiver);
}

static firth_status fail_balance(const firth_rates *r, const firth_channel *channel,
                                 firth_error *error) {
    int sender = sender_of(r, channel), receiver = channel->receiver.process;
    int64_t given = r->repeats[sender] * firth_rate_at(r, channel->sender),
            taken = r->repeats[receiver] * firth_rate_at(r, channel->receiver),
            both = firth_common_divisor(given, taken);
    const char *name = sender < r->network->processes.count
                           ? firth_process_name(r, sender)
                           : r->network->inputs.items[channel->sender.port].name;
    return firth_fail(
        error, channel->label.location, FIRTH_BAD_INPUT,
        "inconsistent rates: given the other channels, `%s` pushes %" PRId64
        " to `%s` for every %" PRId64 " that `%s` pulls, so tokens would pile up without end",
        name, given / both, channel->label.name, taken / both, firth_process_name(r, receiver));
}

/* Sets the trips of `to`, and scales those that are known if that takes a fraction. False if the
 * numbers get too large. */
static bool extend(firth_rates *r, firth_numbers known, int64_t tokens, int to, int64_t rate) {
    int64_t both = firth_common_divisor(tokens, rate), factor = rate / both;
    r->repeats[to] = tokens / both;
    for (int i = 0; factor > 1 && i < known.count; i++)
        if ((r->repeats[known.items[i]] *= factor) > most_repeats) return false;
    return r->repeats[to] <= most_repeats;
}

static firth_status balance(firth_rates *r, firth_island *island, const firth_numbers *links,
                            firth_error *error) {
    firth_numbers known = {0};
    FIRTH_PUSH(r->arena, known, island->processes.items[0]);
    r->repeats[known.items[0]] = 1;
    firth_status status = FIRTH_OK;
    for (int i = 0; i < known.count && !island->is_vast && status == FIRTH_OK; i++)
        FIRTH_EACH (link, links[known.items[i]]) {
            const firth_channel *channel = &r->network->channels.items[*link];
            int ends[] = {sender_of(r, channel), channel->receiver.process};
            int64_t rates[] = {firth_rate_at(r, channel->sender),
                               firth_rate_at(r, channel->receiver)};
            int here = ends[0] != known.items[i], there = !here;
            int64_t tokens = r->repeats[ends[here]] * rates[here];
            if (!r->repeats[ends[there]]) {
                island->is_vast = !extend(r, known, tokens, ends[there], rates[there]);
                FIRTH_PUSH(r->arena, known, ends[there]);
            } else if (tokens != r->repeats[ends[there]] * rates[there]) {
                status = fail_balance(r, channel, error);
            }
            if (island->is_vast || status != FIRTH_OK) break;
        }
    for (int i = 0; (island->is_vast || status != FIRTH_OK) && i < known.count; i++)
        r->repeats[known.items[i]] = 0;
    return status;
}

static bool pushes_before_pulling(const firth_habit *h) {
    bool has_pushed = false;
    FIRTH_EACH (turns, h->trip_turns) {
        if (has_pushed && turns->port < h->behaviour->input_count) return true;
        has_pushed |= turns->port >= h->behaviour->input_count;
    }
    return false;
}

static void measure(const firth_rates *r, firth_island *island) {
    island->depth = 2;
    FIRTH_EACH (process, island->processes) {
        const firth_habit *h = r->habits[*process];
        island->is_closed &= firth_is_regular(h);
        island->depth += pushes_before_pulling(h);
        for (int port = 0; port < h->behaviour->ports.count && !island->is_vast; port++) {
            int64_t tokens = r->repeats[*process] * h->ports[port].rate;
            island->tokens += tokens;
            if (tokens) island->depth += (h->ports[port].at_start + tokens - 1) / tokens;
            island->is_vast = (double)island->tokens * (double)island->depth > MOST_PLAYED_TOKENS;
        }
    }
    island->is_closed &= !island->is_vast;
}

static firth_numbers *find_islands(firth_rates *r) {
    const firth_network *n = r->network;
    firth_digraph g = {.arena = r->arena, .count = n->processes.count + n->inputs.count};
    firth_numbers *links = FIRTH_NEW_ARRAY(r->arena, firth_numbers, g.count);
    FIRTH_EACH (channel, n->channels) {
        if (!ties(r, channel)) continue;
        FIRTH_PUSH(r->arena, g.arcs, (firth_arc){sender_of(r, channel), channel->receiver.process});
        FIRTH_PUSH(r->arena, links[sender_of(r, channel)], firth_number_of(r, channel));
        FIRTH_PUSH(r->arena, links[channel->receiver.process], firth_number_of(r, channel));
    }
    firth_clusters clusters = firth_find_islands(&g);
    FIRTH_EACH (process, r->order) {
        if (!r->habits[*process]->is_fixed || !r->habits[*process]->trip) continue;
        if (r->island[*process] < 0) {
            FIRTH_EACH (vertex, clusters.sets.items[clusters.of[*process]])
                r->island[*vertex] = r->islands.count;
            FIRTH_PUSH(r->arena, r->islands, (firth_island){.is_closed = true});
        }
        FIRTH_PUSH(r->arena, r->islands.items[r->island[*process]].processes, *process);
    }
    return links;
}

static void find_shores(firth_rates *r) {
    FIRTH_EACH (channel, r->network->channels) {
        if (channel->receiver.process == FIRTH_HOST) continue;
        int islands[] = {r->island[sender_of(r, channel)], r->island[channel->receiver.process]};
        if (!firth_is_inner(channel) && islands[1] >= 0)
            r->islands.items[islands[1]].has_inputs = true;
        for (int i = 0; i < 2 && islands[0] != islands[1]; i++)
            if (islands[i] >= 0) r->islands.items[islands[i]].is_closed = false;
    }
}

firth_status firth_find_rates(firth_arena *arena, const firth_network *network, int64_t capacity,
                              firth_rates *r, firth_error *error) {
    int processes = network->processes.count, vertices = processes + network->inputs.count,
        channels = network->channels.count;
    *r = (firth_rates){arena,
                       network,
                       capacity,
                       .island = FIRTH_NEW_ARRAY(arena, int, vertices),
                       .repeats = FIRTH_NEW_ARRAY(arena, int64_t, vertices),
                       .habits = FIRTH_NEW_ARRAY(arena, const firth_habit *, processes),
                       .is_endless = FIRTH_NEW_ARRAY(arena, bool, processes),
                       .is_bridge = FIRTH_NEW_ARRAY(arena, bool, channels),
                       .is_free = FIRTH_NEW_ARRAY(arena, bool, channels),
                       .least = FIRTH_NEW_ARRAY(arena, int64_t, channels),
                       .spare = FIRTH_NEW_ARRAY(arena, int64_t, channels)};
    for (int i = 0; i < vertices; i++)
        r->island[i] = -1;
    FIRTH_TRY(study_all(r, error));
    find_shape(r);
    find_endless(r);
    const firth_numbers *links = find_islands(r);
    find_shores(r);
    FIRTH_EACH (island, r->islands) {
        FIRTH_TRY(balance(r, island, links, error));
        measure(r, island);
    }
    return firth_find_capacities(r, error);
}

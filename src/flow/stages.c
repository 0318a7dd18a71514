#include "flow/stages.h"

#include "ir/walk.h"

#include <string.h>

enum {
    MOST_MEMBERS = 48,
    CHEAP_FIRING = 6,      /* cycles that are not worth a loop of their own */
    COST_OF_A_CHANNEL = 8, /* for each token that passes between threads */
};

typedef FIRTH_LIST(firth_member *) members;

typedef struct stager {
    const firth_rates *rates;
    firth_arena *arena;
    const firth_fusions *all;
    const firth_fusion *part;
    firth_staging made;
    firth_map feeds; /* for each channel, and for each input of the network */
} stager;

static bool is_inside(const stager *s, firth_end end) {
    return end.process != FIRTH_HOST && s->all->of[end.process] == s->part;
}

/* Feeds */

static firth_supply *new_supply(stager *s, firth_supply model) {
    model.stream = -1;
    model.last_stage = model.maker ? 0 : -1;
    FIRTH_PUSH(s->arena, s->made.supplies, firth_duplicate(s->arena, &model, 1, sizeof model));
    return s->made.supplies.items[s->made.supplies.count - 1];
}

static void set_feed(stager *s, const void *key, firth_feed feed) {
    firth_put(&s->feeds, key, firth_duplicate(s->arena, &feed, 1, sizeof feed));
}

static firth_feed feed_of(stager *s, const firth_channel *channel) {
    const firth_rates *r = s->rates;
    const void *key = channel;
    if (channel->sender.process == FIRTH_HOST)
        key = &r->network->inputs.items[channel->sender.port];
    if (!firth_get(&s->feeds, key)) {
        int64_t count = r->repeats[channel->receiver.process] / s->part->rounds *
                        firth_rate_at(r, channel->receiver);
        firth_supply model = {&channel->label, .channel = firth_number_of(r, channel),
                              .count = count};
        set_feed(s, key, (firth_feed){new_supply(s, model), NULL, count});
    }
    return *(const firth_feed *)firth_get(&s->feeds, key);
}

/* What an output gives that only repeats tokens of an input. */
static firth_feed picked(const stager *s, const firth_member *m, const firth_port_habit *output) {
    firth_feed from = m->feeds[output->original],
               to = {from.supply, NULL, m->firings * output->rate};
    int *picks = FIRTH_NEW_ARRAY(s->arena, int, to.count);
    bool is_plain = to.count == from.supply->count;
    for (int64_t i = 0; i < to.count; i++) {
        int64_t token = i / output->rate * firth_rate_of(m, output->original) +
                        output->picks.items[i % output->rate];
        picks[i] = from.picks ? from.picks[token] : (int)token;
        is_plain &= picks[i] == i;
    }
    to.picks = is_plain ? NULL : picks;
    return to;
}

static bool picks_all(const stager *s, firth_feed feed) {
    bool *is_picked = FIRTH_NEW_ARRAY(s->arena, bool, feed.supply->count);
    for (int64_t i = 0; i < feed.count; i++)
        is_picked[feed.picks[i]] = true;
    return !memchr(is_picked, false, (size_t)feed.supply->count);
}

/* A function of single tokens that are all repeated alike is computed before they are. */
static const int *fire_before_repeats(const stager *s, firth_member *m) {
    if (!firth_input_ports(m) || firth_has_state(m->habit)) return NULL;
    firth_feed first = m->feeds[0];
    if (!first.picks || first.supply->count >= first.count) return NULL;
    for (int port = 0; port < firth_all_ports(m); port++) {
        if (firth_rate_of(m, port) != 1 || firth_delay_of(m, port)) return NULL;
        firth_feed feed = port < firth_input_ports(m) ? m->feeds[port] : first;
        if (!feed.picks || feed.supply->count != first.supply->count ||
            memcmp(feed.picks, first.picks, (size_t)first.count * sizeof(int)) != 0)
            return NULL;
    }
    if (!picks_all(s, first)) return NULL;
    m->firings = first.supply->count;
    for (int port = 0; port < firth_input_ports(m); port++)
        m->feeds[port] = (firth_feed){m->feeds[port].supply, NULL, m->firings};
    return first.picks;
}

/* Stages */

static bool has_state(members circle, bool is_cycle) {
    FIRTH_EACH (m, circle) {
        is_cycle |= (*m)->habit && firth_has_state((*m)->habit);
        for (int port = 0; port < firth_all_ports(*m); port++)
            is_cycle |= firth_delay_of(*m, port) > 0;
    }
    return is_cycle;
}

static double cost_of(const firth_member *m) {
    return m->habit ? m->habit->cost : (double)firth_form_length(&m->supplies[1]->label->form);
}

static firth_stage_kind kind_of(members circle, bool is_cycle) {
    if (has_state(circle, is_cycle)) return FIRTH_STAGE_WITH_STATE;
    const firth_member *m = circle.items[0];
    return (m->habit ? firth_has_loop(m->habit->trip->body) : cost_of(m) > CHEAP_FIRING)
               ? FIRTH_STAGE_OF_LOOPS
               : FIRTH_STAGE_OF_SCALARS;
}

/* The first stage that has what they read; `*is_direct` if they read it just as it is made. */
static int first_ready(members circle, bool *is_direct) {
    int first = 0;
    *is_direct = false;
    FIRTH_EACH (m, circle)
        for (const firth_feed *feed = (*m)->feeds; feed < (*m)->feeds + firth_input_ports(*m);
             feed++) {
            const firth_member *maker = feed->supply->maker;
            int ready = maker ? maker->stage + (feed->picks != NULL) : -1;
            if (ready > first) *is_direct = false;
            if (ready >= first) *is_direct |= !feed->picks;
            if (ready > first) first = ready;
        }
    return first;
}

static firth_stage *choose_stage(stager *s, members circle, bool is_cycle) {
    firth_stage wanted = {.kind = kind_of(circle, is_cycle), .firings = circle.items[0]->firings};
    bool is_direct,
        is_cheap = wanted.kind != FIRTH_STAGE_WITH_STATE && cost_of(circle.items[0]) < CHEAP_FIRING;
    int first = first_ready(circle, &is_direct);
    for (int i = first; i < s->made.stages.count; i++) {
        firth_stage *stage = &s->made.stages.items[i];
        if (stage->firings == wanted.firings && stage->members.count < MOST_MEMBERS &&
            (stage->kind == wanted.kind ||
             (is_direct && (is_cheap || (stage->kind == FIRTH_STAGE_OF_SCALARS &&
                                         wanted.kind == FIRTH_STAGE_OF_LOOPS))))) {
            if (wanted.kind > stage->kind) stage->kind = wanted.kind;
            return stage;
        }
        is_direct = false;
    }
    FIRTH_PUSH(s->arena, s->made.stages, wanted);
    return &s->made.stages.items[s->made.stages.count - 1];
}

static void place(stager *s, members circle, bool is_cycle) {
    firth_stage *stage = choose_stage(s, circle, is_cycle);
    int at = (int)(stage - s->made.stages.items);
    FIRTH_EACH (m, circle) {
        (*m)->stage = at;
        stage->cost += cost_of(*m) * (double)stage->firings;
        FIRTH_PUSH(s->arena, stage->members, *m);
        for (const firth_feed *feed = (*m)->feeds; feed < (*m)->feeds + firth_input_ports(*m);
             feed++)
            if (feed->supply->last_stage < at) feed->supply->last_stage = at;
    }
}

/* Members */

static firth_member *new_member(const stager *s, int process, const firth_habit *habit,
                                int64_t firings) {
    firth_member *m = FIRTH_NEW(s->arena, firth_member);
    *m = (firth_member){.process = process, .habit = habit, .firings = firings, .stage = -1};
    m->feeds = FIRTH_NEW_ARRAY(s->arena, firth_feed, firth_input_ports(m));
    m->supplies = FIRTH_NEW_ARRAY(s->arena, firth_supply *, firth_all_ports(m));
    return m;
}

static void find_feeds(stager *s, firth_member *m) {
    for (int port = 0; port < firth_input_ports(m); port++)
        m->feeds[port] = feed_of(s, firth_channel_at(s->rates, m->process, port));
}

/* True if it computes any of them. */
static bool add_outputs(stager *s, firth_member *m, bool may_pick) {
    int64_t count = m->firings;
    bool computes = false;
    for (int port = firth_input_ports(m); may_pick && port < firth_all_ports(m); port++)
        if (m->habit->ports[port].original >= 0 && !firth_delay_of(m, port))
            set_feed(s, firth_channel_at(s->rates, m->process, port),
                     picked(s, m, &m->habit->ports[port]));
    const int *picks = may_pick ? fire_before_repeats(s, m) : NULL;
    for (int port = firth_input_ports(m); port < firth_all_ports(m); port++) {
        const firth_channel *channel = firth_channel_at(s->rates, m->process, port);
        if (firth_get(&s->feeds, channel)) continue;
        m->supplies[port] =
            new_supply(s, (firth_supply){&channel->label, m, port,
                                         .count = m->firings * firth_rate_of(m, port)});
        set_feed(s, channel,
                 (firth_feed){m->supplies[port], picks, count * firth_rate_of(m, port)});
        computes = true;
    }
    return computes;
}

static bool feeds_itself(const firth_rates *r, int process) {
    for (int port = 0; port < r->habits[process]->behaviour->input_count; port++)
        if (firth_channel_at(r, process, port)->sender.process == process) return true;
    return false;
}

static void add_circle(stager *s, firth_numbers processes) {
    const firth_rates *r = s->rates;
    bool is_cycle = processes.count > 1 || feeds_itself(r, processes.items[0]),
         is_needed = is_cycle;
    members circle = {FIRTH_NEW_ARRAY(s->arena, firth_member *, processes.count), processes.count,
                      processes.count};
    for (int i = 0; i < circle.count; i++) {
        int process = processes.items[i];
        firth_member *m = circle.items[i] =
            new_member(s, process, r->habits[process], r->repeats[process] / s->part->rounds);
        if (!is_cycle) find_feeds(s, m);
        is_needed |= add_outputs(s, m, !is_cycle) || m->habit->may_fault;
    }
    for (int i = 0; is_cycle && i < circle.count; i++)
        find_feeds(s, circle.items[i]);
    if (is_needed) place(s, circle, is_cycle);
}

static void add_exit(stager *s, const firth_channel *channel) {
    firth_feed feed = feed_of(s, channel);
    firth_supply *supply = feed.supply;
    if (feed.picks || !supply->maker) {
        firth_member *m = new_member(s, channel->sender.process, NULL, feed.count);
        m->feeds[0] = feed;
        supply = m->supplies[1] =
            new_supply(s, (firth_supply){&channel->label, m, 1, .count = feed.count});
        place(s, (members){&m, 1, 1}, false);
    }
    FIRTH_PUSH(s->arena, supply->exits, firth_number_of(s->rates, channel));
}

/* Phases */

/* Threads can share the rounds of a phase without state, so a costly run of such stages is one. */
static void find_phases(firth_staging *made) {
    firth_stage *stages = made->stages.items;
    double total = 0;
    FIRTH_EACH (stage, made->stages)
        total += stage->cost;
    bool was_apart = false;
    for (int first = 0, end, phase = 0; first < made->stages.count; first = end) {
        bool has_state = stages[first].kind == FIRTH_STAGE_WITH_STATE;
        double cost = 0, firings = 0;
        for (end = first;
             end < made->stages.count && (stages[end].kind == FIRTH_STAGE_WITH_STATE) == has_state;
             end++) {
            cost += stages[end].cost;
            firings += (double)stages[end].firings;
        }
        bool is_apart = !has_state && 3 * cost > total && cost > 4 * COST_OF_A_CHANNEL * firings;
        phase += first && (is_apart || was_apart);
        was_apart = is_apart;
        for (int i = first; i < end; i++)
            stages[i].phase = phase;
    }
}

firth_staging firth_stage_part(const firth_rates *r, const firth_fusions *all,
                               const firth_fusion *part) {
    stager s = {r, r->arena, all, part, .feeds = {.arena = r->arena}};
    FIRTH_EACH (circle, part->circles)
        add_circle(&s, *circle);
    FIRTH_EACH (process, part->processes) {
        const firth_behaviour *b = r->habits[*process]->behaviour;
        for (int port = b->input_count; port < b->ports.count; port++)
            if (!is_inside(&s, firth_channel_at(r, *process, port)->receiver))
                add_exit(&s, firth_channel_at(r, *process, port));
    }
    find_phases(&s.made);
    return s.made;
}

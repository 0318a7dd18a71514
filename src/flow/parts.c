#include "flow/parts.h"

#include "flow/game.h"

/* Of a part that is put together piece by piece, each time with a trial. */
enum { MOST_MERGED = 128 };

typedef struct finder {
    const firth_rates *rates;
    firth_arena *arena;
    firth_game game;
    int *places; /* of each process in the set at hand; stale for the others */
    firth_fusions found;
} finder;

/* Can a trip of the receiver take its tokens from those that the channel starts with? */
static bool starts_ahead(const firth_rates *r, const firth_channel *channel) {
    return r->habits[channel->sender.process]->ports[channel->sender.port].at_start >=
           firth_rate_at(r, channel->receiver);
}

static int port_count(const finder *f, int process) {
    return f->rates->habits[process]->behaviour->ports.count;
}

static int input_count(const finder *f, int process) {
    return f->rates->habits[process]->behaviour->input_count;
}

/* Sets */

static void take_up(finder *f, firth_numbers set) {
    for (int i = 0; i < set.count; i++)
        f->places[set.items[i]] = i;
}

static int place_in(const finder *f, firth_numbers set, firth_end end) {
    int place = end.process == FIRTH_HOST ? set.count : f->places[end.process];
    return place < set.count && set.items[place] == end.process ? place : -1;
}

/* Which channels keep their two ends together, besides those on cycles. */
typedef enum binding { NO_CHANNELS, TIGHT_CHANNELS, ALL_CHANNELS } binding;

static firth_digraph graph_of(finder *f, firth_numbers set, binding binds) {
    firth_digraph g = {.arena = f->arena, .count = set.count};
    take_up(f, set);
    for (int to = 0; to < set.count; to++)
        for (int port = 0; port < input_count(f, set.items[to]); port++) {
            const firth_channel *channel = firth_channel_at(f->rates, set.items[to], port);
            int from = place_in(f, set, channel->sender);
            if (from < 0) continue;
            FIRTH_PUSH(f->arena, g.arcs, (firth_arc){from, to});
            if (binds == ALL_CHANNELS ||
                (binds == TIGHT_CHANNELS && !f->rates->is_free[firth_number_of(f->rates, channel)]))
                FIRTH_PUSH(f->arena, g.arcs, (firth_arc){to, from});
        }
    return g;
}

static firth_circles split(finder *f, firth_numbers set, binding binds) {
    if (!set.count) return (firth_circles){0};
    firth_digraph g = graph_of(f, set, binds);
    firth_clusters clusters = firth_find_circles(&g);
    FIRTH_EACH (cluster, clusters.sets)
        FIRTH_EACH (vertex, *cluster)
            *vertex = set.items[*vertex];
    return (firth_circles){clusters.sets.items, clusters.sets.count, clusters.sets.count};
}

/* The order in a cycle */

static bool can_fire(const finder *f, firth_numbers circle, int fired, int process,
                     bool may_borrow) {
    const firth_rates *r = f->rates;
    for (int port = 0; port < input_count(f, process); port++) {
        const firth_channel *channel = firth_channel_at(r, process, port);
        if (place_in(f, circle, channel->sender) < fired || starts_ahead(r, channel)) continue;
        if (!may_borrow ||
            !r->habits[channel->sender.process]->ports[channel->sender.port].is_early)
            return false;
    }
    return true;
}

/* Each process fires once, whole. It may take early outputs from one that has not fired yet. */
static bool order_circle(finder *f, firth_numbers circle) {
    FIRTH_EACH (process, circle)
        if (f->rates->repeats[*process] != f->rates->repeats[circle.items[0]]) return false;
    take_up(f, circle);
    for (int fired = 0; fired < circle.count; fired++) {
        int next = -1;
        for (int may_borrow = 0; may_borrow < 2; may_borrow++)
            for (int i = fired; i < circle.count && next < 0; i++)
                if (can_fire(f, circle, fired, circle.items[i], may_borrow)) next = i;
        if (next < 0) return false;
        int process = circle.items[next];
        circle.items[next] = circle.items[fired];
        circle.items[fired] = process;
        f->places[circle.items[next]] = next;
        f->places[process] = fired;
    }
    return true;
}

/* Whether rounds can be told from single turns */

/* The channels on which tokens come into the set, or leave it. */
static firth_numbers border_of(finder *f, firth_numbers set, bool is_inward) {
    firth_numbers border = {0};
    take_up(f, set);
    FIRTH_EACH (process, set)
        for (int port = 0; port < port_count(f, *process); port++) {
            const firth_channel *channel = firth_channel_at(f->rates, *process, port);
            if ((port < input_count(f, *process)) == is_inward &&
                place_in(f, set, is_inward ? channel->sender : channel->receiver) < 0)
                FIRTH_PUSH(f->arena, border, firth_number_of(f->rates, channel));
        }
    return border;
}

static bool gives_any(finder *f, firth_numbers outward) {
    firth_play(&f->game);
    FIRTH_EACH (channel, outward)
        if (f->game.sent[*channel]) return true;
    return false;
}

/* A closed island is spared the last test: for it, streams that end in mid-round are an error. */
static const char *why_not_in_rounds(finder *f, const firth_fusion *part, bool is_closed) {
    const firth_rates *r = f->rates;
    firth_numbers inward = border_of(f, part->processes, true),
                  outward = border_of(f, part->processes, false);
    for (int i = 0; i < inward.count + outward.count; i++) {
        int channel = i < inward.count ? inward.items[i] : outward.items[i - inward.count];
        if (!r->is_free[channel])
            return firth_format(f->arena,
                                "the capacity of `%s` may decide whether the network deadlocks; an "
                                "unbounded channel would not",
                                r->network->channels.items[channel].label.name);
    }
    firth_deal(&f->game, part->processes, 1, 0);
    if (inward.count && gives_any(f, outward)) return "it pushes tokens before it has pulled any";
    for (int i = 0; !is_closed && i < inward.count; i++) {
        const firth_channel *channel = &r->network->channels.items[inward.items[i]];
        firth_deal(&f->game, part->processes, 1, INT64_MAX / 2);
        f->game.sent[inward.items[i]] = r->repeats[channel->receiver.process] / part->rounds *
                                            firth_rate_at(r, channel->receiver) -
                                        1;
        if (gives_any(f, outward)) return "it pushes tokens before it has pulled a whole round";
    }
    return NULL;
}

/* NULL if it cannot be one, and its processes then have the reason. */
static firth_fusion *try_fusion(finder *f, firth_numbers set, bool is_closed) {
    firth_fusion part = {set, split(f, set, NO_CHANNELS), f->rates->repeats[set.items[0]]};
    FIRTH_EACH (process, set)
        part.rounds = firth_common_divisor(part.rounds, f->rates->repeats[*process]);
    const char *reason = NULL;
    FIRTH_EACH (circle, part.circles)
        if (!reason && !order_circle(f, *circle))
            reason = "it is on a cycle whose processes cannot fire one whole trip each in turn";
    if (!reason) reason = why_not_in_rounds(f, &part, is_closed);
    FIRTH_EACH (process, set)
        f->found.reasons[*process] = reason;
    return reason ? NULL : firth_duplicate(f->arena, &part, 1, sizeof part);
}

/* Choosing */

static void adopt(finder *f, firth_fusion *part) {
    for (int i = 0; part && i < part->processes.count; i++)
        f->found.of[part->processes.items[i]] = part;
}

static firth_numbers joined(const finder *f, firth_numbers first, firth_numbers second) {
    first.capacity = first.count;
    FIRTH_EACH (process, second)
        FIRTH_PUSH(f->arena, first, *process);
    return first;
}

/* Joins the unit to each part that feeds it and that it can be one with. */
static void add_unit(finder *f, firth_numbers unit) {
    firth_fusion *best = NULL;
    FIRTH_EACH (process, unit)
        for (int port = 0; port < input_count(f, *process); port++) {
            int sender = firth_channel_at(f->rates, *process, port)->sender.process;
            const firth_fusion *other = sender == FIRTH_HOST ? NULL : f->found.of[sender];
            firth_numbers own = best ? best->processes : unit;
            if (!other || other == best || f->rates->island[sender] != f->rates->island[*process] ||
                own.count + other->processes.count > MOST_MERGED)
                continue;
            firth_fusion *merged = try_fusion(f, joined(f, other->processes, own), false);
            adopt(f, merged);
            if (merged) best = merged;
        }
    if (!best) adopt(f, try_fusion(f, unit, false));
}

/* Such a fault counts only if a later token is wanted, and a part could not tell which are later.
 */
static bool may_fault_ahead(const firth_rates *r, int process) {
    return r->is_endless[process] && r->habits[process]->may_fault;
}

static void fuse_island(finder *f, const firth_island *island) {
    firth_fusion *whole = island->is_closed ? try_fusion(f, island->processes, true) : NULL;
    adopt(f, whole);
    if (whole) return;
    firth_numbers regular = {0};
    FIRTH_EACH (process, island->processes)
        if (firth_is_regular(f->rates->habits[*process]) && !may_fault_ahead(f->rates, *process))
            FIRTH_PUSH(f->arena, regular, *process);
    firth_circles groups = split(f, regular, ALL_CHANNELS);
    FIRTH_EACH (group, groups) {
        whole = try_fusion(f, *group, false);
        adopt(f, whole);
        firth_circles units = whole ? (firth_circles){0} : split(f, *group, TIGHT_CHANNELS);
        FIRTH_EACH (unit, units)
            add_unit(f, *unit);
    }
}

static const char *first_reason(const finder *f, int process, bool keeps_queues) {
    const firth_habit *h = f->rates->habits[process];
    if (!h->start && !h->trip) return "it has no body";
    if (!h->is_fixed)
        return firth_format(f->arena, "its rates depend on data, at line %d", h->irregularity.line);
    if (!h->trip) return "it has no dfg.loop, and runs once";
    if (keeps_queues) return "every channel is to be kept";
    if (may_fault_ahead(f->rates, process)) return "it might fault on tokens that nothing needs";
    return firth_is_regular(h) ? "its round is too long"
                               : "it pulls before its loop, or its loop leaves a port out";
}

firth_fusions firth_find_fusions(const firth_rates *r, bool keeps_queues) {
    int count = r->network->processes.count;
    finder f = {r,
                r->arena,
                firth_new_game(r),
                FIRTH_NEW_ARRAY(r->arena, int, count),
                {.of = FIRTH_NEW_ARRAY(r->arena, firth_fusion *, count),
                 .reasons = FIRTH_NEW_ARRAY(r->arena, const char *, count)}};
    for (int process = 0; process < count; process++)
        f.found.reasons[process] = first_reason(&f, process, keeps_queues);
    FIRTH_EACH (island, r->islands)
        if (!keeps_queues && !island->is_vast) fuse_island(&f, island);
    FIRTH_EACH (process, r->order)
        if (f.found.of[*process] && f.found.of[*process]->processes.items[0] == *process)
            FIRTH_PUSH(r->arena, f.found.list, f.found.of[*process]);
    return f.found;
}

#include "flow/game.h"

firth_game firth_new_game(const firth_rates *r) {
    int channels = r->network->channels.count;
    return (firth_game){r,
                        {0},
                        FIRTH_NEW_ARRAY(r->arena, firth_player, r->network->processes.count),
                        FIRTH_NEW_ARRAY(r->arena, int64_t, channels),
                        FIRTH_NEW_ARRAY(r->arena, int64_t, channels),
                        FIRTH_NEW_ARRAY(r->arena, int64_t, channels)};
}

static bool plays(const firth_game *g, firth_end end) {
    return end.process != FIRTH_HOST && g->players[end.process].plays;
}

void firth_deal(firth_game *g, firth_numbers processes, int64_t rounds, int64_t supply) {
    const firth_rates *r = g->rates;
    FIRTH_EACH (process, g->processes)
        g->players[*process].plays = false;
    g->processes = processes;
    FIRTH_EACH (process, processes)
        g->players[*process] = (firth_player){true, !r->habits[*process]->start_turns.count,
                                              .trips_left = rounds * r->repeats[*process]};
    FIRTH_EACH (process, processes)
        for (int port = 0; port < r->habits[*process]->behaviour->ports.count; port++) {
            const firth_channel *channel = firth_channel_at(r, *process, port);
            int i = firth_number_of(r, channel);
            g->sent[i] = plays(g, channel->sender) ? 0 : supply;
            g->taken[i] = g->capacities[i] = 0;
        }
}

static const firth_trace *trace_of(const firth_game *g, int process) {
    const firth_habit *h = g->rates->habits[process];
    return g->players[process].is_in_trip ? &h->trip_turns : &h->start_turns;
}

const firth_channel *firth_awaited(const firth_game *g, int process, bool *is_full) {
    const firth_player *p = &g->players[process];
    if (!p->trips_left || !trace_of(g, process)->count) return NULL;
    int port = trace_of(g, process)->items[p->turn].port;
    *is_full = port >= g->rates->habits[process]->behaviour->input_count;
    return firth_channel_at(g->rates, process, port);
}

/* Takes as much of its next turn as it can. */
static bool move(firth_game *g, int process) {
    bool pushes;
    const firth_channel *channel = firth_awaited(g, process, &pushes);
    if (!channel) return false;
    firth_player *p = &g->players[process];
    const firth_trace *trace = trace_of(g, process);
    int i = firth_number_of(g->rates, channel), wanted = trace->items[p->turn].count - p->taken;
    int64_t held = g->sent[i] - g->taken[i];
    int64_t most = !pushes ? held : g->capacities[i] ? g->capacities[i] - held : wanted;
    int count = most < wanted ? (int)most : wanted;
    (pushes ? g->sent : g->taken)[i] += count;
    p->taken += count;
    if (count < wanted) return count > 0;
    p->taken = 0;
    if (++p->turn < trace->count) return true;
    p->trips_left -= p->is_in_trip;
    p->turn = 0;
    return p->is_in_trip = true;
}

bool firth_run_player(firth_game *g, int process) {
    bool has_moved = false;
    while (move(g, process))
        has_moved = true;
    return has_moved;
}

void firth_play(firth_game *g) {
    for (bool has_moved = true; has_moved;) {
        has_moved = false;
        FIRTH_EACH (process, g->processes)
            has_moved |= firth_run_player(g, *process);
    }
}

int firth_blocker(const firth_game *g, int process) {
    bool is_full;
    const firth_channel *channel = firth_awaited(g, process, &is_full);
    if (!channel) return -1;
    firth_end other = is_full ? channel->receiver : channel->sender;
    return plays(g, other) ? other.process : -1;
}

int firth_find_stuck(firth_game *g) {
    FIRTH_EACH (process, g->processes)
        g->players[*process].visit = 0;
    FIRTH_EACH (first, g->processes) {
        int process = *first;
        for (; process >= 0 && !g->players[process].visit; process = firth_blocker(g, process))
            g->players[process].visit = *first + 1;
        if (process >= 0 && g->players[process].visit == *first + 1) return process;
    }
    return -1;
}

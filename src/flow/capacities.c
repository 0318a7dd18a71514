/* Plays an island with tokens enough from outside. Where it sticks on a full channel, that channel
 * gets one more place. Where it sticks on empty ones alone, a cycle can never fire. */
#include "flow/game.h"

#include <inttypes.h>

/* In tokens played. Past it, capacities that suffice are not tried for less. */
static const double most_effort = 3e8;

typedef struct trial {
    firth_game *game;
    const firth_island *island;
    firth_numbers channels; /* between its processes */
    double effort;
} trial;

static void deal(trial *t, const int64_t *capacities) {
    firth_deal(t->game, t->island->processes, t->island->depth, INT64_MAX / 2);
    for (int i = 0; i < t->channels.count; i++)
        t->game->capacities[t->channels.items[i]] = capacities[i];
    t->effort += (double)t->island->tokens * (double)t->island->depth;
}

static int play(trial *t) {
    firth_play(t->game);
    return firth_find_stuck(t->game);
}

/* Of the full channels on the circle, the largest, so that a need shows in one place; or -1. */
static int channel_to_raise(const firth_game *g, int stuck) {
    int best = -1, process = stuck;
    do {
        bool is_full;
        int i = firth_number_of(g->rates, firth_awaited(g, process, &is_full));
        if (is_full && (best < 0 || g->capacities[i] > g->capacities[best])) best = i;
        process = firth_blocker(g, process);
    } while (process != stuck);
    return best;
}

static bool suffice(trial *t, const int64_t *capacities) {
    deal(t, capacities);
    return play(t) < 0;
}

/* Raises the capacities from `floors` until they suffice, and then takes back all that it can. */
static int64_t *least_above(trial *t, const int64_t *floors) {
    deal(t, floors);
    for (int stuck = play(t); stuck >= 0 && channel_to_raise(t->game, stuck) >= 0; stuck = play(t))
        t->game->capacities[channel_to_raise(t->game, stuck)]++;
    int64_t *least = FIRTH_NEW_ARRAY(t->game->rates->arena, int64_t, t->channels.count);
    int raised = 0;
    for (int i = 0; i < t->channels.count; i++) {
        least[i] = t->game->capacities[t->channels.items[i]];
        raised += least[i] > floors[i];
    }
    for (int i = 0; raised > 1 && i < t->channels.count; i++)
        for (int64_t low = floors[i], high = least[i], guess = high - 1;
             low < high && t->effort < most_effort; guess = (low + high) / 2) {
            least[i] = guess;
            if (suffice(t, least))
                high = guess;
            else
                low = guess + 1;
            least[i] = high;
        }
    return least;
}

static const char *name_waits(const firth_game *g, int stuck) {
    firth_text text = {.arena = g->rates->arena};
    int process = stuck;
    do {
        bool is_full;
        const firth_channel *channel = firth_awaited(g, process, &is_full);
        firth_print(&text, "%s`%s` waits to %s `%s` ", text.length ? ", " : "",
                    firth_process_name(g->rates, process), is_full ? "push to" : "pull from",
                    channel->label.name);
        if (is_full)
            firth_print(&text, "(full at %" PRId64 ")",
                        g->capacities[firth_number_of(g->rates, channel)]);
        else
            firth_print(&text, "(empty)");
        process = firth_blocker(g, process);
    } while (process != stuck);
    return firth_string(&text);
}

static firth_status check_cycles(trial *t, firth_error *error) {
    deal(t, FIRTH_NEW_ARRAY(t->game->rates->arena, int64_t, t->channels.count));
    int stuck = play(t);
    bool is_full;
    if (stuck < 0) return FIRTH_OK;
    return firth_fail(
        error, firth_awaited(t->game, stuck, &is_full)->label.location, FIRTH_BAD_INPUT,
        "deadlock: this cycle can never fire: %s; no capacity would free them, but one of "
        "them could push enough tokens before its loop",
        name_waits(t->game, stuck));
}

static firth_status check_capacities(trial *t, const int64_t *given, firth_error *error) {
    const firth_rates *r = t->game->rates;
    deal(t, given);
    int stuck = play(t);
    if (stuck < 0) return FIRTH_OK;
    const char *waits = name_waits(t->game, stuck);
    firth_location place =
        r->network->channels.items[channel_to_raise(t->game, stuck)].label.location;
    const int64_t *needed = least_above(t, given);
    firth_text cure = {.arena = r->arena};
    for (int i = 0; i < t->channels.count; i++)
        if (needed[i] > given[i])
            firth_print(&cure, "%s%" PRId64 " for `%s`", cure.length ? " and " : "", needed[i],
                        r->network->channels.items[t->channels.items[i]].label.name);
    return firth_fail(error, place, FIRTH_BAD_INPUT,
                      "deadlock: %s; a capacity of %s would free them", waits, firth_string(&cure));
}

static void find_spare(trial *t, firth_rates *r) {
    firth_deal(t->game, t->island->processes, t->island->depth, 0);
    firth_play(t->game);
    FIRTH_EACH (process, t->island->processes) {
        const firth_behaviour *b = r->habits[*process]->behaviour;
        for (int port = b->input_count; port < b->ports.count; port++) {
            int i = firth_number_of(r, firth_channel_at(r, *process, port));
            if (r->spare[i] >= 0) r->spare[i] = t->game->sent[i];
        }
    }
}

/* A circle of waits needs a circle of channels, whichever way they point. */
static bool may_stick(const trial *t) {
    FIRTH_EACH (channel, t->channels)
        if (!t->game->rates->is_bridge[*channel]) return true;
    return false;
}

static firth_status try_island(firth_game *game, firth_rates *r, const firth_island *island,
                               firth_error *error) {
    trial t = {.game = game, .island = island};
    FIRTH_EACH (process, island->processes)
        for (int port = 0; port < r->habits[*process]->behaviour->input_count; port++) {
            const firth_channel *channel = firth_channel_at(r, *process, port);
            if (!firth_is_inner(channel) ||
                r->island[channel->sender.process] != r->island[*process] ||
                !firth_rate_at(r, channel->receiver))
                continue;
            FIRTH_PUSH(r->arena, t.channels, firth_number_of(r, channel));
        }
    int64_t *given = FIRTH_NEW_ARRAY(r->arena, int64_t, t.channels.count),
            *ones = FIRTH_NEW_ARRAY(r->arena, int64_t, t.channels.count);
    for (int i = 0; i < t.channels.count; i++) {
        given[i] = firth_capacity_of(r, &r->network->channels.items[t.channels.items[i]]);
        ones[i] = 1;
    }
    if (may_stick(&t)) FIRTH_TRY(check_cycles(&t, error));
    find_spare(&t, r);
    const int64_t *least = may_stick(&t) ? least_above(&t, ones) : ones;
    bool are_enough = true;
    for (int i = 0; i < t.channels.count; i++) {
        r->least[t.channels.items[i]] = least[i];
        are_enough &= !given[i] || given[i] >= least[i];
    }
    return are_enough ? FIRTH_OK : check_capacities(&t, given, error);
}

firth_status firth_find_capacities(firth_rates *r, firth_error *error) {
    firth_game game = firth_new_game(r);
    FIRTH_EACH (island, r->islands)
        if (!island->is_vast) FIRTH_TRY(try_island(&game, r, island, error));
    return FIRTH_OK;
}

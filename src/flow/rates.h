/* What a network's rates say of it, before any data. */
#ifndef FIRTH_FLOW_RATES_H
#define FIRTH_FLOW_RATES_H

#include "flow/habit.h"

/* Looping processes of fixed rates, and inputs, that channels tie together. A round is the fewest
 * trips of each that leave their channels as they were. */
typedef struct firth_island {
    firth_numbers processes; /* senders first, as far as cycles allow */
    int64_t tokens;          /* on all its channels, in a round */
    int64_t depth;           /* rounds enough to reach a steady state */
    bool is_vast;            /* a round is too long to play through, so the rest is unknown */
    bool is_closed;          /* it meets only the host, and takes nothing but whole rounds */
    bool has_inputs;
} firth_island;

typedef struct firth_rates {
    firth_arena *arena;
    const firth_network *network;
    int64_t capacity; /* of every channel between processes, in place of its own; or 0 */
    FIRTH_LIST(firth_island) islands;

    /* For each process, and then for each input. */
    int *island;      /* or -1 */
    int64_t *repeats; /* trips in a round, or an input's tokens; 0 if that is not known */

    /* For each process. */
    const firth_habit **habits;
    bool *is_endless; /* no input can end it */
    firth_numbers order;

    /* For each channel. */
    bool *is_bridge; /* the only way between its two processes */
    bool *is_free;   /* more capacity than it has could not keep the network from a deadlock */
    int64_t *least;  /* capacities that suffice together, and not if one is less; or 0 */
    int64_t *spare;  /* tokens that it holds without any input, or -1 if that is not known */
} firth_rates;

/* On a fault, what has been found so far stays valid. */
firth_status firth_find_rates(firth_arena *arena, const firth_network *network, int64_t capacity,
                              firth_rates *rates, firth_error *error);

/* Its last part: cycles that cannot fire, and capacities. */
firth_status firth_find_capacities(firth_rates *rates, firth_error *error);

static inline const firth_channel *firth_channel_at(const firth_rates *r, int process, int port) {
    return &r->network->channels.items[r->network->processes.items[process].channels[port]];
}

static inline int firth_number_of(const firth_rates *r, const firth_channel *channel) {
    return (int)(channel - r->network->channels.items);
}

static inline bool firth_is_inner(const firth_channel *channel) {
    return channel->sender.process != FIRTH_HOST && channel->receiver.process != FIRTH_HOST;
}

static inline const char *firth_process_name(const firth_rates *r, int process) {
    return r->network->processes.items[process].name;
}

/* 0 if it is unbounded, as the host's channels are. */
int64_t firth_capacity_of(const firth_rates *r, const firth_channel *channel);

/* The tokens that a trip moves at this end: 1 for the host, and 0 unless that is fixed. */
int64_t firth_rate_at(const firth_rates *r, firth_end end);

/* In its island's round; 0 if it is in none. */
int64_t firth_tokens_in_round(const firth_rates *r, const firth_channel *channel);

/* Does every trip move a fixed number of tokens on every port, with no pull before the first? */
bool firth_is_regular(const firth_habit *h);

int64_t firth_common_divisor(int64_t a, int64_t b);

#endif

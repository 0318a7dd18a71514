/* The token game: processes of one island take their turns, and tokens are only counted. */
#ifndef FIRTH_FLOW_GAME_H
#define FIRTH_FLOW_GAME_H

#include "flow/rates.h"

typedef struct firth_player {
    bool plays, is_in_trip;
    int turn, taken; /* its place in its trace, and how much of that turn is done */
    int64_t trips_left;
    int visit;
} firth_player;

typedef struct firth_game {
    const firth_rates *rates;
    firth_numbers processes;
    firth_player *players; /* for each process of the network */

    /* For each channel. Those from outside hold what `sent` is set to, and those that lead outside
     * are never full. */
    int64_t *sent, *taken;
    int64_t *capacities; /* 0 is unbounded */
} firth_game;

firth_game firth_new_game(const firth_rates *rates);

/* Starts again with these processes, for `rounds` of their island's, with unbounded channels and
 * `supply` tokens on each that comes from outside. */
void firth_deal(firth_game *g, firth_numbers processes, int64_t rounds, int64_t supply);

/* Moves one process as far as it can go. False if it cannot move. */
bool firth_run_player(firth_game *g, int process);

/* Plays until nobody can move. */
void firth_play(firth_game *g);

/* The channel that the process waits on, or NULL if it has made all its trips. */
const firth_channel *firth_awaited(const firth_game *g, int process, bool *is_full);

/* The player that it waits for, or -1. */
int firth_blocker(const firth_game *g, int process);

/* A process on a circle of waits, or -1. */
int firth_find_stuck(firth_game *g);

#endif

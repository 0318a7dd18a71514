/* Which change to try next for one entry of a file of schedules. */
#ifndef FIRTH_RUN_TUNE_MOVES_H
#define FIRTH_RUN_TUNE_MOVES_H

#include "run/tune/search.h"

/* A kernel or a node that is being tuned. */
typedef struct firth_tunee {
    firth_title title;
    const char *place;
    firth_offers offers;      /* as its best build so far had them */
    firth_setting_list tried; /* since it was last started afresh */
    const char *lead;         /* the choice that its last move has made promising, or NULL */
    int moves;                /* in all */
    bool has_gained;          /* since then */
    double share;             /* of the whole time */
    double ratio;             /* of its best time to that of the build that it is raced against */
} firth_tunee;

typedef struct firth_move {
    firth_tunee *tunee;
    const char *name;
    int from, to;
    bool is_usual; /* the new value is Firth's own */
} firth_move;

/* Takes those of a build's offers that are its own. */
void firth_take_offers(firth_arena *arena, firth_tunee *tunee, firth_offers offers);

/* False if all has been tried. After a gain, all is tried once more. */
bool firth_next_move(firth_arena *arena, firth_tunee *tunee, firth_move *move);

/* Gives up the sizes that lie further in the direction of a move that did badly, and tries the
 * other direction next. */
void firth_turn_back(firth_arena *arena, firth_move move);

/* The entry's choices, after `move` unless that is NULL. */
firth_setting_list firth_choices_of(firth_arena *arena, const firth_tunee *tunee,
                                    const firth_move *move);

#endif

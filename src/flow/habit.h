/* What a behaviour does whatever its tokens hold. */
#ifndef FIRTH_FLOW_HABIT_H
#define FIRTH_FLOW_HABIT_H

#include "flow/digraph.h"
#include "ir/network.h"

/* Consecutive pulls or pushes on one port. */
typedef struct firth_turns {
    int port, count;
} firth_turns;

typedef FIRTH_LIST(firth_turns) firth_trace;

typedef struct firth_port_habit {
    int64_t at_start, rate; /* its tokens in `start`, and in each trip */
    bool is_early;          /* an output whose tokens of a trip come from the state alone */

    /* An output that only repeats tokens of one input: that port or -1, and which of its tokens. */
    int original;
    firth_numbers picks;
} firth_port_habit;

typedef enum firth_cell_use {
    FIRTH_CELL_IS_STEADY,  /* trips only read it */
    FIRTH_CELL_IS_SCRATCH, /* each trip writes what it reads */
    FIRTH_CELL_IS_CARRIED,
} firth_cell_use;

typedef struct firth_habit {
    const firth_behaviour *behaviour;
    firth_code *start, *trip; /* or NULL */
    bool may_fault, repeats;  /* it has a trip, or a loop that no test ends */
    double cost;              /* of a trip, in cycles */

    /* The rest holds only if no data decides its turns. */
    bool is_fixed;
    firth_location irregularity; /* where data does */
    firth_trace start_turns, trip_turns;
    firth_port_habit *ports;
    firth_cell_use *cells;
} firth_habit;

firth_status firth_study(firth_arena *arena, const firth_behaviour *b, const firth_habit **habit,
                         firth_error *error);

/* Fills in what is known only of fixed habits. */
void firth_trace_turns(firth_arena *arena, firth_habit *h);

/* Steps in the code of its trip that do the same as that, and are shorter if they can be. */
firth_block firth_reroll(const firth_habit *h);

/* The port whose turn the step takes, or -1. */
int firth_turn_of(const firth_behaviour *b, const firth_code *c, const firth_step *step);
bool firth_takes_turns(const firth_behaviour *b, const firth_code *c, firth_block block);

/* Which parameter of the behaviour's graphs it is, or -1. */
int firth_parameter_of(const firth_code *c, const firth_variable *variable);

/* Steps of the code `from` in `c`, with these for its arguments and new variables for its others.
 */
firth_block firth_import_steps(firth_code *c, firth_code *from, firth_block steps,
                               firth_variable *const *arguments);

bool firth_has_state(const firth_habit *h);

#endif

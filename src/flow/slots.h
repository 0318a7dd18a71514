/* The arrays of a routine's graph, while it is built. */
#ifndef FIRTH_FLOW_SLOTS_H
#define FIRTH_FLOW_SLOTS_H

#include "flow/compose.h"
#include "ir/build.h"

typedef struct firth_slot {
    firth_binding binding;
    firth_node *now;    /* its latest version */
    firth_node *origin; /* the parameter that `now` is a private copy of, or NULL */
    bool is_written;
    bool is_turned; /* a token's elements are far apart, and neighbouring tokens' are together */
} firth_slot;

typedef struct firth_slots {
    firth_graph *graph;
    const firth_phase *phase;
    firth_routine *routine;
    FIRTH_LIST(firth_slot *) list;
} firth_slots;

typedef FIRTH_LIST(firth_slot *) firth_homes;

firth_slots firth_begin_routine(firth_arena *arena, const firth_phase *phase,
                                const firth_stage *stage);

/* Returns what is written, runs the passes, and leaves the routine with its code. */
firth_status firth_end_routine(firth_slots *s, firth_error *error);

/* Each of these adds a parameter when it is first asked for, which must be outside any loop. */
firth_slot *firth_fault_slot(firth_slots *s);
firth_slot *firth_table_slot(firth_slots *s, const firth_member *m, int table);
firth_slot *firth_cell_slot(firth_slots *s, const firth_member *m, int cell, bool is_written);

/* The tokens that a port starts with, as a ring, and the position of the oldest. */
firth_slot *firth_ring_slot(firth_slots *s, const firth_member *m, int port);
firth_slot *firth_oldest_slot(firth_slots *s, const firth_member *m, int port);

/* The arrays that a supply is in, in this phase. It has none if it stays within its stage. */
firth_homes firth_homes_of(firth_slots *s, const firth_supply *supply, bool is_written);

/* A loop from 0 that carries `own`, or if that is NULL every slot that is written. */
typedef struct firth_slot_loop {
    firth_node *index;
    firth_nodes carried;
    firth_slot *own;
} firth_slot_loop;

firth_slot_loop firth_begin_slot_loop(firth_slots *s, firth_node *count, firth_slot *own);
void firth_end_slot_loop(firth_slots *s, firth_slot_loop loop);

/* In a whole phase, each round has its own arrays between stages. */
bool firth_lasts_a_round(const firth_slots *s, const firth_slot *slot);
firth_slot_loop firth_begin_rounds(firth_slots *s, firth_node *count);

#endif

/* The graphs of a fused part. Its members' own graphs are called in them, so the passes that
 * inline, unroll and number values work across processes, and across their C functions. */
#ifndef FIRTH_FLOW_COMPOSE_H
#define FIRTH_FLOW_COMPOSE_H

#include "flow/routine.h"
#include "flow/stages.h"

/* Consecutive stages that are one actor. */
typedef struct firth_phase {
    const firth_network *network;
    firth_stage *stages;
    int first, end;
    firth_supplies ports; /* inputs first. A supply that leaves by several is on each. */
    int64_t block, state_bytes, scratch_bytes;
    bool is_whole; /* one call runs it from its start, so it has no state or scratch outside */
} firth_phase;

/* Or tables of unknown size. */
bool firth_reads_large_tables(const firth_network *network, const firth_stage *stage);

/* Decides the block, and where the phase's state and its arrays between stages are. */
void firth_lay_out_phase(firth_arena *arena, firth_phase *phase);

/* Fires a stage for some rounds. */
firth_status firth_compose_stage(firth_arena *arena, const firth_phase *phase,
                                 const firth_stage *stage, firth_routine **routine,
                                 firth_error *error);

/* Runs what the stage's members do before their loops; NULL if that is nothing. */
firth_status firth_compose_start(firth_arena *arena, const firth_phase *phase,
                                 const firth_stage *stage, firth_routine **routine,
                                 firth_error *error);

/* The starts of a whole phase, and then one loop over rounds that fires every stage. */
firth_status firth_compose_whole(firth_arena *arena, const firth_phase *phase,
                                 firth_routine **routine, firth_error *error);

#endif

/* Where each buffer starts in the arena. */
#ifndef FIRTH_PLAN_PACKING_H
#define FIRTH_PLAN_PACKING_H

#include "plan/lives.h"

typedef struct firth_parcel {
    firth_life *life;
    firth_node *bytes;
    int64_t typical; /* bytes, at least 1 */

    /* What packing sets. */
    firth_node *start;
    int64_t typical_start;
} firth_parcel;

typedef FIRTH_LIST(firth_parcel) firth_parcels;

/* Takes at least one, and returns the arena's size. `block` gets the steps that compute it and the
 * starts. */
firth_node *firth_pack(firth_code *c, firth_parcels parcels, firth_block *block);

/* The most typical bytes that are live at once, if tasks run in turn. */
int64_t firth_peak_of(firth_arena *arena, firth_parcels parcels);

#endif

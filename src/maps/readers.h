/* The walk that moves maps to their readers. It goes backwards, so that when it comes to a map, all
 * its readers have found their places. A map without readers is dropped. */
#ifndef FIRTH_MAPS_READERS_H
#define FIRTH_MAPS_READERS_H

#include "maps/maps.h"

typedef struct firth_reading {
    firth_step *nest; /* may be changed in place */
    bool is_deeper;   /* in a loop or branch of the plan that the map is outside of */
} firth_reading;

typedef FIRTH_LIST(firth_reading) firth_readings;

/* Offered a map whose readers are all nests, at each of which it would give the same values.
 * Returns true if they now compute it themselves, and otherwise leaves them as they were. */
typedef bool firth_absorb(firth_maps *m, firth_box map, firth_readings readers);

/* The arrays in `kept`, which may be NULL, are read after the block. */
firth_block firth_offer_maps(firth_maps *m, firth_block block, const firth_map *kept,
                             firth_absorb *absorb);

/* Moves each definition in a block of them to just before the first array in `kept` that needs it,
 * so that few of the others are alive at once. */
firth_block firth_delay_maps(firth_code *c, firth_block block, const firth_map *kept);

/* Both, for the preparation. */
void firth_inline_preparation(firth_maps *m);

#endif

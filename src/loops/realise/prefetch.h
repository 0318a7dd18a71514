/* Asking for memory before it is read. */
#ifndef FIRTH_LOOPS_REALISE_PREFETCH_H
#define FIRTH_LOOPS_REALISE_PREFETCH_H

#include "loops/lanes.h"

/* For `count` elements from the address on. */
void firth_add_prefetches(firth_code *c, const firth_node *address, firth_node *count,
                          firth_block *block);

/* For the cold arrays that `trips` of the loop, from `first` on, read in order. */
void firth_prefetch_cold(const firth_lanes *lanes, const firth_step *loop, firth_node *first,
                         int trips, firth_block *block);

#endif

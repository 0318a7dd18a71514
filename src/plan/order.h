/* The order that the steps of one block must keep, whatever threads run them. */
#ifndef FIRTH_PLAN_ORDER_H
#define FIRTH_PLAN_ORDER_H

#include "ir/walk.h"

typedef struct firth_ordering {
    firth_code *code;
    firth_map mentions; /* in all the code */
    bool repeats_loops; /* as a derivative does, without the checks that their first run made */
} firth_ordering;

/* For each step, earlier ones that it waits for. Arrays of different names are taken not to
 * overlap. */
firth_numbers *firth_find_order(const firth_ordering *ordering, firth_block block);

#endif

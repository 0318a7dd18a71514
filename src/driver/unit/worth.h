/* Whether a kernel is worth its call, beside what the C compiler makes of the user's own loops. */
#ifndef FIRTH_DRIVER_UNIT_WORTH_H
#define FIRTH_DRIVER_UNIT_WORTH_H

#include "driver/options.h"

/* A call saves `factor` times `formula` cycles. */
typedef struct firth_worth {
    const char *objection; /* why none would ever pay, or NULL */
    const char *formula;   /* C for the caller; NULL for 1 */
    double factor;         /* 0 if it is not known, or every call pays */
} firth_worth;

/* `c` is the region's code before its loops are optimised. The texts are in `arena`. */
firth_worth firth_weigh_region(firth_arena *arena, firth_code *c, const firth_c_region *region,
                               firth_rival rival);

/* Sets that against what the optimised code needs in order to gain. Gives the region its test, or
 * returns an objection. */
const char *firth_add_worth_test(firth_arena *arena, firth_worth worth, firth_code *c,
                                 firth_c_region *region);

/* Does the optimised code share among threads what the user's directive did at this loop? */
bool firth_keeps_threads(firth_code *c, firth_location loop);

#endif

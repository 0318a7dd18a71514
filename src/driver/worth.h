/* Whether a kernel is worth its call, beside what the C compiler makes of the user's own loops. */
#ifndef FIRTH_DRIVER_WORTH_H
#define FIRTH_DRIVER_WORTH_H

#include "driver/compile.h"

typedef struct firth_worth {
    const char *objection; /* why no call would ever pay, or NULL */
    const char *test;      /* C for the caller that tells whether one will; NULL if all do */
} firth_worth;

/* `c` is the region's code before its loops are optimised. The texts are in `arena`. */
firth_worth firth_weigh_region(firth_arena *arena, firth_code *c, const firth_c_region *region,
                               firth_rival rival);

/* Does the optimised code share among threads what the user's directive did at this loop? */
bool firth_keeps_threads(firth_code *c, firth_location loop);

#endif

/* Which loop goes outermost around a part, and how it runs. */
#ifndef FIRTH_LOOPS_SCHEDULE_CHOOSE_H
#define FIRTH_LOOPS_SCHEDULE_CHOOSE_H

#include "loops/schedule/carries.h"

/* The style of a loop that is not in vectors. */
firth_style firth_plain_style(const firth_part *part, int depth, firth_carries carries);

typedef struct firth_choice {
    int depth;
    firth_style style;
    int innermost;     /* the depth of the shared loop that is best in lanes or innermost, or -1 */
    bool uses_vectors; /* in that loop */
    bool has_vectors_inside; /* in some loop, shared or not */
} firth_choice;

/* The part must have an open loop that all pieces share. */
firth_choice firth_choose(const firth_part *part);

#endif

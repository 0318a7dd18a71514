/* Which processes are fused. A part runs whole rounds at a time, and is only formed where nothing
 * outside it could tell. */
#ifndef FIRTH_FLOW_PARTS_H
#define FIRTH_FLOW_PARTS_H

#include "flow/rates.h"

/* Processes that feed each other in a cycle, in an order in which they can fire; or just one. */
typedef FIRTH_LIST(firth_numbers) firth_circles;

typedef struct firth_fusion {
    firth_numbers processes;
    firth_circles circles; /* senders first */
    int64_t rounds;        /* of its own, in one of its island's */
} firth_fusion;

typedef struct firth_fusions {
    FIRTH_LIST(firth_fusion *) list;
    firth_fusion **of;    /* for each process, or NULL for a machine */
    const char **reasons; /* for each machine, why it is one */
} firth_fusions;

firth_fusions firth_find_fusions(const firth_rates *rates, bool keeps_queues);

#endif

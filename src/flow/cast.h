/* The actors that play a network, and the plan that the runtime follows. */
#ifndef FIRTH_FLOW_CAST_H
#define FIRTH_FLOW_CAST_H

#include "flow/compose.h"
#include "flow/runtime/net.h"

/* What an actor calls, in order. Machines of one behaviour share theirs. */
typedef struct firth_script {
    firth_routines start, run;
} firth_script;

typedef struct firth_cast {
    firth_net_plan plan; /* each actor's data is its script, and it has no functions yet */
    int fault_count;
    firth_fusions fusions;
    FIRTH_LIST(firth_staging) stagings; /* one for each fusion */
    firth_routines routines;            /* each once, with its loops as they were written */
} firth_cast;

firth_status firth_cast_network(const firth_rates *rates, bool keeps_queues, firth_cast *cast,
                                firth_error *error);

#endif

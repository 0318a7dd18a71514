/* A network with fixed rates as plain loops, which run it from its start for some rounds. */
#ifndef FIRTH_FLOW_WHOLE_H
#define FIRTH_FLOW_WHOLE_H

#include "flow/rates.h"

/* Where the steps find their data, all in one code. */
typedef struct firth_whole {
    const firth_rates *rates;
    firth_code *code;
    firth_variable *rounds;
    firth_variable **streams; /* the inputs and then the results: [tokens][token's shape...] */
    firth_variable **tables;  /* each in its declared shape */
    firth_variable *fault;    /* i32[1], which is raised as in ir/network.h */
    bool is_stateless;        /* set by firth_run_whole: no round needs an earlier one */
} firth_whole;

/* Every process must be in a closed island. */
firth_status firth_run_whole(firth_whole *w, firth_block *block, firth_error *error);

/* Its way for networks that cannot be fused. */
firth_status firth_replay(const firth_whole *w, firth_block *block, firth_error *error);

/* A new array, declared and set to zeros. */
firth_variable *firth_add_zeros(firth_code *c, firth_block *block, const char *name,
                                firth_type type, int64_t length);

#endif

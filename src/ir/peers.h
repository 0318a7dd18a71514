/* Sums over the processes that train one model together, as calls in a program. */
#ifndef FIRTH_IR_PEERS_H
#define FIRTH_IR_PEERS_H

#include "ir/code.h"

/* A program gets its address as an i64. The prelude has the same struct. The calls come in the same
 * order in each process, and from the thread that runs the program. */
typedef struct firth_peers {
    /* Starts to replace each number by its sum over all processes. */
    void (*start_sum)(void *data, void *numbers, long long count, int is_double);
    void (*finish_sums)(void *data); /* all that have been started */
    void *data;
} firth_peers;

void firth_add_start_of_sum(firth_code *c, firth_block *block, firth_node *peers,
                            firth_variable *array);
void firth_add_end_of_sums(firth_code *c, firth_block *block, firth_node *peers,
                           firth_variables arrays);

/* Both, into an array like `own` that is declared already. A gradient passes through it. */
void firth_add_sum_over_peers(firth_code *c, firth_block *block, firth_node *peers,
                              firth_variable *own, firth_variable *all, firth_location location);

#endif

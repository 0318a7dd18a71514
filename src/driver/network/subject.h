/* A network with fixed rates as a program, which is what a derivative is taken of, and what runs on
 * a GPU.
 *
 * Its one size is `rounds`. Its inputs are the streams and then the tables, and its results are the
 * network's, under their names. A stream has the shape [tokens, token's shape...], with as many
 * tokens as its pace gives. Like the built `top(rounds, ...)`, it runs from the start. */
#ifndef FIRTH_DRIVER_NETWORK_SUBJECT_H
#define FIRTH_DRIVER_NETWORK_SUBJECT_H

#include "driver/network/network.h"

typedef struct firth_network_subject {
    firth_program *program;
    const firth_pace *paces; /* for each input stream, and then each result */
    const int *islands;      /* likewise. Streams of one keep step */
    bool is_stateless;       /* each round is like the first */
} firth_network_subject;

/* The first extent of a table behind a pointer is that of `--extent`, or FIRTH_UNKNOWN_EXTENT.
 * Fails with the network's obstacle, and at a process that keeps it from running in whole rounds.
 */
firth_status firth_make_network_subject(const firth_c_job *job, const firth_network *network,
                                        firth_network_subject *subject, firth_error *error);

#endif

/* How long a caller's arrays must be, said as their author would: n * m, and not the exact end of
 * a footprint, which has a case for each loop that may be empty. */
#ifndef FIRTH_POLY_LENGTHS_H
#define FIRTH_POLY_LENGTHS_H

#include "ir/code.h"

/* The nodes are i64 expressions of the scalar arguments. */
typedef struct firth_length {
    bool is_read, is_written;
    bool is_certain;         /* no branch on data decides what is reached */
    bool is_tight;           /* and the usual length is the footprint's end, even for tiny sizes */
    firth_node *usual;       /* in elements; NULL if there is no telling. Odd sizes may need more */
    firth_node *first, *end; /* of what may be touched, if `usual` is known; else of what is */
} firth_length;

typedef struct firth_lengths {
    firth_length *of;       /* each argument */
    firth_variables counts; /* the arguments that are nothing but a count of trips or elements */
} firth_lengths;

/* An array of `whole` has its length even for arguments that keep it from being touched. */
firth_status firth_find_lengths(firth_code *c, firth_variables whole, firth_lengths *lengths,
                                firth_error *error);

#endif

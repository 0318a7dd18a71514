/* The builder's table of visible values. Entries leave in the reverse of the order they came in. */
#ifndef FIRTH_IR_NUMBERING_H
#define FIRTH_IR_NUMBERING_H

#include "ir/graph.h"

typedef struct firth_numbered {
    firth_node *node;
    uint32_t hash; /* which spares most looks at the node */
    int epoch;
    int previous; /* in its bucket, counting from 1 */
} firth_numbered;

typedef struct firth_numbering {
    FIRTH_LIST(firth_numbered) entries;
    int *buckets; /* the newest entry of each, counting from 1 */
    size_t bucket_count;
} firth_numbering;

/* The node of that epoch with the op, type, payload and inputs of `model`, or NULL. */
firth_node *firth_find_value(const firth_numbering *table, const firth_node *model, int epoch);
void firth_add_value(firth_arena *arena, firth_numbering *table, firth_node *node, int epoch);

/* Keeps the oldest `count` entries. */
void firth_forget_values(firth_numbering *table, int count);

#endif

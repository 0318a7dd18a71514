/* The order of a frame's rows, as a function from places to rows that needs no table.
 *
 * Checkpoints store seeds and places, so every bit that comes from here is part of their format. */
#ifndef FIRTH_DATA_ORDER_H
#define FIRTH_DATA_ORDER_H

#include "base/arena.h"

typedef enum firth_reordering_kind {
    FIRTH_SHUFFLED, /* anew in each epoch */
    FIRTH_FROZEN,   /* as that is in epoch 0 */
    FIRTH_STRIDED,  /* place p is the earlier first + p * stride */
} firth_reordering_kind;

typedef struct firth_reordering {
    firth_reordering_kind kind;
    int64_t rows; /* that it leaves */
    uint64_t seed;
    int64_t first, stride;
} firth_reordering;

typedef FIRTH_LIST(firth_reordering) firth_order;

/* The rows at `count` places from `first` on. */
void firth_find_rows(firth_order order, int64_t epoch, int64_t first, int64_t count, int64_t *rows);

/* Random bits that depend on a key and on one more word. */
uint64_t firth_rekey(uint64_t key, uint64_t word);
uint64_t firth_rekey_by_text(uint64_t key, const char *text);

#endif

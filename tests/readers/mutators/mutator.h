/* libFuzzer changes bytes, which a reader mostly refuses at once. These change whole parts. */
#ifndef READERS_MUTATOR_H
#define READERS_MUTATOR_H

#include "base/file.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);

typedef struct mutator {
    firth_arena *arena;
    uint64_t state;
    firth_bytes donor; /* an earlier input, to take parts from */
} mutator;

/* Each format defines this. No bytes leave the input to libFuzzer. */
firth_bytes mutate(mutator *m, firth_bytes input);

size_t below(mutator *m, size_t limit); /* 0 if the limit is */
bool one_in(mutator *m, size_t count);

#define ANY_OF(m, array) ((array)[below(m, FIRTH_COUNT(array))])

/* A small number, one near the old one, or one at the edge of a type. */
int64_t changed_integer(mutator *m, int64_t old);

firth_bytes changed_bytes(mutator *m, firth_bytes bytes); /* by libFuzzer */
firth_bytes changed_text(mutator *m, firth_bytes text);

#endif

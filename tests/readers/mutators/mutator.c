#include "mutator.h"

#include "base/random.h"

#include <string.h>

size_t below(mutator *m, size_t limit) {
    return (size_t)(firth_next_uniform(&m->state) * (double)limit);
}

bool one_in(mutator *m, size_t count) {
    return below(m, count) == 0;
}

int64_t changed_integer(mutator *m, int64_t old) {
    static const int bits[] = {4, 7, 8, 12, 16, 20, 24, 30, 31, 32, 40, 56, 62, 63};
    if (one_in(m, 2)) return (int64_t)below(m, 10) - 2;
    if (one_in(m, 3)) return (int64_t)((uint64_t)old + below(m, 5) - 2);
    uint64_t edge = (UINT64_C(1) << ANY_OF(m, bits)) - below(m, 2);
    return (int64_t)(one_in(m, 4) ? -edge : edge);
}

firth_bytes changed_bytes(mutator *m, firth_bytes bytes) {
    size_t room = bytes.length + 16;
    char *copy = firth_allocate(m->arena, room, 1);
    if (bytes.length) memcpy(copy, bytes.start, bytes.length);
    return (firth_bytes){copy, LLVMFuzzerMutate((uint8_t *)copy, bytes.length, room)};
}

typedef struct job {
    uint8_t *data;
    size_t size, room;
    unsigned seed;
} job;

static firth_status run(firth_arena *arena, void *data, firth_error *error) {
    static char donor[1 << 14];
    static size_t donor_size;
    (void)error;
    job *j = data;
    mutator m = {arena, j->seed, {donor, donor_size}};
    firth_bytes changed = mutate(&m, (firth_bytes){(const char *)j->data, j->size});
    if (one_in(&m, 20) && j->size <= sizeof donor) memcpy(donor, j->data, donor_size = j->size);
    if (changed.length && changed.length <= j->room)
        memmove(j->data, changed.start, j->size = changed.length);
    else
        j->size = LLVMFuzzerMutate(j->data, j->size, j->room);
    return FIRTH_OK;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed) {
    job j = {data, size, room, seed};
    firth_error error;
    firth_with_arena(run, &j, &error);
    return j.size;
}

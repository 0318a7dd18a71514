/* Seeded numbers, the same on every machine. */
#ifndef FIRTH_BASE_RANDOM_H
#define FIRTH_BASE_RANDOM_H

#include <stdint.h>

/* SplitMix64, giving [0, 1). The state starts as the seed. */
static inline double firth_next_uniform(uint64_t *state) {
    uint64_t bits = *state += 0x9e3779b97f4a7c15U;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return (double)((bits ^ bits >> 31) >> 11) * 0x1p-53;
}

#endif

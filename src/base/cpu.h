/* The processor that code is tuned for. Vector and tile sizes come from here alone. */
#ifndef FIRTH_BASE_CPU_H
#define FIRTH_BASE_CPU_H

#include <stdbool.h>

enum { FIRTH_CACHE_LINE = 64 }; /* in bytes */

typedef struct firth_cpu {
    const char *name; /* "avx2", "avx512", "neon" or "scalar" */
    int vector_bytes; /* 0 without vectors */
    int vector_registers;
    bool has_fma;
    int l1_bytes, l2_bytes; /* data caches of one core */
    bool multiplies_pairs;  /* of 16-bit integers, and adds the two products */
    bool is_bare;           /* it runs without a heap, stdio or threads */
} firth_cpu;

/* By one of the names above, or "native" for this machine. False for any other name. */
bool firth_find_cpu(const char *name, firth_cpu *cpu);

/* Can this machine run code built for `cpu`? */
bool firth_cpu_runs_here(const firth_cpu *cpu);

#endif

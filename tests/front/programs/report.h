/* What the programs of tests/cli/programs_test.py share. */
#include <stdio.h>
#include <stdlib.h>

int kernel_runs;

/* Built by Firth, each call of a kernel passes through this. */
static inline int counted(int status) {
    __atomic_fetch_add(&kernel_runs, status == 0, __ATOMIC_RELAXED);
    return status;
}

/* A wrong count goes into the output, which then differs from cc's. */
#define RUNS(count, call)                                                                          \
    do {                                                                                           \
        kernel_runs = 0;                                                                           \
        call;                                                                                      \
        if (getenv("COUNTS_RUNS") && kernel_runs != (count))                                                 \
            printf("line %d: %d kernels ran\n", __LINE__, kernel_runs);                            \
    } while (0)

static inline void print_hash(const void *bytes, size_t count) {
    unsigned hash = 0;
    for (const volatile unsigned char *at = bytes; count--;) hash = hash * 31 + *at++;
    printf(" %x", hash);
}

#include "base/cpu.h"

#include "base/arena.h"

#include <string.h>
#include <unistd.h>

enum { KIB = 1024 };

/* Best first. The cache sizes are those of a modest processor of each kind. */
static const firth_cpu cpus[] = {
    {"avx512", 64, 32, true, 32 * KIB, 1024 * KIB, true, false},
    {"avx2", 32, 16, true, 32 * KIB, 256 * KIB, true, false},
    {"neon", 16, 32, true, 32 * KIB, 512 * KIB, false, false},
    {"scalar", 0, 16, false, 32 * KIB, 256 * KIB, false, false},
};

bool firth_cpu_runs_here(const firth_cpu *cpu) {
#if defined(__x86_64__)
    if (strcmp(cpu->name, "avx512") == 0)
        return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
               __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
    if (strcmp(cpu->name, "avx2") == 0)
        return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
#elif defined(__aarch64__)
    if (strcmp(cpu->name, "neon") == 0) return true;
#endif
    return cpu->vector_bytes == 0;
}

static void measure_caches(firth_cpu *cpu) {
#ifdef _SC_LEVEL1_DCACHE_SIZE
    long l1 = sysconf(_SC_LEVEL1_DCACHE_SIZE), l2 = sysconf(_SC_LEVEL2_CACHE_SIZE);
    if (l1 > 0) cpu->l1_bytes = (int)l1;
    if (l2 > 0) cpu->l2_bytes = (int)l2;
#endif
}

bool firth_find_cpu(const char *name, firth_cpu *cpu) {
    bool is_native = strcmp(name, "native") == 0;
    for (int i = 0; i < FIRTH_COUNT(cpus); i++) {
        if (is_native ? !firth_cpu_runs_here(&cpus[i]) : strcmp(name, cpus[i].name) != 0) continue;
        *cpu = cpus[i];
        if (is_native) measure_caches(cpu);
        return true;
    }
    return false;
}

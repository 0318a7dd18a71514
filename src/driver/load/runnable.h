/* A program, ready to call in this process, and its entry in the cache.
 *
 * One file holds the shared library, the prepared weights, and a record of the program. Loading it
 * takes no parser and no compiler: the first is opened where it lies, and the second is mapped. */
#ifndef FIRTH_DRIVER_LOAD_RUNNABLE_H
#define FIRTH_DRIVER_LOAD_RUNNABLE_H

#include "base/team.h"
#include "driver/model.h"

typedef struct firth_runnable {
    firth_needs needs;     /* if there are any, there is nothing else */
    firth_program program; /* with its code only if it is to be interpreted */

    /* As in driver/program.h. */
    int (*run)(const firth_host *host, const void *weights, void *workspace, int threads,
               const long long *sizes, const void *const *inputs, void **results,
               long long (*extents)[FIRTH_MAX_RANK]);
    long long (*workspace)(int threads, const long long *sizes);
    /* As in driver/load/foresight.h, or NULL. */
    void (*foresee)(const long long *sizes, long long (*extents)[FIRTH_MAX_RANK]);
    void (*set_globals)(void **slots, const long long *lengths); /* of front/c/entry.h, or NULL */
    const void *weights;
    int launches; /* as in driver/program.h */
    bool uses_openmp;
    firth_team_starter *start_team; /* or NULL */
} firth_runnable;

/* The C that a program's external calls need (driver/function/subject.h). All zeros if it makes
 * none. */
typedef struct firth_linkage {
    const char *declarations, *definitions;
} firth_linkage;

static inline bool firth_calls_sources(firth_linkage linkage) {
    return linkage.declarations && *linkage.declarations;
}

/* Compiles the program, unless there are needs, and stores the entry at `path`. The job's arena
 * holds it. */
firth_status firth_store_runnable(const firth_c_job *job, const char *model, firth_program *program,
                                  firth_linkage linkage, firth_needs needs, const char *path,
                                  firth_error *error);

/* Fails if the entry is missing or damaged. `model` is the path for locations. */
firth_status firth_load_runnable(firth_arena *arena, const char *model, const char *path,
                                 firth_runnable *runnable, firth_error *error);

#endif

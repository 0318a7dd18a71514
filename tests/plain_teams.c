/* The entries of libgomp that Firth's output uses, on plain threads. libgomp is not instrumented,
 * so ThreadSanitizer would not see what it orders. Relaxed atomics order nothing. */
#include <pthread.h>
#include <stddef.h>

enum { THREADS = 3, MOST_THREADS = 16 };

typedef struct team {
    void (*body)(void *);
    void *data;
    int size, started;
} team;

static _Thread_local team *own_team;
static _Thread_local int own_number;
int teams_started;

int omp_get_num_procs(void) {
    return 1;
}

int omp_get_max_threads(void) {
    return THREADS;
}

int omp_get_num_threads(void) {
    return own_team ? own_team->size : 1;
}

int omp_get_thread_num(void) {
    return own_number;
}

int omp_in_parallel(void) {
    return own_team != NULL;
}

static void *run_member(void *shared) {
    own_team = shared;
    own_number = __atomic_fetch_add(&own_team->started, 1, __ATOMIC_RELAXED);
    own_team->body(own_team->data);
    own_team = NULL;
    own_number = 0;
    return NULL;
}

void GOMP_parallel(void (*body)(void *), void *data, unsigned size, unsigned flags) {
    (void)flags;
    team shared = {body, data, (int)size, 0};
    pthread_t others[MOST_THREADS];
    if (size > 1) __atomic_fetch_add(&teams_started, 1, __ATOMIC_RELAXED);
    for (unsigned k = 1; k < size; k++)
        pthread_create(&others[k], NULL, run_member, &shared);
    run_member(&shared);
    for (unsigned k = 1; k < size; k++)
        pthread_join(others[k], NULL);
}

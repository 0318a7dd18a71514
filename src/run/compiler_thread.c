#include "run/compiler_thread.h"

#include <errno.h>
#include <fenv.h>
#include <locale.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>

enum { STACK_SIZE = 64 << 20 };

/* The two threads take turns. */
typedef struct relay {
    firth_compilation *work;
    void *data;
    firth_progress progress;
    firth_error *error;
    firth_status status;
    sem_t callers_turn, compilers_turn;
    const char *stage; /* NULL once the work is over */
    int done, total;
} relay;

static void await(sem_t *turn) {
    while (sem_wait(turn) != 0 && errno == EINTR)
        continue;
}

static void pass_on(void *data, const char *stage, int done, int total) {
    relay *r = data;
    r->stage = stage;
    r->done = done;
    r->total = total;
    sem_post(&r->callers_turn);
    await(&r->compilers_turn);
}

/* A file of the cache that passes `ulimit -f` is then an error, and does not end the process. */
static void survive_file_limit(void) {
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &blocked, NULL);
}

static void *compile(void *data) {
    relay *r = data;
    fesetenv(FE_DFL_ENV);
    survive_file_limit();
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0), before = uselocale(plain);
    r->status =
        r->work(r->data, (firth_progress){r->progress.report ? pass_on : NULL, r}, r->error);
    uselocale(before);
    if (plain) freelocale(plain);
    r->stage = NULL;
    sem_post(&r->callers_turn);
    return NULL;
}

static firth_status take_turns(relay *r) {
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    int failure = pthread_create(&thread, &attributes, compile, r);
    pthread_attr_destroy(&attributes);
    if (failure) return firth_fail_thread(r->error);
    for (await(&r->callers_turn); r->stage; await(&r->callers_turn)) {
        r->progress.report(r->progress.data, r->stage, r->done, r->total);
        sem_post(&r->compilers_turn);
    }
    pthread_join(thread, NULL);
    return r->status;
}

firth_status firth_on_compiler_thread(firth_compilation *work, void *data, firth_progress progress,
                                      firth_error *error) {
    relay r = {work, data, progress, .error = error};
    sem_init(&r.callers_turn, 0, 0);
    sem_init(&r.compilers_turn, 0, 0);
    firth_status status = take_turns(&r);
    sem_destroy(&r.callers_turn);
    sem_destroy(&r.compilers_turn);
    return status;
}

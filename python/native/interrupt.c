/* Ctrl-C during a run. Python's own handler only leaves a note for when the run returns, which an
 * endless loop never does. Changing the handler costs more than a small model, so it is done only
 * for models with loops. */
#include "native.h"

#include "run/bindings.h"

#include <signal.h>
#include <unistd.h>

enum { INTERRUPTED = 2 }; /* a bit of the flag that RunOptions does not use */

static int *_Atomic flag_of_run; /* on the main thread */

static void interrupt(int signal) {
    (void)signal;
    __atomic_fetch_or(flag_of_run, INTERRUPTED, __ATOMIC_RELAXED);
}

/* Gives whether the signal came. It has then been passed on to the usual handler. */
static bool run_once(const firth_py_run_call *call, int *stop, firth_status *status) {
    struct sigaction usual, own = {.sa_handler = interrupt, .sa_flags = SA_RESTART};
    bool listens = firth_may_be_endless(call->module) && gettid() == getpid() &&
                   sigaction(SIGINT, NULL, &usual) == 0 && usual.sa_handler != SIG_IGN;
    if (listens) {
        flag_of_run = stop;
        sigaction(SIGINT, &own, NULL);
    }
    *status = firth_run_until(call->module, call->inputs, call->results, stop, call->error);
    if (!listens) return false;
    sigaction(SIGINT, &usual, NULL);
    bool has_come = __atomic_fetch_and(stop, ~INTERRUPTED, __ATOMIC_RELAXED) & INTERRUPTED;
    if (has_come) raise(SIGINT);
    return has_come;
}

bool firth_py_run_interruptibly(const firth_py_run_call *call, firth_status *status) {
    for (int own_flag = 0;;) {
        PyThreadState *thread = PyEval_SaveThread();
        bool is_interrupted = run_once(call, call->stop ? call->stop : &own_flag, status);
        PyEval_RestoreThread(thread);
        if (!is_interrupted || *status != FIRTH_CANCELLED) return true;
        if (PyErr_CheckSignals() < 0) return false;
    }
}

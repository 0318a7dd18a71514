#define _DEFAULT_SOURCE /* MAP_ANONYMOUS */

#include "run/isolate.h"

#include "base/pages.h"
#include "base/process.h"
#include "run/timing.h"

#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MARGIN = 16 << 20 };

firth_status firth_share(firth_arena *arena, size_t size, void **memory, firth_error *error) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE), usable = (size / page + 1) * page;
    char *start = firth_map_pages(arena, MARGIN + usable + MARGIN, PROT_NONE,
                                  MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (!start || mprotect(start + MARGIN, usable, PROT_READ | PROT_WRITE) != 0)
        return firth_fail_errno(error, NULL, "allocate an array");
    *memory = start + MARGIN + usable - size;
    return FIRTH_OK;
}

typedef struct outcome {
    bool has_returned;
    firth_status status;
    firth_error error;
} outcome;

/* Signals */

struct firth_interruptions {
    sigset_t watched, old_mask;
    int count, number; /* of those that have been taken, and the last */
    double when;
};

static void let_through(void *data) {
    sigprocmask(SIG_SETMASK, &((firth_interruptions *)data)->old_mask, NULL);
}

firth_interruptions *firth_defer_interruptions(firth_arena *arena) {
    static const int endings[] = {SIGHUP, SIGINT, SIGTERM};
    firth_interruptions *made = FIRTH_NEW(arena, firth_interruptions);
    sigprocmask(SIG_BLOCK, NULL, &made->old_mask);
    sigemptyset(&made->watched);
    sigaddset(&made->watched, SIGCHLD);
    for (int i = 0; i < FIRTH_COUNT(endings); i++) {
        struct sigaction action;
        sigaction(endings[i], NULL, &action);
        if (action.sa_handler != SIG_IGN && !sigismember(&made->old_mask, endings[i]))
            sigaddset(&made->watched, endings[i]);
    }
    firth_defer(arena, let_through, made);
    return made;
}

/* Dying of the signal lets a shell's loop end too. */
static void pass_on(void *data) {
    const firth_interruptions *interruptions = data;
    fflush(NULL);
    if (interruptions->count) raise(interruptions->number);
}

firth_interruptions *firth_hold_interruptions(firth_arena *arena) {
    firth_interruptions *made = firth_defer_interruptions(arena);
    sigprocmask(SIG_BLOCK, &made->watched, NULL);
    firth_defer(arena, pass_on, made);
    return made;
}

/* False if none came. Programs such as timeout send one signal twice, faster than a finger could.
 */
static bool take_signal(firth_interruptions *interruptions, double seconds) {
    time_t whole = (time_t)seconds;
    struct timespec patience = {whole, (long)(1e9 * (seconds - (double)whole))};
    int number = sigtimedwait(&interruptions->watched, NULL, &patience);
    if (number < 0 || number == SIGCHLD) return number >= 0;
    interruptions->count += !interruptions->count || firth_now() > interruptions->when + 0.1;
    interruptions->number = number;
    interruptions->when = firth_now();
    return true;
}

int firth_count_interruptions(firth_interruptions *interruptions) {
    while (take_signal(interruptions, 0))
        continue;
    return interruptions->count;
}

static bool is_running(pid_t child) {
    siginfo_t about = {0};
    return waitid(P_PID, (id_t)child, &about, WEXITED | WNOHANG | WNOWAIT) == 0 && !about.si_pid;
}

/* Until the child has ended, or has been killed. It is left to be waited for. */
static void watch(const firth_interruptions *interruptions, pid_t child) {
    int number = SIGCHLD;
    while (number == SIGCHLD && is_running(child))
        sigwait(&interruptions->watched, &number);
    if (number == SIGCHLD) return;
    kill(child, SIGKILL);
    raise(number);
}

/* Output */

static void unmute(void *data) {
    int saved = *(int *)data;
    fflush(stdout);
    if (saved < 0) return;
    dup2(saved, STDOUT_FILENO);
    close(saved);
}

void firth_mute_output(firth_arena *arena) {
    int *saved = FIRTH_NEW(arena, int);
    *saved = -1;
    firth_defer(arena, unmute, saved);
    fflush(stdout);
    int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (nowhere < 0) return;
    *saved = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (*saved >= 0) dup2(nowhere, STDOUT_FILENO);
    close(nowhere);
}

/* Running */

static _Noreturn void be_child(const firth_isolated *task, outcome *result) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (task->interruptions) let_through(task->interruptions);
    if (task->is_quiet && !freopen("/dev/null", "w", stdout))
        result->status = firth_fail_errno(&result->error, "/dev/null", "open");
    else
        result->status = firth_with_arena(task->work, task->data, &result->error);
    result->has_returned = true;
    fflush(NULL);
    _exit(0);
}

static firth_status start(firth_arena *arena, const firth_isolated *task, bool leads_group,
                          outcome **result, pid_t *child, firth_error *error) {
    void *shared;
    FIRTH_TRY(firth_share(arena, sizeof(outcome), &shared, error));
    *result = shared;
    fflush(NULL);
    if (task->interruptions) sigprocmask(SIG_BLOCK, &task->interruptions->watched, NULL);
    *child = fork();
    if (*child < 0) return firth_fail_errno(error, NULL, "start a process");
    if (leads_group) setpgid(*child, *child); /* in both, since either may come first */
    if (*child == 0) be_child(task, *result);
    return FIRTH_OK;
}

static firth_status finish(firth_arena *arena, const firth_isolated *task, const outcome *result,
                           pid_t child, firth_error *error) {
    const char *ending;
    FIRTH_TRY(firth_wait(arena, child, &ending, error));
    if (!result->has_returned)
        return firth_fail(error, task->location, FIRTH_BAD_INPUT, "%s did not return: it %s. %s",
                          task->name, ending ? ending : "exited with status 0",
                          task->advice ? task->advice : "Do the sizes and indices fit the arrays?");
    if (result->status != FIRTH_OK) *error = result->error;
    return result->status;
}

firth_status firth_isolate(firth_arena *arena, const firth_isolated *task, firth_error *error) {
    outcome *result;
    pid_t child;
    FIRTH_TRY(start(arena, task, false, &result, &child, error));
    if (task->interruptions) watch(task->interruptions, child);
    return finish(arena, task, result, child, error);
}

firth_status firth_supervise(firth_arena *arena, const firth_isolated *task, double deadline,
                             firth_error *error) {
    outcome *result;
    pid_t child;
    int earlier = task->interruptions->count;
    FIRTH_TRY(start(arena, task, true, &result, &child, error));
    while (is_running(child) && task->interruptions->count == earlier && firth_now() < deadline)
        take_signal(task->interruptions, fmax(deadline - firth_now(), 0));
    bool is_stopped = is_running(child);
    kill(-child, SIGKILL);
    firth_status status = finish(arena, task, result, child, error);
    return is_stopped
               ? firth_fail(error, task->location, FIRTH_CANCELLED, "%s was stopped", task->name)
               : status;
}

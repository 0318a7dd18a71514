#include "cli/cc/children.h"

#include "base/process.h"
#include "run/isolate.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    PATIENCE = 120
}; /* seconds of the processor, for Firth and for each compiler that it runs */

static const int interrupts[] = {SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM};

/* Shared with the worker, which sets its own id before it looks for an interrupt. */
static struct family {
    _Atomic int interrupt;
    _Atomic pid_t compiler, worker; /* or 0. Each leads a group */
    _Atomic bool has_returned;      /* the worker's work */
} *family;

firth_status firth_become(firth_arena *arena, firth_strings words, firth_error *error) {
    char **list = FIRTH_NEW_ARRAY(arena, char *, words.count + 1);
    memcpy(list, words.items, (size_t)words.count * sizeof *list);
    execvp(list[0], list);
    return firth_fail(error, FIRTH_NOWHERE, FIRTH_SYSTEM_ERROR,
                      "cannot start the C compiler '%s': %s; install one, or name it in FIRTH_CC",
                      list[0], strerror(errno));
}

/* Interrupts */

static void pass_on(int number) {
    int saved = errno;
    pid_t compiler = family->compiler;
    family->interrupt = number;
    if (compiler) kill(-compiler, number);
    if (family->worker) kill(-family->worker, SIGKILL);
    errno = saved;
}

static void handle_interrupts(void (*handler)(int)) {
    for (int i = 0; i < FIRTH_COUNT(interrupts); i++) {
        struct sigaction before, action = {.sa_handler = handler, .sa_flags = SA_RESTART};
        sigaction(interrupts[i], NULL, &before);
        if (before.sa_handler != SIG_IGN) sigaction(interrupts[i], &action, NULL);
    }
}

static void let_through(void *unused) {
    (void)unused;
    handle_interrupts(SIG_DFL);
    if (family->interrupt) raise(family->interrupt);
}

firth_status firth_catch_interrupts(firth_arena *arena, firth_error *error) {
    void *shared;
    FIRTH_TRY(firth_share(arena, sizeof *family, &shared, error));
    family = shared;
    firth_defer(arena, let_through, NULL);
    handle_interrupts(pass_on);
    return FIRTH_OK;
}

bool firth_is_interrupted(void) {
    return family->interrupt;
}

/* The real compiler */

firth_status firth_start_real_compiler(firth_arena *arena, firth_strings words,
                                       firth_error *error) {
    pid_t child;
    firth_command cc = {"the C compiler", "install one, or name it in FIRTH_CC", .words = words};
    FIRTH_TRY(firth_start_in_the_open(arena, &cc, &child, error));
    family->compiler = child;
    if (family->interrupt) kill(-child, family->interrupt);
    return FIRTH_OK;
}

int firth_await_real_compiler(void) {
    int how;
    pid_t ended = waitpid(family->compiler, &how, 0);
    if (ended > 0 && WIFSIGNALED(how)) kill(-ended, SIGTERM); /* whatever it left at work */
    family->compiler = 0;
    return ended < 0 ? EXIT_FAILURE : WIFSIGNALED(how) ? 128 + WTERMSIG(how) : WEXITSTATUS(how);
}

/* Workers */

typedef struct assignment {
    const char *folder;
    firth_arena_work *work;
    void *data;
} assignment;

static void lower_limit(int resource, rlim_t most) {
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur < most) return;
    limit.rlim_cur = most;
    setrlimit(resource, &limit);
}

static firth_status be_worker(firth_arena *arena, void *data, firth_error *error) {
    const assignment *task = data;
    handle_interrupts(SIG_DFL);
    setpgid(0, 0);
    family->worker = getpid();
    if (family->interrupt) raise(SIGKILL);
    lower_limit(RLIMIT_CPU, PATIENCE);
    lower_limit(RLIMIT_CORE, 0);
    dup2(STDOUT_FILENO, STDERR_FILENO); /* which is discarded */
    setenv("TMPDIR", task->folder, 1);
    unsetenv("DEPENDENCIES_OUTPUT"); /* gcc's other ways to ask for a dependency file */
    unsetenv("SUNPRO_DEPENDENCIES");
    firth_status status = task->work(arena, task->data, error);
    family->has_returned = true;
    return status;
}

firth_status firth_work_apart(firth_arena *arena, const char *folder, firth_arena_work *work,
                              void *data, firth_error *error) {
    firth_isolated task = {be_worker, &(assignment){folder, work, data}, "Firth", .is_quiet = true,
                           .advice = ""};
    family->has_returned = false;
    firth_status status = firth_isolate(arena, &task, error);
    if (family->worker && !family->has_returned) kill(-family->worker, SIGKILL);
    family->worker = 0;
    return family->has_returned ? status : FIRTH_SYSTEM_ERROR;
}

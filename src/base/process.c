#define _GNU_SOURCE /* F_SETSIG, memfd_create, pipe2 */

#include "base/process.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STREAM_COUNT = 3, LONGEST_QUOTE = 3000 };

/* A compiler is a tree of processes, and killing its root leaves the rest at work. So each gets a
 * group, and a pipe that only this process could write to. The kernel closes that however this one
 * dies, and then sends the group the signal that was chosen for the pipe's news. */
typedef struct tether {
    int theirs, ours;
} tether;

struct firth_process {
    firth_arena *arena;
    firth_command command;
    int streams[STREAM_COUNT]; /* -1 for one that it shares */
    tether tether;
    pid_t child; /* 0 unless it is still to be waited for here */
};

/* Starting */

static void release(void *data) {
    firth_process *p = data;
    if (p->child) kill(-p->child, SIGKILL);
    while (p->child && waitpid(p->child, NULL, 0) < 0 && errno == EINTR)
        continue;
    if (p->tether.theirs >= 0) fcntl(p->tether.theirs, F_SETOWN, 0);
    int *files[] = {&p->streams[0], &p->streams[1], &p->streams[2], &p->tether.theirs,
                    &p->tether.ours};
    for (int i = 0; i < FIRTH_COUNT(files); i++) {
        if (*files[i] >= 0) close(*files[i]);
        *files[i] = -1;
    }
}

static firth_process *new_process(firth_arena *arena, const firth_command *command) {
    firth_process *p = FIRTH_NEW(arena, firth_process);
    *p = (firth_process){arena, *command, {-1, -1, -1}, {-1, -1}, 0};
    firth_defer(arena, release, p);
    return p;
}

/* Unlike pipes, files let neither side block the other. These need no room on any disk. */
static bool open_streams(firth_process *p) {
    for (int i = 0; i < STREAM_COUNT; i++)
        if ((p->streams[i] = memfd_create("firth", MFD_CLOEXEC)) < 0) return false;
    return firth_write_at(p->streams[STDIN_FILENO], p->command.input.start, p->command.input.length,
                          0);
}

static bool open_tether(tether *t, int signal_number) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) return false;
    *t = (tether){ends[0], ends[1]};
    fcntl(t->theirs, F_SETSIG, signal_number);
    fcntl(t->theirs, F_SETFL, O_ASYNC | O_NONBLOCK);
    return true;
}

static char **end_with_null(firth_arena *arena, firth_strings words) {
    char **list = FIRTH_NEW_ARRAY(arena, char *, words.count + 1);
    memcpy((void *)list, (const void *)words.items, (size_t)words.count * sizeof *list);
    return list;
}

static char **environment_for(const firth_process *p) {
    if (!p->command.scratch) return environ;
    firth_strings settings = {0};
    FIRTH_PUSH(p->arena, settings, firth_format(p->arena, "TMPDIR=%s", p->command.scratch));
    for (char **setting = environ; setting && *setting; setting++)
        if (strncmp(*setting, "TMPDIR=", strlen("TMPDIR=")) != 0)
            FIRTH_PUSH(p->arena, settings, *setting);
    return end_with_null(p->arena, settings);
}

/* A terminal would stop a group that is not in its foreground for using it. */
static void ask_for_group(posix_spawnattr_t *attributes) {
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    sigaddset(&blocked, SIGTTIN);
    sigaddset(&blocked, SIGTTOU);
    posix_spawnattr_init(attributes);
    posix_spawnattr_setsigmask(attributes, &blocked);
    posix_spawnattr_setflags(attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
}

/* Returns an error number. */
static int spawn(const firth_process *p, pid_t *child) {
    char **words = end_with_null(p->arena, p->command.words), **environment = environment_for(p);
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_t actions;
    ask_for_group(&attributes);
    posix_spawn_file_actions_init(&actions);
    int failure = posix_spawn_file_actions_adddup2(&actions, p->tether.theirs, p->tether.theirs);
    for (int i = 0; i < STREAM_COUNT && !failure; i++)
        if (p->streams[i] >= 0)
            failure = posix_spawn_file_actions_adddup2(&actions, p->streams[i], i);
    if (!failure)
        failure = posix_spawnp(child, words[0], &actions, &attributes, words, environment);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return failure;
}

static firth_status start(firth_process *p, int signal_number, pid_t *child, firth_error *error) {
    int failure = open_tether(&p->tether, signal_number) ? spawn(p, child) : errno;
    if (failure)
        return firth_fail(error, FIRTH_NOWHERE,
                          failure == ENOMEM ? FIRTH_NO_MEMORY : FIRTH_SYSTEM_ERROR,
                          "cannot start %s '%s': %s; %s", p->command.role,
                          p->command.words.items[0], strerror(failure), p->command.advice);
    fcntl(p->tether.theirs, F_SETOWN, -*child);
    return FIRTH_OK;
}

firth_status firth_start_command(firth_arena *arena, const firth_command *command,
                                 firth_process **process, firth_error *error) {
    firth_process *p = *process = new_process(arena, command);
    if (!open_streams(p)) return firth_fail_errno(error, NULL, "make a temporary file");
    return start(p, SIGKILL, &p->child, error);
}

firth_status firth_start_in_the_open(firth_arena *arena, const firth_command *command, pid_t *child,
                                     firth_error *error) {
    return start(new_process(arena, command), SIGTERM, child, error);
}

/* Finishing */

firth_status firth_wait(firth_arena *arena, pid_t child, const char **ending, firth_error *error) {
    int how;
    while (waitpid(child, &how, 0) < 0)
        if (errno != EINTR)
            return firth_fail(error, FIRTH_NOWHERE, FIRTH_SYSTEM_ERROR,
                              "cannot learn how a process ended: this program ignores SIGCHLD, or "
                              "waits for children that are not its own");
    if (WIFSIGNALED(how))
        *ending = firth_format(arena, "was killed by signal %d (%s)", WTERMSIG(how),
                               strsignal(WTERMSIG(how)));
    else
        *ending = how ? firth_format(arena, "exited with status %d", WEXITSTATUS(how)) : NULL;
    return FIRTH_OK;
}

static firth_status read_back(firth_arena *arena, int stream, size_t limit, firth_text *text,
                              firth_error *error) {
    struct stat about;
    if (fstat(stream, &about) == 0) {
        size_t length = (size_t)about.st_size < limit ? (size_t)about.st_size : limit;
        *text = (firth_text){arena, firth_allocate(arena, length + 1, 1), length, length + 1};
        if (firth_read_at(stream, text->bytes, length, 0)) return FIRTH_OK;
    }
    return firth_fail_errno(error, NULL, "read a temporary file");
}

static firth_status finish(firth_process *p, firth_text *output, firth_error *error) {
    pid_t child = p->child;
    const char *ending;
    p->child = 0;
    FIRTH_TRY(firth_wait(p->arena, child, &ending, error));
    if (!ending) return read_back(p->arena, p->streams[STDOUT_FILENO], SIZE_MAX, output, error);

    kill(-child, SIGKILL); /* whatever it left at work */
    firth_text said;
    FIRTH_TRY(read_back(p->arena, p->streams[STDERR_FILENO], LONGEST_QUOTE, &said, error));
    while (said.length && isspace((unsigned char)said.bytes[said.length - 1]))
        said.bytes[--said.length] = '\0';
    return firth_fail(error, FIRTH_NOWHERE, FIRTH_SYSTEM_ERROR, "%s '%s' failed: it %s%s%s",
                      p->command.role, p->command.words.items[0], ending, said.length ? ":\n" : "",
                      firth_string(&said));
}

firth_status firth_finish_command(firth_process *process, firth_text *output, firth_error *error) {
    firth_status status = finish(process, output, error);
    release(process);
    return status;
}

firth_status firth_run_command(firth_arena *arena, const firth_command *command, firth_text *output,
                               firth_error *error) {
    firth_process *process;
    FIRTH_TRY(firth_start_command(arena, command, &process, error));
    return firth_finish_command(process, output, error);
}

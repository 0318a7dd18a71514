#include "base/process.h"

#include <ctype.h>
#include <errno.h>
#include <spawn.h>
#include <stdint.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

extern char **environ;

enum { STREAM_COUNT = 3, LONGEST_QUOTE = 3000 };

firth_status firth_wait(firth_arena *arena, pid_t child, const char **ending, firth_error *error) {
    int how;
    while (waitpid(child, &how, 0) < 0)
        if (errno != EINTR) return firth_fail_errno(error, NULL, "wait for a process");
    if (WIFSIGNALED(how))
        *ending = firth_format(arena, "was killed by signal %d (%s)", WTERMSIG(how),
                               strsignal(WTERMSIG(how)));
    else
        *ending = how ? firth_format(arena, "exited with status %d", WEXITSTATUS(how)) : NULL;
    return FIRTH_OK;
}

static void close_stream(void *stream) {
    fclose(stream);
}

/* Files rather than pipes, so that neither side can block the other. */
static firth_status open_streams(firth_arena *arena, firth_bytes input, FILE **streams,
                                 firth_error *error) {
    for (int i = 0; i < STREAM_COUNT; i++) {
        streams[i] = tmpfile();
        if (!streams[i]) return firth_fail_errno(error, NULL, "make a temporary file");
        firth_defer(arena, close_stream, streams[i]);
    }
    if ((input.length && fwrite(input.start, input.length, 1, streams[STDIN_FILENO]) != 1) ||
        fseek(streams[STDIN_FILENO], 0, SEEK_SET) != 0)
        return firth_fail_errno(error, NULL, "write a temporary file");
    return FIRTH_OK;
}

static firth_status start(firth_arena *arena, const firth_command *command, FILE **streams,
                          pid_t *child, firth_error *error) {
    char **words = FIRTH_NEW_ARRAY(arena, char *, command->words.count + 1);
    memcpy(words, command->words.items, (size_t)command->words.count * sizeof *words);
    posix_spawn_file_actions_t actions;
    int failure = posix_spawn_file_actions_init(&actions);
    for (int i = 0; i < STREAM_COUNT && !failure; i++)
        failure = posix_spawn_file_actions_adddup2(&actions, fileno(streams[i]), i);
    if (!failure) failure = posix_spawnp(child, words[0], &actions, NULL, words, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (!failure) return FIRTH_OK;
    return firth_fail(error, FIRTH_NOWHERE, FIRTH_SYSTEM_ERROR, "cannot start %s '%s': %s; %s",
                      command->role, words[0], strerror(failure), command->advice);
}

static firth_status read_back(firth_arena *arena, FILE *stream, size_t limit, firth_text *text,
                              firth_error *error) {
    if (fseek(stream, 0, SEEK_SET) != 0)
        return firth_fail_errno(error, NULL, "read a temporary file");
    return firth_read_at_most(&(firth_reader){arena, NULL, stream}, limit, text, error);
}

struct firth_process {
    firth_arena *arena;
    firth_command command;
    FILE *streams[STREAM_COUNT];
    pid_t child; /* 0 unless it is still to be waited for */
};

static void abandon(void *data) {
    const firth_process *process = data;
    while (process->child && waitpid(process->child, NULL, 0) < 0 && errno == EINTR)
        continue;
}

firth_status firth_start_command(firth_arena *arena, const firth_command *command,
                                 firth_process **process, firth_error *error) {
    firth_process *p = *process = FIRTH_NEW(arena, firth_process);
    *p = (firth_process){.arena = arena, .command = *command};
    FIRTH_TRY(open_streams(arena, command->input, p->streams, error));
    firth_defer(arena, abandon, p);
    return start(arena, command, p->streams, &p->child, error);
}

firth_status firth_finish_command(firth_process *process, firth_text *output, firth_error *error) {
    firth_arena *arena = process->arena;
    const firth_command *command = &process->command;
    FILE **streams = process->streams;
    pid_t child = process->child;
    const char *ending;
    process->child = 0;
    FIRTH_TRY(firth_wait(arena, child, &ending, error));
    if (!ending) return read_back(arena, streams[STDOUT_FILENO], SIZE_MAX, output, error);

    firth_text said;
    FIRTH_TRY(read_back(arena, streams[STDERR_FILENO], LONGEST_QUOTE, &said, error));
    while (said.length && isspace((unsigned char)said.bytes[said.length - 1]))
        said.bytes[--said.length] = '\0';
    return firth_fail(error, FIRTH_NOWHERE, FIRTH_SYSTEM_ERROR, "%s '%s' failed: it %s%s%s",
                      command->role, command->words.items[0], ending, said.length ? ":\n" : "",
                      firth_string(&said));
}

firth_status firth_run_command(firth_arena *arena, const firth_command *command, firth_text *output,
                               firth_error *error) {
    firth_process *process;
    FIRTH_TRY(firth_start_command(arena, command, &process, error));
    return firth_finish_command(process, output, error);
}

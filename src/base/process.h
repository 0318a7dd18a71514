/* Other programs, started without a shell. Neither they nor what they start outlive this process,
 * however it ends. */
#ifndef FIRTH_BASE_PROCESS_H
#define FIRTH_BASE_PROCESS_H

#include "base/file.h"

#include <sys/types.h>

typedef struct firth_command {
    const char *role;    /* for messages: "the C compiler" */
    const char *advice;  /* what to do if it cannot be started */
    firth_strings words; /* the program, found on the PATH, and its arguments */
    firth_bytes input;
    const char *scratch; /* its TMPDIR, or NULL for this process's */
} firth_command;

/* Runs the command and collects its standard output. If it fails, the error quotes what it said. */
firth_status firth_run_command(firth_arena *arena, const firth_command *command, firth_text *output,
                               firth_error *error);

/* The same in two steps, so that commands can run side by side. One that is never finished is
 * killed when its arena is released. */
typedef struct firth_process firth_process;

firth_status firth_start_command(firth_arena *arena, const firth_command *command,
                                 firth_process **process, firth_error *error);
firth_status firth_finish_command(firth_process *process, firth_text *output, firth_error *error);

/* Starts the command with this process's standard streams, for the caller to wait for. It leads a
 * group of processes, which gets SIGTERM if this one dies before the arena is released. */
firth_status firth_start_in_the_open(firth_arena *arena, const firth_command *command, pid_t *child,
                                     firth_error *error);

/* Waits for a child. `ending` becomes NULL for status 0, and otherwise says what happened:
 * "exited with status 3", "was killed by signal 11 (Segmentation fault)". */
firth_status firth_wait(firth_arena *arena, pid_t child, const char **ending, firth_error *error);

#endif

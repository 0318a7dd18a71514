/* Failures are values. An error is described once, where it is found; callers pass it up. */
#ifndef FIRTH_BASE_STATUS_H
#define FIRTH_BASE_STATUS_H

#include <firth.h>

/* A place in the user's input. A missing file is NULL, a missing line or column is 0. */
typedef struct firth_location {
    const char *file;
    int line, column;
    const char *node; /* in place of a line, printable and on one line: `node "conv1" (Conv)` */
} firth_location;

#define FIRTH_NOWHERE ((firth_location){0})

bool firth_is_same_place(firth_location a, firth_location b);

#define FIRTH_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

void firth_describe(firth_error *error, firth_location where, const char *format, ...)
    FIRTH_PRINTF(3);

/* Describes the failure and yields `status`. A macro, so that analysers see the value. */
#define firth_fail(error, where, status, ...) (firth_describe(error, where, __VA_ARGS__), (status))

#define FIRTH_REFUSE(error, ...) firth_fail(error, FIRTH_NOWHERE, FIRTH_BAD_INPUT, __VA_ARGS__)

#define firth_fail_memory(error) firth_fail(error, FIRTH_NOWHERE, FIRTH_NO_MEMORY, "out of memory")

/* pthread_create does not tell these two apart. */
#define firth_fail_thread(error)                                                                   \
    firth_fail(error, FIRTH_NOWHERE, FIRTH_NO_MEMORY,                                              \
               "cannot start a thread: there is too little memory, or there are too many threads")

#define FIRTH_TRY(call)                                                                            \
    do {                                                                                           \
        firth_status status_ = (call);                                                             \
        if (status_ != FIRTH_OK) return status_;                                                   \
    } while (0)

#endif

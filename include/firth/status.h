/* How a call ends, and what it says of a failure. */
#ifndef FIRTH_PUBLIC_STATUS_H
#define FIRTH_PUBLIC_STATUS_H

#include <stdint.h>

/* A later release may add statuses, which are all failures. */
typedef enum firth_status {
    FIRTH_OK = 0,
    FIRTH_BAD_INPUT = 1,   /* a fault in what the user gave */
    FIRTH_UNSUPPORTED = 2, /* valid input that Firth does not take */
    FIRTH_NO_MEMORY = 3,
    FIRTH_SYSTEM_ERROR = 4, /* a file, a process or a library failed */
    FIRTH_INTERNAL_ERROR = 5,

    /* A network has finished and given its results, and the message says what it could not use. */
    FIRTH_LEFT_OVER = 6, /* a warning: every result is whole */
    FIRTH_MID_ROUND = 7, /* an error: the results are those of the whole rounds */

    FIRTH_CANCELLED = 8, /* the work was stopped, or never started */
    FIRTH_TIMED_OUT = 9, /* a wait is over, and the work is not */
} firth_status;

enum { FIRTH_MESSAGE_SIZE = 4096 };

/* Written only by a call that fails, and never read, so it need not start as zeros. Names from the
 * user's files need not be UTF-8. */
typedef struct firth_error {
    char message[FIRTH_MESSAGE_SIZE]; /* "file:line:col: error: reason" */
    int reason_offset;                /* where the reason starts */
    uint64_t reserved[7];
} firth_error;

#endif

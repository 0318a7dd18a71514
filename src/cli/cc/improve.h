/* From one source to an object with kernels.
 *
 * The real compiler preprocesses the source, and both libclang and the later compile read that
 * text. So they cannot disagree about a macro or a header. The user's text is compiled with the
 * user's flags, the kernels apart from it with Firth's, and the two are joined. */
#ifndef FIRTH_CLI_CC_IMPROVE_H
#define FIRTH_CLI_CC_IMPROVE_H

#include "cli/cc/command_line.h"
#include "cli/request.h"

typedef struct firth_cc_call {
    firth_strings compiler;
    firth_cc_line line;
    firth_request settings; /* from FIRTH_FLAGS */
    const char *obstacle;   /* why its flags allow no kernels, or NULL */
    const char *folder;     /* for temporary files */
} firth_cc_call;

typedef struct firth_improvement {
    const firth_cc_call *call;
    const firth_cc_argument *source;
    const char *object; /* exists afterwards only if it is to be used */
    const char *report; /* a file, with a line for each loop */
} firth_improvement;

/* Takes a firth_improvement. FIRTH_BAD_INPUT is a fault that the user must hear of. Any other
 * failure only says why the source is compiled as written. */
firth_arena_work firth_improve;

/* Runs the real compiler, and keeps what it says to itself unless it fails. */
firth_status firth_run_quietly(const firth_cc_call *call, firth_strings arguments,
                               firth_error *error);

#endif

/* A program's kernels take most of the C compiler's time, so each processor compiles a share.
 * Shares are cached too, since the watched build of a program has the same ones. */
#ifndef FIRTH_DRIVER_LOAD_PIECES_H
#define FIRTH_DRIVER_LOAD_PIECES_H

#include "driver/model.h"
#include "driver/tools/cc.h"

typedef struct firth_piece {
    const char *path; /* in the cache */
    firth_cc_run run; /* without a process if it was there already */
} firth_piece;

typedef FIRTH_LIST(firth_piece) firth_pieces;

/* Starts on the shares, unless the program is too small for more than one. */
firth_status firth_start_pieces(const firth_c_job *job, const firth_compiled_program *compiled,
                                firth_pieces *shares, firth_error *error);

/* Waits for them, and starts on the library of the whole program followed by `more`. */
firth_status firth_start_whole(const firth_c_job *job, const firth_compiled_program *compiled,
                               firth_pieces shares, const char *more, firth_cc_run *run,
                               firth_error *error);

#endif

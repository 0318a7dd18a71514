/* The tokens of one of a network's inputs, piece by piece: from memory, a file or a pipe.
 *
 * A file or a pipe holds .npy, or else raw tokens where its name allows that. A pipe may hold one
 * .npy array after another. Nothing here waits, so that one thread can serve several pipes. */
#ifndef FIRTH_RUN_PIPES_INLET_H
#define FIRTH_RUN_PIPES_INLET_H

#include "flow/runtime/net.h"
#include "ir/network.h"
#include "run/inputs/files.h"
#include "run/pipes/text_signs.h"

#include <stdio.h>

typedef struct firth_inlet {
    const firth_label *label; /* NULL until it is opened */
    const char *source;       /* for messages */
    int file;                 /* -1 for an array in memory */
    bool is_pipe, may_be_raw, is_big_endian;
    bool may_be_text;  /* nothing has named its tokens raw */
    bool is_exhausted; /* the file has no more, though the spool or the buffer may */
    bool has_ended;    /* the last token has been taken */
    firth_text_signs signs;

    firth_arena *scratch;
    firth_text header; /* as much of one as has come */
    int64_t arrays;    /* whose headers have been read */
    int64_t due;       /* the bytes left in the present array, or -1 if they are raw */

    char *buffer;
    int64_t capacity, start, end; /* bytes; those between the last two are not taken yet */

    FILE *spool; /* what was read from a pipe only so that its writer could go on */
    int64_t spool_start, spool_end;
} firth_inlet;

/* "-" is standard input. A file's header and size are checked at once. */
firth_status firth_open_inlet(firth_arena *arena, const firth_label *label, const char *path,
                              firth_inlet *inlet, firth_error *error);
firth_status firth_inlet_over(const firth_label *label, const firth_found_array *found,
                              firth_inlet *inlet, firth_error *error);

/* Does this name say that a file holds raw tokens? */
bool firth_is_raw_name(const char *path);

/* Gives up to `most` of the tokens that have come, which stay valid until the next call. A piece
 * that is empty and not the last means that a pipe has nothing yet. */
firth_status firth_take_tokens(firth_arena *arena, firth_inlet *inlet, int64_t most,
                               firth_net_exchange *piece, firth_error *error);

/* Moves what a pipe has ready to a temporary file, from which it will be taken in its turn. */
firth_status firth_spool(firth_arena *arena, firth_inlet *inlet, int64_t *bytes,
                         firth_error *error);

/* Until one of the chosen pipes can be read, or for that many milliseconds unless it is -1. */
firth_status firth_await_inlets(firth_arena *arena, const firth_inlet *inlets,
                                const bool *is_chosen, int count, int milliseconds,
                                firth_error *error);

#endif

/* The prepared weights of all the programs in one built file, end to end. A model and its
 * derivatives each have their own, so they are replaced together.
 *
 * As a file they follow a header, which emit/prelude/built.in reads. Its fingerprint stands for the
 * code, with every constant that was folded into it, so no weights can be half replaced. */
#ifndef FIRTH_DRIVER_WEIGHT_STORE_H
#define FIRTH_DRIVER_WEIGHT_STORE_H

#include "driver/cache.h"
#include "driver/model.h"
#include "emit/fortran.h"

typedef enum firth_weights_place {
    FIRTH_IN_TEXT,    /* of the code */
    FIRTH_IN_SCRATCH, /* in a file that the code includes, which is much quicker to compile */
    FIRTH_APART,      /* for the host to load */
    FIRTH_LEFT_OUT,   /* of code that is only shown; they are not even prepared */
} firth_weights_place;

typedef FIRTH_LIST(firth_bytes) firth_byte_parts;

typedef struct firth_weight_store {
    firth_weights_place place;
    const char *folder; /* for scratch files, which go with the job's arena */
    const char *owner;  /* the model that the functions which replace them are named for, or NULL */

    const char *prefix; /* of its own names; NULL until it has a program */
    firth_byte_parts blocks;
    int64_t size;
    firth_key fingerprint;
} firth_weight_store;

/* For the program that is added next, whose names start with `prefix`. Prints
 *
 *   static int PREFIX_weights(const void *file, long long bytes, const char **weights);
 *
 * which finds its weights in the file, or in those in use if that is NULL, and gives a status. */
void firth_print_weights_finder(firth_text *out, firth_weight_store *store, const char *prefix);

firth_status firth_add_weights(const firth_c_job *job, firth_weight_store *store,
                               const firth_program *program, const firth_compiled_program *compiled,
                               const char *prefix, firth_error *error);

/* What follows the last program: the weights in use, and the functions that replace them. */
firth_status firth_print_store(firth_text *out, const firth_c_job *job,
                               const firth_weight_store *store, firth_error *error);

/* Those functions, for a store with an owner. */
void firth_declare_store(firth_text *out, firth_fortran_module *module, const firth_c_job *job,
                         const firth_weight_store *store);

firth_byte_parts firth_weights_file(firth_arena *arena, const firth_weight_store *store);

/* Defines an array of char that holds the bytes. The declaration is like "static char name". */
void firth_embed(firth_text *out, const char *declaration, int count, const firth_bytes *parts);

#endif

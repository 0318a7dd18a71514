/* The prepared weights of all the programs in one built file, end to end. A model and its
 * derivatives each have their own, so they are replaced together.
 *
 * The code carries each program's preparation, to make the same block from a file of weights. Such
 * a block starts with a stamp of the code, and ends with the preparation's scratch. */
#ifndef FIRTH_DRIVER_BUILT_WEIGHT_STORE_H
#define FIRTH_DRIVER_BUILT_WEIGHT_STORE_H

#include "driver/built/weights_file.h"
#include "driver/cache/key.h"
#include "driver/embedding.h"
#include "driver/model.h"
#include "emit/fortran.h"

typedef enum firth_weights_place {
    FIRTH_IN_TEXT,    /* of the code */
    FIRTH_IN_SCRATCH, /* in a file that the code includes, which is much quicker to compile */
    FIRTH_APART,      /* for the host to load */
    FIRTH_LEFT_OUT,   /* of code that is only shown */
} firth_weights_place;

typedef struct firth_stored_program {
    const char *prefix;
    firth_compiled_program compiled;
    int64_t offset;
} firth_stored_program;

typedef struct firth_weight_store {
    firth_weights_place place;

    /* Both are NULL unless the weights can be replaced. */
    firth_inventory *inventory;
    const char *owner; /* the model that the functions which do that are named for */

    const char *prefix;    /* of its own names; NULL until it has a program */
    const char *neighbour; /* the text of a program whose prelude is not set apart, or NULL */
    FIRTH_LIST(firth_stored_program) programs;
    firth_byte_parts blocks; /* those that are embedded */
    int64_t size;
    firth_key stamp;
} firth_weight_store;

/* Reads the job's models once and for all, so that its imports leave their weights replaceable. */
firth_status firth_keep_weights(firth_c_job *job, firth_weight_store *store, firth_error *error);

/* For the program that is added next, whose names start with `prefix`. Prints
 *
 *   static int PREFIX_weights(const void *block, const char **weights);
 *
 * which finds its weights in the block, or in those in use if that is NULL, and gives a status. */
void firth_print_weights_finder(firth_text *out, firth_weight_store *store, const char *prefix);

firth_status firth_add_weights(const firth_c_job *job, firth_weight_store *store,
                               const firth_program *program, const firth_compiled_program *compiled,
                               const char *prefix, firth_error *error);

/* What follows the last program: the weights in use, and the functions that replace them. */
firth_status firth_print_store(firth_text *out, const firth_c_job *job,
                               const firth_weight_store *store, firth_error *error);

#endif

/* A C function as a program, which is what a derivative is taken of.
 *
 * Its integer scalars are the sizes, and its other slots the inputs, under the slots' names. A
 * floating scalar, or an integer that the function changes, is an input of rank 0. */
#ifndef FIRTH_DRIVER_FUNCTION_SUBJECT_H
#define FIRTH_DRIVER_FUNCTION_SUBJECT_H

#include "driver/job.h"
#include "front/c/entry.h"
#include "ir/program.h"

/* What the caller gives for a size: the slot's value, or the number of elements that it has. */
typedef struct firth_size_source {
    int slot;
    bool is_length;
    bool is_null; /* 1 if its pointer is NULL; never asked of a caller that knows lengths */
    firth_node
        *position; /* or it is this element, a constant one for a caller that knows lengths */
    firth_variable *variable;
} firth_size_source;

/* What is known of the elements of an array. The nodes are the code's, over its sizes. */
typedef struct firth_input_source {
    int slot;
    firth_node *length; /* in elements; NULL if it is not known */
    bool is_read;
    firth_node *likely_length; /* what the loops suggest, or NULL */
} firth_input_source;

typedef struct firth_c_subject {
    firth_program *program;
    firth_c_entry entry;
    FIRTH_LIST(firth_size_source) sizes;   /* one for each of the program's */
    FIRTH_LIST(firth_input_source) inputs; /* likewise */

    /* The program's results past `return` say where the function leaves the caller's pointers. They
     * are those of `entry.lowered`, and there are none for a caller that knows lengths. */

    /* C that the program's external calls need: the first before its code, and the second after
     * the sources, which must then be in the same file. Both are "" if it makes none. */
    const char *declarations, *definitions;
} firth_c_subject;

/* With `knows_lengths`, the caller can say how long each array is, so a length that cannot be
 * inferred is one more size. Of the options, it reads sizes, extents and derivative. */
firth_status firth_make_c_subject(const firth_c_job *job, const firth_c_function *function,
                                  bool knows_lengths, firth_c_subject *subject, firth_error *error);

/* The same, for what it shows of a function's arrays. It sees through calls that have rules. */
firth_status firth_study_c_function(const firth_c_job *job, const firth_c_function *function,
                                    firth_c_subject *subject);

#endif

/* Derivatives of programs, as programs. */
#ifndef FIRTH_DIFF_DERIVATIVE_H
#define FIRTH_DIFF_DERIVATIVE_H

#include "ir/program.h"

typedef struct firth_derivative {
    firth_strings vjp, jvp, jacobian; /* the inputs or weights that each is taken for */
    firth_strings only;               /* the results that count; all floating ones if none */
    firth_strings uniform;            /* seeds that are given as one number for every element */
    bool checks_seeds;                /* an axis of a seed that is no size gets one, and a fault */
    int64_t tape_budget;              /* in bytes; 0 for none */
} firth_derivative;

static inline bool firth_has_derivative(const firth_derivative *d) {
    return d->vjp.count || d->jvp.count || d->jacobian.count;
}

/* The program keeps its sizes, inputs and results, and gains more of each after them. With r for
 * each result that counts, written inputs first, and a for each name:
 *
 *              seeds   derivatives
 *   vjp        d_r     d_a         one written seed serves as both where a is a written input
 *   jvp        d_a     d_r         likewise
 *   both       the jvp of the vjp, whose own ports start with t_, so that t_d_a is H t_a
 *   jacobian           d_r_d_a     of shape [rows, r's other axes..., a's other axes...]
 *
 * `notes` gets what is stored and what is recomputed, for `explain`. */
firth_status firth_differentiate(firth_program *program, const firth_derivative *wanted,
                                 firth_notes *notes, firth_error *error);

#endif

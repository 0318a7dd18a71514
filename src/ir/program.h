/* A program: code that maps whole tensors to tensors, and has no source to fall back on.
 *
 * Its arguments are i64 sizes and then its inputs, which overlap nothing that it writes. A model
 * never writes them, but a C function's may also be results, and may swap. Its outputs are arrays.
 * Like a temporary, each is declared once, before it is written. An array has at least one axis, so
 * a tensor of rank 0 is an array of one element.
 *
 * Most work is done by maps, which passes can inline, lay out and tile. A map is
 *
 *     declare t; for i in [0, extent 0): for j in [0, extent 1): { ...; t[i][j] = value; }
 *
 * whose other steps only set scalars of their own, in any loops and branches, and nothing else
 * writes t. A reduction is a loop there: s = initial; for k: s = s + term. Any other nest is
 * compiled as a C kernel is, and may set scalars that later steps read.
 *
 * A loop or branch that holds a declaration, a swap or a check is control, and stays in the plan.
 * An extent may read any scalar that is set before the declaration and not changed while the array
 * is in use. Arrays that swap have one type, and either the same extents or one axis. */
#ifndef FIRTH_IR_PROGRAM_H
#define FIRTH_IR_PROGRAM_H

#include "base/dtype.h"
#include "base/text.h"
#include "ir/code.h"

/* What a program returns. The fault numbered i is FIRTH_FIRST_FAULT + i. */
enum { FIRTH_RAN, FIRTH_OUT_OF_MEMORY, FIRTH_WRONG_PROCESSOR, FIRTH_FIRST_FAULT };

enum { FIRTH_STOPPED = -9 }; /* by its host */

/* What the caller lends to a run. The prelude has the same struct. Any thread of the run may call
 * the two functions, but only one at a time. */
typedef struct firth_host {
    void *(*allocate)(void *data, long long bytes); /* aligned to 64 bytes; NULL on failure */
    void (*release)(void *data, void *memory);
    void *data;
    const int *stop; /* read atomically: once it is nonzero, the run ends soon; or NULL */
} firth_host;

typedef struct firth_fault {
    firth_location location;
    const char *text;
    bool is_assumption; /* the inputs may be valid, so a build for their sizes may take them */
} firth_fault;

typedef struct firth_axis {
    int64_t extent;    /* or FIRTH_UNKNOWN_EXTENT */
    int size;          /* the argument that it equals, or -1 */
    const char *label; /* of an unknown extent, or NULL */
} firth_axis;

/* A seed is a derivative that the caller gives. */
typedef enum firth_port_role { FIRTH_PRIMAL, FIRTH_SEED, FIRTH_DERIVATIVE } firth_port_role;

typedef struct firth_tensor_port {
    const char *name;
    firth_dtype dtype;
    int rank;
    firth_axis axes[FIRTH_MAX_RANK];
    bool is_sized_by_data; /* a result whose shape the sizes alone do not give */
    bool is_written;       /* an input that is a result too */
    bool is_unused;        /* an input of a model that the chosen part of it does not read */
    firth_port_role role;
    const char *of; /* the port or weight that it is the seed or derivative of */
} firth_tensor_port;

/* A table that a derivative may be taken for. None of its values has been folded into the code. */
typedef struct firth_weight {
    firth_tensor_port port;
    firth_variable *table;
} firth_weight;

typedef FIRTH_LIST(firth_tensor_port) firth_tensor_ports;

typedef struct firth_program {
    firth_code *code;
    firth_location location;
    firth_strings sizes; /* their names, in order of first appearance */
    firth_tensor_ports inputs, results;
    FIRTH_LIST(firth_weight) weights;
    firth_block sizing; /* sets, in order, the scalars in extents that the sizes alone decide */
    FIRTH_LIST(firth_fault) faults;
    FIRTH_LIST(firth_location) nodes; /* of the source, in order, for `explain` */
} firth_program;

/* Adds a step that returns the fault unless `test` holds. */
void firth_add_fault(firth_program *p, firth_block *block, firth_node *test, firth_fault fault);

#endif

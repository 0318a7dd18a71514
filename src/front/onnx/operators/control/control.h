/* What If, Loop and Scan share: storage for tensors that pass from one block to another, and the
 * loop itself. */
#ifndef FIRTH_FRONT_ONNX_OPERATORS_CONTROL_CONTROL_H
#define FIRTH_FRONT_ONNX_OPERATORS_CONTROL_CONTROL_H

#include "front/onnx/nodes/operator.h"
#include "front/onnx/writer/placeholder.h"

/* Makes steps go to `block`, and returns where they went before. */
static inline firth_block *firth_divert(firth_writer *w, firth_block *block) {
    firth_block *before = w->block;
    w->block = block;
    return before;
}

/* A new scalar that extents may read, and that may be set again. */
firth_node *firth_let_size(firth_writer *w, firth_node *value);

/* A bit for each axis on which two tensors of one rank may differ. */
unsigned firth_differing_axes(const firth_tensor *a, const firth_tensor *b);

/* Those whose extents read an array, or a variable whose id is `first_variable` or later. */
unsigned firth_local_axes(firth_code *c, const firth_tensor *t, int first_variable);

bool firth_is_same_tensor(const firth_tensor *a, const firth_tensor *b);

/* Holds one tensor after another. If some axes vary, their extents are scalars and the storage has
 * one axis, whose extent is a scalar too. */
typedef struct firth_holder {
    firth_extents shape;
    unsigned varying;
    const firth_tensor *storage;
} firth_holder;

/* With undefined elements, and the shape that `like` has now on the axes that do not vary. */
firth_holder firth_new_holder(firth_writer *w, const firth_tensor *like, unsigned varying);

/* Copies `value` in. A holder that varies must be new from firth_holder_for. */
void firth_fill_holder(firth_writer *w, const firth_holder *h, const firth_tensor *value);

/* A new holder with room for `value`. */
firth_holder firth_holder_for(firth_writer *w, const firth_tensor *value, unsigned varying);

/* Gives `h` what `spare` holds, without a copy. The spare's elements are then undefined. */
void firth_trade_holders(firth_writer *w, const firth_holder *h, const firth_holder *spare);

const firth_tensor *firth_read_holder(firth_writer *w, const firth_holder *h);

/* Makes a body that has filled `spare` with an updated copy of `carried` update that itself, if it
 * can. */
bool firth_carry_in_place(firth_code *c, firth_block *body, firth_variable *carried,
                          const firth_variable *spare);

/* Collects a tensor from each trip of a loop, along a new axis. */
typedef struct firth_stack {
    int axis;
    bool is_reversed;
    bool grows;        /* rather than being declared whole before the loop */
    firth_holder held; /* with the shape of one trip's tensor */
} firth_stack;

/* A loop, as the steps of one of its trips see it. */
typedef struct firth_trip {
    firth_node *index;
    firth_node *count;     /* or NULL if it is not known before the loop */
    firth_block *prologue; /* steps that will go before the loop */
    int first_variable;    /* those with lower ids do not change in the loop */
} firth_trip;

firth_status firth_push_trip(firth_writer *w, firth_stack *s, firth_trip trip,
                             const firth_tensor *value);
const firth_tensor *firth_read_stack(firth_writer *w, const firth_stack *s, firth_node *trips);

typedef struct firth_stacking {
    int64_t axis;
    bool is_reversed;
} firth_stacking;

typedef struct firth_iteration {
    firth_operation *op;
    const void *identity; /* under which what is found of the loop is remembered, or NULL */
    firth_node *most;     /* trips, not negative; or NULL */
    firth_node *starts;   /* whether the first trip runs */
    int carried_count, stacked_count;
    const firth_tensor *const *initial;
    const firth_stacking *stackings; /* NULL: in order, along the first axis */

    /* Sets the next carried tensors and then those to stack, and may clear `goes_on`. */
    firth_status (*lower_trip)(const struct firth_iteration *loop, firth_node *trip,
                               const firth_tensor *const *carried, const firth_tensor **results,
                               firth_node **goes_on);
    const void *data;
} firth_iteration;

/* The results are the last carried tensors, and then the stacks. */
firth_status firth_iterate(const firth_iteration *loop, const firth_tensor **results);

static inline const firth_tensor **firth_new_tensor_list(firth_writer *w, int count) {
    return FIRTH_NEW_ARRAY(w->arena, const firth_tensor *, count);
}

#endif

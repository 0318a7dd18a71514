/* What an operator's lowering works with: tensors, and the steps that compute them.
 *
 * Steps go to the open block. An operator is usually one or a few maps (ir/program.h):
 *
 *     firth_map_writer y = firth_begin_map(w, a->dtype, 2, (firth_node *[]){rows, columns});
 *     firth_node *sum = firth_let(w, firth_real(w, a, 0)), *k = firth_begin_for(w, depth);
 *     firth_accumulate(w, FIRTH_SUM, sum, firth_mul(w, FIRTH_AT(w, a, y.at[0], k),
 *                                                      FIRTH_AT(w, b, k, y.at[1])));
 *     firth_end(w);
 *     return firth_end_map(w, &y, sum);
 *
 * Passes fuse the maps, so a lowering does not. Sizes and subscripts are i64, built with
 * ir/expression.h on w->code so that they stay polynomials. Both sides of a Select are computed: a
 * read that may be out of bounds goes under firth_begin_when. */
#ifndef FIRTH_FRONT_ONNX_WRITER_TENSOR_H
#define FIRTH_FRONT_ONNX_WRITER_TENSOR_H

#include "ir/expression.h"
#include "ir/program.h"

enum { FIRTH_MOST_KNOWN = 64 };
#define FIRTH_MOST_ELEMENTS (INT64_C(1) << 56) /* of a tensor: beyond any memory */

typedef struct firth_tensor {
    firth_dtype dtype;
    int rank;
    firth_node *extents[FIRTH_MAX_RANK];
    firth_variable *array; /* of the working type, except in inputs and weights */
    firth_node **known;    /* of a small tensor: its elements as expressions, row by row; or NULL */
    const struct firth_tensor **items; /* of a sequence, which has nothing else but a dtype */
    int item_count;
    firth_node *is_real; /* false where it is a placeholder (placeholder.h); usually NULL */
} firth_tensor;

typedef struct firth_writer {
    firth_program *program;
    firth_code *code;
    firth_graph *pool;
    firth_arena *arena;
    firth_block *block;          /* the open one */
    firth_location location;     /* of the node, for steps and faults */
    const char *name;            /* for the arrays that are made next */
    struct firth_opened *opened; /* the innermost loop or branch, or NULL */
    struct firth_facts *facts;
    firth_map loops;   /* what operators/control has found out about each body */
    firth_nodes trips; /* of the Loop and Scan nodes around the open block */
    int dropouts;      /* how many masks have been drawn */
    firth_error *error;
    bool is_differentiated; /* of formulas with equal values, it wants the one with right slopes */
} firth_writer;

/* Scalars and control. Each firth_begin_ is closed by firth_end. */

firth_node *firth_let(firth_writer *w, firth_node *value); /* a new scalar; it may be set again */
void firth_set(firth_writer *w, firth_node *target, firth_node *value); /* a scalar or an element */
void firth_accumulate(firth_writer *w, firth_combiner combiner, firth_node *total,
                      firth_node *term);

firth_node *firth_begin_for(firth_writer *w, firth_node *count); /* returns the index */
firth_node *firth_begin_range(firth_writer *w, firth_node *begin, firth_node *end);
void firth_begin_while(firth_writer *w, firth_node *test); /* evaluated before each trip */
void firth_begin_when(firth_writer *w, firth_node *test);
void firth_begin_otherwise(firth_writer *w); /* within firth_begin_when */
void firth_end(firth_writer *w);

/* A loop for each extent, outermost first, and their end. */
void firth_begin_loops(firth_writer *w, int count, firth_node *const *extents, firth_node **at);
void firth_end_loops(firth_writer *w, int count);

/* Arithmetic on values of one type. */

firth_node *firth_real(firth_writer *w, const firth_tensor *like, double value);
firth_node *firth_add(firth_writer *w, firth_node *a, firth_node *b);
firth_node *firth_sub(firth_writer *w, firth_node *a, firth_node *b);
firth_node *firth_mul(firth_writer *w, firth_node *a, firth_node *b);
firth_node *firth_div(firth_writer *w, firth_node *a, firth_node *b); /* of integers: never traps */
firth_node *firth_equal(firth_writer *w, firth_node *a, firth_node *b);
firth_node *firth_math_of(firth_writer *w, firth_math function, firth_node *x);

/* ONNX's Cast of a value to the working type of `to`, rounded to 16 bits if that has 16. */
firth_node *firth_cast(firth_writer *w, firth_dtype to, firth_node *value);

/* A value of the working type as the stored type of `dtype`, and back. */
firth_node *firth_to_stored(firth_writer *w, firth_dtype dtype, firth_node *value);
firth_node *firth_from_stored(firth_writer *w, firth_dtype dtype, firth_node *stored);

/* Sizes. */

/* The same value, given that extents are not negative and that the checks so far have passed. */
firth_node *firth_simplified(firth_writer *w, firth_node *value);
bool firth_is_surely(firth_writer *w, firth_node *test);

/* The simplified value, put in a scalar that never changes if it reads an array or is long. */
firth_node *firth_hold_size(firth_writer *w, firth_node *value);

/* A scalar that never changes, for a value that is known not to be negative. */
firth_node *firth_let_count(firth_writer *w, firth_node *value);

/* Tensors. Values that are read and written have the working type. */

typedef struct firth_map_writer {
    firth_tensor *tensor;
    firth_node *at[FIRTH_MAX_RANK];
} firth_map_writer;

firth_map_writer firth_begin_map(firth_writer *w, firth_dtype dtype, int rank,
                                 firth_node *const *extents);

/* A small map of known elements is evaluated at once, so shape arithmetic needs no special case. */
const firth_tensor *firth_end_map(firth_writer *w, firth_map_writer *map, firth_node *value);

firth_node *firth_at(firth_writer *w, const firth_tensor *t, firth_node *const *subscripts);
#define FIRTH_AT(w, t, ...) firth_at(w, t, (firth_node *const[]){__VA_ARGS__})

/* Returns `*whole` modulo `divisor`, and leaves the quotient there. */
firth_node *firth_take_digit(firth_code *c, firth_node **whole, firth_node *divisor);

/* The element at a row-major position. */
firth_node *firth_at_flat(firth_writer *w, const firth_tensor *t, firth_node *position);
firth_node *firth_product_of(firth_writer *w, int count, firth_node *const *sizes);
firth_node *firth_size_of(firth_writer *w, const firth_tensor *t); /* in elements */

/* The elements of a small tensor, or -1 if there may be over FIRTH_MOST_KNOWN. */
int firth_small_count(const firth_tensor *t);

/* A tensor of rank 0 or 1 with these few values. */
const firth_tensor *firth_list_tensor(firth_writer *w, firth_dtype dtype, int rank, int count,
                                      firth_node *const *values);

/* Declared here with undefined elements, for a nest that is no map. firth_at gives its targets. */
const firth_tensor *firth_new_tensor(firth_writer *w, firth_dtype dtype, int rank,
                                     firth_node *const *extents);

/* The same, full of zeros. It may be updated in place. */
const firth_tensor *firth_new_zeros(firth_writer *w, firth_dtype dtype, int rank,
                                    firth_node *const *extents);

/* Maps that copy. A lowering may go on to update the result of firth_copy_tensor in place. */
const firth_tensor *firth_copy_tensor(firth_writer *w, const firth_tensor *t);
const firth_tensor *firth_reshape(firth_writer *w, const firth_tensor *t, int rank,
                                  firth_node *const *extents);
const firth_tensor *firth_transpose(firth_writer *w, const firth_tensor *t, const int *order);

/* `t` itself if it has that dtype, and otherwise a map that casts it. */
const firth_tensor *firth_as_dtype(firth_writer *w, const firth_tensor *t, firth_dtype dtype);

/* The dtype of results on the way, which are not rounded to 16 bits. */
static inline firth_dtype firth_inner_dtype(const firth_tensor *t) {
    return firth_dtype_of(firth_working_type(t->dtype));
}

/* `elements` have the stored type, and live as long as the program. */
const firth_tensor *firth_table_tensor(firth_writer *w, firth_dtype dtype, int rank,
                                       const int64_t *extents, const void *elements);

/* Checks, made outside any map. One that is sure to fail is an error now, if the node is sure to
 * run; any other becomes a fault of the program. */

firth_status firth_check(firth_writer *w, firth_node *test, const char *format, ...)
    FIRTH_PRINTF(3);
firth_status firth_check_equal(firth_writer *w, firth_node *a, firth_node *b, const char *what);

/* What speed relies on, though valid inputs may break it. The test must be known at entry. */
firth_status firth_assume(firth_writer *w, firth_node *test, const char *what);

/* That a shape which comes from the model's values is neither negative nor beyond any memory. */
firth_status firth_check_extents(firth_writer *w, int rank, firth_node *const *extents);

/* That each element of `indices` is in [-extent, extent). */
firth_status firth_check_indices(firth_writer *w, const firth_tensor *indices, firth_node *extent);

/* Checks that each integer of `t` is in [0, end), or equals `exempt` if that is not NULL. */
firth_status firth_check_range(firth_writer *w, const firth_tensor *t, firth_node *end,
                               firth_node *exempt, const char *what);

/* Divides an extent into equal parts, after checking that this can be done. */
firth_status firth_divide_evenly(firth_writer *w, firth_node *extent, firth_node *parts,
                                 const char *what, firth_node **each);

/* An index that counts from the end if it is negative, as an i64. */
firth_node *firth_from_end(firth_writer *w, firth_node *index, firth_node *extent);

/* Broadcasting, as in NumPy. */

typedef struct firth_extents {
    int rank;
    firth_node *of[FIRTH_MAX_RANK];
} firth_extents;

/* Widens `shape`, which starts with rank 0, to take in these extents too. */
firth_status firth_broadcast(firth_writer *w, firth_extents *shape, int rank,
                             firth_node *const *extents);

/* That `t` stretches to the shape without changing it. */
firth_status firth_check_stretches(firth_writer *w, const firth_tensor *t, int rank,
                                   firth_node *const *extents);

/* The element of `t` that stands at `at` in the shape that it was broadcast to. */
firth_node *firth_at_stretched(firth_writer *w, const firth_tensor *t, int rank,
                               firth_node *const *at);

/* For messages: "(batch, 3)". */
const char *firth_show_size(firth_writer *w, firth_node *size);
const char *firth_show_extents(firth_writer *w, int rank, firth_node *const *extents);

#endif

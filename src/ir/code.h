/* Code: the graph once its values have storage. It is a tree of steps over variables, and its
 * expressions are the graph's own pure nodes, hash-consed in a pool. Loop nests, schedules, vector
 * loops and the plan are all written in it.
 *
 * A step reads its whole expression before it stores. Steps are shared between trees, so a pass
 * copies a step before it changes it. */
#ifndef FIRTH_IR_CODE_H
#define FIRTH_IR_CODE_H

#include "base/map.h"
#include "ir/build.h"

typedef enum firth_role {
    FIRTH_TEMPORARY,
    FIRTH_INDEX,    /* of a For: an i64 */
    FIRTH_ARGUMENT, /* a scalar that never changes, or an array of the caller's */
    FIRTH_OUTPUT,   /* a scalar that the caller reads afterwards, or a program's result */
    FIRTH_DATA,     /* a constant table */
} firth_role;

/* Whose memory holds an array. */
typedef enum firth_space {
    FIRTH_ON_HOST, /* or, inside a launch, a thread's own */
    FIRTH_ON_DEVICE,
    FIRTH_IN_BLOCK, /* shared by the threads of one block of a launch */
} firth_space;

typedef struct firth_variable {
    int id;
    const char *name;
    firth_role role;
    firth_space space;
    firth_type type;
    int lanes, rank;
    firth_node *extents[FIRTH_MAX_RANK];
    const firth_parameter *parameter; /* of an argument */
    const void *table;
    struct firth_table_origin *origin; /* of a table that a file of weights holds, or NULL */
    struct firth_variable *ring;       /* the next of the arrays that swap storage, or NULL */
    bool may_coincide; /* it may start where another array does, so it is not restrict */
    bool is_size;      /* a bound or a count of Firth's own, which never overflows */
    bool is_modest;    /* a 64-bit argument that the checks keep within 2^60 of 0 */
    bool is_passive;   /* no derivative passes through it, so its name must be kept */
    bool is_laid_out;  /* the order of its axes is settled */
    bool is_learned;   /* a table that may be replaced, so none of it is in the text */
    bool is_cold;      /* it has left the caches by the time that it is read */
    int64_t typical;   /* of an index or a size: a guess at its value */
} firth_variable;

typedef FIRTH_LIST(firth_variable *) firth_variables;

/* How an accumulator takes in a value. */
typedef enum firth_combiner {
    FIRTH_NO_COMBINER,
    FIRTH_SUM,
    FIRTH_PRODUCT,
    FIRTH_LEAST, /* a NaN is passed over, but a NaN accumulator stays */
    FIRTH_GREATEST,
    FIRTH_FMIN,
    FIRTH_FMAX,
    FIRTH_ALL_BITS,
    FIRTH_ANY_BITS,
    FIRTH_ODD_BITS,
} firth_combiner;

/* Who takes a For's trips, inside a launch: the threads along one axis of the grid, or the blocks.
 * Each starts at its own place and strides over the grid, so a grid of any size will do. */
typedef enum firth_takers {
    FIRTH_NOT_SPREAD,
    FIRTH_ALONG_X,
    FIRTH_ALONG_Y,
    FIRTH_ALONG_Z,
    FIRTH_OVER_BLOCKS,
} firth_takers;

/* What is known of a For's trips, and how they are to run. */
typedef struct firth_style {
    bool is_independent; /* no trip depends on another, except through accumulators if it reduces */
    bool reduces;
    firth_variables accumulated; /* the arrays whose fixed elements are such accumulators */
    bool threads;
    bool is_kernel; /* in a program: compiled whole, even if it declares arrays */
    bool is_uneven; /* trips differ in cost */
    bool vector;    /* a trip in each lane */
    bool strips;    /* with `vector`: moved inside its inner loops, a strip at a time */
    int copies;     /* trips, or vectors of them, that run interleaved; 0 leaves the choice open */
    int grain;      /* threads take multiples of this many trips */
    int unroll;     /* what the C compiler is asked for */
    firth_takers spread;
} firth_style;

typedef enum firth_step_kind {
    FIRTH_STEP_ASSIGN,  /* target = value */
    FIRTH_STEP_IF,      /* if (value) body else other */
    FIRTH_STEP_FOR,     /* for (variable = begin; variable < end; variable += stride) body */
    FIRTH_STEP_WHILE,   /* for (;;) { other; if (!value) break; body } */
    FIRTH_STEP_DECLARE, /* the array `variable` is undefined here: each enclosing trip has its own
                         */
    FIRTH_STEP_SWAP,    /* the arrays at the addresses `target` and `value` trade storage */
    FIRTH_STEP_EFFECT,  /* the intrinsic `value` */
    FIRTH_STEP_GROUP,   /* body, whose arrays are known not to overlap */
    FIRTH_STEP_RETURN,  /* value */
    FIRTH_STEP_LAUNCH,  /* body, on a GPU: ir/launch.h */

    /* Only in a plan. */
    FIRTH_STEP_POINT, /* the array `variable` starts at the address `value`; with a `target`, anew
                       */
    FIRTH_STEP_CALL,  /* callee(arguments), whose status goes to `target` if there is one */

    /* The tasks in `body`, which `value` threads share. The status of the first that returns one
     * goes to `target`. */
    FIRTH_STEP_STREAMS,
    FIRTH_STEP_TASK, /* body, which may run beside the tasks that it does not follow */
} firth_step_kind;

enum { FIRTH_MOST_STREAMS = 16 };

/* Tasks are numbered from 0, in an order in which they could run in turn. */
typedef struct firth_task {
    int stream;
    int after[FIRTH_MOST_STREAMS]; /* 1 + the last task of each stream that it follows, or is */
} firth_task;

typedef struct firth_step firth_step;
typedef FIRTH_LIST(firth_step *) firth_block;

struct firth_step {
    firth_step_kind kind;
    firth_location location;
    firth_node *target, *value; /* of a For: its f64 cost in cycles, or once shared, its threads */
    firth_variable *variable;
    firth_node *begin, *end; /* i64, and not changed by the body */
    int stride;
    int block_threads; /* of a launch */
    firth_style style;
    firth_combiner combiner; /* of an assignment that accumulates, and may be regrouped */
    firth_block body, other;
    const struct firth_function *callee;
    const struct firth_external *external; /* in place of a callee, in a program */
    firth_nodes arguments;
    const firth_step *nest; /* that a kernel's call or a group stands for, until the plan is made */
    firth_block source;     /* of a group: its loops before they were scheduled, if they are kept */
    const firth_task *task; /* of a task, or of its call */
};

/* An effect that only warms the cache. */
bool firth_is_prefetch(const firth_step *step);

/* A remark for `firth explain` on the loop at `location`. */
typedef struct firth_note {
    firth_location location;
    const char *text;
    bool is_finding; /* about the loop as written, and not about what was done to it */
} firth_note;

typedef FIRTH_LIST(firth_note) firth_notes;

typedef struct firth_code {
    firth_arena *arena;
    firth_graph *pool;
    const char *name;
    firth_variables arguments; /* one for each parameter of the graph */
    firth_variables outputs;
    firth_block checks; /* return nonzero, before any side effect, if an assumption is false */
    firth_block body;
    firth_node *threads; /* the most to use; NULL asks OpenMP */
    bool wants_threads;  /* the user asked for them, so they are awake, and work is seldom small */
    firth_notes notes;
    struct firth_steering *steering; /* by a file of schedules, or NULL */
    int variable_count;
    firth_map loads, polynomials; /* remembered for each node */
} firth_code;

firth_code *firth_new_code(firth_arena *arena, const char *name);

firth_variable *firth_new_variable(firth_code *c, const char *name, firth_role role,
                                   firth_type type);
firth_variable *firth_clone_variable(firth_code *c, const firth_variable *model);
firth_variable *firth_new_buffer(firth_code *c, const char *name, firth_type type, int rank,
                                 firth_node *const *extents);
/* These two search the list. To ask about many variables, make a set of it. */
bool firth_is_among(firth_variables variables, const firth_variable *variable);
void firth_include(firth_code *c, firth_variables *variables, firth_variable *variable);
firth_map firth_set_of(firth_code *c, firth_variables variables);

firth_step *firth_copy_step(firth_code *c, const firth_step *model);
firth_step *firth_add_step(firth_code *c, firth_block *block, firth_step model);
void firth_add_steps(firth_code *c, firth_block *block, firth_block steps);
firth_block firth_single(firth_code *c, firth_step *step);

/* The steps [first, end) of a block, without copying them. */
static inline firth_block firth_slice(firth_block block, int first, int end) {
    if (first >= end) return (firth_block){0};
    return (firth_block){block.items + first, end - first, end - first};
}

firth_step *firth_add_assign(firth_code *c, firth_block *block, firth_node *target,
                             firth_node *value);
void firth_add_declare(firth_code *c, firth_block *block, firth_variable *array);

/* Adds `body` itself, or nothing, when the condition is a constant. */
void firth_add_if(firth_code *c, firth_block *block, firth_node *condition, firth_block body,
                  firth_block other);

firth_step *firth_add_return(firth_code *c, firth_block *block, int status);
void firth_add_return_if(firth_code *c, firth_block *block, firth_node *condition, int status);
/* Adds a step that returns 1 unless `test` holds. */
void firth_add_check(firth_code *c, firth_block *block, firth_node *test);

/* Makes two arrays trade storage, and joins their rings. */
void firth_add_swap(firth_code *c, firth_block *block, firth_variable *a, firth_variable *b);

/* Returns the For, with an empty body and a new index. */
firth_step *firth_add_for(firth_code *c, firth_block *block, const char *index, firth_node *begin,
                          firth_node *end);

/* A new variable that starts as `value`. */
firth_node *firth_add_scalar(firth_code *c, firth_block *block, const char *name,
                             firth_node *value);
/* Computes `value` into a new variable, unless it is a leaf, and returns what holds it. */
firth_node *firth_hold(firth_code *c, firth_block *block, const char *name, firth_node *value);

void firth_add_note(firth_code *c, firth_location location, const char *text);
void firth_add_finding(firth_code *c, firth_location location, const char *text);

#endif

/* The plan: where each array lives, and which functions the code is cut into. Once it is made,
 * printing decides nothing. */
#ifndef FIRTH_PLAN_PLAN_H
#define FIRTH_PLAN_PLAN_H

#include "base/text.h"
#include "plan/effort.h"

typedef struct firth_function {
    const char *name;
    firth_location location;
    firth_variables parameters; /* scalars by value, and arrays */
    firth_variables outputs;    /* scalars that it is given by address */
    firth_block body;           /* with flat subscripts */
    firth_effort effort;
    bool returns_status;
    bool is_optimised; /* its arrays do not overlap, and it may approximate libm */
    bool is_task;      /* its outputs may be arrays too, which it points elsewhere */
    bool is_threaded;  /* of a kernel: it may share its work among threads */
    bool is_fallback;  /* of a kernel: it runs only if another declines */
    bool is_launched;  /* on a GPU. A call gives the grid's extents first, as in ir/launch.h */
    int block_threads;
} firth_function;

/* An array in the arena, which is the code's one allocation. */
typedef struct firth_buffer {
    firth_variable *array;
    firth_node *bytes; /* for each thread, if it is private */
    bool is_private;
    int64_t typical_start, typical_end; /* at typical sizes, on one thread */
} firth_buffer;

typedef struct firth_plan {
    firth_code *code;
    FIRTH_LIST(firth_buffer) buffers;
    int64_t typical_peak[FIRTH_IN_BLOCK];   /* of each side's bytes in them that are live at once */
    firth_map in_arena;                     /* the arrays that are not on the stack */
    FIRTH_LIST(firth_function *) functions; /* callees first; the last returns the status */

    /* If the caller lends the arena: the argument, and the bytes that it needs if `is_sane`. */
    firth_variable *workspace;
    firth_node *bytes, *is_sane;
    bool uses_heap;                     /* for arrays whose size depends on data */
    bool runs_once;                     /* so an arena of its own is not kept for the next call */
    firth_location heap_location;       /* of the first of those */
    bool points_late;                   /* each array is placed where it is declared */
    const struct firth_gpu_layout *gpu; /* or NULL */
    firth_location origin; /* if it has a line, the printed code names the source's with #line */
} firth_plan;

/* The one that calls the others. */
static inline const firth_function *firth_main_function(const firth_plan *plan) {
    return plan->functions.items[plan->functions.count - 1];
}

/* An empty plan. Arrays that are entered in its `in_arena` are placed by the code itself. */
firth_plan *firth_start_plan(firth_code *c);

/* Plans the code as functions whose names start with `prefix`. The last is `entry`, completed. */
void firth_finish_plan(firth_plan *plan, const char *prefix, firth_function entry);

/* Both, for a kernel whose caller lends its arena, as a last argument if it has buffers. */
firth_plan *firth_make_kernel_plan(firth_code *c, firth_function entry);

/* Both, for a region of C. */
firth_plan *firth_make_plan(firth_code *c, const char *prefix);

bool firth_has_vectors(firth_code *c, firth_block block);
bool firth_has_launch(firth_block block); /* a loop that threads share */
int firth_count_streams(const firth_step *streams);

/* Is the array's size one that memory could have? */
firth_node *firth_has_sane_size(firth_code *c, const firth_variable *array, bool may_be_negative);

firth_step *firth_add_pointer(firth_code *c, firth_block *block, firth_variable *array,
                              firth_node *address);

/* Adds a step that returns 1 if the array's address is NULL. */
void firth_check_pointer(firth_code *c, firth_block *block, firth_variable *array);

/* Adds a step that points the array anew. `start` declares its pointer, for the whole function. */
void firth_move_array(firth_plan *plan, firth_block *start, firth_variable *array,
                      firth_node *address, firth_block *block);

/* Adds steps that give it memory of its present size: from the host's `context`, or the GPU's. */
void firth_add_reserving(firth_plan *plan, firth_block *start, firth_variable *array,
                         firth_variable *context, firth_block *block);

/* Returns the code's body, with the steps that allocate, place and free its buffers. */
firth_block firth_plan_storage(firth_plan *plan);

#endif

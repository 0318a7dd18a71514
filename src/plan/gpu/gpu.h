/* The plan of code that has been mapped to a GPU: which side runs each step, where each array
 * lives, and what is copied between them. The host's steps call gpu/calls.h through intrinsics
 * whose names start with "gpu_". */
#ifndef FIRTH_PLAN_GPU_GPU_H
#define FIRTH_PLAN_GPU_GPU_H

#include "loops/gpu/gpu.h"
#include "plan/plan.h"

/* An array that the caller, the weights or the text holds has a twin, which is the same array as
 * the device sees it. A temporary lives on one side only. */
typedef struct firth_gpu_layout {
    firth_map twins, originals; /* each way */
    firth_map written;          /* the caller's arrays that may change */
    firth_variables twinned;    /* the originals, in order of use */
    firth_variables on_host;    /* of a region: the caller's arrays that host code uses directly */
    FIRTH_LIST(firth_function *) kernels;
    int launches; /* of more than one thread, with the library's products */
} firth_gpu_layout;

/* Places the code's steps and arrays, and makes each launch a call of a kernel. A twin is declared
 * where it is first needed. */
firth_status firth_place_on_gpu(firth_maps *m, const char *prefix, firth_gpu_layout **layout,
                                firth_error *error);

/* Takes the stretches of firth_map_region_to_gpu. */
firth_plan *firth_plan_gpu_region(firth_code *c, firth_gpu_layout *layout,
                                  firth_stretches stretches, const char *prefix);

/* For the other plans. */

static inline firth_node *firth_gpu_int(firth_code *c, int value) {
    return firth_number(c->pool, FIRTH_I32, value);
}

void firth_add_gpu_call(firth_code *c, firth_block *block, const char *name,
                        firth_node *const *arguments);

/* Adds a step that returns FIRTH_GPU_FAILED if the run has. */
void firth_add_gpu_check(firth_code *c, firth_block *block);

/* Is it a copy after which the host reads what the device has given? */
bool firth_is_fetch(const firth_step *step);

/* Shares a whole array of a program's caller, and returns the address for its twin. */
firth_node *firth_share_whole(firth_code *c, const firth_gpu_layout *layout, firth_variable *array,
                              int use, firth_block *block);

/* Adds the tasks in turn, each with its work on its own stream of the device. */
void firth_add_gpu_streams(firth_code *c, const firth_step *streams, firth_block *block);

#endif

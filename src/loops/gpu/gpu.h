/* The mapping to a GPU, which CUDA and OpenCL share. Nests with independent trips, and long
 * reductions, become launches (ir/launch.h). All other steps are left for the plan to place. */
#ifndef FIRTH_LOOPS_GPU_GPU_H
#define FIRTH_LOOPS_GPU_GPU_H

#include "loops/loops.h"
#include "maps/maps.h"

typedef struct firth_gpu_goal {
    bool has_library; /* for large products */
    bool allows_tf32;
} firth_gpu_goal;

/* Is it sure that the steps take fewer cycles than that on the host? */
bool firth_is_brief(firth_code *c, firth_block steps, double cycles);

/* For a program, after the passes over maps. */
firth_status firth_map_program_to_gpu(firth_maps *m, firth_gpu_goal gpu, firth_error *error);

/* The elements [first, end) of one of the caller's arrays, outside which a region touches none. */
typedef struct firth_stretch {
    firth_variable *array;
    firth_node *first, *end;
    bool is_read, is_written;
    firth_node *is_filled; /* a test that every element is written */
} firth_stretch;

typedef FIRTH_LIST(firth_stretch) firth_stretches;

/* For a region of C, as firth_optimise_loops. It gains if anything is launched. */
firth_status firth_map_region_to_gpu(firth_maps *m, const firth_goal *goal, firth_gpu_goal gpu,
                                     firth_stretches *stretches, firth_outcome *outcome,
                                     firth_error *error);

#endif

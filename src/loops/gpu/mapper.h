/* What the parts of the mapping share. They work on marked loops: a parallel loop's trips are
 * independent, and a reducing loop's meet only in scalar accumulators. Either has scalars and
 * declared arrays of its own. */
#ifndef FIRTH_LOOPS_GPU_MAPPER_H
#define FIRTH_LOOPS_GPU_MAPPER_H

#include "ir/launch.h"
#include "loops/gpu/gpu.h"
#include "loops/groups.h"

enum { FIRTH_WARP = 32, FIRTH_BLOCK_THREADS = 256 };

typedef struct firth_mapper {
    firth_maps *maps;
    firth_code *code;
    firth_gpu_goal gpu;
    firth_variables indices; /* of the host's loops around */
    bool in_loop;
    bool is_quiet; /* its nests are no loops of the source */
} firth_mapper;

static inline bool firth_is_parallel(const firth_step *step) {
    return firth_is_box(step) && !step->style.reduces;
}

static inline bool firth_is_reducing(const firth_step *step) {
    return firth_is_box(step) && step->style.reduces;
}

/* rotate.c: takes out each loop's first test, where that can be told on entry. */
firth_block firth_rotate_loops(firth_code *c, firth_block block);

/* searches.c: reductions in place of each long search for the place of an extreme. */
firth_block firth_split_searches(firth_code *c, firth_block block);

/* marks.c: from scheduled loops and boxes to marked loops. */
firth_block firth_mark_loops(firth_code *c, firth_block block, bool exact);
firth_block firth_ungroup(firth_code *c, firth_block block);

/* nests.c. A nest is a firth_box of marked loops of one kind. */

/* The step's outer loops, as far as they start at 0 and have counts that the host knows. */
firth_box firth_open_rectangle(firth_code *c, firth_step *step);

/* The same inside a kernel, where a count need only stay the same throughout the step. The loops
 * may be of any kind. */
firth_box firth_open_inner_rectangle(firth_code *c, firth_step *step, bool of_one_kind);

/* The trips of all the loops, or at most 0 if there are none. */
firth_node *firth_all_trips(firth_code *c, firth_block loops);

/* One loop in place of the loops [first, end). */
firth_box firth_collapse(firth_code *c, firth_box nest, int first, int end);

/* Elements that are neighbours along the index, less those that are far apart. */
int firth_coalescing(firth_code *c, firth_block block, firth_variable *index);

/* The value, with each scalar of those assignments replaced by what the last one gives it. */
firth_node *firth_value_after(firth_code *c, firth_block values, firth_node *value);

firth_step *firth_add_unrolled_loop(firth_code *c, firth_block *block, const char *index,
                                    int count);

firth_variable *firth_add_shared_array(firth_code *c, firth_block *block, const char *name,
                                       firth_type type, int64_t rows, int64_t columns);

/* Adds a launch with a full block for each trip, whose body begins with `start`. */
void firth_add_tiles(firth_code *c, firth_box tiles, firth_block start, firth_block *block);

/* Adds an array on the device for a launch's own use. */
firth_variable *firth_add_scratch(firth_code *c, firth_block *block, const char *name,
                                  firth_type type, firth_node *count);

/* Tells `explain` of a nest, and for C, of each of its loops. */
void firth_remark_on_nest(const firth_mapper *g, firth_box nest, const char *text);

/* map.c */

void firth_map_quietly(const firth_mapper *g, firth_block steps, firth_block *block);
void firth_map_nest(const firth_mapper *g, firth_box nest, firth_block *block);

/* Each of these adds launches for a nest, if it suits them. */
bool firth_map_product(const firth_mapper *g, firth_box nest, firth_block *block);
bool firth_map_transpose(const firth_mapper *g, firth_box nest, firth_block *block);
bool firth_map_in_slices(const firth_mapper *g, firth_box nest, firth_block *block);

/* Gives the library's products of a program their operands early, while other maps, such as a
 * convolution's padding, can still be inlined into the copying. */
void firth_gather_matrices(firth_maps *m);

/* blocks.c: a block of threads for each trip. A nest without loops has one block. */
bool firth_suits_blocks(firth_code *c, firth_box nest);
void firth_map_to_blocks(const firth_mapper *g, firth_box nest, firth_block *block);

/* threads.c: a thread for each trip, of the nest and of any parallel loops that its body is. */
void firth_map_to_threads(const firth_mapper *g, firth_box nest, firth_block *block);

/* trips.c: the nest, with several trips of its last loop for each of a new one, if that pays. */
firth_box firth_give_several_trips(firth_code *c, firth_box nest);

/* private.c: arrays that each thread or block has its own of, but that are too large for that. */

/* Those of the arrays that do not fit into the bytes, the earlier first. */
firth_variables firth_find_large_arrays(firth_code *c, firth_variables arrays, int64_t bytes);
firth_variables firth_large_arrays_of_threads(firth_code *c, firth_block body);

/* As many of the blocks as have room for the arrays, which `owners` in each block have. */
firth_node *firth_limit_blocks(firth_code *c, firth_node *blocks, firth_variables arrays,
                               int owners);

/* The body, with those arrays in scratch memory that `block` declares. */
firth_block firth_move_to_scratch(firth_code *c, firth_block body, firth_variables arrays,
                                  firth_node *blocks, int owners, firth_block *block);

/* stretches.c. Returns why the elements of one of the caller's arrays cannot be told, or NULL. */
const char *firth_find_stretches(firth_guards *guards, firth_stretches *stretches);
void firth_find_filled(firth_code *c, firth_block marked, firth_stretches stretches);

#endif

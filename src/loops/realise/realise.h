/* Realising styles: scheduled loops are scalar code, each with a style. These passes rewrite them
 * into the loops that the styles ask for, and need no dependences beyond what a style states. */
#ifndef FIRTH_LOOPS_REALISE_REALISE_H
#define FIRTH_LOOPS_REALISE_REALISE_H

#include "loops/lanes.h"

firth_block firth_realise(firth_code *c, const firth_goal *goal, firth_block block);

/* Adds the loop over chunks that threads share, and what gathers their accumulators. Returns the
 * block of one chunk, narrows `loop` to belong there, and adds to `after` what is to follow
 * it. A launch that `repeats` finds its threads awake. */
firth_block *firth_add_chunks(firth_code *c, firth_step *loop, int grain, bool repeats,
                              firth_block *block, firth_block *after);

/* In cycles, as an f64, for steps whose styles are not realised yet. */
firth_node *firth_estimate_work(firth_code *c, firth_block block);

/* Gives the elements that a reducing loop accumulates into a scalar each. */
firth_step *firth_detach_accumulators(firth_code *c, const firth_step *loop, firth_block *before,
                                      firth_block *after);

/* Keeps in scalars the elements that inner loops stay on, or pass from one trip to the next. */
firth_block firth_promote(firth_code *c, firth_block block);

/* Computes the costly values that an innermost loop repeats before it. */
firth_step *firth_hoist(firth_code *c, const firth_step *loop, firth_block *before);

/* Moves a loop inside its inner loops. The moved loops are innermost vector loops. */
firth_step *firth_sink_strips(firth_code *c, const firth_lanes *lanes, const firth_step *loop);

/* The trips of an innermost loop in which its clamps and border tests all go one way, without them.
 * The loops over the trips before and after those are added to the two blocks. */
firth_step *firth_find_interior(const firth_lanes *lanes, const firth_step *loop,
                                firth_block *before, firth_block *after);

/* Adds a loop as vectors, `copies` at a time, and a scalar tail. */
void firth_vectorise(const firth_lanes *lanes, const firth_step *loop, int copies,
                     firth_block *block);

/* Adds a loop of a few trips as interleaved vectors, the last of which repeats some of them. */
void firth_vectorise_with_overlap(const firth_lanes *lanes, const firth_step *loop,
                                  firth_block *block);

/* Adds a loop with `copies` trips at a time interleaved, and a tail. */
void firth_jam(firth_code *c, const firth_step *loop, int copies, firth_block *block);

/* Merges copies of one block, fusing their loops and branches where those are the same. The steps
 * between two loops keep their order, copy after copy. */
firth_block firth_interleave(firth_code *c, int count, const firth_block *copies);

/* Adds a loop from `begin` in steps of `stride` while a whole stride fits before `end`, and returns
 * its body. `index` gets its index, and `begin` what is left. */
firth_block *firth_add_strided(firth_code *c, firth_block *block, const firth_step *model,
                               firth_node **begin, int stride, firth_node **index);

/* Adds the trips of `loop` from `begin` on, as they are. */
void firth_add_tail(firth_code *c, const firth_step *loop, firth_node *begin, firth_block *block);

/* A rewriter that gives each array a last axis of `length`, on which it is at `lane`. */
firth_rewriter firth_add_lane_axis(firth_code *c, firth_variables arrays, int length,
                                   firth_node *lane);

#endif

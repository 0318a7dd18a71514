/* The passes over graphs. Each returns a graph with the same parameters and results, bit for bit,
 * in its input's arena, and leaves its input as it was. */
#ifndef FIRTH_OPT_PASSES_H
#define FIRTH_OPT_PASSES_H

#include "ir/graph.h"

/* Removes dead nodes, and Phis that only ever hold one value. Keeps all live control. */
const firth_graph *firth_prune(const firth_graph *g);

/* Takes the integer parameter `index` to be `value`, and marks it is_fixed. */
const firth_graph *firth_specialise(const firth_graph *g, int index, int64_t value);

/* Leaves no Call but those of externals. */
const firth_graph *firth_inline(const firth_graph *g);

/* Value numbering, constant propagation, dead code, and cheap pure branches as Selects. */
const firth_graph *firth_simplify(const firth_graph *g);

/* Counted loops become Forks, and their induction variables functions of the ThreadID. It assumes
 * that loops end, in under 2^43 trips, and that an i64 parameter in a bound is within 2^62 of 0. */
const firth_graph *firth_forkify(const firth_graph *g);

/* Forks with a few trips, known at build time, become straight code. */
const firth_graph *firth_unroll(const firth_graph *g);

/* The same for the shortest forks around others too, whose trips are not going to be reordered. */
const firth_graph *firth_unroll_nests(const firth_graph *g);

/* Reads of an array that is only a copy of another go to that other. It needs Forks. C does without
 * it, since a copy in C is usually there for its layout. */
const firth_graph *firth_forward_copies(const firth_graph *g);

/* Small allocated arrays that are only indexed by constants become scalars. */
const firth_graph *firth_scalarise(const firth_graph *g);

#endif

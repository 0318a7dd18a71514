/* The walk that every pass shares: it copies the live nodes of one graph into the next through the
 * builder, which folds and numbers them. A pass is the hooks that copy something differently.
 * The walk recurses as deep as control is nested, which front ends bound. */
#ifndef FIRTH_OPT_REBUILD_H
#define FIRTH_OPT_REBUILD_H

#include "ir/build.h"
#include "opt/liveness.h"

typedef struct firth_rebuild firth_rebuild;

/* Each hook may be NULL. `node` and `construct` return true if they did the copying themselves. */
typedef struct firth_hooks {
    void (*prepare)(firth_rebuild *r);
    bool (*node)(firth_rebuild *r, const firth_node *node);
    bool (*construct)(firth_rebuild *r, const firth_construct *c);
    void *data;
    bool knows_conditions; /* within a side of a branch, its condition is a constant */
} firth_hooks;

struct firth_rebuild {
    const firth_graph *from;
    firth_graph *to;
    firth_arena *scratch;
    firth_hooks hooks;
    firth_outline outline;
    firth_liveness liveness;
    firth_node **map;     /* by old id: the new node */
    firth_nodes *bundles; /* by old id: where not empty, several new nodes stand for the old one */
    bool changed;         /* set by hooks, to ask firth_rewrite_fully for another round */
};

/* One round, or rounds until nothing changes. The result is pruned, and in the arena of `g`. */
const firth_graph *firth_rewrite_once(const firth_graph *g, firth_hooks hooks);
const firth_graph *firth_rewrite_fully(const firth_graph *g, firth_hooks hooks);

firth_rebuild *firth_start_rebuild(firth_arena *scratch, const firth_graph *from, firth_graph *to,
                                   firth_hooks hooks);

/* Old nodes. */

static inline const firth_node *firth_old_node(const firth_rebuild *r, int id) {
    return r->from->nodes.items[id];
}

static inline const firth_node *firth_source(const firth_rebuild *r, const firth_node *node) {
    return r->liveness.source[node->id];
}

static inline const firth_node *firth_input(const firth_rebuild *r, const firth_node *node, int i) {
    return firth_source(r, node->inputs[i]);
}

static inline bool firth_is_live(const firth_rebuild *r, int id) {
    return r->liveness.is_live[id];
}

/* From old to new. */

/* Constants are not copied where they stand, but built here, wherever they are needed. */
firth_node *firth_mapped(firth_rebuild *r, const firth_node *node);

/* The arithmetic, Table, Read, Write or Allocate `node`, built on new inputs. */
firth_node *firth_clone(firth_rebuild *r, const firth_node *node, firth_node **inputs);
void firth_copy_span(firth_rebuild *r, firth_span span);
void firth_copy_construct(firth_rebuild *r, const firth_construct *c);

/* The new values of input `edge` of the construct's live Phis, in order, with bundles spread. */
firth_nodes firth_gather(firth_rebuild *r, const firth_construct *c, int edge);

/* The reverse: makes those Phis stand for `values`. */
void firth_scatter(firth_rebuild *r, const firth_construct *c, firth_nodes values);

/* For a loop or fork that has just begun: carries `initial`, and scatters the carriers. */
firth_nodes firth_carry_all(firth_rebuild *r, const firth_construct *c, firth_nodes initial);
void firth_set_all_next(firth_rebuild *r, const firth_construct *c, firth_nodes carried);

#endif

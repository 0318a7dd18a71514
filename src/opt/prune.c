/* Pruning: the shared walk with no hooks. It leaves out what the Return does not need, and the
 * Phis that a front end made for variables that a loop or a branch never changes. */
#include "opt/passes.h"
#include "opt/rebuild.h"

const firth_graph *firth_prune(const firth_graph *g) {
    return firth_rewrite_fully(g, (firth_hooks){0});
}

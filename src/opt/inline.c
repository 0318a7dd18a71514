/* Inlining: a Call becomes a copy of its callee, whose parameters stand for the arguments.
 * An array keeps the extents that it has in the caller. The front end bounds the total size. */
#include "opt/passes.h"
#include "opt/rebuild.h"

static bool inline_node(firth_rebuild *r, const firth_node *node);

/* The Call's results become its bundle. */
static void inline_call(firth_rebuild *r, const firth_node *call) {
    const firth_graph *callee = call->callee;
    firth_arena *scratch = firth_child_arena(r->scratch);
    firth_rebuild *inner =
        firth_start_rebuild(scratch, callee, r->to, (firth_hooks){.node = inline_node});
    for (int i = 0; i < call->input_count; i++) {
        int id = callee->parameters.items[i].node->id;
        inner->map[id] = firth_mapped(r, call->inputs[i]);
        inner->liveness.is_live[id] = false;
    }
    const firth_node *last = callee->nodes.items[callee->nodes.count - 1];
    firth_copy_span(inner, (firth_span){1, last->id});
    firth_nodes results = {0};
    for (int i = 0; i < last->input_count; i++)
        FIRTH_PUSH(r->scratch, results, firth_mapped(inner, last->inputs[i]));
    r->bundles[call->id] = results;
    firth_release(scratch);
}

static bool inline_node(firth_rebuild *r, const firth_node *node) {
    const firth_node *call = node->op == FIRTH_RESULT ? node->inputs[0] : node;
    if (call->op != FIRTH_CALL || call->callee->external) return false;
    if (node->op == FIRTH_CALL) inline_call(r, node);
    if (node->op == FIRTH_RESULT)
        r->map[node->id] = r->bundles[node->inputs[0]->id].items[node->index];
    return true;
}

const firth_graph *firth_inline(const firth_graph *g) {
    return firth_rewrite_once(g, (firth_hooks){.node = inline_node});
}

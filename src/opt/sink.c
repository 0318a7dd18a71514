#include "opt/sink.h"

enum { MOST_INDEX_NODES = 64 };

static bool touches_memory(const firth_node *node) {
    return node->op == FIRTH_READ || node->op == FIRTH_WRITE || node->op == FIRTH_CALL;
}

/* The Write that ends the side's accesses and always runs with it, or NULL. */
static const firth_node *last_write(const firth_rebuild *r, const firth_construct *c, int side) {
    for (int id = c->parts[side].end - 1; id >= c->parts[side].first; id--) {
        const firth_node *node = firth_old_node(r, id);
        if (!firth_is_live(r, id)) continue;
        if (firth_is_head(node)) return NULL;
        if (touches_memory(node))
            return node->op == FIRTH_WRITE && r->outline.owner[id] == c ? node : NULL;
    }
    return NULL;
}

/* Do the two sides compute the same from what they were given? */
static bool is_same_index(const firth_rebuild *r, const firth_node *a, const firth_node *b,
                          int *budget) {
    if (a == b) return true;
    if (--*budget < 0 || a->op != b->op || a->type != b->type) return false;
    if (!firth_is_arithmetic(a) || a->control || a->op == FIRTH_MATH) return false;
    for (int i = 0; i < a->input_count; i++)
        if (!is_same_index(r, firth_input(r, a, i), firth_input(r, b, i), budget)) return false;
    return true;
}

static bool is_same_element(const firth_rebuild *r, const firth_node *a, const firth_node *b) {
    int budget = MOST_INDEX_NODES;
    for (int i = 1; i <= a->rank; i++)
        if (!is_same_index(r, firth_input(r, a, i), firth_input(r, b, i), &budget)) return false;
    return true;
}

static const firth_node *phi_of(const firth_rebuild *r, const firth_construct *c,
                                const firth_node *const writes[2]) {
    for (int id = c->phis.first; id < c->phis.end; id++) {
        const firth_node *phi = firth_old_node(r, id);
        if (firth_is_live(r, id) && firth_input(r, phi, 0) == writes[0] &&
            firth_input(r, phi, 1) == writes[1])
            return phi;
    }
    return NULL;
}

static firth_node *compute_again(firth_rebuild *r, const firth_construct *c,
                                 const firth_node *node) {
    if (node->op == FIRTH_CONSTANT || !firth_is_within(c->whole, node))
        return firth_mapped(r, node);
    firth_node *inputs[3];
    for (int i = 0; i < node->input_count; i++)
        inputs[i] = compute_again(r, c, firth_input(r, node, i));
    return firth_clone(r, node, inputs);
}

/* A Write that is held back has a bundle: the array and the value, which the Phi then merges. */
bool firth_hold_back_write(firth_rebuild *r, const firth_node *node) {
    firth_node **bundle = r->bundles[node->id].items;
    if (!bundle) return false;
    bundle[0] = firth_mapped(r, node->inputs[0]);
    bundle[1] = firth_mapped(r, node->inputs[node->input_count - 1]);
    return true;
}

bool firth_sink_write(firth_rebuild *r, const firth_construct *branch) {
    const firth_node *writes[2] = {last_write(r, branch, 0), last_write(r, branch, 1)};
    const firth_node *phi = writes[0] && writes[1] ? phi_of(r, branch, writes) : NULL;
    if (!phi || !is_same_element(r, writes[0], writes[1])) return false;
    for (int side = 0; side < 2; side++)
        r->bundles[writes[side]->id] =
            (firth_nodes){.items = FIRTH_NEW_ARRAY(r->scratch, firth_node *, 2), .count = 2};
    firth_copy_construct(r, branch);

    firth_node *inputs[FIRTH_MAX_RANK + 2];
    inputs[0] = r->bundles[phi->id].items[0];
    for (int i = 1; i <= phi->rank; i++)
        inputs[i] = compute_again(r, branch, firth_input(r, writes[0], i));
    inputs[phi->rank + 1] = r->bundles[phi->id].items[1];
    r->bundles[phi->id] = (firth_nodes){0};
    r->map[phi->id] = firth_clone(r, writes[0], inputs);
    return true;
}

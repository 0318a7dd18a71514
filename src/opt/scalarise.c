/* Scalar replacement: with `float t[3]` only ever used as t[0], t[1] and t[2], each version of t
 * is three values, and each of its Phis three Phis. An element that was never written is 0. */
#include "opt/passes.h"
#include "opt/rebuild.h"
#include "opt/storage.h"

static bool is_access(const firth_node *node) {
    return node->op == FIRTH_READ || node->op == FIRTH_WRITE;
}

/* Which element of a small array is accessed, or -1. */
static int element_of(const firth_rebuild *r, const firth_node *access,
                      const firth_family *family) {
    const firth_node *shape = family->origins.items[0];
    int64_t flat = 0;
    for (int axis = 0; axis < shape->rank; axis++) {
        const firth_node *index = firth_input(r, access, 1 + axis);
        if (index->op != FIRTH_CONSTANT) return -1;
        int64_t value = index->constant.integer;
        if (value < -family->small_size || value > family->small_size) return -1;
        flat = flat * shape->inputs[axis]->constant.integer + value;
    }
    return flat >= 0 && flat < family->small_size ? (int)flat : -1;
}

static void choose_arrays(firth_rebuild *r) {
    firth_family **families = firth_find_families(r->scratch, r->from);
    for (int id = 0; id < r->from->nodes.count; id++) {
        const firth_node *node = firth_old_node(r, id);
        if (!firth_is_live(r, id) || !is_access(node)) continue;
        firth_family *family = families[node->inputs[0]->id];
        if (family->small_size && element_of(r, node, family) < 0) family->small_size = 0;
    }
    r->hooks.data = (void *)families;
}

static bool replace_array(firth_rebuild *r, const firth_node *node) {
    if (node->op != FIRTH_ALLOCATE && !is_access(node)) return false;
    firth_family **families = (firth_family **)r->hooks.data;
    const firth_node *array = is_access(node) ? firth_input(r, node, 0) : node;
    const firth_family *family = families[array->id];
    if (!family->small_size) return false;
    if (node->op == FIRTH_READ) {
        r->map[node->id] = r->bundles[array->id].items[element_of(r, node, family)];
        return true;
    }
    firth_node **elements = FIRTH_NEW_ARRAY(r->scratch, firth_node *, family->small_size);
    for (int i = 0; i < family->small_size; i++)
        elements[i] =
            array == node ? firth_number(r->to, node->type, 0) : r->bundles[array->id].items[i];
    if (node->op == FIRTH_WRITE)
        elements[element_of(r, node, family)] = firth_mapped(r, node->inputs[1 + node->rank]);
    r->bundles[node->id] = (firth_nodes){.items = elements, .count = family->small_size};
    r->changed = true;
    return true;
}

/* One array may hold the indices of another, hence the rounds. */
const firth_graph *firth_scalarise(const firth_graph *g) {
    return firth_rewrite_fully(g, (firth_hooks){.prepare = choose_arrays, .node = replace_array});
}

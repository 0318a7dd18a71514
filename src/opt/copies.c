/* Copy forwarding: after `for k: t[k] = x[n][k]`, a read of t[j] becomes one of x[n][j], and t is
 * dropped if that was its only use. The copy must fill t, and x must not change before the read. */
#include "opt/passes.h"
#include "opt/rebuild.h"
#include "opt/storage.h"

enum { MOST_INDEX_NODES = 256 };

typedef struct facts {
    firth_family **families;
    firth_nodes *heirs; /* by id: the Writes and merges that take the version over */
} facts;

typedef struct copy {
    firth_span span;                           /* of the outermost fork */
    const firth_node *indices[FIRTH_MAX_RANK]; /* for each axis, its ThreadID or NULL */
    const firth_node *read, *use;
} copy;

static void find_facts(firth_rebuild *r) {
    facts *f = r->hooks.data = FIRTH_NEW(r->scratch, facts);
    *f = (facts){firth_find_families(r->scratch, r->from),
                 FIRTH_NEW_ARRAY(r->scratch, firth_nodes, r->from->nodes.count)};
    FIRTH_EACH (each, r->from->nodes) {
        const firth_node *node = *each;
        if (!firth_is_live(r, node->id) || (node->op != FIRTH_WRITE && !firth_is_merge(node)))
            continue;
        for (int i = 0; i < node->input_count; i++)
            if (node->inputs[i]->rank)
                FIRTH_PUSH(r->scratch, f->heirs[firth_input(r, node, i)->id], *each);
    }
}

static const firth_node *only_origin(const firth_rebuild *r, const firth_node *array) {
    const firth_family *family = ((const facts *)r->hooks.data)->families[array->id];
    return family->origins.count == 1 ? family->origins.items[0] : NULL;
}

/* From the copy to its use. */
static bool stays(const firth_rebuild *r, const copy *c, const firth_node *array) {
    const firth_node *origin = only_origin(r, array);
    FIRTH_EACH (heir, ((const facts *)r->hooks.data)->heirs[array->id])
        if (firth_is_within((firth_span){c->span.first, c->use->id}, *heir)) return false;
    return origin &&
           (origin->op != FIRTH_PARAMETER || r->from->parameters.items[origin->index].is_restrict);
}

static int axis_of(const copy *c, const firth_node *node) {
    for (int axis = 0; axis < FIRTH_MAX_RANK; axis++)
        if (c->indices[axis] == node) return axis;
    return -1;
}

static bool is_repeatable(const firth_rebuild *r, const copy *c, const firth_node *node,
                          int *budget) {
    if (node->rank)
        return node->op == FIRTH_TABLE || (node->id < c->span.first && stays(r, c, node));
    if (node->op == FIRTH_CONSTANT || node->id < c->span.first || axis_of(c, node) >= 0)
        return true;
    if (--*budget < 0 || (node->op != FIRTH_READ && (!firth_is_arithmetic(node) || node->control)))
        return false;
    for (int i = 0; i < node->input_count; i++)
        if (!is_repeatable(r, c, firth_input(r, node, i), budget)) return false;
    return true;
}

/* Does the write, inside `depth` forks, reach each element of its array once? */
static bool fills(const firth_rebuild *r, const firth_node *write, int depth, copy *c) {
    const firth_node *origin = only_origin(r, write);
    if (!origin || origin->op != FIRTH_ALLOCATE) return false;
    for (int axis = 0; axis < write->rank; axis++) {
        const firth_node *index = firth_input(r, write, 1 + axis),
                         *extent = firth_input(r, origin, axis);
        if (firth_is_constant(index, 0) && firth_is_constant(extent, 1)) continue;
        if (index->op != FIRTH_THREAD_ID || !firth_is_within(c->span, index) ||
            axis_of(c, index) >= 0 || !firth_is_constant(firth_input(r, index->control, 0), 0) ||
            firth_input(r, index->control, 1) != extent)
            return false;
        c->indices[axis] = index;
        depth--;
    }
    return depth == 0;
}

static bool match_copy(const firth_rebuild *r, const firth_node *use, copy *c) {
    const firth_node *array = firth_input(r, use, 0);
    if (array->op != FIRTH_REDUCE || use->id < r->outline.owner[array->id]->whole.end) return false;
    *c = (copy){.span = r->outline.owner[array->id]->whole, .use = use};
    int depth = 0, budget = MOST_INDEX_NODES;
    for (; array->op == FIRTH_REDUCE; depth++) {
        const firth_node *next = firth_input(r, array, 1);
        if (next->id <= array->id || !next->input_count || firth_input(r, next, 0) != array)
            return false;
        array = next;
    }
    if (array->op != FIRTH_WRITE || !fills(r, array, depth, c)) return false;
    c->read = firth_input(r, array, array->input_count - 1);
    return c->read->op == FIRTH_READ && is_repeatable(r, c, c->read, &budget);
}

static firth_node *repeat(firth_rebuild *r, const copy *c, const firth_node *node) {
    int axis = axis_of(c, node);
    if (axis >= 0)
        return firth_convert(r->to, FIRTH_I64, firth_mapped(r, c->use->inputs[1 + axis]));
    if (node->op == FIRTH_CONSTANT || node->id < c->span.first) return firth_mapped(r, node);
    firth_node *inputs[FIRTH_MAX_RANK + 1];
    for (int i = 0; i < node->input_count; i++)
        inputs[i] = repeat(r, c, firth_input(r, node, i));
    return firth_clone(r, node, inputs);
}

static bool forward_read(firth_rebuild *r, const firth_node *node) {
    copy c;
    if (node->op != FIRTH_READ || !match_copy(r, node, &c)) return false;
    r->map[node->id] = repeat(r, &c, c.read);
    return r->changed = true;
}

const firth_graph *firth_forward_copies(const firth_graph *g) {
    return firth_rewrite_fully(g, (firth_hooks){.prepare = find_facts, .node = forward_read});
}

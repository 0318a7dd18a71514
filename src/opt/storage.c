#include "opt/storage.h"

#include "ir/outline.h"

enum { MOST_SCALARS = 64 };

static int find_root(int *parent, int id) {
    while (parent[id] != id)
        id = parent[id] = parent[parent[id]];
    return id;
}

static bool links_versions(const firth_node *node) {
    if (node->op == FIRTH_CALL) return true;
    return node->rank &&
           (node->op == FIRTH_WRITE || node->op == FIRTH_RESULT || firth_is_merge(node));
}

static int *link_versions(firth_arena *arena, firth_nodes nodes) {
    int *parent = FIRTH_NEW_ARRAY(arena, int, nodes.count);
    for (int id = 0; id < nodes.count; id++)
        parent[id] = id;
    FIRTH_EACH (node, nodes) {
        if (!links_versions(*node)) continue;
        for (int i = 0; i < (*node)->input_count; i++) {
            const firth_node *input = (*node)->inputs[i];
            if (!input->rank && input->op != FIRTH_CALL) continue;
            int root = find_root(parent, input->id);
            parent[find_root(parent, (*node)->id)] = root;
        }
    }
    return parent;
}

/* 0 unless `origin` is small, and shaped like `first`. */
static int small_size(const firth_node *origin, const firth_node *first) {
    if (origin->op != FIRTH_ALLOCATE || origin->rank != first->rank) return 0;
    int size = 1;
    for (int axis = 0; axis < origin->rank; axis++) {
        if (origin->inputs[axis]->op != FIRTH_CONSTANT) return 0;
        int64_t extent = origin->inputs[axis]->constant.integer;
        if (extent < 1 || extent > MOST_SCALARS / size) return 0;
        if (!firth_is_constant(first->inputs[axis], extent)) return 0;
        size *= (int)extent;
    }
    return size;
}

static void add_origin(firth_arena *arena, firth_family *family, firth_node *origin) {
    bool could_be_small = family->origins.count == 0 || family->small_size;
    FIRTH_PUSH(arena, family->origins, origin);
    family->small_size = could_be_small ? small_size(origin, family->origins.items[0]) : 0;
}

firth_family **firth_find_families(firth_arena *arena, const firth_graph *g) {
    firth_nodes nodes = g->nodes;
    int *parent = link_versions(arena, nodes);
    firth_family **by_root = FIRTH_NEW_ARRAY(arena, firth_family *, nodes.count);
    firth_family **families = FIRTH_NEW_ARRAY(arena, firth_family *, nodes.count);
    FIRTH_EACH (node, nodes) {
        if (!(*node)->rank) continue;
        int root = find_root(parent, (*node)->id);
        if (!by_root[root]) by_root[root] = FIRTH_NEW(arena, firth_family);
        families[(*node)->id] = by_root[root];
        if (!links_versions(*node)) add_origin(arena, by_root[root], *node);
    }
    FIRTH_EACH (node, nodes) {
        if ((*node)->op == FIRTH_RESULT && (*node)->rank) families[(*node)->id]->small_size = 0;
        if ((*node)->op != FIRTH_CALL && (*node)->op != FIRTH_RETURN) continue;
        for (int i = 0; i < (*node)->input_count; i++)
            if ((*node)->inputs[i]->rank) families[(*node)->inputs[i]->id]->small_size = 0;
    }
    return families;
}

#include "flow/digraph.h"

enum { ALONG = 1, AGAINST = 2 };

/* A depth-first search. */
typedef struct search {
    const firth_digraph *g;
    firth_numbers *arcs; /* for each vertex, those still to follow */
    int *root;           /* from 1; 0 until the vertex is reached */
    int *way_in, *depth;
    firth_numbers finished;
} search;

static search start_search(const firth_digraph *g, int ways) {
    search s = {g,
                FIRTH_NEW_ARRAY(g->arena, firth_numbers, g->count),
                FIRTH_NEW_ARRAY(g->arena, int, g->count),
                FIRTH_NEW_ARRAY(g->arena, int, g->count),
                FIRTH_NEW_ARRAY(g->arena, int, g->count),
                {0}};
    for (int i = 0; i < g->arcs.count; i++) {
        if (ways & ALONG) FIRTH_PUSH(g->arena, s.arcs[g->arcs.items[i].from], i);
        if (ways & AGAINST) FIRTH_PUSH(g->arena, s.arcs[g->arcs.items[i].to], i);
    }
    return s;
}

static int across(const firth_digraph *g, int arc, int vertex) {
    return g->arcs.items[arc].from + g->arcs.items[arc].to - vertex;
}

static void search_from(search *s, int root, int number) {
    s->root[root] = number;
    for (int at = root;;) {
        if (!s->arcs[at].count) {
            FIRTH_PUSH(s->g->arena, s->finished, at);
            if (at == root) return;
            at = across(s->g, s->way_in[at], at);
            continue;
        }
        int arc = s->arcs[at].items[--s->arcs[at].count], next = across(s->g, arc, at);
        if (s->root[next]) continue;
        s->root[next] = number;
        s->way_in[next] = arc;
        s->depth[next] = s->depth[at] + 1;
        at = next;
    }
}

/* Searches from each root in turn, last to first; or without any, from each vertex. */
static firth_clusters search_all(search *s, const firth_numbers *roots) {
    const firth_digraph *g = s->g;
    firth_clusters found = {.of = FIRTH_NEW_ARRAY(g->arena, int, g->count)};
    found.sets.items = FIRTH_NEW_ARRAY(g->arena, firth_numbers, g->count);
    found.sets.capacity = g->count;
    for (int i = 0; i < g->count; i++) {
        int root = roots ? roots->items[g->count - 1 - i] : i;
        if (!s->root[root]) search_from(s, root, ++found.sets.count);
    }
    for (int i = 0; i < g->count; i++) {
        found.of[i] = s->root[i] - 1;
        FIRTH_PUSH(g->arena, found.sets.items[found.of[i]], i);
    }
    return found;
}

/* Kosaraju's two searches. The first starts from the last vertex, which keeps the given order where
 * the arcs allow. */
firth_clusters firth_find_circles(const firth_digraph *g) {
    search forwards = start_search(g, ALONG), backwards = start_search(g, AGAINST);
    for (int root = g->count - 1; root >= 0; root--)
        if (!forwards.root[root]) search_from(&forwards, root, 1);
    return search_all(&backwards, &forwards.finished);
}

firth_clusters firth_find_islands(const firth_digraph *g) {
    search s = start_search(g, ALONG | AGAINST);
    return search_all(&s, NULL);
}

/* An arc of the search's tree is a bridge unless some other arc leads from below it to above. */
const bool *firth_find_bridges(const firth_digraph *g) {
    search s = start_search(g, ALONG | AGAINST);
    search_all(&s, NULL);
    int *crossings = FIRTH_NEW_ARRAY(g->arena, int, g->count);
    FIRTH_EACH (arc, g->arcs) {
        int sign = s.depth[arc->from] > s.depth[arc->to] ? 1 : -1;
        crossings[arc->from] += sign;
        crossings[arc->to] -= sign;
    }
    bool *is_bridge = FIRTH_NEW_ARRAY(g->arena, bool, g->arcs.count);
    FIRTH_EACH (vertex, s.finished) {
        if (!s.depth[*vertex]) continue;
        is_bridge[s.way_in[*vertex]] = crossings[*vertex] == 1;
        crossings[across(g, s.way_in[*vertex], *vertex)] += crossings[*vertex];
    }
    return is_bridge;
}

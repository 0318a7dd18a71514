#include "ir/outline.h"

static firth_span merges_from(const firth_graph *g, int first) {
    int end = first;
    while (end < g->nodes.count && firth_is_merge(g->nodes.items[end]))
        end++;
    return (firth_span){first, end};
}

static firth_construct *begin(firth_arena *arena, const firth_graph *g, firth_node *head) {
    firth_construct *c = FIRTH_NEW(arena, firth_construct);
    c->head = head;
    c->whole.first = head->id;
    if (head->op == FIRTH_IF) {
        c->kind = FIRTH_IS_BRANCH;
        c->test = head;
        c->parts[0].first = head->id + 2;
    } else {
        c->kind = head->op == FIRTH_FORK ? FIRTH_IS_FORK : FIRTH_IS_LOOP;
        c->phis = merges_from(g, head->id + (head->op == FIRTH_FORK ? 2 : 1));
        c->parts[FIRTH_HEADER] = c->parts[FIRTH_BODY] = (firth_span){c->phis.end, c->phis.end};
    }
    return c;
}

/* Takes in one of the construct's own control nodes. */
static void advance(const firth_graph *g, firth_construct *c, firth_node *node) {
    int id = node->id;
    if (node->op == FIRTH_PROJECTION && node->index == 0) return;
    if (node->op == FIRTH_IF) {
        c->test = node;
        c->parts[FIRTH_HEADER].end = id;
        c->parts[FIRTH_BODY].first = id + 2;
    } else if (node->op == FIRTH_PROJECTION && c->kind == FIRTH_IS_BRANCH) {
        c->parts[0].end = id;
        c->parts[1].first = id + 1;
    } else {
        c->parts[1].end = id;
        if (c->kind == FIRTH_IS_BRANCH) c->phis = merges_from(g, id + 1);
        c->whole.end = c->kind == FIRTH_IS_BRANCH ? c->phis.end : id + 1;
    }
}

firth_outline firth_outline_graph(firth_arena *arena, const firth_graph *g) {
    firth_outline outline = {FIRTH_NEW_ARRAY(arena, const firth_construct *, g->nodes.count)};
    firth_construct *open = NULL;
    for (int id = 0; id < g->nodes.count; id++) {
        firth_node *node = g->nodes.items[id];
        if (firth_is_head(node)) {
            firth_construct *inner = begin(arena, g, node);
            inner->parent = open;
            open = inner;
        } else if (open && firth_is_control(node)) {
            advance(g, open, node);
        }
        outline.owner[id] = open;
        if (open && open->whole.end == id + 1) open = (firth_construct *)open->parent;
    }
    return outline;
}

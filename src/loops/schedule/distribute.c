/* Distribution: the strongly connected components of the dependence graph can each have their own
 * loops. Statements that share a private variable stay together while a loop that it is private to
 * is open, since it has storage for one trip only. */
#include "loops/schedule/part.h"

typedef struct graph {
    int count;
    bool *reaches; /* [from][to] */
} graph;

static bool *arc(const graph *g, int from, int to) {
    return &g->reaches[from * g->count + to];
}

static bool is_tied(const firth_part *part, const firth_statement *a, const firth_statement *b) {
    FIRTH_EACH (x, a->accesses) {
        const firth_variable *variable = x->element->variable;
        if (firth_private_depth(part, variable) <= __builtin_ctz(~part->placed)) continue;
        FIRTH_EACH (y, b->accesses)
            if (y->element->variable == variable) return true;
    }
    return false;
}

static graph closure(const firth_part *part) {
    const firth_piece *pieces = part->pieces.items;
    int n = part->pieces.count;
    graph g = {n, FIRTH_NEW_ARRAY(part->code->arena, bool, (size_t)n *(size_t)n)};
    FIRTH_EACH (edge, part->edges)
        *arc(&g, (int)(firth_piece_of(part, (*edge)->dependence.source) - pieces),
             (int)(firth_piece_of(part, (*edge)->dependence.sink) - pieces)) = true;
    for (int a = 0; a < n; a++)
        for (int b = 0; b < n; b++)
            *arc(&g, a, b) |= a == b || is_tied(part, pieces[a].statement, pieces[b].statement);
    for (int via = 0; via < n; via++)
        for (int a = 0; a < n; a++)
            for (int b = 0; b < n && *arc(&g, a, via); b++)
                *arc(&g, a, b) |= *arc(&g, via, b);
    return g;
}

static bool is_ready(const graph *g, const bool *done, int piece) {
    for (int other = 0; other < g->count; other++)
        if (!done[other] && *arc(g, other, piece) && !*arc(g, piece, other)) return false;
    return !done[piece];
}

firth_parts firth_distribute(const firth_part *part) {
    firth_arena *arena = part->code->arena;
    graph g = closure(part);
    bool *done = FIRTH_NEW_ARRAY(arena, bool, g.count);
    bool *members = FIRTH_NEW_ARRAY(arena, bool, g.count);
    firth_parts components = {0};
    for (int first = 0; first < g.count;) {
        if (!is_ready(&g, done, first)) {
            first++;
            continue;
        }
        for (int other = 0; other < g.count; other++) {
            members[other] = *arc(&g, first, other) && *arc(&g, other, first);
            done[other] |= members[other];
        }
        FIRTH_PUSH(arena, components, firth_select_pieces(part, members));
        first = 0;
    }
    return components;
}

#include "loops/schedule/part.h"

#include <isl/constraint.h>
#include <isl/space.h>

static firth_edge *new_edge(firth_code *c, firth_dependence dependence) {
    firth_edge *edge = FIRTH_NEW(c->arena, firth_edge);
    edge->dependence = dependence;
    return edge;
}

firth_part firth_whole(firth_nest *nest, const firth_goal *goal, firth_dependences dependences) {
    firth_code *c = nest->poly->code;
    firth_part part = {nest, nest->poly, c, goal, .is_reordered = FIRTH_NEW(c->arena, bool)};
    bool *runs = FIRTH_NEW_ARRAY(c->arena, bool, nest->statements.count);
    FIRTH_EACH (each, nest->statements) {
        runs[part.pieces.count] = !firth_set_is_empty(isl_set_copy((*each)->domain));
        FIRTH_PUSH(c->arena, part.pieces, (firth_piece){*each, (*each)->step, (*each)->domain});
    }
    FIRTH_EACH (dependence, dependences)
        FIRTH_PUSH(c->arena, part.edges, new_edge(c, *dependence));
    return firth_select_pieces(&part, runs);
}

const firth_piece *firth_piece_of(const firth_part *part, const firth_statement *statement) {
    FIRTH_EACH (piece, part->pieces)
        if (piece->statement == statement) return piece;
    return NULL;
}

static firth_part emptied(const firth_part *part) {
    firth_part empty = *part;
    empty.pieces.items = NULL;
    empty.edges.items = NULL;
    empty.pieces.count = empty.edges.count = 0;
    return empty;
}

firth_part firth_select_pieces(const firth_part *part, const bool *keep) {
    firth_part kept = emptied(part);
    for (int i = 0; i < part->pieces.count; i++)
        if (keep[i]) FIRTH_PUSH(part->code->arena, kept.pieces, part->pieces.items[i]);
    FIRTH_EACH (edge, part->edges)
        if (firth_piece_of(&kept, (*edge)->dependence.source) &&
            firth_piece_of(&kept, (*edge)->dependence.sink))
            FIRTH_PUSH(part->code->arena, kept.edges, *edge);
    return kept;
}

firth_part firth_unite(const firth_part *whole, const firth_part *a, const firth_part *b) {
    bool *keep = FIRTH_NEW_ARRAY(whole->code->arena, bool, whole->pieces.count);
    for (int i = 0; i < whole->pieces.count; i++) {
        const firth_statement *statement = whole->pieces.items[i].statement;
        keep[i] = firth_piece_of(a, statement) || firth_piece_of(b, statement);
    }
    return firth_select_pieces(whole, keep);
}

static void add_narrowed_edge(firth_part *part, const firth_edge *edge, isl_map *pairs) {
    firth_dependence narrowed = edge->dependence;
    narrowed.pairs = firth_keep_map(part->poly, pairs);
    if (!firth_map_is_empty(isl_map_copy(pairs)))
        FIRTH_PUSH(part->code->arena, part->edges, new_edge(part->code, narrowed));
}

firth_part firth_select_instances(const firth_part *part, isl_set **domains) {
    firth_part kept = emptied(part);
    for (int i = 0; i < part->pieces.count; i++) {
        firth_piece piece = part->pieces.items[i];
        piece.domain = firth_keep_set(part->poly, isl_set_coalesce(isl_set_intersect(
                                                      domains[i], isl_set_copy(piece.domain))));
        if (!firth_set_is_empty(isl_set_copy(piece.domain)))
            FIRTH_PUSH(part->code->arena, kept.pieces, piece);
    }
    FIRTH_EACH (edge, part->edges) {
        const firth_piece *source = firth_piece_of(&kept, (*edge)->dependence.source);
        const firth_piece *sink = firth_piece_of(&kept, (*edge)->dependence.sink);
        if (!source || !sink) continue;
        isl_map *pairs = isl_map_copy((*edge)->dependence.pairs);
        pairs = isl_map_intersect_domain(pairs, isl_set_copy(source->domain));
        add_narrowed_edge(&kept, *edge, isl_map_intersect_range(pairs, isl_set_copy(sink->domain)));
    }
    return kept;
}

firth_vocabulary firth_vocabulary_of(const firth_part *part, const firth_piece *piece) {
    return (firth_vocabulary){piece->statement->indices, part->nest->changed, false};
}

isl_set *firth_bound_domain(const firth_part *part, const firth_piece *piece) {
    return isl_set_bind(isl_set_copy(piece->domain),
                        firth_tuple(part->poly, piece->statement->indices));
}

isl_set *firth_instances_where(const firth_part *part, const firth_piece *piece, isl_set *where) {
    return isl_set_unbind_params(where, firth_tuple(part->poly, piece->statement->indices));
}

firth_part firth_select_range(const firth_part *part, firth_node *low, firth_node *position,
                              firth_node *end) {
    isl_set **domains = FIRTH_NEW_ARRAY(part->code->arena, isl_set *, part->pieces.count);
    for (int i = 0; i < part->pieces.count; i++) {
        const firth_piece *piece = &part->pieces.items[i];
        firth_vocabulary v = firth_vocabulary_of(part, piece);
        domains[i] =
            firth_instances_where(part, piece, firth_between(part->poly, &v, low, position, end));
    }
    return firth_select_instances(part, domains);
}

unsigned firth_signs(firth_edge *edge, int depth) {
    const firth_dependence *d = &edge->dependence;
    if (depth <= d->level) return depth == d->level ? FIRTH_FORWARD : FIRTH_LEVEL;
    if (edge->signs[depth]) return edge->signs[depth];
    isl_map *by_sign[] = {
        isl_map_order_lt(isl_map_copy(d->pairs), isl_dim_in, depth, isl_dim_out, depth),
        isl_map_equate(isl_map_copy(d->pairs), isl_dim_in, depth, isl_dim_out, depth),
        isl_map_order_gt(isl_map_copy(d->pairs), isl_dim_in, depth, isl_dim_out, depth)};
    for (int sign = 0; sign < 3; sign++)
        if (!firth_map_is_empty(by_sign[sign])) edge->signs[depth] |= 1U << sign;
    return edge->signs[depth];
}

isl_map *firth_position_map(const firth_part *part, const firth_statement *statement,
                            firth_node *position) {
    firth_vocabulary v = {statement->indices, part->nest->changed, false};
    return isl_set_unbind_params_insert_domain(
        isl_set_from_pw_aff(firth_affine(part->poly, &v, position)),
        firth_tuple(part->poly, statement->indices));
}

unsigned firth_signs_between(const firth_part *part, const firth_edge *edge, firth_node *at_source,
                             firth_node *at_sink) {
    const firth_dependence *d = &edge->dependence;
    isl_map *pairs = isl_map_apply_domain(isl_map_copy(d->pairs),
                                          firth_position_map(part, d->source, at_source));
    pairs = isl_map_apply_range(pairs, firth_position_map(part, d->sink, at_sink));
    firth_edge along = {.dependence = {.level = -1, .pairs = pairs}};
    unsigned signs = firth_signs(&along, 0);
    isl_map_free(pairs);
    return signs;
}

firth_part firth_inside(const firth_part *part, int depth) {
    firth_part inner = emptied(part);
    inner.pieces = part->pieces;
    inner.placed |= 1U << depth;
    FIRTH_EACH (edge, part->edges) {
        unsigned signs = firth_signs(*edge, depth);
        if (signs == FIRTH_LEVEL)
            FIRTH_PUSH(part->code->arena, inner.edges, *edge);
        else if (signs & FIRTH_LEVEL)
            add_narrowed_edge(&inner, *edge,
                              isl_map_equate(isl_map_copy((*edge)->dependence.pairs), isl_dim_in,
                                             depth, isl_dim_out, depth));
    }
    return inner;
}

firth_variables firth_open_indices(const firth_part *part, const firth_piece *piece) {
    firth_variables open = {0};
    for (int depth = 0; depth < piece->statement->depth; depth++)
        if (firth_is_open(part, piece, depth))
            FIRTH_PUSH(part->code->arena, open, piece->statement->indices.items[depth]);
    return open;
}

int firth_open_count(const firth_part *part, const firth_piece *piece) {
    return piece->statement->depth - __builtin_popcount(part->placed);
}

firth_block firth_steps_of(const firth_part *part) {
    firth_block steps = {0};
    FIRTH_EACH (piece, part->pieces)
        FIRTH_PUSH(part->code->arena, steps, piece->step);
    return steps;
}

firth_variables firth_private_arrays(const firth_part *part, int depth) {
    firth_variables arrays = {0};
    FIRTH_EACH (piece, part->pieces)
        FIRTH_EACH (access, piece->statement->accesses)
            if (access->element->input_count &&
                firth_private_depth(part, access->element->variable) > depth)
                firth_include(part->code, &arrays, access->element->variable);
    return arrays;
}

int firth_common_depth(const firth_part *part) {
    return firth_shared_depth(part->pieces.items[0].statement,
                              part->pieces.items[part->pieces.count - 1].statement);
}

int firth_first_open(const firth_part *part) {
    int depth = __builtin_ctz(~part->placed);
    return depth < firth_common_depth(part) ? depth : -1;
}

int firth_private_depth(const firth_part *part, const firth_variable *variable) {
    return firth_is_among(part->expanded, variable)
               ? 0
               : firth_tally(&part->nest->private_depths, variable);
}

typedef struct coupling {
    int depth;
    unsigned others;
    bool is_found;
} coupling;

static isl_stat couples(isl_constraint *constraint, void *data) {
    coupling *c = data;
    if (isl_constraint_involves_dims(constraint, isl_dim_set, (unsigned)c->depth, 1))
        for (unsigned other = 0; c->others >> other; other++)
            c->is_found |= (c->others >> other & 1U) &&
                           isl_constraint_involves_dims(constraint, isl_dim_set, other, 1);
    isl_constraint_free(constraint);
    return isl_stat_ok;
}

static isl_stat has_coupling(isl_basic_set *set, void *data) {
    set = isl_basic_set_remove_divs(set);
    isl_stat status = isl_basic_set_foreach_constraint(set, couples, data);
    isl_basic_set_free(set);
    return status;
}

bool firth_is_coupled(const firth_part *part, const firth_piece *piece, int depth) {
    unsigned all = (1U << piece->statement->depth) - 1;
    coupling c = {depth, all & ~part->placed & ~(1U << depth), false};
    return isl_set_foreach_basic_set(piece->domain, has_coupling, &c) != isl_stat_ok || c.is_found;
}

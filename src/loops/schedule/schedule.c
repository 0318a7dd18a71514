/* The scheduler works from the outside in. It splits a part as far as its dependences allow, joins
 * again the neighbours that want the same loop in the same style, and places one loop around each.
 * Every choice is legal by construction, and the source's own order is always among them. */
#include "loops/schedule/schedule.h"

#include "loops/products/contraction.h"

#include <isl/space.h>

#include <string.h>

firth_tree *firth_new_tree(const firth_part *part, firth_tree_kind kind) {
    firth_tree *tree = FIRTH_NEW(part->code->arena, firth_tree);
    *tree = (firth_tree){
        .kind = kind, .part = *part, .in_threads = part->in_threads, .in_vector = part->in_vector};
    return tree;
}

firth_tree *firth_new_band(const firth_part *part, int depth, firth_node *position,
                           firth_style style, firth_tree *child) {
    firth_tree *band = firth_new_tree(part, FIRTH_BAND);
    band->position = position;
    band->loop = firth_loop_at(part, depth);
    band->style = style;
    FIRTH_PUSH(part->code->arena, band->children, child);
    band->declared = firth_private_arrays(part, depth);
    return band;
}

firth_tree *firth_new_leaf(const firth_part *part, firth_block code) {
    firth_poly *p = part->poly;
    firth_tree *leaf = firth_new_tree(part, FIRTH_LEAF);
    leaf->code = code;
    const firth_statement *first = part->pieces.items[0].statement;
    for (int depth = 0; depth < first->depth; depth++)
        if (part->placed >> depth & 1U)
            FIRTH_PUSH(part->code->arena, leaf->indices, first->indices.items[depth]);
    isl_set *where = isl_set_empty(isl_space_params_alloc(p->isl, 0));
    FIRTH_EACH (piece, part->pieces)
        where = isl_set_union(where, firth_for_some(p, firth_bound_domain(part, piece),
                                                    firth_open_indices(part, piece)));
    leaf->where = firth_keep_set(p, isl_set_coalesce(where));
    return leaf;
}

static void note_dependence(const firth_part *part, int depth) {
    firth_code *c = part->code;
    FIRTH_EACH (edge, part->edges) {
        if (firth_signs(*edge, depth) == FIRTH_LEVEL || part->in_tile) continue;
        const firth_variable *variable = (*edge)->dependence.variable;
        const char *text = "in order, since trips depend on each other through `%s`";
        firth_add_finding(c, firth_loop_at(part, depth)->location,
                          firth_format(c->arena, text, variable->name));
        return;
    }
}

firth_tree *firth_place_loop(const firth_part *part, firth_choice choice) {
    const firth_step *loop = firth_loop_at(part, choice.depth);
    if (!choice.style.is_independent && !choice.style.vector) note_dependence(part, choice.depth);
    if (choice.depth != firth_first_open(part) && !part->in_tile)
        firth_add_note(part->code, loop->location, "moved outwards");
    firth_part inner = firth_inside(part, choice.depth);
    inner.in_threads |= choice.style.threads;
    inner.in_vector |= choice.style.vector;
    return firth_new_band(part, choice.depth, firth_value_of(part->code, loop->variable),
                          choice.style, firth_schedule(&inner));
}

static firth_tree *schedule_in_sequence(const firth_part *part, firth_parts parts,
                                        firth_tree *(*schedule)(const firth_part *)) {
    firth_tree *sequence = firth_new_tree(part, FIRTH_SEQUENCE);
    int latest = -1;
    FIRTH_EACH (each, parts) {
        *part->is_reordered |= each->pieces.items[0].statement->order < latest;
        latest = each->pieces.items[each->pieces.count - 1].statement->order;
        FIRTH_PUSH(part->code->arena, sequence->children, schedule(each));
    }
    return sequence->children.count == 1 ? sequence->children.items[0] : sequence;
}

/* Pieces that share no open loop only depend on earlier ones. */
static firth_parts split_by_outer_loop(const firth_part *part) {
    firth_parts runs = {0};
    int depth = __builtin_ctz(~part->placed);
    for (int first = 0, end; first < part->pieces.count; first = end) {
        const firth_piece *pieces = part->pieces.items;
        bool *members = FIRTH_NEW_ARRAY(part->code->arena, bool, part->pieces.count);
        members[first] = true;
        for (end = first + 1;
             end < part->pieces.count &&
             firth_shared_depth(pieces[first].statement, pieces[end].statement) > depth;
             end++)
            members[end] = true;
        FIRTH_PUSH(part->code->arena, runs, firth_select_pieces(part, members));
    }
    return runs;
}

firth_tree *firth_schedule_as_written(const firth_part *part) {
    int depth = part->pieces.count ? firth_first_open(part) : -1;
    if (depth < 0 && part->pieces.count <= 1) return firth_schedule(part);
    if (depth < 0)
        return schedule_in_sequence(part, split_by_outer_loop(part), firth_schedule_as_written);
    firth_part inner = firth_inside(part, depth);
    firth_variable *index = part->pieces.items[0].statement->indices.items[depth];
    firth_style style = {.is_independent = firth_carried_by(part, depth) == FIRTH_NOTHING};
    return firth_new_band(part, depth, firth_value_of(part->code, index), style,
                          firth_schedule_as_written(&inner));
}

firth_tree *firth_schedule_by_engine(const firth_part *part, const char *engine) {
    firth_tree *tree = strcmp(engine, "product") == 0     ? firth_schedule_contraction(part)
                       : strcmp(engine, "wavefront") == 0 ? firth_schedule_wavefront(part)
                                                          : NULL;
    if (tree && tree->kind == FIRTH_LEAF) tree->engine = engine;
    return tree;
}

static firth_tree *schedule_cluster(const firth_part *part) {
    firth_tree *tree = NULL;
    if (part->goal->is_for_gpu) {
        if (!firth_independent_loops(part)) tree = firth_schedule_pivot(part);
        return tree ? tree : firth_place_loop(part, firth_choose(part));
    }
    if (!part->in_vector && !part->in_tile && firth_holds_contraction(part) &&
        FIRTH_ASK_OF_PART(part, "product", true, false))
        tree = firth_schedule_by_engine(part, "product");
    if (!tree && !part->in_vector && !part->in_tile) tree = firth_schedule_pivot(part);
    if (tree) return tree;
    firth_choice choice = firth_choose(part);
    if (!part->in_vector && !part->in_tile) {
        if (!choice.uses_vectors) tree = firth_schedule_by_engine(part, "wavefront");
        if (!tree) tree = firth_schedule_tiles(part, choice.innermost);
    }
    return tree ? tree : firth_place_loop(part, choice);
}

static int deepest(const firth_part *part) {
    int depth = 0;
    FIRTH_EACH (piece, part->pieces)
        if (piece->statement->depth > depth) depth = piece->statement->depth;
    return depth;
}

/* Would the part run as well in the joined loop as in its own? One with fewer loops hardly matters.
 */
static bool loses_nothing(const firth_part *part, const firth_part *joined, firth_choice together) {
    if (part->goal->is_for_gpu)
        return firth_independent_loops(part) == firth_independent_loops(joined) &&
               firth_choose(part).style.is_independent == together.style.is_independent;
    if (deepest(part) < deepest(joined)) return true;
    if (!part->in_vector && !part->in_tile && firth_holds_contraction(part)) return false;
    firth_choice alone = firth_choose(part);
    if (alone.depth != together.depth ||
        alone.style.is_independent != together.style.is_independent)
        return false;
    /* Between loops of their own, staying in the cache matters more than how lanes are filled. */
    bool is_outer = deepest(joined) > firth_common_depth(joined) && alone.innermost == alone.depth;
    if (is_outer && together.style.vector) return true;
    if (alone.innermost < 0 || alone.innermost >= firth_common_depth(joined))
        return !together.style.vector || !alone.has_vectors_inside;
    return alone.style.vector == together.style.vector && alone.innermost == together.innermost &&
           alone.uses_vectors == together.uses_vectors;
}

static firth_parts find_clusters(const firth_part *part) {
    enum { NEVER, WHERE_FREE, ALWAYS };
    firth_parts components = firth_distribute(part), clusters = {0};
    FIRTH_EACH (next, components) {
        if (clusters.count) {
            firth_part *last = &clusters.items[clusters.count - 1];
            firth_part joined = firth_unite(part, last, next);
            firth_choice together = firth_choose(&joined);
            int rejoins = FIRTH_ASK_OF_PART(part, "rejoin", WHERE_FREE, NEVER, ALWAYS);
            if (rejoins == ALWAYS ||
                (rejoins == WHERE_FREE && loses_nothing(last, &joined, together) &&
                 loses_nothing(next, &joined, together))) {
                *last = joined;
                continue;
            }
        }
        FIRTH_PUSH(part->code->arena, clusters, *next);
    }
    return clusters;
}

firth_tree *firth_schedule(const firth_part *part) {
    if (!part->pieces.count || firth_poly_failed(part->poly))
        return firth_new_tree(part, FIRTH_SEQUENCE);
    const firth_piece *first = part->pieces.items;
    if (firth_first_open(part) >= 0) {
        if (part->in_vector) return schedule_cluster(part);
        return schedule_in_sequence(part, find_clusters(part), schedule_cluster);
    }
    if (part->pieces.count > 1)
        return schedule_in_sequence(part, split_by_outer_loop(part), firth_schedule);
    firth_tree *leaf = firth_new_leaf(part, firth_single(part->code, first->step));
    leaf->statement = first->statement;
    return leaf;
}

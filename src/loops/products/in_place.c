/* Products that feed on their own results: factorisations, triangular solves, dynamic programs.
 *
 * Each instance belongs to the tile of the element that it writes. If no dependence leads up or to
 * the left, tiles can run in wavefronts. Within a tile, most terms of an update come from tiles
 * that are finished, or not yet begun. Those far terms are an ordinary product. The near ones, and
 * all other statements, keep their order. */
#include "loops/products/contraction.h"

#include "ir/polynomial.h"
#include "loops/cost.h"
#include "poly/axes.h"

#include <isl/space.h>

enum { TILE = 96 };

/* The row and the column of an element, signed so that dependences lead forward. */
typedef struct place {
    firth_node *at[2];
} place;

typedef struct tiling {
    const firth_part *part;
    firth_code *code;
    firth_map places; /* of each statement's result, and of each element */
    int size;         /* of a tile */
    int signs[2];
    bool is_parallel[2];
    firth_variables buffered; /* scalars that cross statements */
    firth_node **corner;      /* of the tile that is being written */
    isl_set *context;
} tiling;

static firth_node *position(const tiling *t, const void *statement_or_element, int axis) {
    const place *found = firth_get(&t->places, statement_or_element);
    return found ? firth_scale(t->code, found->at[axis], t->signs[axis]) : NULL;
}

static void place_elements(tiling *t, const firth_variable *array) {
    firth_code *c = t->code;
    firth_nodes elements = {0};
    FIRTH_EACH (piece, t->part->pieces)
        FIRTH_EACH (access, piece->statement->accesses)
            if (access->element->variable == array) FIRTH_PUSH(c->arena, elements, access->element);
    firth_axes axes = firth_find_axes(c, elements, t->part->nest->changed);
    for (int i = 0; i < elements.count && axes.rank >= 2; i++) {
        firth_node **last = &axes.subscripts[i].at[axes.rank - 2];
        firth_put(&t->places, elements.items[i],
                  firth_duplicate(c->arena, &(place){{last[0], last[1]}}, 1, sizeof(place)));
    }
}

static bool is_same_place(const place *a, const place *b) {
    return a && b && a->at[0] == b->at[0] && a->at[1] == b->at[1];
}

static bool touches(const firth_piece *piece, const firth_variable *variable) {
    FIRTH_EACH (access, piece->statement->accesses)
        if (access->element->variable == variable) return true;
    return false;
}

/* A scalar needs a buffer with an element for each trip that it is private to. */
static bool has_one_trip_for_each_place(const tiling *t, const firth_piece *piece,
                                        const firth_variable *scalar) {
    const place *own = firth_get(&t->places, piece->statement);
    int owners = firth_private_depth(t->part, scalar), open = 0;
    for (int depth = 0; depth < owners; depth++) {
        if (!firth_is_open(t->part, piece, depth)) continue;
        firth_variable *index = piece->statement->indices.items[depth];
        int found = 0;
        for (int axis = 0; axis < 2; axis++) {
            firth_stride stride = firth_classify(firth_slope(t->code, own->at[axis], index));
            firth_node *rest =
                firth_substitute(t->code, own->at[axis], index, firth_index(t->code, 0));
            found += stride == FIRTH_UNIT &&
                     !firth_uses_any(t->code, rest, firth_open_indices(t->part, piece));
        }
        if (!found) return false;
        open++;
    }
    return open > 0;
}

/* A statement that only sets a scalar belongs where that scalar ends up. */
static bool share_place(tiling *t, firth_variable *scalar) {
    const place *shared = NULL;
    int users = 0;
    FIRTH_EACH (piece, t->part->pieces) {
        users += touches(piece, scalar);
        if (!shared && touches(piece, scalar)) shared = firth_get(&t->places, piece->statement);
    }
    if (users == 1 && firth_private_depth(t->part, scalar) > firth_first_open(t->part)) return true;
    FIRTH_EACH (piece, t->part->pieces) {
        if (!touches(piece, scalar)) continue;
        if (!firth_get(&t->places, piece->statement))
            firth_put(&t->places, piece->statement, shared);
        if (!is_same_place(shared, firth_get(&t->places, piece->statement)) ||
            !has_one_trip_for_each_place(t, piece, scalar))
            return false;
    }
    FIRTH_PUSH(t->code->arena, t->buffered, scalar);
    return true;
}

static bool is_placed(const tiling *t, const firth_piece *piece) {
    const place *own = firth_get(&t->places, piece->statement);
    firth_vocabulary v = firth_vocabulary_of(t->part, piece);
    return own && firth_is_affine(t->part->poly, &v, own->at[0]) &&
           firth_is_affine(t->part->poly, &v, own->at[1]);
}

static bool find_places(tiling *t) {
    firth_variables changed = firth_changed_in(t->code, firth_steps_of(t->part));
    FIRTH_EACH (variable, changed)
        if ((*variable)->rank) place_elements(t, *variable);
    FIRTH_EACH (piece, t->part->pieces)
        FIRTH_EACH (access, piece->statement->accesses)
            if (access->is_write && access->element->input_count &&
                !firth_get(&t->places, piece->statement))
                firth_put(&t->places, piece->statement, firth_get(&t->places, access->element));
    FIRTH_EACH (variable, changed)
        if (!(*variable)->rank && (*variable)->role != FIRTH_INDEX && !share_place(t, *variable))
            return false;
    FIRTH_EACH (piece, t->part->pieces)
        if (!is_placed(t, piece)) return false;
    return true;
}

static bool find_signs(tiling *t) {
    for (int axis = 0; axis < 2; axis++) {
        unsigned signs = 0;
        t->signs[axis] = 1;
        FIRTH_EACH (edge, t->part->edges)
            signs |=
                firth_signs_between(t->part, *edge, position(t, (*edge)->dependence.source, axis),
                                    position(t, (*edge)->dependence.sink, axis));
        if (signs & FIRTH_FORWARD && signs & FIRTH_BACKWARD) return false;
        t->signs[axis] = signs & FIRTH_BACKWARD ? -1 : 1;
        t->is_parallel[axis] = !(signs & (FIRTH_FORWARD | FIRTH_BACKWARD));
    }
    return true;
}

static isl_set *between(const tiling *t, const firth_piece *piece, firth_node *low,
                        firth_node *value, firth_node *end) {
    firth_vocabulary v = firth_vocabulary_of(t->part, piece);
    return firth_instances_where(t->part, piece, firth_between(t->part->poly, &v, low, value, end));
}

static firth_part select_tile(const tiling *t) {
    const firth_part *part = t->part;
    isl_set **domains = FIRTH_NEW_ARRAY(t->code->arena, isl_set *, part->pieces.count);
    for (int i = 0; i < part->pieces.count; i++) {
        const firth_piece *piece = &part->pieces.items[i];
        isl_set *sides[2];
        for (int axis = 0; axis < 2; axis++)
            sides[axis] = between(t, piece, t->corner[axis], position(t, piece->statement, axis),
                                  firth_offset(t->code, t->corner[axis], t->size));
        domains[i] = isl_set_intersect(sides[0], sides[1]);
    }
    firth_part tile = firth_select_instances(part, domains);
    tile.in_threads = tile.in_tile = true;
    return tile;
}

static void add_buffers(const tiling *t, firth_part *tile, firth_block *block) {
    firth_code *c = t->code;
    FIRTH_EACH (scalar, t->buffered) {
        firth_node *size = firth_index(c, t->size);
        firth_variable *buffer =
            firth_new_buffer(c, (*scalar)->name, (*scalar)->type, 2, FIRTH_ARGUMENTS(size, size));
        firth_add_declare(c, block, buffer);
        FIRTH_EACH (piece, tile->pieces) {
            firth_node *at[2];
            for (int axis = 0; axis < 2; axis++) {
                at[axis] = firth_minus(c, position(t, piece->statement, axis), t->corner[axis]);
                if (t->signs[axis] < 0)
                    at[axis] = firth_minus(c, firth_index(c, t->size - 1), at[axis]);
            }
            piece->step = firth_substitute_block(c, firth_single(c, piece->step), *scalar,
                                                 firth_element(c, buffer, at))
                              .items[0];
        }
    }
    tile->expanded = t->buffered;
}

/* The instances of an update whose operands all lie before the tile, or else after it. */
static isl_set *far_terms(const tiling *t, const firth_piece *piece, const firth_update *update) {
    isl_set *far = isl_set_copy(piece->domain);
    FIRTH_EACH (read, piece->statement->accesses) {
        if (read->element == piece->statement->step->target) continue;
        for (int axis = 0; axis < 2; axis++) {
            firth_node *at = position(t, read->element, axis);
            firth_vocabulary v = firth_vocabulary_of(t->part, piece);
            if (!at || !firth_uses_any(t->code, at, update->k) ||
                !firth_is_affine(t->part->poly, &v, at))
                continue;
            isl_set *before =
                isl_set_intersect(between(t, piece, NULL, at, t->corner[axis]), isl_set_copy(far));
            if (isl_set_is_empty(before) == isl_bool_false) {
                isl_set_free(far);
                far = before;
            } else {
                isl_set_free(before);
                far = isl_set_intersect(
                    far,
                    between(t, piece, firth_offset(t->code, t->corner[axis], t->size), at, NULL));
            }
        }
    }
    return far;
}

/* Does an instance of `later` have to run before one of `earlier`? */
static bool leads_back(const firth_part *tile, const firth_part *earlier, const firth_part *later) {
    FIRTH_EACH (edge, tile->edges) {
        const firth_dependence *d = &(*edge)->dependence;
        const firth_piece *source = firth_piece_of(later, d->source),
                          *sink = firth_piece_of(earlier, d->sink);
        if (!source || !sink || d->is_reduction) continue;
        isl_map *pairs =
            isl_map_intersect_domain(isl_map_copy(d->pairs), isl_set_copy(source->domain));
        if (!firth_map_is_empty(isl_map_intersect_range(pairs, isl_set_copy(sink->domain))))
            return true;
    }
    return false;
}

static void add_in_order(const tiling *t, const firth_part *part, firth_block *block) {
    firth_add_steps(t->code, block, firth_generate(part->poly, firth_schedule(part), t->context));
}

/* Tiles left of the diagonal, on it and right of it have different dependences within them. */
static void add_near_terms(const tiling *t, const firth_part *near, firth_block *block) {
    if (t->is_parallel[0] || t->is_parallel[1] || t->signs[0] != t->signs[1]) {
        add_in_order(t, near, block);
        return;
    }
    firth_node *offset = firth_minus(t->code, t->corner[1], t->corner[0]);
    firth_node *cuts[] = {NULL, firth_index(t->code, 0), firth_index(t->code, 1), NULL};
    for (int i = 0; i < 3; i++) {
        firth_part side = firth_select_range(near, cuts[i], offset, cuts[i + 1]);
        add_in_order(t, &side, block);
    }
}

/* Runs the pieces that wait for nothing in the tile, and returns the others. */
static firth_part add_openers(const tiling *t, const firth_part *tile, firth_block *block) {
    bool *waits = FIRTH_NEW_ARRAY(t->code->arena, bool, tile->pieces.count);
    bool *opens = FIRTH_NEW_ARRAY(t->code->arena, bool, tile->pieces.count);
    FIRTH_EACH (edge, tile->edges)
        waits[firth_piece_of(tile, (*edge)->dependence.sink) - tile->pieces.items] = true;
    for (int i = 0; i < tile->pieces.count; i++)
        opens[i] = !waits[i];
    firth_part openers = firth_select_pieces(tile, opens);
    add_in_order(t, &openers, block);
    return firth_select_pieces(tile, waits);
}

static bool add_products(const tiling *t, const firth_part *tile, const firth_part *far,
                         firth_block *block) {
    FIRTH_EACH (edge, far->edges) {
        const firth_dependence *d = &(*edge)->dependence;
        if (d->source->order > d->sink->order && !d->is_reduction) return false;
    }
    FIRTH_EACH (piece, far->pieces) {
        firth_update update;
        if (!firth_find_update(far, piece, &update) || firth_feeds_itself(tile, piece) ||
            !firth_add_product(far, piece, &update, t->size, t->context, block))
            return false;
    }
    return far->pieces.count > 0;
}

static bool is_only_along(firth_code *c, firth_node *at, firth_variable *index,
                          const firth_variable *other) {
    return firth_classify(firth_slope(c, at, index)) == FIRTH_UNIT && !firth_uses(c, at, other);
}

/* Is it an update with a place of its own for each m and n? */
static bool is_tile_update(const tiling *t, const firth_part *part, const firth_piece *piece,
                           firth_update *update) {
    if (!firth_find_update(part, piece, update) ||
        firth_open_count(part, piece) != 2 + update->k.count)
        return false;
    firth_node *at[] = {position(t, piece->statement, 0), position(t, piece->statement, 1)};
    bool n_is_last = firth_uses(t->code, at[1], update->n);
    return is_only_along(t->code, at[n_is_last], update->n, update->m) &&
           is_only_along(t->code, at[!n_is_last], update->m, update->n) &&
           !firth_uses_any(t->code, at[0], update->k) && !firth_uses_any(t->code, at[1], update->k);
}

static bool add_tile(const tiling *t, firth_block *block) {
    firth_part whole = select_tile(t);
    add_buffers(t, &whole, block);
    firth_part tile = add_openers(t, &whole, block);
    isl_set **far_domains = FIRTH_NEW_ARRAY(t->code->arena, isl_set *, tile.pieces.count);
    isl_set **near_domains = FIRTH_NEW_ARRAY(t->code->arena, isl_set *, tile.pieces.count);
    for (int i = 0; i < tile.pieces.count; i++) {
        const firth_piece *piece = &tile.pieces.items[i];
        firth_update update;
        far_domains[i] = is_tile_update(t, &tile, piece, &update)
                             ? far_terms(t, piece, &update)
                             : isl_set_empty(isl_set_get_space(piece->domain));
        near_domains[i] =
            isl_set_subtract(isl_set_copy(piece->domain), isl_set_copy(far_domains[i]));
    }
    firth_part far = firth_select_instances(&tile, far_domains),
               near = firth_select_instances(&tile, near_domains);
    bool far_is_first = !leads_back(&tile, &far, &near);
    firth_block products = {0};
    if ((!far_is_first && leads_back(&tile, &near, &far)) ||
        !add_products(t, &tile, &far, &products))
        return false;
    if (far_is_first) firth_add_steps(t->code, block, products);
    add_near_terms(t, &near, block);
    if (!far_is_first) firth_add_steps(t->code, block, products);
    return true;
}

static firth_span span_along(const tiling *t, int axis) {
    firth_node **positions = FIRTH_NEW_ARRAY(t->code->arena, firth_node *, t->part->pieces.count);
    for (int i = 0; i < t->part->pieces.count; i++)
        positions[i] = position(t, t->part->pieces.items[i].statement, axis);
    return firth_span_over(t->part, positions, t->context);
}

firth_tree *firth_schedule_in_place(const firth_part *part) {
    tiling t = {.part = part, .code = part->code, .places = {.arena = part->code->arena}};
    if (!find_places(&t) || !find_signs(&t)) return NULL;
    t.size = FIRTH_ASK_OF_PART(part, "tile", TILE, 48, 72, 144, 192, 288);
    firth_tree *leaf = firth_new_leaf(part, (firth_block){0});
    t.context = leaf->where;
    firth_tiles tiles = {{span_along(&t, 0), span_along(&t, 1)},
                         {t.size, t.size},
                         {t.is_parallel[0], t.is_parallel[1]},
                         .shared = NULL};
    firth_add_tile_loops(part, &tiles, &leaf->code);
    t.corner = tiles.corner;
    if (!add_tile(&t, tiles.inside)) return NULL;
    *part->is_reordered = true;
    FIRTH_EACH (piece, part->pieces) {
        firth_update update;
        if (firth_find_update(part, piece, &update))
            firth_note_contraction(
                part, piece, &update,
                firth_format(t.code->arena, " in place, by tiles of %d", t.size));
    }
    return leaf;
}

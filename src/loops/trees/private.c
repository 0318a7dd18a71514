/* Variables that each trip of some loops has its own of. All trips share one storage, so a tree may
 * cut up a trip only where no other can come in between. Where one can, a scalar is expanded: it
 * becomes an array with an element for each of the trips that are under way at once. */
#include "loops/trees/reading.h"

#include "loops/schedule/spans.h"
#include "poly/bounds.h"

#include <isl/ilp.h>
#include <isl/space.h>
#include <isl/val.h>

enum { LARGEST_TILE = 1 << 20 };

typedef struct private_use {
    firth_variable *variable;
    int depth;
    FIRTH_LIST(const firth_piece *) users;
    firth_variables owners; /* the open indices that tell its trips apart */
} private_use;

/* The piece's open indices whose depths are among these bits. */
static firth_variables indices_among(const firth_part *part, const firth_piece *piece,
                                     unsigned depths) {
    firth_variables indices = {0};
    for (int depth = 0; depth < piece->statement->depth; depth++)
        if (depths >> depth & 1U && firth_is_open(part, piece, depth))
            FIRTH_PUSH(part->code->arena, indices, piece->statement->indices.items[depth]);
    return indices;
}

static private_use use_of(const firth_part *part, firth_variable *variable) {
    private_use use = {variable, .depth = firth_private_depth(part, variable)};
    FIRTH_EACH (piece, part->pieces) {
        bool is_user = false;
        FIRTH_EACH (access, piece->statement->accesses)
            is_user |= access->element->variable == variable;
        if (is_user) FIRTH_PUSH(part->code->arena, use.users, piece);
    }
    if (use.users.count)
        use.owners = indices_among(part, use.users.items[0], (1U << use.depth) - 1);
    return use;
}

/* From each trip to the times at which it uses the variable. The placed loops are parameters. */
static isl_map *times_of_trips(const firth_part *part, firth_clock clock, const private_use *use) {
    firth_poly *p = part->poly;
    isl_set *times = isl_set_empty(isl_space_set_alloc(p->isl, 0, 1));
    FIRTH_EACH (each, use->users) {
        const firth_piece *piece = *each;
        isl_map *own = isl_map_intersect_domain(isl_map_copy(clock.maps[piece->statement->order]),
                                                isl_set_copy(piece->domain));
        isl_set *bound = isl_map_bind_domain(own, firth_tuple(p, piece->statement->indices));
        times = isl_set_union(
            times, firth_for_some(p, bound, indices_among(part, piece, ~0U << use->depth)));
    }
    return firth_keep_map(p, isl_set_unbind_params_insert_domain(isl_set_coalesce(times),
                                                                 firth_tuple(p, use->owners)));
}

/* Does each trip end before the time at which the next begins? */
static bool take_turns(firth_poly *p, __isl_keep isl_map *times) {
    isl_map *not_after = isl_map_lex_le_map(isl_map_copy(times), isl_map_copy(times));
    isl_map *not_before = isl_map_reverse(isl_map_copy(not_after));
    return isl_map_is_identity(firth_keep_map(p, isl_map_intersect(not_after, not_before))) ==
           isl_bool_true;
}

/* How many values an index takes among the trips, or 0 if that is large or depends on sizes. */
static int64_t fixed_width(__isl_keep isl_set *trips, int axis) {
    isl_set *distances =
        isl_map_deltas(isl_map_from_domain_and_range(isl_set_copy(trips), isl_set_copy(trips)));
    isl_val *most = isl_set_dim_max_val(distances, axis);
    bool is_fixed = isl_val_is_int(most) == isl_bool_true && isl_val_cmp_si(most, LARGEST_TILE) < 0;
    int64_t width = is_fixed ? isl_val_get_num_si(most) + 1 : 0;
    isl_val_free(most);
    return width;
}

/* An array is then about as large already. */
static bool stores_along(const firth_part *part, firth_variables indices) {
    FIRTH_EACH (piece, part->pieces)
        FIRTH_EACH (access, piece->statement->accesses) {
            bool moves = access->is_write;
            FIRTH_EACH (index, indices)
                moves &= firth_uses(part->code, access->element, *index);
            if (moves) return true;
        }
    return indices.count < 2;
}

/* The scalar's element of a new array, or NULL if that would be too large. */
static firth_node *new_element(const firth_part *part, const private_use *use, isl_set *trips) {
    enum { LONGEST_SIDE = 512 };
    firth_code *c = part->code;
    firth_poly *p = part->poly;
    isl_set *where =
        firth_keep_set(p, isl_set_bind(isl_set_copy(trips), firth_tuple(p, use->owners)));
    isl_set *context = firth_keep_set(p, firth_for_some(p, isl_set_copy(where), use->owners));
    firth_node *extents[FIRTH_MAX_RANK], *subscripts[FIRTH_MAX_RANK];
    firth_variables long_sides = {0};
    for (int axis = 0; axis < use->owners.count; axis++) {
        firth_node *index = firth_value_of(c, use->owners.items[axis]), *first;
        int64_t width = fixed_width(trips, axis);
        const firth_scope *scope = use->users.items[0]->statement->scope;
        while (scope->step->variable != index->variable)
            scope = scope->outer;
        firth_range range;
        if (width) {
            first = firth_span_of(p, where, use->owners, index, context).begin;
            extents[axis] = firth_index(c, width);
        } else if (firth_find_range(p, scope, index, &range)) {
            first = range.low;
            extents[axis] = firth_select(c->pool, range.is_reached,
                                         firth_offset(c, firth_minus(c, range.high, first), 1),
                                         firth_index(c, 0));
        } else {
            return NULL;
        }
        subscripts[axis] = firth_minus(c, index, first);
        if (!width || width > LONGEST_SIDE) FIRTH_PUSH(c->arena, long_sides, index->variable);
    }
    if (!stores_along(part, long_sides)) return NULL;
    const firth_variable *scalar = use->variable;
    return firth_element(
        c, firth_new_buffer(c, scalar->name, scalar->type, use->owners.count, extents), subscripts);
}

/* The loops inside a statement become kernels that would not know the new array's other uses. */
static bool is_expandable(firth_code *c, const private_use *use) {
    FIRTH_EACH (piece, use->users)
        if (firth_has_loop(firth_single(c, (*piece)->step))) return false;
    return !use->variable->rank && use->owners.count < FIRTH_MAX_RANK; /* lanes may add an axis */
}

static void expand(firth_branch *at, firth_variable *scalar, firth_node *element) {
    firth_part *part = &at->part;
    firth_code *c = part->code;
    firth_rewriter r = firth_new_rewriter(c);
    firth_replace(&r, scalar, element);
    part->pieces.items = firth_duplicate(c->arena, part->pieces.items, (size_t)part->pieces.count,
                                         sizeof(firth_piece));
    FIRTH_EACH (piece, part->pieces)
        piece->step = firth_rewrite_block(&r, firth_single(c, piece->step)).items[0];
    part->expanded.capacity = part->expanded.count;
    FIRTH_PUSH(c->arena, part->expanded, scalar);
    FIRTH_EACH (declared, at->declarations)
        FIRTH_PUSH(c->arena, **declared, element->variable);
}

static firth_status refuse_use(const firth_reading *r, const private_use *use,
                               const firth_yaml *node) {
    const firth_statement *first = use->users.items[0]->statement;
    const firth_statement *last = use->users.items[use->users.count - 1]->statement;
    return FIRTH_REFUSE_TREE(
        r, node,
        "this breaks a dependence through `%s`: S%d (%s) and S%d (%s) share it within each trip of "
        "%s, so one trip must finish with it before the next starts",
        firth_printable(r->code->arena, use->variable->name), first->order,
        firth_spell_place(r->n, first), last->order, firth_spell_place(r->n, last),
        r->n->indices[first->order]
            .items[(use->depth < first->depth ? use->depth : first->depth) - 1]);
}

firth_status firth_check_private(const firth_reading *r, firth_branch *at, firth_clock clock,
                                 const firth_yaml *node, firth_variables *own) {
    const firth_part *part = &at->part;
    firth_variables named = firth_named_in(r->code, firth_steps_of(part));
    at->parted.capacity = at->parted.count;
    FIRTH_EACH (variable, named) {
        private_use use = use_of(part, *variable);
        if (!use.owners.count || firth_is_among(at->parted, *variable)) continue;
        bool is_owner = clock.depth >= 0 && clock.depth < use.depth;
        isl_map *times = is_owner ? NULL : times_of_trips(part, clock, &use);
        if (is_owner || isl_map_is_single_valued(times) == isl_bool_true) {
            FIRTH_PUSH(r->code->arena, *own, *variable);
            continue;
        }
        isl_set *trips = firth_keep_set(r->poly, isl_map_domain(isl_map_copy(times)));
        FIRTH_PUSH(r->code->arena, at->parted, *variable);
        if (isl_set_is_singleton(trips) == isl_bool_true) continue;
        if ((*variable)->rank && !clock.is_styled && take_turns(r->poly, times)) {
            /* Any band above has declared it already. */
            for (int i = 0; !at->times.count && i < at->declarations.count; i++)
                firth_include(r->code, at->declarations.items[i], *variable);
            continue;
        }
        firth_node *element = is_expandable(r->code, &use) ? new_element(part, &use, trips) : NULL;
        if (!element) return refuse_use(r, &use, node);
        expand(at, *variable, element);
    }
    return FIRTH_OK;
}

static bool is_implied(const firth_part *part, int depth) {
    firth_poly *p = part->poly;
    isl_set *values = isl_set_empty(isl_space_params_alloc(p->isl, 0));
    FIRTH_EACH (piece, part->pieces)
        values = isl_set_union(values, firth_for_some(p, firth_bound_domain(part, piece),
                                                      indices_among(part, piece, ~(1U << depth))));
    firth_variables index = indices_among(part, part->pieces.items, 1U << depth);
    values = firth_keep_set(p, isl_set_unbind_params(values, firth_tuple(p, index)));
    return isl_set_is_singleton(values) == isl_bool_true;
}

void firth_place_implied(firth_branch *at) {
    for (int depth = 0; at->counters && depth < firth_common_depth(&at->part); depth++)
        if (firth_is_open(&at->part, at->part.pieces.items, depth) && is_implied(&at->part, depth))
            at->part.placed |= 1U << depth;
}

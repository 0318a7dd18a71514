/* What a user's tree claims, checked against the dependences. */
#include "loops/trees/reading.h"

#include "loops/lanes.h"

#include <isl/space.h>

/* The edge's pairs whose times differ with one of these signs. */
static isl_map *pairs_with(const firth_edge *edge, firth_clock clock, unsigned signs) {
    const firth_dependence *d = &edge->dependence;
    isl_map *source = clock.maps[d->source->order], *sink = clock.maps[d->sink->order];
    isl_map *found = isl_map_empty(isl_map_get_space(d->pairs));
    if (signs & FIRTH_FORWARD)
        found = isl_map_union(found, isl_map_lex_lt_map(isl_map_copy(source), isl_map_copy(sink)));
    if (signs & FIRTH_BACKWARD)
        found = isl_map_union(found, isl_map_lex_gt_map(isl_map_copy(source), isl_map_copy(sink)));
    return isl_map_intersect(found, isl_map_copy(d->pairs));
}

static bool has_sign(firth_edge *edge, firth_clock clock, unsigned signs) {
    if (clock.depth >= 0) return firth_signs(edge, clock.depth) & signs;
    return !firth_map_is_empty(pairs_with(edge, clock, signs));
}

static bool is_kept_in_order_by_exact(const firth_part *part, const firth_dependence *d) {
    const firth_step *step = d->source->step;
    return part->goal->exact && d->source == d->sink && step->kind == FIRTH_STEP_ASSIGN &&
           step->value->op == FIRTH_ADD && step->target->variable == d->variable &&
           firth_is_floating(step->target->type) &&
           (step->value->inputs[0] == step->target || step->value->inputs[1] == step->target);
}

static firth_status refuse_edge(const firth_reading *r, const firth_part *part,
                                const firth_edge *edge, firth_clock clock, unsigned signs,
                                const firth_yaml *node, const char *fault) {
    const firth_dependence *d = &edge->dependence;
    return FIRTH_REFUSE_TREE(
        r, node, "%s a dependence through `%s`: %s%s", fault,
        firth_printable(r->code->arena, d->variable->name),
        firth_spell_pair(r->n, d->source, d->sink, pairs_with(edge, clock, signs)),
        is_kept_in_order_by_exact(part, d) ? "; --exact keeps sums in order" : "");
}

firth_status firth_check_signs(const firth_reading *r, const firth_part *part, firth_clock clock,
                               unsigned allowed, const firth_yaml *node, const char *fault) {
    unsigned others = (FIRTH_FORWARD | FIRTH_BACKWARD) & ~allowed;
    FIRTH_EACH (edge, part->edges)
        if (!(*edge)->dependence.is_reduction && has_sign(*edge, clock, others))
            return refuse_edge(r, part, *edge, clock, others, node, fault);
    return FIRTH_OK;
}

/* Styles. */

/* What one member carries, and what carries the most. */
typedef struct burden {
    firth_carries carries;
    const firth_edge *edge;
    const firth_variable *scalar;
    firth_variables accumulated;
} burden;

/* The array that has replaced the edge's scalar, if the part only accumulates into it; or NULL.
 * Whether its element stays in one place shows once the loops are written. */
static firth_variable *expanded_total(const firth_part *part, const firth_edge *edge) {
    const firth_dependence *d = &edge->dependence;
    if (!firth_is_among(part->expanded, d->variable) || !firth_only_reduces(part, d->variable))
        return NULL;
    const firth_step *step = firth_piece_of(part, d->source)->step;
    return step->combiner ? step->target->variable : NULL;
}

static burden burden_of(const firth_part *part, firth_clock clock, firth_variables own) {
    burden b = {FIRTH_NOTHING, .accumulated = firth_accumulated(part)};
    FIRTH_EACH (edge, part->edges) {
        firth_variable *total = expanded_total(part, *edge);
        if (total) firth_include(part->code, &b.accumulated, total);
        firth_carries kind = total ? FIRTH_ACCUMULATORS : firth_kind_of(part, *edge);
        if (kind > b.carries && has_sign(*edge, clock, FIRTH_FORWARD | FIRTH_BACKWARD))
            b = (burden){kind, *edge, NULL, b.accumulated};
    }
    firth_block steps = firth_steps_of(part);
    firth_block accumulators = firth_find_accumulators(part->code, steps);
    firth_variables scalars = firth_scalars_set_in(part->code, steps);
    FIRTH_EACH (each, scalars) {
        if (firth_is_among(own, *each)) continue;
        firth_carries kind =
            firth_assigns(accumulators, *each) ? FIRTH_ACCUMULATORS : FIRTH_DEPENDENCES;
        if (kind > b.carries) b = (burden){kind, NULL, *each, b.accumulated};
    }
    return b;
}

static firth_status check_burden(const firth_reading *r, const firth_part *part, firth_clock clock,
                                 burden b, firth_carries most, const firth_yaml *node,
                                 const char *fault) {
    if (!node || b.carries <= most || (!b.edge && !b.scalar)) return FIRTH_OK;
    if (b.edge)
        return refuse_edge(r, part, b.edge, clock, FIRTH_FORWARD | FIRTH_BACKWARD, node,
                           firth_format(r->code->arena, "%s, because of", fault));
    return FIRTH_REFUSE_TREE(r, node, "%s, because `%s` is set in it and used after it", fault,
                             firth_printable(r->code->arena, b.scalar->name));
}

static firth_status check_nesting(const firth_reading *r, const firth_branch *at, firth_wish wish) {
    enum { MOST_COPIES = 256 };
    const firth_part *part = &at->part;
    if (wish.threads && (part->in_threads || part->in_vector))
        return FIRTH_REFUSE_TREE(
            r, wish.threads, "threads cannot start inside a loop in threads, in lanes or jammed");
    if (wish.vector && part->in_vector)
        return FIRTH_REFUSE_TREE(r, wish.vector, "a loop around this one is in lanes already");
    if (wish.jam && wish.copies > 1 && part->in_vector)
        return FIRTH_REFUSE_TREE(r, wish.jam,
                                 "a loop inside one that is in lanes cannot be jammed");
    if (wish.jam && wish.copies * at->copies > MOST_COPIES)
        return FIRTH_REFUSE_TREE(r, wish.jam, "the jams make more than %d copies", MOST_COPIES);
    return FIRTH_OK;
}

/* Is each trip of the member one instance of each statement? */
static bool is_innermost(const firth_part *part, firth_clock clock) {
    FIRTH_EACH (piece, part->pieces) {
        if (firth_has_loop(firth_single(part->code, piece->step))) return false;
        isl_map *times = isl_map_intersect_domain(isl_map_copy(clock.maps[piece->statement->order]),
                                                  isl_set_copy(piece->domain));
        isl_set *bound =
            isl_map_bind_domain(times, firth_tuple(part->poly, piece->statement->indices));
        times = isl_set_unbind_params_insert_domain(
            bound, firth_tuple(part->poly, firth_open_indices(part, piece)));
        if (isl_map_is_injective(firth_keep_map(part->poly, times)) != isl_bool_true) return false;
    }
    return true;
}

static bool is_uneven(const firth_part *part, firth_clock clock) {
    for (int depth = 0; depth < FIRTH_MAX_DEPTH; depth++)
        FIRTH_EACH (piece, part->pieces) {
            if (!firth_is_open(part, piece, depth) || (clock.depth >= 0 && clock.depth != depth))
                continue;
            if (piece->step->kind != FIRTH_STEP_ASSIGN
                    ? firth_has_loop(firth_single(part->code, piece->step))
                    : firth_is_coupled(part, piece, depth))
                return true;
        }
    return false;
}

firth_status firth_grant_wish(const firth_reading *r, const firth_branch *at, firth_clock clock,
                              firth_variables own, firth_wish wish, firth_style *style) {
    const firth_part *part = &at->part;
    *style = (firth_style){0};
    if (!clock.is_styled) return FIRTH_OK;
    FIRTH_TRY(check_nesting(r, at, wish));
    FIRTH_EACH (edge, part->edges)
        if (wish.coincident && has_sign(*edge, clock, FIRTH_FORWARD | FIRTH_BACKWARD))
            return refuse_edge(r, part, *edge, clock, FIRTH_FORWARD | FIRTH_BACKWARD,
                               wish.coincident, "this loop is not coincident, because of");
    burden b = burden_of(part, clock, own);
    bool reads_ahead = b.carries == FIRTH_READS_AHEAD && is_innermost(part, clock);
    FIRTH_TRY(check_burden(r, part, clock, b, FIRTH_ACCUMULATORS, wish.threads,
                           "this loop cannot run in threads"));
    FIRTH_TRY(check_burden(r, part, clock, b, reads_ahead ? FIRTH_READS_AHEAD : FIRTH_ACCUMULATORS,
                           wish.vector, "this loop cannot run in lanes"));
    FIRTH_TRY(check_burden(r, part, clock, b, FIRTH_NOTHING,
                           wish.copies > 1 && !wish.vector ? wish.jam : NULL,
                           "this loop cannot be jammed"));
    *style = (firth_style){.is_independent = b.carries <= FIRTH_ACCUMULATORS,
                           .reduces = b.carries == FIRTH_ACCUMULATORS || reads_ahead,
                           .accumulated = b.accumulated,
                           .threads = wish.threads,
                           .is_uneven = is_uneven(part, clock),
                           .vector = wish.vector,
                           .strips = wish.strips,
                           .copies = wish.copies};
    FIRTH_EACH (variable, style->accumulated)
        if (r->box_mark && style->reduces && (*variable)->rank && (wish.threads || wish.vector))
            return FIRTH_REFUSE_TREE(r, wish.threads ? wish.threads : wish.vector,
                                     "the terms that this loop adds to `%s` cannot be regrouped",
                                     firth_printable(r->code->arena, (*variable)->name));
    return FIRTH_OK;
}

/* The loops that isl wrote. */

static bool moves_an_accumulator(firth_code *c, firth_step *loop) {
    firth_variables changed = firth_changed_in(c, firth_single(c, loop));
    firth_variables declared = firth_declared_in(c, loop->body);
    firth_block all = firth_all_steps(c, loop->body);
    FIRTH_EACH (step, all) {
        firth_node *target = (*step)->combiner ? (*step)->target : NULL;
        if (target && target->input_count && !firth_is_among(declared, target->variable) &&
            firth_is_among(loop->style.accumulated, target->variable) &&
            firth_uses_any(c, firth_flat_index(c, target), changed))
            return true;
    }
    return false;
}

/* Strips get arrays, which the copies of a jam would share. */
static bool holds_strips(firth_block block) {
    FIRTH_EACH (step, block)
        if ((*step)->style.strips || holds_strips((*step)->body) || holds_strips((*step)->other))
            return true;
    return false;
}

static firth_status check_loops(const firth_part *whole, firth_marked marked, firth_error *error) {
    firth_code *c = whole->code;
    firth_wish wish = marked.wish;
    bool has_lanes = !marked.loops->count || !whole->goal->cpu.vector_bytes;
    FIRTH_EACH (each, *marked.loops) {
        firth_step *loop = *each;
        firth_variables declared = firth_declared_in(c, loop->body);
        if (wish.vector && !loop->style.vector)
            return firth_fail(error, wish.vector->location, FIRTH_BAD_INPUT,
                              "this loop cannot run in lanes, since it reads what later trips "
                              "overwrite, and the nodes below cut a statement in parts");
        if (wish.vector)
            has_lanes |=
                firth_find_lanes(c, whole->goal, loop->variable, loop->body, declared).count > 1;
        if (wish.jam && wish.copies > 1 && !wish.vector && declared.count)
            return firth_fail(error, wish.jam->location, FIRTH_BAD_INPUT,
                              "this loop cannot be jammed, since each trip has its own `%s`",
                              firth_printable(c->arena, declared.items[0]->name));
        if (wish.jam && wish.copies > 1 && !wish.vector && holds_strips(loop->body))
            return firth_fail(error, wish.jam->location, FIRTH_BAD_INPUT,
                              "this loop cannot be jammed, since one inside it is in strips");
        if (wish.vector && wish.strips && firth_has_step(loop->body, FIRTH_STEP_WHILE))
            return firth_fail(error, wish.vector->location, FIRTH_BAD_INPUT,
                              "strips cannot hold a while loop; use `vector`");
        if ((wish.threads || wish.vector) && loop->style.reduces && moves_an_accumulator(c, loop))
            return firth_fail(error, (wish.threads ? wish.threads : wish.vector)->location,
                              FIRTH_BAD_INPUT, "this loop's sums do not stay in one place");
    }
    if (!wish.vector || has_lanes) return FIRTH_OK;
    return firth_fail(error, wish.vector->location, FIRTH_BAD_INPUT,
                      "this loop cannot run in lanes: the bounds of a loop inside it differ "
                      "between its trips, or its values fit no vector");
}

firth_status firth_generate_given(const firth_part *whole, const firth_given_tree *given,
                                  firth_block *loops, firth_error *error) {
    firth_poly *p = whole->poly;
    firth_poly_restart(p);
    *loops = (firth_block){0};
    firth_block generated = firth_generate(p, given->tree, given->assumed);
    FIRTH_EACH (array, *given->declared)
        firth_add_declare(whole->code, loops, *array);
    firth_add_steps(whole->code, loops, generated);
    firth_poly_heed_memory(p);
    if (isl_ctx_last_error(p->isl) == isl_error_quota)
        return firth_fail(error, given->location, FIRTH_BAD_INPUT,
                          "writing the loops of this tree is too costly for isl; use fewer tiles, "
                          "cases or unrolled trips");
    if (firth_poly_failed(p)) {
        const char *reason = isl_ctx_last_error_msg(p->isl);
        return firth_fail(error, given->location, FIRTH_BAD_INPUT,
                          "isl cannot write the loops of this tree (%s); a loop can only be "
                          "unrolled if its trips have a fixed bound",
                          reason ? reason : "no reason given");
    }
    FIRTH_EACH (marked, given->marked)
        FIRTH_TRY(check_loops(whole, *marked, error));
    return FIRTH_OK;
}

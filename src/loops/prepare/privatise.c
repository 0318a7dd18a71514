/* Privatisation: a work array that each trip fills before it reads ties the trips together only
 * through its storage. Each trip gets its own copy. If anyone may look at the array afterwards, the
 * last trip is peeled off and runs on the original. */
#include "loops/prepare/group.h"

#include "ir/polynomial.h"

#include <isl/space.h>

/* Arrays that the loop reads, and writes in the same places in every trip. */
static firth_variables find_candidates(firth_code *c, const firth_step *loop) {
    firth_block all = firth_all_steps(c, loop->body);
    firth_variables written = {0}, excluded = {0}, candidates = {0};
    FIRTH_EACH (each, all) {
        const firth_step *step = *each;
        if (step->kind == FIRTH_STEP_DECLARE) firth_include(c, &excluded, step->variable);
        if (step->kind != FIRTH_STEP_ASSIGN || !step->target->input_count) continue;
        bool moves = firth_uses(c, step->target, loop->variable) || step->target->variable->ring;
        firth_include(c, moves ? &excluded : &written, step->target->variable);
    }
    FIRTH_EACH (array, written)
        if (!firth_is_among(excluded, *array) && (*array)->rank < FIRTH_MAX_RANK)
            FIRTH_PUSH(c->arena, candidates, *array);
    return candidates;
}

/* Does the last trip surely write each element that any trip may? */
static bool last_trip_writes_all(const firth_nest *nest, const firth_step *loop,
                                 const firth_variable *array) {
    firth_poly *p = nest->poly;
    isl_set *unwritten = NULL;
    for (int pass = 0; pass < 2; pass++)
        FIRTH_EACH (each, nest->statements)
            FIRTH_EACH (access, (*each)->accesses) {
                if (!access->is_write || access->element->variable != array) continue;
                isl_map *written = isl_map_copy(access->relation);
                if (pass == 0) {
                    unwritten = unwritten ? isl_set_union(unwritten, isl_map_range(written))
                                          : isl_map_range(written);
                    continue;
                }
                firth_vocabulary v = {(*each)->indices, nest->changed, false};
                isl_set *last = firth_between(p, &v, firth_offset(p->code, loop->end, -1),
                                              firth_value_of(p->code, loop->variable), NULL);
                written = isl_map_intersect_domain(
                    written, isl_set_unbind_params(last, firth_tuple(p, v.indices)));
                if (access->is_certain)
                    unwritten = isl_set_subtract(unwritten, isl_map_range(written));
                else
                    isl_map_free(written);
            }
    return firth_set_is_empty(unwritten);
}

static bool is_seen_outside(const firth_group *group, const firth_step *loop,
                            const firth_variable *array) {
    return array->role != FIRTH_TEMPORARY ||
           firth_mentions_in(group->code, loop->body, array) < firth_tally(&group->mentions, array);
}

/* The arrays that stand between the loop and independent trips; none if anything else does too. */
static firth_variables find_work_arrays(firth_group *group, const firth_scope *scope,
                                        firth_step *loop) {
    firth_variables candidates = find_candidates(group->code, loop), found = {0}, none = {0};
    const firth_nest *nest =
        candidates.count ? firth_model_within(group, scope, firth_single(group->code, loop)) : NULL;
    if (!nest || !nest->statements.count || nest->statements.items[0]->depth == 0) return none;
    FIRTH_EACH (array, candidates)
        if (firth_is_written_first(nest, *array, 1) &&
            (!is_seen_outside(group, loop, *array) || last_trip_writes_all(nest, loop, *array)))
            FIRTH_PUSH(group->code->arena, found, *array);
    if (!found.count) return none;
    firth_dependences dependences = firth_find_dependences(nest);
    FIRTH_EACH (d, dependences)
        if (d->level == 0 && !firth_is_among(found, d->variable) &&
            !(d->is_reduction && !d->variable->rank))
            return none;
    firth_rely_on(group, nest, scope);
    return firth_poly_failed(group->poly) ? none : found;
}

/* A copy of one of the caller's arrays is as long as the loop needs. NULL if that is not known. */
static firth_variable *new_copy(firth_group *group, const firth_scope *scope, firth_step *loop,
                                firth_variable *array) {
    firth_code *c = group->code;
    firth_variable *copy = firth_clone_variable(c, array);
    if (array->role == FIRTH_TEMPORARY) return copy;
    const firth_footprint *footprint =
        firth_find_footprints(group->poly, scope, firth_single(c, loop),
                              (firth_variables){&array, 1, 1})
            .items;
    if (!footprint || footprint->unbounded) return NULL;
    copy->extents[0] = firth_index(c, 1);
    copy->extents[0] =
        firth_divide_up(c, firth_greatest(c, firth_end_of(c, footprint), firth_index(c, 0)),
                        firth_element_count(c, copy));
    FIRTH_PUSH(c->arena, group->tests,
               firth_at_most(c, firth_index(c, 0), firth_first_of(c, footprint)));
    group->has_copies = true;
    return copy;
}

static void add_last_trip(firth_group *group, const firth_step *loop, firth_block *block) {
    firth_code *c = group->code;
    firth_variables changed = firth_changed_in(c, loop->body),
                    own = firth_declared_in(c, loop->body);
    FIRTH_EACH (each, changed)
        if ((*each)->role == FIRTH_INDEX ||
            (!(*each)->rank && !is_seen_outside(group, loop, *each)))
            FIRTH_PUSH(c->arena, own, *each);
    firth_rewriter r = firth_new_rewriter(c);
    firth_rename_all(&r, own);
    firth_replace(&r, loop->variable, firth_offset(c, loop->end, -1));
    firth_add_if(c, block, firth_less(c, loop->begin, loop->end),
                 firth_rewrite_block(&r, loop->body), (firth_block){0});
}

/* The steps that replace the loop. */
static firth_block privatise_loop(firth_group *group, const firth_scope *scope, firth_step *loop) {
    firth_code *c = group->code;
    firth_block original = firth_single(c, loop), result = {0};
    firth_variables arrays = find_work_arrays(group, scope, loop);
    if (!arrays.count) return original;
    firth_rewriter r = firth_new_rewriter(c);
    firth_step *apart = firth_add_step(c, &result, *loop);
    apart->body = (firth_block){0};
    bool needs_last_trip = false;
    FIRTH_EACH (array, arrays) {
        firth_variable *copy = new_copy(group, scope, loop, *array);
        if (!copy) return original;
        firth_put(&r.renamed, *array, copy);
        firth_add_declare(c, &apart->body, copy);
        needs_last_trip |= is_seen_outside(group, loop, *array);
    }
    FIRTH_EACH (array, arrays)
        firth_add_note(c, loop->location,
                       firth_format(c->arena, "`%s` privatised", (*array)->name));
    firth_add_steps(c, &apart->body, firth_rewrite_block(&r, loop->body));
    if (needs_last_trip) {
        apart->end = firth_offset(c, loop->end, -1);
        add_last_trip(group, loop, &result);
    }
    firth_recount(group, original, result);
    return result;
}

static firth_block privatise_block(firth_group *group, const firth_scope *scope,
                                   firth_block block) {
    firth_code *c = group->code;
    firth_block result = {0};
    FIRTH_EACH (each, block) {
        bool is_nest = (*each)->kind == FIRTH_STEP_FOR && firth_has_loop((*each)->body);
        firth_block steps = is_nest ? privatise_loop(group, scope, *each) : firth_single(c, *each);
        FIRTH_EACH (step, steps) {
            firth_step *copy = firth_add_step(c, &result, **step);
            copy->body = privatise_block(group, firth_enter(c, scope, *step, false), copy->body);
            copy->other = privatise_block(group, firth_enter(c, scope, *step, true), copy->other);
        }
    }
    return result;
}

void firth_privatise(firth_group *group) {
    group->block = privatise_block(group, group->scope, group->block);
}

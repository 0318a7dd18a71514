/* Which of the caller's elements go to the device. A test for overlap may err on the wide side, but
 * a copy must not, or it would run off an array's end. So a stretch is what the region is sure to
 * touch, or what the array is declared to have, or else what an inspection finds. Each subscript
 * is bounded by itself, so a triangle reaches as far as the rectangle around it. */
#include "loops/gpu/mapper.h"

#include "ir/polynomial.h"

typedef struct surveyor {
    firth_poly *poly;
    const firth_variable *array;
    firth_footprint sure;
    FIRTH_LIST(firth_range) doubtful;
    bool is_unbounded;
} surveyor;

static bool shares_storage(const firth_variable *array, const firth_variable *other) {
    const firth_variable *member = array;
    while (member && member != other && member->ring != array)
        member = member->ring;
    return member == other;
}

static void survey_element(surveyor *s, const firth_scope *scope, firth_node *element,
                           bool is_write) {
    firth_code *c = s->poly->code;
    if (element->op != FIRTH_LOAD || !shares_storage(s->array, element->variable)) return;
    *(is_write ? &s->sure.is_written : &s->sure.is_read) = true;
    firth_range range;
    if (!firth_find_range(s->poly, scope, firth_flat_index(c, element), &range)) {
        s->is_unbounded = true;
        return;
    }
    if (!range.is_exact) {
        FIRTH_PUSH(c->arena, s->doubtful, range);
        return;
    }
    FIRTH_EACH (known, s->sure.ranges) {
        if (known->is_reached != range.is_reached) continue;
        known->low = firth_least(c, known->low, range.low);
        known->high = firth_greatest(c, known->high, range.high);
        return;
    }
    FIRTH_PUSH(c->arena, s->sure.ranges, range);
}

static void survey(surveyor *s, const firth_scope *scope, firth_block block) {
    firth_code *c = s->poly->code;
    FIRTH_EACH (each, block) {
        const firth_step *step = *each;
        firth_nodes reads = firth_step_reads(c, step);
        FIRTH_EACH (read, reads)
            survey_element(s, scope, *read, false);
        if (step->kind == FIRTH_STEP_ASSIGN) survey_element(s, scope, step->target, true);
        if (step->body.count) survey(s, firth_enter(c, scope, step, false), step->body);
        if (step->other.count) survey(s, firth_enter(c, scope, step, true), step->other);
    }
}

/* A test that whatever may be touched lies among what surely is. */
static firth_node *doubts_are_covered(firth_code *c, const surveyor *s, const firth_stretch *sure) {
    firth_node *test = firth_truth(c, !s->is_unbounded);
    FIRTH_EACH (range, s->doubtful) {
        firth_node *within = firth_both(c, firth_at_most(c, sure->first, range->low),
                                        firth_less(c, range->high, sure->end));
        test = firth_both(c, test, firth_either(c, firth_not(c, range->is_reached), within));
    }
    return test;
}

static bool take_declared_length(firth_code *c, firth_stretch *stretch) {
    const firth_variable *array = stretch->array;
    firth_node *count = firth_without_traps(c, firth_element_count(c, array));
    if (firth_is_constant(array->extents[0], FIRTH_UNKNOWN_EXTENT) ||
        !firth_is_known_at_entry(c, count))
        return false;
    bool is_untouched = firth_is_constant(stretch->first, firth_far_away);
    stretch->first = firth_least(c, stretch->first, firth_index(c, 0));
    stretch->end = is_untouched ? count : firth_greatest(c, stretch->end, count);
    return true;
}

/* The inspection runs only if the test fails. False if there can be none. */
static bool inspect_unless(firth_guards *guards, firth_node *test, firth_stretch *stretch) {
    firth_code *c = guards->poly->code;
    firth_guards nested = *guards;
    nested.tests = nested.inspected = (firth_map){.arena = c->arena};
    nested.is_second_look = true;
    firth_block checks = c->checks, sure = {0};
    c->checks = (firth_block){0};
    const firth_footprint *measured = firth_inspect(&nested, stretch->array);
    firth_block inspection = c->checks;
    c->checks = checks;
    if (!measured) return false;
    firth_node **bounds[] = {&stretch->first, &stretch->end},
               *found[] = {firth_first_of(c, measured), firth_end_of(c, measured)};
    for (int i = 0; i < 2; i++) {
        firth_node *held = firth_value_of(
            c, firth_new_variable(c, i ? "end" : "first", FIRTH_TEMPORARY, FIRTH_I64));
        firth_add_assign(c, &sure, held, *bounds[i]);
        firth_add_assign(c, &inspection, held, found[i]);
        *bounds[i] = held;
    }
    firth_add_if(c, &c->checks, test, sure, inspection);
    return true;
}

static bool settle(firth_guards *guards, const surveyor *s, firth_stretch *stretch) {
    firth_code *c = guards->poly->code;
    firth_node *is_covered = doubts_are_covered(c, s, stretch);
    if (firth_is_constant(is_covered, true) || take_declared_length(c, stretch)) return true;
    if (!firth_is_plausible(is_covered)) is_covered = firth_truth(c, false);
    if (inspect_unless(guards, is_covered, stretch)) return true;
    if (firth_is_constant(is_covered, false)) return false;
    firth_require(guards, is_covered);
    return true;
}

const char *firth_find_stretches(firth_guards *guards, firth_stretches *stretches) {
    firth_code *c = guards->poly->code;
    FIRTH_EACH (array, c->arguments) {
        if (!(*array)->rank) continue;
        firth_poly_restart(guards->poly);
        surveyor s = {guards->poly, .array = *array};
        survey(&s, NULL, c->body);
        s.is_unbounded |= firth_poly_failed(guards->poly);
        firth_stretch stretch = {
            *array,         firth_first_of(c, &s.sure), firth_end_of(c, &s.sure),
            s.sure.is_read, s.sure.is_written,          firth_truth(c, false)};
        if (!settle(guards, &s, &stretch))
            return firth_format(c->arena,
                                "it cannot be told on entry which elements of `%s` to copy to the "
                                "GPU; declare its length",
                                (*array)->name);
        FIRTH_PUSH(c->arena, *stretches, stretch);
    }
    return NULL;
}

/* Independent trips that each store an element fill a stretch if they are as many. */
void firth_find_filled(firth_code *c, firth_block marked, firth_stretches stretches) {
    FIRTH_EACH (step, marked) {
        if (!firth_is_parallel(*step)) continue;
        firth_box nest = firth_open_rectangle(c, *step);
        firth_node *trips = firth_all_trips(c, nest.loops);
        if (!nest.loops.count || !firth_is_known_at_entry(c, trips)) continue;
        FIRTH_EACH (store, nest.body)
            FIRTH_EACH (stretch, stretches)
                if ((*store)->target && (*store)->target->variable == stretch->array &&
                    !stretch->array->ring)
                    stretch->is_filled = firth_binary(c->pool, FIRTH_EQ, trips,
                                                      firth_minus(c, stretch->end, stretch->first));
    }
}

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

static void survey_element(void *data, const firth_scope *scope, firth_node *element,
                           bool is_write) {
    surveyor *s = data;
    firth_code *c = s->poly->code;
    if (!shares_storage(s->array, element->variable)) return;
    *(is_write ? &s->sure.is_written : &s->sure.is_read) = true;
    firth_range range;
    if (!firth_find_range(s->poly, scope, firth_flat_index(c, element), &range))
        s->is_unbounded = true;
    else if (range.is_exact)
        firth_add_range(c, &s->sure, range);
    else
        FIRTH_PUSH(c->arena, s->doubtful, range);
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
    firth_guards nested = firth_second_look(guards);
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
        firth_visit_elements(c, NULL, c->body, survey_element, &s);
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

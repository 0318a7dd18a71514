/* The tests on entry that arrays do not overlap. */
#include "loops/guards/guards.h"

#include "loops/cost.h"

enum { MAX_COINCIDING_PAIRS = 8, MOST_PAIRS_OF_STREAMS = 256 };

static bool is_byte(firth_type type) {
    return type == FIRTH_I8 || type == FIRTH_U8;
}

bool firth_may_alias(firth_type a, firth_type b) {
    if (a == b || is_byte(a) || is_byte(b)) return true;
    return firth_is_integer(a) && firth_is_integer(b) && firth_type_size(a) == firth_type_size(b);
}

static bool needs_test(const firth_footprint *x, const firth_footprint *y) {
    const firth_parameter *a = x->array->parameter, *b = y->array->parameter;
    if (a == b || a->is_restrict || b->is_restrict || (a->is_variable && b->is_variable))
        return false;
    if (a->levels || b->levels || (a->object && a->object == b->object)) return false;
    return firth_may_alias(a->type, b->type) || (!x->unbounded && !y->unbounded);
}

static bool may_overwrite(const firth_footprint *written, const firth_footprint *read) {
    return written->is_written && needs_test(written, read) &&
           firth_may_alias(written->array->type, read->array->type);
}

firth_footprints firth_footprints_on_entry(firth_poly *p, const firth_scope *scope,
                                           firth_block block) {
    firth_code *c = p->code;
    firth_footprints all =
                         firth_find_footprints(p, scope, block, firth_callers_arrays_in(c, block)),
                     found = {0};
    FIRTH_EACH (argument, c->arguments) {
        firth_footprint merged = firth_merge_ring(c, all, *argument);
        if (merged.is_read || merged.is_written) FIRTH_PUSH(c->arena, found, merged);
    }
    return found;
}

static const char *cannot_bound(firth_code *c, const firth_variable *array) {
    return firth_format(
        c->arena,
        "it cannot be told on entry which elements of `%s` are used, so it may overlap "
        "another array; declare its length, or make it restrict",
        array->name);
}

/* Where the user has threads already, there is less to gain. */
static bool is_too_costly(const firth_guards *guards, firth_block inspection) {
    firth_code *c = guards->poly->code;
    if (!guards->is_thrifty) return false;
    return firth_has_step(inspection, FIRTH_STEP_WHILE) ||
           firth_block_cost(c, NULL, inspection) >
               firth_block_cost(c, NULL, c->body) * (c->wants_threads ? 0.3 : 0.5);
}

static firth_node *test_apart(firth_guards *guards, const firth_footprint *x,
                              const firth_footprint *y);

static bool has_formula(const firth_footprint *footprint) {
    return !footprint->unbounded && !footprint->is_loose;
}

/* The measuring of one array's footprint, in the checks. */
typedef struct inspection {
    firth_footprint *measured; /* NULL if there can be none, or while its lists are being tested */
    firth_variables lists;     /* of indices, which it reads */
    bool are_lists_guarded;
} inspection;

static inspection *measure(firth_guards *guards, firth_variable *array);

/* NULL if nothing bounds it yet. */
static const firth_footprint *formula_or_measurement(firth_guards *guards,
                                                     const firth_footprint *footprint) {
    if (has_formula(footprint)) return footprint;
    guards->has_chained_inspections = true;
    return measure(guards, footprint->array)->measured;
}

/* An inspection of x[a[b[i]]] follows what `b` holds on entry, which may be anything if the region
 * first fills it under another name. So the tests of that go first, with their own inspections. */
static void test_lists(firth_guards *guards, firth_variables lists) {
    firth_footprints all = firth_footprints_on_entry(guards->poly, NULL, guards->poly->code->body);
    FIRTH_EACH (list, all) {
        if (!firth_is_among(lists, list->array) || (lists.count == 1 && has_formula(list)))
            continue;
        FIRTH_EACH (written, all) {
            if (!may_overwrite(written, list)) continue;
            const firth_footprint *x = formula_or_measurement(guards, written);
            const firth_footprint *y = formula_or_measurement(guards, list);
            if (x && y) firth_require(guards, test_apart(guards, x, y));
        }
    }
}

static inspection *measure(firth_guards *guards, firth_variable *array) {
    firth_code *c = guards->poly->code;
    inspection *own = firth_get(&guards->inspected, array);
    if (own) return own;
    own = FIRTH_NEW(c->arena, inspection);
    firth_put(&guards->inspected, array, own);
    firth_footprint *measured = firth_new_measurement(c, array);
    firth_block slice = {0};
    if (array->ring || !firth_slice_indices(c, measured, false, &slice, &own->lists) ||
        is_too_costly(guards, slice))
        return own;
    if (guards->optimise) slice = guards->optimise(guards, slice);
    test_lists(guards, own->lists);
    firth_add_steps(c, &c->checks, slice);
    own->measured = measured;
    return own;
}

/* A measurement only holds if the indices stay as they were. */
const firth_footprint *firth_inspect(firth_guards *guards, firth_variable *array) {
    inspection *own = measure(guards, array);
    if (!own->measured || own->are_lists_guarded) return own->measured;
    own->are_lists_guarded = true;
    firth_footprints lists =
        firth_find_footprints(guards->poly, NULL, guards->poly->code->body, own->lists);
    FIRTH_EACH (list, lists)
        if (firth_require_unwritten(guards, list)) own->measured = NULL;
    return own->measured;
}

static firth_node *in_bytes(firth_guards *guards, const firth_variable *array, const char *what,
                            firth_node *index) {
    firth_code *c = guards->poly->code;
    firth_node *bytes = firth_scale(c, index, firth_type_size(array->type));
    firth_node *held = firth_get(&guards->tests, bytes);
    if (!held) {
        held = firth_hold(c, &c->checks, firth_format(c->arena, "%s_%s", array->name, what), bytes);
        firth_put(&guards->tests, bytes, held);
    }
    return held;
}

static firth_node *test_apart(firth_guards *guards, const firth_footprint *x,
                              const firth_footprint *y) {
    firth_code *c = guards->poly->code;
    const firth_footprint *pair[] = {x, y};
    firth_node *arguments[7] = {0}, **next = arguments;
    for (int i = 0; i < 2; i++) {
        *next++ = firth_address(c, pair[i]->array, NULL);
        *next++ = in_bytes(guards, pair[i]->array, "first", firth_first_of(c, pair[i]));
        *next++ = in_bytes(guards, pair[i]->array, "end", firth_end_of(c, pair[i]));
    }
    return firth_intrinsic(c, "apart", FIRTH_BOOL, 0, arguments);
}

static firth_node *test_same(firth_code *c, const firth_footprint *x, const firth_footprint *y) {
    return firth_intrinsic(
        c, "same", FIRTH_BOOL, 0,
        FIRTH_ARGUMENTS(firth_address(c, x->array, NULL), firth_address(c, y->array, NULL)));
}

static const char *require_pair(firth_guards *guards, const firth_footprint *x,
                                const firth_footprint *y, bool may_be_equal);

firth_guards firth_second_look(const firth_guards *guards) {
    firth_map none = {.arena = guards->poly->code->arena};
    return (firth_guards){guards->poly, .tests = none, .inspected = none, .is_second_look = true};
}

/* A table indexed by bytes may be short, and so seem to overlap its neighbour in memory. If `test`
 * fails, the indices are inspected. Returns what is still to be required. */
static firth_node *add_second_look(const firth_guards *guards, const firth_footprint *x,
                                   const firth_footprint *y, firth_node *test) {
    firth_code *c = guards->poly->code;
    firth_guards nested = firth_second_look(guards);
    firth_block checks = c->checks;
    c->checks = (firth_block){0};
    bool is_possible = !require_pair(&nested, x, y, false);
    if (is_possible) firth_add_if(c, &checks, firth_not(c, test), c->checks, (firth_block){0});
    c->checks = checks;
    return is_possible ? firth_truth(c, true) : test;
}

static const char *require_pair(firth_guards *guards, const firth_footprint *x,
                                const firth_footprint *y, bool may_be_equal) {
    firth_code *c = guards->poly->code;
    const firth_footprint *pair[] = {x, y};
    for (int i = 0; i < 2; i++) {
        firth_variable *array = pair[i]->array;
        if (pair[i]->unbounded || (pair[i]->is_loose && guards->is_second_look))
            pair[i] = firth_inspect(guards, array);
        if (!pair[i]) return cannot_bound(c, array);
    }
    firth_node *test = test_apart(guards, pair[0], pair[1]);
    if (may_be_equal) {
        x->array->may_coincide = y->array->may_coincide = true;
        test = firth_either(c, test, test_same(c, x, y));
    }
    if ((x->is_loose || y->is_loose) && !guards->is_second_look)
        test = add_second_look(guards, x, y, test);
    firth_require(guards, test);
    return NULL;
}

/* A quick look that spares most pairs the dependence test: is each element that is read written? */
static bool is_elementwise(firth_code *c, const firth_footprint *written,
                           const firth_footprint *read) {
    const firth_variable *a = written->array, *b = read->array;
    if (read->is_written || a->type != b->type || a->rank != b->rank || a->ring || b->ring)
        return false;
    for (int axis = 1; axis < a->rank; axis++)
        if (a->extents[axis] != b->extents[axis]) return false;
    FIRTH_EACH (element, read->elements) {
        bool is_matched = false;
        FIRTH_EACH (other, written->elements)
            is_matched |= firth_typical(firth_flat_index(c, *other)) ==
                          firth_typical(firth_flat_index(c, *element));
        if (!is_matched) return false;
    }
    return true;
}

static const firth_footprint *glimpse(firth_guards *glimpses, const firth_footprint *footprint) {
    firth_code *c = glimpses->poly->code;
    if (!footprint->unbounded) return footprint;
    firth_footprint *measured = firth_get(&glimpses->inspected, footprint->array);
    if (measured) return measured;
    measured = firth_new_measurement(c, footprint->array);
    firth_block slice = {0};
    firth_variables reads = {0};
    firth_slice_indices(c, measured, true, &slice, &reads);
    test_lists(glimpses, reads);
    firth_add_steps(c, &c->checks, slice);
    firth_put(&glimpses->inspected, footprint->array, measured);
    return measured;
}

static bool needs_inspection(const firth_footprint *x, const firth_footprint *y) {
    return x->unbounded && (x->is_written || y->is_written) && needs_test(x, y);
}

/* An inspection takes time, so a glimpse of the first few trips goes before it, which shows most
 * overlaps. A block that cannot be guarded must add no such test. */
static const char *inspect_all(firth_guards *guards, firth_footprints footprints) {
    firth_code *c = guards->poly->code;
    firth_block earlier = c->checks;
    c->checks = (firth_block){0};
    const char *obstacle = NULL;
    FIRTH_EACH (x, footprints)
        FIRTH_EACH (y, footprints)
            if (!obstacle && needs_inspection(x, y) && !firth_inspect(guards, x->array))
                obstacle = cannot_bound(c, x->array);
    firth_block inspections = c->checks;
    c->checks = earlier;
    bool may_glimpse = !obstacle && firth_has_loop(inspections) && !guards->has_chained_inspections;
    firth_guards glimpses = {guards->poly, .tests = {.arena = c->arena},
                             .inspected = {.arena = c->arena}};
    FIRTH_EACH (x, footprints)
        FIRTH_EACH (y, footprints) {
            if (!may_glimpse || !needs_inspection(x, y) || y->is_loose) continue;
            const firth_footprint *seen = glimpse(&glimpses, x);
            firth_require(&glimpses, test_apart(&glimpses, seen, glimpse(&glimpses, y)));
        }
    firth_add_steps(c, &c->checks, inspections);
    return obstacle;
}

const char *firth_require_apart(firth_guards *guards, const firth_scope *scope, firth_block block,
                                firth_nest *nest) {
    firth_code *c = guards->poly->code;
    firth_footprints footprints = firth_footprints_on_entry(guards->poly, scope, block);
    const char *obstacle = inspect_all(guards, footprints);
    if (obstacle) return obstacle;
    int pairs = 0;
    FIRTH_EACH (x, footprints)
        FIRTH_EACH (y, footprints) {
            if (!x->is_written || (y->is_written && y < x) || !needs_test(x, y)) continue;
            bool may_be_equal = nest && is_elementwise(c, x, y) && pairs++ < MAX_COINCIDING_PAIRS &&
                                firth_may_coincide(nest, x->array, y->array);
            obstacle = require_pair(guards, x, y, may_be_equal);
            if (obstacle) return obstacle;
        }
    return NULL;
}

const char *firth_require_unwritten(firth_guards *guards, const firth_footprint *footprint) {
    if (!footprint->array->parameter) return NULL;
    firth_footprints all = firth_footprints_on_entry(guards->poly, NULL, guards->poly->code->body);
    FIRTH_EACH (written, all) {
        if (!may_overwrite(written, footprint)) continue;
        const char *obstacle = require_pair(guards, written, footprint, false);
        if (obstacle) return obstacle;
    }
    return NULL;
}

/* Streams */

struct firth_overlaps {
    firth_guards guards;
    firth_block source;
    firth_footprints footprints;
    bool is_measured, has_failed;
};

firth_overlaps *firth_start_overlaps(firth_poly *p, firth_block source) {
    firth_overlaps *o = FIRTH_NEW(p->code->arena, firth_overlaps);
    *o = (firth_overlaps){{p, .tests = {.arena = p->code->arena}}, .source = source};
    return o;
}

/* A bit for each list that has the array, or one that it swaps with. */
static unsigned lists_with(const firth_variable *array, int count, const firth_variables *lists) {
    unsigned bits = 0;
    const firth_variable *member = array;
    do {
        for (int i = 0; i < count; i++)
            bits |= (unsigned)firth_is_among(lists[i], member) << i;
        member = member->ring;
    } while (member && member != array);
    return bits;
}

static bool are_in_different_lists(unsigned a, unsigned b) {
    return a && b && (a != b || (a & (a - 1)));
}

firth_node *firth_lie_apart(firth_overlaps *o, int count, const firth_variables *written,
                            const firth_variables *used) {
    firth_poly *p = o->guards.poly;
    firth_code *c = p->code;
    if (!o->is_measured) {
        firth_poly_restart(p);
        o->footprints = firth_footprints_on_entry(p, NULL, o->source);
        o->has_failed = firth_poly_failed(p);
        o->is_measured = true;
    }
    if (o->has_failed) return NULL;
    FIRTH_LIST(const firth_footprint *) pairs = {0};
    FIRTH_EACH (x, o->footprints) {
        unsigned x_writers = x->is_written ? lists_with(x->array, count, written) : 0,
                 x_users = lists_with(x->array, count, used);
        for (const firth_footprint *y = o->footprints.items; y < x; y++) {
            unsigned y_writers = y->is_written ? lists_with(y->array, count, written) : 0;
            bool may_clash = are_in_different_lists(x_writers, lists_with(y->array, count, used)) ||
                             are_in_different_lists(y_writers, x_users);
            if (!may_clash || !needs_test(x, y)) continue;
            if (x->unbounded || y->unbounded || pairs.count == 2 * MOST_PAIRS_OF_STREAMS)
                return NULL;
            FIRTH_PUSH(c->arena, pairs, y);
            FIRTH_PUSH(c->arena, pairs, x);
        }
    }
    firth_node *test = firth_truth(c, true);
    for (int i = 0; i < pairs.count; i += 2)
        test = firth_both(c, test, test_apart(&o->guards, pairs.items[i], pairs.items[i + 1]));
    return test;
}

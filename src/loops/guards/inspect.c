/* Inspection. No formula bounds x[index[i]], so the checks run the loops that lead to it, with
 * everything left out but the arithmetic of its subscripts, and keep the least and the greatest. */
#include "loops/guards/guards.h"

#include "ir/polynomial.h"
#include "opt/normalise.h"

/* The least and the greatest value of one part of the subscripts. */
typedef struct probe {
    firth_node *part;
    firth_node *least, *greatest;
} probe;

typedef struct slicer {
    firth_code *code;
    const firth_variable *array;
    FIRTH_LIST(probe) probes;
    firth_nodes indices;       /* flat, of the array's elements */
    firth_variables needed;    /* scalars and arrays that the slice reads */
    firth_map mentions;        /* in the whole code */
    firth_block before, after; /* the slice */
} slicer;

static void need(slicer *s, firth_node *node) {
    if (!node) return;
    firth_nodes loads = firth_loads(s->code, node);
    FIRTH_EACH (load, loads)
        firth_include(s->code, &s->needed, (*load)->variable);
}

static const probe *probe_of(slicer *s, firth_node *part) {
    firth_code *c = s->code;
    /* Narrow values fill more lanes. */
    if (part->op == FIRTH_CONVERT && firth_is_integer(part->inputs[0]->type) &&
        firth_type_size(part->inputs[0]->type) < 8)
        part = part->inputs[0];
    FIRTH_EACH (known, s->probes)
        if (known->part == part) return known;
    probe added = {.part = part};
    added.least = firth_value_of(c, firth_new_variable(c, "least", FIRTH_TEMPORARY, part->type));
    added.greatest =
        firth_value_of(c, firth_new_variable(c, "greatest", FIRTH_TEMPORARY, part->type));
    FIRTH_PUSH(c->arena, s->probes, added);
    return &s->probes.items[s->probes.count - 1];
}

/* A fixed index has the one part 0, which shows whether it is reached. */
static firth_node *take_apart(firth_code *c, firth_node *index, firth_products *sum) {
    firth_node *known = firth_take_apart(c, index, sum);
    if (!sum->count)
        FIRTH_PUSH(c->arena, *sum, (firth_product){firth_index(c, 1), firth_index(c, 0)});
    return known;
}

static void add_probe(slicer *s, firth_node *element, firth_block *block) {
    firth_code *c = s->code;
    if (!element || element->op != FIRTH_LOAD || element->variable != s->array) return;
    firth_node *index = firth_flat_index(c, element);
    need(s, index);
    FIRTH_PUSH(c->arena, s->indices, index);
    firth_products sum = {0};
    take_apart(c, index, &sum);
    FIRTH_EACH (product, sum) {
        const probe *p = probe_of(s, product->part);
        if (firth_assigns(*block, p->least->variable)) continue;
        firth_add_assign(c, block, p->least, firth_combine(c, FIRTH_LEAST, p->least, p->part));
        firth_add_assign(c, block, p->greatest,
                         firth_combine(c, FIRTH_GREATEST, p->greatest, p->part));
    }
}

/* Widens [first, last] to what the probes allow of one index. */
static void add_bounds(slicer *s, firth_node *index, firth_node *first, firth_node *last,
                       firth_block *block) {
    firth_code *c = s->code;
    firth_products sum = {0};
    firth_node *low = firth_without_traps(c, take_apart(c, index, &sum)), *high = low,
               *is_reached = firth_truth(c, true);
    FIRTH_EACH (product, sum) {
        const probe *p = probe_of(s, product->part);
        firth_node *a =
            firth_times(c, product->factor, firth_convert(c->pool, FIRTH_I64, p->least));
        firth_node *b =
            firth_times(c, product->factor, firth_convert(c->pool, FIRTH_I64, p->greatest));
        low = firth_plus(c, low, firth_least(c, a, b));
        high = firth_plus(c, high, firth_greatest(c, a, b));
        is_reached =
            firth_both(c, is_reached, firth_binary(c->pool, FIRTH_LE, p->least, p->greatest));
    }
    firth_block widen = {0};
    firth_add_assign(c, &widen, first, firth_least(c, first, low));
    firth_add_assign(c, &widen, last, firth_greatest(c, last, high));
    firth_add_if(c, block, is_reached, widen, (firth_block){0});
}

/* Are the loop's first and last trips enough? */
static bool has_extremes_at_ends(const slicer *s, const firth_step *loop) {
    FIRTH_EACH (step, loop->body) {
        const probe *own = NULL;
        FIRTH_EACH (p, s->probes)
            if (p->least == (*step)->target || p->greatest == (*step)->target) own = p;
        if (!own || !firth_slope(s->code, firth_widen(s->code, own->part, NULL), loop->variable))
            return false;
    }
    return true;
}

/* Does each trip do the same? A scalar that the loop carries is also named outside it. */
static bool repeats_itself(const slicer *s, firth_block trip, firth_block original) {
    firth_code *c = s->code;
    firth_variables changed = firth_changed_in(c, trip);
    FIRTH_EACH (variable, changed)
        if (firth_mentions_in(c, original, *variable) < firth_tally(&s->mentions, *variable) &&
            (*variable)->role != FIRTH_INDEX)
            return false;
    return true;
}

/* Does the loop only probe one list of indices, between bounds that are data, as in a sparse row?
 */
static bool scans_a_list(const slicer *s, const firth_step *loop) {
    firth_code *c = s->code;
    if (loop->body.count != 2 || firth_is_known_at_entry(c, loop->begin)) return false;
    FIRTH_EACH (p, s->probes) {
        if (p->least != loop->body.items[0]->target || p->part->op != FIRTH_LOAD ||
            p->part->input_count != 1)
            continue;
        return p->part->inputs[0] == firth_value_of(c, loop->variable);
    }
    return false;
}

/* The rows lie in one array, so a single scan from the first to the last is safe, and much faster.
 */
static void defer_scan(slicer *s, firth_step *loop, firth_block *block) {
    firth_code *c = s->code;
    firth_node *begin =
        firth_value_of(c, firth_new_variable(c, "begin", FIRTH_TEMPORARY, FIRTH_I64));
    firth_node *end = firth_value_of(c, firth_new_variable(c, "end", FIRTH_TEMPORARY, FIRTH_I64));
    firth_add_assign(c, &s->before, begin, firth_index(c, firth_far_away));
    firth_add_assign(c, &s->before, end, firth_index(c, -firth_far_away));
    firth_block widen = {0};
    firth_add_assign(c, &widen, begin, firth_combine(c, FIRTH_LEAST, begin, loop->begin));
    firth_add_assign(c, &widen, end, firth_combine(c, FIRTH_GREATEST, end, loop->end));
    firth_add_if(c, block, firth_less(c, loop->begin, loop->end), widen, (firth_block){0});
    firth_step *scan = firth_add_for(c, &s->after, loop->variable->name, begin, end);
    scan->body =
        firth_substitute_block(c, loop->body, loop->variable, firth_value_of(c, scan->variable));
}

static void add_loop(slicer *s, firth_step *loop, const firth_step *original, firth_block *block) {
    firth_code *c = s->code;
    if (scans_a_list(s, loop)) {
        defer_scan(s, loop, block);
        return;
    }
    bool repeats = repeats_itself(s, loop->body, original->body) &&
                   !firth_mentions_in(c, loop->body, loop->variable);
    if (!repeats && !has_extremes_at_ends(s, loop)) {
        FIRTH_PUSH(c->arena, *block, loop);
        return;
    }
    firth_block ends = firth_substitute_block(c, loop->body, loop->variable, loop->begin);
    if (!repeats)
        firth_add_steps(
            c, &ends,
            firth_substitute_block(c, loop->body, loop->variable, firth_offset(c, loop->end, -1)));
    firth_add_if(c, block, firth_less(c, loop->begin, loop->end), ends, (firth_block){0});
}

static firth_block slice_block(slicer *s, firth_block block) {
    firth_code *c = s->code;
    firth_block slice = {0};
    FIRTH_EACH (each, block) {
        firth_step *step = firth_copy_step(c, *each);
        firth_block probes = {0};
        firth_nodes reads = firth_step_reads(c, step);
        FIRTH_EACH (read, reads)
            add_probe(s, *read, &probes);
        if (step->kind == FIRTH_STEP_ASSIGN) add_probe(s, step->target, &probes);
        step->location = FIRTH_NOWHERE;
        step->body = slice_block(s, step->body);
        step->other = slice_block(s, step->other);
        firth_add_steps(c, step->kind == FIRTH_STEP_WHILE ? &step->other : &slice, probes);

        bool sets_needed = step->kind == FIRTH_STEP_ASSIGN && !step->target->input_count &&
                           firth_is_among(s->needed, step->target->variable);
        if (!sets_needed && !step->body.count && !step->other.count) continue;
        if (step->kind == FIRTH_STEP_WHILE && !step->body.count &&
            repeats_itself(s, step->other, (*each)->other)) {
            firth_add_steps(c, &slice, step->other);
            continue;
        }
        need(s, step->value);
        need(s, step->begin);
        need(s, step->end);
        if (step->kind == FIRTH_STEP_FOR)
            add_loop(s, step, *each, &slice);
        else
            FIRTH_PUSH(c->arena, slice, step);
    }
    return slice;
}

/* The steps up to the first loop, and a few of its trips. */
static firth_block beginning_of(firth_code *c, firth_block block) {
    enum { SHARE = 128 };
    firth_block steps = {0};
    FIRTH_EACH (each, block) {
        if ((*each)->kind == FIRTH_STEP_WHILE) break;
        firth_step *step = firth_add_step(c, &steps, **each);
        if (step->kind == FIRTH_STEP_FOR) {
            firth_node *trips = firth_minus(c, step->end, step->begin);
            step->end = firth_least(
                c, step->end,
                firth_plus(c, step->begin, firth_divide_up(c, trips, firth_index(c, SHARE))));
        } else {
            step->body = beginning_of(c, step->body);
            step->other = beginning_of(c, step->other);
        }
        if (firth_has_loop(firth_single(c, *each))) break;
    }
    return steps;
}

bool firth_slice_indices(firth_code *c, const firth_footprint *measured, bool only_begins,
                         firth_block *slice, firth_variables *reads) {
    const firth_variable *array = measured->array;
    firth_node *first = measured->ranges.items[0].low, *last = measured->ranges.items[0].high;
    slicer s = {.code = c, .array = array, .mentions = {.arena = c->arena}};
    firth_count_mentions(c, c->body, &s.mentions, 1);
    firth_block steps = {0};
    for (int known = -1; known < s.needed.count;) {
        known = s.needed.count;
        s.indices.count = s.before.count = s.after.count = 0;
        steps = slice_block(&s, c->body);
    }
    firth_variables changed = firth_changed_in(c, c->body), scalars = {0};
    FIRTH_EACH (each, s.needed) {
        firth_variable *variable = *each;
        if (variable->rank &&
            (variable->role == FIRTH_TEMPORARY || firth_is_among(changed, variable)))
            return false;
        if (variable->rank || variable->role != FIRTH_ARGUMENT)
            FIRTH_PUSH(c->arena, *(variable->rank ? reads : &scalars), variable);
    }
    firth_rewriter r = firth_new_rewriter(c);
    firth_rename_all(&r, scalars);
    firth_add_assign(c, slice, first, firth_index(c, firth_far_away));
    firth_add_assign(c, slice, last, firth_index(c, -firth_far_away));
    FIRTH_EACH (p, s.probes) {
        firth_add_assign(c, slice, p->least, firth_identity(c, FIRTH_LEAST, p->part->type));
        firth_add_assign(c, slice, p->greatest, firth_identity(c, FIRTH_GREATEST, p->part->type));
    }
    firth_add_steps(c, slice, s.before);
    firth_add_steps(c, slice,
                    firth_rewrite_block(&r, only_begins ? beginning_of(c, steps) : steps));
    firth_add_steps(c, slice, s.after);
    FIRTH_EACH (index, s.indices)
        add_bounds(&s, *index, first, last, slice);
    return true;
}

firth_footprint *firth_new_measurement(firth_code *c, firth_variable *array) {
    firth_node *ends[2];
    for (int i = 0; i < 2; i++) {
        const char *name = firth_format(c->arena, "%s_%s", array->name, i ? "last" : "first");
        ends[i] = firth_value_of(c, firth_new_variable(c, name, FIRTH_TEMPORARY, FIRTH_I64));
    }
    firth_footprint *measured = FIRTH_NEW(c->arena, firth_footprint);
    *measured = (firth_footprint){.array = array};
    FIRTH_PUSH(c->arena, measured->ranges,
               (firth_range){firth_truth(c, true), ends[0], ends[1], .is_exact = false});
    return measured;
}

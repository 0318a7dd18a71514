/* The cases of a footprint are tried on sample arguments, and one that always wins is taken. That
 * is only a guess at the formula, so callers test it against the footprint when they run. */
#include "poly/lengths.h"

#include "ir/evaluate.h"
#include "poly/axes.h"
#include "poly/choices.h"
#include "poly/counters.h"
#include "poly/footprint.h"

enum { SAMPLES = 96, SMALL_COUNT = 4, AMPLE_COUNT = 64 };

typedef struct sampler {
    firth_code *code;
    firth_variables counts, tested; /* the second are those that branches read */
    int least_count, sample;
} sampler;

static bool sample_leaf(const firth_node *leaf, void *data, firth_scalar *value) {
    static const int64_t counts[] = {0, 0, 1, 37, 1000, 4099},
                         others[] = {-1000, -1, 0, 1, 2, 3, 999};
    const sampler *s = data;
    if (leaf->op != FIRTH_LOAD) return false;
    uint64_t mixed =
        ((uint64_t)s->sample * 1021 + (uint64_t)leaf->variable->id) * 0x9e3779b97f4a7c15u;
    mixed = (mixed ^ mixed >> 29) * 0xbf58476d1ce4e5b9u >> 40;
    int64_t chosen = firth_is_among(s->counts, leaf->variable)
                         ? s->least_count + counts[mixed % FIRTH_COUNT(counts)]
                         : others[mixed % FIRTH_COUNT(others)];
    if (leaf->variable->is_size && !leaf->variable->typical) chosen = 0;
    *value = firth_convert_scalar(leaf->type, FIRTH_I64, (firth_scalar){.integer = chosen});
    return true;
}

static bool usually_holds(sampler s, firth_node *test) {
    for (s.sample = 0; s.sample < SAMPLES; s.sample++) {
        firth_scalar holds;
        if (!firth_evaluate(test, sample_leaf, &s, &holds) || !holds.integer) return false;
    }
    return true;
}

static firth_node *take_usual_case(firth_rewriter *r, firth_node *node) {
    const sampler *s = r->data;
    firth_code *c = r->code;
    firth_node **in = node->inputs;
    if (node->type != FIRTH_I64) return node;
    if (node->op == FIRTH_SELECT && usually_holds(*s, in[0])) return in[1];
    if (node->op == FIRTH_SELECT && usually_holds(*s, firth_not(c, in[0]))) return in[2];
    for (int i = 0; i < 2 && (node->op == FIRTH_MIN || node->op == FIRTH_MAX); i++)
        if (usually_holds(*s, firth_binary(c->pool, FIRTH_LE, in[i], in[!i])))
            return in[node->op == FIRTH_MIN ? i : !i];
    return node;
}

static firth_node *usual_case(sampler s, firth_node *value) {
    firth_rewriter r = firth_new_rewriter(s.code);
    r.finish = take_usual_case;
    r.data = &s;
    return firth_canonical(s.code, firth_rewrite(&r, value));
}

/* The ranges' ends, each once, with the condition under which any of them is reached. */
static firth_footprint distinct_ends(sampler s, const firth_footprint *footprint) {
    firth_code *c = s.code;
    firth_footprint ends = {0};
    FIRTH_EACH (range, footprint->ranges) {
        firth_range added = {range->is_reached, .high = usual_case(s, range->high)}, *same = NULL;
        FIRTH_EACH (known, ends.ranges)
            if (known->high == added.high) same = known;
        if (same)
            same->is_reached = firth_either(c, same->is_reached, added.is_reached);
        else
            FIRTH_PUSH(c->arena, ends.ranges, added);
    }
    return ends;
}

/* Does a branch on the arguments decide whether the range is reached? An empty loop does not. */
static bool is_optional(sampler s, const firth_range *range) {
    firth_code *c = s.code;
    firth_node *is_moot = firth_less(c, range->high, firth_index(c, 0));
    s.least_count = AMPLE_COUNT;
    return firth_uses_any(c, range->is_reached, s.tested) &&
           !usually_holds(s, firth_either(c, range->is_reached, is_moot));
}

/* Beside a loop to n, p[2] may well be the last element. A grid is not that small. */
static bool covers(sampler s, firth_node *length, const firth_range *range) {
    firth_code *c = s.code;
    if (range->high->op == FIRTH_CONSTANT && length->op == FIRTH_LOAD) s.least_count = 1;
    return usually_holds(
        s, firth_either(c, firth_not(c, range->is_reached), firth_less(c, range->high, length)));
}

static firth_node *usual_end(sampler s, const firth_footprint *footprint, bool is_whole) {
    firth_code *c = s.code;
    firth_footprint ends = distinct_ends(s, footprint);
    firth_node *zero = firth_index(c, 0), *length = zero;
    FIRTH_EACH (range, ends.ranges) {
        if (is_optional(s, range) && !(is_whole && ends.ranges.count == 1)) continue;
        firth_node *end = firth_offset(c, range->high, 1);
        length = length == zero ? end : usual_case(s, firth_greatest(c, length, end));
    }
    FIRTH_EACH (range, ends.ranges) {
        firth_node *end = firth_offset(c, range->high, 1);
        if (!covers(s, length, range))
            length = firth_greatest(
                c, length,
                is_optional(s, range) ? firth_select(c->pool, range->is_reached, end, zero) : end);
    }
    return length;
}

static bool has_only_gains(firth_code *c, firth_node *value) {
    firth_polynomial sum = firth_polynomial_of(c, value);
    FIRTH_EACH (term, sum)
        if (term->coefficient < 0) return false;
    return true;
}

/* A stencil leaves out the corner of its grid, which still belongs to it. */
static firth_node *in_whole_rows(firth_code *c, const firth_footprint *footprint, firth_node *end) {
    if (!footprint->elements.count) return end;
    firth_axes axes = firth_find_axes(c, footprint->elements, firth_changed_in(c, c->body));
    firth_node *row = firth_index(c, 1);
    for (int axis = 1; axis < axes.rank; axis++)
        row = firth_times(c, row, axes.extents[axis]);
    if (!firth_is_known_at_entry(c, row)) return end;
    if (row->op == FIRTH_CONSTANT) {
        int64_t width = row->constant.integer;
        int64_t missing = width > 0 ? (width - firth_constant_term(c, end) % width) % width : 0;
        bool is_declared = footprint->array->rank == axes.rank;
        return is_declared || 4 * missing < width ? firth_offset(c, end, missing) : end;
    }
    firth_node *whole = firth_times(c, firth_quotient(c, end, row), row);
    return has_only_gains(c, firth_minus(c, whole, end)) ? whole : end;
}

/* A bound that only the type of an index gives says nothing of the array. */
static bool is_bound_of_a_type(firth_code *c, firth_node *length, bool is_loose) {
    firth_nodes operations = firth_operations(c, length);
    FIRTH_EACH (each, operations)
        if ((*each)->op == FIRTH_CONSTANT &&
            (*each)->constant.integer >= (is_loose ? INT8_MAX : INT32_MAX))
            return true;
    return false;
}

/* Its end, if as much is left out behind the footprint as before it. NULL if nothing is. */
static firth_node *mirrored_end(sampler s, const firth_footprint *footprint, firth_node *end) {
    firth_node *first = NULL;
    FIRTH_EACH (range, footprint->ranges)
        first = first ? firth_least(s.code, first, range->low) : range->low;
    if (!first) return NULL;
    first = usual_case(s, first);
    bool is_border = firth_typical(first) > 0 && firth_typical(end) >= 8 + 4 * firth_typical(first);
    return is_border ? firth_plus(s.code, end, first) : NULL;
}

static firth_length length_of(sampler s, firth_footprints all, firth_variable *array, bool is_whole,
                              firth_node **mirrored) {
    firth_code *c = s.code;
    firth_footprint footprint = firth_merge_ring(c, all, array);
    firth_length length = {
        footprint.is_read, footprint.is_written, .is_certain = !footprint.unbounded,
        .first = firth_first_of(c, &footprint), .end = firth_end_of(c, &footprint)};
    const firth_variable *member = array;
    do {
        FIRTH_EACH (own, all)
            if (own->array == member) length.is_certain &= own->is_exact;
        member = member->ring;
    } while (member && member != array);
    if (footprint.unbounded) return length;
    firth_node *end = usual_end(s, &footprint, is_whole);
    if (is_bound_of_a_type(c, end, footprint.is_loose)) return length;
    length.usual = in_whole_rows(c, &footprint, end);
    *mirrored = mirrored_end(s, &footprint, end);
    return length;
}

/* An array that is used from 1 to n - 2 has n elements. So has one beside a grid of that size. */
static void add_borders(firth_code *c, firth_length *lengths, firth_node *const *mirrored) {
    for (int i = 0; i < c->arguments.count; i++) {
        if (!mirrored[i]) continue;
        bool fits = firth_polynomial_of(c, mirrored[i]).count == 1 &&
                    firth_polynomial_of(c, lengths[i].usual).count > 1;
        for (int other = 0; other < c->arguments.count; other++)
            fits |= lengths[other].usual == mirrored[i];
        if (fits && has_only_gains(c, firth_minus(c, mirrored[i], lengths[i].usual)))
            lengths[i].usual = mirrored[i];
    }
}

static bool is_tight(sampler s, const firth_length *length) {
    firth_code *c = s.code;
    if (!length->usual || !length->is_certain) return false;
    firth_node *zero = firth_index(c, 0);
    firth_node *are_equal = firth_binary(c->pool, FIRTH_EQ, firth_greatest(c, length->usual, zero),
                                         firth_greatest(c, length->end, zero));
    for (s.least_count = 0; s.least_count < SMALL_COUNT; s.least_count += 2)
        if (!usually_holds(s, are_equal)) return false;
    return true;
}

static bool is_scalar_argument(const firth_node *node) {
    return node->op == FIRTH_LOAD && node->variable->role == FIRTH_ARGUMENT && !node->input_count;
}

/* In n - 1, n * m and (n + 1) / 2 they are counts. In hi - lo or n + shift they may be anything. */
static void add_counts(firth_code *c, firth_node *amount, firth_variables *counts) {
    firth_polynomial sum = firth_polynomial_of(c, amount);
    const firth_term *only = NULL;
    FIRTH_EACH (term, sum) {
        if (!term->degree || !firth_is_known_at_entry(c, firth_term_node(c, term))) continue;
        if (only || term->coefficient < 0) return;
        only = term;
    }
    for (int i = 0; only && i < only->degree; i++) {
        firth_node *atom = only->atoms[i];
        if (is_scalar_argument(atom)) firth_include(c, counts, atom->variable);
        if (atom->op == FIRTH_FLOOR_DIVIDE || atom->op == FIRTH_DIVIDE)
            add_counts(c, atom->inputs[0], counts);
    }
}

static firth_variables find_counts(firth_code *c) {
    firth_variables counts = {0};
    firth_block all = firth_all_steps(c, c->body);
    FIRTH_EACH (step, all)
        if ((*step)->kind == FIRTH_STEP_FOR)
            add_counts(c, firth_minus(c, (*step)->end, (*step)->begin), &counts);
    FIRTH_EACH (argument, c->arguments)
        for (int axis = 0; axis < (*argument)->rank; axis++)
            add_counts(c, (*argument)->extents[axis], &counts);
    return counts;
}

static firth_variables find_tested(firth_code *c) {
    firth_variables tested = {0};
    firth_block all = firth_all_steps(c, c->body);
    FIRTH_EACH (step, all) {
        firth_nodes reads = firth_step_reads(c, *step);
        FIRTH_EACH (read, reads)
            if ((*step)->kind != FIRTH_STEP_FOR && is_scalar_argument(*read) &&
                ((*step)->kind != FIRTH_STEP_ASSIGN || (*step)->value->type == FIRTH_BOOL))
                firth_include(c, &tested, (*read)->variable);
    }
    return tested;
}

static firth_footprint footprint_of(firth_poly *p, firth_variable *array) {
    firth_variables alone = {&array, 1, 1};
    firth_poly_restart(p);
    firth_footprints found = firth_find_footprints(p, NULL, p->code->body, alone);
    if (!found.count) return (firth_footprint){.array = array, .is_exact = true};
    if (!found.items[0].unbounded) return found.items[0];
    firth_poly_restart(p);
    firth_block choices = firth_try_all_choices(p, found.items[0].elements);
    firth_footprints chosen = firth_find_footprints(p, NULL, choices, alone);
    firth_footprint footprint = chosen.count ? chosen.items[0] : found.items[0];
    footprint.is_exact = false;
    footprint.is_loose |= found.items[0].is_loose;
    return footprint;
}

firth_status firth_find_lengths(firth_code *c, firth_variables whole, firth_lengths *lengths,
                                firth_error *error) {
    firth_poly *p;
    FIRTH_TRY(firth_open_poly(c, &p, error));
    firth_block body = c->body;
    c->body = firth_bound_counters(c, body);
    firth_variables arrays = {0}, named = firth_named_in(c, c->body);
    FIRTH_EACH (variable, named)
        if ((*variable)->rank && ((*variable)->role == FIRTH_ARGUMENT || (*variable)->ring))
            FIRTH_PUSH(c->arena, arrays, *variable);
    firth_footprints all = {0};
    FIRTH_EACH (array, arrays)
        FIRTH_PUSH(c->arena, all, footprint_of(p, *array));
    *lengths = (firth_lengths){FIRTH_NEW_ARRAY(c->arena, firth_length, c->arguments.count),
                               find_counts(c)};
    firth_node **mirrored = FIRTH_NEW_ARRAY(c->arena, firth_node *, c->arguments.count);
    sampler s = {c, lengths->counts, find_tested(c), SMALL_COUNT, 0};
    for (int i = 0; i < c->arguments.count; i++) {
        firth_variable *argument = c->arguments.items[i];
        if (argument->rank)
            lengths->of[i] =
                length_of(s, all, argument, firth_is_among(whole, argument), &mirrored[i]);
    }
    add_borders(c, lengths->of, mirrored);
    for (int i = 0; i < c->arguments.count; i++)
        lengths->of[i].is_tight = is_tight(s, &lengths->of[i]);
    c->body = body;
    return FIRTH_OK;
}

/* A long reduction with few results cannot fill a device. It is taken in slices by one launch, and
 * a second merges them:
 *
 *     each p: s = sum over j of f(p, j)
 *
 * becomes
 *
 *     each p, slice: part[p][slice] = sum over the slice's j of f(p, j)
 *     each p: s = sum over slice of part[p][slice]
 *
 * The slices depend on the reduced extents alone, and so do the bits. */
#include "loops/gpu/mapper.h"

#include "ir/scratch.h"
#include "loops/lanes.h"

enum { FEW_RESULTS_FOR_BLOCKS = 64, FEW_RESULTS_FOR_THREADS = 16384, LONG_FOR_THREADS = 256 };

typedef struct slicing {
    int least_terms, most_slices;
    bool slices_come_first; /* so that the results' loops run along memory */
} slicing;

static const slicing for_blocks = {2048, 1024, false}, for_threads = {64, 32, true},
                     for_nests = {1, 65536, false};

/* Loops over parts are not sliced again. The name's address tells them. */
static const char slice_index[] = "slice";

/* NULL if the reduction is not worth slicing. */
static const slicing *choose_slicing(firth_code *c, firth_box nest, firth_box terms) {
    double results = firth_typical_count(nest.loops), length = firth_typical_count(terms.loops);
    bool is_open = firth_trips_of(c, terms.loops)->op != FIRTH_CONSTANT;
    bool is_few =
        firth_trips_of(c, nest.loops)->op == FIRTH_CONSTANT && results < FEW_RESULTS_FOR_BLOCKS;
    if (!nest.loops.count && firth_has_loop(terms.body)) return &for_nests;
    if (firth_suits_blocks(c, nest))
        return is_few && (is_open || length > 2 * for_blocks.least_terms) ? &for_blocks : NULL;
    return results < FEW_RESULTS_FOR_THREADS && length >= LONG_FOR_THREADS ? &for_threads : NULL;
}

/* May the loop run for all of the nest's trips before any of its other steps? */
static bool stands_alone(firth_code *c, firth_box nest, int at, firth_block accumulators) {
    firth_block one = firth_slice(nest.body, at, at + 1), rest = firth_slice(nest.body, 0, at);
    firth_add_steps(c, &rest, firth_slice(nest.body, at + 1, nest.body.count));
    firth_variables named = firth_named_in(c, one), changed = firth_changed_in(c, one),
                    named_by_rest = firth_named_in(c, rest),
                    changed_by_rest = firth_changed_in(c, rest);
    FIRTH_EACH (variable, named) {
        if (firth_assigns(accumulators, *variable)) continue;
        if (firth_is_among(changed_by_rest, *variable) || ((*variable)->may_coincide && rest.count))
            return false;
        if (firth_is_among(changed, *variable) && firth_is_among(named_by_rest, *variable))
            return false;
    }
    return true;
}

typedef struct sliced {
    firth_box parts;
    firth_block merging;
} sliced;

static sliced slice(firth_code *c, firth_box nest, firth_box terms, const slicing *how,
                    firth_block *block) {
    firth_step *loop = firth_copy_step(c, terms.loops.items[0]);
    firth_node *length = loop->end,
               *count = firth_least(c, firth_divide_up(c, length, firth_index(c, how->least_terms)),
                                    firth_index(c, how->most_slices));
    firth_node *size = firth_divide_up(c, length, count);
    sliced s = {.parts.location = terms.location};
    if (!how->slices_come_first) firth_add_steps(c, &s.parts.loops, nest.loops);
    firth_node *number = firth_extend_box(c, &s.parts, slice_index, count);
    if (how->slices_come_first) firth_add_steps(c, &s.parts.loops, nest.loops);
    firth_step *merging = firth_add_for(c, &s.merging, slice_index, firth_index(c, 0), count);
    merging->style = loop->style;
    merging->location = terms.location;

    firth_node *place = firth_position_in(c, s.parts.loops);
    firth_block accumulators = firth_find_accumulators(c, terms.body), stores = {0};
    firth_rewriter own = firth_new_rewriter(c);
    FIRTH_EACH (each, accumulators) {
        firth_node *total = (*each)->target;
        firth_combiner combiner = (*each)->combiner;
        firth_variable *parts =
            firth_add_scratch(c, block, "parts", total->type, firth_all_trips(c, s.parts.loops));
        firth_rename_all(&own, (firth_variables){&total->variable, 1, 1});
        firth_add_assign(c, &s.parts.body, firth_rewrite(&own, total),
                         firth_identity(c, combiner, total->type));
        firth_node *part = firth_flat_element(c, parts, place);
        firth_add_assign(c, &stores, part, firth_rewrite(&own, total));
        part = firth_substitute(c, part, number->variable, firth_index_of(c, merging));
        firth_add_assign(c, &merging->body, total, firth_combine(c, combiner, total, part))
            ->combiner = combiner;
    }
    loop->variable = firth_clone_variable(c, loop->variable);
    firth_replace(&own, terms.loops.items[0]->variable, firth_index_of(c, loop));
    loop->begin = firth_times(c, number, size);
    loop->end = firth_least(c, firth_plus(c, loop->begin, size), length);
    loop->body = firth_rewrite_block(&own, terms.body);
    FIRTH_PUSH(c->arena, s.parts.body, loop);
    firth_add_steps(c, &s.parts.body, stores);
    return s;
}

/* A slice of nests usually has one, so its own loop is not for the threads to share. */
static void map_parts(const firth_mapper *g, firth_box parts, const slicing *how,
                      firth_block *block) {
    FIRTH_EACH (step, parts.body)
        if (how == &for_nests && firth_is_reducing(*step)) (*step)->style = (firth_style){0};
    FIRTH_EACH (loop, parts.loops)
        *loop = firth_copy_step(g->code, *loop);
    if (how == &for_blocks || (how == &for_nests && firth_suits_blocks(g->code, parts)))
        firth_map_to_blocks(g, parts, block);
    else
        firth_map_to_threads(g, parts, block);
}

static void map_sliced(const firth_mapper *g, firth_box nest, int at, firth_box terms,
                       const slicing *how, firth_block *block) {
    firth_code *c = g->code;
    firth_nodes elements = firth_elements_read(c, terms.body);
    if (elements.count) firth_sort_by_stride(c, terms.loops, elements.items[0]);
    terms = firth_collapse(c, terms, 0, terms.loops.count);
    terms.location = nest.location;
    sliced s = slice(c, nest, terms, how, block);
    map_parts(g, s.parts, how, block);
    firth_block body = firth_slice(nest.body, 0, at);
    firth_add_steps(c, &body, s.merging);
    firth_add_steps(c, &body, firth_slice(nest.body, at + 1, nest.body.count));
    firth_map_nest(g, (firth_box){firth_copy_block(c->arena, nest.loops), body, nest.location},
                   block);
}

bool firth_map_in_slices(const firth_mapper *g, firth_box nest, firth_block *block) {
    firth_code *c = g->code;
    for (int at = 0; at < nest.body.count; at++) {
        firth_step *step = nest.body.items[at];
        if (!firth_is_reducing(step) || step->variable->name == slice_index) continue;
        firth_box terms = firth_open_rectangle(c, step);
        const slicing *how = terms.loops.count ? choose_slicing(c, nest, terms) : NULL;
        if (!how ||
            firth_uses_any(c, firth_trips_of(c, terms.loops), firth_indices_of(c, nest.loops)) ||
            !stands_alone(c, nest, at, firth_find_accumulators(c, step->body)))
            continue;
        firth_remark_on_nest(g, nest, "on the GPU, reduced in slices and then merged");
        firth_mapper quiet = *g;
        quiet.is_quiet = true;
        /* The results may be many after all, and then one slice would only add a pass over them. */
        firth_node *is_long = how != &for_threads
                                  ? firth_truth(c, true)
                                  : firth_at_most(c, firth_index(c, LONG_FOR_THREADS),
                                                  firth_all_trips(c, terms.loops));
        firth_block sliced_steps = {0}, whole = {0};
        map_sliced(&quiet, nest, at, terms, how, &sliced_steps);
        if (!firth_is_constant(is_long, true)) firth_map_to_threads(&quiet, nest, &whole);
        firth_add_if(c, block, is_long, sliced_steps, whole);
        return true;
    }
    return false;
}

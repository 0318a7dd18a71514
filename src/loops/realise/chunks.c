/* Sharing a loop among threads. Its trips are cut into chunks, and how many threads take them is
 * decided at run time from an estimate of the work. The chunks of a reduction depend on that
 * estimate alone, and are combined in order, so its bits do not depend on the threads. */
#include "loops/realise/realise.h"

#include "ir/polynomial.h"
#include "loops/cost.h"
#include "opt/normalise.h"

enum {
    MAX_REDUCTION_CHUNKS = 64,
    CHUNKS_FOR_AN_UNEVEN_THREAD = 16,
    TRIPS_OF_AN_UNKNOWN_LOOP = 16,
    VECTOR_SPEED_UP = 3,
    COST_OF_WAKING = 4, /* relative to a launch whose threads are still spinning */
};

static firth_node *work_of(firth_rewriter *midpoints, firth_variables changed, firth_block block);

static firth_node *work_of_loop(firth_rewriter *midpoints, firth_variables changed,
                                const firth_step *loop) {
    firth_code *c = midpoints->code;
    firth_node *stated = loop->value ? firth_rewrite(midpoints, loop->value) : NULL;
    if (stated && !firth_uses_any(c, stated, changed)) return stated;
    firth_node *begin = firth_rewrite(midpoints, loop->begin),
               *end = firth_rewrite(midpoints, loop->end);
    firth_node *trips = firth_without_traps(c, firth_minus(c, end, begin));
    if (firth_uses_any(c, trips, changed)) trips = firth_index(c, TRIPS_OF_AN_UNKNOWN_LOOP);
    firth_replace(midpoints, loop->variable,
                  firth_divide_down(c, firth_plus(c, begin, end), firth_index(c, 2)));
    trips = firth_convert(c->pool, FIRTH_F64, firth_greatest(c, trips, firth_index(c, 0)));
    firth_node *each = work_of(midpoints, changed, loop->body);
    if (loop->style.vector)
        each = firth_binary(c->pool, FIRTH_MULTIPLY, each,
                            firth_floating(c->pool, FIRTH_F64, 1.0 / VECTOR_SPEED_UP));
    return firth_binary(c->pool, FIRTH_MULTIPLY, trips, each);
}

/* In cycles, with each inner loop's trips counted halfway through the loops around it. */
static firth_node *work_of(firth_rewriter *midpoints, firth_variables changed, firth_block block) {
    firth_code *c = midpoints->code;
    double fixed = 0;
    firth_node *work = NULL;
    FIRTH_EACH (each, block) {
        firth_step *step = *each;
        firth_node *part = NULL;
        if (step->kind == FIRTH_STEP_FOR)
            part = work_of_loop(midpoints, changed, step);
        else if (step->kind != FIRTH_STEP_WHILE &&
                 (firth_has_loop(step->body) || firth_has_loop(step->other)))
            part =
                work_of(midpoints, changed, firth_has_loop(step->body) ? step->body : step->other);
        else
            fixed += firth_cost(c, NULL, step);
        if (part) work = work ? firth_binary(c->pool, FIRTH_ADD, work, part) : part;
    }
    if (!work) return firth_floating(c->pool, FIRTH_F64, fixed);
    return fixed > 0
               ? firth_binary(c->pool, FIRTH_ADD, work, firth_floating(c->pool, FIRTH_F64, fixed))
               : work;
}

firth_node *firth_estimate_work(firth_code *c, firth_block block) {
    firth_rewriter midpoints = firth_new_rewriter(c);
    return work_of(&midpoints, firth_changed_in(c, block), block);
}

static bool has_unknown_trips(firth_code *c, const firth_step *loop) {
    firth_block all = firth_all_steps(c, loop->body);
    firth_variables changed = firth_changed_in(c, loop->body), data = {0};
    FIRTH_EACH (variable, changed)
        if ((*variable)->role != FIRTH_INDEX) FIRTH_PUSH(c->arena, data, *variable);
    FIRTH_EACH (step, all)
        if ((*step)->kind == FIRTH_STEP_WHILE ||
            ((*step)->begin &&
             firth_uses_any(c, firth_minus(c, (*step)->end, (*step)->begin), data)))
            return true;
    return false;
}

static firth_node *estimate(firth_code *c, firth_step *loop, bool repeats) {
    if (loop->value) return loop->value;
    if (c->wants_threads && has_unknown_trips(c, loop))
        return firth_floating(c->pool, FIRTH_F64, 1e9);
    firth_rewriter midpoints = firth_new_rewriter(c);
    firth_node *work = work_of_loop(&midpoints, firth_changed_in(c, firth_single(c, loop)), loop);
    if (c->wants_threads)
        return firth_binary(c->pool, FIRTH_MULTIPLY, work, firth_floating(c->pool, FIRTH_F64, 2));
    return repeats ? work
                   : firth_binary(c->pool, FIRTH_MULTIPLY, work,
                                  firth_floating(c->pool, FIRTH_F64, 1.0 / COST_OF_WAKING));
}

/* Each chunk accumulates from nothing into its own slot. */
static void add_partials(firth_code *c, firth_step *loop, firth_step *chunks, firth_block *before,
                         firth_block *after, firth_block *gather) {
    firth_block accumulators = firth_find_accumulators(c, loop->body);
    firth_step *gathering = firth_add_for(c, gather, "chunk", chunks->begin, chunks->end);
    firth_rewriter r = firth_new_rewriter(c);
    FIRTH_EACH (each, accumulators) {
        firth_node *total = (*each)->target, *size = firth_index(c, MAX_REDUCTION_CHUNKS);
        firth_variable *own = firth_clone_variable(c, total->variable);
        firth_variable *partials = firth_new_buffer(c, "partial", total->type, 1, &size);
        firth_put(&r.renamed, total->variable, own);
        firth_add_declare(c, before, partials);

        firth_add_assign(c, &chunks->body, firth_value_of(c, own),
                         firth_identity(c, (*each)->combiner, total->type));
        firth_add_assign(
            c, after,
            firth_element(c, partials, FIRTH_ARGUMENTS(firth_value_of(c, chunks->variable))),
            firth_value_of(c, own));
        firth_node *partial =
            firth_element(c, partials, FIRTH_ARGUMENTS(firth_value_of(c, gathering->variable)));
        firth_add_assign(c, &gathering->body, total,
                         firth_combine(c, (*each)->combiner, total, partial));
    }

    loop->body = firth_rewrite_block(&r, loop->body);
}

/* An outer loop may have fewer trips than there are threads, as a batch of one has. So the loop
 * inside it is shared with it, if that is independent too and its trips are whole loops. */
static firth_step *take_inner_loop(firth_code *c, firth_step *loop) {
    const firth_step *inner = loop->body.count == 1 ? loop->body.items[0] : NULL;
    if (c->threads || !inner || inner->kind != FIRTH_STEP_FOR || !inner->style.is_independent ||
        !firth_has_loop(inner->body) || loop->style.copies > 1)
        return NULL;
    const firth_step *both[] = {loop, inner};
    for (int i = 0; i < 2; i++)
        if (both[i]->style.reduces || both[i]->style.vector || both[i]->stride != 1) return NULL;
    if (!firth_is_known_at_entry(c, inner->begin) || !firth_is_known_at_entry(c, inner->end))
        return NULL;
    loop->body = firth_single(c, firth_copy_step(c, inner));
    firth_add_note(c, inner->location, "threaded with the loop around it");
    loop->style.is_uneven |= inner->style.is_uneven;
    return loop->body.items[0];
}

static firth_node *trips_of(firth_code *c, const firth_step *loop) {
    return firth_greatest(c, firth_minus(c, loop->end, loop->begin), firth_index(c, 0));
}

/* Narrows two loops to their trips [begin, end), counted through both. */
static void narrow_both(firth_code *c, firth_step *loop, firth_step *inner, firth_node *begin,
                        firth_node *end, firth_block *chunk) {
    firth_node *width =
        firth_hold(c, chunk, "width", firth_greatest(c, trips_of(c, inner), firth_index(c, 1)));
    firth_node *row = firth_minus(c, firth_value_of(c, loop->variable), loop->begin);
    firth_node *shift = firth_minus(c, inner->begin, firth_times(c, row, width));
    inner->end = firth_least(c, inner->end, firth_plus(c, end, shift));
    inner->begin = firth_greatest(c, inner->begin, firth_plus(c, begin, shift));
    loop->end =
        firth_hold(c, chunk, "row_end", firth_plus(c, loop->begin, firth_divide_up(c, end, width)));
    loop->begin =
        firth_hold(c, chunk, "row", firth_plus(c, loop->begin, firth_divide_down(c, begin, width)));
}

firth_block *firth_add_chunks(firth_code *c, firth_step *loop, int grain, bool repeats,
                              firth_block *block, firth_block *after) {
    firth_node *one = firth_index(c, 1), *trips = firth_minus(c, loop->end, loop->begin);
    firth_node *work = firth_hold(c, block, "work", estimate(c, loop, repeats));
    firth_step *inner = take_inner_loop(c, loop);
    if (inner)
        trips =
            firth_hold(c, block, "trips", firth_times(c, trips_of(c, loop), trips_of(c, inner)));
    firth_node *most = firth_greatest(c, firth_divide_up(c, trips, firth_index(c, grain)), one);
    firth_node *threads = firth_threads_worth(c, work);
    threads = firth_hold(c, block, "threads", firth_least(c, threads, most));
    firth_node *count = threads;
    if (loop->style.reduces)
        count = firth_intrinsic(c, "chunks_for", FIRTH_I64, 0,
                                FIRTH_ARGUMENTS(work, firth_index(c, MAX_REDUCTION_CHUNKS)));
    else if (loop->style.is_uneven)
        count = firth_select(c->pool, firth_less(c, one, threads),
                             firth_scale(c, threads, CHUNKS_FOR_AN_UNEVEN_THREAD), one);
    if (count != threads) count = firth_hold(c, block, "chunks", firth_least(c, count, most));
    firth_node *size = firth_hold(c, block, "chunk_size",
                                  firth_round_up(c, firth_divide_up(c, trips, count), grain));

    firth_block launch = {0};
    firth_step *chunks = firth_add_for(c, &launch, "chunk", firth_index(c, 0), count);
    chunks->location = loop->location;
    chunks->value = threads;
    chunks->style =
        (firth_style){.is_independent = true, .threads = true, .is_uneven = loop->style.is_uneven};
    firth_node *begin = firth_times(c, size, firth_value_of(c, chunks->variable));
    begin =
        firth_hold(c, &chunks->body, "begin", inner ? begin : firth_plus(c, loop->begin, begin));
    firth_node *end =
        firth_hold(c, &chunks->body, "end",
                   firth_least(c, firth_plus(c, begin, size), inner ? trips : loop->end));
    if (inner) {
        narrow_both(c, loop, inner, begin, end, &chunks->body);
    } else {
        loop->begin = begin;
        loop->end = end;
    }
    loop->style.threads = false;
    if (loop->style.reduces) add_partials(c, loop, chunks, block, after, &launch);
    firth_add_steps(c, block, launch);
    return &chunks->body;
}

/* Vectorisation: each lane runs one trip, inner loops and all. Values that are the same in all
 * lanes stay scalar. A branch that differs between lanes runs both sides under masks, and a while
 * loop runs until its last lane is done. */
#include "loops/realise/realise.h"

#include "ir/polynomial.h"
#include "loops/cost.h"
#include "loops/realise/prefetch.h"
#include "loops/realise/vector.h"
#include "opt/normalise.h"

typedef struct control {
    firth_vectoriser *v;
    firth_map assignments; /* how many each scalar has */
    bool in_header;        /* of a while loop, whose values outlive a lane's last trip */
} control;

static firth_block vectorise_block(control k, firth_block block, firth_node *mask);

static firth_node *narrowed(firth_vectoriser *v, firth_node *mask) {
    return v->mask ? firth_binary(v->code->pool, FIRTH_AND, v->mask, mask) : mask;
}

/* Is the block harmless with no lane running? What is the same for all lanes has no mask. */
static bool can_idle(const firth_lanes *lanes, firth_block block) {
    firth_code *c = lanes->code;
    firth_block all = firth_all_steps(c, block);
    FIRTH_EACH (each, all) {
        const firth_step *step = *each;
        if (step->kind != FIRTH_STEP_ASSIGN && step->kind != FIRTH_STEP_IF) return false;
        firth_nodes reads = firth_step_reads(c, step);
        FIRTH_EACH (read, reads)
            if ((*read)->input_count && !firth_varies(lanes, *read)) return false;
        if (firth_without_traps(c, step->value) != step->value ||
            (step->target && firth_without_traps(c, step->target) != step->target))
            return false;
    }
    return true;
}

static bool needs_a_lane(const firth_lanes *lanes, firth_block block) {
    enum { CYCLES_WORTH_A_TEST = 20 };
    double cycles = firth_block_cost(lanes->code, lanes, block) * lanes->count;
    return cycles > CYCLES_WORTH_A_TEST || !can_idle(lanes, block);
}

static void add_side(control k, firth_block side, firth_node *mask, firth_block *block) {
    firth_vectoriser *v = k.v;
    if (!side.count) return;
    mask = firth_hold(v->code, block, "mask", mask);
    firth_node *runs =
        needs_a_lane(v->lanes, side) ? firth_any_lane(v, mask) : firth_truth(v->code, true);
    firth_add_if(v->code, block, runs, vectorise_block(k, side, mask), (firth_block){0});
}

static void add_branch(control k, const firth_step *branch, firth_block *block) {
    firth_vectoriser *v = k.v;
    firth_code *c = v->code;
    firth_variable *held = firth_new_variable(c, "condition", FIRTH_TEMPORARY, FIRTH_BOOL);
    firth_node *condition = firth_vector_variable(v, held);
    firth_add_assign(c, block, condition, firth_vector_of(v, branch->value));
    firth_node *masks[] = {narrowed(v, condition), narrowed(v, firth_not(c, condition))};
    add_side(k, branch->body, masks[0], block);
    add_side(k, branch->other, masks[1], block);
}

static void begin_step(firth_vectoriser *v, firth_node *mask, firth_block *block) {
    v->values = v->in_lanes = (firth_map){.arena = v->code->arena};
    v->mask = mask;
    v->block = block;
}

static void add_while(control k, const firth_step *step, firth_block *block) {
    firth_vectoriser *v = k.v;
    firth_code *c = v->code;
    firth_node *running =
        firth_vector_variable(v, firth_new_variable(c, "running", FIRTH_TEMPORARY, FIRTH_BOOL));
    firth_add_assign(c, block, running,
                     v->mask ? v->mask : firth_vector_of(v, firth_truth(c, true)));
    firth_step *loop = firth_add_step(c, block, *step);
    control header = k;
    header.in_header = true;
    loop->other = vectorise_block(header, step->other, running);
    begin_step(v, running, &loop->other);
    firth_node *goes_on = narrowed(v, firth_vector_of(v, step->value));
    firth_add_assign(c, &loop->other, running, goes_on);
    loop->value = firth_any_lane(v, running);
    loop->style.is_independent = can_idle(v->lanes, step->other) &&
                                 can_idle(v->lanes, step->body) &&
                                 !firth_reads_memory(c, step->value);
    loop->body = vectorise_block(k, step->body, running);
}

static void add_assignment(control k, const firth_step *step, firth_block *block) {
    firth_vectoriser *v = k.v;
    firth_node *target = step->target;
    if (target->input_count) {
        firth_store_vector(v, target, firth_vector_of(v, step->value));
    } else if (firth_varies(v->lanes, target)) {
        firth_node *vector = firth_vector_variable(v, target->variable),
                   *value = firth_vector_of(v, step->value);
        bool keeps_old = k.in_header || firth_tally(&k.assignments, target) > 1 ||
                         firth_uses(v->code, step->value, target->variable);
        firth_add_assign(v->code, block, vector,
                         v->mask && keeps_old ? firth_blend(v, v->mask, value, vector) : value);
    } else {
        firth_add_step(v->code, block, *step);
    }
}

static firth_block vectorise_block(control k, firth_block block, firth_node *mask) {
    firth_block result = {0};
    FIRTH_EACH (each, block) {
        const firth_step *step = *each;
        begin_step(k.v, mask, &result);
        bool diverges = step->value && firth_varies(k.v->lanes, step->value);
        if (step->kind == FIRTH_STEP_ASSIGN) {
            add_assignment(k, step, &result);
        } else if (diverges) {
            (step->kind == FIRTH_STEP_IF ? add_branch : add_while)(k, step, &result);
        } else {
            firth_step *copy = firth_add_step(k.v->code, &result, *step);
            copy->other = vectorise_block(k, step->other, mask);
            copy->body = vectorise_block(k, step->body, mask);
        }
    }
    k.v->block = NULL;
    return result;
}

static firth_vectoriser new_vectoriser(const firth_lanes *lanes, firth_node *first) {
    firth_arena *arena = lanes->code->arena;
    return (firth_vectoriser){lanes->code,
                              lanes,
                              first,
                              .vectors = {.arena = arena},
                              .values = {.arena = arena},
                              .in_lanes = {.arena = arena}};
}

/* The trips from `first` on, with scalars of their own, and `totals` for the accumulators. */
static firth_block one_vector(const firth_lanes *lanes, const firth_step *loop, firth_node *first,
                              firth_block accumulators, firth_node *const *totals) {
    firth_code *c = lanes->code;
    firth_node *lane = firth_minus(c, firth_value_of(c, loop->variable), first);
    firth_rewriter r = firth_add_lane_axis(c, firth_declared_in(c, loop->body), lanes->count, lane);
    firth_rename_all(&r, firth_scalars_set_in(c, loop->body));
    firth_block body = firth_rewrite_block(&r, loop->body);

    firth_lanes own = firth_find_lanes(c, lanes->goal, loop->variable, body, (firth_variables){0});
    own.count = lanes->count;
    own.mask = lanes->mask;
    firth_vectoriser v = new_vectoriser(&own, first);
    for (int i = 0; i < accumulators.count; i++)
        firth_put(&v.vectors, firth_get(&r.renamed, accumulators.items[i]->target->variable),
                  totals[i]->variable);
    control k = {&v, {.arena = c->arena}, false};
    firth_block all = firth_all_steps(c, body);
    FIRTH_EACH (step, all)
        if ((*step)->kind == FIRTH_STEP_ASSIGN) firth_add_tally(&k.assignments, (*step)->target, 1);
    return vectorise_block(k, body, NULL);
}

/* Combines neighbours, then their results, and so on. */
static firth_node *combine_all(firth_code *c, firth_combiner combiner, firth_node **values,
                               int count) {
    for (int distance = 1; distance < count; distance *= 2)
        for (int i = 0; i + distance < count; i += 2 * distance)
            values[i] = firth_combine(c, combiner, values[i], values[i + distance]);
    return values[0];
}

/* An accumulator's vectors, one for each copy, are scalars to the vectoriser until they are merged.
 */
static void add_totals(const firth_lanes *lanes, const firth_step *update, int copies,
                       firth_node **totals, int stride, firth_block *before, firth_block *after) {
    firth_code *c = lanes->code;
    firth_lanes own = *lanes;
    own.varying = (firth_variables){0};
    firth_vectoriser v = new_vectoriser(&own, NULL);
    firth_node *identity =
        firth_vector_of(&v, firth_identity(c, update->combiner, update->target->type));
    firth_node **parts = FIRTH_NEW_ARRAY(c->arena, firth_node *, copies + lanes->count);
    for (int copy = 0; copy < copies; copy++) {
        firth_variable *part = firth_clone_variable(c, update->target->variable);
        firth_include(c, &own.varying, part);
        parts[copy] = firth_value_of(c, part);
        totals[copy * stride] = firth_vector_variable(&v, part);
        firth_add_assign(c, before, totals[copy * stride], identity);
    }
    firth_node *merged = parts[0];
    if (copies > 1)
        firth_add_assign(c, after, totals[0],
                         firth_vector_of(&v, combine_all(c, update->combiner, parts, copies)));
    for (int lane = 0; lane < lanes->count; lane++)
        parts[lane] = firth_lane_of(&v, merged, lane);
    firth_node *total = combine_all(c, update->combiner, parts, lanes->count);
    firth_add_assign(c, after, update->target,
                     firth_combine(c, update->combiner, update->target, total));
}

static void add_rounds(const firth_lanes *lanes, const firth_step *loop, int copies,
                       firth_block accumulators, firth_node **totals, firth_node **begin,
                       firth_block *block) {
    firth_code *c = lanes->code;
    firth_node *first;
    firth_block *body = firth_add_strided(c, block, loop, begin, copies * lanes->count, &first);
    if (!body) return;
    firth_prefetch_cold(lanes, loop, first, copies * lanes->count, body);
    firth_block *vectors = FIRTH_NEW_ARRAY(c->arena, firth_block, copies);
    for (int copy = 0; copy < copies; copy++)
        vectors[copy] =
            one_vector(lanes, loop, firth_offset(c, first, (int64_t)copy * lanes->count),
                       accumulators, totals + (ptrdiff_t)copy * accumulators.count);
    firth_add_steps(c, body, firth_interleave(c, copies, vectors));
}

void firth_vectorise(const firth_lanes *lanes, const firth_step *loop, int copies,
                     firth_block *block) {
    firth_code *c = lanes->code;
    firth_block accumulators = firth_find_accumulators(c, loop->body), steps = {0}, merges = {0};
    firth_node **totals = FIRTH_NEW_ARRAY(c->arena, firth_node *, copies * accumulators.count + 1);
    for (int i = 0; i < accumulators.count; i++)
        add_totals(lanes, accumulators.items[i], copies, totals + i, accumulators.count, &steps,
                   &merges);
    firth_node *begin = loop->begin;
    add_rounds(lanes, loop, copies, accumulators, totals, &begin, &steps);
    if (copies > 1) add_rounds(lanes, loop, 1, accumulators, totals, &begin, &steps);
    firth_add_steps(c, &steps, merges);
    firth_node *fills_a_vector =
        firth_at_most(c, firth_offset(c, loop->begin, lanes->count), loop->end);
    firth_add_if(c, block, accumulators.count ? fills_a_vector : firth_truth(c, true), steps,
                 (firth_block){0});
    firth_add_tail(c, loop, begin, block);
}

void firth_vectorise_with_overlap(const firth_lanes *lanes, const firth_step *loop,
                                  firth_block *block) {
    firth_code *c = lanes->code;
    int64_t trips = firth_minus(c, loop->end, loop->begin)->constant.integer;
    int copies = (int)((trips + lanes->count - 1) / lanes->count);
    firth_block *vectors = FIRTH_NEW_ARRAY(c->arena, firth_block, copies);
    for (int copy = 0; copy < copies; copy++) {
        int64_t first = copy < copies - 1 ? (int64_t)copy * lanes->count : trips - lanes->count;
        vectors[copy] =
            one_vector(lanes, loop, firth_offset(c, loop->begin, first), (firth_block){0}, NULL);
    }
    firth_add_steps(c, block, firth_interleave(c, copies, vectors));
}

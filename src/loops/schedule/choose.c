/* First the loop for the lanes is chosen, by what each piece would cost. Then the others go around
 * it: parallel loops and long strides outermost. If only the lanes' loop is parallel, it stays
 * outermost itself, for the threads, and is vectorised from there. */
#include "loops/schedule/choose.h"

#include "ir/polynomial.h"
#include "loops/cost.h"
#include "loops/schedule/innermost.h"

enum { FEWEST_PARALLEL_TRIPS = 4 };
static const double least_parallel_work = 20000; /* in cycles */

static bool is_worth_threads(const firth_part *part, int depth) {
    if (firth_typical_trips(part->code, firth_loop_at(part, depth)) < FEWEST_PARALLEL_TRIPS)
        return false;
    double work = 0;
    bool is_bounded = true, is_nest = false;
    FIRTH_EACH (piece, part->pieces) {
        work += firth_open_trips(part, piece) * firth_cost(part->code, NULL, piece->step);
        is_nest |= firth_open_count(part, piece) > 1 ||
                   firth_has_loop(firth_single(part->code, piece->step));
        is_bounded &= !firth_has_loop(firth_single(part->code, piece->step));
        for (int open = 0; open < piece->statement->depth; open++) {
            const firth_step *loop = piece->statement->loops[open];
            if (firth_is_open(part, piece, open))
                is_bounded &= firth_minus(part->code, loop->end, loop->begin)->op == FIRTH_CONSTANT;
        }
    }
    if (is_bounded) return work >= least_parallel_work;
    /* A single loop deep inside others would pay for the test on every visit. */
    return is_nest || __builtin_popcount(part->placed) < 2;
}

firth_style firth_plain_style(const firth_part *part, int depth, firth_carries carries) {
    firth_style style = {.is_independent = carries <= FIRTH_ACCUMULATORS,
                         .reduces = carries == FIRTH_ACCUMULATORS,
                         .accumulated = firth_accumulated(part)};
    style.threads = style.is_independent && !part->in_threads && !part->in_vector &&
                    FIRTH_ASK_OF_PART(part, "threads", true, false) &&
                    FIRTH_ASK_OF_LOOP(part->code, firth_loop_at(part, depth), "threads",
                                      is_worth_threads(part, depth), false, true);
    FIRTH_EACH (piece, part->pieces)
        style.is_uneven |= piece->step->kind != FIRTH_STEP_ASSIGN
                               ? firth_has_loop(firth_single(part->code, piece->step))
                               : firth_is_coupled(part, piece, depth);
    return style;
}

/* How far the pieces' elements move along a loop, on a logarithmic scale. */
static int reach_of(const firth_part *part, int depth) {
    firth_code *c = part->code;
    int reach = 0;
    FIRTH_EACH (piece, part->pieces) {
        firth_nodes elements = firth_elements_of(c, piece->step);
        FIRTH_EACH (element, elements) {
            const firth_node *slope =
                firth_slope(c, firth_flat_index(c, *element), firth_loop_at(part, depth)->variable);
            int64_t distance = slope ? firth_typical(slope) : 0;
            for (; distance; distance /= 16)
                reach++;
        }
    }
    return reach;
}

/* The open loop, other than `innermost`, that carries at most `most` and reaches furthest. */
static int best_outer(const firth_part *part, int innermost, firth_carries most) {
    int best = -1;
    for (int depth = 0; depth < firth_common_depth(part); depth++) {
        if (depth == innermost || !firth_is_open(part, part->pieces.items, depth)) continue;
        if (!firth_may_go_next(part, depth) || firth_carried_by(part, depth) > most) continue;
        bool is_short =
            firth_typical_trips(part->code, firth_loop_at(part, depth)) < FEWEST_PARALLEL_TRIPS;
        if (most <= FIRTH_ACCUMULATORS && is_short) continue;
        if (most == FIRTH_DEPENDENCES) return depth;
        /* The source's order stands unless another is clearly better. */
        if (best < 0 || reach_of(part, depth) > reach_of(part, best) * 5 / 4) best = depth;
    }
    return best;
}

static bool is_last_shared(const firth_part *part, int depth) {
    return (part->placed | 1U << depth) + 1 == 1U << firth_common_depth(part);
}

/* A GPU wants all the independent loops first. Which of them runs along memory is settled later. */
static firth_choice choose_for_gpu(const firth_part *part) {
    unsigned independent = firth_independent_loops(part);
    if (independent)
        return (firth_choice){__builtin_ctz(independent), .style.is_independent = true};
    firth_choice first = {.depth = firth_first_open(part)};
    if (firth_carried_by(part, first.depth) == FIRTH_ACCUMULATORS)
        first.style = (firth_style){
            .is_independent = true, .reduces = true, .accumulated = firth_accumulated(part)};
    return first;
}

/* It may also move a loop outwards, as far as the dependences let it go. */
static int steer_order(const firth_part *part, int usual) {
    for (int depth = 0; part->code->steering && depth < firth_common_depth(part); depth++)
        if (firth_is_open(part, part->pieces.items, depth) && !is_last_shared(part, depth) &&
            firth_may_go_next(part, depth) && firth_carried_by(part, depth) != FIRTH_REVERSALS &&
            FIRTH_ASK_OF_LOOP(part->code, firth_loop_at(part, depth), "outer", false, true))
            return depth;
    return usual;
}

firth_choice firth_choose(const firth_part *part) {
    if (part->goal->is_for_gpu) return choose_for_gpu(part);
    firth_innermost best = firth_choose_innermost(part);
    int depth = best_outer(part, best.depth, FIRTH_NOTHING);
    if (depth < 0 && best.uses_vectors && !is_last_shared(part, best.depth) &&
        firth_can_lead(part, best.depth))
        depth = best.depth;
    if (depth < 0) depth = best_outer(part, best.depth, FIRTH_ACCUMULATORS);
    if (depth < 0) depth = best_outer(part, best.depth, FIRTH_DEPENDENCES);
    if (depth < 0) depth = firth_first_open(part);
    depth = steer_order(part, depth);

    firth_carries carries = firth_carried_by(part, depth);
    firth_choice choice = {depth, firth_plain_style(part, depth, carries), best.depth,
                           best.uses_vectors, best.has_vectors};
    if (depth != best.depth || !best.uses_vectors) return choice;
    bool is_outer = firth_has_own_loops(part) || !is_last_shared(part, depth);
    choice.style.vector = is_last_shared(part, depth) || firth_can_lead(part, depth);
    choice.style.vector &= carries <= (is_outer ? FIRTH_ACCUMULATORS : FIRTH_READS_AHEAD);
    choice.style.reduces |= carries == FIRTH_READS_AHEAD;
    choice.style.strips = choice.style.vector && is_outer &&
                          !firth_has_step(firth_steps_of(part), FIRTH_STEP_WHILE) &&
                          FIRTH_ASK_OF_LOOP(part->code, firth_loop_at(part, depth), "strips",
                                            firth_prefers_strips(part, depth), false, true);
    return choice;
}

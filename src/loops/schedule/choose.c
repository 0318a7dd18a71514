/* First the loop for the lanes is chosen, by what each piece would cost. Then the others go around
 * it: parallel loops and long strides outermost. If only the lanes' loop is parallel, it stays
 * outermost itself, for the threads, and is vectorised from there. */
#include "loops/schedule/choose.h"

#include "ir/polynomial.h"
#include "loops/cost.h"

#include <math.h>

enum { FEWEST_PARALLEL_TRIPS = 4 };

/* In cycles: a line that is fetched for one element, and the wait for the previous trip's result.
 */
static const double miss_cost = 3, recurrence_cost = 3.5;
/* Factors: for merging lanes after a loop, and for tails that hold whole inner loops. */
static const double reduction_overhead = 1.3, outer_overhead = 1.1;
static const double least_vector_gain = 1.2, least_parallel_work = 20000;

static const firth_step *loop_at(const firth_part *part, int depth) {
    return part->pieces.items[0].statement->loops[depth];
}

static bool stays_in_place(const firth_part *part, const firth_statement *statement,
                           const firth_variable *variable) {
    firth_variables open = firth_open_indices(part, firth_piece_of(part, statement));
    if (firth_is_among(part->expanded, variable)) return false;
    FIRTH_EACH (access, statement->accesses) {
        if (!access->combiner || access->element->variable != variable) continue;
        for (int axis = 0; axis < access->element->input_count; axis++) {
            firth_node *subscript = access->element->inputs[axis];
            firth_vocabulary v = {statement->indices, part->nest->changed, false};
            if (firth_uses_any(part->code, subscript, open) ||
                !firth_is_affine(part->poly, &v, subscript))
                return false;
        }
    }
    return true;
}

bool firth_only_reduces(const firth_part *part, const firth_variable *variable) {
    FIRTH_EACH (edge, part->edges)
        if ((*edge)->dependence.variable == variable && !(*edge)->dependence.is_reduction)
            return false;
    return true;
}

bool firth_is_accumulation(const firth_part *part, const firth_edge *edge) {
    const firth_dependence *d = &edge->dependence;
    return d->is_reduction && firth_only_reduces(part, d->variable) &&
           stays_in_place(part, d->source, d->variable) &&
           stays_in_place(part, d->sink, d->variable);
}

firth_variables firth_accumulated(const firth_part *part) {
    firth_variables variables = {0};
    FIRTH_EACH (edge, part->edges)
        if (firth_is_accumulation(part, *edge))
            firth_include(part->code, &variables, (*edge)->dependence.variable);
    return variables;
}

/* Threads and lanes have their own copy of each scalar that they set, so none may outlive its trip
 * unless it is an accumulator. */
static firth_carries carried_by_scalars(const firth_part *part, int depth) {
    firth_carries carries = FIRTH_NOTHING;
    firth_block steps = firth_steps_of(part);
    firth_block accumulators = firth_find_accumulators(part->code, steps);
    firth_variables changed = firth_changed_in(part->code, steps);
    FIRTH_EACH (each, changed) {
        const firth_variable *scalar = *each;
        if (scalar->rank || scalar->role == FIRTH_INDEX) continue;
        if (firth_tally(&part->nest->private_depths, scalar) > depth) continue;
        bool accumulates = false;
        FIRTH_EACH (step, accumulators)
            accumulates |= (*step)->target->variable == scalar;
        if (!accumulates) return FIRTH_DEPENDENCES;
        carries = FIRTH_ACCUMULATORS;
    }
    return carries;
}

firth_carries firth_kind_of(const firth_part *part, const firth_edge *edge) {
    const firth_dependence *d = &edge->dependence;
    if (firth_is_accumulation(part, edge)) return FIRTH_ACCUMULATORS;
    bool reads_ahead =
        d->is_anti && d->source == d->sink && d->source->step->kind == FIRTH_STEP_ASSIGN;
    return reads_ahead ? FIRTH_READS_AHEAD : FIRTH_DEPENDENCES;
}

firth_carries firth_carried_by(const firth_part *part, int depth) {
    firth_carries carries = carried_by_scalars(part, depth);
    FIRTH_EACH (edge, part->edges) {
        unsigned signs = firth_signs(*edge, depth);
        if (signs == FIRTH_LEVEL) continue;
        if (signs & FIRTH_BACKWARD && !(*edge)->dependence.is_reduction) return FIRTH_REVERSALS;
        firth_carries kind = firth_kind_of(part, *edge);
        if (kind > carries) carries = kind;
    }
    return carries;
}

/* A private array's loops must all be placed before any loop inside them. */
static bool may_go_next(const firth_part *part, int depth) {
    int first = firth_first_open(part);
    FIRTH_EACH (piece, part->pieces)
        FIRTH_EACH (access, piece->statement->accesses) {
            int owners = firth_private_depth(part, access->element->variable);
            if (first < owners && owners <= depth) return false;
        }
    return true;
}

/* What the loop would carry with all other shared loops outside it. */
static firth_carries carried_innermost(const firth_part *part, int depth) {
    firth_part inner = *part;
    for (int other = 0; other < firth_common_depth(part); other++)
        if (other != depth && firth_is_open(part, part->pieces.items, other))
            inner = firth_inside(&inner, other);
    return firth_carried_by(&inner, depth);
}

static double trips_of(const firth_part *part, const firth_piece *piece) {
    double trips = 1;
    for (int depth = 0; depth < piece->statement->depth; depth++)
        if (firth_is_open(part, piece, depth))
            trips *= firth_typical_trips(part->code, piece->statement->loops[depth]);
    return trips;
}

static bool has_own_loops(const firth_part *part) {
    FIRTH_EACH (piece, part->pieces)
        if (piece->statement->depth > firth_common_depth(part)) return true;
    return false;
}

static firth_lanes lanes_of(const firth_part *part, int depth) {
    firth_lanes lanes = firth_find_lanes(part->code, part->goal, loop_at(part, depth)->variable,
                                         firth_steps_of(part), firth_private_arrays(part, depth));
    if (firth_typical_trips(part->code, loop_at(part, depth)) < lanes.count) lanes.count = 0;
    return lanes;
}

/* Elements that move far along `index` cost a line each, unless `neighbour` soon uses the rest. */
static double misses(const firth_part *part, const firth_piece *piece, firth_variable *index,
                     firth_variable *neighbour) {
    firth_nodes elements = firth_elements_of(part->code, piece->step);
    double cost = 0;
    FIRTH_EACH (element, elements)
        if (firth_stride_along(part->code, *element, index) == FIRTH_LONG &&
            !(neighbour && firth_stride_along(part->code, *element, neighbour) <= FIRTH_SHORT))
            cost += miss_cost;
    return cost;
}

/* The counted loops inside a statement are scheduled later, and may get lanes of their own. */
static double cost_without_lanes(const firth_part *part, const firth_piece *piece) {
    enum { LIKELY_GAIN = 3 };
    firth_block all = firth_all_steps(part->code, firth_single(part->code, piece->step));
    double cost = firth_cost(part->code, NULL, piece->step);
    FIRTH_EACH (loop, all) {
        firth_nodes elements = (*loop)->kind == FIRTH_STEP_FOR
                                   ? firth_elements_of(part->code, *loop)
                                   : (firth_nodes){0};
        FIRTH_EACH (element, elements)
            if (firth_stride_along(part->code, *element, (*loop)->variable) == FIRTH_UNIT)
                return cost / LIKELY_GAIN;
    }
    return cost;
}

/* The piece's innermost open loop other than the one at `depth`, or -1. */
static int innermost_other(const firth_part *part, const firth_piece *piece, int depth) {
    int inner = piece->statement->depth - 1;
    while (inner >= 0 && (inner == depth || !firth_is_open(part, piece, inner)))
        inner--;
    return inner;
}

/* With the shared loop at `depth` in lanes, or scalar if `lanes` is NULL. It is innermost, unless
 * it `leads` or a piece has loops of its own. */
static double cost_along(const firth_part *part, int depth, const firth_lanes *lanes, bool leads) {
    double cost = 0;
    FIRTH_EACH (piece, part->pieces) {
        const firth_statement *s = piece->statement;
        int inner =
            leads || s->depth > firth_common_depth(part) ? innermost_other(part, piece, depth) : -1;
        firth_lanes own = lanes ? *lanes : (firth_lanes){0};
        own.inner = inner < 0 ? NULL : s->indices.items[inner];
        cost += trips_of(part, piece) * ((lanes ? firth_cost(part->code, &own, piece->step)
                                                : cost_without_lanes(part, piece)) +
                                         misses(part, piece, s->indices.items[depth], own.inner));
    }
    return cost;
}

static bool can_lead(const firth_part *part, int depth) {
    if (!may_go_next(part, depth) || firth_carried_by(part, depth) != FIRTH_NOTHING) return false;
    FIRTH_EACH (piece, part->pieces)
        if (firth_is_coupled(part, piece, depth)) return false;
    return true;
}

typedef struct candidate {
    int depth;
    bool uses_vectors;
    double cost;
    bool has_vectors; /* here or further in */
} candidate;

static candidate best_innermost(const firth_part *part);

/* With all shared loops outside, and each run of pieces with its own loops doing its best. */
static candidate further_in(const firth_part *part) {
    firth_part inner = *part;
    for (int depth = firth_first_open(part); depth >= 0; depth = firth_first_open(&inner))
        inner = firth_inside(&inner, depth);
    firth_parts components = firth_distribute(&inner);
    candidate all = {.depth = -1};
    FIRTH_EACH (component, components) {
        const firth_piece *first = component->pieces.items;
        if (firth_first_open(component) >= 0) {
            candidate own = best_innermost(component);
            all.cost += trips_of(part, first) / trips_of(component, first) * own.cost;
            all.has_vectors |= own.has_vectors;
            continue;
        }
        FIRTH_EACH (piece, component->pieces)
            all.cost += trips_of(part, piece) * cost_without_lanes(part, piece);
    }
    return all;
}

static bool is_coupled_inwards(const firth_part *part, int depth) {
    firth_part inner = *part;
    inner.placed |= ((1U << firth_common_depth(part)) - 1) & ~(1U << depth);
    FIRTH_EACH (piece, part->pieces)
        if (firth_is_coupled(&inner, piece, depth)) return true;
    return false;
}

/* A loop whose bounds are data, as over a sparse row, is mostly short. The processor then overlaps
 * one visit with the next. */
static bool is_ragged(const firth_part *part, int depth) {
    const firth_step *loop = loop_at(part, depth);
    firth_node *bounds[] = {loop->begin, loop->end};
    int data = 0;
    for (int i = 0; i < 2; i++) {
        firth_nodes loads = firth_loads(part->code, bounds[i]);
        data += loads.count == 1 && loads.items[0]->variable->role == FIRTH_TEMPORARY;
    }
    return data == 2;
}

static void consider(const firth_part *part, int depth, bool only_lanes, candidate *best) {
    bool is_perfect = !has_own_loops(part);
    firth_carries carries = carried_innermost(part, depth);
    if (is_perfect && !only_lanes) {
        double cost = cost_along(part, depth, NULL, false);
        double wait = recurrence_cost * trips_of(part, part->pieces.items);
        if (carries > FIRTH_NOTHING && !is_ragged(part, depth)) cost = fmax(cost, wait) + wait / 8;
        if (cost <= best->cost) *best = (candidate){depth, false, cost, false};
    }
    if (part->in_vector || carries > (is_perfect ? FIRTH_READS_AHEAD : FIRTH_ACCUMULATORS)) return;
    firth_lanes lanes = lanes_of(part, depth);
    if (!lanes.count || is_coupled_inwards(part, depth)) return;
    int other = innermost_other(part, part->pieces.items, depth);
    bool leads = is_perfect && other >= 0 && firth_carried_by(part, other) != FIRTH_NOTHING &&
                 !firth_find_pivot(part, other) && can_lead(part, depth);
    double cost = cost_along(part, depth, &lanes, leads);
    if (carries != FIRTH_NOTHING) cost *= reduction_overhead;
    if (!is_perfect || leads) cost *= outer_overhead;
    if (cost * (best->has_vectors ? 1 : least_vector_gain) <= best->cost)
        *best = (candidate){depth, true, cost, true};
}

static candidate best_innermost(const firth_part *part) {
    candidate best =
        has_own_loops(part) ? further_in(part) : (candidate){.depth = -1, .cost = 1e300};
    for (int depth = 0; depth < firth_common_depth(part); depth++)
        if (firth_is_open(part, part->pieces.items, depth)) consider(part, depth, false, &best);
    return best;
}

static bool is_worth_threads(const firth_part *part, int depth) {
    if (firth_typical_trips(part->code, loop_at(part, depth)) < FEWEST_PARALLEL_TRIPS) return false;
    double work = 0;
    bool is_bounded = true, is_nest = false;
    FIRTH_EACH (piece, part->pieces) {
        work += trips_of(part, piece) * firth_cost(part->code, NULL, piece->step);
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
                    FIRTH_ASK_OF_LOOP(part->code, loop_at(part, depth), "threads",
                                      is_worth_threads(part, depth), false, true);
    FIRTH_EACH (piece, part->pieces)
        style.is_uneven |= piece->step->kind != FIRTH_STEP_ASSIGN
                               ? firth_has_loop(firth_single(part->code, piece->step))
                               : firth_is_coupled(part, piece, depth);
    return style;
}

/* Lanes that walk down the columns of a large array use a sliver of each page; strips walk rows. */
static bool prefers_strips(const firth_part *part, int depth) {
    firth_lanes lanes = lanes_of(part, depth);
    int columns = 0, rows = 0;
    FIRTH_EACH (piece, part->pieces) {
        const firth_statement *s = piece->statement;
        int inner = innermost_other(part, piece, depth);
        if (inner < 0) continue;
        bool is_long_loop = firth_typical_trips(part->code, s->loops[inner]) > 16;
        firth_nodes elements = firth_elements_of(part->code, piece->step);
        FIRTH_EACH (element, elements) {
            if (firth_is_among(lanes.varying, (*element)->variable)) continue;
            if (firth_is_nearly_unit(&lanes, *element)) return true;
            firth_stride across = firth_classify(firth_lane_stride(&lanes, *element));
            firth_stride down = firth_stride_along(part->code, *element, s->indices.items[inner]);
            columns += is_long_loop && across == FIRTH_UNIT && down >= FIRTH_LONG;
            rows += across == FIRTH_LONG && down == FIRTH_UNIT;
        }
    }
    return columns > 2 * rows;
}

/* How far the pieces' elements move along a loop, on a logarithmic scale. */
static int reach_of(const firth_part *part, int depth) {
    firth_code *c = part->code;
    int reach = 0;
    FIRTH_EACH (piece, part->pieces) {
        firth_nodes elements = firth_elements_of(c, piece->step);
        FIRTH_EACH (element, elements) {
            const firth_node *slope =
                firth_slope(c, firth_flat_index(c, *element), loop_at(part, depth)->variable);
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
        if (!may_go_next(part, depth) || firth_carried_by(part, depth) > most) continue;
        bool is_short =
            firth_typical_trips(part->code, loop_at(part, depth)) < FEWEST_PARALLEL_TRIPS;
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

unsigned firth_independent_loops(const firth_part *part) {
    unsigned loops = 0;
    for (int depth = 0; depth < firth_common_depth(part); depth++)
        if (firth_is_open(part, part->pieces.items, depth) && may_go_next(part, depth) &&
            firth_carried_by(part, depth) == FIRTH_NOTHING)
            loops |= 1U << depth;
    return loops;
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

/* A file of schedules may put in lanes any loop that the costs might have, or keep it out. */
static candidate steer_lanes(const firth_part *part, candidate best) {
    candidate steered = best;
    for (int depth = 0; part->code->steering && depth < firth_common_depth(part); depth++) {
        candidate own = {.depth = -1, .cost = 1e300};
        if (firth_is_open(part, part->pieces.items, depth)) consider(part, depth, true, &own);
        bool is_usual = best.depth == depth && best.uses_vectors;
        if (!own.uses_vectors || FIRTH_ASK_OF_LOOP(part->code, loop_at(part, depth), "lanes",
                                                   is_usual, false, true) == is_usual)
            continue;
        if (!is_usual) return own;
        steered.uses_vectors = steered.has_vectors = false;
    }
    return steered;
}

/* It may also move a loop outwards, as far as the dependences let it go. */
static int steer_order(const firth_part *part, int usual) {
    for (int depth = 0; part->code->steering && depth < firth_common_depth(part); depth++)
        if (firth_is_open(part, part->pieces.items, depth) && !is_last_shared(part, depth) &&
            may_go_next(part, depth) && firth_carried_by(part, depth) != FIRTH_REVERSALS &&
            FIRTH_ASK_OF_LOOP(part->code, loop_at(part, depth), "outer", false, true))
            return depth;
    return usual;
}

firth_choice firth_choose(const firth_part *part) {
    if (part->goal->is_for_gpu) return choose_for_gpu(part);
    candidate best = steer_lanes(part, best_innermost(part));
    int depth = best_outer(part, best.depth, FIRTH_NOTHING);
    if (depth < 0 && best.uses_vectors && !is_last_shared(part, best.depth) &&
        can_lead(part, best.depth))
        depth = best.depth;
    if (depth < 0) depth = best_outer(part, best.depth, FIRTH_ACCUMULATORS);
    if (depth < 0) depth = best_outer(part, best.depth, FIRTH_DEPENDENCES);
    if (depth < 0) depth = firth_first_open(part);
    depth = steer_order(part, depth);

    firth_carries carries = firth_carried_by(part, depth);
    firth_choice choice = {depth, firth_plain_style(part, depth, carries), best.depth,
                           best.uses_vectors, best.has_vectors};
    if (depth != best.depth || !best.uses_vectors) return choice;
    bool is_outer = has_own_loops(part) || !is_last_shared(part, depth);
    choice.style.vector = is_last_shared(part, depth) || can_lead(part, depth);
    choice.style.vector &= carries <= (is_outer ? FIRTH_ACCUMULATORS : FIRTH_READS_AHEAD);
    choice.style.reduces |= carries == FIRTH_READS_AHEAD;
    choice.style.strips = choice.style.vector && is_outer &&
                          !firth_has_step(firth_steps_of(part), FIRTH_STEP_WHILE) &&
                          FIRTH_ASK_OF_LOOP(part->code, loop_at(part, depth), "strips",
                                            prefers_strips(part, depth), false, true);
    return choice;
}

#include "loops/schedule/innermost.h"

#include "loops/cost.h"
#include "loops/schedule/carries.h"

#include <math.h>

/* In cycles: a line that is fetched for one element, and the wait for the previous trip's result.
 */
static const double miss_cost = 3, recurrence_cost = 3.5;
/* Factors: for merging lanes after a loop, and for tails that hold whole inner loops. */
static const double reduction_overhead = 1.3, outer_overhead = 1.1;
static const double least_vector_gain = 1.2;

/* What the loop would carry with all other shared loops outside it. */
static firth_carries carried_innermost(const firth_part *part, int depth) {
    firth_part inner = *part;
    for (int other = 0; other < firth_common_depth(part); other++)
        if (other != depth && firth_is_open(part, part->pieces.items, other))
            inner = firth_inside(&inner, other);
    return firth_carried_by(&inner, depth);
}

double firth_open_trips(const firth_part *part, const firth_piece *piece) {
    double trips = 1;
    for (int depth = 0; depth < piece->statement->depth; depth++)
        if (firth_is_open(part, piece, depth))
            trips *= firth_typical_trips(part->code, piece->statement->loops[depth]);
    return trips;
}

bool firth_has_own_loops(const firth_part *part) {
    FIRTH_EACH (piece, part->pieces)
        if (piece->statement->depth > firth_common_depth(part)) return true;
    return false;
}

static firth_lanes lanes_of(const firth_part *part, int depth) {
    firth_lanes lanes =
        firth_find_lanes(part->code, part->goal, firth_loop_at(part, depth)->variable,
                         firth_steps_of(part), firth_private_arrays(part, depth));
    if (firth_typical_trips(part->code, firth_loop_at(part, depth)) < lanes.count) lanes.count = 0;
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
        cost +=
            firth_open_trips(part, piece) *
            ((lanes ? firth_cost(part->code, &own, piece->step) : cost_without_lanes(part, piece)) +
             misses(part, piece, s->indices.items[depth], own.inner));
    }
    return cost;
}

static firth_innermost best_innermost(const firth_part *part);

/* With all shared loops outside, and each run of pieces with its own loops doing its best. */
static firth_innermost further_in(const firth_part *part) {
    firth_part inner = *part;
    for (int depth = firth_first_open(part); depth >= 0; depth = firth_first_open(&inner))
        inner = firth_inside(&inner, depth);
    firth_parts components = firth_distribute(&inner);
    firth_innermost all = {.depth = -1};
    FIRTH_EACH (component, components) {
        const firth_piece *first = component->pieces.items;
        if (firth_first_open(component) >= 0) {
            firth_innermost own = best_innermost(component);
            all.cost +=
                firth_open_trips(part, first) / firth_open_trips(component, first) * own.cost;
            all.has_vectors |= own.has_vectors;
            continue;
        }
        FIRTH_EACH (piece, component->pieces)
            all.cost += firth_open_trips(part, piece) * cost_without_lanes(part, piece);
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
    const firth_step *loop = firth_loop_at(part, depth);
    firth_node *bounds[] = {loop->begin, loop->end};
    int data = 0;
    for (int i = 0; i < 2; i++) {
        firth_nodes loads = firth_loads(part->code, bounds[i]);
        data += loads.count == 1 && loads.items[0]->variable->role == FIRTH_TEMPORARY;
    }
    return data == 2;
}

static void consider(const firth_part *part, int depth, bool only_lanes, firth_innermost *best) {
    bool is_perfect = !firth_has_own_loops(part);
    firth_carries carries = carried_innermost(part, depth);
    if (is_perfect && !only_lanes) {
        double cost = cost_along(part, depth, NULL, false);
        double wait = recurrence_cost * firth_open_trips(part, part->pieces.items);
        if (carries > FIRTH_NOTHING && !is_ragged(part, depth)) cost = fmax(cost, wait) + wait / 8;
        if (cost <= best->cost) *best = (firth_innermost){depth, false, cost, false};
    }
    if (part->in_vector || carries > (is_perfect ? FIRTH_READS_AHEAD : FIRTH_ACCUMULATORS)) return;
    firth_lanes lanes = lanes_of(part, depth);
    if (!lanes.count || is_coupled_inwards(part, depth)) return;
    int other = innermost_other(part, part->pieces.items, depth);
    bool leads = is_perfect && other >= 0 && firth_carried_by(part, other) != FIRTH_NOTHING &&
                 !firth_find_pivot(part, other) && firth_can_lead(part, depth);
    double cost = cost_along(part, depth, &lanes, leads);
    if (carries != FIRTH_NOTHING) cost *= reduction_overhead;
    if (!is_perfect || leads) cost *= outer_overhead;
    if (cost * (best->has_vectors ? 1 : least_vector_gain) <= best->cost)
        *best = (firth_innermost){depth, true, cost, true};
}

static firth_innermost best_innermost(const firth_part *part) {
    firth_innermost best = firth_has_own_loops(part)
                               ? further_in(part)
                               : (firth_innermost){.depth = -1, .cost = 1e300};
    for (int depth = 0; depth < firth_common_depth(part); depth++)
        if (firth_is_open(part, part->pieces.items, depth)) consider(part, depth, false, &best);
    return best;
}

/* A file of schedules may put in lanes any loop that the costs might have, or keep it out. */
static firth_innermost steer_lanes(const firth_part *part, firth_innermost best) {
    firth_innermost steered = best;
    for (int depth = 0; part->code->steering && depth < firth_common_depth(part); depth++) {
        firth_innermost own = {.depth = -1, .cost = 1e300};
        if (firth_is_open(part, part->pieces.items, depth)) consider(part, depth, true, &own);
        bool is_usual = best.depth == depth && best.uses_vectors;
        if (!own.uses_vectors || FIRTH_ASK_OF_LOOP(part->code, firth_loop_at(part, depth), "lanes",
                                                   is_usual, false, true) == is_usual)
            continue;
        if (!is_usual) return own;
        steered.uses_vectors = steered.has_vectors = false;
    }
    return steered;
}

/* Lanes that walk down the columns of a large array use a sliver of each page; strips walk rows. */
bool firth_prefers_strips(const firth_part *part, int depth) {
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

firth_innermost firth_choose_innermost(const firth_part *part) {
    return steer_lanes(part, best_innermost(part));
}

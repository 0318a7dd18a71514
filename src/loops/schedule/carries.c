#include "loops/schedule/carries.h"

#include "loops/lanes.h"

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
    firth_variables scalars = firth_scalars_set_in(part->code, steps);
    FIRTH_EACH (each, scalars) {
        const firth_variable *scalar = *each;
        if (firth_tally(&part->nest->private_depths, scalar) > depth) continue;
        if (!firth_assigns(accumulators, scalar)) return FIRTH_DEPENDENCES;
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
bool firth_may_go_next(const firth_part *part, int depth) {
    int first = firth_first_open(part);
    FIRTH_EACH (piece, part->pieces)
        FIRTH_EACH (access, piece->statement->accesses) {
            int owners = firth_private_depth(part, access->element->variable);
            if (first < owners && owners <= depth) return false;
        }
    return true;
}

bool firth_can_lead(const firth_part *part, int depth) {
    if (!firth_may_go_next(part, depth) || firth_carried_by(part, depth) != FIRTH_NOTHING)
        return false;
    FIRTH_EACH (piece, part->pieces)
        if (firth_is_coupled(part, piece, depth)) return false;
    return true;
}

unsigned firth_independent_loops(const firth_part *part) {
    unsigned loops = 0;
    for (int depth = 0; depth < firth_common_depth(part); depth++)
        if (firth_is_open(part, part->pieces.items, depth) && firth_may_go_next(part, depth) &&
            firth_carried_by(part, depth) == FIRTH_NOTHING)
            loops |= 1U << depth;
    return loops;
}

#include "loops/cost.h"

#include "ir/polynomial.h"

enum { LONGEST_SHORT_STRIDE = 8, TRIPS_OF_A_WHILE = 20, FEWEST_UNKNOWN_TRIPS = 64 };

firth_stride firth_classify(const firth_node *stride) {
    if (!stride) return FIRTH_IRREGULAR;
    if (stride->op != FIRTH_CONSTANT) return FIRTH_LONG;
    int64_t distance = stride->constant.integer;
    if (distance >= -1 && distance <= 1) return distance ? FIRTH_UNIT : FIRTH_STILL;
    bool is_short = distance >= -LONGEST_SHORT_STRIDE && distance <= LONGEST_SHORT_STRIDE;
    return is_short ? FIRTH_SHORT : FIRTH_LONG;
}

firth_stride firth_stride_along(firth_code *c, const firth_node *element, firth_variable *index) {
    if (!element->input_count) return FIRTH_STILL;
    return firth_classify(firth_slope(c, firth_flat_index(c, element), index));
}

bool firth_is_nearly_unit(const firth_lanes *lanes, const firth_node *element) {
    firth_code *c = lanes->code;
    firth_node *flat = firth_flat_index(c, element), *index = firth_value_of(c, lanes->index);
    firth_nodes loads = firth_loads(c, flat);
    FIRTH_EACH (load, loads)
        if (*load != index && firth_varies(lanes, *load)) return false;
    if (firth_slope(c, flat, lanes->index)) return false;
    int64_t here = firth_typical(flat);
    for (int ahead = 1; ahead <= 3; ahead++) {
        firth_node *there = firth_substitute(c, flat, lanes->index, firth_offset(c, index, -ahead));
        if (firth_typical(there) != here - ahead) return false;
    }
    return true;
}

firth_nodes firth_elements_of(firth_code *c, firth_step *step) {
    firth_block all = firth_all_steps(c, firth_single(c, step));
    firth_nodes elements = {0};
    FIRTH_EACH (each, all) {
        firth_nodes reads = firth_step_reads(c, *each);
        FIRTH_EACH (read, reads)
            if ((*read)->op == FIRTH_LOAD && (*read)->input_count)
                FIRTH_PUSH(c->arena, elements, *read);
        if ((*each)->kind == FIRTH_STEP_ASSIGN && (*each)->target->input_count)
            FIRTH_PUSH(c->arena, elements, (*each)->target);
    }
    return elements;
}

static double access_cost(const firth_lanes *lanes, const firth_node *element, bool is_write) {
    if (!element->input_count) return 0;
    double scalar = is_write ? 1 : 0.5;
    if (!lanes) return scalar;
    if (lanes->inner && !firth_uses(lanes->code, (firth_node *)element, lanes->inner) &&
        !firth_reads_memory(lanes->code, element->inputs[element->input_count - 1]))
        return 0;
    firth_stride stride = firth_classify(firth_lane_stride(lanes, element));
    if (stride <= FIRTH_UNIT || firth_is_nearly_unit(lanes, element)) return scalar / lanes->count;
    return scalar + (stride == FIRTH_IRREGULAR ? 0.6 : 0.3);
}

static bool divides_slowly(const firth_node *node) {
    bool divides = node->op == FIRTH_DIVIDE || node->op == FIRTH_REMAINDER;
    return divides && (firth_is_floating(node->type) || node->inputs[1]->op != FIRTH_CONSTANT);
}

static double operation_cost(const firth_node *node) {
    if (node->op == FIRTH_MATH && node->function > FIRTH_MATH_FMA)
        return node->function == FIRTH_MATH_POW ? 40 : 20;
    if (node->op == FIRTH_MATH && node->function == FIRTH_MATH_SQRT) return 7;
    if (divides_slowly(node)) return firth_is_floating(node->type) ? 4.5 : 8;
    if (node->op == FIRTH_INTRINSIC && node->input_count && node->inputs[0]->type == node->type)
        return 10;
    return node->op == FIRTH_CONSTANT ? 0 : 0.5;
}

static bool goes_lane_by_lane(const firth_lanes *lanes, const firth_node *node) {
    if (node->op == FIRTH_MATH) return !firth_has_vector_form(lanes->goal, node);
    if (firth_is_floating(node->type)) return false;
    /* Few processors multiply or convert 64-bit integers in vectors. */
    return divides_slowly(node) || (firth_type_size(node->type) == 8 &&
                                    node->op >= FIRTH_MULTIPLY && node->op <= FIRTH_FLOOR_DIVIDE);
}

static double expression_cost(firth_code *c, const firth_lanes *lanes, firth_node *expression) {
    firth_nodes operations = firth_operations(c, expression);
    double cost = 0;
    FIRTH_EACH (each, operations) {
        firth_node *node = *each;
        if (node->op == FIRTH_LOAD)
            cost += access_cost(lanes, node, false);
        else if (lanes && firth_varies(lanes, node) && goes_lane_by_lane(lanes, node))
            cost += operation_cost(node) + 1;
        else
            cost += operation_cost(node) / (lanes ? lanes->count : 1);
    }
    return cost;
}

double firth_typical_trips(firth_code *c, const firth_step *loop) {
    firth_node *count = firth_minus(c, loop->end, loop->begin);
    double trips = (double)firth_typical(count);
    /* Unknown sizes are all guessed alike, so their differences mean little. */
    double least = count->op == FIRTH_CONSTANT ? 1 : FEWEST_UNKNOWN_TRIPS;
    return trips > least ? trips : least;
}

double firth_block_cost(firth_code *c, const firth_lanes *lanes, firth_block block) {
    double cost = 0;
    FIRTH_EACH (step, block)
        cost += firth_cost(c, lanes, *step);
    return cost;
}

/* Lanes that leave a loop at different times fetch their elements one by one, each under a test. */
static double cost_of_straying(const firth_lanes *lanes, firth_step *loop) {
    double cost = 0;
    firth_nodes elements = lanes ? firth_elements_of(lanes->code, loop) : (firth_nodes){0};
    FIRTH_EACH (element, elements)
        if (!firth_lane_stride(lanes, *element)) cost += 3;
    return cost;
}

double firth_cost(firth_code *c, const firth_lanes *lanes, firth_step *step) {
    double inside =
        firth_block_cost(c, lanes, step->body) + firth_block_cost(c, lanes, step->other);
    double share = lanes ? 1.0 / lanes->count : 1;
    switch (step->kind) {
    case FIRTH_STEP_ASSIGN:
        return expression_cost(c, lanes, step->value) + access_cost(lanes, step->target, true);
    case FIRTH_STEP_FOR: return firth_typical_trips(c, step) * (inside + 0.5 * share);
    case FIRTH_STEP_WHILE:
        return TRIPS_OF_A_WHILE * (expression_cost(c, lanes, step->value) + inside + 2 * share +
                                   cost_of_straying(lanes, step));
    case FIRTH_STEP_IF:
        /* A branch takes one side, and is sometimes mispredicted. Lanes take both. */
        return expression_cost(c, lanes, step->value) +
               (lanes ? inside + 3 * share : inside / 2 + 2);
    default: return inside;
    }
}

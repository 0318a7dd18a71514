#include "loops/lanes.h"

#include "ir/polynomial.h"

bool firth_varies(const firth_lanes *lanes, firth_node *node) {
    return firth_uses_any(lanes->code, node, lanes->varying);
}

static firth_node *regular_slope(const firth_lanes *lanes, firth_node *node) {
    firth_nodes loads = firth_loads(lanes->code, node);
    FIRTH_EACH (load, loads)
        if ((*load)->variable != lanes->index && firth_is_among(lanes->varying, (*load)->variable))
            return NULL;
    return firth_slope(lanes->code, node, lanes->index);
}

firth_node *firth_lane_stride(const firth_lanes *lanes, const firth_node *element) {
    firth_node *slope = regular_slope(lanes, firth_flat_index(lanes->code, element));
    if (!firth_is_among(lanes->varying, element->variable)) return slope;
    return slope && firth_is_constant(slope, 0) ? firth_index(lanes->code, 1) : NULL;
}

firth_node *firth_as_ramp(const firth_lanes *lanes, firth_node *integer, int64_t *slope) {
    firth_node *wide = firth_widen(lanes->code, integer, NULL);
    const firth_node *step = regular_slope(lanes, wide);
    if (!step || step->op != FIRTH_CONSTANT) return NULL;
    *slope = step->constant.integer;
    return wide;
}

firth_node *firth_ramp_comparison(const firth_lanes *lanes, firth_node *node, int64_t *slope) {
    if (!firth_is_comparison(node) || !firth_is_integer(node->inputs[0]->type)) return NULL;
    if (node->inputs[0]->type == FIRTH_U64 && (node->op == FIRTH_LT || node->op == FIRTH_LE))
        return NULL;
    firth_code *c = lanes->code;
    if (firth_width_of(c, node)) return NULL;
    firth_node *difference = firth_minus(c, firth_widen(c, node->inputs[0], NULL),
                                         firth_widen(c, node->inputs[1], NULL));
    difference = firth_as_ramp(lanes, difference, slope);
    return difference && (*slope == 1 || *slope == -1) ? difference : NULL;
}

bool firth_has_vector_form(const firth_goal *goal, const firth_node *call) {
    if (call->function <= FIRTH_MATH_FMA) return true;
    return firth_math_has_approximation(call->function) && !goal->exact && goal->cpu.has_fma;
}

firth_variables firth_scalars_set_in(firth_code *c, firth_block block) {
    firth_variables changed = firth_changed_in(c, block), scalars = {0};
    FIRTH_EACH (variable, changed)
        if (!(*variable)->rank && (*variable)->role != FIRTH_INDEX)
            FIRTH_PUSH(c->arena, scalars, *variable);
    return scalars;
}

firth_block firth_find_accumulators(firth_code *c, firth_block block) {
    firth_block all = firth_all_steps(c, block), found = {0};
    firth_map others = {.arena = c->arena}, combiners = {.arena = c->arena};
    FIRTH_EACH (each, all) {
        const firth_step *step = *each;
        const firth_node *own = step->combiner ? step->target : NULL;
        firth_nodes reads = firth_step_reads(c, step);
        FIRTH_EACH (read, reads)
            if (*read != own) firth_add_tally(&others, (*read)->variable, 1);
        if (step->kind != FIRTH_STEP_ASSIGN || step->target->variable->rank) continue;
        const firth_step *first = firth_get(&combiners, step->target);
        if (!own || (first && first->combiner != step->combiner))
            firth_add_tally(&others, step->target->variable, 1);
        if (!first) firth_put(&combiners, step->target, step);
    }
    FIRTH_EACH (step, all)
        if ((*step)->combiner && firth_get(&combiners, (*step)->target) == *step &&
            !firth_tally(&others, (*step)->target->variable))
            FIRTH_PUSH(c->arena, found, *step);
    return found;
}

/* A scalar varies if its value does, or if it is set under a branch that does and elsewhere too. */
static void spread(firth_lanes *lanes, firth_block block, bool is_masked,
                   const firth_map *assignments) {
    FIRTH_EACH (each, block) {
        const firth_step *step = *each;
        bool decides = step->kind == FIRTH_STEP_IF || step->kind == FIRTH_STEP_WHILE;
        bool masks = is_masked || (decides && firth_varies(lanes, step->value));
        spread(lanes, step->body, masks, assignments);
        spread(lanes, step->other, masks, assignments);
        if (step->kind != FIRTH_STEP_ASSIGN || step->target->variable->rank) continue;
        if (firth_varies(lanes, step->value) ||
            (is_masked && firth_tally(assignments, step->target) > 1))
            firth_include(lanes->code, &lanes->varying, step->target->variable);
    }
}

bool firth_is_address_arithmetic(const firth_node *node) {
    if (firth_is_floating(node->type) || !node->input_count) return false;
    return !firth_is_floating(node->inputs[0]->type);
}

/* The size of the widest value that needs a vector. `seen` has a map for values, and one for the
 * parts of subscripts, whose integer arithmetic is done lane by lane. */
static int widest(const firth_lanes *lanes, firth_node *node, bool in_subscript, firth_map *seen) {
    if (!firth_varies(lanes, node) || firth_get(&seen[in_subscript], node)) return 0;
    firth_put(&seen[in_subscript], node, node);
    if (in_subscript && node->op == FIRTH_LOAD && node->variable == lanes->index) return 0;
    in_subscript &= firth_is_address_arithmetic(node);
    int64_t slope;
    if (firth_ramp_comparison(lanes, node, &slope)) return 0;
    int size = in_subscript ? 0 : firth_type_size(node->type);
    if (firth_is_integer(node->type) && firth_as_ramp(lanes, node, &slope)) return size;
    for (int i = 0; i < node->input_count; i++) {
        int input = widest(lanes, node->inputs[i], in_subscript || node->op == FIRTH_LOAD, seen);
        if (input > size) size = input;
    }
    return size;
}

static int widest_in(const firth_lanes *lanes, firth_block steps) {
    firth_map seen[] = {{.arena = lanes->code->arena}, {.arena = lanes->code->arena}};
    int size = 0;
    FIRTH_EACH (each, steps) {
        const firth_step *step = *each;
        if (step->kind == FIRTH_STEP_FOR &&
            (firth_varies(lanes, step->begin) || firth_varies(lanes, step->end)))
            return 0;
        if (firth_is_prefetch(step)) continue;
        if (step->kind == FIRTH_STEP_GROUP || step->kind == FIRTH_STEP_EFFECT) return 0;
        firth_node *nodes[] = {step->target, step->kind == FIRTH_STEP_FOR ? NULL : step->value};
        for (int i = 0; i < 2; i++) {
            int needed = nodes[i] ? widest(lanes, nodes[i], false, seen) : 0;
            if (needed > size) size = needed;
        }
    }
    return size;
}

firth_lanes firth_find_lanes(firth_code *c, const firth_goal *goal, firth_variable *index,
                             firth_block body, firth_variables own) {
    firth_lanes lanes = {.code = c, .goal = goal, .index = index};
    firth_include(c, &lanes.varying, index);
    FIRTH_EACH (variable, own)
        firth_include(c, &lanes.varying, *variable);
    firth_block accumulators = firth_find_accumulators(c, body);
    FIRTH_EACH (step, accumulators)
        firth_include(c, &lanes.varying, (*step)->target->variable);

    firth_block all = firth_all_steps(c, body);
    firth_map assignments = {.arena = c->arena};
    FIRTH_EACH (step, all)
        if ((*step)->kind == FIRTH_STEP_ASSIGN) firth_add_tally(&assignments, (*step)->target, 1);
    for (int known = 0; known < lanes.varying.count;) {
        known = lanes.varying.count;
        spread(&lanes, body, false, &assignments);
    }

    int size = widest_in(&lanes, all);
    if (size && size <= 8 && goal->cpu.vector_bytes) {
        lanes.count = goal->cpu.vector_bytes / size;
        lanes.mask = firth_signed_type(size);
    }
    return lanes;
}

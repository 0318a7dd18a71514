/* The vector form of each expression. What has none is done lane by lane. A lane that is masked off
 * computes harmless garbage, but never touches memory or divides. */
#include "loops/realise/vector.h"

#include "ir/polynomial.h"
#include "loops/cost.h"

static firth_node *vector_call(firth_vectoriser *v, const char *name, firth_type type,
                               firth_node *const *arguments) {
    return firth_intrinsic(v->code, name, type, v->lanes->count, arguments);
}

static firth_node *operation(firth_vectoriser *v, firth_op op, firth_type type,
                             firth_node *const *inputs) {
    firth_node model = {op, type, .lanes = v->lanes->count, .inputs = (firth_node **)inputs};
    while (inputs[model.input_count])
        model.input_count++;
    return firth_pure(v->code->pool, &model);
}

static firth_node *splat(firth_vectoriser *v, firth_node *scalar) {
    firth_graph *pool = v->code->pool;
    if (scalar->type == FIRTH_BOOL)
        scalar = firth_unary(pool, FIRTH_NEGATE, firth_convert(pool, v->lanes->mask, scalar));
    return vector_call(v, "splat", scalar->type, FIRTH_ARGUMENTS(scalar));
}

static firth_node *filled(firth_vectoriser *v, firth_type type, int64_t value) {
    return splat(v, firth_number(v->code->pool, type, value));
}

static firth_node *extract(firth_vectoriser *v, firth_node *vector, int lane) {
    return firth_pure(v->code->pool, &(firth_node){FIRTH_LANE, vector->type, .input_count = 1,
                                                   .inputs = &vector, .index = lane});
}

/* Spelled lane by lane this is one instruction of AVX2, where gcc would convert each half. */
static firth_node *widen(firth_vectoriser *v, firth_type to, firth_node *vector) {
    firth_node **lanes = FIRTH_NEW_ARRAY(v->code->arena, firth_node *, v->lanes->count + 1);
    for (int lane = 0; lane < v->lanes->count; lane++)
        lanes[lane] = firth_convert(v->code->pool, to, extract(v, vector, lane));
    return operation(v, FIRTH_PACK, to, lanes);
}

/* Compilers convert well only between neighbouring sizes. */
static firth_node *convert(firth_vectoriser *v, firth_type to, firth_node *vector) {
    firth_type from = vector->type;
    if (from == to) return vector;
    int size = firth_type_size(from), wanted = firth_type_size(to);
    firth_type next = to;
    if (v->lanes->goal->cpu.vector_bytes == 32 && wanted > size && wanted * v->lanes->count == 32) {
        if (to == FIRTH_F64 && (from == FIRTH_F32 || from == FIRTH_I32))
            return widen(v, to, vector);
        firth_type whole = firth_is_signed(from) || firth_is_floating(to)
                               ? firth_signed_type(wanted)
                               : firth_unsigned_type(wanted);
        if (firth_is_integer(from) && (wanted == 4 || firth_is_integer(to)))
            return convert(v, to, widen(v, whole, vector));
    }
    if (firth_is_integer(from) && wanted > 2 * size)
        next = firth_is_signed(from) ? firth_signed_type(2 * size) : firth_unsigned_type(2 * size);
    else if (firth_is_integer(to) && size > 2 * wanted)
        next = firth_signed_type(size / 2);
    else if (firth_is_floating(from) != firth_is_floating(to) && (size < 4 || wanted < 4))
        next = FIRTH_I32;
    return convert(v, to, operation(v, FIRTH_CONVERT, next, FIRTH_ARGUMENTS(vector)));
}

static firth_node *mask_for(firth_vectoriser *v, firth_type type, firth_node *mask) {
    return convert(v, firth_signed_type(firth_type_size(type)), mask);
}

static firth_node *compare(firth_vectoriser *v, firth_op op, firth_node *a, firth_node *b) {
    firth_type own = firth_signed_type(firth_type_size(a->type));
    return convert(v, v->lanes->mask, operation(v, op, own, FIRTH_ARGUMENTS(a, b)));
}

firth_node *firth_blend(firth_vectoriser *v, firth_node *mask, firth_node *if_set,
                        firth_node *otherwise) {
    return vector_call(v, "select", if_set->type,
                       FIRTH_ARGUMENTS(mask_for(v, if_set->type, mask), if_set, otherwise));
}

firth_node *firth_any_lane(firth_vectoriser *v, firth_node *mask) {
    return firth_intrinsic(v->code, "any", FIRTH_BOOL, 0, FIRTH_ARGUMENTS(mask));
}

static firth_node *is_set(firth_vectoriser *v, firth_node *mask, int lane) {
    return firth_convert(v->code->pool, FIRTH_BOOL, extract(v, mask, lane));
}

firth_node *firth_vector_variable(firth_vectoriser *v, firth_variable *scalar) {
    firth_variable *vector = firth_get(&v->vectors, scalar);
    if (!vector) {
        vector = firth_clone_variable(v->code, scalar);
        vector->lanes = v->lanes->count;
        if (scalar->type == FIRTH_BOOL) vector->type = v->lanes->mask;
        firth_put(&v->vectors, scalar, vector);
    }
    return firth_value_of(v->code, vector);
}

static firth_node *in_lane(firth_vectoriser *v, const firth_node *node, int lane) {
    firth_node *inputs[FIRTH_MAX_RANK];
    for (int i = 0; i < node->input_count; i++) {
        inputs[i] = firth_lane_of(v, node->inputs[i], lane);
        if (node->op == FIRTH_LOAD) inputs[i] = firth_canonical(v->code, inputs[i]);
    }
    return firth_with_inputs(v->code, node, inputs);
}

firth_node *firth_lane_of(firth_vectoriser *v, firth_node *scalar, int lane) {
    if (!firth_varies(v->lanes, scalar)) return scalar;
    if (scalar->op == FIRTH_LOAD && scalar->variable == v->lanes->index)
        return firth_offset(v->code, v->first, lane);
    if (firth_is_address_arithmetic(scalar)) {
        firth_node **known = firth_get(&v->in_lanes, scalar);
        if (!known) known = FIRTH_NEW_ARRAY(v->code->arena, firth_node *, v->lanes->count);
        firth_put(&v->in_lanes, scalar, (const void *)known);
        if (!known[lane]) known[lane] = in_lane(v, scalar, lane);
        return known[lane];
    }
    firth_node *vector = firth_vector_of(v, scalar);
    return scalar->type == FIRTH_BOOL ? is_set(v, vector, lane) : extract(v, vector, lane);
}

static firth_node *pack(firth_vectoriser *v, firth_type type, firth_node **scalars) {
    return firth_pure(v->code->pool,
                      &(firth_node){FIRTH_PACK, type, .lanes = v->lanes->count,
                                    .input_count = v->lanes->count, .inputs = scalars});
}

static firth_type stored_type(firth_type type) {
    return type == FIRTH_BOOL ? FIRTH_U8 : type;
}

static firth_node *lane_by_lane(firth_vectoriser *v, const firth_node *node, bool may_fault) {
    firth_code *c = v->code;
    firth_type type = stored_type(node->type);
    firth_node **scalars = FIRTH_NEW_ARRAY(c->arena, firth_node *, v->lanes->count);
    for (int lane = 0; lane < v->lanes->count; lane++) {
        scalars[lane] = firth_convert(c->pool, type, in_lane(v, node, lane));
        if (!v->mask || !may_fault) continue;
        firth_node *holder =
            firth_value_of(c, firth_new_variable(c, "lane", FIRTH_TEMPORARY, type));
        firth_block compute = {0}, skip = {0};
        firth_add_assign(c, &compute, holder, scalars[lane]);
        firth_add_assign(c, &skip, holder, firth_number(c->pool, type, 0));
        firth_add_if(c, v->block, is_set(v, v->mask, lane), compute, skip);
        scalars[lane] = holder;
    }
    return pack(v, type, scalars);
}

/* 1 or -1 if the lanes' elements are neighbours, else 0. */
static int direction_of(firth_vectoriser *v, const firth_node *element) {
    const firth_node *stride = firth_lane_stride(v->lanes, element);
    return firth_classify(stride) == FIRTH_UNIT ? (int)stride->constant.integer : 0;
}

static firth_node *lowest_address(firth_vectoriser *v, const firth_node *element, int direction) {
    firth_node *lowest = in_lane(v, element, direction > 0 ? 0 : v->lanes->count - 1);
    return firth_address(v->code, element->variable, firth_flat_index(v->code, lowest));
}

static firth_node *oriented(firth_vectoriser *v, firth_node *vector, int direction) {
    return direction > 0 ? vector
                         : vector_call(v, "reverse", vector->type, FIRTH_ARGUMENTS(vector));
}

static firth_node *load(firth_vectoriser *v, const firth_node *element) {
    firth_type type = stored_type(element->type);
    int direction = element->type == FIRTH_BOOL ? 0 : direction_of(v, element);
    if (!direction) {
        firth_node *loaded = lane_by_lane(v, element, true);
        return element->type == FIRTH_BOOL ? compare(v, FIRTH_NE, loaded, filled(v, type, 0))
                                           : loaded;
    }
    firth_node *address = lowest_address(v, element, direction);
    firth_node *mask = v->mask ? oriented(v, mask_for(v, type, v->mask), direction) : NULL;
    return oriented(
        v, vector_call(v, mask ? "load_masked" : "load", type, FIRTH_ARGUMENTS(address, mask)),
        direction);
}

static void add_effect(firth_vectoriser *v, firth_block *block, const char *name,
                       firth_node *const *arguments) {
    firth_node *call = firth_intrinsic(v->code, name, FIRTH_VOID, 0, arguments);
    firth_add_step(v->code, block, (firth_step){.kind = FIRTH_STEP_EFFECT, .value = call});
}

static void scatter(firth_vectoriser *v, firth_node *element, firth_node *value) {
    firth_code *c = v->code;
    value = firth_hold(c, v->block, "t", value);
    for (int lane = 0; lane < v->lanes->count; lane++) {
        firth_block store = {0};
        firth_add_assign(c, &store, in_lane(v, element, lane),
                         firth_convert(c->pool, element->type, extract(v, value, lane)));
        firth_add_if(c, v->block, v->mask ? is_set(v, v->mask, lane) : firth_truth(c, true), store,
                     (firth_block){0});
    }
}

void firth_store_vector(firth_vectoriser *v, firth_node *element, firth_node *value) {
    int direction = element->type == FIRTH_BOOL ? 0 : direction_of(v, element);
    if (!direction) {
        scatter(v, element, value);
        return;
    }
    firth_node *address = lowest_address(v, element, direction);
    value = oriented(v, value, direction);
    if (!v->mask) {
        add_effect(v, v->block, "store", FIRTH_ARGUMENTS(address, value));
        return;
    }
    /* Masked stores are slow on some processors, and most masks are full or empty. */
    value = firth_hold(v->code, v->block, "t", value);
    firth_block whole = {0}, part = {0}, some = {0};
    add_effect(v, &whole, "store", FIRTH_ARGUMENTS(address, value));
    add_effect(
        v, &part, "store_masked",
        FIRTH_ARGUMENTS(address, oriented(v, mask_for(v, value->type, v->mask), direction), value));
    firth_add_if(v->code, &some,
                 firth_intrinsic(v->code, "all", FIRTH_BOOL, 0, FIRTH_ARGUMENTS(v->mask)), whole,
                 part);
    firth_add_if(v->code, v->block, firth_any_lane(v, v->mask), some, (firth_block){0});
}

static firth_node *ramp(firth_vectoriser *v, firth_type type, firth_node *first, int64_t slope) {
    firth_node *steps = vector_call(v, "iota", type, NULL);
    if (slope != 1)
        steps = operation(v, FIRTH_MULTIPLY, type, FIRTH_ARGUMENTS(steps, filled(v, type, slope)));
    return operation(v, FIRTH_ADD, type,
                     FIRTH_ARGUMENTS(splat(v, firth_convert(v->code->pool, type, first)), steps));
}

/* Clamped to just beyond the lanes, the difference fits a mask of any width. */
static firth_node *compare_ramp(firth_vectoriser *v, firth_op op, firth_node *difference,
                                int64_t slope) {
    firth_code *c = v->code;
    firth_node *first = firth_substitute(c, difference, v->lanes->index, v->first);
    first = firth_least(c, firth_greatest(c, first, firth_index(c, -v->lanes->count)),
                        firth_index(c, v->lanes->count));
    return compare(v, op, ramp(v, v->lanes->mask, first, slope), filled(v, v->lanes->mask, 0));
}

static firth_node *convert_value(firth_vectoriser *v, const firth_node *node) {
    firth_node *input = firth_vector_of(v, node->inputs[0]);
    if (node->type == FIRTH_BOOL) return compare(v, FIRTH_NE, input, filled(v, input->type, 0));
    if (node->inputs[0]->type != FIRTH_BOOL) return convert(v, node->type, input);
    return firth_blend(v, input, filled(v, node->type, 1), filled(v, node->type, 0));
}

/* A choice between the two sides of its own test is one instruction on most processors. */
static firth_node *as_extreme(firth_vectoriser *v, const firth_node *select) {
    firth_node *const *in = select->inputs;
    if (select->op != FIRTH_SELECT || in[0]->op != FIRTH_LT || !firth_is_floating(select->type))
        return NULL;
    bool is_lesser = in[0]->inputs[0] == in[1];
    if (in[0]->inputs[!is_lesser] != in[1] || in[0]->inputs[is_lesser] != in[2]) return NULL;
    firth_node *first = firth_vector_of(v, in[1]);
    return vector_call(v, is_lesser ? "lesser" : "greater", select->type,
                       FIRTH_ARGUMENTS(first, firth_vector_of(v, in[2])));
}

static firth_node *arithmetic(firth_vectoriser *v, firth_node *node) {
    bool divides = node->op == FIRTH_DIVIDE || node->op == FIRTH_REMAINDER;
    if (divides && firth_is_integer(node->type) &&
        (node->inputs[1]->op != FIRTH_CONSTANT || node->inputs[1]->constant.integer <= 0))
        return lane_by_lane(v, node, true);
    if (node->op == FIRTH_FLOOR_DIVIDE ||
        (node->op == FIRTH_MATH && !firth_has_vector_form(v->lanes->goal, node)))
        return lane_by_lane(v, node, true);
    if (node->op == FIRTH_CONVERT || node->op == FIRTH_NARROW) return convert_value(v, node);

    firth_node *extreme = as_extreme(v, node);
    if (extreme) return extreme;

    firth_node *first = firth_vector_of(v, node->inputs[0]), *inputs[] = {first, first, first};
    for (int i = 1; i < node->input_count; i++)
        inputs[i] = firth_vector_of(v, node->inputs[i]);
    if (node->op == FIRTH_SELECT) return firth_blend(v, inputs[0], inputs[1], inputs[2]);
    if (firth_is_comparison(node)) {
        /* As a mask, true is the lesser. */
        bool is_reversed = node->inputs[0]->type == FIRTH_BOOL;
        return compare(v, node->op, inputs[is_reversed], inputs[!is_reversed]);
    }
    firth_node model = *node;
    if (node->op != FIRTH_BITCAST) model.type = inputs[0]->type;
    model.lanes = v->lanes->count;
    return firth_with_inputs(v->code, &model, inputs);
}

static firth_node *varying_value(firth_vectoriser *v, firth_node *node) {
    int64_t slope;
    firth_node *line = firth_ramp_comparison(v->lanes, node, &slope);
    if (line) return compare_ramp(v, node->op, line, slope);
    line = firth_is_integer(node->type) ? firth_as_ramp(v->lanes, node, &slope) : NULL;
    if (line)
        return ramp(v, node->type, firth_substitute(v->code, line, v->lanes->index, v->first),
                    slope);
    if (node->op != FIRTH_LOAD) return arithmetic(v, node);
    return node->input_count ? load(v, node) : firth_vector_variable(v, node->variable);
}

firth_node *firth_vector_of(firth_vectoriser *v, firth_node *scalar) {
    firth_node *vector = firth_get(&v->values, scalar);
    if (!vector) {
        vector = firth_varies(v->lanes, scalar) ? varying_value(v, scalar) : splat(v, scalar);
        firth_put(&v->values, scalar, vector);
    }
    return vector;
}

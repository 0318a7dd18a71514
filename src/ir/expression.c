#include "ir/expression.h"

#include "ir/evaluate.h"
#include "ir/polynomial.h"

#include <math.h>

/* Evaluation walks a tree, which may be far larger than the graph that it unfolds. */
enum { TYPICAL_SIZE = 500, MAX_GUESSED_LEAVES = 1000 };

firth_node *firth_element(firth_code *c, firth_variable *array, firth_node *const *indices) {
    return firth_pure(c->pool, &(firth_node){.op = FIRTH_LOAD,
                                             .type = array->type,
                                             .lanes = array->lanes,
                                             .variable = array,
                                             .input_count = array->rank,
                                             .inputs = (firth_node **)indices});
}

firth_node *firth_value_of(firth_code *c, firth_variable *scalar) {
    return firth_element(c, scalar, NULL);
}

firth_node *firth_address(firth_code *c, firth_variable *variable, firth_node *offset) {
    return firth_pure(c->pool, &(firth_node){.op = FIRTH_ADDRESS,
                                             .type = FIRTH_VOID,
                                             .variable = variable,
                                             .input_count = offset ? 1 : 0,
                                             .inputs = &offset});
}

firth_node *firth_intrinsic(firth_code *c, const char *name, firth_type type, int lanes,
                            firth_node *const *arguments) {
    firth_node model = {.op = FIRTH_INTRINSIC,
                        .type = type,
                        .lanes = lanes,
                        .intrinsic = name,
                        .inputs = (firth_node **)arguments};
    while (arguments && arguments[model.input_count])
        model.input_count++;
    return firth_pure(c->pool, &model);
}

firth_node *firth_with_inputs(firth_code *c, const firth_node *model, firth_node **inputs) {
    firth_node changed = *model;
    changed.inputs = inputs;
    changed.control = NULL;
    return firth_pure(c->pool, &changed);
}

firth_node *firth_index(firth_code *c, int64_t value) {
    return firth_number(c->pool, FIRTH_I64, value);
}

firth_node *firth_plus(firth_code *c, firth_node *a, firth_node *b) {
    return firth_canonical(c, firth_binary(c->pool, FIRTH_ADD, a, b));
}

firth_node *firth_minus(firth_code *c, firth_node *a, firth_node *b) {
    return firth_canonical(c, firth_binary(c->pool, FIRTH_SUBTRACT, a, b));
}

firth_node *firth_times(firth_code *c, firth_node *a, firth_node *b) {
    return firth_canonical(c, firth_binary(c->pool, FIRTH_MULTIPLY, a, b));
}

firth_node *firth_offset(firth_code *c, firth_node *a, int64_t amount) {
    return firth_plus(c, a, firth_index(c, amount));
}

firth_node *firth_scale(firth_code *c, firth_node *a, int64_t factor) {
    return firth_times(c, a, firth_index(c, factor));
}

firth_node *firth_least(firth_code *c, firth_node *a, firth_node *b) {
    firth_node *a_is_less = firth_less(c, a, b);
    if (a_is_less->op == FIRTH_CONSTANT) return a_is_less->constant.integer ? a : b;
    return firth_binary(c->pool, FIRTH_MIN, a, b);
}

firth_node *firth_greatest(firth_code *c, firth_node *a, firth_node *b) {
    firth_node *a_is_less = firth_less(c, a, b);
    if (a_is_less->op == FIRTH_CONSTANT) return a_is_less->constant.integer ? b : a;
    return firth_binary(c->pool, FIRTH_MAX, a, b);
}

firth_node *firth_divide_down(firth_code *c, firth_node *a, firth_node *b) {
    return firth_is_constant(b, 1) ? a : firth_binary(c->pool, FIRTH_FLOOR_DIVIDE, a, b);
}

firth_node *firth_divide_up(firth_code *c, firth_node *a, firth_node *b) {
    return firth_divide_down(c, firth_offset(c, firth_plus(c, a, b), -1), b);
}

firth_node *firth_modulo(firth_code *c, firth_node *a, firth_node *b) {
    return firth_minus(c, a, firth_times(c, firth_divide_down(c, a, b), b));
}

firth_node *firth_round_up(firth_code *c, firth_node *a, int64_t multiple) {
    return firth_scale(c, firth_divide_up(c, a, firth_index(c, multiple)), multiple);
}

firth_node *firth_truth(firth_code *c, bool value) {
    return firth_number(c->pool, FIRTH_BOOL, value);
}

static firth_node *compare(firth_code *c, firth_op op, firth_node *a, firth_node *b) {
    firth_node *difference = firth_minus(c, a, b);
    if (a->op != FIRTH_CONSTANT && difference->op == FIRTH_CONSTANT)
        return firth_binary(c->pool, op, difference, firth_index(c, 0));
    return firth_binary(c->pool, op, a, b);
}

firth_node *firth_less(firth_code *c, firth_node *a, firth_node *b) {
    return compare(c, FIRTH_LT, a, b);
}

firth_node *firth_at_most(firth_code *c, firth_node *a, firth_node *b) {
    return compare(c, FIRTH_LE, a, b);
}

firth_node *firth_both(firth_code *c, firth_node *a, firth_node *b) {
    return firth_binary(c->pool, FIRTH_AND, a, b);
}

firth_node *firth_either(firth_code *c, firth_node *a, firth_node *b) {
    return firth_binary(c->pool, FIRTH_OR, a, b);
}

firth_node *firth_not(firth_code *c, firth_node *a) {
    return firth_unary(c->pool, FIRTH_NOT, a);
}

firth_node *firth_flat_index(firth_code *c, const firth_node *element) {
    firth_node *flat = element->inputs[0];
    for (int axis = 1; axis < element->input_count; axis++)
        flat = firth_plus(c, firth_times(c, flat, element->variable->extents[axis]),
                          element->inputs[axis]);
    return flat;
}

firth_node *firth_element_count(firth_code *c, const firth_variable *array) {
    firth_node *count = firth_index(c, 1);
    for (int axis = 0; axis < array->rank; axis++)
        count = firth_times(c, count, array->extents[axis]);
    return count;
}

firth_node *firth_bytes_in(firth_code *c, const firth_variable *array) {
    return firth_scale(c, firth_element_count(c, array), firth_type_size(array->type));
}

/* Each node of a long sum would repeat the list before it, so only short lists are merged. A long
 * one is gathered when it is asked for. */
enum { FEW_LOADS = 32, NOT_GATHERED = -1 };

static bool is_access(const firth_node *node) {
    return node->op == FIRTH_LOAD || node->op == FIRTH_ADDRESS;
}

/* False unless both lists are short. */
static bool merge_loads(firth_code *c, firth_nodes *loads, firth_nodes more) {
    if (more.count == NOT_GATHERED || more.count > FEW_LOADS || loads->count > FEW_LOADS)
        return false;
    int earlier = loads->count;
    if (!earlier)
        *loads = (firth_nodes){more.items, more.count, more.count}; /* shared until it grows */
    for (int i = 0; earlier && i < more.count; i++) {
        int at = 0;
        while (at < earlier && loads->items[at] != more.items[i])
            at++;
        if (at == earlier) FIRTH_PUSH(c->arena, *loads, more.items[i]);
    }
    return true;
}

static firth_nodes *remembered_loads(firth_code *c, firth_node *node) {
    firth_nodes *loads = firth_get(&c->loads, node);
    if (loads) return loads;
    loads = FIRTH_NEW(c->arena, firth_nodes);
    bool are_few = true;
    for (int i = 0; are_few && i < node->input_count; i++)
        are_few = merge_loads(c, loads, *remembered_loads(c, node->inputs[i]));
    if (is_access(node)) FIRTH_PUSH(c->arena, *loads, node);
    if (!are_few) loads->count = NOT_GATHERED;
    firth_put(&c->loads, node, loads);
    return loads;
}

static void gather_loads(firth_code *c, firth_node *node, firth_map *seen, firth_nodes *loads) {
    if (!node || firth_get(seen, node)) return;
    firth_put(seen, node, node);
    for (int i = 0; i < node->input_count; i++)
        gather_loads(c, node->inputs[i], seen, loads);
    if (is_access(node)) FIRTH_PUSH(c->arena, *loads, node);
}

static firth_nodes gather_all_loads(firth_code *c, firth_nodes expressions) {
    firth_map seen = {.arena = firth_child_arena(c->arena)};
    firth_nodes loads = {0};
    FIRTH_EACH (expression, expressions)
        gather_loads(c, *expression, &seen, &loads);
    firth_release(seen.arena);
    return loads;
}

firth_nodes firth_loads(firth_code *c, firth_node *node) {
    firth_nodes *loads = remembered_loads(c, node);
    if (loads->count == NOT_GATHERED) *loads = gather_all_loads(c, (firth_nodes){&node, 1, 1});
    return (firth_nodes){loads->items, loads->count, loads->count};
}

firth_nodes firth_loads_of_all(firth_code *c, firth_nodes expressions) {
    firth_nodes loads = {0};
    FIRTH_EACH (expression, expressions) {
        if (!*expression) continue;
        firth_nodes own = firth_loads(c, *expression);
        if (!loads.count)
            loads = own;
        else if (own.count && !merge_loads(c, &loads, own))
            return gather_all_loads(c, expressions);
    }
    return loads;
}

bool firth_uses(firth_code *c, firth_node *node, const firth_variable *variable) {
    firth_nodes loads = firth_loads(c, node);
    FIRTH_EACH (load, loads)
        if ((*load)->variable == variable) return true;
    return false;
}

bool firth_uses_any(firth_code *c, firth_node *node, firth_variables variables) {
    firth_nodes loads = firth_loads(c, node);
    FIRTH_EACH (load, loads)
        if (firth_is_among(variables, (*load)->variable)) return true;
    return false;
}

bool firth_reads(firth_code *c, firth_node *node, const firth_node *load) {
    firth_nodes loads = firth_loads(c, node);
    FIRTH_EACH (each, loads)
        if (*each == load) return true;
    return false;
}

bool firth_reads_memory(firth_code *c, firth_node *node) {
    firth_nodes loads = firth_loads(c, node);
    FIRTH_EACH (load, loads)
        if ((*load)->variable->rank) return true;
    return false;
}

firth_width firth_width_of(firth_code *c, firth_node *node) {
    firth_width width = FIRTH_MODEST;
    firth_nodes loads = firth_loads(c, node);
    FIRTH_EACH (load, loads) {
        const firth_variable *v = (*load)->variable;
        if ((v->type != FIRTH_I64 && v->type != FIRTH_U64) || v->role == FIRTH_INDEX ||
            v->is_size || v->is_modest)
            continue;
        if (v->role != FIRTH_ARGUMENT || v->rank) return FIRTH_WIDE_DATA;
        width = FIRTH_WIDE_ARGUMENT;
    }
    return width;
}

bool firth_is_known_at_entry(firth_code *c, firth_node *node) {
    firth_nodes loads = firth_loads(c, node);
    FIRTH_EACH (load, loads)
        if ((*load)->variable->role != FIRTH_ARGUMENT || (*load)->variable->rank) return false;
    return true;
}

static void list_operations(firth_code *c, firth_node *node, firth_map *seen, firth_nodes *list) {
    if (firth_get(seen, node)) return;
    firth_put(seen, node, node);
    for (int i = 0; node->op != FIRTH_LOAD && i < node->input_count; i++)
        list_operations(c, node->inputs[i], seen, list);
    FIRTH_PUSH(c->arena, *list, node);
}

firth_nodes firth_operations(firth_code *c, firth_node *node) {
    firth_map seen = {.arena = c->arena};
    firth_nodes list = {0};
    list_operations(c, node, &seen, &list);
    return list;
}

static bool guess_leaf(const firth_node *leaf, void *data, firth_scalar *value) {
    int *leaves = data;
    if (++*leaves > MAX_GUESSED_LEAVES) return false;
    int64_t guess = TYPICAL_SIZE;
    if (leaf->op == FIRTH_LOAD && (leaf->variable->role == FIRTH_INDEX || leaf->variable->is_size))
        guess = leaf->variable->typical;
    *value = firth_convert_scalar(leaf->type, FIRTH_I64, (firth_scalar){.integer = guess});
    return true;
}

int64_t firth_typical(const firth_node *node) {
    firth_scalar value;
    int leaves = 0;
    return firth_evaluate(node, guess_leaf, &leaves, &value) ? value.integer : TYPICAL_SIZE;
}

firth_rewriter firth_new_rewriter(firth_code *c) {
    return (firth_rewriter){.code = c, .done = {.arena = c->arena}, .renamed = {.arena = c->arena}};
}

static firth_node *rewrite_inputs(firth_rewriter *r, firth_node *node) {
    firth_node changed = *node;
    for (int i = 0; i < node->input_count; i++) {
        firth_node *input = firth_rewrite(r, node->inputs[i]);
        if (input == node->inputs[i]) continue;
        if (changed.inputs == node->inputs)
            changed.inputs = (firth_node **)firth_duplicate(
                r->code->arena, (void *)node->inputs, (size_t)node->input_count, sizeof(void *));
        changed.inputs[i] = is_access(node) ? firth_canonical(r->code, input) : input;
    }
    if (is_access(node)) {
        firth_variable *renamed = firth_get(&r->renamed, node->variable);
        if (renamed) {
            changed.variable = renamed;
            return firth_pure(r->code->pool, &changed);
        }
    }
    return changed.inputs == node->inputs ? node : firth_pure(r->code->pool, &changed);
}

firth_node *firth_rewrite(firth_rewriter *r, firth_node *node) {
    firth_node *result = firth_get(&r->done, node);
    if (result) return result;
    result = rewrite_inputs(r, node);
    if (r->finish) result = r->finish(r, result);
    if (node->input_count || result != node) firth_put(&r->done, node, result);
    return result;
}

void firth_replace(firth_rewriter *r, firth_variable *scalar, firth_node *value) {
    firth_put(&r->done, firth_value_of(r->code, scalar), value);
}

firth_node *firth_substitute(firth_code *c, firth_node *node, firth_variable *scalar,
                             firth_node *value) {
    if (!firth_uses(c, node, scalar)) return node;
    firth_rewriter r = firth_new_rewriter(c);
    firth_replace(&r, scalar, value);
    firth_node *result = firth_rewrite(&r, node);
    return result->type == FIRTH_I64 && !result->lanes ? firth_canonical(c, result) : result;
}

static firth_node *defuse(firth_rewriter *r, firth_node *node) {
    bool divides = node->op == FIRTH_DIVIDE || node->op == FIRTH_REMAINDER;
    if (!divides || !firth_is_integer(node->type) || node->inputs[1]->op == FIRTH_CONSTANT)
        return node;
    firth_graph *pool = r->code->pool;
    firth_node *divisor = node->inputs[1];
    firth_node *is_zero = firth_binary(pool, FIRTH_EQ, divisor, firth_number(pool, node->type, 0));
    divisor = firth_select(pool, is_zero, firth_number(pool, node->type, 1), divisor);
    return firth_binary(pool, node->op, node->inputs[0], divisor);
}

firth_node *firth_without_traps(firth_code *c, firth_node *node) {
    firth_rewriter r = firth_new_rewriter(c);
    r.finish = defuse;
    return firth_rewrite(&r, node);
}

static firth_node *floating_identity(firth_code *c, firth_combiner combiner, firth_type type) {
    double value = combiner == FIRTH_SUM        ? -0.0
                   : combiner == FIRTH_PRODUCT  ? 1
                   : combiner == FIRTH_LEAST    ? INFINITY
                   : combiner == FIRTH_GREATEST ? -INFINITY
                                                : NAN;
    return firth_floating(c->pool, type, value);
}

firth_node *firth_identity(firth_code *c, firth_combiner combiner, firth_type type) {
    if (firth_is_floating(type)) return floating_identity(c, combiner, type);
    int64_t highest = firth_is_signed(type) ? INT64_MAX >> (64 - 8 * firth_type_size(type)) : -1;
    switch (combiner) {
    case FIRTH_PRODUCT: return firth_number(c->pool, type, 1);
    case FIRTH_LEAST: return firth_number(c->pool, type, highest);
    case FIRTH_GREATEST: return firth_number(c->pool, type, ~highest);
    case FIRTH_ALL_BITS: return firth_number(c->pool, type, -1);
    default: return firth_number(c->pool, type, 0);
    }
}

firth_node *firth_combine(firth_code *c, firth_combiner combiner, firth_node *accumulator,
                          firth_node *value) {
    static const firth_op operations[] = {
        [FIRTH_SUM] = FIRTH_ADD,      [FIRTH_PRODUCT] = FIRTH_MULTIPLY, [FIRTH_LEAST] = FIRTH_MIN,
        [FIRTH_GREATEST] = FIRTH_MAX, [FIRTH_ALL_BITS] = FIRTH_AND,     [FIRTH_ANY_BITS] = FIRTH_OR,
        [FIRTH_ODD_BITS] = FIRTH_XOR,
    };
    firth_graph *pool = c->pool;
    if (combiner == FIRTH_FMIN || combiner == FIRTH_FMAX)
        return firth_call_math(pool, combiner == FIRTH_FMIN ? FIRTH_MATH_FMIN : FIRTH_MATH_FMAX,
                               FIRTH_ARGUMENTS(accumulator, value));
    if (firth_is_floating(value->type) && combiner == FIRTH_LEAST)
        return firth_select(pool, firth_binary(pool, FIRTH_LT, value, accumulator), value,
                            accumulator);
    if (firth_is_floating(value->type) && combiner == FIRTH_GREATEST)
        return firth_select(pool, firth_binary(pool, FIRTH_LT, accumulator, value), value,
                            accumulator);
    return firth_binary(pool, operations[combiner], accumulator, value);
}

/* Small maps are run while they are imported, on expressions in place of numbers. So Shape, Gather,
 * Mul and Concat give Reshape the list (batch, 12 * length), and no operator has a case for that.
 *
 * An element is known if it comes out as a short expression over what will not change. Only a
 * short list of integers may read data, or be known in part, since nothing else is a shape. */
#include "front/onnx/writer/facts.h"

enum {
    MOST_WORK = 20000, /* nodes and trips, for one map */
    LONGEST_SIZE_LIST = 2 * FIRTH_MAX_RANK,
};

typedef struct evaluator {
    firth_writer *w;
    firth_map scalars; /* what each holds */
    firth_map values;  /* of the nodes in the expression at hand */
    firth_node *stored;
    const firth_variable *result;
    int work;
} evaluator;

/* Every function here gives NULL or false where it cannot tell. */
static firth_node *evaluate(evaluator *e, firth_node *node);

static int64_t position_of(const firth_node *element) {
    int64_t position = 0;
    for (int axis = 0; axis < element->input_count; axis++) {
        const firth_node *at = element->inputs[axis], *extent = element->variable->extents[axis];
        if (at->op != FIRTH_CONSTANT || extent->op != FIRTH_CONSTANT || at->constant.integer < 0 ||
            at->constant.integer >= extent->constant.integer)
            return -1;
        position = position * extent->constant.integer + at->constant.integer;
    }
    return position;
}

static firth_node *read_element(evaluator *e, firth_node *element) {
    firth_writer *w = e->w;
    const firth_variable *array = element->variable;
    int64_t position = position_of(element);
    if (position < 0) return NULL;
    if (array->table) return array->is_learned ? NULL : firth_table_element(w, array, position);
    const firth_tensor *t = firth_get(&w->facts->tensors, array);
    if (t) return firth_simplified(w, t->known[position]);
    return !firth_is_floating(array->type) && firth_is_settled(w, element) ? element : NULL;
}

static firth_node *read_scalar(evaluator *e, firth_node *scalar) {
    firth_node *value = firth_get(&e->scalars, scalar->variable);
    return value || !firth_is_settled(e->w, scalar) ? value : firth_simplified(e->w, scalar);
}

static firth_node *evaluate_inputs(evaluator *e, firth_node *node) {
    firth_node *inputs[FIRTH_MAX_RANK] = {0};
    for (int i = 0; i < node->input_count; i++) {
        if (!(inputs[i] = evaluate(e, node->inputs[i]))) return NULL;
        if (i == 0 && node->op == FIRTH_SELECT && inputs[0]->op == FIRTH_CONSTANT)
            return evaluate(e, node->inputs[inputs[0]->constant.integer ? 1 : 2]);
    }
    firth_node *value = firth_with_inputs(e->w->code, node, inputs);
    return node->op == FIRTH_LOAD ? read_element(e, value) : firth_simplified_top(e->w, value);
}

static firth_node *evaluate(evaluator *e, firth_node *node) {
    if (node->op == FIRTH_CONSTANT) return node;
    if (++e->work > MOST_WORK || (node->op != FIRTH_LOAD && !firth_is_arithmetic(node)))
        return NULL;
    if (!node->input_count) return read_scalar(e, node);
    firth_node *value = firth_get(&e->values, node);
    if (value) return value;
    value = evaluate_inputs(e, node);
    if (!value || firth_length_of(e->w, value) > FIRTH_LONG_EXPRESSION) return NULL;
    firth_put(&e->values, node, value);
    return value;
}

static firth_node *evaluate_afresh(evaluator *e, firth_node *node) {
    e->values = (firth_map){.arena = e->scalars.arena};
    return evaluate(e, node);
}

static bool evaluate_number(evaluator *e, firth_node *node, int64_t *number) {
    firth_node *value = evaluate_afresh(e, node);
    if (!value || value->op != FIRTH_CONSTANT) return false;
    *number = value->constant.integer;
    return true;
}

static bool run_block(evaluator *e, firth_block block);

static bool run_assignment(evaluator *e, const firth_step *step) {
    firth_node *value = evaluate_afresh(e, step->value);
    if (step->target->variable == e->result) e->stored = value;
    if (!step->target->input_count) firth_put(&e->scalars, step->target->variable, value);
    return value && (!step->target->input_count || step->target->variable == e->result);
}

static bool run_for(evaluator *e, const firth_step *step) {
    int64_t begin = 0, end = 0;
    if (!evaluate_number(e, step->begin, &begin) || !evaluate_number(e, step->end, &end))
        return false;
    for (int64_t index = begin; index < end; index++) {
        firth_put(&e->scalars, step->variable, firth_index(e->w->code, index));
        if (++e->work > MOST_WORK || !run_block(e, step->body)) return false;
    }
    return true;
}

static bool run_while(evaluator *e, const firth_step *step) {
    int64_t test = 0;
    while (++e->work < MOST_WORK && run_block(e, step->other) &&
           evaluate_number(e, step->value, &test)) {
        if (!test) return true;
        if (!run_block(e, step->body)) return false;
    }
    return false;
}

static bool run_step(evaluator *e, const firth_step *step) {
    int64_t test = 0;
    switch (step->kind) {
    case FIRTH_STEP_ASSIGN: return run_assignment(e, step);
    case FIRTH_STEP_FOR: return step->stride == 1 && run_for(e, step);
    case FIRTH_STEP_WHILE: return run_while(e, step);
    case FIRTH_STEP_IF:
        return evaluate_number(e, step->value, &test) &&
               run_block(e, test ? step->body : step->other);
    default: return false;
    }
}

static bool run_block(evaluator *e, firth_block block) {
    FIRTH_EACH (step, block)
        if (!run_step(e, *step)) return false;
    return true;
}

/* The read of a small tensor's array at a row-major position. */
static firth_node *own_element(firth_writer *w, const firth_tensor *t, int position) {
    firth_node *subscripts[FIRTH_MAX_RANK];
    int64_t rest = position;
    for (int axis = t->array->rank - 1; axis >= 0; axis--) {
        int64_t extent = t->rank ? t->extents[axis]->constant.integer : 1;
        subscripts[axis] = firth_index(w->code, rest % extent);
        rest /= extent;
    }
    return firth_element(w->code, t->array, subscripts);
}

static bool evaluate_elements(evaluator *e, const firth_tensor *t, firth_block body,
                              firth_node *const *at, firth_node **known) {
    bool may_list_sizes = !firth_is_floating(t->array->type) && t->rank <= 1 &&
                          firth_small_count(t) <= LONGEST_SIZE_LIST;
    bool knows_any = false;
    for (int i = 0; i < firth_small_count(t); i++) {
        firth_node *own = own_element(e->w, t, i);
        for (int axis = 0; axis < t->array->rank; axis++)
            firth_put(&e->scalars, at[axis]->variable, own->inputs[axis]);
        bool is_known = run_block(e, body);
        if (!may_list_sizes && (!is_known || firth_reads_memory(e->w->code, e->stored)))
            return false;
        known[i] = is_known ? e->stored : own;
        knows_any |= is_known;
    }
    return knows_any;
}

void firth_evaluate_map(firth_writer *w, firth_tensor *t, firth_block body, firth_node *const *at) {
    int count = firth_small_count(t);
    if (count <= 0) return;
    evaluator e = {w, {.arena = w->facts->scratch}, .result = t->array};
    firth_node *known[FIRTH_MOST_KNOWN];
    if (evaluate_elements(&e, t, body, at, known)) {
        t->known =
            (firth_node **)firth_duplicate(w->arena, (void *)known, (size_t)count, sizeof *known);
        firth_put(&w->facts->tensors, t->array, t);
    }
    firth_release(w->facts->scratch);
}

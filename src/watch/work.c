/* Counting is a skeleton of the nest. A loop whose trips all count the same is a multiplication,
 * and only the others remain loops: the two outer ones of a triangular product, or the loop over
 * the rows of a sparse matrix.
 *
 * The elements of an array are the lesser of two upper bounds: how many its accesses visit, and how
 * many lie in the box around them. */
#include "watch/work.h"

#include "ir/polynomial.h"
#include "ir/walk.h"

#include <math.h>

/* An f64 that holds once the steps have run, or NULL if it is unknown. */
typedef struct count {
    firth_block steps;
    firth_node *value;
} count;

typedef struct footprint {
    firth_variable *array;
    firth_nodes corners; /* of the accesses so far, which tell those that repeat another */
    count visits;
    firth_node *low[FIRTH_MAX_RANK], *high[FIRTH_MAX_RANK]; /* NULL if unknown */
} footprint;

typedef struct counter {
    firth_code *code;
    firth_variables changed, declared, at_hand;
    firth_map assignments; /* how many, for each scalar */
    FIRTH_LIST(footprint) footprints;
} counter;

static firth_node *real(firth_code *c, double value) {
    return firth_floating(c->pool, FIRTH_F64, value);
}

static firth_node *as_real(firth_code *c, firth_node *integer) {
    return firth_convert(c->pool, FIRTH_F64, firth_without_traps(c, integer));
}

static firth_node *apply(firth_code *c, firth_op op, firth_node *a, firth_node *b) {
    return a && b ? firth_binary(c->pool, op, a, b) : NULL;
}

static firth_node *choose(firth_code *c, firth_node *a, firth_node *b, bool wants_less) {
    firth_node *is_less = apply(c, FIRTH_LT, a, b);
    return is_less ? firth_select(c->pool, is_less, wants_less ? a : b, wants_less ? b : a) : NULL;
}

/* What is known */

/* Can it be computed before the nest runs, for given indices? */
static bool is_known(const counter *k, firth_node *node) {
    firth_nodes loads = firth_loads(k->code, node);
    FIRTH_EACH (load, loads) {
        const firth_variable *v = (*load)->variable;
        if (v->role == FIRTH_INDEX) continue;
        if (firth_is_among(k->changed, v) || (v->rank && !firth_is_among(k->at_hand, v)))
            return false;
    }
    return true;
}

static bool has_known_trips(const counter *k, const firth_step *step) {
    return step->kind == FIRTH_STEP_FOR && is_known(k, step->begin) && is_known(k, step->end);
}

/* Puts known values in place of the integers that hold them. */
static firth_block write_out(const counter *k, firth_block block) {
    firth_code *c = k->code;
    firth_block result = {0};
    while (block.count > 0) {
        firth_step *step = firth_add_step(c, &result, *block.items[0]);
        step->body = write_out(k, step->body);
        step->other = write_out(k, step->other);
        block = firth_slice(block, 1, block.count);
        if (step->kind == FIRTH_STEP_ASSIGN && !firth_is_floating(step->value->type) &&
            firth_tally(&k->assignments, step->target->variable) == 1 && is_known(k, step->value))
            block = firth_substitute_block(c, block, step->target->variable, step->value);
    }
    return result;
}

/* Counts */

static count zero(firth_code *c) {
    return (count){.value = real(c, 0)};
}

static bool is_zero(firth_code *c, count n) {
    return n.value == real(c, 0);
}

static void add_to(firth_code *c, count *total, count more) {
    if (is_zero(c, more)) return;
    firth_add_steps(c, &total->steps, more.steps);
    total->value = is_zero(c, *total) ? more.value : apply(c, FIRTH_ADD, total->value, more.value);
}

/* Can it be computed even where the nest would not come? */
static bool is_harmless(firth_code *c, count n) {
    return !n.steps.count && !firth_reads_memory(c, n.value);
}

static count new_total(firth_code *c) {
    count total = {
        .value = firth_value_of(c, firth_new_variable(c, "count", FIRTH_TEMPORARY, FIRTH_F64))};
    firth_add_assign(c, &total.steps, total.value, real(c, 0));
    return total;
}

static firth_block adding(firth_code *c, count total, count more) {
    firth_add_assign(c, &more.steps, total.value, apply(c, FIRTH_ADD, total.value, more.value));
    return more.steps;
}

static count either(firth_code *c, firth_node *test, count a, count b) {
    test = firth_without_traps(c, test);
    if (is_harmless(c, a) && is_harmless(c, b))
        return (count){.value = firth_select(c->pool, test, a.value, b.value)};
    count total = new_total(c);
    firth_add_if(c, &total.steps, test, adding(c, total, a), adding(c, total, b));
    return total;
}

static bool depends_on(firth_code *c, count n, const firth_variable *index) {
    return firth_uses(c, n.value, index) || firth_mentions_in(c, n.steps, index);
}

static count over_loop(const counter *k, const firth_step *loop, count each) {
    firth_code *c = k->code;
    if (is_zero(c, each)) return zero(c);
    if (!each.value || !has_known_trips(k, loop)) return (count){0};
    firth_node *begin = firth_without_traps(c, loop->begin),
               *end = firth_without_traps(c, loop->end);
    int stride = loop->stride ? loop->stride : 1;
    if (!depends_on(c, each, loop->variable)) {
        firth_node *trips = firth_divide_up(c, firth_minus(c, end, begin), firth_index(c, stride));
        each.value = apply(c, FIRTH_MULTIPLY, as_real(c, trips), each.value);
        return either(c, firth_less(c, begin, end), each, zero(c));
    }
    count total = new_total(c);
    firth_add_step(c, &total.steps,
                   (firth_step){FIRTH_STEP_FOR, .variable = loop->variable, .begin = begin,
                                .end = end, .stride = stride, .body = adding(c, total, each)});
    return total;
}

/* Operations */

static int operations_in(firth_code *c, firth_node *value) {
    firth_nodes nodes = firth_operations(c, value);
    int sum = 0;
    FIRTH_EACH (each, nodes) {
        const firth_node *node = *each;
        if (!firth_is_floating(node->type)) continue;
        if (node->op == FIRTH_MATH) sum += node->function == FIRTH_MATH_FMA ? 2 : 1;
        sum += node->op >= FIRTH_ADD && node->op <= FIRTH_DIVIDE;
    }
    return sum;
}

static count count_operations(const counter *k, firth_block block);

/* A branch on data counts as its longer side. */
static count count_branch(const counter *k, const firth_step *branch) {
    firth_code *c = k->code;
    bool is_decided = is_known(k, branch->value) && branch->value->type == FIRTH_BOOL;
    counter inside = *k;
    if (!is_decided) inside.at_hand.count = 0; /* the branch may be what makes a read safe */
    count a = count_operations(&inside, branch->body), b = count_operations(&inside, branch->other);
    if (!a.value || !b.value) return (count){0};
    if (a.value == b.value && is_harmless(c, a)) return a;
    if (is_decided) return either(c, branch->value, a, b);
    firth_add_steps(c, &a.steps, b.steps);
    return (count){a.steps, choose(c, a.value, b.value, false)};
}

static count count_operations(const counter *k, firth_block block) {
    firth_code *c = k->code;
    count total = zero(c);
    FIRTH_EACH (each, block) {
        const firth_step *step = *each;
        if (step->kind == FIRTH_STEP_ASSIGN || step->kind == FIRTH_STEP_IF)
            add_to(c, &total, (count){.value = real(c, operations_in(c, step->value))});
        if (step->kind == FIRTH_STEP_IF) {
            add_to(c, &total, count_branch(k, step));
            continue;
        }
        count inside = count_operations(k, step->body);
        add_to(c, &inside, count_operations(k, step->other));
        bool repeats = step->kind == FIRTH_STEP_FOR || step->kind == FIRTH_STEP_WHILE;
        add_to(c, &total, repeats ? over_loop(k, step, inside) : inside);
    }
    return total;
}

/* Bytes */

/* The least (`sign` -1) or greatest (1) that a subscript gets, or NULL if that is not plain. */
static firth_node *extreme(const counter *k, const firth_scope *scope, firth_node *value,
                           int sign) {
    firth_code *c = k->code;
    for (; scope; scope = scope->outer) {
        const firth_step *loop = scope->step;
        if (loop->kind != FIRTH_STEP_FOR || !firth_uses(c, value, loop->variable)) continue;
        firth_node *slope = firth_slope(c, value, loop->variable);
        if (!slope) return NULL;
        bool rises = (firth_typical(slope) < 0) == (sign < 0);
        value = firth_canonical(
            c, firth_substitute(c, value, loop->variable,
                                rises ? firth_offset(c, loop->end, -1) : loop->begin));
    }
    return is_known(k, value) && !firth_reads_memory(c, value) ? value : NULL;
}

static count count_visits(const counter *k, const firth_scope *scope, firth_node *element) {
    firth_code *c = k->code;
    counter own = *k;
    bool wanders = false;
    for (const firth_scope *s = scope; s; s = s->outer)
        if (s->step->kind == FIRTH_STEP_IF) own.at_hand.count = 0;
    for (int axis = 0; axis < element->input_count; axis++)
        wanders |= !is_known(k, element->inputs[axis]);
    count visits = {.value = real(c, 1)};
    for (; scope && visits.value; scope = scope->outer) {
        const firth_step *step = scope->step;
        bool moves = step->kind == FIRTH_STEP_FOR
                         ? wanders || firth_uses(c, element, step->variable) ||
                               depends_on(c, visits, step->variable)
                         : wanders && step->kind == FIRTH_STEP_WHILE;
        if (moves) visits = over_loop(&own, step, visits);
    }
    return visits;
}

static footprint *footprint_of(counter *k, firth_variable *array) {
    FIRTH_EACH (f, k->footprints)
        if (f->array == array) return f;
    FIRTH_PUSH(k->code->arena, k->footprints, (footprint){array, .visits = zero(k->code)});
    return &k->footprints.items[k->footprints.count - 1];
}

static void add_access(counter *k, const firth_scope *scope, firth_node *element) {
    firth_code *c = k->code;
    if (element->op != FIRTH_LOAD || !element->input_count ||
        firth_is_among(k->declared, element->variable))
        return;
    footprint *f = footprint_of(k, element->variable);
    firth_node *corner[FIRTH_MAX_RANK];
    for (int axis = 0; axis < element->input_count; axis++) {
        firth_node *low = extreme(k, scope, element->inputs[axis], -1),
                   *high = extreme(k, scope, element->inputs[axis], 1);
        corner[axis] = high ? high : element->inputs[axis];
        bool is_first = !f->corners.count;
        bool is_bounded =
            low && high && element->input_count == f->array->rank && (is_first || f->low[axis]);
        f->low[axis] = !is_bounded ? NULL : is_first ? low : firth_least(c, f->low[axis], low);
        f->high[axis] = !is_bounded ? NULL
                        : is_first  ? high
                                    : firth_greatest(c, f->high[axis], high);
    }
    firth_node *last = firth_with_inputs(c, element, corner);
    FIRTH_EACH (earlier, f->corners)
        if (*earlier == last) return;
    FIRTH_PUSH(c->arena, f->corners, last);
    add_to(c, &f->visits, count_visits(k, scope, element));
}

static void add_accesses(counter *k, const firth_scope *scope, firth_block block) {
    FIRTH_EACH (each, block) {
        const firth_step *step = *each;
        firth_nodes reads = firth_step_reads(k->code, step);
        FIRTH_EACH (read, reads)
            add_access(k, scope, *read);
        if (step->kind == FIRTH_STEP_ASSIGN) add_access(k, scope, step->target);
        add_accesses(k, &(firth_scope){scope, step, false}, step->body);
        add_accesses(k, &(firth_scope){scope, step, true}, step->other);
    }
}

static firth_node *size_of_box(const counter *k, const footprint *f) {
    firth_code *c = k->code;
    firth_node *size = real(c, 1);
    for (int axis = 0; axis < f->array->rank; axis++) {
        firth_node *extent = f->array->extents[axis];
        if (firth_is_constant(extent, FIRTH_UNKNOWN_EXTENT) || !is_known(k, extent)) extent = NULL;
        if (f->low[axis]) {
            firth_node *span = firth_offset(c, firth_minus(c, f->high[axis], f->low[axis]), 1);
            extent = extent ? firth_least(c, extent, span) : span;
        }
        if (!extent) return NULL;
        size = apply(c, FIRTH_MULTIPLY, size,
                     as_real(c, firth_greatest(c, extent, firth_index(c, 0))));
    }
    return size;
}

static count count_bytes(counter *k, firth_block nest) {
    firth_code *c = k->code;
    add_accesses(k, NULL, nest);
    count total = zero(c);
    FIRTH_EACH (f, k->footprints) {
        firth_node *box = size_of_box(k, f);
        count n = f->visits.value ? f->visits : (count){.value = box};
        if (box) n.value = choose(c, n.value, box, true);
        n.value = apply(c, FIRTH_MULTIPLY, n.value, real(c, firth_type_size(f->array->type)));
        add_to(c, &total, n);
    }
    return total;
}

static firth_node *settle(firth_code *c, count n, firth_block *block) {
    if (!n.value) return real(c, NAN);
    firth_add_steps(c, block, n.steps);
    return n.value;
}

firth_workload firth_count_work(firth_code *c, firth_block nest, firth_variables at_hand,
                                firth_block *block) {
    counter k = {c, firth_changed_in(c, nest), firth_declared_in(c, nest), at_hand,
                 .assignments = {.arena = c->arena}};
    firth_block all = firth_all_steps(c, nest);
    FIRTH_EACH (step, all) {
        if ((*step)->external || (*step)->kind == FIRTH_STEP_RETURN)
            return (firth_workload){real(c, NAN), real(c, NAN)};
        if ((*step)->kind == FIRTH_STEP_ASSIGN && !(*step)->target->input_count)
            firth_add_tally(&k.assignments, (*step)->target->variable, 1);
    }
    nest = write_out(&k, nest);
    firth_node *operations = settle(c, count_operations(&k, nest), block);
    return (firth_workload){operations, settle(c, count_bytes(&k, nest), block)};
}

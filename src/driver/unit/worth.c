/* A call costs some tens of cycles, and its tests more. So the cycles that a kernel saves are
 * estimated as a formula of its arguments, which the caller evaluates in line:
 *
 *   if ((double)(n) >= 140 && kernel(n, a, x, y) == 0) ... else the user's loop
 *
 * The formula reads nothing that depends on the threads, so neither do the results. */
#include "driver/unit/worth.h"

#include "ir/polynomial.h"
#include "ir/walk.h"
#include "loops/cost.h"
#include "plan/plan.h"

#include <math.h>

enum { CYCLES_OF_A_CALL = 150, CYCLES_FOR_AN_ARRAY = 12, LONGEST_FORMULA = 2000 };
/* What must be saved to pay for packing, for a scan of rows that fails, and for starting threads.
 */
enum { CYCLES_FOR_SCRATCH = 2200, CYCLES_FOR_ROWS = 8000, CYCLES_FOR_THREADS = 20000 };
enum { TRIPS_WITHOUT_GAIN = 4 }; /* of an inner loop, which do not fill a vector */
enum { TRIPS_OF_AN_OUTER_LOOP = 1000, TRIPS_OF_AN_INNER_LOOP = 16 }; /* if they cannot be told */

/* The share of a loop's cost that is saved: if the C compiler leaves it scalar, gives it narrow
 * vectors, or leaves only threads to be gained. */
static const double over_scalars = 0.5, over_narrow_vectors = 0.1, over_wide_vectors = 0.01;

static const char too_small[] = "a kernel would save less than its call costs";

typedef struct scales {
    firth_code *code;
    const firth_c_region *region;
    firth_rival rival;
    firth_rewriter known; /* scalars, and indices halfway, in terms of the arguments */
    firth_map first_reads;
    bool has_threads;        /* the user's own */
    firth_variables indices; /* of the loops around */
} scales;

static firth_node *real(firth_code *c, double value) {
    return firth_floating(c->pool, FIRTH_F64, value);
}

/* Printing. All arithmetic is in double, which neither overflows nor traps. */

static bool print(const scales *s, firth_text *out, const firth_node *node);

/* A constant, or an argument and a constant, which a double holds exactly. */
static bool is_plain_place(firth_code *c, firth_node *place) {
    const firth_node *rest = firth_offset(c, place, -firth_constant_term(c, place));
    if (rest->op == FIRTH_CONVERT) rest = rest->inputs[0];
    return rest->op == FIRTH_CONSTANT || (rest->op == FIRTH_LOAD && !rest->input_count);
}

static bool print_load(const scales *s, firth_text *out, const firth_node *load) {
    firth_code *c = s->code;
    const firth_variable *v = load->variable;
    int at = 0;
    while (at < c->arguments.count && c->arguments.items[at] != v)
        at++;
    if (at == c->arguments.count || v->parameter->levels) return false;
    const char *argument = firth_c_list_arguments(s->region).items[at];
    if (!v->rank) {
        firth_print(out, "(double)(%s)", argument);
        return true;
    }
    firth_node *place = firth_flat_index(c, load);
    if (v->type != FIRTH_I32 || !firth_get(&s->first_reads, load) || !is_plain_place(c, place))
        return false;
    firth_print(out, "(double)((const int *)(const void *)%s)[(long long)", argument);
    bool is_printed = print(s, out, place);
    firth_print(out, "]");
    return is_printed;
}

/* Each digit of the form stands for that input. */
static const char *form_of(const firth_node *node) {
    switch (node->op) {
    case FIRTH_CONVERT:
    case FIRTH_NARROW: return "0";
    case FIRTH_NEGATE: return "(-0)";
    case FIRTH_ADD: return "(0 + 1)";
    case FIRTH_SUBTRACT: return "(0 - 1)";
    case FIRTH_MULTIPLY: return "(0 * 1)";
    case FIRTH_MIN: return "(0 < 1 ? 0 : 1)";
    case FIRTH_MAX: return firth_is_constant(node->inputs[1], 0) ? "0" : "(0 > 1 ? 0 : 1)";
    case FIRTH_DIVIDE:
    case FIRTH_FLOOR_DIVIDE: return node->inputs[1]->op == FIRTH_CONSTANT ? "(0 / 1)" : NULL;
    default: return NULL;
    }
}

static bool print(const scales *s, firth_text *out, const firth_node *node) {
    if (out->length > LONGEST_FORMULA) return false;
    if (node->op == FIRTH_LOAD) return firth_is_integer(node->type) && print_load(s, out, node);
    if (node->op == FIRTH_CONSTANT) {
        double value = firth_convert_scalar(FIRTH_F64, node->type, node->constant).f64;
        bool is_whole = !firth_is_floating(node->type) || fabs(value) > 1e6;
        /* Without a decimal point, which the locale would choose. */
        firth_print(out, is_whole ? "(%.0fe0)" : "(%.0fe-4)", is_whole ? value : value * 1e4);
        return isfinite(value);
    }
    const char *form = form_of(node);
    for (const char *at = form; at && *at; at++)
        if (*at != '0' && *at != '1')
            firth_append(out, at, 1);
        else if (!print(s, out, node->inputs[*at - '0']))
            return false;
    return form;
}

static bool can_print(const scales *s, const firth_node *node) {
    return print(s, &(firth_text){.arena = s->code->arena}, node);
}

/* Estimating. */

static bool calls_libm(firth_code *c, firth_node *value) {
    firth_nodes operations = firth_operations(c, value);
    FIRTH_EACH (node, operations)
        if ((*node)->op == FIRTH_MATH && (*node)->function > FIRTH_MATH_FMA) return true;
    return false;
}

static bool is_simple(const scales *s, const firth_step *loop, const firth_step *step) {
    firth_code *c = s->code;
    if (step->kind != FIRTH_STEP_ASSIGN) return false;
    bool is_sum = !firth_uses(c, step->target, loop->variable) &&
                  firth_reads(c, step->value, step->target) &&
                  firth_is_floating(step->target->type);
    if (!s->rival.reorders_sums && (is_sum || calls_libm(c, step->value))) return false;
    firth_nodes elements = firth_elements_of(c, (firth_step *)step);
    FIRTH_EACH (element, elements)
        if (firth_stride_along(c, *element, loop->variable) > FIRTH_SHORT) return false;
    return true;
}

/* As in a matrix product, each element is used again along some loop, and not all along one. */
static bool reuses_data(const scales *s, firth_step *loop) {
    firth_nodes elements = firth_elements_of(s->code, loop);
    unsigned first = 0, others = 0;
    FIRTH_EACH (element, elements) {
        unsigned still = 0;
        for (int i = 0; i < s->indices.count && i < 32; i++)
            still |= (unsigned)!firth_uses(s->code, *element, s->indices.items[i]) << i;
        if (!still) return false;
        others |= first ? still ^ first : 0;
        first = first ? first : still;
    }
    return others;
}

/* A fill or a copy, which the C library would do as well; or a scatter, which stays scalar. */
static bool only_moves(firth_code *c, const firth_step *loop, const firth_step *step) {
    if (step->kind != FIRTH_STEP_ASSIGN) return false;
    const firth_node *value = step->value;
    firth_stride stride = firth_stride_along(c, step->target, loop->variable);
    if (stride == FIRTH_IRREGULAR) return !firth_is_floating(value->type);
    if (value->op == FIRTH_LOAD && firth_stride_along(c, value, loop->variable) > FIRTH_UNIT)
        return false;
    bool is_fixed = !firth_reads_memory(c, step->value) &&
                    !firth_uses(c, step->value, loop->variable) &&
                    !firth_uses_any(c, step->value, firth_changed_in(c, loop->body));
    return stride <= FIRTH_UNIT && (value->op == FIRTH_LOAD || is_fixed);
}

static double share_saved(const scales *s, firth_step *loop) {
    bool moves = true, is_real = false;
    FIRTH_EACH (step, loop->body) {
        moves &= only_moves(s->code, loop, *step);
        is_real |= moves && firth_is_floating((*step)->target->type);
    }
    if (moves) return is_real && !s->has_threads ? over_wide_vectors : 0;
    if (!s->rival.vectorises || reuses_data(s, loop)) return over_scalars;
    FIRTH_EACH (step, loop->body)
        if (!is_simple(s, loop, *step)) return over_scalars;
    if (!s->rival.is_native) return over_narrow_vectors;
    return s->has_threads ? 0 : over_wide_vectors;
}

static firth_node *saved_by(scales *s, firth_block block, int depth);

static firth_node *saved_by_loop(scales *s, firth_step *loop, int depth) {
    firth_code *c = s->code;
    firth_node *begin = firth_rewrite(&s->known, loop->begin),
               *end = firth_rewrite(&s->known, loop->end), *trips = firth_minus(c, end, begin);
    if (!can_print(s, trips))
        trips = firth_index(c, depth ? TRIPS_OF_AN_INNER_LOOP : TRIPS_OF_AN_OUTER_LOOP);
    firth_replace(&s->known, loop->variable,
                  firth_divide_down(c, firth_plus(c, begin, end), firth_index(c, 2)));
    bool may_be_thin = depth && trips->op != FIRTH_CONSTANT && !firth_has_loop(loop->body);
    FIRTH_PUSH(c->arena, s->indices, loop->variable);
    firth_node *each = saved_by(s, loop->body, depth + 1);
    double cycles = 0;
    FIRTH_EACH (step, loop->body)
        if (!firth_has_loop(firth_single(c, *step))) cycles += firth_cost(c, NULL, *step);
    cycles *= !firth_has_loop(loop->body) ? share_saved(s, loop) : each ? over_wide_vectors : 0;
    s->indices.count--;
    each = each ? firth_binary(c->pool, FIRTH_ADD, each, real(c, cycles)) : real(c, cycles);
    if (each->op == FIRTH_CONSTANT && each->constant.f64 == 0) return NULL;
    if (may_be_thin) {
        enum { THREADS_ALONE = 16 }; /* gain so many times less */
        trips = firth_greatest(
            c, firth_scale(c, firth_offset(c, trips, -TRIPS_WITHOUT_GAIN), THREADS_ALONE), trips);
        each = firth_binary(c->pool, FIRTH_MULTIPLY, each, real(c, 1.0 / THREADS_ALONE));
    }
    return firth_binary(c->pool, FIRTH_MULTIPLY, firth_convert(c->pool, FIRTH_F64, trips), each);
}

static firth_node *sum(firth_code *c, firth_node *a, firth_node *b) {
    return a && b ? firth_binary(c->pool, FIRTH_ADD, a, b) : a ? a : b;
}

/* NULL for nothing. */
static firth_node *saved_by(scales *s, firth_block block, int depth) {
    firth_code *c = s->code;
    firth_node *total = NULL;
    FIRTH_EACH (each, block) {
        firth_step *step = *each;
        bool is_while = step->kind == FIRTH_STEP_WHILE;
        firth_node *part = step->kind == FIRTH_STEP_FOR ? saved_by_loop(s, step, depth)
                                                        : sum(c, saved_by(s, step->body, depth),
                                                              saved_by(s, step->other, depth));
        if (is_while && depth && !part)
            part = real(c, over_scalars * firth_cost(c, NULL, step));
        else if (is_while && part)
            part = firth_binary(c->pool, FIRTH_MULTIPLY, part, real(c, TRIPS_OF_AN_INNER_LOOP));
        total = sum(c, total, part);
    }
    return total;
}

/* The caller may read whatever the code does before its first branch or store. */
static void learn_first_values(scales *s) {
    firth_block body = s->code->body;
    FIRTH_EACH (each, body) {
        const firth_step *step = *each;
        if (step->kind == FIRTH_STEP_DECLARE) continue;
        firth_nodes reads = firth_step_reads(s->code, firth_rewrite_step(&s->known, step));
        FIRTH_EACH (read, reads)
            firth_put(&s->first_reads, *read, *read);
        if (step->kind != FIRTH_STEP_ASSIGN || step->target->input_count) return;
        firth_block rest = firth_slice(body, (int)(each - body.items) + 1, body.count);
        if (!firth_assigns(rest, step->target->variable))
            firth_replace(&s->known, step->target->variable, firth_rewrite(&s->known, step->value));
    }
}

static bool is_indirect(firth_code *c, const firth_node *element) {
    for (int i = 0; i < element->input_count; i++) {
        firth_nodes operations = firth_operations(c, element->inputs[i]);
        FIRTH_EACH (node, operations)
            if ((*node)->op == FIRTH_LOAD && (*node)->input_count) return true;
    }
    return false;
}

/* A copy along both arrays, a fill from scalars, or a scatter. */
static bool is_byte_move(firth_code *c, const firth_step *loop, const firth_step *store) {
    if (firth_type_size(store->target->type) > 2) return false;
    if (is_indirect(c, store->target)) return true;
    firth_nodes operations = firth_operations(c, store->value);
    FIRTH_EACH (node, operations) {
        if (firth_is_floating((*node)->type)) return false;
        if ((*node)->op != FIRTH_LOAD || !(*node)->input_count) continue;
        return *node == store->value && !is_indirect(c, *node) &&
               firth_stride_along(c, *node, loop->variable) <= FIRTH_SHORT &&
               firth_stride_along(c, store->target, loop->variable) <= FIRTH_SHORT;
    }
    return true;
}

/* The loops inside it are judged on their own. */
static bool moves_bytes(firth_code *c, const firth_step *loop) {
    if (firth_has_loop(loop->body)) return !firth_has_step(loop->body, FIRTH_STEP_WHILE);
    bool has_store = false;
    firth_block steps = firth_all_steps(c, loop->body);
    FIRTH_EACH (step, steps) {
        bool is_store = (*step)->kind == FIRTH_STEP_ASSIGN && (*step)->target->input_count;
        if (is_store ? !is_byte_move(c, loop, *step) : firth_elements_of(c, *step).count > 0)
            return false;
        has_store |= is_store;
    }
    return has_store;
}

/* Parsers and codecs are full of these, and they are seldom long. */
static bool only_moves_bytes(firth_code *c) {
    bool has_any = false;
    firth_block steps = firth_all_steps(c, c->body);
    FIRTH_EACH (step, steps) {
        if ((*step)->kind == FIRTH_STEP_ASSIGN && firth_is_floating((*step)->target->type))
            return false;
        if ((*step)->kind != FIRTH_STEP_FOR) continue;
        if (!moves_bytes(c, *step)) return false;
        has_any = true;
    }
    return has_any;
}

firth_worth firth_weigh_region(firth_arena *arena, firth_code *c, const firth_c_region *region,
                               firth_rival rival) {
    if (only_moves_bytes(c)) return (firth_worth){.objection = "it only moves bytes"};
    if (!firth_has_step(c->body, FIRTH_STEP_FOR))
        return (firth_worth){.objection = "nothing to gain"};
    scales s = {c,
                region,
                rival,
                firth_new_rewriter(c),
                {.arena = c->arena},
                .has_threads = region->is_in_team || c->wants_threads};
    learn_first_values(&s);
    firth_node *saved = saved_by(&s, c->body, 0);
    if (!saved) return (firth_worth){.objection = "the C compiler does as well"};
    if (c->wants_threads) return (firth_worth){0}; /* starting them costs more than any call */
    if (saved->op == FIRTH_CONSTANT)
        return (firth_worth){saved->constant.f64 < CYCLES_OF_A_CALL ? too_small : NULL,
                             .factor = saved->constant.f64};
    firth_worth worth = {.factor = 1};
    if (saved->op == FIRTH_MULTIPLY && saved->inputs[1]->op == FIRTH_CONSTANT) {
        worth.factor = saved->inputs[1]->constant.f64;
        saved = saved->inputs[0];
    }
    firth_text formula = {.arena = arena};
    if (!print(&s, &formula, saved)) return (firth_worth){0};
    worth.formula = firth_string(&formula);
    return worth;
}

static double cost_of_call(firth_code *c) {
    double cost = CYCLES_OF_A_CALL;
    bool has_rows = false, has_scratch = false, writes = false;
    firth_variables changed = firth_changed_in(c, c->body);
    FIRTH_EACH (argument, c->arguments) {
        cost += (*argument)->rank ? CYCLES_FOR_AN_ARRAY : 1;
        has_rows |= (*argument)->parameter->levels;
        writes |= firth_is_among(changed, *argument);
    }
    if (has_rows && writes) cost += CYCLES_FOR_ROWS;
    firth_variables declared = firth_declared_in(c, c->body);
    FIRTH_EACH (array, declared)
        has_scratch |= firth_element_count(c, *array)->op != FIRTH_CONSTANT;
    return cost + has_scratch * CYCLES_FOR_SCRATCH +
           !firth_has_vectors(c, c->body) * CYCLES_FOR_THREADS;
}

/* Not counting those that only look again when a quicker test has failed. */
static bool inspects(const firth_code *c) {
    FIRTH_EACH (step, c->checks)
        if ((*step)->kind == FIRTH_STEP_FOR) return true;
    return false;
}

static bool has_light_trips(firth_code *c) {
    enum { CYCLES_OF_A_LIGHT_TRIP = 12 };
    firth_block all = firth_all_steps(c, c->body);
    FIRTH_EACH (step, all)
        if ((*step)->kind == FIRTH_STEP_FOR && !firth_has_loop((*step)->body) &&
            firth_block_cost(c, NULL, (*step)->body) > CYCLES_OF_A_LIGHT_TRIP)
            return false;
    return true;
}

const char *firth_add_worth_test(firth_arena *arena, firth_worth worth, firth_code *c,
                                 firth_c_region *region) {
    if (c->wants_threads && !firth_has_vectors(c, c->body))
        return "it has threads already, and would get no vectors";
    if (inspects(c) && !firth_has_vectors(c, c->body) && has_light_trips(c))
        return "inspecting its indices would cost what threads gain; make its arrays restrict";
    if (worth.factor <= 0) return NULL;
    double least = cost_of_call(c) / worth.factor;
    if (!worth.formula) return least > 1 ? too_small : NULL;
    region->worth = firth_format(arena, "%s >= %.0fe0", worth.formula, ceil(least));
    return NULL;
}

/* Threads. */

static bool runs_in_order(firth_block block, firth_location loop) {
    FIRTH_EACH (each, block) {
        const firth_step *step = *each;
        if (step->style.threads) continue;
        bool is_it = step->kind == FIRTH_STEP_FOR && firth_is_same_place(step->location, loop);
        if (is_it || runs_in_order(step->body, loop) || runs_in_order(step->other, loop))
            return true;
    }
    return false;
}

bool firth_keeps_threads(firth_code *c, firth_location loop) {
    firth_block all = firth_all_steps(c, c->body);
    bool is_threaded = false;
    FIRTH_EACH (group, all) {
        if ((*group)->kind != FIRTH_STEP_GROUP || !runs_in_order((*group)->source, loop)) continue;
        if (!firth_has_launch((*group)->body)) return false;
        is_threaded = true;
    }
    FIRTH_EACH (note, c->notes)
        if (note->is_finding && firth_is_same_place(note->location, loop)) return false;
    return is_threaded && !runs_in_order(c->body, loop);
}

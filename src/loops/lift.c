/*   for i: { a = t[k[i]]; for g: y[i][g] = a * (1 - f[i]) * z[g]; }
 *
 * becomes three loops over a strip of trips, of which the second can go in lanes:
 *
 *   for i: as[i] = t[k[i]];
 *   for i: ws[i] = as[i] * (1 - f[i]);
 *   for i: for g: y[i][g] = ws[i] * z[g];
 *
 * Each value keeps its expression, so its bits do not change. */
#include "loops/lift.h"

#include "ir/polynomial.h"
#include "maps/box.h"

enum {
    STRIP = 64,
    LONGEST_WHOLE = 128,
    FEWEST_TRIPS = 8,
    FEWEST_OPERATIONS = 4,
    MOST_ROWS = 48,
    ROW_MULTIPLE = 16
};

typedef struct lifter {
    firth_code *code;
    const firth_step *loop;
    firth_variables changed;
    const firth_map *mentions;
    firth_map inside, assignments; /* in the loop's body, for each variable */
    firth_map plain;               /* for each node, its plain form, or the lifter if it has none */
    firth_map is_settled;          /* scalars that need nothing of the inner loops */
    firth_node *length, *place;    /* of a strip, and of the trip in it */
    firth_block declarations, gathers, scalars;
    firth_map arrays; /* the element that holds each lifted value */
    firth_variable *strips[FIRTH_TYPE_COUNT];
    int rows, gathered, operations;
} lifter;

/* Values of one type are rows of one array, so that one register finds them all. */
static firth_node *new_element(lifter *l, firth_type type) {
    firth_code *c = l->code;
    if (!l->strips[type]) {
        l->strips[type] =
            firth_new_buffer(c, "lifted", type, 1, FIRTH_ARGUMENTS(firth_index(c, 0)));
        firth_add_declare(c, &l->declarations, l->strips[type]);
    }
    firth_node **length = &l->strips[type]->extents[0], *place = firth_plus(c, *length, l->place);
    *length = firth_plus(c, *length, firth_round_up(c, l->length, ROW_MULTIPLE));
    l->rows++;
    return firth_element(c, l->strips[type], &place);
}

/* Plain values: arithmetic that cannot trap, on elements that lanes can load side by side. */

static firth_node *plain_form(lifter *l, firth_node *node);

static bool is_plain_load(const lifter *l, firth_node *load) {
    if (load->variable == l->loop->variable) return true;
    firth_nodes loads = firth_loads(l->code, load);
    FIRTH_EACH (each, loads)
        if ((*each)->variable != l->loop->variable &&
            (firth_is_among(l->changed, (*each)->variable) ||
             (*each != load && (*each)->variable->role != FIRTH_INDEX)))
            return false;
    return true;
}

static firth_node *find_plain_form(lifter *l, firth_node *node) {
    if (node->op == FIRTH_CONSTANT) return node;
    if (node->op == FIRTH_LOAD) return is_plain_load(l, node) ? node : NULL;
    if (!firth_is_arithmetic(node) || firth_may_trap(node) ||
        (node->op == FIRTH_MATH && node->function > FIRTH_MATH_FMA &&
         !firth_math_has_approximation(node->function)))
        return NULL;
    firth_node *inputs[3];
    for (int i = 0; i < node->input_count; i++)
        if (!(inputs[i] = plain_form(l, node->inputs[i]))) return NULL;
    return firth_with_inputs(l->code, node, inputs);
}

static firth_node *plain_form(lifter *l, firth_node *node) {
    firth_node *form = firth_get(&l->plain, node);
    if (!form) form = find_plain_form(l, node);
    if (node->op != FIRTH_LOAD || form) firth_put(&l->plain, node, form ? (void *)form : (void *)l);
    return (void *)form == (void *)l ? NULL : form;
}

/* Is it the loop's own, and assigned nowhere but in these steps? */
static bool is_defined_by(const lifter *l, firth_block steps, const firth_variable *scalar) {
    int count = 0;
    firth_block all = firth_all_steps(l->code, steps);
    FIRTH_EACH (step, all)
        count += (*step)->target && (*step)->target->variable == scalar;
    return !scalar->rank && count == firth_tally(&l->assignments, scalar) &&
           firth_tally(&l->inside, scalar) == firth_tally(l->mentions, scalar);
}

static bool defines_plain_scalar(lifter *l, firth_step *step) {
    if (step->kind != FIRTH_STEP_ASSIGN ||
        !is_defined_by(l, (firth_block){&step, 1, 1}, step->target->variable))
        return false;
    firth_node *form = plain_form(l, step->value);
    if (form) firth_put(&l->plain, step->target, form);
    return form != NULL;
}

/* The first loop */

static bool is_settled(const lifter *l, firth_block one) {
    firth_code *c = l->code;
    firth_variables own = firth_changed_in(c, one), named = firth_named_in(c, one);
    FIRTH_EACH (variable, named) {
        if (firth_is_among(own, *variable)
                ? !is_defined_by(l, one, *variable)
                : firth_is_among(l->changed, *variable) && *variable != l->loop->variable &&
                      !firth_get(&l->is_settled, *variable))
            return false;
    }
    return own.count && !firth_has_loop(one) && !firth_carried_scalars(c, one).count;
}

static bool has_floating(firth_variables variables) {
    FIRTH_EACH (variable, variables)
        if (firth_is_floating((*variable)->type)) return true;
    return false;
}

/* Steps that need nothing of the inner loops are repeated in the first loop. Those that gather real
 * numbers run only there. */
static firth_block move_gathers(lifter *l) {
    firth_code *c = l->code;
    firth_block rest = {0};
    FIRTH_EACH (step, l->loop->body) {
        firth_block one = firth_single(c, *step);
        bool moves = is_settled(l, one);
        firth_variables own = moves ? firth_changed_in(c, one) : (firth_variables){0};
        FIRTH_EACH (variable, own)
            firth_put(&l->is_settled, *variable, *variable);
        if (moves) FIRTH_PUSH(c->arena, l->gathers, *step);
        if (defines_plain_scalar(l, *step) || !has_floating(own)) {
            FIRTH_PUSH(c->arena, rest, *step);
            continue;
        }
        FIRTH_EACH (variable, own) {
            if (firth_mentions_in(c, one, *variable) == firth_tally(&l->inside, *variable))
                continue;
            firth_node *scalar = firth_value_of(c, *variable),
                       *element = new_element(l, scalar->type);
            firth_add_assign(c, &l->gathers, element, scalar);
            firth_add_assign(c, &rest, scalar, element);
            firth_put(&l->plain, scalar, element);
            l->gathered++;
        }
    }
    return rest;
}

/* The second */

typedef struct mover {
    lifter *lifter;
    firth_rewriter rewriter;
    firth_map seen, definitions; /* the value of each plain scalar */
} mover;

static bool lift(mover *m, firth_node *node) {
    lifter *l = m->lifter;
    firth_code *c = l->code;
    firth_node *form = firth_is_floating(node->type) ? plain_form(l, node) : NULL;
    if (!form || !firth_is_arithmetic(form) || !firth_uses(c, form, l->loop->variable) ||
        l->rows >= MOST_ROWS)
        return false;
    if (!firth_get(&l->arrays, form))
        firth_put(&l->arrays, form,
                  firth_add_assign(c, &l->scalars, new_element(l, node->type), form)->target);
    firth_put(&m->rewriter.done, node, firth_get(&l->arrays, form));
    return true;
}

static void lift_within(mover *m, firth_node *node) {
    if (!node || firth_get(&m->seen, node)) return;
    firth_put(&m->seen, node, node);
    if (node->op == FIRTH_LOAD)
        lift_within(m, firth_get(&m->definitions, node));
    else if (lift(m, node))
        return;
    for (int i = 0; i < node->input_count; i++)
        lift_within(m, node->inputs[i]);
}

static firth_block move_scalars(lifter *l, firth_block body) {
    mover m = {
        l, firth_new_rewriter(l->code), {.arena = l->code->arena}, {.arena = l->code->arena}};
    firth_block all = firth_all_steps(l->code, body);
    FIRTH_EACH (each, all) {
        firth_step *step = *each;
        if (defines_plain_scalar(l, step)) {
            firth_put(&m.definitions, step->target, step->value);
            continue;
        }
        lift_within(&m, step->value);
        lift_within(&m, step->target);
    }
    return firth_rewrite_block(&m.rewriter, body);
}

/* The lifted values have much in common, which is computed once. */
static firth_block share_values(lifter *l, firth_block stores) {
    firth_code *c = l->code;
    firth_map users = {.arena = c->arena}, is_listed = users;
    firth_nodes operations = {0};
    FIRTH_EACH (store, stores) {
        firth_nodes own = firth_operations(c, (*store)->value);
        FIRTH_EACH (node, own) {
            if (firth_get(&is_listed, *node) || !firth_is_arithmetic(*node)) continue;
            firth_put(&is_listed, *node, *node);
            FIRTH_PUSH(c->arena, operations, *node);
            for (int i = 0; i < (*node)->input_count; i++)
                firth_add_tally(&users, (*node)->inputs[i], 1);
        }
        firth_add_tally(&users, (*store)->value, 1);
    }
    l->operations = operations.count;
    firth_rewriter r = firth_new_rewriter(c);
    firth_block steps = {0};
    FIRTH_EACH (node, operations)
        if (firth_tally(&users, *node) > 1 && firth_is_floating((*node)->type))
            firth_put(&r.done, *node, firth_hold(c, &steps, "t", firth_rewrite(&r, *node)));
    firth_add_steps(c, &steps, firth_rewrite_block(&r, stores));
    return steps;
}

/* The whole */

static firth_step *add_loop(lifter *l, firth_block *block, firth_node *begin, firth_node *end,
                            firth_block body) {
    firth_rewriter r = firth_new_rewriter(l->code);
    firth_step *loop = firth_add_step(l->code, block, *l->loop);
    loop->variable = firth_clone_variable(l->code, l->loop->variable);
    loop->begin = begin;
    loop->end = end;
    firth_put(&r.renamed, l->loop->variable, loop->variable);
    loop->body = firth_rewrite_block(&r, body);
    return loop;
}

bool firth_lift_scalars(firth_code *c, const firth_step *loop, const firth_map *mentions,
                        firth_lifting *made) {
    firth_map empty = {.arena = c->arena};
    lifter l = {c,        loop,  firth_changed_in(c, firth_single(c, (firth_step *)loop)),
                mentions, empty, empty,
                empty,    empty, .arrays = empty};
    firth_node *begin = loop->begin, *end = loop->end;
    l.length = firth_minus(c, end, begin);
    if (l.length->op == FIRTH_CONSTANT && l.length->constant.integer < FEWEST_TRIPS) return false;
    *made = (firth_lifting){0};
    firth_block *block = &made->steps;
    if (l.length->op != FIRTH_CONSTANT || l.length->constant.integer > LONGEST_WHOLE) {
        made->strips = firth_add_for(c, block, loop->variable->name, firth_index(c, 0),
                                     firth_divide_up(c, l.length, firth_index(c, STRIP)));
        block = &made->strips->body;
        l.length = firth_index(c, STRIP);
        begin =
            firth_plus(c, begin, firth_scale(c, firth_value_of(c, made->strips->variable), STRIP));
        end = firth_least(c, firth_offset(c, begin, STRIP), end);
    }
    l.place = firth_minus(c, firth_value_of(c, loop->variable), begin);
    firth_count_mentions(c, loop->body, &l.inside, 1);
    firth_block all = firth_all_steps(c, loop->body);
    FIRTH_EACH (step, all)
        if ((*step)->kind == FIRTH_STEP_ASSIGN)
            firth_add_tally(&l.assignments, (*step)->target->variable, 1);
    firth_block rest = move_scalars(&l, move_gathers(&l));
    l.scalars = share_values(&l, l.scalars);
    if (l.operations < FEWEST_OPERATIONS + 2 * l.gathered) return false;
    firth_add_steps(c, block, l.declarations);
    if (l.gathered) {
        firth_rewriter own = firth_new_rewriter(c);
        firth_variables changed = firth_changed_in(c, l.gathers);
        FIRTH_EACH (variable, changed)
            if (!(*variable)->rank)
                firth_put(&own.renamed, *variable, firth_clone_variable(c, *variable));
        made->gathers = add_loop(&l, block, begin, end, firth_rewrite_block(&own, l.gathers));
    }
    made->scalars = add_loop(&l, block, begin, end, l.scalars);
    made->rest = add_loop(&l, block, begin, end, rest);
    return true;
}

/* Forward mode: before each x = f(a, b) goes d_x = d_a * df/da + d_b * df/db. Maps and products get
 * nests of their own for that, so that they stay maps and products. */
#include "diff/nests/nests.h"

#include "ir/external.h"
#include "maps/box.h"

typedef struct pusher {
    firth_diff *diff;
    firth_code *code;
    firth_map *tangents, *is_tangent;
    firth_map mentions;
    bool omits_stores; /* of the source's own elements */
    firth_status status;
} pusher;

static firth_block push_block(pusher *p, firth_block block);

static firth_variable *tangent_of(pusher *p, const firth_variable *variable) {
    firth_variable *tangent = firth_get(p->tangents, variable);
    if (!tangent)
        firth_put(p->tangents, variable, tangent = firth_new_twin(p->code, "d_", variable));
    firth_put(p->is_tangent, tangent, tangent);
    return tangent;
}

static firth_node *tangent_element(pusher *p, const firth_node *element) {
    return firth_element(p->code, tangent_of(p, element->variable), element->inputs);
}

/* Assignments */

static firth_node *as_it_is(void *data, firth_node *node) {
    (void)data;
    return node;
}

static firth_node *slope_along(pusher *p, firth_node *value) {
    firth_code *c = p->code;
    firth_primal primal = {c, as_it_is, NULL, true};
    firth_nodes operations = firth_operations(c, value);
    firth_map slopes = {.arena = c->arena};
    FIRTH_EACH (each, operations) {
        firth_node *node = *each;
        if (!firth_has_slope(p->diff, node)) continue;
        firth_share sum = {node->op == FIRTH_LOAD ? tangent_element(p, node) : NULL, NULL};
        for (int i = 0; i < node->input_count; i++) {
            firth_node *given =
                firth_passes_slope(node, i) ? firth_get(&slopes, node->inputs[i]) : NULL;
            if (!given) continue;
            firth_share part = {firth_convert(c->pool, node->type, given), NULL};
            sum = firth_add_shares(c, sum, firth_times_slope(&primal, node, i, part));
        }
        firth_put(&slopes, node, firth_unmask(c, sum));
    }
    firth_node *slope = firth_get(&slopes, value);
    return slope ? slope : firth_zero_like(c, value);
}

static void push_assignment(pusher *p, firth_step *step, firth_block *out) {
    firth_code *c = p->code;
    if (firth_is_active(p->diff, step->target->variable))
        firth_add_assign(c, out, tangent_element(p, step->target), slope_along(p, step->value))
            ->location = step->location;
    if (!p->omits_stores || !step->target->input_count) FIRTH_PUSH(c->arena, *out, step);
}

/* Loops */

static bool is_product_nest(firth_code *c, firth_step *loop) {
    firth_step *heart = firth_heart_of(loop);
    firth_node *term = firth_adds_product(c, heart) ? firth_term_of(c, heart) : NULL;
    return term && term->op == FIRTH_MULTIPLY;
}

static void push_product(pusher *p, firth_step *loop, firth_block *out) {
    firth_code *c = p->code;
    firth_step *heart = firth_heart_of(loop);
    firth_node *const *factors = firth_term_of(c, heart)->inputs;
    for (int i = 0; i < 2; i++) {
        if (!firth_has_slope(p->diff, factors[i])) continue;
        firth_node *moved[] = {factors[0], factors[1]};
        moved[i] = slope_along(p, factors[i]);
        firth_block sum = {0};
        firth_add_to(c, &sum, tangent_element(p, heart->target),
                     firth_binary(c->pool, FIRTH_MULTIPLY, moved[0], moved[1]), heart->location);
        firth_rewriter r = firth_new_rewriter(c);
        firth_add_steps(c, out,
                        firth_copy_apart(&r,
                                         firth_replace_step(c, firth_single(c, loop), heart, sum),
                                         (firth_variables){0}));
    }
    if (!p->omits_stores || !heart->target->input_count) FIRTH_PUSH(c->arena, *out, loop);
}

/* Does it store in one array that it does not read, and change nothing else that lasts? */
static bool is_map(const pusher *p, firth_step *loop) {
    firth_code *c = p->code;
    const firth_step *store = firth_store_of(firth_open_nest(c, loop));
    if (!store || firth_mentions_in(c, loop->body, store->target->variable) != 1 ||
        firth_has_step(loop->body, FIRTH_STEP_RETURN) ||
        firth_has_step(loop->body, FIRTH_STEP_CALL))
        return false;
    firth_variables own = firth_private_scalars(c, loop, &p->mentions),
                    changed = firth_changed_in(c, loop->body);
    FIRTH_EACH (v, changed)
        if (*v != store->target->variable && (*v)->role != FIRTH_INDEX && !firth_is_among(own, *v))
            return false;
    return true;
}

static void push_compound(pusher *p, const firth_step *step, firth_block *out) {
    firth_step *copy = firth_add_step(p->code, out, *step);
    copy->other = push_block(p, step->other);
    copy->body = push_block(p, step->body);
}

static void push_map(pusher *p, firth_step *loop, firth_block *out) {
    firth_code *c = p->code;
    FIRTH_PUSH(c->arena, *out, loop);
    firth_block own = {0};
    p->omits_stores = true;
    push_compound(p, loop, &own);
    p->omits_stores = false;
    firth_variables changed = firth_changed_in(c, own), scalars = {0};
    FIRTH_EACH (v, changed)
        if (!(*v)->rank) FIRTH_PUSH(c->arena, scalars, *v);
    firth_rewriter r = firth_new_rewriter(c);
    firth_add_steps(c, out, firth_copy_apart(&r, own, scalars));
}

/* Calls */

static firth_variable *add_zeros(firth_code *c, firth_variable *array, firth_location location,
                                 firth_block *out) {
    firth_add_declare(c, out, array);
    firth_add_fill(c, out, array, firth_number(c->pool, array->type, 0), location);
    return array;
}

/* The rule may write its arrays as the function does, so it gets copies. */
static firth_node *own_argument(firth_code *c, const firth_step *call, int at, firth_block *out) {
    firth_node *argument = call->arguments.items[at];
    if (!call->external->formals.items[at].is_written) return argument;
    firth_variable *copy = firth_clone_variable(c, argument->variable);
    firth_add_declare(c, out, copy);
    firth_add_copy(c, out, copy, argument->variable, call->location);
    return firth_address(c, copy, NULL);
}

static firth_node *tangent_argument(pusher *p, const firth_step *call, firth_formal formal,
                                    firth_block *out, firth_block *after) {
    firth_code *c = p->code;
    if (formal.of == FIRTH_RETURNED) {
        firth_node *zero = firth_index(c, 0), *one = firth_index(c, 1);
        firth_variable *slope = add_zeros(c, firth_new_buffer(c, "d", call->target->type, 1, &one),
                                          call->location, out);
        firth_add_assign(c, after, tangent_element(p, call->target),
                         firth_element(c, slope, &zero));
        return firth_address(c, slope, NULL);
    }
    firth_node *argument = call->arguments.items[formal.of];
    if (argument->op != FIRTH_ADDRESS) return slope_along(p, argument);
    return firth_address(
        c,
        firth_has_slope(p->diff, argument)
            ? tangent_of(p, argument->variable)
            : add_zeros(c, firth_clone_variable(c, argument->variable), call->location, out),
        NULL);
}

static void push_call(pusher *p, firth_step *call, firth_block *out) {
    firth_code *c = p->code;
    const firth_external *rule = call->external->jvp;
    if (p->status == FIRTH_OK) p->status = firth_check_rule(p->diff, call, rule, "jvp");
    if (p->status != FIRTH_OK) return;
    firth_nodes arguments = {0};
    firth_block after = {0};
    for (int i = 0; i < rule->formals.count; i++)
        FIRTH_PUSH(c->arena, arguments,
                   i < call->arguments.count
                       ? own_argument(c, call, i, out)
                       : tangent_argument(p, call, rule->formals.items[i], out, &after));
    firth_add_step(
        c, out,
        (firth_step){FIRTH_STEP_CALL, call->location, .external = rule, .arguments = arguments});
    FIRTH_PUSH(c->arena, *out, call);
    firth_add_steps(c, out, after);
}

/* Blocks */

/* The arrays that steps add to, and that no nest fills. A sum into part of one may become a sum
 * into all of it, which must then have values. */
static firth_map find_partial_sums(firth_code *c, firth_block scope) {
    firth_map summed = {.arena = c->arena};
    firth_block all = firth_all_steps(c, scope);
    FIRTH_EACH (step, all)
        if ((*step)->target && firth_term_of(c, *step))
            firth_put(&summed, (*step)->target->variable, *step);
    FIRTH_EACH (step, all) {
        if ((*step)->kind != FIRTH_STEP_FOR) continue;
        firth_box box = firth_open_nest(c, *step);
        const firth_step *store = firth_store_of(box);
        if (store && firth_fills_array(c, box)) firth_put(&summed, store->target->variable, NULL);
    }
    return summed;
}

static void push_declaration(pusher *p, firth_step *step, bool needs_zeros, firth_block *out) {
    firth_code *c = p->code;
    firth_variable *pair[] = {step->variable, tangent_of(p, step->variable)};
    for (int i = 0; i < FIRTH_COUNT(pair); i++) {
        firth_add_step(c, out, *step)->variable = pair[i];
        if (needs_zeros)
            firth_add_fill(c, out, pair[i], firth_number(c->pool, pair[i]->type, 0),
                           step->location);
    }
}

static void push_step(pusher *p, firth_step *step, const firth_map *partly_summed,
                      firth_block *out) {
    firth_code *c = p->code;
    if (step->kind == FIRTH_STEP_ASSIGN) {
        push_assignment(p, step, out);
    } else if (!firth_changes_active(p->diff, firth_single(c, step))) {
        FIRTH_PUSH(c->arena, *out, step);
    } else if (step->kind == FIRTH_STEP_DECLARE) {
        push_declaration(p, step, firth_get(partly_summed, step->variable), out);
    } else if (step->kind == FIRTH_STEP_SWAP) {
        FIRTH_PUSH(c->arena, *out, step);
        firth_add_swap(c, out, tangent_of(p, step->target->variable),
                       tangent_of(p, step->value->variable));
    } else if (step->kind == FIRTH_STEP_CALL) {
        push_call(p, step, out);
    } else if (step->kind == FIRTH_STEP_FOR && is_product_nest(c, step)) {
        push_product(p, step, out);
    } else if (step->kind == FIRTH_STEP_FOR && !p->omits_stores && is_map(p, step)) {
        push_map(p, step, out);
    } else {
        push_compound(p, step, out);
    }
}

static firth_block push_block(pusher *p, firth_block block) {
    firth_block out = {0};
    block = firth_name_costly_values(p->diff, block);
    firth_map partly_summed = {0};
    if (firth_has_step(block, FIRTH_STEP_DECLARE))
        partly_summed = find_partial_sums(p->code, block);
    FIRTH_EACH (step, block)
        push_step(p, *step, &partly_summed, &out);
    return out;
}

/* A product's sum is then an array, which its tangent's nests can read. */
firth_status firth_prepare_for_tangents(firth_diff *d) {
    firth_map mentions = firth_mentions_of(d->code, d->code->body);
    d->code->body = firth_distribute_sharers(d, d->code->body, &mentions);
    return firth_find_activity(d);
}

firth_status firth_add_tangents(firth_diff *d, firth_map *tangents, firth_map *is_tangent) {
    firth_code *c = d->code;
    pusher p = {d, c, tangents, is_tangent, firth_mentions_of(c, c->body), false, FIRTH_OK};
    c->body = push_block(&p, c->body);
    return p.status;
}

/* One scatter as maps. The loops that do not move its target become an inner reduction, so that
 *
 *     for i, j, k: d_a[i][k] += d[i][j] * b[k][j];
 *
 * is a product like any other: for i, k: t[i][k] = sum over j; and then d_a += t. windows.c
 * takes the subscripts that are more than an index. */
#include "diff/nests/nests.h"

#include "ir/polynomial.h"
#include "maps/box.h"

static bool sort_loops(firth_code *c, firth_sum_nest *n, firth_block path) {
    firth_node *target = n->sum->target;
    firth_variables indices = firth_indices_of(c, firth_loops_of(c, path));
    if (!target->input_count || firth_reads_memory(c, firth_flat_index(c, target)) ||
        firth_uses_any(c, target, n->own))
        return false;
    firth_block branches = {0};
    FIRTH_EACH (each, path) {
        firth_step *step = *each;
        if (step->kind == FIRTH_STEP_IF) {
            FIRTH_PUSH(c->arena, branches, step);
            continue;
        }
        if (firth_uses_any(c, step->begin, indices) || firth_uses_any(c, step->end, indices) ||
            firth_reads_memory(c, firth_minus(c, step->end, step->begin)))
            return false;
        FIRTH_PUSH(c->arena, *(firth_uses(c, target, step->variable) ? &n->moving : &n->still),
                   step);
    }
    firth_sort_by_stride(c, n->moving, target);
    n->body = firth_wrap(c, branches, n->body);
    return n->moving.count <= FIRTH_MAX_RANK;
}

/* Is each element of the array the target of just one trip? */
static bool covers_array(firth_code *c, const firth_sum_nest *n) {
    FIRTH_EACH (loop, n->moving)
        if (!firth_is_constant((*loop)->begin, 0)) return false;
    const firth_node *target = n->sum->target;
    return firth_canonical(c, firth_flat_index(c, target)) == firth_position_in(c, n->moving) &&
           firth_trips_of(c, n->moving) == firth_element_count(c, target->variable);
}

static bool has_own_axes(const firth_sum_nest *n) {
    const firth_node *target = n->sum->target;
    int count = 0;
    for (int axis = 0; axis < target->input_count; axis++)
        count += target->inputs[axis]->op == FIRTH_LOAD;
    return count == n->moving.count;
}

static void add_apart(firth_code *c, const firth_sum_nest *n, firth_block steps, firth_block *out) {
    firth_rewriter r = firth_new_rewriter(c);
    firth_add_steps(c, out, firth_copy_apart(&r, steps, n->own));
}

firth_node *firth_add_partial_sums(firth_code *c, const firth_sum_nest *n, firth_block *out) {
    firth_node *extents[FIRTH_MAX_RANK] = {firth_index(c, 1)}, *at[FIRTH_MAX_RANK];
    for (int i = 0; i < n->moving.count; i++)
        extents[i] =
            firth_at_least_0(c, firth_minus(c, n->moving.items[i]->end, n->moving.items[i]->begin));
    const firth_variable *target = n->sum->target->variable;
    firth_variable *totals = firth_new_buffer(c, target->name, target->type,
                                              n->moving.count ? n->moving.count : 1, extents);
    firth_location location = n->sum->location;
    firth_block *body = firth_add_map(c, out, totals, at, location), added = {0};
    firth_node *total = firth_add_total(c, body, target->type);
    if (n->still.count)
        firth_add_to(c, &added, total, firth_term_of(c, n->sum), location);
    else
        firth_add_assign(c, &added, total, firth_term_of(c, n->sum));
    firth_rewriter r = firth_new_rewriter(c);
    for (int i = 0; i < n->moving.count; i++)
        firth_replace(&r, n->moving.items[i]->variable,
                      firth_plus(c, n->moving.items[i]->begin, at[i]));
    firth_block terms = firth_wrap(c, n->still, firth_replace_step(c, n->body, n->sum, added));
    firth_add_steps(c, body, firth_copy_apart(&r, terms, n->own));
    firth_add_assign(c, body, firth_element(c, totals, at), total)->location = location;
    at[0] = firth_index(c, 0);
    for (int i = 0; i < n->moving.count; i++)
        at[i] = firth_minus(c, firth_index_of(c, n->moving.items[i]), n->moving.items[i]->begin);
    return firth_element(c, totals, at);
}

/* The loops become those of the array's own axes, as a reshape's do. */
static void add_over_axes(firth_code *c, const firth_sum_nest *n, firth_node *term,
                          firth_block *out) {
    firth_variable *array = n->sum->target->variable;
    firth_node *at[FIRTH_MAX_RANK];
    firth_block *body = firth_add_loops(c, out, array->rank, array->extents, at, n->sum->location);
    firth_node *target = firth_element(c, array, at);
    firth_rewriter r = firth_new_rewriter(c);
    firth_replace_indices(&r, n->moving, firth_flat_index(c, target));
    firth_add_to(c, body, target, firth_rewrite(&r, term), n->sum->location);
}

/* Without them, the array need not have the elements that the other loops would reach. */
static firth_node *have_trips(firth_code *c, firth_block loops) {
    firth_node *all = firth_truth(c, true);
    FIRTH_EACH (loop, loops)
        all = firth_both(c, all, firth_less(c, (*loop)->begin, (*loop)->end));
    return all;
}

/* The branches that no loop of the sum is outside of. The target may have a value only in them. */
static firth_block leading_branches(firth_code *c, const firth_sum_nest *n, firth_block path) {
    firth_block branches = {0};
    FIRTH_EACH (each, path) {
        if (n->still.count && *each == n->still.items[0]) break;
        if ((*each)->kind != FIRTH_STEP_IF) continue;
        if (firth_uses_any(c, (*each)->value, n->own)) break;
        FIRTH_PUSH(c->arena, branches, *each);
    }
    return branches;
}

static bool has_window(firth_code *c, const firth_sum_nest *n) {
    firth_touch touch = {n->sum->target, {0}, true};
    for (int i = 0; i < n->moving.count; i++) {
        touch.loops = firth_slice(n->moving, i + 1, n->moving.count);
        if (!firth_is_owned(c, n->moving.items[i], (firth_touches){&touch, 1, 1})) return true;
    }
    return false;
}

/* The scheduler cannot tell that a target such as t[a * (a - 1) / 2 + b] stays where it is, so the
 * loops that leave it there go inside, around a scalar. */
static bool try_to_sum_inside(firth_code *c, firth_block path, firth_scatter scatter,
                              firth_variables own, firth_block *out) {
    firth_node *target = scatter.sum->target;
    if (!target->input_count || scatter.body.count != 1 || scatter.body.items[0] != scatter.sum)
        return false;
    firth_sum_nest n = {.own = own};
    bool is_affine = true;
    FIRTH_EACH (each, path) {
        firth_step *loop = *each;
        firth_variables inner = firth_indices_of(c, n.still), outer = firth_indices_of(c, n.moving);
        if (loop->kind != FIRTH_STEP_FOR) return false;
        bool moves = firth_uses(c, target, loop->variable);
        firth_node *runs = firth_binary(c->pool, FIRTH_LT, loop->begin, loop->end);
        if (firth_uses_any(c, runs, inner) || (!moves && firth_uses_any(c, runs, outer)))
            return false;
        is_affine &= firth_slope(c, firth_flat_index(c, target), loop->variable) != NULL;
        FIRTH_PUSH(c->arena, *(moves ? &n.moving : &n.still), loop);
    }
    if (is_affine || !n.still.count || firth_reads_memory(c, firth_flat_index(c, target)))
        return false;
    firth_block body = {0}, added = {0}, whole = {0};
    firth_node *total = firth_add_total(c, &body, target->type);
    firth_add_to(c, &added, total, firth_term_of(c, scatter.sum), scatter.sum->location);
    firth_add_steps(c, &body, firth_wrap(c, n.still, added));
    firth_add_to(c, &body, target, total, scatter.sum->location);
    add_apart(c, &n, firth_wrap(c, n.moving, body), &whole);
    firth_add_if(c, out, have_trips(c, n.still), whole, (firth_block){0});
    return true;
}

void firth_add_as_maps(firth_code *c, firth_block path, firth_scatter scatter, firth_variables own,
                       bool is_outermost, firth_block *out) {
    if (try_to_sum_inside(c, path, scatter, own, out)) return;
    firth_sum_nest n = {{0}, {0}, scatter.body, scatter.sum, own};
    bool is_regular = sort_loops(c, &n, path), covers = is_regular && covers_array(c, &n);
    /* Inside a loop, the contraction engine adds to the target in place. */
    bool wants_map =
        is_regular && (is_outermost || n.still.count > 1 || (n.still.count && has_window(c, &n)));
    if (is_regular && (wants_map || has_window(c, &n)) && !covers &&
        firth_gather_windows(c, &n, out))
        return;
    bool is_guarded = firth_has_step(n.body, FIRTH_STEP_IF);
    if (!wants_map || (!covers && (is_guarded || !n.still.count))) {
        add_apart(c, &n, firth_wrap(c, path, scatter.body), out);
        return;
    }
    bool is_view = n.body.count == 1 && !is_guarded && !n.still.count;
    firth_node *term = is_view ? firth_term_of(c, n.sum) : firth_add_partial_sums(c, &n, out);
    firth_block branches = leading_branches(c, &n, path);
    if (covers && !branches.count && !has_own_axes(&n)) {
        add_over_axes(c, &n, term, out);
        return;
    }
    firth_block last = {0};
    firth_add_to(c, &last, n.sum->target, term, n.sum->location);
    if (!n.moving.count) firth_add_for(c, &n.moving, "once", firth_index(c, 0), firth_index(c, 1));
    firth_block whole = {0};
    add_apart(c, &n, firth_wrap(c, n.moving, firth_wrap(c, branches, last)), &whole);
    firth_add_if(c, out, covers ? firth_truth(c, true) : have_trips(c, n.still), whole,
                 (firth_block){0});
}

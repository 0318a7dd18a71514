/* A scatter through windows, strides or offsets, as a gather over its whole array. For
 *
 *     for o, k: d_x[s * o + k + c] += f(o, k);
 *
 * the trips that reach d_x[y] have k = (y - c) % s + s * q and o = (y - c) / s - q, for the few q
 * that leave both in range. A product with s = 1 pads its operand in place of testing that, and so
 * is a convolution again. */
#include "diff/nests/nests.h"

#include "ir/polynomial.h"
#include "maps/box.h"

/* A subscript, as stride * main + spacing * tap + offset. Either loop may be NULL. */
typedef struct axis {
    firth_step *main, *tap;
    int64_t stride, spacing;
    firth_node *offset, *extent;
} axis;

typedef struct gather {
    firth_code *code;
    const firth_sum_nest *nest;
    axis axes[FIRTH_MAX_RANK];
    int rank;
    firth_rewriter trip; /* from the scatter's indices to the gather's */
    firth_block taps;    /* the loops over q */
    firth_node *exists;
} gather;

static bool add_loop(firth_code *c, axis *a, firth_step *loop, const firth_node *slope) {
    if (!slope || slope->op != FIRTH_CONSTANT || slope->constant.integer < 1 || a->tap ||
        !firth_is_constant(loop->begin, 0))
        return false;
    int64_t step = slope->constant.integer;
    bool is_main = a->main && (firth_is_constant(a->main->end, step) ||
                               (firth_typical(loop->end) > firth_typical(a->main->end) &&
                                !firth_is_constant(loop->end, a->stride)));
    if (is_main) {
        *a = (axis){loop, a->main, step, a->stride, a->offset, a->extent};
    } else if (a->main) {
        a->tap = loop;
        a->spacing = step;
    } else {
        a->main = loop;
        a->stride = step;
    }
    a->offset = firth_substitute(c, a->offset, loop->variable, loop->begin);
    return true;
}

static bool read_axes(gather *g) {
    firth_code *c = g->code;
    const firth_node *target = g->nest->sum->target;
    g->rank = target->input_count;
    int count = 0;
    for (int i = 0; i < g->rank; i++) {
        axis *a = &g->axes[i];
        *a = (axis){NULL, NULL, 1, 1, target->inputs[i], target->variable->extents[i]};
        FIRTH_EACH (loop, g->nest->moving) {
            if (!firth_uses(c, a->offset, (*loop)->variable)) continue;
            if (!add_loop(c, a, *loop, firth_slope(c, a->offset, (*loop)->variable))) return false;
            count++;
        }
    }
    return count == g->nest->moving.count;
}

/* Does each element of the axis have exactly one trip? */
static bool is_exact(firth_code *c, const axis *a) {
    if (!firth_is_constant(a->offset, 0)) return false;
    if (!a->main) return firth_is_constant(a->extent, 1);
    return firth_scale(c, a->main->end, a->stride) == a->extent && a->spacing == 1 &&
           (a->tap ? firth_is_constant(a->tap->end, a->stride) : a->stride == 1);
}

static void require_within(gather *g, firth_node *index, firth_node *end) {
    firth_code *c = g->code;
    g->exists = firth_both(
        c, g->exists,
        firth_both(c, firth_at_most(c, firth_index(c, 0), index), firth_less(c, index, end)));
}

static firth_node *add_tap(gather *g, firth_node *count) {
    firth_code *c = g->code;
    if (firth_is_constant(count, 1)) return firth_index(c, 0);
    return firth_index_of(c, firth_add_for(c, &g->taps, "tap", firth_index(c, 0), count));
}

static void solve(gather *g, const axis *a, firth_node *y) {
    firth_code *c = g->code;
    firth_node *stride = firth_index(c, a->stride), *one = firth_index(c, 1), *tap;
    firth_node *rest = firth_minus(c, y, a->offset), *taps = a->tap ? a->tap->end : one;
    if (a->spacing == 1)
        tap = firth_plus(c, firth_modulo(c, rest, stride),
                         firth_times(c, stride, add_tap(g, firth_divide_up(c, taps, stride))));
    else
        tap = add_tap(g, taps);
    rest = firth_minus(c, rest, firth_scale(c, tap, a->spacing));
    firth_node *main =
        a->spacing == 1 ? firth_quotient(c, rest, stride) : firth_divide_down(c, rest, stride);
    if (a->main) firth_replace(&g->trip, a->main->variable, main);
    if (a->tap) firth_replace(&g->trip, a->tap->variable, tap);
    if (is_exact(c, a)) return;
    require_within(g, main, a->main ? a->main->end : one);
    if (a->stride == 1) return;
    g->exists = firth_both(
        c, g->exists,
        a->spacing == 1 ? firth_less(c, tap, taps)
                        : firth_binary(c->pool, FIRTH_EQ, firth_times(c, main, stride), rest));
}

/* Products */

static bool slides(firth_code *c, const axis *a) {
    return a->tap && !is_exact(c, a);
}

/* The factor that the windows slide over, if the other holds their taps; or NULL. */
static firth_node *sliding_factor(const gather *g, firth_node **other) {
    firth_code *c = g->code;
    const firth_sum_nest *n = g->nest;
    if (n->body.count != 1 || n->body.items[0] != n->sum || !firth_adds_product(c, n->sum))
        return NULL;
    const firth_node *term = firth_term_of(c, n->sum);
    for (int side = 0; side < 2 && term->op == FIRTH_MULTIPLY; side++) {
        firth_node *factor = term->inputs[side];
        bool fits = true, has_window = false;
        *other = term->inputs[1 - side];
        for (const axis *a = g->axes; a < g->axes + g->rank; a++) {
            has_window |= slides(c, a);
            fits &= slides(c, a) ? a->stride == 1 && !firth_uses(c, factor, a->tap->variable) &&
                                       !firth_uses(c, *other, a->main->variable)
                                 : is_exact(c, a);
        }
        if (fits && has_window) return factor;
    }
    return NULL;
}

static firth_node *reach_of(firth_code *c, const axis *a) {
    return firth_scale(c, firth_offset(c, a->tap->end, -1), a->spacing);
}

static const axis *sliding_axis_of(const gather *g, const firth_step *loop) {
    for (const axis *a = g->axes; a < g->axes + g->rank; a++)
        if (a->main == loop && slides(g->code, a)) return a;
    return NULL;
}

/* Adds a map of the factor with a border of zeros. `loops` are those that it has axes for. */
static firth_variable *add_padded(const gather *g, firth_node *factor, firth_block loops,
                                  firth_block *out) {
    firth_code *c = g->code;
    gather pad = {c, .trip = firth_new_rewriter(c), .exists = firth_truth(c, true)};
    firth_node *extents[FIRTH_MAX_RANK], *at[FIRTH_MAX_RANK];
    for (int i = 0; i < loops.count; i++) {
        const axis *a = sliding_axis_of(g, loops.items[i]);
        extents[i] =
            firth_at_least_0(c, a ? firth_plus(c, a->extent, reach_of(c, a)) : loops.items[i]->end);
    }
    firth_variable *padded = firth_new_buffer(c, "padded", factor->type, loops.count, extents);
    firth_block *body = firth_add_map(c, out, padded, at, g->nest->sum->location), inside = {0};
    for (int i = 0; i < loops.count; i++) {
        const axis *a = sliding_axis_of(g, loops.items[i]);
        firth_node *index =
            a ? firth_minus(c, at[i], firth_plus(c, a->offset, reach_of(c, a))) : at[i];
        firth_replace(&pad.trip, loops.items[i]->variable, index);
        if (a) require_within(&pad, index, a->main->end);
    }
    firth_node *value = firth_add_total(c, body, factor->type);
    firth_add_assign(c, &inside, value, firth_rewrite(&pad.trip, factor));
    firth_add_if(c, body, pad.exists, inside, (firth_block){0});
    firth_add_assign(c, body, firth_element(c, padded, at), value);
    return padded;
}

static firth_block loops_moving(const gather *g, firth_node *factor) {
    firth_block all[] = {g->nest->moving, g->nest->still}, loops = {0};
    for (int i = 0; i < FIRTH_COUNT(all); i++)
        FIRTH_EACH (loop, all[i])
            if (firth_uses(g->code, factor, (*loop)->variable) || sliding_axis_of(g, *loop))
                FIRTH_PUSH(g->code->arena, loops, *loop);
    if (factor->op == FIRTH_LOAD && factor->input_count)
        firth_sort_by_stride(g->code, loops, factor);
    return loops;
}

/* The taps run backwards, so that the window has the form that it has going forward. */
static firth_block convolve(gather *g, firth_node *const *y, firth_block loops,
                            firth_variable *padded, firth_node *other, firth_node *total) {
    firth_code *c = g->code;
    firth_node *at[FIRTH_MAX_RANK];
    for (int i = 0; i < g->rank; i++) {
        const axis *a = &g->axes[i];
        if (!slides(c, a)) {
            solve(g, a, y[i]);
            continue;
        }
        firth_node *tap = add_tap(g, a->tap->end);
        firth_replace(&g->trip, a->tap->variable,
                      firth_minus(c, firth_offset(c, a->tap->end, -1), tap));
        firth_replace(&g->trip, a->main->variable,
                      firth_plus(c, y[i], firth_scale(c, tap, a->spacing)));
    }
    for (int i = 0; i < loops.count; i++)
        at[i] = firth_index_of(c, loops.items[i]);
    firth_block sum = {0};
    firth_add_to(c, &sum, total,
                 firth_binary(c->pool, FIRTH_MULTIPLY, firth_element(c, padded, at), other),
                 g->nest->sum->location);
    sum = firth_wrap(c, g->taps, firth_rewrite_block(&g->trip, sum));
    firth_rewriter r = firth_new_rewriter(c);
    return firth_copy_apart(&r, firth_wrap(c, g->nest->still, sum), (firth_variables){0});
}

/* Others */

static firth_block collect(gather *g, firth_node *const *y, firth_node *term, firth_node *total) {
    firth_code *c = g->code;
    const firth_sum_nest *n = g->nest;
    for (int i = 0; i < g->rank; i++)
        solve(g, &g->axes[i], y[i]);
    firth_block sum = {0}, guarded = {0};
    firth_node *added = term ? term : firth_term_of(c, n->sum);
    if (g->taps.count)
        firth_add_to(c, &sum, total, added, n->sum->location);
    else
        firth_add_assign(c, &sum, total, added);
    if (!term) sum = firth_replace_step(c, n->body, n->sum, sum);
    firth_add_if(c, &guarded, g->exists, firth_copy_apart(&g->trip, sum, n->own), (firth_block){0});
    return firth_wrap(c, g->taps, guarded);
}

static bool starts_at_0(firth_block loops) {
    FIRTH_EACH (loop, loops)
        if (!firth_is_constant((*loop)->begin, 0)) return false;
    return true;
}

bool firth_gather_windows(firth_code *c, const firth_sum_nest *n, firth_block *out) {
    enum { MOST_IDLE_SHARE = 2 };
    gather g = {c, n, .trip = firth_new_rewriter(c), .exists = firth_truth(c, true)};
    firth_variable *array = n->sum->target->variable;
    if (firth_lacks_length(array) || !read_axes(&g) ||
        firth_typical_length(array) > MOST_IDLE_SHARE * firth_typical_count(n->moving))
        return false;
    firth_node *other = NULL, *factor = n->still.count ? sliding_factor(&g, &other) : NULL,
               *y[FIRTH_MAX_RANK];
    firth_block loops = factor ? loops_moving(&g, factor) : (firth_block){0};
    firth_variable *padded = factor && loops.count <= FIRTH_MAX_RANK && starts_at_0(loops)
                                 ? add_padded(&g, factor, loops, out)
                                 : NULL;
    firth_node *term = !padded && n->still.count ? firth_add_partial_sums(c, n, out) : NULL;

    firth_variable *gathered = firth_new_twin(c, "", array);
    firth_location location = n->sum->location;
    firth_block *body = firth_add_map(c, out, gathered, y, location);
    firth_node *total = firth_add_total(c, body, array->type);
    firth_add_steps(c, body,
                    padded ? convolve(&g, y, loops, padded, other, total)
                           : collect(&g, y, term, total));
    firth_add_assign(c, body, firth_element(c, gathered, y), total)->location = location;
    body = firth_add_loops(c, out, array->rank, array->extents, y, location);
    firth_add_to(c, body, firth_element(c, array, y), firth_element(c, gathered, y), location);
    return true;
}

/* for i in [a, b): { d[i - 1] += f(i); d[i + 1] += g(i); } is d[j] += f(j + 1) + g(j - 1) wherever
 * both of those trips exist. Around that interior is a rim, in which each term tests for its trip.
 */
#include "diff/nests/nests.h"

#include "ir/polynomial.h"
#include "maps/box.h"

#include <math.h>

enum { FURTHEST_SHIFT = 16 };

typedef struct shifted {
    firth_scatter scatter;
    int64_t by[FIRTH_MAX_RANK]; /* for each loop */
} shifted;

typedef struct stencil {
    firth_code *code;
    firth_block loops;
    firth_variables own;
    firth_node *target;
    FIRTH_LIST(shifted) terms;
    int64_t least[FIRTH_MAX_RANK], most[FIRTH_MAX_RANK];
} stencil;

static bool is_box(firth_code *c, firth_block path) {
    firth_variables indices = firth_indices_of(c, firth_loops_of(c, path));
    FIRTH_EACH (loop, path)
        if ((*loop)->kind != FIRTH_STEP_FOR || firth_uses_any(c, (*loop)->begin, indices) ||
            firth_uses_any(c, (*loop)->end, indices))
            return false;
    return path.count <= FIRTH_MAX_RANK;
}

/* Is the element the target of another trip? The guess at which is checked exactly. */
static bool find_shift(const stencil *s, firth_node *element, int64_t *by) {
    firth_code *c = s->code;
    firth_node *position = firth_flat_index(c, s->target);
    if (element->variable != s->target->variable || firth_reads_memory(c, position) ||
        firth_uses_any(c, position, s->own) || firth_uses_any(c, element, s->own))
        return false;
    firth_block sorted = {0};
    firth_add_steps(c, &sorted, s->loops);
    firth_sort_by_stride(c, sorted, s->target);
    double distance = (double)firth_typical(firth_minus(c, firth_flat_index(c, element), position));
    firth_rewriter r = firth_new_rewriter(c);
    FIRTH_EACH (loop, sorted) {
        const firth_node *slope = firth_slope(c, position, (*loop)->variable);
        double stride = slope ? (double)firth_typical(slope) : 0,
               trips = stride != 0 ? rint(distance / stride) : 0;
        if (fabs(trips) > FURTHEST_SHIFT) return false;
        distance -= trips * stride;
        for (int i = 0; i < s->loops.count; i++)
            if (s->loops.items[i] == *loop) by[i] = (int64_t)trips;
        firth_replace(&r, (*loop)->variable,
                      firth_offset(c, firth_index_of(c, *loop), (int64_t)trips));
    }
    return firth_rewrite(&r, s->target) == element;
}

/* The term's steps, for the trip that adds to the target of this one. */
static firth_block steps_for(const stencil *s, const shifted *term, firth_node *total) {
    firth_code *c = s->code;
    firth_step *sum = term->scatter.sum;
    firth_block body = term->scatter.body, instead = {0};
    if (total) {
        firth_add_to(c, &instead, total, firth_term_of(c, sum), sum->location);
        body = firth_replace_step(c, body, sum, instead);
    }
    firth_rewriter r = firth_new_rewriter(c);
    for (int i = 0; i < s->loops.count; i++)
        firth_replace(&r, s->loops.items[i]->variable,
                      firth_offset(c, firth_index_of(c, s->loops.items[i]), -term->by[i]));
    return firth_copy_apart(&r, body, s->own);
}

/* The loops before `axis` run over the interior, and those after it over all that any term reaches.
 * `side` is -1 or 1 for the rim along `axis`. */
static void add_region(const stencil *s, int axis, int side, firth_block body, firth_block *out) {
    firth_code *c = s->code;
    firth_block path = {0};
    for (int i = 0; i < s->loops.count; i++) {
        firth_step *loop = firth_add_step(c, &path, *s->loops.items[i]);
        firth_node *outer_begin = firth_offset(c, loop->begin, s->least[i]),
                   *inner_begin = firth_offset(c, loop->begin, s->most[i]),
                   *inner_end = firth_offset(c, loop->end, s->least[i]),
                   *outer_end = firth_offset(c, loop->end, s->most[i]);
        loop->begin = i < axis ? inner_begin : outer_begin;
        loop->end = i < axis ? inner_end : outer_end;
        if (i == axis && side < 0) loop->end = inner_begin;
        if (i == axis && side > 0) loop->begin = inner_end;
        if (i != axis || side < 0) continue;
        firth_block guarded = {0};
        firth_add_if(c, &guarded, firth_at_most(c, inner_begin, firth_index_of(c, loop)), body,
                     (firth_block){0});
        body = guarded;
    }
    firth_rewriter r = firth_new_rewriter(c);
    firth_add_steps(c, out, firth_copy_apart(&r, firth_wrap(c, path, body), (firth_variables){0}));
}

/* If every term is under a test, the target may lie outside its array. */
static bool has_sure_term(const stencil *s) {
    FIRTH_EACH (term, s->terms)
        FIRTH_EACH (step, term->scatter.body)
            if (*step == term->scatter.sum && (*step)->target->input_count) return true;
    return false;
}

static firth_block interior_of(const stencil *s) {
    firth_code *c = s->code;
    firth_block body = {0};
    if (!has_sure_term(s)) {
        FIRTH_EACH (term, s->terms)
            firth_add_steps(c, &body, steps_for(s, term, NULL));
        return body;
    }
    firth_node *total =
        firth_value_of(c, firth_new_variable(c, "sum", FIRTH_TEMPORARY, s->target->type));
    firth_add_assign(c, &body, total, s->target);
    FIRTH_EACH (term, s->terms)
        firth_add_steps(c, &body,
                        steps_for(s, term, term->scatter.sum->target->input_count ? total : NULL));
    firth_add_assign(c, &body, s->target, total)->location = s->loops.items[0]->location;
    return body;
}

static firth_block rim_of(const stencil *s) {
    firth_code *c = s->code;
    firth_block body = {0};
    FIRTH_EACH (term, s->terms) {
        firth_node *exists = firth_truth(c, true);
        for (int i = 0; i < s->loops.count; i++) {
            const firth_step *loop = s->loops.items[i];
            if (s->least[i] == s->most[i]) continue;
            firth_node *trip = firth_offset(c, firth_index_of(c, loop), -term->by[i]);
            exists = firth_both(
                c, exists,
                firth_both(c, firth_at_most(c, loop->begin, trip), firth_less(c, trip, loop->end)));
        }
        firth_add_if(c, &body, exists, steps_for(s, term, NULL), (firth_block){0});
    }
    return body;
}

static void add_stencil(stencil *s, firth_block *out) {
    FIRTH_EACH (term, s->terms)
        for (int i = 0; i < s->loops.count; i++) {
            if (term->by[i] < s->least[i]) s->least[i] = term->by[i];
            if (term->by[i] > s->most[i]) s->most[i] = term->by[i];
        }
    add_region(s, s->loops.count, 0, interior_of(s), out);
    for (int axis = 0; axis < s->loops.count; axis++)
        for (int side = -1; side <= 1 && s->least[axis] < s->most[axis]; side += 2)
            add_region(s, axis, side, rim_of(s), out);
}

static bool moves_with_all(firth_code *c, firth_block loops, firth_node *element) {
    FIRTH_EACH (loop, loops)
        if (!firth_uses(c, element, (*loop)->variable)) return false;
    return true;
}

/* Moves the first of `rest` and its shifts to the stencil. */
static void take_terms(stencil *s, firth_scatters *rest) {
    firth_code *c = s->code;
    firth_scatters others = {0};
    bool may_shift = moves_with_all(c, s->loops, s->target);
    FIRTH_EACH (scatter, *rest) {
        shifted term = {*scatter, {0}};
        if (scatter == rest->items || (may_shift && find_shift(s, scatter->sum->target, term.by)))
            FIRTH_PUSH(c->arena, s->terms, term);
        else
            FIRTH_PUSH(c->arena, others, *scatter);
    }
    *rest = others;
}

/* Sums into scalars go along with the first stencil, which reads much the same. */
void firth_gather_stencils(firth_code *c, firth_block path, firth_scatters *scatters,
                           firth_variables own, firth_block *out) {
    if (!is_box(c, path)) return;
    firth_scatters rest = {0}, scalars = {0}, alone = {0};
    FIRTH_EACH (scatter, *scatters)
        FIRTH_PUSH(c->arena, *(scatter->sum->target->input_count ? &rest : &scalars), *scatter);
    while (rest.count) {
        stencil s = {c, path, own, rest.items[0].sum->target, {0}, {0}, {0}};
        take_terms(&s, &rest);
        if (s.terms.count == 1) {
            FIRTH_PUSH(c->arena, alone, s.terms.items[0].scatter);
            continue;
        }
        FIRTH_EACH (scalar, scalars)
            FIRTH_PUSH(c->arena, s.terms, (shifted){*scalar, {0}});
        scalars.count = 0;
        add_stencil(&s, out);
    }
    FIRTH_EACH (scalar, scalars)
        FIRTH_PUSH(c->arena, alone, *scalar);
    *scatters = alone;
}

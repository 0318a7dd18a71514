#include "poly/strides.h"

#include "poly/bounds.h"

#include <stdlib.h>

typedef struct lattice {
    firth_code *code;
    firth_splitter offsets;
    int rank;
    firth_node *strides[FIRTH_MAX_RANK]; /* the first is 1 */
    firth_node *spans[FIRTH_MAX_RANK];   /* from the least subscript to the greatest */
    firth_subscripts *subscripts;
} lattice;

static int64_t common_divisor(int64_t a, int64_t b) {
    return b ? common_divisor(b, a % b) : llabs(a);
}

/* What divides `divisor` and each coefficient of `node`. */
static int64_t content_of(firth_code *c, firth_node *node, int64_t divisor) {
    firth_polynomial terms = firth_polynomial_of(c, node);
    FIRTH_EACH (term, terms)
        divisor = term->coefficient == INT64_MIN ? 1 : common_divisor(divisor, term->coefficient);
    return divisor;
}

static firth_node *divided(firth_code *c, firth_node *node, int64_t divisor) {
    return firth_quotient(c, node, firth_index(c, divisor));
}

/* Moves `part` times `stride` from an element's offset to the stride's axis. */
static bool move_to_axis(lattice *l, int element, firth_node *part, firth_node *stride) {
    firth_code *c = l->code;
    firth_node **offset = &l->offsets.offsets[element];
    *offset = firth_minus(c, *offset, firth_times(c, part, stride));
    int64_t factor = content_of(c, stride, 0);
    if (!factor) return true;
    if (firth_polynomial_of(c, stride).items[0].coefficient < 0) factor = -factor;
    stride = divided(c, stride, factor);
    int axis = 0;
    while (axis < l->rank && l->strides[axis] != stride)
        axis++;
    if (axis == FIRTH_MAX_RANK) return false;
    if (axis == l->rank) l->strides[l->rank++] = stride;
    firth_node **subscript = &l->subscripts[element].at[axis];
    *subscript = firth_plus(c, *subscript, firth_scale(c, part, factor));
    return true;
}

static bool take_moving_terms(lattice *l, int element) {
    firth_code *c = l->code;
    firth_node **offset = &l->offsets.offsets[element];
    firth_polynomial terms = firth_polynomial_of(c, *offset);
    FIRTH_EACH (term, terms)
        for (int i = 0; i < term->degree; i++) {
            if (!firth_moves(&l->offsets, term->atoms[i])) continue;
            firth_node *stride = firth_quotient(c, *offset, term->atoms[i]);
            if (firth_moves(&l->offsets, stride) ||
                !move_to_axis(l, element, term->atoms[i], stride))
                return false;
        }
    return true;
}

static int degree_of(firth_code *c, firth_node *node) {
    return firth_polynomial_of(c, node).items[0].degree;
}

/* The k * lda of a fixed row goes to its stride. Any other size is a stride itself. */
static bool take_fixed_terms(lattice *l, int element) {
    firth_code *c = l->code;
    firth_node **offset = &l->offsets.offsets[element];
    for (int degree = FIRTH_MAX_DEGREE; degree > 0; degree--)
        for (int axis = 1; axis < l->rank; axis++)
            if (degree_of(c, l->strides[axis]) == degree)
                move_to_axis(l, element, firth_quotient(c, *offset, l->strides[axis]),
                             l->strides[axis]);
    firth_polynomial terms = firth_polynomial_of(c, *offset);
    FIRTH_EACH (term, terms)
        if (!move_to_axis(l, element, firth_index(c, 1), firth_term_node(c, term))) return false;
    return true;
}

/* a[i * m + j] beside a[i * n + j] is two layouts of one array, which are sure to meet. */
static bool move_alike(const lattice *l) {
    for (int axis = 1; axis < l->rank; axis++)
        for (int i = 1; i < l->offsets.count; i++)
            if (firth_moves(&l->offsets, l->subscripts[i].at[axis]) !=
                firth_moves(&l->offsets, l->subscripts[0].at[axis]))
                return false;
    return true;
}

/* An axis whose subscripts are all multiples of 3 has a stride three times as long. */
static void lengthen_stride(lattice *l, int axis) {
    int64_t factor = 0;
    for (int i = 0; i < l->offsets.count; i++)
        factor = content_of(l->code, l->subscripts[i].at[axis], factor);
    if (factor < 2) return;
    l->strides[axis] = firth_scale(l->code, l->strides[axis], factor);
    for (int i = 0; i < l->offsets.count; i++)
        l->subscripts[i].at[axis] = divided(l->code, l->subscripts[i].at[axis], factor);
}

/* Leaves the stride and the span in terms of what is known on entry. The stride must have one value
 * for all the elements, though a branch may fix it for some. */
static bool measure(firth_poly *p, lattice *l, const firth_scope *const *scopes, int axis) {
    firth_code *c = l->code;
    firth_node *low = NULL, *high = NULL, *stride = NULL;
    firth_range range;
    for (int i = 0; i < l->offsets.count; i++) {
        if (!firth_find_range(p, scopes[i], l->subscripts[i].at[axis], &range)) return false;
        low = low ? firth_least(c, low, range.low) : range.low;
        high = high ? firth_greatest(c, high, range.high) : range.high;
        if (!firth_find_range(p, scopes[i], l->strides[axis], &range)) return false;
        if (range.low != range.high || (stride && stride != range.low)) return false;
        stride = range.low;
    }
    l->spans[axis] = firth_minus(c, high, low);
    l->strides[axis] = stride;
    return true;
}

/* In (y * step + ky) * width, the windows of a convolution overlap more often than not. In
 * (b * rows + i) * width, the factor between the strides is what bounds i. */
static bool has_windows(const lattice *l) {
    firth_code *c = l->code;
    for (int coarse = 1; coarse < l->rank; coarse++)
        for (int fine = 1; fine < l->rank; fine++) {
            firth_node *factor = firth_quotient(c, l->strides[coarse], l->strides[fine]);
            if (firth_times(c, factor, l->strides[fine]) != l->strides[coarse]) continue;
            firth_nodes sizes = firth_loads(c, factor);
            bool is_bound = !sizes.count;
            FIRTH_EACH (size, sizes)
                is_bound |= firth_reads(c, l->spans[fine], *size);
            if (!is_bound) return true;
        }
    return false;
}

static firth_node *length_of(firth_code *c, firth_node *stride) {
    return firth_greatest(c, stride, firth_scale(c, stride, -1));
}

/* One step along each axis must go further than all the shorter strides can together. */
static firth_node *test_distinct(const lattice *l) {
    firth_code *c = l->code;
    firth_node *test = firth_truth(c, true), *zero = firth_index(c, 0);
    for (int axis = 0; axis < l->rank; axis++) {
        firth_node *step = length_of(c, l->strides[axis]), *reach = zero;
        for (int other = 0; other < l->rank; other++) {
            if (other == axis) continue;
            firth_node *its = length_of(c, l->strides[other]);
            reach = firth_binary(c->pool, FIRTH_ADD, reach,
                                 firth_select(c->pool, firth_at_most(c, its, step),
                                              firth_times(c, its, l->spans[other]), zero));
        }
        test = firth_both(
            c, test,
            firth_either(c, firth_at_most(c, l->spans[axis], zero), firth_less(c, reach, step)));
    }
    return test;
}

firth_node *firth_find_strides(firth_poly *p, firth_nodes elements,
                               const firth_scope *const *scopes, firth_variables changed,
                               firth_axes *axes) {
    firth_code *c = p->code;
    if (elements.items[0]->variable->rank != 1) return NULL;
    lattice l = {c,
                 firth_start_splitting(c, elements, changed),
                 1,
                 {firth_index(c, 1)},
                 .subscripts = FIRTH_NEW_ARRAY(c->arena, firth_subscripts, elements.count)};
    firth_drop_shared_offset(&l.offsets);
    for (int i = 0; i < elements.count; i++) {
        for (int axis = 0; axis < FIRTH_MAX_RANK; axis++)
            l.subscripts[i].at[axis] = firth_index(c, 0);
        if (!take_moving_terms(&l, i)) return NULL;
    }
    for (int i = 0; i < elements.count; i++)
        if (!take_fixed_terms(&l, i)) return NULL;
    if (l.rank < 2 || !move_alike(&l)) return NULL;
    for (int axis = 0; axis < l.rank; axis++) {
        lengthen_stride(&l, axis);
        if (!measure(p, &l, scopes, axis)) return NULL;
    }
    if (has_windows(&l)) return NULL;
    *axes = (firth_axes){.rank = l.rank, .subscripts = l.subscripts};
    return test_distinct(&l);
}

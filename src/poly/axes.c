#include "poly/axes.h"

#include "ir/expression.h"
#include "ir/polynomial.h"

/* A smaller constant stride is more often a step, as in y[2 * i + k], than the length of a row. */
enum { LEAST_CONSTANT_STRIDE = 16 };

firth_splitter firth_start_splitting(firth_code *c, firth_nodes elements, firth_variables changed) {
    firth_splitter s = {c, changed, elements.count,
                        FIRTH_NEW_ARRAY(c->arena, firth_node *, elements.count)};
    for (int i = 0; i < s.count; i++)
        s.offsets[i] = elements.items[i]->inputs[0];
    return s;
}

bool firth_moves(const firth_splitter *s, firth_node *node) {
    return firth_uses_any(s->code, node, s->changed) || firth_reads_memory(s->code, node);
}

void firth_drop_shared_offset(firth_splitter *s) {
    firth_code *c = s->code;
    firth_polynomial first = firth_polynomial_of(c, s->offsets[0]);
    FIRTH_EACH (term, first) {
        firth_node *shared = firth_term_node(c, term);
        bool is_shared = term->degree > 0 && !firth_moves(s, shared);
        for (int i = 1; i < s->count && is_shared; i++)
            is_shared = firth_polynomial_of(c, firth_minus(c, s->offsets[i], shared)).count <
                        firth_polynomial_of(c, s->offsets[i]).count;
        for (int i = 0; i < s->count && is_shared; i++)
            s->offsets[i] = firth_minus(c, s->offsets[i], shared);
    }
}

static bool is_finer(firth_code *c, firth_node *a, firth_node *b) {
    const firth_term *x = firth_polynomial_of(c, a).items, *y = firth_polynomial_of(c, b).items;
    if (x->degree != y->degree) return x->degree < y->degree;
    if (x->coefficient != y->coefficient) return x->coefficient < y->coefficient;
    /* A diagonal has the stride n + 1, but its rows are n long. */
    return firth_polynomial_of(c, a).count < firth_polynomial_of(c, b).count;
}

/* What multiplies the atom in `offset`, made positive. NULL if that moves too. */
static firth_node *stride_of(const firth_splitter *s, firth_node *offset, firth_node *atom) {
    firth_node *stride = firth_quotient(s->code, offset, atom);
    firth_polynomial terms = firth_polynomial_of(s->code, stride);
    if (!terms.count || firth_moves(s, stride)) return NULL;
    return terms.items[0].coefficient < 0 ? firth_scale(s->code, stride, -1) : stride;
}

/* The finest stride that could be the length of a row, or NULL. */
static firth_node *find_row_length(const firth_splitter *s) {
    firth_node *best = NULL;
    bool has_finer = false;
    for (int i = 0; i < s->count; i++) {
        firth_polynomial offset = firth_polynomial_of(s->code, s->offsets[i]);
        FIRTH_EACH (term, offset)
            for (int k = 0; k < term->degree; k++) {
                if (!firth_moves(s, term->atoms[k])) continue;
                firth_node *stride = stride_of(s, s->offsets[i], term->atoms[k]);
                if (!stride) continue;
                if (stride->op == FIRTH_CONSTANT &&
                    stride->constant.integer < LEAST_CONSTANT_STRIDE)
                    has_finer = true;
                else if (!best || is_finer(s->code, stride, best))
                    best = stride;
            }
    }
    return best && (best->op != FIRTH_CONSTANT || has_finer) ? best : NULL;
}

/* With rows of 64, the 65 * k of a diagonal holds a row and a column, and so does a constant 63. */
static firth_node *nearest_rows(firth_code *c, firth_node *offset, int64_t length) {
    firth_polynomial sum = firth_polynomial_of(c, offset);
    firth_node *rows = firth_index(c, 0);
    FIRTH_EACH (each, sum) {
        firth_term term = *each;
        int64_t rest = term.coefficient % length;
        term.coefficient = term.coefficient / length + (rest > length / 2) - (rest < -(length / 2));
        rows = firth_plus(c, rows, firth_term_node(c, &term));
    }
    return rows;
}

/* Leaves the row in `offset` and returns the column. */
static firth_node *split_row(firth_code *c, firth_node **offset, firth_node *length) {
    firth_node *row = length->op == FIRTH_CONSTANT
                          ? nearest_rows(c, *offset, length->constant.integer)
                          : firth_quotient(c, *offset, length);
    /* a[i * n + n - 1] is the last of row i, not the one before the first of row i + 1. */
    if (firth_typical(firth_minus(c, *offset, firth_times(c, row, length))) < 0)
        row = firth_offset(c, row, -1);
    firth_node *column = firth_minus(c, *offset, firth_times(c, row, length));
    *offset = row;
    return column;
}

static void prepend(firth_node **list, int count, firth_node *first) {
    for (int i = count; i > 0; i--)
        list[i] = list[i - 1];
    list[0] = first;
}

/* The axes after the array's first follow those that the first was split into. */
static firth_axes with_declared_axes(firth_axes axes, firth_nodes elements) {
    const firth_variable *array = elements.items[0]->variable;
    axes.first_declared = axes.rank;
    for (int axis = 1; axis < array->rank; axis++, axes.rank++) {
        axes.extents[axes.rank] = array->extents[axis];
        for (int i = 0; i < elements.count; i++)
            axes.subscripts[i].at[axes.rank] = elements.items[i]->inputs[axis];
    }
    return axes;
}

static firth_axes split_axes(firth_splitter *s, int most) {
    firth_code *c = s->code;
    firth_axes axes = {.subscripts = FIRTH_NEW_ARRAY(c->arena, firth_subscripts, s->count)};
    for (;;) {
        firth_node *length = axes.rank + 1 < most ? find_row_length(s) : NULL;
        for (int i = 0; i < s->count; i++)
            prepend(axes.subscripts[i].at, axes.rank,
                    length ? split_row(c, &s->offsets[i], length) : s->offsets[i]);
        prepend(axes.extents, axes.rank++, length);
        if (!length) return axes;
    }
}

/* Does each fixed term of each subscript belong where it has been put? One that is in no extent is
 * an offset, which would only push its axis out of range. */
static bool has_stray_offset(const firth_splitter *s, const firth_axes *axes) {
    for (int axis = 1; axis < axes->rank; axis++) {
        firth_polynomial column = firth_polynomial_of(s->code, axes->subscripts[0].at[axis]);
        int64_t typical = firth_typical(axes->subscripts[0].at[axis]);
        FIRTH_EACH (term, column)
            if (term->degree && !firth_moves(s, firth_term_node(s->code, term)) &&
                (axes->extents[axis]->op == FIRTH_CONSTANT ||
                 typical >= firth_typical(axes->extents[axis])))
                return true;
    }
    return false;
}

firth_axes firth_find_axes(firth_code *c, firth_nodes elements, firth_variables changed) {
    int rank = elements.items[0]->variable->rank;
    if (!rank)
        return (firth_axes){.subscripts =
                                FIRTH_NEW_ARRAY(c->arena, firth_subscripts, elements.count)};
    for (bool drops_offset = false;; drops_offset = true) {
        firth_splitter s = firth_start_splitting(c, elements, changed);
        if (drops_offset) firth_drop_shared_offset(&s);
        firth_axes axes = split_axes(&s, FIRTH_MAX_RANK - rank + 1);
        if (drops_offset || !has_stray_offset(&s, &axes)) return with_declared_axes(axes, elements);
    }
}

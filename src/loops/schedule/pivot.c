/* Index-set splitting. In
 *
 *     for i: for j: d[i][j] = min(d[i][j], d[i][k] + d[k][j]);
 *
 * every trip of i reads row k, which trip k writes. The trips before k are independent, and so are
 * those after it. */
#include "loops/schedule/schedule.h"

#include "ir/polynomial.h"
#include "poly/axes.h"

/* The trip of `index` in which `written` is `read`, if that is the same for all open loops. */
static firth_node *meeting_trip(const firth_part *part, const firth_piece *piece,
                                firth_variable *index, firth_node *written, firth_node *read) {
    firth_code *c = part->code;
    firth_vocabulary v = firth_vocabulary_of(part, piece);
    const firth_node *slope = firth_slope(c, written, index);
    if (!slope || (!firth_is_constant(slope, 1) && !firth_is_constant(slope, -1))) return NULL;
    firth_node *at_zero = firth_substitute(c, written, index, firth_index(c, 0));
    firth_node *trip = firth_scale(c, firth_minus(c, read, at_zero), slope->constant.integer);
    bool is_fixed = !firth_uses_any(c, trip, firth_open_indices(part, piece));
    return is_fixed && firth_is_affine(part->poly, &v, trip) ? trip : NULL;
}

static firth_node *pivot_between(const firth_part *part, const firth_dependence *d, int depth) {
    firth_code *c = part->code;
    const firth_piece *piece = firth_piece_of(part, d->source);
    FIRTH_EACH (write, d->source->accesses)
        FIRTH_EACH (read, d->sink->accesses) {
            if (!write->is_write || read->is_write || !d->variable->rank) continue;
            if (write->element->variable != d->variable || read->element->variable != d->variable)
                continue;
            firth_node *pair[] = {write->element, read->element};
            firth_axes axes = firth_find_axes(c, (firth_nodes){pair, 2, 2}, part->nest->changed);
            for (int axis = 0; axis < axes.rank; axis++) {
                firth_node *trip =
                    meeting_trip(part, piece, d->source->indices.items[depth],
                                 axes.subscripts[0].at[axis], axes.subscripts[1].at[axis]);
                if (trip) return trip;
            }
        }
    return NULL;
}

firth_node *firth_find_pivot(const firth_part *part, int depth) {
    firth_node *pivot = NULL;
    FIRTH_EACH (edge, part->edges)
        if (!pivot && firth_signs(*edge, depth) != FIRTH_LEVEL)
            pivot = pivot_between(part, &(*edge)->dependence, depth);
    return pivot;
}

firth_tree *firth_schedule_pivot(const firth_part *part) {
    firth_code *c = part->code;
    int depth = firth_first_open(part);
    firth_node *pivot = firth_find_pivot(part, depth);
    if (!pivot) return NULL;

    const firth_step *loop = firth_loop_at(part, depth);
    firth_node *index = firth_value_of(c, loop->variable), *after = firth_offset(c, pivot, 1);
    firth_part ranges[] = {firth_select_range(part, NULL, index, pivot),
                           firth_select_range(part, pivot, index, after),
                           firth_select_range(part, after, index, NULL)};
    for (int i = 0; i < 3; i++)
        FIRTH_EACH (edge, ranges[i].edges)
            if (firth_signs(*edge, depth) != FIRTH_LEVEL && !firth_is_accumulation(part, *edge))
                return NULL;
    bool is_progress = false;
    FIRTH_EACH (edge, part->edges)
        is_progress |=
            firth_signs(*edge, depth) != FIRTH_LEVEL && !firth_is_accumulation(part, *edge);
    if (!is_progress) return NULL;

    firth_add_note(c, loop->location, "split around the one trip that the others depend on");
    firth_tree *sequence = firth_new_tree(part, FIRTH_SEQUENCE);
    FIRTH_PUSH(c->arena, sequence->children, firth_schedule(&ranges[0]));
    if (ranges[1].pieces.count) {
        firth_part inner = firth_inside(&ranges[1], depth);
        FIRTH_PUSH(
            c->arena, sequence->children,
            firth_new_band(&ranges[1], depth, index, (firth_style){0}, firth_schedule(&inner)));
    }
    FIRTH_PUSH(c->arena, sequence->children, firth_schedule(&ranges[2]));
    return sequence;
}

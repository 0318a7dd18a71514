#include "poly/reach.h"

#include "poly/axes.h"
#include "poly/footprint.h"
#include "poly/nest.h"

static void suggest_shape(firth_code *c, const firth_footprint *footprint, firth_reach *reach) {
    if (!footprint->elements.count) return;
    firth_axes axes = firth_find_axes(c, footprint->elements, firth_changed_in(c, c->body));
    if (footprint->array->rank > 1) {
        axes.rank = footprint->array->rank;
        for (int axis = 1; axis < axes.rank; axis++)
            axes.extents[axis] = footprint->array->extents[axis];
    }
    firth_node *row = firth_index(c, 1);
    for (int axis = 1; axis < axes.rank; axis++) {
        if (!firth_is_known_at_entry(c, axes.extents[axis])) return;
        reach->shape[axis] = axes.extents[axis];
        row = firth_times(c, row, axes.extents[axis]);
    }
    reach->shape[0] = firth_divide_up(c, reach->end, row);
    reach->rank = axes.rank;
}

static firth_reach reach_of(firth_code *c, const firth_footprint *footprint) {
    firth_reach reach = {.is_read = footprint->is_read,
                         .is_written = footprint->is_written,
                         .needs_input = footprint->is_read,
                         .is_bounded = !footprint->unbounded,
                         .is_certain = !footprint->unbounded && footprint->is_exact};
    if (!reach.is_bounded) return reach;
    firth_node *first = firth_first_of(c, footprint), *end = firth_end_of(c, footprint);
    firth_node *is_touched = firth_less(c, first, end);
    reach.first = firth_select(c->pool, is_touched, first, firth_index(c, 0));
    reach.end = firth_select(c->pool, is_touched, end, firth_index(c, 0));
    suggest_shape(c, footprint, &reach);
    return reach;
}

static firth_node *as_parameter(firth_rewriter *r, firth_node *node) {
    firth_code *c = r->code;
    for (int i = 0; node->op == FIRTH_LOAD && i < c->arguments.count; i++)
        if (c->arguments.items[i] == node->variable)
            return firth_pure(c->pool,
                              &(firth_node){FIRTH_DYNAMIC_CONSTANT, node->type, .index = i});
    return node;
}

static void speak_of_parameters(firth_code *c, firth_reach *reach) {
    if (!reach->is_bounded) return;
    firth_rewriter r = firth_new_rewriter(c);
    r.finish = as_parameter;
    reach->first = firth_rewrite(&r, reach->first);
    reach->end = firth_rewrite(&r, reach->end);
    for (int axis = 0; axis < reach->rank; axis++)
        reach->shape[axis] = firth_rewrite(&r, reach->shape[axis]);
}

firth_status firth_find_reaches(firth_code *c, firth_reach *reaches, firth_error *error) {
    firth_poly *p;
    FIRTH_TRY(firth_open_poly(c, &p, error));
    firth_footprints footprints =
        firth_find_footprints(p, NULL, c->body, firth_callers_arrays_in(c, c->body));

    firth_poly_restart(p);
    const firth_nest *nest = firth_model(p, NULL, c->body, &(firth_map){.arena = c->arena});
    for (int i = 0; i < c->arguments.count; i++) {
        firth_variable *argument = c->arguments.items[i];
        firth_footprint footprint = firth_merge_ring(c, footprints, argument);
        reaches[i] = reach_of(c, &footprint);
        if (nest && footprint.is_read && footprint.is_written)
            reaches[i].needs_input = !firth_is_written_first(nest, argument, 0);
        speak_of_parameters(c, &reaches[i]);
    }
    return FIRTH_OK;
}

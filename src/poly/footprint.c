#include "poly/footprint.h"

typedef struct finder {
    firth_poly *poly;
    firth_variables wanted;
    firth_footprints found;
} finder;

static firth_footprint *footprint_of(finder *f, firth_variable *array) {
    FIRTH_EACH (footprint, f->found)
        if (footprint->array == array) return footprint;
    FIRTH_PUSH(f->poly->code->arena, f->found, (firth_footprint){.array = array, .is_exact = true});
    return &f->found.items[f->found.count - 1];
}

void firth_add_range(firth_code *c, firth_footprint *footprint, firth_range added) {
    footprint->is_exact &= added.is_exact && !added.has_slack;
    FIRTH_EACH (range, footprint->ranges) {
        if (range->is_reached != added.is_reached) continue;
        range->low = firth_least(c, range->low, added.low);
        range->high = firth_greatest(c, range->high, added.high);
        return;
    }
    FIRTH_PUSH(c->arena, footprint->ranges, added);
}

static bool find_declared_range(firth_code *c, const firth_variable *array, firth_range *range) {
    if (firth_is_constant(array->extents[0], FIRTH_UNKNOWN_EXTENT)) return false;
    firth_node *count = firth_without_traps(c, firth_element_count(c, array));
    if (!firth_is_known_at_entry(c, count)) return false;
    *range = (firth_range){firth_truth(c, true), firth_index(c, 0), firth_offset(c, count, -1),
                           .is_exact = false};
    return true;
}

static bool depends_on_data(firth_code *c, firth_node *index) {
    firth_nodes loads = firth_loads(c, index);
    FIRTH_EACH (load, loads)
        if ((*load)->variable->rank || (*load)->variable->role == FIRTH_TEMPORARY) return true;
    return false;
}

/* In C the first extent of a parameter binds nobody: `double w[1]` may be of any length. */
static bool may_pass_declared_end(const firth_poly *p, const firth_node *element,
                                  firth_node *flat) {
    const firth_parameter *parameter = element->variable->parameter;
    return p->doubts_declared_lengths && parameter && !parameter->is_variable &&
           !depends_on_data(p->code, flat);
}

static void add_element(void *data, const firth_scope *scope, firth_node *element, bool is_write) {
    finder *f = data;
    firth_code *c = f->poly->code;
    if (!firth_is_among(f->wanted, element->variable)) return;
    firth_footprint *footprint = footprint_of(f, element->variable);
    *(is_write ? &footprint->is_written : &footprint->is_read) = true;
    FIRTH_PUSH(c->arena, footprint->elements, element);

    firth_node *flat = firth_flat_index(c, element);
    firth_range range, declared;
    bool is_bounded = firth_find_range(f->poly, scope, flat, &range);
    if (!(is_bounded && range.is_exact) && find_declared_range(c, element->variable, &declared)) {
        if (is_bounded && may_pass_declared_end(f->poly, element, flat)) {
            /* A remainder could be negative, but that would only seem to reach the array before. */
            if (range.is_by_form) range.low = declared.low;
            declared = range;
        }
        firth_add_range(c, footprint, declared);
    } else if (is_bounded) {
        firth_add_range(c, footprint, range);
        footprint->is_loose |= depends_on_data(c, flat);
    } else {
        footprint->unbounded = element;
    }
}

void firth_visit_elements(firth_code *c, const firth_scope *scope, firth_block block,
                          firth_element_visit *visit, void *data) {
    FIRTH_EACH (each, block) {
        const firth_step *step = *each;
        firth_nodes reads = firth_step_reads(c, step);
        FIRTH_EACH (read, reads)
            if ((*read)->op == FIRTH_LOAD) visit(data, scope, *read, false);
        if (step->kind == FIRTH_STEP_ASSIGN) visit(data, scope, step->target, true);
        if (step->body.count)
            firth_visit_elements(c, firth_enter(c, scope, step, false), step->body, visit, data);
        if (step->other.count)
            firth_visit_elements(c, firth_enter(c, scope, step, true), step->other, visit, data);
    }
}

firth_variables firth_callers_arrays_in(firth_code *c, firth_block block) {
    firth_variables named = firth_named_in(c, block), arrays = {0};
    FIRTH_EACH (variable, named)
        if ((*variable)->rank && ((*variable)->parameter || (*variable)->ring))
            FIRTH_PUSH(c->arena, arrays, *variable);
    return arrays;
}

firth_footprints firth_find_footprints(firth_poly *p, const firth_scope *scope, firth_block block,
                                       firth_variables wanted) {
    finder f = {p, wanted, {0}};
    firth_visit_elements(p->code, scope, block, add_element, &f);
    return f.found;
}

firth_footprint firth_whole_footprint(firth_code *c, firth_variable *array) {
    firth_footprint whole = {.array = array};
    FIRTH_PUSH(c->arena, whole.ranges,
               (firth_range){firth_truth(c, true), firth_index(c, 0),
                             firth_offset(c, firth_element_count(c, array), -1), .is_exact = true});
    return whole;
}

firth_node *firth_first_of(firth_code *c, const firth_footprint *footprint) {
    firth_node *none = firth_index(c, firth_far_away), *first = none;
    FIRTH_EACH (range, footprint->ranges) {
        firth_node *low = firth_select(c->pool, range->is_reached, range->low, none);
        first = first == none ? low : firth_least(c, first, low);
    }
    return first;
}

firth_node *firth_end_of(firth_code *c, const firth_footprint *footprint) {
    firth_node *none = firth_index(c, -firth_far_away), *end = none;
    FIRTH_EACH (range, footprint->ranges) {
        firth_node *past =
            firth_select(c->pool, range->is_reached, firth_offset(c, range->high, 1), none);
        end = end == none ? past : firth_greatest(c, end, past);
    }
    return end;
}

firth_footprint firth_merge_ring(firth_code *c, firth_footprints all, firth_variable *array) {
    firth_footprint merged = {.array = array, .is_exact = !array->ring};
    const firth_variable *member = array;
    do {
        FIRTH_EACH (footprint, all) {
            if (footprint->array != member) continue;
            merged.is_read |= footprint->is_read;
            merged.is_written |= footprint->is_written;
            merged.is_exact &= footprint->is_exact;
            merged.is_loose |= footprint->is_loose;
            if (footprint->unbounded) merged.unbounded = footprint->unbounded;
            if (!merged.elements.count) merged.elements = footprint->elements;
            FIRTH_EACH (range, footprint->ranges)
                FIRTH_PUSH(c->arena, merged.ranges, *range);
        }
        member = member->ring;
    } while (member && member != array);
    return merged;
}

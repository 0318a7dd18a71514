/* Adopting results: in  t = f(x); y = t;  with y a result, f writes y, and t's readers read that.
 */
#include "maps/maps.h"

#include "ir/polynomial.h"

/* The array that the step copies whole into a result, or NULL. */
static firth_variable *copied_array(firth_code *c, firth_step *step) {
    firth_box box = firth_open_box(c, step);
    if (!box.loops.count || box.body.count != 1 || !firth_fills_array(c, box)) return NULL;
    const firth_node *target = box.body.items[0]->target, *value = box.body.items[0]->value;
    if (target->variable->role != FIRTH_OUTPUT || value->op != FIRTH_LOAD) return NULL;
    firth_variable *source = value->variable;
    if (source->role != FIRTH_TEMPORARY || source->ring || source->rank != target->input_count)
        return NULL;
    for (int axis = 0; axis < source->rank; axis++)
        if (value->inputs[axis] != target->inputs[axis] ||
            !firth_is_constant(
                firth_minus(c, source->extents[axis], target->variable->extents[axis]), 0))
            return NULL;
    return source;
}

void firth_adopt_results(firth_maps *m) {
    firth_code *c = m->code;
    firth_rewriter r = firth_new_rewriter(c);
    firth_map dropped = {.arena = c->arena}, declarations = {.arena = c->arena};
    FIRTH_EACH (step, c->body) {
        if ((*step)->kind == FIRTH_STEP_DECLARE) firth_put(&declarations, (*step)->variable, *step);
        firth_variable *source = copied_array(c, *step);
        if (!source || firth_get(&r.renamed, source) || !firth_get(&declarations, source)) continue;
        firth_variable *result = firth_store_of(firth_open_box(c, *step))->target->variable;
        for (int axis = 0; axis < source->rank; axis++)
            result->extents[axis] = source->extents[axis];
        firth_put(&r.renamed, source, result);
        firth_put(&dropped, *step, *step);
        firth_put(&dropped, firth_get(&declarations, result), *step);
    }
    firth_block kept = {0};
    FIRTH_EACH (step, c->body)
        if (!firth_get(&dropped, *step)) FIRTH_PUSH(c->arena, kept, *step);
    c->body = firth_rewrite_block(&r, kept);
}

/* A body that sets a few elements of a carried tensor, as `out[i] = h` does, copies it to update
 * the copy, and then copies that to the spare. If each array in such a chain is dead once it is
 * copied, all of them can be the carried one, and a trip costs only its updates. */
#include "front/onnx/operators/control/control.h"

#include "ir/walk.h"

/* The array to which the step copies all of `from`, element for element; or NULL. */
static firth_variable *copy_made_by(firth_code *c, const firth_step *step, firth_variable *from) {
    firth_node *at[FIRTH_MAX_RANK];
    for (int axis = 0; axis < from->rank; axis++) {
        if (step->kind != FIRTH_STEP_FOR || step->body.count != 1 ||
            !firth_is_constant(step->begin, 0) || step->end != from->extents[axis])
            return NULL;
        at[axis] = firth_value_of(c, step->variable);
        step = step->body.items[0];
    }
    if (step->kind != FIRTH_STEP_ASSIGN || step->value != firth_element(c, from, at)) return NULL;
    firth_variable *to = step->target->variable;
    if (to->rank != from->rank || to->ring || step->target != firth_element(c, to, at)) return NULL;
    for (int axis = 0; axis < from->rank; axis++)
        if (to->extents[axis] != from->extents[axis]) return NULL;
    return to;
}

/* The last of the steps from `first` on that uses the array, or -1. */
static int last_use(firth_code *c, firth_block body, int first, const firth_variable *array) {
    for (int i = body.count - 1; i >= first; i--)
        if (firth_mentions_in(c, firth_slice(body, i, i + 1), array)) return i;
    return -1;
}

static bool declares(const firth_step *step, const firth_variable *array) {
    return step->kind == FIRTH_STEP_DECLARE && step->variable == array;
}

bool firth_carry_in_place(firth_code *c, firth_block *body, firth_variable *carried,
                          const firth_variable *spare) {
    firth_rewriter r = firth_new_rewriter(c);
    firth_map dropped = {.arena = c->arena};
    int place = 0;
    for (firth_variable *link = carried; link != spare; place++) {
        place = last_use(c, *body, place, link);
        link = place < 0 ? NULL : copy_made_by(c, body->items[place], link);
        if (!link) return false;
        firth_put(&dropped, body->items[place], link);
        if (link == spare) continue;
        if (!place || !declares(body->items[place - 1], link)) return false;
        firth_put(&dropped, body->items[place - 1], link);
        firth_put(&r.renamed, link, carried);
    }
    firth_block kept = {0};
    FIRTH_EACH (step, *body)
        if (!firth_get(&dropped, *step)) FIRTH_PUSH(c->arena, kept, *step);
    *body = firth_rewrite_block(&r, kept);
    return true;
}

/* Running steps again, among the backward ones. They are reversed as they stand, and only then is
 * each variable that they name given its value from the outer tape, or a copy of its own. */
#include "diff/reverse/reversal.h"

#include "ir/polynomial.h"

firth_block firth_without_faults(firth_code *c, firth_block block) {
    firth_block result = {0};
    FIRTH_EACH (each, block) {
        if ((*each)->kind == FIRTH_STEP_RETURN) continue;
        firth_step *step = firth_add_step(c, &result, **each);
        step->body = firth_without_faults(c, step->body);
        step->other = firth_without_faults(c, step->other);
    }
    return result;
}

/* The caller's arrays would count as live, but here they stand for copies. */
firth_block firth_prune_for_adjoints(firth_reversal *r, firth_block block) {
    firth_variables changed = firth_changed_in(r->code, block), live = {0};
    FIRTH_EACH (variable, changed)
        if (firth_get(&r->is_adjoint, *variable)) FIRTH_PUSH(r->code->arena, live, *variable);
    return firth_drop_dead(r->code, block, &live);
}

firth_block firth_there_and_back(firth_reversal *r, const firth_level *root) {
    firth_block code = firth_forward_of(r->code, root);
    firth_add_steps(r->code, &code, root->backward);
    return firth_prune_for_adjoints(r, code);
}

typedef struct rerun {
    firth_reversal *reversal;
    firth_place place;
    int end;
    firth_map is_changed; /* by the code */
    firth_map arrays;     /* that stand in for the steps' own, as firth_stored */
    firth_block start;
} rerun;

static const firth_stored *stand_in(rerun *run, firth_variable *array, firth_stored stored) {
    void *kept = firth_duplicate(run->arrays.arena, &stored, 1, sizeof stored);
    firth_put(&run->arrays, array, kept);
    return kept;
}

static firth_node *detach(firth_rewriter *rewriter, firth_node *node) {
    rerun *run = rewriter->data;
    if (node->op != FIRTH_LOAD) return node;
    firth_variable *v = node->variable;
    const firth_stored *stored = firth_get(&run->arrays, v);
    if (!stored && firth_get(&run->is_changed, v)) return node;
    if (!v->rank) return firth_recall(run->reversal, run->place, node);
    if (!stored)
        stored = stand_in(run, v, firth_recall_array(run->reversal, run->place, run->end, v));
    return firth_stored_element(rewriter->code, stored, node->inputs);
}

static bool starts_unread(const rerun *run, firth_block steps, const firth_variable *array) {
    const firth_nest *nest =
        array->ring ? NULL : firth_model_array(run->reversal->poly, steps, array);
    return nest && firth_is_written_first(nest, array, 0) && !firth_poly_failed(nest->poly);
}

static void copy_array(rerun *run, firth_rewriter *rewriter, firth_variable *array,
                       bool needs_state) {
    firth_reversal *r = run->reversal;
    firth_code *c = r->code;
    firth_block steps = firth_slice(run->place.level->steps, run->place.at, run->end);
    firth_location location = run->place.level->steps.items[run->end - 1]->location;
    firth_window w = array->ring || !needs_state ? firth_whole_window(c, array)
                                                 : firth_window_in(c, steps, array);
    firth_stored copy = {firth_clone_variable(c, array), {0}, {0}};
    for (int axis = 0; axis < array->rank; axis++) {
        copy.starts[axis] = firth_recall(r, run->place, w.starts[axis]);
        copy.kept->extents[axis] =
            firth_at_least_0(c, firth_recall(r, run->place, w.extents[axis]));
    }
    if (firth_is_constant(w.extents[0], FIRTH_UNKNOWN_EXTENT))
        firth_note_tape(r, copy.kept, (firth_tape){array, location, NULL, true});
    firth_add_step(c, &run->start,
                   (firth_step){FIRTH_STEP_DECLARE, location, .variable = copy.kept});
    firth_put(&rewriter->done, firth_address(c, array, NULL), firth_address(c, copy.kept, NULL));
    stand_in(run, array, copy);
    if (!needs_state || starts_unread(run, steps, array)) return;
    firth_stored old = firth_recall_array(r, run->place, run->end, array);
    firth_node *at[FIRTH_MAX_RANK];
    firth_block *body =
        firth_add_loops(c, &run->start, array->rank, copy.kept->extents, at, location);
    firth_node *target = firth_element(c, copy.kept, at);
    for (int axis = 0; axis < array->rank; axis++)
        at[axis] = firth_plus(c, at[axis], copy.starts[axis]);
    firth_add_assign(c, body, target, firth_stored_element(c, &old, at));
}

/* What a branch sets and its reverse reads only seems to need a value, and may have had none. */
static firth_node *first_value(const rerun *run, firth_variable *scalar) {
    firth_code *c = run->reversal->code;
    firth_block steps = firth_slice(run->place.level->steps, run->place.at, run->end);
    firth_node *load = firth_value_of(c, scalar);
    if (!firth_is_among(firth_exposed_in(c, steps), scalar)) return firth_zero_like(c, load);
    return firth_recall(run->reversal, run->place, load);
}

static void copy_scalar(rerun *run, firth_rewriter *rewriter, firth_variable *scalar,
                        bool needs_state) {
    firth_code *c = rewriter->code;
    firth_variable *copy = firth_clone_variable(c, scalar);
    firth_put(&rewriter->renamed, scalar, copy);
    firth_put(&run->is_changed, copy, copy);
    if (needs_state)
        firth_add_assign(c, &run->start, firth_value_of(c, copy), first_value(run, scalar));
}

/* Their extents must be rewritten too. */
static void rename_declared(rerun *run, firth_rewriter *rewriter, firth_variables declared) {
    firth_reversal *r = run->reversal;
    FIRTH_EACH (array, declared) {
        firth_variable *copy = firth_clone_variable(r->code, *array);
        for (int axis = 0; axis < copy->rank; axis++)
            copy->extents[axis] =
                firth_canonical(r->code, firth_rewrite(rewriter, copy->extents[axis]));
        firth_put(&rewriter->renamed, *array, copy);
        firth_put(&run->is_changed, copy, copy);
        firth_put(&r->tapes, copy, firth_get(&r->tapes, *array));
        firth_put(&r->is_adjoint, copy, firth_get(&r->is_adjoint, *array));
    }
}

void firth_add_rerun(firth_reversal *r, firth_place p, int end, firth_block code,
                     bool needs_state) {
    firth_code *c = r->code;
    rerun run = {r, p, end, {.arena = c->arena}, {.arena = c->arena}, {0}};
    firth_rewriter rewriter = firth_new_rewriter(c);
    rewriter.finish = detach;
    rewriter.data = &run;
    firth_variables changed = firth_changed_in(c, code), declared = firth_declared_in(c, code),
                    exposed = firth_exposed_in(c, code);
    FIRTH_EACH (each, changed) {
        firth_variable *v = *each;
        firth_put(&run.is_changed, v, v);
        if (firth_next_change(p, v) >= end || firth_is_among(declared, v)) continue;
        if (v->rank)
            copy_array(&run, &rewriter, v, needs_state);
        else
            copy_scalar(&run, &rewriter, v, firth_is_among(exposed, v));
    }
    rename_declared(&run, &rewriter, declared);
    code = firth_rewrite_block(&rewriter, code);
    firth_join_rings(c, code);
    firth_add_steps(c, &p.level->backward, run.start);
    firth_add_steps(c, &p.level->backward, code);
}

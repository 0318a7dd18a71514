/* Versions: d = 0; d = d + f; d = d + g; over whole arrays becomes d1 = f; d2 = d1 + g. Each is
 * then a map, which the passes over maps can lay out and fuse. */
#include "diff/access.h"

#include "maps/box.h"

typedef struct renamer {
    firth_code *code;
    const firth_map *derivatives;
    firth_map latest;          /* each array's current version */
    firth_map stored, is_zero; /* of the versions that this block declares: 1, or 2 once stored */
} renamer;

/* The one step that stores in the nest, if it fills its array. */
static firth_step *filling_store(firth_code *c, firth_step *nest, firth_box *box) {
    if (nest->kind != FIRTH_STEP_FOR) return NULL;
    *box = firth_open_nest(c, nest);
    if (!firth_fills_array(c, *box) ||
        firth_stores_elements(firth_slice(box->body, 0, box->body.count - 1)))
        return NULL;
    firth_step *store = firth_store_of(*box);
    FIRTH_EACH (loop, box->loops)
        if (!firth_is_constant((*loop)->end, 1) && !firth_uses(c, store->target, (*loop)->variable))
            return NULL;
    firth_touches touches = firth_touches_of(c, box->body, store->target->variable);
    FIRTH_EACH (touch, touches)
        if (touch->element != store->target) return NULL;
    return store;
}

static firth_node *without_zero(firth_code *c, firth_node *value, const firth_node *zero) {
    if (value->op == FIRTH_ADD && value->inputs[0] == zero) return value->inputs[1];
    if (value->op == FIRTH_SUBTRACT && value->inputs[0] == zero)
        return firth_unary(c->pool, FIRTH_NEGATE, value->inputs[1]);
    return value;
}

static void add_version(renamer *r, firth_variable *original, firth_box box, firth_block *out) {
    firth_code *c = r->code;
    firth_step *store = firth_copy_step(c, firth_store_of(box));
    firth_variable *old = store->target->variable, *fresh = firth_clone_variable(c, old);
    if (firth_get(&r->is_zero, old)) store->value = without_zero(c, store->value, store->target);
    store->target = firth_element(c, fresh, store->target->inputs);
    store->combiner = FIRTH_NO_COMBINER;
    box.body = firth_slice(box.body, 0, box.body.count - 1);
    FIRTH_PUSH(c->arena, box.body, store);
    firth_add_step(c, out, (firth_step){FIRTH_STEP_DECLARE, box.location, .variable = fresh});
    firth_add_box(c, out, box);
    firth_put(&r->latest, original, fresh);
    firth_add_tally(&r->stored, fresh, 2);
}

static void note_changes(renamer *r, firth_step *step) {
    firth_variables changed = firth_changed_in(r->code, firth_single(r->code, step));
    FIRTH_EACH (variable, changed) {
        firth_put(&r->is_zero, *variable, NULL);
        if (firth_tally(&r->stored, *variable) == 1) firth_add_tally(&r->stored, *variable, 1);
    }
}

static void add_step(renamer *r, firth_step *original, firth_block *out) {
    firth_code *c = r->code;
    if (original->kind == FIRTH_STEP_DECLARE) {
        firth_variable *array = original->variable;
        firth_put(&r->latest, array, NULL);
        if (array->role == FIRTH_TEMPORARY && !array->ring && firth_get(r->derivatives, array))
            firth_add_tally(&r->stored, array, 1 - firth_tally(&r->stored, array));
        FIRTH_PUSH(c->arena, *out, original);
        return;
    }
    firth_rewriter current = firth_new_rewriter(c);
    current.renamed = r->latest;
    firth_step *step = firth_rewrite_step(&current, original);
    step->body =
        firth_separate_versions(c, firth_rewrite_block(&current, step->body), r->derivatives);
    step->other =
        firth_separate_versions(c, firth_rewrite_block(&current, step->other), r->derivatives);
    firth_box box, as_written;
    const firth_step *store = filling_store(c, step, &box);
    if (store && firth_tally(&r->stored, store->target->variable) == 2) {
        as_written = firth_open_nest(c, original);
        add_version(r, firth_store_of(as_written)->target->variable, box, out);
        return;
    }
    note_changes(r, step);
    if (store && store->value == firth_zero_like(c, store->value))
        firth_put(&r->is_zero, store->target->variable, store);
    FIRTH_PUSH(c->arena, *out, step);
}

firth_block firth_separate_versions(firth_code *c, firth_block block,
                                    const firth_map *derivatives) {
    if (!firth_has_step(block, FIRTH_STEP_DECLARE)) return block;
    firth_map none = {.arena = c->arena};
    renamer r = {c, derivatives, none, none, none};
    firth_block out = {0};
    FIRTH_EACH (step, block)
        add_step(&r, *step, &out);
    return out;
}

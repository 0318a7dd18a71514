/* A loss that is a sum over rows has its seed before the rows have run. Their loop can then wait
 * for its turn among the backward steps, and be one with its own adjoint. */
#include "diff/reverse/reversal.h"

enum { LONGEST_DELAY = 256 }; /* in steps, each of which every loop before it would look at */

/* What has been put off so far. */
typedef struct delay {
    firth_code *code;
    firth_block steps;
    firth_map named, changed;
} delay;

static void put_off(delay *d, firth_step *step) {
    firth_block one = firth_single(d->code, step);
    firth_variables named = firth_named_in(d->code, one), changed = firth_changed_in(d->code, one);
    FIRTH_EACH (variable, named)
        firth_put(&d->named, *variable, *variable);
    FIRTH_EACH (variable, changed)
        firth_put(&d->changed, *variable, *variable);
    FIRTH_PUSH(d->code->arena, d->steps, step);
}

static bool must_wait(const delay *d, firth_block steps) {
    firth_code *c = d->code;
    firth_variables named = firth_named_in(c, steps);
    firth_map changed = firth_set_of(c, firth_changed_in(c, steps));
    FIRTH_EACH (each, named) {
        const firth_variable *v = *each;
        bool clashes =
            firth_get(&d->changed, v) || (firth_get(&d->named, v) && firth_get(&changed, v));
        if (clashes &&
            !(firth_only_accumulates(c, steps, v) && firth_only_accumulates(c, d->steps, v)))
            return true;
    }
    return false;
}

bool firth_delay_loop(firth_reversal *r, firth_place p, firth_block *followers) {
    firth_code *c = r->code;
    firth_level *root = p.level;
    if (root->steps.count - p.at > LONGEST_DELAY) return false;
    delay d = {c, {0}, {.arena = c->arena}, {.arena = c->arena}};
    put_off(&d, root->steps.items[p.at]);
    firth_block kept = {0};
    for (int at = p.at + 1; at <= root->steps.count; at++)
        for (int side = 0; side < 2; side++) {
            firth_block steps = side ? root->instead[at] : root->before[at];
            FIRTH_EACH (step, steps)
                if (must_wait(&d, firth_single(c, *step)))
                    put_off(&d, *step);
                else
                    FIRTH_PUSH(c->arena, kept, *step);
        }
    if (must_wait(&d, root->backward) || firth_has_step(d.steps, FIRTH_STEP_RETURN) ||
        firth_has_step(d.steps, FIRTH_STEP_SWAP) || firth_has_step(d.steps, FIRTH_STEP_CALL))
        return false;
    FIRTH_EACH (step, d.steps) {
        firth_variables changed = firth_changed_in(c, firth_single(c, *step));
        FIRTH_EACH (variable, changed)
            if (firth_get(&r->measures, *variable)) return false;
    }
    root->instead[p.at] = kept;
    for (int at = p.at + 1; at <= root->steps.count; at++)
        root->instead[at] = root->before[at] = (firth_block){0};
    *followers = firth_slice(d.steps, 1, d.steps.count);
    return true;
}

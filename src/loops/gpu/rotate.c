/* Nothing in a loop that runs until it converges is sure to be reached, so nothing could be copied
 * for it on entry. But its first test can usually be told there, and the rest then runs at least
 * once:
 *
 *     error = 1; while (error > limit) { ... }
 *
 * becomes
 *
 *     error = 1; if (1 > limit) do { ... } while (error > limit); */
#include "loops/gpu/mapper.h"

/* `known` has the assignments that still hold, with values that are known on entry. */
static firth_block known_after(firth_code *c, firth_block known, firth_step *step) {
    firth_variables changed = firth_changed_in(c, firth_single(c, step));
    firth_block kept = {0};
    FIRTH_EACH (each, known)
        if (!firth_is_among(changed, (*each)->target->variable)) FIRTH_PUSH(c->arena, kept, *each);
    if (step->kind != FIRTH_STEP_ASSIGN || step->target->input_count) return kept;
    firth_node *value = firth_value_after(c, known, step->value);
    if (firth_is_known_at_entry(c, value)) firth_add_assign(c, &kept, step->target, value);
    return kept;
}

static void add_rotated(firth_code *c, firth_step *loop, firth_block known, firth_block *block) {
    firth_block head = loop->other;
    FIRTH_EACH (step, head)
        known = known_after(c, known, *step);
    firth_node *first_test = firth_value_after(c, known, loop->value);
    if (!firth_has_loop(loop->body) || firth_has_loop(head) ||
        firth_has_step(head, FIRTH_STEP_DECLARE) || !firth_is_known_at_entry(c, first_test)) {
        FIRTH_PUSH(c->arena, *block, loop);
        return;
    }
    loop->other = loop->body;
    loop->body = (firth_block){0};
    firth_add_steps(c, &loop->other, head);
    firth_add_steps(c, block, head);
    firth_add_if(c, block, first_test, firth_single(c, loop), (firth_block){0});
}

static firth_block rotate_in(firth_code *c, firth_block block, firth_block known) {
    firth_block result = {0};
    FIRTH_EACH (each, block) {
        firth_step *step = firth_copy_step(c, *each);
        firth_block after = known_after(c, known, step),
                    inside = step->kind == FIRTH_STEP_IF ? known : after;
        step->body = rotate_in(c, step->body, inside);
        step->other = rotate_in(c, step->other, inside);
        if (step->kind == FIRTH_STEP_WHILE)
            add_rotated(c, step, known, &result);
        else
            FIRTH_PUSH(c->arena, result, step);
        known = after;
    }
    return result;
}

firth_block firth_rotate_loops(firth_code *c, firth_block block) {
    return rotate_in(c, block, (firth_block){0});
}

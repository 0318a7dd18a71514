/* Collapsing: for b: for t: f(b * T + t) becomes for r: f(r), in the same order.
 *
 * A product then has all the rows at once, and packs its other operand once. Only the loops around
 * a whole group collapse, since an array's axes must be the same for all its statements. */
#include "loops/prepare/group.h"

#include "ir/polynomial.h"

/* The two loops as one, or NULL if the body tells their indices apart. */
static firth_step *join(firth_code *c, const firth_step *outer, const firth_step *inner) {
    if (!firth_is_constant(outer->begin, 0) || !firth_is_constant(inner->begin, 0) ||
        !firth_is_known_at_entry(c, outer->end) || !firth_is_known_at_entry(c, inner->end) ||
        !firth_mentions_in(c, inner->body, inner->variable))
        return NULL;
    firth_step *both = firth_copy_step(c, outer);
    both->variable = firth_clone_variable(c, outer->variable);
    firth_node *zero = firth_index(c, 0);
    both->end =
        firth_times(c, firth_greatest(c, outer->end, zero), firth_greatest(c, inner->end, zero));
    both->variable->typical = firth_typical(both->end) / 2;
    firth_node *earlier = firth_times(c, firth_value_of(c, outer->variable), inner->end);
    both->body = firth_substitute_block(c, inner->body, inner->variable,
                                        firth_minus(c, firth_value_of(c, both->variable), earlier));
    return firth_mentions_in(c, both->body, outer->variable) ? NULL : both;
}

static firth_block collapse(firth_code *c, firth_block block) {
    if (block.count != 1 || block.items[0]->kind != FIRTH_STEP_FOR) return block;
    const firth_step *outer = block.items[0],
                     *inner = outer->body.count == 1 ? *outer->body.items : NULL;
    if (!inner || inner->kind != FIRTH_STEP_FOR || !firth_has_loop(inner->body)) return block;
    firth_step *both = join(c, outer, inner);
    if (both) {
        firth_add_note(
            c, inner->location,
            firth_format(c->arena, "collapsed into the loop at line %d", outer->location.line));
        return collapse(c, firth_single(c, both));
    }
    firth_step *copy = firth_copy_step(c, outer);
    copy->body = collapse(c, outer->body);
    return firth_single(c, copy);
}

void firth_collapse_rows(firth_group *group) {
    firth_block block = collapse(group->code, group->block);
    firth_recount(group, group->block, block);
    group->block = block;
}

/* The rewrites that put a group in the form that schedules best. */
#include "loops/prepare/group.h"

#include "loops/products/contraction.h"
#include "opt/normalise.h"

firth_nest *firth_model_within(firth_group *group, const firth_scope *scope, firth_block block) {
    return firth_model(group->poly, scope, block, &group->mentions);
}

void firth_rely_on(firth_group *group, const firth_nest *nest, const firth_scope *scope) {
    firth_code *c = group->code;
    FIRTH_PUSH(c->arena, group->tests,
               firth_never(nest->poly, scope, isl_set_copy(nest->violations)));
    FIRTH_EACH (premise, nest->premises)
        FIRTH_PUSH(c->arena, group->premises, *premise);
}

void firth_recount(firth_group *group, firth_block old, firth_block fresh) {
    firth_count_mentions(group->code, old, &group->mentions, -1);
    firth_count_mentions(group->code, fresh, &group->mentions, 1);
}

static void tidy(firth_group *group, const firth_goal *goal) {
    group->block = firth_forward(group->code, group->block, &group->mentions, true);
    group->block = firth_find_reductions(group->code, group->block, !goal->exact);
}

static firth_group start(firth_poly *p, const firth_goal *goal, const firth_map *mentions,
                         const firth_scope *scope, firth_block block) {
    firth_code *c = p->code;
    firth_group group = {p, c, scope, block, .mentions = {.arena = c->arena}};
    firth_variables named = firth_named_in(c, block);
    FIRTH_EACH (variable, named)
        firth_add_tally(&group.mentions, *variable, firth_tally(mentions, *variable));
    tidy(&group, goal);
    return group;
}

static void finish(firth_group *group, const firth_goal *goal) {
    firth_fuse(group);
    firth_privatise(group);
    tidy(group, goal);
    firth_collapse_rows(group);
}

static bool holds_product(firth_group *group, const firth_goal *goal) {
    firth_nest *nest = firth_model_within(group, group->scope, group->block);
    if (!nest) return false;
    firth_part whole = firth_whole(nest, goal, (firth_dependences){0});
    return firth_holds_contraction(&whole);
}

firth_group firth_prepare_group(firth_poly *p, const firth_goal *goal, const firth_map *mentions,
                                const firth_scope *scope, firth_block block) {
    int notes = p->code->notes.count;
    firth_group group = start(p, goal, mentions, scope, block);
    if (firth_unblock(&group, goal)) {
        finish(&group, goal);
        if (holds_product(&group, goal)) return group;
    }
    /* Only the contraction engine makes up for the blocks. */
    if (group.is_unblocked || firth_poly_failed(p)) {
        p->code->notes.count = notes;
        firth_poly_restart(p);
        group = start(p, goal, mentions, scope, block);
    }
    finish(&group, goal);
    return group;
}

/* Arrays that swap their storage. The caller finds a result in the storage that its array had on
 * entry, so each array gets a tag that tells whose storage it holds. */
#include "diff/diff.h"

static void add_tag_swap(firth_code *c, const firth_map *tags, const firth_variable *a,
                         const firth_variable *b, firth_block *block) {
    firth_node *first = firth_get(tags, a), *second = firth_get(tags, b),
               *spare = firth_new_count(c, block, "spare", first, 0);
    firth_add_assign(c, block, first, second);
    firth_add_assign(c, block, second, spare);
}

static firth_block follow_swaps(firth_code *c, const firth_map *tags, firth_block block) {
    firth_block result = {0};
    FIRTH_EACH (each, block) {
        firth_step *step = firth_add_step(c, &result, **each);
        step->body = follow_swaps(c, tags, step->body);
        step->other = follow_swaps(c, tags, step->other);
        if (step->kind == FIRTH_STEP_SWAP && firth_get(tags, step->target->variable))
            add_tag_swap(c, tags, step->target->variable, step->value->variable, &result);
    }
    return result;
}

firth_block firth_with_swaps_undone(firth_code *c, firth_block source) {
    firth_map tags = {.arena = c->arena};
    firth_block result = {0}, undo = {0};
    FIRTH_EACH (argument, c->arguments)
        for (firth_variable *v = *argument; v->ring && !firth_get(&tags, v); v = v->ring)
            firth_put(&tags, v, firth_new_count(c, &result, "tag", firth_index(c, v->id), 0));
    FIRTH_EACH (argument, c->arguments)
        for (firth_variable *v = (*argument)->ring; v && v != *argument; v = v->ring) {
            firth_block swap = {0};
            firth_add_swap(c, &swap, *argument, v);
            firth_add_if(c, &undo,
                         firth_binary(c->pool, FIRTH_EQ, firth_get(&tags, v),
                                      firth_index(c, (*argument)->id)),
                         swap, (firth_block){0});
        }
    firth_add_steps(c, &result, follow_swaps(c, &tags, source));
    firth_add_steps(c, &result, follow_swaps(c, &tags, undo));
    return result;
}

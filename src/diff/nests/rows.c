/* A loop over rows that share weights is taken apart, and then holds its work arrays for all rows
 * at once. So it is first cut into blocks, whose arrays stay in the cache and have the rows as
 * their last axis, which is the one for lanes. */
#include "diff/nests/nests.h"

#include "loops/prepare/group.h"
#include "maps/box.h"
#include "opt/normalise.h"

const char firth_block_index[] = "block", firth_row_index[] = "row";

enum { BLOCK_BYTES = 1 << 20, MOST_BLOCK_BYTES = 1 << 25, FEWEST_ROWS = 80, MOST_ROWS = 2032 };

/* The loop with work arrays of each trip's own, if that needs no test on entry. */
static firth_block privatise(firth_diff *d, firth_poly *poly, firth_step *loop,
                             const firth_map *mentions) {
    firth_code *c = d->code;
    firth_block one = firth_single(c, loop);
    firth_poly_restart(poly);
    firth_group group = {poly, c, NULL, firth_find_reductions(c, one, true),
                         .mentions = {.arena = c->arena}};
    firth_variables named = firth_named_in(c, one);
    FIRTH_EACH (variable, named)
        firth_set_tally(&group.mentions, *variable, firth_tally(mentions, *variable));
    int notes = c->notes.count;
    firth_privatise(&group);
    c->notes.count = notes;
    FIRTH_EACH (test, group.tests)
        if (!firth_is_constant(*test, true)) return one;
    bool has_changed = firth_declared_in(c, group.block).count > firth_declared_in(c, one).count;
    return firth_poly_failed(poly) || !has_changed ? one : group.block;
}

static bool has_ordered_nest(firth_code *c, firth_step *outer, const firth_map *mentions) {
    firth_block all = firth_all_steps(c, firth_single(c, outer));
    FIRTH_EACH (step, all)
        if ((*step)->kind == FIRTH_STEP_FOR && firth_has_loop((*step)->body) &&
            firth_stores_elements((*step)->body) &&
            !firth_has_step((*step)->body, FIRTH_STEP_SWAP) &&
            !firth_trips_commute(c, *step, mentions, NULL))
            return true;
    return false;
}

static firth_block privatise_all(firth_diff *d, firth_poly *poly, const firth_map *mentions) {
    firth_code *c = d->code;
    firth_block result = {0};
    FIRTH_EACH (each, c->body) {
        firth_step *step = *each;
        firth_block one = firth_single(c, step);
        bool may_gain = step->kind == FIRTH_STEP_FOR && firth_has_loop(step->body) &&
                        firth_changes_active(d, one) && !firth_has_step(one, FIRTH_STEP_RETURN) &&
                        !firth_has_step(one, FIRTH_STEP_CALL) &&
                        has_ordered_nest(c, step, mentions);
        firth_add_steps(c, &result, may_gain ? privatise(d, poly, step, mentions) : one);
    }
    return result;
}

static bool has_tangled_loop(firth_block body) {
    FIRTH_EACH (step, body)
        if (firth_is_tangled(*step) && !firth_stores_elements((*step)->body)) return true;
    return false;
}

/* Each such read's term will wait in an array until it is scattered. */
static bool gathers_much(const firth_diff *d, firth_step *loop) {
    enum { MANY = 4 };
    firth_code *c = d->code;
    firth_touches touches = firth_touches_of(c, loop->body, NULL);
    firth_variables changed = firth_changed_in(c, loop->body);
    int count = 0;
    FIRTH_EACH (touch, touches) {
        firth_node *position =
            touch->element->op == FIRTH_LOAD ? firth_flat_index(c, touch->element) : NULL;
        count += position && !touch->loops.count && firth_is_active(d, touch->element->variable) &&
                 (firth_reads_memory(c, position) || firth_uses_any(c, position, changed));
    }
    return count >= MANY;
}

/* Those of a trial with two rows. */
static firth_node *bytes_of_two_rows(firth_code *c, const firth_step *loop,
                                     const firth_map *mentions) {
    firth_step *pair = firth_copy_step(c, loop);
    pair->end = firth_offset(c, pair->begin, 2);
    firth_block trial = {0};
    if (!firth_distribute_loop(c, pair, mentions, &trial)) return NULL;
    firth_node *bytes = firth_index(c, 1);
    firth_variables arrays = firth_declared_in(c, trial);
    firth_variables changed = firth_changed_in(c, trial);
    FIRTH_EACH (array, arrays)
        if (!firth_uses_any(c, firth_bytes_in(c, *array), changed))
            bytes = firth_plus(c, bytes, firth_bytes_in(c, *array));
    return bytes;
}

static firth_node *rows_within(firth_code *c, int64_t room, firth_node *two_rows, int64_t most) {
    return firth_least(c, firth_divide_down(c, firth_index(c, 2 * room), two_rows),
                       firth_index(c, most));
}

static void add_blocks(firth_code *c, const firth_step *loop, firth_node *two_rows,
                       firth_block *out) {
    enum { LANES = 16 };
    firth_node *sixteens = firth_divide_down(c, rows_within(c, BLOCK_BYTES, two_rows, MOST_ROWS),
                                             firth_index(c, LANES));
    firth_node *size = firth_greatest(c, firth_scale(c, sixteens, LANES),
                                      rows_within(c, MOST_BLOCK_BYTES, two_rows, FEWEST_ROWS));
    size = firth_new_count(c, out, "block_rows", firth_greatest(c, size, firth_index(c, 1)),
                           MOST_ROWS);
    firth_step *blocks =
        firth_add_for(c, out, firth_block_index, firth_index(c, 0),
                      firth_divide_up(c, firth_minus(c, loop->end, loop->begin), size));
    blocks->location = loop->location;
    firth_node *first = firth_new_count(
        c, &blocks->body, "first",
        firth_plus(c, loop->begin, firth_times(c, size, firth_index_of(c, blocks))), 0);
    firth_node *count =
        firth_new_count(c, &blocks->body, "rows",
                        firth_least(c, size, firth_minus(c, loop->end, first)), MOST_ROWS);
    firth_step *rows = firth_add_for(c, &blocks->body, firth_row_index, firth_index(c, 0), count);
    rows->location = loop->location;
    rows->body = firth_substitute_block(c, loop->body, loop->variable,
                                        firth_plus(c, first, firth_index_of(c, rows)));
}

void firth_block_rows(firth_diff *d, firth_poly *poly) {
    firth_code *c = d->code;
    firth_map mentions = firth_mentions_of(c, c->body);
    c->body = privatise_all(d, poly, &mentions);
    mentions = firth_mentions_of(c, c->body);
    firth_block result = {0};
    FIRTH_EACH (each, c->body) {
        firth_step *loop = *each;
        bool keeps_much =
            loop->kind == FIRTH_STEP_FOR && (firth_has_step(loop->body, FIRTH_STEP_DECLARE) ||
                                             has_tangled_loop(loop->body) || gathers_much(d, loop));
        firth_node *bytes = keeps_much && firth_trips_commute(c, loop, &mentions, NULL) &&
                                    firth_shares_active(d, loop)
                                ? bytes_of_two_rows(c, loop, &mentions)
                                : NULL;
        if (bytes)
            add_blocks(c, loop, bytes, &result);
        else
            FIRTH_PUSH(c->arena, result, loop);
    }
    c->body = result;
}

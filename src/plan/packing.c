/* Buffers are packed at their typical sizes: largest first, each in the tightest gap that those it
 * meets leave. That settles which lies above which. A buffer then starts where the highest of those
 * below it ends, which is right for any sizes. */
#include "plan/packing.h"

#include "ir/expression.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_ATTEMPTS = 100, MOST_COMPARISONS = 20000000 };

typedef FIRTH_LIST(firth_parcel *) pile; /* from the lowest start up */

static int by_size(const void *left, const void *right) {
    const firth_parcel *a = *(firth_parcel *const *)left, *b = *(firth_parcel *const *)right;
    if (a->typical != b->typical) return a->typical > b->typical ? -1 : 1;
    return a < b ? -1 : a > b;
}

static int64_t find_gap(pile placed, const firth_parcel *own) {
    int64_t top = 0, best = -1, least_spare = INT64_MAX;
    FIRTH_EACH (each, placed) {
        const firth_parcel *other = *each;
        if (other->typical_start + other->typical <= top ||
            !firth_lives_meet(own->life, other->life))
            continue;
        int64_t spare = other->typical_start - top - own->typical;
        if (spare >= 0 && spare < least_spare) {
            best = top;
            least_spare = spare;
        }
        top = other->typical_start + other->typical;
    }
    return best < 0 ? top : best;
}

static pile copy_of(firth_arena *arena, pile all) {
    all.items = (firth_parcel **)firth_duplicate(arena, (void *)all.items, (size_t)all.count,
                                                 sizeof *all.items);
    return all;
}

static int64_t end_of(const firth_parcel *parcel) {
    return parcel->typical_start + parcel->typical;
}

/* Places them in their order, into `placed`. Returns the position of the first that ends highest.
 */
static int pile_up(pile order, pile placed) {
    int highest = 0;
    for (int count = 0; count < order.count; count++) {
        firth_parcel *own = order.items[count];
        own->typical_start = find_gap((pile){placed.items, count, count}, own);
        int at = count;
        for (; at && placed.items[at - 1]->typical_start > own->typical_start; at--)
            placed.items[at] = placed.items[at - 1];
        placed.items[at] = own;
        if (end_of(own) > end_of(order.items[highest])) highest = count;
    }
    return highest;
}

/* The buffer that sticks out most goes first in the next attempt. */
static pile find_best_pile(firth_arena *arena, firth_parcels parcels) {
    pile order = {0};
    FIRTH_EACH (parcel, parcels)
        FIRTH_PUSH(arena, order, parcel);
    if (!order.count) return order;
    qsort((void *)order.items, (size_t)order.count, sizeof *order.items, by_size);
    pile placed = copy_of(arena, order), best = copy_of(arena, order);
    int64_t peak = firth_peak_of(arena, parcels), least = INT64_MAX,
            attempts = MOST_COMPARISONS / order.count / order.count;
    for (int attempt = 0; attempt < attempts && attempt < MOST_ATTEMPTS; attempt++) {
        int at = pile_up(order, placed);
        firth_parcel *highest = order.items[at];
        if (end_of(highest) < least) {
            least = end_of(highest);
            memcpy((void *)best.items, (void *)order.items,
                   (size_t)order.count * sizeof *order.items);
        }
        if (least <= peak + peak / 50) break;
        memmove((void *)(order.items + 1), (void *)order.items, (size_t)at * sizeof *order.items);
        order.items[0] = highest;
    }
    pile_up(best, placed);
    return placed;
}

typedef struct stacker {
    firth_code *code;
    firth_block *block;
    firth_map held; /* the scalar that holds each start */
} stacker;

/* The highest end among those that meet `own`, or among all if that is NULL. One that lies under
 * another of them cannot be the highest. */
static firth_node *highest_end(stacker *s, pile below, const firth_parcel *own) {
    firth_code *c = s->code;
    pile kept = {0};
    firth_map seen = {.arena = c->arena};
    firth_node *highest = NULL;
    for (int i = below.count - 1; i >= 0; i--) {
        firth_parcel *other = below.items[i];
        bool matters = !own || firth_lives_meet(own->life, other->life);
        for (int above = 0; matters && above < kept.count; above++)
            matters = !firth_lives_meet(kept.items[above]->life, other->life);
        if (!matters) continue;
        FIRTH_PUSH(c->arena, kept, other);
        firth_node *end = firth_plus(c, other->start, other->bytes);
        if (!firth_get(&seen, end)) highest = highest ? firth_greatest(c, highest, end) : end;
        firth_put(&seen, end, end);
    }
    if (!highest) return firth_index(c, 0);
    if (!firth_get(&s->held, highest))
        firth_put(&s->held, highest, firth_hold(c, s->block, "offset", highest));
    return firth_get(&s->held, highest);
}

firth_node *firth_pack(firth_code *c, firth_parcels parcels, firth_block *block) {
    stacker s = {c, block, {.arena = c->arena}};
    pile all = find_best_pile(c->arena, parcels);
    for (int i = 0; i < all.count; i++)
        all.items[i]->start = highest_end(&s, (pile){all.items, i, i}, all.items[i]);
    return highest_end(&s, all, NULL);
}

int64_t firth_peak_of(firth_arena *arena, firth_parcels parcels) {
    int latest = 0;
    FIRTH_EACH (parcel, parcels)
        if (parcel->life->first > latest) latest = parcel->life->first;
    int64_t *changes = FIRTH_NEW_ARRAY(arena, int64_t, latest + 1), live = 0, peak = 0;
    FIRTH_EACH (parcel, parcels) {
        changes[parcel->life->first] += parcel->typical;
        if (parcel->life->last < latest) changes[parcel->life->last + 1] -= parcel->typical;
    }
    for (int step = 0; step <= latest; step++) {
        live += changes[step];
        if (live > peak) peak = live;
    }
    return peak;
}

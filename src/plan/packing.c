/* Buffers are packed at their typical sizes: largest first, each in the tightest gap that those it
 * meets leave. That settles which lies above which. A buffer then starts where the highest of those
 * below it ends, which is right for any sizes.
 *
 * That compares all pairs, so a great many are first packed into bundles, which are then packed as
 * buffers are. A bundle's members start at about the same time. */
#include "plan/packing.h"

#include "ir/expression.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_ATTEMPTS = 100, MOST_COMPARISONS = 20000000 };
enum { MOST_UNBUNDLED = 1024, LARGEST_BUNDLE = 256, SMALLEST_BUNDLE = 16 };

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
static pile find_best_pile(firth_arena *arena, firth_parcels parcels, int comparisons) {
    pile order = {0};
    FIRTH_EACH (parcel, parcels)
        FIRTH_PUSH(arena, order, parcel);
    if (!order.count) return order;
    qsort((void *)order.items, (size_t)order.count, sizeof *order.items, by_size);
    pile placed = copy_of(arena, order), best = copy_of(arena, order);
    int64_t peak = firth_peak_of(arena, parcels), least = INT64_MAX,
            attempts = comparisons / order.count / order.count;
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

/* Returns them as one parcel, which has no life yet. */
static firth_parcel stack_up(stacker *s, firth_parcels parcels, int comparisons) {
    pile all = find_best_pile(s->code->arena, parcels, comparisons);
    firth_parcel whole = {0};
    for (int i = 0; i < all.count; i++) {
        all.items[i]->start = highest_end(s, (pile){all.items, i, i}, all.items[i]);
        if (end_of(all.items[i]) > whole.typical) whole.typical = end_of(all.items[i]);
    }
    whole.bytes = highest_end(s, all, NULL);
    return whole;
}

/* Bundles */

typedef struct bundler {
    stacker *stacker;
    int comparisons; /* for each bundle */
    firth_parcels bundles;
    FIRTH_LIST(pile) contents; /* of each, with starts that count from its own */
} bundler;

static void add_bundle(bundler *b, pile members) {
    firth_arena *arena = b->stacker->code->arena;
    firth_parcels copies = {FIRTH_NEW_ARRAY(arena, firth_parcel, members.count), 0, members.count};
    firth_lives lives = {0};
    FIRTH_EACH (member, members) {
        copies.items[copies.count++] = **member;
        FIRTH_PUSH(arena, lives, (*member)->life);
    }
    firth_parcel whole = stack_up(b->stacker, copies, b->comparisons);
    for (int i = 0; i < members.count; i++)
        *members.items[i] = copies.items[i];
    whole.life = firth_join_lives(arena, lives);
    FIRTH_PUSH(arena, b->bundles, whole);
    FIRTH_PUSH(arena, b->contents, members);
}

/* A few are left apart, since a bundle lives as long as any of its members. */
static void add_bundles(bundler *b, pile members) {
    if (members.count >= SMALLEST_BUNDLE) add_bundle(b, members);
    for (int i = 0; members.count < SMALLEST_BUNDLE && i < members.count; i++)
        add_bundle(b, (pile){members.items + i, 1, 1});
}

/* In each run of parcels, those that outlast it are kept from those that do not. */
static void bundle_all(bundler *b, firth_parcels parcels) {
    for (int first = 0, begins = 0, ends = 0; first < parcels.count;
         first += LARGEST_BUNDLE, begins = ends) {
        int count = parcels.count - first < LARGEST_BUNDLE ? parcels.count - first : LARGEST_BUNDLE;
        firth_parcels run = {parcels.items + first, count, count};
        FIRTH_EACH (parcel, run)
            if (parcel->life->first > ends) ends = parcel->life->first;
        pile brief = {0}, lasting = {0};
        FIRTH_EACH (parcel, run) {
            bool is_brief = parcel->life->first >= begins && parcel->life->last <= ends;
            FIRTH_PUSH(b->stacker->code->arena, *(is_brief ? &brief : &lasting), parcel);
        }
        add_bundles(b, brief);
        add_bundles(b, lasting);
    }
}

static firth_node *pack(stacker *s, firth_parcels parcels) {
    if (parcels.count <= MOST_UNBUNDLED) return stack_up(s, parcels, MOST_COMPARISONS).bytes;
    bundler b = {s, .comparisons = MOST_COMPARISONS / (parcels.count / LARGEST_BUNDLE)};
    bundle_all(&b, parcels);
    firth_node *total = pack(s, b.bundles);
    for (int i = 0; i < b.bundles.count; i++)
        FIRTH_EACH (member, b.contents.items[i]) {
            (*member)->start = firth_plus(s->code, b.bundles.items[i].start, (*member)->start);
            (*member)->typical_start += b.bundles.items[i].typical_start;
        }
    return total;
}

firth_node *firth_pack(firth_code *c, firth_parcels parcels, firth_block *block) {
    return pack(&(stacker){c, block, {.arena = c->arena}}, parcels);
}

/* The peak */

typedef struct change {
    int64_t time, bytes;
} change;

static int by_time(const void *left, const void *right) {
    const change *a = left, *b = right;
    if (a->time != b->time) return a->time < b->time ? -1 : 1;
    return a->bytes < b->bytes ? -1 : a->bytes > b->bytes;
}

int64_t firth_peak_of(firth_arena *arena, firth_parcels parcels) {
    change *changes = FIRTH_NEW_ARRAY(arena, change, 2 * parcels.count), *end = changes;
    FIRTH_EACH (parcel, parcels) {
        *end++ = (change){parcel->life->first, parcel->typical};
        *end++ = (change){(int64_t)parcel->life->last + 1, -parcel->typical};
    }
    qsort(changes, (size_t)(end - changes), sizeof *changes, by_time);
    int64_t live = 0, peak = 0;
    for (; changes < end; changes++) {
        live += changes->bytes;
        if (live > peak) peak = live;
    }
    return peak;
}

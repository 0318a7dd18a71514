#include "run/tune/moves.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A choice with fewer values is among algorithms, and not among sizes. */
enum { FEWEST_SIZES = 4 };

static firth_offer *find_offer(firth_offers offers, const char *name) {
    FIRTH_EACH (offer, offers)
        if (strcmp(offer->name, name) == 0) return offer;
    return NULL;
}

/* A node's kernels may ask the same question. */
void firth_take_offers(firth_arena *arena, firth_tunee *tunee, firth_offers offers) {
    tunee->offers = (firth_offers){0};
    FIRTH_EACH (offer, offers) {
        if (!firth_is_same_title(offer->title, tunee->title)) continue;
        firth_offer *known = find_offer(tunee->offers, offer->name);
        if (!known)
            FIRTH_PUSH(arena, tunee->offers, *offer);
        else if (offer->is_set)
            *known = *offer;
    }
}

/* How many of the choice's values have been tried, and whether this one has. */
static int count_tried(const firth_tunee *tunee, const char *name, const int *value) {
    int count = 0;
    FIRTH_EACH (tried, tunee->tried)
        count += strcmp(tried->name, name) == 0 && (!value || tried->value == *value);
    return count;
}

static double distance(int a, int b) {
    return fabs(log((abs(a) + 0.5) / (abs(b) + 0.5)));
}

/* Work that is too small for threads already runs without them. */
static bool is_long_shot(const firth_offer *offer) {
    return strncmp(offer->name, "threads", strlen("threads")) == 0 && offer->answer;
}

/* Every choice gets one try before any gets a second, and near values come before far ones. */
static bool find_move(firth_tunee *tunee, firth_move *move) {
    const firth_offer *best = NULL;
    int fewest = 0;
    FIRTH_EACH (offer, tunee->offers) {
        int tries = count_tried(tunee, offer->name, NULL) + 2 * is_long_shot(offer);
        if (tunee->lead && strcmp(tunee->lead, offer->name) == 0) tries = -1;
        FIRTH_EACH (value, offer->values) {
            if (*value == offer->answer || count_tried(tunee, offer->name, value)) continue;
            if (best == offer ? distance(*value, offer->answer) >= distance(move->to, offer->answer)
                              : best && tries >= fewest)
                continue;
            best = offer;
            fewest = tries;
            *move = (firth_move){tunee, offer->name, offer->answer, *value, *value == offer->usual};
        }
    }
    return best;
}

static void note_tried(firth_arena *arena, firth_tunee *tunee, const char *name, int value) {
    if (!count_tried(tunee, name, &value))
        FIRTH_PUSH(arena, tunee->tried, (firth_setting){name, .value = value});
}

bool firth_next_move(firth_arena *arena, firth_tunee *tunee, firth_move *move) {
    if (!find_move(tunee, move)) {
        if (!tunee->has_gained) return false;
        tunee->has_gained = false;
        tunee->tried = (firth_setting_list){0};
        if (!find_move(tunee, move)) return false;
    }
    note_tried(arena, tunee, move->name, move->from);
    note_tried(arena, tunee, move->name, move->to);
    tunee->lead = NULL;
    tunee->moves++;
    return true;
}

void firth_turn_back(firth_arena *arena, firth_move move) {
    const firth_offer *offer = find_offer(move.tunee->offers, move.name);
    if (!offer || offer->values.count < FEWEST_SIZES) return;
    move.tunee->lead = move.name;
    FIRTH_EACH (value, offer->values)
        if (*value && (move.to > move.from ? *value > move.to : *value < move.to))
            note_tried(arena, move.tunee, move.name, *value);
}

firth_setting_list firth_choices_of(firth_arena *arena, const firth_tunee *tunee,
                                    const firth_move *move) {
    firth_setting_list choices = {0};
    FIRTH_EACH (offer, tunee->offers) {
        bool is_moved = move && strcmp(offer->name, move->name) == 0;
        if (is_moved ? !move->is_usual : offer->is_set)
            FIRTH_PUSH(arena, choices,
                       (firth_setting){offer->name, .value = is_moved ? move->to : offer->answer});
    }
    return choices;
}

/* Times on a shared machine drift, so only two builds that take turns are ever compared. A change
 * is kept if it wins most laps by a margin. Among many changes some win by luck, so the result is
 * raced against the default once more, on laps that chose nothing. */
#include "run/tune/search.h"

#include "run/timing.h"
#include "run/tune/moves.h"

#include <math.h>
#include <string.h>

enum { FEWEST_LAPS = 5, FEWEST_FINAL_LAPS = 7 };

static const double margin = 0.97, clear_loss = 1.1;              /* ratios of times */
static const double share_to_keep = 0.66, share_to_confirm = 0.8; /* of the laps */
static const double heat_seconds = 0.3, final_seconds = 1.5;
static const double least_share = 0.005; /* of the time, for a kernel to be worth tuning */

typedef FIRTH_LIST(firth_move) moves;

typedef struct searcher {
    firth_arena *arena;
    const firth_search *search;
    const firth_track *track;
    firth_search_result *result;
    FIRTH_LIST(firth_tunee *) tunees;
    firth_candidate *plain;
    firth_candidate *leader; /* that changes are raced against */
    bool has_changes;        /* the best so far is not the default */
    bool is_unsure;          /* something that may beat the default has not been measured */
    double build_seconds;    /* a running mean */
    double final_seconds;    /* that the confirmation may take */
} searcher;

/* Laps */

/* The median of the second runner's time over the first's. */
static double ratio_of(const firth_laps *laps) {
    double ratios[FIRTH_MOST_LAPS];
    for (int i = 0; i < laps->count; i++)
        ratios[i] = laps->seconds[0][i] > 0 && laps->seconds[1][i] > 0
                        ? laps->seconds[1][i] / laps->seconds[0][i]
                        : HUGE_VAL;
    return firth_summarise_times(ratios, laps->count).median;
}

static double median_of(firth_laps laps, int runner) {
    return firth_summarise_times(laps.seconds[runner], laps.count).median;
}

/* Is the second runner's time below `bar` times the first's? */
static bool wins(const firth_laps *laps, double bar, double share) {
    int won = 0;
    for (int i = 0; i < laps->count; i++)
        won += laps->seconds[1][i] < bar * laps->seconds[0][i];
    return ratio_of(laps) < margin * bar && won >= share * laps->count;
}

static double least_seconds_for(int laps, double call) {
    return 2 * (laps + 1) * call * (call < firth_long_call ? 2 : 1);
}

/* The track */

static double now(const searcher *s) {
    return s->track->now(s->track->data);
}

/* The search must end in time for the confirmation. */
static double stop_of(const searcher *s) {
    double laps = least_seconds_for(FEWEST_FINAL_LAPS, s->result->plain_seconds);
    return s->search->end - 1.5 * (s->build_seconds + fmax(s->final_seconds, laps));
}

static bool is_interrupted(const searcher *s) {
    return s->track->interruptions(s->track->data) > 0;
}

#define SAY(s, ...) (s)->track->say((s)->track->data, firth_format((s)->arena, __VA_ARGS__))

static void discard(const searcher *s, const firth_candidate *candidate) {
    if (candidate != s->plain) s->track->discard(s->track->data, candidate);
}

static firth_status build(searcher *s, firth_candidate model, double deadline,
                          firth_candidate **built, firth_error *error) {
    *built = firth_duplicate(s->arena, &model, 1, sizeof model);
    double start = now(s);
    FIRTH_TRY(s->track->build(s->track->data, *built, deadline, error));
    if ((*built)->is_repeat) return FIRTH_OK;
    double seconds = now(s) - start;
    s->build_seconds = s->build_seconds > 0 ? (s->build_seconds + seconds) / 2 : seconds;
    return FIRTH_OK;
}

static firth_status race(const searcher *s, firth_heat heat, double deadline, firth_laps **laps,
                         firth_error *error) {
    *laps = FIRTH_NEW_ARRAY(s->arena, firth_laps, 1 + heat.places.count);
    return s->track->race(s->track->data, &heat, deadline, *laps, error);
}

/* Entries */

static bool has_tree(const firth_schedule_file *file, firth_title title) {
    FIRTH_EACH (entry, file->entries)
        if (entry->tree && firth_is_same_title(entry->title, title)) return true;
    return false;
}

static firth_tunee *find_tunee(const searcher *s, firth_title title) {
    FIRTH_EACH (tunee, s->tunees)
        if (firth_is_same_title((*tunee)->title, title)) return *tunee;
    return NULL;
}

/* A kernel with a tree stays as its author wrote it. */
static void follow(searcher *s, firth_candidate *leader) {
    if (s->leader) discard(s, s->leader);
    s->leader = leader;
    FIRTH_EACH (offer, leader->offers) {
        if (find_tunee(s, offer->title) || has_tree(leader->file, offer->title)) continue;
        firth_tunee added = {offer->title, offer->place, .share = 1, .ratio = 1};
        FIRTH_PUSH(s->arena, s->tunees, firth_duplicate(s->arena, &added, 1, sizeof added));
    }
    FIRTH_EACH (tunee, s->tunees)
        firth_take_offers(s->arena, *tunee,
                          has_tree(leader->file, (*tunee)->title) ? (firth_offers){0}
                                                                  : leader->offers);
}

static const firth_move *move_of(moves some, const firth_tunee *tunee) {
    FIRTH_EACH (move, some)
        if (move->tunee == tunee) return move;
    return NULL;
}

static bool is_tuned_entry(const searcher *s, const firth_schedule_entry *entry) {
    return !entry->tree && find_tunee(s, entry->title);
}

/* The best file so far, after some moves. It has only choices that were asked for. */
static firth_status write_file(const searcher *s, moves some, const firth_schedule_file **file,
                               firth_error *error) {
    const firth_schedule_file *base = s->leader->file;
    firth_text text = {.arena = s->arena};
    firth_print(&text, "%s", base->heading);
    FIRTH_EACH (entry, base->entries)
        if (!is_tuned_entry(s, entry)) firth_print(&text, "%s", entry->text);
    FIRTH_EACH (tunee, s->tunees) {
        firth_setting_list choices = firth_choices_of(s->arena, *tunee, move_of(some, *tunee));
        if (choices.count) firth_print_title(&text, (*tunee)->title);
        firth_print_choices(&text, choices);
    }
    return firth_parse_schedule(s->arena, base->path, firth_bytes_of(firth_string(&text)), file,
                                error);
}

/* Trying changes */

/* Builds a candidate and races it against the leader. A repeat gets no laps. It has failed if it
 * took far too long. */
static firth_status measure(searcher *s, const firth_schedule_file *file, firth_strings places,
                            firth_candidate **candidate, firth_laps **laps, firth_error *error) {
    double calls = least_seconds_for(FEWEST_LAPS, s->result->plain_seconds);
    double allowed = 3 + 4 * (s->build_seconds + calls), stop = stop_of(s);
    double deadline = fmin(stop, now(s) + allowed);
    firth_candidate model = {file, .is_watched = s->leader->is_watched};
    /* A model's build costs far more than its laps do. */
    double seconds = fmax(heat_seconds, s->build_seconds / 5);
    *laps = NULL;
    firth_status status = build(s, model, deadline, candidate, error);
    if (status == FIRTH_OK && !(*candidate)->is_repeat)
        status = race(
            s, (firth_heat){{s->leader, *candidate}, seconds, FEWEST_LAPS, !places.count, places},
            deadline, laps, error);
    if (status != FIRTH_OK || (*candidate)->is_repeat) discard(s, *candidate);
    if (status != FIRTH_CANCELLED || deadline == stop || is_interrupted(s)) return status;
    return firth_fail(error, FIRTH_NOWHERE, FIRTH_BAD_INPUT, "it did not finish in %.0f s",
                      allowed);
}

static const char *describe(const searcher *s, firth_move move) {
    firth_title title = move.tunee->title;
    const char *name = title.kernel ? title.kernel : title.owner ? title.owner : title.source;
    return firth_format(s->arena, "%s: %s=%d", firth_printable(s->arena, name), move.name, move.to);
}

static void drop(searcher *s, const char *what, const firth_error *why) {
    const char *reason = why->message + why->reason_offset;
    s->result->dropped++;
    SAY(s, "%s: dropped: %.*s", what, (int)strcspn(reason, "\n"), reason);
}

static bool judge(searcher *s, firth_move move, const firth_laps *laps, bool is_alone) {
    firth_tunee *tunee = move.tunee;
    double ratio = ratio_of(laps) / tunee->ratio;
    bool is_kept = laps->count >= FEWEST_LAPS && wins(laps, tunee->ratio, share_to_keep);
    if (is_kept || is_alone)
        SAY(s, "%s: %.2fx%s", describe(s, move), 1 / ratio, is_kept ? ", kept" : "");
    if (ratio > clear_loss) firth_turn_back(s->arena, move);
    s->result->tried++;
    if (is_kept) tunee->lead = move.name;
    tunee->has_gained |= is_kept;
    s->has_changes |= is_kept;
    return is_kept;
}

static void judge_places(searcher *s, moves some, const firth_candidate *candidate,
                         const firth_laps *laps) {
    int kept = 0;
    for (int i = 0; i < some.count; i++) {
        if (!judge(s, some.items[i], &laps[1 + i], some.count == 1)) continue;
        some.items[i].tunee->ratio = ratio_of(&laps[1 + i]);
        firth_take_offers(s->arena, some.items[i].tunee, candidate->offers);
        kept++;
    }
    if (some.count > 1) SAY(s, "%d changes tried, %d kept", some.count, kept);
}

/* If they fail together, each half is tried, to find those that are to blame. False once the time
 * is up. */
static bool try_moves(searcher *s, moves some) {
    firth_strings places = {0};
    for (int i = 0; s->search->goes_by_places && i < some.count; i++)
        FIRTH_PUSH(s->arena, places, some.items[i].tunee->place);
    const firth_schedule_file *file;
    firth_candidate *candidate;
    firth_laps *laps;
    firth_error why;
    firth_status status = write_file(s, some, &file, &why);
    if (status == FIRTH_OK) status = measure(s, file, places, &candidate, &laps, &why);
    if (status == FIRTH_CANCELLED) return false;
    if (status != FIRTH_OK && some.count > 1) {
        int half = some.count / 2;
        return try_moves(s, (moves){some.items, .count = half}) &&
               try_moves(s, (moves){some.items + half, .count = some.count - half});
    }
    if (status != FIRTH_OK) {
        s->result->tried++;
        drop(s, describe(s, some.items[0]), &why);
        return true;
    }
    if (!laps) return true;
    if (places.count) judge_places(s, some, candidate, laps);
    if (!places.count && judge(s, some.items[0], laps, true))
        follow(s, candidate);
    else
        discard(s, candidate);
    return true;
}

/* One for each kernel, or else one for the kernel that has had the fewest for its time. */
static moves next_moves(searcher *s) {
    moves some = {0};
    bool *is_asked = FIRTH_NEW_ARRAY(s->arena, bool, s->tunees.count);
    while (s->search->goes_by_places || !some.count) {
        int best = -1;
        double most = 0;
        for (int i = 0; i < s->tunees.count; i++) {
            const firth_tunee *tunee = s->tunees.items[i];
            double claim = tunee->share / (1 + tunee->moves);
            if (is_asked[i] || tunee->share < least_share || claim <= most) continue;
            best = i;
            most = claim;
        }
        if (best < 0) break;
        is_asked[best] = true;
        firth_move move;
        if (firth_next_move(s->arena, s->tunees.items[best], &move))
            FIRTH_PUSH(s->arena, some, move);
    }
    return some;
}

static bool has_time(const searcher *s) {
    return !is_interrupted(s) && now(s) + 0.7 * s->build_seconds < stop_of(s);
}

static void try_all(searcher *s) {
    while (has_time(s)) {
        moves some = next_moves(s);
        s->result->is_exhausted = !some.count;
        if (!some.count || !try_moves(s, some)) return;
    }
}

/* The beginning */

static firth_status measure_default(searcher *s, firth_error *error) {
    double start = now(s), end = s->search->end;
    firth_laps *laps;
    FIRTH_TRY(build(s, (firth_candidate){.file = s->search->plain}, end, &s->plain, error));
    FIRTH_TRY(race(s, (firth_heat){{s->plain, s->plain}, .fewest = 1}, end, &laps, error));
    s->result->plain_seconds = fmin(median_of(*laps, 0), median_of(*laps, 1));
    s->final_seconds = fmin(final_seconds, (end - start) / 10);
    follow(s, s->plain);
    return FIRTH_OK;
}

static firth_status try_earlier(searcher *s) {
    static const char what[] = "the file's earlier entries";
    firth_candidate *candidate;
    firth_laps *laps;
    firth_error why;
    firth_status status =
        measure(s, s->search->earlier, (firth_strings){0}, &candidate, &laps, &why);
    if (status == FIRTH_CANCELLED) return status;
    s->is_unsure = false;
    if (status != FIRTH_OK) {
        drop(s, what, &why);
        return FIRTH_OK;
    }
    if (!laps) return FIRTH_OK;
    s->has_changes = ratio_of(laps) < 1;
    SAY(s, "%s: %.2fx%s", what, 1 / ratio_of(laps), s->has_changes ? ", kept" : "");
    if (s->has_changes)
        follow(s, candidate);
    else
        discard(s, candidate);
    return FIRTH_OK;
}

/* Finds each kernel's share of the time. One that is not timed apart gets an even share. */
static firth_status profile(searcher *s, firth_error *error) {
    firth_candidate *watched;
    firth_laps *laps;
    firth_strings places = {0};
    FIRTH_EACH (tunee, s->tunees)
        FIRTH_PUSH(s->arena, places, (*tunee)->place);
    firth_candidate model = {s->leader->file, .is_watched = true};
    FIRTH_TRY(build(s, model, stop_of(s), &watched, error));
    FIRTH_TRY(race(s, (firth_heat){{watched, watched}, .fewest = 3, .places = places}, stop_of(s),
                   &laps, error));
    for (int i = 0; i < places.count; i++) {
        double share = median_of(laps[1 + i], 0) / fmax(median_of(laps[0], 0), 1e-9);
        s->tunees.items[i]->share =
            share > 0 || s->search->goes_by_places ? share : 1.0 / places.count / 2;
    }
    if (s->search->goes_by_places)
        follow(s, watched);
    else
        discard(s, watched);
    return FIRTH_OK;
}

/* The end */

/* What is saved is built as a user would build it, and checked once more. */
static firth_status confirm(searcher *s, firth_error *error) {
    firth_search_result *result = s->result;
    const firth_schedule_file *file;
    firth_candidate *best;
    firth_laps *laps;
    SAY(s, "confirming the best so far%s", is_interrupted(s) ? "; interrupt again to give up" : "");
    FIRTH_TRY(write_file(s, (moves){0}, &file, error));
    FIRTH_TRY(build(s, (firth_candidate){file, .is_final = true}, s->search->end, &best, error));
    FIRTH_TRY(race(s, (firth_heat){{s->plain, best}, s->final_seconds, .fewest = FEWEST_FINAL_LAPS},
                   s->search->end, &laps, error));
    result->plain_seconds = median_of(*laps, 0);
    result->tuned_seconds = result->plain_seconds * ratio_of(laps);
    result->verdict = wins(laps, 1, share_to_confirm) ? FIRTH_GAIN : FIRTH_NO_GAIN;
    if (result->verdict == FIRTH_GAIN) result->file = file;
    return FIRTH_OK;
}

static firth_status explore(searcher *s, firth_error *error) {
    FIRTH_TRY(measure_default(s, error));
    if (s->search->earlier && has_time(s)) FIRTH_TRY(try_earlier(s));
    if (has_time(s) && s->tunees.count > !s->search->goes_by_places) FIRTH_TRY(profile(s, error));
    try_all(s);
    return FIRTH_OK;
}

firth_status firth_run_search(firth_arena *arena, const firth_search *search,
                              firth_search_result *result, firth_error *error) {
    *result = (firth_search_result){FIRTH_UNDECIDED, .file = search->plain};
    searcher s = {arena, search, &search->track, result, .is_unsure = search->earlier};
    firth_status status = explore(&s, error);
    if (status != FIRTH_OK && status != FIRTH_CANCELLED) return status;
    if (s.has_changes) {
        status = confirm(&s, error);
        if (status != FIRTH_OK && status != FIRTH_CANCELLED) drop(&s, "the best so far", error);
    } else if (s.leader && !s.is_unsure && (result->tried || result->is_exhausted)) {
        result->verdict = s.tunees.count ? FIRTH_NO_GAIN : FIRTH_NO_CHOICES;
    }
    return FIRTH_OK;
}

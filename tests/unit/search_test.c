/* The search of `tune`, on a track whose clock and times are made up. */
#include "run/tune/search.h"

#include "base/random.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { KERNELS = 3, USUAL = 32 };

static const char *const kernels[KERNELS] = {"large", "small", "tiny"};
static const double weights[KERNELS] = {0.007, 0.003, 0.000001};
static const int tiles[] = {8, 16, USUAL, 64, 128};

typedef struct world {
    firth_arena *arena;
    int best[KERNELS];  /* each doubling away from this tile costs 20%; 0 if none matters */
    double noise;       /* of each time */
    double luck;        /* what a change seems to gain, until it is confirmed */
    int wrong, hanging; /* tiles of the first kernel, or 0 */
    double budget, interrupts[2];
    const char *earlier;
    bool goes_by_places;

    double clock;
    uint64_t seed;
    int builds, live, most_live, changes_of_tiny;
    firth_text said;
} world;

static int tile_in(const firth_schedule_file *file, int kernel) {
    FIRTH_EACH (entry, file->entries)
        if (strcmp(entry->title.owner, kernels[kernel]) == 0) return entry->choices.items[0].value;
    return USUAL;
}

static double now(void *data) {
    return ((const world *)data)->clock;
}

static int count_interruptions(void *data) {
    const world *w = data;
    int count = 0;
    for (int i = 0; i < 2; i++)
        count += w->interrupts[i] > 0 && w->interrupts[i] <= w->clock;
    return count;
}

static firth_status spend(world *w, double seconds, double deadline) {
    for (int i = 0; i < 2; i++)
        if (w->interrupts[i] > w->clock) deadline = fmin(deadline, w->interrupts[i]);
    bool is_late = w->clock + seconds > deadline;
    w->clock = is_late ? fmax(w->clock, deadline) : w->clock + seconds;
    return is_late ? FIRTH_CANCELLED : FIRTH_OK;
}

static firth_status build(void *data, firth_candidate *candidate, double deadline,
                          firth_error *error) {
    world *w = data;
    w->builds++;
    if (++w->live > w->most_live) w->most_live = w->live;
    w->changes_of_tiny += tile_in(candidate->file, 2) != USUAL;
    FIRTH_TRY(spend(w, tile_in(candidate->file, 0) == w->hanging ? HUGE_VAL : 1, deadline));
    if (tile_in(candidate->file, 0) == w->wrong)
        return firth_fail(error, FIRTH_NOWHERE, FIRTH_BAD_INPUT, "y differs");
    for (int k = 0; k < KERNELS; k++) {
        int tile = tile_in(candidate->file, k);
        firth_offer offer = {{"k.c", kernels[k], NULL}, kernels[k], "tile", USUAL, tile,
                             .is_set = tile != USUAL};
        for (int i = 0; i < FIRTH_COUNT(tiles); i++)
            FIRTH_PUSH(w->arena, offer.values, tiles[i]);
        FIRTH_PUSH(w->arena, candidate->offers, offer);
    }
    return FIRTH_OK;
}

static void discard(void *data, const firth_candidate *candidate) {
    (void)candidate;
    ((world *)data)->live--;
}

static double time_of(world *w, const firth_candidate *candidate, int kernel) {
    int tile = tile_in(candidate->file, kernel), best = w->best[kernel];
    double seconds = weights[kernel] * (1 + (best ? 0.2 * fabs(log2((double)tile / best)) : 0));
    if (tile != USUAL && !candidate->is_final) seconds *= 1 - w->luck;
    return seconds * (1 + w->noise * (2 * firth_next_uniform(&w->seed) - 1));
}

static firth_status race(void *data, const firth_heat *heat, double deadline, firth_laps *laps,
                         firth_error *error) {
    world *w = data;
    (void)error;
    for (int i = 0; i <= heat->places.count; i++)
        laps[i].count = FIRTH_MOST_LAPS;
    for (int turn = 0; turn < 2 * FIRTH_MOST_LAPS; turn++)
        for (int k = 0; k < KERNELS; k++) {
            double seconds = time_of(w, heat->runners[turn % 2], k);
            for (int i = 0; i <= heat->places.count; i++)
                if (i == 0 || strcmp(heat->places.items[i - 1], kernels[k]) == 0)
                    laps[i].seconds[turn % 2][turn / 2] += seconds;
        }
    return spend(w, fmax(heat->seconds, 0.05), deadline);
}

static void say(void *data, const char *line) {
    firth_print(&((world *)data)->said, "%s\n", line);
}

static const firth_schedule_file *parse(firth_arena *arena, const char *entries) {
    const firth_schedule_file *file;
    firth_error error;
    firth_bytes text = firth_bytes_of(firth_format(arena, "%s%s", firth_schedule_heading, entries));
    assert_int_equal(firth_parse_schedule(arena, "k.schedule", text, &file, &error), FIRTH_OK);
    return file;
}

typedef struct outcome {
    firth_search_result result;
    int tiles[KERNELS];
    char said[4096];
} outcome;

typedef struct trial {
    world *world;
    outcome outcome;
} trial;

static firth_status search_in(firth_arena *arena, void *data, firth_error *error) {
    trial *t = data;
    world *w = t->world;
    w->arena = w->said.arena = arena;
    firth_search search = {{now, count_interruptions, build, discard, race, say, w},
                           parse(arena, ""),
                           w->earlier ? parse(arena, w->earlier) : NULL,
                           w->goes_by_places,
                           w->budget};
    FIRTH_TRY(firth_run_search(arena, &search, &t->outcome.result, error));
    for (int k = 0; k < KERNELS; k++)
        t->outcome.tiles[k] = tile_in(t->outcome.result.file, k);
    snprintf(t->outcome.said, sizeof t->outcome.said, "%s", firth_string(&w->said));
    return FIRTH_OK;
}

static outcome search(world *w) {
    trial t = {.world = w};
    firth_error error;
    if (w->budget == 0) w->budget = 100;
    assert_int_equal(firth_with_arena(search_in, &t, &error), FIRTH_OK);
    assert_true(w->clock <= w->budget);
    assert_true(w->most_live <= 4);
    return t.outcome;
}

static void assert_tiles(outcome o, firth_search_verdict verdict, int large, int small) {
    assert_int_equal(o.result.verdict, verdict);
    assert_int_equal(o.tiles[0], large);
    assert_int_equal(o.tiles[1], small);
    assert_int_equal(o.tiles[2], USUAL);
}

static void finds_each_kernels_best(void **state) {
    (void)state;
    int builds[2];
    for (int by_places = 0; by_places < 2; by_places++) {
        world w = {.best = {128, 8, 8}, .noise = 0.02, .goes_by_places = by_places};
        outcome o = search(&w);
        assert_tiles(o, FIRTH_GAIN, 128, 8);
        assert_true(o.result.is_exhausted);
        assert_float_equal(o.result.plain_seconds / o.result.tuned_seconds, 1.4, 0.05);
        assert_int_equal(w.changes_of_tiny, 0);
        builds[by_places] = w.builds;
    }
    assert_true(builds[1] < builds[0]);
}

static void saves_no_luck(void **state) {
    (void)state;
    outcome o = search(&(world){.luck = 0.2});
    assert_non_null(strstr(o.said, "kept"));
    assert_tiles(o, FIRTH_NO_GAIN, USUAL, USUAL);
}

static void saves_no_loss_in_noise(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 200; seed++) {
        world w = {.best = {USUAL, USUAL}, .noise = 0.4, .seed = seed, .goes_by_places = seed % 2};
        assert_tiles(search(&w), FIRTH_NO_GAIN, USUAL, USUAL);
    }
}

static void drops_what_differs_or_hangs(void **state) {
    (void)state;
    for (int by_places = 0; by_places < 2; by_places++) {
        outcome o = search(
            &(world){.best = {128, 8}, .wrong = 128, .hanging = 16, .goes_by_places = by_places});
        assert_tiles(o, FIRTH_GAIN, 64, 8);
        assert_non_null(strstr(o.said, "large: tile=128: dropped: y differs"));
        assert_non_null(strstr(o.said, "large: tile=16: dropped: it did not finish"));
        assert_null(strstr(o.said, "small: tile=8: dropped"));
    }
}

static void keeps_to_any_budget(void **state) {
    (void)state;
    int gains = 0;
    for (int halves = 1; halves < 40; halves++) {
        world w = {.best = {64, 8}, .budget = halves / 2.0, .goes_by_places = halves % 2};
        outcome o = search(&w);
        gains += o.result.verdict == FIRTH_GAIN;
        if (strstr(o.said, "kept")) assert_int_equal(o.result.verdict, FIRTH_GAIN);
        if (halves < 4) assert_tiles(o, FIRTH_UNDECIDED, USUAL, USUAL);
    }
    assert_true(gains > 10);
}

static void confirms_the_best_so_far_when_interrupted(void **state) {
    (void)state;
    world w = {.best = {128, 8}, .interrupts = {5}};
    assert_tiles(search(&w), FIRTH_GAIN, 64, USUAL);
    assert_true(w.clock < 8);
    assert_tiles(search(&(world){.best = {128, 8}, .interrupts = {5, 5.5}}), FIRTH_UNDECIDED, USUAL,
                 USUAL);
}

static void starts_from_earlier_entries_if_they_are_faster(void **state) {
    (void)state;
    const char *earlier = "---\nsource: k.c\nfunction: large\nchoices:\n  tile: 128\n";
    assert_tiles(search(&(world){.best = {128}, .earlier = earlier, .interrupts = {2.5}}),
                 FIRTH_GAIN, 128, USUAL);
    assert_tiles(search(&(world){.best = {USUAL}, .earlier = earlier}), FIRTH_NO_GAIN, USUAL,
                 USUAL);
    assert_tiles(search(&(world){.best = {128}, .earlier = earlier, .interrupts = {1.5}}),
                 FIRTH_UNDECIDED, USUAL, USUAL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_each_kernels_best),
        cmocka_unit_test(saves_no_luck),
        cmocka_unit_test(saves_no_loss_in_noise),
        cmocka_unit_test(drops_what_differs_or_hangs),
        cmocka_unit_test(keeps_to_any_budget),
        cmocka_unit_test(confirms_the_best_so_far_when_interrupted),
        cmocka_unit_test(starts_from_earlier_entries_if_they_are_faster),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

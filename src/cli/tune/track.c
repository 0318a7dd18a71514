#include "cli/tune/track.h"

#include "base/draft.h"
#include "base/scratch_folder.h"
#include "cli/report/report.h"
#include "cli/watch/recording.h"
#include "driver/cache/folder.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(2 * FIRTH_MOST_LAPS <= FIRTH_MOST_ROUNDS, "each runner's lap is a recorded round");

typedef struct timed_laps {
    firth_laps laps;
    int calls; /* of each runner, in a lap */
} timed_laps;

typedef struct ground {
    firth_arena *arena;
    const firth_tuning_subject *subject;
    firth_interruptions *interruptions;
    const char *folder;
    int builds;
    double start;
    FIRTH_LIST(firth_key) known; /* the code of the functions that have been tried */
    firth_key *key;              /* shared with the building process */
    timed_laps *timed;           /* and with the racing one */
} ground;

static firth_recipe recipe_of(const firth_candidate *candidate) {
    return (firth_recipe){candidate->file,
                          .watch = candidate->is_watched ? FIRTH_WATCH_TIMES : FIRTH_UNWATCHED,
                          .cache = candidate->folder};
}

static firth_status supervise(const ground *g, firth_arena_work *work, void *data, double deadline,
                              firth_error *error) {
    const firth_signature *signature = g->subject->values->signature;
    firth_isolated task = {work,
                           data,
                           signature->name,
                           signature->location,
                           .is_quiet = true,
                           .advice = "",
                           .interruptions = g->interruptions};
    firth_arena *scratch = firth_child_arena(g->arena);
    firth_status status = firth_supervise(scratch, &task, deadline, error);
    firth_release(scratch);
    return status;
}

/* Offers pass to the parent as a file of words, each of which ends with NUL. */

static void put_word(firth_text *out, const char *word) {
    firth_print(out, "%s%c", word ? word : "", 0);
}

static const char *take_word(const char **at) {
    const char *word = *at;
    *at += strlen(word) + 1;
    return *word ? word : NULL;
}

static int take_number(const char **at) {
    return (int)strtol(take_word(at), NULL, 10);
}

/* A node's choices go in its own entry, since its kernels change with them. */
static void put_offers(firth_text *out, const firth_tuning_subject *subject,
                       const firth_topic *topic) {
    firth_title title = topic->title;
    firth_location at = topic->location;
    const firth_model_file *model = subject->request->model;
    if (!title.owner || (!model && strcmp(title.owner, subject->values->signature->name) != 0))
        return;
    if (model && at.node) at.file = model->path;
    FIRTH_EACH (question, topic->questions) {
        const char *words[] = {title.source, title.owner, model ? NULL : title.kernel,
                               firth_format_place(out->arena, at), question->name};
        for (int i = 0; i < FIRTH_COUNT(words); i++)
            put_word(out, words[i]);
        firth_print(out, "%d%c%d%c%d%c%d%c", question->usual, 0, question->answer, 0,
                    question->setting != NULL, 0, question->offered.count, 0);
        FIRTH_EACH (value, question->offered)
            firth_print(out, "%d%c", *value, 0);
    }
}

static firth_offer take_offer(firth_arena *arena, const char **at) {
    firth_offer offer = {0};
    const char **words[] = {&offer.title.source, &offer.title.owner, &offer.title.kernel,
                            &offer.place, &offer.name};
    for (int i = 0; i < FIRTH_COUNT(words); i++)
        *words[i] = take_word(at);
    offer.usual = take_number(at);
    offer.answer = take_number(at);
    offer.is_set = take_number(at);
    for (int count = take_number(at); count > 0; count--)
        FIRTH_PUSH(arena, offer.values, take_number(at));
    return offer;
}

static const char *offers_path(firth_arena *arena, const firth_candidate *candidate) {
    return firth_format(arena, "%s/offers", candidate->folder);
}

/* Building */

typedef struct building {
    const ground *ground;
    const firth_candidate *candidate;
} building;

static bool is_repeat(const ground *g, const firth_candidate *candidate) {
    if (g->subject->request->model || candidate->is_watched || candidate->is_final) return false;
    FIRTH_EACH (key, g->known)
        if (firth_is_same_key(*key, *g->key)) return true;
    return false;
}

/* A compiler that is killed leaves its temporary files. */
static firth_status build_here(firth_arena *arena, void *data, firth_error *error) {
    const building *b = data;
    const ground *g = b->ground;
    firth_survey survey = {arena, .forgives_unasked = !b->candidate->is_final};
    firth_recipe recipe = recipe_of(b->candidate);
    recipe.survey = &survey;
    if (setenv("TMPDIR", recipe.cache, true) != 0)
        return firth_fail_errno(error, NULL, "set TMPDIR");
    if (!g->subject->request->model)
        FIRTH_TRY(firth_prepare_recipe(g->subject, &recipe, g->key, error));
    if (is_repeat(g, b->candidate)) return FIRTH_OK;
    FIRTH_TRY(firth_try_recipe(g->subject, &recipe, firth_format(arena, "%s/expected", g->folder),
                               error));
    firth_text offers = {.arena = arena};
    FIRTH_EACH (topic, survey.topics)
        put_offers(&offers, g->subject, topic);
    return firth_write_file(arena, offers_path(arena, b->candidate), 1,
                            &(firth_bytes){firth_string(&offers), offers.length}, error);
}

static firth_status build(void *data, firth_candidate *candidate, double deadline,
                          firth_error *error) {
    ground *g = data;
    candidate->folder = firth_format(g->arena, "%s/%d", g->folder, ++g->builds);
    FIRTH_TRY(firth_require_private_folder(g->arena, candidate->folder, error));
    FIRTH_TRY(supervise(g, build_here, &(building){g, candidate}, deadline, error));
    candidate->is_repeat = is_repeat(g, candidate);
    if (candidate->is_repeat) return FIRTH_OK;
    FIRTH_PUSH(g->arena, g->known, *g->key);
    firth_text offers;
    FIRTH_TRY(firth_read_file(g->arena, offers_path(g->arena, candidate), &offers, error));
    for (const char *at = firth_string(&offers), *end = at + offers.length; at < end;)
        FIRTH_PUSH(g->arena, candidate->offers, take_offer(g->arena, &at));
    return FIRTH_OK;
}

static void discard(void *data, const firth_candidate *candidate) {
    (void)data;
    firth_remove_tree(candidate->folder);
}

/* Racing */

typedef struct racing {
    const ground *ground;
    const firth_heat *heat;
} racing;

static firth_status time_call(const firth_race *race, int runner, firth_listening keeps,
                              double *seconds, firth_error *error) {
    race->reset(race->data);
    firth_the_recording()->keeps = keeps;
    double start = firth_now();
    FIRTH_TRY(race->run(race->data, runner, error));
    *seconds += firth_now() - start;
    return FIRTH_OK;
}

static bool is_far_behind(const firth_laps *laps) {
    for (int i = 0; i < laps->count; i++)
        if (laps->seconds[1][i] < 1.25 * laps->seconds[0][i]) return false;
    return laps->count >= 3;
}

/* Each runner starts with a call that does not count, unless calls are long. It would pay for the
 * caches and the sleeping threads that the other has left. */
static firth_status run_lap(const firth_race *race, timed_laps *timed, bool warms,
                            firth_error *error) {
    int lap = timed->laps.count++;
    for (int turn = 0; turn < 2; turn++) {
        int runner = (turn + lap) % 2;
        firth_listening keeps = {.times = true, .round = 2 * lap + runner};
        double seconds = 0;
        if (warms) FIRTH_TRY(time_call(race, runner, (firth_listening){0}, &(double){0}, error));
        for (int call = 0; call < timed->calls; call++)
            FIRTH_TRY(time_call(race, runner, keeps, &seconds, error));
        timed->laps.seconds[runner][lap] = seconds / timed->calls;
    }
    return FIRTH_OK;
}

static firth_status run_laps(firth_arena *arena, const firth_race *race, void *data,
                             firth_error *error) {
    static const double warming_seconds = 0.02;
    (void)arena;
    const racing *r = data;
    const firth_heat *heat = r->heat;
    timed_laps *timed = r->ground->timed;
    double start = firth_now(), pair = HUGE_VAL, ignored = 0;
    do {
        double before = firth_now();
        for (int runner = 0; runner < 2; runner++)
            FIRTH_TRY(time_call(race, runner, (firth_listening){0}, &ignored, error));
        pair = fmin(pair, firth_now() - before);
    } while (firth_now() < start + warming_seconds);
    timed->calls = (int)fmax(1, heat->seconds / FIRTH_MOST_LAPS / fmax(pair, 1e-7));
    const firth_laps *laps = &timed->laps;
    for (start = firth_now(); laps->count < FIRTH_MOST_LAPS;) {
        FIRTH_TRY(run_lap(race, timed, pair < 2 * firth_long_call, error));
        if (laps->count >= heat->fewest && firth_now() > start + 1.5 * heat->seconds) break;
        if (heat->may_give_up && is_far_behind(laps)) break;
    }
    return FIRTH_OK;
}

static firth_status race_here(firth_arena *arena, void *data, firth_error *error) {
    (void)arena;
    const racing *r = data;
    const firth_recipe recipes[] = {recipe_of(r->heat->runners[0]), recipe_of(r->heat->runners[1])};
    return firth_race_recipes(r->ground->subject, recipes, run_laps, data, error);
}

static void gather_places(const ground *g, firth_strings places, firth_laps *laps) {
    const firth_recording *recording = firth_the_recording();
    firth_arena *scratch = firth_child_arena(g->arena);
    int count = g->timed->laps.count;
    for (int i = 0; i < places.count; i++)
        laps[i].count = count;
    for (int site = 0; site < recording->site_count; site++) {
        if (firth_recorded_site(site).kind != FIRTH_SITE_KERNEL) continue;
        const char *place = firth_format_place(scratch, firth_recorded_site(site).location);
        for (int i = 0; i < places.count; i++) {
            if (strcmp(places.items[i], place) != 0) continue;
            for (int round = 0; round < 2 * count; round++)
                laps[i].seconds[round % 2][round / 2] +=
                    recording->sites[site].seconds[round] / g->timed->calls;
        }
    }
    firth_release(scratch);
}

static firth_status race(void *data, const firth_heat *heat, double deadline, firth_laps *laps,
                         firth_error *error) {
    const ground *g = data;
    *g->timed = (timed_laps){0};
    firth_clear_recording();
    FIRTH_TRY(supervise(g, race_here, &(racing){g, heat}, deadline, error));
    *laps = g->timed->laps;
    gather_places(g, heat->places, laps + 1);
    return FIRTH_OK;
}

/* The rest */

static double now(void *data) {
    (void)data;
    return firth_now();
}

static int count_interruptions(void *data) {
    return firth_count_interruptions(((const ground *)data)->interruptions);
}

static void say(void *data, const char *line) {
    fprintf(stderr, "%6.1f s  %s\n", firth_now() - ((const ground *)data)->start, line);
}

firth_status firth_open_track(const firth_tuning_subject *subject,
                              firth_interruptions *interruptions, double start, firth_track *track,
                              firth_error *error) {
    const firth_request *r = subject->request;
    firth_arena *arena = r->job.arena;
    ground *g = FIRTH_NEW(arena, ground);
    *g = (ground){arena, subject, interruptions, .start = start};
    firth_cache cache;
    void *shared;
    FIRTH_TRY(firth_open_cache(arena, &cache, error));
    FIRTH_TRY(firth_scratch_folder(arena, cache.folder, &g->folder, error));
    FIRTH_TRY(firth_open_recording(arena, r->model ? r->model->path : NULL, error));
    FIRTH_TRY(firth_share(arena, sizeof *g->timed, &shared, error));
    g->timed = shared;
    FIRTH_TRY(firth_share(arena, sizeof *g->key, &shared, error));
    g->key = shared;
    *track = (firth_track){now, count_interruptions, build, discard, race, say, g};
    return FIRTH_OK;
}

/* What makes two runs the same, so that one may resume the other or train beside it. Checkpoints
 * keep these names, texts and hashes (docs/formats.md), so none of them may change, and a setting
 * that a later release adds is noted only where it is not at its default. */
#include "train/trainer.h"

#include "data/words.h"
#include "driver/model.h"
#include "front/onnx/weights/inventory.h"
#include "run/data.h"
#include "train/summing.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

#define SETTING "setting: "
#define TUNING "tuning: " /* a setting that may be changed on purpose */
#define WORDS "list of words of "

static void add_setting(firth_trainer *t, const char *kind, const char *name, const char *text) {
    const char *key = firth_format(t->arena, "%s%s", kind, firth_as_utf8(t->arena, name));
    FIRTH_PUSH(t->arena, t->settings,
               (firth_saved_note){key, .text = firth_as_utf8(t->arena, text)});
}

static void tune(firth_trainer *t, const char *name, const char *text) {
    add_setting(t, TUNING, name, text);
}

static void note(firth_trainer *t, const char *name, const char *text) {
    add_setting(t, SETTING, name, text);
}

/* With the fewest digits that tell it from its neighbours. */
static const char *show_real(firth_arena *arena, double value) {
    const char *text = firth_format(arena, "%.15g", value);
    return strtod(text, NULL) == value ? text : firth_format(arena, "%.17g", value);
}

static const char *show_hash(firth_arena *arena, uint64_t hash) {
    return firth_format(arena, "hash %016llx", (unsigned long long)hash);
}

static const char *show_all(firth_arena *arena, firth_strings words) {
    return words.count ? firth_join(arena, words) : "none";
}

/* As the user gave it, before Firth has edited it: its fingerprint, and then its tensors. */
static firth_status hash_model(firth_arena *arena, const firth_model_file *file, uint64_t *hash,
                               firth_error *error) {
    const firth_onnx_model *model;
    firth_inventory *inventory = firth_new_inventory(arena);
    FIRTH_TRY(firth_read_model(arena, file, &model, error));
    FIRTH_TRY(firth_take_inventory(inventory, model, error));
    *hash = inventory->fingerprint[0];
    FIRTH_EACH (tensor, inventory->tensors)
        *hash = XXH3_64bits_withSeed((*tensor)->elements.start, (*tensor)->elements.length, *hash);
    return FIRTH_OK;
}

/* A new perceptron, which comes last, is known by its settings instead. */
static firth_status note_models(firth_trainer *t, const firth_training *given, firth_error *error) {
    firth_arena *scratch = firth_child_arena(t->arena);
    firth_strings hashes = {0};
    for (int i = 0; i < t->job.models.count - (given->mlp != NULL); i++) {
        uint64_t hash;
        FIRTH_TRY(hash_model(scratch, &t->job.models.items[i], &hash, error));
        FIRTH_PUSH(t->arena, hashes, show_hash(t->arena, hash));
        firth_release(scratch);
    }
    note(t, "model", show_all(t->arena, hashes));
    if (given->mlp)
        note(t, "mlp",
             firth_format(t->arena, "%s with %s and dropout %s", given->mlp,
                          given->activation ? given->activation : "relu",
                          show_real(t->arena, given->dropout)));
    return FIRTH_OK;
}

static firth_status note_sources(firth_trainer *t, firth_error *error) {
    firth_strings c_files = {0};
    FIRTH_EACH (path, t->job.options.sources.paths) {
        firth_text file;
        FIRTH_TRY(firth_read_file(t->arena, *path, &file, error));
        FIRTH_PUSH(t->arena, c_files, show_hash(t->arena, XXH3_64bits(file.bytes, file.length)));
    }
    note(t, "C code", show_all(t->arena, c_files));
    note(t, "macros", show_all(t->arena, t->job.options.sources.defines));
    note(t, "entry", show_all(t->arena, t->job.options.entries));
    note(t, "prediction", show_all(t->arena, t->job.options.only));
    return FIRTH_OK;
}

static void note_words(firth_trainer *t, const char *name) {
    firth_legend all = firth_gather_words(t->arena, t->frame, name);
    uint64_t hash = 0;
    FIRTH_EACH (words, all)
        FIRTH_EACH (word, *words)
            hash = XXH3_64bits_withSeed(*word, strlen(*word), hash);
    if (all.count) note(t, firth_format(t->arena, WORDS "'%s'", name), show_hash(t->arena, hash));
}

static void note_data(firth_trainer *t) {
    firth_arena *arena = t->arena;
    const firth_frame *frames[] = {t->frame, t->validation};
    const char *names[] = {"number of training rows", "number of validation rows"};
    for (int i = 0; i < FIRTH_COUNT(frames); i++)
        note(t, names[i],
             firth_format(arena, "%lld", frames[i] ? (long long)firth_row_count(frames[i]) : 0));
    FIRTH_EACH (name, t->names) {
        firth_transforms maps = {0};
        if (t->frame) maps = firth_list_transforms(arena, t->frame, *name);
        firth_strings texts = {0};
        FIRTH_EACH (map, maps)
            FIRTH_PUSH(arena, texts, map->text);
        note(t, firth_format(arena, "maps of '%s'", *name), show_all(arena, texts));
        note_words(t, *name);
    }
    FIRTH_EACH (constant, t->recipe.constants) {
        const firth_array *a = &constant->array;
        note(t, firth_format(arena, "constant '%s'", constant->name),
             a->shape.rank ? show_hash(arena, XXH3_64bits(a->elements, firth_array_size(a)))
                           : show_real(arena, (double)firth_get_real(a, 0)));
    }
}

static void note_rules(firth_trainer *t) {
    static const char *const optimisers[] = {"sgd", "adam", "adamw"}, *const schedules[] = {
                                                                          "constant", "cosine",
                                                                          "linear", "step"};
    const firth_training *s = &t->training;
    firth_arena *arena = t->arena;
    note(t, "loss", t->recipe.loss);
    note(t, "choice of weights", show_all(arena, t->recipe.learn));
    note(t, "batch", firth_format(arena, "%lld", (long long)s->batch));
    note(t, "seed", firth_format(arena, "%llu", (unsigned long long)s->seed));
    note(t, "optimiser", optimisers[s->optimizer]);
    tune(t, "learning rate", show_real(arena, s->lr));
    tune(t, "weight decay", show_real(arena, s->weight_decay));
    tune(t, "momentum", show_real(arena, firth_momentum_of(s)));
    tune(t, "second beta", show_real(arena, s->betas[1]));
    tune(t, "epsilon", show_real(arena, s->epsilon));
    tune(t, "clipping", show_real(arena, s->clip));
    tune(t, "schedule",
         s->lr_schedule == FIRTH_LR_STEP
             ? firth_format(arena, "times %s every %lld steps", show_real(arena, s->lr_factor),
                            (long long)s->lr_period)
             : schedules[s->lr_schedule]);
    tune(t, "warm-up", firth_format(arena, "%lld", (long long)s->warmup));
}

firth_status firth_note_settings(firth_trainer *t, const firth_training *given,
                                 const firth_training_extras *extras, firth_error *error) {
    FIRTH_TRY(note_models(t, given, error));
    FIRTH_TRY(note_sources(t, error));
    note_rules(t);
    note_data(t);
    FIRTH_EACH (circumstance, extras->circumstances)
        note(t, circumstance->name, circumstance->value);
    return FIRTH_OK;
}

firth_status firth_compare_settings(firth_arena *arena, const firth_trainer *t,
                                    const firth_checkpoint *checkpoint, firth_error *error) {
    const firth_saved_notes lists[] = {t->settings, checkpoint->notes};
    for (int i = 0; i < FIRTH_COUNT(lists); i++)
        FIRTH_EACH (each, lists[i]) {
            bool is_tuning = strncmp(each->key, TUNING, strlen(TUNING)) == 0;
            if (is_tuning ? t->training.retune : strncmp(each->key, SETTING, strlen(SETTING)) != 0)
                continue;
            const char *now = firth_find_note(t->settings, each->key),
                       *then = firth_find_note(checkpoint->notes, each->key);
            bool is_optional = strncmp(each->key, SETTING WORDS, strlen(SETTING WORDS)) == 0;
            if (then ? now && strcmp(now, then) == 0 : is_optional) continue;
            return firth_fail(error, firth_in_file(checkpoint->path), FIRTH_BAD_INPUT,
                              "it is of another run: the %s was %s, and is now %s%s",
                              firth_printable(arena, strchr(each->key, ' ') + 1),
                              then ? firth_printable(arena, then) : "not given",
                              now ? firth_printable(arena, now) : "not given",
                              is_tuning ? "; --retune allows that" : "");
        }
    return FIRTH_OK;
}

/* Ranks */

/* Gives each rank all ranks' hashes, cut to what a double holds. */
static firth_status exchange(firth_trainer *t, uint64_t hash, firth_error *error) {
    const firth_ranks *ranks = &t->training.ranks;
    for (int rank = 0; rank < ranks->count; rank++)
        t->by_rank[rank] = rank == ranks->rank ? (double)(hash >> 12) : 0;
    return firth_sum_now(t->peers, t->by_rank, ranks->count, error);
}

firth_status firth_check_ranks_agree(firth_trainer *t, firth_error *error) {
    if (!t->peers) return FIRTH_OK;
    FIRTH_TRY(firth_fetch_state(&t->learner, error));
    uint64_t hash =
        XXH3_64bits_withSeed(t->learner.weights, (size_t)t->learner.block_bytes,
                             (uint64_t)t->standing.steps ^ (uint64_t)t->all_steps << 32);
    FIRTH_EACH (setting, t->settings)
        hash = XXH3_64bits_withSeed(setting->text, strlen(setting->text), hash);
    FIRTH_TRY(exchange(t, hash, error));
    for (int rank = 1; rank < t->training.ranks.count; rank++)
        if (t->by_rank[rank] != t->by_rank[0])
            return firth_refuse_training(
                error, "rank %d has other settings, data or weights than rank 0", rank);
    return FIRTH_OK;
}

firth_status firth_find_host_leader(firth_trainer *t, bool *leads, firth_error *error) {
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    FIRTH_TRY(exchange(t, XXH3_64bits(host, strlen(host)), error));
    *leads = true;
    for (int rank = 0; rank < t->training.ranks.rank; rank++)
        *leads &= t->by_rank[rank] != t->by_rank[t->training.ranks.rank];
    return FIRTH_OK;
}

/* Opening and inspecting a trainer. */
#include "train/trainer.h"

#include "data/words.h"
#include "driver/derived.h"
#include "driver/model_words.h"
#include "run/compiler_thread.h"
#include "run/data.h"
#include "run/module.h"
#include "train/summing.h"

#include <stdlib.h>
#include <string.h>

typedef struct opening {
    const firth_config *config;
    const firth_training *training;
    firth_training_extras extras;
    firth_progress progress;
    firth_trainer *trainer;
} opening;

/* Before compiling */

static firth_status prepare(firth_arena *arena, void *data, firth_error *error) {
    opening *o = data;
    firth_trainer *t = o->trainer;
    t->arena = t->job.arena = arena;
    FIRTH_TRY(firth_take_config(&t->job, o->config, error));
    if (o->config->target == FIRTH_TARGET_INTERP ||
        firth_has_derivative(&t->job.options.derivative))
        return firth_refuse_training(error, "training takes no interpreter and no derivative");
    FIRTH_TRY(firth_take_training(t, o->training, error));
    t->recipe.optional_constants = o->extras.optional_constants;
    FIRTH_TRY(firth_note_settings(t, o->training, &o->extras, error));
    FIRTH_EACH (model, t->job.models)
        FIRTH_TRY(firth_normalise_model(arena, model, error));
    t->elements = FIRTH_NEW_ARRAY(arena, const void *, t->columns.count);
    t->by_rank = FIRTH_NEW_ARRAY(arena, double, t->training.ranks.count);
    return t->recipe.has_peers ? firth_open_sums(arena, &t->training.ranks, &t->peers, error)
                               : FIRTH_OK;
}

/* Compiling */

/* A whole set of labels that the model knows none of is a new task, and no slip of spelling. */
static bool has_new_labels(const firth_trainer *t, const firth_column_info *target,
                           const firth_model_words *trained) {
    int64_t room = t->learner.classes ? t->learner.classes : 2;
    if (!t->learner.counts_hits || target->class_count != room || trained->fields.count ||
        trained->legend.count != 1)
        return false;
    for (int i = 0; i < target->class_count; i++)
        if (firth_has_string(*trained->legend.items, firth_as_utf8(t->arena, target->classes[i])))
            return false;
    return true;
}

static firth_status renumber_column(firth_trainer *t, const firth_metadata *metadata, int index,
                                    firth_error *error) {
    firth_column_info *column = &t->columns.items[index];
    bool is_target = index == t->recipe.columns.count;
    const char *port = is_target ? t->learner.prediction : column->name;
    firth_model_words trained;
    FIRTH_TRY(firth_find_model_words(t->arena, metadata, port, &trained, error));
    if (is_target && has_new_labels(t, column, &trained)) return FIRTH_OK;
    FIRTH_TRY(firth_renumber_in_frame(t->frame, column->name, trained.legend, error));
    const firth_column_info *renumbered = firth_column_named(t->frame, column->name);
    column->classes = renumbered->classes;
    column->class_count = renumbered->class_count;
    return t->validation
               ? firth_renumber_in_frame(t->validation, column->name, trained.legend, error)
               : FIRTH_OK;
}

/* A model that is trained further keeps the numbers of its words. */
static firth_status take_model_words(firth_trainer *t, firth_error *error) {
    if (!t->learner.entry || !t->frame) return FIRTH_OK;
    firth_metadata metadata;
    FIRTH_TRY(firth_read_metadata(t->arena, t->learner.entry, &metadata, error));
    for (int column = 0; column < t->columns.count; column++)
        FIRTH_TRY(renumber_column(t, &metadata, column, error));
    return FIRTH_OK;
}

static firth_status check_classes(const firth_trainer *t, firth_error *error) {
    const firth_column_info *target = &t->columns.items[t->recipe.columns.count];
    int count = target->class_count;
    int64_t outputs = t->learner.classes;
    if (!t->frame || !t->learner.counts_hits || count <= (outputs ? outputs : 2)) return FIRTH_OK;
    firth_strings classes = {(const char **)target->classes, count, count};
    return firth_refuse_training(
        error, "'%s' has %d classes (%s), but %s; %s", target->name, count,
        firth_printable(t->arena, firth_join(t->arena, classes)),
        outputs ? firth_format(t->arena, "the model has %lld outputs", (long long)outputs)
                : "this loss is for two",
        outputs ? "it needs one for each" : "give the loss cross-entropy");
}

static firth_status cast_column(firth_trainer *t, firth_frame *frame, int column,
                                firth_error *error) {
    const char *name = t->columns.items[column].name;
    firth_dtype dtype = firth_dtype_at(t, column);
    bool has_labels = column == t->recipe.columns.count && t->learner.classes;
    if (!frame || (!has_labels && firth_column_named(frame, name)->dtype == dtype)) return FIRTH_OK;
    const char *map = has_labels
                          ? firth_format(t->arena, "labels:%lld", (long long)t->learner.classes)
                          : firth_format(t->arena, "cast:%s", firth_name_dtype(dtype));
    return firth_add_maps(frame, name, name, map, NULL, error);
}

static void list_learned(firth_trainer *t) {
    FIRTH_EACH (trained, t->learner.trained) {
        firth_array array = firth_array_over(firth_dtype_of(trained->type), &trained->shape,
                                             t->learner.resident.weights + trained->offset);
        firth_learned learned = {trained->model->name, trained->name, firth_data_of(&array), {0}};
        array.elements = t->learner.resident.gradients + trained->offset;
        if (!trained->is_statistic) learned.gradient = firth_data_of(&array);
        learned.value.device = t->learner.device;
        if (!trained->is_statistic) learned.gradient.device = t->learner.device;
        FIRTH_PUSH(t->arena, t->learned, learned);
    }
}

static firth_status compile(firth_arena *arena, void *data, firth_error *error) {
    opening *o = data;
    firth_trainer *t = o->trainer;
    t->arena = t->job.arena = arena;
    t->job.progress = o->progress;
    FIRTH_TRY(firth_parse_sources(&t->job, error));
    FIRTH_TRY(firth_make_learner(&t->job, &t->recipe, &t->learner, error));
    t->job.progress = (firth_progress){0};
    FIRTH_TRY(take_model_words(t, error));
    FIRTH_TRY(check_classes(t, error));
    FIRTH_TRY(firth_store_maps(t, error));
    for (int column = 0; column < t->columns.count; column++) {
        FIRTH_TRY(cast_column(t, t->frame, column, error));
        FIRTH_TRY(cast_column(t, t->validation, column, error));
    }
    list_learned(t);
    return FIRTH_OK;
}

/* The two stages are apart so that the ranks meet on the caller's thread. */

static firth_status prepare_to_keep(void *data, firth_progress progress, firth_error *error) {
    (void)progress;
    return firth_keep_arena(prepare, data, &((opening *)data)->trainer->kept[0], error);
}

static firth_status compile_to_keep(void *data, firth_progress progress, firth_error *error) {
    opening *o = data;
    o->progress = progress;
    return firth_keep_arena(compile, o, &o->trainer->kept[1], error);
}

static firth_status open_trainer(opening *o, firth_error *error) {
    firth_trainer *t = o->trainer;
    FIRTH_TRY(firth_on_compiler_thread(prepare_to_keep, o, (firth_progress){0}, error));
    bool leads;
    FIRTH_TRY(firth_find_host_leader(t, &leads, error));
    firth_status status =
        leads ? firth_on_compiler_thread(compile_to_keep, o, o->config->progress, error) : FIRTH_OK;
    /* The others wait here. If their leader has failed, they will too, in the same words. */
    FIRTH_TRY(firth_sum_now(t->peers, t->by_rank, 1, error));
    if (!leads) status = firth_on_compiler_thread(compile_to_keep, o, o->config->progress, error);
    return status;
}

firth_status firth_open_trainer(const firth_config *config, const firth_training *training,
                                firth_trainer **trainer, firth_error *error) {
    return firth_open_trainer_with(config, training, (firth_training_extras){0}, trainer, error);
}

firth_status firth_open_trainer_with(const firth_config *config, const firth_training *training,
                                     firth_training_extras extras, firth_trainer **trainer,
                                     firth_error *error) {
    firth_error ignored;
    if (!error) error = &ignored;
    if (!config || !training || !trainer)
        return firth_refuse_training(
            error, "firth_open_trainer needs a config, a training and a place for the trainer");
    *trainer = NULL;
    opening o = {config, training, extras, .trainer = calloc(1, sizeof(firth_trainer))};
    if (!o.trainer) return firth_fail_memory(error);
    firth_status status = open_trainer(&o, error);
    if (status == FIRTH_OK)
        *trainer = o.trainer;
    else
        firth_close_trainer(o.trainer);
    return status;
}

void firth_close_trainer(firth_trainer *trainer) {
    if (!trainer) return;
    for (int i = FIRTH_COUNT(trainer->kept) - 1; i >= 0; i--)
        if (trainer->kept[i]) firth_drop_arena(trainer->kept[i]);
    free(trainer->steps.items);
    free(trainer->epochs.items);
    free(trainer);
}

/* Inspecting */

firth_dtype firth_dtype_at(const firth_trainer *t, int column) {
    return column < t->recipe.columns.count ? t->learner.input_dtypes.items[column]
                                            : t->learner.target_dtype;
}

firth_dtype firth_trainer_dtype(const firth_trainer *trainer, const char *name) {
    for (int i = 0; trainer && name && i < trainer->columns.count; i++)
        if (strcmp(trainer->columns.items[i].name, name) == 0) return firth_dtype_at(trainer, i);
    return FIRTH_NO_DTYPE;
}

int firth_learned_count(const firth_trainer *trainer) {
    return trainer ? trainer->learned.count : 0;
}

const firth_learned *firth_learned_at(const firth_trainer *trainer, int index) {
    return index >= 0 && index < firth_learned_count(trainer) ? &trainer->learned.items[index]
                                                              : NULL;
}

firth_history firth_trainer_history(const firth_trainer *t) {
    if (!t) return (firth_history){0};
    return (firth_history){t->standing.steps,
                           t->all_steps,
                           t->steps_per_epoch,
                           t->steps.items,
                           t->steps.count,
                           t->epochs.items,
                           .epoch_count = t->epochs.count};
}

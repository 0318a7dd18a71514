/* Choosing the initializers that training changes, and laying them out. */
#include "train/step/composer.h"

#include "base/spelling.h"
#include "driver/derived.h"
#include "train/model/file.h"

#include <fnmatch.h>
#include <math.h>
#include <string.h>

enum { ALIGNMENT = 64 };

typedef struct chooser {
    firth_c_job *job;
    const firth_recipe *recipe;
    firth_learner *learner;
    bool *is_matched;             /* for each of the recipe's patterns */
    firth_strings all, constants; /* the second of the model at hand */
    FIRTH_LIST(const void *) initial;
    firth_error *error;
} chooser;

const char *firth_name_trained(firth_arena *arena, const firth_trained *trained) {
    return firth_format(arena, "%s.%s", trained->model->name, trained->name);
}

/* Exporters store a formula's constants and a mask's infinities as initializers too. */
static bool looks_learned(const firth_array *values) {
    for (int64_t i = 0; i < firth_array_length(values); i++)
        if (!(fabsl(firth_get_real(values, i)) < 1e30L)) return false;
    return values->shape.rank > 0;
}

static bool is_chosen(const chooser *c, const firth_trained *t, const firth_array *values) {
    firth_strings learn = c->recipe->learn;
    const char *names[] = {t->name, firth_name_trained(c->job->arena, t)};
    bool is_usual = looks_learned(values) && !firth_has_string(c->constants, t->name);
    bool is_wanted = is_usual && !learn.count;
    for (int i = 0; i < learn.count; i++) {
        bool is_all =
            strcmp(learn.items[i], "weights") == 0 ||
            strcmp(learn.items[i], firth_format(c->job->arena, "%s.weights", t->model->name)) == 0;
        bool matches = is_usual && is_all;
        for (int form = 0; form < FIRTH_COUNT(names); form++)
            matches |= strcmp(learn.items[i], names[form]) == 0 ||
                       (is_usual && fnmatch(learn.items[i], names[form], 0) == 0);
        c->is_matched[i] |= matches;
        is_wanted |= matches;
    }
    return is_wanted;
}

static firth_status choose_in(chooser *c, const firth_model_file *file) {
    firth_arena *arena = c->job->arena;
    const firth_onnx_model *model;
    FIRTH_TRY(firth_read_model(arena, file, &model, c->error));
    FIRTH_TRY(firth_list_model_constants(arena, file, &c->constants, c->error));
    firth_onnx_trainables candidates = firth_onnx_list_trainable(arena, model);
    FIRTH_EACH (candidate, candidates) {
        firth_trained t = {file, candidate->name, .is_statistic = candidate->is_statistic};
        if (t.is_statistic && !c->learner->entry) continue;
        const char *name = firth_name_trained(arena, &t);
        firth_onnx_weights found;
        FIRTH_TRY(firth_onnx_find_weights(arena, model, (firth_strings){&name, 1, 1}, file->name,
                                          false, &found, c->error));
        const firth_onnx_weight *weight = &found.items[0];
        t.type = firth_stored_type(weight->port.dtype);
        for (; t.shape.rank < weight->port.rank; t.shape.rank++)
            t.shape.extents[t.shape.rank] = weight->port.axes[t.shape.rank].extent;
        firth_array values =
            firth_array_over(weight->port.dtype, &t.shape, (void *)weight->elements);
        if (!t.is_statistic) FIRTH_PUSH(arena, c->all, t.name);
        if (!t.is_statistic && !is_chosen(c, &t, &values)) continue;
        t.offset = c->learner->block_bytes;
        c->learner->block_bytes +=
            ((int64_t)firth_array_size(&values) + ALIGNMENT) / ALIGNMENT * ALIGNMENT;
        FIRTH_PUSH(arena, c->learner->trained, t);
        FIRTH_PUSH(arena, c->initial, weight->elements);
        FIRTH_PUSH(arena, c->job->options.derivative.vjp, name);
    }
    return FIRTH_OK;
}

static firth_status check_choice(const chooser *c) {
    firth_location where = firth_in_file(c->job->models.items[0].path);
    firth_strings learn = c->recipe->learn;
    for (int i = 0; i < learn.count; i++)
        if (!c->is_matched[i])
            return firth_fail(c->error, where, FIRTH_BAD_INPUT,
                              "no weight that can be learned is named '%s'%s", learn.items[i],
                              firth_suggest_names(c->job->arena, learn.items[i], c->all));
    FIRTH_EACH (trained, c->learner->trained)
        if (!trained->is_statistic) return FIRTH_OK;
    return firth_fail(c->error, where, FIRTH_BAD_INPUT,
                      "there is nothing to learn: no floating initializer has an axis");
}

static char *new_block(firth_arena *arena, int64_t bytes) {
    char *block = firth_allocate(arena, (size_t)bytes + ALIGNMENT, 1);
    return block + -(uintptr_t)block % ALIGNMENT;
}

firth_status firth_choose_trained(firth_c_job *job, const firth_recipe *recipe,
                                  firth_learner *learner, firth_error *error) {
    firth_arena *arena = job->arena;
    chooser c = {job, recipe, learner, FIRTH_NEW_ARRAY(arena, bool, recipe->learn.count),
                 .error = error};
    job->options.derivative.vjp = (firth_strings){0};
    FIRTH_EACH (file, job->models)
        if (!learner->entry || file == learner->entry) FIRTH_TRY(choose_in(&c, file));
    FIRTH_TRY(check_choice(&c));
    learner->weights = new_block(arena, learner->block_bytes);
    learner->gradients = new_block(arena, learner->block_bytes);
    for (int i = 0; i < firth_count_moments(recipe); i++)
        learner->moments[i] = new_block(arena, learner->block_bytes);
    for (int i = 0; i < c.initial.count; i++) {
        const firth_trained *t = &learner->trained.items[i];
        memcpy(learner->weights + t->offset, c.initial.items[i],
               (size_t)(firth_count_elements(&t->shape) * firth_type_size(t->type)));
    }
    return FIRTH_OK;
}

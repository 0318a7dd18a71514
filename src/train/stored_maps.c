/* A frame's maps as steps of the saved model, which then takes and gives the user's own units.
 *
 * Arithmetic is stored. Resizing, cropping and the like are not: the model takes rows that have had
 * those, so arithmetic before them is stored only if their order makes no difference. */
#include "train/trainer.h"

#include "data/words.h"

#include <string.h>

static firth_stored_step step_for(firth_arena *arena, const firth_transform *map) {
    int64_t count = firth_count_elements(&map->shape);
    double *shift = FIRTH_NEW_ARRAY(arena, double, count),
           *scale = FIRTH_NEW_ARRAY(arena, double, count);
    bool takes_log = map->kind == FIRTH_TRANSFORM_LOG;
    for (int64_t i = 0; i < count; i++) {
        shift[i] = map->shift ? -map->shift[i] : 0;
        scale[i] = takes_log || !map->scale ? 1 : 1 / map->scale[i];
    }
    return (firth_stored_step){map->shape, shift, scale, takes_log};
}

/* Makes a step that came before the map right for after it, if that can be done. */
static bool move_past(firth_stored_step *step, const firth_transform *map, const firth_shape *row) {
    int64_t count = firth_count_elements(&step->shape);
    if (map->kind == FIRTH_TRANSFORM_CAST) return firth_is_floating(firth_working_type(map->dtype));
    if (count == 1) {
        step->shape.rank = 0;
        if (strncmp(map->text, "resize", strlen("resize")) == 0) return !step->takes_log;
        return strncmp(map->text, "one-hot", strlen("one-hot")) != 0;
    }
    if (map->kind != FIRTH_TRANSFORM_RESHAPE || count != firth_count_elements(row)) return false;
    step->shape = *row;
    return true;
}

static firth_status store_steps(const firth_trainer *t, const char *name,
                                firth_stored_column *stored, firth_error *error) {
    firth_transforms maps = firth_list_transforms(t->arena, t->frame, name);
    FIRTH_EACH (map, maps) {
        if (map->kind == FIRTH_TRANSFORM_RANDOM) continue;
        if (map->kind == FIRTH_TRANSFORM_LOG || map->kind == FIRTH_TRANSFORM_AFFINE) {
            FIRTH_PUSH(t->arena, stored->steps, step_for(t->arena, map));
            continue;
        }
        FIRTH_EACH (step, stored->steps)
            if (!move_past(step, map, &stored->row))
                return firth_refuse_training(error,
                                             "the arithmetic on '%s' must come after %s, so that "
                                             "it can be stored in the model",
                                             name, map->text);
    }
    if (t->learner.entry || !stored->steps.count) return FIRTH_OK;
    return firth_refuse_training(
        error,
        "'%s' goes to a C function, so no model can store its maps; apply them in the C code",
        name);
}

static firth_strings strings_of(const char *const *words, int count) {
    return (firth_strings){(const char **)words, count, count};
}

firth_status firth_store_maps(firth_trainer *t, firth_error *error) {
    for (int i = 0; t->frame && i < t->columns.count; i++) {
        const firth_column_info *column = &t->columns.items[i];
        bool is_target = i == t->recipe.columns.count;
        firth_stored_column stored = {
            .port = is_target ? t->learner.prediction : column->name,
            .is_target = is_target,
            .row = is_target ? t->recipe.target.shape : t->recipe.columns.items[i].shape,
            .fields = strings_of(column->fields, column->field_count),
            .classes = strings_of(column->classes, column->class_count),
            .legend = firth_trace_legend(t->arena, t->frame, column->name)};
        /* Scores for classes are not in the units of their labels. */
        bool has_labels =
            is_target && (t->learner.counts_hits ||
                          !firth_is_floating(firth_working_type(t->learner.target_dtype)));
        if (!has_labels) FIRTH_TRY(store_steps(t, column->name, &stored, error));
        if (t->learner.entry) FIRTH_PUSH(t->arena, t->stored, stored);
    }
    return t->stored.count
               ? firth_check_stored_columns(t->arena, t->learner.entry, t->stored, error)
               : FIRTH_OK;
}

/* Taking the caller's settings, and the rate that they give each step. */
#include "train/trainer.h"

#include "data/words.h"
#include "run/data.h"
#include "train/model/mlp.h"

#include <math.h>
#include <string.h>

firth_training firth_default_training(firth_optimizer optimizer) {
    return (firth_training){.target.name = "target",
                            .batch = 32,
                            .optimizer = optimizer,
                            .lr = 1e-3,
                            .weight_decay = optimizer == FIRTH_ADAMW ? 0.01 : 0,
                            .betas = {0.9, 0.999},
                            .epsilon = 1e-8,
                            .lr_factor = 0.1};
}

/* Numbers */

static firth_status check_numbers(const firth_training *s, firth_error *error) {
    const struct {
        const char *name;
        double value;
        bool is_share;
    } reals[] = {
        {"lr", s->lr, false},
        {"weight_decay", s->weight_decay, false},
        {"momentum", s->momentum, true},
        {"betas[0]", s->betas[0], true},
        {"betas[1]", s->betas[1], true},
        {"epsilon", s->epsilon, false},
        {"clip", s->clip, false},
        {"lr_factor", s->lr_factor, false},
        {"dropout", s->dropout, true},
    };
    for (int i = 0; i < FIRTH_COUNT(reals); i++)
        if (!(reals[i].value >= 0 && reals[i].value < (reals[i].is_share ? 1 : INFINITY)))
            return firth_refuse_training(error, "%s must be at least 0 and %s, unlike %g",
                                         reals[i].name, reals[i].is_share ? "below 1" : "finite",
                                         reals[i].value);
    if (s->optimizer != FIRTH_SGD && s->momentum)
        return firth_refuse_training(error, "momentum is for sgd; Adam has betas");
    if (s->batch < 1) return firth_refuse_training(error, "a batch has at least one row");
    if (s->epochs < 0 || s->steps < 0 || s->warmup < 0 || s->input_count < 0 ||
        s->constant_count < 0 || s->learn_count < 0)
        return firth_refuse_training(error, "a count cannot be negative");
    if ((unsigned)s->optimizer > FIRTH_ADAMW || (unsigned)s->lr_schedule > FIRTH_LR_STEP)
        return firth_refuse_training(error, "there is no such optimizer or lr_schedule");
    if (s->lr_schedule == FIRTH_LR_STEP && s->lr_period < 1)
        return firth_refuse_training(error, "a stepped rate needs lr_period");
    const firth_ranks *r = &s->ranks;
    if (r->rank < 0 || (r->rank && r->rank >= r->count) || (r->count > 1 && !r->sum))
        return firth_refuse_training(error, "ranks need a sum, and a rank below their count");
    return s->loss ? FIRTH_OK : firth_refuse_training(error, "no loss is given");
}

static int64_t divide_up(int64_t a, int64_t b) {
    return a / b + (a % b != 0);
}

static firth_status measure_run(firth_trainer *t, firth_error *error) {
    const firth_training *s = &t->training;
    int64_t rows = t->frame ? firth_row_count(t->frame) : s->batch, by_epochs = 0;
    if (rows < 1) return firth_refuse_training(error, "there are no rows to train on");
    if (t->validation && firth_row_count(t->validation) < 1)
        return firth_refuse_training(error, "there are no rows to validate on");
    t->recipe.batch = divide_up(rows < s->batch ? rows : s->batch, s->ranks.count);
    t->steps_per_epoch = t->frame ? divide_up(rows, s->batch) : 0;
    if (__builtin_mul_overflow(s->epochs, t->steps_per_epoch, &by_epochs)) by_epochs = INT64_MAX;
    t->all_steps = s->steps && (!by_epochs || s->steps < by_epochs) ? s->steps : by_epochs;
    if (!t->all_steps && (s->lr_schedule == FIRTH_LR_COSINE || s->lr_schedule == FIRTH_LR_LINEAR))
        return firth_refuse_training(error, "this schedule needs steps, or epochs and a frame");
    return FIRTH_OK;
}

double firth_rate_now(const firth_trainer *t) {
    const firth_training *s = &t->training;
    int64_t done = t->standing.steps - s->warmup, length = t->all_steps - s->warmup;
    if (done < 0) return s->lr * (double)(t->standing.steps + 1) / (double)s->warmup;
    double share = done < length ? (double)done / (double)length : 1;
    switch (s->lr_schedule) {
    case FIRTH_LR_COSINE: return s->lr * (1 + cos(M_PI * share)) / 2;
    case FIRTH_LR_LINEAR: return s->lr * (1 - share);
    case FIRTH_LR_STEP:
        done -= done % s->lr_period;
        return s->lr * pow(s->lr_factor, (double)done / (double)s->lr_period);
    default: return s->lr;
    }
}

double firth_momentum_of(const firth_training *s) {
    return s->optimizer == FIRTH_SGD ? s->momentum : s->betas[0];
}

/* Columns */

static firth_shape shape_of(const firth_column_info *column) {
    firth_shape shape = {column->rank, {0}};
    memcpy(shape.extents, column->shape, sizeof column->shape);
    return shape;
}

/* A field that both have, but in other places; or NULL. */
static const char *find_moved_field(const firth_column_info *a, const firth_column_info *b) {
    firth_strings others = {(const char **)b->fields, b->field_count, b->field_count};
    for (int i = 0; i < a->field_count && i < b->field_count; i++)
        if (strcmp(a->fields[i], b->fields[i]) != 0 && firth_has_string(others, a->fields[i]))
            return a->fields[i];
    return NULL;
}

static firth_status match_words(const firth_trainer *t, const char *name, firth_error *error) {
    FIRTH_TRY(firth_renumber_in_frame(t->validation, name,
                                      firth_trace_legend(t->arena, t->frame, name), error));
    if (firth_is_same_legend(firth_gather_words(t->arena, t->frame, name),
                             firth_gather_words(t->arena, t->validation, name)))
        return FIRTH_OK;
    return firth_refuse_training(error,
                                 "'%s' rests on other words for validation than for training, "
                                 "which an array or a function keeps from being numbered alike",
                                 name);
}

static firth_status check_validation(const firth_trainer *t, const firth_column_info *column,
                                     firth_error *error) {
    const firth_column_info *other = firth_column_named(t->validation, column->name);
    if (!other)
        return firth_refuse_training(error, "the validation data has no '%s'", column->name);
    firth_shape own = shape_of(column), its = shape_of(other);
    if (!firth_is_same_shape(&own, &its))
        return firth_refuse_training(
            error, "a row of '%s' has the shape %s for training, but %s for validation",
            column->name, firth_format_shape(t->arena, &own), firth_format_shape(t->arena, &its));
    const char *moved = find_moved_field(column, other);
    if (moved)
        return firth_refuse_training(
            error, "'%s' has its column '%s' in another place for validation than for training",
            column->name, firth_printable(t->arena, moved));
    return t->frame ? match_words(t, column->name, error) : FIRTH_OK;
}

static firth_status take_column(firth_trainer *t, const firth_column_info *given,
                                firth_row_form *form, firth_error *error) {
    if (!given || !given->name) return firth_refuse_training(error, "a column has no name");
    FIRTH_TRY(FIRTH_CHECK_RESERVED(given, given->name, error));
    const firth_column_info *found = t->frame ? firth_column_named(t->frame, given->name) : given;
    if (!found) return firth_refuse_training(error, "the frame has no column '%s'", given->name);
    FIRTH_EACH (earlier, t->columns)
        if (strcmp(earlier->name, found->name) == 0)
            return firth_refuse_training(error, "'%s' is given twice", found->name);
    firth_column_info column = *found;
    column.name = firth_copy_string(t->arena, found->name);
    *form = (firth_row_form){column.name, column.dtype, shape_of(&column)};
    if (column.rank < 0 || column.rank >= FIRTH_MAX_RANK || firth_count_elements(&form->shape) < 1)
        return firth_refuse_training(error,
                                     "the rows of '%s' must have one shape, with some elements and "
                                     "under %d axes; the map resize gives images one",
                                     column.name, FIRTH_MAX_RANK);
    FIRTH_PUSH(t->arena, t->columns, column);
    FIRTH_PUSH(t->arena, t->names, column.name);
    return t->validation ? check_validation(t, &column, error) : FIRTH_OK;
}

static firth_status take_columns(firth_trainer *t, const firth_training *given,
                                 firth_error *error) {
    bool takes_all = t->frame && !given->input_count && given->target.name;
    int count = takes_all ? firth_column_count(t->frame) : given->input_count;
    for (int i = 0; i < count; i++) {
        const firth_column_info *column = takes_all       ? firth_column_at(t->frame, i)
                                          : given->inputs ? &given->inputs[i]
                                                          : NULL;
        if (takes_all && (column->member_count || strcmp(column->name, given->target.name) == 0))
            continue;
        firth_row_form form;
        FIRTH_TRY(take_column(t, column, &form, error));
        FIRTH_PUSH(t->arena, t->recipe.columns, form);
    }
    return take_column(t, &given->target, &t->recipe.target, error);
}

/* The rest */

static firth_status take_constants(firth_trainer *t, const firth_training *given,
                                   firth_error *error) {
    for (int i = 0; i < given->constant_count; i++) {
        const firth_constant_input *c = given->constants ? &given->constants[i] : NULL;
        if (!c || !c->name) return firth_refuse_training(error, "constants[%d] has no name", i);
        FIRTH_TRY(FIRTH_CHECK_RESERVED(c, c->name, error));
        FIRTH_TRY(firth_check_host_data(&c->data, c->name, FIRTH_NOWHERE, error));
        FIRTH_EACH (column, t->recipe.columns)
            if (strcmp(column->name, c->name) == 0)
                return firth_refuse_training(error, "'%s' is given twice", c->name);
        firth_array array = firth_array_of(&c->data);
        array.elements = firth_duplicate(t->arena, array.elements, firth_array_size(&array), 1);
        FIRTH_PUSH(t->arena, t->recipe.constants,
                   (firth_named_array){firth_copy_string(t->arena, c->name),
                                       firth_widen_array(t->arena, &array)});
    }
    return FIRTH_OK;
}

static firth_status take_choices(firth_trainer *t, const firth_training *given,
                                 firth_error *error) {
    for (int i = 0; i < given->learn_count; i++) {
        if (!given->learn || !given->learn[i])
            return firth_refuse_training(error, "learn[%d] is NULL", i);
        FIRTH_PUSH(t->arena, t->recipe.learn, firth_copy_string(t->arena, given->learn[i]));
    }
    firth_strings wanted = t->job.options.only;
    if (wanted.count > 1) return firth_refuse_training(error, "a loss takes only one result");
    t->recipe.prediction = wanted.count ? wanted.items[0] : NULL;
    t->recipe.loss = firth_copy_string(t->arena, given->loss);
    return FIRTH_OK;
}

static firth_status add_mlp(firth_trainer *t, const firth_training *given, firth_error *error) {
    firth_model_file file = {.path = "<mlp>", .name = "mlp"};
    if (firth_find_model(&t->job, file.name))
        return firth_refuse_training(error, "there is a model named mlp already");
    firth_mlp mlp = {given->mlp, given->activation, given->dropout, given->seed};
    FIRTH_TRY(firth_make_mlp(t->arena, &mlp, &file.bytes, error));
    FIRTH_PUSH(t->arena, t->job.models, file);
    return FIRTH_OK;
}

static void close_frame(void *frame) {
    firth_close_frame(frame);
}

static firth_status copy_frame(firth_trainer *t, const firth_frame *frame, firth_frame **copy,
                               firth_error *error) {
    if (!frame) return FIRTH_OK;
    FIRTH_TRY(firth_copy_frame(frame, copy, error));
    firth_defer(t->arena, close_frame, *copy);
    return FIRTH_OK;
}

firth_status firth_take_training(firth_trainer *t, const firth_training *given,
                                 firth_error *error) {
    FIRTH_TRY(FIRTH_CHECK_RESERVED(given, "training", error));
    FIRTH_TRY(check_numbers(given, error));
    t->training = *given;
    if (given->ranks.count < 1) t->training.ranks.count = 1;
    t->recipe = (firth_recipe){.optimizer = given->optimizer,
                               .has_momentum = given->momentum > 0,
                               .clips = given->clip > 0,
                               .has_peers = given->ranks.count > 1,
                               .scores = given->scores || given->validation};
    FIRTH_TRY(copy_frame(t, given->frame, &t->frame, error));
    FIRTH_TRY(copy_frame(t, given->validation, &t->validation, error));
    FIRTH_TRY(take_columns(t, given, error));
    FIRTH_TRY(take_constants(t, given, error));
    FIRTH_TRY(take_choices(t, given, error));
    if (given->mlp) FIRTH_TRY(add_mlp(t, given, error));
    return measure_run(t, error);
}

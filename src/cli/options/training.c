#include "base/words.h"
#include "cli/options/flag.h"
#include "cli/paths.h"

#include <math.h>
#include <string.h>

#define AT(path) FIRTH_FIELD(training.path)

const char *firth_find_binding(firth_bindings bindings, const char *name) {
    FIRTH_EACH (binding, bindings)
        if (strcmp(binding->name, name) == 0) return binding->text;
    return NULL;
}

/* Values */

static firth_status take_share(firth_request *r, firth_word word, firth_error *error) {
    if (firth_parse_real(word.value, 1, &FIRTH_FIELD_OF(r, word, double))) return FIRTH_OK;
    return firth_refuse_value(word, "a number from 0 to below 1", error);
}

static firth_status take_binding(firth_request *r, firth_word word, firth_error *error) {
    firth_bindings *bindings = &FIRTH_FIELD_OF(r, word, firth_bindings);
    firth_binding binding = firth_split_binding(r->job.arena, word.value);
    if (!*binding.name || !*binding.text) return firth_refuse_value(word, word.flag->value, error);
    if (firth_find_binding(*bindings, binding.name))
        return FIRTH_REFUSE(error, "%s is given twice for %s", word.flag->name, binding.name);
    FIRTH_PUSH(r->job.arena, *bindings, binding);
    return FIRTH_OK;
}

static firth_status take_validation(firth_request *r, firth_word word, firth_error *error) {
    if (strchr(word.value, '=')) return take_binding(r, word, error);
    if (firth_parse_real(word.value, 1, &r->training.validation_share)) return FIRTH_OK;
    return firth_refuse_value(word, "a fraction below 1, or NAME=FILE", error);
}

/* It is in force already, since it decides the defaults. Its choices are in their enum's order. */
static firth_status take_optimizer(firth_request *r, firth_word word, firth_error *error) {
    if (firth_index_of_choice(r->job.arena, word) >= 0) return FIRTH_OK;
    return firth_refuse_choice(r->job.arena, word, error);
}

static firth_status take_momentum(firth_request *r, firth_word word, firth_error *error) {
    if (r->training.settings.optimizer == FIRTH_SGD) return take_share(r, word, error);
    return FIRTH_REFUSE(error, "--momentum is for --optimizer sgd; Adam has --betas");
}

static firth_status take_betas(firth_request *r, firth_word word, firth_error *error) {
    firth_training *settings = &r->training.settings;
    if (settings->optimizer == FIRTH_SGD)
        return FIRTH_REFUSE(error, "--betas is for adam and adamw; SGD has --momentum");
    firth_strings betas = firth_split(r->job.arena, word.value);
    if (betas.count == 2 && firth_parse_real(betas.items[0], 1, &settings->betas[0]) &&
        firth_parse_real(betas.items[1], 1, &settings->betas[1]))
        return FIRTH_OK;
    return firth_refuse_value(word, "two numbers below 1, as 0.9,0.999", error);
}

static bool parse_steps(firth_arena *arena, const char *text, firth_training_options *o) {
    firth_strings parts = firth_split(arena, text);
    return parts.count && parts.count <= 2 &&
           firth_parse_whole(parts.items[0], INT32_MAX, &o->drop_epochs) && o->drop_epochs &&
           (parts.count == 1 || firth_parse_real(parts.items[1], INFINITY, &o->settings.lr_factor));
}

/* Its choices are in their enum's order too. */
static firth_status take_schedule(firth_request *r, firth_word word, firth_error *error) {
    int choice = firth_index_of_choice(r->job.arena, word);
    r->training.settings.lr_schedule = choice < 0 ? FIRTH_LR_STEP : (firth_lr_schedule)choice;
    if (choice >= 0 || (firth_matches(word.value, "step:*") &&
                        parse_steps(r->job.arena, word.value + strlen("step:"), &r->training)))
        return FIRTH_OK;
    return firth_refuse_value(word, "constant, cosine, linear or step:EPOCHS[,FACTOR]", error);
}

/* clang-format off */
const firth_flag firth_training_flags[] = {
    {"--loss", "LOSS", FIRTH_TRAIN,
     "mse, mae, huber, cross-entropy, binary-cross-entropy or a C function",
     .take = firth_take_text, AT(settings.loss),
     "mse,mae,huber,cross-entropy,binary-cross-entropy"},
    {"--epochs", "N", FIRTH_TRAIN, "passes over the data (default: 10)",
     .take = firth_take_positive, AT(settings.epochs)},
    {"--steps", "N", FIRTH_TRAIN, "end after N steps",
     .take = firth_take_positive, AT(settings.steps)},
    {"--batch", "N", FIRTH_TRAIN, "rows in a step, over all ranks (default: 32)",
     .take = firth_take_positive, AT(settings.batch)},
    {"--optimizer", "RULE", FIRTH_TRAIN, "sgd, adam (the default) or adamw",
     .take = take_optimizer, .choices = "sgd,adam,adamw"},
    {"--lr", "R", FIRTH_TRAIN, "the learning rate (default: 0.001)",
     .take = firth_take_real, AT(settings.lr)},
    {"--lr-schedule", "CURVE", FIRTH_TRAIN,
     "constant (the default), cosine, linear or step:EPOCHS[,FACTOR]",
     .take = take_schedule, .choices = "constant,cosine,linear"},
    {"--warmup", "STEPS", FIRTH_TRAIN, "raise the rate evenly over the first steps",
     .take = firth_take_whole, AT(settings.warmup)},
    {"--momentum", "M", FIRTH_TRAIN, "the momentum of sgd (default: 0)",
     .take = take_momentum, AT(settings.momentum)},
    {"--betas", "A,B", FIRTH_TRAIN,
     "the decays of adam's and adamw's averages (default: 0.9,0.999)", .take = take_betas},
    {"--epsilon", "E", FIRTH_TRAIN, "what adam and adamw add to their divisor (default: 1e-8)",
     .take = firth_take_real, AT(settings.epsilon)},
    {"--weight-decay", "D", FIRTH_TRAIN,
     "pull weights towards 0 (default: 0.01 for adamw, and otherwise 0)",
     .take = firth_take_real, AT(settings.weight_decay)},
    {"--clip", "NORM", FIRTH_TRAIN, "the greatest norm of all gradients together",
     .take = firth_take_real, AT(settings.clip)},
    {"--learn", "NAME,...", FIRTH_TRAIN, "only these weights; * and ? match as in a shell",
     .take = firth_take_items, AT(learn)},
    {"--mlp", "WIDTH,...", FIRTH_TRAIN, "start a new perceptron from x to y, as 10,64,224",
     .take = firth_take_text, AT(settings.mlp)},
    {"--activation", "F", FIRTH_TRAIN, "the activation of --mlp (default: relu)",
     .take = firth_take_text, AT(settings.activation)},
    {"--dropout", "P", FIRTH_TRAIN, "after each hidden layer of --mlp",
     .take = take_share, AT(settings.dropout)},
    {"--map", "NAME=MAP,...", FIRTH_TRAIN,
     "transform a column, as x=scale:1/255,flip or target=log,standardise",
     .take = take_binding, AT(maps)},
    {"--validate", "FRACTION", FIRTH_TRAIN,
     "hold out these rows; or NAME=FILE, once for each column",
     .take = take_validation, AT(validation_files)},
    {"--seed", "N", FIRTH_TRAIN, "of the order, the split, dropout and new weights (default: 0)",
     .take = firth_take_whole, AT(settings.seed)},
    {"--no-shuffle", NULL, FIRTH_TRAIN, "take the rows in order, and hold out the last",
     .take = firth_take_switch, AT(keeps_order)},
    {"--workers", "N", FIRTH_TRAIN, "threads that prepare batches ahead (default: by the data)",
     .take = firth_take_whole, AT(workers)},
    {"--resume", NULL, FIRTH_TRAIN, "carry on from the checkpoint, if there is one",
     .take = firth_take_switch, AT(resumes)},
    {"--retune", NULL, FIRTH_TRAIN, "resume with another rate, schedule, decay or clipping",
     .take = firth_take_switch, AT(settings.retune)},
    {"--checkpoint", "FILE", FIRTH_TRAIN,
     "where to save progress, or none (default: OUT.checkpoint.safetensors)",
     .take = firth_take_text, AT(checkpoint)},
    {"--checkpoint-every", "SECONDS", FIRTH_TRAIN,
     "between checkpoints within an epoch (default: 60)",
     .take = firth_take_real, AT(checkpoint_every)},
    {"--metrics", "FILE", FIRTH_TRAIN, "each step's figures, or none (default: OUT.metrics.csv)",
     .take = firth_take_text, AT(metrics)},
    {"--curves", "FILE", FIRTH_TRAIN, "a chart of them, or none (default: OUT.svg)",
     .take = firth_take_text, AT(curves)},
    {0},
};
/* clang-format on */

/* The whole command */

void firth_start_training_options(firth_request *r, firth_words words) {
    enum { USUAL_SECONDS = 60 };
    int optimizer = -1;
    FIRTH_EACH (word, words)
        if (word->flag && word->flag->take == take_optimizer)
            optimizer = firth_index_of_choice(r->job.arena, *word);
    r->training = (firth_training_options){
        .settings = firth_default_training(optimizer < 0 ? FIRTH_ADAM : (firth_optimizer)optimizer),
        .workers = -1,
        .checkpoint_every = USUAL_SECONDS};
}

static void settle_path(const firth_request *r, const char **path, const char *usual_ending) {
    if (!*path)
        *path = firth_with_ending(r->job.arena, r->training.outputs.items[0].text, usual_ending);
    else if (strcmp(*path, "none") == 0)
        *path = NULL;
}

static firth_status take_outputs(firth_request *r, firth_error *error) {
    static const firth_flag several = {"-o", "NAME=OUT.onnx if it is repeated",
                                       .field = AT(outputs)};
    firth_training_options *o = &r->training;
    if (!r->output) return FIRTH_REFUSE(error, "give the output as -o OUT.onnx");
    if (r->outputs.count == 1)
        FIRTH_PUSH(r->job.arena, o->outputs, (firth_binding){.text = r->output});
    for (int i = 0; r->outputs.count > 1 && i < r->outputs.count; i++)
        FIRTH_TRY(take_binding(r, (firth_word){&several, r->outputs.items[i]}, error));
    FIRTH_EACH (output, o->outputs)
        if (strcmp(firth_extension(output->text), ".onnx") != 0)
            return FIRTH_REFUSE(error, "the output must end in .onnx, unlike '%s'", output->text);
    settle_path(r, &o->checkpoint, ".checkpoint.safetensors");
    settle_path(r, &o->metrics, ".metrics.csv");
    settle_path(r, &o->curves, ".svg");
    return FIRTH_OK;
}

static firth_status take_columns(firth_request *r, firth_error *error) {
    firth_training_options *o = &r->training;
    firth_bindings seen = {0};
    FIRTH_EACH (binding, r->inputs.bindings) {
        if (firth_find_binding(seen, binding->name))
            return FIRTH_REFUSE(error, "%s is given twice", binding->name);
        FIRTH_PUSH(r->job.arena, seen, *binding);
        if (!firth_is_number(binding->text)) FIRTH_PUSH(r->job.arena, o->columns, *binding);
    }
    if (!firth_find_binding(o->columns, "target"))
        return FIRTH_REFUSE(error, "give what is to be predicted as target=FILE");
    if (o->columns.count == 1) return FIRTH_REFUSE(error, "give the data of an input as NAME=FILE");
    const firth_bindings lists[] = {o->maps, o->validation_files};
    for (int i = 0; i < FIRTH_COUNT(lists); i++)
        FIRTH_EACH (binding, lists[i])
            if (!firth_find_binding(o->columns, binding->name))
                return FIRTH_REFUSE(error, "%s names %s, but no %s=FILE is given",
                                    i ? "--validate" : "--map", binding->name, binding->name);
    FIRTH_EACH (column, o->columns)
        if (o->validation_files.count && !firth_find_binding(o->validation_files, column->name))
            return FIRTH_REFUSE(error, "add --validate %s=FILE", column->name);
    return FIRTH_OK;
}

static firth_status check_options(const firth_request *r, firth_error *error) {
    const firth_training_options *o = &r->training;
    if (!r->sources.count && !o->settings.mlp)
        return FIRTH_REFUSE(error, "give a model, or start one with --mlp");
    if (!o->settings.mlp && (o->settings.activation || o->settings.dropout > 0))
        return FIRTH_REFUSE(error, "--activation and --dropout are for --mlp");
    if (r->job.options.entries.count > 1)
        return FIRTH_REFUSE(error, "only one --entry can be trained");
    if (o->validation_files.count && o->validation_share > 0)
        return FIRTH_REFUSE(error, "--validate takes a fraction or files, not both");
    if (o->resumes && !o->checkpoint) return FIRTH_REFUSE(error, "--resume needs a checkpoint");
    if (o->workers > FIRTH_MOST_THREADS)
        return FIRTH_REFUSE(error, "--workers takes at most %d", FIRTH_MOST_THREADS);
    return FIRTH_OK;
}

firth_status firth_finish_training_options(firth_request *r, firth_error *error) {
    enum { USUAL_EPOCHS = 10 };
    firth_training_options *o = &r->training;
    FIRTH_TRY(take_outputs(r, error));
    if (!o->settings.epochs && !o->settings.steps) o->settings.epochs = USUAL_EPOCHS;
    o->resumes |= o->settings.retune;
    o->settings.learn = o->learn.items;
    o->settings.learn_count = o->learn.count;
    FIRTH_TRY(take_columns(r, error));
    return check_options(r, error);
}

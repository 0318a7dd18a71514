#include "cli/request.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define REFUSE(error, ...) firth_fail(error, FIRTH_NOWHERE, FIRTH_BAD_INPUT, __VA_ARGS__)
#define AT(field) offsetof(firth_training_options, field)
#define FIELD(type) (*(type *)((char *)o + word.flag->field))

/* The functions that take an option's value. Not all need an arena or can fail. */
#define TAKER(name)                                                                                \
    static firth_status name(__attribute__((unused)) firth_arena *arena,                           \
                             firth_training_options *o, firth_training_word word,                  \
                             __attribute__((unused)) firth_error *error)

static firth_status refuse(firth_training_word word, const char *wanted, firth_error *error) {
    return REFUSE(error, "%s takes %s, not '%s'", word.flag->name, wanted, word.value);
}

static bool parse_whole(const char *text, uint64_t most, uint64_t *value) {
    char *end;
    errno = 0;
    *value = strtoull(text, &end, 10);
    return isdigit((unsigned char)*text) && !*end && !errno && *value <= most;
}

static bool parse_real(const char *text, double limit, double *value) {
    char *end;
    *value = strtod(text, &end);
    return end != text && !*end && *value >= 0 && *value < limit;
}

const char *firth_find_binding(firth_bindings bindings, const char *name) {
    FIRTH_EACH (binding, bindings)
        if (strcmp(binding->name, name) == 0) return binding->text;
    return NULL;
}

/* Values */

TAKER(take_text) {
    FIELD(const char *) = word.value;
    return FIRTH_OK;
}

TAKER(take_path) {
    FIELD(const char *) = strcmp(word.value, "none") == 0 ? NULL : word.value;
    return FIRTH_OK;
}

TAKER(take_switch) {
    FIELD(bool) = true;
    return FIRTH_OK;
}

TAKER(take_whole) {
    if (parse_whole(word.value, INT64_MAX, &FIELD(uint64_t))) return FIRTH_OK;
    return refuse(word, "a whole number of 0 or more", error);
}

TAKER(take_count) {
    if (parse_whole(word.value, INT64_MAX, &FIELD(uint64_t)) && FIELD(uint64_t)) return FIRTH_OK;
    return refuse(word, "a whole number of 1 or more", error);
}

TAKER(take_real) {
    if (parse_real(word.value, INFINITY, &FIELD(double))) return FIRTH_OK;
    return refuse(word, "a number of 0 or more", error);
}

TAKER(take_share) {
    if (parse_real(word.value, 1, &FIELD(double))) return FIRTH_OK;
    return refuse(word, "a number from 0 to below 1", error);
}

TAKER(take_binding) {
    int length = (int)strcspn(word.value, "=");
    if (!length || !word.value[length] || !word.value[length + 1])
        return refuse(word, word.flag->value, error);
    firth_binding binding = {.name = firth_format(arena, "%.*s", length, word.value),
                             .text = word.value + length + 1};
    if (firth_find_binding(FIELD(firth_bindings), binding.name))
        return REFUSE(error, "%s is given twice for %s", word.flag->name, binding.name);
    FIRTH_PUSH(arena, FIELD(firth_bindings), binding);
    return FIRTH_OK;
}

TAKER(take_validation) {
    if (strchr(word.value, '=')) return take_binding(arena, o, word, error);
    if (parse_real(word.value, 1, &o->validation_share)) return FIRTH_OK;
    return refuse(word, "a fraction below 1, or NAME=FILE", error);
}

TAKER(take_learned) {
    firth_strings names = firth_split(arena, word.value);
    FIRTH_EACH (name, names)
        FIRTH_PUSH(arena, o->learn, *name);
    return FIRTH_OK;
}

/* It sets the defaults, so it is taken before all others. */
TAKER(take_optimiser) {
    static const char *const names[] = {
        [FIRTH_SGD] = "sgd", [FIRTH_ADAM] = "adam", [FIRTH_ADAMW] = "adamw"};
    for (int i = 0; i < FIRTH_COUNT(names); i++)
        if (strcmp(word.value, names[i]) == 0) {
            o->settings = firth_default_training((firth_optimiser)i);
            return FIRTH_OK;
        }
    return refuse(word, "sgd, adam or adamw", error);
}

TAKER(take_momentum) {
    if (o->settings.optimiser == FIRTH_SGD) return take_share(arena, o, word, error);
    return REFUSE(error, "--momentum is for --optimizer sgd; Adam has --betas");
}

TAKER(take_betas) {
    if (o->settings.optimiser == FIRTH_SGD)
        return REFUSE(error, "--betas is for adam and adamw; SGD has --momentum");
    firth_strings betas = firth_split(arena, word.value);
    if (betas.count == 2 && parse_real(betas.items[0], 1, &o->settings.momentum) &&
        parse_real(betas.items[1], 1, &o->settings.beta2))
        return FIRTH_OK;
    return refuse(word, "two numbers below 1, as 0.9,0.999", error);
}

static bool parse_steps(firth_arena *arena, const char *text, firth_training_options *o) {
    firth_strings parts = firth_split(arena, text);
    return parts.count && parts.count <= 2 &&
           parse_whole(parts.items[0], INT32_MAX, (uint64_t *)&o->drop_epochs) && o->drop_epochs &&
           (parts.count == 1 || parse_real(parts.items[1], INFINITY, &o->settings.drop));
}

TAKER(take_schedule) {
    static const char *const names[] = {[FIRTH_CONSTANT_RATE] = "constant",
                                        [FIRTH_COSINE_RATE] = "cosine",
                                        [FIRTH_LINEAR_RATE] = "linear"};
    for (int i = 0; i < FIRTH_COUNT(names); i++)
        if (strcmp(word.value, names[i]) == 0) {
            o->settings.schedule = (firth_rate_schedule)i;
            return FIRTH_OK;
        }
    const char *prefix = "step:";
    o->settings.schedule = FIRTH_STEPPED_RATE;
    if (strncmp(word.value, prefix, strlen(prefix)) == 0 &&
        parse_steps(arena, word.value + strlen(prefix), o))
        return FIRTH_OK;
    return refuse(word, "constant, cosine, linear or step:EPOCHS[,FACTOR]", error);
}

const firth_training_flag firth_training_flags[] = {
    {"--loss", "LOSS", "mse, mae, huber, cross-entropy, binary-cross-entropy or a C function",
     take_text, AT(settings.loss)},
    {"--epochs", "N", "passes over the data (default: 10)", take_count, AT(settings.epochs)},
    {"--steps", "N", "end after N steps", take_count, AT(settings.steps)},
    {"--batch", "N", "rows in a step, over all ranks (default: 32)", take_count,
     AT(settings.batch)},
    {"--optimizer", "RULE", "sgd, adam (the default) or adamw", take_optimiser, 0},
    {"--lr", "R", "the learning rate (default: 0.001)", take_real, AT(settings.rate)},
    {"--lr-schedule", "CURVE", "constant (the default), cosine, linear or step:EPOCHS[,FACTOR]",
     take_schedule, 0},
    {"--warmup", "STEPS", "raise the rate evenly over the first steps", take_whole,
     AT(settings.warmup_steps)},
    {"--momentum", "M", "SGD's (default: 0)", take_momentum, AT(settings.momentum)},
    {"--betas", "A,B", "Adam's (default: 0.9,0.999)", take_betas, 0},
    {"--epsilon", "E", "Adam's (default: 1e-8)", take_real, AT(settings.epsilon)},
    {"--weight-decay", "D", "default: 0.01 for adamw, and otherwise 0", take_real,
     AT(settings.weight_decay)},
    {"--clip", "NORM", "the greatest norm of all gradients together", take_real, AT(settings.clip)},
    {"--learn", "NAME,...", "only these weights; * and ? match as in a shell", take_learned, 0},
    {"--mlp", "WIDTH,...", "start a new perceptron from x to y, as 10,64,224", take_text,
     AT(settings.mlp)},
    {"--activation", "F", "of --mlp (default: relu)", take_text, AT(settings.activation)},
    {"--dropout", "P", "after each hidden layer of --mlp", take_share, AT(settings.dropout)},
    {"--map", "NAME=MAP,...", "transform a column, as x=scale:1/255,flip or target=log,standardise",
     take_binding, AT(maps)},
    {"--validate", "FRACTION", "hold out these rows; or NAME=FILE, once for each column",
     take_validation, AT(validation_files)},
    {"--seed", "N", "of the order, the split, dropout and new weights (default: 0)", take_whole,
     AT(settings.seed)},
    {"--no-shuffle", NULL, "take the rows in order, and hold out the last", take_switch,
     AT(keeps_order)},
    {"--workers", "N", "threads that prepare batches ahead (default: by the data)", take_whole,
     AT(workers)},
    {"--resume", NULL, "carry on from the checkpoint, if there is one", take_switch, AT(resumes)},
    {"--retune", NULL, "resume with another rate, schedule, decay or clipping", take_switch,
     AT(settings.retunes)},
    {"--checkpoint", "FILE", "or none (default: OUT.checkpoint.safetensors)", take_path,
     AT(checkpoint)},
    {"--checkpoint-every", "S", "seconds between checkpoints within an epoch (default: 60)",
     take_real, AT(checkpoint_seconds)},
    {"--metrics", "FILE", "or none (default: OUT.metrics.csv)", take_path, AT(metrics)},
    {"--curves", "FILE", "or none (default: OUT.svg)", take_path, AT(curves)},
    {0},
};

/* The whole command */

static firth_status take_outputs(firth_request *r, firth_error *error) {
    firth_arena *arena = r->job.arena;
    firth_training_options *o = &r->training;
    const firth_training_flag several = {"-o", "NAME=OUT.onnx if it is repeated",
                                         .field = AT(outputs)};
    if (!r->output) return REFUSE(error, "give the output as -o OUT.onnx");
    if (r->outputs.count == 1) FIRTH_PUSH(arena, o->outputs, (firth_binding){.text = r->output});
    for (int i = 0; r->outputs.count > 1 && i < r->outputs.count; i++)
        FIRTH_TRY(
            take_binding(arena, o, (firth_training_word){&several, r->outputs.items[i]}, error));
    FIRTH_EACH (output, o->outputs)
        if (strcmp(firth_extension(output->text), ".onnx") != 0)
            return REFUSE(error, "the output must end in .onnx, unlike '%s'", output->text);
    const char *first = o->outputs.items[0].text;
    int stem = (int)(strlen(first) - strlen(".onnx"));
    o->checkpoint = firth_format(arena, "%.*s.checkpoint.safetensors", stem, first);
    o->metrics = firth_format(arena, "%.*s.metrics.csv", stem, first);
    o->curves = firth_format(arena, "%.*s.svg", stem, first);
    return FIRTH_OK;
}

static firth_status take_columns(firth_request *r, firth_error *error) {
    firth_training_options *o = &r->training;
    firth_bindings seen = {0};
    FIRTH_EACH (binding, r->inputs.bindings) {
        if (firth_find_binding(seen, binding->name))
            return REFUSE(error, "%s is given twice", binding->name);
        FIRTH_PUSH(r->job.arena, seen, *binding);
        if (!firth_is_number(binding->text)) FIRTH_PUSH(r->job.arena, o->columns, *binding);
    }
    if (!firth_find_binding(o->columns, "target"))
        return REFUSE(error, "give what is to be predicted as target=FILE");
    if (o->columns.count == 1) return REFUSE(error, "give the data of an input as NAME=FILE");
    const firth_bindings lists[] = {o->maps, o->validation_files};
    for (int i = 0; i < FIRTH_COUNT(lists); i++)
        FIRTH_EACH (binding, lists[i])
            if (!firth_find_binding(o->columns, binding->name))
                return REFUSE(error, "%s names %s, but no %s=FILE is given",
                              i ? "--validate" : "--map", binding->name, binding->name);
    FIRTH_EACH (column, o->columns)
        if (o->validation_files.count && !firth_find_binding(o->validation_files, column->name))
            return REFUSE(error, "add --validate %s=FILE", column->name);
    return FIRTH_OK;
}

static firth_status check_options(const firth_request *r, firth_error *error) {
    const firth_training_options *o = &r->training;
    if (!r->sources.count && !o->settings.mlp)
        return REFUSE(error, "give a model, or start one with --mlp");
    if (!o->settings.mlp && (o->settings.activation || o->settings.dropout > 0))
        return REFUSE(error, "--activation and --dropout are for --mlp");
    if (r->job.options.entries.count > 1) return REFUSE(error, "only one --entry can be trained");
    if (o->validation_files.count && o->validation_share > 0)
        return REFUSE(error, "--validate takes a fraction or files, not both");
    if (o->resumes && !o->checkpoint) return REFUSE(error, "--resume needs a checkpoint");
    if (o->workers > FIRTH_MOST_THREADS)
        return REFUSE(error, "--workers takes at most %d", FIRTH_MOST_THREADS);
    return FIRTH_OK;
}

firth_status firth_read_training_options(firth_request *r, firth_error *error) {
    enum { USUAL_EPOCHS = 10, USUAL_SECONDS = 60 };
    firth_training_options *o = &r->training;
    o->settings = firth_default_training(FIRTH_ADAM);
    o->workers = -1;
    o->checkpoint_seconds = USUAL_SECONDS;
    FIRTH_TRY(take_outputs(r, error));
    for (int round = 0; round < 2; round++)
        FIRTH_EACH (word, o->words)
            if ((word->flag->take == take_optimiser) == (round == 0))
                FIRTH_TRY(word->flag->take(r->job.arena, o, *word, error));
    if (!o->settings.epochs && !o->settings.steps) o->settings.epochs = USUAL_EPOCHS;
    o->resumes |= o->settings.retunes;
    o->settings.learn = o->learn.items;
    o->settings.learn_count = o->learn.count;
    FIRTH_TRY(take_columns(r, error));
    return check_options(r, error);
}

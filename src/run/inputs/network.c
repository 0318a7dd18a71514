#include "run/inputs/network.h"

#include "arrays/npy.h"
#include "run/data.h"
#include "run/inputs/fitting.h"
#include "run/network/tokens.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

enum { FEWEST_ROUNDS = 3, GATHERED_BYTES = 1 << 20 };

typedef struct binder {
    firth_arena *arena;
    const firth_network *network;
    firth_model_values *bound;
    firth_inlet *inlets;
    firth_error *error;
} binder;

#define REFUSE(b, place, ...)                                                                      \
    firth_fail((b)->error, (place)->location, FIRTH_BAD_INPUT, __VA_ARGS__)

static void add_port(const binder *b, const firth_label *label, int rank, bool is_result) {
    FIRTH_PUSH(b->arena, b->bound->signature.ports,
               (firth_port){label->name, label->location, label->form.type, rank,
                            .is_returned = is_result});
}

static void declare(const binder *b) {
    const firth_network *network = b->network;
    firth_model_values *m = b->bound;
    m->signature = (firth_signature){.name = network->name, .location = network->location};
    m->first_input = 0;
    FIRTH_EACH (input, network->inputs)
        add_port(b, input, input->form.rank + 1, false);
    FIRTH_EACH (table, network->tables) /* flat, since firth_check_table judges the shape */
        add_port(b, &table->label, table->label.form.rank > 0, false);
    m->first_result = m->signature.ports.count;
    FIRTH_EACH (result, network->results)
        add_port(b, result, result->form.rank + 1, true);
    m->values = firth_unbound_values(b->arena, &m->signature);
    m->inputs = FIRTH_NEW_ARRAY(b->arena, firth_data, m->first_result);
}

static void fill_with(firth_array *array, firth_scalar element) {
    for (int64_t i = 0, count = firth_array_length(array); i < count; i++)
        firth_set_element(array, i, element);
}

/* Streams */

/* An integer has no sign, so 200 is an i8 too. */
static firth_status parse_element(const binder *b, const firth_label *label, const char *text,
                                  firth_scalar *element) {
    firth_port port = {label->name, label->location, .type = label->form.type};
    firth_value value = {&port, .array = firth_make_array(b->arena, port.type, &(firth_shape){0})};
    firth_status status = firth_bind_text(b->arena, &value, text, b->error);
    if (status != FIRTH_OK && firth_is_signed(port.type)) {
        firth_error ignored;
        port.type = value.array.type = firth_unsigned_type(firth_type_size(port.type));
        if (firth_bind_text(b->arena, &value, text, &ignored) == FIRTH_OK) status = FIRTH_OK;
    }
    *element = firth_load_scalar(label->form.type, value.array.elements);
    return status;
}

/* One number fills one token, and several are the elements of whole tokens. */
static firth_status parse_tokens(const binder *b, const firth_label *label, const char *text,
                                 firth_array *array) {
    firth_strings words = firth_split(b->arena, text);
    int64_t length = firth_form_length(&label->form);
    if (words.count > 1 && words.count % length)
        return REFUSE(b, label, "%s is given %d numbers, but each %s token takes %" PRId64,
                      label->name, words.count, label->type, length);
    *array = firth_array_of_tokens(&label->form, (words.count - 1) / length + 1, NULL);
    *array = firth_make_array(b->arena, array->type, &array->shape);
    for (int i = 0; i < words.count; i++) {
        firth_scalar element;
        FIRTH_TRY(parse_element(b, label, words.items[i], &element));
        firth_set_element(array, i, element);
        if (words.count == 1) fill_with(array, element);
    }
    return FIRTH_OK;
}

static const char *path_of(const firth_inlet *in) {
    return in->file == STDIN_FILENO ? "/dev/stdin" : in->source;
}

static bool is_same_pipe(const firth_inlet *a, const firth_inlet *b) {
    if (!a->label) return false;
    if (a->file == STDIN_FILENO && b->file == STDIN_FILENO) return true;
    return a->is_pipe && firth_is_same_file(path_of(a), path_of(b));
}

static firth_status open_stream(const binder *b, int index, const char *path) {
    const firth_label *label = &b->network->inputs.items[index];
    firth_inlet *inlet = &b->inlets[index];
    FIRTH_TRY(firth_open_inlet(b->arena, label, path, inlet, b->error));
    for (const firth_inlet *other = b->inlets; other < b->inlets + b->network->inputs.count;
         other++)
        if (other != inlet && is_same_pipe(other, inlet))
            return REFUSE(b, label, "%s and %s cannot both be read from %s", other->label->name,
                          label->name, inlet->source);
    return FIRTH_OK;
}

static bool can_flow(const binder *b, const char *path) {
    return firth_file_exists(path) && !firth_is_bundle(path) &&
           (firth_is_raw_name(path) || !firth_holds_rows(b->arena, path));
}

/* As in parse_element, a number that is too large for a signed type may fit the unsigned one. */
static firth_status fit_tokens(const binder *b, const firth_label *label,
                               firth_found_array *found) {
    firth_array wanted = firth_array_of_tokens(&label->form, FIRTH_UNKNOWN_EXTENT, NULL);
    if (firth_tokens_in(&label->form, &found->array.shape) >= 0)
        wanted.shape.rank = FIRTH_UNKNOWN_RANK;
    firth_status status = firth_fit_found(b->arena, &wanted, label->name, found, b->error);
    if (status == FIRTH_OK || !firth_is_signed(wanted.type)) return status;
    firth_error ignored;
    wanted.type = firth_unsigned_type(firth_type_size(wanted.type));
    return firth_fit_found(b->arena, &wanted, label->name, found, &ignored) ? status : FIRTH_OK;
}

static firth_status bind_stream(const binder *b, int index, const char *text) {
    const firth_label *label = &b->network->inputs.items[index];
    firth_found_array found = {0};
    bool is_file = !firth_is_number(text) && firth_names_file(b->arena, text);
    if (strcmp(text, "-") == 0 || (is_file && can_flow(b, text)))
        return open_stream(b, index, text);
    FIRTH_TRY(is_file ? firth_read_named(b->arena, text, label->name, &found, b->error)
                      : parse_tokens(b, label, text, &found.array));
    FIRTH_TRY(fit_tokens(b, label, &found));
    return firth_inlet_over(label, &found, &b->inlets[index], b->error);
}

/* Tables */

static const firth_lookup *table_at(const binder *b, int index) {
    return &b->network->tables.items[index - b->network->inputs.count];
}

static firth_status take_table(const binder *b, int index, firth_found_array found) {
    firth_value *value = &b->bound->values.items[index];
    FIRTH_TRY(firth_bind_found(b->arena, value, &found, b->error));
    return firth_check_table(table_at(b, index), &value->array, found.source, b->error);
}

/* The elements, in row-major order. */
static firth_status parse_table(const binder *b, int index, const char *text) {
    firth_label label = table_at(b, index)->label;
    firth_form whole = label.form;
    label.form.rank--;
    memcpy(label.form.extents, whole.extents + 1, sizeof whole.extents - sizeof *whole.extents);
    firth_found_array found = {0};
    FIRTH_TRY(parse_tokens(b, &label, text, &found.array));
    return take_table(b, index, found);
}

static firth_status bind_table(const binder *b, int index, const char *text) {
    const firth_label *label = &table_at(b, index)->label;
    if (label->form.rank && strchr(text, ',') && !firth_names_file(b->arena, text))
        return parse_table(b, index, text);
    firth_value *value = &b->bound->values.items[index];
    FIRTH_TRY(firth_bind_text(b->arena, value, text, b->error));
    if (value->origin != FIRTH_FILLED)
        return firth_check_table(table_at(b, index), &value->array, value->file, b->error);
    if (label->form.extents[0] < 0)
        return REFUSE(b, label, "the length of %s cannot be told from the source; give %s=FILE",
                      label->name, label->name);
    firth_shape shape = {.rank = label->form.rank};
    memcpy(shape.extents, label->form.extents, sizeof label->form.extents);
    FIRTH_TRY(firth_check_room(b->arena, value->port, &shape, b->error));
    firth_scalar element = firth_get_element(&value->array, 0);
    value->array = firth_make_array(b->arena, label->form.type, &shape);
    fill_with(&value->array, element);
    return FIRTH_OK;
}

/* Names */

static firth_status bind_named(const binder *b, const firth_inputs *inputs) {
    const char **texts = FIRTH_NEW_ARRAY(b->arena, const char *, b->bound->first_result);
    firth_signature signature = b->bound->signature;
    signature.ports.count = b->bound->first_result;
    FIRTH_EACH (binding, inputs->bindings) {
        int i;
        FIRTH_TRY(firth_find_port(b->arena, &signature, binding->name, &i, b->error));
        if (texts[i] && strcmp(texts[i], binding->text) == 0) continue;
        if (texts[i])
            return REFUSE(b, &signature.ports.items[i], "%s is given twice, as %s and as %s",
                          binding->name, texts[i], binding->text);
        texts[i] = binding->text;
        FIRTH_TRY(i < b->network->inputs.count ? bind_stream(b, i, texts[i])
                                               : bind_table(b, i, texts[i]));
    }
    return FIRTH_OK;
}

static bool is_bound(const binder *b, int index) {
    if (index < b->network->inputs.count) return b->inlets[index].label;
    return b->bound->values.items[index].origin != FIRTH_UNBOUND;
}

static const char *last_part(const char *name) {
    return strrchr(name, '.') ? strrchr(name, '.') + 1 : name;
}

/* `tables.k` may be given as `k`, if it must be given and nothing else could be meant. */
static const char *short_name(const binder *b, int index) {
    const char *name = table_at(b, index)->label.name, *field = last_part(name);
    if (field == name || table_at(b, index)->initial) return NULL;
    for (int i = 0; i < b->bound->signature.ports.count; i++)
        if (i != index && strcmp(last_part(b->bound->signature.ports.items[i].name), field) == 0)
            return NULL;
    return field;
}

static firth_status bind_member(const binder *b, const firth_collection *collection, int index) {
    const char *name = b->bound->values.items[index].port->name;
    bool is_stream = index < b->network->inputs.count;
    if (is_stream && collection->is_folder) {
        const char *path = firth_npy_path(b->arena, collection->bundle.path, name);
        return firth_file_exists(path) ? open_stream(b, index, path) : FIRTH_OK;
    }
    firth_found_array found;
    FIRTH_TRY(firth_look_in(collection, name, &found, b->error));
    if (!found.source && !is_stream && short_name(b, index))
        FIRTH_TRY(firth_look_in(collection, short_name(b, index), &found, b->error));
    if (!found.source) return FIRTH_OK;
    if (!is_stream) return take_table(b, index, found);
    return firth_inlet_over(&b->network->inputs.items[index], &found, &b->inlets[index], b->error);
}

static firth_status bind_collection(const binder *b, const char *path, int first) {
    firth_collection collection;
    FIRTH_TRY(firth_open_collection(b->arena, path, &collection, b->error));
    for (int i = first; i < b->bound->first_result; i++)
        if (!is_bound(b, i)) FIRTH_TRY(bind_member(b, &collection, i));
    return FIRTH_OK;
}

static firth_status require_tables(const binder *b) {
    for (int i = b->network->inputs.count; i < b->bound->first_result; i++) {
        const firth_label *label = &table_at(b, i)->label;
        firth_array array = b->bound->values.items[i].array;
        if (array.shape.rank > FIRTH_MAX_RANK)
            array.shape = (firth_shape){1, {firth_array_length(&array)}};
        if (is_bound(b, i))
            b->bound->inputs[i] = firth_data_of(&array);
        else if (!table_at(b, i)->initial)
            return REFUSE(b, label,
                          "the table %s was never given, and has no initial value; give %s=%s, or "
                          "put %s.npy in the folder of --inputs",
                          label->name, label->name, label->form.rank ? "FILE" : "VALUE",
                          label->name);
    }
    return FIRTH_OK;
}

firth_status firth_bind_network(firth_arena *arena, const firth_network *network,
                                const firth_inputs *inputs, bool may_lack_streams,
                                firth_model_values *bound, firth_inlet **inlets,
                                firth_error *error) {
    *inlets = FIRTH_NEW_ARRAY(arena, firth_inlet, network->inputs.count);
    binder b = {arena, network, bound, *inlets, error};
    declare(&b);
    FIRTH_TRY(bind_named(&b, inputs));
    FIRTH_EACH (folder, inputs->folders)
        FIRTH_TRY(bind_collection(&b, *folder, 0));
    for (int i = 0; i < network->inputs.count && !may_lack_streams; i++) {
        const firth_label *label = &network->inputs.items[i];
        if (!is_bound(&b, i))
            return REFUSE(&b, label, "the input %s is missing; give %s=FILE", label->name,
                          label->name);
    }
    return require_tables(&b);
}

firth_status firth_find_tables(firth_arena *arena, const firth_network *network,
                               firth_strings folders, firth_bytes *tables, firth_error *error) {
    binder b = {arena, network, FIRTH_NEW(arena, firth_model_values),
                FIRTH_NEW_ARRAY(arena, firth_inlet, network->inputs.count), error};
    declare(&b);
    FIRTH_EACH (folder, folders)
        FIRTH_TRY(bind_collection(&b, *folder, network->inputs.count));
    for (int i = 0; i < network->tables.count; i++) {
        const firth_value *value = &b.bound->values.items[network->inputs.count + i];
        if (value->origin == FIRTH_GIVEN)
            tables[i] = (firth_bytes){value->array.elements ? value->array.elements : "",
                                      firth_array_size(&value->array)};
    }
    return FIRTH_OK;
}

/* Whole streams */

/* A piece of each in turn, since one writer may serve them all. */
static firth_status read_streams(const binder *b, firth_text *contents) {
    int count = b->network->inputs.count;
    bool *is_open = FIRTH_NEW_ARRAY(b->arena, bool, count);
    for (bool is_any_open = true; is_any_open;) {
        bool has_news = is_any_open = false;
        for (int i = 0; i < count; i++) {
            firth_inlet *inlet = &b->inlets[i];
            if (!inlet->label || inlet->has_ended) continue;
            int64_t size = firth_token_size(&inlet->label->form);
            firth_net_exchange piece;
            FIRTH_TRY(
                firth_take_tokens(b->arena, inlet, GATHERED_BYTES / size + 1, &piece, b->error));
            if (piece.count) firth_append(&contents[i], piece.tokens, (size_t)(piece.count * size));
            has_news |= piece.count > 0;
            is_any_open |= is_open[i] = !piece.is_last;
        }
        if (is_any_open && !has_news)
            FIRTH_TRY(firth_await_inlets(b->arena, b->inlets, is_open, count, -1, b->error));
    }
    return FIRTH_OK;
}

/* Part of a network may have fixed rates even if the whole has not. */
static int64_t round_of(const firth_loaded_network *code, int stream) {
    int64_t round = code->paces[stream].round;
    if (!round && code->plan) round = code->plan->streams[stream].round;
    return round ? round : 1;
}

static int64_t choose_rounds(const binder *b, const firth_loaded_network *code, int64_t elements) {
    const firth_labels *inputs = &b->network->inputs, *results = &b->network->results;
    double widest = 1;
    for (int i = 0; i < inputs->count + results->count; i++) {
        bool is_input = i < inputs->count;
        if (is_input && is_bound(b, i))
            return b->bound->values.items[i].array.shape.extents[0] / round_of(code, i);
        const firth_label *label =
            is_input ? &inputs->items[i] : &results->items[i - inputs->count];
        widest = fmax(widest, (double)round_of(code, i) * (double)firth_form_length(&label->form));
    }
    int64_t rounds = (int64_t)fmax(FEWEST_ROUNDS, (double)elements / widest);
    return code->has_fixed_rates ? rounds | 1 : rounds; /* which leaves a tail after the vectors */
}

static firth_status make_up(const binder *b, int index, int64_t tokens) {
    const firth_label *label = &b->network->inputs.items[index];
    firth_value *value = &b->bound->values.items[index];
    firth_shape shape = firth_array_of_tokens(&label->form, tokens, NULL).shape;
    FIRTH_TRY(firth_check_room(b->arena, value->port, &shape, b->error));
    value->array = firth_make_array(b->arena, label->form.type, &shape);
    value->origin = FIRTH_MADE_UP;
    firth_invent_tokens(&b->bound->values, index,
                        b->network->tables.count || strstr(label->type, "index"));
    return FIRTH_OK;
}

firth_status firth_gather_streams(const firth_module *module, firth_inlet *inlets,
                                  const firth_guesses *guesses, firth_model_values *bound,
                                  firth_error *error) {
    binder b = {bound->values.arena, module->network->source, bound, inlets, error};
    const firth_loaded_network *code = &module->network->code;
    int count = b.network->inputs.count;
    firth_text *contents = FIRTH_NEW_ARRAY(b.arena, firth_text, count);
    for (int i = 0; i < count; i++)
        contents[i].arena = b.arena;
    FIRTH_TRY(read_streams(&b, contents));
    for (int i = 0; i < count; i++) {
        const firth_form *token = &b.network->inputs.items[i].form;
        bound->values.items[i].origin = FIRTH_GIVEN;
        bound->values.items[i].array = firth_array_of_tokens(
            token, (int64_t)contents[i].length / firth_token_size(token), contents[i].bytes);
    }
    int64_t rounds = guesses ? choose_rounds(&b, code, guesses->elements) : 0;
    for (int i = 0; i < count; i++) {
        if (!is_bound(&b, i)) FIRTH_TRY(make_up(&b, i, rounds * round_of(code, i)));
        bound->inputs[i] = firth_data_of(&bound->values.items[i].array);
    }
    return FIRTH_OK;
}

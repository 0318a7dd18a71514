/* Exporters store equal initializers once: in a new model, all the zeros and all the ones. Trained
 * like that, a batch norm's scale would be its own variance. But weights that the author tied must
 * stay tied, so each way of separating them needs its evidence:
 *
 * - PyTorch's older exporter leaves an Identity node under each lost name.
 * - Its newer one notes on each node which parameters the layer took.
 * - No batch norm means to take one array twice. */
#include "train/model/edits.h"

#include "front/onnx/file/constants.h"
#include "front/onnx/file/model.h"

#include <ctype.h>
#include <string.h>

typedef struct weight {
    firth_onnx_constant constant;
    firth_message *tensor;
    bool is_claimed; /* a reader has kept it */
} weight;

typedef struct separator {
    firth_editor *editor;
    firth_arena *arena;
    firth_dictionary weights;
    firth_dictionary names; /* of the initializer for each weight and owner */
} separator;

static void list_weights(separator *s) {
    firth_dictionary constants = {.arena = s->arena},
                     folded = firth_find_folded_constants(s->editor);
    FIRTH_EACH (constant, s->editor->parsed->graph.initializers)
        if (!firth_look_up(&folded, constant->name))
            firth_enter_word(&constants, constant->name, constant);
    firth_messages tensors = firth_messages_in(s->editor->graph, GRAPH_INITIALIZER);
    FIRTH_EACH (tensor, tensors) {
        const firth_onnx_constant *constant =
            firth_look_up(&constants, firth_text_in(*tensor, TENSOR_NAME));
        if (!constant || !constant->dense || !constant->dense->n_extents ||
            !firth_is_floating(firth_working_type((firth_dtype)constant->dense->dtype)))
            continue;
        weight *w = FIRTH_NEW(s->arena, weight);
        *w = (weight){*constant, *tensor, false};
        firth_enter_bytes(&s->weights, firth_bytes_of_field(*tensor, TENSOR_NAME), w);
    }
}

static void add_renamed(firth_message *graph, int number, const firth_message *part, int name_field,
                        firth_bytes name) {
    firth_message *copy = firth_copy_message(part);
    firth_keep_fields(copy, name_field, 0);
    firth_add_bytes_field(copy, name_field, name);
    firth_add_message_field(graph, number, copy);
}

static void add_copy(separator *s, const weight *w, firth_bytes name) {
    firth_message *graph = s->editor->graph;
    add_renamed(graph, GRAPH_INITIALIZER, w->tensor, TENSOR_NAME, name);
    /* Before version 4 of the format, every initializer is an input too. */
    if (firth_integer_in(s->editor->model, MODEL_IR_VERSION) >= 4) return;
    firth_message *input = firth_find_by_text(graph, GRAPH_INPUT, VALUE_NAME, w->constant.name);
    if (input) add_renamed(graph, GRAPH_INPUT, input, VALUE_NAME, name);
}

/* Identity nodes */

static bool is_uniform(const separator *s, const weight *w) {
    firth_decoder decoder = firth_new_decoder(s->arena, s->editor->parsed);
    const firth_decoded *values;
    if (firth_decode(&decoder, w->constant, &values, &(firth_error){0}) != FIRTH_OK) return false;
    size_t size = (size_t)firth_type_size(firth_stored_type(values->dtype));
    const char *bytes = values->elements;
    return values->count && !memcmp(bytes, bytes + size, (size_t)(values->count - 1) * size);
}

/* Is `later` the first name with numbers added to its scopes, as "/fc_1/MatMul" is "/fc/MatMul"? */
static bool is_later_call(const char *first, const char *later) {
    bool is_numbered = false;
    while (*later) {
        size_t digits = *later == '_' ? strspn(later + 1, "0123456789") : 0;
        if (*first == '/' && digits) {
            later += 1 + digits;
            is_numbered = true;
        } else if (*first++ != *later++) {
            return false;
        }
    }
    return is_numbered && !*first;
}

static const char *name_reader(firth_messages nodes, const char *value) {
    FIRTH_EACH (node, nodes)
        FIRTH_EACH (f, (*node)->fields)
            if (f->number == NODE_INPUT && f->contents.length == strlen(value) &&
                !memcmp(f->contents.start, value, f->contents.length) &&
                !firth_is_operator(*node, "Identity"))
                return firth_text_in(*node, NODE_NAME);
    return "";
}

/* A layer that is applied twice has its matrix transposed for each call, and those merged too. */
static bool is_applied_again(firth_messages nodes, const firth_message *identity) {
    const char *first = firth_text_in(identity, NODE_INPUT),
               *later = firth_text_in(identity, NODE_OUTPUT);
    return strncmp(later, "onnx::", strlen("onnx::")) == 0 &&
           is_later_call(name_reader(nodes, first), name_reader(nodes, later));
}

static void replace_identities(separator *s) {
    const firth_onnx_model *parsed = s->editor->parsed;
    firth_map dropped = {.arena = s->arena};
    firth_messages nodes = firth_messages_in(s->editor->graph, GRAPH_NODE);
    FIRTH_EACH (node, nodes) {
        if (!firth_is_operator(*node, "Identity")) continue;
        const weight *w = firth_look_up_bytes(&s->weights, firth_bytes_of_field(*node, NODE_INPUT));
        if (!w || firth_has_string(parsed->graph.outputs, firth_text_in(*node, NODE_OUTPUT)))
            continue;
        bool may_be_tied =
            strcmp(parsed->producer, "pytorch") != 0 || is_applied_again(nodes, *node);
        if (may_be_tied && !is_uniform(s, w)) continue;
        add_copy(s, w, firth_bytes_of_field(*node, NODE_OUTPUT));
        firth_put(&dropped, *node, s);
    }
    firth_drop_messages(s->editor->graph, &dropped);
}

/* Shared readers */

/* As " fc_weight fc_bias ", from "...(args = (%x, %p_fc_weight, %p_fc_bias), ...". Buffers start
 * with %b_. It is " " if there are none. */
static const char *parameters_of(const separator *s, firth_message *node) {
    firth_text list = {.arena = s->arena};
    firth_print(&list, " ");
    const char *call =
        strstr(firth_property_of(node, NODE_PROPERTY, "pkg.torch.onnx.fx_node"), "args = ");
    for (const char *at = call; at && (at = strchr(at, '%')); at++)
        if (strncmp(at, "%p_", 3) == 0 || strncmp(at, "%b_", 3) == 0)
            firth_print(&list, "%.*s ", (int)strcspn(at + 3, ",)] "), at + 3);
    return firth_string(&list);
}

static bool is_among(const separator *s, const char *name, const char *parameters) {
    firth_text word = {.arena = s->arena};
    firth_print(&word, " %s ", name);
    for (size_t i = 1; i + 1 < word.length; i++)
        word.bytes[i] = isalnum((unsigned char)word.bytes[i]) ? (char)tolower(word.bytes[i]) : '_';
    return strstr(parameters, word.bytes) != NULL;
}

static bool is_repeated(const firth_message *node, int place) {
    firth_bytes name = firth_nth_field(node, NODE_INPUT, place)->contents;
    for (int i = 0; i < place; i++) {
        firth_bytes other = firth_nth_field(node, NODE_INPUT, i)->contents;
        if (other.length == name.length && name.length &&
            !memcmp(other.start, name.start, name.length))
            return true;
    }
    return false;
}

static bool is_merged_batch_norm(const firth_message *node) {
    if (!firth_is_operator(node, "BatchNormalization")) return false;
    for (int place = 1; firth_nth_field(node, NODE_INPUT, place); place++)
        if (is_repeated(node, place)) return true;
    return false;
}

/* Equal for readers that are meant to share the weight. NULL if it is taken to be their own. */
static const char *owner_of(const separator *s, firth_message *node, int place, const weight *w) {
    const char *parameters = parameters_of(s, node);
    if (parameters[1])
        return is_among(s, w->constant.name, parameters) && !is_repeated(node, place)
                   ? NULL
                   : firth_format(s->arena, "%d%s", place, parameters);
    if (!is_merged_batch_norm(node)) return NULL;
    return firth_format(s->arena, "%d %s", place, firth_text_in(node, NODE_OUTPUT));
}

/* PyTorch's, if the node tells its module, as in "['', 'norm', 'layer_norm']". */
static const char *name_copy(const separator *s, firth_message *node, int place, const weight *w) {
    static const char *const roles[] = {"bias", "weight", "bias", "running_mean", "running_var"};
    const char *role = firth_is_operator(node, "Add") ? "bias"
                       : place < FIRTH_COUNT(roles)   ? roles[place]
                                                      : "weight";
    firth_strings scopes =
        firth_split(s->arena, firth_property_of(node, NODE_PROPERTY, "pkg.torch.onnx.name_scopes"));
    const char *quoted = scopes.count > 2 ? strchr(scopes.items[scopes.count - 2], '\'') : NULL;
    const char *wish =
        quoted ? firth_format(s->arena, "%.*s.%s", (int)strcspn(quoted + 1, "'"), quoted + 1, role)
               : w->constant.name;
    return firth_unused_name(s->editor, wish);
}

static firth_bytes name_for(separator *s, firth_message *node, int place, weight *w,
                            const char *owner) {
    const char *key = firth_format(s->arena, "%s\n%s", owner, w->constant.name);
    firth_bytes *name = firth_look_up(&s->names, key);
    if (name) return *name;
    name = FIRTH_NEW(s->arena, firth_bytes);
    firth_enter_word(&s->names, key, name);
    if (w->is_claimed) {
        *name = firth_bytes_of(name_copy(s, node, place, w));
        add_copy(s, w, *name);
    } else {
        *name = firth_bytes_of_field(w->tensor, TENSOR_NAME);
        w->is_claimed = true;
    }
    return *name;
}

typedef struct reading {
    firth_message *node;
    int place;
    weight *weight;
    const char *owner;
} reading;

static void separate_readers(separator *s) {
    FIRTH_LIST(reading) doubtful = {0};
    firth_messages nodes = firth_messages_in(s->editor->graph, GRAPH_NODE);
    FIRTH_EACH (node, nodes) {
        int place = -1;
        FIRTH_EACH (f, (*node)->fields) {
            if (f->number != NODE_INPUT) continue;
            place++;
            weight *w = firth_look_up_bytes(&s->weights, f->contents);
            if (!w) continue;
            const char *owner = owner_of(s, *node, place, w);
            if (owner) FIRTH_PUSH(s->arena, doubtful, (reading){*node, place, w, owner});
            w->is_claimed |= !owner;
        }
    }
    FIRTH_EACH (r, doubtful)
        firth_nth_field(r->node, NODE_INPUT, r->place)->contents =
            name_for(s, r->node, r->place, r->weight, r->owner);
}

void firth_separate_weights(firth_editor *editor) {
    firth_dictionary empty = {.arena = editor->arena};
    separator s = {editor, editor->arena, empty, empty};
    list_weights(&s);
    replace_identities(&s);
    separate_readers(&s);
}

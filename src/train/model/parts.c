#include "train/model/parts.h"

#include "driver/job.h"
#include "front/onnx/file/mapping.h"
#include "front/onnx/file/model.h"

#include <string.h>

/* Finding */

static const struct {
    firth_part_kind outer;
    int number;
    firth_part_kind inner;
} nestings[] = {
    {FIRTH_MODEL_PART, MODEL_GRAPH, FIRTH_GRAPH_PART},
    {FIRTH_MODEL_PART, MODEL_FUNCTION, FIRTH_FUNCTION_PART},
    {FIRTH_MODEL_PART, MODEL_TRAINING, FIRTH_TRAINING_PART},
    {FIRTH_TRAINING_PART, TRAINING_START, FIRTH_GRAPH_PART},
    {FIRTH_TRAINING_PART, TRAINING_STEP, FIRTH_GRAPH_PART},
    {FIRTH_FUNCTION_PART, FUNCTION_NODE, FIRTH_NODE_PART},
    {FIRTH_FUNCTION_PART, FUNCTION_DEFAULT, FIRTH_ATTRIBUTE_PART},
    {FIRTH_GRAPH_PART, GRAPH_NODE, FIRTH_NODE_PART},
    {FIRTH_GRAPH_PART, GRAPH_INITIALIZER, FIRTH_TENSOR_PART},
    {FIRTH_GRAPH_PART, GRAPH_SPARSE, FIRTH_SPARSE_PART},
    {FIRTH_NODE_PART, NODE_ATTRIBUTE, FIRTH_ATTRIBUTE_PART},
    {FIRTH_ATTRIBUTE_PART, ATTRIBUTE_TENSOR, FIRTH_TENSOR_PART},
    {FIRTH_ATTRIBUTE_PART, ATTRIBUTE_TENSORS, FIRTH_TENSOR_PART},
    {FIRTH_ATTRIBUTE_PART, ATTRIBUTE_GRAPH, FIRTH_GRAPH_PART},
    {FIRTH_ATTRIBUTE_PART, ATTRIBUTE_GRAPHS, FIRTH_GRAPH_PART},
    {FIRTH_ATTRIBUTE_PART, ATTRIBUTE_SPARSE, FIRTH_SPARSE_PART},
    {FIRTH_ATTRIBUTE_PART, ATTRIBUTE_SPARSES, FIRTH_SPARSE_PART},
    {FIRTH_SPARSE_PART, SPARSE_VALUES, FIRTH_TENSOR_PART},
    {FIRTH_SPARSE_PART, SPARSE_INDICES, FIRTH_TENSOR_PART},
};

/* The reader has bounded the depth only of the fields that it knows. */
static void gather(firth_message *m, firth_part_kind kind, firth_part_kind wanted, int depth,
                   firth_messages *found) {
    if (kind == wanted) FIRTH_PUSH(m->arena, *found, m);
    for (int i = 0; i < FIRTH_COUNT(nestings) && depth < FIRTH_MOST_WIRE_DEPTH; i++) {
        if (nestings[i].outer != kind) continue;
        firth_messages inner = firth_messages_in(m, nestings[i].number);
        FIRTH_EACH (part, inner)
            gather(*part, nestings[i].inner, wanted, depth + 1, found);
    }
}

firth_messages firth_find_parts(firth_message *m, firth_part_kind kind, firth_part_kind wanted) {
    firth_messages found = {0};
    gather(m, kind, wanted, 0, &found);
    return found;
}

static bool has_text(const firth_message *m, int number, const char *text) {
    return strcmp(firth_text_in(m, number), text) == 0;
}

bool firth_is_operator(const firth_message *node, const char *op_type) {
    return has_text(node, NODE_OP_TYPE, op_type) &&
           (has_text(node, NODE_DOMAIN, "") || has_text(node, NODE_DOMAIN, "ai.onnx"));
}

firth_message *firth_find_by_text(firth_message *m, int number, int key, const char *text) {
    firth_messages all = firth_messages_in(m, number);
    FIRTH_EACH (each, all)
        if (has_text(*each, key, text)) return *each;
    return NULL;
}

static void mention(firth_messages parts, int number, firth_mentions *mentions) {
    FIRTH_EACH (part, parts)
        FIRTH_EACH (f, (*part)->fields)
            if (f->number == number) FIRTH_PUSH((*part)->arena, *mentions, f);
}

firth_mentions firth_list_mentions(firth_message *graph) {
    firth_mentions mentions = {0};
    firth_messages graphs = firth_find_parts(graph, FIRTH_GRAPH_PART, FIRTH_GRAPH_PART);
    FIRTH_EACH (each, graphs) {
        firth_messages nodes = firth_messages_in(*each, GRAPH_NODE);
        mention(nodes, NODE_INPUT, &mentions);
        mention(nodes, NODE_OUTPUT, &mentions);
        for (int number = GRAPH_INPUT; number <= GRAPH_VALUE; number++)
            mention(firth_messages_in(*each, number), VALUE_NAME, &mentions);
        mention(firth_messages_in(*each, GRAPH_INITIALIZER), TENSOR_NAME, &mentions);
        firth_messages sparse = firth_messages_in(*each, GRAPH_SPARSE);
        FIRTH_EACH (tensor, sparse)
            mention(firth_messages_in(*tensor, SPARSE_VALUES), TENSOR_NAME, &mentions);
    }
    return mentions;
}

/* Editing */

const char *firth_property_of(firth_message *m, int number, const char *key) {
    firth_message *property = firth_find_by_text(m, number, PROPERTY_KEY, key);
    return property ? firth_text_in(property, PROPERTY_VALUE) : "";
}

firth_status firth_open_editor(firth_arena *arena, const firth_model_file *file,
                               firth_editor *editor, firth_error *error) {
    *editor = (firth_editor){arena, .taken = {.arena = arena}};
    firth_mapping whole = {.bytes = file->bytes};
    if (!file->bytes.start) FIRTH_TRY(firth_map_file(arena, file->path, &whole, error));
    const firth_onnx_model *read;
    FIRTH_TRY(firth_onnx_read(arena, file->path, &whole.bytes, &read, error));
    firth_onnx_model *parsed = firth_duplicate(arena, read, 1, sizeof *read);
    if (!file->bytes.start) parsed->folder = firth_folder_of(arena, file->path); /* for its data */
    editor->parsed = parsed;
    editor->model = firth_open_message(arena, whole.bytes);
    editor->graph = firth_message_in(editor->model, MODEL_GRAPH);
    firth_mentions mentions = firth_list_mentions(editor->graph);
    mention(firth_messages_in(editor->graph, GRAPH_NODE), NODE_NAME, &mentions);
    FIRTH_EACH (name, mentions)
        firth_enter_bytes(&editor->taken, (*name)->contents, editor);
    return FIRTH_OK;
}

const char *firth_unused_name(firth_editor *editor, const char *wish) {
    const char *name = wish;
    for (int number = 2; firth_look_up(&editor->taken, name); number++)
        name = firth_format(editor->arena, "%s_%d", wish, number);
    firth_enter_word(&editor->taken, name, editor);
    return name;
}

/* Making */

firth_message *firth_make_node(firth_arena *arena, const char *op_type, const char *const *inputs,
                               const char *output) {
    firth_message *node = firth_new_message(arena);
    for (; *inputs; inputs++)
        firth_add_text_field(node, NODE_INPUT, *inputs);
    firth_add_text_field(node, NODE_OUTPUT, output);
    firth_add_text_field(node, NODE_OP_TYPE, op_type);
    return node;
}

enum { FLOAT_KIND = 1, INTEGER_KIND = 2, TENSOR_KIND = 4 };

static firth_message *add_attribute(firth_message *node, const char *name, int kind) {
    firth_message *attribute = firth_add_new_message(node, NODE_ATTRIBUTE);
    firth_add_text_field(attribute, ATTRIBUTE_NAME, name);
    firth_add_integer_field(attribute, ATTRIBUTE_KIND, kind);
    return attribute;
}

void firth_add_integer_attribute(firth_message *node, const char *name, int64_t value) {
    firth_add_integer_field(add_attribute(node, name, INTEGER_KIND), ATTRIBUTE_INTEGER, value);
}

void firth_add_float_attribute(firth_message *node, const char *name, float value) {
    firth_add_float_field(add_attribute(node, name, FLOAT_KIND), ATTRIBUTE_FLOAT, value);
}

firth_message *firth_make_tensor(firth_arena *arena, firth_bytes name, const firth_array *array) {
    firth_message *tensor = firth_new_message(arena);
    for (int axis = 0; axis < array->shape.rank; axis++)
        firth_add_integer_field(tensor, TENSOR_EXTENT, array->shape.extents[axis]);
    firth_add_integer_field(tensor, TENSOR_DTYPE, firth_array_dtype(array));
    firth_add_bytes_field(tensor, TENSOR_NAME, name);
    firth_add_bytes_field(tensor, TENSOR_RAW,
                          (firth_bytes){array->elements, firth_array_size(array)});
    return tensor;
}

firth_message *firth_make_constant(firth_arena *arena, const firth_array *array,
                                   const char *output) {
    firth_message *node = firth_make_node(arena, "Constant", FIRTH_INPUTS(NULL), output);
    firth_add_message_field(add_attribute(node, "value", TENSOR_KIND), ATTRIBUTE_TENSOR,
                            firth_make_tensor(arena, firth_bytes_of(output), array));
    return node;
}

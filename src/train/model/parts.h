/* The parts of an ONNX file, as messages: finding them, and making new ones. */
#ifndef FIRTH_TRAIN_MODEL_PARTS_H
#define FIRTH_TRAIN_MODEL_PARTS_H

#include "arrays/array.h"
#include "base/dictionary.h"
#include "train/model/message.h"

/* The numbers of the fields in ONNX's schema. */
enum {
    MODEL_IR_VERSION = 1,
    MODEL_PRODUCER = 2,
    MODEL_PRODUCER_VERSION = 3,
    MODEL_GRAPH = 7,
    MODEL_OPSET = 8,
    MODEL_PROPERTY = 14,
    MODEL_TRAINING = 20,
    MODEL_FUNCTION = 25,
};
enum { OPSET_DOMAIN = 1, OPSET_VERSION };
enum { PROPERTY_KEY = 1, PROPERTY_VALUE };
enum { TRAINING_START = 1, TRAINING_STEP };
enum { FUNCTION_OUTPUT = 5, FUNCTION_NODE = 7, FUNCTION_DEFAULT = 11 };
enum {
    GRAPH_NODE = 1,
    GRAPH_NAME = 2,
    GRAPH_INITIALIZER = 5,
    GRAPH_INPUT = 11,
    GRAPH_OUTPUT = 12,
    GRAPH_VALUE = 13,
    GRAPH_SPARSE = 15,
};
enum {
    NODE_INPUT = 1,
    NODE_OUTPUT = 2,
    NODE_NAME = 3,
    NODE_OP_TYPE = 4,
    NODE_ATTRIBUTE = 5,
    NODE_DOMAIN = 7,
    NODE_PROPERTY = 9,
};
enum {
    ATTRIBUTE_NAME = 1,
    ATTRIBUTE_FLOAT = 2,
    ATTRIBUTE_INTEGER = 3,
    ATTRIBUTE_TENSOR = 5,
    ATTRIBUTE_GRAPH = 6,
    ATTRIBUTE_TENSORS = 10,
    ATTRIBUTE_GRAPHS = 11,
    ATTRIBUTE_KIND = 20,
    ATTRIBUTE_SPARSE = 22,
    ATTRIBUTE_SPARSES = 23,
};
enum {
    TENSOR_EXTENT = 1,
    TENSOR_DTYPE = 2,
    TENSOR_FLOATS = 4,
    TENSOR_INT32S = 5,
    TENSOR_NAME = 8,
    TENSOR_RAW = 9,
    TENSOR_DOUBLES = 10,
    TENSOR_EXTERNAL = 13,
    TENSOR_IS_EXTERNAL = 14,
};
enum { SPARSE_VALUES = 1, SPARSE_INDICES };
enum { VALUE_NAME = 1, VALUE_TYPE = 2, VALUE_PROPERTY = 4 };
enum { TYPE_TENSOR = 1, TENSOR_TYPE_DTYPE = 1, TENSOR_TYPE_SHAPE = 2, SHAPE_AXIS = 1 };
enum { AXIS_EXTENT = 1, AXIS_LABEL };

typedef enum firth_part_kind {
    FIRTH_MODEL_PART,
    FIRTH_TRAINING_PART,
    FIRTH_FUNCTION_PART,
    FIRTH_GRAPH_PART,
    FIRTH_NODE_PART,
    FIRTH_ATTRIBUTE_PART,
    FIRTH_SPARSE_PART,
    FIRTH_TENSOR_PART,
} firth_part_kind;

/* Those of the wanted kind, at any depth, starting with `m` itself. */
firth_messages firth_find_parts(firth_message *m, firth_part_kind kind, firth_part_kind wanted);

bool firth_is_operator(const firth_message *node, const char *op_type); /* of the standard domain */

/* Among the messages in fields of this number, the first whose field `key` is this text. */
firth_message *firth_find_by_text(firth_message *m, int number, int key, const char *text);

/* Of the properties in fields of this number; "" if there is none with this key. */
const char *firth_property_of(firth_message *m, int number, const char *key);

/* Every field in the graph and its subgraphs that holds the name of a value. */
typedef FIRTH_LIST(firth_field *) firth_mentions;
firth_mentions firth_list_mentions(firth_message *graph);

/* A file that is being changed, which the model's reader has accepted. */
typedef struct firth_editor {
    firth_arena *arena;
    const struct firth_onnx_model *parsed; /* as it was at first */
    firth_message *model, *graph;
    firth_dictionary taken; /* the names of values and nodes */
} firth_editor;

struct firth_model_file;
firth_status firth_open_editor(firth_arena *arena, const struct firth_model_file *file,
                               firth_editor *editor, firth_error *error);

/* The wish itself if no value has that name, or else with a number. */
const char *firth_unused_name(firth_editor *editor, const char *wish);

/* Making parts. They point into what they are given. */

/* The inputs end at NULL. */
firth_message *firth_make_node(firth_arena *arena, const char *op_type, const char *const *inputs,
                               const char *output);
#define FIRTH_INPUTS(...) ((const char *[]){__VA_ARGS__, NULL})

void firth_add_integer_attribute(firth_message *node, const char *name, int64_t value);
void firth_add_float_attribute(firth_message *node, const char *name, float value);

firth_message *firth_make_tensor(firth_arena *arena, firth_bytes name, const firth_array *array);

/* A Constant node, which training never changes, as it might an initializer. */
firth_message *firth_make_constant(firth_arena *arena, const firth_array *array,
                                   const char *output);

#endif

#include "train/model/mlp.h"

#include "base/random.h"
#include "train/model/parts.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    IR_VERSION = 7,
    OPSET = 13,
    MOST_WEIGHTS = 500 * 1000 * 1000, /* so that the file is below protobuf's 2 GB */
};

#define reject(error, ...) firth_fail(error, FIRTH_NOWHERE, FIRTH_BAD_INPUT, __VA_ARGS__)

typedef FIRTH_LIST(int64_t) width_list;

typedef struct builder {
    firth_arena *arena;
    firth_message *graph;
    uint64_t random;
    int layer; /* from 1 */
} builder;

static const char *add_node(builder *b, const char *op_type, const char *const *inputs,
                            const char *role) {
    const char *name = firth_format(b->arena, "%s%d", role, b->layer);
    firth_message *node = firth_make_node(b->arena, op_type, inputs, name);
    firth_add_text_field(node, NODE_NAME, name);
    firth_add_message_field(b->graph, GRAPH_NODE, node);
    return name;
}

static const char *add_number(builder *b, double value, const char *role) {
    firth_array number = firth_make_array(b->arena, FIRTH_F32, &(firth_shape){0});
    firth_set_real(&number, 0, value);
    const char *name = firth_format(b->arena, "%s%d", role, b->layer);
    firth_add_message_field(b->graph, GRAPH_NODE, firth_make_constant(b->arena, &number, name));
    return name;
}

/* Activations */

static const char *add_silu(builder *b, const char *x) {
    const char *gate = add_node(b, "Sigmoid", FIRTH_INPUTS(x), "gate");
    return add_node(b, "Mul", FIRTH_INPUTS(x, gate), "silu");
}

/* x (erf(x / sqrt 2) + 1) / 2, since the operator needs opset 20. */
static const char *add_gelu(builder *b, const char *x) {
    const char *y = add_node(b, "Div", FIRTH_INPUTS(x, add_number(b, M_SQRT2, "root")), "scaled");
    y = add_node(b, "Erf", FIRTH_INPUTS(y), "erf");
    y = add_node(b, "Add", FIRTH_INPUTS(y, add_number(b, 1, "one")), "gate");
    y = add_node(b, "Mul", FIRTH_INPUTS(x, y), "gated");
    return add_node(b, "Mul", FIRTH_INPUTS(y, add_number(b, 0.5, "half")), "gelu");
}

typedef struct activation {
    const char *name, *op_type;
    const char *(*add)(builder *b, const char *x); /* if it is no one operator */
} activation;

static const activation activations[] = {
    {"relu", "Relu", NULL},       {"leaky-relu", "LeakyRelu", NULL}, {"elu", "Elu", NULL},
    {"gelu", NULL, add_gelu},     {"silu", NULL, add_silu},          {"tanh", "Tanh", NULL},
    {"sigmoid", "Sigmoid", NULL}, {"softplus", "Softplus", NULL},    {"softsign", "Softsign", NULL},
};

const char firth_activation_names[] =
    "relu, leaky-relu, elu, gelu, silu, tanh, sigmoid, softplus, softsign";

static const activation *find_activation(const char *name) {
    for (int i = 0; i < FIRTH_COUNT(activations); i++)
        if (!name || strcmp(name, activations[i].name) == 0) return &activations[i];
    return NULL;
}

/* Layers */

static const char *add_weights(builder *b, const char *role, firth_shape shape, int64_t fan_in) {
    const char *name = firth_format(b->arena, "fc%d.%s", b->layer, role);
    firth_array weights = firth_make_array(b->arena, FIRTH_F32, &shape);
    float *elements = (float *)weights.elements;
    double bound = 1 / sqrt((double)fan_in);
    for (int64_t i = 0, count = firth_array_length(&weights); i < count; i++)
        elements[i] = (float)((2 * firth_next_uniform(&b->random) - 1) * bound);
    firth_add_message_field(b->graph, GRAPH_INITIALIZER,
                            firth_make_tensor(b->arena, firth_bytes_of(name), &weights));
    return name;
}

static const char *add_linear(builder *b, const char *x, int64_t from, int64_t to, bool is_last) {
    const char *weight = add_weights(b, "weight", (firth_shape){2, {to, from}}, from);
    const char *bias = add_weights(b, "bias", (firth_shape){1, {to}}, from);
    const char *name = firth_format(b->arena, "fc%d", b->layer), *y = is_last ? "y" : name;
    firth_message *node = firth_make_node(b->arena, "Gemm", FIRTH_INPUTS(x, weight, bias), y);
    firth_add_text_field(node, NODE_NAME, name);
    firth_add_integer_attribute(node, "transB", 1);
    firth_add_message_field(b->graph, GRAPH_NODE, node);
    return y;
}

static void add_layers(builder *b, width_list widths, const activation *curve, double dropout) {
    const char *x = "x";
    for (b->layer = 1; b->layer < widths.count; b->layer++) {
        bool is_last = b->layer + 1 == widths.count;
        x = add_linear(b, x, widths.items[b->layer - 1], widths.items[b->layer], is_last);
        if (is_last) break;
        x = curve->add ? curve->add(b, x)
                       : add_node(b, curve->op_type, FIRTH_INPUTS(x), curve->name);
        if (dropout > 0)
            x = add_node(b, "Dropout", FIRTH_INPUTS(x, add_number(b, dropout, "ratio")), "dropout");
    }
}

static void add_port(firth_message *graph, int number, const char *name, int64_t width) {
    firth_message *port = firth_add_new_message(graph, number);
    firth_add_text_field(port, VALUE_NAME, name);
    firth_message *type =
        firth_add_new_message(firth_add_new_message(port, VALUE_TYPE), TYPE_TENSOR);
    firth_add_integer_field(type, TENSOR_TYPE_DTYPE, FIRTH_FLOAT32);
    firth_message *shape = firth_add_new_message(type, TENSOR_TYPE_SHAPE);
    firth_add_text_field(firth_add_new_message(shape, SHAPE_AXIS), AXIS_LABEL, "batch");
    firth_add_integer_field(firth_add_new_message(shape, SHAPE_AXIS), AXIS_EXTENT, width);
}

static firth_status read_widths(firth_arena *arena, const char *list, width_list *widths,
                                firth_error *error) {
    firth_strings words = firth_split(arena, list);
    double weights = 0, before = -1;
    FIRTH_EACH (word, words) {
        char *end;
        int64_t width = strtoll(*word, &end, 10);
        while (isspace((unsigned char)*end))
            end++;
        if (width < 1 || *end)
            return reject(error, "a layer's width must be a whole number above 0, not '%s'",
                          firth_printable(arena, *word));
        weights += (before + 1) * (double)width;
        before = (double)width;
        FIRTH_PUSH(arena, *widths, width);
    }
    if (widths->count < 2)
        return reject(error, "a perceptron needs the widths of its input and its result at least, "
                             "as in 10,64,3");
    if (weights > MOST_WEIGHTS)
        return reject(error, "these layers have %.3g weights, more than an ONNX file holds",
                      weights);
    return FIRTH_OK;
}

firth_status firth_make_mlp(firth_arena *arena, const firth_mlp *mlp, firth_bytes *bytes,
                            firth_error *error) {
    width_list widths = {0};
    FIRTH_TRY(read_widths(arena, mlp->widths, &widths, error));
    const activation *curve = find_activation(mlp->activation);
    if (!curve)
        return reject(error, "there is no activation '%s'; there are %s",
                      firth_printable(arena, mlp->activation), firth_activation_names);
    if (!(mlp->dropout >= 0 && (float)mlp->dropout < 1))
        return reject(error, "the share that dropout drops must be at least 0 and below 1");

    firth_arena *scratch = firth_child_arena(arena);
    firth_message *model = firth_new_message(scratch);
    firth_add_integer_field(model, MODEL_IR_VERSION, IR_VERSION);
    firth_add_text_field(model, MODEL_PRODUCER, "firth");
    firth_add_text_field(model, MODEL_PRODUCER_VERSION, FIRTH_VERSION);
    builder b = {scratch, firth_add_new_message(model, MODEL_GRAPH), .random = mlp->seed};
    firth_add_text_field(b.graph, GRAPH_NAME, "mlp");
    add_layers(&b, widths, curve, mlp->dropout);
    add_port(b.graph, GRAPH_INPUT, "x", widths.items[0]);
    add_port(b.graph, GRAPH_OUTPUT, "y", widths.items[widths.count - 1]);
    firth_add_integer_field(firth_add_new_message(model, MODEL_OPSET), OPSET_VERSION, OPSET);
    *bytes = firth_encode(arena, model);
    firth_release(scratch);
    return FIRTH_OK;
}

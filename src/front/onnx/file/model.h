/* A model once it is read. Its names are interned: equal ones are one pointer. */
#ifndef FIRTH_FRONT_ONNX_FILE_MODEL_H
#define FIRTH_FRONT_ONNX_FILE_MODEL_H

#include "front/onnx/file/names.h"
#include "front/onnx/file/wire.h"
#include "front/onnx/import.h"

typedef struct firth_onnx_graph firth_onnx_graph;
typedef struct firth_onnx_function firth_onnx_function;

typedef struct firth_onnx_attribute {
    const char *name;
    const char *reference; /* to an attribute of the enclosing function, or "" */
    const FirthOnnx__Attribute *message;
    const firth_onnx_graph *graph; /* or NULL */
} firth_onnx_attribute;

typedef FIRTH_LIST(firth_onnx_attribute) firth_onnx_attributes;

typedef struct firth_onnx_node {
    const char *label, *op_type;
    const char *domain; /* "" for the standard one */
    const firth_onnx_function *callee;
    firth_strings inputs, outputs; /* a blank one is "" */
    firth_strings reads;           /* the inputs that are not blank, and what subgraphs capture */
    firth_onnx_attributes attributes;
} firth_onnx_node;

typedef FIRTH_LIST(firth_onnx_node *) firth_onnx_nodes;

/* One of the two is set. */
typedef struct firth_onnx_constant {
    const char *name;
    const FirthOnnx__Tensor *dense;
    const FirthOnnx__Sparse *sparse;
} firth_onnx_constant;

struct firth_onnx_graph {
    firth_onnx_nodes nodes;     /* those that the outputs need, each after what it reads */
    firth_onnx_nodes all_nodes; /* the others too, in such an order */
    firth_strings inputs, outputs;
    firth_strings captures; /* from the graphs around it */
    FIRTH_LIST(firth_onnx_constant) initializers;
    firth_map is_read, is_initialized; /* sets of names */
    firth_map types;                   /* a FirthOnnx__Type for each name that has one declared */
};

struct firth_onnx_function {
    const char *name;
    int64_t opset; /* or 0 */
    firth_onnx_attributes defaults;
    firth_onnx_graph body;
};

struct firth_onnx_model {
    firth_arena *arena;
    const char *path;
    const char *folder; /* NULL if the model is not from a file */
    bool is_mapped;
    const char *producer; /* the program that wrote it, or "" */
    int64_t opset;        /* or 0 */
    firth_onnx_graph graph;
    int64_t node_count;                            /* with functions expanded */
    FIRTH_LIST(const FirthOnnx__Tensor *) outside; /* tensors with external data */
    bool has_loop;                                 /* among those nodes */
    bool is_cut;              /* it is a part of the file's, and need not read every input */
    firth_tensor_ports given; /* the inner values that are inputs of that part */
};

static inline firth_location firth_at_node(const firth_onnx_model *model,
                                           const firth_onnx_node *node) {
    return (firth_location){.file = model->path, .node = node->label};
}

static inline const void *firth_message_of(firth_onnx_constant constant) {
    return constant.dense ? (const void *)constant.dense : constant.sparse;
}

/* Is it one of these standard operators? Each has a space on both sides: " Shape Size ". */
bool firth_node_is(const firth_onnx_node *node, const char *op_types);

const firth_onnx_attribute *firth_find_attribute(firth_onnx_attributes all, const char *name);

/* Sorts the nodes, drops the dead ones, and finds the captures. */
firth_status firth_order_graph(const firth_onnx_model *model, firth_onnx_graph *graph,
                               firth_error *error);

/* That it captures nothing. */
firth_status firth_check_closed(const firth_onnx_model *model, const firth_onnx_graph *graph,
                                firth_error *error);

/* Counts the nodes, looks for a Loop, and checks that function calls end, soon enough. */
firth_status firth_measure_model(firth_onnx_model *model, firth_error *error);

/* The first node that reads or makes the value, or else the file. */
firth_location firth_place_of_value(const firth_onnx_model *model, const firth_onnx_graph *graph,
                                    const char *name);

#endif

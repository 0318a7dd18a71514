/* The walk over a model's nodes. */
#ifndef FIRTH_FRONT_ONNX_WALK_H
#define FIRTH_FRONT_ONNX_WALK_H

#include "front/onnx/file/constants.h"
#include "front/onnx/nodes/operator.h"
#include "front/onnx/writer/facts.h"

typedef struct firth_importer {
    firth_writer w;
    const firth_onnx_model *model;
    const firth_onnx_request *request;
    firth_needs *needs;
    firth_decoder decoder;
    firth_map operators;            /* for an op_type, its row */
    firth_variable *training_facts; /* once a node has needed them */
    firth_map renewed;              /* the latest value of each running statistic */
    int depth;
    int64_t nodes_left;
} firth_importer;

/* The main graph, or the body of a function for one call. */
typedef struct firth_expansion {
    int64_t opset;
    const firth_onnx_node *call; /* or NULL */
    const struct firth_namespace *caller;
    const char *outermost_call; /* its label, or NULL */
    firth_map labels, callees;  /* for each node, kept in case it is lowered again */
} firth_expansion;

/* The values of one graph. */
typedef struct firth_namespace {
    const firth_onnx_graph *graph;
    const struct firth_namespace *outer;
    firth_expansion *expansion;
    firth_map tensors;
} firth_namespace;

typedef struct firth_visit {
    firth_importer *importer;
    const firth_namespace *space;
    const firth_onnx_node *node;
    const char *misread, *wanted_kind; /* an attribute of the wrong kind, or NULL */
} firth_visit;

firth_expansion *firth_new_expansion(firth_arena *arena, int64_t opset);

/* With the graph's inputs already in `space`. An initializer gives way to one of those. */
firth_status firth_lower_graph(firth_importer *im, firth_namespace *space);

/* NULL for an input that a function was not given. */
const firth_tensor *firth_find_tensor(const firth_namespace *space, const char *name);

/* A tensor of 16-bit floats is widened once, by a map. */
const firth_tensor *firth_in_working_type(firth_writer *w, const firth_tensor *t);

/* Copies the tensor into the code's next output. */
const firth_tensor *firth_store_result(firth_writer *w, const firth_tensor *t);

/* The error has no place. */
firth_status firth_import_constant(firth_importer *im, firth_onnx_constant constant,
                                   const firth_tensor **t, firth_error *error);

/* Finds the row of a node in the standard domain, and checks that the opset has it. */
firth_status firth_find_operator(firth_operation *op);
firth_status firth_check_signature(firth_operation *op);

/* Any value but an input may leave its type to be inferred. Takes NULL too. */
bool firth_has_no_type(const FirthOnnx__Type *type);

/* The declared type of a value. An error says what it is, as `role`. */
firth_status firth_declared_port(firth_arena *arena, const firth_onnx_model *model,
                                 const firth_onnx_graph *graph, const char *role, const char *name,
                                 firth_tensor_port *port, firth_error *error);

/* The same where it may well have none. */
bool firth_has_declared_port(firth_arena *arena, const firth_onnx_graph *graph, const char *name,
                             firth_tensor_port *port);

firth_status firth_list_ports_in(firth_arena *arena, const firth_onnx_model *model,
                                 firth_onnx_ports *ports, firth_error *error);

#endif

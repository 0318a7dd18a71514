/* Copying a C function's code, which has a pool and variables of its own, into the program. */
#ifndef FIRTH_FRONT_ONNX_NODES_CALL_COPY_H
#define FIRTH_FRONT_ONNX_NODES_CALL_COPY_H

#include "front/onnx/nodes/operator.h"

/* What stands for one of the callee's arguments. */
typedef struct firth_stand_in {
    firth_node *value;         /* of a scalar, in its type; NULL while it is unknown */
    const firth_tensor *array; /* of the parameter's rank */
} firth_stand_in;

typedef struct firth_code_copier {
    firth_writer *w;
    firth_code *callee;
    firth_stand_in *arguments;
    firth_map nodes, variables;
    int missing; /* an unknown argument that was met, or -1. It was copied as zero. */
} firth_code_copier;

firth_code_copier firth_new_code_copier(firth_writer *w, firth_code *callee,
                                        firth_stand_in *arguments);

/* A DynamicConstant stands for the argument at its index, as in poly/reach.h. */
firth_node *firth_copy_callee_node(firth_code_copier *copier, firth_node *node);

/* Adds the steps to the open block, at the node's location. */
void firth_copy_callee_steps(firth_code_copier *copier, firth_block steps);

#endif

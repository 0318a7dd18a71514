/* A new multilayer perceptron, for those who start without a model. */
#ifndef FIRTH_TRAIN_MODEL_MLP_H
#define FIRTH_TRAIN_MODEL_MLP_H

#include "base/file.h"

typedef struct firth_mlp {
    const char *widths;     /* "10,64,224": the input's, the hidden layers' and the result's */
    const char *activation; /* one of firth_activation_names, or NULL for relu */
    double dropout;         /* after each hidden layer */
    uint64_t seed;
} firth_mlp;

extern const char firth_activation_names[]; /* "relu, tanh, ..." */

/* An ONNX file, in the arena, from x[batch, first width] to y[batch, last width]. The weights are
 * fc1.weight, fc1.bias and so on, laid out and drawn as for PyTorch's Linear. An error has no
 * place. */
firth_status firth_make_mlp(firth_arena *arena, const firth_mlp *mlp, firth_bytes *bytes,
                            firth_error *error);

#endif

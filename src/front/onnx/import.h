/* ONNX models as programs. */
#ifndef FIRTH_FRONT_ONNX_IMPORT_H
#define FIRTH_FRONT_ONNX_IMPORT_H

#include "base/file.h"
#include "ir/program.h"

typedef struct firth_onnx_model firth_onnx_model;

/* Reads and checks the model's structure. External data is mapped when it is imported. With
 * `bytes`, `path` only names the model in messages, external data is refused, and the model points
 * into the bytes. */
firth_status firth_onnx_read(firth_arena *arena, const char *path, const firth_bytes *bytes,
                             const firth_onnx_model **model, firth_error *error);

/* Which part of a model to compute. A value is inner if a node of the main graph makes it. */
typedef struct firth_onnx_cut {
    /* The values to give in place of the model's results. Words that name none are tried together,
     * as a name that was split at its commas. */
    firth_strings results;
    bool keeps_results;  /* these follow the model's own instead, and an unknown one is ignored */
    firth_strings given; /* those that are inner values become inputs; others are ignored */
} firth_onnx_cut;

/* Keeps only the nodes that lie between the inputs and the results of the cut. A new input has the
 * type that its nodes would give it, or else the declared one, or else none. */
firth_status firth_onnx_cut_model(const firth_onnx_model *whole, firth_onnx_cut cut,
                                  const firth_onnx_model **part, firth_error *error);

/* What to add to "there is nothing of this name to give": a reason, some near names, or "". */
const char *firth_onnx_advise_on_input(const firth_onnx_model *whole, const char *name);

/* As the model declares them. An unknown rank is -1, and no axis has a `size`. An input that has an
 * initializer is listed as `optional`. */
typedef struct firth_onnx_ports {
    firth_tensor_ports inputs, optional, results;
    bool has_loop; /* a Loop node lies between them */
} firth_onnx_ports;

firth_status firth_onnx_list_ports(const firth_onnx_model *model, firth_onnx_ports *ports,
                                   firth_error *error);

/* The files of external data, relative to the model's folder. Each is checked to be a regular file
 * inside it. */
firth_status firth_onnx_list_files(const firth_onnx_model *model, firth_strings *paths,
                                   firth_error *error);

/* What a build takes for granted about one input. An optional input is a constant unless it has one
 * of these. With `elements`, the input stays among the program's, but is not read. */
typedef struct firth_premise {
    const char *input;
    int rank;                        /* -1 leaves the shape as declared */
    int64_t extents[FIRTH_MAX_RANK]; /* and so does FIRTH_UNKNOWN_EXTENT for one axis */
    const void *elements;            /* or NULL */
    firth_dtype dtype;
    bool is_batched; /* its first axis is the program's size "rows", whatever is declared */
} firth_premise;

/* An input that the model cannot be built without knowing more of. */
typedef struct firth_need {
    const char *input;
    bool needs_elements; /* and not just its shape */
} firth_need;

typedef FIRTH_LIST(firth_need) firth_needs;

typedef struct firth_onnx_size {
    const char *name;
    int64_t value;
} firth_onnx_size;

/* Gives the C function `name` as code with one argument for each of its parameters. Sets `*code` to
 * NULL if there is no such function. */
typedef firth_status firth_find_function(void *data, const char *name, firth_code **code,
                                         firth_error *error);

/* An initializer of the main graph, or all its floating ones as one flat array, for a derivative to
 * be taken for. It is float32 or float64. */
typedef struct firth_onnx_weight {
    firth_tensor_port port;
    const void *elements;
    bool is_flat;
    FIRTH_LIST(struct firth_weight_part) parts;
} firth_onnx_weight;

typedef FIRTH_LIST(firth_onnx_weight) firth_onnx_weights;

/* Those of the names that mean weights of this model: OWNER.W and OWNER.weights, and W and weights
 * too if it is the entry. Their elements are copies, in the arena. */
firth_status firth_onnx_find_weights(firth_arena *arena, const firth_onnx_model *model,
                                     firth_strings names, const char *owner, bool is_entry,
                                     firth_onnx_weights *weights, firth_error *error);

/* Where each initializer starts in the weight, and its shape: "48  b1[16]". */
firth_strings firth_describe_parts(firth_arena *arena, const firth_onnx_weight *weight);
bool firth_holds_initializer(const firth_onnx_weight *weight, const char *name);

/* An initializer of the main graph that training may change. */
typedef struct firth_onnx_trainable {
    const char *name;
    bool is_statistic; /* a running mean or variance, which no gradient moves */
} firth_onnx_trainable;

typedef FIRTH_LIST(firth_onnx_trainable) firth_onnx_trainables;

firth_onnx_trainables firth_onnx_list_trainable(firth_arena *arena, const firth_onnx_model *model);

/* The first input of the node that gives this value, if that is of this type; or NULL. Nodes that
 * only change a shape are looked through. */
const char *firth_onnx_before(const firth_onnx_model *model, const char *value, const char *op_type,
                              int64_t *axis);

/* The elements of the i64 input that a model in training mode may gain, after its own. */
enum {
    FIRTH_TRAINING_KEY,       /* of this step's random draws */
    FIRTH_TRAINING_FIRST_ROW, /* where its rows start in the batch of all processes */
    FIRTH_TRAINING_ALL_ROWS,  /* in that batch */
    FIRTH_TRAINING_PEERS,     /* the address of a firth_peers (ir/peers.h) */
    FIRTH_TRAINING_FACTS,
};

/* In training mode Dropout drops. So does BatchNormalization use the batch's statistics, if its
 * running ones are among the weights, unless `is_selective` and neither its scale nor its bias is.
 * Their next values are then results, each `of` its weight. */
typedef struct firth_onnx_training {
    bool is_on, has_peers, is_selective;
    int64_t typical_rows;

    /* The batch size that the file fixes, if premises replace that, or 0. They give it
     * `fixed_rows`, or if that is 0, the size "rows". */
    int64_t exported_rows, fixed_rows;
} firth_onnx_training;

typedef struct firth_onnx_request {
    firth_onnx_weights weights; /* of this very model; they become the program's */
    FIRTH_LIST(firth_premise) premises;
    FIRTH_LIST(firth_onnx_size) sizes;  /* symbolic axes to fix */
    firth_find_function *find_function; /* or NULL */
    void *data;
    bool is_differentiated, is_for_gpu;
    firth_onnx_training training;
    struct firth_inventory
        *inventory; /* which has this model, to keep weights replaceable; or NULL */
} firth_onnx_request;

/* If it fails for want of premises, `needs` lists some; more may follow once those are given. The
 * program points into the model. */
firth_status firth_onnx_import(firth_arena *arena, const firth_onnx_model *model,
                               const firth_onnx_request *request, firth_program *program,
                               firth_needs *needs, firth_error *error);

/* The operators and their types, as a Markdown table. */
void firth_onnx_print_operators(firth_text *out);

#endif

/* What the lowering of an operator is given, and what it may ask of its node. */
#ifndef FIRTH_FRONT_ONNX_NODES_OPERATOR_H
#define FIRTH_FRONT_ONNX_NODES_OPERATOR_H

#include "front/onnx/writer/indices.h"
#include "front/onnx/writer/reduction.h"

/* One node that is being lowered. */
typedef struct firth_operation {
    firth_writer *w;
    const struct firth_operator *kind;
    int opset;
    int input_count, output_count;
    const firth_tensor **inputs;  /* see firth_operand */
    const firth_tensor **outputs; /* room for all that the operator has; the lowering sets them */
    struct firth_visit *visit;
} firth_operation;

/* Sets of dtypes. */
#define FIRTH_ONLY(dtype) (1U << (dtype))
enum {
    FIRTH_FLOATS = FIRTH_ONLY(FIRTH_FLOAT32) | FIRTH_ONLY(FIRTH_FLOAT64) |
                   FIRTH_ONLY(FIRTH_FLOAT16) | FIRTH_ONLY(FIRTH_BFLOAT16),
    FIRTH_BYTES = FIRTH_ONLY(FIRTH_INT8) | FIRTH_ONLY(FIRTH_UINT8),
    FIRTH_INDICES = FIRTH_ONLY(FIRTH_INT32) | FIRTH_ONLY(FIRTH_INT64),
    FIRTH_INTEGERS = FIRTH_BYTES | FIRTH_INDICES | FIRTH_ONLY(FIRTH_INT16) |
                     FIRTH_ONLY(FIRTH_UINT16) | FIRTH_ONLY(FIRTH_UINT32) | FIRTH_ONLY(FIRTH_UINT64),
    FIRTH_NUMBERS = FIRTH_FLOATS | FIRTH_INTEGERS,
    FIRTH_BOOLS = FIRTH_ONLY(FIRTH_BOOLEAN),
    FIRTH_ANY_TYPE = FIRTH_NUMBERS | FIRTH_BOOLS,
};

/* The importer checks a node against its row before it calls `lower`. */
typedef struct firth_operator {
    const char *name;
    firth_status (*lower)(firth_operation *op);
    int since;      /* the first opset that has it */
    unsigned types; /* of its first input */
    /* A letter for each input: T has the first one's type, I is int32 or int64, B is bool, F is
     * floating, A is any tensor and S is a sequence. Lower case may be left out, and a final *
     * repeats the last. */
    const char *inputs;
    int outputs; /* the most, or -1 for any number */
    int variant; /* for a lowering that several operators share */
} firth_operator;

/* Each file of operators/ ends with its table, and each table with a row that has no name. */
#define FIRTH_FAMILY(name) extern const firth_operator firth_##name##_operators[];
#include "front/onnx/operators/families.inc"
#undef FIRTH_FAMILY

typedef FIRTH_LIST(int64_t) firth_integers;
typedef FIRTH_LIST(double) firth_reals;

/* An error at the node: the model is wrong, or valid but not taken. */
#define firth_reject(op, ...)                                                                      \
    firth_fail((op)->w->error, (op)->w->location, FIRTH_BAD_INPUT, __VA_ARGS__)
#define firth_refuse(op, ...)                                                                      \
    firth_fail((op)->w->error, (op)->w->location, FIRTH_UNSUPPORTED, __VA_ARGS__)

/* Refuses the number of an element type, with the reason, unless it is a dtype. */
firth_status firth_take_dtype(int64_t number, firth_dtype *dtype, firth_location place,
                              firth_error *error);

/* Refuses a result of this rank if it is over FIRTH_MAX_RANK. */
firth_status firth_check_result_rank(firth_operation *op, int64_t rank);

/* NULL if the input is left out or blank. */
const firth_tensor *firth_operand(const firth_operation *op, int index);

/* Is the output named by the node? */
bool firth_is_wanted(const firth_operation *op, int index);

/* The type and shape that the model declares for an output, if it does. */
bool firth_declared_output(const firth_operation *op, int index, firth_tensor_port *port);

firth_status firth_check_operand_rank(firth_operation *op, int index, int least, int most);

/* Checks the rank and the extents of an input, if it is given. */
firth_status firth_check_operand_shape(firth_operation *op, int index, const char *what, int rank,
                                       firth_node *const *extents);

/* Makes an axis in [-rank, rank) count from the front. */
firth_status firth_resolve_axis(firth_operation *op, int64_t axis, int rank, int *resolved);

/* The same for a list, in which no axis may come twice. `resolved` has room for `rank`. */
firth_status firth_resolve_axes(firth_operation *op, int count, const int64_t *axes, int rank,
                                int *resolved);

/* The same as a set. */
firth_status firth_resolve_axis_set(firth_operation *op, firth_integers list, int rank,
                                    firth_axes *axes);

/* Attributes. One of the wrong kind reads as absent, and the importer then reports it. */

bool firth_has_attribute(const firth_operation *op, const char *name);
int64_t firth_integer_attribute(firth_operation *op, const char *name, int64_t otherwise);
double firth_real_attribute(firth_operation *op, const char *name, double otherwise);
const char *firth_text_attribute(firth_operation *op, const char *name, const char *otherwise);
firth_integers firth_integers_attribute(firth_operation *op, const char *name);
firth_reals firth_reals_attribute(firth_operation *op, const char *name);
firth_strings firth_texts_attribute(firth_operation *op, const char *name);

/* Dense or sparse. `*t` is NULL if it is absent. */
firth_status firth_tensor_attribute(firth_operation *op, const char *name, const firth_tensor **t);

/* The position of a text attribute among `choices`, which spaces separate. The first is its
 * default. */
firth_status firth_choice_attribute(firth_operation *op, const char *name, const char *choices,
                                    int *choice);

/* An input's elements as expressions, in i64 if they are integers. They may be sizes or data, but
 * their number must be a constant. An input that is left out has none. */
firth_status firth_operand_values(firth_operation *op, int index, firth_nodes *values);

/* The same for a shape, and for a single number. `*value` stays if the input is left out. */
firth_status firth_operand_extents(firth_operation *op, int index, firth_extents *shape);
firth_status firth_operand_scalar(firth_operation *op, int index, firth_node **value);

/* As firth_operand_scalar, but an empty input counts as left out. */
firth_status firth_optional_scalar(firth_operation *op, int index, firth_node **value);

/* The same, but there must be one. */
firth_status firth_required_scalar(firth_operation *op, int index, firth_node **value);

/* The same as constants, for what decides a rank or an axis. If the elements come from the model's
 * inputs, this fails in such a way that the model is built again for their values. */
firth_status firth_operand_integers(firth_operation *op, int index, firth_integers *values);
firth_status firth_operand_reals(firth_operation *op, int index, firth_reals *values);

/* Likewise for a size that must be a constant. */
firth_status firth_fixed_size(firth_operation *op, firth_node *size, int64_t *value);

/* Subgraphs, for control flow. */

typedef struct firth_subgraph {
    int input_count, output_count;
    const struct firth_onnx_graph *graph;
    const struct firth_namespace *space; /* of the values that it may capture */
} firth_subgraph;

firth_status firth_graph_attribute(firth_operation *op, const char *name, firth_subgraph *subgraph);

/* Lowers it into the open block. It may be lowered more than once. */
firth_status firth_lower_subgraph(firth_operation *op, const firth_subgraph *subgraph,
                                  const firth_tensor *const *inputs, const firth_tensor **outputs);

/* The type and shape that it declares for an input, if it does. */
bool firth_declared_input(const firth_operation *op, const firth_subgraph *subgraph, int index,
                          firth_tensor_port *port);

#endif

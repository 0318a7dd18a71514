/* The IR: control and data are nodes of one graph.
 *
 * Control is structured, and a node's id is its place in one valid order of execution:
 *
 *   branch   If, Projection 0, [true side], Projection 1, [false side], Region, Phi...
 *   loop     Region, Phi..., [header], If, Projection 0, [body], Projection 1
 *   fork     Fork, ThreadID, Reduce..., [body], Join
 *
 * A value made in a side or a body is visible only there. Values of a loop's header, its Phis and
 * a fork's Reduces stay visible afterwards, holding their last value. Only the back edges of a
 * loop's Region, its Phis and Reduces point to a later node. Passes never edit a graph: they build
 * the next one, in order.
 *
 * Arrays are values: a Write gives a new version, and the old one has no later use. A Phi or a
 * Reduce likewise takes over the version that it is given, with its storage. The caller's
 * arrays may overlap until `loops` has tested that they do not, so passes keep accesses to them in
 * their order whenever one of the two is a Write. */
#ifndef FIRTH_IR_GRAPH_H
#define FIRTH_IR_GRAPH_H

#include "base/arena.h"
#include "base/type.h"
#include "ir/libm.h"

/* Inputs are in parentheses. Operands of arithmetic have one type, which is the result's too. */
typedef enum firth_op {
    /* Control. Each but Start and Region follows its `control`. */
    FIRTH_START,
    FIRTH_REGION,     /* (end of true side, end of false side), or (entry, back edge) of a loop */
    FIRTH_IF,         /* (condition) */
    FIRTH_PROJECTION, /* side `index` of the If that is its `control` */
    FIRTH_FORK,       /* (begin, end): an ordered loop over the i64 range [begin, end) */
    FIRTH_JOIN,       /* (fork) */
    FIRTH_RETURN,     /* (scalar results..., last versions of the caller's written arrays...) */

    /* Values that belong to their `control`. */
    FIRTH_PHI,       /* one input for each of its Region's; array Phis may permute their arrays */
    FIRTH_THREAD_ID, /* the index of its Fork */
    FIRTH_REDUCE,    /* (initial, next): what a Fork carries from trip to trip, like a Phi */
    FIRTH_ALLOCATE,  /* (i64 extents...): a new array with undefined contents */
    FIRTH_READ,      /* (array, indices...): row-major, one index of any integer type per axis */
    FIRTH_WRITE,     /* (array, indices..., value) */
    FIRTH_CALL,      /* (arguments...) of `callee` */
    FIRTH_RESULT,    /* (call): input `index` of the callee's Return */

    /* Leaves. */
    FIRTH_PARAMETER,        /* parameter `index`; an array has (extents...), see firth_parameter */
    FIRTH_DYNAMIC_CONSTANT, /* parameter `index`, when it is an integer: a symbol for sizes */
    FIRTH_CONSTANT,
    FIRTH_TABLE, /* (constant extents...): a read-only array holding `table` */

    /* Arithmetic. Unsigned results wrap. A signed result that overflows has some value, without a
     * fault, but passes may assume that the program does not depend on it. */
    FIRTH_NEGATE,
    FIRTH_NOT, /* logical on bool, bitwise on integers; so are And, Or and Xor */
    FIRTH_ADD,
    FIRTH_SUBTRACT,
    FIRTH_MULTIPLY,
    FIRTH_DIVIDE,       /* as in C; has a `control` if it could trap */
    FIRTH_REMAINDER,    /* likewise; integers only */
    FIRTH_FLOOR_DIVIDE, /* i64 only, rounding down; 0 unless the divisor is positive */
    FIRTH_MIN,          /* integers only */
    FIRTH_MAX,
    FIRTH_AND,
    FIRTH_OR,
    FIRTH_XOR,
    FIRTH_SHIFT_LEFT, /* the count is taken modulo the width; signed values wrap */
    FIRTH_SHIFT_RIGHT,
    FIRTH_LT, /* comparisons give bool */
    FIRTH_LE,
    FIRTH_EQ,
    FIRTH_NE,
    FIRTH_SELECT,  /* (condition, if true, if false): both are computed */
    FIRTH_CONVERT, /* C's conversion to the node's type */
    FIRTH_NARROW,  /* a conversion from i64 that is known to keep the value */
    FIRTH_BITCAST, /* the same bits as another type of that size; neither is bool */
    FIRTH_MATH,    /* `function` of libm */

    /* Only in the expressions of statements (ir/code.h). */
    FIRTH_LOAD,      /* (indices...): what `variable` holds when the statement runs */
    FIRTH_ADDRESS,   /* (flat index): where that element of `variable` is */
    FIRTH_PACK,      /* (scalars...): a vector */
    FIRTH_LANE,      /* (vector): its element `index` */
    FIRTH_INTRINSIC, /* (arguments...) of the prelude's function `intrinsic` */
    FIRTH_OP_COUNT,
} firth_op;

typedef struct firth_graph firth_graph;
typedef struct firth_node firth_node;

struct firth_node {
    firth_op op;
    firth_type type; /* of an array: its elements' */
    int rank;        /* 0 for a scalar */
    int lanes;       /* 0 for a scalar; vectors exist only in statements */
    int id;
    bool is_loop; /* on the Region and the If of a loop */
    firth_location location;
    const char *name; /* the user's name for the value, or NULL */
    firth_node *control;
    int input_count;
    firth_node **inputs;
    union {
        firth_scalar constant;
        int index;
        firth_math function;
        const firth_graph *callee;
        const void *table;
        struct firth_variable *variable;
        const char *intrinsic;
    };
};

typedef FIRTH_LIST(firth_node *) firth_nodes;

/* An array parameter is pinned to the caller's storage. Its extents are computed from earlier
 * parameters; the first may be the constant FIRTH_UNKNOWN_EXTENT. Inner extents bind, as in C. The
 * first only promises where indices stay that cannot be bounded otherwise. */
typedef struct firth_parameter {
    const char *name; /* as the user would write it: "n", "m->u", "p[].x" */
    firth_type type;
    int rank;
    int object;       /* arrays with one nonzero number are interleaved fields: never overlap */
    int levels;       /* so many leading axes go through tables of pointers: loops/guards/rows.h */
    int table;        /* then this parameter is the first table, and the next is its address */
    bool is_restrict; /* overlaps no other array */
    bool is_variable; /* a whole C variable, so it overlaps no other such array */
    bool is_watched;  /* its value was read before entry, so no Write may touch its extents */
    bool is_fixed;    /* an integer that the graph takes to be `fixed_value` */
    int64_t fixed_value;
    firth_node *node;
} firth_parameter;

struct firth_graph {
    firth_arena *arena;
    const char *name;
    firth_location location;
    firth_nodes nodes;                      /* by id */
    FIRTH_LIST(firth_parameter) parameters; /* passes keep them all, in order */
    int result_count;                       /* scalar inputs of the Return */
    firth_location here;                    /* given to the nodes that are built next */
    struct firth_builder *builder;

    /* Of a graph that only stands for a function, and is never inlined. */
    const struct firth_external *external;
    bool has_effect; /* a call of it stays even if its results are not used */
};

const char *firth_op_name(firth_op op); /* "DynamicConstant", "Add", "LT" */

/* Is this an integer division whose divisor could be 0 or -1? */
bool firth_may_trap(const firth_node *node);

/* Is every value of `narrow` one of `wide`? */
bool firth_type_holds(firth_type wide, firth_type narrow);

static inline bool firth_is_control(const firth_node *node) {
    return node->op <= FIRTH_RETURN;
}

static inline bool firth_is_arithmetic(const firth_node *node) {
    return node->op >= FIRTH_NEGATE && node->op <= FIRTH_MATH;
}

static inline bool firth_is_comparison(const firth_node *node) {
    return node->op >= FIRTH_LT && node->op <= FIRTH_NE;
}

/* Is this an integer or bool constant, and is it `value`? */
static inline bool firth_is_constant(const firth_node *node, int64_t value) {
    return node->op == FIRTH_CONSTANT && !firth_is_floating(node->type) &&
           node->constant.integer == value;
}

#endif

/* A checked file of MLIR.
 *
 *   text/         text -> operations, with their types checked; operators become processes
 *   operations/   a table for each dialect: syntax, checks and meaning
 *   elaborate.c   the top -> processes and channels
 *   lower/        a process -> graphs
 *
 * An error leaves by longjmp. */
#ifndef FIRTH_FRONT_DFG_SYNTAX_H
#define FIRTH_FRONT_DFG_SYNTAX_H

#include "base/dictionary.h"
#include "ir/network.h"

#include <setjmp.h>

enum { DFG_MOST_DEPTH = 200, DFG_MOST_ELEMENTS = 1 << 26 };

typedef struct dfg_op dfg_op;
typedef struct dfg_region dfg_region;
typedef struct dfg_definition dfg_definition;
typedef struct dfg_parser dfg_parser;
typedef struct dfg_lowering dfg_lowering;
typedef struct dfg_terms dfg_terms;

/* Types. Equal types are one object. */

typedef enum dfg_kind {
    DFG_INTEGER = 1,
    DFG_INDEX = 2,
    DFG_FLOAT = 4,
    DFG_VECTOR = 8,
    DFG_TENSOR = 16,
    DFG_MEMREF = 32,
    DFG_OTHER = 64,

    DFG_WHOLE = DFG_INTEGER | DFG_INDEX,
    DFG_NUMBER = DFG_WHOLE | DFG_FLOAT,
    DFG_SHAPED = DFG_VECTOR | DFG_TENSOR | DFG_MEMREF,
} dfg_kind;

typedef struct dfg_type {
    dfg_kind kind;
    const char *name;
    int width;                      /* of a number, in bits */
    bool is_signless;               /* iN or index */
    bool is_opaque;                 /* nothing can be computed with it; a byte stands in */
    const struct dfg_type *element; /* itself, unless it is shaped */
    const struct dfg_type *item;    /* what subscripts select: the element, or a vector of them */
    firth_form form;                /* with the item's axes */
    int64_t length;
} dfg_type;

typedef FIRTH_LIST(const dfg_type *) dfg_types;
typedef FIRTH_LIST(int64_t) dfg_numbers;

static inline int firth_dfg_own_rank(const dfg_type *type) {
    return type->form.rank - type->item->form.rank;
}

static inline bool firth_dfg_is_array(const dfg_type *type) {
    return (type->kind & DFG_SHAPED) && !type->is_opaque;
}

/* Attributes. */

typedef enum dfg_shape {
    DFG_LITERAL, /* a number, true or false */
    DFG_STRING,
    DFG_LIST,
    DFG_DENSE, /* of its one item */
    DFG_UNREAD,
} dfg_shape;

typedef FIRTH_LIST(const struct dfg_attribute *) dfg_attributes;

typedef struct dfg_attribute {
    dfg_shape shape;
    firth_location location;
    const char *key; /* in a dictionary */
    const char *text;
    const dfg_type *type; /* or NULL */
    dfg_attributes items;
} dfg_attribute;

/* Operations. */

typedef enum dfg_role { DFG_DATA, DFG_RECEIVER, DFG_SENDER } dfg_role;

typedef FIRTH_LIST(dfg_op *) dfg_ops;

typedef struct dfg_value {
    int id;
    const char *name; /* without its sigil */
    firth_location location;
    const dfg_type *type; /* of a channel's end: its tokens' */
    dfg_role role;
    dfg_region *region;
    dfg_ops uses;                   /* in order, one for each operand that it is */
    const struct dfg_value *source; /* the array that it is an update of, or NULL */
} dfg_value;

typedef FIRTH_LIST(dfg_value *) dfg_values;

enum {
    DFG_ENDS = 1,    /* it is the last of its region */
    DFG_MOVES = 2,   /* it only moves values, so they may be opaque */
    DFG_WIRES = 4,   /* it joins processes */
    DFG_CHOOSES = 8, /* at most one of its regions runs */
};

/* What an operation's name stands for. */
typedef struct dfg_rule {
    const char *name;
    void (*parse)(dfg_parser *p, dfg_op *op);
    void (*lower)(dfg_lowering *l, const dfg_op *op);
    int flags;
    void (*check)(dfg_parser *p, dfg_op *op); /* with it, the generic form is taken too */

    /* Of an elementwise operation. */
    firth_node *(*formula)(const dfg_terms *terms);
    int arity, code;
    dfg_kind from, to;
} dfg_rule;

/* In a position: the next of the operands that are subscripts. */
#define DFG_DYNAMIC INT64_MIN

struct dfg_op {
    const dfg_rule *rule;
    const char *name;
    firth_location location;
    dfg_region *parent;
    int position, end; /* operations are numbered as they are written; its own end before `end` */
    dfg_values operands, results;
    FIRTH_LIST(firth_location) mentions; /* of the operands */
    FIRTH_LIST(dfg_region *) regions;
    dfg_attributes attributes;
    bool is_generic;

    int code;            /* a predicate, or how many of the operands come before the others */
    dfg_numbers numbers; /* a position, a mask, or cases */
    const char *text;    /* the symbol that it names, or a message */
    dfg_definition *target;
    const dfg_rule *combiner;
    const void *elements; /* of a constant; only one if `is_uniform` */
    bool is_uniform;
};

struct dfg_region {
    dfg_values arguments;
    dfg_ops ops;
    dfg_op *owner;          /* NULL for a definition's body */
    const dfg_region *loop; /* the innermost that repeats, or NULL */
    dfg_op *last;           /* its terminator, which is not among `ops`, or NULL */
    firth_location end;
    bool names_arguments; /* in its label, ^bb0(...) */
};

typedef enum dfg_sort { DFG_FUNCTION, DFG_PROCESS, DFG_REGION, DFG_GLOBAL } dfg_sort;

struct dfg_definition {
    dfg_sort sort;
    const char *name;
    firth_location location;
    dfg_values inputs, outputs; /* a function's results have only a type and a place */
    dfg_region *body;           /* NULL for a function of C's, or a global */
    dfg_ops references;         /* its operations that name a symbol */
    bool is_network, is_embedded;
    enum { DFG_UNSEEN, DFG_OPEN, DFG_SEEN } visit;

    /* Of a global. */
    const dfg_type *type;
    const dfg_attribute *initial;
    bool is_constant;
};

typedef struct dfg_module {
    firth_arena *arena;
    firth_error *error;
    firth_status status;
    jmp_buf leave;
    firth_dictionary types, symbols, rules;
    FIRTH_LIST(dfg_definition *) definitions;
    int value_count, op_count;
    firth_network *network; /* once the top is known */
} dfg_module;

/* import.c */

_Noreturn void firth_dfg_refuse(dfg_module *m, firth_location where, const char *format, ...)
    FIRTH_PRINTF(3);

/* Notes why the network cannot run, unless that is known, and goes on. */
void firth_dfg_obstruct(dfg_module *m, firth_location where, firth_status status,
                        const char *format, ...) FIRTH_PRINTF(4);

const char *firth_dfg_place(dfg_module *m, firth_location where);            /* "file:line:col" */
const char *firth_dfg_count(dfg_module *m, int64_t count, const char *noun); /* "2 inputs" */

/* text/types.c */

const dfg_type *firth_dfg_named_type(dfg_module *m, const char *name); /* NULL unless a number */
const dfg_type *firth_dfg_shaped_type(dfg_module *m, firth_location where, dfg_kind kind,
                                      const dfg_type *element, int rank, const int64_t *extents);
bool firth_dfg_same_shape(const dfg_type *a, const dfg_type *b);
firth_form firth_dfg_form(const dfg_type *type); /* as it is stored */

/* text/attributes.c */

const dfg_attribute *firth_dfg_find_attribute(const dfg_op *op, const char *key);
int64_t firth_dfg_integer_of(dfg_module *m, const dfg_attribute *attribute);

/* The elements of a constant of that type, or just one if all are equal. */
const void *firth_dfg_elements_of(dfg_module *m, const dfg_attribute *attribute,
                                  const dfg_type *type, bool *is_uniform);

/* text/definitions.c */

void firth_dfg_parse_module(dfg_module *m, const char *path, firth_bytes text);

/* compose.c */

dfg_value *firth_dfg_new_value(dfg_module *m, const char *name, firth_location location,
                               const dfg_type *type);
dfg_op *firth_dfg_new_op(dfg_module *m, dfg_region *parent, const char *name,
                         firth_location location);
void firth_dfg_add_operand(dfg_module *m, dfg_op *op, dfg_value *value, firth_location mention);
dfg_value *firth_dfg_add_result(dfg_module *m, dfg_op *op, const dfg_type *type);
dfg_region *firth_dfg_add_region(dfg_module *m, dfg_op *owner, bool repeats);

/* Ends a process with a loop that pulls from each input, and gives that loop's region. */
dfg_region *firth_dfg_add_firing(dfg_module *m, dfg_definition *process);
void firth_dfg_add_push(dfg_module *m, dfg_region *region, dfg_value *value, dfg_value *port,
                        firth_location location);

/* Gives a process the body that calls the C function of its name. */
void firth_dfg_call_namesake(dfg_module *m, dfg_definition *process);

/* A process that gives each token of its one input, if it has one, to each output. */
dfg_definition *firth_dfg_new_copier(dfg_module *m, const char *name, firth_location location,
                                     dfg_value *input, dfg_values outputs, dfg_ops first);

/* elaborate.c */

/* Fills all of a network but its tables, faults and behaviours, and gives what each process is. */
const dfg_definition **firth_dfg_elaborate(dfg_module *m, const dfg_definition *top,
                                           firth_network *network);

firth_label firth_dfg_label(const dfg_value *value);

/* operations/: each table ends with a rule that has no name. */

extern const dfg_rule firth_dfg_arith_rules[], firth_dfg_cast_rules[], firth_dfg_dfg_rules[],
    firth_dfg_func_rules[], firth_dfg_mask_rules[], firth_dfg_math_rules[],
    firth_dfg_memory_rules[], firth_dfg_parallel_rules[], firth_dfg_scf_rules[],
    firth_dfg_slice_rules[], firth_dfg_vector_rules[], firth_dfg_view_rules[],
    firth_dfg_reduction_rules[];

#endif

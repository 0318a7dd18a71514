/* What the files that build graphs share.
 *
 * Whatever changes as a process runs is a store: the latest version of a flat array, or a scalar.
 * Branches merge, and loops carry, every store that is listed. A vector or a tensor is a value, so
 * it owns its store, and an update reuses the store only where the old value has no later use.
 *
 * A graph's parameters come first, but what a process needs is known only afterwards. So every
 * process is lowered twice, and the first time is a rehearsal that only finds that out. */
#ifndef FIRTH_FRONT_DFG_LOWER_LOWERING_H
#define FIRTH_FRONT_DFG_LOWER_LOWERING_H

#include "front/c/link.h"
#include "front/dfg/import.h"
#include "front/dfg/syntax.h"
#include "ir/build.h"

/* A global of the C sources, or a memref.global. */
typedef struct dfg_global {
    firth_c_input about;
    bool is_written;
    int64_t least_length;       /* how many elements are sure to be read */
    int table;                  /* its place among the network's, or -1 */
    const firth_instance *user; /* if it is written */
} dfg_global;

typedef FIRTH_LIST(dfg_global *) dfg_globals;

/* Which elements of another store a subview has, in row-major order. */
typedef struct dfg_view {
    struct dfg_store *viewed;
    firth_node *offset;
    int rank, depth; /* of views of views */
    int64_t sizes[FIRTH_MAX_RANK], strides[FIRTH_MAX_RANK];
    firth_location location;
} dfg_view;

typedef struct dfg_store {
    firth_node *version;
    firth_type type;
    int64_t length; /* 0 for a scalar */
    int depth;      /* of the branches and loops that it was made in */
    bool is_listed, is_constant, has_aliases;
    dfg_global *global;
    const dfg_view *view; /* with one, it has no version */
} dfg_store;

typedef FIRTH_LIST(dfg_store *) dfg_stores;

/* What a value is. An array whose elements are all alike may be just that scalar. */
typedef struct dfg_binding {
    firth_node *scalar;
    dfg_store *store;
    bool is_owner;
    int port; /* of a channel's end */
} dfg_binding;

typedef struct dfg_port {
    dfg_store *tokens, *turns, *count;
} dfg_port;

struct dfg_lowering {
    dfg_module *m;
    firth_arena *arena;
    const firth_dfg_source *source;
    firth_network *network;
    dfg_binding *bindings; /* by value */
    firth_dictionary faults, globals;
    firth_map callees; /* by declaration */
    FIRTH_LIST(firth_c_link *) links;
    bool is_rehearsal;
    int64_t steps;

    /* This process. */
    struct dfg_needs *needs;

    /* This graph. */
    firth_graph *g;
    dfg_stores listed;
    dfg_port *ports;
    dfg_store *fault, *has_faulted;
    dfg_store *unknowns;
    firth_map stores; /* by global */
    int depth, nesting, stand_ins;
};

/* What the rehearsal of a process finds. */
typedef struct dfg_needs {
    dfg_globals globals;
    bool has_stand_ins, has_faults;
} dfg_needs;

/* behaviour.c */

/* Gives each process its behaviour, and the network its tables, faults and obstacle. */
void firth_dfg_lower(dfg_module *m, const firth_dfg_source *source, firth_network *network,
                     const dfg_definition **definitions);

/* globals.c */

dfg_global *firth_dfg_find_global(dfg_lowering *l, const firth_c_input *about);
dfg_store *firth_dfg_global_store(dfg_lowering *l, dfg_global *global);

/* Once it is known which globals are written: makes the others tables, and checks for sharing. */
void firth_dfg_settle_globals(dfg_lowering *l, const firth_instance *process, dfg_globals globals);

/* values.c */

void firth_dfg_lower_ops(dfg_lowering *l, const dfg_region *region);
bool firth_dfg_check_opaque(dfg_lowering *l, firth_location where, const dfg_type *type);

static inline dfg_binding *firth_dfg_operand(dfg_lowering *l, const dfg_op *op, int index) {
    return &l->bindings[op->operands.items[index]->id];
}

static inline dfg_binding *firth_dfg_result(dfg_lowering *l, const dfg_op *op, int index) {
    return &l->bindings[op->results.items[index]->id];
}

static inline const dfg_type *firth_dfg_operand_type(const dfg_op *op, int index) {
    return op->operands.items[index]->type;
}

static inline const dfg_type *firth_dfg_result_type(const dfg_op *op, int index) {
    return op->results.items[index]->type;
}

static inline firth_node *firth_dfg_index(dfg_lowering *l, int64_t value) {
    return firth_number(l->g, FIRTH_I64, value);
}

static inline dfg_binding firth_dfg_owner(dfg_store *store) {
    return (dfg_binding){.store = store, .is_owner = true};
}

dfg_store *firth_dfg_hold(dfg_lowering *l, firth_node *version, int64_t length);
dfg_store *firth_dfg_new_store(dfg_lowering *l, firth_type type, int64_t length, const char *name);
dfg_store *firth_dfg_store_for(dfg_lowering *l, const dfg_value *value); /* a memref's is listed */
dfg_store *firth_dfg_table(dfg_lowering *l, firth_type type, int64_t length, const void *elements);
void firth_dfg_list(dfg_lowering *l, dfg_store *store);
void firth_dfg_unlist(dfg_lowering *l, int kept);

/* Something that no pass can see through, in place of what cannot be computed. */
dfg_binding firth_dfg_stand_in(dfg_lowering *l, const dfg_value *value);
void firth_dfg_give_stand_ins(dfg_lowering *l, const dfg_op *op);

firth_node *firth_dfg_get(dfg_lowering *l, const dfg_binding *array, firth_node *flat);
void firth_dfg_put(dfg_lowering *l, dfg_store *store, firth_node *flat, firth_node *value);
void firth_dfg_note_write(dfg_lowering *l, dfg_store *store);
void firth_dfg_copy(dfg_lowering *l, dfg_store *to, const dfg_binding *from);
void firth_dfg_clear(dfg_lowering *l, dfg_store *store);
dfg_store *firth_dfg_clone(dfg_lowering *l, const dfg_value *value);

/* May the operation, with its regions, have the value's store for itself? */
bool firth_dfg_may_consume(const dfg_lowering *l, const dfg_op *op, const dfg_value *value);

/* An operand's elements in a store that may be written: its own, or a copy. */
dfg_store *firth_dfg_take(dfg_lowering *l, const dfg_op *op, int index);

/* An operand, to be kept under another name. */
dfg_binding firth_dfg_pass(dfg_lowering *l, const dfg_op *op, int index);

/* control.c */

/* Forks over a shape, which may write one store and raise faults. */
typedef struct dfg_nest {
    int rank;
    firth_node *index[FIRTH_MAX_RANK], *flat;
    dfg_store *stores[3];
    firth_node *carried[FIRTH_MAX_RANK][3];
} dfg_nest;

dfg_nest firth_dfg_open_nest(dfg_lowering *l, int rank, const int64_t *extents, dfg_store *written);
void firth_dfg_close_nest(dfg_lowering *l, const dfg_nest *nest);
firth_node *firth_dfg_flatten(dfg_lowering *l, int rank, const int64_t *extents,
                              firth_node *const *index);

/* The listed stores, as they were at some point. */
typedef struct dfg_versions {
    int count;
    firth_node **nodes;
} dfg_versions;

dfg_versions firth_dfg_save(dfg_lowering *l);
void firth_dfg_restore(dfg_lowering *l, dfg_versions versions);
dfg_versions firth_dfg_carry_all(dfg_lowering *l);
void firth_dfg_set_all_next(dfg_lowering *l, dfg_versions carried);

/* Gives the index, which is an i64 or a u64 as the bounds are. */
firth_node *firth_dfg_open_for(dfg_lowering *l, firth_node *begin, firth_node *end,
                               firth_node *step, dfg_versions *carried);
void firth_dfg_close_for(dfg_lowering *l, dfg_versions carried);

dfg_versions firth_dfg_open_if(dfg_lowering *l, firth_node *condition);
void firth_dfg_open_else(dfg_lowering *l, dfg_versions *branch);
void firth_dfg_close_if(dfg_lowering *l, dfg_versions branch);

/* Where a value lives while it crosses the border of a region. */
typedef struct dfg_place {
    dfg_store *store;
    bool is_owner; /* false for a memref that has other names, which cannot be given another */
} dfg_place;

dfg_binding firth_dfg_binding_of(dfg_place place);

/* Moves the operands from `first` on into their places, all at once. */
void firth_dfg_assign(dfg_lowering *l, const dfg_place *places, const dfg_op *last, int first);

/* operations/views.c */

dfg_store *firth_dfg_base(dfg_store *store); /* itself, unless it is a view */
firth_node *firth_dfg_place_in_base(dfg_lowering *l, const dfg_store *store, firth_node *flat);

/* What is to `base` as `model`, which is from another graph, is to its own. */
dfg_store *firth_dfg_view_like(dfg_lowering *l, const dfg_store *model, dfg_store *base);

/* operations/slices.c */

/* One of the operation's numbers, or 0 past them. A dynamic one takes the next operand. */
firth_node *firth_dfg_start_on(dfg_lowering *l, const dfg_op *op, int axis, int *operand);

/* faults.c */

typedef struct dfg_range {
    int64_t low, high; /* a u64 counts as an i64 */
} dfg_range;

dfg_range firth_dfg_range(const firth_node *node);
bool firth_dfg_cannot_overflow(firth_op op, const firth_node *a, const firth_node *b);
void firth_dfg_raise(dfg_lowering *l, firth_node *is_bad, const char *text);

/* The i64 index, kept in [0, count), with a fault if it is outside. */
firth_node *firth_dfg_subscript(dfg_lowering *l, firth_node *index, int64_t count,
                                const dfg_type *array);

/* operations/elementwise.c */

struct dfg_terms {
    dfg_lowering *l;
    firth_graph *g;
    const dfg_op *op;
    int code;        /* the rule's */
    int result;      /* which one is wanted */
    firth_type type; /* its type */
    firth_node *x[3];
};

void firth_dfg_lower_elementwise(dfg_lowering *l, const dfg_op *op);
firth_node *firth_dfg_apply(dfg_lowering *l, const dfg_op *op, const dfg_rule *rule, firth_node *a,
                            firth_node *b);

/* An integer's bits as a signed or an unsigned number; i1 widens to a byte. */
firth_node *firth_dfg_signed(firth_graph *g, firth_node *x);
firth_node *firth_dfg_unsigned(firth_graph *g, firth_node *x);
firth_node *firth_dfg_wrap(firth_graph *g, firth_type type, firth_node *x); /* keeps the low bits */

/* operations/dfg.c, func.c, and calls.c */

void firth_dfg_lower_nothing(dfg_lowering *l, const dfg_op *op);
void firth_dfg_lower_pass(dfg_lowering *l, const dfg_op *op); /* the result is the operand */
void firth_dfg_call_c(dfg_lowering *l, const dfg_op *op);

/* callee.c */

/* The C function for a declaration, once it is known to fit. NULL, with an obstacle, otherwise. */
const firth_c_link *firth_dfg_link(dfg_lowering *l, const dfg_definition *function);

/* Makes every function take each global in the same shape. */
void firth_dfg_relink(dfg_lowering *l);

/* Is the function's one result what its C function returns? */
bool firth_dfg_returns_scalar(const dfg_definition *function);

#endif

/* The state of a lowering.
 *
 * Lowering runs the statements on symbolic values. An object is something that C can point at; a
 * cell holds one changing part of it: a scalar, a pointer, or the latest version of an array. A
 * pointer is a choice among known objects and an index for each axis, and is no node itself.
 *
 * A graph is built in order, but what a loop changes and what a region needs from outside are only
 * known afterwards. So a pass that learns such a fact is thrown away, and the next starts with it.
 * Facts only grow, and most regions take two passes. A refusal leaves the pass by longjmp. */
#ifndef FIRTH_FRONT_C_LOWER_STATE_H
#define FIRTH_FRONT_C_LOWER_STATE_H

#include "front/c/lower/lower.h"
#include "ir/build.h"

#include <setjmp.h>

typedef struct c_object c_object;
typedef struct c_lowering c_lowering;
typedef FIRTH_LIST(c_object *) c_objects;

enum { C_INNER = FIRTH_MAX_RANK, C_INDEX_COUNT };

/* Also stands for the lvalue that it points at. Never changed once it is shared. */
typedef struct c_pointer {
    const c_type *target;
    firth_node *shape[FIRTH_MAX_RANK]; /* the i64 extents of `target` */
    c_objects objects;                 /* with none, it is NULL or undefined */
    firth_node *which;                 /* the object's id, or 0; NULL if that is no choice */
    bool may_be_null;
    firth_node *index[C_INDEX_COUNT]; /* NULL is 0 */

    /* Inside an element of an array of structs, it is field + unit * index[C_INNER] bytes in. */
    int64_t field, unit;

    bool is_row;       /* came from A[i], and should stay in that row */
    bool is_loose;     /* came from &A[i][j], A[0] or a cast, and may cross rows */
    const char *fault; /* why it cannot be used */
} c_pointer;

/* A scalar, a pointer, or the place of a struct. A scalar that is undefined has no node. */
typedef struct c_value {
    firth_node *node;
    const c_pointer *pointer;
} c_value;

/* A side of a branch, or a part of a loop. */
typedef struct c_scope {
    struct c_scope *outer;
    bool is_closed;
    int trail_length, assumption_count, first_node;
    c_objects arrays; /* born in it */

    firth_node *condition; /* under which it runs, or NULL */
    bool is_else, is_body;
    struct c_changes *when_true;
} c_scope;

typedef enum c_role { C_TEMPORARY, C_CONTENT, C_VIEW, C_TENANT, C_QUESTION } c_role;

typedef struct c_cell {
    c_value value;
    c_role role;
    firth_type type;
    const char *name;
    const char *question; /* the C expression that the caller evaluates */
    c_object *object;
    int64_t key; /* of a view: see firth_c_view */
    int pass;    /* in which it was last given a home */
    c_scope *home;
    int mark, change;       /* for gathering changes */
    int parameter;          /* 1 + its index in this pass, or 0 */
    int result;             /* 1 + its place in the Return, or 0 */
    bool is_listed;         /* in `outer_cells` */
    bool is_written;        /* of a view */
    firth_node *allocation; /* of a local view: its first version */
} c_cell;

typedef FIRTH_LIST(c_cell *) c_cells;

typedef enum c_storage {
    C_LOCAL,    /* born in the region */
    C_REGISTER, /* an outer variable that no outer pointer reaches: passed in, and assigned back */
    C_MEMORY,
    C_TABLE,
} c_storage;

struct c_object {
    int id;
    c_storage storage;
    const c_type *type;   /* NULL for storage whose first cast is still to come */
    const char *text;     /* how the caller names it; an array may be named by its pointer */
    c_variable *variable; /* that it is, or is a part of */
    c_object *parent;     /* the struct that it is a member of */
    c_object *holder;     /* the outer pointer that reaches it; of rows, their table */
    c_object *pointee;
    c_object **members;
    const char *bytes; /* of a table */

    c_cell content; /* of an array: its place, whose shape is the array's */
    c_cells views;

    /* Swapped arrays trade cells. `tenant` is the id of the object whose versions are in `views`.
     */
    c_objects *group;
    c_cell tenant;

    firth_node *size; /* of heap storage, in bytes, until it has become a lone struct */
    bool is_heap, is_zeroed, is_named;
    bool is_flat, is_written;

    /* An integer in memory is read once from `backing` and written once, unless it is aliased. */
    firth_node *backing, *first_value;
    bool is_aliased;

    bool is_indexed; /* a pointer to more than one struct */
    bool is_element; /* a pointer that is read from an outer array */
    bool is_rows;    /* see rows.c */
    int culprit;     /* the statement that first assigned it */
    int guarded_pass, vouched_pass;
};

/* A call that is expanded in place, or the region's own function. */
typedef struct c_frame {
    const struct c_frame *caller;
    c_definition *function;
    c_object *result;
    c_cell returned;
} c_frame;

/* What is known of a loop or a switch. */
typedef struct c_site {
    FIRTH_LIST(struct c_carry *) carries;
    c_cells choosers; /* pointers, or contents of arrays, to branch on before the loop */
    c_cell broke, continued;

    int first_node;
    FIRTH_LIST(struct c_undecided) undecided;
} c_site;

/* Where a jump may go from here; NULL where it may not. */
typedef struct c_jumps {
    c_cell *on_break, *on_continue, *on_return;
    int first_flag; /* the flags before this one belong to callers */
} c_jumps;

/* OpenMP's copy of a variable, which helpers do not see. */
typedef struct c_private {
    const c_frame *frame;
    c_object *copy;
} c_private;

typedef struct c_assumption {
    const firth_node *node, *equal;
} c_assumption;

typedef struct c_change {
    c_cell *cell;
    c_value value;
    c_object *slot; /* where a pointer's array was */
} c_change;

typedef struct c_changes {
    c_change *items;
    int count, capacity;
} c_changes;

struct c_lowering {
    firth_c_unit *unit;
    firth_arena *facts, *arena; /* for all passes, and for this one */
    void (*job)(c_lowering *);
    const c_span *span;
    c_variable *constant; /* whose initialiser is being folded, into `bytes` */
    char *bytes;
    bool is_closed; /* nothing may come from outside */
    bool is_entry, skips_pointers;
    firth_c_link *link;           /* of an entry that has no slots */
    const firth_c_wishes *wishes; /* of an entry that is to be differentiated */
    c_variable failure;           /* stands for its FIRTH_C_FAULT */
    int slot_count;
    const c_dense_slot *slots;
    c_cell **slot_cells;

    /* Facts. */
    c_map objects, sites, frames, named, constants;
    int object_count;
    c_cells outer_cells, pointer_cells;
    FIRTH_LIST(struct c_early *) early;

    /* This pass. */
    int pass, depth, start_depth, steps, total_steps, marks;
    bool has_learned, wants_split, is_starting;
    jmp_buf leave;
    firth_graph *g;
    c_lowered out;
    c_map noted;
    c_frame *frame, *root;
    c_scope *scope, *top;
    c_changes trail;
    FIRTH_LIST(c_assumption) assumptions;
    FIRTH_LIST(c_site *) loops;
    FIRTH_LIST(c_private) privates;
    c_cells flags;
    c_jumps jumps;
    const c_node *node; /* the latest that was begun */
    int statement, variants, fill_depth, team_depth;
    bool has_choices;
};

#endif

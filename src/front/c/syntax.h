/* The front end's own copy of a parsed unit. Only clang/ sees libclang.
 *
 *   clang/               text -> tokens and typed trees
 *   clang/cxx/           the text as C++, for nvcc
 *   openmp, liveness     what the trees do not show
 *   lower/               statements -> a graph, or a refusal
 *   regions              which statements
 *   splice, guards       the text that calls a kernel
 *   platform             the types that differ between processors
 *   entry, extents       a function as `firth run` sees it
 *   capture              a function that saves its inputs
 *   link.h               a function as a network calls it */
#ifndef FIRTH_FRONT_C_SYNTAX_H
#define FIRTH_FRONT_C_SYNTAX_H

#include "front/c/map.h"
#include "front/c/unit.h"

/* How deep statements and expressions may nest, counting those of helpers. */
enum { C_MAX_DEPTH = 2000 };

typedef struct c_type c_type;
typedef struct c_node c_node;
typedef struct c_variable c_variable;
typedef struct firth_c_definition c_definition;
typedef FIRTH_LIST(c_variable *) c_variables;

/* Tokens, as written: before preprocessing. */

typedef struct c_token {
    const char *text;
    int offset;
    int branch; /* the innermost branch of an #if that holds it, or 0 */
    bool is_name, is_skipped;
    bool is_directive, starts_directive;
} c_token;

/* One arm of a conditional. Its #elif or #else line, and a last arm's #endif, are inside it. */
typedef struct c_branch {
    int parent, previous; /* branches; `previous` is the arm before, or 0 */
    int directive;        /* the token `#` that opens it */
    bool has_code;        /* more than pragmas and includes */
} c_branch;

typedef struct c_file {
    void *source; /* libclang's, while the parse lasts */
    FIRTH_LIST(c_token) tokens;
    FIRTH_LIST(c_branch) branches; /* the first stands for the whole file */
} c_file;

/* Bytes [begin, end) of one of the user's files. In a system header, `file` is NULL. */
typedef struct c_range {
    const c_file *file;
    int begin, end;
} c_range;

typedef FIRTH_LIST(c_range) c_ranges;

typedef struct c_macro {
    struct c_macro *earlier; /* of the same name */
    c_range text;            /* from its name on */
    int position;            /* the offset in the unit's text from which it is defined */
    bool has_parameters;
} c_macro;

/* Types. */

typedef enum c_kind { C_OTHER, C_VOID, C_SCALAR, C_POINTER, C_ARRAY, C_STRUCT } c_kind;

enum { C_UNKNOWN_LENGTH = -1, C_VARIABLE_LENGTH = -2 };

typedef struct c_field {
    const char *name;
    const c_type *type;
    int64_t offset;
} c_field;

typedef struct c_record {
    FIRTH_LIST(c_field) fields;
    c_range text;

} c_record;

/* `long`, size_t and the like are as wide as a pointer. An unsigned one that is no size may wrap.
 */
typedef enum c_width { C_FIXED_WIDTH, C_WORD, C_WRAPPING_WORD } c_width;

struct c_type {
    c_kind kind;
    firth_type scalar;
    const char *name; /* a scalar's or a struct's spelling; for C_OTHER, what it is: "a union" */
    bool is_const, is_restrict;
    int64_t size; /* in bytes; negative if it is not a constant */
    const c_type *target;
    int64_t length;
    const c_node *extent; /* of a variable length, where a declaration or a cast spells it */
    const c_record *record;
    c_width width;
};

/* Trees. Children are in parentheses. An lvalue where a value is needed is read, or decays. */

typedef enum c_op {
    C_UNKNOWN, /* (whatever is inside) */

    C_CONSTANT,
    C_VARIABLE,
    C_ELEMENT, /* (pointer) or (pointer, index) */
    C_MEMBER,  /* (struct) */
    C_LITERAL, /* (list): a compound literal */
    C_ADDRESS,
    C_CAST,
    C_UNARY,  /* `operation` is NEGATE or NOT */
    C_BINARY, /* a > b is b < a, with is_reversed */
    C_NOT,
    C_AND,
    C_OR,
    C_CHOICE,
    C_COMMA,
    C_ASSIGN,
    C_UPDATE, /* (lvalue, operand): compound assignment, ++ and -- */
    C_CALL,   /* (arguments...) */
    C_SIZE,   /* (array of variable length) */
    C_BRACED, /* (block): a statement expression */
    C_LIST,   /* (items...): an initialiser, flattened */
    C_ITEM,   /* (value) for the part of `type` at `offset` */

    C_EVALUATE,
    C_BLOCK,
    C_DECLARATIONS,
    C_DECLARE, /* (extents..., initialiser) of `variable`; of a type or a function without one */
    C_IF,      /* (condition, then, else or NULL) */
    C_FOR,     /* (start, condition, step, body), any but the body NULL; `while` too */
    C_DO,      /* (body, condition) */
    C_SWITCH,  /* (value, block) */
    C_CASE,    /* (), (value) or (first, last): stands before its statement in a block */
    C_LABEL,   /* likewise */
    C_BREAK,
    C_CONTINUE,
    C_RETURN,
} c_op;

enum { C_FOR_START, C_FOR_CONDITION, C_FOR_STEP, C_FOR_BODY };

struct c_node {
    c_op op;
    firth_op operation;
    const c_type *type; /* NULL for a statement */
    firth_location location;
    int count;
    c_node **children;
    union {
        firth_scalar constant;
        c_variable *variable;
        const c_field *field;
        c_definition *callee;
        int64_t offset;
    };
    const char *refusal; /* why it must stay as written */
    bool is_serial_c;    /* that is only for a directive, which C without OpenMP would ignore */
    bool is_orphan;      /* or only for an `omp for` whose team is its caller's */
    bool is_reversed, is_postfix, is_implicit, is_string;
    bool is_once;   /* do ... while (0) */
    bool is_sealed; /* nothing inside it may be a region of its own */
    bool has_loops; /* those of helpers included */
    bool has_label; /* it is, or holds, a label that a jump from outside it may reach */

    /* Of statements. Steps number a function's events in order of execution. */
    c_range text;
    int first_step, loop_step, last_step;
    int pragma_count;
    const struct c_pragma *pragmas; /* those that bind to it */
    const struct c_construct *within;
    c_variables privates; /* of which its directives give it fresh copies */
    c_variables truths;   /* which they reduce by && or || */
    bool is_pinned;       /* it is in no region but one that holds a directive around it */
    bool follows_barrier; /* or a directive like it, so it may only start a region */
};

typedef FIRTH_LIST(c_node *) c_nodes;

typedef struct c_steps {
    int first, last;
} c_steps;

struct c_variable {
    const char *name;
    const c_type *type;
    firth_location location;
    c_range text;
    const c_node *initialiser;
    const char *declaration; /* of a parameter, after preprocessing */
    c_definition *function;  /* NULL for a global */
    c_variable *namesake;    /* an earlier variable of the function with this name */
    int order;               /* of a global's first declaration at file scope; 0 if it has none */
    bool is_parameter, is_static, is_defined, is_system;
    bool is_thread_local;

    /* See liveness.c. */
    c_steps scope;
    c_steps escapes;  /* the first and last steps that take its address; 0 if none does */
    int reached_from; /* from this step on a pointer to it may exist, if it escapes */
    int last_mention;
    int first_set; /* from this step on it may hold a value; 0 if it never does */
    bool is_reassigned;
    FIRTH_LIST(c_steps) live;
    struct c_kill *kill;

    const struct c_image *image; /* see firth_c_image */
    bool is_image_sought;
    const char *initial; /* see firth_c_initial_bytes */
    bool is_flat;        /* linked functions give its arrays one axis */
};

typedef struct c_call {
    const c_definition *caller;
    const c_node *node;
} c_call;

/* A function. One that the user does not define has no body. */
struct firth_c_definition {
    const char *name;
    firth_location location;
    const c_type *result; /* NULL if neither it nor a derivative of it is defined or declared */
    const char *result_text;
    c_variables parameters;
    c_node *body;
    c_range text;
    c_map names;           /* its variables; see `namesake` */
    c_ranges declarations; /* of the typedefs, enums and structs that it names */
    FIRTH_LIST(c_definition *) callers;
    FIRTH_LIST(c_call) calls; /* of it */
    bool has_orphans;         /* loops that its caller's team shares */
    int order;
    bool is_static, is_variadic, is_weak, is_interposable, has_loops;
    bool is_system; /* a system header or the compiler declares it */

    const struct c_lowered *closed; /* see firth_c_closed_graph */
    bool is_closed_sought;
};

/* Where the lines of the unit's text came from, from `offset` on. */
typedef struct c_line {
    int offset;
    firth_location location;
} c_line;

typedef struct c_insertion {
    int offset;
    const char *text; /* or NULL */
} c_insertion;

struct firth_c_unit {
    firth_arena *arena;
    firth_text text; /* the -D options as #define, then each source after a #line */
    c_file *main;    /* the tokens of `text` */
    FIRTH_LIST(c_file *) files;
    FIRTH_LIST(c_line) lines;
    firth_strings paths;
    c_map macros, undefined_macros;
    c_ranges expansions; /* of macros in `text`: outermost only, in order */
    FIRTH_LIST(c_definition *) definitions;
    firth_c_functions functions, included; /* of the sources, and of their own headers */
    firth_strings globals;                 /* those that it defines */
    c_variables variables;                 /* the same */
    c_map prototypes;                      /* by name: each G_vjp and G_jvp, and each such G */
    firth_strings exports;                 /* declarations with external linkage, for the header */
    c_variables exported_globals;          /* the variables among those */
    firth_strings type_declarations, standard_headers;
    firth_c_unreads unread;
    bool is_preprocessed;
    c_insertion prologue; /* of the function that is captured, to be spliced into `text` */
    firth_strings thread_privates;
    bool ignores_openmp, follows_openmp; /* the C compiler does; neither if that is not known */
    firth_c_policy policy;
};

/* syntax.c */

const c_type *firth_c_scalar_type(firth_type type);
const c_type *firth_c_pointer_to(firth_arena *arena, const c_type *target);
const c_type *firth_c_element_type(const c_type *type); /* under every level of array */
int firth_c_rank(const c_type *type);
bool firth_c_same_type(const c_type *a, const c_type *b); /* but for qualifiers and lengths */
bool firth_c_is_loop(const c_node *node);
const c_node *firth_c_without_casts(const c_node *node);
bool firth_c_is_zero(const c_node *node); /* a literal 0, under any casts */

/* Sets has_loops on every function and node. */
void firth_c_find_loops(firth_c_unit *unit);

/* tokens.c */

bool firth_c_is_among(const char *word, const char *words); /* which spaces separate */

/* The first token at or after `offset`; the count if there is none. */
int firth_c_token_at(const c_file *file, int offset);
const char *firth_c_token_text(const c_file *file, int index); /* "" outside the file */
bool firth_c_token_is(const c_file *file, int index, const char *text);

/* One past the parenthesis that closes the one at `index`; `index` if none opens there. */
int firth_c_skip_parentheses(const c_file *file, int index);

/* One past the last token of the directive that holds token `index`. */
int firth_c_directive_end(const c_file *file, int index);

/* The nearest token that the compiler sees, from `index` on in `direction`, which is 1 or -1. */
int firth_c_code_token(const c_file *file, int index, int direction);

/* Fills a file's branches, and the unit's undefined_macros, from its tokens. */
void firth_c_read_directives(firth_c_unit *unit, c_file *file);

/* insertions.c */

/* Prints `#line`, on a line of its own. */
void firth_c_print_line(firth_text *out, firth_location location);

/* Prints generated code, hiding from it the user's macros that are defined before `position`. */
void firth_c_print_shielded(firth_text *out, const firth_c_unit *unit, int position,
                            const char *code);

/* nesting.c */

/* Where a chain of operators or of `else if` becomes too long for libclang, or NULL. */
const char *firth_c_find_long_chain(const char *text);

/* pragmas.c and openmp.c */

/* Binds each pragma to its statement, and refuses the statements that need theirs. */
void firth_c_bind_pragmas(firth_c_unit *unit);

/* Refuses the OpenMP loops of a function that would mean something else without their pragma. */
void firth_c_check_pragmas(const firth_c_unit *unit, c_definition *function);

/* liveness.c */

void firth_c_find_liveness(firth_c_unit *unit, c_definition *function);

/* May the value that a local variable has just after this step be read? */
bool firth_c_is_live(const c_variable *variable, int step);

/* The local variable that a name means at a step, or NULL. */
c_variable *firth_c_look_up(const c_definition *function, const char *name, int step);

#endif

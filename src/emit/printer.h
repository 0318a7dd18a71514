/* What the parts of the C printer share. */
#ifndef FIRTH_EMIT_PRINTER_H
#define FIRTH_EMIT_PRINTER_H

#include "base/dictionary.h"
#include "ir/walk.h"
#include "plan/plan.h"

typedef struct firth_printer {
    firth_text *out;
    firth_code *code;
    const firth_plan *plan;
    const char *prefix;
    bool may_approximate;
    int indent;
    firth_target dialect; /* a GPU's in its kernels, and otherwise FIRTH_TARGET_CPU */

    /* Of the current function. */
    const firth_function *function;
    firth_location place;   /* in the source, of the step that is being printed */
    firth_map names;        /* of variables */
    firth_map uses;         /* how often each base name has been given out */
    firth_dictionary bases; /* the keys of `uses` */
    firth_map temporaries;  /* the names of nodes that the current step uses more than once */
} firth_printer;

/* For expressions and steps that are part of no plan. */
firth_printer firth_start_printer(firth_text *out, firth_code *c, const char *prefix, int indent);

void firth_line(firth_printer *p, const char *format, ...) FIRTH_PRINTF(2);

const char *firth_c_type(firth_arena *arena, firth_type type, int lanes);

/* Both in the printer's dialect. */
const char *firth_dialect_type(const firth_printer *p, firth_type type, int lanes);
const char *firth_dialect_constant(const firth_printer *p, const firth_node *constant);

/* Prints a function's steps, once it has declared these variables. */
void firth_print_body(firth_printer *p, firth_variables declared, firth_block body);

/* Prints a call of a plan's last function, with traps held, and returns the name of its status. */
const char *firth_print_run(firth_printer *p, const char *function, const char *arguments,
                            const char *prefix);

/* Forgets the names that the previous function gave out. */
void firth_begin_function(firth_printer *p, const firth_function *f);

/* An identifier like `wish` that the current function has not used. */
const char *firth_fresh_name(firth_printer *p, const char *wish);
const char *firth_name_of(firth_printer *p, const firth_variable *variable);

/* Prints a constant for each value that these expressions share, for firth_c_expression to use. */
void firth_print_shared(firth_printer *p, int count, firth_node *const *expressions);
const char *firth_c_expression(firth_printer *p, firth_node *node);
const char *firth_c_alone(firth_printer *p, firth_node *node); /* both, for one expression */

const char *firth_c_invocation(firth_printer *p, const firth_step *call); /* "callee(arguments)" */
void firth_print_streams(firth_printer *p, const firth_step *step);

/* Workers compute in the floating-point mode of the thread that starts them. The first reads that
 * mode, and the second, at the start of their block, adopts it. Each returns the name of the mode
 * that it found. */
const char *firth_print_mode(firth_printer *p);
const char *firth_print_adoption(firth_printer *p, const char *mode);

const char *firth_c_constant(firth_arena *arena, firth_type type, firth_scalar value);
const char *firth_c_string(firth_arena *arena, const char *text); /* with its quotes */

#endif

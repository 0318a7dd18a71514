/* Pragmas, which are not in libclang's trees, and OpenMP's rules for the statements under them. */
#ifndef FIRTH_FRONT_C_OPENMP_H
#define FIRTH_FRONT_C_OPENMP_H

#include "front/c/syntax.h"

typedef struct c_pragma {
    c_range text;
    enum {
        C_HINT,
        C_OMP_LOOP, /* parallel for */
        C_OMP_SIMD,
        C_OMP_TEAM,        /* parallel */
        C_OMP_SHARED_LOOP, /* for */
        C_OMP_PART,        /* single, critical and the like: for one thread at a time */
        C_OMP_POINT,       /* barrier and the like: between two statements */
        C_OPAQUE,
    } kind;
    int clauses, end; /* tokens */
    bool is_plain;    /* it has no clause that a kernel cannot follow */
    bool is_simd, is_skipped;
} c_pragma;

/* A directive around a statement, with those around it in turn. */
typedef struct c_construct {
    const struct c_construct *outer;
    const c_node *statement;
    const c_pragma *pragma;
} c_construct;

/* pragmas.c */

void firth_c_refuse_statement(c_node *statement, const char *refusal);
void firth_c_refuse_directive(c_node *statement, const char *refusal); /* see is_serial_c */

/* openmp.c */

/* Describes the directive whose name is at token `at`. */
void firth_c_read_openmp(c_pragma *pragma, int at);
void firth_c_find_thread_privates(firth_c_unit *unit, const c_file *file);

/* Does token `index` of a pragma name a variable whose value the pragma does not need? */
bool firth_c_is_listed(const c_pragma *pragma, int index);
bool firth_c_makes_private(const c_pragma *pragma, const char *name);

bool firth_c_starts_team(const c_node *statement);
bool firth_c_is_parallel_loop(const c_node *statement);

/* What its `num_threads` and `if` come to, as C; NULL if it has neither. */
const char *firth_c_team_size(firth_arena *arena, const c_node *statement);

/* As far as the unit shows, do the threads of teams make some of its calls, or all? */
bool firth_c_runs_in_teams(const c_definition *function, bool always);

typedef enum c_sharing { C_OWN, C_TAKEN_IN_TURN, C_SHARED } c_sharing;

/* With the other threads of the constructs. */
c_sharing firth_c_sharing(const c_construct *within, const c_variable *variable);

/* May text that is added there name a variable that the user's does not, and mean the original? */
bool firth_c_may_name(const c_construct *within, const c_variable *variable);

#endif

/* A kernel's sets and maps in isl's notation. Its statements are S0, S1 and so on, and its indices
 * and parameters get names that isl can read back. */
#ifndef FIRTH_LOOPS_TREES_NOTATION_H
#define FIRTH_LOOPS_TREES_NOTATION_H

#include "loops/schedule/part.h"
#include "steer/yaml.h"

typedef struct firth_named_atom {
    const char *name;
    firth_node *atom;
} firth_named_atom;

typedef struct firth_notation {
    firth_poly *poly;
    firth_code *code;
    const firth_nest *nest;
    FIRTH_LIST(firth_named_atom) parameters;
    firth_strings *indices; /* for each statement */
} firth_notation;

firth_notation firth_notation_of(const firth_part *whole);

/* A name like `wish` that isl can read, and that is not yet taken. */
const char *firth_add_name(firth_arena *arena, firth_strings *taken, const char *wish);

/* The terms of a union, and the parameters that they use. */
typedef struct firth_terms {
    firth_strings terms, parameters;
} firth_terms;

/* `statement` is NULL for a set that has names of its own. */
void firth_add_set_term(const firth_notation *n, firth_terms *terms,
                        const firth_statement *statement, __isl_take isl_set *set);
void firth_add_function_term(const firth_notation *n, firth_terms *terms,
                             const firth_statement *statement, __isl_take isl_map *function);

/* "[n] -> { ...; ... }", with the braces in brackets for a band. */
const char *firth_spell_union(const firth_notation *n, firth_terms terms, bool is_band);

const char *firth_spell_statement(const firth_notation *n, const firth_statement *statement);

/* Such as "S1[0, 3]", and "S0[1] (a.c:4) must run before S1[0, 3] (a.c:5)". */
const char *firth_spell_example(const firth_notation *n, const firth_statement *statement,
                                __isl_take isl_set *instances);
const char *firth_spell_pair(const firth_notation *n, const firth_statement *first,
                             const firth_statement *second, __isl_take isl_map *pairs);

/* Its own place in the source, or else that of its innermost loop. */
const char *firth_spell_place(const firth_notation *n, const firth_statement *statement);

#endif

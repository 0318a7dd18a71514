/* Integer formulas over a program's sizes, as people write and read them. */
#ifndef FIRTH_DRIVER_FORMULA_H
#define FIRTH_DRIVER_FORMULA_H

#include "base/text.h"
#include "ir/code.h"

/* "m.u" for "m->u", "p.x" for "p[].x" and "a" for "(*a)". */
const char *firth_plain_path(firth_arena *arena, const char *path);

/* The names in a formula, as plain paths. */
firth_strings firth_names_in_formula(firth_arena *arena, const char *text);

typedef struct firth_formula_scope {
    /* The i64 value of a name, or of its element if there is a position. NULL if it has none. */
    firth_node *(*find)(void *data, const char *name, firth_node *position);
    void *data;
    firth_strings names; /* to suggest */
    firth_location location;
} firth_formula_scope;

/* Numbers, names, elements, + - * / % and brackets. */
firth_status firth_parse_formula(firth_code *c, const char *text, firth_formula_scope scope,
                                 firth_node **formula, firth_error *error);

const char *firth_spell_formula(firth_code *c, firth_node *formula);

#endif

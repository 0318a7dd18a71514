/* What a function and its helpers do with globals and structs, by name and type alone. Unlike
 * lowering, this works on any function. */
#ifndef FIRTH_FRONT_C_USAGE_H
#define FIRTH_FRONT_C_USAGE_H

#include "front/c/syntax.h"

typedef enum c_use { C_USED, C_CHANGED, C_INDEXED, C_USE_COUNT } c_use;

typedef struct c_usage {
    firth_arena *arena;
    c_map facts;
    c_variables globals;
    FIRTH_LIST(const c_definition *) functions;
} c_usage;

c_usage firth_c_find_usage(firth_arena *arena, const c_definition *function);

/* `thing` is a c_variable, a c_field, or a c_record that is used, changed or indexed as a whole. */
bool firth_c_has_use(const c_usage *usage, const void *thing, c_use use);

#endif

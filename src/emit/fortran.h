/* What built code offers, as a Fortran 2008 module of bind(C) interfaces.
 *
 * Names are given as they are in C or in a model. The printer finds others for those that Fortran
 * cannot hold or tell apart. A remark is safe in a comment, and may be NULL. */
#ifndef FIRTH_EMIT_FORTRAN_H
#define FIRTH_EMIT_FORTRAN_H

#include "base/map.h"
#include "base/text.h"
#include "base/type.h"

typedef enum firth_passing { FIRTH_BY_VALUE, FIRTH_TO_BE_READ, FIRTH_TO_BE_WRITTEN } firth_passing;

/* A dummy argument, a result, a component or a global. */
typedef struct firth_fortran_entity {
    const char *name;
    const char *type; /* "real(c_float)"; NULL for a record, or for no result */
    const struct firth_fortran_record *record;
    firth_passing passing;
    firth_strings extents; /* fastest first, as Fortran; "@2" stands for the third dummy */
    const char *remark;
    const char *initial; /* of a component, or NULL */
} firth_fortran_entity;

typedef FIRTH_LIST(firth_fortran_entity) firth_fortran_entities;

typedef struct firth_fortran_record {
    const char *name;
    firth_fortran_entities components;
} firth_fortran_record;

typedef struct firth_fortran_procedure {
    const char *name;
    firth_fortran_entity result;
    firth_fortran_entities dummies;

    /* Either gets a wrapper for Fortran's strings. */
    bool returns_text; /* in place of a result */
    bool takes_path;   /* in place of dummies */
} firth_fortran_procedure;

typedef struct firth_fortran_constant {
    const char *name;
    firth_type type;
    int64_t value;
    const char *remark;
} firth_fortran_constant;

typedef struct firth_fortran_module {
    firth_arena *arena;
    FIRTH_LIST(firth_fortran_constant) constants;
    FIRTH_LIST(const firth_fortran_record *) records; /* each after those that it holds */
    firth_map records_by_source;                      /* so that each is added once */
    firth_fortran_entities globals;
    FIRTH_LIST(firth_fortran_procedure *) procedures;
    firth_strings omissions; /* sentences on what is left out, and why */
} firth_fortran_module;

/* An unsigned type is the signed one of its size. NULL for void. */
const char *firth_fortran_type(firth_type type);

const char *firth_fortran_number(firth_arena *arena, int64_t number);

firth_fortran_entity firth_fortran_value(const char *name, firth_type type);
firth_fortran_entity firth_fortran_address(const char *name); /* a c_ptr, by value */
firth_fortran_entity firth_fortran_array(firth_arena *arena, const char *name, firth_type type,
                                         firth_passing passing); /* of assumed size */

firth_fortran_procedure *firth_add_procedure(firth_fortran_module *module, const char *stem,
                                             const char *ending, firth_type result);
void firth_add_dummy(const firth_fortran_module *module, firth_fortran_procedure *procedure,
                     firth_fortran_entity dummy);

void firth_print_fortran(firth_text *out, const firth_fortran_module *module, const char *name);

#endif

/* What the files that read libclang's trees share. */
#ifndef FIRTH_FRONT_C_CLANG_CLANG_H
#define FIRTH_FRONT_C_CLANG_CLANG_H

#include "front/c/clang/libclang.h"
#include "front/c/syntax.h"

typedef FIRTH_LIST(CXCursor) c_cursors;

typedef struct c_pending {
    c_definition *function;
    CXCursor cursor;
} c_pending;

typedef struct c_importer {
    firth_c_unit *unit;
    firth_arena *arena;
    firth_arena *scratch; /* released when the parse ends */
    CXTranslationUnit parsed;
    CXFile main;
    CXString *next_string; /* allocated ahead, so that no string is lost when memory runs out */
    c_map files, strings, declarations;
    c_map symbols;                 /* the first global that the linker knows by each */
    c_map weak_names;              /* by #pragma weak */
    FIRTH_LIST(c_pending) pending; /* functions whose bodies are still to be read */
    int depth;
    bool exports_statics;    /* the types of static functions go in the header too */
    bool may_interpose;      /* the loader may replace exported functions */
    bool wants_initialisers; /* of the globals that are not const too */

    c_definition *function; /* the one being read */
    CXCursor function_cursor;
    const char *printed; /* its text after preprocessing, from the next `for` on */
    int loops_seen, loops_printed;
    bool is_too_deep;
} c_importer;

/* parse.c */

c_importer firth_c_start_importer(firth_arena *arena, firth_arena *scratch); /* with a new unit */

/* Parses the unit's text. `flags` end with NULL. `earlier`, unless it is NULL, comes first, as a
 * system header would. */
firth_status firth_c_run_clang(c_importer *im, const firth_c_sources *sources,
                               const char *const *flags, const char *earlier, firth_error *error);

/* preprocessed.c */

firth_strings firth_c_preprocessed_flags(firth_arena *arena, const char *text);

/* If an error lies in a function's body, only that is lost. `next` starts as 0, and speeds a
 * series. */
bool firth_c_confine_error(c_importer *im, c_cursors top_level, CXDiagnostic diagnostic, int *next);

/* Headers are full of static functions that nothing calls, whose names then come only once. */
c_map firth_c_find_repeated_names(c_importer *im);
bool firth_c_is_worth_reading(c_importer *im, CXCursor function, const c_map *repeated);

/* source.c */

const char *firth_c_keep(c_importer *im, CXString string);
const char *firth_c_name(c_importer *im, CXCursor cursor);
const char *firth_c_pretty(c_importer *im, CXCursor declaration); /* after preprocessing */
bool firth_c_is_weak(c_importer *im, CXCursor declaration);       /* the linker may take another */
firth_location firth_c_locate(c_importer *im, CXSourceLocation location);
c_range firth_c_range(c_importer *im, CXCursor cursor);
c_cursors firth_c_children(c_importer *im, CXCursor cursor);
c_cursors firth_c_top_level(c_importer *im);
const c_file *firth_c_file_of(c_importer *im, CXFile file); /* NULL for a system header */

/* Where the importer keeps its copy of a declaration; it starts as NULL. */
void **firth_c_declaration(c_importer *im, CXCursor cursor);

/* Fills the unit's paths, files, lines, macros and expansions. */
void firth_c_import_source(c_importer *im, c_cursors top_level);

/* types.c */

/* `extents` are the expressions that the declaration or cast spells, innermost first. */
const c_type *firth_c_import_type(c_importer *im, CXType type, c_nodes extents);
const c_type *firth_c_type_of(c_importer *im, CXCursor cursor);
const c_type *firth_c_decay(c_importer *im, const c_type *type);

/* expressions.c */

c_node *firth_c_new_node(c_importer *im, c_op op, CXCursor cursor, c_nodes children);
c_node *firth_c_unknown(c_importer *im, CXCursor cursor, const char *refusal);
c_node *firth_c_import_expression(c_importer *im, CXCursor cursor);

/* initialisers.c */

c_node *firth_c_import_initialiser(c_importer *im, CXCursor cursor, const c_type *type);

/* statements.c */

c_node *firth_c_import_statement(c_importer *im, CXCursor cursor);
c_variable *firth_c_import_variable(c_importer *im, CXCursor declaration);

/* The same for each of its declarations, since a later one may add an asm label. */
c_variable *firth_c_declare_global(c_importer *im, CXCursor declaration);
c_definition *firth_c_import_function(c_importer *im, CXCursor declaration);

/* Of the functions that are named as derivatives, and of those that they are derivatives of. */
void firth_c_import_prototypes(c_importer *im, c_cursors top_level);
void firth_c_import_bodies(c_importer *im);

/* exports.c */

const char *firth_c_spell_declaration(c_importer *im, CXCursor declaration); /* as a header does */
void firth_c_import_exports(c_importer *im, c_cursors top_level);

#endif

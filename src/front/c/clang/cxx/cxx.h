/* What the files that make C into C++ share. They change tokens where those are written, so a
 * change inside a macro must be right wherever that is expanded, or else not compile. */
#ifndef FIRTH_FRONT_C_CLANG_CXX_CXX_H
#define FIRTH_FRONT_C_CLANG_CXX_CXX_H

#include "front/c/clang/clang.h"

/* A token of one of the user's files. Without a file, there is none. */
typedef struct c_spot {
    const c_file *file;
    int token;
} c_spot;

typedef struct c_edit {
    const char *before, *instead, *after; /* any may be NULL */
    bool includes;                        /* the token starts the #include of `header` */
    CXCursor header;
} c_edit;

typedef struct c_rewriter {
    c_importer im;
    c_map edits;         /* by token */
    c_map spellings;     /* of the names that C++ cannot keep */
    c_map objects;       /* the names of the variables and functions so far */
    firth_text preamble; /* what the new names mean, and their symbols */
    firth_error *error;
} c_rewriter;

/* edits.c */

/* Where the token is written. For one of a system's macro, where that macro's name is. */
c_spot firth_c_spot(c_rewriter *r, CXSourceLocation location);

static inline c_spot firth_c_beside(c_spot spot, int distance) {
    return (c_spot){spot.file, spot.token + distance};
}

bool firth_c_spot_is(c_spot spot, const char *text);

/* The bracket that closes this one, or no spot. */
c_spot firth_c_closing(c_spot opening);

/* For no spot, an edit that goes nowhere. */
c_edit *firth_c_edit(c_rewriter *r, c_spot spot);

/* Adds text before a token, unless it is there already. */
void firth_c_precede(c_rewriter *r, c_spot spot, const char *text);

const char *firth_c_spell_token(c_rewriter *r, c_spot spot);  /* as it now stands */
const char *firth_c_respell(c_rewriter *r, const char *text); /* with the new names */

/* Prints the text, with the user's own headers in place of their #include. */
void firth_c_print_edited(firth_text *out, c_rewriter *r, c_cursors top_level);

/* Fails for something that `what` names, which C++ lacks or takes in another way. */
firth_status firth_c_refuse_in_cxx(c_rewriter *r, CXSourceLocation location, const char *what);

/* clashes.c */

/* The headers of C that nvcc includes by itself. */
extern const char firth_c_headers_of_nvcc[];

/* `implied` has parsed those headers as C++. */
firth_status firth_c_rename_clashes(c_rewriter *r, c_cursors top_level, c_importer *implied);

/* meanings.c */

/* C++ that the edited text needs before it. */
extern const char firth_c_cxx_helpers[];

firth_status firth_c_keep_meanings(c_rewriter *r, c_cursors top_level);

/* declarators.c */

firth_status firth_c_respell_parameters(c_rewriter *r, CXCursor declaration);
firth_status firth_c_respell_enum(c_rewriter *r, CXCursor mention);
bool firth_c_is_variably_modified(CXType type);

#endif

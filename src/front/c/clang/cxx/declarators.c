/* The declarations of C that C++ spells in another way, or gives other types.
 *
 *   void f(int n, double x[static n], double a[n][n]) {
 *   void f(int n, double x[], void *firth_rows_a) { double (*a)[n] = (__typeof__(a))firth_rows_a;
 *
 *   typedef enum { LEFT, RIGHT } side;
 *   enum { LEFT, RIGHT }; typedef unsigned int side; */
#include "front/c/clang/cxx/cxx.h"

#include <string.h>

static void drop(c_rewriter *r, c_spot first, c_spot last) {
    for (c_spot at = first; at.token <= last.token; at.token++)
        *firth_c_edit(r, at) = (c_edit){.instead = ""};
}

/* Parameters */

static bool is_array(CXType type) {
    return libclang.getArrayElementType(type).kind != CXType_Invalid;
}

static CXType target_of(CXType type) {
    return is_array(type) ? libclang.getArrayElementType(type) : libclang.getPointeeType(type);
}

bool firth_c_is_variably_modified(CXType type) {
    for (type = libclang.getCanonicalType(type); type.kind != CXType_Invalid;
         type = target_of(type))
        if (type.kind == CXType_VariableArray) return true;
    return false;
}

static bool is_const(CXType type) {
    for (type = libclang.getCanonicalType(type); type.kind != CXType_Invalid;
         type = libclang.getArrayElementType(type))
        if (libclang.isConstQualifiedType(type)) return true;
    return false;
}

/* The bracket after the parameter's name, or after the place for one; or no spot. */
static c_spot first_bracket(c_rewriter *r, CXCursor parameter) {
    c_spot at = firth_c_spot(r, libclang.getCursorLocation(parameter));
    if (*firth_c_name(&r->im, parameter)) at.token++;
    return firth_c_spot_is(at, "[") ? at : (c_spot){0};
}

static bool may_have_effects(c_spot first, c_spot last) {
    for (c_spot at = first; at.token < last.token; at.token++)
        if (firth_c_spot_is(at, "++") || firth_c_spot_is(at, "--") || firth_c_spot_is(at, "="))
            return true;
    return false;
}

/* The first extent of a parameter means nothing. */
static firth_status empty_first_bracket(c_rewriter *r, CXCursor parameter) {
    c_spot opening = first_bracket(r, parameter), closing = firth_c_closing(opening);
    bool is_variable = libclang.getCursorType(parameter).kind == CXType_VariableArray;
    if (is_variable && (!closing.file || may_have_effects(opening, closing)))
        return firth_c_refuse_in_cxx(r, libclang.getCursorLocation(parameter),
                                     "a parameter whose length has an effect, or is in a macro");
    if (!closing.file) return FIRTH_OK;
    c_spot first = {closing.file, opening.token + 1};
    if (is_variable || firth_c_is_among(firth_c_token_text(first.file, first.token),
                                        "static const volatile restrict __restrict __restrict__"))
        drop(r, first, firth_c_beside(closing, -1));
    return FIRTH_OK;
}

/* Its tokens, if they stand between commas in a file, whatever macros they name. */
static bool find_parameter(c_rewriter *r, CXCursor parameter, c_spot *first, c_spot *last) {
    c_range range = firth_c_range(&r->im, parameter);
    if (!range.file) return false;
    *first = *last = (c_spot){range.file, firth_c_token_at(range.file, range.begin)};
    while (firth_c_is_among(firth_c_token_text(range.file, first->token - 1),
                            "const volatile register"))
        first->token--;
    if (!firth_c_spot_is(firth_c_beside(*first, -1), "(") &&
        !firth_c_spot_is(firth_c_beside(*first, -1), ","))
        return false;
    for (; (*last = firth_c_closing(*last)).file; last->token++)
        if (firth_c_spot_is(firth_c_beside(*last, 1), ")") ||
            firth_c_spot_is(firth_c_beside(*last, 1), ","))
            return true;
    return false;
}

/* The parameter as a local variable, in the user's words unless a macro hides its brackets. */
static const char *spell_local(c_rewriter *r, CXCursor parameter, const char *name, c_spot first,
                               c_spot last) {
    CXType type = libclang.getCursorType(parameter);
    c_spot opening = first_bracket(r, parameter);
    bool is_in_sight = opening.file == first.file && opening.token > first.token &&
                       opening.token < last.token &&
                       !firth_c_spot_is(firth_c_beside(opening, -2), "*");
    if (is_array(type) && !is_in_sight) {
        const char *row = firth_c_keep(&r->im, libclang.getTypeSpelling(target_of(type)));
        return firth_format(r->im.arena, "__typeof__(%s) *%s", firth_c_respell(r, row), name);
    }
    if (is_array(type)) {
        drop(r, opening, firth_c_closing(opening));
        firth_c_edit(r, firth_c_beside(opening, -1))->instead =
            firth_format(r->im.arena, "(*%s)", name);
    }
    firth_text text = {.arena = r->im.arena};
    for (c_spot at = first; at.token <= last.token; at.token++) {
        const c_token *token = &at.file->tokens.items[at.token];
        bool is_spaced =
            text.length && token[-1].offset + (int)strlen(token[-1].text) < token->offset;
        const char *word = firth_c_spell_token(r, at);
        firth_print(&text, "%s%s", is_spaced && *word ? " " : "", word);
    }
    return firth_string(&text);
}

/* A parameter's type cannot depend on another parameter, but a local variable's can. */
static firth_status move_into_body(c_rewriter *r, CXCursor parameter, c_spot body) {
    c_spot first, last;
    if (!find_parameter(r, parameter, &first, &last))
        return firth_c_refuse_in_cxx(r, libclang.getCursorLocation(parameter),
                                     "an array of variable length in a macro's list of parameters");
    const char *type =
        is_const(target_of(libclang.getCursorType(parameter))) ? "const void *" : "void *";
    const char *name = firth_c_respell(r, firth_c_name(&r->im, parameter));
    if (body.file && *name) {
        c_edit *brace = firth_c_edit(r, body);
        brace->after = firth_format(r->im.arena, "%s %s = (__typeof__(%s))firth_rows_%s;",
                                    brace->after ? brace->after : "",
                                    spell_local(r, parameter, name, first, last), name, name);
        type = firth_format(r->im.arena, "%sfirth_rows_%s", type, name);
    }
    drop(r, first, last);
    firth_c_edit(r, first)->instead = type;
    return FIRTH_OK;
}

firth_status firth_c_respell_parameters(c_rewriter *r, CXCursor declaration) {
    c_cursors children = firth_c_children(&r->im, declaration);
    c_spot body = {0};
    FIRTH_EACH (child, children)
        if (child->kind == CXCursor_CompoundStmt)
            body = firth_c_spot(r, libclang.getCursorLocation(*child));
    FIRTH_EACH (child, children) {
        if (child->kind != CXCursor_ParmDecl) continue;
        CXType type = libclang.getCursorType(*child);
        if (firth_c_is_variably_modified(target_of(type)))
            FIRTH_TRY(move_into_body(r, *child, body));
        else if (is_array(type))
            FIRTH_TRY(empty_first_bracket(r, *child));
    }
    return FIRTH_OK;
}

/* Enums. In C a variable of one is an integer, and often an unsigned one. */

/* Ends the definition, and declares with the integer what it went on to declare. */
static firth_status split_definition(c_rewriter *r, CXCursor definition, const char *integer) {
    c_spot first = firth_c_spot(r, libclang.getRangeStart(libclang.getCursorExtent(definition)));
    c_spot brace = firth_c_beside(first, firth_c_spot_is(firth_c_beside(first, 1), "{") ? 1 : 2);
    c_spot closing = firth_c_spot_is(brace, "{") ? firth_c_closing(brace) : (c_spot){0};
    if (!closing.file || firth_c_spot_is(firth_c_beside(closing, 1), "__attribute__"))
        return firth_c_refuse_in_cxx(r, libclang.getCursorLocation(definition),
                                     "an enum with an attribute, or whose braces are in a macro");
    if (firth_c_spot_is(firth_c_beside(closing, 1), ";")) return FIRTH_OK;
    for (c_spot at = firth_c_beside(first, -1); at.token >= 0; at.token--) {
        const char *word = firth_c_token_text(at.file, at.token);
        if (!firth_c_is_among(word, "typedef static extern const volatile")) break;
        integer = firth_format(r->im.arena, "%s %s", word, integer);
        drop(r, at, at);
    }
    firth_c_edit(r, closing)->after = firth_format(r->im.arena, "; %s", integer);
    return FIRTH_OK;
}

firth_status firth_c_respell_enum(c_rewriter *r, CXCursor mention) {
    CXCursor definition = libclang.getCursorDefinition(mention);
    if (definition.kind != CXCursor_EnumDecl || !firth_c_range(&r->im, definition).file)
        return FIRTH_OK;
    const char *integer =
        firth_c_keep(&r->im, libclang.getTypeSpelling(libclang.getEnumDeclIntegerType(definition)));
    if (mention.kind == CXCursor_EnumDecl)
        return libclang.isCursorDefinition(mention) ? split_definition(r, mention, integer)
                                                    : FIRTH_OK;
    c_spot tag = firth_c_spot(r, libclang.getCursorLocation(mention));
    if (!firth_c_spot_is(firth_c_beside(tag, -1), "enum"))
        return firth_c_refuse_in_cxx(r, libclang.getCursorLocation(mention),
                                     "an enum whose tag is a macro");
    firth_c_edit(r, firth_c_beside(tag, -1))->instead = integer;
    drop(r, tag, tag);
    return FIRTH_OK;
}

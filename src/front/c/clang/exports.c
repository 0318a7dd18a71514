/* The declarations for a header that stands alone: each function and global with external linkage,
 * after the user's typedefs, structs and enums that they need, and the system headers. */
#include "front/c/clang/clang.h"

#include <string.h>

enum { MAX_NESTING = 200 };

typedef struct exporter {
    c_importer *im;
    c_map seen;
    bool needs_headers;
    int depth;
} exporter;

static void export_type(exporter *e, CXType type);

static bool is_first_time(exporter *e, CXCursor declaration) {
    return firth_c_is_new(&e->seen, (void *)firth_c_declaration(e->im, declaration), NULL);
}

static const char *print(c_importer *im, CXCursor declaration, bool is_terse) {
    CXPrintingPolicy policy = libclang.getCursorPrintingPolicy(declaration);
    libclang.PrintingPolicy_setProperty(policy, CXPrintingPolicy_TerseOutput, is_terse);
    libclang.PrintingPolicy_setProperty(policy, CXPrintingPolicy_PolishForDeclaration, is_terse);
    libclang.PrintingPolicy_setProperty(policy, CXPrintingPolicy_SuppressInitializers, is_terse);
    libclang.PrintingPolicy_setProperty(policy, CXPrintingPolicy_Restrict, 0);
    libclang.PrintingPolicy_setProperty(policy, CXPrintingPolicy_Bool, 0);
    libclang.PrintingPolicy_setProperty(policy, CXPrintingPolicy_IncludeTagDefinition, 0);
    CXString printed = libclang.getCursorPrettyPrinted(declaration, policy);
    libclang.PrintingPolicy_dispose(policy);
    return firth_c_keep(im, printed);
}

const char *firth_c_spell_declaration(c_importer *im, CXCursor declaration) {
    return print(im, declaration, true);
}

static void export_members(exporter *e, CXCursor declaration) {
    c_cursors members = firth_c_children(e->im, declaration);
    FIRTH_EACH (member, members)
        if (member->kind == CXCursor_FieldDecl) export_type(e, libclang.getCursorType(*member));
}

static bool is_tag(CXCursor cursor) {
    return cursor.kind == CXCursor_StructDecl || cursor.kind == CXCursor_UnionDecl ||
           cursor.kind == CXCursor_EnumDecl;
}

static bool has_tag_name(c_importer *im, CXCursor tag) {
    const char *first_line = print(im, tag, true);
    return first_line[strcspn(first_line, " ") + 1] != '{';
}

static void add(exporter *e, const char *text) {
    FIRTH_PUSH(e->im->arena, e->im->unit->type_declarations, text);
}

/* The name comes first where it can, because the fields of a struct may use it. */
static void export_typedef(exporter *e, CXCursor declaration) {
    c_importer *im = e->im;
    CXType meaning = libclang.getTypedefDeclUnderlyingType(declaration);
    CXCursor tag = libclang.getTypeDeclaration(meaning);
    if (is_tag(tag) && !has_tag_name(im, tag)) {
        export_members(e, tag);
        add(e, firth_format(im->arena, "typedef %s %s", print(im, tag, false),
                            firth_c_name(im, declaration)));
    } else if (tag.kind == CXCursor_StructDecl || tag.kind == CXCursor_UnionDecl) {
        add(e, print(im, declaration, false));
        export_type(e, meaning);
    } else {
        export_type(e, meaning);
        add(e, print(im, declaration, false));
    }
}

static void export_declaration(exporter *e, CXCursor declaration) {
    if (libclang.Location_isInSystemHeader(libclang.getCursorLocation(declaration))) {
        e->needs_headers = true;
    } else if (!is_first_time(e, declaration)) {
        return;
    } else if (declaration.kind == CXCursor_TypedefDecl) {
        export_typedef(e, declaration);
    } else {
        export_members(e, declaration);
        CXCursor parent = libclang.getCursorLexicalParent(declaration);
        if (has_tag_name(e->im, declaration) && !is_tag(parent))
            add(e, print(e->im, declaration, false));
    }
}

static void export_type(exporter *e, CXType type) {
    if (type.kind == CXType_Invalid || e->depth > MAX_NESTING) return;
    e->depth++;
    CXCursor declaration = libclang.getTypeDeclaration(type);
    if (declaration.kind == CXCursor_TypedefDecl || is_tag(declaration)) {
        export_declaration(e, declaration);
    } else {
        export_type(e, libclang.getPointeeType(type));
        export_type(e, libclang.getArrayElementType(type));
        export_type(e, libclang.getResultType(type));
        for (int i = 0; i < libclang.getNumArgTypes(type); i++)
            export_type(e, libclang.getArgType(type, (unsigned)i));
    }
    e->depth--;
}

static void export_definition(exporter *e, CXCursor cursor) {
    c_importer *im = e->im;
    bool is_variable = cursor.kind == CXCursor_VarDecl;
    if (im->exports_statics && !is_variable && libclang.isCursorDefinition(cursor))
        export_type(e, libclang.getCursorType(cursor));
    if (is_variable
            ? !firth_c_import_variable(im, cursor)->is_defined
            : !libclang.isCursorDefinition(cursor) || libclang.Cursor_isFunctionInlined(cursor))
        return;
    if (libclang.getCursorLinkage(cursor) != CXLinkage_External ||
        strcmp(firth_c_name(im, cursor), "main") == 0 || !is_first_time(e, cursor))
        return;
    export_type(e, libclang.getCursorType(cursor));
    if (is_variable) {
        c_variable *global = firth_c_import_variable(im, cursor);
        FIRTH_PUSH(im->arena, im->unit->exported_globals, global);
    }
    const char *text = print(im, cursor, true);
    bool needs_extern = is_variable && strncmp(text, "extern ", 7) != 0;
    FIRTH_PUSH(im->arena, im->unit->exports,
               firth_format(im->arena, "%s%s", needs_extern ? "extern " : "", text));
}

static void export_headers(exporter *e, c_cursors top_level) {
    c_importer *im = e->im;
    FIRTH_EACH (cursor, top_level) {
        if (cursor->kind != CXCursor_InclusionDirective || !firth_c_range(im, *cursor).file)
            continue;
        CXSourceLocation start =
            libclang.getLocationForOffset(im->parsed, libclang.getIncludedFile(*cursor), 0);
        const char *name = firth_c_name(im, *cursor);
        if (firth_c_is_new(&e->seen, name, name) && libclang.Location_isInSystemHeader(start))
            FIRTH_PUSH(im->arena, im->unit->standard_headers, name);
    }
}

void firth_c_import_exports(c_importer *im, c_cursors top_level) {
    exporter e = {.im = im, .seen.arena = im->scratch};
    FIRTH_EACH (cursor, top_level)
        if ((cursor->kind == CXCursor_VarDecl || cursor->kind == CXCursor_FunctionDecl) &&
            firth_c_range(im, *cursor).file == im->unit->main)
            export_definition(&e, *cursor);
    if (e.needs_headers) export_headers(&e, top_level);
}

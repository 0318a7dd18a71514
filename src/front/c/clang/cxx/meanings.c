/* Walks the tree of the C, and edits or refuses each thing that C++ would take in another way. What
 * C++ would only reject may be left for cxx.c to find. */
#include "front/c/clang/cxx/cxx.h"

#include <string.h>

const char firth_c_cxx_helpers[] =
    "#define FIRTH_C_VERSION 201710L\n"
    "#define register\n"
    "#define typeof __typeof__\n"
    "#define _Alignof __alignof__\n"
    "#define _Noreturn __attribute__((__noreturn__))\n"
    "#define firth_c_imaginary_unit (__extension__(float _Complex){0.0f, 1.0f})\n"
    "#define __builtin_types_compatible_p(a, b) \\\n"
    "    __is_same(const volatile __typeof__(a), const volatile __typeof__(b))\n"
    "/* As void * is in C. */\n"
    "struct firth_c_pointer {\n"
    "    const volatile void *address;\n"
    "    firth_c_pointer(const volatile void *given) : address(given) {}\n"
    "    template <typename Target> operator Target *() const { return (Target *)address; }\n"
    "};\n";

typedef struct node {
    CXCursor cursor, parent; /* which is never a pair of parentheses */
} node;

static CXType canonical_type(CXCursor cursor) {
    return libclang.getCanonicalType(libclang.getCursorType(cursor));
}

static CXSourceLocation start_of(CXCursor cursor) {
    return libclang.getRangeStart(libclang.getCursorExtent(cursor));
}

static bool is_own(c_rewriter *r, CXCursor cursor) {
    return firth_c_range(&r->im, cursor).file;
}

static bool is_implicit_cast(c_rewriter *r, CXCursor cursor, CXCursor *operand) {
    if (cursor.kind != CXCursor_UnexposedExpr) return false;
    c_cursors children = firth_c_children(&r->im, cursor);
    if (children.count != 1 ||
        !libclang.equalLocations(start_of(cursor), start_of(children.items[0])))
        return false;
    *operand = children.items[0];
    return true;
}

static CXCursor last_child(c_rewriter *r, CXCursor cursor) {
    c_cursors children = firth_c_children(&r->im, cursor);
    return children.count ? children.items[children.count - 1] : libclang.getNullCursor();
}

/* Without parentheses and implicit casts. */
static CXCursor bare(c_rewriter *r, CXCursor cursor) {
    while (cursor.kind == CXCursor_ParenExpr || is_implicit_cast(r, cursor, &cursor))
        if (cursor.kind == CXCursor_ParenExpr) cursor = last_child(r, cursor);
    return cursor;
}

static bool is_comparison(CXCursor cursor) {
    enum CXBinaryOperatorKind kind = libclang.getCursorBinaryOperatorKind(cursor);
    return kind >= CXBinaryOperator_LT && kind <= CXBinaryOperator_NE;
}

static bool is_in_macro(CXSourceLocation location) {
    unsigned spelled, expanded;
    libclang.getSpellingLocation(location, NULL, NULL, NULL, &spelled);
    libclang.getExpansionLocation(location, NULL, NULL, NULL, &expanded);
    return spelled != expanded;
}

/* Conversions */

/* The headers' NULL, which in C++ is no pointer to void. */
static bool is_null(c_rewriter *r, CXCursor operand) {
    CXFile file;
    operand = bare(r, operand);
    libclang.getSpellingLocation(start_of(operand), &file, NULL, NULL, NULL);
    return operand.kind == CXCursor_CStyleCastExpr && file && !firth_c_file_of(&r->im, file) &&
           bare(r, last_child(r, operand)).kind == CXCursor_IntegerLiteral;
}

static bool converts_in_cxx(CXType from, CXType to) {
    from = libclang.getPointeeType(from), to = libclang.getPointeeType(to);
    if (libclang.isConstQualifiedType(from) > libclang.isConstQualifiedType(to) ||
        libclang.isVolatileQualifiedType(from) > libclang.isVolatileQualifiedType(to))
        return false;
    if (to.kind == CXType_Void) return from.kind != CXType_FunctionProto;
    return libclang.equalTypes(libclang.getUnqualifiedType(from),
                               libclang.getUnqualifiedType(to)) ||
           (firth_c_is_variably_modified(from) && firth_c_is_variably_modified(to));
}

/* The type to cast to. In a macro it may be another each time. */
static const char *spell_target(c_rewriter *r, node n) {
    CXType type = libclang.getCursorType(n.cursor);
    const char *spelling = firth_c_keep(&r->im, libclang.getTypeSpelling(type));
    if (!firth_c_is_variably_modified(type))
        return canonical_type(n.cursor).kind == CXType_Pointer &&
                       (is_in_macro(start_of(n.cursor)) || strstr(spelling, "enum ") ||
                        strstr(spelling, "unnamed"))
                   ? "firth_c_pointer"
                   : firth_c_respell(r, spelling);
    if (n.parent.kind == CXCursor_CallExpr) return "void *"; /* as the parameter now is */
    CXCursor variable = n.parent;
    if (libclang.getCursorBinaryOperatorKind(n.parent) == CXBinaryOperator_Assign)
        variable = firth_c_children(&r->im, n.parent).items[0];
    if (variable.kind == CXCursor_VarDecl || variable.kind == CXCursor_DeclRefExpr)
        spelling = firth_format(r->im.arena, "__typeof__(%s)", firth_c_name(&r->im, variable));
    return firth_c_respell(r, spelling);
}

static bool needs_cast(c_rewriter *r, node n, CXCursor operand) {
    CXType from = canonical_type(operand), to = canonical_type(n.cursor);
    if (to.kind == CXType_Enum)
        return !is_own(r, libclang.getTypeDeclaration(to)) &&
               !libclang.equalTypes(libclang.getUnqualifiedType(from), to);
    if (from.kind != CXType_Pointer || to.kind != CXType_Pointer || is_null(r, operand))
        return false;
    if (is_comparison(n.parent) && libclang.getPointeeType(from).kind == CXType_Void) return false;
    return !converts_in_cxx(from, to);
}

/* Only the start of an operand is known inside a macro, which is enough for most. */
static void cast(c_rewriter *r, node n, CXCursor operand) {
    const char *prefix = firth_format(r->im.arena, "(%s)", spell_target(r, n));
    c_spot first = firth_c_spot(r, start_of(operand));
    while (is_implicit_cast(r, operand, &operand)) {
    }
    if (operand.kind == CXCursor_BinaryOperator || operand.kind == CXCursor_ConditionalOperator ||
        operand.kind == CXCursor_CompoundAssignOperator) {
        c_range range = firth_c_range(&r->im, operand);
        if (!range.file || is_in_macro(start_of(operand))) return;
        c_edit *last =
            firth_c_edit(r, (c_spot){range.file, firth_c_token_at(range.file, range.end) - 1});
        last->after = firth_format(r->im.arena, "%s)", last->after ? last->after : "");
        prefix = firth_format(r->im.arena, "%s(", prefix);
    }
    firth_c_precede(r, first, prefix);
}

/* Calls */

static bool is_overloaded(const char *name, CXType function) {
    for (int i = 0; i < libclang.getNumArgTypes(function); i++)
        if (libclang.getCanonicalType(libclang.getArgType(function, (unsigned)i)).kind ==
            CXType_Double)
            return strncmp(name, "__", 2) != 0 && strncmp(name, "firth_", 6) != 0;
    return strcmp(name, "abs") == 0 || strcmp(name, "div") == 0;
}

static bool converts_an_argument(c_rewriter *r, CXCursor call) {
    for (int i = 0; i < libclang.Cursor_getNumArguments(call); i++) {
        CXCursor argument = libclang.Cursor_getArgument(call, (unsigned)i);
        enum CXTypeKind given = canonical_type(bare(r, argument)).kind,
                        taken = canonical_type(argument).kind;
        if (given != taken && taken != CXType_Pointer) return true;
    }
    return false;
}

/* C has one sqrt, for doubles, and a strchr that drops `const`. */
static firth_status choose_overload(c_rewriter *r, CXCursor call) {
    CXCursor callee = bare(r, firth_c_children(&r->im, call).items[0]);
    CXCursor function = libclang.getCanonicalCursor(libclang.getCursorReferenced(callee));
    if (callee.kind != CXCursor_DeclRefExpr || function.kind != CXCursor_FunctionDecl)
        return FIRTH_OK;
    /* One that is called without its header seems to be declared by that call. */
    const char *name = firth_c_name(&r->im, function);
    if (is_own(r, function) && firth_c_map_find(&r->objects, name)) return FIRTH_OK;
    if (firth_c_is_among(name, "strchr strrchr strstr strpbrk"))
        firth_c_precede(r, firth_c_spot(r, start_of(libclang.Cursor_getArgument(call, 0))),
                        "(char *)");
    CXType type = libclang.getCursorType(function);
    if (!is_overloaded(name, type) || firth_c_map_find(&r->spellings, name) ||
        !converts_an_argument(r, call))
        return FIRTH_OK;
    c_spot spot = firth_c_spot(r, start_of(callee));
    if (!firth_c_spot_is(spot, name))
        return firth_c_refuse_in_cxx(
            r, start_of(call),
            firth_format(r->im.arena, "a macro that converts an argument of `%s`", name));
    const char *macro =
        firth_format(r->im.arena, "#define firth_c_%s static_cast<__typeof__(%s) *>(%s)\n", name,
                     firth_c_keep(&r->im, libclang.getTypeSpelling(type)), name);
    if (!strstr(firth_string(&r->preamble), macro)) firth_print(&r->preamble, "%s", macro);
    firth_c_edit(r, spot)->instead = firth_format(r->im.arena, "firth_c_%s", name);
    return FIRTH_OK;
}

/* Types that differ */

static bool has_other_type(c_rewriter *r, CXCursor expression) {
    enum CXBinaryOperatorKind kind = libclang.getCursorBinaryOperatorKind(expression);
    if (expression.kind == CXCursor_ConditionalOperator) {
        CXCursor branch = bare(r, last_child(r, expression));
        return !libclang.equalTypes(libclang.getUnqualifiedType(canonical_type(branch)),
                                    canonical_type(expression)) ||
               has_other_type(r, branch);
    }
    return expression.kind == CXCursor_CharacterLiteral || is_comparison(expression) ||
           kind == CXBinaryOperator_LAnd || kind == CXBinaryOperator_LOr ||
           kind == CXBinaryOperator_Comma ||
           libclang.getCursorUnaryOperatorKind(expression) == CXUnaryOperator_LNot;
}

static bool is_asked_for_type(c_rewriter *r, node n) {
    if (n.parent.kind != CXCursor_UnaryExpr && n.cursor.kind != CXCursor_ParenExpr) return false;
    c_spot word = firth_c_beside(firth_c_spot(r, start_of(n.cursor)), -1);
    return firth_c_spot_is(word, "sizeof") || firth_c_spot_is(word, "typeof") ||
           firth_c_spot_is(word, "__typeof__") || firth_c_spot_is(word, "__typeof");
}

static firth_status check_expression(c_rewriter *r, node n) {
    if (is_asked_for_type(r, n) && has_other_type(r, bare(r, n.cursor)))
        return firth_c_refuse_in_cxx(r, start_of(n.cursor), "the size or type of this expression");
    if (n.cursor.kind == CXCursor_CompoundLiteralExpr &&
        (canonical_type(n.cursor).kind == CXType_ConstantArray ||
         n.parent.kind == CXCursor_MemberRefExpr ||
         libclang.getCursorUnaryOperatorKind(n.parent) == CXUnaryOperator_AddrOf))
        return firth_c_refuse_in_cxx(r, start_of(n.cursor), "the address of a compound literal");
    return FIRTH_OK;
}

/* Declarations */

static void keep_linkage(c_rewriter *r, CXCursor variable) {
    if (libclang.getCursorLinkage(variable) == CXLinkage_External &&
        libclang.isConstQualifiedType(canonical_type(variable)) &&
        libclang.Cursor_getStorageClass(variable) == CX_SC_None &&
        !libclang.Cursor_isNull(libclang.Cursor_getVarDeclInitializer(variable)))
        firth_c_precede(r, firth_c_spot(r, start_of(variable)), "extern ");
}

/* C may run off the end of a function whose value is not used, and other files may call an inline
 * function that this one does not. */
static void keep_function(c_rewriter *r, CXCursor function) {
    if (!libclang.isCursorDefinition(function)) return;
    if (libclang.Cursor_isFunctionInlined(function) &&
        libclang.getCursorLinkage(function) == CXLinkage_External)
        firth_c_precede(r, firth_c_spot(r, start_of(function)), "__attribute__((used)) ");
    CXCursor body = last_child(r, function);
    if (libclang.getCanonicalType(libclang.getCursorResultType(function)).kind != CXType_Void &&
        last_child(r, body).kind != CXCursor_ReturnStmt)
        firth_c_precede(r, firth_c_closing(firth_c_spot(r, start_of(body))), "return {}; ");
}

static firth_status check_record(c_rewriter *r, node n) {
    if (!libclang.isCursorDefinition(n.cursor)) return FIRTH_OK;
    if (libclang.Type_getSizeOf(libclang.getCursorType(n.cursor)) == 0)
        return firth_c_refuse_in_cxx(r, start_of(n.cursor), "an empty struct");
    const char *tag = firth_c_name(&r->im, n.cursor);
    if (n.parent.kind == CXCursor_DeclStmt && firth_c_map_find(&r->objects, tag))
        return firth_c_refuse_in_cxx(r, start_of(n.cursor),
                                     "a local struct that has the name of a variable or function");
    return FIRTH_OK;
}

/* The walk */

static firth_status visit(c_rewriter *r, node n) {
    CXCursor cursor = n.cursor, operand;
    if (cursor.kind == CXCursor_VarDecl || cursor.kind == CXCursor_ParmDecl ||
        cursor.kind == CXCursor_FunctionDecl || cursor.kind == CXCursor_EnumConstantDecl)
        *firth_c_map_at_name(&r->objects, firth_c_name(&r->im, cursor)) = r;
    if (is_implicit_cast(r, cursor, &operand) && needs_cast(r, n, operand)) cast(r, n, operand);
    if (libclang.isExpression(cursor.kind)) FIRTH_TRY(check_expression(r, n));
    switch (cursor.kind) {
    case CXCursor_CallExpr: return choose_overload(r, cursor);
    case CXCursor_VarDecl: keep_linkage(r, cursor); return FIRTH_OK;
    case CXCursor_FunctionDecl: keep_function(r, cursor); return FIRTH_OK;
    case CXCursor_StructDecl:
    case CXCursor_UnionDecl: return check_record(r, n);
    case CXCursor_EnumDecl:
    case CXCursor_TypeRef: return firth_c_respell_enum(r, cursor);
    default: return FIRTH_OK;
    }
}

/* Parameters come last, since their text may be moved. */
firth_status firth_c_keep_meanings(c_rewriter *r, c_cursors top_level) {
    FIRTH_LIST(node) pending = {0};
    c_cursors with_parameters = {0};
    for (int i = top_level.count - 1; i >= 0; i--)
        if (libclang.isDeclaration(top_level.items[i].kind) && is_own(r, top_level.items[i]))
            FIRTH_PUSH(r->im.arena, pending, (node){top_level.items[i], libclang.getNullCursor()});
    while (pending.count) {
        node n = pending.items[--pending.count];
        FIRTH_TRY(visit(r, n));
        c_cursors children = firth_c_children(&r->im, n.cursor);
        CXCursor parent = n.cursor.kind == CXCursor_ParenExpr ? n.parent : n.cursor;
        bool has_parameters = false;
        for (int i = children.count - 1; i >= 0; i--) {
            has_parameters |= children.items[i].kind == CXCursor_ParmDecl;
            FIRTH_PUSH(r->im.arena, pending, (node){children.items[i], parent});
        }
        if (has_parameters) FIRTH_PUSH(r->im.arena, with_parameters, n.cursor);
    }
    FIRTH_EACH (declaration, with_parameters)
        FIRTH_TRY(firth_c_respell_parameters(r, *declaration));
    return FIRTH_OK;
}

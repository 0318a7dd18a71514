/* What is particular to a source that a C compiler has already preprocessed. Its headers are those
 * of that compiler, perhaps gcc, and are part of its text. */
#include "front/c/clang/clang.h"

#include <string.h>

/* gcc's own types, which the C library only declares for clang. */
static const char *const real_types[] = {
    "-D_Float32=float",       "-D_Float64=double", "-D_Float32x=double", "-D_Float64x=long double",
#ifdef __x86_64__
    "-D_Float128=__float128",
#else
    "-D_Float128=long double",
#endif
};

/* gcc's headers define these, and clang has them built in. */
static const char *const intrinsics[] = {
    "_mm_sfence",  "_mm_lfence",   "_mm_mfence", "_mm_pause",    "_mm_getcsr", "_mm_setcsr",
    "_mm_clflush", "_mm_prefetch", "__rdtsc",    "_m_prefetchw", "_m_prefetch"};

firth_strings firth_c_preprocessed_flags(firth_arena *arena, const char *text) {
    firth_strings flags = {0};
    FIRTH_PUSH(arena, flags, "-undef");
    FIRTH_PUSH(arena, flags, "-ferror-limit=0");
    bool has_real_types = strstr(text, "typedef float _Float32;");
    for (int i = 0; i < FIRTH_COUNT(real_types) && !has_real_types; i++)
        FIRTH_PUSH(arena, flags, real_types[i]);
    for (int i = 0; i < FIRTH_COUNT(intrinsics) && strstr(text, "__artificial__"); i++)
        FIRTH_PUSH(arena, flags, firth_format(arena, "-D%s=gcc%s", intrinsics[i], intrinsics[i]));
    return flags;
}

static unsigned offset_of(CXSourceLocation location) {
    unsigned offset;
    libclang.getExpansionLocation(location, NULL, NULL, NULL, &offset);
    return offset;
}

static bool holds(CXCursor cursor, unsigned offset) {
    CXSourceRange extent = libclang.getCursorExtent(cursor);
    return offset_of(libclang.getRangeStart(extent)) <= offset &&
           offset < offset_of(libclang.getRangeEnd(extent));
}

static bool has_in_body(c_importer *im, CXCursor function, unsigned offset) {
    if (function.kind != CXCursor_FunctionDecl || !holds(function, offset) ||
        libclang.isInvalidDeclaration(function))
        return false;
    c_cursors children = firth_c_children(im, function);
    FIRTH_EACH (child, children)
        if (child->kind == CXCursor_CompoundStmt && holds(*child, offset)) return true;
    return false;
}

static bool is_system(CXCursor cursor) {
    return libclang.Location_isInSystemHeader(libclang.getCursorLocation(cursor));
}

/* Once it is known without a body, none is ever read. */
static void leave_unread(c_importer *im, CXCursor function, CXDiagnostic diagnostic) {
    void **known = firth_c_declaration(im, function);
    if (*known || is_system(function)) return;
    c_definition *definition = *known = FIRTH_NEW(im->arena, c_definition);
    *definition = (c_definition){.name = firth_c_name(im, function), .names.arena = im->arena};
    const char *message = firth_c_keep(im, libclang.getDiagnosticSpelling(diagnostic));
    FIRTH_PUSH(im->arena, im->unit->unread,
               (firth_c_unread){definition->name,
                                firth_c_locate(im, libclang.getDiagnosticLocation(diagnostic)),
                                message});
}

bool firth_c_confine_error(c_importer *im, c_cursors top_level, CXDiagnostic diagnostic,
                           int *next) {
    if (libclang.getDiagnosticSeverity(diagnostic) == CXDiagnostic_Fatal) return false;
    unsigned offset = offset_of(libclang.getDiagnosticLocation(diagnostic));
    for (int i = 0; i < top_level.count; i++, *next = (*next + 1) % top_level.count) {
        if (!has_in_body(im, top_level.items[*next], offset)) continue;
        leave_unread(im, top_level.items[*next], diagnostic);
        return true;
    }
    return false;
}

c_map firth_c_find_repeated_names(c_importer *im) {
    c_map seen = {.arena = im->scratch}, repeated = {.arena = im->scratch};
    FIRTH_EACH (token, im->unit->main->tokens) {
        if (!token->is_name) continue;
        void **slot = firth_c_map_at_name(&seen, token->text);
        if (*slot) *firth_c_map_at_name(&repeated, token->text) = im;
        *slot = im;
    }
    return repeated;
}

bool firth_c_is_worth_reading(c_importer *im, CXCursor function, const c_map *repeated) {
    const char *name = firth_c_name(im, function);
    FIRTH_EACH (unread, im->unit->unread)
        if (unread->function == name) return false;
    return !is_system(function) && (libclang.getCursorLinkage(function) != CXLinkage_Internal ||
                                    firth_c_map_find(repeated, name));
}

/* Names that are free in C, but not in a .cu file: the keywords of C++, and whatever the headers
 * that nvcc includes by itself declare. `norm` becomes firth_c_norm, and keeps its symbol. */
#include "front/c/clang/cxx/cxx.h"

#include <ctype.h>
#include <string.h>

const char firth_c_headers_of_nvcc[] =
    "#include <assert.h>\n#include <ctype.h>\n#include <limits.h>\n#include <math.h>\n"
    "#include <stdarg.h>\n#include <stddef.h>\n#include <stdio.h>\n#include <stdlib.h>\n"
    "#include <string.h>\n#include <time.h>\n";

/* With the macros by which a source would notice nvcc. */
static const char keywords[] =
    "alignas alignof and and_eq bitand bitor bool catch char8_t char16_t char32_t class co_await"
    " co_return co_yield compl concept const_cast consteval constexpr constinit decltype delete"
    " dynamic_cast explicit export false friend mutable namespace new noexcept not not_eq nullptr"
    " operator or or_eq private protected public reinterpret_cast requires static_assert"
    " static_cast template this thread_local throw true try typeid typename using virtual wchar_t"
    " xor xor_eq __CUDACC__ __NVCC__ __host__ __device__ __global__ __shared__ __constant__";

/* Each may also end in `f`. */
static const char declared_by_cuda[] =
    "MAJOR_VERSION MINOR_VERSION PATCH_LEVEL all any ballot blockDim blockIdx clock64 cospi"
    " cyl_bessel_i0 cyl_bessel_i1 dadd dim3 dmul dsub erfcinv erfcx erfinv fdivide gridDim isfinite"
    " libraryPropertyType llmax llmin max max_align_t min norm norm3d norm4d normcdf normcdfinv"
    " nullptr_t rcbrt rhypot rnorm rnorm3d rnorm4d rsqrt signbit sincospi sinpi std threadIdx"
    " ullmax ullmin umax umin warpSize fpclassify isnormal isgreater isless isunordered";

static const char *const cuda_prefixes[] = {"cuda",         "CU",     "atomic", "make_",
                                            "syncthreads_", "tex1D",  "tex2D",  "tex3D",
                                            "surf1D",       "surf2D", "surf3D"};

/* These start the names of vectors, such as float4, and of conversions, such as int2double. */
static const char *const cuda_types[] = {"char", "short", "int",    "long",
                                         "ll",   "float", "double", "longlong"};

/* What C's headers define as macros, and C++'s do not, or in another way. */
static const struct {
    const char *name, *spelling;
} standard_macros[] = {{"alignas", "_Alignas"},
                       {"complex", "_Complex"},
                       {"I", "firth_c_imaginary_unit"},
                       {"_Complex_I", "firth_c_imaginary_unit"},
                       {"isinf", "__builtin_isinf_sign"},
                       {"signbit", "__builtin_signbit"},
                       {"noreturn", "__attribute__((__noreturn__))"},
                       {"__STDC_VERSION__", "FIRTH_C_VERSION"}};

static const char untranslatable[] = "auto __auto_type _Generic _Atomic __builtin_choose_expr";

static bool is_cudas(firth_arena *arena, const char *name) {
    for (int i = 0; i < FIRTH_COUNT(cuda_prefixes); i++)
        if (strncmp(name, cuda_prefixes[i], strlen(cuda_prefixes[i])) == 0) return true;
    const char *signed_name = name + (*name == 'u');
    for (int i = 0; i < FIRTH_COUNT(cuda_types); i++) {
        size_t length = strlen(cuda_types[i]);
        if (strncmp(signed_name, cuda_types[i], length) == 0 &&
            isdigit((unsigned char)signed_name[length]))
            return true;
    }
    int stem = (int)strlen(name) - (name[strlen(name) - 1] == 'f');
    return firth_c_is_among(firth_format(arena, "%.*s", stem, name), declared_by_cuda);
}

/* What each side has */

typedef struct names {
    c_map macros, declared;
} names;

typedef struct finder {
    c_rewriter *r;
    names implied, system; /* those of nvcc's headers, and of those that the sources include */
    c_cursors own;         /* the user's declarations that share the headers' scope */
} finder;

static bool opens_no_scope(CXCursor cursor) {
    return cursor.kind == CXCursor_LinkageSpec || cursor.kind == CXCursor_EnumDecl ||
           cursor.kind == CXCursor_StructDecl || cursor.kind == CXCursor_UnionDecl;
}

static void note_name(c_importer *im, names *all, CXCursor cursor) {
    c_map *map = cursor.kind == CXCursor_MacroDefinition ? &all->macros : &all->declared;
    *firth_c_map_at_name(map, firth_c_name(im, cursor)) = all;
}

/* `own` gets the user's, and without it all count as the system's. */
static void list_names(c_importer *im, c_cursors cursors, names *system, c_cursors *own) {
    FIRTH_EACH (cursor, cursors) {
        bool is_macro = cursor->kind == CXCursor_MacroDefinition;
        if (!is_macro &&
            (!libclang.isDeclaration(cursor->kind) || cursor->kind == CXCursor_FieldDecl))
            continue;
        if (!own || !firth_c_range(im, *cursor).file)
            note_name(im, system, *cursor);
        else if (!is_macro)
            FIRTH_PUSH(im->arena, *own, *cursor);
        if (opens_no_scope(*cursor)) list_names(im, firth_c_children(im, *cursor), system, own);
    }
}

/* New names */

static const char *new_name(c_rewriter *r, const char *name) {
    const char **spelling = (const char **)firth_c_map_at_name(&r->spellings, name);
    if (!*spelling) *spelling = firth_format(r->im.arena, "firth_c_%s", name);
    return *spelling;
}

static bool is_reserved(const finder *f, const char *name) {
    if (firth_c_map_find(&f->system.macros, name) || firth_c_map_find(&f->system.declared, name))
        return false;
    return firth_c_map_find(&f->implied.macros, name) || firth_c_is_among(name, keywords);
}

static bool clashes(const finder *f, const char *name) {
    if (!*name || firth_c_map_find(&f->system.declared, name)) return false;
    return is_reserved(f, name) || firth_c_map_find(&f->implied.declared, name) ||
           is_cudas(f->r->im.arena, name);
}

/* The pragma does nothing for a function whose first declaration is its definition. */
static void rename_declared(finder *f, CXCursor declaration) {
    c_rewriter *r = f->r;
    const char *name = firth_c_name(&r->im, declaration);
    if (!clashes(f, name)) return;
    const char *other = new_name(r, name);
    bool is_function = declaration.kind == CXCursor_FunctionDecl;
    if ((!is_function && declaration.kind != CXCursor_VarDecl) ||
        libclang.getCursorLinkage(declaration) != CXLinkage_External ||
        !libclang.equalCursors(declaration, libclang.getCanonicalCursor(declaration)))
        return;
    if (is_function && !libclang.Cursor_isNull(libclang.getCursorDefinition(declaration)))
        firth_print(&r->preamble, "__asm__(\".hidden %s\\n.globl %s\\n.set %s, %s\");\n", other,
                    name, name, other);
    else
        firth_print(&r->preamble, "#pragma redefine_extname %s %s\n", other, name);
}

/* Tokens */

/* The words of an #include, and the clauses of a pragma, are no names. */
static bool is_name_in(const c_file *file, int directive, int at) {
    if (!file->tokens.items[at].is_name) return false;
    if (!file->tokens.items[at].is_directive) return true;
    return !firth_c_token_is(file, directive + 1, "include") &&
           !(firth_c_token_is(file, directive + 1, "pragma") &&
             firth_c_token_is(file, at + 1, "("));
}

static firth_status check_word(c_rewriter *r, const c_file *file, const c_token *token) {
    if (token->is_skipped || !firth_c_is_among(token->text, untranslatable)) return FIRTH_OK;
    return firth_c_refuse_in_cxx(
        r, libclang.getLocationForOffset(r->im.parsed, file->source, (unsigned)token->offset),
        firth_format(r->im.arena, "`%s`", token->text));
}

static firth_status rename_tokens(finder *f, const c_file *file) {
    c_rewriter *r = f->r;
    for (int at = 0, directive = 0; at < file->tokens.count; at++) {
        const c_token *token = &file->tokens.items[at];
        if (token->starts_directive) directive = at;
        if (!is_name_in(file, directive, at)) continue;
        FIRTH_TRY(check_word(r, file, token));
        const char *spelling = is_reserved(f, token->text)
                                   ? new_name(r, token->text)
                                   : firth_c_map_find(&r->spellings, token->text);
        if (spelling) firth_c_edit(r, (c_spot){file, at})->instead = spelling;
    }
    return FIRTH_OK;
}

firth_status firth_c_rename_clashes(c_rewriter *r, c_cursors top_level, c_importer *implied) {
    const names none = {{.arena = r->im.arena}, {.arena = r->im.arena}};
    finder f = {r, none, none, {0}};
    list_names(implied, firth_c_top_level(implied), &f.implied, NULL);
    list_names(&r->im, top_level, &f.system, &f.own);
    for (int i = 0; i < FIRTH_COUNT(standard_macros); i++)
        if (firth_c_map_find(&f.system.macros, standard_macros[i].name))
            *firth_c_map_at_name(&r->spellings, standard_macros[i].name) =
                (void *)standard_macros[i].spelling;
    FIRTH_EACH (declaration, f.own)
        rename_declared(&f, *declaration);
    FIRTH_EACH (file, r->im.unit->files)
        FIRTH_TRY(rename_tokens(&f, *file));
    return FIRTH_OK;
}

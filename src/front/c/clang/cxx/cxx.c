/* C as the C++ that nvcc takes, with the same meaning. The text is parsed as C and edited, and then
 * parsed as C++, so that whatever is left over is refused here, at its place in the source. */
#include "front/c/clang/cxx/cxx.h"

#include <string.h>

/* nvcc takes designators only for members, and in their order. */
static const char *const as_cxx[] = {"-xc++",
                                     "-std=gnu++17",
                                     "-nostdinc++",
                                     "-ferror-limit=0",
                                     "-Werror=c99-designator",
                                     "-Wno-c++20-designator",
                                     "-Werror=reorder-init-list",
                                     "-Werror=initializer-overrides",
                                     NULL};
static const char *const as_c[] = {"-ferror-limit=0", NULL};

/* What is plain C is no cause for a warning. */
static const char opening[] =
    "/* The sources, as C++. */\n"
    "#ifndef __CUDA_ARCH__\n"
    "#pragma nv_diag_suppress 39, 68, 69, 111, 128, 174, 186, 549, 940, 2361, 2464, 2949\n"
    "#pragma GCC diagnostic ignored \"-Wnarrowing\"\n"
    "#pragma GCC diagnostic ignored \"-Wwrite-strings\"\n";

static firth_status parse(c_importer *im, firth_arena *arena, const firth_c_sources *sources,
                          const char *const *flags, const char *earlier, const char *text,
                          firth_error *error) {
    *im = firth_c_start_importer(arena, arena);
    firth_print(&im->unit->text, "%s", text);
    return firth_c_run_clang(im, sources, flags, earlier, error);
}

/* To clang, but not to nvcc, no two arrays of variable length have the same type. */
static bool is_about_variable_rows(const char *message) {
    for (const char *row = message; (row = strstr(row, ")[")); row++)
        for (const char *at = row + 1; *at == '['; at += strspn(at + 1, "0123456789") + 2)
            if (at[1 + strspn(at + 1, "0123456789")] != ']') return true;
    return false;
}

static bool is_taken_by_nvcc(const char *message) {
    return is_about_variable_rows(message) || strstr(message, "mixture of designated");
}

/* `earlier` counts as a system header. Without nvcc's macros it need not be whole. */
static firth_status refuse_first_error(c_rewriter *r, c_importer *im) {
    for (unsigned i = 0; i < libclang.getNumDiagnostics(im->parsed); i++) {
        CXDiagnostic diagnostic = libclang.getDiagnostic(im->parsed, i);
        firth_defer(im->scratch, libclang.disposeDiagnostic, diagnostic);
        CXSourceLocation location = libclang.getDiagnosticLocation(diagnostic);
        if (libclang.getDiagnosticSeverity(diagnostic) < CXDiagnostic_Error ||
            libclang.Location_isInSystemHeader(location))
            continue;
        const char *message = firth_c_keep(im, libclang.getDiagnosticSpelling(diagnostic));
        if (!is_taken_by_nvcc(message)) return firth_c_refuse_in_cxx(r, location, message);
    }
    return FIRTH_OK;
}

static firth_status rewrite(firth_text *out, firth_arena *arena, const firth_c_sources *sources,
                            const char *earlier, const char *text, firth_error *error) {
    c_rewriter r = {.edits.arena = arena,
                    .spellings.arena = arena,
                    .objects.arena = arena,
                    .preamble.arena = arena,
                    .error = error};
    c_importer implied, checked;
    FIRTH_TRY(parse(&implied, arena, sources, as_cxx, NULL, firth_c_headers_of_nvcc, error));
    FIRTH_TRY(parse(&r.im, arena, sources, as_c, earlier, text, error));
    FIRTH_TRY(refuse_first_error(&r, &r.im));
    c_cursors top_level = firth_c_top_level(&r.im);
    firth_c_import_source(&r.im, top_level);
    FIRTH_TRY(firth_c_rename_clashes(&r, top_level, &implied));
    FIRTH_TRY(firth_c_keep_meanings(&r, top_level));

    firth_text edited = {.arena = arena};
    firth_print(&edited, "%s%s%sextern \"C\" {\n", opening, firth_c_cxx_helpers,
                firth_string(&r.preamble));
    firth_c_print_edited(&edited, &r, top_level);
    firth_print(&edited, "\n}\n#endif\n");
    firth_append(out, edited.bytes, edited.length);
    earlier = firth_format(arena, "%s%s", firth_c_headers_of_nvcc, earlier);
    FIRTH_TRY(parse(&checked, arena, sources, as_cxx, earlier, firth_string(&edited), error));
    return refuse_first_error(&r, &checked);
}

firth_status firth_c_print_as_cxx(firth_text *out, const firth_c_sources *sources,
                                  const char *earlier, const char *text, firth_error *error) {
    firth_arena *scratch = firth_child_arena(out->arena);
    firth_status status = rewrite(out, scratch, sources, earlier, text, error);
    firth_release(scratch);
    return status;
}

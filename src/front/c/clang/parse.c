/* Reads the sources as the one file that the output will be, so that what is parsed here is what
 * the C compiler sees later. */
#include "front/c/clang/clang.h"

#include "base/file.h"
#include "base/words.h"

#include <ctype.h>
#include <string.h>

enum { MOST_MIB = 1024 };

typedef struct parse {
    c_importer im;
    const firth_c_sources *sources;
    int *ends; /* where each source ends in the unit's text */
    firth_error *error;
} parse;

static firth_status bake_define(firth_text *text, const char *define, firth_error *error) {
    int name = 0, head = (int)strcspn(define, "=");
    while (isalnum((unsigned char)define[name]) || define[name] == '_')
        name++;
    if (!name || isdigit((unsigned char)*define) || (name < head && define[name] != '(') ||
        strpbrk(define, "\r\n") || define[strlen(define) - 1] == '\\')
        return firth_fail(error, FIRTH_NOWHERE, FIRTH_BAD_INPUT,
                          "-D %s: expected NAME or NAME=VALUE, on one line", define);
    firth_print(text, "#ifndef %.*s\n#define %.*s %s\n#endif\n", name, define, head, define,
                define[head] ? define + head + 1 : "1");
    return FIRTH_OK;
}

static firth_location locate(const char *path, const char *text, const char *at) {
    firth_location end = {path, 1, 1, NULL};
    for (; text < at; text++)
        end = *text == '\n' ? (firth_location){path, end.line + 1, 1, NULL}
                            : (firth_location){path, end.line, end.column + 1, NULL};
    return end;
}

/* With its slash, or empty. */
static const char *folder_of(firth_arena *arena, const char *path) {
    const char *slash = strrchr(path, '/');
    return firth_format(arena, "%.*s", slash ? (int)(slash - path) + 1 : 0, path);
}

static firth_status add_source(parse *p, const char *path) {
    firth_text *text = &p->im.unit->text, source = {.arena = p->im.scratch};
    if (p->sources->preprocessed)
        firth_print(&source, "%s", p->sources->preprocessed);
    else
        FIRTH_TRY(firth_read_bounded_file(p->im.scratch, path, MOST_MIB, &source, p->error));
    if (text->length + source.length > (size_t)MOST_MIB << 20)
        return firth_fail(p->error, (firth_location){.file = path}, FIRTH_UNSUPPORTED,
                          "the sources are larger than %d MiB", MOST_MIB);
    const char *bytes = firth_string(&source);
    if (strlen(bytes) < source.length)
        return firth_fail(
            p->error, locate(path, bytes, bytes + strlen(bytes)), FIRTH_BAD_INPUT,
            "a NUL byte is here; the source must be text in UTF-8 or an 8-bit encoding");
    const char *excess = firth_c_find_long_chain(bytes);
    if (excess)
        return firth_fail(p->error, locate(path, bytes, excess), FIRTH_UNSUPPORTED,
                          "this chain of operators, brackets or `else if` is too long; split it "
                          "into several statements");
    size_t mark = strncmp(bytes, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    firth_c_print_line(text, (firth_location){path, 1, 1, NULL});
    firth_append(text, bytes + mark, source.length - mark);
    firth_print(text, "\n\n"); /* the last line may lack its end, or be continued */
    FIRTH_PUSH(p->im.arena, p->im.unit->paths, path);
    return FIRTH_OK;
}

static firth_status join_sources(parse *p) {
    /* Of two -D for one name, the last counts. */
    for (int i = p->sources->defines.count - 1; i >= 0 && !p->sources->preprocessed; i--)
        FIRTH_TRY(bake_define(&p->im.unit->text, p->sources->defines.items[i], p->error));
    FIRTH_EACH (header, p->sources->forced) {
        if (strpbrk(*header, "\"\r\n"))
            return firth_fail(p->error, firth_in_file(*header), FIRTH_UNSUPPORTED,
                              "C cannot include a file of this name");
        firth_print(&p->im.unit->text, "#include \"%s\"\n", *header);
    }
    p->ends = FIRTH_NEW_ARRAY(p->im.scratch, int, p->sources->paths.count);
    for (int i = 0; i < p->sources->paths.count; i++) {
        FIRTH_TRY(add_source(p, p->sources->paths.items[i]));
        p->ends[i] = (int)p->im.unit->text.length;
    }
    return FIRTH_OK;
}

static firth_strings list_arguments(firth_arena *arena, const firth_c_sources *sources) {
    static const char *const fixed[] = {
        "-xc", "-Wno-everything", "-fbracket-depth=500", "-fno-spell-checking",
        /* The headers of gcc give this attribute arguments, which clang rejects. */
        "-D__malloc__(...)=__malloc__", "-idirafter"};
    firth_strings arguments = {0};
    for (int i = 0; i < FIRTH_COUNT(fixed); i++)
        FIRTH_PUSH(arena, arguments, fixed[i]);
    FIRTH_PUSH(arena, arguments, firth_c_compiler_headers(arena));
    FIRTH_PUSH(arena, arguments,
               firth_format(arena, "-std=%s", sources->standard ? sources->standard : "gnu17"));
    if (sources->visibility)
        FIRTH_PUSH(arena, arguments, firth_format(arena, "-fvisibility=%s", sources->visibility));
    if (sources->preprocessed)
        firth_add_all(arena, &arguments, firth_c_preprocessed_flags(arena, sources->preprocessed));
    FIRTH_EACH (path, sources->paths) {
        const char *folder = folder_of(arena, *path);
        FIRTH_PUSH(arena, arguments, "-iquote");
        FIRTH_PUSH(arena, arguments, *folder ? folder : ".");
    }
    FIRTH_EACH (folder, sources->includes) {
        FIRTH_PUSH(arena, arguments, "-I");
        FIRTH_PUSH(arena, arguments, *folder);
    }
    firth_add_all(arena, &arguments, sources->searches);
    return arguments;
}

typedef struct handles {
    CXIndex index;
    CXTranslationUnit parsed;
} handles;

static void dispose_handles(void *data) {
    const handles *own = data;
    libclang.disposeTranslationUnit(own->parsed);
    libclang.disposeIndex(own->index);
}

firth_status firth_c_run_clang(c_importer *im, const firth_c_sources *sources,
                               const char *const *flags, const char *earlier, firth_error *error) {
    FIRTH_TRY(firth_c_load_libclang(sources->paths.items[0], error));
    firth_arena *arena = im->scratch;

    const char *folder = folder_of(arena, sources->paths.items[0]);
    struct CXUnsavedFile files[2] = {
        {firth_format(arena, "%s%s<command line>", *folder == '-' ? "./" : "", folder),
         im->unit->text.bytes, im->unit->text.length}};
    firth_strings arguments = list_arguments(arena, sources);
    for (; *flags; flags++)
        FIRTH_PUSH(arena, arguments, *flags);
    if (earlier) {
        files[1] = (struct CXUnsavedFile){"/<firth>/<generated code>", earlier, strlen(earlier)};
        FIRTH_PUSH(arena, arguments, "-isystem/<firth>");
        FIRTH_PUSH(arena, arguments, "-include<generated code>");
    }
    handles *own = FIRTH_NEW(arena, handles);
    firth_defer(arena, dispose_handles, own);
    /* An index installs handlers for fatal signals, to survive a crash. They last for one parse. */
    own->index = libclang.createIndex(0, 0);
    enum CXErrorCode outcome = libclang.parseTranslationUnit2(
        own->index, files[0].Filename, arguments.items, arguments.count, files, earlier ? 2 : 1,
        CXTranslationUnit_DetailedPreprocessingRecord, &own->parsed);
    libclang.toggleCrashRecovery(0);
    if (outcome != CXError_Success)
        return firth_fail(error, (firth_location){.file = sources->paths.items[0]},
                          FIRTH_SYSTEM_ERROR, "libclang failed to read this source");
    im->parsed = own->parsed;
    im->main = libclang.getFile(im->parsed, files[0].Filename);
    return FIRTH_OK;
}

/* Which source holds a location; -1 for a header. */
static int source_of(const parse *p, CXSourceLocation location) {
    CXFile file;
    unsigned offset;
    libclang.getExpansionLocation(location, &file, NULL, NULL, &offset);
    if (!libclang.File_isEqual(file, p->im.main)) return -1;
    int source = 0;
    while (source < p->sources->paths.count - 1 && (int)offset >= p->ends[source])
        source++;
    return source;
}

/* Two files that compile apart may clash when they are joined. */
static const char *explain_clash(parse *p, CXDiagnostic diagnostic) {
    CXDiagnosticSet notes = libclang.getChildDiagnostics(diagnostic);
    if (p->sources->paths.count == 1 || !libclang.getNumDiagnosticsInSet(notes)) return "";
    CXDiagnostic note = libclang.getDiagnosticInSet(notes, 0);
    CXSourceLocation earlier = libclang.getDiagnosticLocation(note);
    const char *text = firth_c_keep(&p->im, libclang.getDiagnosticSpelling(note));
    int source = source_of(p, libclang.getDiagnosticLocation(diagnostic));
    if (source >= 0 && source == source_of(p, earlier)) return "";
    if (strstr(text, "included multiple times"))
        return "; the sources are read as one unit, so this header needs an include guard";
    if (strncmp(text, "previous", 8) != 0) return "";
    firth_location first = firth_c_locate(&p->im, earlier);
    return firth_format(p->im.scratch,
                        ", first seen at %s:%d; the sources are read as one unit, so even static "
                        "names must differ: rename one, or build the files apart",
                        first.file, first.line);
}

static firth_status report_first_error(parse *p, c_cursors top_level) {
    int next = 0;
    for (unsigned i = 0; i < libclang.getNumDiagnostics(p->im.parsed); i++) {
        CXDiagnostic diagnostic = libclang.getDiagnostic(p->im.parsed, i);
        firth_defer(p->im.scratch, libclang.disposeDiagnostic, diagnostic);
        if (libclang.getDiagnosticSeverity(diagnostic) < CXDiagnostic_Error) continue;
        if (p->sources->preprocessed && firth_c_confine_error(&p->im, top_level, diagnostic, &next))
            continue;
        firth_location where = firth_c_locate(&p->im, libclang.getDiagnosticLocation(diagnostic));
        const char *text = firth_c_keep(&p->im, libclang.getDiagnosticSpelling(diagnostic));
        return firth_fail(p->error, where, FIRTH_BAD_INPUT, "%s%s", text,
                          explain_clash(p, diagnostic));
    }
    return FIRTH_OK;
}

/* In the joined text, "config.h" can only be one file, whichever source asks for it. */
static firth_status check_inclusion(parse *p, CXCursor inclusion) {
    c_importer *im = &p->im;
    int source = source_of(p, libclang.getCursorLocation(inclusion));
    c_range text = firth_c_range(im, inclusion);
    if (source <= 0 || im->unit->text.bytes[text.end - 1] != '"') return FIRTH_OK;
    const char *name = firth_c_name(im, inclusion);
    const char *beside = firth_format(
        im->scratch, "%s%s", folder_of(im->scratch, p->sources->paths.items[source]), name);
    CXFile meant = libclang.getFile(im->parsed, beside),
           found = libclang.getIncludedFile(inclusion);
    if (!meant || libclang.File_isEqual(meant, found)) return FIRTH_OK;
    return firth_fail(p->error, firth_c_locate(im, libclang.getCursorLocation(inclusion)),
                      FIRTH_BAD_INPUT,
                      "the sources are read as one unit, in which \"%s\" is %s and not %s: rename "
                      "one, or build the files apart",
                      name, firth_c_keep(im, libclang.getFileName(found)), beside);
}

static void import_top_level(c_importer *im, CXCursor cursor, int order) {
    if (cursor.kind == CXCursor_VarDecl) {
        c_variable *variable = firth_c_declare_global(im, cursor);
        if (!variable->order) variable->order = order;
        if (libclang.Cursor_hasVarDeclExternalStorage(cursor) == 1 &&
            !libclang.isCursorDefinition(cursor))
            return;
        if (!variable->is_defined) FIRTH_PUSH(im->arena, im->unit->variables, variable);
        variable->is_defined = true;
        FIRTH_PUSH(im->arena, im->unit->globals, variable->name);
        if (variable->type->kind == C_ARRAY && variable->type->size < 0)
            variable->type = firth_c_type_of(im, cursor);
    } else if (cursor.kind == CXCursor_FunctionDecl && libclang.isCursorDefinition(cursor) &&
               firth_c_range(im, cursor).file) {
        c_definition *function = firth_c_import_function(im, cursor);
        bool is_included = firth_c_range(im, cursor).file != im->unit->main;
        firth_c_functions *list = is_included ? &im->unit->included : &im->unit->functions;
        if (!is_included) function->order = order;
        FIRTH_PUSH(im->arena, *list, (firth_c_function){.definition = function});
    }
}

static void describe_functions(firth_c_functions functions) {
    FIRTH_EACH (function, functions) {
        c_definition *d = function->definition;
        *function = (firth_c_function){d->name, d->location, d->is_static, d->has_loops, d};
    }
}

static void analyse(firth_c_unit *unit) {
    firth_c_find_loops(unit);
    firth_c_bind_pragmas(unit);
    FIRTH_EACH (function, unit->definitions) {
        firth_c_find_liveness(unit, *function);
        firth_c_check_pragmas(unit, *function);
    }
    describe_functions(unit->functions);
    describe_functions(unit->included);
}

static firth_status read_unit(parse *p) {
    c_importer *im = &p->im;
    if (!p->sources->paths.count)
        return firth_fail(p->error, FIRTH_NOWHERE, FIRTH_BAD_INPUT, "no C source was given");
    FIRTH_TRY(join_sources(p));
    FIRTH_TRY(firth_c_run_clang(im, p->sources, (const char *[]){NULL}, NULL, p->error));
    c_cursors top_level = firth_c_top_level(im);
    FIRTH_TRY(report_first_error(p, top_level));
    firth_c_import_source(im, top_level);
    bool is_preprocessed = im->unit->is_preprocessed = p->sources->preprocessed;
    c_map repeated = is_preprocessed ? firth_c_find_repeated_names(im) : (c_map){0};
    for (int i = 0; i < top_level.count; i++) {
        CXCursor cursor = top_level.items[i];
        if (cursor.kind == CXCursor_InclusionDirective) FIRTH_TRY(check_inclusion(p, cursor));
        if (!is_preprocessed || cursor.kind != CXCursor_FunctionDecl ||
            firth_c_is_worth_reading(im, cursor, &repeated))
            import_top_level(im, cursor, i + 1);
    }
    firth_c_import_prototypes(im, top_level);
    firth_c_import_bodies(im);
    if (!is_preprocessed) firth_c_import_exports(im, top_level);
    analyse(im->unit);
    return FIRTH_OK;
}

c_importer firth_c_start_importer(firth_arena *arena, firth_arena *scratch) {
    firth_c_unit *unit = FIRTH_NEW(arena, firth_c_unit);
    *unit = (firth_c_unit){.arena = arena,
                           .text.arena = arena,
                           .macros.arena = arena,
                           .prototypes.arena = arena,
                           .undefined_macros.arena = arena};
    return (c_importer){.unit = unit,
                        .arena = arena,
                        .scratch = scratch,
                        .next_string = FIRTH_NEW(scratch, CXString),
                        .files.arena = scratch,
                        .strings.arena = scratch,
                        .symbols.arena = scratch,
                        .weak_names.arena = scratch,
                        .declarations.arena = scratch};
}

firth_status firth_c_parse(firth_arena *arena, const firth_c_sources *sources, firth_c_unit **unit,
                           firth_error *error) {
    firth_arena *scratch = firth_child_arena(arena);
    parse p = {firth_c_start_importer(arena, scratch), sources, .error = error};
    p.im.exports_statics = sources->exports_statics;
    p.im.may_interpose = sources->visibility;
    p.im.wants_initialisers = sources->are_linked;
    p.im.unit->ignores_openmp = sources->ignores_openmp;
    p.im.unit->follows_openmp = sources->preprocessed && !sources->ignores_openmp;
    *unit = p.im.unit;
    firth_status status = read_unit(&p);
    firth_release(scratch);
    return status;
}

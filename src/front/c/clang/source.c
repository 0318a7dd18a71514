/* What libclang knows of the text: places, tokens, macros and files. */
#include "front/c/clang/clang.h"

#include <string.h>

static void dispose_string(void *string) {
    libclang.disposeString(*(CXString *)string);
}

/* Equal strings share one copy. */
const char *firth_c_keep(c_importer *im, CXString string) {
    const char *text = libclang.getCString(string) ? libclang.getCString(string) : "";
    const char *kept = firth_c_map_find(&im->strings, text);
    if (kept) {
        libclang.disposeString(string);
        return kept;
    }
    *im->next_string = string;
    firth_defer(im->scratch, dispose_string, im->next_string);
    im->next_string = FIRTH_NEW(im->scratch, CXString);
    char *copy = firth_duplicate(im->arena, text, strlen(text) + 1, 1);
    *firth_c_map_at_name(&im->strings, text) = copy;
    return copy;
}

const char *firth_c_name(c_importer *im, CXCursor cursor) {
    return firth_c_keep(im, libclang.getCursorSpelling(cursor));
}

const char *firth_c_pretty(c_importer *im, CXCursor declaration) {
    return firth_c_keep(im, libclang.getCursorPrettyPrinted(declaration, NULL));
}

static bool is_declared_weak(c_importer *im, CXCursor declaration) {
    const char *text = libclang.Cursor_hasAttrs(declaration) ? firth_c_pretty(im, declaration) : "";
    const char *weak = strstr(text, "__attribute__((weak");
    return weak && weak < text + strcspn(text, "{");
}

bool firth_c_is_weak(c_importer *im, CXCursor declaration) {
    return is_declared_weak(im, declaration) ||
           is_declared_weak(im, libclang.getCanonicalCursor(declaration)) ||
           firth_c_map_find(&im->weak_names, firth_c_name(im, declaration));
}

firth_location firth_c_locate(c_importer *im, CXSourceLocation location) {
    CXString file;
    unsigned line, column;
    libclang.getPresumedLocation(location, &file, &line, &column);
    const char *name = firth_c_keep(im, file);
    return (firth_location){*name ? name : NULL, (int)line, (int)column, NULL};
}

static int offset_of(CXSourceLocation location, CXFile *file) {
    unsigned offset;
    libclang.getExpansionLocation(location, file, NULL, NULL, &offset);
    return (int)offset;
}

static c_file **file_slot(c_importer *im, CXFile file) {
    CXFileUniqueID id = {{0, 0, 1}}; /* any other file that is not on a disk has zeros */
    if (file != im->main) libclang.getFileUniqueID(file, &id);
    return (c_file **)firth_c_map_at(&im->files, &id, sizeof id);
}

const c_file *firth_c_file_of(c_importer *im, CXFile file) {
    return *file_slot(im, file);
}

static int end_of_expansion(const firth_c_unit *unit, int offset) {
    int low = 0, high = unit->expansions.count;
    while (low < high) {
        int middle = low + (high - low) / 2;
        if (unit->expansions.items[middle].end <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    bool is_inside = low < unit->expansions.count && unit->expansions.items[low].begin <= offset;
    return is_inside ? unit->expansions.items[low].end : offset;
}

c_range firth_c_range(c_importer *im, CXCursor cursor) {
    CXSourceRange extent = libclang.getCursorExtent(cursor);
    CXFile file, end_file;
    c_range range = {.begin = offset_of(libclang.getRangeStart(extent), &file),
                     .end = offset_of(libclang.getRangeEnd(extent), &end_file)};
    if (file && libclang.File_isEqual(file, end_file)) range.file = *file_slot(im, file);
    /* What ends in a macro's argument is said to end where the macro's name begins. */
    if (range.file == im->unit->main &&
        !libclang.Location_isFromMainFile(libclang.getRangeEnd(extent)))
        range.end = end_of_expansion(im->unit, range.end);
    return range;
}

typedef struct gathering {
    CXCursor *items;
    int count;
} gathering;

static enum CXChildVisitResult gather(CXCursor cursor, CXCursor parent, CXClientData data) {
    (void)parent;
    gathering *all = data;
    if (all->items) all->items[all->count] = cursor;
    all->count++;
    return CXChildVisit_Continue;
}

/* Counts first, because an allocation that fails must not jump over libclang's frames. */
c_cursors firth_c_children(c_importer *im, CXCursor cursor) {
    gathering all = {0};
    libclang.visitChildren(cursor, gather, &all);
    all = (gathering){.items = FIRTH_NEW_ARRAY(im->scratch, CXCursor, all.count)};
    libclang.visitChildren(cursor, gather, &all);
    return (c_cursors){all.items, all.count, all.count};
}

c_cursors firth_c_top_level(c_importer *im) {
    return firth_c_children(im, libclang.getTranslationUnitCursor(im->parsed));
}

typedef struct declaration {
    struct declaration *same_hash;
    CXCursor cursor;
    void *copy;
} declaration;

void **firth_c_declaration(c_importer *im, CXCursor cursor) {
    cursor = libclang.getCanonicalCursor(cursor);
    unsigned hash = libclang.hashCursor(cursor);
    declaration **link = (declaration **)firth_c_map_at(&im->declarations, &hash, sizeof hash);
    while (*link && !libclang.equalCursors((*link)->cursor, cursor))
        link = &(*link)->same_hash;
    if (!*link) {
        *link = FIRTH_NEW(im->scratch, declaration);
        (*link)->cursor = cursor;
    }
    return &(*link)->copy;
}

static bool has_line_break(const char *text, int begin, int end) {
    for (int i = begin; i < end; i++) {
        if (text[i] == '\n' || text[i] == '\r') return true;
        if (text[i] != '\\') continue;
        i += (int)strspn(text + i + 1, " \t") + 1;
        if (text[i] == '\r' && text[i + 1] == '\n') i++;
    }
    return false;
}

typedef struct lexed {
    CXTranslationUnit parsed;
    CXToken *tokens;
    unsigned count;
    CXSourceRangeList *skipped;
} lexed;

static void dispose_lexed(void *data) {
    lexed *file = data;
    libclang.disposeTokens(file->parsed, file->tokens, file->count);
    libclang.disposeSourceRangeList(file->skipped);
}

static void copy_tokens(c_importer *im, const lexed *from, const char *text, c_file *file) {
    bool starts_line = true, is_directive = false;
    int end = 0;
    for (unsigned i = 0; i < from->count; i++) {
        CXSourceRange extent = libclang.getTokenExtent(im->parsed, from->tokens[i]);
        c_token token = {.offset = offset_of(libclang.getRangeStart(extent), NULL)};
        starts_line |= has_line_break(text, end, token.offset);
        end = offset_of(libclang.getRangeEnd(extent), NULL);
        CXTokenKind kind = libclang.getTokenKind(from->tokens[i]);
        if (kind == CXToken_Comment) continue;
        token.text = firth_c_keep(im, libclang.getTokenSpelling(im->parsed, from->tokens[i]));
        while (*token.text == '\\' && strchr("\r\n", token.text[1]) && token.text[1])
            token.text += 1 + strspn(token.text + 1, "\r\n");
        token.is_name = kind == CXToken_Identifier || kind == CXToken_Keyword;
        if (starts_line) token.starts_directive = is_directive = strcmp(token.text, "#") == 0;
        token.is_directive = is_directive;
        starts_line = false;
        FIRTH_PUSH(im->arena, file->tokens, token);
    }
}

static void mark_skipped(const CXSourceRangeList *skipped, c_file *file) {
    for (unsigned i = 0; i < skipped->count; i++) {
        int first =
            firth_c_token_at(file, offset_of(libclang.getRangeStart(skipped->ranges[i]), NULL));
        int end = firth_c_token_at(file, offset_of(libclang.getRangeEnd(skipped->ranges[i]), NULL));
        for (int t = first; t < end; t++)
            file->tokens.items[t].is_skipped = true;
    }
}

static void find_weak_names(c_importer *im, const c_file *file) {
    for (int i = 0; i + 3 < file->tokens.count; i++)
        if (file->tokens.items[i].starts_directive && firth_c_token_is(file, i + 1, "pragma") &&
            firth_c_token_is(file, i + 2, "weak"))
            *firth_c_map_at_name(&im->weak_names, file->tokens.items[i + 3].text) = im;
}

static c_file *import_file(c_importer *im, CXFile source) {
    size_t size;
    const char *text = libclang.getFileContents(im->parsed, source, &size);
    lexed *from = FIRTH_NEW(im->scratch, lexed);
    from->parsed = im->parsed;
    from->skipped = libclang.getSkippedRanges(im->parsed, source);
    libclang.tokenize(
        im->parsed,
        libclang.getRange(libclang.getLocationForOffset(im->parsed, source, 0),
                          libclang.getLocationForOffset(im->parsed, source, (unsigned)size)),
        &from->tokens, &from->count);
    firth_defer(im->scratch, dispose_lexed, from);

    c_file *file = FIRTH_NEW(im->arena, c_file);
    file->source = source;
    copy_tokens(im, from, text, file);
    mark_skipped(from->skipped, file);
    firth_c_read_directives(im->unit, file);
    find_weak_names(im, file);
    FIRTH_PUSH(im->arena, im->unit->files, file);
    return *file_slot(im, source) = file;
}

static void import_inclusion(c_importer *im, CXFile file, c_map *seen) {
    if (!file) return;
    const char *path = firth_c_keep(im, libclang.getFileName(file));
    void **is_seen = firth_c_map_at_name(seen, path);
    if (*is_seen) return;
    *is_seen = file;
    FIRTH_PUSH(im->arena, im->unit->paths, path);
    if (!libclang.Location_isInSystemHeader(libclang.getLocationForOffset(im->parsed, file, 0)) &&
        !*file_slot(im, file))
        import_file(im, file);
}

static void import_macro(c_importer *im, CXCursor cursor, int position) {
    c_macro **latest = (c_macro **)firth_c_map_at_name(&im->unit->macros, firth_c_name(im, cursor));
    c_macro *macro = FIRTH_NEW(im->arena, c_macro);
    *macro = (c_macro){*latest, firth_c_range(im, cursor), position, false};
    if (macro->text.file) {
        const c_token *name =
            &macro->text.file->tokens.items[firth_c_token_at(macro->text.file, macro->text.begin)];
        int after = name->offset + (int)strlen(name->text);
        macro->has_parameters =
            after < macro->text.end && name[1].offset == after && strcmp(name[1].text, "(") == 0;
    }
    *latest = macro;
}

static void import_expansion(c_importer *im, c_range range) {
    c_ranges *all = &im->unit->expansions;
    if (!all->count || all->items[all->count - 1].end <= range.begin)
        FIRTH_PUSH(im->arena, *all, range);
}

static void import_lines(c_importer *im) {
    const firth_text *text = &im->unit->text;
    for (size_t i = 0; i < text->length; i++) {
        if (i && text->bytes[i - 1] != '\n' &&
            (text->bytes[i - 1] != '\r' || text->bytes[i] == '\n'))
            continue;
        CXSourceLocation start = libclang.getLocationForOffset(im->parsed, im->main, (unsigned)i);
        FIRTH_PUSH(im->arena, im->unit->lines, (c_line){(int)i, firth_c_locate(im, start)});
    }
}

void firth_c_import_source(c_importer *im, c_cursors top_level) {
    im->unit->main = import_file(im, im->main);
    import_lines(im);
    c_map seen = {.arena = im->scratch};
    int position = 0;
    FIRTH_EACH (cursor, top_level) {
        if (!libclang.isPreprocessing(cursor->kind)) continue;
        c_range range = firth_c_range(im, *cursor);
        if (range.file == im->unit->main) position = range.begin;
        if (cursor->kind == CXCursor_InclusionDirective)
            import_inclusion(im, libclang.getIncludedFile(*cursor), &seen);
        else if (cursor->kind == CXCursor_MacroDefinition)
            import_macro(im, *cursor, position);
        else if (cursor->kind == CXCursor_MacroExpansion && range.file == im->unit->main)
            import_expansion(im, range);
    }
}

/* Changes to the tokens of the user's files, and the one text that they then make. */
#include "front/c/clang/cxx/cxx.h"

#include <string.h>

/* Spots */

static c_spot spot_at(c_rewriter *r, CXFile source, unsigned offset) {
    const c_file *file = source ? firth_c_file_of(&r->im, source) : NULL;
    int token = file ? firth_c_token_at(file, (int)offset) : 0;
    return file && token < file->tokens.count ? (c_spot){file, token} : (c_spot){0};
}

c_spot firth_c_spot(c_rewriter *r, CXSourceLocation location) {
    CXFile source;
    unsigned offset;
    libclang.getSpellingLocation(location, &source, NULL, NULL, &offset);
    c_spot spelled = spot_at(r, source, offset);
    if (spelled.file) return spelled;
    libclang.getFileLocation(location, &source, NULL, NULL, &offset);
    return spot_at(r, source, offset);
}

bool firth_c_spot_is(c_spot spot, const char *text) {
    return spot.file && firth_c_token_is(spot.file, spot.token, text);
}

c_spot firth_c_closing(c_spot opening) {
    for (int at = opening.token, depth = 0; opening.file && at < opening.file->tokens.count; at++) {
        const c_token *token = &opening.file->tokens.items[at];
        if (token->is_skipped) continue;
        depth += (strchr("([{", *token->text) != NULL) - (strchr(")]}", *token->text) != NULL);
        if (!depth) return (c_spot){opening.file, at};
    }
    return (c_spot){0};
}

/* Edits */

static c_edit **edit_of(c_rewriter *r, const c_token *token) {
    return (c_edit **)firth_c_map_at_pair(&r->edits, token, NULL);
}

c_edit *firth_c_edit(c_rewriter *r, c_spot spot) {
    if (!spot.file) return FIRTH_NEW(r->im.arena, c_edit);
    c_edit **edit = edit_of(r, &spot.file->tokens.items[spot.token]);
    if (!*edit) *edit = FIRTH_NEW(r->im.arena, c_edit);
    return *edit;
}

void firth_c_precede(c_rewriter *r, c_spot spot, const char *text) {
    c_edit *edit = firth_c_edit(r, spot);
    if (!edit->before)
        edit->before = text;
    else if (!strstr(edit->before, text))
        edit->before = firth_format(r->im.arena, "%s%s", edit->before, text);
}

const char *firth_c_spell_token(c_rewriter *r, c_spot spot) {
    const c_edit *edit = firth_c_edit(r, spot);
    return firth_format(r->im.arena, "%s%s%s", edit->before ? edit->before : "",
                        edit->instead ? edit->instead : spot.file->tokens.items[spot.token].text,
                        edit->after ? edit->after : "");
}

const char *firth_c_respell(c_rewriter *r, const char *text) {
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
    firth_text out = {.arena = r->im.arena};
    while (*text) {
        int length = strspn(text, letters) ? (int)strspn(text, letters) : 1;
        const char *word = firth_format(out.arena, "%.*s", length, text);
        const char *spelling = firth_c_map_find(&r->spellings, word);
        firth_print(&out, "%s", spelling ? spelling : word);
        text += length;
    }
    return firth_string(&out);
}

firth_status firth_c_refuse_in_cxx(c_rewriter *r, CXSourceLocation location, const char *what) {
    firth_location where = firth_c_locate(&r->im, location);
    return firth_fail(r->error, where, FIRTH_UNSUPPORTED,
                      "a .cu file is C++, where this cannot keep its meaning: %s; change it, or "
                      "build with -o OUT.c, which runs on the GPU too",
                      what);
}

/* Printing */

typedef struct printer {
    firth_text *out;
    c_rewriter *r;
    c_map printed, open; /* files */
} printer;

static void print_file(printer *p, CXFile source);

static void print_header(printer *p, CXCursor inclusion) {
    c_importer *im = &p->r->im;
    CXFile header = libclang.getIncludedFile(inclusion);
    const c_file *file = firth_c_file_of(im, header);
    bool is_guarded = libclang.isFileMultipleIncludeGuarded(im->parsed, header);
    if (*firth_c_map_at_pair(is_guarded ? &p->printed : &p->open, file, NULL)) return;
    *firth_c_map_at_pair(&p->printed, file, NULL) = p;
    *firth_c_map_at_pair(&p->open, file, NULL) = p;
    const char *path = firth_c_keep(im, libclang.getFileName(header));
    firth_c_print_line(p->out, (firth_location){path, 1, 1, NULL});
    print_file(p, header);
    *firth_c_map_at_pair(&p->open, file, NULL) = NULL;
    firth_print(p->out, "\n\n"); /* the last line may lack its end, or be continued */
    firth_c_print_line(p->out, firth_c_locate(im, libclang.getCursorLocation(inclusion)));
}

static int end_of(const c_token *token) {
    return token->offset + (int)strlen(token->text);
}

static bool is_pragma_once(const c_file *file, int at) {
    return file->tokens.items[at].starts_directive && firth_c_token_is(file, at + 1, "pragma") &&
           firth_c_token_is(file, at + 2, "once");
}

static void print_file(printer *p, CXFile source) {
    size_t size;
    const char *text = libclang.getFileContents(p->r->im.parsed, source, &size);
    const c_file *file = firth_c_file_of(&p->r->im, source);
    int done = strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    for (int at = 0; at < file->tokens.count; at++) {
        const c_token *token = &file->tokens.items[at];
        const c_edit *edit = *edit_of(p->r, token);
        if (!edit && !is_pragma_once(file, at)) continue;
        int gap = token->offset - done;
        bool is_dropped = edit && edit->instead && !*edit->instead && !edit->before;
        if (!is_dropped || gap != 1 || text[done] != ' ')
            firth_append(p->out, text + done, (size_t)gap);
        if (edit && !edit->includes) {
            firth_print(p->out, "%s", firth_c_spell_token(p->r, (c_spot){file, at}));
        } else {
            if (edit) print_header(p, edit->header);
            at = firth_c_directive_end(file, at) - 1;
        }
        done = end_of(&file->tokens.items[at]);
    }
    firth_append(p->out, text + done, size - (size_t)done);
}

void firth_c_print_edited(firth_text *out, c_rewriter *r, c_cursors top_level) {
    FIRTH_EACH (cursor, top_level) {
        if (cursor->kind != CXCursor_InclusionDirective) continue;
        CXFile header = libclang.getIncludedFile(*cursor);
        if (!header || !firth_c_file_of(&r->im, header)) continue;
        c_edit *edit = firth_c_edit(r, firth_c_spot(r, libclang.getCursorLocation(*cursor)));
        *edit = (c_edit){.includes = true, .header = *cursor};
    }
    printer p = {out, r, .printed.arena = r->im.arena, .open.arena = r->im.arena};
    print_file(&p, r->im.main);
}

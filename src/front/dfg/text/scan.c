/* Tokens are cut from the text as the parser asks for them, since `4x8xf32` is several. */
#include "front/dfg/text/parser.h"

#include <string.h>

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool is_letter(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

static bool is_in_word(char c) {
    return is_letter(c) || is_digit(c) || c == '$' || c == '.';
}

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

firth_location firth_dfg_here(const dfg_parser *p) {
    return (firth_location){p->path, p->line, (int)(p->at - p->line_start) + 1, NULL};
}

void firth_dfg_advance(dfg_parser *p, size_t length) {
    for (p->at += length;; p->at++) {
        if (starts_with(p->at, "//")) p->at += strcspn(p->at, "\r\n");
        if (*p->at == '\n' || (*p->at == '\r' && p->at[1] != '\n')) {
            p->line++;
            p->line_start = p->at + 1;
        } else if (!*p->at || !strchr(" \t\r\f\v", *p->at)) {
            return;
        }
    }
}

void firth_dfg_start_scanning(dfg_parser *p, firth_bytes text) {
    firth_location file = firth_in_file(p->path);
    if (starts_with(text.start, "ML\xefR"))
        firth_dfg_refuse(p->m, file, "this is MLIR's bytecode; print it as text");
    if (starts_with(text.start, "\xff\xfe") || starts_with(text.start, "\xfe\xff"))
        firth_dfg_refuse(p->m, file, "this text is in UTF-16; save it as UTF-8");
    if (strlen(text.start) != text.length)
        firth_dfg_refuse(p->m, file, "this is not UTF-8 text: it holds a NUL byte");
    p->at = p->line_start = text.start + (starts_with(text.start, "\xef\xbb\xbf") ? 3 : 0);
    p->line = 1;
    firth_dfg_advance(p, 0);
}

static const char *describe_character(const dfg_parser *p) {
    const unsigned char *bytes = (const unsigned char *)p->at;
    int following = bytes[0] >= 0xf0 ? 3 : bytes[0] >= 0xe0 ? 2 : bytes[0] >= 0xc0;
    unsigned code = following ? bytes[0] & (0x3fU >> following) : bytes[0];
    for (int i = 1; i <= following; i++) {
        if ((bytes[i] & 0xc0) != 0x80) return firth_format(p->arena, "the byte 0x%02X", bytes[0]);
        code = code << 6 | (bytes[i] & 0x3fU);
    }
    const char *known = code == 0xa0                       ? ", a no-break space"
                        : code == 0xfeff                   ? ", a byte-order mark"
                        : code == 0x2212 || code == 0x2013 ? ", which is not the minus of ASCII"
                        : code >= 0x2018 && code <= 0x201d ? ", a curly quote"
                                                           : "";
    return firth_format(p->arena, "the character U+%04X%s", code, known);
}

void firth_dfg_expected(dfg_parser *p, const char *what) {
    int length = 1;
    bool is_long = *p->at && (is_in_word(*p->at) || strchr("%@!#^", *p->at));
    while (is_long && length < 60 && is_in_word(p->at[length]))
        length++;
    const char *found = !*p->at ? "the end of the file"
                        : *p->at < ' ' || *p->at > '~'
                            ? describe_character(p)
                            : firth_format(p->arena, "`%.*s`", length, p->at);
    firth_dfg_refuse(p->m, firth_dfg_here(p), "expected %s, but found %s", what, found);
}

bool firth_dfg_sees(const dfg_parser *p, const char *token) {
    return starts_with(p->at, token) && !(is_letter(*token) && is_in_word(p->at[strlen(token)]));
}

bool firth_dfg_accept(dfg_parser *p, const char *token) {
    if (!firth_dfg_sees(p, token)) return false;
    firth_dfg_advance(p, strlen(token));
    return true;
}

void firth_dfg_expect(dfg_parser *p, const char *token) {
    if (!firth_dfg_accept(p, token)) firth_dfg_expected(p, firth_format(p->arena, "`%s`", token));
}

bool firth_dfg_has_item(dfg_parser *p, int count, const char *end) {
    if (firth_dfg_accept(p, end)) return false;
    if (count && !firth_dfg_accept(p, ","))
        firth_dfg_expected(p, firth_format(p->arena, "`,` or `%s`", end));
    return true;
}

static char *take(dfg_parser *p, size_t skipped, size_t length, size_t after) {
    char *text = firth_allocate(p->arena, length + 1, 1);
    memcpy(text, p->at + skipped, length);
    firth_dfg_advance(p, skipped + length + after);
    return text;
}

const char *firth_dfg_word(dfg_parser *p, const char *what) {
    if (!is_letter(*p->at)) firth_dfg_expected(p, what);
    size_t length = 1;
    while (is_in_word(p->at[length]))
        length++;
    return take(p, 0, length, 0);
}

const char *firth_dfg_name(dfg_parser *p, char sigil) {
    size_t end = 1;
    while (*p->at == sigil &&
           (is_in_word(p->at[end]) || (p->at[end] == '-' && p->at[end + 1] != '>')))
        end++;
    if (end == 1) firth_dfg_expected(p, firth_format(p->arena, "a name such as `%cx`", sigil));
    return take(p, 1, end - 1, 0);
}

const char *firth_dfg_string(dfg_parser *p) {
    if (*p->at != '"') firth_dfg_expected(p, "a string");
    size_t end = 1;
    for (bool is_escaped = false; is_escaped || p->at[end] != '"'; end++) {
        if (!p->at[end] || p->at[end] == '\n' || p->at[end] == '\r')
            firth_dfg_refuse(p->m, firth_dfg_here(p), "this string is never closed");
        is_escaped = !is_escaped && p->at[end] == '\\';
    }
    char *text = take(p, 1, end - 1, 1);
    for (char *c = text; *c; c++)
        if ((unsigned char)*c < ' ' || *c == 0x7f) *c = ' ';
    return text;
}

const char *firth_dfg_symbol(dfg_parser *p) {
    if (!starts_with(p->at, "@\"") || p->at[2] == '"') return firth_dfg_name(p, '@');
    p->at++;
    return firth_dfg_string(p);
}

const char *firth_dfg_literal(dfg_parser *p) {
    static const char decimal[] = "0123456789";
    const char *end = p->at + (*p->at == '-');
    if (!is_digit(*end)) firth_dfg_expected(p, "a number");
    size_t hexadecimal = starts_with(end, "0x") ? strspn(end + 2, "0123456789abcdefABCDEF") : 0;
    if (hexadecimal) return take(p, 0, (size_t)(end - p->at) + 2 + hexadecimal, 0);
    end += strspn(end, decimal);
    if (*end == '.') end += 1 + strspn(end + 1, decimal);
    if (*end == 'e' || *end == 'E') {
        const char *digits = end + 1 + (end[1] == '-' || end[1] == '+');
        if (is_digit(*digits)) end = digits + strspn(digits, decimal);
    }
    return take(p, 0, (size_t)(end - p->at), 0);
}

void firth_dfg_descend(dfg_parser *p) {
    if (++p->depth > DFG_MOST_DEPTH)
        firth_dfg_refuse(p->m, firth_dfg_here(p), "this nests more than %d levels deep",
                         DFG_MOST_DEPTH);
}

/* An alias is spelled as its type is, so that the text names one type however it is written. */
static void copy_token(dfg_parser *p, firth_text *text) {
    if (*p->at == '"') {
        firth_print(text, "\"%s\"", firth_dfg_string(p));
    } else if (*p->at == '!') {
        const char *name = firth_dfg_name(p, '!');
        const dfg_type *type = firth_look_up(&p->type_aliases, name);
        firth_print(text, "%s%s", type ? "" : "!", type ? type->name : name);
    } else {
        size_t length = starts_with(p->at, "->") || starts_with(p->at, "<=") ? 2 : 1;
        firth_append(text, p->at, length);
        firth_dfg_advance(p, length);
    }
}

static void copy_brackets(dfg_parser *p, firth_text *text) {
    static const char opening[] = "(<[{", closing[] = ")>]}";
    firth_location start = firth_dfg_here(p);
    char bracket = *p->at, end = closing[strchr(opening, bracket) - opening];
    firth_dfg_descend(p);
    copy_token(p, text);
    while (*p->at != end) {
        if (!*p->at) firth_dfg_refuse(p->m, start, "this `%c` is never closed", bracket);
        if (strchr(")]}", *p->at)) firth_dfg_expected(p, firth_format(p->arena, "`%c`", end));
        if (strchr(opening, *p->at) && !starts_with(p->at, "<="))
            copy_brackets(p, text);
        else
            copy_token(p, text);
    }
    copy_token(p, text);
    p->depth--;
}

const char *firth_dfg_skip_brackets(dfg_parser *p) {
    firth_text text = {.arena = p->arena};
    if (*p->at && strchr("(<[{", *p->at)) copy_brackets(p, &text);
    return firth_string(&text);
}

void firth_dfg_skip_location(dfg_parser *p) {
    if (firth_dfg_accept(p, "loc")) firth_dfg_skip_brackets(p);
}

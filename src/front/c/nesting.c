/* libclang parses by recursion on a stack of its own, and long chains overflow it: about 700
 * parentheses or casts, 6,000 `else if` or 65,000 terms. It limits only brackets itself, so all are
 * counted here first, in the text as written. */
#include "front/c/syntax.h"

#include "base/file.h"

#include <ctype.h>
#include <string.h>

enum { MOST_OPERATORS = 25000, MOST_PREFIXES = 500, MOST_LINKS = 3000, MOST_LEVELS = 1024 };

/* The chains that are under way inside one pair of brackets, or in one directive. */
typedef struct level {
    int operators; /* with the labels of cases */
    int commas;    /* they are no chain in an initialiser, so they are judged only at `;` or `)` */
    int prefixes;  /* operators, casts and opening brackets with no operand between them */
    int enclosing; /* prefixes, of all the levels around */
    int links;     /* that hold all that follows: `=`, `?:`, a label, the head of a statement */
    int elses;
} level;

typedef struct counter {
    level levels[MOST_LEVELS], *inner;
    level *around_directive; /* or NULL */
    firth_bytes previous;    /* token */
} counter;

static bool is_in_word(char letter) {
    return isalnum((unsigned char)letter) || letter == '_';
}

static const char *skip_quoted(const char *c) {
    char quote = *c++;
    while (*c && *c != quote && *c != '\n')
        c += *c == '\\' && c[1] ? 2 : 1;
    return c + (*c == quote);
}

/* Past a comment, a literal, a word or else one character. */
static const char *skip(const char *c) {
    if (*c == '"' || *c == '\'') return skip_quoted(c);
    if (strncmp(c, "//", 2) == 0) return c + strcspn(c, "\r\n");
    if (strncmp(c, "/*", 2) == 0) {
        const char *end = strstr(c + 2, "*/");
        return end ? end + 2 : c + strlen(c);
    }
    const char *end = c;
    while (is_in_word(*end))
        end++;
    return end == c ? c + 1 : end;
}

static bool is(firth_bytes token, const char *text) {
    return token.length == strlen(text) && memcmp(token.start, text, token.length) == 0;
}

static bool is_among(firth_bytes token, const char *symbols) {
    return token.length == 1 && strchr(symbols, *token.start);
}

static void count_word(counter *n, firth_bytes word) {
    level *at = n->inner;
    bool is_case = is(word, "case");
    if (is(word, "if")) at->elses = is(n->previous, "else") ? at->elses + 1 : 0;
    at->links += is(word, "if") || is(word, "for") || is(word, "while") || is(word, "do") ||
                 is(word, "switch");
    at->links -= is_case; /* for its colon */
    at->operators += is_case;
    at->prefixes = is(word, "sizeof") ? at->prefixes + 1 : 0;
}

static void count_operator(counter *n, const char *symbol) {
    level *at = n->inner;
    bool is_second = is_among(n->previous, "-<>=!") && strchr("<>=", *symbol);
    bool compares = *symbol == '=' && (symbol[1] == '=' || is_among(n->previous, "<>=!"));
    at->operators += strchr("+-*/%&|^", *symbol) || (!is_second && strchr("<>", *symbol)) ||
                     (compares && !is_among(n->previous, "<>="));
    at->links += *symbol == ':' || (*symbol == '=' && !compares);
    bool follows_operand =
        is_among(n->previous, ")]") || (n->previous.length && is_in_word(*n->previous.start));
    bool may_be_binary = follows_operand && strchr("+-*&", *symbol);
    at->prefixes = strchr("~!+-*&([", *symbol) && !may_be_binary ? at->prefixes + 1 : 0;
}

static void enter(counter *n) {
    level inner = {.enclosing = n->inner->enclosing + n->inner->prefixes};
    if (n->inner < n->levels + MOST_LEVELS - 1) *++n->inner = inner;
}

/* False if a chain of commas that is too long ends here. */
static bool count_symbol(counter *n, const char *symbol) {
    if (strchr(";)", *symbol) && n->inner->commas > MOST_OPERATORS) return false;
    if (*symbol == '#' && !n->around_directive) n->around_directive = n->inner;
    if (*symbol != '#') count_operator(n, symbol);
    const level *outermost = n->around_directive ? n->around_directive + 1 : n->levels;
    if (strchr("([{", *symbol) || n->inner == n->around_directive) enter(n);
    if (strchr(")]}", *symbol) && n->inner > outermost) n->inner--;
    level *at = n->inner;
    if (strchr(";,}", *symbol)) at->operators = at->links = 0;
    if (strchr(";,", *symbol)) at->commas = *symbol == ',' ? at->commas + 1 : 0;
    return true;
}

static bool is_short(const level *at) {
    return at->operators <= MOST_OPERATORS && at->enclosing + at->prefixes <= MOST_PREFIXES &&
           at->links <= MOST_LINKS && at->elses <= MOST_LINKS;
}

const char *firth_c_find_long_chain(const char *text) {
    counter n = {.inner = n.levels};
    for (const char *c = text, *next; *c; c = next) {
        next = skip(c);
        if (n.around_directive && strchr("\r\n", *c)) {
            n.inner = n.around_directive;
            n.around_directive = NULL;
        }
        if (*c == '\\') next += (*next == '\r') + (next[*next == '\r'] == '\n');
        if (*c == '\\' || isspace((unsigned char)*c) || (*c == '/' && next > c + 1)) continue;
        firth_bytes token = {c, (size_t)(next - c)};
        if (is_in_word(*c) || token.length > 1)
            count_word(&n, token);
        else if (!count_symbol(&n, c))
            return c;
        if (!is_short(n.inner)) return c;
        n.previous = token;
    }
    return NULL;
}

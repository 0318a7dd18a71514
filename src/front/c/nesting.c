/* libclang parses by recursion on a stack of its own, and long chains overflow it: about 3,000
 * prefix operators, 6,000 `else if` or 65,000 terms. It limits only brackets itself, so the others
 * are counted here first, in the text as written. */
#include "front/c/syntax.h"

#include <ctype.h>
#include <string.h>

enum { MAX_OPERATORS = 25000, MAX_PREFIXES = 1000, MAX_CHAIN = 3000, MAX_BRACES = 1024 };

typedef struct counts {
    int operators, prefixes, choices;
    int braces;
    int elses[MAX_BRACES]; /* in the latest chain at each depth of braces */
    bool follows_else;
} counts;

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
    while (isalnum((unsigned char)*end) || *end == '_')
        end++;
    return end == c ? c + 1 : end;
}

static void count_word(counts *n, const char *word, size_t length) {
    int *elses = &n->elses[n->braces];
    if (length == 2 && strncmp(word, "if", 2) == 0) *elses = n->follows_else ? *elses + 1 : 0;
    n->follows_else = length == 4 && strncmp(word, "else", 4) == 0;
    n->prefixes = 0;
}

static void count_symbol(counts *n, char symbol) {
    if (strchr(";,{#", symbol)) n->operators = n->choices = 0;
    n->operators += strchr("+-*/%&|^", symbol) != NULL;
    n->choices += symbol == '?';
    n->prefixes = strchr("~!+-*&", symbol) ? n->prefixes + 1 : 0;
    if (symbol == '{' && n->braces < MAX_BRACES - 1) n->elses[++n->braces] = 0;
    if (symbol == '}' && n->braces > 0) n->braces--;
    n->follows_else = false;
}

const char *firth_c_find_long_chain(const char *text) {
    counts n = {0};
    for (const char *c = text, *next; *c; c = next) {
        next = skip(c);
        if (isalnum((unsigned char)*c) || *c == '_')
            count_word(&n, c, (size_t)(next - c));
        else if (next == c + 1 && !isspace((unsigned char)*c))
            count_symbol(&n, *c);
        if (n.operators > MAX_OPERATORS || n.prefixes > MAX_PREFIXES || n.choices > MAX_CHAIN ||
            n.elses[n.braces] > MAX_CHAIN)
            return c;
    }
    return NULL;
}

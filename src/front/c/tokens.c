/* Finding one's way among the tokens of a file, and the branches of its conditionals. */
#include "front/c/syntax.h"

#include <string.h>

bool firth_c_is_among(const char *word, const char *words) {
    size_t length = strlen(word);
    for (const char *at = words; length && (at = strstr(at, word)); at++)
        if ((at == words || at[-1] == ' ') && (!at[length] || at[length] == ' ')) return true;
    return false;
}

int firth_c_token_at(const c_file *file, int offset) {
    int low = 0, high = file->tokens.count;
    while (low < high) {
        int middle = low + (high - low) / 2;
        if (file->tokens.items[middle].offset < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const char *firth_c_token_text(const c_file *file, int index) {
    return index >= 0 && index < file->tokens.count ? file->tokens.items[index].text : "";
}

bool firth_c_token_is(const c_file *file, int index, const char *text) {
    return index >= 0 && index < file->tokens.count &&
           strcmp(file->tokens.items[index].text, text) == 0;
}

int firth_c_directive_end(const c_file *file, int index) {
    const c_token *tokens = file->tokens.items;
    do
        index++;
    while (index < file->tokens.count && tokens[index].is_directive &&
           !tokens[index].starts_directive);
    return index;
}

int firth_c_code_token(const c_file *file, int index, int direction) {
    const c_token *tokens = file->tokens.items;
    while (index >= 0 && index < file->tokens.count &&
           (tokens[index].is_directive || tokens[index].is_skipped))
        index += direction;
    return index;
}

int firth_c_skip_parentheses(const c_file *file, int index) {
    int depth = 0;
    while (index < file->tokens.count && (depth || firth_c_token_is(file, index, "("))) {
        depth += firth_c_token_is(file, index, "(") - firth_c_token_is(file, index, ")");
        index++;
        if (!depth) break;
    }
    return index;
}

static int add_branch(firth_arena *arena, c_file *file, int parent, int previous, int directive) {
    FIRTH_PUSH(arena, file->branches, (c_branch){parent, previous, directive, false});
    return file->branches.count - 1;
}

/* Reads the directive at token `at`, and returns the branch that follows it. */
static int read_directive(firth_c_unit *unit, c_file *file, int at, int branch) {
    int end = firth_c_directive_end(file, at), next = branch;
    const char *name = at + 1 < end ? file->tokens.items[at + 1].text : "";
    int parent = file->branches.items[branch].parent;
    if (strncmp(name, "if", 2) == 0)
        next = add_branch(unit->arena, file, branch, 0, at);
    else if (strncmp(name, "el", 2) == 0)
        next = branch = add_branch(unit->arena, file, parent, branch, at);
    else if (strcmp(name, "endif") == 0)
        next = parent;
    else if (strcmp(name, "define") == 0)
        file->branches.items[branch].has_code = true;
    else if (strcmp(name, "undef") == 0 && at + 2 < end)
        *firth_c_map_at_name(&unit->undefined_macros, file->tokens.items[at + 2].text) = file;
    for (int i = at; i < end; i++)
        file->tokens.items[i].branch = branch;
    return next;
}

void firth_c_read_directives(firth_c_unit *unit, c_file *file) {
    int branch = add_branch(unit->arena, file, 0, 0, 0);
    for (int i = 0; i < file->tokens.count; i++) {
        c_token *token = &file->tokens.items[i];
        if (token->starts_directive) branch = read_directive(unit, file, i, branch);
        if (token->is_directive) continue;
        token->branch = branch;
        file->branches.items[branch].has_code = true;
    }
    for (c_branch *b = file->branches.items + file->branches.count - 1; b->directive; b--)
        file->branches.items[b->parent].has_code |= b->has_code;
}

#include "front/c/syntax.h"

#include <string.h>

#define SCALAR(type, c) [type] = {.kind = C_SCALAR, .scalar = (type), .name = #c, .size = sizeof(c)}

const c_type *firth_c_scalar_type(firth_type type) {
    static const c_type types[FIRTH_TYPE_COUNT] = {
        [FIRTH_VOID] = {.kind = C_VOID, .name = "void", .size = 1},
        SCALAR(FIRTH_BOOL, _Bool),
        SCALAR(FIRTH_I8, signed char),
        SCALAR(FIRTH_I16, short),
        SCALAR(FIRTH_I32, int),
        SCALAR(FIRTH_I64, long long),
        SCALAR(FIRTH_U8, unsigned char),
        SCALAR(FIRTH_U16, unsigned short),
        SCALAR(FIRTH_U32, unsigned int),
        SCALAR(FIRTH_U64, unsigned long long),
        SCALAR(FIRTH_F32, float),
        SCALAR(FIRTH_F64, double),
        SCALAR(FIRTH_LONG_DOUBLE, long double),
    };
    return &types[type];
}

const c_type *firth_c_pointer_to(firth_arena *arena, const c_type *target) {
    c_type *type = FIRTH_NEW(arena, c_type);
    *type = (c_type){.kind = C_POINTER, .size = sizeof(void *), .target = target};
    return type;
}

const c_type *firth_c_element_type(const c_type *type) {
    while (type->kind == C_ARRAY)
        type = type->target;
    return type;
}

int firth_c_rank(const c_type *type) {
    int rank = 0;
    for (; type->kind == C_ARRAY; type = type->target)
        rank++;
    return rank;
}

bool firth_c_same_type(const c_type *a, const c_type *b) {
    for (; a->kind == b->kind && a->target; a = a->target)
        b = b->target;
    return a->kind == b->kind && a->scalar == b->scalar && a->record == b->record;
}

bool firth_c_is_loop(const c_node *node) {
    return node->op == C_FOR || (node->op == C_DO && !node->is_once);
}

bool firth_c_is_zero(const c_node *node) {
    while (node->op == C_CAST)
        node = node->children[0];
    return node->op == C_CONSTANT && !firth_is_floating(node->type->scalar) &&
           node->constant.integer == 0;
}

static bool mark_loops(c_node *node) {
    if (!node) return false;
    node->has_loops = firth_c_is_loop(node) || (node->op == C_CALL && node->callee->has_loops);
    for (int i = 0; i < node->count; i++)
        node->has_loops |= mark_loops(node->children[i]);
    return node->has_loops;
}

void firth_c_find_loops(firth_c_unit *unit) {
    FIRTH_LIST(c_definition *) looping = {0};
    FIRTH_EACH (function, unit->definitions) {
        (*function)->has_loops = mark_loops((*function)->body);
        if ((*function)->has_loops) FIRTH_PUSH(unit->arena, looping, *function);
    }
    for (int i = 0; i < looping.count; i++)
        FIRTH_EACH (caller, looping.items[i]->callers) {
            if (!(*caller)->has_loops) FIRTH_PUSH(unit->arena, looping, *caller);
            (*caller)->has_loops = true;
        }
    FIRTH_EACH (function, unit->definitions)
        mark_loops((*function)->body);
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

void firth_c_print_line(firth_text *out, firth_location location) {
    if (out->length && out->bytes[out->length - 1] != '\n') firth_print(out, "\n");
    firth_print(out, "#line %d \"", location.line);
    for (const unsigned char *c = (const unsigned char *)location.file; *c; c++)
        if (*c == '"' || *c == '\\' || *c == '?')
            firth_print(out, "\\%c", *c);
        else if (*c == '\n')
            firth_print(out, "\\n");
        else if (*c == '\r')
            firth_print(out, "\\r");
        else
            firth_print(out, "%c", *c);
    firth_print(out, "\"\n");
}

static bool is_macro(const firth_c_unit *unit, const char *name, int position) {
    const c_macro *macro = firth_c_map_find(&unit->macros, name);
    while (macro && macro->position > position)
        macro = macro->earlier;
    return macro && macro->text.file && !macro->has_parameters;
}

void firth_c_print_shielded(firth_text *out, const firth_c_unit *unit, int position,
                            const char *code) {
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
    firth_text restore = {.arena = firth_child_arena(unit->arena)};
    for (const char *word = code; *(word += strcspn(word, letters));
         word += strspn(word, letters)) {
        const char *name = firth_format(restore.arena, "%.*s", (int)strspn(word, letters), word);
        if (!is_macro(unit, name, position)) continue;
        const char *pop = firth_format(restore.arena, "#pragma pop_macro(\"%s\")\n", name);
        if (strstr(firth_string(&restore), pop)) continue;
        firth_print(out, "#pragma push_macro(\"%s\")\n#undef %s\n", name, name);
        firth_print(&restore, "%s", pop);
    }
    firth_print(out, "%s%s", code, firth_string(&restore));
    firth_release(restore.arena);
}

firth_c_functions firth_c_list_functions(const firth_c_unit *unit) {
    return unit->functions;
}

firth_c_unreads firth_c_list_unread(const firth_c_unit *unit) {
    return unit->unread;
}

firth_strings firth_c_list_files(const firth_c_unit *unit) {
    return unit->paths;
}

const firth_c_function *firth_c_find_function(const firth_c_unit *unit, const char *name) {
    const firth_c_functions lists[] = {unit->functions, unit->included};
    for (int i = 0; i < FIRTH_COUNT(lists); i++)
        FIRTH_EACH (function, lists[i])
            if (strcmp(function->name, name) == 0) return function;
    return NULL;
}

bool firth_c_defines(const firth_c_unit *unit, const char *name) {
    return firth_c_find_function(unit, name) || firth_has_string(unit->globals, name);
}

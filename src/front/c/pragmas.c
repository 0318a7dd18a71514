/* Pragmas are not in libclang's trees, so they are found among the tokens, skipped ones too: a
 * later compile may define _OPENMP.
 *
 * A pragma that binds to a statement becomes part of that statement's text, and so moves with the
 * user's loop into the fallback. */
#include "front/c/openmp.h"

#include <string.h>

typedef struct binder {
    firth_c_unit *unit;
    const c_file *file;
    c_map pragma_macros; /* names whose definitions hold _Pragma, to whether they are OpenMP's */
    FIRTH_LIST(c_pragma) pragmas;
    int next;
} binder;

/* False for a pragma that binds to nothing. */
static bool classify(const binder *b, c_pragma *pragma, int at) {
    const char *first = firth_c_token_text(b->file, at);
    if (strcmp(first, "omp") == 0) {
        firth_c_read_openmp(pragma, at + 1);
        /* -fopenmp-simd would still follow that much. */
        if (b->unit->ignores_openmp) pragma->kind = pragma->is_simd ? C_OMP_SIMD : C_HINT;
        return !firth_c_token_is(b->file, at + 1, "threadprivate");
    }
    if (strcmp(first, "acc") == 0) {
        pragma->kind = C_OPAQUE;
        return true;
    }
    if (firth_c_is_among(first, "GCC clang")) first = firth_c_token_text(b->file, at + 1);
    return firth_c_is_among(first,
                            "unroll nounroll unroll_and_jam nounroll_and_jam ivdep novector loop");
}

/* Do these tokens make a pragma, and could it be more than a hint? */
static bool makes_pragma(const binder *b, const c_file *file, int at, int end, bool *is_opaque) {
    bool makes = false;
    for (; at < end; at++) {
        const char *text = firth_c_token_text(file, at), *word = text + (*text == '"');
        const bool *macro = firth_c_map_find(&b->pragma_macros, text);
        makes |= macro || strcmp(text, "_Pragma") == 0;
        word += strspn(word, " \t");
        *is_opaque |= (macro && *macro) || firth_c_is_among(text, "omp acc") ||
                      strncmp(word, "omp ", 4) == 0 || strncmp(word, "acc ", 4) == 0;
    }
    return makes;
}

static bool find_pragma_macros(binder *b, const c_file *file) {
    bool has_learned = false;
    for (int i = 0; i + 2 < file->tokens.count; i++) {
        if (!file->tokens.items[i].starts_directive || !firth_c_token_is(file, i + 1, "define"))
            continue;
        bool is_opaque = false;
        if (!makes_pragma(b, file, i + 3, firth_c_directive_end(file, i), &is_opaque)) continue;
        bool **known =
            (bool **)firth_c_map_at_name(&b->pragma_macros, firth_c_token_text(file, i + 2));
        has_learned |= !*known || (is_opaque && !**known);
        if (!*known) *known = FIRTH_NEW(b->unit->arena, bool);
        **known |= is_opaque;
    }
    return has_learned;
}

static void list_pragmas(binder *b, c_range text) {
    const c_file *file = b->file = text.file;
    b->pragmas = (__typeof__(b->pragmas)){0};
    b->next = 0;
    int last = firth_c_token_at(file, text.end);
    for (int i = firth_c_token_at(file, text.begin), end; i < last; i = end) {
        const c_token *tokens = file->tokens.items;
        c_pragma pragma = {.text = {file, tokens[i].offset, 0}, .is_skipped = tokens[i].is_skipped};
        bool binds = false, is_opaque = false;
        end = i + 1;
        if (tokens[i].starts_directive) {
            end = firth_c_directive_end(file, i);
            pragma.clauses = pragma.end = end;
            binds = firth_c_token_is(file, i + 1, "pragma") && classify(b, &pragma, i + 2);
        } else if ((binds = makes_pragma(b, file, i, end, &is_opaque))) {
            end = firth_c_skip_parentheses(file, end);
            makes_pragma(b, file, i, end, &is_opaque);
            pragma.kind = is_opaque ? C_OPAQUE : C_HINT;
        }
        pragma.text.end = tokens[end - 1].offset + 1;
        if (binds) FIRTH_PUSH(b->unit->arena, b->pragmas, pragma);
    }
}

void firth_c_refuse_statement(c_node *statement, const char *refusal) {
    if (!statement->refusal) statement->refusal = refusal;
    statement->is_serial_c = statement->is_orphan = false;
}

void firth_c_refuse_directive(c_node *statement, const char *refusal) {
    if (statement->refusal) return;
    statement->refusal = refusal;
    statement->is_serial_c = true;
}

/* Moves the start of a statement back over its pragmas, and the #if lines around them. */
static void widen_text(c_node *statement) {
    const c_file *file = statement->text.file;
    const c_token *tokens = file->tokens.items;
    int branch = tokens[firth_c_token_at(file, statement->text.begin)].branch;
    int at = firth_c_token_at(file, statement->pragmas[0].text.begin);
    while (tokens[at].branch != branch && tokens[at].branch) {
        const c_branch *arm = &file->branches.items[tokens[at].branch];
        at = arm->previous ? file->branches.items[arm->previous].directive : arm->directive;
    }
    if (tokens[at].branch != branch)
        firth_c_refuse_directive(statement, "an #if stands between this statement and its pragma");
    else
        statement->text.begin = tokens[at].offset;
}

static int take_pragmas_before(binder *b, int offset) {
    int first = b->next;
    while (b->next < b->pragmas.count && b->pragmas.items[b->next].text.begin < offset)
        b->next++;
    return b->next - first;
}

static void bind(binder *b, c_node *node) {
    if (!node || b->next == b->pragmas.count) return;
    bool is_statement = node->text.file == b->file;
    if (is_statement && node->op != C_CASE && node->op != C_LABEL) {
        node->pragmas = &b->pragmas.items[b->next];
        node->pragma_count = take_pragmas_before(b, node->text.begin + 1);
        for (; node->pragma_count && node->pragmas->kind == C_OMP_POINT; node->pragma_count--) {
            node->follows_barrier = true;
            node->pragmas++;
        }
        if (node->pragma_count) widen_text(node);
    }
    for (int i = 0; i < node->count; i++)
        bind(b, node->children[i]);
    if (!is_statement || node->op == C_CASE || node->op == C_LABEL) return;
    for (int i = b->next, end = i + take_pragmas_before(b, node->text.end); i < end; i++)
        if (b->pragmas.items[i].kind != C_HINT)
            firth_c_refuse_directive(node, "it holds an OpenMP directive that stands alone");
}

void firth_c_bind_pragmas(firth_c_unit *unit) {
    binder b = {.unit = unit, .pragma_macros.arena = unit->arena};
    for (bool has_learned = true; has_learned;) {
        has_learned = false;
        FIRTH_EACH (file, unit->files)
            has_learned |= find_pragma_macros(&b, *file);
    }
    FIRTH_EACH (file, unit->files)
        firth_c_find_thread_privates(unit, *file);
    FIRTH_EACH (function, unit->definitions) {
        if (!(*function)->body->text.file) continue;
        list_pragmas(&b, (*function)->body->text);
        bind(&b, (*function)->body);
    }
}

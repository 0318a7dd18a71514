/* Pragmas are not in libclang's trees, so they are found among the tokens, skipped ones too: a
 * later compile may define _OPENMP.
 *
 * A pragma that binds to a statement becomes part of that statement's text, and so moves with the
 * user's loop into the fallback. An OpenMP construct is taken only as a whole, and only if running
 * it on one thread is one of the things that it may do. */
#include "front/c/syntax.h"

#include <string.h>

typedef struct binder {
    firth_c_unit *unit;
    const c_file *file;
    c_map pragma_macros; /* names whose definitions hold _Pragma, to whether they are OpenMP's */
    FIRTH_LIST(c_pragma) pragmas;
    int next;
} binder;

static bool is_among(const char *word, const char *words) {
    size_t length = strlen(word);
    for (const char *at = words; length && (at = strstr(at, word)); at++)
        if ((at == words || at[-1] == ' ') && (!at[length] || at[length] == ' ')) return true;
    return false;
}

static const char *text_at(const c_file *file, int index) {
    return index >= 0 && index < file->tokens.count ? file->tokens.items[index].text : "";
}

/* One past the parenthesis that closes the one at `index`; `index` if none opens there. */
static int skip_parentheses(const c_file *file, int index) {
    int depth = 0;
    while (index < file->tokens.count && (depth || firth_c_token_is(file, index, "("))) {
        depth += firth_c_token_is(file, index, "(") - firth_c_token_is(file, index, ")");
        index++;
        if (!depth) break;
    }
    return index;
}

static int classify_openmp(const c_file *file, int at, int end) {
    bool is_team = firth_c_token_is(file, at, "parallel");
    bool is_shared = firth_c_token_is(file, at + is_team, "for");
    bool is_simd = firth_c_token_is(file, at + is_team + is_shared, "simd");
    for (at += is_team + is_shared + is_simd; at < end; at = skip_parentheses(file, at + 1))
        if (!is_among(text_at(file, at), ", private firstprivate lastprivate shared default "
                                         "reduction schedule collapse num_threads if proc_bind "
                                         "nowait simdlen safelen aligned"))
            return C_OPAQUE;
    if (is_shared) return is_team ? C_OMP_LOOP : C_OMP_SHARED_LOOP;
    return is_team ? C_OMP_TEAM : is_simd ? C_OMP_LOOP : C_OPAQUE;
}

/* Returns -1 for a pragma that binds to nothing. */
static int classify(const c_file *file, int at, int end) {
    const char *first = text_at(file, at);
    if (strcmp(first, "omp") == 0) return classify_openmp(file, at + 1, end);
    if (strcmp(first, "acc") == 0) return C_OPAQUE;
    if (is_among(first, "GCC clang")) first = text_at(file, at + 1);
    return is_among(first, "unroll nounroll unroll_and_jam nounroll_and_jam ivdep novector loop")
               ? C_HINT
               : -1;
}

/* Do these tokens make a pragma, and could it be more than a hint? */
static bool makes_pragma(const binder *b, const c_file *file, int at, int end, bool *is_opaque) {
    bool makes = false;
    for (; at < end; at++) {
        const char *text = text_at(file, at), *word = text + (*text == '"');
        const bool *macro = firth_c_map_find(&b->pragma_macros, text);
        makes |= macro || strcmp(text, "_Pragma") == 0;
        word += strspn(word, " \t");
        *is_opaque |= (macro && *macro) || is_among(text, "omp acc") ||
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
        bool **known = (bool **)firth_c_map_at_name(&b->pragma_macros, text_at(file, i + 2));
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
        int kind = -1;
        bool is_opaque = false;
        end = i + 1;
        if (file->tokens.items[i].starts_directive) {
            end = firth_c_directive_end(file, i);
            if (firth_c_token_is(file, i + 1, "pragma")) kind = classify(file, i + 2, end);
        } else if (makes_pragma(b, file, i, end, &is_opaque)) {
            end = skip_parentheses(file, end);
            makes_pragma(b, file, i, end, &is_opaque);
            kind = is_opaque ? C_OPAQUE : C_HINT;
        }
        c_range range = {file, file->tokens.items[i].offset,
                         file->tokens.items[end - 1].offset + 1};
        if (kind >= 0) FIRTH_PUSH(b->unit->arena, b->pragmas, (c_pragma){range, kind});
    }
}

static void refuse(c_node *statement, const char *refusal) {
    if (!statement->refusal) statement->refusal = refusal;
    statement->is_serial_c = false;
}

static void refuse_directive(c_node *statement, const char *refusal) {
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
        refuse_directive(statement, "an #if stands between this statement and its pragma");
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
        if (node->pragma_count) widen_text(node);
    }
    for (int i = 0; i < node->count; i++)
        bind(b, node->children[i]);
    if (!is_statement || node->op == C_CASE || node->op == C_LABEL) return;
    for (int i = b->next, end = i + take_pragmas_before(b, node->text.end); i < end; i++)
        if (b->pragmas.items[i].kind != C_HINT)
            refuse_directive(node, "it holds an OpenMP directive that stands alone");
}

void firth_c_bind_pragmas(firth_c_unit *unit) {
    binder b = {.unit = unit, .pragma_macros.arena = unit->arena};
    for (bool has_learned = true; has_learned;) {
        has_learned = false;
        FIRTH_EACH (file, unit->files)
            has_learned |= find_pragma_macros(&b, *file);
    }
    FIRTH_EACH (function, unit->definitions) {
        if (!(*function)->body->text.file) continue;
        list_pragmas(&b, (*function)->body->text);
        bind(&b, (*function)->body);
    }
}

/* The name before the parenthesis that holds a token of a pragma. */
static const char *clause_of(const c_pragma *pragma, int index) {
    const c_file *file = pragma->text.file;
    for (int depth = 0; file->tokens.items[index].offset > pragma->text.begin; index--) {
        depth += firth_c_token_is(file, index, ")") - firth_c_token_is(file, index, "(");
        if (depth < 0) return text_at(file, index - 1);
    }
    return "";
}

bool firth_c_is_listed(const c_pragma *pragma, int index) {
    return is_among(clause_of(pragma, index), "private lastprivate shared aligned");
}

/* Run on one thread, a loop would leave its values in the originals of the private variables. */
static void check_privates(const firth_c_unit *unit, const c_definition *function,
                           c_node *statement, const c_pragma *pragma) {
    const c_file *file = pragma->text.file;
    int end = firth_c_token_at(file, pragma->text.end);
    for (int i = firth_c_token_at(file, pragma->text.begin); i < end; i++) {
        const char *name = text_at(file, i), *clause = clause_of(pragma, i);
        if (!file->tokens.items[i].is_name || !is_among(clause, "private firstprivate")) continue;
        const c_variable *v = firth_c_look_up(function, name, statement->first_step);
        if (v && !v->is_static && !v->escapes.first) {
            bool may_change = v->is_reassigned || v->type->kind == C_ARRAY;
            if (!may_change || !firth_c_is_live(v, statement->last_step)) continue;
        }
        refuse(statement, firth_format(unit->arena,
                                       "OpenMP makes `%s` private, and it may be read after the "
                                       "loop; declare it inside the loop",
                                       name));
    }
}

static bool has_kind(const c_node *statement, unsigned kind) {
    for (int i = 0; i < statement->pragma_count; i++)
        if (statement->pragmas[i].kind == kind) return true;
    return false;
}

/* Every thread of a team runs its block, so the block may do nothing but share loops. */
static bool only_shares_loops(const c_node *node) {
    if (has_kind(node, C_OMP_SHARED_LOOP)) return true;
    if (node->op == C_DECLARE) return !node->count;
    if (node->op != C_BLOCK && node->op != C_DECLARATIONS) return false;
    for (int i = 0; i < node->count; i++)
        if (!only_shares_loops(node->children[i])) return false;
    return true;
}

static void check(const firth_c_unit *unit, const c_definition *function, c_node *node,
                  bool is_in_team) {
    if (!node) return;
    for (int i = 0; i < node->pragma_count; i++) {
        const c_pragma *pragma = &node->pragmas[i];
        if (pragma->kind == C_HINT) continue;
        node->is_sealed = true;
        is_in_team |= pragma->kind == C_OMP_TEAM;
        if (pragma->kind == C_OPAQUE || (pragma->kind == C_OMP_TEAM && !only_shares_loops(node)))
            refuse_directive(
                node, "its OpenMP or OpenACC directive is more than a plain `parallel for` or "
                      "`simd`; without the directive Firth threads the loop itself");
        else if (pragma->kind == C_OMP_SHARED_LOOP && !is_in_team)
            refuse(node, "`omp for` shares this loop among the caller's threads; use "
                         "`parallel for`, or no directive");
        check_privates(unit, function, node, pragma);
    }
    for (int i = 0; i < node->count; i++)
        check(unit, function, node->children[i], is_in_team);
}

void firth_c_check_pragmas(const firth_c_unit *unit, c_definition *function) {
    check(unit, function, function->body, false);
}

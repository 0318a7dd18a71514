/* What OpenMP's directives mean for regions.
 *
 * A construct is taken whole only if running it on one thread is one of the things that it may do.
 * Otherwise it stays, and each of its threads may run regions that lie inside it. */
#include "front/c/openmp.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_CALLS = 200 }; /* that are followed back, since they may be recursive */

static const char privatisers[] = "private firstprivate lastprivate reduction linear";

static const char *word_at(const c_pragma *pragma, int index) {
    return index < pragma->end ? pragma->text.file->tokens.items[index].text : "";
}

static bool is_at(const c_pragma *pragma, int index, const char *words) {
    return firth_c_is_among(word_at(pragma, index), words);
}

static int next_clause(const c_pragma *pragma, int at) {
    return firth_c_skip_parentheses(pragma->text.file, at + 1);
}

/* The token of the first such clause, or 0. */
static int find_clause(const c_pragma *pragma, const char *names) {
    for (int at = pragma->clauses; at < pragma->end; at = next_clause(pragma, at))
        if (is_at(pragma, at, names)) return at;
    return 0;
}

static bool lists(const c_pragma *pragma, const char *clauses, const char *name) {
    for (int at = pragma->clauses; at < pragma->end; at = next_clause(pragma, at))
        for (int i = at + 2; is_at(pragma, at, clauses) && i < next_clause(pragma, at); i++)
            if (strcmp(word_at(pragma, i), name) == 0) return true;
    return false;
}

/* If the kernel declines, the pragma evaluates it once more. */
static bool may_repeat(const c_pragma *pragma, int clause) {
    for (int i = clause + 2; i < next_clause(pragma, clause); i++) {
        const char *word = word_at(pragma, i);
        if (is_at(pragma, i, "== != <= >= sizeof omp_get_max_threads omp_get_num_procs")) continue;
        bool is_call = pragma->text.file->tokens.items[i].is_name && is_at(pragma, i + 1, "(");
        if (is_call || strchr(word, '=') || is_at(pragma, i, "++ -- , parallel simd")) return false;
    }
    return !pragma->is_skipped;
}

static bool is_plain_clause(const c_pragma *pragma, int at) {
    if (is_at(pragma, at, "num_threads if")) return may_repeat(pragma, at);
    if (is_at(pragma, at, "default")) return is_at(pragma, at + 2, "shared none");
    return is_at(pragma, at,
                 ", private firstprivate lastprivate shared reduction schedule collapse proc_bind "
                 "nowait simdlen safelen aligned");
}

static bool has_plain_clauses(const c_pragma *pragma) {
    for (int at = pragma->clauses; at < pragma->end; at = next_clause(pragma, at))
        if (!is_plain_clause(pragma, at)) return false;
    return true;
}

void firth_c_read_openmp(c_pragma *pragma, int at) {
    bool is_team = is_at(pragma, at, "parallel"), is_shared = is_at(pragma, at + is_team, "for");
    pragma->is_simd = is_at(pragma, at + is_team + is_shared, "simd");
    pragma->clauses = at + is_team + is_shared + pragma->is_simd;
    pragma->is_plain = has_plain_clauses(pragma);
    if (is_shared)
        pragma->kind = is_team ? C_OMP_LOOP : C_OMP_SHARED_LOOP;
    else if (pragma->is_simd)
        pragma->kind = C_OMP_SIMD;
    else if (find_clause(pragma, "loop taskloop"))
        pragma->kind = C_OPAQUE;
    else if (is_team)
        pragma->kind = C_OMP_TEAM;
    else if (is_at(pragma, at, "single master masked critical sections section"))
        pragma->kind = C_OMP_PART;
    else
        pragma->kind = is_at(pragma, at, "barrier flush taskwait") ? C_OMP_POINT : C_OPAQUE;
}

/* The name before the parenthesis that holds a token of a pragma. */
static const char *clause_of(const c_pragma *pragma, int index) {
    for (int at = pragma->clauses; at && at < index; at = next_clause(pragma, at))
        if (index < next_clause(pragma, at)) return word_at(pragma, at);
    return "";
}

bool firth_c_is_listed(const c_pragma *pragma, int index) {
    return firth_c_is_among(clause_of(pragma, index), "private lastprivate shared aligned");
}

bool firth_c_makes_private(const c_pragma *pragma, const char *name) {
    return !pragma->is_skipped && lists(pragma, "private", name);
}

static bool starts_team(const c_pragma *pragma) {
    return pragma->kind == C_OMP_LOOP || pragma->kind == C_OMP_TEAM;
}

static bool has_kind(const c_node *statement, unsigned kind) {
    for (int i = 0; i < statement->pragma_count; i++)
        if (statement->pragmas[i].kind == kind) return true;
    return false;
}

bool firth_c_starts_team(const c_node *statement) {
    return has_kind(statement, C_OMP_LOOP) || has_kind(statement, C_OMP_TEAM);
}

bool firth_c_is_parallel_loop(const c_node *statement) {
    return has_kind(statement, C_OMP_LOOP) || has_kind(statement, C_OMP_SHARED_LOOP);
}

static const char *argument_of(firth_arena *arena, const c_pragma *pragma, const char *clause) {
    int at = find_clause(pragma, clause);
    firth_text text = {.arena = arena};
    for (int i = at + 1; at && i < next_clause(pragma, at); i++)
        firth_print(&text, "%s%s", text.length ? " " : "", word_at(pragma, i));
    return at ? firth_string(&text) : NULL;
}

const char *firth_c_team_size(firth_arena *arena, const c_node *statement) {
    for (int i = 0; i < statement->pragma_count; i++) {
        const c_pragma *pragma = &statement->pragmas[i];
        if (!starts_team(pragma)) continue;
        const char *size = argument_of(arena, pragma, "num_threads"),
                   *condition = argument_of(arena, pragma, "if");
        if (!condition) return size;
        return firth_format(arena, "%s ? %s : 1", condition, size ? size : "omp_get_max_threads()");
    }
    return NULL;
}

c_sharing firth_c_sharing(const c_construct *within, const c_variable *variable) {
    c_sharing sharing = C_SHARED;
    for (; within; within = within->outer) {
        bool is_inside =
            !variable->is_static && variable->scope.first > within->statement->first_step;
        if (is_inside || lists(within->pragma, privatisers, variable->name)) return C_OWN;
        if (starts_team(within->pragma)) return sharing;
        if (within->pragma->kind == C_OMP_PART) sharing = C_TAKEN_IN_TURN;
    }
    return variable->is_static ? sharing : C_OWN;
}

bool firth_c_may_name(const c_construct *within, const c_variable *variable) {
    for (; within; within = within->outer) {
        int rule = find_clause(within->pragma, "default");
        if ((rule && !is_at(within->pragma, rule + 2, "shared")) ||
            lists(within->pragma, privatisers, variable->name))
            return false;
    }
    return true;
}

/* Checking a function. */

static const c_node *root_of(const c_node *lvalue) {
    while (lvalue->op == C_MEMBER || lvalue->op == C_CAST ||
           (lvalue->op == C_ELEMENT && lvalue->children[0]->type->kind == C_ARRAY))
        lvalue = lvalue->children[0];
    return lvalue;
}

/* The first mention of a variable that is declared outside the statement. */
static c_variable *find_variable(const c_node *statement, const c_node *node, const char *name) {
    if (!node) return NULL;
    if (node->op == C_VARIABLE && strcmp(node->variable->name, name) == 0)
        return node->variable->scope.first < statement->first_step ? node->variable : NULL;
    c_variable *found = NULL;
    for (int i = 0; i < node->count && !found; i++)
        found = find_variable(statement, node->children[i], name);
    return found;
}

static bool may_change(const c_node *node, const c_variable *variable) {
    if (!node) return false;
    bool is_array = node->type && node->type->kind == C_ARRAY;
    if (is_array || node->op == C_ASSIGN || node->op == C_UPDATE || node->op == C_ADDRESS) {
        const c_node *root = root_of(is_array ? node : node->children[0]);
        if (root->op == C_VARIABLE && root->variable == variable) return true;
    }
    for (int i = 0; i < node->count; i++)
        if (may_change(node->children[i], variable)) return true;
    return false;
}

/* Liveness follows an array by its name alone, and not the pointers that it decays to. */
static bool may_point_at(const c_node *node, const c_variable *array, bool is_indexed) {
    if (!node) return false;
    for (int i = 0; i < node->pragma_count; i++)
        if (lists(&node->pragmas[i], "private firstprivate", array->name)) return false;
    bool decays = !is_indexed && node->type && node->type->kind == C_ARRAY;
    if (decays || node->op == C_ADDRESS) {
        const c_node *root = root_of(decays ? node : node->children[0]);
        if (root->op == C_VARIABLE && root->variable == array) return true;
    }
    for (int i = 0; i < node->count; i++)
        if (may_point_at(node->children[i], array, node->op == C_ELEMENT && i == 0)) return true;
    return false;
}

static bool may_be_read_after(const c_node *statement, const c_variable *v) {
    return v->is_static || v->escapes.first || firth_c_is_live(v, statement->last_step) ||
           (v->type->kind == C_ARRAY && may_point_at(v->function->body, v, false));
}

static bool has_fixed_size(const c_type *type) {
    return type->size > 0 &&
           !(type->target && type->target->kind == C_ARRAY && type->target->size < 0);
}

/* Without OpenMP the statement would leave its values in the original. So there is a copy only if
 * the directive surely counts, and otherwise the original must be dead. */
static void privatise(const firth_c_unit *unit, c_node *statement, const c_pragma *pragma,
                      const char *name, bool starts_undefined) {
    c_variable *v = find_variable(statement, statement, name);
    if (!v) return;
    if (unit->follows_openmp && !pragma->is_skipped && starts_undefined &&
        has_fixed_size(v->type)) {
        FIRTH_PUSH(unit->arena, statement->privates, v);
        return;
    }
    if (!may_change(statement, v) || !may_be_read_after(statement, v)) return;
    firth_c_refuse_statement(statement,
                             firth_format(unit->arena,
                                          "OpenMP makes `%s` private, and it may be read after the "
                                          "loop; declare it inside the loop",
                                          name));
}

static void privatise_listed(const firth_c_unit *unit, c_node *statement, const c_pragma *pragma) {
    for (int i = pragma->clauses; i < pragma->end; i++) {
        const char *clause = clause_of(pragma, i);
        if (firth_c_is_among(clause, "private firstprivate"))
            privatise(unit, statement, pragma, word_at(pragma, i), *clause == 'p');
    }
}

static void note_logical_reductions(const firth_c_unit *unit, c_node *statement,
                                    const c_pragma *pragma) {
    for (int at = pragma->clauses; at < pragma->end; at = next_clause(pragma, at)) {
        bool is_logical = false;
        for (int i = at + 2; is_at(pragma, at, "reduction") && i < next_clause(pragma, at); i++) {
            is_logical |= is_at(pragma, i, "&& ||");
            c_variable *v =
                is_logical ? find_variable(statement, statement, word_at(pragma, i)) : NULL;
            if (v) FIRTH_PUSH(unit->arena, statement->truths, v);
        }
    }
}

static void privatise_counter(const firth_c_unit *unit, c_node *statement, const c_pragma *pragma,
                              const c_node *loop) {
    const c_node *start = loop->children[C_FOR_START];
    if (!unit->follows_openmp || pragma->is_skipped || pragma->is_simd || !start ||
        start->op != C_ASSIGN || start->children[0]->op != C_VARIABLE)
        return;
    const char *name = start->children[0]->variable->name;
    if (!lists(pragma, privatisers, name)) privatise(unit, statement, pragma, name, true);
}

/* The loops that a directive shares out must stay directly inside each other. */
static void pin_nest(const firth_c_unit *unit, c_node *statement, const c_pragma *pragma) {
    long depth = 1;
    for (int at = pragma->clauses; at < pragma->end; at = next_clause(pragma, at)) {
        if (!is_at(pragma, at, "collapse ordered") || !is_at(pragma, at + 1, "(")) continue;
        long count = strtol(word_at(pragma, at + 2), NULL, 10);
        statement->is_sealed |= count < 1 || !is_at(pragma, at + 3, ")");
        if (count > depth) depth = count;
    }
    c_node *node = statement;
    for (; node->op == C_FOR || (node->op == C_BLOCK && node->count == 1);
         node = node->children[node->count - 1]) {
        node->is_pinned |= node != statement;
        if (node->op != C_FOR) continue;
        privatise_counter(unit, statement, pragma, node);
        if (--depth == 0) return;
    }
    statement->is_sealed = true;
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

static bool is_in_team(const c_construct *within) {
    while (within && within->pragma->kind != C_OMP_TEAM)
        within = within->outer;
    return within;
}

static void refuse_orphan(c_node *loop) {
    bool is_all = !loop->refusal || loop->is_serial_c;
    firth_c_refuse_statement(loop, "`omp for` shares this loop among the caller's threads; use "
                                   "`parallel for`, or no directive");
    loop->is_orphan = is_all;
}

static void check_directive(const firth_c_unit *unit, c_node *node, const c_construct *construct) {
    const c_pragma *pragma = construct->pragma;
    bool is_loop = pragma->kind == C_OMP_LOOP || pragma->kind == C_OMP_SHARED_LOOP;
    node->is_sealed |= pragma->kind == C_OPAQUE || pragma->kind == C_OMP_POINT || pragma->is_simd;
    if (is_loop) pin_nest(unit, node, pragma);
    if (!pragma->is_plain ||
        !(is_loop || pragma->is_simd || (pragma->kind == C_OMP_TEAM && only_shares_loops(node))))
        firth_c_refuse_directive(
            node, "its OpenMP or OpenACC directive is more than a plain `parallel for` or "
                  "`simd`; without the directive Firth threads the loop itself");
    else if (pragma->kind == C_OMP_SHARED_LOOP && !is_in_team(construct))
        refuse_orphan(node);
    if (pragma->kind == C_OPAQUE) return;
    privatise_listed(unit, node, pragma);
    note_logical_reductions(unit, node, pragma);
}

/* True if it holds a loop that a team around it shares. */
static bool check(const firth_c_unit *unit, c_definition *function, c_node *node,
                  const c_construct *within) {
    if (!node) return false;
    node->within = within;
    if (node->op == C_CALL) FIRTH_PUSH(unit->arena, node->callee->calls, (c_call){function, node});
    function->has_orphans |=
        has_kind(node, C_OMP_SHARED_LOOP) && !within && !firth_c_starts_team(node);
    for (int i = 0; i < node->pragma_count; i++) {
        if (node->pragmas[i].kind == C_HINT) continue;
        c_construct added = {within, node, &node->pragmas[i]};
        within = firth_duplicate(unit->arena, &added, 1, sizeof added);
        check_directive(unit, node, within);
    }
    bool shares = has_kind(node, C_OMP_SHARED_LOOP);
    for (int i = 0; i < node->count; i++)
        shares |= check(unit, function, node->children[i], within);
    shares &= !firth_c_starts_team(node);
    node->is_pinned |= shares;
    return shares;
}

void firth_c_check_pragmas(const firth_c_unit *unit, c_definition *function) {
    check(unit, function, function->body, NULL);
}

static bool has_threads(const c_construct *within) {
    while (within && within->pragma->kind == C_OMP_SIMD)
        within = within->outer;
    return within;
}

static bool runs_in_teams(const c_definition *function, bool always, int *budget) {
    if (function->has_orphans) return true;
    FIRTH_EACH (call, function->calls) {
        if (--*budget < 0) return false;
        bool does = has_threads(call->node->within) || runs_in_teams(call->caller, always, budget);
        if (does != always) return does;
    }
    return always && function->calls.count;
}

bool firth_c_runs_in_teams(const c_definition *function, bool always) {
    return runs_in_teams(function, always, &(int){MOST_CALLS});
}

void firth_c_find_thread_privates(firth_c_unit *unit, const c_file *file) {
    for (int i = 0; i < file->tokens.count && !unit->ignores_openmp; i++) {
        if (!firth_c_token_is(file, i, "threadprivate")) continue;
        for (int k = i + 2, end = firth_c_skip_parentheses(file, i + 1); k < end; k++)
            if (file->tokens.items[k].is_name)
                FIRTH_PUSH(unit->arena, unit->thread_privates, file->tokens.items[k].text);
    }
}
